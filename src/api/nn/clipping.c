/* Clipping gradients by their joint norm. That is the norm of a vector that holds each gradient's own, all in f64. */
#include "api/check/check.h"
#include "api/check/list_overlap.h"
#include "api/elementwise/map.h"
#include "api/reduce/statistics.h"

#include <cumat/optimiser.h>

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    double limit;
    span norm, factor; /* Each is absent if its data is NULL. Without a factor, the gradients are scaled. */
    int64_t count;
    span gradients[]; /* None is empty. */
} clipping_job;

static span take_numbers(execution *ex, int64_t length)
{
    return take_like(ex, (span){.count = 1, .rows = 1, .cols = length}, CUMAT_F64);
}

static cumat_status take_norm(execution ex, span a, void *result)
{
    const span c = make_span(result, CUMAT_F64, packed_layout(1, 1, 1));
    return is_empty(a) ? step_fill(ex, &(scalar_job){0, c})
                       : step_reduce(ex, &(reduce_job){norm_of(a.type), 1, 0, a, a, c});
}

static cumat_status scale_by(execution ex, span factor, span c)
{
    mixed_map_job job = map_of_spans(SCALED, ALIKE, c, (span){0}, c);
    job.map.on_device[0] = (device_scalar){factor.data, factor.type};
    return step_mixed_map(ex, &job);
}

static cumat_status clip(execution ex, const void *given)
{
    const clipping_job *job = given;
    const span norms = take_numbers(&ex, job->count);
    const span norm = take_numbers(&ex, 1);
    const span factor = take_numbers(&ex, 1);
    for (int64_t i = 0; i < job->count; i++)
        TRY(take_norm(ex, job->gradients[i], element_at(norms, 0, 0, i)));
    TRY(take_norm(ex, norms, norm.data));
    if (job->norm.data)
        TRY(step_copy(ex, &(copy_job){norm, CUMAT_NO_TRANS, job->norm}));

    mixed_map_job limiting = map_of_spans(CLIP_FACTOR, ALIKE, norm, (span){0}, factor);
    limiting.map.k[0] = job->limit;
    TRY(step_mixed_map(ex, &limiting));
    if (job->factor.data)
        return step_copy(ex, &(copy_job){factor, CUMAT_NO_TRANS, job->factor});
    for (int64_t i = 0; i < job->count; i++)
        TRY(scale_by(ex, factor, job->gradients[i]));
    return CUMAT_OK;
}

static cumat_status check_result(const char *name, const cumat_matrix *result)
{
    TRY(check_plain(name, result));
    TRY(check_real_output(name, result));
    return check_one_element(name, span_of(result));
}

/* There is a norm or a factor, or both. Without a factor, the gradient is an output. */
static cumat_status check_gradient(int64_t i, const cumat_matrix *gradient, const cumat_matrix *norm,
                                   const cumat_matrix *factor)
{
    char name[48];
    snprintf(name, sizeof name, "gradients[%" PRId64 "]", i);
    TRY(check_plain(name, gradient));
    TRY(check_floating(name, gradient));
    TRY(check_same_context(name, gradient->context, factor ? "factor" : "norm", (factor ? factor : norm)->context));
    TRY(check_apart(name, span_of(gradient), "norm", span_or_none(norm)));
    return factor ? check_apart(name, span_of(gradient), "factor", span_of(factor)) : check_writable(name, gradient);
}

/* An element that two gradients share would be scaled twice. */
static cumat_status check_gradients_apart(int64_t count, cumat_matrix *const *gradients)
{
    region *regions = calloc((size_t)count + 1, sizeof *regions);
    if (!regions)
        return out_of_host_memory();
    int64_t used = 0;
    for (int64_t i = 0; i < count; i++) {
        if (!is_empty(span_of(gradients[i])))
            regions[used++] = region_of(span_of(gradients[i]), "gradients", i, true);
    }
    const cumat_status status = check_regions_disjoint(regions, used);
    free(regions);
    return status;
}

static cumat_status check_clipping(int64_t count, cumat_matrix *const *gradients, double limit,
                                   const cumat_matrix *norm, const cumat_matrix *factor)
{
    TRY(check_small_size("count", count));
    TRY(count > 0 ? check_not_null("gradients", (const void *)gradients) : CUMAT_OK);
    if (!(limit >= 0))
        return fail(CUMAT_INVALID_ARGUMENT, "limit is %g but must be 0 or more", limit);
    for (int64_t i = 0; i < count; i++)
        TRY(check_gradient(i, gradients[i], norm, factor));
    return factor ? CUMAT_OK : check_gradients_apart(count, gradients);
}

/* Completes the job with the gradients, and dispatches it to the entered device. */
static cumat_status dispatch_clipping(device *dev, clipping_job *job, int64_t count, cumat_matrix *const *gradients)
{
    for (int64_t i = 0; i < count; i++) {
        storage_use(gradients[i]->memory);
        if (!is_empty(span_of(gradients[i])))
            job->gradients[job->count++] = span_of(gradients[i]);
    }
    return dispatch_composite(dev, clip, job, sizeof *job + (size_t)job->count * sizeof(span));
}

static cumat_status run_clipping(int64_t count, cumat_matrix *const *gradients, double limit, cumat_matrix *norm,
                                 cumat_matrix *factor)
{
    TRY(check_clipping(count, gradients, limit, norm, factor));
    clipping_job *job = malloc(sizeof *job + (size_t)count * sizeof(span));
    if (!job)
        return out_of_host_memory();
    *job = (clipping_job){limit, span_or_none(norm), span_or_none(factor), 0};
    cumat_context *context = (factor ? factor : norm)->context;
    cumat_status status = BEGIN_OPERATION(context, norm, factor);
    if (status == CUMAT_OK)
        status = end_operation(context, dispatch_clipping(context->dev, job, count, gradients));
    free(job);
    return status;
}

cumat_status cumat_clip_by_norm(int64_t count, cumat_matrix *const *gradients, double limit, cumat_matrix *norm)
{
    begin_call(__func__);
    TRY(check_result("norm", norm));
    return run_clipping(count, gradients, limit, norm, NULL);
}

cumat_status cumat_clip_factor(int64_t count, cumat_matrix *const *gradients, double limit, cumat_matrix *norm,
                               cumat_matrix *factor)
{
    begin_call(__func__);
    TRY(check_result("factor", factor));
    if (norm) {
        TRY(check_result("norm", norm));
        TRY(check_same_context("norm", norm->context, "factor", factor->context));
        TRY(check_apart("norm", span_of(norm), "factor", span_of(factor)));
    }
    return run_clipping(count, gradients, limit, norm, factor);
}
