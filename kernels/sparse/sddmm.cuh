// What the kernels of the sampled product share.
#pragma once

#include "kernels/common/lines.cuh"
#include "kernels/sparse/sparse.cuh"

// c is one row for CSR. For ELL it has a row for each sparse row, and there may be gaps between those. Padding is only
// scaled by beta.
template <class T>
__device__ void store_sample(const sddmm_job &p, int64_t row, int64_t slot, bool is_entry, T sum)
{
    T *c = static_cast<T *>(p.c.data) + (p.pattern.starts ? 0 : row * (p.c.row_stride - p.c.cols)) + slot;
    const T beta = static_cast<T>(p.beta);
    const T old = beta == 0 ? 0 : *c;
    *c = is_entry ? blend(static_cast<T>(p.alpha), sum, beta, old) : beta * old;
}

// SDDMM_PARTIALS neighbouring lanes take one slot, unless it is `end` or later. They take the lines' vectors in turn,
// so together they read whole cache lines, and then add their partials in pairs with shuffles. That is the order of
// spec/sparse.h. The whole warp must call it.
template <class T, class Sum, bool Wide>
__device__ void sample_slot(const sddmm_job &p, int64_t slot, int64_t end)
{
    constexpr int length = vector_length<T>;
    const sparse_span &s = p.pattern;
    const int own_partial = lane_of_thread() % SDDMM_PARTIALS;
    const int32_t col = slot < end ? s.col[slot] : -1;
    const unsigned row = slot < end ? row_of(s, slot) : 0;
    Sum sum = 0;
    if (col >= 0) {
        const T *a = element_of<T>(p.a, 0, row, 0);
        const T *b = element_of<T>(p.b, 0, col, 0);
#pragma unroll 4
        for (int64_t first = own_partial * length; first < p.a.width; first += SDDMM_PARTIALS * length) {
            if constexpr (Wide) {
                const auto x = *reinterpret_cast<const Pack<T, length> *>(a + first);
                const auto y = *reinterpret_cast<const Pack<T, length> *>(b + first);
#pragma unroll
                for (int i = 0; i < length; i++)
                    sum = fma(Sum{x.at[i]}, Sum{y.at[i]}, sum);
            } else {
#pragma unroll
                for (int64_t i = first; i < first + length; i++)
                    sum =
                        i < p.a.width ? fma(Sum{a[i * p.a.element_stride]}, Sum{b[i * p.b.element_stride]}, sum) : sum;
            }
        }
    }
    for (int distance = 1; distance < SDDMM_PARTIALS; distance *= 2)
        sum += __shfl_xor_sync(whole_warp, sum, distance);
    if (slot < end && own_partial == 0)
        store_sample(p, row, slot, col >= 0, static_cast<T>(sum));
}
