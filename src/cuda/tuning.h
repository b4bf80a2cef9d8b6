/* Every threshold that picks a kernel or shapes a launch, with the measurement behind it: an H100 80GB HBM3, CUDA 13.0,
 * by the method of docs/performance.md. Compiled as C and as CUDA. */
#pragma once

/* ---- The small GEMM kernel or cuBLAS ---- */

enum {
    /* With no more items than this, the time is one product's latency. Our kernel gives a product one multiprocessor
     * and walks k in order; cuBLAS spreads it, and uses tensor cores for f64. For 48 items, ours against cuBLAS's:
     * f32 48^3 7.5 and 7.5 us, 60^3 8.3 and 7.7; f64 16^3 5.4 and 5.1, 32^3 6.4 and 5.3; 1x64x64 7.3 and 4.7. */
    GEMM_FEW_ITEMS = 256,
    GEMM_FEW_MAX_K_F32 = 48,
    GEMM_FEW_MAX_K_F64 = 12,

    /* On a long f32 batch cuBLAS is behind at every size. In f64 its tensor cores reach the floor once m and n fill
     * most of its tiles: sooner if rows are 16-byte aligned, and later through a table. Over the floor, ours against
     * its: 40^3 1.03 and 1.07, 42^3 1.13 and 1.05; 27^3 1.03 and 1.08 to 1.16, 31^3 1.11 and 0.99 to 1.12; 47^3 1.11
     * and 1.22 to 1.37, 63^3 1.21 and 1.05 to 1.15; listed, 50^3 1.20 and 1.45, 64^3 1.21 and 1.09. */
    GEMM_VENDOR_TILE = 32,
    GEMM_VENDOR_F64_FROM_K = 24,
    GEMM_VENDOR_F64_FROM_EVEN = 42,
    GEMM_VENDOR_F64_FROM_ODD_IN_TILE = 29,
    GEMM_VENDOR_F64_FROM_ODD = 49,
    GEMM_VENDOR_F64_FROM_LISTED = 57,
};

/* ---- The small GEMM kernel's blocking ---- */

/* The most operand bytes that a block stages, unless one item has more. Six such blocks fit a multiprocessor. */
enum { SMALL_GEMM_BLOCK_BYTES = 36 << 10 };

/* The fewest threads for a block of one item on an idle card. 64 products of f32 32^3: 6.0 us, and 6.6 with 256. */
enum { SMALL_GEMM_LONE_ITEM_THREADS = 128 };

/* The cost of a blocking for one item, in f32 fma instructions of a warp. Fitted to timings of the blockings of about
 * 300 combinations of size, transposes and type: the cheapest by this measure is 2% slower than the fastest on average,
 * and 13% at worst. */
#define SMALL_GEMM_COST_SHARED_CYCLE 1.33F      /* A cycle of shared memory's bandwidth. */
#define SMALL_GEMM_COST_WARP 128.0F             /* A warp's index arithmetic. */
#define SMALL_GEMM_COST_NESTED_COPY 54.0F       /* A warp's outer copy loop, if one pass does not cover an operand. */
#define SMALL_GEMM_COST_BYTE_PER_THREAD 1.6e-4F /* For each byte: few threads copy slowly... */
#define SMALL_GEMM_COST_THREAD 4.0e-4F          /* ...but large blocks overlap one another less. */
