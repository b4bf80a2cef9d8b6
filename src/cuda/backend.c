/* Opening a GPU, and the tables of the CUDA back end's functions and planners. */
#include "cuda/backend.h"

#include "cuda/item_groups.h"
#include "cuda/planners.h"
#include "cuda/vendor/cublas.h"
#include "kernels/index/launchers.h"
#include "kernels/sparse/launchers.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

cumat_status status_of_cuda(cudaError_t error, const char *call)
{
    if (error == cudaSuccess)
        return CUMAT_OK;
    return fail(error == cudaErrorMemoryAllocation ? CUMAT_OUT_OF_MEMORY : CUMAT_DEVICE_ERROR, "%.*s failed: %s",
                (int)strcspn(call, "("), call, cudaGetErrorString(error));
}

static const planners cuda_planners = {
#define OP(name, job) .name = cuda_plan_##name,
#include "spec/ops.def"
    .sorted_index_bytes = sorted_indices_bytes,
    .long_rows_bytes = long_rows_bytes,
};

static cumat_status set_up(gpu *g)
{
    struct cudaDeviceProp properties;
    TRY(CUDA(cudaGetDeviceProperties(&properties, g->base.ordinal)));
    cumat_device_info *info = &g->base.info;
    snprintf(info->device, sizeof info->device, "cuda:%d", g->base.ordinal);
    snprintf(info->model, sizeof info->model, "%s", properties.name);
    info->memory_bytes = (int64_t)properties.totalGlobalMem;
    info->processors = properties.multiProcessorCount;
    info->compute_capability = 10 * properties.major + properties.minor;
    g->base.card = (card){.planners = &cuda_planners,
                          .dev = &g->base,
                          .multiprocessors = info->processors,
                          .shared_bytes = (int)properties.sharedMemPerBlockOptin,
                          .compute_capability = info->compute_capability};
    TRY(check_has_code(g, find_architecture(&g->base.card.architecture)));
    g->base.card.has_wgmma = info->compute_capability == 90 && g->base.card.architecture == 90;
    TRY(open_streams(g));
    TRY(open_pool(g));
    return test_tensor_cores(g);
}

static cumat_status cuda_open(device **out, int ordinal)
{
    TRY(check_present(ordinal));
    gpu *g = malloc(sizeof *g);
    if (!g)
        return out_of_host_memory();
    *g = (gpu){.base = {.backend = &cuda_backend, .ordinal = ordinal}};
    cumat_status status = status_of_cuda(borrow_thread(g), "cudaSetDevice");
    if (status == CUMAT_OK) {
        status = set_up(g);
        return_thread(g);
        static pthread_once_t started = PTHREAD_ONCE_INIT;
        pthread_once(&started, watch_for_exit);
    }
    if (status == CUMAT_OK)
        *out = &g->base;
    else
        cuda_close(&g->base);
    return status;
}

static cumat_status cuda_provide(device *dev, unsigned needs)
{
    gpu *g = gpu_of(dev);
    if (needs & NEEDS_BAD_INDEX_RECORD)
        TRY(open_bad_index_channel(g));
    if (needs & NEEDS_CUBLAS)
        TRY(open_blas(g));
    if (needs & NEEDS_F32_ONES)
        TRY(make_ones(g, CUMAT_F32));
    return needs & NEEDS_F64_ONES ? make_ones(g, CUMAT_F64) : CUMAT_OK;
}

const backend cuda_backend = {
    .on_host = false,
    .open = cuda_open,
    .close = cuda_close,
    .release = cuda_release,
    .check_address = cuda_check_address,
    .enter = cuda_enter,
    .leave = cuda_leave,
    .synchronize = cuda_synchronize,
    .publish = cuda_publish,
    .begin_graph = cuda_begin_graph,
    .end_graph = cuda_end_graph,
    .launch_graph = cuda_launch_graph,
    .allocate = cuda_allocate,
    .reserved_bytes = cuda_reserved_bytes,
    .trim = cuda_trim,
    .upload = cuda_upload,
    .upload_directly = cuda_upload_directly,
    .download = cuda_download,
    .fetch = cuda_fetch,
    .provide = cuda_provide,
    .rearm_bad_index = cuda_rearm_bad_index,
    .prepare_list = cuda_prepare_list,
};
