// What the blocked and the tiled SDDMM share. Both give each block a range of columns, and some of the rows.
#pragma once

#include "kernels/sparse/sddmm.cuh"
#include "spec/random.h"

#include <cub/block/block_scan.cuh>

constexpr int sampling_threads = 1024;

// The slots [first, end) that this block takes, when the whole grid shares them evenly.
struct SlotShare {
    int64_t first, end;

    __device__ explicit SlotShare(const sparse_span &s)
    {
        const int64_t block = int64_t{blockIdx.y} * gridDim.x + blockIdx.x, blocks = int64_t{gridDim.y} * gridDim.x;
        const int64_t each = (s.nnz + blocks - 1) / blocks;
        first = block * each;
        end = min(first + each, s.nnz);
    }
};

// Whether one range of columns has more than `max_fraction` of the entries. Its few blocks would then keep all the
// others waiting. Only the device knows the columns, so every block estimates this, from the same pseudo-random slots,
// and they all get the same answer. The pattern must have a slot, and the whole block must call this. `counts` is its
// scratch memory. If there are more ranges than counts, some ranges are counted together.
__device__ inline bool has_crowded_range(const sparse_span &s, int range_cols, float max_fraction,
                                         unsigned (&counts)[sampling_threads])
{
    const int32_t col = s.col[__umul64hi(mixed(threadIdx.x), s.nnz)];
    counts[threadIdx.x] = 0;
    const float most = max_fraction * static_cast<float>(__syncthreads_count(col >= 0));
    const unsigned count = col >= 0 ? atomicAdd(&counts[col / range_cols % sampling_threads], 1U) + 1 : 0;
    // A count must exceed its limit by one and by three standard deviations, which chance seldom does.
    return __syncthreads_or(static_cast<float>(count) > most + 1 + 3 * sqrtf(most)) != 0;
}

// The fraction of the entries that gives each of a range's blocks `imbalance` times a multiprocessor's mean work.
inline float max_fraction_of_range(const card *on, int64_t ranges, int64_t blocks_per_range, double imbalance)
{
    const int64_t at_once = min_i64(ranges * blocks_per_range, on->multiprocessors);
    return static_cast<float>(imbalance * static_cast<double>(blocks_per_range) / static_cast<double>(at_once));
}

// What a block does instead if a range is crowded. The bits are the same, and the lines come from global memory.
// The operands must be wide, and a line must have at most MAX_SERIAL_TERMS elements.
template <class T>
__device__ void sample_without_ranges(const sddmm_job &p)
{
    const SlotShare share(p.pattern);
#pragma unroll 1
    for (int64_t first = share.first; first < share.end; first += sampling_threads / SDDMM_PARTIALS)
        sample_slot<T, T, true>(p, first + threadIdx.x / SDDMM_PARTIALS, share.end);
}

// ELL's padding is in no range of columns, so the whole grid shares it.
template <class T>
__device__ void scale_padding(const sddmm_job &p)
{
    const sparse_span &s = p.pattern;
    if (s.starts)
        return;
    const SlotShare share(s);
    for (int64_t slot = share.first + threadIdx.x; slot < share.end; slot += sampling_threads) {
        if (s.col[slot] < 0)
            store_sample(p, row_of(s, slot), slot, false, T{0});
    }
}

// If the host does not know how many slots are padding, it counts them as entries.
inline double mean_row_entries(const sparse_span &s)
{
    const int64_t entries = s.entries == UNKNOWN_ENTRIES ? s.nnz : s.entries;
    return static_cast<double>(min_i64(entries, s.rows * s.cols)) / static_cast<double>(s.rows);
}

// The entries that some rows have in a range of columns, cut into tasks of up to `Length` entries of one row. They are
// numbered so that a block can share them evenly however the rows differ. The full tasks come first, row by row, and
// then what is left of each row, by length. So the groups of a warp have tasks of about one length.
template <int Length>
struct SampleTasks {
    struct Task {
        unsigned row;        // The number of the thread that found it.
        unsigned first, end; // The slots. The row's later tasks are among them too.
    };

    unsigned before[sampling_threads], first[sampling_threads], end[sampling_threads]; // For each row.
    uint16_t with_rest[Length > 1 ? sampling_threads : 1]; // The rows that have a shorter task.
    unsigned rests[Length];                                // How many of those have each length.
    unsigned full, count;

    // The whole block must call it, each thread with a row, which may be past the last. As unsigned numbers, padding's
    // columns come after every range.
    __device__ void find(const sparse_span &s, int64_t row, int64_t first_col, int64_t end_col)
    {
        using Scan = cub::BlockScan<unsigned, sampling_threads, cub::BLOCK_SCAN_WARP_SCANS>;
        __shared__ typename Scan::TempStorage room;
        const auto *cols = reinterpret_cast<const unsigned *>(s.col);
        const unsigned row_end = row_begin(&s, min(row + 1, s.rows));
        unsigned own_first = row_begin(&s, min(row, s.rows));
        own_first += count_below(cols + own_first, row_end - own_first, first_col);
        const auto most = static_cast<unsigned>(min(int64_t{row_end - own_first}, end_col - first_col));
        const unsigned own_end = own_first + count_below(cols + own_first, most, end_col);
        unsigned own_before = 0, all = 0;
        __syncthreads();
        if (threadIdx.x < Length)
            rests[threadIdx.x] = 0;
        Scan(room).ExclusiveSum((own_end - own_first) / Length, own_before, all);
        before[threadIdx.x] = own_before;
        first[threadIdx.x] = own_first;
        end[threadIdx.x] = own_end;
        __syncthreads();
        // The order among equal lengths is not deterministic, but no result depends on it.
        const unsigned rest = (own_end - own_first) % Length;
        unsigned place = rest > 0 ? atomicAdd(&rests[rest], 1U) : 0, all_rests = 0;
        __syncthreads();
        for (unsigned length = 1; length < Length; length++) {
            place += length > rest ? rests[length] : 0;
            all_rests += rests[length];
        }
        if (rest > 0)
            with_rest[place] = static_cast<uint16_t>(threadIdx.x);
        if (threadIdx.x == 0)
            full = all, count = all + all_rests;
        __syncthreads();
    }

    // From `count` on, a task has no slots.
    __device__ Task operator[](unsigned number) const
    {
        if (number >= count)
            return {};
        if (Length > 1 && number >= full) {
            const unsigned row = with_rest[number - full];
            return {row, end[row] - (end[row] - first[row]) % Length, end[row]};
        }
        const unsigned row = count_below(before, sampling_threads, int64_t{number} + 1) - 1;
        return {row, first[row] + (number - before[row]) * Length, end[row]};
    }
};

// The static shared memory of a kernel that has such tasks, with the room for their scan.
template <int Length>
constexpr int bytes_of_tasks = sizeof(SampleTasks<Length>) + 512;

// Adds in pairs the partials of `Lanes` entries, which as many neighbouring lanes hold. In every round a lane keeps
// half of its entries and hands over the others, and lane e is left with entry e.
template <int Lanes, class T>
__device__ T add_partials(T *chains)
{
#pragma unroll
    for (int distance = 1; distance < Lanes; distance *= 2) {
        const bool is_right = (lane_of_thread() & distance) != 0;
#pragma unroll
        for (int i = 0; i < Lanes / (2 * distance); i++) {
            const T given = is_right ? chains[2 * i] : chains[2 * i + 1];
            chains[i] = (is_right ? chains[2 * i + 1] : chains[2 * i]) + __shfl_xor_sync(whole_warp, given, distance);
        }
    }
    return chains[0];
}
