// A row of an operand that is computed in T, whatever type it is stored in.
//
// The stored type is looked up as the kernel runs, which is one branch that all threads take alike. So a single kernel
// serves every mix of f32, f16 and bf16 among its operands.
#pragma once

#include "kernels/common/row_passes.cuh"
#include "kernels/common/scalar.cuh"

// It moves packs of N elements, as one access each if the row is aligned. With `Aligned`, it must be.
template <class T, int N, bool Aligned = false>
class StoredRow
{
    using Bits = Pack<uint16_t, N>;

public:
    using Values = Pack<T, N>;

    __device__ explicit StoredRow(const span &s, int64_t item = 0, int64_t row = 0)
        : StoredRow(s.data, s.type, item * s.batch_stride + row * s.row_stride)
    {
    }

    __device__ StoredRow(void *data, cumat_type type, int64_t first)
        : data_(held(data ? static_cast<char *>(data) + first * element_bytes(type) : nullptr)),
          type_(data ? type : CUMAT_F32)
    {
    }

    // An optional operand without data reads as `absent`, and what is stored in it is dropped.
    __device__ Values load(int col, T absent = 0) const
    {
        if (!data_) {
            Values values;
            for (T &value : values.at)
                value = absent;
            return values;
        }
        if constexpr (std::is_same_v<T, float>) {
            if (type_ != CUMAT_F32)
                return widen_each(type_, RowWalk<uint16_t, N, Aligned>::load(address<uint16_t>(col)));
        }
        return RowWalk<T, N, Aligned>::load(address<T>(col));
    }

    __device__ void store(int col, const Values &values) const
    {
        if (!data_)
            return;
        if constexpr (std::is_same_v<T, float>) {
            if (type_ != CUMAT_F32)
                return RowWalk<uint16_t, N, Aligned>::store(address<uint16_t>(col), narrow_each(type_, values));
        }
        RowWalk<T, N, Aligned>::store(address<T>(col), values);
    }

    // The same where only `count` elements are left in the row, which may be none. The others read as 0.

    __device__ Values load_up_to(int col, int count) const
    {
        if (count >= N)
            return load(col);
        Values values = {};
#pragma unroll
        for (int i = 0; i < N - 1 && i < count; i++)
            values.at[i] = single_elements().load(col + i).at[0];
        return values;
    }

    __device__ void store_up_to(int col, int count, const Values &values) const
    {
        if (count >= N)
            return store(col, values);
#pragma unroll
        for (int i = 0; i < N - 1 && i < count; i++)
            single_elements().store(col + i, {{values.at[i]}});
    }

    // load() waits for its data in order to convert it. To keep many loads in flight, call fetch() for each operand,
    // and then decode() for each. The packs start at `first` and lie `step` apart. A load under a condition would wait
    // too, so those from `end` on repeat the first. If there is none, or no operand, all are `absent`. T must be float.

    template <int Count>
    __device__ void fetch(Values (&packs)[Count], int first, int step, int end, T absent = 0) const
    {
        static_assert(Aligned);
        const auto fetch_as = [&](auto stored) {
            constexpr int bytes = N * sizeof stored;
            const auto *own = address<decltype(stored)>(first);
#pragma unroll
            for (int i = 0; i < Count; i++) {
                const auto bits = in_global<std::conditional_t<(bytes < 4), uint16_t, Words<(bytes + 3) / 4 * 4>>>(
                    own + (i * step < end - first ? i * step : 0));
                memcpy(&packs[i], &bits, sizeof bits);
            }
        };
        if (!data_ || first >= end) {
#pragma unroll
            for (int i = 0; i < Count * N; i++)
                packs[i / N].at[i % N] = absent;
        } else if (type_ == CUMAT_F32) {
            fetch_as(T{});
        } else {
            fetch_as(uint16_t{});
        }
    }

    template <int Count>
    __device__ void decode(Values (&packs)[Count]) const
    {
        const auto decode_from = [&](cumat_type type) {
#pragma unroll
            for (int i = 0; i < Count; i++) {
                Bits bits;
                memcpy(&bits, &packs[i], sizeof bits);
                packs[i] = widen_each(type, bits);
            }
        };
        if (type_ == CUMAT_F16)
            decode_from(CUMAT_F16);
        else if (type_ == CUMAT_BF16)
            decode_from(CUMAT_BF16);
    }

    // Stores packs that lie in the same way.
    template <int Count>
    __device__ void store_all(const Values (&packs)[Count], int first, int step, int end) const
    {
        static_assert(Aligned);
        const auto store_as = [&](auto stored, auto convert) {
            auto *own = address<decltype(stored)>(first);
#pragma unroll
            for (int i = 0; i < Count; i++) {
                const auto pack = convert(packs[i]);
                if (i * step < end - first)
                    in_global<std::remove_const_t<decltype(pack)>>(own + i * step) = pack;
            }
        };
        if (!data_)
            return;
        if (type_ == CUMAT_F32)
            store_as(T{}, [](const Values &x) { return x; });
        else if (type_ == CUMAT_F16)
            store_as(f16{}, [](const Values &x) { return round_each<f16>(x); });
        else
            store_as(bf16{}, [](const Values &x) { return round_each<bf16>(x); });
    }

    __device__ int in_sector() const { return element_bytes(type_) == 2 ? 16 : 32 / sizeof(T); }

    // Starts to fetch the sector with this element into L2.
    __device__ void prefetch(int col) const { prefetch_to_l2(data_ + col * element_bytes(type_)); }

private:
    static __device__ int element_bytes(cumat_type type)
    {
        return std::is_same_v<T, float> && type != CUMAT_F32 ? 2 : sizeof(T);
    }

    template <class Stored>
    __device__ Stored *address(int col) const
    {
        return &in_global<Stored>(reinterpret_cast<Stored *>(data_) + col);
    }

    __device__ StoredRow<T, 1> single_elements() const { return {data_, type_, 0}; }

    char *data_;
    cumat_type type_;
};
