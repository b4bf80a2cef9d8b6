// Softmax, log-softmax, their backward passes and cross-entropy, along the rows of a matrix. spec/softmax.h has the
// formulas.
//
// Each row takes up to three passes: its maximum, the sum of its terms, and the results. A power of two of neighbouring
// threads share a row, and join their partials after each of the first two passes. The rows stay in shared memory
// between the passes, as row_passes.cuh describes, so that each element is read once and written once.
#include "kernels/common/indices.cuh"
#include "kernels/common/occupancy.cuh"
#include "kernels/common/row_reduction.cuh"
#include "kernels/common/stored_row.cuh"
#include "kernels/nn/launchers.h"

namespace
{

// One thread's part in the three passes over a row. The whole block must call it, because the joins synchronise.
template <softmax_kind Kind, class T, int N, bool Staged>
__device__ void run_passes(const softmax_job &job, const RowWalk<T, N, Staged> &walk, const T *x, const T *g, T *c,
                           int64_t row, int64_t label64)
{
    using Index = typename RowWalk<T, N, Staged>::Index;
    constexpr bool backward = IS_BACKWARD(Kind);
    // In shared memory the second pass overwrites each element with its term, which saves the third pass an exp. In
    // global memory that write would cost more than the exp.
    constexpr bool keeps_terms = KEEPS_TERMS(Kind) && Staged;
    const auto label = static_cast<Index>(label64);

    // First pass: the maximum, which keeps the exponentials in range.
    T maximum = -INFINITY;
    if constexpr (!backward) {
        walk.template for_each<false, false>(x, g, c,
                                             [&](T value, T, Index) { return maximum = fmax(maximum, value); });
        maximum = join_across_row<1>(Pack<T, 1>{{maximum}}, walk.threads, [](Pack<T, 1> left, Pack<T, 1> right) {
                      return Pack<T, 1>{{fmax(left.at[0], right.at[0])}};
                  }).at[0];
    }
    // The thread that owns the label's column writes the row's totals, or the first thread if the row has no label. It
    // reads the labelled element now, before the second pass overwrites it.
    const bool owns_label =
        Kind == CROSS_ENTROPY && walk.length > 0 && (max(label, Index{0}) / N & (walk.threads - 1)) == walk.thread;
    const T labelled = owns_label && label >= 0 ? x[label] : 0;

    // Second pass: at[0] is the sum of the terms. at[1] becomes nonzero if an element before the label's equals the
    // maximum, in which case the label is not the row's argmax.
    Pack<T, 2> sums = {};
    const bool is_long = !Staged && walk.length > MAX_SHORT_SOFTMAX;
    double long_sum = 0;
    walk.template for_each<backward, keeps_terms>(x, g, c, [&](T value, T gradient, Index col) {
        const T term = BY_TYPE(T, softmax_term)(Kind, value, gradient, maximum);
        if (is_long)
            long_sum += term;
        else
            sums.at[0] += term;
        if (Kind == CROSS_ENTROPY && value == maximum && col < label)
            sums.at[1] = 1;
        return term;
    });
    if (is_long)
        sums.at[0] = static_cast<T>(long_sum);
    constexpr int numbers = Kind == CROSS_ENTROPY ? 2 : 1;
    sums = join_across_row<numbers>(sums, walk.threads, [](Pack<T, 2> left, Pack<T, 2> right) {
        return Pack<T, 2>{{left.at[0] + right.at[0], left.at[1] + right.at[1]}};
    });
    if (owns_label)
        BY_TYPE(T, total_row)(job.row_totals + row * ROW_TOTALS, label64, labelled, maximum, sums.at[0],
                              sums.at[1] == 0);
    if (!job.c.data)
        return;

    // Third pass: the results.
    const T factor = BY_TYPE(T, softmax_factor)(Kind, sums.at[0]);
    const auto scale = static_cast<T>(job.scale);
    walk.template for_each<backward, true>(x, g, c, [&](T value, T gradient, Index col) {
        if (KEEPS_TERMS(Kind) && !keeps_terms)
            value = BY_TYPE(T, softmax_term)(Kind, value, gradient, maximum);
        const T result = BY_TYPE(T, softmax_result)(Kind, value, gradient, maximum, factor);
        return Kind == CROSS_ENTROPY ? BY_TYPE(T, label_gradient)(result, col == label, label >= 0, scale) : result;
    });
}

// A thread stages just the packs that it will walk over, so no barrier is needed around these two.

template <int N>
__device__ void stage_converted(const RowWalk<float, N, true> &walk, const StoredRow<float, N, true> &row,
                                float *staged)
{
    constexpr int burst = 8;
    const int step = walk.threads * N;
#pragma unroll 1
    for (int first = walk.thread * N; first < walk.length; first += burst * step) {
        Pack<float, N> packs[burst];
        row.fetch(packs, first, step, walk.length);
        row.decode(packs);
#pragma unroll
        for (int i = 0; i < burst && first + i * step < walk.length; i++)
            walk.store(staged + first + i * step, packs[i]);
    }
}

template <int N>
__device__ void store_converted(const RowWalk<float, N, true> &walk, const StoredRow<float, N, true> &row,
                                const float *staged)
{
    for (int col = walk.thread * N; col < walk.length; col += walk.threads * N)
        row.store(col, walk.load(staged + col));
}

// Short rows need many resident blocks, so the launch bounds limit the registers. The variants that would spill under
// that limit (f64, cross-entropy, and rows that are converted or in global memory) may use twice as many.
template <class T, int N, Placement Where, softmax_kind Kind>
__global__ void __launch_bounds__(MAX_SOFTMAX_PARTIALS,
                                  sizeof(T) == 4 && (Where == STAGED || Where == CONTIGUOUS) && Kind != CROSS_ENTROPY
                                      ? resident_blocks(MAX_SOFTMAX_PARTIALS, 2)
                                      : 1)
    softmax_kernel(const __grid_constant__ softmax_job job, const __grid_constant__ watched_indices labels,
                   const RowLayout rows)
{
    constexpr bool contiguous = Where == CONTIGUOUS;
    using Walk = RowWalk<T, N, Where != IN_GLOBAL>;
    const int threads = 1 << rows.thread_bits;
    const int thread = static_cast<int>(threadIdx.x);
    const int rows_in_block = static_cast<int>(blockDim.x) >> rows.thread_bits;
    const int own_row = thread >> rows.thread_bits;
    const int64_t first_row = block_number() * rows_in_block;
    if (first_row >= rows.count)
        return;
    const int64_t row = first_row + own_row;
    const Walk walk = {thread & (threads - 1), threads,
                       static_cast<typename Walk::Index>(row < rows.count ? job.a.cols : 0)};
    int64_t in_item = row;
    const int64_t item = rows.per_item.divide(in_item);
    // With contiguous rows, a thread past the last row still helps to copy, and finds the block's first row from here.
    const auto row_in = [&](const span &s) {
        return static_cast<T *>(s.data) + (contiguous ? row * s.cols : item * s.batch_stride + in_item * s.row_stride);
    };
    const T *x = row_in(job.a);
    const T *g = row_in(job.gradient);
    T *c = job.c.data ? row_in(job.c) : nullptr;
    pdl_launch_dependents();
    pdl_wait();

    int64_t label = NO_LINE;
    if constexpr (Kind == CROSS_ENTROPY) {
        label = row < rows.count ? line_at(&labels.list, item, in_item) : label;
        report_if(label == BAD_LINE, labels);
    }
    if constexpr (Where == CONVERTED) {
        T *staged_x = shared_memory<T>() + own_row * job.a.cols;
        T *staged_g = staged_x + rows.staged_elements;
        stage_converted(walk, StoredRow<T, N, true>(job.a, item, in_item), staged_x);
        if constexpr (IS_BACKWARD(Kind))
            stage_converted(walk, StoredRow<T, N, true>(job.gradient, item, in_item), staged_g);
        run_passes<Kind>(job, walk, staged_x, staged_g, staged_x, row, label);
        store_converted(walk, StoredRow<T, N, true>(job.c, item, in_item), staged_x);
    } else if constexpr (Where != IN_GLOBAL) {
        // Contiguous rows are copied by the whole block as one range, in which `before` elements precede this thread's
        // row. Otherwise each row is copied by its own threads.
        const int cols = static_cast<int>(job.a.cols);
        const int before = contiguous ? own_row * cols : 0;
        const auto block_rows = static_cast<int>(min(rows.count - first_row, int64_t{rows_in_block}));
        const StagingCopy<T> copy = contiguous ? StagingCopy<T>{block_rows * cols, thread, static_cast<int>(blockDim.x)}
                                               : StagingCopy<T>{walk.length, walk.thread, threads};
        // Passes that read single elements need no alignment. The staged rows then take x's, so the copy can use
        // vectors.
        const auto shift = N == 1 && contiguous ? reinterpret_cast<uintptr_t>(x - before) % VECTOR_BYTES : 0;
        T *staged_x = shared_memory<T>() + shift / sizeof(T) + own_row * cols;
        T *staged_g = staged_x + rows.staged_elements;
        copy.load(x - before, staged_x - before);
        if constexpr (IS_BACKWARD(Kind))
            copy.load(g - before, staged_g - before);
        end_copy_group();
        await_copy_groups<0>();
        __syncthreads();
        run_passes<Kind>(job, walk, staged_x, staged_g, staged_x, row, label);
        __syncthreads();
        if (c)
            copy.store(c - before, staged_x - before);
    } else {
        run_passes<Kind>(job, walk, x, g, c, row, label);
    }
}

template <class T, softmax_kind Kind>
cudaError_t launch_kind(launch_site site, const softmax_job &job, const watched_indices &labels)
{
    const row_order order = order_of_softmax(job.a);
    Grid grid = {};
    const RowLayout rows = lay_out_rows<T>(site.card, job.a, order, IS_BACKWARD(Kind) ? 2 : 1, grid);
    grid.use_pdl = true;
    return with_flag(order.pack > 1, [&](auto has_packs) {
        constexpr int n = decltype(has_packs)::value ? vector_length<T> : 1;
        if constexpr (std::is_same_v<T, float>) {
            if (has_16_bits(&job))
                return launch(site, grid, softmax_kernel<T, n, CONVERTED, Kind>, job, labels, rows);
        }
        const bool contiguous = is_packed(job.a) && is_packed(job.gradient) && is_packed(job.c);
        return launch(site, grid,
                      rows.staged_elements == 0 ? softmax_kernel<T, n, IN_GLOBAL, Kind>
                      : contiguous              ? softmax_kernel<T, n, CONTIGUOUS, Kind>
                                                : softmax_kernel<T, n, STAGED, Kind>,
                      job, labels, rows);
    });
}

#define LAUNCH_KIND(name)                                                                                              \
    case name:                                                                                                         \
        return launch_kind<decltype(element), name>(site, *job, *labels);

} // namespace

bool softmax_kernel_converts(const card *on, const softmax_job *job)
{
    const row_order order = order_of_softmax(job->a);
    Grid grid = {};
    return has_aligned_rows(job->a, order.pack) && has_aligned_rows(job->gradient, order.pack) &&
           has_aligned_rows(job->c, order.pack) &&
           lay_out_rows<float>(on, job->a, order, IS_BACKWARD(job->kind) ? 2 : 1, grid).staged_elements > 0;
}

cudaError_t launch_softmax(launch_site site, const softmax_job *job, const watched_indices *labels)
{
    return with_floating_type(computing_type(job->a.type), [&](auto element) {
        switch (job->kind) {
            SOFTMAX_KINDS(LAUNCH_KIND)
        }
        return cudaErrorInvalidValue;
    });
}
