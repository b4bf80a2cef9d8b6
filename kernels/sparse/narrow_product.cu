// SpMM for a vector or a few dense columns, where the rows are short and about equally long, as a mesh has them.
//
// A thread computes one element of c, so no chain passes between lanes. A warp has consecutive rows, whose entries are
// consecutive in memory too. It copies those to shared memory a window at a time, with accesses that coalesce, and each
// thread then walks its own row there. Neighbouring rows of a stencil or a band name neighbouring lines, so the gathers
// from b coalesce as well.
#include "kernels/common/async_copy.cuh"
#include "kernels/sparse/product.cuh"
#include "kernels/sparse/tuning.h"

namespace
{

constexpr int block_warps = 4;
constexpr int burst = 8; // The gathers that a thread has in flight.

// A gap after every 32 entries keeps rows whose length is a power of two from starting in one bank.
constexpr __host__ __device__ unsigned padded(unsigned position)
{
    return position + position / warp_threads;
}

// A warp's window on the entries in slots [first, end).
template <class T>
struct Window {
    T *values;
    int32_t *cols;
    unsigned first, end;

    __device__ void fill(const SparseProduct<T> &p) const
    {
        __syncwarp();
#pragma unroll 4
        for (unsigned slot = first + lane_of_thread(), at = lane_of_thread(); slot < end;
             slot += warp_threads, at += padded(warp_threads)) {
            start_element_copy(cols + at, p.s.col + slot);
            start_element_copy(values + at, p.value_at(slot));
        }
        end_copy_group();
        await_copy_groups<0>();
        __syncwarp();
    }

    // Continues a chain with slots [from, to) of the window. Padding adds 0 * 0.
    __device__ T add(T chain, unsigned from, unsigned to, const T *b, int64_t line_stride) const
    {
#pragma unroll 1
        for (; from < to; from += burst) {
            T factors[burst][2] = {};
#pragma unroll
            for (int i = 0; i < burst; i++) {
                const unsigned at = padded(from + i - first);
                const int32_t col = from + i < to ? cols[at] : -1;
                if (col >= 0) {
                    factors[i][0] = values[at];
                    factors[i][1] = b[col * line_stride];
                }
            }
#pragma unroll
            for (const auto &pair : factors)
                chain = fma(pair[0], pair[1], chain);
        }
        return chain;
    }
};

// A row has 2^lane_bits lanes, and a window holds `capacity` entries.
template <class T>
__global__ void __launch_bounds__(block_warps *warp_threads)
    narrow_spmm_kernel(const __grid_constant__ SparseProduct<T> p, const int lane_bits, const unsigned capacity)
{
    const int64_t row = min(thread_number() >> lane_bits, p.s.rows);
    const int element = lane_of_thread() & ((1 << lane_bits) - 1);
    unsigned next = row_begin(&p.s, row);
    const unsigned row_end = row_begin(&p.s, min(row + 1, p.s.rows));
    const unsigned warp_end = __shfl_sync(whole_warp, row_end, warp_threads - 1);
    const bool is_mine = row < p.s.rows && element < p.c.width;
    const unsigned end = is_mine ? row_end : next;

    const unsigned before = threadIdx.x / warp_threads * padded(capacity);
    T *values = shared_memory<T>();
    Window<T> window = {values + before, reinterpret_cast<int32_t *>(values + block_warps * padded(capacity)) + before};
    T chain = 0;
    for (unsigned waiting = 0; (waiting = __ballot_sync(whole_warp, next < end)) != 0;) {
        window.first = __shfl_sync(whole_warp, next, __ffs(static_cast<int>(waiting)) - 1);
        window.end = min(window.first + capacity, warp_end);
        window.fill(p);
        const unsigned stop = max(min(end, window.end), next);
        chain = window.add(chain, next, stop, element_of<T>(p.b, 0, 0, element), p.b.line_stride);
        next = stop;
    }
    if (is_mine)
        p.store(row, element, chain);
}

} // namespace

bool narrow_spmm_pays(const card *on, const spmm_job *p)
{
    const sparse_span &s = p->s;
    const bool misses_l1 = s.cols * cumat_type_size(s.type) >= SPARSE_NARROW_FROM_VECTOR_BYTES;
    return p->c.width <= SPARSE_NARROW_UP_TO_WIDTH && (p->c.width > 1 || misses_l1) &&
           s.slots <= SPARSE_NARROW_UP_TO_ENTRIES && s.slots * s.rows <= 3 * s.nnz &&
           s.rows * p->c.width >= int64_t{SPARSE_NARROW_FROM_THREADS} * on->multiprocessors;
}

cudaError_t launch_narrow_spmm(launch_site site, const spmm_job *p)
{
    return with_floating_type(p->c.type, [&](auto element) {
        using T = decltype(element);
        const int lane_bits = bits_in(p->c.width - 1);
        // Usually one window takes all of a warp's entries.
        const int64_t usual_entries = ceil_div(p->s.nnz * (warp_threads >> lane_bits), p->s.rows);
        const auto capacity = static_cast<unsigned>(
            min_i64(round_up(usual_entries + usual_entries / 8, 2 * warp_threads), SPARSE_NARROW_WINDOW_ENTRIES));
        constexpr int threads = block_warps * warp_threads;
        const Grid grid = {ceil_div(p->s.rows << lane_bits, threads), threads,
                           static_cast<int>(block_warps * padded(capacity) * (sizeof(T) + sizeof(int32_t)))};
        return launch(site, grid, narrow_spmm_kernel<T>, SparseProduct<T>(*p), lane_bits, capacity);
    });
}
