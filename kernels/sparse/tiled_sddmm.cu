// SDDMM for long lines and a pattern that is about one percent full. A row then has too few entries among the lines
// that fit in shared memory, and reading a line of b from L2 for every entry is still slow.
//
// A block takes a square tile of the pattern, and computes up to 2,048 of its entries (half that in f64) at once. They
// all go along their lines at about one pace, 128 bytes at a time. Each row and column of the tile has several entries,
// and so all but the first of them find those bytes in L1.
#include "kernels/common/stored_row.cuh"
#include "kernels/sparse/sddmm.cuh"
#include "kernels/sparse/tuning.h"

#include <cmath>

namespace
{

constexpr int largest_side = 512;

// A group of SDDMM_PARTIALS lanes has this many sets of as many entries. A lane looks up one entry of each set, and
// ends with its sum.
template <class T>
constexpr int sets = sizeof(T) == 4 ? 2 : 1;

template <class T>
__global__ void __launch_bounds__(sampling_threads, 1)
    tiled_sddmm_kernel(const __grid_constant__ sddmm_job p, const int side)
{
    using Values = Pack<T, vector_length<T>>;
    constexpr int group_entries = sets<T> * SDDMM_PARTIALS, burst = 2;
    __shared__ SampleTasks<1> entries;
    const int64_t top = int64_t{blockIdx.x} * side, left = int64_t{blockIdx.y} * side;
    entries.find(p.pattern, threadIdx.x < side ? top + threadIdx.x : p.pattern.rows, left, left + side);
    const int member = lane_of_thread() % SDDMM_PARTIALS;
    const auto a_stride = static_cast<unsigned>(p.a.line_stride * sizeof(T)),
               b_stride = static_cast<unsigned>(p.b.line_stride * sizeof(T));

    for (unsigned first = 0; first < entries.count; first += sampling_groups * group_entries) {
        // Entries are dealt to the groups in turn, so that all have about as many.
        const unsigned rounds = min((entries.count - first + sampling_groups - 1) / sampling_groups, group_entries);
        const auto own_entry = [&](int set) {
            return entries[first + (set * SDDMM_PARTIALS + member) * sampling_groups + threadIdx.x / SDDMM_PARTIALS];
        };
        // Each has the row in its upper half and the column in its lower. A missing entry stands at the corner.
        unsigned lines[group_entries];
#pragma unroll
        for (int set = 0; set < sets<T>; set++) {
            const auto [row, slot, end] = own_entry(set);
            const int32_t col = slot < end ? p.pattern.col[slot] : -1;
            const unsigned own = col >= 0 ? row << 16 | static_cast<unsigned>(col - left) : 0;
#pragma unroll
            for (int e = 0; e < SDDMM_PARTIALS; e++)
                lines[set * SDDMM_PARTIALS + e] = __shfl_sync(whole_warp, own, e, SDDMM_PARTIALS);
        }

        T chains[group_entries] = {};
#pragma unroll 1
        for (int start = 0; start < p.a.width; start += SDDMM_PARTIALS * vector_length<T>) {
            const int element = start + member * vector_length<T>;
            const char *a = held(reinterpret_cast<const char *>(element_of<T>(p.a, 0, top, element)));
            const char *b = held(reinterpret_cast<const char *>(element_of<T>(p.b, 0, left, element)));
#pragma unroll
            for (int e = 0; e < group_entries && e < rounds && element < p.a.width; e += burst) {
                Values x[burst], y[burst];
#pragma unroll
                for (int i = 0; i < burst; i++) {
                    unsigned both = lines[e + i];
                    asm volatile("" : "+r"(both)); // The compiler has no registers to keep the halves in.
                    x[i] = in_global<Values>(a + uint64_t{both >> 16} * a_stride);
                    y[i] = in_global<Values>(b + uint64_t{both & 0xFFFF} * b_stride);
                }
#pragma unroll
                for (int i = 0; i < burst * vector_length<T>; i++) {
                    const int which = i / vector_length<T>, j = i % vector_length<T>;
                    chains[e + which] = fma(x[which].at[j], y[which].at[j], chains[e + which]);
                }
            }
        }

#pragma unroll
        for (int set = 0; set < sets<T>; set++) {
            const T sum = add_partials(chains + set * SDDMM_PARTIALS);
            const auto [row, slot, end] = own_entry(set);
            if (slot < end)
                store_sample(p, top + row, slot, p.pattern.col[slot] >= 0, sum);
        }
    }
}

// Padding counts as entries, and a row may have more slots than there are columns.
double density_of(const sparse_span &s)
{
    return fmin(static_cast<double>(s.nnz) / static_cast<double>(s.rows) / static_cast<double>(s.cols), 1.0);
}

int64_t tiles_with(const sparse_span &s, int side)
{
    return ceil_div(s.rows, side) * ceil_div(s.cols, side);
}

// The largest tile whose entries usually fit one pass. It then shrinks for as long as that takes no more waves.
int side_of_tile(const card *on, const sddmm_job &p)
{
    const int entries = sampling_threads * (p.c.type == CUMAT_F32 ? sets<float> : sets<double>);
    auto side = static_cast<int>(fmin(sqrt(0.92 * entries / density_of(p.pattern)), largest_side));
    const int64_t room = round_up(tiles_with(p.pattern, side), on->multiprocessors);
    while (side > 1 && tiles_with(p.pattern, side - 1) <= room)
        side--;
    return side;
}

} // namespace

bool tiled_sddmm_pays(const card *on, const sddmm_job *p)
{
    const int64_t size = cumat_type_size(p->c.type);
    if (!is_wide(p->a) || !is_wide(p->b) || p->a.width > MAX_SERIAL_TERMS ||
        p->a.width * size < SPARSE_TILED_SAMPLES_FROM_BYTES ||
        max_i64(p->a.line_stride, p->b.line_stride) * size > UINT32_MAX)
        return false;
    const int side = side_of_tile(on, *p);
    return density_of(p->pattern) * static_cast<double>(min_i64(side, min_i64(p->pattern.rows, p->pattern.cols))) >=
               SPARSE_TILED_SAMPLES_FROM_USES &&
           ceil_div(p->pattern.cols, side) <= UINT16_MAX;
}

cudaError_t launch_tiled_sddmm(launch_site site, const sddmm_job *p)
{
    const int side = side_of_tile(site.card, *p);
    Grid grid = {ceil_div(p->pattern.rows, side), sampling_threads};
    grid.layers = static_cast<unsigned>(ceil_div(p->pattern.cols, side));
    return with_floating_type(
        p->c.type, [&](auto element) { return launch(site, grid, tiled_sddmm_kernel<decltype(element)>, *p, side); });
}
