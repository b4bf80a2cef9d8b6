// What a kernel needs to make several passes over each row, such as softmax or a normalisation, while it reads and
// writes each element of global memory only once.
//
// A row has one thread for each of the partials of spec/reduce.h, and a block takes as many rows as it has threads for.
// The block stages its rows in shared memory, each thread makes the passes over its own elements, and the block copies
// the results out. So global accesses coalesce as well for rows of 10 elements as for rows of 50,000. A row that does
// not fit in shared memory gets the same passes in global memory.
//
// There are one or two inputs, x and g, and an output c. All have the same shape.
#pragma once

#include "kernels/common/async_copy.cuh"
#include "spec/reduce.h"

// Where the passes find a row. CONTIGUOUS rows are staged too, and no operand has gaps between them.
// CONVERTED rows are staged in f32, from operands that may have 16 bits.
enum Placement { IN_GLOBAL, STAGED, CONTIGUOUS, CONVERTED };

// How the rows of all items are divided among blocks and threads.
struct RowLayout {
    int64_t count;
    LongDivisor per_item;
    int thread_bits;     // A row has 2^thread_bits threads.
    int staged_elements; // The shared memory for each input, or 0 if the rows do not fit.
};

// Chooses the layout for rows shaped like a's, and the grid that goes with it.
template <class T>
RowLayout lay_out_rows(const card *on, span a, row_order order, int inputs, Grid &grid)
{
    constexpr int fewest_threads = 128, static_shared_bytes = 1024; // The latter covers join_across_row().
    const int64_t threads = max_i64(order.partials, fewest_threads);
    const int64_t per_block = threads / order.partials;
    // Whole vectors, with room to shift the rows to the alignment that they have in global memory.
    const int64_t elements = (per_block * a.cols / vector_length<T> + 2) * vector_length<T>;
    const int64_t bytes = inputs * elements * int64_t{sizeof(T)};
    const bool fits = bytes + static_shared_bytes <= on->shared_bytes;
    grid = of_any_length({ceil_div(a.count * a.rows, per_block), dim3(threads), fits ? static_cast<int>(bytes) : 0,
                          static_shared_bytes});
    return {a.count * a.rows, LongDivisor(a.rows), bits_in(order.partials - 1), fits ? static_cast<int>(elements) : 0};
}

// A copy of `length` neighbouring elements between global and shared memory: one row, or all of a block's rows if they
// are contiguous. `workers` threads share it, and the calling thread is number `worker` of them. load() only starts the
// copy, with cp.async.
template <class T>
struct StagingCopy {
    int length, worker, workers;

    // Calls move(pack, offset) for each of this thread's accesses. Only the type of `pack` matters. If both sides have
    // the same alignment, vectors are used between a head and a tail of single elements.
    template <class Move>
    __device__ void for_each_access(const T *global, const T *shared, Move move) const
    {
        constexpr int n = vector_length<T>;
        const auto to_boundary = [](const T *p) {
            return static_cast<int>(-reinterpret_cast<uintptr_t>(p) % VECTOR_BYTES / sizeof(T));
        };
        const int head = to_boundary(global) == to_boundary(shared) ? min(to_boundary(global), length) : length;
        const int tail = head + (length - head) / n * n;
#pragma unroll 1
        for (int i = worker; i < head; i += workers)
            move(Pack<T, 1>{}, i);
#pragma unroll 1
        for (int i = head + worker * n; i < tail; i += workers * n)
            move(Pack<T, n>{}, i);
#pragma unroll 1
        for (int i = tail + worker; i < length; i += workers)
            move(Pack<T, 1>{}, i);
    }

    __device__ void load(const T *global, T *shared) const
    {
        const auto address = static_cast<unsigned>(__cvta_generic_to_shared(shared));
        for_each_access(global, shared, [&](auto pack, int i) {
            copy_or_zero<sizeof pack>(address + i * sizeof(T), reinterpret_cast<const char *>(global + i), true);
        });
    }

    __device__ void store(T *global, const T *shared) const
    {
        for_each_access(global, shared, [&](auto pack, int i) {
            *reinterpret_cast<decltype(pack) *>(global + i) = *reinterpret_cast<const decltype(pack) *>(shared + i);
        });
    }
};

// One thread's walk over its elements of a row. The row is cut into packs of N elements, and thread t of `threads`
// takes packs t, t + threads, and so on. In global memory it keeps a burst of loads in flight to hide their latency,
// and a pack may be unaligned.
template <class T, int N, bool Staged>
struct RowWalk {
    using Index = std::conditional_t<Staged, int, int64_t>;
    using Values = Pack<T, N>;
    static constexpr int burst = N > 1 ? 4 : 8;
    int thread, threads;
    Index length; // 0 for a thread past the last row.

    static __device__ bool is_aligned(const T *address)
    {
        return N == 1 || Staged || reinterpret_cast<uintptr_t>(address) % sizeof(Values) == 0;
    }

    static __device__ Values load(const T *address)
    {
        if (is_aligned(address))
            return *reinterpret_cast<const Values *>(address);
        Values values;
        for (int i = 0; i < N; i++)
            values.at[i] = address[i];
        return values;
    }

    static __device__ void store(T *address, const Values &values)
    {
        if (is_aligned(address))
            *reinterpret_cast<Values *>(address) = values;
        else
            for (int i = 0; i < N; i++)
                address[i] = values.at[i];
    }

    // One pass: calls body(x[col], g[col], col) for the thread's columns in ascending order. Without `ReadsG` the
    // second argument is 0. With `Writes`, the result goes to to[col].
    template <bool ReadsG, bool Writes, class Body>
    __device__ void for_each(const T *x, const T *g, T *to, Body body) const
    {
        const int step = threads * N;
        Index first = thread * N;
        if constexpr (!Staged) {
#pragma unroll 1
            for (; first + (burst - 1) * step < length; first += burst * step)
                take_packs<burst, ReadsG, Writes>(first, step, x, g, to, body);
        }
        constexpr int unrolled = Staged ? 2 : 1;
#pragma unroll unrolled
        for (; first < length; first += step)
            take_packs<1, ReadsG, Writes>(first, step, x, g, to, body);
    }

    template <int Count, bool ReadsG, bool Writes, class Body>
    static __device__ void take_packs(Index first, int step, const T *x, const T *g, T *to, Body body)
    {
        Values values[Count];
        Values gradients[Count] = {};
#pragma unroll
        for (int b = 0; b < Count; b++) {
            values[b] = load(x + first + b * step);
            if (ReadsG)
                gradients[b] = load(g + first + b * step);
        }
#pragma unroll
        for (int b = 0; b < Count; b++) {
#pragma unroll
            for (int i = 0; i < N; i++)
                values[b].at[i] = body(values[b].at[i], gradients[b].at[i], first + b * step + i);
            if (Writes)
                store(to + first + b * step, values[b]);
        }
    }
};
