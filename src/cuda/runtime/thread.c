/* The calling thread's CUDA settings, which each call changes and then puts back. */
#include "cuda/runtime/gpu.h"
#include "kernels/common/driver_call.h"

#include <cudaTypedefs.h>
#include <pthread.h>

/* The caller's device is saved as a driver context. cudaGetDevice says 0 on a thread that has none, and restoring that
 * with cudaSetDevice would take hundreds of megabytes on a GPU that the process may never use. */
static PFN_cuCtxGetCurrent_v4000 get_current_context;
static PFN_cuCtxSetCurrent_v4000 set_current_context;

static void find_driver_calls(void)
{
    find_driver_call("cuCtxGetCurrent", &get_current_context);
    find_driver_call("cuCtxSetCurrent", &set_current_context);
}

/* Relaxed capture mode lets this context allocate and wait while another thread, or another stream, is capturing. What
 * would harm a capture of its own stream is refused by the front end. */
cudaError_t borrow_thread(gpu *g)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_driver_calls);
    if (!get_current_context || !set_current_context || get_current_context(&g->caller_context) != CUDA_SUCCESS)
        return cudaErrorInitializationError;
    if (!g->caller_context || g->caller_context != g->primary_context) {
        cudaError_t error = cudaSetDevice(g->base.ordinal);
        if (error != cudaSuccess)
            return error;
        get_current_context(&g->primary_context);
    }
    g->caller_capture_mode = cudaStreamCaptureModeRelaxed;
    return cudaThreadExchangeStreamCaptureMode(&g->caller_capture_mode);
}

void return_thread(gpu *g)
{
    cudaThreadExchangeStreamCaptureMode(&g->caller_capture_mode);
    if (g->caller_context != g->primary_context)
        set_current_context(g->caller_context);
}

/* Before CUDA 12.8 a stream names only its driver context, and only the current context names its device. */
cudaError_t find_device_of_stream(cudaStream_t stream, int *ordinal)
{
#if CUDART_VERSION >= 12080
    return cudaStreamGetDevice(stream, ordinal);
#else
    PFN_cuStreamGetCtx_v9020 get_context_of_stream = NULL;
    find_driver_call("cuStreamGetCtx", &get_context_of_stream);
    CUcontext usual = NULL;
    CUcontext of_stream = NULL;
    if (!get_context_of_stream || get_context_of_stream(stream, &of_stream) != CUDA_SUCCESS ||
        get_current_context(&usual) != CUDA_SUCCESS || set_current_context(of_stream) != CUDA_SUCCESS)
        return cudaErrorInvalidResourceHandle;
    const cudaError_t error = cudaGetDevice(ordinal);
    set_current_context(usual);
    return error;
#endif
}
