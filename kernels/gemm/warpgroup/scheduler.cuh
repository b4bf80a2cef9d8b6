// Which tiles a block of the warpgroup kernel computes.
//
// The patches of all the outputs are numbered in one sequence, and the clusters take them in turn. Every warp works out
// its block's tiles for itself, so the producers can run ahead into the next tile without telling anyone.
#pragma once

#include "kernels/gemm/warpgroup/params.cuh"

struct Tile {
    int a_item, b_item, c_item;
    int top, left;
    int end_row; // The tile writes no row of c from this one on.
    int first_k, steps;
    int last_k; // If not 0, only so many values of the last step are the product's, and the others are not zeros.
};

class Scheduler
{
public:
    __device__ explicit Scheduler(const WarpgroupParams &p)
        : p_(p), cluster_size_(p.tiling.cluster_rows * p.tiling.cluster_cols), patch_(blockIdx.x / cluster_size_)
    {
    }

    // Returns false if there is none. The whole warp must call it.
    __device__ bool next(Tile &tile)
    {
        const bool exists = cuts_rows(&p_.job) ? find_in_groups(tile) : find_in_outputs(tile);
        patch_ += gridDim.x / cluster_size_;
        return exists;
    }

private:
    // Patches that run at the same time should share their operands through L2. So they go down a panel of this many
    // rows before they go across it.
    static constexpr int panel_rows = 2048;

    // For patch `number` of an output that has the rows [first_row, end_row), and `down` patches down.
    __device__ void place(Tile &tile, unsigned number, unsigned down, int first_row, int end_row) const
    {
        const unsigned usual_height = panel_rows / p_.patch_rows;
        const unsigned above = number / (usual_height * p_.patches_across) * usual_height;
        const unsigned in_panel = number - above * p_.patches_across;
        const unsigned height = min(usual_height, down - above);
        const int rank = rank_in_cluster();
        tile.top = first_row + static_cast<int>(above + in_panel % height) * p_.patch_rows +
                   rank % p_.tiling.cluster_rows * p_.tiling.rows;
        tile.left =
            static_cast<int>(in_panel / height) * p_.patch_cols + rank / p_.tiling.cluster_rows * p_.tiling.cols;
        tile.end_row = end_row;
    }

    // Each item of c is an output: one split of a product, or the sum over a group.
    __device__ bool find_in_outputs(Tile &tile) const
    {
        const warpgroup_job &job = p_.job;
        const unsigned in_output = p_.patches_down * p_.patches_across;
        if (patch_ >= job.c.count * in_output)
            return false;
        tile.c_item = static_cast<int>(static_cast<unsigned>(patch_) / in_output);
        place(tile, static_cast<unsigned>(patch_) - tile.c_item * in_output, p_.patches_down, 0,
              static_cast<int>(job.c.rows));
        if (job.is_grouped) {
            const position_range rows = positions_of_group(&job.offsets.list, tile.c_item);
            const auto k = static_cast<int>(rows.end - rows.first);
            tile.a_item = tile.b_item = 0;
            tile.first_k = static_cast<int>(rows.first);
            tile.steps = (k + box_side - 1) / box_side;
            tile.last_k = k % box_side;
            return true;
        }
        const auto splits = static_cast<int>(job.splits.count), terms = static_cast<int>(job.terms);
        const int first_step = static_cast<int>(job.splits.first / box_side) + tile.c_item % splits * p_.steps_in_split;
        tile.a_item = tile.b_item = tile.c_item / splits * terms + first_step / p_.steps_in_term;
        tile.first_k = first_step % p_.steps_in_term * box_side;
        tile.steps = min(p_.steps_in_split, terms * p_.steps_in_term - first_step);
        tile.last_k = 0;
        return true;
    }

    // The outputs are the products of spec/grouped.h's first form. The warp has a window on 32 of those, which moves on
    // until it holds the patch.
    __device__ bool find_in_groups(Tile &tile)
    {
        const index_list &offsets = p_.job.offsets.list;
        unsigned past_it = 0;
        while ((past_it = __ballot_sync(whole_warp, end_patch_ > patch_)) == 0) {
            if (window_ + warp_threads > offsets.length)
                return false;
            move_window();
        }
        const int lane = __ffs(static_cast<int>(past_it)) - 1;
        const int first_row = __shfl_sync(whole_warp, first_row_, lane);
        const int end_row = __shfl_sync(whole_warp, end_row_, lane);
        const int down = patches_down(first_row, end_row);
        const int64_t first_patch = __shfl_sync(whole_warp, end_patch_, lane) - down * p_.patches_across;
        place(tile, static_cast<unsigned>(patch_ - first_patch), down, first_row, end_row);
        tile.a_item = tile.c_item = tile.first_k = tile.last_k = 0;
        tile.b_item = window_ + lane - 1;
        tile.steps = is_group(&offsets, window_ + lane) ? p_.steps_in_term : 0;
        return true;
    }

    __device__ int patches_down(int first_row, int end_row) const
    {
        return (end_row - first_row + p_.patch_rows - 1) / p_.patch_rows;
    }

    __device__ void move_window()
    {
        window_ += warp_threads;
        const position_range rows = rows_to_write(&p_.job.offsets.list, p_.job.form.beta, window_ + lane_of_thread());
        first_row_ = static_cast<int>(rows.first);
        end_row_ = static_cast<int>(rows.end);
        int64_t patches = patches_down(first_row_, end_row_) * p_.patches_across;
        for (int distance = 1; distance < warp_threads; distance *= 2) {
            const int64_t before = __shfl_up_sync(whole_warp, patches, distance);
            patches += lane_of_thread() >= distance ? before : 0;
        }
        end_patch_ = __shfl_sync(whole_warp, end_patch_, warp_threads - 1) + patches;
    }

    const WarpgroupParams &p_;
    unsigned cluster_size_;
    int64_t patch_;

    // The window's first product, and this lane's own product: its rows, and the number after its last patch.
    int window_ = -warp_threads;
    int first_row_ = 0, end_row_ = 0;
    int64_t end_patch_ = 0;
};
