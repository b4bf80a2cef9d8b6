/* Softmax, log-softmax, the causal softmax, their backward passes, and softmax with cross-entropy. */
#include "api/check/check.h"
#include "api/index/select.h"

#include <cumat/activation.h>

_Static_assert(sizeof(cumat_loss_totals) == ROW_TOTALS * sizeof(double), "the totals are a row of f64");

static cumat_status check_rows(softmax_kind kind, const char *name, const cumat_matrix *a, const cumat_matrix *gradient,
                               const cumat_matrix *c)
{
    TRY(check_floating_output("c", c));
    TRY(check_elementwise(name, a, CUMAT_NO_TRANS, "c", c));
    return IS_BACKWARD(kind) ? check_elementwise("gradient", gradient, CUMAT_NO_TRANS, "c", c) : CUMAT_OK;
}

static cumat_status by_rows(softmax_kind kind, const char *name, const cumat_matrix *a, const cumat_matrix *gradient,
                            cumat_matrix *c)
{
    TRY(check_rows(kind, name, a, gradient, c));
    const int64_t count = c->layout.count;
    const softmax_job job = {kind, serving(span_of(a), count), serving(span_of(gradient ? gradient : a), count),
                             .c = span_of(c)};
    device *dev = device_of(c);
    TRY(BEGIN_OPERATION(c->context, a, c, gradient));
    return end_operation(c->context, is_empty(job.c) ? CUMAT_OK : dispatch_softmax(dev, &job));
}

cumat_status cumat_softmax(const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    return by_rows(SOFTMAX, "a", a, NULL, c);
}

cumat_status cumat_softmax_backward(const cumat_matrix *output, const cumat_matrix *gradient, cumat_matrix *c)
{
    begin_call(__func__);
    return by_rows(SOFTMAX_BACKWARD, "output", output, gradient, c);
}

cumat_status cumat_log_softmax(const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    return by_rows(LOG_SOFTMAX, "a", a, NULL, c);
}

cumat_status cumat_log_softmax_backward(const cumat_matrix *output, const cumat_matrix *gradient, cumat_matrix *c)
{
    begin_call(__func__);
    return by_rows(LOG_SOFTMAX_BACKWARD, "output", output, gradient, c);
}

static cumat_status causally(softmax_kind kind, double scale, const char *name, const cumat_matrix *a,
                             const cumat_matrix *gradient, cumat_matrix *c)
{
    TRY(check_rows(kind, name, a, gradient, c));
    TRY(check_normalised_length(span_of(c)));
    const int64_t count = c->layout.count;
    const causal_softmax_job job = {kind, rounded_to(c->type, scale), serving(span_of(a), count),
                                    serving(span_of(gradient ? gradient : a), count), span_of(c)};
    TRY(BEGIN_OPERATION(c->context, a, c, gradient));
    return end_operation(c->context, is_empty(job.c) ? CUMAT_OK : dispatch_causal_softmax(device_of(c), &job));
}

cumat_status cumat_softmax_causal(double scale, const cumat_matrix *a, cumat_matrix *c)
{
    begin_call(__func__);
    return causally(SOFTMAX, scale, "a", a, NULL, c);
}

cumat_status cumat_softmax_causal_backward(double scale, const cumat_matrix *output, const cumat_matrix *gradient,
                                           cumat_matrix *c)
{
    begin_call(__func__);
    return causally(SOFTMAX_BACKWARD, scale, "output", output, gradient, c);
}

static cumat_status check_labelled(const cumat_matrix *logits, const cumat_matrix *labels)
{
    TRY(check_operand("logits", logits));
    TRY(check_floating("logits", logits));
    TRY(check_indices("labels", labels));
    TRY(check_same_context("labels", labels->context, "logits", logits->context));
    TRY(check_vector_for("labels", labels, "logits", logits->layout.rows, "rows"));
    if (logits->layout.cols == 0)
        return fail(CUMAT_SHAPE_MISMATCH, "logits has no columns, so there are no classes");
    return check_serves_items("labels", span_of(labels), "logits", span_of(logits));
}

static cumat_status check_gradient(const cumat_matrix *logits, const cumat_matrix *labels, const cumat_matrix *gradient)
{
    TRY(check_floating_output("gradient", gradient));
    TRY(check_elementwise("logits", logits, CUMAT_NO_TRANS, "gradient", gradient));
    TRY(check_same_count("logits", span_of(logits), "gradient", span_of(gradient)));
    return check_apart("labels", span_of(labels), "gradient", span_of(gradient));
}

static cumat_status check_totals(const cumat_matrix *logits, const cumat_matrix *labels, const cumat_matrix *gradient,
                                 const cumat_matrix *totals)
{
    TRY(check_fixed("totals", totals, CUMAT_F64, ROW_TOTALS));
    TRY(check_writable("totals", totals));
    TRY(check_same_context("totals", totals->context, "logits", logits->context));
    TRY(check_apart("logits", span_of(logits), "totals", span_of(totals)));
    TRY(check_apart("labels", span_of(labels), "totals", span_of(totals)));
    return gradient ? check_apart("gradient", span_of(gradient), "totals", span_of(totals)) : CUMAT_OK;
}

typedef struct {
    softmax_job rows;
    span totals; /* Its data is NULL if the caller wants none. */
} cross_entropy_job;

/* Each row leaves its own totals in the workspace. Those are a batch, which a batch sum then adds up. */
static cumat_status cross_entropy(execution ex, const void *job)
{
    const cross_entropy_job *given = job;
    softmax_job rows = given->rows;
    const span row_totals =
        take_like(&ex, (span){.count = rows.a.count * rows.a.rows, .rows = 1, .cols = ROW_TOTALS}, CUMAT_F64);
    rows.row_totals = row_totals.data;
    TRY(step_softmax(ex, &rows));
    return given->totals.data ? step_batch_sum(ex, &(batch_sum_job){1, 1, row_totals, given->totals, true}) : CUMAT_OK;
}

cumat_status cumat_softmax_cross_entropy(const cumat_matrix *logits, const cumat_matrix *labels, double scale,
                                         cumat_matrix *gradient, cumat_matrix *totals)
{
    begin_call(__func__);
    TRY(check_labelled(logits, labels));
    TRY(gradient ? check_gradient(logits, labels, gradient) : CUMAT_OK);
    TRY(totals ? check_totals(logits, labels, gradient, totals) : CUMAT_OK);
    const span a = span_of(logits);
    index_list classes = index_list_of(labels, a.cols);
    classes.are_labels = true;
    const cross_entropy_job job = {
        {CROSS_ENTROPY, a, a, gradient ? span_of(gradient) : packed_like(a, NULL), scale, classes, NULL},
        totals ? span_of(totals) : (span){0}};
    TRY(BEGIN_OPERATION(logits->context, logits, labels, gradient ? gradient : totals, gradient ? totals : NULL));
    return end_operation(logits->context, is_empty(a)
                                              ? CUMAT_OK
                                              : dispatch_composite(device_of(logits), cross_entropy, &job, sizeof job));
}
