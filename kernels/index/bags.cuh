// Bags in a kernel: reporting bad offsets and indices.
#pragma once

#include "kernels/common/indices.cuh"
#include "kernels/index/launchers.h"

// Checks a whole list. Every thread of the grid must call it.
__device__ inline void report_any_bad(const watched_indices &watched)
{
    const int64_t threads = int64_t{gridDim.x} * gridDim.z * blockDim.x;
    bool is_any_bad = false;
    const index_list &list = watched.list;
    const int64_t own = block_number() * blockDim.x + threadIdx.x, end = list.data ? list.length : 0;
    if (list.are_offsets) {
        for (int64_t i = own; i < end; i += threads)
            is_any_bad |= is_bad_at(&list, 0, i);
    } else {
        constexpr int burst = 8;
        with_lines(list, 0, [&](auto read) {
#pragma unroll 1
            for (int64_t first = own; first < end; first += burst * threads) {
#pragma unroll
                for (int i = 0; i < burst; i++)
                    is_any_bad |= read(min(first + i * threads, end - 1)) == BAD_LINE;
            }
        });
    }
    report_if(is_any_bad, watched);
}
