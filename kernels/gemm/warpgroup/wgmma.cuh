// wgmma: the instruction by which a warpgroup of four warps multiplies operands that lie in shared memory.
//
// Both operands are made of TMA's boxes (async_ptx.cuh), each 64 lines by 64 steps of k. A line is a row of op(a) or a
// column of op(b). The rows of a box are either lines or steps, as in global memory, and the instruction takes both.
//
// Warp w of the warpgroup has the sums of rows 16 w to 16 w + 15. Sums 4 j to 4 j + 3 of a thread are its share of
// columns 8 j to 8 j + 7, where mma_row() and mma_col() of mma.cuh place them.
#pragma once

#include "kernels/gemm/warpgroup/async_ptx.cuh"
#include "spec/tensor_rule.h"

constexpr int warpgroup_threads = 4 * warp_threads;
constexpr int box_side = 64, box_bytes = box_side * box_row_bytes;

// The matrix descriptor of the operand whose first box is at `address`, for MMA number `mma` of the boxes' four. In
// units of 16 bytes, its fields are the address, the stride between boxes, and that between groups of 8 rows. The top
// bits name the swizzle.
template <bool RowsRunAlongK>
__device__ uint64_t describe_operand(unsigned address, int mma)
{
    constexpr uint64_t layout = uint64_t{box_bytes / 16} << 16 | uint64_t{8 * box_row_bytes / 16} << 32 | 1ULL << 62;
    return (layout | (address & 0x3FFFF) / 16) + mma * MMA_K * (RowsRunAlongK ? 2 : box_row_bytes) / 16;
}

// The instruction names each sum as an operand of its own, after the two descriptors.
// clang-format off
#define NAMES_OF_64 \
    "%2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17" \
    ", %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, %32, %33"
#define NAMES_OF_128 NAMES_OF_64 \
    ", %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49" \
    ", %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63, %64, %65"
#define NAMES_OF_192 NAMES_OF_128 \
    ", %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, %80, %81" \
    ", %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, %96, %97"
#define NAMES_OF_256 NAMES_OF_192 \
    ", %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, %112, %113" \
    ", %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127, %128, %129"
// clang-format on

#define FOUR_SUMS(i) "+f"(sums[i]), "+f"(sums[(i) + 1]), "+f"(sums[(i) + 2]), "+f"(sums[(i) + 3])
#define SIXTEEN_SUMS(i) FOUR_SUMS(i), FOUR_SUMS((i) + 4), FOUR_SUMS((i) + 8), FOUR_SUMS((i) + 12)
#define SUMS_OF_64 SIXTEEN_SUMS(0), SIXTEEN_SUMS(16)
#define SUMS_OF_128 SUMS_OF_64, SIXTEEN_SUMS(32), SIXTEEN_SUMS(48)
#define SUMS_OF_192 SUMS_OF_128, SIXTEEN_SUMS(64), SIXTEEN_SUMS(80)
#define SUMS_OF_256 SUMS_OF_192, SIXTEEN_SUMS(96), SIXTEEN_SUMS(112)

// `transposes` names the two operands that follow the sums.
#define WGMMA_IN(type, cols, transposes)                                                                               \
    asm volatile("wgmma.mma_async.sync.aligned.m64n" #cols "k16.f32." type "." type " {" NAMES_OF_##cols               \
                 "}, %0, %1, 1, 1, 1, " transposes ";"                                                                 \
                 : "+l"(a), "+l"(b), SUMS_OF_##cols                                                                    \
                 : "n"(AAlongK ? 0 : 1), "n"(BAlongK ? 0 : 1))
#define WGMMA(cols, transposes)                                                                                        \
    if constexpr (2 * Sums == (cols) && std::is_same_v<T, f16>)                                                        \
        WGMMA_IN("f16", cols, transposes);                                                                             \
    else if constexpr (2 * Sums == (cols))                                                                             \
    WGMMA_IN("bf16", cols, transposes)

// Starts sums += a * b, for 64 rows, 2 * Sums columns and MMA_K steps.
template <class T, bool AAlongK, bool BAlongK, int Sums>
__device__ void start_wgmma(float (&sums)[Sums], uint64_t a, uint64_t b)
{
    WGMMA(64, "%34, %35");
    WGMMA(128, "%66, %67");
    WGMMA(192, "%98, %99");
    WGMMA(256, "%130, %131");
}

// Starts one group of instructions, for the 64 steps of the boxes at these addresses.
template <class T, bool AAlongK, bool BAlongK, int Sums>
__device__ void start_multiplying(float (&sums)[Sums], unsigned a, unsigned b)
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int mma = 0; mma < box_side / MMA_K; mma++)
        start_wgmma<T, AAlongK, BAlongK>(sums, describe_operand<AAlongK>(a, mma), describe_operand<BAlongK>(b, mma));
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

// Waits until all but the `Latest` most recent groups have ended.
template <int Latest>
__device__ void await_multiplying()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Latest) : "memory");
}

// The compiler does not know that the instructions are asynchronous. This keeps it from moving other uses of the sums
// past this point.
template <int Sums>
__device__ void pin(float (&sums)[Sums])
{
#pragma unroll
    for (int i = 0; i < Sums; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}
