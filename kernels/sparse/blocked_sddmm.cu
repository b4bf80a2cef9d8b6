// SDDMM for a pattern that is a few percent full. The kernel of sddmm.cu reads a line of b from L2 for every entry, and
// that sets its speed.
//
// Here a block keeps a range of b's lines in shared memory, and takes all the entries in those columns from its share
// of the rows. A group of lanes computes up to eight entries of one row together, so that they share the loads of the
// row's line of a. If one range has too many of the entries, the blocks share the slots evenly instead.
#include "kernels/common/async_copy.cuh"
#include "kernels/sparse/sddmm_ranges.cuh"
#include "kernels/sparse/tuning.h"

namespace
{

constexpr int groups = sampling_threads / SDDMM_PARTIALS; // A group has a lane for each partial.
constexpr int together = SDDMM_PARTIALS;                  // So each lane ends with the sum of one entry.
constexpr int static_bytes = bytes_of_tasks<together>;

// Block (x, y) has lines [x * lines, (x + 1) * lines) of b, and every gridDim.y-th row.
struct Blocking {
    int64_t ranges, shares;
    int lines;

    // There are as many blocks as fill whole waves, or the part of one that is left.
    Blocking(const card *on, const sddmm_job &p, int64_t most_lines)
    {
        const int64_t fewest_ranges = ceil_div(p.b.lines, most_lines);
        shares = max_i64(min_i64(on->multiprocessors / fewest_ranges, ceil_div(p.pattern.rows, groups)), 1);
        lines = static_cast<int>(ceil_div(p.b.lines, round_up(fewest_ranges * shares, on->multiprocessors) / shares));
        ranges = ceil_div(p.b.lines, lines);
    }
};

// Adds `Vectors` of this lane's vectors of a line of a, from `offset` bytes on, to the chains of `count` entries.
template <int Vectors, class T>
__device__ void add_vectors(T (&chains)[together], int count, const char *a, const unsigned (&lines)[together],
                            int offset)
{
    using Values = Pack<T, vector_length<T>>;
    constexpr int step = SDDMM_PARTIALS * VECTOR_BYTES;
    Values x[Vectors];
#pragma unroll
    for (int v = 0; v < Vectors; v++)
        x[v] = in_global<Values>(a + offset + v * step);
#pragma unroll
    for (int e = 0; e < together && e < count; e++) {
#pragma unroll
        for (int v = 0; v < Vectors; v++) {
            const Values y = in_shared<Values>(lines[e] + offset + v * step);
#pragma unroll
            for (int i = 0; i < vector_length<T>; i++)
                chains[e] = fma(x[v].at[i], y.at[i], chains[e]);
        }
    }
}

template <class T>
__device__ void start_staging(const line_span &b, int64_t first_line, int lines)
{
    const int line_bytes = static_cast<int>(b.width * sizeof(T));
    for (int line = static_cast<int>(threadIdx.x) / warp_threads; line < lines;
         line += sampling_threads / warp_threads) {
        const auto *from = reinterpret_cast<const char *>(element_of<T>(b, 0, first_line + line, 0));
        for (int at = lane_of_thread() * VECTOR_BYTES; at < line_bytes; at += warp_threads * VECTOR_BYTES)
            start_copy<VECTOR_BYTES>(shared_window() + line * line_bytes + at, from + at);
    }
    end_copy_group();
}

// The whole warp must call it.
template <class T>
__device__ void run_task(const sddmm_job &p, int64_t row, unsigned first_slot, unsigned end_slot, int64_t first_line)
{
    constexpr int burst = 4, step = SDDMM_PARTIALS * VECTOR_BYTES;
    const int member = lane_of_thread() % SDDMM_PARTIALS;
    const int line_bytes = static_cast<int>(p.b.width * sizeof(T));
    const auto *a = reinterpret_cast<const char *>(element_of<T>(p.a, 0, row, 0));
    const unsigned slot = first_slot + member;
    const int32_t col = slot < end_slot ? p.pattern.col[slot] : -1;
    const auto count = static_cast<int>(min(end_slot - first_slot, unsigned{together}));
    const unsigned own_line = shared_window() + static_cast<unsigned>(col - first_line) * line_bytes;
    unsigned lines[together];
#pragma unroll
    for (int e = 0; e < together; e++)
        lines[e] = __shfl_sync(whole_warp, own_line, e, SDDMM_PARTIALS);
    T chains[together] = {};
    int offset = count > 0 ? member * VECTOR_BYTES : line_bytes;
#pragma unroll 1
    for (; offset + (burst - 1) * step < line_bytes; offset += burst * step)
        add_vectors<burst>(chains, count, a, lines, offset);
#pragma unroll 1
    for (; offset < line_bytes; offset += step)
        add_vectors<1>(chains, count, a, lines, offset);
    const T sum = add_partials<together>(chains);
    if (slot < end_slot)
        store_sample(p, row, slot, true, sum);
}

template <class T>
__global__ void __launch_bounds__(sampling_threads, 1)
    blocked_sddmm_kernel(const __grid_constant__ sddmm_job p, const int lines, const float max_fraction)
{
    __shared__ SampleTasks<together> tasks;
    const int64_t first_line = int64_t{blockIdx.x} * lines;
    start_staging<T>(p.b, first_line, static_cast<int>(min(p.b.lines - first_line, int64_t{lines})));
    if (has_crowded_range(p.pattern, lines, max_fraction, tasks.before)) {
        await_copy_groups<0>(); // No copy to shared memory may outlive the block.
        sample_without_ranges<T>(p);
        return;
    }
    for (int64_t top = blockIdx.y; top < p.pattern.rows; top += int64_t{sampling_threads} * gridDim.y) {
        tasks.find(p.pattern, top + int64_t{threadIdx.x} * gridDim.y, first_line, first_line + lines);
        await_copy_groups<0>();
        __syncthreads();
#pragma unroll 1
        for (unsigned number = threadIdx.x / SDDMM_PARTIALS; __any_sync(whole_warp, number < tasks.count);
             number += groups) {
            const auto task = tasks[number];
            run_task<T>(p, top + int64_t{task.row} * gridDim.y, task.first, task.end, first_line);
        }
    }
    scale_padding<T>(p);
}

int64_t most_lines(const card *on, const sddmm_job &p)
{
    return (on->shared_bytes - static_bytes) / (p.b.width * cumat_type_size(p.b.type));
}

} // namespace

bool blocked_sddmm_pays(const card *on, const sddmm_job *p)
{
    if (!is_wide(p->a) || !is_wide(p->b) || most_lines(on, *p) == 0)
        return false;
    const auto ranges = static_cast<double>(Blocking(on, *p, most_lines(on, *p)).ranges);
    return mean_row_entries(p->pattern) / ranges >= SPARSE_BLOCKED_SAMPLES_FROM && p->pattern.rows >= groups;
}

cudaError_t launch_blocked_sddmm(launch_site site, const sddmm_job *p)
{
    const Blocking blocking(site.card, *p, most_lines(site.card, *p));
    Grid grid = {blocking.ranges, sampling_threads,
                 static_cast<int>(blocking.lines * p->b.width * cumat_type_size(p->b.type))};
    grid.static_shared_bytes = static_bytes;
    grid.layers = static_cast<unsigned>(blocking.shares);
    const float max_fraction =
        max_fraction_of_range(site.card, blocking.ranges, blocking.shares, SPARSE_BLOCKED_SAMPLES_UP_TO_IMBALANCE);
    return with_floating_type(p->c.type, [&](auto element) {
        return launch(site, grid, blocked_sddmm_kernel<decltype(element)>, *p, blocking.lines, max_fraction);
    });
}
