/* The GPU's routes for grouped GEMM. The warpgroup kernel reads the offsets itself. For the tiled kernel, an earlier
 * launch lists the groups' cells. */
#include "cuda/planners.h"
#include "kernels/gemm/tuning.h"

/* To the choice of a tile, the groups look like products of their mean size. */
static tiled_gemm_job tiles_of(const grouped_job *j, grouped_tables tables)
{
    const int64_t groups = groups_in(&j->offsets);
    const int64_t k = longest_k(j);
    span c = serving(j->c, groups);
    c.rows = cuts_k(j) ? c.rows : ceil_div(c.rows, groups);
    return (tiled_gemm_job){.sum = {j->form, c, 1, k, access_bytes(j->a), access_bytes(j->b), .table = tables.terms},
                            .products = groups,
                            .splits = {0, MAX_SERIAL_TERMS, 1},
                            .adds_splits = k > MAX_SERIAL_TERMS,
                            .cells = tables.cells,
                            .cell_count = tables.cell_count};
}

static cumat_status multiply_groups(execution ex, const void *job)
{
    const grouped_job *j = job;
    ex.plan->needs |= NEEDS_BAD_INDEX_RECORD;
    const watched_indices offsets = watched(ex.dev, &j->offsets);
    const warpgroup_job whole = {
        j->form, j->a, j->b, j->c, whole_segments(longest_k(j)), 1, .is_grouped = true, .offsets = offsets};
    if (whole.splits.count == 1 && groups_in(&j->offsets) <= WARPGROUP_MOST_GROUPS && takes_warpgroups(ex.on, &whole))
        return step_warpgroups(ex, &whole);
    const int64_t bands = bands_in(j, GEMM_CELL_SIDE);
    grouped_tables tables = {.cell_count = bands * ceil_div(j->c.cols, GEMM_CELL_SIDE)};
    tables.terms = take_bytes(&ex, 2 * bands * (int64_t)sizeof *tables.terms);
    tables.cells = take_bytes(&ex, tables.cell_count * (int64_t)sizeof *tables.cells);
    TRY(LAUNCH(ex, "kernel that lists the groups' cells", launch_grouped_cells(site_of(ex.dev), j, &offsets, tables)));
    const tiled_gemm_job tiled = tiles_of(j, tables);
    return step_tiled_gemm(ex, &tiled);
}

op_plan cuda_plan_gemm_grouped(const card *on, const grouped_job *j)
{
    return plan_composite(on, multiply_groups, j);
}
