// A block's tile of a product by plain fused multiply-adds: each element is one ascending chain in one register.
#pragma once

#include "async_copy.cuh"
#include "tile_layout.cuh"

// A thread's `Lines` lines of a stage, for one vector's worth of steps.
template <class Layout, int Lines>
class FmaFragment
{
    using T = typename Layout::T;
    static constexpr int length = vector_length<T>;

public:
    static constexpr int owners = Layout::lines / Lines;

    // Owners are dealt what one access reads, in turn, so that neighbours use different banks. Across k that is a
    // vector of lines, and at the end perhaps half of one.
    static __device__ int line(int owner, int i)
    {
        const int first = i - i % length;
        return Layout::along_k ? owner + i * owners : first * owners + owner * min(length, Lines - first) + i % length;
    }

    __device__ FmaFragment(unsigned stage, int owner, int k)
    {
        static_assert(!Layout::along_k || owners % 8 == 0);
#pragma unroll
        for (int i = 0; i < Lines; i += Layout::along_k ? 1 : length) {
            if constexpr (Layout::along_k) {
                const auto steps =
                    in_shared<Pack<T, length>>(Layout::moved(stage + Layout::at(owner, 0), i * owners, k));
#pragma unroll
                for (int step = 0; step < length; step++)
                    at[step][i] = steps.at[step];
            } else if (i + length <= Lines) {
                load_across<length>(stage + Layout::at(line(owner, i), k), i);
            } else {
                load_across<length / 2>(stage + Layout::at(line(owner, i), k), i);
            }
        }
    }

    T at[length][Lines];

private:
    template <int Width>
    __device__ void load_across(unsigned address, int first)
    {
#pragma unroll
        for (int step = 0; step < length; step++) {
            const auto lines = in_shared<Pack<T, Width>>(Layout::moved(address, 0, step));
#pragma unroll
            for (int i = 0; i < Width; i++)
                at[step][first + i] = lines.at[i];
        }
    }
};

// Each thread has `Rows` by `Cols` sums.
template <class LayoutA, class LayoutB, int Rows, int Cols>
class FmaEngine
{
    using FragmentA = FmaFragment<LayoutA, Rows>;
    using FragmentB = FmaFragment<LayoutB, Cols>;

public:
    using A = LayoutA;
    using B = LayoutB;
    using T = typename A::T;
    static constexpr int threads = FragmentA::owners * FragmentB::owners;

    // A warp is 4 by 8 threads, in squares of four. A vector load costs half if each square reads only two addresses.
    __device__ FmaEngine()
    {
        constexpr unsigned warps_down = FragmentA::owners / 4;
        static_assert(FragmentA::owners % 4 == 0 && FragmentB::owners % 8 == 0);
        const unsigned lane = threadIdx.x;
        const unsigned warp = threadIdx.x / warp_threads;
        row_ = static_cast<int>((lane >> 1 & 1) + (lane >> 2 & 2) + warp % warps_down * 4);
        col_ = static_cast<int>((lane & 1) + (lane >> 1 & 2) + (lane >> 2 & 4) + warp / warps_down * 8);
    }

    // The order zigzags along the shorter side, so that each fma shares an operand with the last. Its other two then
    // fit the register banks.
    __device__ void accumulate(unsigned a, unsigned b)
    {
#pragma unroll
        for (int k = 0; k < A::depth; k += vector_length<T>) {
            const FragmentA x(a, row_, k);
            const FragmentB y(b, col_, k);
#pragma unroll
            for (int step = 0; step < vector_length<T>; step++) {
#pragma unroll
                for (int turn = 0; turn < Rows * Cols; turn++) {
                    constexpr int side = Rows <= Cols ? Rows : Cols;
                    const int slow = turn / side;
                    const int fast = slow % 2 == 0 ? turn % side : side - 1 - turn % side;
                    const int i = Rows <= Cols ? fast : slow;
                    const int j = Rows <= Cols ? slow : fast;
                    sums_[i][j] = fma(x.at[step][i], y.at[step][j], sums_[i][j]);
                }
            }
        }
    }

    template <class Take>
    __device__ void for_each_sum(Take take) const
    {
#pragma unroll
        for (int i = 0; i < Rows; i++) {
#pragma unroll
            for (int j = 0; j < Cols; j++)
                take(FragmentA::line(row_, i), FragmentB::line(col_, j), sums_[i][j]);
        }
    }

private:
    int row_, col_;
    T sums_[Rows][Cols] = {};
};
