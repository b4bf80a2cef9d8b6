// What the two element-wise kernels share: a formula's scalars, and applying it to a pack of each input.
#pragma once

#include "kernels/common/scalar.cuh"
#include "kernels/elementwise/launchers.h"

#include <algorithm>

template <class T>
struct Scalars {
    T at[MAX_SCALARS];
};

template <class T>
Scalars<T> rounded_scalars(const map_job &job)
{
    Scalars<T> rounded = {};
    std::copy(job.k, job.k + MAX_SCALARS, rounded.at);
    return rounded;
}

// Most formulas use the scalars that the host rounded. Those that may read a scalar from device memory derive theirs
// here. One thread does that for the block, while the loads of the inputs are in flight.
template <class T, formula F>
__device__ void get_scalars(const map_job &job, const Scalars<T> &rounded, T (&k)[MAX_SCALARS])
{
    __shared__ T shared[MAX_SCALARS];
    if (may_read_device_scalars(F)) {
        if (threadIdx.x == 0) {
            double settled[MAX_SCALARS];
            settle_scalars(job.k, job.on_device, F, settled);
#pragma unroll
            for (int i = 0; i < MAX_SCALARS; i++)
                shared[i] = static_cast<T>(settled[i]);
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < MAX_SCALARS; i++)
        k[i] = may_read_device_scalars(F) ? shared[i] : rounded.at[i];
}

template <formula F, int Outputs, class T, int N>
__device__ void apply_to_packs(const Pack<T, N> (&inputs)[MAX_INPUTS], const T (&k)[MAX_SCALARS],
                               Pack<T, N> (&outputs)[MAX_OUTPUTS])
{
#pragma unroll
    for (int j = 0; j < N; j++) {
        const T x[MAX_INPUTS] = {inputs[0].at[j], inputs[1].at[j], inputs[2].at[j], inputs[3].at[j]};
        T y[MAX_OUTPUTS];
        BY_TYPE(T, apply)(F, x, k, y);
#pragma unroll
        for (int i = 0; i < Outputs; i++)
            outputs[i].at[j] = y[i];
    }
}
