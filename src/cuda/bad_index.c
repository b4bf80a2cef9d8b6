/* How kernels report a bad index without anyone waiting: the first to find one takes a flag in device memory, and
 * writes the record straight into pinned host memory. */
#include "cuda/gpu.h"

#include <string.h>

static cumat_status open_channel(gpu *g)
{
    bad_index_channel *channel = &g->channel;
    if (!channel->words)
        TRY(CUDA(cudaMalloc((void **)&channel->words, sizeof *channel->words)));
    TRY(CUDA(cudaMemsetAsync(channel->words, 0, sizeof *channel->words, g->side_stream)));
    TRY(CUDA(cudaStreamSynchronize(g->side_stream)));
    TRY(CUDA(cudaMallocHost((void **)&channel->record, sizeof *channel->record)));
    memset(channel->record, 0, sizeof *channel->record);
    return CUMAT_OK;
}

cumat_status watch_indices(gpu *g, const index_list *list, watched_indices *out)
{
    if (!g->channel.record)
        TRY(open_channel(g));
    *out = (watched_indices){*list, g->channel, current_call()};
    return CUMAT_OK;
}

void close_bad_index_channel(gpu *g)
{
    if (g->channel.record)
        cudaFreeHost(g->channel.record);
    if (g->channel.words)
        cudaFree(g->channel.words);
}

/* The flag is lowered in stream order, so that calls already queued cannot report as well. A capture queues nothing. */
cumat_status cuda_take_bad_index(device *dev, bad_index *out)
{
    gpu *g = gpu_of(dev);
    bad_index *record = g->channel.record;
    if (!record || !__atomic_load_n(&record->found, __ATOMIC_ACQUIRE) || dev->capturing)
        return CUMAT_OK;
    *out = *record;
    record->found = 0;
    return CUDA(cudaMemsetAsync(&g->channel.words->reported, 0, sizeof g->channel.words->reported, dev->stream));
}
