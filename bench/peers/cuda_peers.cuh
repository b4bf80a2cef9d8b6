// What the GPU's peers share.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime.h>

extern "C" {
#include "peers/platform.h"
}

inline cudaStream_t stream;
inline cublasHandle_t blas;

inline void check(cudaError_t error)
{
    if (error != cudaSuccess)
        die("CUDA: %s", cudaGetErrorString(error));
}

inline void check(cublasStatus_t status)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        die("cuBLAS: %s", cublasGetStatusString(status));
}

extern const spmm_peer cusparse_peer;
extern const sddmm_peer cusparse_sddmm_peer;
