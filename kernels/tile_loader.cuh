// Feeds a block's lines of one operand into shared memory, stage by stage, along the terms of a sum laid end to end.
//
// A thread keeps one place within a stage's depth, and copies that for several lines. So it is in one term at a time,
// and a stage can span terms of any k without padding them.
#pragma once

#include "async_copy.cuh"
#include "core/reduction.h"
#include "tile_layout.cuh"

struct TiledOperand {
    const char *data; // These three unless the terms are listed. Strides are in bytes.
    int64_t batch_stride, row_stride;
    int64_t lines;
    bool along_k; // Its stored rows run along k.
    bool wide;    // They can move as whole vectors.
};

struct Terms {
    TiledOperand a, b;
    const gemm_term *table; // Or null, and every term has this k:
    LongDivisor k;
    int listed;

    // The listed term that holds this step of the whole depth.
    __device__ int find(int64_t step) const
    {
        int first = 0;
        for (int last = listed - 1; first < last;) {
            const int middle = first + (last - first) / 2;
            if (table[middle].end > step)
                last = middle;
            else
                first = middle + 1;
        }
        return first;
    }
};

template <class Layout, int Threads, bool IsA>
class TileLoader
{
    using T = typename Layout::T;
    static constexpr int depth = Layout::depth, length = vector_length<T>, element_bytes = sizeof(T);

    // The distance between a thread's lines.
    static constexpr int narrow_step = Threads / depth, wide_step = narrow_step * length;

public:
    // `shared` is the operand's place in the first stage.
    __device__ TileLoader(const Terms &terms, int64_t first_line, int first_term, unsigned shared)
        : source_(IsA ? terms.a : terms.b), terms_(terms), first_line_(first_line), term_(first_term)
    {
        const unsigned width = is_wide() ? length : 1;
        k_ = along_k() ? threadIdx.x * width % depth : threadIdx.x / narrow_step;
        shared_ = shared + Layout::at(own_line(), k_);
        lines_ = static_cast<int>(min(source_.lines - first_line, int64_t{Layout::lines})) - own_line();
    }

    // Starts the copies of the stage at `step`, of which `steps` belong to the chunk. The rest become zeros.
    __device__ void load(unsigned stage, int64_t step, int steps)
    {
        const int lines = k_ < steps ? lines_ : 0;
        if (left_in_term_ <= 0 && k_ < steps)
            seek(step + k_);
        left_in_term_ -= depth;
        if (along_k()) {
            copy(stage, row_stride_, lines);
            place_ += depth * element_bytes;
        } else {
            copy(stage, element_bytes, lines);
            place_ += depth * row_stride_;
        }
    }

private:
    __device__ bool along_k() const { return Layout::along_k || source_.along_k; }
    __device__ bool is_wide() const { return source_.wide && along_k() == Layout::along_k; }

    // The thread's first line in the tile. Neighbouring threads read neighbouring memory.
    __device__ int own_line() const
    {
        const unsigned width = is_wide() ? length : 1;
        return static_cast<int>(along_k() ? threadIdx.x * width / depth : threadIdx.x % narrow_step * width);
    }

    __device__ void seek(int64_t step)
    {
        const char *data = nullptr;
        int64_t left = 0;
        if (terms_.table) {
            while (terms_.table[term_].end <= step)
                term_++;
            const gemm_term *term = terms_.table + term_;
            data = static_cast<const char *>(IsA ? term->a : term->b);
            row_stride_ = (IsA ? term->lda : term->ldb) * element_bytes;
            left = term->end - step;
            step -= term_ > 0 ? term[-1].end : 0;
        } else {
            data = source_.data + terms_.k.divide(step) * source_.batch_stride;
            row_stride_ = source_.row_stride;
            left = terms_.k.value() - step;
        }
        const int64_t line = first_line_ + own_line();
        place_ = data + (along_k() ? line : step) * row_stride_ + (along_k() ? step : line) * element_bytes;
        left_in_term_ = static_cast<int>(min(left, int64_t{INT32_MAX}));
    }

    // Narrow copies are many, so they leave out the test if they can.
    __device__ void copy(unsigned stage, int64_t line_stride, int lines) const
    {
        if (is_wide())
            copy_lines<VECTOR_BYTES, wide_step>(stage, line_stride, lines);
        else if (along_k() && lines > Layout::lines - narrow_step)
            copy_lines<element_bytes, narrow_step>(stage, line_stride, Layout::lines);
        else
            copy_lines<element_bytes, narrow_step>(stage, line_stride, lines);
    }

    template <int Bytes, int Step>
    __device__ void copy_lines(unsigned stage, int64_t line_stride, int lines) const
    {
        static_assert(Layout::lines % Step == 0);
        const char *from = place_;
#pragma unroll
        for (int line = 0; line < Layout::lines; line += Step, from += Step * line_stride)
            copy_or_zero<Bytes>(Layout::moved(shared_ + stage, line, 0), from, line < lines);
    }

    const TiledOperand &source_;
    const Terms &terms_;
    int64_t first_line_;
    int k_; // The thread's step within a stage.
    unsigned shared_;
    int lines_; // From its first line to the end of the tile or the matrix.

    int term_, left_in_term_ = 0;
    const char *place_ = nullptr;
    int64_t row_stride_ = 0;
};
