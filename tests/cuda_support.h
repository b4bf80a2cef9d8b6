/* What the tests that play the caller's CUDA code share. */
#pragma once

#include "support.h"

#include <cuda_runtime_api.h>

#define CUDA_OK(call) expect_cuda_success(call, #call)

static inline void expect_cuda_success(cudaError_t error, const char *call)
{
    REQUIRE(error == cudaSuccess, "%s: %s", call, cudaGetErrorString(error));
}

static inline cudaStream_t new_stream(void)
{
    cudaStream_t stream = NULL;
    CUDA_OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}
