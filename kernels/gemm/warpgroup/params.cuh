// What the warpgroup kernel is launched with, and how it lays out its shared memory.
#pragma once

#include "kernels/gemm/launchers.h"
#include "kernels/gemm/warpgroup/wgmma.cuh"

struct WarpgroupParams {
    TensorMap a, b, c;
    warpgroup_job job;
    warpgroup_tiling tiling;
    int stages;
    bool stores_boxes; // The epilogue only scales the sums, and TMA can write c.

    // A step is the 64 values of k that one stage holds.
    int term_k, steps_in_term, steps_in_split;

    // A cluster's tiles together are a patch of an output.
    int patch_rows, patch_cols, patches_down, patches_across;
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

// From the first multiple of `box_alignment` on, shared memory has the buffers, the stages, and then two mbarriers for
// each stage.
constexpr int box_alignment = 1024;

// The stages as a ring, and one thread's position in it. The producers fill a stage once it is empty, and the
// consumers multiply it once it is full.
class Ring
{
public:
    __device__ Ring(const WarpgroupParams &p, unsigned first)
        : first_(first), stage_bytes_(bytes_of_stage(p.tiling.rows, p.tiling.cols)), stages_(p.stages)
    {
    }

    __device__ int stage_bytes() const { return stage_bytes_; }
    __device__ unsigned stage() const { return first_ + at_ * stage_bytes_; }
    __device__ Mbarrier full() const { return {first_ + stages_ * stage_bytes_ + 2 * at_ * Mbarrier::bytes}; }
    __device__ Mbarrier empty() const { return {full().address + Mbarrier::bytes}; }

    __device__ void await_full() const { full().wait(parity_); }
    __device__ void await_empty() const { empty().wait(parity_ ^ 1); }

    __device__ void advance()
    {
        if (++at_ == stages_) {
            at_ = 0;
            parity_ ^= 1;
        }
    }

private:
    unsigned first_;
    int stage_bytes_, stages_;
    int at_ = 0;
    unsigned parity_ = 0; // Of the number of times round the ring.
};
