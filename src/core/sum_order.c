#include "core/sum_order.h"

#include <math.h>

enum {
    /* Elements that must be summed side by side to keep memory busy. 4096 items of 16384 take 131, 101, 91 and 94 us
     * with 8, 16, 32 and 64 lanes. */
    SUM_WIDTH = 1 << 19,

    /* A short batch gets no more lanes than one block has, and so needs one launch: 1056 items of 500 take 5.8 us, and
     * 7.4 at best in two. */
    SHORT_BATCH = 4096,
    SHORT_BATCH_LANES = 512,
};

int64_t lanes_of_sum(int64_t count, int64_t item_elements)
{
    int64_t most = count <= SHORT_BATCH ? min_i64(count / 2, SHORT_BATCH_LANES) : count / 2;
    int64_t lanes = 1;
    while (lanes * item_elements < SUM_WIDTH && 2 * lanes <= most)
        lanes *= 2;
    return lanes;
}

typedef struct {
    int rows, cols, blocks, rate;
} tile;

#define TILE(rows, cols, blocks, rate) {rows, cols, blocks, rate},
static const tile *const tiles_of[] = {
    [F32_FMA] = (const tile[]){F32_FMA_TILES(TILE){0}},
    [F64_FMA] = (const tile[]){F64_FMA_TILES(TILE){0}},
    [F32_TENSOR] = (const tile[]){F32_TENSOR_TILES(TILE){0}},
};

enum {
    CHUNK_UNIT = 32,              /* A whole number of every kernel's stages, and of vectors. */
    MAX_PARTIAL_BYTES = 60000000, /* Or four outputs. The rest of 64 MB is for adding them up. */

    /* The model of the card. */
    MULTIPROCESSORS = 132,
    MOST_WAVES = 3,
    FEED_BYTES_PER_NS = 23,      /* A multiprocessor's share of memory's bandwidth. */
    PARTIAL_BYTES_PER_NS = 2000, /* Written, and read again. */
    SECOND_LAUNCH_NS = 1500,
    BLOCK_OVERHEAD_DEPTH = 16, /* A block's start and end cost as much as this many steps. */
};

typedef struct {
    int64_t m, n, depth, element_bytes;
} problem;

/* The time of the busiest multiprocessor, and then of adding up. With few blocks it cannot hide their waiting. */
static double estimate_ns(const problem *p, const tile *t, int64_t tiles, int64_t chunks, int64_t chunk_depth)
{
    double blocks = (double)ceil_div(tiles * chunks, MULTIPROCESSORS);
    double idle = 1 - fmin(blocks / t->blocks, 1);
    double steps = blocks * (double)(chunk_depth + BLOCK_OVERHEAD_DEPTH);
    double computing = steps * t->rows * t->cols / t->rate * (1 + idle * idle * idle);
    double feeding = blocks * (double)chunk_depth * (double)((p->m + p->n) * p->element_bytes) / (double)tiles /
                     FEED_BYTES_PER_NS * (1 + 4 * idle * idle * idle);
    double partial_bytes = (double)(chunks * p->m * p->n * p->element_bytes);
    return fmax(computing, feeding) + fmin(computing, feeding) / 8 +
           (chunks > 1 ? SECOND_LAUNCH_NS + partial_bytes / PARTIAL_BYTES_PER_NS : 0);
}

tiling tiling_of(arithmetic kind, int64_t m, int64_t n, int64_t depth)
{
    const problem p = {m, n, depth, kind == F64_FMA ? 8 : 4};
    const int64_t most_chunks = max_i64(MAX_PARTIAL_BYTES / (m * n * p.element_bytes), 4);
    tiling best = {0};
    double best_ns = INFINITY;
    for (const tile *t = tiles_of[kind]; t->rows > 0; t++) {
        int64_t tiles = ceil_div(m, t->rows) * ceil_div(n, t->cols);
        if ((double)tiles * t->rows * t->cols * (double)depth / MULTIPROCESSORS / t->rate >= best_ns)
            continue;
        /* As many chunks as give each multiprocessor no more than 1, 2, ... blocks. */
        for (int64_t each = 0, last = 0; each <= MOST_WAVES * t->blocks && last < most_chunks; each++) {
            int64_t wanted = min_i64(max_i64(each * MULTIPROCESSORS / tiles, 1), most_chunks);
            if (wanted == last)
                continue;
            last = wanted;
            int64_t chunk_depth = ceil_div(ceil_div(depth, wanted), CHUNK_UNIT) * CHUNK_UNIT;
            int64_t chunks = ceil_div(depth, chunk_depth);
            double ns = estimate_ns(&p, t, tiles, chunks, chunk_depth);
            if (ns < best_ns) {
                best_ns = ns;
                best = (tiling){kind, t->rows, t->cols, chunk_depth, chunks};
            }
            if (chunk_depth == CHUNK_UNIT)
                break;
        }
    }
    return best;
}
