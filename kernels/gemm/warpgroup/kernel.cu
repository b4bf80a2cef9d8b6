// The warpgroup kernel: large products of f16 or bf16 on Hopper, with wgmma and TMA. Each element of c is one chain of
// MMAs in ascending k, so it has the bits of the tiled kernel on tensor cores. This file is compiled for sm_90a alone.
//
// The grid has a block for each multiprocessor, which computes one tile of c after another (scheduler.cuh). Its warps
// have two roles. Two warps, the producers, have TMA copy 64 steps of a and b at a time into a ring of stages. One or
// two consumer warpgroups each multiply those into the sums of 64 rows, and then write them (epilogue.cuh). Meanwhile
// the producers fill the ring for the next tile.
//
// At full speed the tensor cores need more bytes than L2 can deliver. So neighbouring tiles form a cluster, and each of
// its blocks loads only a share of the operand that they have in common, and multicasts it.
//
// A product with few rows gets narrow tiles and a long ring, so that all the multiprocessors stream b without a split.
#include "kernels/common/driver_call.h"
#include "kernels/common/indices.cuh"
#include "kernels/gemm/warpgroup/epilogue.cuh"

namespace
{

constexpr int most_threads = 3 * warpgroup_threads;

// ---- The producers ----

// The rows of the operand's tensor map's boxes. Rows that are lines follow one another in a stage, so one copy takes
// all of a block's share. Rows that are steps need a copy for each 64 lines.
constexpr __host__ __device__ int rows_in_copy(bool rows_run_along_k, int lines, int sharers)
{
    return (rows_run_along_k ? lines : box_side) / sharers;
}

// One warp loads a, and another b. `sharers` blocks of the cluster have that operand in common.
template <bool IsA>
__device__ void produce(const WarpgroupParams &p, Ring ring)
{
    const warpgroup_tiling &t = p.tiling;
    const TensorMap &map = IsA ? p.a : p.b;
    const bool along_k = IsA ? p.job.form.op_a == CUMAT_NO_TRANS : p.job.form.op_b == CUMAT_TRANS;
    const int lines = IsA ? t.rows : t.cols, sharers = IsA ? t.cluster_cols : t.cluster_rows;
    const int rank_stride = IsA ? t.cluster_rows : 1, position = rank_in_cluster() / rank_stride % sharers;
    const int first_row = position * rows_in_copy(along_k, lines, sharers);
    const int offset = ((IsA ? 0 : t.rows) + first_row) * box_row_bytes;
    uint16_t ranks = 0;
    for (int i = 0; i < sharers; i++)
        ranks |= 1U << (rank_in_cluster() + (i - position) * rank_stride);

    Scheduler scheduler(p);
    for (Tile tile = {}; scheduler.next(tile);) {
        const int first_line = IsA ? tile.top : tile.left;
        int item = IsA ? tile.a_item : tile.b_item;
#pragma unroll 1
        for (int step = 0, k = tile.first_k; step < tile.steps; step++, ring.advance()) {
            ring.await_empty();
            if (is_elected()) {
                const unsigned to = ring.stage() + offset;
                ring.full().arrive_expecting(lines * box_row_bytes);
                if (along_k)
                    map.start_load(to, item, first_line + first_row, k, ring.full(), ranks);
#pragma unroll 1
                for (int line = 0; !along_k && line < lines; line += box_side)
                    map.start_load(to + line * box_row_bytes, item, k + first_row, first_line + line, ring.full(),
                                   ranks);
            }
            k += box_side;
            if (k >= p.term_k)
                k = 0, item++;
        }
    }
    // The block must not end while the cluster's consumers still arrive at its mbarriers.
    for (int i = 0; i < p.stages && t.cluster_rows * t.cluster_cols > 1; i++, ring.advance())
        ring.await_empty();
}

// ---- The consumers ----

// Tells every producer of the cluster that this warp has finished with a stage.
__device__ void release(const WarpgroupParams &p, Mbarrier empty)
{
    if (lane_of_thread() < p.tiling.cluster_rows * p.tiling.cluster_cols)
        empty.arrive_in_block(lane_of_thread());
}

// The last step of a sum over a group has rows of the next group too, in every box. All the consumers must call this.
__device__ void clear_rows_from(const WarpgroupParams &p, const Ring &ring, int first_row)
{
    const int consumer_threads = static_cast<int>(blockDim.x) - warpgroup_threads;
    for (int at = static_cast<int>(threadIdx.x) * VECTOR_BYTES; at < ring.stage_bytes();
         at += consumer_threads * VECTOR_BYTES) {
        if (at % box_bytes >= first_row * box_row_bytes)
            in_shared<Words<VECTOR_BYTES>>(ring.stage() + at) = {};
    }
    fence_shared_writes();
    asm volatile("bar.sync 1, %0;" ::"r"(consumer_threads) : "memory");
}

// A stage is released once the next one's instructions have started, so the tensor cores never wait.
template <class T, bool AAlongK, bool BAlongK, int Sums>
__device__ void multiply(const WarpgroupParams &p, const Tile &tile, int consumer, Ring &ring, float (&sums)[Sums])
{
    Mbarrier previous = {};
#pragma unroll 1
    for (int step = 0; step < tile.steps; step++, ring.advance()) {
        ring.await_full();
        if (!AAlongK && !BAlongK && step + 1 == tile.steps && tile.last_k > 0)
            clear_rows_from(p, ring, tile.last_k);
        start_multiplying<T, AAlongK, BAlongK>(sums, ring.stage() + consumer * box_bytes,
                                               ring.stage() + p.tiling.rows * box_row_bytes);
        await_multiplying<1>();
        if (step > 0)
            release(p, previous);
        previous = ring.empty();
    }
    await_multiplying<0>();
    if (tile.steps > 0)
        release(p, previous);
}

// The type and the transposes change only this loop, so one kernel has all eight.
template <class T, int Sums>
__device__ void multiply_in(const WarpgroupParams &p, const Tile &tile, int consumer, Ring &ring, float (&sums)[Sums])
{
    const bool b_along_k = p.job.form.op_b == CUMAT_TRANS;
    if (p.job.form.op_a == CUMAT_NO_TRANS && b_along_k)
        multiply<T, true, true>(p, tile, consumer, ring, sums);
    else if (p.job.form.op_a == CUMAT_NO_TRANS)
        multiply<T, true, false>(p, tile, consumer, ring, sums);
    else if (b_along_k)
        multiply<T, false, true>(p, tile, consumer, ring, sums);
    else
        multiply<T, false, false>(p, tile, consumer, ring, sums);
}

// A consumer whose rows are all outside c leaves the tensor cores to the other.
__device__ void pass_over(const WarpgroupParams &p, const Tile &tile, Ring &ring)
{
    for (int step = 0; step < tile.steps; step++, ring.advance()) {
        ring.await_full();
        __syncwarp();
        release(p, ring.empty());
    }
}

template <int Cols>
__device__ void consume(const WarpgroupParams &p, Ring ring, unsigned buffers, int warp)
{
    const int consumer = warp / (warpgroup_threads / warp_threads);
    TileWriter<Cols> writer(p, buffers, warp);
    Scheduler scheduler(p);
    for (Tile tile = {}; scheduler.next(tile);) {
        if (tile.top + consumer * box_side >= tile.end_row && tile.last_k == 0) {
            pass_over(p, tile, ring);
            continue;
        }
        writer.prefetch(tile);
        float sums[Cols / 2] = {};
        pin(sums);
        if (p.job.form.type == CUMAT_F16)
            multiply_in<f16>(p, tile, consumer, ring, sums);
        else
            multiply_in<bf16>(p, tile, consumer, ring, sums);
        pin(sums);
        writer.write(tile, sums);
    }
    writer.finish();
}

// ---- The kernel ----

// The blocks share this check, and one warp of each must call it.
__device__ void check_offsets(const watched_indices &offsets)
{
    for (int64_t first = blockIdx.x * warp_threads; first < offsets.list.length; first += gridDim.x * warp_threads) {
        const int64_t position = first + lane_of_thread();
        report_if(position < offsets.list.length && is_bad_at(&offsets.list, 0, position), offsets);
    }
}

// The producers are in the last warpgroup, which hands most of its registers to the consumers.
template <int Cols>
__global__ void __launch_bounds__(most_threads, 1) warpgroup_gemm_kernel(const __grid_constant__ WarpgroupParams p)
{
    const int warp = __shfl_sync(whole_warp, static_cast<int>(threadIdx.x) / warp_threads, 0);
    const int consumer_warps = p.tiling.rows / warp_rows;
    const unsigned buffers = (shared_window() + box_alignment - 1) / box_alignment * box_alignment;
    const Ring ring(p, buffers + bytes_of_buffers(p.tiling.rows, Cols));
    if (threadIdx.x == 0) {
        p.a.prefetch();
        p.b.prefetch();
        Ring each = ring;
        for (int i = 0; i < p.stages; i++, each.advance()) {
            each.full().make(2);
            each.empty().make(consumer_warps * p.tiling.cluster_rows * p.tiling.cluster_cols);
        }
    }
    publish_mbarriers();
    pdl_launch_dependents();
    pdl_wait();
    if (warp == 0 && p.job.is_grouped)
        check_offsets(p.job.offsets);
    if (warp >= consumer_warps) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        if (warp == consumer_warps)
            produce<true>(p, ring);
        else if (warp == consumer_warps + 1)
            produce<false>(p, ring);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        consume<Cols>(p, ring, buffers, warp);
    }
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
    const int64_t strides = s.batch_stride | (s.rows > 1 ? s.row_stride : 0);
    const bool is_nested = is_interleaved(s)
                               ? s.batch_stride >= s.cols && s.row_stride >= s.count * s.batch_stride
                               : s.row_stride >= s.cols && (is_one_item || s.batch_stride >= s.rows * s.row_stride);
    return (reinterpret_cast<uintptr_t>(s.data) | strides * size) % VECTOR_BYTES == 0 && is_nested && !is_empty(s) &&
           max_i64(max_i64(s.rows, s.cols), s.count) < WARPGROUP_SIZE_LIMIT && extent_of(s) * size < most_bytes;
}

extern "C" int cumat_tuning[32];
cudaError_t launch_warpgroup_gemm(launch_site site, const warpgroup_job *job, warpgroup_tiling tiling)
{
    WarpgroupParams p = {};
    p.job = *job;
    p.tiling = tiling;
    p.term_k = static_cast<int>(op_cols(job->a, job->form.op_a));
    p.steps_in_term = static_cast<int>(ceil_div(p.term_k, box_side));
    p.steps_in_split = static_cast<int>(ceil_div(job->splits.length, box_side));
    p.patch_rows = tiling.rows * tiling.cluster_rows;
    p.patch_cols = tiling.cols * tiling.cluster_cols;
    p.patches_down = static_cast<int>(ceil_div(job->c.rows, p.patch_rows));
    p.patches_across = static_cast<int>(ceil_div(job->c.cols, p.patch_cols));
    p.stores_boxes = only_scales(*job) && access_bytes(job->c) == VECTOR_BYTES && tma_can_address(job->c);
    CUDA_TRY(make_map(p.a, job->a, rows_in_copy(job->form.op_a == CUMAT_NO_TRANS, tiling.rows, tiling.cluster_cols)));
    CUDA_TRY(make_map(p.b, job->b, rows_in_copy(job->form.op_b == CUMAT_TRANS, tiling.cols, tiling.cluster_rows)));
    if (p.stores_boxes)
        CUDA_TRY(make_map(p.c, job->c, warp_rows));

    const int fixed_bytes = box_alignment + bytes_of_buffers(tiling.rows, tiling.cols);
    const int stage_bytes = bytes_of_stage(tiling.rows, tiling.cols) + 2 * Mbarrier::bytes;
    p.stages = (site.card->shared_bytes - fixed_bytes) / stage_bytes;
    if (cumat_tuning[5])
        p.stages = min_i64(p.stages, cumat_tuning[5]);

    // Each group of rows may end in a patch of its own.
    const int64_t down = p.patches_down + (cuts_rows(job) ? job->offsets.list.length : 0);
    const int cluster = tiling.cluster_rows * tiling.cluster_cols;
    Grid grid = {min_i64(job->c.count * down * p.patches_across, site.card->multiprocessors / cluster) * cluster,
                 dim3((tiling.rows / box_side + 1) * warpgroup_threads), fixed_bytes + p.stages * stage_bytes};
    grid.use_pdl = true;
    grid.cluster = cluster;
    constexpr decltype(&warpgroup_gemm_kernel<64>) kernels[] = {warpgroup_gemm_kernel<64>, warpgroup_gemm_kernel<128>,
                                                                warpgroup_gemm_kernel<192>, warpgroup_gemm_kernel<256>};
    return launch(site, grid, kernels[tiling.cols / box_side - 1], p);
}
