/* The library links no driver, so it asks the runtime for the few driver calls that it needs. Compiled as C and as
 * CUDA. */
#pragma once

#include <cuda_runtime_api.h>

/* Writes the call's address to the function pointer at `function`, in the form that the call has in CUDA 12.0. */
static inline void find_driver_call(const char *name, void *function)
{
#if CUDART_VERSION >= 12050
    cudaGetDriverEntryPointByVersion(name, (void **)function, 12000, cudaEnableDefault, NULL);
#else
    cudaGetDriverEntryPoint(name, (void **)function, cudaEnableDefault, NULL);
#endif
}
