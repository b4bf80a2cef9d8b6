// The PTX of the tensor cores and of their conversions. mma.cuh describes the operands. Code for architectures before
// sm_80 has only ldmatrix, and no plan takes a kernel that needs the others there.
#pragma once

#include "kernels/common/scalar.cuh"

// The planner relies on this, so a kernel's body can be left out where it is false.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
constexpr bool has_mma = false;
#else
constexpr bool has_mma = true;
#endif

// ldmatrix. With `Transposed`, each square of 16-bit values is transposed as it is loaded.
template <bool Transposed>
__device__ void load_squares(unsigned (&words)[4], unsigned row_address)
{
    if constexpr (Transposed)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(row_address)
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                     : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(row_address)
                     : "memory");
}

// Rounds to nearest. The tensor cores would cut the low bits off, which shrinks every product.
__device__ inline unsigned to_tf32(unsigned bits)
{
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#elif __CUDA_ARCH__ >= 800
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(__uint_as_float(bits)));
#endif
    return bits;
}

#define MMA_IN_F32(shape, type)                                                                                        \
    asm("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "  \
        "{%0, %1, %2, %3};"                                                                                            \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                                               \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))

// c += a * b, for four sums, the four words of a and the two of b. T is f16, bf16, or float for TF32.
template <class T>
__device__ void mma([[maybe_unused]] float *c, [[maybe_unused]] const unsigned *a, [[maybe_unused]] const unsigned *b)
{
#if __CUDA_ARCH__ >= 800
    if constexpr (std::is_same_v<T, f16>)
        MMA_IN_F32("m16n8k16", "f16");
    else if constexpr (std::is_same_v<T, bf16>)
        MMA_IN_F32("m16n8k16", "bf16");
    else
        MMA_IN_F32("m16n8k8", "tf32");
#endif
}

// The same in f64. sm_80 has only the shape of one square, and takes the four of a in ascending order of k.
template <class T>
__device__ void mma([[maybe_unused]] double *c, [[maybe_unused]] const double *a, [[maybe_unused]] const double *b)
{
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#elif __CUDA_ARCH__ >= 800
#pragma unroll
    for (int square = 0; square < 4; square++) {
        const int first = square % 2 * 2;
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(c[first]), "+d"(c[first + 1])
            : "d"(a[square]), "d"(b[square / 2]));
    }
#endif
}
