// The conversions and formulas of spec/scalar.h and spec/half.h, selected by C++ type. The spec is C, and so has a
// function for each type. Kernels call those same functions, which is why they round exactly as the CPU does.
#pragma once

#include "kernels/common/common.cuh"

// The type in which arithmetic on a floating type is done: f32 for the 16-bit types, and otherwise the type itself.
template <class Stored>
using Computed = std::conditional_t<sizeof(Stored) == 2, float, Stored>;

// Converts between any two element types, by the rules of cumat_copy().
template <class To, class From>
__host__ __device__ To convert(From x)
{
    [[maybe_unused]] constexpr bool real = std::is_floating_point_v<From>;
    [[maybe_unused]] constexpr bool single = std::is_same_v<From, float>;
    if constexpr (std::is_same_v<To, From>)
        return x;
    else if constexpr (std::is_same_v<From, f16>)
        return convert<To>(f32_from_f16(x));
    else if constexpr (std::is_same_v<From, bf16>)
        return convert<To>(f32_from_bf16(x));
    else if constexpr (std::is_same_v<To, f16>)
        return single ? f16_from_f32(x) : real ? f16_from_real(x) : f16_from_integer(x);
    else if constexpr (std::is_same_v<To, bf16>)
        return single ? bf16_from_f32(x) : real ? bf16_from_real(x) : bf16_from_integer(x);
    else if constexpr (std::is_same_v<To, float>)
        return real ? f32_from_real(x) : f32_from_integer(x);
    else if constexpr (std::is_same_v<To, double>)
        return real ? f64_from_real(x) : f64_from_integer(x);
    else if constexpr (std::is_same_v<To, int32_t>)
        return real ? i32_from_real(x) : i32_from_integer(x);
    else
        return real ? i64_from_real(x) : i64_from_integer(x);
}

template <class To, class From, int N>
__device__ Pack<To, N> convert_each(const Pack<From, N> &x)
{
    Pack<To, N> result;
#pragma unroll
    for (int i = 0; i < N; i++)
        result.at[i] = convert<To>(x.at[i]);
    return result;
}

// Rounds two values to a 16-bit type in one instruction. The bits are those of convert(), a NaN's payload aside.
template <class T>
__device__ Pack<T, 2> round_pair(float first, float second)
{
#if __CUDA_ARCH__ >= 800
    unsigned bits = 0;
    if constexpr (std::is_same_v<T, f16>)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
    else
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(second), "f"(first));
    Pack<T, 2> pair;
    memcpy(&pair, &bits, sizeof pair);
    return pair;
#else
    return {{convert<T>(first), convert<T>(second)}};
#endif
}

template <class T, int N>
__device__ Pack<T, N> round_each(const Pack<float, N> &values)
{
    Pack<T, 2> pairs[(N + 1) / 2];
#pragma unroll
    for (int i = 0; i < N; i += 2)
        pairs[i / 2] = round_pair<T>(values.at[i], i + 1 < N ? values.at[i + 1] : 0);
    Pack<T, N> result;
    memcpy(&result, pairs, sizeof result);
    return result;
}

// The same bytes as a pack of another type.
template <class To, class From, int N>
__device__ Pack<To, N> same_bits(const Pack<From, N> &x)
{
    static_assert(sizeof(To) == sizeof(From));
    Pack<To, N> result;
    memcpy(&result, &x, sizeof result);
    return result;
}

// Conversions between f32 and a 16-bit type that is known only at run time, whose elements are given as their bits.

template <int N>
__device__ Pack<float, N> widen_each(cumat_type type, const Pack<uint16_t, N> &bits)
{
    if (type == CUMAT_F16)
        return convert_each<float>(same_bits<f16>(bits));
    // Two bf16 share a word. A shift and a mask widen them in two instructions, where the compiler would use three.
    if constexpr (N % 2 == 0) {
        Pack<unsigned, N / 2> words;
        memcpy(&words, &bits, sizeof words);
        Pack<float, N> values;
#pragma unroll
        for (int i = 0; i < N; i++)
            values.at[i] = __uint_as_float(i % 2 == 0 ? words.at[i / 2] << 16 : words.at[i / 2] & 0xFFFF0000);
        return values;
    } else {
        return convert_each<float>(same_bits<bf16>(bits));
    }
}

template <int N>
__device__ Pack<uint16_t, N> narrow_each(cumat_type type, const Pack<float, N> &x)
{
    return type == CUMAT_F16 ? same_bits<uint16_t>(round_each<f16>(x)) : same_bits<uint16_t>(round_each<bf16>(x));
}

// alpha * sum + beta * c, the last step of a product or a sum. If beta is 0, the caller must pass 0 for c.
__device__ inline float blend(float alpha, float sum, float beta, float c)
{
    return f32_blend(alpha, sum, beta, c);
}

__device__ inline double blend(double alpha, double sum, double beta, double c)
{
    return f64_blend(alpha, sum, beta, c);
}

// BY_TYPE(T, name) is f32_name or f64_name, whichever suits T. The .inc files of spec/ define such pairs.
#define BY_TYPE(T, name)                                                                                               \
    for_type<T>([](auto... x) { return f32_##name(x...); }, [](auto... x) { return f64_##name(x...); })

template <class T, class Single, class Double>
__device__ auto for_type(Single single, Double wide)
{
    if constexpr (std::is_same_v<T, float>)
        return single;
    else
        return wide;
}
