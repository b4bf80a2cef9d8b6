/* A product, then a bias, then an activation, as separate steps.
 *
 * The steps work in the computing type, so a 16-bit c goes through an f32 copy. That holds whole items, because the
 * order of a product's sums depends on its shape. */
#include "runtime/chunks.h"
#include "runtime/composites.h"
#include "runtime/map_jobs.h"

static cumat_status step_product(execution ex, const gemm_job *p)
{
    if (!is_empty(p->a) && p->form.alpha != 0)
        return step_gemm(ex, p);
    return (p->form.beta == 0 ? step_fill : step_scale)(ex, &(scalar_job){p->form.beta, p->c});
}

static cumat_status add_bias(execution ex, span bias, span sums)
{
    mixed_map_job job = map_of_spans(WEIGHTED_SUM, ONE_PER_COLUMN, bias, sums, sums);
    job.map.k[0] = job.map.k[1] = 1;
    return step_mixed_map(ex, &job);
}

#define FORMULA_OF(activation, formula) [activation] = (formula),

static cumat_status activate(execution ex, cumat_activation activation, span sums)
{
    static const formula formulas[] = {ACTIVATIONS(FORMULA_OF)};
    static const double scalars[MAX_SCALARS] = ACTIVATION_SCALARS;
    mixed_map_job job = map_of_spans(formulas[activation], ALIKE, sums, (span){0}, sums);
    memcpy(job.map.k, scalars, sizeof scalars);
    return step_mixed_map(ex, &job);
}

static cumat_status compute_chunk(execution ex, const gemm_with_job *job, chunk at)
{
    const gemm_epilogue *e = &job->epilogue;
    gemm_job p = some_products(&job->product, at.item, at.count);
    const span c = p.c;
    TRY(widen(&ex, &p.c, p.form.beta != 0));
    p.form.widens = p.c.type != p.a.type;
    TRY(step_product(ex, &p));
    if (e->bias.data)
        TRY(add_bias(ex, items_of(e->bias, at.item, at.count), p.c));
    if (e->pre_activation.data)
        TRY(step_copy(ex, &(copy_job){p.c, CUMAT_NO_TRANS, chunk_of(e->pre_activation, at)}));
    if (e->activation != CUMAT_ACTIVATION_NONE)
        TRY(activate(ex, e->activation, p.c));
    return narrow(ex, p.c, c);
}

cumat_status gemm_then_epilogue(execution ex, const void *job)
{
    const span c = ((const gemm_with_job *)job)->product.c;
    const chunk_unit unit = is_16_bit(c.type) ? WHOLE_ITEMS : WHOLE_BATCH;
    for (chunk at = first_chunk(c, unit); at.count > 0; at = next_chunk(c, at))
        TRY(compute_chunk(ex, job, at));
    return CUMAT_OK;
}
