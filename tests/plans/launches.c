/* The stand-in's kernels: nvcc's code registers them before main, and each launch is checked against the card. */
#include "plans/fatbin.h"
#include "plans/stand_in.h"

#include <cuda_runtime_api.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_KERNELS = 1 << 14, SHARED_BYTES_WITHOUT_ASKING = 48 << 10 };

typedef struct {
    const void *address, *fatbin;
    const char *name;
    struct kernel_on_card {
        kernel_limits limits;     /* Read on first use. */
        int dynamic_shared_bytes; /* The most that a launch may have. */
    } on[CARDS];
} kernel;

char complaint[512];
int64_t launches;
int64_t launches_with_known_limits;

bool demand(bool condition, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!condition)
        vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    return condition;
}

/* Its entry in a hash table, or the free one that it would take. */
static kernel *kernel_at(const void *address)
{
    static kernel table[MOST_KERNELS];
    size_t i = (uintptr_t)address / 16 % MOST_KERNELS;
    while (table[i].address && table[i].address != address)
        i = (i + 1) % MOST_KERNELS;
    return &table[i];
}

static struct kernel_on_card *loaded(const void *address)
{
    kernel *k = kernel_at(address);
    struct kernel_on_card *on = &k->on[current_card() - card_models];
    if (on->limits.architecture == 0) {
        on->limits = read_kernel_limits(k->fatbin, k->name, current_card()->architecture);
        on->dynamic_shared_bytes = SHARED_BYTES_WITHOUT_ASKING - on->limits.static_shared_bytes;
    }
    return on;
}

static cudaError_t check_launch(const void *address, dim3 grid, dim3 block, size_t shared_bytes)
{
    const char *name = kernel_at(address)->name;
    const struct kernel_on_card *k = loaded(address);
    const int64_t threads = (int64_t)block.x * block.y * block.z;
    launches++;
    launches_with_known_limits += k->limits.static_shared_bytes > 0 && k->limits.most_threads < 1024;
    const bool is_valid =
        demand(grid.x >= 1 && grid.x <= INT32_MAX && grid.y >= 1 && grid.y <= 65535 && grid.z >= 1 && grid.z <= 65535,
               "a grid of %u x %u x %u for %s", grid.x, grid.y, grid.z, name) &&
        demand(threads >= 1 && threads <= k->limits.most_threads && block.z <= 64,
               "a block of %u x %u x %u, where %d threads is the most, for %s", block.x, block.y, block.z,
               k->limits.most_threads, name) &&
        demand(shared_bytes <= (size_t)k->dynamic_shared_bytes,
               "%zu bytes of dynamic shared memory, where %d is the most, for %s", shared_bytes,
               k->dynamic_shared_bytes, name);
    return is_valid ? cudaSuccess : cudaErrorInvalidConfiguration;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *func, void **args)
{
    for (unsigned i = 0; i < config->numAttrs; i++) {
        if (!demand(config->attrs[i].id != cudaLaunchAttributeProgrammaticStreamSerialization ||
                        current_card()->compute_capability >= 90,
                    "programmatic dependent launch of %s", kernel_at(func)->name))
            return cudaErrorNotSupported;
    }
    return check_launch(func, config->gridDim, config->blockDim, config->dynamicSmemBytes);
}

cudaError_t cudaFuncSetAttribute(const void *func, enum cudaFuncAttribute attr, int value)
{
    struct kernel_on_card *k = loaded(func);
    if (attr != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return cudaSuccess;
    if (!demand(value + k->limits.static_shared_bytes <= current_card()->shared_bytes,
                "opting in to %d bytes of shared memory beside %d static ones, for %s", value,
                k->limits.static_shared_bytes, kernel_at(func)->name))
        return cudaErrorInvalidValue;
    k->dynamic_shared_bytes = value;
    return cudaSuccess;
}

/* The library's plans are those of the default build, whatever this one has. But CUB refuses an architecture that it
 * was not compiled for. */
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attr, const void *func)
{
    if (driver.code_error)
        return (cudaError_t)driver.code_error;
    const struct kernel_on_card *k = loaded(func);
    const bool is_cubs = strstr(kernel_at(func)->name, "3cub");
    *attr = (struct cudaFuncAttributes){.ptxVersion = is_cubs ? k->limits.architecture : current_card()->architecture,
                                        .binaryVersion = current_card()->compute_capability,
                                        .sharedSizeBytes = (size_t)k->limits.static_shared_bytes,
                                        .maxThreadsPerBlock = k->limits.most_threads,
                                        .maxDynamicSharedSizeBytes = k->dynamic_shared_bytes};
    return cudaSuccess;
}

/* CUB launches with <<<>>>, which leaves its configuration and its error in the runtime. */
static struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaError_t error;
} pending;

cudaError_t cudaPeekAtLastError(void)
{
    return pending.error;
}

cudaError_t cudaGetLastError(void)
{
    const cudaError_t error = pending.error;
    pending.error = cudaSuccess;
    return error;
}

cudaError_t cudaLaunchKernel(const void *func, dim3 gridDim, dim3 blockDim, void **args, size_t sharedMem,
                             cudaStream_t stream)
{
    const cudaError_t error = check_launch(func, gridDim, blockDim, sharedMem);
    pending.error = error == cudaSuccess ? pending.error : error;
    return error;
}

/* Only the code that nvcc generates calls the rest, so no public header declares them. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    pending.grid = grid;
    pending.block = block;
    pending.shared_bytes = shared_bytes;
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    *grid = pending.grid;
    *block = pending.block;
    *shared_bytes = pending.shared_bytes;
    *stream = NULL;
    return cudaSuccess;
}

cudaError_t __cudaGetKernel(const void **handle, const void *address)
{
    *handle = address;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(const void *handle, dim3 grid, dim3 block, void **args, size_t shared_bytes,
                               cudaStream_t stream)
{
    return cudaLaunchKernel(handle, grid, block, args, shared_bytes, stream);
}

void *__cudaRegisterFatBinary(void *fatbin)
{
    return fatbin;
}

void __cudaRegisterFunction(const void *fatbin, const void *address, const char *device_function, const char *name)
{
    static int count;
    if (++count == MOST_KERNELS)
        abort();
    *kernel_at(address) = (kernel){.address = address, .fatbin = fatbin, .name = name};
}

void __cudaRegisterVar(void) {}
void __cudaRegisterFatBinaryEnd(void) {}
void __cudaUnregisterFatBinary(void) {}
