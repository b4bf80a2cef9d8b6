/* The CPU's routes for matrix products: OpenBLAS, or the plain loops. */
#include "cpu/reference/gemm.h"
#include "cpu/backend.h"
#include "cpu/item_table.h"
#include "cpu/vendor/openblas.h"
#include "runtime/composites.h"

/* Up to this many multiply-adds, the plain loop beats a call to OpenBLAS 0.3.21. */
enum { MAX_TINY_WORK = 128 };

static bool is_tiny(int64_t m, int64_t n, int64_t k)
{
    return (double)m * (double)n * (double)k <= MAX_TINY_WORK;
}

static bool prefers_openblas(const card *on, int64_t m, int64_t n, int64_t k)
{
    return route_of(on) == CUMAT_ROUTE_AUTO ? !is_tiny(m, n, k) : route_of(on) == CUMAT_ROUTE_VENDOR;
}

op_plan cpu_plan_gemm(const card *on, const gemm_job *j)
{
    const gemm_shape s = shape_of(j);
    if (is_16_bit(j->form.type))
        return plan_composite(on, follows_tensor_rule(on, j->form.type) ? gemm_by_splits : gemm_in_f32, j);
    if (prefers_openblas(on, s.m, s.n, s.k) && openblas_can_multiply(j) && openblas_is_usable())
        return (op_plan){"CBLAS", .run = openblas_gemm};
    return plan_composite(on, gemm_by_splits, j);
}

FIXED_PLAN(cpu_plan_gemm_splits, gemm_splits_job, "GEMM loop", .run = reference_gemm_splits)
op_plan cpu_plan_gemm_with(const card *on, const gemm_with_job *j)
{
    return plan_composite(on, gemm_then_epilogue, j);
}

FIXED_PLAN(cpu_plan_gemm_grouped, grouped_job, "grouped GEMM loop", .run = reference_gemm_grouped)
FIXED_PLAN(cpu_plan_add_splits, add_splits_job, "sum loop", .run = reference_add_splits)

static cumat_status multiply_table(execution ex, const void *job)
{
    const gemm_list_job *list = job;
    for (int64_t i = 0; i < list->group_count; i++)
        TRY(multiply_item_by_item(ex, list, runs_of(list) + i));
    return CUMAT_OK;
}

op_plan cpu_plan_gemm_list(const card *on, const gemm_list_job *j)
{
    return plan_composite(on, multiply_table, j);
}

/* OpenBLAS adds its blocks of k to c one by one, so the total k counts as one serial sum. */
static bool openblas_can_batch_reduce(const batch_reduce_job *s)
{
    bool can = s->total_k <= MAX_SERIAL_TERMS && s->count <= MAX_VENDOR_ADDITIONS;
    for (int64_t i = 0; can && i < (s->terms ? s->count : 1); i++) {
        const gemm_item term = term_of(s, i);
        const gemm_job p = batch_of_one(s->form, &term);
        can = openblas_can_multiply(&p);
    }
    return can;
}

op_plan cpu_plan_batch_reduce(const card *on, const batch_reduce_job *j)
{
    if (is_16_bit(j->c.type))
        return plan_composite(on, batch_reduce_through_f32, j);
    const bool takes_openblas = !is_16_bit(j->form.type) &&
                                prefers_openblas(on, j->c.rows, j->c.cols, j->total_k / j->count) &&
                                openblas_can_batch_reduce(j) && openblas_is_usable();
    return plan_composite(on, takes_openblas ? batch_reduce_term_by_term : batch_reduce_by_splits, j);
}
