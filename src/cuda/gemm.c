/* The GPU's routes for a batch of products: the small kernel, cuBLAS, or a kernel that cuts c into tiles. */
#include "cuda/planners.h"
#include "cuda/vendor/cublas.h"

/* The type of the copy that cuBLAS needs of an operand, or NO_COPY. */
static int copy_for_cublas(span s, cumat_type type)
{
    return blas_can_address(s) && s.type == type ? NO_COPY : (int)type;
}

/* The segments of a long k are added up in c, so that is then at least f32. */
static int copy_of_output(const gemm_job *p)
{
    return copy_for_cublas(p->c, shape_of(p).k > MAX_SERIAL_TERMS ? computing_type(p->c.type) : p->c.type);
}

bool cublas_takes_as_is(const gemm_job *p)
{
    return blas_can_multiply(p) && blas_can_address(p->a) && blas_can_address(p->b) && copy_of_output(p) == NO_COPY;
}

static cumat_status cublas_through_copies(execution ex, const void *job)
{
    const gemm_job *p = job;
    card vendor;
    return gemm_through_copies(with_route(ex, CUMAT_ROUTE_VENDOR, &vendor), p, copy_for_cublas(p->a, p->a.type),
                               copy_for_cublas(p->b, p->b.type), copy_of_output(p));
}

static cumat_status small_gemm(execution ex, const void *job)
{
    return CUDA(launch_small_gemm(site_of(ex.dev), job, ex.plan->engine));
}

/* Splits run side by side, as many products at a time as the workspace allows. If that would take several turns and the
 * batch alone fills the card, each block takes all the splits of its product instead. So the launches have a bound that
 * does not grow with the count, unless k takes several rounds. */
static cumat_status tiled_gemm(execution ex, const void *job)
{
    const gemm_job *p = job;
    const gemm_shape s = shape_of(p);
    const split_k splits = splits_in_mode(ex.on, p->form.type, &s);
    if (products_split_at_once(p, splits) >= p->c.count || has_rounds(splits, s.k) ||
        !split_adder_fills_card(ex.on, p->c))
        return gemm_by_splits(ex, p);
    return step_gemm_splits(ex, &(gemm_splits_job){joined_along_k(p), p->c.count, splits, .adds_splits = true});
}

static gemm_outline outline_of(const gemm_job *p)
{
    const int access = (int)min_i64(min_i64(access_bytes(p->a), access_bytes(p->b)), access_bytes(p->c));
    return (gemm_outline){&p->form, shape_of(p), p->c.count, access, .is_listed = false};
}

op_plan cuda_plan_gemm(const card *on, const gemm_job *j)
{
    const gemm_outline outline = outline_of(j);
    const bool is_one_call = route_of(on) == CUMAT_ROUTE_VENDOR || blas_can_stride(on, j);
    if (blas_can_multiply(j) && is_one_call && wants_cublas(on, &outline))
        return cublas_takes_as_is(j) ? (op_plan){"cuBLAS", blas_gemm, .needs = NEEDS_CUBLAS}
                                     : plan_composite(on, cublas_through_copies, j);
    if (takes_tiled_gemm(on, &outline))
        return plan_composite(on, tiled_gemm, j);
    const gemm_engine engine = small_gemm_engine(on, j->form.type, &outline.shape);
    return (op_plan){small_gemm_route(engine), small_gemm, .engine = engine};
}

static warpgroup_job for_warpgroups(const gemm_with_job *job)
{
    const gemm_job *p = &job->product;
    return (warpgroup_job){p->form, p->a, p->b, p->c, whole_segments(shape_of(p).k), 1, .epilogue = job->epilogue};
}

static cumat_status gemm_with_fused_epilogue(execution ex, const void *job)
{
    const warpgroup_job converted = for_warpgroups(job);
    return step_warpgroups(ex, &converted);
}

/* Whether the own route computes each element of the product as one chain on tensor cores, and the warpgroup kernel can
 * also apply this epilogue. That saves several passes over c, so it beats cuBLAS too. */
static bool fuses_epilogue(const card *on, const gemm_with_job *job)
{
    const gemm_job *p = &job->product;
    const gemm_epilogue *e = &job->epilogue;
    const bool saves_passes =
        e->bias.data || e->pre_activation.data || e->activation != CUMAT_ACTIVATION_NONE || is_16_bit(p->c.type);
    if (!saves_passes || route_of(on) == CUMAT_ROUTE_VENDOR || is_empty(p->a) || p->form.alpha == 0)
        return false;
    const gemm_outline g = outline_of(p);
    const warpgroup_job converted = for_warpgroups(job);
    return takes_tiled_gemm(on, &g) && takes_warpgroups(on, &converted) &&
           splits_in_mode(on, p->form.type, &g.shape).length >= g.shape.k &&
           (!e->bias.data || as_column(e->bias).row_stride == 1);
}

op_plan cuda_plan_gemm_with(const card *on, const gemm_with_job *j)
{
    return plan_composite(on, fuses_epilogue(on, j) ? gemm_with_fused_epilogue : gemm_then_epilogue, j);
}

static cumat_status add_splits(execution ex, const void *job)
{
    return CUDA(launch_add_splits(site_of(ex.dev), job));
}

FIXED_PLAN(cuda_plan_add_splits, add_splits_job, "kernel that adds splits", .run = add_splits)
