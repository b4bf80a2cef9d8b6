/* The element-wise operations on the GPU. */
#include "cuda/planners.h"
#include "kernels/elementwise/launchers.h"
#include "runtime/mixed_types.h"

static cumat_status copy(execution ex, const void *job)
{
    const copy_job *given = job;
    return CUDA(launch_copy(site_of(ex.dev), given->a, given->op_a, given->c));
}

static cumat_status fill(execution ex, const void *job)
{
    const scalar_job *given = job;
    return CUDA(launch_fill(site_of(ex.dev), given->scalar, given->c));
}

static cumat_status scale(execution ex, const void *job)
{
    const scalar_job *given = job;
    return CUDA(launch_scale(site_of(ex.dev), given->scalar, given->c));
}

static cumat_status map(execution ex, const void *job)
{
    const map_job *given = job;
    if (given->count * given->rows * given->cols > 0)
        TRY(CUDA(launch_map(site_of(ex.dev), given)));
    return given->generator ? CUDA(launch_advance(site_of(ex.dev), given->generator)) : CUMAT_OK;
}

static cumat_status mixed_map(execution ex, const void *job)
{
    return CUDA(launch_mixed_map(site_of(ex.dev), job));
}

op_plan cuda_plan_mixed_map(const card *on, const mixed_map_job *j)
{
    if (is_plain_map(j) || !mixed_map_kernel_takes(j))
        return plan_composite(on, map_through_copies, j);
    return (op_plan){"element-wise kernel for mixed types", .run = mixed_map};
}

static cumat_status permute(execution ex, const void *job)
{
    const permutation_job *given = job;
    TRY(CUDA(launch_permutation(site_of(ex.dev), given->generator, given->column)));
    return CUDA(launch_advance(site_of(ex.dev), given->generator));
}

FIXED_PLAN(cuda_plan_copy, copy_job, "copy kernel", .run = copy)
FIXED_PLAN(cuda_plan_fill, scalar_job, "fill kernel", .run = fill)
FIXED_PLAN(cuda_plan_scale, scalar_job, "scale kernel", .run = scale)
FIXED_PLAN(cuda_plan_map, map_job, "element-wise kernel", .run = map)
FIXED_PLAN(cuda_plan_permute, permutation_job, "permutation kernel", .run = permute)
