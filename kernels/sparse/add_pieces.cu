// The second launch of a sparse product: it adds the pieces of each long row in order, and stores the results.
//
// A thread takes one element of one row. If there are few such elements, most of the time would go to one thread's
// loads for the hottest row. A group of 8 lanes then shares an element's loads, and only the additions remain serial.
#include "kernels/common/in_order.cuh"
#include "kernels/sparse/product.cuh"
#include "kernels/sparse/row_chains.cuh"
#include "kernels/sparse/tuning.h"

namespace
{

template <class Sum, class T>
__device__ T add_in_thread(const T *partial, int pieces, int64_t stride)
{
    Sum sum = 0;
    add_in_order<32>(partial, pieces, stride, [&](T piece) { sum += piece; });
    return static_cast<T>(sum);
}

// The whole warp must call it. The next pieces are loaded while the previous ones are added. Past a row's last piece
// the group adds +0, which changes no sum that started from +0.
template <class Sum, class T>
__device__ T add_in_group(const T *partial, int pieces, int64_t stride)
{
    constexpr int bursts = 8, round = bursts * group_threads;
    const auto load = [&](int burst) {
        const int piece = burst * group_threads + member_of_group();
        return piece < pieces ? partial[piece * stride] : 0;
    };
    T loaded[bursts];
#pragma unroll
    for (int i = 0; i < bursts; i++)
        loaded[i] = load(i);
    Sum sum = 0;
    const auto add = [&](Sum own) {
#pragma unroll
        for (int member = 0; member < group_threads; member++)
            sum += __shfl_sync(whole_warp, own, member, group_threads);
    };
#pragma unroll 1
    for (; __any_sync(whole_warp, pieces > group_threads); pieces -= round, partial += round * stride) {
        T own[bursts];
#pragma unroll
        for (int i = 0; i < bursts; i++) {
            own[i] = loaded[i];
            loaded[i] = load(bursts + i);
        }
        __syncwarp(); // Keeps the compiler from moving the loads down to their first use.
#pragma unroll
        for (const T piece : own)
            add(piece);
    }
    add(loaded[0]);
    return static_cast<T>(sum);
}

template <class T>
struct Job : SparseProduct<T> {
    LongRows long_rows;
    const T *partials;
    unsigned whole_up_to;
    LongDivisor width;
    int64_t few_elements;
};

// The grid strides, because the host does not know how many long rows there are.
template <int Lanes, class T>
__device__ void add_rows(const Job<T> &job, int64_t elements)
{
    const int64_t width = job.width.value();
#pragma unroll 1
    for (int64_t number = thread_number() / Lanes; __any_sync(whole_warp, number < elements);
         number += int64_t{gridDim.x} * (sparse_threads / Lanes)) {
        int64_t element = number;
        const LongRows::Row row = number < elements ? job.long_rows.rows[job.width.divide(element)] : LongRows::Row{};
        const int pieces = row.pieces > job.whole_up_to ? static_cast<int>(row.pieces) : 0;
        const bool widens = std::is_same_v<T, float> && pieces > MAX_SERIAL_PIECES;
        const T *partial = job.partials + row.first_piece * width + element;
        pdl_wait();
        T sum = 0;
        if constexpr (Lanes == 1) {
            sum = widens ? add_in_thread<double>(partial, pieces, width) : add_in_thread<T>(partial, pieces, width);
        } else { // A row is added by one of these calls, and has no pieces in the other.
            sum = add_in_group<T>(partial, widens ? 0 : pieces, width);
            if (std::is_same_v<T, float> && __any_sync(whole_warp, widens))
                sum += add_in_group<double>(partial, widens ? pieces : 0, width);
        }
        if (pieces > 0 && threadIdx.x % Lanes == 0)
            job.store(row.row, element, sum);
    }
}

template <class T>
__global__ void __launch_bounds__(sparse_threads, 2) add_pieces_kernel(const __grid_constant__ Job<T> job)
{
    const int64_t elements = job.long_rows.counts->rows * job.width.value();
    if (elements <= job.few_elements)
        add_rows<group_threads>(job, elements);
    else
        add_rows<1>(job, elements);
    pdl_wait(); // What follows waits only for this launch, so it must outlast the previous one.
}

} // namespace

cudaError_t launch_add_pieces(launch_site site, const spmm_job &p, const void *partials, unsigned whole_up_to)
{
    const int64_t multiprocessors = site.card->multiprocessors;
    Grid grid = thread_for_each(
        min_i64(LongRows::most_rows(p.s) * p.c.width * group_threads, multiprocessors * sparse_threads * 4));
    grid.use_pdl = true;
    return with_floating_type(p.c.type, [&](auto element) {
        using T = decltype(element);
        const Job<T> job = {
            SparseProduct<T>(p), LongRows(p.s),          static_cast<const T *>(partials),
            whole_up_to,         LongDivisor(p.c.width), multiprocessors * SPARSE_GROUPS_ADD_UP_TO_ELEMENTS};
        return launch(site, grid, add_pieces_kernel<T>, job);
    });
}
