// How the kernels of the norms and of the causal softmax divide their work.
//
// A team of neighbouring threads takes a row, with one thread for each partial of its sums. A block has as many teams
// as make 128 threads, or one larger team. Thread t takes packs t, t + threads, and so on in every pass. So accesses
// coalesce, and an output may be an input.
//
// In the usual case, a thread has at most eight aligned packs of f32 or 16-bit values. It then loads them all at once,
// and holds them in registers through the passes. Otherwise each pass loads them again, from the cache.
#pragma once

#include "kernels/common/row_reduction.cuh"
#include "kernels/common/stored_row.cuh"
#include "spec/softmax.h"

#include <initializer_list>

struct Teams {
    int64_t count;
    int thread_bits;      // A team has 2^thread_bits threads.
    LongDivisor per_item; // The rows of an item.
};

// One thread's partials of several sums.
template <class T, int Sums>
struct Partials {
    T at[Sums];
};

// How a kernel takes its rows: in packs of N elements that are computed in T, and that may be held in registers.
template <class Element, int N, bool Holds>
struct RowForm {
    using T = Element;
    using Values = Pack<T, N>;
    using Row = StoredRow<T, N, Holds>;
    static constexpr int pack = N, held_packs = Holds ? 8 : 1;
    static constexpr bool holds = Holds;
    static constexpr int most_threads = Holds ? 256 : MAX_SOFTMAX_PARTIALS;
};

// One of a thread's packs: its number among those that the thread holds, and its first column.
struct PackPosition {
    int number, col;
};

// One thread's place in its team.
template <class Form>
class Teammate
{
public:
    __device__ explicit Teammate(const Teams &teams)
        : team_((block_number() * blockDim.x + threadIdx.x) >> teams.thread_bits), threads_(1 << teams.thread_bits)
    {
    }

    // The last block may have teams past the end. They must still take part in the joins, which synchronise.
    __device__ int64_t team() const { return team_; }
    __device__ bool is_first() const { return thread() == 0; }

    __device__ int first_col() const { return thread() * Form::pack; }
    __device__ int step() const { return threads_ * Form::pack; }

    // Calls body(position) for each of this thread's packs that starts below `length`.
    template <class Body>
    __device__ void for_each_pack(int length, Body body) const
    {
        if constexpr (Form::holds) {
#pragma unroll
            for (int i = 0; i < Form::held_packs; i++) {
                if (first_col() + i * step() < length)
                    body(PackPosition{i, first_col() + i * step()});
            }
        } else {
#pragma unroll 1
            for (int col = first_col(); col < length; col += step())
                body(PackPosition{0, col});
        }
    }

    // These two join the team's values, and return the result to each thread. The whole block must call them. Between
    // two calls of one with the same template arguments, it must call synchronise().

    template <class T, int Sums>
    __device__ Partials<T, Sums> add_up(const Partials<T, Sums> &partials) const
    {
        return join_across_row<Sums>(partials, threads_, [](Partials<T, Sums> left, Partials<T, Sums> right) {
            for (int i = 0; i < Sums; i++)
                left.at[i] += right.at[i];
            return left;
        });
    }

    template <class T>
    __device__ T largest(T value) const
    {
        const auto larger = [](Pack<T, 1> left, Pack<T, 1> right) {
            return Pack<T, 1>{{fmax(left.at[0], right.at[0])}};
        };
        return join_across_row<1>(Pack<T, 1>{{value}}, threads_, larger).at[0];
    }

    __device__ void synchronise() const
    {
        if (threads_ > warp_threads)
            __syncthreads();
    }

private:
    __device__ int thread() const { return static_cast<int>(threadIdx.x) & (threads_ - 1); }

    int64_t team_;
    int threads_;
};

// A thread's packs of a row that several passes use. Where the form holds them, the constructor starts to load them,
// and await() must come before the first use. Otherwise they stay in memory. An operand without data reads as
// `absent`.
template <class Form>
class OwnPacks
{
    using Values = typename Form::Values;

public:
    __device__ OwnPacks(const Teammate<Form> &me, typename Form::Row row, int length, typename Form::T absent = 0)
        : row_(row), absent_(absent)
    {
        if constexpr (Form::holds)
            row.fetch(packs_, me.first_col(), me.step(), length, absent);
    }

    __device__ void await()
    {
        if constexpr (Form::holds)
            row_.decode(packs_);
    }

    __device__ Values operator[](PackPosition at) const
    {
        return Form::holds ? packs_[at.number] : row_.load(at.col, absent_);
    }

    // What is set reaches memory no later than write_back().

    __device__ void set(PackPosition at, const Values &values)
    {
        if constexpr (Form::holds)
            packs_[at.number] = values;
        else
            row_.store(at.col, values);
    }

    __device__ void write_back(const Teammate<Form> &me, int length) const
    {
        if constexpr (Form::holds)
            me.for_each_pack(length, [&](PackPosition at) { row_.store(at.col, packs_[at.number]); });
    }

private:
    typename Form::Row row_;
    typename Form::T absent_;
    Values packs_[Form::held_packs];
};

// Launches `count` teams for rows like those of job.c. The `operands` are all that the kernel takes in packs.
// kernel_for(form) returns the kernel for a RowForm.
template <class Job, class KernelFor>
cudaError_t launch_teams(launch_site site, const Job &job, int64_t count, std::initializer_list<span> operands,
                         KernelFor kernel_for)
{
    using Held = RowForm<float, vector_length<float>, true>;
    constexpr int fewest_threads = 128;
    const row_order order = order_of_softmax(job.c);
    const int64_t threads = max_i64(order.partials, fewest_threads);
    Grid grid = {ceil_div(count, threads / order.partials), dim3(threads)};
    grid.use_pdl = true;
    const Teams teams = {count, bits_in(order.partials - 1), LongDivisor(job.c.rows)};

    bool holds = order.pack == Held::pack && threads <= Held::most_threads &&
                 job.c.cols <= order.partials * Held::held_packs * Held::pack;
    for (const span &s : operands)
        holds &= has_aligned_rows(s, Held::pack);
    const auto kernel = with_floating_type(computing_type(job.c.type), [&](auto element) {
        using T = decltype(element);
        return order.pack > 1 ? kernel_for(RowForm<T, vector_length<T>, false>{}) : kernel_for(RowForm<T, 1, false>{});
    });
    return launch(site, of_any_length(grid), holds ? kernel_for(Held{}) : kernel, job, teams);
}
