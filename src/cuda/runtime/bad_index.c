/* The host's side of reporting a bad index, which needs no synchronisation. The first warp to find one sets a flag in
 * device memory, and writes the record straight into pinned host memory, where later calls look for it. */
#include "cuda/runtime/gpu.h"

#include <string.h>

static cumat_status clear_at_once(gpu *g, void *words, size_t bytes)
{
    TRY(CUDA(cudaMemsetAsync(words, 0, bytes, g->side_stream)));
    return CUDA(cudaStreamSynchronize(g->side_stream));
}

cumat_status open_bad_index_channel(gpu *g)
{
    if (g->base.bad_index)
        return CUMAT_OK;
    if (!g->words)
        TRY(CUDA(cudaMalloc((void **)&g->words, sizeof *g->words)));
    TRY(clear_at_once(g, g->words, sizeof *g->words));
    void *record = NULL;
    TRY(CUDA(cudaMallocHost(&record, sizeof(bad_index))));
    g->base.bad_index = memset(record, 0, sizeof(bad_index));
    return CUMAT_OK;
}

static bad_index_channel channel_of(const gpu *g)
{
    return (bad_index_channel){g->words, g->base.bad_index};
}

watched_indices watched(device *dev, const index_list *list)
{
    return (watched_indices){*list, dev ? channel_of(gpu_of(dev)) : (bad_index_channel){0}, current_call()};
}

cumat_status pass_on_bad_index(gpu *source, gpu *target)
{
    if (!source->base.bad_index)
        return CUMAT_OK;
    TRY(open_bad_index_channel(target));
    return CUDA(launch_copy_bad_index(site_of(&target->base), source->base.bad_index, channel_of(target)));
}

void close_bad_index_channel(gpu *g)
{
    if (g->base.bad_index)
        cudaFreeHost(g->base.bad_index);
    if (g->words)
        cudaFree(g->words);
}

/* Clears the flag in stream order if it can. The flag then stays set for the calls that are already queued, so they do
 * not report again. If the streams are not ordered, a later call on another stream could overtake the clearing and go
 * unreported, so then the flag is cleared at once. */
cumat_status cuda_rearm_bad_index(device *dev)
{
    gpu *g = gpu_of(dev);
    unsigned *flag = &g->words->reported;
    return calls_run_in_turn(g) ? CUDA(cudaMemsetAsync(flag, 0, sizeof *flag, dev->stream))
                                : clear_at_once(g, flag, sizeof *flag);
}
