/* Which products the warpgroup kernel takes, and the choice of its tiling. No choice here changes a bit of the result,
 * which is that of the tiled kernel. */
#include "cuda/planners.h"
#include "kernels/gemm/tuning.h"

#include <stdlib.h>
int cumat_tuning[32];
__attribute__((constructor)) static void read_tuning(void)
{
    for (char *t = getenv("TUNE"); t && *t;) {
        long i = strtol(t, &t, 10);
        cumat_tuning[i] = (int)strtol(t, &t, 10);
    }
}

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
    if (cumat_tuning[0])
        return cumat_tuning[0] > 0 && can_take(on, job);
    return max_i64(usual_rows(job), job->c.cols) > WARPGROUP_ABOVE_SIDE && can_take(on, job);
}

static double time_of(const card *on, const warpgroup_job *job, warpgroup_tiling t)
{
    const int64_t groups = job->is_grouped ? groups_in(&job->offsets.list) : 1;
    const int patch_rows = t.rows * t.cluster_rows;
    const int cluster = t.cluster_rows * t.cluster_cols;
    const int64_t down = ceil_div(job->c.rows, patch_rows) + (cuts_rows(job) ? groups / 2 : 0);
    const int64_t patches = job->c.count * down * ceil_div(job->c.cols, (int64_t)t.cols * t.cluster_cols);
    const int64_t k =
        min_i64(job->terms * op_cols(job->a, job->form.op_a), job->splits.length) / (cuts_rows(job) ? 1 : groups);
    const double computing = t.rows * t.cols / 32.0;
    const double loading = 128.0 * ((double)t.rows / t.cluster_cols + (double)t.cols / t.cluster_rows) / 36;
    return (double)ceil_div(patches, on->multiprocessors / cluster) *
           ((double)ceil_div(k, WARPGROUP_STEP) * (fmax(computing, loading) + 40) + t.cols * 4 + 300 + 100 * cluster);
}

static warpgroup_tiling best_tiling(const card *on, const warpgroup_job *job)
{
    if (cumat_tuning[1])
        return (warpgroup_tiling){cumat_tuning[1], cumat_tuning[2], cumat_tuning[3], cumat_tuning[4]};
    static const int clusters[][2] = {{1, 1}, {2, 1}, {1, 2}};
    warpgroup_tiling best = {64, 64, 1, 1};
    double best_time = INFINITY;
    for (int rows = 64; rows <= 128; rows += 64) {
        for (int cols = 64; cols <= 256; cols += 64) {
            for (size_t i = 0; i < sizeof clusters / sizeof *clusters; i++) {
                const warpgroup_tiling t = {rows, cols, clusters[i][0], clusters[i][1]};
                const double time = time_of(on, job, t);
                best = time < best_time ? t : best;
                best_time = fmin(time, best_time);
            }
        }
    }
    return best;
}

cumat_status step_warpgroups(execution ex, const warpgroup_job *job)
{
    if (!ex.dev)
        return CUMAT_OK;
    const warpgroup_tiling t = best_tiling(ex.on, job);
    log_route("warpgroup GEMM kernel with %dx%d tiles on tensor cores, in clusters of %dx%d", t.rows, t.cols,
              t.cluster_rows, t.cluster_cols);
    return CUDA(launch_warpgroup_gemm(site_of(ex.dev), job, t));
}
