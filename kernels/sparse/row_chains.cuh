// The inner loop of the sparse product: the fma chains of one piece of a sparse row, for one slab of the dense width.
//
// A group of 8 lanes takes the piece, in bursts of 8 entries. Each lane loads one entry of the burst, so that those
// loads coalesce, and shuffles hand the entries to the whole group. A slab type, Slab or Column, defines
// - width: the elements of a dense line that the slab covers;
// - sums and element(i): how many chains a thread has, and the element of the slab that chain i computes;
// - pack: how many of a thread's consecutive chains are for neighbouring elements;
// - run_chain(): adds the entries in slots [first, end) to the chains. The whole warp must call it, and it loops until
//   its last group is done. Padding adds 0 * 0, whatever its value and the dense lines hold.
#pragma once

#include "kernels/common/lines.cuh"
#include "kernels/sparse/sparse.cuh"

constexpr int group_threads = 8;

__device__ inline int member_of_group()
{
    return lane_of_thread() % group_threads;
}

template <class T>
struct Entry {
    int32_t col = -1;
    T value = 0;

    // Loads this thread's entry of the burst that starts at slot `first`. A slot from `end` on reads as padding.
    __device__ Entry(const sparse_span &s, unsigned first, unsigned end)
    {
        const unsigned slot = first + member_of_group();
        if (slot < end) {
            col = s.col[slot];
            value = static_cast<const T *>(s.value)[source_of(&s, slot)];
        }
    }
};

// Whether any of the warp's four groups has an entry at this member. `present` has a bit for each lane.
__device__ inline bool any_at(unsigned present, int member)
{
    return (present >> member & 0x01010101) != 0;
}

// For each entry, the group reads `Strips` times 128 consecutive bytes of the dense line that the entry's column names.
// The loads for `Flight` entries are in flight together.
template <class Element, bool Wide, int Strips, int Flight>
class Slab
{
    static constexpr int length = vector_length<Element>, strip_width = group_threads * length;

public:
    using T = Element;
    static constexpr int width = Strips * strip_width, sums = Strips * length, pack = Wide ? length : 1;

    static __device__ int element(int sum)
    {
        return sum / length * strip_width +
               static_cast<int>(Strip<T, Wide>::element(member_of_group(), group_threads, sum % length));
    }

    __device__ Slab(const line_span &b, int64_t first_element)
        : data_(element_of<T>(b, 0, 0, first_element + element(0))), line_stride_(b.line_stride),
          element_stride_(Wide ? 1 : b.element_stride),
          left_(static_cast<int>(min(b.width - first_element, int64_t{width})) - element(0))
    {
    }

    // Each burst of entries is loaded while the previous one is added.
    __device__ void run_chain(T (&chains)[sums], const sparse_span &s, unsigned first, unsigned end) const
    {
        Entry<T> next(s, first, end);
        unsigned present = 0;
#pragma unroll 1
        do {
            Entry<T> entry = next;
            first += group_threads;
            next = Entry<T>(s, first, end);
            present = __ballot_sync(whole_warp, entry.col >= 0);
            entry.value = entry.col >= 0 ? entry.value : 0;
            add_burst(chains, entry, present);
        } while (any_at(present, group_threads - 1) && __any_sync(whole_warp, first < end));
    }

private:
    __device__ void add_burst(T (&chains)[sums], Entry<T> mine, unsigned present) const
    {
#pragma unroll
        for (int first = 0; first < group_threads && any_at(present, first); first += Flight) {
            Pack<T, pack> lines[Flight][sums / pack] = {};
#pragma unroll
            for (int i = 0; i < Flight; i++) {
                const int32_t col = __shfl_sync(whole_warp, mine.col, first + i, group_threads);
                const T *line = data_ + static_cast<unsigned>(col) * line_stride_;
#pragma unroll
                for (int j = 0; j < sums / pack; j++) {
                    const int offset = j * pack * group_threads;
                    if (col >= 0 && offset < left_)
                        lines[i][j] = *reinterpret_cast<const Pack<T, pack> *>(line + offset * element_stride_);
                }
            }
#pragma unroll
            for (int i = 0; i < Flight; i++) {
                const T value = __shfl_sync(whole_warp, mine.value, first + i, group_threads);
#pragma unroll
                for (int j = 0; j < sums; j++)
                    chains[j] = fma(value, lines[i][j / pack].at[j % pack], chains[j]);
            }
        }
    }

    const T *data_;
    int64_t line_stride_, element_stride_;
    int left_; // Elements from this thread's first to the slab's end.
};

// A slab of one element, for dense operands so narrow that a Slab would leave most lanes idle. Each lane gathers the
// element for its own entry, and the running sum is passed from lane to lane. Member 0 stores the result. A burst gives
// a lane only one gather, so several are in flight together.
template <class Element>
class Column
{
    static constexpr int bursts = 4;

public:
    using T = Element;
    static constexpr int width = 1, sums = 1, pack = 1;

    static __device__ int element(int /*sum*/) { return member_of_group(); }

    __device__ Column(const line_span &b, int64_t first_element)
        : data_(element_of<T>(b, 0, 0, first_element)), line_stride_(b.line_stride)
    {
    }

    __device__ void run_chain(T (&chains)[sums], const sparse_span &s, unsigned first, unsigned end) const
    {
#pragma unroll 1
        for (bool goes_on = __any_sync(whole_warp, first < end); goes_on; first += bursts * group_threads) {
            const auto slot = [&](int burst) { return first + burst * group_threads + member_of_group(); };
            int32_t cols[bursts];
            unsigned sources[bursts];
            T values[bursts], factors[bursts];
#pragma unroll
            for (int i = 0; i < bursts; i++) {
                cols[i] = slot(i) < end ? s.col[slot(i)] : -1;
                sources[i] = slot(i) < end && s.source ? s.source[slot(i)] : slot(i);
            }
#pragma unroll
            for (int i = 0; i < bursts; i++)
                values[i] = slot(i) < end ? static_cast<const T *>(s.value)[sources[i]] : 0;
#pragma unroll
            for (int i = 0; i < bursts; i++)
                factors[i] = cols[i] >= 0 ? data_[cols[i] * line_stride_] : 0;
            __syncwarp(); // Keeps the compiler from moving the loads down to their first use.
#pragma unroll
            for (int i = 0; i < bursts && __any_sync(whole_warp, cols[i] >= 0); i++) {
                const T value = cols[i] >= 0 ? values[i] : 0;
#pragma unroll
                for (int member = 0; member < group_threads; member++)
                    chains[0] = __shfl_sync(whole_warp, fma(value, factors[i], chains[0]), member, group_threads);
            }
            goes_on = __any_sync(whole_warp, cols[bursts - 1] >= 0 && first + bursts * group_threads < end);
        }
    }

private:
    const T *data_;
    int64_t line_stride_;
};
