/* A context's private, stream-ordered memory pool.
 *
 * Scratch memory is freed within its call, on that call's stream. Releasing any other storage makes no CUDA call,
 * because it may happen on any thread and during a capture. The computing thread frees it at the start of its next
 * call, after the work of all earlier calls. */
#include "cuda/runtime/gpu.h"

enum { MAX_SPARE_BYTES = 64 << 20 };

cumat_status open_pool(gpu *g)
{
    int has_pools = 0;
    TRY(CUDA(cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, g->base.ordinal)));
    if (!has_pools)
        return fail(CUMAT_NO_DEVICE,
                    "cannot open %s: the GPU or its driver has no stream-ordered memory pools, which some vGPUs lack",
                    g->base.info.device);
    struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                          .location = {.type = cudaMemLocationTypeDevice, .id = g->base.ordinal}};
    TRY(CUDA(cudaMemPoolCreate(&g->pool, &properties)));
    /* By default each synchronisation would return the unused memory, and the next step would have to map it again. */
    uint64_t keep = UINT64_MAX;
    return CUDA(cudaMemPoolSetAttribute(g->pool, cudaMemPoolAttrReleaseThreshold, &keep));
}

static void drop_spare(gpu *g, cudaStream_t stream)
{
    if (!g->spare.data || g->spare.lent)
        return;
    cudaFreeAsync(g->spare.data, stream);
    g->spare = (spare_block){0};
}

/* A partial cp.async reads only the start of its vector, but memcheck wants all 16 bytes to be allocated. */
static cumat_status take_from_pool(gpu *g, storage *memory, cudaStream_t stream)
{
    const device *dev = &g->base;
    size_t bytes = (size_t)memory->bytes;
    cudaError_t error = memory->bytes > dev->info.memory_bytes
                            ? cudaErrorMemoryAllocation
                            : cudaMallocFromPoolAsync(&memory->data, (bytes + 15) / 16 * 16, g->pool, stream);
    if (error == cudaErrorMemoryAllocation)
        return fail(CUMAT_OUT_OF_MEMORY, "cannot allocate %zu bytes on %s, where this context is using %" PRId64, bytes,
                    dev->info.device, (int64_t)dev->bytes_in_use);
    return status_of_cuda(error, "cudaMallocFromPoolAsync");
}

/* Lends the spare block, growing it if need be. Taking memory from the pool and giving it back would add about 1 us to
 * each call's time on the stream. */
static cumat_status lend_spare(gpu *g, storage *memory)
{
    if (g->spare.bytes < memory->bytes) {
        drop_spare(g, g->base.stream);
        TRY(take_from_pool(g, memory, g->base.stream));
        g->spare = (spare_block){memory->data, memory->bytes, false};
    }
    g->spare.lent = true;
    memory->data = g->spare.data;
    return CUMAT_OK;
}

cumat_status cuda_allocate(device *dev, storage *memory, bool zeroed)
{
    gpu *g = gpu_of(dev);
    if (memory->is_scratch && memory->bytes <= MAX_SPARE_BYTES && !g->spare.lent && calls_run_in_turn(g))
        return lend_spare(g, memory);
    /* On a capturing stream the allocation would become a node, and the memory would exist only during a replay. */
    cudaStream_t stream = dev->capturing ? g->side_stream : dev->stream;
    TRY(take_from_pool(g, memory, stream));
    cumat_status status = zeroed ? CUDA(cudaMemsetAsync(memory->data, 0, (size_t)memory->bytes, stream)) : CUMAT_OK;
    if (status == CUMAT_OK && dev->capturing)
        status = CUDA(cudaStreamSynchronize(stream));
    if (status != CUMAT_OK)
        cudaFreeAsync(memory->data, stream);
    return status;
}

static void finish(gpu *g, storage *memory, cudaStream_t stream)
{
    if (memory->is_scratch && memory->data == g->spare.data)
        g->spare.lent = false;
    else if (memory->bytes > 0)
        cudaFreeAsync(memory->data, stream);
    if (memory->fence)
        cudaEventDestroy(memory->fence);
    storage_finish(memory);
}

void cuda_release(device *dev, storage *memory)
{
    gpu *g = gpu_of(dev);
    if (memory->is_scratch) {
        finish(g, memory, dev->stream);
        return;
    }
    memory->next = atomic_load(&g->dropped);
    while (!atomic_compare_exchange_weak(&g->dropped, &memory->next, memory))
        continue;
}

/* Records an event behind the stream's work so far. collect_released() gives the wrapped memory back to its owner once
 * that event has happened. */
static bool fence(gpu *g, storage *memory, cudaStream_t stream)
{
    cudaEvent_t event = NULL;
    if (cudaEventCreateWithFlags(&event, cudaEventDisableTiming) != cudaSuccess)
        return false;
    memory->fence = event;
    if (cudaEventRecord(event, stream) != cudaSuccess)
        return false;
    memory->next = NULL;
    *(g->oldest_fenced ? &g->newest_fenced->next : &g->oldest_fenced) = memory;
    g->newest_fenced = memory;
    return true;
}

static storage *pop(storage **list)
{
    storage *first = *list;
    *list = first->next;
    return first;
}

static cumat_status free_dropped(gpu *g)
{
    cudaStream_t stream = NULL;
    TRY(stream_after_all_calls(g, &stream));
    for (storage *dropped = atomic_exchange(&g->dropped, NULL); dropped;) {
        storage *memory = pop(&dropped);
        if (!memory->lasts_to_the_end && !memory->release) {
            finish(g, memory, stream);
        } else if (memory->lasts_to_the_end || !fence(g, memory, stream)) { /* Teardown will free it. */
            memory->next = g->kept_to_the_end;
            g->kept_to_the_end = memory;
        }
    }
    return CUMAT_OK;
}

cumat_status collect_released(gpu *g)
{
    if (atomic_load(&g->dropped))
        TRY(free_dropped(g));
    while (g->oldest_fenced && cudaEventQuery(g->oldest_fenced->fence) == cudaSuccess)
        finish(g, pop(&g->oldest_fenced), g->base.stream);
    return CUMAT_OK;
}

/* Teardown has waited for all queued work. */
void close_pool(gpu *g)
{
    if (!g->pool)
        return;
    storage *lists[] = {atomic_exchange(&g->dropped, NULL), g->oldest_fenced, g->kept_to_the_end};
    for (int i = 0; i < 3; i++) {
        while (lists[i])
            finish(g, pop(&lists[i]), g->side_stream);
    }
    drop_spare(g, g->side_stream);
    cudaStreamSynchronize(g->side_stream);
    cudaMemPoolDestroy(g->pool);
    g->pool = NULL;
}

/* If a kernel touches an address that it cannot reach, CUDA is lost to the whole process. So wrapping checks it
 * first. */
cumat_status cuda_check_address(device *dev, const void *address)
{
    struct cudaPointerAttributes memory;
    TRY(CUDA(cudaPointerGetAttributes(&memory, address)));
    if (memory.type == cudaMemoryTypeUnregistered)
        return fail(CUMAT_INVALID_ARGUMENT, "data reaches %p, which is not memory that %s can address", address,
                    dev->info.device);
    if (memory.type == cudaMemoryTypeDevice && memory.device != dev->ordinal)
        return fail(CUMAT_INVALID_ARGUMENT, "data is on cuda:%d but the context is on %s", memory.device,
                    dev->info.device);
    return CUMAT_OK;
}

cumat_status cuda_reserved_bytes(device *dev, int64_t *out)
{
    uint64_t bytes = 0;
    TRY(CUDA(cudaMemPoolGetAttribute(gpu_of(dev)->pool, cudaMemPoolAttrReservedMemCurrent, &bytes)));
    *out = (int64_t)bytes;
    return CUMAT_OK;
}

/* The pool can give back only memory whose cudaFreeAsync has completed, so this waits first. */
cumat_status cuda_trim(device *dev)
{
    gpu *g = gpu_of(dev);
    drop_spare(g, dev->stream);
    TRY(cuda_synchronize(dev));
    return CUDA(cudaMemPoolTrimTo(g->pool, 0));
}
