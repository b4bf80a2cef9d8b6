/* The stand-in's cards, memory and streams. A function that the library starts to call must be added here. */
#include "plans/stand_in.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const card_model card_models[CARDS] = {[T4] = {"T4", 40, 64 << 10, 75, 75, 16},
                                       [A100] = {"A100", 108, 163 << 10, 80, 80, 40},
                                       [RTX_4090] = {"RTX 4090", 128, 99 << 10, 89, 80, 24},
                                       [H100] = {"H100", 132, 227 << 10, 90, 90, 80},
                                       [RTX_5090] = {"RTX 5090", 170, 99 << 10, 120, 90, 32}};

driver_model driver;
static int current;

const card_model *current_card(void)
{
    return &card_models[current];
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *prop, int device)
{
    const card_model *card = &card_models[device];
    const int capability = driver.compute_capability ? driver.compute_capability : card->compute_capability;
    *prop = (struct cudaDeviceProp){.totalGlobalMem = (size_t)card->memory_gib << 30,
                                    .major = capability / 10,
                                    .minor = capability % 10,
                                    .multiProcessorCount = card->multiprocessors,
                                    .sharedMemPerBlockOptin = (size_t)card->shared_bytes};
    snprintf(prop->name, sizeof prop->name, "%s", card->name);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attr, int device)
{
    const card_model *card = &card_models[device];
    const int values[][2] = {{cudaDevAttrMemoryPoolsSupported, 1},
                             {cudaDevAttrMultiProcessorCount, card->multiprocessors},
                             {cudaDevAttrMaxGridDimX, INT32_MAX},
                             {cudaDevAttrMaxSharedMemoryPerBlock, 48 << 10},
                             {cudaDevAttrMaxSharedMemoryPerBlockOptin, card->shared_bytes},
                             {cudaDevAttrComputeCapabilityMajor, card->compute_capability / 10},
                             {cudaDevAttrComputeCapabilityMinor, card->compute_capability % 10}};
    for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
        if (values[i][0] == (int)attr) {
            *value = values[i][1];
            return cudaSuccess;
        }
    }
    demand(false, "the stand-in does not know device attribute %d", attr);
    return cudaErrorInvalidValue;
}

/* No address is handed out twice, and none can be mapped, so a host that touched one would crash. */
static void *new_address(size_t bytes)
{
    static uintptr_t next = (uintptr_t)1 << 60;
    const uintptr_t address = next;
    next += (bytes / 256 + 1) * 256;
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static CUresult get_context(CUcontext *context)
{
    *context = (CUcontext)&card_models[current];
    return CUDA_SUCCESS;
}

/* A process tests one card, which stays current between the library's calls. */
static CUresult set_context(CUcontext context)
{
    return CUDA_SUCCESS;
}

static CUresult get_context_of_stream(CUstream stream, CUcontext *context)
{
    return get_context(context);
}

/* The demands are those of the driver's documentation. */
static CUresult encode_tensor_map(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                  const cuuint64_t *lengths, const cuuint64_t *strides, const cuuint32_t *box)
{
    bool is_valid = (uintptr_t)address % 16 == 0;
    cuuint64_t covered = type == CU_TENSOR_MAP_DATA_TYPE_UINT16 ? 2 : 4;
    for (cuuint32_t i = 0; i < rank; i++) {
        const cuuint64_t stride = i == 0 ? covered : strides[i - 1];
        is_valid &= lengths[i] >= 1 && lengths[i] <= UINT64_C(1) << 32 && box[i] >= 1 && box[i] <= 256;
        is_valid &= i == 0 || (stride % 16 == 0 && stride < UINT64_C(1) << 40 && stride >= covered);
        covered = stride * lengths[i];
    }
    return demand(is_valid, "a tensor map that the driver may refuse") ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static void find_driver_call(const char *name, void **function)
{
    *function = __extension__(strcmp(name, "cuCtxGetCurrent") == 0          ? (void *)get_context
                              : strcmp(name, "cuCtxSetCurrent") == 0        ? (void *)set_context
                              : strcmp(name, "cuStreamGetCtx") == 0         ? (void *)get_context_of_stream
                              : strcmp(name, "cuTensorMapEncodeTiled") == 0 ? (void *)encode_tensor_map
                                                                            : NULL);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = driver.count_error ? 0 : CARDS;
    return (cudaError_t)driver.count_error;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return complaint;
}

#define SUCCEEDS(name, parameters, ...)                                                                                \
    cudaError_t name parameters                                                                                        \
    {                                                                                                                  \
        __VA_ARGS__;                                                                                                   \
        return cudaSuccess;                                                                                            \
    }
#define IS_REFUSED(name, parameters)                                                                                   \
    cudaError_t name parameters                                                                                        \
    {                                                                                                                  \
        demand(false, "the stand-in has no " #name);                                                                   \
        return cudaErrorNotSupported;                                                                                  \
    }

/* clang-format off */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
SUCCEEDS(cudaGetDevice, (int *device), *device = current)
SUCCEEDS(cudaSetDevice, (int device), current = device)
SUCCEEDS(cudaDriverGetVersion, (int *version), *version = driver.version ? driver.version : CUDART_VERSION)
SUCCEEDS(cudaDeviceSynchronize, (void), )
SUCCEEDS(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags,
         (int *blocks, const void *kernel, int threads, size_t shared_bytes, unsigned flags), *blocks = 2)

SUCCEEDS(cudaMemPoolCreate, (cudaMemPool_t *pool, const struct cudaMemPoolProps *properties), *pool = new_address(0))
SUCCEEDS(cudaMemPoolDestroy, (cudaMemPool_t pool), )
SUCCEEDS(cudaMemPoolSetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value), )
SUCCEEDS(cudaMemPoolGetAttribute, (cudaMemPool_t pool, enum cudaMemPoolAttr attribute, void *value), )
SUCCEEDS(cudaMemPoolTrimTo, (cudaMemPool_t pool, size_t bytes), )
SUCCEEDS(cudaMallocFromPoolAsync, (void **out, size_t bytes, cudaMemPool_t pool, cudaStream_t stream),
         *out = new_address(bytes))
SUCCEEDS(cudaFreeAsync, (void *block, cudaStream_t stream), )
SUCCEEDS(cudaMalloc, (void **out, size_t bytes), *out = new_address(bytes))
SUCCEEDS(cudaFree, (void *block), )
SUCCEEDS(cudaMallocHost, (void **out, size_t bytes), *out = malloc(bytes))
SUCCEEDS(cudaFreeHost, (void *block), free(block))
SUCCEEDS(cudaMemsetAsync, (void *to, int value, size_t bytes, cudaStream_t stream), )
SUCCEEDS(cudaMemcpyAsync, (void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind, cudaStream_t stream),
         if (kind == cudaMemcpyDeviceToHost) memset(to, 0, bytes))
IS_REFUSED(cudaMemcpyPeerAsync, (void *to, int target, const void *from, int source, size_t bytes, cudaStream_t stream))
IS_REFUSED(cudaPointerGetAttributes, (struct cudaPointerAttributes *attributes, const void *address))

SUCCEEDS(cudaStreamCreateWithFlags, (cudaStream_t *stream, unsigned flags), *stream = new_address(0))
SUCCEEDS(cudaStreamDestroy, (cudaStream_t stream), )
SUCCEEDS(cudaStreamSynchronize, (cudaStream_t stream), )
SUCCEEDS(cudaStreamWaitEvent, (cudaStream_t stream, cudaEvent_t event, unsigned flags), )
SUCCEEDS(cudaStreamGetId, (cudaStream_t stream, unsigned long long *id), *id = (uintptr_t)stream)
SUCCEEDS(cudaEventCreateWithFlags, (cudaEvent_t *event, unsigned flags), *event = new_address(0))
SUCCEEDS(cudaEventDestroy, (cudaEvent_t event), )
SUCCEEDS(cudaEventRecord, (cudaEvent_t event, cudaStream_t stream), )
SUCCEEDS(cudaEventQuery, (cudaEvent_t event), )
SUCCEEDS(cudaEventSynchronize, (cudaEvent_t event), )

SUCCEEDS(cudaThreadExchangeStreamCaptureMode, (enum cudaStreamCaptureMode *mode), )
IS_REFUSED(cudaStreamBeginCapture, (cudaStream_t stream, enum cudaStreamCaptureMode mode))
IS_REFUSED(cudaStreamEndCapture, (cudaStream_t stream, cudaGraph_t *graph))
IS_REFUSED(cudaGraphInstantiate, (cudaGraphExec_t *out, cudaGraph_t graph, unsigned long long flags))
IS_REFUSED(cudaGraphLaunch, (cudaGraphExec_t graph, cudaStream_t stream))
IS_REFUSED(cudaGraphDestroy, (cudaGraph_t graph))
IS_REFUSED(cudaGraphExecDestroy, (cudaGraphExec_t graph))
IS_REFUSED(cudaGraphRetainUserObject, (cudaGraph_t graph, cudaUserObject_t object, unsigned count, unsigned flags))
IS_REFUSED(cudaUserObjectCreate, (cudaUserObject_t *out, void *data, cudaHostFn_t end, unsigned count, unsigned flags))
IS_REFUSED(cudaUserObjectRelease, (cudaUserObject_t object, unsigned count))

#if CUDART_VERSION >= 13000
SUCCEEDS(cudaStreamGetCaptureInfo, (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
         cudaGraph_t *graph, const cudaGraphNode_t **nodes, const cudaGraphEdgeData **edges, size_t *count),
         *status = cudaStreamCaptureStatusNone)
#else
SUCCEEDS(cudaStreamGetCaptureInfo, (cudaStream_t stream, enum cudaStreamCaptureStatus *status, unsigned long long *id,
         cudaGraph_t *graph, const cudaGraphNode_t **nodes, size_t *count), *status = cudaStreamCaptureStatusNone)
#endif
#if CUDART_VERSION >= 12080
SUCCEEDS(cudaStreamGetDevice, (cudaStream_t stream, int *device), *device = current)
#endif
#if CUDART_VERSION >= 12050
SUCCEEDS(cudaGetDriverEntryPointByVersion, (const char *name, void **function, unsigned version,
         unsigned long long flags, enum cudaDriverEntryPointQueryResult *result), find_driver_call(name, function))
#else
SUCCEEDS(cudaGetDriverEntryPoint, (const char *name, void **function, unsigned long long flags,
         enum cudaDriverEntryPointQueryResult *result), find_driver_call(name, function))
#endif
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
/* clang-format on */
