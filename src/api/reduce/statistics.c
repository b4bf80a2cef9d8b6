/* Sums, inner products, norms and extremes: by rows, by columns, or over whole matrices. */
#include "api/reduce/statistics.h"

#include "api/check/check.h"
#include "api/elementwise/fill_and_scale.h"
#include "runtime/chunks.h"

#include <cumat/statistics.h>

static cumat_status check_input(const cumat_matrix *a, const cumat_matrix *c)
{
    TRY(check_operand("a", a));
    TRY(check_floating("a", a));
    TRY(check_operand("c", c));
    TRY(check_same_context("a", a->context, "c", c->context));
    if (c->layout.count != 1)
        TRY(check_same_count("a", span_of(a), "c", span_of(c)));
    TRY(check_writable("c", c));
    return check_disjoint("a", span_of(a), span_of(c));
}

static cumat_status check_second_input(const cumat_matrix *a, const cumat_matrix *b, const cumat_matrix *c)
{
    TRY(check_operand("b", b));
    TRY(check_computed_alike("b", b, "a", a));
    TRY(check_item_shape("b", span_of(b), CUMAT_NO_TRANS, "a", span_of(a)));
    TRY(check_serves_items("b", span_of(b), "a", span_of(a)));
    return check_disjoint("b", span_of(b), span_of(c));
}

/* A reduction reads any floating type, but does not write 16 bits. */
static cumat_status reduce_through_f32(execution ex, const void *job)
{
    const reduce_job *given = job;
    reduce_job wide = *given;
    TRY(widen(&ex, &wide.c, false));
    TRY(step_reduce(ex, &wide));
    return narrow(ex, wide.c, given->c);
}

static cumat_status reduce(device *dev, const reduce_job *job)
{
    if (job->kind >= MINIMUM && is_empty(job->a) && !is_empty(job->c))
        return fail(CUMAT_SHAPE_MISMATCH, "a has no elements to choose from");
    if (is_empty(job->a))
        return scale(dev, job->beta, job->c);
    return is_16_bit(job->c.type) ? dispatch_composite(dev, reduce_through_f32, job, sizeof *job)
                                  : dispatch_reduce(dev, job);
}

/* A column sum is a batch sum whose items are the rows. A batch sum writes adjacent elements, so a c with gaps goes
 * through a packed copy. */
cumat_status sum_columns(execution ex, double alpha, span a, double beta, span c)
{
    const cumat_type type = computing_type(c.type) == computing_type(a.type) ? c.type : computing_type(a.type);
    const bool is_copied = c.row_stride != 1 || c.type != type;
    const span sums = is_copied ? take_like(&ex, c, type) : c;
    if (is_copied && beta != 0)
        TRY(step_copy(ex, &(copy_job){c, CUMAT_NO_TRANS, sums}));
    const span rows = make_span(a.data, a.type, (cumat_layout){a.rows, a.count, a.cols, a.row_stride, a.batch_stride});
    const span total = make_span(sums.data, type, (cumat_layout){1, a.count, a.cols, 0, sums.batch_stride});
    TRY(step_batch_sum(ex, &(batch_sum_job){alpha, beta, rows, total, true}));
    return is_copied ? step_copy(ex, &(copy_job){sums, CUMAT_NO_TRANS, c}) : CUMAT_OK;
}

typedef struct {
    reduce_job sums;
    bool by_columns;
} line_sums_job;

/* Usually this is one step. But if c is one item for a whole batch, or has a type that a batch sum cannot write, each
 * item's sums go to the workspace first. A transposing copy then makes one row of each line's sums, and a reduction
 * adds up those rows into c. */
static cumat_status sum_wide_lines(execution ex, const reduce_job *job, bool by_columns)
{
    if (job->c.count == job->a.count && (!by_columns || job->c.type == computing_type(job->a.type)))
        return by_columns ? sum_columns(ex, job->alpha, job->a, job->beta, job->c) : step_reduce(ex, job);
    const int64_t length = job->c.rows;
    const int64_t items = job->a.count / job->c.count;
    const cumat_type type = by_columns ? computing_type(job->a.type) : CUMAT_F64;
    const span by_item = take_like(&ex, (span){.count = job->c.count, .rows = items, .cols = length}, type);
    const span by_line = take_like(&ex, (span){.count = job->c.count, .rows = length, .cols = items}, type);
    const reduce_job each = {job->kind, 1,      0,
                             job->a,    job->b, make_span(by_item.data, type, packed_layout(job->a.count, length, 1))};
    TRY(by_columns ? sum_columns(ex, 1, each.a, 0, each.c) : step_reduce(ex, &each));
    TRY(step_copy(ex, &(copy_job){by_item, CUMAT_TRANS, by_line}));
    return step_reduce(ex, &(reduce_job){SUM, job->alpha, job->beta, by_line, by_line, job->c});
}

static cumat_status sum_lines(execution ex, const void *job)
{
    const line_sums_job *given = job;
    reduce_job wide = given->sums;
    TRY(widen(&ex, &wide.c, wide.beta != 0));
    TRY(sum_wide_lines(ex, &wide, given->by_columns));
    return narrow(ex, wide.c, given->sums.c);
}

/* `b` is NULL unless the kind is DOT. */
static reduce_job job_of(reduce_kind kind, double alpha, const cumat_matrix *a, const cumat_matrix *b, double beta,
                         const cumat_matrix *c)
{
    return (reduce_job){kind,
                        rounded_to(c->type, alpha),
                        rounded_beta(c->type, beta),
                        span_of(a),
                        serving(span_of(b ? b : a), a->layout.count),
                        as_column(span_of(c))};
}

static cumat_status by_lines(reduce_kind kind, bool by_columns, double alpha, const cumat_matrix *a,
                             const cumat_matrix *b, double beta, cumat_matrix *c)
{
    TRY(check_input(a, c));
    TRY(kind == DOT ? check_second_input(a, b, c) : CUMAT_OK);
    TRY(check_floating("c", c));
    TRY(check_vector_for("c", c, "a", by_columns ? a->layout.cols : a->layout.rows, by_columns ? "columns" : "rows"));
    const line_sums_job job = {job_of(kind, alpha, a, b, beta, c), by_columns};
    const bool is_trivial = is_empty(job.sums.a) || job.sums.alpha == 0;
    TRY(by_columns && !is_trivial ? check_summed_items(a->layout.rows) : CUMAT_OK);
    device *dev = device_of(c);
    TRY(BEGIN_OPERATION(c->context, a, c, b));
    return end_operation(c->context, is_trivial ? scale(dev, job.sums.beta, job.sums.c)
                                                : dispatch_composite(dev, sum_lines, &job, sizeof job));
}

static cumat_status run_reduction(reduce_kind kind, const cumat_matrix *a, const cumat_matrix *b, cumat_matrix *c)
{
    const reduce_job job = job_of(kind, 1, a, b, 0, c);
    TRY(BEGIN_OPERATION(c->context, a, c, b));
    return end_operation(c->context, reduce(device_of(c), &job));
}

static cumat_status reduce_all(reduce_kind kind, const cumat_matrix *a, const cumat_matrix *b, cumat_matrix *c)
{
    TRY(check_input(a, c));
    TRY(kind == DOT ? check_second_input(a, b, c) : CUMAT_OK);
    TRY(check_floating("c", c));
    TRY(check_one_element("c", span_of(c)));
    return run_reduction(kind, a, b, c);
}

cumat_status cumat_row_argmax(const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    TRY(check_input(a, c));
    TRY(check_index_type("c", c->type));
    TRY(check_holds_indices("c", c->type, a->layout.cols));
    TRY(check_vector_for("c", c, "a", a->layout.rows, "rows"));
    TRY(check_same_count("a", span_of(a), "c", span_of(c)));
    return run_reduction(ARGMAX, a, NULL, c);
}

cumat_status cumat_row_sums(double alpha, const cumat_matrix *a, double beta, cumat_matrix *c)
{
    begin_call(__func__);
    return by_lines(SUM, false, alpha, a, NULL, beta, c);
}

cumat_status cumat_col_sums(double alpha, const cumat_matrix *a, double beta, cumat_matrix *c)
{
    begin_call(__func__);
    return by_lines(SUM, true, alpha, a, NULL, beta, c);
}

cumat_status cumat_row_dots(double alpha, const cumat_matrix *a, const cumat_matrix *b, double beta, cumat_matrix *c)
{
    begin_call(__func__);
    return by_lines(DOT, false, alpha, a, b, beta, c);
}

cumat_status cumat_sum(const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    return reduce_all(SUM, a, NULL, c);
}

cumat_status cumat_dot(const cumat_matrix *a, const cumat_matrix *b, cumat_matrix *c)
{
    begin_call(__func__);
    return reduce_all(DOT, a, b, c);
}

cumat_status cumat_norm(const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    return reduce_all(norm_of(cumat_matrix_type(a)), a, NULL, c);
}

cumat_status cumat_min(const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    return reduce_all(MINIMUM, a, NULL, c);
}

cumat_status cumat_max(const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    return reduce_all(MAXIMUM, a, NULL, c);
}
