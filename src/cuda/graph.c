/* The library's own graphs: a capture of the context's own stream, since the current one may be CUDA's default, which
 * cannot be captured. */
#include "core/log.h"
#include "cuda/blas.h"

static void switch_stream(gpu *g, cudaStream_t stream)
{
    g->base.stream = stream;
    g->blas.follows_stream = false;
}

cumat_status cuda_begin_graph(device *dev)
{
    gpu *g = gpu_of(dev);
    prepare_blas(g);
    hold_endings();
    const cumat_status status = CUDA(cudaStreamBeginCapture(g->own_stream, cudaStreamCaptureModeRelaxed));
    if (status != CUMAT_OK) {
        resume_endings();
        return status;
    }
    g->is_recording = true;
    g->stream_before_graph = dev->stream;
    switch_stream(g, g->own_stream);
    return CUMAT_OK;
}

static void destroy_executable(void *executable)
{
    cudaGraphExecDestroy(executable);
}

cumat_status cuda_end_graph(device *dev, storage *out)
{
    gpu *g = gpu_of(dev);
    switch_stream(g, g->stream_before_graph);
    g->is_recording = false;
    cudaGraph_t graph = NULL;
    const cudaError_t error = cudaStreamEndCapture(g->own_stream, &graph);
    resume_endings();
    if (error != cudaSuccess) /* Abandoning a ruined recording keeps the message of the call that met the ruin. */
        return out ? status_of_cuda(error, "cudaStreamEndCapture") : CUMAT_OK;
    cudaGraphExec_t executable = NULL;
    const cumat_status status = out ? CUDA(cudaGraphInstantiate(&executable, graph, 0)) : CUMAT_OK;
    cudaGraphDestroy(graph);
    if (out && status == CUMAT_OK) {
        out->owner = executable;
        out->release = destroy_executable;
    }
    return status;
}

cumat_status cuda_launch_graph(device *dev, void *executable)
{
    log_route("CUDA graph");
    return CUDA(cudaGraphLaunch(executable, dev->stream));
}
