// The last step of every product: c = alpha * sum + beta * c, rounded once to c's type.
#pragma once

#include "kernels/gemm/tensor_ptx.cuh"
#include "spec/gemm.h"

// The epilogue for one type of c, and for a beta that is known to be 0 or not. If it is 0, c is not read.
template <class Sum, class CType, bool ReadsC>
struct Blender {
    using Output = CType;
    Sum alpha, beta;

    // Updates N neighbouring elements of c, with one access each way.
    template <int N>
    __device__ void apply(Pack<Output, N> &c, const Sum *sums) const
    {
        Pack<Sum, N> values = {};
        if constexpr (ReadsC)
            values = convert_each<Sum>(Pack<Output, N>(c));
#pragma unroll
        for (int i = 0; i < N; i++)
            values.at[i] = blend(alpha, sums[i], beta, values.at[i]);
        if constexpr (std::is_same_v<Output, Sum>)
            c = values;
        else
            c = round_each<Output>(values);
    }

    __device__ void apply(Output &c, Sum sum) const { apply(reinterpret_cast<Pack<Output, 1> &>(c), &sum); }
};

template <class Sum>
struct Epilogue {
    Sum alpha, beta;
    bool c_is_16_bit; // Then c has the inputs' type. Otherwise it has the type of the sums.

    Epilogue(const gemm_form &form, cumat_type c_type)
        : alpha(static_cast<Sum>(form.alpha)), beta(static_cast<Sum>(form.beta)), c_is_16_bit(is_16_bit(c_type))
    {
    }

    // Calls `body` with the right Blender. So its loops, which run for every element of c, have no branch on either.
    template <class Input, class Body>
    __device__ void with_blender(Body body) const
    {
        if constexpr (sizeof(Input) == 2) {
            if (c_is_16_bit)
                return with_blender_for<Input>(body);
        }
        with_blender_for<Sum>(body);
    }

    template <class Output, class Body>
    __device__ void with_blender_for(Body body) const
    {
        if (beta == 0)
            body(Blender<Sum, Output, false>{alpha, beta});
        else
            body(Blender<Sum, Output, true>{alpha, beta});
    }
};
