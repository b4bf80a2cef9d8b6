// SpMM for a matrix that is a few percent full, such as a pruned layer's weights. Its rows name the same lines of b so
// often that it pays to bring all of b through shared memory, as a dense product would.
//
// A block takes 128 rows and a slab of 512 bytes of the dense width. It copies the slab in stages of consecutive lines,
// one while it uses the other. A warp has four rows, and for each stage it takes those entries of each whose columns
// lie there. All its lanes work on one entry, so rows of very different lengths leave none of them idle.
//
// Every fma needs an operand from shared memory, and that sets the speed: 32 for each cycle of a multiprocessor.
#include "kernels/common/async_copy.cuh"
#include "kernels/sparse/product.cuh"
#include "kernels/sparse/tuning.h"

namespace
{

constexpr int block_warps = 32, warp_rows = 4, block_rows = block_warps * warp_rows;
constexpr int line_bytes = warp_threads * VECTOR_BYTES;

template <class T>
constexpr int slab_width = line_bytes / sizeof(T);

// A row's next entries. The window moves by its whole length, so a piece ends with one.
template <class T>
struct alignas(VECTOR_BYTES) Window {
    static constexpr unsigned no_entry = UINT32_MAX;
    struct alignas(2 * sizeof(T)) Entry {
        unsigned offset; // Of its line in the whole slab, in bytes.
        T value;
    };

    unsigned first, end; // The row's slots.
    unsigned taken;      // The entries that are in its sums.
    Entry entries[warp_threads];

    // The whole warp must call it.
    __device__ void load(const SparseProduct<T> &p, unsigned first_slot, unsigned end_slot)
    {
        const unsigned slot = first_slot + lane_of_thread();
        const int32_t col = slot < end_slot ? p.s.col[slot] : -1;
        const T value = slot < end_slot ? *p.value_at(slot) : 0;
        __syncwarp();
        entries[lane_of_thread()] = {col < 0 ? no_entry : static_cast<unsigned>(col) * line_bytes, value};
        __syncwarp();
    }
};

// A thread's elements of one row.
template <class T>
struct Sums {
    using Values = Pack<T, vector_length<T>>;
    Values chain, pieces;

    __device__ void end_piece()
    {
#pragma unroll
        for (int i = 0; i < vector_length<T>; i++) {
            pieces.at[i] += chain.at[i];
            chain.at[i] = 0;
        }
    }

    // Adds the row's entries whose offsets are below `end_offset`. This thread's part of a line is at its offset from
    // `origin`. The whole warp must call it.
    __device__ void add_stage(const SparseProduct<T> &p, Window<T> &window, unsigned origin, unsigned end_offset)
    {
        unsigned taken = window.taken;
        for (;;) {
            const unsigned count =
                __popc(__ballot_sync(whole_warp, window.entries[lane_of_thread()].offset < end_offset));
#pragma unroll 4
            for (unsigned e = taken % warp_threads; e < count; e++) {
                const typename Window<T>::Entry entry = window.entries[e];
                const Values line = in_shared<Values>(origin + entry.offset);
#pragma unroll
                for (int i = 0; i < vector_length<T>; i++)
                    chain.at[i] = fma(entry.value, line.at[i], chain.at[i]);
            }
            taken += count - taken % warp_threads;
            if (count < warp_threads)
                break;
            if (taken % PIECE_ENTRIES == 0)
                end_piece();
            window.load(p, window.first + taken, window.end);
        }
        if (lane_of_thread() == 0)
            window.taken = taken;
    }
};

template <class T>
__device__ void start_stage(const line_span &b, int64_t first_element, int first_line, int lines, unsigned stage)
{
    const int64_t element = first_element + lane_of_thread() * vector_length<T>;
    const int end = element < b.width ? min(lines, static_cast<int>(b.lines) - first_line) : 0;
#pragma unroll 1
    for (int line = static_cast<int>(threadIdx.x) / warp_threads; line < end; line += block_warps)
        start_copy<VECTOR_BYTES>(stage + line * line_bytes + lane_of_thread() * VECTOR_BYTES,
                                 reinterpret_cast<const char *>(element_of<T>(b, 0, first_line + line, element)));
    end_copy_group();
}

// The results go through shared memory, so that the stores coalesce whether c is taken by rows or by columns.
template <class T>
__device__ void store_block(const SparseProduct<T> &p, int64_t first_row, int64_t first_element,
                            Sums<T> (&sums)[warp_rows])
{
    constexpr int pitch = slab_width<T> + 1;
    T *tile = shared_memory<T>();
    __syncthreads();
#pragma unroll
    for (int r = 0; r < warp_rows; r++) {
        sums[r].end_piece();
#pragma unroll
        for (int i = 0; i < vector_length<T>; i++)
            tile[(r * block_warps + threadIdx.x / warp_threads) * pitch + lane_of_thread() * vector_length<T> + i] =
                sums[r].pieces.at[i];
    }
    __syncthreads();
    const bool by_columns = p.c.element_stride != 1;
    for (int at = static_cast<int>(threadIdx.x); at < block_rows * slab_width<T>; at += block_warps * warp_threads) {
        const int row = by_columns ? at % block_rows : at / slab_width<T>;
        const int element = by_columns ? at / block_rows : at % slab_width<T>;
        if (first_row + row < p.s.rows && first_element + element < p.c.width)
            p.store(first_row + row, first_element + element, tile[row * pitch + element]);
    }
}

// Shared memory has the windows, and then two stages of `lines` lines.
template <class T>
__global__ void __launch_bounds__(block_warps *warp_threads, 1)
    blocked_spmm_kernel(const __grid_constant__ SparseProduct<T> p, const LongDivisor blocks_in_slab, const int lines)
{
    int64_t block = blockIdx.x;
    const int64_t first_element = blocks_in_slab.divide(block) * slab_width<T>;
    const int warp = static_cast<int>(threadIdx.x) / warp_threads;
    Window<T> *windows = shared_memory<Window<T>>() + warp;
    unsigned stage = shared_window() + block_rows * sizeof(Window<T>), next_stage = stage + lines * line_bytes;
    start_stage<T>(p.b, first_element, 0, lines, stage);
#pragma unroll
    for (int r = 0; r < warp_rows; r++) {
        const int64_t row = min(block * block_rows + r * block_warps + warp, p.s.rows);
        const unsigned first = row_begin(&p.s, row), end = row_begin(&p.s, min(row + 1, p.s.rows));
        Window<T> &window = windows[r * block_warps];
        if (lane_of_thread() == 0)
            window.first = first, window.end = end, window.taken = 0;
        window.load(p, first, end);
    }

    Sums<T> sums[warp_rows] = {};
#pragma unroll 1
    for (int first_line = 0; first_line < p.b.lines; first_line += lines) {
        await_copy_groups<0>();
        __syncthreads();
        start_stage<T>(p.b, first_element, first_line + lines, lines, next_stage);
        const unsigned origin = stage - first_line * line_bytes + lane_of_thread() * VECTOR_BYTES;
#pragma unroll
        for (int r = 0; r < warp_rows; r++)
            sums[r].add_stage(p, windows[r * block_warps], origin, (first_line + lines) * line_bytes);
        const unsigned used = stage;
        stage = next_stage;
        next_stage = used;
    }
    store_block(p, block * block_rows, first_element, sums);
}

template <class T>
int lines_in_stage(const card *on)
{
    return (on->shared_bytes - block_rows * static_cast<int>(sizeof(Window<T>))) / (2 * line_bytes);
}

template <class T>
int64_t blocks_of(const spmm_job &p)
{
    return ceil_div(p.s.rows, block_rows) * ceil_div(p.c.width, slab_width<T>);
}

} // namespace

// With no more columns than MAX_SERIAL_TERMS, the pieces are never added in f64.
bool blocked_spmm_pays(const card *on, const spmm_job *p)
{
    return with_floating_type(p->c.type, [&](auto element) {
        using T = decltype(element);
        const auto full_waves = static_cast<double>(round_up(blocks_of<T>(*p), on->multiprocessors));
        const double used = static_cast<double>(p->s.rows * p->c.width) / (full_waves * block_rows * slab_width<T>);
        const double density = static_cast<double>(p->s.nnz) / static_cast<double>(p->s.rows * p->s.cols);
        return is_wide(p->b) && p->s.cols <= MAX_SERIAL_TERMS && lines_in_stage<T>(on) >= SPARSE_BLOCKED_FROM_LINES &&
               (cumat_tuning[8] ? cumat_tuning[8] > 0
                                : density >= SPARSE_BLOCKED_FROM_DENSITY && used >= SPARSE_BLOCKED_FROM_USE);
    });
}

cudaError_t launch_blocked_spmm(launch_site site, const spmm_job *p)
{
    return with_floating_type(p->c.type, [&](auto element) {
        using T = decltype(element);
        return launch(site, {blocks_of<T>(*p), block_warps * warp_threads, site.card->shared_bytes},
                      blocked_spmm_kernel<T>, SparseProduct<T>(*p), LongDivisor(ceil_div(p->s.rows, block_rows)),
                      cumat_tuning[9] ? cumat_tuning[9] : lines_in_stage<T>(site.card));
    });
}
