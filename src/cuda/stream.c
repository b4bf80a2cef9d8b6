/* The calling thread's CUDA settings, the current stream, and ordering between streams. */
#include "cuda/gpu.h"

#include <cudaTypedefs.h>
#include <pthread.h>

/* The caller's device is saved as a driver context. cudaGetDevice says 0 on a thread that has none, and restoring that
 * with cudaSetDevice would take hundreds of megabytes on a GPU that the process may never use. */
static PFN_cuCtxGetCurrent_v4000 get_current_context;
static PFN_cuCtxSetCurrent_v4000 set_current_context;

static void find_driver_calls(void)
{
    enum { VERSION = 12000 };
    cudaGetDriverEntryPointByVersion("cuCtxGetCurrent", (void **)&get_current_context, VERSION, cudaEnableDefault,
                                     NULL);
    cudaGetDriverEntryPointByVersion("cuCtxSetCurrent", (void **)&set_current_context, VERSION, cudaEnableDefault,
                                     NULL);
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

static cumat_status resume(gpu *g)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TRY(CUDA(cudaStreamIsCapturing(g->base.stream, &capture)));
    g->base.capturing = capture != cudaStreamCaptureStatusNone;
    g->may_run_elsewhere |= g->base.capturing && !g->is_recording;
    if (g->base.capturing)
        return CUMAT_OK;
    if (g->awaits_before_graph)
        TRY(CUDA(cudaStreamWaitEvent(g->base.stream, g->before_graph, cudaEventWaitDefault)));
    g->awaits_before_graph = false;
    collect_released(g);
    return CUMAT_OK;
}

cumat_status cuda_enter(device *dev)
{
    gpu *g = gpu_of(dev);
    TRY(status_of_cuda(borrow_thread(g), "cudaSetDevice"));
    begin_range(current_call());
    const cumat_status status = resume(g);
    /* CUB would take an earlier failure, such as an allocation's, for its own. This runtime is private to the library.
     */
    cudaGetLastError();
    if (status != CUMAT_OK)
        cuda_leave(dev);
    return status;
}

void cuda_leave(device *dev)
{
    end_range();
    return_thread(gpu_of(dev));
}

/* The capture that the stream is part of, or 0. */
static cumat_status capture_of(cudaStream_t stream, unsigned long long *id)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    TRY(CUDA(cudaStreamGetCaptureInfo(stream, &capture, id, NULL, NULL, NULL, NULL)));
    *id = capture == cudaStreamCaptureStatusNone ? 0 : *id + 1;
    return CUMAT_OK;
}

cumat_status cuda_set_stream(device *dev, void *stream)
{
    gpu *g = gpu_of(dev);
    unsigned long long old_capture = 0;
    unsigned long long new_capture = 0;
    TRY(capture_of(dev->stream, &old_capture));
    TRY(capture_of(stream, &new_capture));
    if (old_capture && old_capture != new_capture)
        return fail(CUMAT_UNSUPPORTED, "the current stream is being captured, and stream %p is not in that capture",
                    stream);
    int ordinal = g->base.ordinal;
    if (!new_capture) /* The query would end a capture. */
        TRY(CUDA(cudaStreamGetDevice(stream, &ordinal)));
    if (ordinal != g->base.ordinal)
        return fail(CUMAT_INVALID_ARGUMENT, "stream is on cuda:%d but the context is on %s", ordinal, dev->info.device);

    /* A graph can depend on work outside it only through a node that waits for an external event. */
    bool into_graph = new_capture && !old_capture;
    cudaEvent_t event = into_graph ? g->before_graph : g->handover;
    TRY(CUDA(cudaEventRecord(event, dev->stream)));
    TRY(CUDA(cudaStreamWaitEvent(stream, event, into_graph ? cudaEventWaitExternal : cudaEventWaitDefault)));
    dev->stream = stream;
    g->awaits_before_graph |= into_graph;
    g->may_run_elsewhere = true;
    g->blas.follows_stream = false;
    return CUMAT_OK;
}

cumat_status cuda_synchronize(device *dev)
{
    TRY(CUDA(cudaStreamSynchronize(dev->stream)));
    collect_released(gpu_of(dev));
    return CUMAT_OK;
}

/* Leaves `later` as the current device. Each is made current in turn because the default stream means that device's. */
cumat_status order_after(gpu *later, gpu *earlier)
{
    TRY(CUDA(cudaSetDevice(earlier->base.ordinal)));
    TRY(CUDA(cudaEventRecord(earlier->handover, earlier->base.stream)));
    TRY(CUDA(cudaSetDevice(later->base.ordinal)));
    return CUDA(cudaStreamWaitEvent(later->base.stream, earlier->handover, cudaEventWaitDefault));
}
