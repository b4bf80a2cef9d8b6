// A block's work on one slab, a few strips wide, of one long run. The first warp runs the chains out of shared memory,
// at the pace of the fma unit's latency, while the others fetch the next stage into their registers.
//
// A stage holds a fixed number of bytes. With a wide slab that is few steps, and the block waits for memory, but it
// moves whole cache lines. With a narrow one the chains take longer over a stage than its fetch does, and never wait.
#pragma once

#include "lines.cuh"
#include "sorted_indices.cuh"

constexpr int update_threads = 256;
constexpr int wide_slab = 8; // Strips.
constexpr int narrow_slab = 2;

template <class T, bool Wide, int Strips>
class LongRunWorker
{
    static constexpr int length = vector_length<T>;
    static constexpr int fetch_burst = 8; // Neighbouring steps that a fetcher has in flight.
    static constexpr int chain_burst = 4; // Vectors of steps that a chain loads while it runs through the last ones.
    static constexpr int stage_steps = (update_threads - warp_threads) / Strips * fetch_burst;
    using Vector = Pack<T, length>;

public:
    // Terms by element and then by step, so that a chain reads a vector of steps at once. Row i * Strips + s is for
    // element i of strip s, and rows are an odd number of vectors apart to spread them over the banks.
    using Stage = Vector[Strips * length][stage_steps / length + 1];

    __device__ LongRunWorker(Stage &stage, Step<T> step, LongRun run, int64_t item, int64_t slab)
        : stage_(stage), step_(step), run_(run), item_(item), base_(slab * Strips * length)
    {
    }

    __device__ void fetch(const line_span &from, const unsigned *all_positions) const
    {
        const unsigned fetcher = threadIdx.x - warp_threads;
        const unsigned step = fetcher / Strips * fetch_burst;
        const unsigned strip = fetcher % Strips;
        const Strip<T, Wide> a(from, item_, base_, strip, Strips);
        const unsigned end = a.is_empty() ? 0 : run_.end;

        unsigned positions[fetch_burst];
        const auto fetch_positions = [&](unsigned first) {
#pragma unroll
            for (int i = 0; i < fetch_burst; i++)
                positions[i] = all_positions[min(first + step + i, run_.end - 1)];
        };
        fetch_positions(run_.first);
        for (unsigned first = run_.first; first < run_.end; first += stage_steps) {
            const bool fetches = first + step < end;
            Vector terms[fetch_burst] = {};
            if (fetches) {
#pragma unroll
                for (int i = 0; i < fetch_burst; i++)
                    terms[i] = a.load(positions[i]);
            }
            fetch_positions(first + stage_steps);
            meet(); // The chains are done with the last stage.
            if (fetches)
                put(terms, strip, step);
            meet();
        }
    }

    __device__ void chain(const line_span &to, unsigned line) const
    {
        const unsigned row = threadIdx.x % (Strips * length);
        const int64_t element = base_ + Strip<T, Wide>::element(row % Strips, Strips, static_cast<int>(row / Strips));
        const bool owns = row == threadIdx.x && element < to.width;
        T *place = element_of<T>(to, item_, line, element);
        T sum = owns && step_.keep != 0 ? *place : 0;
        for (unsigned first = run_.first; first < run_.end; first += stage_steps) {
            const int count = static_cast<int>(min(run_.end - first, unsigned{stage_steps}));
            meet();
            meet();
            sum = step_.keep == 0 ? term(stage_[row], count - 1) : run_through(stage_[row], count, sum);
        }
        if (owns)
            *place = sum;
    }

private:
    // A barrier for the whole block that, unlike __syncthreads, its warps may reach from different places.
    static __device__ void meet() { asm volatile("barrier.sync 0;" ::: "memory"); }

    static __device__ T term(const Vector *row, int step) { return reinterpret_cast<const T *>(row)[step]; }

    __device__ void put(const Vector (&terms)[fetch_burst], unsigned strip, unsigned step) const
    {
#pragma unroll
        for (int element = 0; element < length; element++) {
#pragma unroll
            for (int i = 0; i < fetch_burst; i += length) {
                Vector steps;
#pragma unroll
                for (int j = 0; j < length; j++)
                    steps.at[j] = step_.alpha * terms[i + j].at[element];
                stage_[element * Strips + strip][(step + i) / length] = steps;
            }
        }
    }

    __device__ T run_through(const Vector *row, int count, T sum) const
    {
        constexpr int burst_steps = chain_burst * length;
        Vector even[chain_burst];
        Vector odd[chain_burst];
        const auto load = [&](Vector *burst, int step) {
#pragma unroll
            for (int i = 0; i < chain_burst; i++)
                burst[i] = row[static_cast<unsigned>(step) / length + i];
            __syncwarp(); // Or the compiler moves the loads down to their use.
        };
        const auto advance = [&](const Vector *burst) {
#pragma unroll
            for (int i = 0; i < burst_steps; i++)
                sum = fma(step_.keep, sum, burst[i / length].at[i % length]);
        };
        int step = 0;
        load(even, 0);
#pragma unroll 2
        for (; step + 2 * burst_steps <= count; step += 2 * burst_steps) {
            load(odd, step + burst_steps);
            advance(even);
            load(even, min(step + 2 * burst_steps, stage_steps - burst_steps));
            advance(odd);
        }
#pragma unroll 4
        for (; step < count; step++)
            sum = fma(step_.keep, sum, term(row, step));
        return sum;
    }

    Stage &stage_;
    Step<T> step_;
    LongRun run_;
    int64_t item_, base_;
};
