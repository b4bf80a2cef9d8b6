// How a consumer warp of the warpgroup kernel writes its 16 rows of a tile.
//
// The sums go through a buffer in shared memory, a box at a time. Usually TMA takes each box from there, and the warp
// starts on its next tile while the results drain. Otherwise the warp reads the box back along its rows, and finishes
// each element itself. That serves a beta, a bias, an activation, and any alignment.
#pragma once

#include "kernels/common/stored_row.cuh"
#include "kernels/gemm/mma.cuh"
#include "kernels/gemm/warpgroup/params.cuh"

template <int Cols>
class TileWriter
{
    using Sums = float[Cols / 2];
    using Values = Pack<float, 4>;
    static constexpr int buffers = buffers_of_warp(Cols);
    static constexpr int f32_cols = box_row_bytes / sizeof(float);

    // Read back along its rows, a box gives each lane a vector in each of four rows.
    static constexpr int lanes_in_row = 8, lane_rows = warp_rows * lanes_in_row / warp_threads;

public:
    // `warp` counts through the consumers.
    __device__ TileWriter(const WarpgroupParams &p, unsigned all_buffers, int warp)
        : p_(p), first_buffer_(all_buffers + warp * buffers * buffer_bytes), first_row_(warp * warp_rows)
    {
    }

    // Fetches into L2 what the epilogue will read of c.
    __device__ void prefetch(const Tile &tile) const
    {
        const span &c = p_.job.c;
        const int size = c.type == CUMAT_F32 ? 4 : 2;
        const int64_t row = tile.top + first_row_ + lane_of_thread() % warp_rows;
        if (p_.job.form.beta == 0 || row >= tile.end_row)
            return;
        const char *first = static_cast<char *>(c.data) + (tile.c_item * c.batch_stride + row * c.row_stride) * size;
        const int64_t end = min(int64_t{tile.left + Cols}, c.cols) * size;
        for (int64_t at = int64_t{tile.left} * size + lane_of_thread() / warp_rows * box_row_bytes; at < end;
             at += 2 * box_row_bytes)
            prefetch_to_l2(first + at);
    }

    __device__ void write(const Tile &tile, const Sums &sums)
    {
        if (tile.top + first_row_ >= tile.end_row)
            return;
        if (!p_.stores_boxes)
            write_elements(tile, sums);
        else if (p_.job.c.type == CUMAT_F32)
            write_boxes<float>(tile, sums);
        else if (p_.job.c.type == CUMAT_F16)
            write_boxes<f16>(tile, sums);
        else
            write_boxes<bf16>(tile, sums);
    }

    // The block must not end while TMA still reads its shared memory.
    __device__ void finish() const
    {
        await_stores_reading<0>();
        __syncwarp();
    }

private:
    // These two put one box of the sums into a buffer, after `transform`.

    template <class Transform>
    static __device__ void stage_in_f32(unsigned buffer, const float *sums, Transform transform)
    {
#pragma unroll
        for (int i = 0; i < f32_cols / 2; i += 2) {
            const int col = i / 4 * 8 + mma_col(0);
            const unsigned address = vector_in_box(buffer, mma_row(i % 4), col / 4) + col % 4 * sizeof(float);
            in_shared<Pack<float, 2>>(address) = {{transform(sums[i]), transform(sums[i + 1])}};
        }
    }

    // stmatrix writes 16 x 16 values, and each lane gives it the address of 8.
    template <class T, class Transform>
    static __device__ void stage_in_16_bits(unsigned buffer, const float *sums, Transform transform)
    {
#pragma unroll
        for (int vector = 0; vector < box_row_bytes / VECTOR_BYTES; vector += 2, sums += 8) {
            unsigned words[4];
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const Pack<T, 2> pair = round_pair<T>(transform(sums[2 * i]), transform(sums[2 * i + 1]));
                memcpy(&words[i], &pair, sizeof pair);
            }
            asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(vector_in_box(
                             buffer, lane_of_thread() % warp_rows, vector + lane_of_thread() / warp_rows)),
                         "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(words[3])
                         : "memory");
        }
    }

    template <class Output>
    __device__ void write_boxes(const Tile &tile, const Sums &sums)
    {
        constexpr int box_cols = box_row_bytes / sizeof(Output);
        const int top = tile.top + first_row_;
        const auto scaled = [alpha = static_cast<float>(p_.job.form.alpha)](float sum) {
            return blend(alpha, sum, 0, 0);
        };
#pragma unroll
        for (int col = 0; col < Cols; col += box_cols) {
            if (tile.left + col >= p_.job.c.cols)
                break;
            const unsigned buffer = first_buffer_ + next_buffer_ * buffer_bytes;
            next_buffer_ = next_buffer_ + 1 == buffers ? 0 : next_buffer_ + 1;
            await_stores_reading<buffers - 1>();
            __syncwarp();
            if constexpr (std::is_same_v<Output, float>)
                stage_in_f32(buffer, sums + col / 2, scaled);
            else
                stage_in_16_bits<Output>(buffer, sums + col / 2, scaled);
            fence_shared_writes();
            __syncwarp();
            if (top + warp_rows > tile.end_row)
                store_rows<Output>(buffer, tile, tile.left + col);
            else if (is_elected()) // It is the same lane each time, so that one also does the waiting.
                p_.c.start_store(buffer, tile.c_item, top, tile.left + col);
            end_store_group();
        }
    }

    // TMA would write all the rows of a box, and those past the end of a group are the next one's.
    template <class Output>
    __device__ void store_rows(unsigned buffer, const Tile &tile, int left) const
    {
        const span &c = p_.job.c;
        const int vector = lane_of_thread() % lanes_in_row, col = left + vector * vector_length<Output>;
        const int top = tile.top + first_row_, rows = col < c.cols ? tile.end_row - top : 0;
        Output *first = static_cast<Output *>(c.data) + tile.c_item * c.batch_stride + top * c.row_stride + col;
#pragma unroll 1
        for (int row = lane_of_thread() / lanes_in_row; row < rows; row += warp_threads / lanes_in_row)
            in_global<Words<VECTOR_BYTES>>(first + row * c.row_stride) =
                in_shared<Words<VECTOR_BYTES>>(vector_in_box(buffer, row, vector));
    }

    // The loop over the boxes is not unrolled, since its body is long. So it picks each box's sums by comparing.
    __device__ void write_elements(const Tile &tile, const Sums &sums) const
    {
        finish();
#pragma unroll 1
        for (int col = 0; col < Cols && tile.left + col < p_.job.c.cols; col += f32_cols) {
#pragma unroll
            for (int candidate = 0; candidate < Cols; candidate += f32_cols) {
                if (candidate == col)
                    stage_in_f32(first_buffer_, sums + candidate / 2, [](float sum) { return sum; });
            }
            __syncwarp();
            finish_box(tile, tile.left + col);
            __syncwarp();
        }
    }

    __device__ void finish_box(const Tile &tile, int left) const
    {
        const warpgroup_job &job = p_.job;
        const int vector = lane_of_thread() % lanes_in_row;
        const int col = left + 4 * vector;
        const auto row_in_box = [](int i) { return lane_of_thread() / lanes_in_row + i * (warp_rows / lane_rows); };
        const auto row_of = [&](const span &s, int i) {
            return StoredRow<float, 4>(s, tile.c_item, tile.top + first_row_ + row_in_box(i));
        };
        const auto inside = [&](int i) {
            return tile.top + first_row_ + row_in_box(i) < tile.end_row ? static_cast<int>(job.c.cols) - col : 0;
        };

        Values values[lane_rows] = {};
        const auto for_each_value = [&](auto body) {
#pragma unroll
            for (int i = 0; i < lane_rows * 4; i++)
                values[i / 4].at[i % 4] = body(values[i / 4].at[i % 4], i / 4, i % 4);
        };
        const auto store = [&](const span &to) {
#pragma unroll
            for (int i = 0; i < lane_rows; i++)
                row_of(to, i).store_up_to(col, inside(i), values[i]);
        };

        const auto alpha = static_cast<float>(job.form.alpha), beta = static_cast<float>(job.form.beta);
        const Values bias = StoredRow<float, 4>(job.epilogue.bias, tile.c_item)
                                .load_up_to(col, job.epilogue.bias.data ? static_cast<int>(job.c.cols) - col : 0);
        Values sums[lane_rows];
#pragma unroll
        for (int i = 0; i < lane_rows; i++) {
            values[i] = row_of(job.c, i).load_up_to(col, beta == 0 ? 0 : inside(i));
            sums[i] = in_shared<Values>(vector_in_box(first_buffer_, row_in_box(i), vector));
        }
        for_each_value([&](float c, int i, int j) { return blend(alpha, sums[i].at[j], beta, c); });
        if (job.epilogue.bias.data)
            for_each_value([&](float x, int, int j) { return bias.at[j] + x; });
        if (job.epilogue.pre_activation.data)
            store(job.epilogue.pre_activation);
#define APPLY_ACTIVATION(name, formula)                                                                                \
    if (job.epilogue.activation == (name))                                                                             \
        for_each_value([](float x, int, int) { return f32_activation(formula, x); });
        ACTIVATIONS(APPLY_ACTIVATION)
        store(job.c);
    }

    const WarpgroupParams &p_;
    unsigned first_buffer_;
    int first_row_; // In the tile.
    int next_buffer_ = 0;
};
