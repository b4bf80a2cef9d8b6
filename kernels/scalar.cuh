// The formulas of core/scalar.h, by C++ type.
#pragma once

#include "core/scalar.h"

#include <type_traits>

template <class To, class From>
__host__ __device__ To convert(From x)
{
    constexpr bool real = std::is_floating_point_v<From>;
    if constexpr (std::is_same_v<To, From>)
        return x;
    else if constexpr (std::is_same_v<To, float>)
        return real ? f32_from_real(x) : f32_from_integer(x);
    else if constexpr (std::is_same_v<To, double>)
        return real ? f64_from_real(x) : f64_from_integer(x);
    else if constexpr (std::is_same_v<To, int32_t>)
        return real ? i32_from_real(x) : i32_from_integer(x);
    else
        return real ? i64_from_real(x) : i64_from_integer(x);
}

__device__ inline float blend(float alpha, float sum, float beta, float c)
{
    return f32_blend(alpha, sum, beta, c);
}

__device__ inline double blend(double alpha, double sum, double beta, double c)
{
    return f64_blend(alpha, sum, beta, c);
}
