// Reading a list of indices in a kernel, and reporting a bad one to the host.
//
// A kernel treats a bad index as one that names no line, and carries on. Detecting one costs a warp a single vote. All
// the rest, including the search for the first bad index, happens only after that vote has failed.
#pragma once

#include "kernels/common/bad_index.h"
#include "kernels/common/common.cuh"

// How many of the lanes in the mask are below the calling lane. With a ballot as the mask, that is the lane's offset in
// a compacted list.
__device__ inline int rank_in(unsigned lanes)
{
    return __popc(lanes & ((1U << lane_of_thread()) - 1));
}

// The whole warp must call it, and every lane gets the sum.
__device__ inline unsigned warp_sum(unsigned x)
{
#if __CUDA_ARCH__ >= 800
    return __reduce_add_sync(whole_warp, x);
#else
    for (int distance = warp_threads / 2; distance > 0; distance /= 2)
        x += __shfl_xor_sync(whole_warp, x, distance);
    return x;
#endif
}

// Calls body(read), where read(position) gives the line that the item's index at that position names, or NO_LINE or
// BAD_LINE. Unlike line_at(), `read` does not branch on the type of the indices, so an unrolled loop over it keeps many
// loads in flight. It does not apply the stricter rules for labels.
template <class Body>
__device__ void with_lines(const index_list &list, int64_t item, Body body)
{
    const auto reader = [&](auto element, auto decode) {
        const auto *data = static_cast<const decltype(element) *>(list.data) + item * list.batch_stride;
        return [=, &list](int64_t position) { return decode(data[position * list.stride], list.limit); };
    };
    const auto integer = [](int64_t index, int64_t limit) { return line_of_integer(index, limit); };
    if (__builtin_expect(list.type == CUMAT_I32, 1))
        body(reader(int32_t{}, integer));
    else if (list.type == CUMAT_I64)
        body(reader(int64_t{}, integer));
    else if (list.type == CUMAT_F32)
        body(reader(float{}, [](float index, int64_t limit) { return line_of_f32(index, limit); }));
    else
        body(reader(double{}, [](double index, int64_t limit) { return line_of_f64(index, limit); }));
}

// `position` counts through the lists of all the items, one after another. Past the last list, nothing is bad.
__device__ inline bool is_bad(const index_list &list, int64_t position)
{
    const int64_t item = position < list.length ? 0 : position / list.length;
    return item < list.count && is_bad_at(&list, item, position - item * list.length);
}

// The position of the list's first bad index, or UNKNOWN_POSITION if it has none. The whole warp must call it.
__device__ inline int64_t first_bad_position(const index_list &list)
{
    for (int64_t first = 0; list.data && first < list.count * list.length; first += warp_threads) {
        const unsigned bad = __ballot_sync(whole_warp, is_bad(list, first + lane_of_thread()));
        if (bad != 0)
            return first + __ffs(static_cast<int>(bad)) - 1;
    }
    return UNKNOWN_POSITION;
}

// The first warp to set the `reported` flag writes the record. The bad index that it met need not be the first, so it
// searches the call's lists from the start, which makes the report the same on every run. If the caller has overwritten
// them in the meantime, the search may find nothing, and the position is reported as unknown.
__device__ __noinline__ inline void report_first_bad_index(const watched_indices &indices, const index_list *later_list)
{
    const bool taken = lane_of_thread() == 0 && atomicExch(&indices.channel.words->reported, 1) == 0;
    if (!__any_sync(whole_warp, taken))
        return;
    const index_list *list = &indices.list;
    int64_t position = first_bad_position(*list);
    if (position == UNKNOWN_POSITION && later_list) {
        list = later_list;
        position = first_bad_position(*list);
    }
    if (!taken)
        return;
    bad_index *record = indices.channel.record;
    if (position == UNKNOWN_POSITION) {
        record->call = indices.call;
        record->position = UNKNOWN_POSITION;
    } else {
        describe_bad_index(record, indices.call, list, position / list->length, position % list->length);
    }
    // The host may look at any time, so `found` is set only once the rest of the record is visible.
    __threadfence_system();
    *static_cast<volatile int *>(&record->found) = 1;
}

// The whole warp must call it. A kernel must make sure that every index is checked by at least one of its threads. If
// the call has a `later_list`, the bad index may be in either, and one in `indices` is reported first.
__device__ inline void report_if(bool met_bad_index, const watched_indices &indices,
                                 const index_list *later_list = nullptr)
{
    if (__builtin_expect(__any_sync(whole_warp, met_bad_index), 0))
        report_first_bad_index(indices, later_list);
}
