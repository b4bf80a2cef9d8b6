// Which tiles a block of the warpgroup kernel computes.
//
// The tiles of all the outputs are numbered in one sequence, and the blocks take them in turn. Finding one takes
// several divisions, and in a grouped product a search of the offsets. So one warp does that ahead of the others.
#pragma once

#include "kernels/gemm/warpgroup/params.cuh"

class Scheduler
{
public:
    __device__ explicit Scheduler(const WarpgroupParams &p) : p_(p) {}

    // Passes all the block's tiles to the ring. The whole warp must call it.
    __device__ void run(Ring tiles)
    {
        for (bool exists = true; exists; tile_ += gridDim.x, tiles.advance()) {
            Tile tile = {};
            exists = cuts_rows(&p_.job) ? find_in_groups(tile) : find_in_outputs(tile);
            tile.steps = exists ? tile.steps : -1;
            tiles.await_empty();
            if (lane_of_thread() == 0)
                in_shared<Tile>(tiles.slot()) = tile;
            arrive_as_warp(tiles.full());
        }
    }

private:
    // Tiles that run at the same time should share their operands through L2. So they go down a panel of this many
    // before they go across it.
    static constexpr unsigned panel_tiles = 16;

    // For tile `number` of an output that has the rows [first_row, end_row), and `down` tiles down.
    __device__ void place(Tile &tile, unsigned number, unsigned down, int first_row, int end_row) const
    {
        const unsigned above = number / (panel_tiles * p_.tiles_across) * panel_tiles;
        const unsigned in_panel = number - above * p_.tiles_across;
        const unsigned height = min(panel_tiles, down - above);
        tile.top = first_row + static_cast<int>(above + in_panel % height) * p_.rows;
        tile.left = static_cast<int>(in_panel / height) * p_.cols;
        tile.end_row = end_row;
    }

    // Each item of c is an output: one split of a product, or the sum over a group.
    __device__ bool find_in_outputs(Tile &tile) const
    {
        const warpgroup_job &job = p_.job;
        const unsigned in_output = p_.tiles_down * p_.tiles_across;
        if (tile_ >= job.c.count * in_output)
            return false;
        tile.c_item = static_cast<int>(static_cast<unsigned>(tile_) / in_output);
        place(tile, static_cast<unsigned>(tile_) - tile.c_item * in_output, p_.tiles_down, 0,
              static_cast<int>(job.c.rows));
        if (job.is_grouped) {
            const position_range rows = positions_of_group(&job.offsets.list, tile.c_item);
            const auto k = static_cast<int>(rows.end - rows.first);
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
        return true;
    }

    // The outputs are the products of spec/grouped.h's first form. The warp has a window on 32 of those, which moves on
    // until it holds the tile.
    __device__ bool find_in_groups(Tile &tile)
    {
        const index_list &offsets = p_.job.offsets.list;
        unsigned past_it = 0;
        while ((past_it = __ballot_sync(whole_warp, end_tile_ > tile_)) == 0) {
            if (window_ + warp_threads > offsets.length)
                return false;
            move_window();
        }
        const int lane = __ffs(static_cast<int>(past_it)) - 1;
        const int first_row = __shfl_sync(whole_warp, first_row_, lane);
        const int end_row = __shfl_sync(whole_warp, end_row_, lane);
        const int down = tiles_down(first_row, end_row);
        const int64_t first_tile = __shfl_sync(whole_warp, end_tile_, lane) - down * p_.tiles_across;
        place(tile, static_cast<unsigned>(tile_ - first_tile), down, first_row, end_row);
        tile.b_item = window_ + lane - 1;
        tile.steps = is_group(&offsets, window_ + lane) ? p_.steps_in_term : 0;
        return true;
    }

    __device__ int tiles_down(int first_row, int end_row) const
    {
        return (end_row - first_row + p_.rows - 1) / p_.rows;
    }

    __device__ void move_window()
    {
        window_ += warp_threads;
        const position_range rows = rows_to_write(&p_.job.offsets.list, p_.job.form.beta, window_ + lane_of_thread());
        first_row_ = static_cast<int>(rows.first);
        end_row_ = static_cast<int>(rows.end);
        int64_t tiles = tiles_down(first_row_, end_row_) * p_.tiles_across;
        for (int distance = 1; distance < warp_threads; distance *= 2) {
            const int64_t before = __shfl_up_sync(whole_warp, tiles, distance);
            tiles += lane_of_thread() >= distance ? before : 0;
        }
        end_tile_ = __shfl_sync(whole_warp, end_tile_, warp_threads - 1) + tiles;
    }

    const WarpgroupParams &p_;
    int64_t tile_ = blockIdx.x;

    // The window's first product, and this lane's own product: its rows, and the number after its last tile.
    int window_ = -warp_threads;
    int first_row_ = 0, end_row_ = 0;
    int64_t end_tile_ = 0;
};

// Takes the block's next tile from the ring, and returns whether there was one. The whole warp must call it.
__device__ inline bool take_tile(Ring &tiles, Tile &tile)
{
    tiles.await_full();
    tile = in_shared<Tile>(tiles.slot());
    arrive_as_warp(tiles.empty());
    tiles.advance();
    // The shuffle tells the compiler that all lanes go the same way.
    tile.steps = __shfl_sync(whole_warp, tile.steps, 0);
    return tile.steps >= 0;
}
