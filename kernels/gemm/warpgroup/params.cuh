// What the warpgroup kernel is launched with, and how it lays out its shared memory.
#pragma once

#include "kernels/gemm/launchers.h"
#include "kernels/gemm/warpgroup/wgmma.cuh"

struct WarpgroupParams {
    TensorMap a, b, c;
    warpgroup_job job;
    int rows, cols, stages; // Of a tile, and of the ring that its operands pass through.
    bool stores_boxes;      // The epilogue only scales the sums, and TMA can write c.

    // A step is the 64 values of k that one stage holds.
    int term_k, steps_in_term, steps_in_split;

    int tiles_down, tiles_across; // In c.
};

// What the scheduler tells the other warps about a tile.
struct alignas(VECTOR_BYTES) Tile {
    int a_item, b_item, c_item;
    int top, left;
    int end_row;        // The tile writes no row of c from this one on.
    int first_k, steps; // Past the block's last tile, `steps` is -1.
    int last_k; // If not 0, only so many values of the last step are the product's, and the others are not zeros.
};

// A consumer warp's results leave in boxes of its 16 rows. It has a few buffers for those, which it uses in turn.
constexpr int warp_rows = 16, buffer_bytes = warp_rows * box_row_bytes;

constexpr __host__ __device__ int buffers_of_warp(int cols)
{
    return cols == 3 * box_side ? 3 : 2;
}

constexpr __host__ __device__ int bytes_of_buffers(int rows, int cols)
{
    return rows / warp_rows * buffers_of_warp(cols) * buffer_bytes;
}

// A stage has a's boxes and then b's.
constexpr __host__ __device__ int bytes_of_stage(int rows, int cols)
{
    return (rows + cols) / box_side * box_bytes;
}

// Slots in shared memory that some warps fill and others use in the same order, and one warp's position among them. A
// slot has two mbarriers, which follow the last slot.
class Ring
{
public:
    static constexpr __host__ __device__ int bytes(int slot_bytes, int slots)
    {
        return slots * (slot_bytes + 2 * Mbarrier::bytes);
    }

    __device__ Ring(unsigned first, int slot_bytes, int slots) : first_(first), slot_bytes_(slot_bytes), slots_(slots)
    {
    }

    // One warp must call this before any other use, with the number of warps that fill a slot and that use it.
    __device__ void make_mbarriers(int fillers, int users) const
    {
        for (int i = lane_of_thread(); i < 2 * slots_; i += warp_threads)
            Mbarrier{full().address + i * Mbarrier::bytes}.make(i % 2 == 0 ? fillers : users);
        fence_shared_writes();
    }

    __device__ int slot_bytes() const { return slot_bytes_; }
    __device__ unsigned slot() const { return first_ + at_ * slot_bytes_; }
    __device__ Mbarrier full() const { return {first_ + slots_ * slot_bytes_ + 2 * at_ * Mbarrier::bytes}; }
    __device__ Mbarrier empty() const { return {full().address + Mbarrier::bytes}; }

    __device__ void await_full() const { full().wait(parity_); }
    __device__ void await_empty() const { empty().wait(parity_ ^ 1); }

    __device__ void advance()
    {
        if (++at_ == slots_) {
            at_ = 0;
            parity_ ^= 1;
        }
    }

private:
    unsigned first_;
    int slot_bytes_, slots_;
    int at_ = 0;
    unsigned parity_ = 0; // Of the number of times round the ring.
};

// A whole warp's arrival.
__device__ inline void arrive_as_warp(Mbarrier barrier)
{
    __syncwarp();
    if (lane_of_thread() == 0)
        barrier.arrive();
}

// From the first multiple of `box_alignment` on, shared memory has the buffers, the ring of stages and the ring of
// tiles.
constexpr int box_alignment = 1024, tiles_ahead = 8;
