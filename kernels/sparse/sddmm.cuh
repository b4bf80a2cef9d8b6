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

// As unsigned numbers, padding's columns come after all the others. So with INT64_MAX this is the end of the row.
__device__ inline unsigned first_slot_from(const sparse_span &s, int64_t row, int64_t col)
{
    const unsigned first = row_begin(&s, min(row, s.rows)), end = row_begin(&s, min(row + 1, s.rows));
    return first + count_below(reinterpret_cast<const unsigned *>(s.col) + first, end - first, col);
}

// Adds in pairs the partials of SDDMM_PARTIALS entries, which as many neighbouring lanes hold. In every round a lane
// keeps half of its entries and hands over the others, and lane e is left with entry e.
template <class T>
__device__ T add_partials(T *chains)
{
#pragma unroll
    for (int distance = 1; distance < SDDMM_PARTIALS; distance *= 2) {
        const bool is_right = (lane_of_thread() & distance) != 0;
#pragma unroll
        for (int i = 0; i < SDDMM_PARTIALS / (2 * distance); i++) {
            const T given = is_right ? chains[2 * i] : chains[2 * i + 1];
            chains[i] = (is_right ? chains[2 * i + 1] : chains[2 * i]) + __shfl_xor_sync(whole_warp, given, distance);
        }
    }
    return chains[0];
}
