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

#include <algorithm>

namespace
{

constexpr int block_warps = 32, warp_rows = 4, block_rows = block_warps * warp_rows;
constexpr int static_bytes = block_rows * sizeof(unsigned);
constexpr int line_bytes = warp_threads * VECTOR_BYTES;

template <class T>
constexpr int slab_width = line_bytes / sizeof(T);

// The blocks of a slab take bundles of rows in turn, so that they share the long rows even if those are neighbours.
// Where c is taken by columns, a bundle's elements still fill a sector of memory.
struct BlockRows {
    static constexpr int bundle = 8;
    int64_t block, blocks;

    // The number in the matrix of one of the block's rows. It may be past the last.
    __device__ int64_t operator[](int row) const { return (row / bundle * blocks + block) * bundle + row % bundle; }
};

// A row's next 32 entries.
template <class T>
struct alignas(VECTOR_BYTES) Window {
    unsigned first, next, end; // The row's slots. The entries before `next` are in its sums.
    int row;                   // In the block.
    T values[warp_threads];
    unsigned cols[warp_threads]; // As an unsigned number, that of padding is past every stage.
    uint8_t lines[warp_threads]; // The same within the stage, so that one load brings several.

    // Starts to copy the entries from `slot` on. No lane may still be reading the old ones.
    __device__ void start_copies(const SparseProduct<T> &p, unsigned slot, unsigned end_slot)
    {
        slot += lane_of_thread();
        if (slot < end_slot) {
            start_element_copy(cols + lane_of_thread(), reinterpret_cast<const unsigned *>(p.s.col) + slot);
            start_element_copy(values + lane_of_thread(), p.value_at(slot));
        } else {
            cols[lane_of_thread()] = UINT32_MAX;
        }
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

    // This thread's part of the stage's first line is at `origin`.
    __device__ void add_entries(const Window<T> &window, unsigned first, unsigned end, unsigned origin)
    {
        const auto add = [&](unsigned line, T value) {
            const Values x = in_shared<Values>(origin + line * line_bytes);
#pragma unroll
            for (int i = 0; i < vector_length<T>; i++)
                chain.at[i] = fma(value, x.at[i], chain.at[i]);
        };
        constexpr int burst = 4;
#pragma unroll 1
        for (; first % burst != 0 && first < end; first++)
            add(window.lines[first], window.values[first]);
#pragma unroll 1
        for (; first < end; first += burst) {
            const auto lines = *reinterpret_cast<const unsigned *>(window.lines + first);
            Values values[burst / vector_length<T>];
#pragma unroll
            for (int i = 0; i < burst / vector_length<T>; i++)
                values[i] = reinterpret_cast<const Values *>(window.values + first)[i];
            const auto add_entry = [&](int i) {
                add(lines >> 8 * i & 0xFF, values[i / vector_length<T>].at[i % vector_length<T>]);
            };
            if (first + burst <= end) {
#pragma unroll
                for (int i = 0; i < burst; i++)
                    add_entry(i);
            } else {
#pragma unroll
                for (int i = 0; i < burst - 1 && first + i < end; i++)
                    add_entry(i);
            }
        }
    }

    // Adds the row's entries among the stage's `lines` from `first_line` on, and starts to copy those that follow. The
    // whole warp must call it.
    __device__ void add_stage(const SparseProduct<T> &p, Window<T> &window, unsigned origin, unsigned first_line,
                              unsigned lines)
    {
        const unsigned first = window.first, end = window.end;
        unsigned next = window.next, col = window.cols[lane_of_thread()];
        for (;;) {
            const unsigned count = __popc(__ballot_sync(whole_warp, col < first_line + lines));
            window.lines[lane_of_thread()] = static_cast<uint8_t>(col - first_line);
            // A long row needs another window at once. That comes through registers, so as not to wait for the stage.
            const unsigned slot = next + warp_threads + lane_of_thread();
            T value = 0;
            col = UINT32_MAX;
            if (count == warp_threads && slot < end) {
                col = p.s.col[slot];
                value = *p.value_at(slot);
            }
            __syncwarp();
            const unsigned in_piece = PIECE_ENTRIES - (next - first) % PIECE_ENTRIES;
#pragma unroll 1
            for (unsigned from = 0, to = min(count, in_piece); from < count; from = to, to = count) {
                add_entries(window, from, to, origin);
                if (to == in_piece)
                    end_piece();
            }
            next += count;
            __syncwarp();
            if (count < warp_threads)
                break;
            window.values[lane_of_thread()] = value;
        }
        window.start_copies(p, next, end);
        if (lane_of_thread() == 0)
            window.next = next;
    }
};

// Deals the block's rows to the warps by their lengths, so that the warp with the longest also has the shortest. The
// whole block must call it.
template <class T>
__device__ void deal_rows(const sparse_span &s, BlockRows own_rows, Window<T> *windows)
{
    __shared__ unsigned lengths[block_rows];
    const auto row = static_cast<int>(threadIdx.x);
    const unsigned first = row_begin(&s, min(own_rows[row], s.rows));
    const unsigned end = row_begin(&s, min(own_rows[row] + 1, s.rows));
    if (row < block_rows)
        lengths[row] = end - first;
    __syncthreads();
    if (row < block_rows) {
        int rank = 0;
        for (int other = 0; other < block_rows; other++)
            rank += lengths[other] + (other < row) > end - first;
        Window<T> &window = windows[rank < block_warps ? rank : rank ^ (block_warps - 1)];
        window.first = window.next = first;
        window.end = end;
        window.row = row;
    }
    __syncthreads();
}

template <class T>
__device__ void start_stage(const line_span &b, int64_t first_element, int first_line, int lines, unsigned stage)
{
    const int64_t element = first_element + lane_of_thread() * vector_length<T>;
    const int end = element < b.width ? min(lines, static_cast<int>(b.lines) - first_line) : 0;
#pragma unroll 1
    for (int line = static_cast<int>(threadIdx.x) / warp_threads; line < end; line += block_warps)
        start_copy<VECTOR_BYTES>(stage + line * line_bytes + lane_of_thread() * VECTOR_BYTES,
                                 reinterpret_cast<const char *>(element_of<T>(b, 0, first_line + line, element)));
}

// The results go through shared memory, so that the stores coalesce whether c is taken by rows or by columns.
template <class T>
__device__ void store_block(const SparseProduct<T> &p, BlockRows own_rows, int64_t first_element,
                            Sums<T> (&sums)[warp_rows])
{
    constexpr int pitch = slab_width<T> + 1;
    T *tile = shared_memory<T>();
    int rows[warp_rows];
#pragma unroll
    for (int r = 0; r < warp_rows; r++)
        rows[r] = shared_memory<Window<T>>()[r * block_warps + threadIdx.x / warp_threads].row;
    end_copy_group();
    await_copy_groups<0>();
    __syncthreads();
#pragma unroll
    for (int r = 0; r < warp_rows; r++) {
        sums[r].end_piece();
#pragma unroll
        for (int i = 0; i < vector_length<T>; i++)
            tile[rows[r] * pitch + lane_of_thread() * vector_length<T> + i] = sums[r].pieces.at[i];
    }
    __syncthreads();
    const bool by_columns = p.c.element_stride != 1;
    for (int at = static_cast<int>(threadIdx.x); at < block_rows * slab_width<T>; at += block_warps * warp_threads) {
        const int row = by_columns ? at % block_rows : at / slab_width<T>;
        const int element = by_columns ? at / block_rows : at % slab_width<T>;
        if (own_rows[row] < p.s.rows && first_element + element < p.c.width)
            p.store(own_rows[row], first_element + element, tile[row * pitch + element]);
    }
}

// Shared memory has the windows, and then two stages of `lines` lines.
template <class T>
__global__ void __launch_bounds__(block_warps *warp_threads, 1)
    blocked_spmm_kernel(const __grid_constant__ SparseProduct<T> p, const LongDivisor blocks_in_slab, const int lines)
{
    int64_t block = blockIdx.x;
    const int64_t first_element = blocks_in_slab.divide(block) * slab_width<T>;
    const BlockRows own_rows = {block, blocks_in_slab.value()};
    const int warp = static_cast<int>(threadIdx.x) / warp_threads;
    Window<T> *windows = shared_memory<Window<T>>() + warp;
    unsigned stage = shared_window() + block_rows * sizeof(Window<T>), next_stage = stage + lines * line_bytes;
    start_stage<T>(p.b, first_element, 0, lines, stage);
    deal_rows(p.s, own_rows, shared_memory<Window<T>>());
#pragma unroll
    for (int r = 0; r < warp_rows; r++) {
        Window<T> &window = windows[r * block_warps];
        window.start_copies(p, window.first, window.end);
    }

    Sums<T> sums[warp_rows] = {};
#pragma unroll 1
    for (int first_line = 0; first_line < p.b.lines; first_line += lines) {
        end_copy_group();
        await_copy_groups<0>();
        __syncthreads();
        start_stage<T>(p.b, first_element, first_line + lines, lines, next_stage);
        const unsigned origin = stage + lane_of_thread() * VECTOR_BYTES;
#pragma unroll
        for (int r = 0; r < warp_rows; r++)
            sums[r].add_stage(p, windows[r * block_warps], origin, first_line, lines);
        const unsigned used = stage;
        stage = next_stage;
        next_stage = used;
    }
    store_block(p, own_rows, first_element, sums);
}

template <class T>
int lines_in_stage(const card *on)
{
    const int room = on->shared_bytes - static_bytes - block_rows * static_cast<int>(sizeof(Window<T>));
    return std::min(room / (2 * line_bytes), UINT8_MAX + 1);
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
               density >= SPARSE_BLOCKED_FROM_DENSITY && used >= SPARSE_BLOCKED_FROM_USE;
    });
}

cudaError_t launch_blocked_spmm(launch_site site, const spmm_job *p)
{
    return with_floating_type(p->c.type, [&](auto element) {
        using T = decltype(element);
        return launch(
            site, {blocks_of<T>(*p), block_warps * warp_threads, site.card->shared_bytes - static_bytes, static_bytes},
            blocked_spmm_kernel<T>, SparseProduct<T>(*p), LongDivisor(ceil_div(p->s.rows, block_rows)),
            lines_in_stage<T>(site.card));
    });
}
