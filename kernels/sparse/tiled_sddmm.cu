// SDDMM for long lines and a pattern that is about one percent full. A row then has too few entries among the whole
// lines that fit in shared memory, and reading a line of b from L2 for every entry is still slow.
//
// A block takes a tile of the pattern, and computes up to 5,120 of its entries (2,048 in f64) in one pass. It brings
// the tile's lines of a and b through shared memory in stages, and copies one stage while it uses the other. A stage
// has only a slab of 64 bytes of each line, so that the tile can be large, and many entries share each line.
//
// A slab's terms belong to half of the partials of spec/sparse.h. So a group of four lanes goes along an entry's lines
// twice, once for each half of the partials, and the halves meet in the last addition.
//
// If one range of columns has too many of the entries, the blocks give up their tiles and share the slots evenly.
#include "kernels/common/async_copy.cuh"
#include "kernels/sparse/sddmm_ranges.cuh"
#include "kernels/sparse/tuning.h"

#include <algorithm>
#include <cmath>

namespace
{

constexpr int group_lanes = SDDMM_PARTIALS / 2, groups = sampling_threads / group_lanes;
constexpr int static_bytes = bytes_of_tasks<1>;

// A group has this many sets of `group_lanes` entries. A lane looks up one entry of each set, and ends with its sum.
template <class T>
constexpr int sets = sizeof(T) == 4 ? 5 : 2;

// Row i of a stage has a slab of line i of a, and then the same slab of line i of b. So a lies in one half of the banks
// and b in the other. Two groups read shared memory together, and they never conflict: the even group reads its line of
// a while the odd group reads its line of b, and then they change over.
constexpr int slab_bytes = group_lanes * VECTOR_BYTES, pitch = 2 * slab_bytes;

__device__ bool is_odd_group()
{
    return threadIdx.x / group_lanes % 2 != 0;
}

// The place in a stage's row that this thread copies to, and reads first.
__device__ unsigned own_offset()
{
    return threadIdx.x * VECTOR_BYTES % pitch;
}

// Block (x, y) has every gridDim.x-th row from x on, and `cols` columns from y * cols on. Since its rows are spread
// out, all the blocks have a share of a band along the diagonal.
struct Tile {
    int rows, cols;

    __host__ __device__ int stage_bytes() const { return (rows > cols ? rows : cols) * pitch; }
};

// A thread's share of the copies to a stage. Even groups copy from a, and odd ones from b.
template <class T>
class Copier
{
public:
    __device__ Copier(const sddmm_job &p, Tile tile)
    {
        const line_span &operand = is_odd_group() ? p.b : p.a;
        const unsigned first_line = is_odd_group() ? blockIdx.y * tile.cols : blockIdx.x;
        const unsigned step = is_odd_group() ? 1 : gridDim.x, most = is_odd_group() ? tile.cols : tile.rows;
        first_ = element_of<T>(operand, 0, first_line + int64_t{own_line()} * step, 0);
        distance_ = operand.line_stride * step * lines_at_once;
        lines_ = static_cast<int>(min((static_cast<unsigned>(operand.lines) - first_line + step - 1) / step, most));
    }

    // This thread's vector of each line starts at `element`.
    __device__ void start_copies(unsigned stage, int element) const
    {
        const T *from = first_ + element;
#pragma unroll 1
        for (int line = own_line(); line < lines_; line += lines_at_once, from += distance_)
            start_copy<VECTOR_BYTES>(stage + line * pitch + own_offset(), reinterpret_cast<const char *>(from));
        end_copy_group();
    }

private:
    static constexpr int lines_at_once = groups / 2;

    static __device__ int own_line() { return static_cast<int>(threadIdx.x) / (2 * group_lanes); }

    const T *first_;
    int64_t distance_;
    int lines_;
};

// An entry's two lines in the tile. The lower 16 bits have the one that this group reads first.
__device__ unsigned pack_lines(unsigned row, unsigned col)
{
    return is_odd_group() ? row << 16 | col : col << 16 | row;
}

// Adds a stage to the chains. It may skip those from number `wanted` on.
template <class T, int Entries>
__device__ void add_stage(T (&chains)[Entries], const unsigned (&lines)[Entries], unsigned wanted, unsigned stage)
{
    using Values = Pack<T, vector_length<T>>;
    constexpr int burst = 2;
    const unsigned first = stage + own_offset(), second = stage + (own_offset() ^ slab_bytes);
#pragma unroll
    for (int start = 0; start < Entries && start < wanted; start += burst) {
#pragma unroll
        for (int e = start; e < start + burst; e++) {
            unsigned both = lines[e];
            asm volatile("" : "+r"(both)); // Unpacking it once for all stages would take another register.
            const Values x = in_shared<Values>(first + (both & 0xFFFF) * pitch);
            const Values y = in_shared<Values>(second + (both >> 16) * pitch);
#pragma unroll
            for (int i = 0; i < vector_length<T>; i++)
                chains[e] = fma(x.at[i], y.at[i], chains[e]);
        }
    }
}

// A line must have at least two slabs.
template <class T>
__global__ void __launch_bounds__(sampling_threads, 1)
    tiled_sddmm_kernel(const __grid_constant__ sddmm_job p, const Tile tile, const float max_fraction)
{
    constexpr int group_entries = sets<T> * group_lanes, slab = group_lanes * vector_length<T>;
    __shared__ SampleTasks<1> entries;
    if (has_crowded_range(p.pattern, tile.cols, max_fraction, entries.before)) {
        sample_without_ranges<T>(p);
        return;
    }
    const auto in_pattern = [](unsigned row) { return blockIdx.x + int64_t{row} * gridDim.x; };
    const int64_t first_col = int64_t{blockIdx.y} * tile.cols;
    entries.find(p.pattern, in_pattern(threadIdx.x), first_col, first_col + tile.cols);
    const int member = lane_of_thread() % group_lanes, in_slab = member * vector_length<T>;
    const int width = static_cast<int>(p.a.width);
    const Copier<T> copier(p, tile);
    unsigned stage = shared_window(), next_stage = stage + tile.stage_bytes();

    for (unsigned first = 0; first < entries.count; first += groups * group_entries) {
        copier.start_copies(next_stage, in_slab);
        // Entries are dealt to the groups in turn, so that all have about as many.
        const unsigned remaining_per_group = (entries.count - first + groups - 1) / groups;
        const auto own_entry = [&](int set) {
            return entries[first + (set * group_lanes + member) * groups + threadIdx.x / group_lanes];
        };
        unsigned lines[group_entries];
#pragma unroll
        for (int set = 0; set < sets<T>; set++) {
            const auto [row, slot, end] = own_entry(set);
            // A missing entry stands at the corner.
            const unsigned own =
                slot < end ? pack_lines(row, static_cast<unsigned>(p.pattern.col[slot] - first_col)) : 0;
#pragma unroll
            for (int e = 0; e < group_lanes; e++)
                lines[set * group_lanes + e] = __shfl_sync(whole_warp, own, e, group_lanes);
        }

        T sums[sets<T>];
#pragma unroll 1
        for (int half = 0; half < 2; half++) {
            T chains[group_entries] = {};
#pragma unroll 1
            for (int start = half * slab; start < width; start += 2 * slab) {
                const unsigned used = stage;
                stage = next_stage;
                next_stage = used;
                await_copy_groups<0>();
                __syncthreads();
                // The second half's first slab follows the first half's last.
                const int next = start + 2 * slab < width || half == 1 ? start + 2 * slab : slab;
                if (next + in_slab < width)
                    copier.start_copies(next_stage, next + in_slab);
                if (start + in_slab < width)
                    add_stage(chains, lines, remaining_per_group, stage);
            }
#pragma unroll
            for (int set = 0; set < sets<T>; set++) {
                const T sum = add_partials<group_lanes>(chains + set * group_lanes);
                sums[set] = half == 0 ? sum : sums[set] + sum;
            }
        }

#pragma unroll
        for (int set = 0; set < sets<T>; set++) {
            const auto [row, slot, end] = own_entry(set);
            if (slot < end)
                store_sample(p, in_pattern(row), slot, true, sums[set]);
        }
    }
    scale_padding<T>(p);
}

double density_of(const sparse_span &s)
{
    return mean_row_entries(s) / static_cast<double>(s.cols);
}

// This starts from the largest square that fits in shared memory, and whose entries usually fit one pass. It then
// shrinks the longer side for as long as that takes no more waves.
Tile choose_tile(const card *on, const sddmm_job &p)
{
    const sparse_span &s = p.pattern;
    constexpr double fill = 0.92; // The rest of a pass is for tiles that have more entries than the mean.
    const int entries = sampling_threads * (p.c.type == CUMAT_F32 ? sets<float> : sets<double>);
    const int fitting = std::min((on->shared_bytes - static_bytes) / (2 * pitch), sampling_threads);
    const auto side = static_cast<int64_t>(fmin(sqrt(fill * entries / density_of(s)), fitting));
    // These count the tiles in each direction.
    int64_t down = ceil_div(s.rows, side), across = ceil_div(s.cols, side);
    const int64_t most_tiles = round_up(down * across, on->multiprocessors);
    for (;;) {
        const bool is_tall = s.rows / down >= s.cols / across;
        if (down * across + (is_tall ? across : down) > most_tiles)
            return {static_cast<int>(ceil_div(s.rows, down)), static_cast<int>(ceil_div(s.cols, across))};
        (is_tall ? down : across)++;
    }
}

} // namespace

bool tiled_sddmm_pays(const card *on, const sddmm_job *p)
{
    static_assert(SPARSE_TILED_SAMPLES_FROM_BYTES >= 2 * slab_bytes);
    if (!is_wide(p->a) || !is_wide(p->b) || p->a.width > MAX_SERIAL_TERMS ||
        p->a.width * cumat_type_size(p->c.type) < SPARSE_TILED_SAMPLES_FROM_BYTES)
        return false;
    const Tile tile = choose_tile(on, *p);
    const double entries_per_line = density_of(p->pattern) * tile.rows * tile.cols / (tile.rows + tile.cols);
    return entries_per_line >= SPARSE_TILED_SAMPLES_FROM && ceil_div(p->pattern.cols, tile.cols) <= UINT16_MAX;
}

cudaError_t launch_tiled_sddmm(launch_site site, const sddmm_job *p)
{
    const Tile tile = choose_tile(site.card, *p);
    Grid grid = {ceil_div(p->pattern.rows, tile.rows), sampling_threads, 2 * tile.stage_bytes(), static_bytes};
    grid.layers = static_cast<unsigned>(ceil_div(p->pattern.cols, tile.cols));
    const float max_fraction =
        max_fraction_of_range(site.card, grid.layers, grid.blocks, SPARSE_TILED_SAMPLES_UP_TO_IMBALANCE);
    return with_floating_type(p->c.type, [&](auto element) {
        return launch(site, grid, tiled_sddmm_kernel<decltype(element)>, *p, tile, max_fraction);
    });
}
