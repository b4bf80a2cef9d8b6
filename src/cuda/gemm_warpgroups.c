/* Which products the warpgroup kernel takes, and the choice of its tile. No choice here changes a bit of the result,
 * which is that of the tiled kernel. */
#include "cuda/planners.h"
#include "kernels/gemm/tuning.h"

static bool can_take(const card *on, const warpgroup_job *job)
{
    const int64_t k = op_cols(job->a, job->form.op_a);
    const split_k splits = job->splits;
    const bool cuts_whole_steps = splits.first % WARPGROUP_STEP == 0 &&
                                  (splits.length % WARPGROUP_STEP == 0 || splits.length >= job->terms * k) &&
                                  (job->terms == 1 || k % WARPGROUP_STEP == 0);
    const int64_t most_tiles = job->c.count * ceil_div(job->c.rows, 64) * ceil_div(job->c.cols, 64);
    return on->has_wgmma && is_16_bit(job->form.type) && best_engine(on, job->form.type) == BY_TENSOR_CORES &&
           cuts_whole_steps && max_i64(most_tiles, job->terms * k) < WARPGROUP_SIZE_LIMIT && tma_can_address(job->a) &&
           tma_can_address(job->b);
}

/* The size of one output. Groups of rows count with their mean. */
static int64_t usual_rows(const warpgroup_job *job)
{
    return cuts_rows(job) ? ceil_div(job->c.rows, groups_in(&job->offsets.list)) : job->c.rows;
}

bool takes_warpgroups(const card *on, const warpgroup_job *job)
{
    return max_i64(usual_rows(job), job->c.cols) > WARPGROUP_ABOVE_SIDE && can_take(on, job);
}

/* The model was fitted to the times of all eight tiles for 45 products on an H100. Times are in nanoseconds. */
static const double shortest_step = 200;       /* Of one turn round a consumer's loop. */
static const double time_of_element = 0.0183;  /* Of a tile, for one step on the tensor cores. */
static const double time_of_line = 1.15;       /* For TMA to copy one step of a line. */
static const double time_of_shared_line = 2.3; /* For L2 to deliver that to every multiprocessor. */

/* Neighbouring blocks load the same part of b together, so that costs L2 half. */
static double time_of_step(const warpgroup_job *job, int rows, int cols, double busy_share)
{
    const bool straddles = (job->a.row_stride | job->b.row_stride) % WARPGROUP_STEP != 0;
    const double a_lines = (double)min_i64(rows, job->c.rows), b_lines = (double)min_i64(cols, job->c.cols);
    /* A step of a line that lies in two cache lines takes TMA twice as long, and L2 a little more than that. */
    const double copying = (a_lines + b_lines) * time_of_line * (straddles ? 2 : 1);
    const double delivering = (a_lines + b_lines / 2) * time_of_shared_line * busy_share * (straddles ? 2.4 : 1);
    return fmax(fmax(shortest_step, (rows * cols) * time_of_element + 25), fmax(copying, delivering));
}

static double time_of(const card *on, const warpgroup_job *job, int rows, int cols)
{
    const int64_t groups = job->is_grouped ? groups_in(&job->offsets.list) : 1;
    const int64_t down =
        cuts_rows(job) ? max_i64(job->c.rows / rows + groups / 2, groups) : ceil_div(job->c.rows, rows);
    const int64_t tiles = job->c.count * down * ceil_div(job->c.cols, cols);
    const int64_t k =
        min_i64(job->terms * op_cols(job->a, job->form.op_a), job->splits.length) / (cuts_rows(job) ? 1 : groups);
    const double step = time_of_step(job, rows, cols, fmin((double)tiles / on->multiprocessors, 1));
    const double writing = 400 + 3 * cols;
    return (double)ceil_div(tiles, on->multiprocessors) * ((double)ceil_div(k, WARPGROUP_STEP) * step + writing);
}

cumat_status step_warpgroups(execution ex, const warpgroup_job *job)
{
    if (!ex.dev)
        return CUMAT_OK;
    int best_rows = 0, best_cols = 0;
    double best_time = INFINITY;
    for (int rows = 64; rows <= 128; rows += 64) {
        for (int cols = 64; cols <= 256; cols += 64) {
            const double time = time_of(ex.on, job, rows, cols);
            if (time < best_time)
                best_time = time, best_rows = rows, best_cols = cols;
        }
    }
    log_route("warpgroup GEMM kernel on tensor cores, with %dx%d tiles", best_rows, best_cols);
    return CUDA(launch_warpgroup_gemm(site_of(ex.dev), job, best_rows, best_cols));
}
