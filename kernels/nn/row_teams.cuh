// How the kernels of the norms and of the causal softmax divide their work.
//
// A team of neighbouring threads takes a row, with one thread for each partial of its sums. A block has as many teams
// as make 128 threads, or one larger team. Thread t takes packs t, t + threads, and so on in every pass. So accesses
// coalesce, and an output may be an input.
//
// In the usual case, a thread has at most eight aligned packs of f32 or 16-bit values. It then loads them all at once,
// and holds them in registers through the passes. Otherwise each pass loads them again, from the cache.
//
// In 16 bits these kernels are bound by their instructions. So held packs go in bursts of four, with one look at an
// operand's type for each burst, and no branch inside it.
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
    static constexpr bool holds = Holds;
    static constexpr int pack = N, burst = Holds ? 4 : 1, held_bursts = Holds ? 2 : 1;
    static constexpr int most_threads = Holds ? 256 : MAX_SOFTMAX_PARTIALS;

    struct Packs {
        Values at[burst];
    };
};

// Some of a thread's packs of a row. The first is inside the row, and the others may not be.
template <class Form>
struct Burst {
    using Packs = typename Form::Packs;
    int number; // Among those that the thread holds.
    int first_col, step, length;

    __device__ int col(int pack) const { return first_col + pack * step; }
    __device__ bool has(int pack) const { return pack == 0 || col(pack) < length; }

    // An operand without data reads as `absent`.
    __device__ Packs load(const typename Form::Row &row, typename Form::T absent = 0) const
    {
        Packs packs;
        if constexpr (Form::holds) {
            row.fetch(packs.at, first_col, step, length, absent);
            row.decode(packs.at);
        } else {
            packs.at[0] = row.load(first_col, absent);
        }
        return packs;
    }

    __device__ void store(const typename Form::Row &row, const Packs &packs) const
    {
        if constexpr (Form::holds)
            row.store_all(packs.at, first_col, step, length);
        else
            row.store(first_col, packs.at[0]);
    }

    // Calls body(i, j) for element j of each pack i, even those outside the row.
    template <class Body>
    __device__ void for_each(Body body) const
    {
#pragma unroll
        for (int i = 0; i < Form::burst * Form::pack; i++)
            body(i / Form::pack, i % Form::pack);
    }

    // Calls body(total, i, j) to add each element, and keeps what that does only for those inside the row.
    template <class Total, class Body>
    __device__ void accumulate(Total &total, Body body) const
    {
#pragma unroll
        for (int i = 0; i < Form::burst; i++) {
            Total grown = total;
#pragma unroll
            for (int j = 0; j < Form::pack; j++)
                body(grown, i, j);
            total = has(i) ? grown : total;
        }
    }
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
    __device__ int thread() const { return static_cast<int>(threadIdx.x) & (threads_ - 1); }
    __device__ int threads() const { return threads_; }

    // Calls body(burst) for each of this thread's bursts that starts below `length`.
    template <class Body>
    __device__ void for_each_burst(int length, Body body) const
    {
        const int first = thread() * Form::pack, step = threads_ * Form::pack;
        if constexpr (Form::holds) {
#pragma unroll
            for (int i = 0; i < Form::held_bursts; i++) {
                if (first + i * Form::burst * step < length)
                    body(Burst<Form>{i, first + i * Form::burst * step, step, length});
            }
        } else {
#pragma unroll 1
            for (int col = first; col < length; col += step)
                body(Burst<Form>{0, col, step, length});
        }
    }

    // Starts to fetch this thread's share of a row into L2.
    __device__ void prefetch(const typename Form::Row &row, int length) const
    {
        const int in_sector = row.in_sector();
#pragma unroll 1
        for (int col = thread() * in_sector; col < length; col += threads_ * in_sector)
            row.prefetch(col);
    }

    // These two join the team's values, and return the result to each thread. The whole block must call them. Between
    // two calls of one with the same template arguments, it must call synchronise().

    template <class T, int Sums>
    __device__ Partials<T, Sums> add_up(const Partials<T, Sums> &partials) const
    {
        return join_across_row<Sums, true>(partials, threads_, [](Partials<T, Sums> left, Partials<T, Sums> right) {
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
        return join_across_row<1, true>(Pack<T, 1>{{value}}, threads_, larger).at[0];
    }

    __device__ void synchronise() const
    {
        if (threads_ > warp_threads)
            __syncthreads();
    }

private:
    int64_t team_;
    int threads_;
};

// A thread's packs of a row that several passes use. Where the form holds them, fetch() starts to load them, and
// await() must come before the first use. Until then they are zeros. Otherwise they stay in memory.
template <class Form>
class OwnPacks
{
    using Packs = typename Form::Packs;

public:
    // An operand without data reads as `absent`.
    __device__ explicit OwnPacks(typename Form::Row row, typename Form::T absent = 0) : row_(row), absent_(absent) {}

    __device__ void fetch(const Teammate<Form> &me, int length)
    {
        if constexpr (Form::holds)
            me.for_each_burst(
                length, [&](Burst<Form> b) { row_.fetch(held_[b.number].at, b.first_col, b.step, length, absent_); });
    }

    __device__ void await(const Teammate<Form> &me, int length)
    {
        if constexpr (Form::holds)
            me.for_each_burst(length, [&](Burst<Form> b) { row_.decode(held_[b.number].at); });
    }

    __device__ Packs operator[](Burst<Form> b) const { return Form::holds ? held_[b.number] : b.load(row_, absent_); }

    // What is set reaches memory no later than write_back().

    __device__ void set(Burst<Form> b, const Packs &packs)
    {
        if constexpr (Form::holds)
            held_[b.number] = packs;
        else
            b.store(row_, packs);
    }

    __device__ void write_back(const Teammate<Form> &me, int length) const
    {
        if constexpr (Form::holds)
            me.for_each_burst(length, [&](Burst<Form> b) { b.store(row_, held_[b.number]); });
    }

private:
    typename Form::Row row_;
    typename Form::T absent_;
    Packs held_[Form::held_bursts] = {};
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
                 job.c.cols <= order.partials * Held::held_bursts * Held::burst * Held::pack;
    for (const span &s : operands)
        holds &= has_aligned_rows(s, Held::pack);
    const auto kernel = with_floating_type(computing_type(job.c.type), [&](auto element) {
        using T = decltype(element);
        return order.pack > 1 ? kernel_for(RowForm<T, vector_length<T>, false>{}) : kernel_for(RowForm<T, 1, false>{});
    });
    return launch(site, of_any_length(grid), holds ? kernel_for(Held{}) : kernel, job, teams);
}
