// Bags in a kernel: guessing a position's group, and reporting bad offsets and indices.
#pragma once

#include "kernels/common/indices.cuh"
#include "kernels/index/launchers.h"

// The group that a position of the index would be in if all the groups had one length.
__device__ inline int64_t likely_group(const bag_list &bags, int64_t position)
{
    const int64_t groups = groups_in(&bags.offsets);
    const float share = (static_cast<float>(position) + 0.5F) / static_cast<float>(bags.index.length);
    return max(min(static_cast<int64_t>(share * static_cast<float>(groups)), groups - 1), int64_t{0});
}

// Whether this thread finds a bad element in its share of a range of the list. The whole grid shares it.
__device__ inline bool finds_bad(const index_list &list, int64_t first, int64_t end)
{
    const int64_t threads = int64_t{gridDim.x} * gridDim.z * blockDim.x;
    bool is_any_bad = false;
    for (int64_t i = first + block_number() * blockDim.x + threadIdx.x; list.data && i < end; i += threads)
        is_any_bad |= is_bad_at(&list, 0, i);
    return is_any_bad;
}

// Reports the first bad offset, or else the first bad index, if any lane has met either. The whole warp must call it.
// Bags that have been checked before have no channel, and report nothing.
__device__ inline void report_if(bool met_bad_element, const watched_bags &bags)
{
    report_if(bags.offsets.channel.words && met_bad_element, bags.offsets, &bags.index.list);
}
