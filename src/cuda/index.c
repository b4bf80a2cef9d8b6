/* The GPU's routes for selection, updates and sorting. */
#include "cuda/planners.h"
#include "kernels/index/launchers.h"
#include "kernels/index/tuning.h"

static cumat_status select_lines(execution ex, const void *job)
{
    const select_job *given = job;
    const watched_indices indices = watched(ex.dev, &given->list);
    return CUDA(launch_select(site_of(ex.dev), given->a, &indices, given->c));
}

FIXED_PLAN(cuda_plan_select, select_job, "selection kernel", select_lines, .needs = NEEDS_BAD_INDEX_RECORD)

/* The updates that need no sorted index in the workspace, and take one launch. */

static cumat_status update_with(__typeof__(launch_update_atomic) *launch_update, execution ex, const update_job *job)
{
    const watched_indices indices = watched(ex.dev, &job->list);
    return CUDA(launch_update(site_of(ex.dev), &job->u, &indices));
}

static cumat_status update_atomic(execution ex, const void *job)
{
    return update_with(launch_update_atomic, ex, job);
}

static cumat_status update_hashed(execution ex, const void *job)
{
    return update_with(launch_update_hashed, ex, job);
}

static cumat_status update_elements(execution ex, const void *job)
{
    return update_with(launch_update_elements, ex, job);
}

static bool prefers_atomics(const card *on, const line_update *u, const index_list *list)
{
    if (route_of(on) != CUMAT_ROUTE_AUTO)
        return true;
    const bool is_native = u->keep == 1 || u->keep == 0; /* Any other keep needs a compare-and-swap loop. */
    const int64_t line_bytes = u->c.width * cumat_type_size(u->c.type);
    const bool sorting_pays = list->count == 1 && line_bytes >= UPDATE_SORT_FROM_LINE_BYTES &&
                              (double)(list->length * line_bytes) * (double)u->c.count >= UPDATE_SORT_FROM_BYTES;
    return is_native && !sorting_pays;
}

/* If each item has its own list, sorting would take separate launches for each, so hashing wins at any width. */
static bool prefers_hashing(const line_update *u, const index_list *list)
{
    return list->length <= HASHED_UPDATE_MAX_INDICES && list->limit <= INT32_MAX &&
           (list->count > 1 || list->length * max_i64(u->c.width, 32) * u->c.count <= HASHED_UPDATE_MAX_ELEMENTS);
}

op_plan cuda_plan_update(const card *on, const update_job *j)
{
    const line_update *u = &j->u;
    if (is_16_bit(u->a.type))
        return plan_composite(on, update_by_sorting, j);
    if (j->mode == CUMAT_ATOMIC && !is_portable(on) && prefers_atomics(on, u, &j->list))
        return (op_plan){"atomic update kernel", update_atomic, .needs = NEEDS_BAD_INDEX_RECORD};
    if (prefers_hashing(u, &j->list))
        return (op_plan){"hashed update kernel", update_hashed, .needs = NEEDS_BAD_INDEX_RECORD};
    if (u->c.width == 1 && u->c.count == 1 && small_sort_fits(on, j->list.length, j->list.limit))
        return (op_plan){"element update kernel", update_elements, .needs = NEEDS_BAD_INDEX_RECORD};
    return plan_composite(on, update_by_sorting, j);
}

/* The three sorts. */

static cumat_status small_sort(execution ex, const void *job)
{
    const sort_job *given = job;
    gpu *g = gpu_of(ex.dev);
    const watched_indices indices = watched(ex.dev, &given->list);
    unsigned long long *shared_progress = calls_run_in_turn(g) ? &g->words->sort_progress : NULL;
    return CUDA(launch_small_sort(site_of(ex.dev), &indices, &given->sorted, shared_progress));
}

static cumat_status merge_sort(execution ex, const void *job)
{
    const sort_job *given = job;
    const watched_indices indices = watched(ex.dev, &given->list);
    return CUDA(launch_merge_sort(site_of(ex.dev), &indices, &given->sorted, ex.workspace));
}

static cumat_status radix_sort(execution ex, const void *job)
{
    const sort_job *given = job;
    const watched_indices indices = watched(ex.dev, &given->list);
    return CUDA(launch_radix_sort(site_of(ex.dev), &indices, given->first_line, &given->sorted, ex.workspace));
}

op_plan cuda_plan_sort(const card *on, const sort_job *j)
{
    if (small_sort_fits(on, j->list.length, j->list.limit))
        return (op_plan){"one-launch sort", small_sort, .needs = NEEDS_BAD_INDEX_RECORD};
    if (merge_sort_fits(on, j->list.length, j->list.limit))
        return (op_plan){"merge sort", merge_sort, merge_sort_bytes(j->list.length), .needs = NEEDS_BAD_INDEX_RECORD};
    return (op_plan){"radix sort", radix_sort, radix_sort_bytes(j->list.length), .needs = NEEDS_BAD_INDEX_RECORD};
}

/* The operations that read a sorted index. */

static cumat_status update_sorted(execution ex, const void *job)
{
    const sorted_update_job *given = job;
    return CUDA(launch_update_sorted(site_of(ex.dev), &given->u, &given->sorted, NULL));
}

FIXED_PLAN(cuda_plan_update_sorted, sorted_update_job, "sorted update kernel", .run = update_sorted)

cumat_status number_runs(execution *ex, const sorted_index *sorted, void **numbers)
{
    int64_t bytes = 0;
    TRY(CUDA(run_numbers_bytes(sorted->length, &bytes)));
    *numbers = take_bytes(ex, bytes);
    return LAUNCH(*ex, "scan", launch_number_runs(site_of(ex->dev), sorted, *numbers, bytes));
}

static cumat_status summarise_runs(execution ex, const void *job)
{
    const run_summary_job *given = job;
    void *numbers = NULL;
    TRY(number_runs(&ex, &given->sorted, &numbers));
    TRY(step_fill(ex, &(scalar_job){given->what == DISTINCT_LINES ? NO_LINE : 0, given->c}));
    return LAUNCH(ex, "summary kernel",
                  launch_summarise_runs(site_of(ex.dev), &given->sorted, numbers, given->what, given->c));
}

static cumat_status summarise_order(execution ex, const void *job)
{
    return CUDA(launch_summarise_order(site_of(ex.dev), job));
}

op_plan cuda_plan_summarise_runs(const card *on, const run_summary_job *j)
{
    if (j->what == SORTED_POSITIONS || j->what == LINE_OFFSETS)
        return (op_plan){"order kernel", .run = summarise_order};
    return plan_composite(on, summarise_runs, j);
}

static cumat_status sum_runs(execution ex, const void *job)
{
    const run_sums_job *given = job;
    const line_update u = {1, 1, given->a, given->c};
    void *numbers = NULL;
    TRY(number_runs(&ex, &given->sorted, &numbers));
    TRY(step_fill(ex, &(scalar_job){0, as_stored(u.c)}));
    TRY(LAUNCH(ex, "sorted update kernel", launch_update_sorted(site_of(ex.dev), &u, &given->sorted, numbers)));
    if (given->sorted.length <= MAX_SERIAL_TERMS)
        return CUMAT_OK;
    return LAUNCH(ex, "long sum kernel", launch_sum_long_runs(site_of(ex.dev), u.a, &given->sorted, numbers, u.c));
}

op_plan cuda_plan_sum_runs(const card *on, const run_sums_job *j)
{
    return plan_composite(on, sum_runs, j);
}
