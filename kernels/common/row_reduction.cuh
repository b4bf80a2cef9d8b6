// Joins the partials of a row into one result, in the order of spec/reduce.h: neighbours in pairs, then those results
// in pairs, and so on.
//
// A row's partials are held by neighbouring threads, whose number is a power of two. They are joined by a butterfly of
// shuffles within each warp, and through shared memory between warps. A Value is a struct with an array `at`, and only
// its first `Numbers` elements are shuffled.
#pragma once

#include "kernels/common/common.cuh"

// Joins each aligned group of `partials` lanes. The whole warp must call it, and every lane gets its group's result.
// A join that is `Commutative` takes so few instructions that its loop is unrolled.
template <int Numbers, bool Commutative = false, class Value, class Join>
__device__ Value join_in_warp(Value mine, int partials, Join join)
{
    constexpr int unrolled = Commutative ? 5 : 1;
#pragma unroll unrolled
    for (int distance = 1; distance < (Commutative ? warp_threads : partials); distance *= 2) {
        if (Commutative && distance >= partials)
            break;
        Value other = mine;
#pragma unroll
        for (int i = 0; i < Numbers; i++)
            other.at[i] = __shfl_xor_sync(whole_warp, mine.at[i], distance);
        // Both lanes of a pair put the lower lane's value on the left, so they agree even if `join` is not commutative.
        const bool is_right = !Commutative && (threadIdx.x & distance) != 0;
        mine = join(is_right ? other : mine, is_right ? mine : other);
    }
    return mine;
}

// Returns the row's result to each of its threads. The whole block must call this. A kernel may call it only once with
// each type of `Join`, because no barrier protects the shared array from a second use.
template <int Numbers, bool Commutative = false, class Value, class Join>
__device__ Value join_across_row(Value mine, int partials, Join join)
{
    mine = join_in_warp<Numbers, Commutative>(mine, min(partials, warp_threads), join);
    if (partials <= warp_threads)
        return mine;
    __shared__ Value of_warp[warp_threads];
    const int warps = partials / warp_threads;
    const int warp = static_cast<int>(threadIdx.x) / warp_threads;
    if (lane_of_thread() == 0)
        of_warp[warp] = mine;
    __syncthreads();
    // Every warp joins the results of its row's warps for itself. The first of those is number warp & -warps.
    return join_in_warp<Numbers, Commutative>(of_warp[(warp & -warps) + (lane_of_thread() & (warps - 1))], warps, join);
}
