// Fills a sorted index from a list of any length, with a radix sort that starts at the lowest digit. Each pass is
// stable, so the positions of a line stay in order. There are only as many passes as `limit` has digits.
//
// A first kernel checks the indices, writes their lines, and counts the values of every digit. Each pass is then one
// launch, as in Adinets and Merrill's Onesweep: a block sorts a tile by the digit in shared memory, and learns how many
// entries of each value the earlier tiles have by looking back at what they publish. CUB's version is made for lists
// that take many waves. An embedding's lists take one, so here the tiles are smaller, a block looks at many earlier
// tiles at once, and each launch starts during the one before it.
#include "kernels/common/indices.cuh"
#include "kernels/index/sorted_indices.cuh"

#include <cub/block/block_scan.cuh>
#include <utility>

namespace
{

constexpr int digit_bits = 8, digit_values = 1 << digit_bits, most_passes = 4;
constexpr int block_threads = 512, block_warps = block_threads / warp_threads;
constexpr int thread_entries = 8, tile_entries = block_threads * thread_entries;

// What a tile has published about one value of the digit: nothing yet, its own count plus one, or this bit with the
// count of all the tiles up to itself.
constexpr unsigned unpublished = 0, is_running_total = 1U << 31;

struct PassTotals {
    unsigned counts[digit_values];
    unsigned started_tiles;
};

// Without `positions`, each entry is still at its own.
struct Entries {
    unsigned *lines, *positions;
};

struct Workspace {
    static constexpr int64_t totals_bytes = (most_passes * sizeof(PassTotals) + 255) / 256 * 256;

    PassTotals *totals;
    Entries spare;
    unsigned *published; // By pass, tile and value.

    Workspace(void *memory, int64_t length)
        : totals(static_cast<PassTotals *>(memory)), spare{array(memory, length, 0), array(memory, length, 1)},
          published(array(memory, length, 2))
    {
    }

    static unsigned *array(void *memory, int64_t length, int number)
    {
        return reinterpret_cast<unsigned *>(static_cast<char *>(memory) + totals_bytes +
                                            number * SortedIndices::array_bytes(length));
    }
};

__device__ unsigned digit_of(unsigned line, int pass)
{
    return (line >> pass * digit_bits) % digit_values;
}

// Each warp has a range of the tile, so entries ascend by warp, then by i, and then by lane.
__device__ unsigned own_entry(unsigned tile, int i)
{
    return tile * tile_entries + (threadIdx.x / warp_threads * thread_entries + i) * warp_threads + lane_of_thread();
}

// A block takes a tile. It also clears what that tile will publish.
__global__ void __launch_bounds__(block_threads)
    count_digits_kernel(const __grid_constant__ watched_indices indices, int64_t first_line, SortedIndices sorted,
                        unsigned *lines, Workspace workspace, int passes)
{
    pdl_launch_dependents();
    __shared__ unsigned counts[most_passes][digit_values];
    const auto for_each_count = [&](auto body) {
        for (int i = static_cast<int>(threadIdx.x); i < passes * digit_values; i += block_threads)
            body(i / digit_values, i % digit_values);
    };
    int64_t own[thread_entries];
    with_lines(indices.list, 0, [&](auto read) {
#pragma unroll
        for (int i = 0; i < thread_entries; i++)
            own[i] = read(min(own_entry(blockIdx.x, i), sorted.length - 1));
    });
    if (own_entry(blockIdx.x, 0) == 0)
        *sorted.counts = {};
    for_each_count([&](int pass, int value) {
        counts[pass][value] = 0;
        workspace.published[(pass * gridDim.x + blockIdx.x) * digit_values + value] = unpublished;
    });
    __syncthreads();
    bool has_bad_index = false;
#pragma unroll
    for (int i = 0; i < thread_entries; i++) {
        has_bad_index |= own[i] == BAD_LINE;
        // As unsigned numbers, negative lines are huge. So every line outside the range becomes `limit`.
        const auto line =
            static_cast<unsigned>(min(static_cast<uint64_t>(own[i] - first_line), uint64_t{sorted.limit}));
        if (own_entry(blockIdx.x, i) >= sorted.length)
            continue;
        lines[own_entry(blockIdx.x, i)] = line;
        for (int pass = 0; pass < passes; pass++)
            atomicAdd(&counts[pass][digit_of(line, pass)], 1U);
    }
    __syncthreads();
    for_each_count([&](int pass, int value) {
        if (counts[pass][value] != 0)
            atomicAdd(&workspace.totals[pass].counts[value], counts[pass][value]);
    });
    report_if(has_bad_index, indices);
}

// Counts a warp's next entries. It returns how many of the warp's entries before this lane's have its digit. The lanes
// with one digit find each other in `lanes`, which starts and ends as zeros. That takes a fifth of the instructions of
// a vote on each bit.
__device__ unsigned count_in_warp(uint16_t *counts, unsigned *lanes, unsigned digit)
{
    atomicOr(lanes + digit, 1U << lane_of_thread());
    __syncwarp();
    const unsigned alike = lanes[digit], before = counts[digit];
    __syncwarp();
    if (rank_in(alike) == 0) {
        counts[digit] = static_cast<uint16_t>(before + __popc(alike));
        lanes[digit] = 0;
    }
    __syncwarp();
    return before + rank_in(alike);
}

// How many entries with some value the tiles before this one have. `published` is that value's word of the first tile.
__device__ unsigned look_back(const volatile unsigned *published, int tile)
{
    constexpr int window = 16;
    unsigned sum = 0;
    while (tile > 0) {
        unsigned seen[window];
#pragma unroll
        for (int i = 0; i < window; i++)
            seen[i] = published[max(tile - 1 - i, 0) * digit_values];
#pragma unroll
        for (int i = 0; i < window && tile > 0 && seen[i] != unpublished; i++) {
            const bool is_all = seen[i] >= is_running_total;
            sum += seen[i] - (is_all ? is_running_total : 1);
            tile = is_all ? 0 : tile - 1;
        }
    }
    return sum;
}

// The first threads of a block each look after one value of the digit. Entries past the end of the list have the last
// value, so they stay at the end of their tile.
__global__ void __launch_bounds__(block_threads, 2)
    sort_by_digit_kernel(Entries from, Entries to, unsigned length, Workspace workspace, int pass)
{
    using Scan = cub::BlockScan<uint64_t, block_threads, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ Scan::TempStorage room;
    __shared__ uint16_t in_warp[block_warps][digit_values]; // Each warp's counts, and later its places in `staged`.
    __shared__ uint2 staged[tile_entries];
    __shared__ unsigned shifts[digit_values]; // From a place in `staged` to that in the result.
    __shared__ unsigned tile;
    pdl_launch_dependents();
    // Tiles are numbered as their blocks start, so no block waits for one that is not running.
    if (threadIdx.x == 0)
        tile = atomicAdd(&workspace.totals[pass].started_tiles, 1U);
    uint16_t *own_counts = in_warp[threadIdx.x / warp_threads];
    unsigned *own_lanes = &staged[0].x + threadIdx.x / warp_threads * digit_values; // It is not in use yet.
    for (int value = lane_of_thread(); value < digit_values; value += warp_threads)
        own_counts[value] = own_lanes[value] = 0;
    __syncthreads();
    pdl_wait();

    const unsigned remaining = length - tile * tile_entries;
    const bool has_value = threadIdx.x < digit_values;
    const unsigned in_list = has_value ? workspace.totals[pass].counts[threadIdx.x] : 0;
    uint2 own[thread_entries];
    unsigned ranks[thread_entries];
#pragma unroll
    for (int i = 0; i < thread_entries; i++) {
        const unsigned entry = own_entry(tile, i);
        own[i] = {entry < length ? from.lines[entry] : UINT32_MAX,
                  from.positions && entry < length ? from.positions[entry] : entry};
    }
#pragma unroll
    for (int i = 0; i < thread_entries; i++)
        ranks[i] = count_in_warp(own_counts, own_lanes, digit_of(own[i].x, pass));
    __syncthreads();

    volatile unsigned *published = workspace.published + pass * gridDim.x * digit_values + threadIdx.x;
    unsigned in_tile = 0;
    if (has_value) {
        for (const auto &counts : in_warp)
            in_tile += counts[threadIdx.x];
        published[tile * digit_values] = in_tile + 1;
    }
    uint64_t starts = 0; // The value's first place in the result, and in the low half that in `staged`.
    Scan(room).ExclusiveSum(uint64_t{in_list} << 32 | in_tile, starts);
    if (has_value) {
        auto place = static_cast<uint16_t>(starts);
        for (auto &counts : in_warp) {
            const uint16_t count = counts[threadIdx.x];
            counts[threadIdx.x] = place;
            place += count;
        }
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < thread_entries; i++)
        staged[own_counts[digit_of(own[i].x, pass)] + ranks[i]] = own[i];
    if (has_value) {
        const unsigned before = look_back(published, static_cast<int>(tile));
        published[tile * digit_values] = is_running_total | (before + in_tile);
        shifts[threadIdx.x] = static_cast<unsigned>(starts >> 32) + before - static_cast<unsigned>(starts);
    }
    __syncthreads();

#pragma unroll
    for (int i = 0; i < thread_entries; i++) {
        const unsigned place = i * block_threads + threadIdx.x;
        const uint2 entry = staged[place];
        const unsigned target = place + shifts[digit_of(entry.x, pass)];
        if (place < remaining) {
            to.lines[target] = entry.x;
            to.positions[target] = entry.y;
        }
    }
}

} // namespace

int64_t radix_sort_bytes(int64_t length)
{
    return Workspace::totals_bytes + 2 * SortedIndices::array_bytes(length) +
           most_passes * ceil_div(length, tile_entries) * digit_values * int64_t{sizeof(unsigned)};
}

cudaError_t launch_radix_sort(launch_site site, const watched_indices *indices, int64_t first_line,
                              const sorted_index *sorted, void *workspace)
{
    const SortedIndices view(*sorted);
    const Workspace parts(workspace, sorted->length);
    const auto passes = static_cast<int>(ceil_div(bits_in(view.limit | 1), digit_bits));
    // The passes go to and fro, and the last must end in the sorted index.
    Entries from = {view.lines, view.positions}, to = parts.spare;
    if (passes % 2 != 0)
        std::swap(from, to);
    Grid grid = {ceil_div(sorted->length, tile_entries), block_threads};
    CUDA_TRY(cudaMemsetAsync(parts.totals, 0, Workspace::totals_bytes, site.stream));
    CUDA_TRY(launch(site, grid, count_digits_kernel, *indices, first_line, view, from.lines, parts, passes));
    grid.use_pdl = true;
    for (int pass = 0; pass < passes; pass++, std::swap(from, to)) {
        const Entries given = {from.lines, pass > 0 ? from.positions : nullptr};
        CUDA_TRY(launch(site, grid, sort_by_digit_kernel, given, to, view.length, parts, pass));
    }
    return list_long_runs(site, view);
}
