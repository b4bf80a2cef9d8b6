/* Softmax and its relatives, the norms, im2col and col2im on the GPU. Each has one kernel. */
#include "cuda/planners.h"
#include "kernels/nn/launchers.h"
#include "runtime/mixed_types.h"

static cumat_status softmax(execution ex, const void *job)
{
    const softmax_job *given = job;
    const watched_indices labels = watched(ex.dev, &given->labels);
    return CUDA(launch_softmax(site_of(ex.dev), given, &labels));
}

static cumat_status causal_softmax(execution ex, const void *job)
{
    return CUDA(launch_causal_softmax(site_of(ex.dev), job));
}

static cumat_status norm(execution ex, const void *job)
{
    return CUDA(launch_norm(site_of(ex.dev), job));
}

static cumat_status norm_backward(execution ex, const void *job)
{
    return CUDA(launch_norm_backward(site_of(ex.dev), job));
}

static cumat_status im2col(execution ex, const void *job)
{
    return CUDA(launch_im2col(site_of(ex.dev), job));
}

op_plan cuda_plan_softmax(const card *on, const softmax_job *j)
{
    if (has_16_bits(j) && !softmax_kernel_converts(on, j))
        return plan_composite(on, softmax_through_copies, j);
    return (op_plan){"softmax kernel", softmax, .needs = j->kind == CROSS_ENTROPY ? NEEDS_BAD_INDEX_RECORD : 0};
}

FIXED_PLAN(cuda_plan_causal_softmax, causal_softmax_job, "causal softmax kernel", .run = causal_softmax)
FIXED_PLAN(cuda_plan_norm, norm_job, "norm kernel", .run = norm)
FIXED_PLAN(cuda_plan_norm_backward, norm_backward_job, "norm kernel", .run = norm_backward)
FIXED_PLAN(cuda_plan_im2col, im2col_job, "window kernel", .run = im2col)
