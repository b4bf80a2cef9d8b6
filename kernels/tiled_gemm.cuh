// The fused kernel for a sum of products. The terms are one long k, cut into chunks so that even a small c fills the
// card. A block takes one tile of one chunk: loaders keep a ring of stages supplied, and an engine consumes them.
#pragma once

#include "reduce_launchers.h"
#include "scalar.cuh"
#include "tile_loader.cuh"

#include <algorithm>

template <class T>
struct TiledJob {
    Terms terms;
    int64_t depth, chunk_depth;
    LongDivisor tiles_down, tiles_across;
    T *c; // Has an item for each chunk.
    int64_t c_batch_stride, c_row_stride;
    T alpha, beta;
};

// Sums leave through shared memory, so that whole rows reach c however the engine held them.
template <class Engine>
constexpr int output_pitch = Engine::B::lines + 8;

template <class Engine, class T = typename Engine::T>
__device__ void store_tile(const Engine &engine, T alpha, T beta, T *c, int64_t row_stride, int rows, int cols)
{
    constexpr int pitch = output_pitch<Engine>;
    T *tile = shared_memory<T>();
    // Adding +0 is the sum of a single chunk. It also frees the compiler from keeping the sums in the registers that a
    // vector store wants, where every fma would have a bank conflict.
    engine.for_each_sum([&](int row, int col, T sum) { tile[row * pitch + col] = sum + T{0}; });
    __syncthreads();
    for (int col = lane_of_thread(); col < cols; col += warp_threads) {
#pragma unroll 4
        for (int row = static_cast<int>(threadIdx.x / warp_threads); row < rows;
             row += Engine::threads / warp_threads) {
            T &place = c[row * row_stride + col];
            place = blend(alpha, tile[row * pitch + col], beta, beta == 0 ? 0 : place);
        }
    }
}

template <class Engine, int Stages, int Blocks>
__global__ void __launch_bounds__(Engine::threads, Blocks)
    tiled_gemm_kernel(const __grid_constant__ TiledJob<typename Engine::T> job)
{
    using A = typename Engine::A;
    using B = typename Engine::B;
    constexpr unsigned stage_bytes = A::bytes + B::bytes;
    let_next_kernel_start();

    // The tiles of a chunk run together, so its operands come from memory once.
    int64_t top = blockIdx.x;
    int64_t left = job.tiles_down.divide(top);
    const int64_t chunk = job.tiles_across.divide(left);
    top *= A::lines;
    left *= B::lines;
    const int64_t first = chunk * job.chunk_depth;
    const int64_t end = min(first + job.chunk_depth, job.depth);

    const auto ring = static_cast<unsigned>(__cvta_generic_to_shared(shared_memory<char>()));
    const int term = job.terms.find(first);
    TileLoader<A, Engine::threads, true> a(job.terms, top, term, ring);
    TileLoader<B, Engine::threads, false> b(job.terms, left, term, ring + A::bytes);
    Engine engine;

    // The loaders are a ring's length ahead, less the stage that the engine is in.
    constexpr int lead = (Stages - 1) * A::depth;
    unsigned filling = 0;
#pragma unroll 1
    for (int64_t step = first; step < end + lead; step += A::depth) {
        const unsigned full = filling == (Stages - 1) * stage_bytes ? 0 : filling + stage_bytes;
        await_copy_groups<Stages - 2>();
        __syncthreads();
        if (step < end) {
            const int steps = static_cast<int>(min(end - step, int64_t{A::depth}));
            a.load(filling, step, steps);
            b.load(filling, step, steps);
        }
        end_copy_group();
        if (step >= first + lead)
            engine.accumulate(ring + full, ring + full + A::bytes);
        filling = full;
    }
    __syncthreads();
    store_tile(engine, job.alpha, job.beta, job.c + chunk * job.c_batch_stride + top * job.c_row_stride + left,
               job.c_row_stride, static_cast<int>(min(job.terms.a.lines - top, int64_t{A::lines})),
               static_cast<int>(min(job.terms.b.lines - left, int64_t{B::lines})));
}

// A gemm_sum whose c has an item for each chunk.
struct TiledSum {
    launch_site site;
    gemm_sum sum;
    tiling plan;

    bool a_along_k() const { return sum.form.op_a == CUMAT_NO_TRANS; }
    bool b_along_k() const { return sum.form.op_b == CUMAT_TRANS; }

    template <class Engine, int Stages, int Blocks>
    cudaError_t launch_with() const
    {
        using T = typename Engine::T;
        constexpr int size = sizeof(T);
        const auto operand = [](span s, int64_t lines, bool along_k, int access) {
            return TiledOperand{static_cast<const char *>(s.data),
                                s.batch_stride * size,
                                s.row_stride * size,
                                lines,
                                along_k,
                                access == VECTOR_BYTES};
        };
        const span &c = sum.c;
        const TiledJob<T> job = {{operand(sum.a, c.rows, a_along_k(), sum.a_access),
                                  operand(sum.b, c.cols, b_along_k(), sum.b_access), sum.table,
                                  LongDivisor(sum.depth / sum.count), sum.table ? static_cast<int>(sum.count) : 0},
                                 sum.depth,
                                 plan.chunk_depth,
                                 LongDivisor(ceil_div(c.rows, Engine::A::lines)),
                                 LongDivisor(ceil_div(c.cols, Engine::B::lines)),
                                 static_cast<T *>(c.data),
                                 c.batch_stride,
                                 c.row_stride,
                                 static_cast<T>(sum.form.alpha),
                                 static_cast<T>(sum.form.beta)};
        constexpr int shared_bytes =
            std::max(Stages * (Engine::A::bytes + Engine::B::bytes), Engine::A::lines * output_pitch<Engine> * size);
        const int64_t blocks = job.tiles_down.value() * job.tiles_across.value() * plan.chunks;
        return launch(site, {blocks, Engine::threads, shared_bytes}, tiled_gemm_kernel<Engine, Stages, Blocks>, job);
    }

    // Calls `body` with the two layouts that follow the operands' stored rows.
    template <class T, int Rows, int Cols, class Body>
    cudaError_t with_stored_layouts(Body body) const
    {
        return with_flag(a_along_k(), [&](auto a) {
            return with_flag(b_along_k(), [&](auto b) {
                return body(AsStored<T, Rows, decltype(a)::value>{}, AsStored<T, Cols, decltype(b)::value>{});
            });
        });
    }
};

cudaError_t launch_tf32_tiles(const TiledSum &s);
