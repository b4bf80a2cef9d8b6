// What the kernels that apply runs to a table share.
#pragma once

#include "kernels/index/sorted_indices.cuh"
#include "kernels/index/weighted_sums.cuh"

// The job's scalars in shared memory, where one thread works them out. The whole block must call this, once.
template <class T>
__device__ const T *scalars_of_block(const row_step_job &job)
{
    __shared__ T k[MAX_SCALARS];
    if (threadIdx.x == 0) {
        double settled[MAX_SCALARS];
        settle_step_scalars(&job, settled);
        for (int i = 0; i < MAX_SCALARS; i++)
            k[i] = static_cast<T>(settled[i]);
    }
    __syncthreads();
    return k;
}

// Takes the runs of a plain job that are not listed as long. It may run beside the launch before it, which must take
// the others, and must not have written the sorted index.
cudaError_t launch_short_runs(launch_site site, const row_step_job &job, const unsigned *run_numbers);
