#include "core/log.h"
#include "cuda/gpu.h"

cumat_status cuda_copy(device *dev, span a, cumat_op op_a, span c)
{
    log_route("copy kernel");
    return CUDA(launch_copy(site_of(gpu_of(dev)), a, op_a, c));
}

cumat_status cuda_fill(device *dev, double value, span c)
{
    log_route("fill kernel");
    return CUDA(launch_fill(site_of(gpu_of(dev)), value, c));
}

cumat_status cuda_scale(device *dev, double alpha, span c)
{
    log_route("scale kernel");
    return CUDA(launch_scale(site_of(gpu_of(dev)), alpha, c));
}

cumat_status cuda_axpby(device *dev, double alpha, span a, double beta, span c)
{
    log_route("axpby kernel");
    return CUDA(launch_axpby(site_of(gpu_of(dev)), alpha, a, beta, c));
}
