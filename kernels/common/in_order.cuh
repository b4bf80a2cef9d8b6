// One thread's walk through values that it must add in order, such as the pieces of a long sum.
#pragma once

#include "kernels/common/common.cuh"

__device__ inline void prefetch_to_l1(const void *address)
{
    asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
}

// Calls add(value) for `count` values that lie `stride` apart. `Burst` loads are in flight together. A hot line has
// thousands of pieces, so they are also prefetched four bursts ahead.
template <int Burst, class Value, class Add>
__device__ void add_in_order(const Value *values, int count, int64_t stride, Add add)
{
    constexpr int lead = 4 * Burst;
#pragma unroll 1
    for (int i = 0; i < min(count, lead); i++)
        prefetch_to_l1(values + i * stride);
#pragma unroll 1
    for (; count >= Burst; count -= Burst, values += Burst * stride) {
        if (count >= lead + Burst) {
#pragma unroll
            for (int i = 0; i < Burst; i++)
                prefetch_to_l1(values + (lead + i) * stride);
        }
        Value loaded[Burst];
#pragma unroll
        for (int i = 0; i < Burst; i++)
            loaded[i] = values[i * stride];
#pragma unroll
        for (const Value &value : loaded)
            add(value);
    }
    constexpr int unrolled = Burst > 8 ? 4 : 1;
#pragma unroll unrolled
    for (; count > 0; count--, values += stride)
        add(*values);
}
