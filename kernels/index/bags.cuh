// Bags in a kernel: reporting bad offsets and indices.
#pragma once

#include "kernels/common/indices.cuh"
#include "kernels/index/launchers.h"

// Checks a whole list. Every thread of the grid must call it.
__device__ inline void report_any_bad(const watched_indices &watched)
{
    const int64_t threads = int64_t{gridDim.x} * gridDim.z * blockDim.x;
    bool is_any_bad = false;
    for (int64_t i = block_number() * blockDim.x + threadIdx.x; watched.list.data && i < watched.list.length;
         i += threads)
        is_any_bad |= is_bad_at(&watched.list, 0, i);
    report_if(is_any_bad, watched);
}
