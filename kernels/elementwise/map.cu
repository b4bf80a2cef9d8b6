// The element-wise kernel for f32 and f64: activations, optimiser steps, random numbers and the rest. It is compiled
// once for each formula of spec/elementwise.h.
//
// A thread takes a strip of one row from every operand: 16 bytes' worth of elements. If every row is aligned, those are
// consecutive and move in one access. Otherwise the strips of a row interleave, so that the accesses to single elements
// are still coalesced. Finding a thread's row costs as many instructions as a tanh, so a job that is one long row, as
// operands without gaps are, has a variant that skips it.
//
// Normally a block takes consecutive strips. If an input is transposed, it takes a tile of several rows instead, so
// that its warps use the whole of each cache line of that input.
#include "kernels/elementwise/formula.cuh"

namespace
{

constexpr int block_threads = 256;

// The width of a tile. Its height is block_threads divided by that.
constexpr __host__ __device__ int tile_strips(bool vectorised)
{
    return vectorised ? 8 : 16;
}

// FLAT is for one aligned row, and VECTORISED for several, where a transposed or broadcast input is still read element
// by element. INTERLEAVED is for any rows.
enum Access { FLAT, VECTORISED, INTERLEAVED };

// What a thread needs to find its strip.
struct StripLayout {
    LongDivisor across;         // The strips in a row, or if `tiled` the tiles across it.
    LongDivisor rows;           // In one item.
    int64_t strips, total_rows; // The strips in a row, and the rows of all items together.
    bool tiled;
};

// Where a thread's strip is.
struct StripPosition {
    int64_t item, row, col, step;
    int valid; // How many of the elements are inside the matrix.
};

template <class T, Access How>
__device__ T *first_element(const strided &s, const StripPosition &at)
{
    if (How == FLAT)
        return static_cast<T *>(s.data) + at.col;
    return static_cast<T *>(s.data) + at.item * s.batch_stride + at.row * s.row_stride + at.col * s.col_stride;
}

// An input without data reads as zeros, and so do the elements that are not valid.
template <class T, Access How, int N = vector_length<T>>
__device__ Pack<T, N> load(const strided &s, const StripPosition &at)
{
    Pack<T, N> values = {};
    if (!s.data)
        return values;
    const T *first = first_element<T, How>(s, at);
    const int64_t col_stride = How == FLAT ? 1 : s.col_stride;
    if (How != INTERLEAVED && col_stride == 1 && at.valid == N)
        return *reinterpret_cast<const Pack<T, N> *>(first);
#pragma unroll
    for (int i = 0; i < N; i++) {
        if (i < at.valid)
            values.at[i] = first[i * at.step * col_stride];
    }
    return values;
}

// An output without data is dropped. An output's columns are always adjacent.
template <class T, Access How, int N>
__device__ void store(const strided &s, const StripPosition &at, const Pack<T, N> &values)
{
    if (!s.data)
        return;
    T *first = first_element<T, How>(s, at);
    if (How != INTERLEAVED && at.valid == N) {
        *reinterpret_cast<Pack<T, N> *>(first) = values;
        return;
    }
#pragma unroll
    for (int i = 0; i < N; i++) {
        if (i < at.valid)
            first[i * at.step] = values.at[i];
    }
}

// The random numbers of a strip. Each depends only on the generator and on its element's position in the batch. One
// Philox call gives a block of N consecutive numbers, which is exactly a vectorised strip. An interleaved strip needs a
// call for each element.
template <class T, Access How, draw_kind Draw, int N = vector_length<T>>
__device__ Pack<T, N> draw(const map_job &job, const StripPosition &at)
{
    const random_state state = *job.generator;
    const uint64_t first = (at.item * job.rows + at.row) * job.cols + at.col;
    Pack<T, N> values;
    if constexpr (How != INTERLEAVED) {
        BY_TYPE(T, draw)(Draw, state, first / N, values.at);
    } else {
#pragma unroll
        for (int i = 0; i < N; i++) {
            const uint64_t position = first + i * at.step;
            T block[N];
            BY_TYPE(T, draw)(Draw, state, position / N, block);
            // This is block[position % N]. A run-time subscript would move the array to local memory.
#pragma unroll
            for (int j = 0; j < N; j++)
                values.at[i] = j == 0 || j == position % N ? block[j] : values.at[i];
        }
    }
    return values;
}

template <class T, Access How>
__device__ StripPosition strip_of_thread(const map_job &job, const StripLayout &layout)
{
    constexpr int length = vector_length<T>;
    if (How == FLAT) {
        const int64_t col = (int64_t{blockIdx.x} * block_threads + threadIdx.x) * length;
        return {0, 0, col, 1, static_cast<int>(min(job.cols - col, int64_t{length}))};
    }
    int64_t strip = layout.tiled ? blockIdx.x : int64_t{blockIdx.x} * block_threads + threadIdx.x;
    int64_t row = layout.across.divide(strip);
    if (layout.tiled) {
        constexpr int width = tile_strips(How == VECTORISED);
        row = row * (block_threads / width) + threadIdx.x / width;
        strip = strip * width + threadIdx.x % width;
    }
    const bool inside = row < layout.total_rows && strip < layout.strips;
    const int64_t item = layout.rows.divide(row);
    StripPosition at = {item, row, How == VECTORISED ? strip * length : strip, How == VECTORISED ? 1 : layout.strips,
                        0};
#pragma unroll
    for (int i = 0; i < length; i++)
        at.valid += inside && at.col + i * at.step < job.cols;
    return at;
}

template <class T, Access How, formula F, int Inputs, int Outputs, draw_kind Draw>
__global__ void __launch_bounds__(block_threads)
    formula_kernel(const __grid_constant__ map_job job, const StripLayout layout, const Scalars<T> rounded)
{
    constexpr int length = vector_length<T>;
    const StripPosition at = strip_of_thread<T, How>(job, layout);
    pdl_launch_dependents();
    pdl_wait();
    Pack<T, length> inputs[MAX_INPUTS] = {};
#pragma unroll
    for (int i = 0; i < Inputs; i++)
        inputs[i] = load<T, How>(job.x[i], at);
    if constexpr (Draw != NO_DRAW)
        inputs[Inputs] = draw<T, How, Draw>(job, at);
    T k[MAX_SCALARS];
    get_scalars<T, F>(job, rounded, k);

    Pack<T, length> outputs[MAX_OUTPUTS];
    apply_to_packs<F, Outputs>(inputs, k, outputs);
#pragma unroll
    for (int i = 0; i < Outputs; i++)
        store<T, How>(job.y[i], at, outputs[i]);
}

template <class T, formula F, int Inputs, int Outputs, draw_kind Draw>
cudaError_t launch_formula(launch_site site, const map_job &job)
{
    constexpr int length = vector_length<T>;
    const int64_t total_rows = job.count * job.rows;
    // With random numbers, every row must also start on a block of the generator.
    bool vectorised = Draw == NO_DRAW || total_rows == 1 || job.cols % length == 0;
    bool flat = total_rows == 1;
    bool tiled = false;
    const auto examine = [&](const strided &s) {
        vectorised &= s.col_stride != 1 || (reinterpret_cast<uintptr_t>(s.data) % VECTOR_BYTES == 0 &&
                                            (s.batch_stride | s.row_stride) % length == 0);
        flat &= !s.data || s.col_stride == 1;
        tiled |= s.col_stride > 1 && s.row_stride == 1;
    };
    std::for_each(job.x, job.x + Inputs, examine);
    std::for_each(job.y, job.y + Outputs, examine);

    const int64_t strips = ceil_div(job.cols, length);
    const int tile_rows = block_threads / tile_strips(vectorised);
    tiled &= strips >= tile_strips(vectorised) && total_rows >= tile_rows;
    const int64_t across = tiled ? ceil_div(strips, tile_strips(vectorised)) : strips;
    Grid grid = {tiled ? ceil_div(total_rows, tile_rows) * across : ceil_div(total_rows * strips, block_threads),
                 block_threads};
    grid.use_pdl = true;
    return launch(site, grid,
                  !vectorised ? formula_kernel<T, INTERLEAVED, F, Inputs, Outputs, Draw>
                  : flat      ? formula_kernel<T, FLAT, F, Inputs, Outputs, Draw>
                              : formula_kernel<T, VECTORISED, F, Inputs, Outputs, Draw>,
                  job, StripLayout{LongDivisor(across), LongDivisor(job.rows), strips, total_rows, tiled},
                  rounded_scalars<T>(job));
}

#define LAUNCH_FORMULA(name, inputs, outputs, draw)                                                                    \
    case name:                                                                                                         \
        return launch_formula<decltype(element), name, inputs, outputs, draw>(site, *job);

} // namespace

cudaError_t launch_map(launch_site site, const map_job *job)
{
    return with_floating_type(job->type, [&](auto element) {
        switch (job->formula) {
            FORMULAS(LAUNCH_FORMULA)
        }
        return cudaErrorInvalidValue;
    });
}
