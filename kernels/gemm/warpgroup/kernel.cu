// The warpgroup kernel: large products of f16 or bf16 on Hopper, with wgmma and TMA. Each element of c is one chain of
// MMAs in ascending k, so it has the bits of the tiled kernel on tensor cores. This file is compiled for sm_90a alone.
//
// The grid has a block for each multiprocessor, which computes one tile of c after another. Its warps have three roles.
// The scheduler finds the tiles (scheduler.cuh). Two producers have TMA copy 64 steps of a and of b at a time into a
// ring of stages. One or two consumer warpgroups each multiply those into the sums of 64 rows, and then write them
// (epilogue.cuh). Meanwhile the producers fill the ring for the next tile.
//
// A product with few rows gets narrow tiles and a long ring, so that all the multiprocessors stream b without a split.
//
// There are no clusters. Neighbouring blocks load the same part of b at the same time, and L2 serves that so well that
// multicasting it gains under 2% on aligned rows.
#include "kernels/common/driver_call.h"
#include "kernels/common/indices.cuh"
#include "kernels/gemm/warpgroup/epilogue.cuh"
#include "kernels/gemm/warpgroup/scheduler.cuh"

namespace
{

constexpr int most_threads = 3 * warpgroup_threads;

// ---- The producers ----

// One warp loads a, and another b. Rows that are lines follow one another in a stage, so one copy takes them all. Rows
// that are steps need a copy for each 64 lines.
//
// TMA writes zeros more slowly than it copies. So where the operand has fewer lines than the tile, the others are left
// as they are. They reach only sums that are never written.
template <bool IsA>
__device__ void produce(const WarpgroupParams &p, Ring tiles, Ring stages)
{
    const TensorMap &map = IsA ? p.a : p.b;
    const bool along_k = IsA ? p.job.form.op_a == CUMAT_NO_TRANS : p.job.form.op_b == CUMAT_TRANS;
    const auto all_lines = static_cast<int>(IsA ? p.job.c.rows : p.job.c.cols);
    for (Tile tile = {}; take_tile(tiles, tile);) {
        const int first_line = IsA ? tile.top : tile.left;
        const int copies = along_k ? 1 : (min(IsA ? p.rows : p.cols, all_lines - first_line) + box_side - 1) / box_side;
        int item = IsA ? tile.a_item : tile.b_item;
#pragma unroll 1
        for (int step = 0, k = tile.first_k; step < tile.steps; step++, stages.advance()) {
            stages.await_empty();
            if (is_elected()) {
                const unsigned to = stages.slot() + (IsA ? 0 : p.rows * box_row_bytes);
                stages.full().arrive_expecting(copies * map.box_rows * box_row_bytes);
#pragma unroll 1
                for (int i = 0, line = first_line; i < copies; i++, line += box_side)
                    map.start_load(to + i * box_bytes, item, along_k ? line : k, along_k ? k : line, stages.full());
            }
            k += box_side;
            if (k >= p.term_k)
                k = 0, item++;
        }
    }
}

// ---- The consumers ----

// The last step of a sum over a group has rows of the next group too, in every box. All the consumers must call this.
__device__ void clear_rows_from(const Ring &stages, int first_row)
{
    const int consumer_threads = static_cast<int>(blockDim.x) - warpgroup_threads;
    for (int at = static_cast<int>(threadIdx.x) * VECTOR_BYTES; at < stages.slot_bytes();
         at += consumer_threads * VECTOR_BYTES) {
        if (at % box_bytes >= first_row * box_row_bytes)
            in_shared<Words<VECTOR_BYTES>>(stages.slot() + at) = {};
    }
    fence_shared_writes();
    asm volatile("bar.sync 1, %0;" ::"r"(consumer_threads) : "memory");
}

// A stage is released once the next one's instructions have started, so the tensor cores never wait.
template <class T, bool AAlongK, bool BAlongK, int Sums>
__device__ void multiply(const WarpgroupParams &p, const Tile &tile, int consumer, Ring &stages, float (&sums)[Sums])
{
    Mbarrier previous = {};
#pragma unroll 1
    for (int step = 0; step < tile.steps; step++, stages.advance()) {
        stages.await_full();
        if (!AAlongK && !BAlongK && step + 1 == tile.steps && tile.last_k > 0)
            clear_rows_from(stages, tile.last_k);
        start_multiplying<T, AAlongK, BAlongK>(sums, stages.slot() + consumer * box_bytes,
                                               stages.slot() + p.rows * box_row_bytes);
        await_multiplying<1>();
        if (step > 0)
            arrive_as_warp(previous);
        previous = stages.empty();
    }
    await_multiplying<0>();
    if (tile.steps > 0)
        arrive_as_warp(previous);
}

// The type and the transposes change only this loop, so one kernel has all eight.
template <class T, int Sums>
__device__ void multiply_in(const WarpgroupParams &p, const Tile &tile, int consumer, Ring &stages, float (&sums)[Sums])
{
    const bool b_along_k = p.job.form.op_b == CUMAT_TRANS;
    if (p.job.form.op_a == CUMAT_NO_TRANS && b_along_k)
        multiply<T, true, true>(p, tile, consumer, stages, sums);
    else if (p.job.form.op_a == CUMAT_NO_TRANS)
        multiply<T, true, false>(p, tile, consumer, stages, sums);
    else if (b_along_k)
        multiply<T, false, true>(p, tile, consumer, stages, sums);
    else
        multiply<T, false, false>(p, tile, consumer, stages, sums);
}

// A consumer whose rows are all outside c leaves the tensor cores to the other.
__device__ void pass_over(const Tile &tile, Ring &stages)
{
    for (int step = 0; step < tile.steps; step++, stages.advance()) {
        stages.await_full();
        arrive_as_warp(stages.empty());
    }
}

template <int Cols>
__device__ void consume(const WarpgroupParams &p, Ring tiles, Ring stages, unsigned buffers, int warp)
{
    const int consumer = warp / (warpgroup_threads / warp_threads);
    TileWriter<Cols> writer(p, buffers, warp);
    for (Tile tile = {}; take_tile(tiles, tile);) {
        if (tile.top + consumer * box_side >= tile.end_row && tile.last_k == 0) {
            pass_over(tile, stages);
            continue;
        }
        writer.prefetch(tile);
        float sums[Cols / 2] = {};
        pin(sums);
        if (p.job.form.type == CUMAT_F16)
            multiply_in<f16>(p, tile, consumer, stages, sums);
        else
            multiply_in<bf16>(p, tile, consumer, stages, sums);
        pin(sums);
        writer.write(tile, sums);
    }
    writer.finish();
}

// ---- The kernel ----

// The blocks share this check, and one warp of each must call it.
__device__ bool has_bad_offset(const index_list &offsets)
{
    bool is_any_bad = false;
    for (int64_t i = blockIdx.x * warp_threads + lane_of_thread(); i < offsets.length; i += gridDim.x * warp_threads)
        is_any_bad |= is_bad_at(&offsets, 0, i);
    return is_any_bad;
}

// The last warpgroup has the warps that do not multiply, and hands most of its registers to the consumers.
template <int Cols>
__global__ void __launch_bounds__(most_threads, 1) warpgroup_gemm_kernel(const __grid_constant__ WarpgroupParams p)
{
    enum { SCHEDULER, A_PRODUCER, B_PRODUCER, CHECKER };
    const int warp = __shfl_sync(whole_warp, static_cast<int>(threadIdx.x) / warp_threads, 0);
    const int consumer_warps = p.rows / warp_rows, role = warp - consumer_warps;
    const unsigned buffers = (shared_window() + box_alignment - 1) / box_alignment * box_alignment;
    const Ring stages(buffers + bytes_of_buffers(p.rows, Cols), bytes_of_stage(p.rows, Cols), p.stages);
    const Ring tiles(stages.slot() + Ring::bytes(stages.slot_bytes(), p.stages), sizeof(Tile), tiles_ahead);
    if (role == SCHEDULER)
        tiles.make_mbarriers(1, consumer_warps + 2);
    if (role == CHECKER)
        stages.make_mbarriers(2, consumer_warps);
    // If the map is chosen at run time, the assembler of CUDA 12.4 gives the prefetch a wrong address.
    if (role == A_PRODUCER) {
        p.a.prefetch();
        p.b.prefetch();
    }
    __syncthreads();
    pdl_launch_dependents();
    pdl_wait();
    if (role < 0) {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 224;");
        consume<Cols>(p, tiles, stages, buffers, warp);
        return;
    }
    asm volatile("setmaxnreg.dec.sync.aligned.u32 56;");
    if (role == SCHEDULER)
        Scheduler(p).run(tiles);
    else if (role == A_PRODUCER)
        produce<true>(p, tiles, stages);
    else if (role == B_PRODUCER)
        produce<false>(p, tiles, stages);
    else if (p.job.is_grouped)
        report_if(has_bad_offset(p.job.offsets.list), p.job.offsets);
}

// ---- The launcher ----

bool is_interleaved(const span &s)
{
    return s.batch_stride != 0 && s.batch_stride < s.row_stride;
}

cudaError_t make_map(TensorMap &map, const span &s, int box_rows)
{
    static const auto encode = [] {
        decltype(&cuTensorMapEncodeTiled) function = nullptr;
        find_driver_call("cuTensorMapEncodeTiled", static_cast<void *>(&function));
        return function;
    }();
    map.box_rows = box_rows;
    map.is_interleaved = is_interleaved(s);
    map.is_one_item = s.batch_stride == 0;
    const int64_t size = cumat_type_size(s.type);
    const int64_t row_bytes = round_up(s.row_stride * size, VECTOR_BYTES); // A single row may have any length.
    const int row_axis = map.is_interleaved ? 2 : 1, item_axis = 3 - row_axis;
    cuuint64_t lengths[3] = {static_cast<cuuint64_t>(s.cols)}, strides[3] = {};
    cuuint32_t box[3] = {static_cast<cuuint32_t>(box_row_bytes / size), 1, 1};
    const cuuint32_t steps[3] = {1, 1, 1};
    lengths[row_axis] = s.rows;
    strides[row_axis] = row_bytes;
    box[row_axis] = box_rows;
    lengths[item_axis] = map.is_one_item ? 1 : s.count;
    strides[item_axis] = map.is_one_item ? s.rows * row_bytes : s.batch_stride * size;
    const bool is_made =
        encode &&
        encode(&map.descriptor, size == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_UINT32, 3, s.data,
               lengths, strides + 1, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
               CU_TENSOR_MAP_L2_PROMOTION_L2_256B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS;
    return is_made ? cudaSuccess : cudaErrorInvalidValue;
}

int rows_in_copy(const span &s, bool rows_run_along_k, int lines)
{
    return rows_run_along_k ? static_cast<int>(min_i64(s.rows, lines)) : box_side;
}

bool only_scales(const warpgroup_job &job)
{
    return job.form.beta == 0 && !job.epilogue.bias.data && !job.epilogue.pre_activation.data &&
           job.epilogue.activation == CUMAT_ACTIVATION_NONE;
}

} // namespace

// cuTensorMapEncodeTiled wants each axis to include the one before it.
bool tma_can_address(span s)
{
    constexpr int64_t most_bytes = int64_t{1} << 39;
    const int64_t size = cumat_type_size(s.type);
    const bool is_one_item = s.batch_stride == 0;
    const bool is_nested = is_interleaved(s)
                               ? s.batch_stride >= s.cols && s.row_stride >= s.count * s.batch_stride
                               : s.row_stride >= s.cols && (is_one_item || s.batch_stride >= s.rows * s.row_stride);
    return has_aligned_rows(s, VECTOR_BYTES / size) && is_nested && !is_empty(s) &&
           max_i64(max_i64(s.rows, s.cols), s.count) < WARPGROUP_SIZE_LIMIT && extent_of(s) * size < most_bytes;
}

cudaError_t launch_warpgroup_gemm(launch_site site, const warpgroup_job *job, int tile_rows, int tile_cols)
{
    const int fixed_bytes =
        box_alignment + bytes_of_buffers(tile_rows, tile_cols) + Ring::bytes(sizeof(Tile), tiles_ahead);
    const int stage_bytes = Ring::bytes(bytes_of_stage(tile_rows, tile_cols), 1);
    WarpgroupParams p = {};
    p.job = *job;
    p.rows = tile_rows;
    p.cols = tile_cols;
    p.stages = (site.card->shared_bytes - fixed_bytes) / stage_bytes;
    p.stores_boxes = only_scales(*job) && access_bytes(job->c) == VECTOR_BYTES && tma_can_address(job->c);
    p.term_k = static_cast<int>(op_cols(job->a, job->form.op_a));
    p.steps_in_term = static_cast<int>(ceil_div(p.term_k, box_side));
    p.steps_in_split = static_cast<int>(ceil_div(job->splits.length, box_side));
    p.tiles_down = static_cast<int>(ceil_div(job->c.rows, tile_rows));
    p.tiles_across = static_cast<int>(ceil_div(job->c.cols, tile_cols));
    CUDA_TRY(make_map(p.a, job->a, rows_in_copy(job->a, job->form.op_a == CUMAT_NO_TRANS, tile_rows)));
    CUDA_TRY(make_map(p.b, job->b, rows_in_copy(job->b, job->form.op_b == CUMAT_TRANS, tile_cols)));
    if (p.stores_boxes)
        CUDA_TRY(make_map(p.c, job->c, warp_rows));

    // Each group of rows may end in a tile of its own.
    const int64_t down = p.tiles_down + (cuts_rows(job) ? job->offsets.list.length : 0);
    Grid grid = {min_i64(job->c.count * down * p.tiles_across, site.card->multiprocessors),
                 dim3((tile_rows / box_side + 1) * warpgroup_threads), fixed_bytes + p.stages * stage_bytes};
    grid.use_pdl = true;
    constexpr decltype(&warpgroup_gemm_kernel<64>) kernels[] = {warpgroup_gemm_kernel<64>, warpgroup_gemm_kernel<128>,
                                                                warpgroup_gemm_kernel<192>, warpgroup_gemm_kernel<256>};
    return launch(site, grid, kernels[tile_cols / box_side - 1], p);
}
