// Fills a sorted index from a list that is a few times too long for the small sort. Up to that size it beats the radix
// sort, which has a high fixed cost.
//
// The first launch cuts the list into parts, and sorts each with small_sort.cuh in its own layer of the grid. In the
// second, a thread takes one entry, and finds its final rank with a binary search in each of the other parts. The third
// lists the long runs.
#include "kernels/index/small_sort.cuh"

#include <algorithm>

namespace
{

constexpr int merge_threads = 256;

// The parts have equal lengths, except that the last may be shorter. Each gets an equal share of the multiprocessors.
struct Parts {
    int count, length, multiprocessors;

    Parts(const card *on, int64_t total)
        : count(static_cast<int>(max_i64(ceil_div(total, SMALL_SORT_MAX_INDICES), 1))),
          length(static_cast<int>(ceil_div(total, count))), multiprocessors(std::max(on->multiprocessors / count, 1))
    {
    }
};

__global__ void __launch_bounds__(small_sort::threads, 2)
    sort_parts_kernel(const __grid_constant__ watched_indices indices, int bits, int part_length, unsigned *lines,
                      unsigned *positions)
{
    const unsigned first = blockIdx.y * part_length;
    index_list part = indices.list;
    part.data = static_cast<const char *>(part.data) +
                first * part.stride * (part.type == CUMAT_I64 || part.type == CUMAT_F64 ? 8 : 4);
    part.length = min(part.length - first, int64_t{part_length});
    const small_sort::BlockEntries block_entries = small_sort::sort(indices, part, bits);
    for (unsigned at = threadIdx.x; at < block_entries.count; at += small_sort::threads) {
        lines[first + block_entries.offset + at] = block_entries(at);
        positions[first + block_entries.offset + at] = first + block_entries.position(at);
    }
}

// An entry's rank is its rank in its own part, plus the entries of other parts that go before it. Those have a lower
// line, or the same line in an earlier part, which keeps the sort stable. The searches advance in step, so that their
// loads overlap.
__global__ void __launch_bounds__(merge_threads)
    merge_parts_kernel(unsigned part_length, const unsigned *lines, const unsigned *positions,
                       const SortedIndices sorted)
{
    const unsigned entry = blockIdx.x * merge_threads + threadIdx.x;
    if (entry == 0)
        *sorted.counts = {};
    if (entry >= sorted.length)
        return;
    const unsigned line = lines[entry];
    const unsigned position = positions[entry];
    const unsigned own = entry / part_length;
    unsigned before[MERGE_SORT_MAX_PARTS] = {};
#pragma unroll 1
    for (unsigned step = SMALL_SORT_MAX_INDICES; step > 0; step /= 2) {
        unsigned probed[MERGE_SORT_MAX_PARTS];
#pragma unroll
        for (unsigned part = 0; part < MERGE_SORT_MAX_PARTS; part++) {
            const unsigned at = part * part_length + before[part] + step - 1;
            const bool inside = part != own && before[part] + step <= part_length && at < sorted.length;
            probed[part] = inside ? lines[at] : ~0U;
        }
#pragma unroll
        for (unsigned part = 0; part < MERGE_SORT_MAX_PARTS; part++)
            before[part] += probed[part] < line + (part < own) ? step : 0;
    }
    unsigned rank = entry - own * part_length;
#pragma unroll
    for (unsigned count : before)
        rank += count;
    sorted.lines[rank] = line;
    sorted.positions[rank] = position;
}

} // namespace

bool merge_sort_fits(const card *on, int64_t length, int64_t limit)
{
    if (length > int64_t{MERGE_SORT_MAX_PARTS} * SMALL_SORT_MAX_INDICES)
        return false;
    const Parts parts(on, length);
    return small_sort::fits(on, parts.multiprocessors, parts.length, limit);
}

int64_t merge_sort_bytes(int64_t length)
{
    return 2 * SortedIndices::array_bytes(length);
}

cudaError_t launch_merge_sort(launch_site site, const watched_indices *indices, const sorted_index *sorted,
                              void *workspace)
{
    const SortedIndices view(*sorted);
    const Parts parts(site.card, sorted->length);
    auto *lines = static_cast<unsigned *>(workspace);
    unsigned *positions = lines + SortedIndices::array_bytes(sorted->length) / sizeof(unsigned);
    const int bits = small_sort::range_bits_for(parts.multiprocessors, sorted->limit);
    Grid grid = small_sort::grid_for(parts.length, sorted->limit, bits);
    grid.layers = parts.count;
    CUDA_TRY(launch(site, grid, sort_parts_kernel, *indices, bits, parts.length, lines, positions));
    CUDA_TRY(launch(site, {ceil_div(sorted->length, merge_threads), merge_threads}, merge_parts_kernel, parts.length,
                    lines, positions, view));
    return list_long_runs(site, view);
}
