/* The constants that shape a launch of a GEMM kernel, with the measurements behind them: CUDA 13.0 on an H200 unless
 * marked, by the method of docs/performance.md. None of them changes a bit of the portable mode's results.
 * src/cuda/gemm_routes.c has the rules that choose between the kernels. Compiled as C and as CUDA. */
#pragma once

/* ---- The small kernel ---- */

enum {
    /* The bytes that a block stages, unless one item has more, and its threads where nothing else decides them. Six
     * such blocks fit a multiprocessor. The time of 27 batches in bf16, relative to these values:
     *
     *   KiB            18     26     36     54     72
     *   128 threads   1.14   1.01   1.00   1.14   1.36
     *   256 threads          1.30   1.16   1.06   1.07 */
    SMALL_GEMM_BLOCK_BYTES = 36 << 10,
    SMALL_GEMM_USUAL_THREADS = 128,

    /* The most threads of a block. The engines' registers allow no more. */
    SMALL_GEMM_MAX_FMA_THREADS = 384,
    SMALL_GEMM_MAX_MMA_THREADS = 512,

    /* A k past this is taken in slices, unless it fits in those bytes. */
    SMALL_GEMM_WHOLE_K = 128,

    /* Then a slice has at least this much of each row, so that a copy still reads whole cache lines. */
    SMALL_GEMM_SHORTEST_K_BYTES = 128,

    /* And a block takes enough items for this many threads that compute by fma, as long as that leaves each
     * multiprocessor this many blocks. With 1, 2 or 6 blocks, long batches take 1.35, 1.22 or 1.73 times as long. */
    SMALL_GEMM_THREADS_FOR_LONG_K = 64,
    SMALL_GEMM_RESIDENT_BLOCKS = 3,

    /* A 16-bit operand whose rows could be padded in copies of 4 or 8 bytes is still mirrored, unless ldmatrix would
     * read longer rows than this. bf16 4^3 takes 88 us padded and 64 mirrored, and 28^3 takes 95 and 72. */
    SMALL_GEMM_MIRROR_ROW_BYTES = 96,
};

/* The cost of the vector engine's blocking for one item, in f32 fma instructions of a warp. It was fitted on an H100 to
 * about 300 combinations of size, transposes and type. The blocking that is cheapest by this measure is 2% slower than
 * the fastest on average, and 13% at worst. */
#define SMALL_GEMM_COST_SHARED_CYCLE 1.33F      /* A cycle of shared memory's bandwidth. */
#define SMALL_GEMM_COST_WARP 128.0F             /* A warp's index arithmetic. */
#define SMALL_GEMM_COST_NESTED_COPY 54.0F       /* A warp's outer copy loop, if one pass does not cover an operand. */
#define SMALL_GEMM_COST_BYTE_PER_THREAD 1.6e-4F /* For each byte: few threads copy slowly... */
#define SMALL_GEMM_COST_THREAD 4.0e-4F          /* ...but large blocks overlap one another less. */

/* ---- Batch-reduce: the tiled kernel or cuBLAS, on an H100 ---- */

enum {
    /* A batch that is one product goes to cuBLAS, unless c is thin and k is long. In f32, cuBLAS takes 293 us and we
     * 317 for 128x1152, but 102 and 95 for 40x40. */
    REDUCE_JOINED_FROM_SIDE = 40,
    REDUCE_JOINED_UP_TO_K = 256,

    /* A k that cuBLAS must take in segments needs a larger c to pay for each call. That 40x40 then takes it 171 us. */
    REDUCE_SEGMENTED_FROM_SIDE = 256,

    /* A batched GEMM and a GEMV win if a term's k pays for writing its product, which takes large terms. For 1024^3
     * they take 365 us and we 397, and with TF32 82 and 108. */
    REDUCE_FROM_SIDE_AND_K = 512,

    /* With room for fewer products than this, or for a list, cuBLAS adds the terms to c one by one. Each must then have
     * so many multiply-adds that it fills the card. In f32, 1024^3 takes 508 us that way. */
    REDUCE_GROUP_AT_LEAST = 4,
    REDUCE_TERM_FROM_MILLIONS = 2000,
};

/* ---- The tiled kernel ---- */

enum {
    /* A product with no side above this never takes the tiled kernel. */
    TILED_GEMM_ABOVE = 32,

    /* The side of the one tile that can add up splits, and of the one that computes the tensor rule in software. */
    SPLIT_ADDER_TILE = 64,
};

/* The tiles, each of which can also be used transposed. The resident blocks are those that fit a multiprocessor, and
 * the rate is the multiply-adds that it then does in a nanosecond, as src/cuda/gemm_tiles.c models it. */

/* clang-format off */

/* With fused multiply-adds: X(rows, columns, resident blocks, rate, stages). The stages are those of the variant for
 * operands that both run along k, and 0 if there is none. */
#define F32_FMA_TILES(X)                                                                                               \
    X(16, 16, 10, 88, 3)   X(24, 32, 8, 131, 3)   X(32, 32, 8, 152, 3)   X(64, 64, 6, 202, 2)                          \
    X(32, 128, 4, 181, 2)  X(40, 128, 4, 188, 2)  X(48, 128, 3, 200, 2)  X(56, 128, 3, 205, 2)                         \
    X(64, 160, 2, 208, 2)  X(64, 192, 2, 213, 2)  X(96, 128, 3, 223, 0)  X(128, 128, 2, 205, 0)
#define F64_FMA_TILES(X)  X(16, 16, 10, 51, 3) X(32, 32, 8, 96, 3)  X(64, 64, 3, 107, 2)
#define HALF_FMA_TILES(X) X(16, 16, 10, 70, 0) X(32, 32, 8, 110, 0) X(64, 64, 6, 145, 0)

/* On tensor cores: X(rows, columns, resident blocks, rate, stages, warps down, warps across) */
#define TF32_MMA_TILES(X)                                                                                              \
    X(32, 32, 8, 330, 3, 1, 2)    X(64, 64, 4, 596, 3, 2, 2)    X(64, 192, 2, 620, 3, 2, 2)                            \
    X(96, 128, 3, 698, 2, 2, 2)   X(128, 128, 2, 700, 3, 2, 2)
#define F64_MMA_TILES(X)                                                                                               \
    X(32, 32, 8, 177, 3, 1, 2)    X(64, 64, 3, 219, 4, 2, 2)    X(64, 80, 3, 227, 4, 4, 1)                             \
    X(64, 96, 3, 245, 3, 2, 2)    X(64, 128, 2, 225, 4, 2, 2)   X(96, 96, 2, 236, 4, 2, 2)
#define HALF_MMA_TILES(X)                                                                                              \
    X(32, 32, 8, 450, 3, 2, 2)    X(64, 64, 4, 860, 3, 2, 2)    X(64, 160, 2, 1060, 4, 2, 2)                           \
    X(64, 192, 2, 1060, 3, 2, 2)  X(96, 128, 3, 1230, 2, 2, 2)  X(128, 128, 2, 1300, 3, 2, 2)

/* clang-format on */

/* ---- The warpgroup kernel ---- */

enum {
    /* It takes a product if a side of c is longer than this. At 64x64x64 in a batch, it and the tiled kernel both take
     * 68 us for 200 MB on an H100, and at 128x128x128 it takes 66 against 80. */
    WARPGROUP_ABOVE_SIDE = 64,

    /* For groups of rows, every block reads all the offsets. A sum over more groups has not been timed on it. */
    WARPGROUP_MOST_GROUPS = 4096,
};
