// What the kernels of the sparse product share: their operands and their epilogue.
#pragma once

#include "kernels/common/lines.cuh"
#include "kernels/sparse/sparse.cuh"

template <class T>
struct SparseProduct {
    sparse_span s;
    line_span b, c;
    T alpha, beta;

    explicit SparseProduct(const spmm_job &p)
        : s(p.s), b(p.b), c(p.c), alpha(static_cast<T>(p.alpha)), beta(static_cast<T>(p.beta))
    {
    }

    __device__ const T *value_at(unsigned slot) const { return static_cast<const T *>(s.value) + source_of(&s, slot); }

    // The spec adds a row's pieces to +0, even if there is only one. That turns a chain's -0 into +0.
    __device__ T result(T sum, const T &old) const
    {
        return BY_TYPE(T, sparse_blend)(alpha, sum + T{0}, beta, beta == 0 ? 0 : old);
    }

    __device__ void store(int64_t row, int64_t element, T sum) const
    {
        T *target = element_of<T>(c, 0, row, element);
        *target = result(sum, *target);
    }
};

// Adds the pieces in `partials` of each row that has more than `whole_up_to`, and stores the results in c.
cudaError_t launch_add_pieces(launch_site site, const spmm_job &p, const void *partials, unsigned whole_up_to);
