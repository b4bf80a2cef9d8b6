/* The state of a context on a GPU, and the functions that manage it: streams, memory, graphs and teardown. */
#pragma once

#include "kernels/common/bad_index.h"
#include "runtime/backend.h"

enum { STAGING_BUFFERS = 8, STAGING_BUFFER_BYTES = 1 << 20 };

/* A ring of pinned buffers that uploads pass through. When a buffer is full, its event is recorded behind the copies
 * that read it. The buffer is used again only after that event. */
typedef struct {
    char *memory;
    cudaEvent_t copied[STAGING_BUFFERS];
    int buffer;
    int64_t used;
} staging_ring;

/* The last call's scratch memory, which is kept for the next call instead of going back to the pool. */
typedef struct {
    void *data;
    int64_t bytes;
    bool lent;
} spare_block;

typedef struct {
    struct cublasContext *handle;
    storage *workspace;         /* For the calls that can share one. See calls_run_in_turn(). */
    storage *private_workspace; /* Otherwise: for one call, or for one stream of one capture. */
    storage *ones[2];           /* By floating type, once a sum has needed them. */
    const storage
        *bound_workspace; /* The workspace that the handle was last given, with the current stream. Or NULL. */
} blas_state;

/* Identifies a stream, so that a call can tell whether it is on the same one as the last. The handle alone cannot do
 * that: a new stream may get a destroyed one's handle, and cudaStreamPerThread is a different stream on each thread. */
typedef struct {
    cudaStream_t handle;        /* Only compared, never used. */
    unsigned long long id;      /* From cudaStreamGetId. A capture forbids that, so then it is the thread's, or 0. */
    unsigned long long capture; /* The capture's id plus 1, or 0. */
    cumat_ordering ordering;    /* A change of this counts as a change of stream. */
} stream_identity;

typedef struct gpu {
    device base;
    struct CUctx_st *primary_context; /* NULL until the first borrow_thread(). */

    cudaStream_t own_stream;
    cudaStream_t side_stream;         /* Never captured. It runs allocations and uploads during a capture. */
    cudaStream_t join_stream;         /* Never captured: it waits for the calls on every other stream. */
    cudaStream_t stream_before_graph; /* The stream to go back to when a cumat_graph's recording ends. */
    stream_identity last_stream;      /* That of the last call. */
    cudaStream_t last_uncaptured;     /* The stream of the last call that was not captured. Only compared. */
    cudaEvent_t call_done;            /* The end of the last uncaptured call on a stream of the caller's. */
    cudaEvent_t captured_call_done;   /* The end of the last captured call. */
    cudaEvent_t before_graph;         /* What a caller's graph waits for. Graphs keep referring to it. */
    cudaEvent_t handover;             /* Recorded and waited for at once, to order one stream after another. */
    bool call_is_unjoined;            /* join_stream does not wait for call_done yet. */
    bool own_stream_is_unjoined;      /* The same for the work on own_stream. */
    bool may_run_elsewhere; /* Work has gone to a stream or a graph of the caller's, which teardown cannot wait for. */
    struct callers_graph *callers_graphs;
    struct gpu *next_deferred;

    /* The calling thread's settings, between enter() and leave(). */
    struct CUctx_st *caller_context;
    enum cudaStreamCaptureMode caller_capture_mode;

    /* Any thread may push a released storage onto `dropped`. The computing thread frees those in its next enter(). */
    cudaMemPool_t pool;
    _Atomic(storage *) dropped;
    storage *oldest_fenced, *newest_fenced; /* Wrapped memory that goes back to its owner after an event. */
    storage *kept_to_the_end;
    spare_block spare;

    staging_ring staging;
    blas_state blas;
    struct cusparseContext *sparse_handle;
    device_words *words;
} gpu;

/* Whether this call may use the memory that the context shares between calls, such as cuBLAS's workspace. All calls for
 * which this is true run one after another. That includes those in a cumat_graph, whose launch waits for earlier calls,
 * but not those in a graph of the caller's, which can be launched at any time and on any stream. */
static inline bool calls_run_in_turn(const gpu *g)
{
    return g->base.recording || (g->base.card.chosen.ordering == CUMAT_ORDER_BY_CONTEXT && !g->base.capturing);
}

static inline gpu *gpu_of(device *dev)
{
    return (gpu *)dev;
}

static inline launch_site site_of(const device *dev)
{
    return (launch_site){&dev->card, dev->stream};
}

/* The status for a CUDA call's result. A failure's message names the function. */
#define CUDA(call) status_of_cuda(call, #call)
cumat_status status_of_cuda(cudaError_t error, const char *call);

/* teardown.c */
void cuda_close(device *dev);

/* A teardown synchronises the device, which invalidates any stream capture. Between these two calls, teardowns are
 * deferred. */
void block_teardowns(void);
void allow_teardowns(void);

/* Registers an exit handler, after which teardowns do nothing, because CUDA may have shut down. Exit handlers run in
 * reverse order, so this is called after starting each of CUDA, cuBLAS and cuSPARSE, and so runs before theirs. */
void watch_for_exit(void);

/* thread.c */
/* The first makes the GPU current and relaxes the thread's capture mode. The second restores the caller's settings. */
cudaError_t borrow_thread(gpu *g);
void return_thread(gpu *g);
cudaError_t find_device_of_stream(cudaStream_t stream, int *ordinal);

/* stream.c */
cumat_status open_streams(gpu *g);
void close_streams(gpu *g);
cumat_status cuda_enter(device *dev);
void cuda_leave(device *dev);
cumat_status cuda_synchronize(device *dev);
cumat_status cuda_publish(device *dev);

/* Notes where the work on the current stream ends, so that later calls can follow it without touching that stream. */
void mark_end_of_call(gpu *g);

/* Makes the current stream, which is not being captured, wait for all the context's calls. */
cumat_status wait_for_earlier_calls(gpu *g);

/* A stream on which new work follows all the context's calls, including what this one has queued so far. */
cumat_status stream_after_all_calls(gpu *g, cudaStream_t *out);

/* callers_graph.c */

/* Points the device's callers_graph at a list that CUDA will release when the graph is gone. */
cumat_status attach_to_callers_graph(gpu *g, unsigned long long capture, cudaGraph_t graph);

/* Releases those lists now, for the context's teardown. It makes no CUDA call. */
void detach_from_callers_graphs(gpu *g);

/* ../driver.c */

/* The driver has a GPU of this number. */
cumat_status check_present(int ordinal);

/* The library has code for the card. `error` is that of find_architecture(). */
cumat_status check_has_code(const gpu *g, cudaError_t error);

/* tensor_cores.c */

/* Sets the card's has_exact_f64_mma and has_tensor_rule. The first context on each GPU runs a short kernel for that,
 * and waits for it. */
cumat_status test_tensor_cores(gpu *g);

/* nvtx.c */
void begin_nvtx_range(const char *name);
void end_nvtx_range(void);

/* memory.c */
cumat_status open_pool(gpu *g);
void close_pool(gpu *g);
cumat_status collect_released(gpu *g);
cumat_status cuda_allocate(device *dev, storage *memory, bool zeroed);
void cuda_release(device *dev, storage *memory);
cumat_status cuda_check_address(device *dev, const void *address);
cumat_status cuda_reserved_bytes(device *dev, int64_t *out);
cumat_status cuda_trim(device *dev);

/* transfer.c */
void close_staging(gpu *g);
cumat_status cuda_upload(device *dev, void *to, const void *host, int64_t bytes);
cumat_status cuda_upload_directly(device *dev, void *to, const void *host, int64_t bytes);
cumat_status cuda_download(device *dev, void *host, const void *from, int64_t bytes);
cumat_status cuda_fetch(device *dev, void *to, device *source, const void *from, int64_t bytes);

/* graph.c */
cumat_status cuda_begin_graph(device *dev);
cumat_status cuda_end_graph(device *dev, storage *out);
cumat_status cuda_launch_graph(device *dev, void *executable);

/* bad_index.c */
cumat_status open_bad_index_channel(gpu *g);
void close_bad_index_channel(gpu *g);

/* The list, with the means for a kernel to report a bad index in it. The plan must have NEEDS_BAD_INDEX_RECORD. In a
 * dry run, which has no device, there are no such means. */
watched_indices watched(device *dev, const index_list *list);

cumat_status cuda_rearm_bad_index(device *dev);

/* Queues, on the target's stream, a copy of the source's record of a bad index, if it has one by then. */
cumat_status pass_on_bad_index(gpu *source, gpu *target);
