/* The tiled kernel on the GPU, and the choice of its tile from a model of the card's speed. The splits are given, so no
 * choice here changes a bit of the result. */
#include "cuda/planners.h"
#include "kernels/gemm/tuning.h"

typedef struct {
    int rows, cols, resident_blocks, rate, stages; /* As kernels/gemm/tuning.h explains. */
} tile;

#define FMA_TILE(...) {__VA_ARGS__},
#define MMA_TILE(rows, cols, resident_blocks, rate, stages, ...) {rows, cols, resident_blocks, rate, stages},

/* The list ends with an empty tile. */
static const tile *tiles_for(cumat_type type, bool tensor_cores)
{
    static const tile half_fma[] = {HALF_FMA_TILES(FMA_TILE){0}};
    static const tile half_mma[] = {HALF_MMA_TILES(MMA_TILE){0}};
    static const tile f32_fma[] = {F32_FMA_TILES(FMA_TILE){0}};
    static const tile tf32_mma[] = {TF32_MMA_TILES(MMA_TILE){0}};
    static const tile f64_fma[] = {F64_FMA_TILES(FMA_TILE){0}};
    static const tile f64_mma[] = {F64_MMA_TILES(MMA_TILE){0}};
    if (is_16_bit(type))
        return tensor_cores ? half_mma : half_fma;
    if (type == CUMAT_F32)
        return tensor_cores ? tf32_mma : f32_fma;
    return tensor_cores ? f64_mma : f64_fma;
}

/* An upper bound on a tile's shared memory: its padded stages, or else its padded sums. A tile that lists no stages has
 * short ones, which fit on every card. */
static int64_t shared_bytes_of(tile t, cumat_type type)
{
    return max_i64((int64_t)t.stages * (t.rows + t.cols + 16) * 128,
                   (int64_t)(t.rows + 4) * (t.cols + 8) * cumat_type_size(computing_type(type)));
}

static bool can_use(const card *on, const tiled_gemm_job *job, tile t)
{
    const bool divides_cells = GEMM_CELL_SIDE % t.rows == 0 && GEMM_CELL_SIDE % t.cols == 0;
    return shared_bytes_of(t, job->sum.form.type) <= on->shared_bytes && (divides_cells || !job->cells);
}

/* The model was fitted to about 2,000 timings of 72 sums on an H100, and the tiles' rates to 900 products and sums on
 * an H200. The tile that it picks is about 3% slower than the best, on average. Times are in nanoseconds. */
static const double idle_share = 0.19;    /* What a wave takes beyond its arithmetic, as a share of a full wave's. */
static const double memory_rate = 25.7;   /* The bytes that one multiprocessor can load in a nanosecond. */
static const double memory_latency = 2.9; /* For each step of k. */
static const double overlap_loss = 0.06;  /* The share of the shorter of computing and loading that is not hidden. */

/* The time for one step of k, while a multiprocessor runs `blocks` blocks at once. */
static double time_of_wave(tile t, double bytes_of_block, int64_t blocks)
{
    if (blocks == 0)
        return 0;
    const double computing = ((double)blocks + idle_share * t.resident_blocks) * t.rows * t.cols / t.rate;
    const double loading = (double)blocks * bytes_of_block / memory_rate + memory_latency;
    return fmax(computing, loading) + overlap_loss * fmin(computing, loading);
}

/* The same for all the waves of the busiest multiprocessor. The tiles of one split share what they load through L2. */
static double time_of_step(const card *on, const tiled_gemm_job *job, tile t)
{
    const span c = job->sum.c;
    const int64_t tiles = ceil_div(c.rows, t.rows) * ceil_div(c.cols, t.cols);
    const int64_t blocks = ceil_div(tiles * job->products * job->splits.count, on->multiprocessors);
    const int64_t full_waves = blocks / t.resident_blocks;
    const double bytes_of_block = (double)((c.rows + c.cols) * cumat_type_size(job->sum.form.type)) / (double)tiles;
    return (double)full_waves * time_of_wave(t, bytes_of_block, t.resident_blocks) +
           time_of_wave(t, bytes_of_block, blocks % t.resident_blocks);
}

static op_plan choose_tile(const card *on, const tiled_gemm_job *job)
{
    op_plan best = {.engine = best_engine(on, job->sum.form.type), SPLIT_ADDER_TILE, SPLIT_ADDER_TILE};
    if (job->adds_splits || best.engine == BY_SOFTWARE_MMA)
        return best;
    double best_time = INFINITY;
    for (const tile *t = tiles_for(job->sum.form.type, best.engine == BY_TENSOR_CORES); t->rows > 0; t++) {
        const tile both_ways[] = {*t, {t->cols, t->rows, t->resident_blocks, t->rate, t->stages}};
        for (int i = 0; i < 2 && can_use(on, job, *t); i++) {
            const double time = time_of_step(on, job, both_ways[i]);
            if (time < best_time) {
                best_time = time;
                best.tile_rows = both_ways[i].rows;
                best.tile_cols = both_ways[i].cols;
            }
        }
    }
    return best;
}

static cumat_status launch_tiles(device *dev, const op_plan *plan, const tiled_gemm_job *job)
{
    const bool is_tf32 = plan->engine == BY_TENSOR_CORES && job->sum.form.type == CUMAT_F32;
    log_route("tiled %s kernel with %dx%d tiles%s%s", is_tf32 ? "TF32" : "GEMM", plan->tile_rows, plan->tile_cols,
              ROUTE_ON(plan->engine, ""), job->adds_splits ? " that add up the splits" : "");
    return CUDA(launch_tiled_gemm(site_of(dev), job, plan->engine, plan->tile_rows, plan->tile_cols));
}

bool split_adder_fills_card(const card *on, span c)
{
    return c.count * ceil_div(c.rows, SPLIT_ADDER_TILE) * ceil_div(c.cols, SPLIT_ADDER_TILE) >= on->multiprocessors;
}

cumat_status step_tiled_gemm(execution ex, const tiled_gemm_job *job)
{
    if (!ex.dev)
        return CUMAT_OK;
    const op_plan plan = choose_tile(ex.on, job);
    return launch_tiles(ex.dev, &plan, job);
}

static tiled_gemm_job as_tiled(const gemm_splits_job *job)
{
    return (tiled_gemm_job){job->sum, job->products, job->splits, .adds_splits = job->adds_splits};
}

static cumat_status gemm_splits(execution ex, const void *job)
{
    const tiled_gemm_job tiled = as_tiled(job);
    return launch_tiles(ex.dev, ex.plan, &tiled);
}

static warpgroup_job for_warpgroups(const gemm_splits_job *job)
{
    const batch_reduce_job *s = &job->sum;
    return (warpgroup_job){s->form, s->a, s->b, s->c, job->splits, .terms = s->count / job->products};
}

static cumat_status splits_by_warpgroups(execution ex, const void *job)
{
    const warpgroup_job converted = for_warpgroups(job);
    return step_warpgroups(ex, &converted);
}

op_plan cuda_plan_gemm_splits(const card *on, const gemm_splits_job *j)
{
    const warpgroup_job converted = for_warpgroups(j);
    if (!j->sum.terms && !j->adds_splits && takes_warpgroups(on, &converted))
        return (op_plan){.run = splits_by_warpgroups};
    const tiled_gemm_job tiled = as_tiled(j);
    op_plan plan = choose_tile(on, &tiled);
    plan.run = gemm_splits;
    return plan;
}
