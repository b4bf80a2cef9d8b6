// What the two kernels of the sampled product share.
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
