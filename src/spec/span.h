/* Spans, which back ends and kernels get in place of matrix handles. Compiled as C and as CUDA. */
#pragma once

#include <cumat/types.h>

#include <stdbool.h>
#include <stddef.h>

/* A batch of strided matrices: a cumat_layout with its address and type. make_span() gives unused strides fixed values.
 * A single row has row_stride == cols. A single item has batch_stride == 0, so that it can stand for every item of a
 * batch of any length. */
typedef struct {
    void *data;
    cumat_type type;
    int64_t count, rows, cols, batch_stride, row_stride;
} span;

static inline int64_t min_i64(int64_t x, int64_t y)
{
    return x < y ? x : y;
}

static inline int64_t max_i64(int64_t x, int64_t y)
{
    return x > y ? x : y;
}

static inline int64_t ceil_div(int64_t x, int64_t y)
{
    return (x + y - 1) / y;
}

static inline int64_t round_up(int64_t x, int64_t unit)
{
    return ceil_div(x, unit) * unit;
}

static inline bool is_floating(cumat_type type)
{
    return type != CUMAT_I32 && type != CUMAT_I64;
}

static inline bool is_16_bit(cumat_type type)
{
    return type == CUMAT_F16 || type == CUMAT_BF16;
}

/* The type in which arithmetic on a floating type is done. */
static inline cumat_type computing_type(cumat_type type)
{
    return is_16_bit(type) ? CUMAT_F32 : type;
}

static inline span make_span(void *data, cumat_type type, cumat_layout layout)
{
    span s = {data, type, layout.count, layout.rows, layout.cols, 0, layout.cols};
    if (s.count == 0 || s.rows == 0 || s.cols == 0)
        return s;
    if (s.count > 1)
        s.batch_stride = layout.batch_stride;
    if (s.rows > 1)
        s.row_stride = layout.row_stride;
    return s;
}

static inline cumat_layout packed_layout(int64_t count, int64_t rows, int64_t cols)
{
    cumat_layout layout = {count, rows, cols, rows * cols, cols};
    return layout;
}

/* The shape and type of `s`, without gaps, at `data`. */
static inline span packed_like(span s, void *data)
{
    return make_span(data, s.type, packed_layout(s.count, s.rows, s.cols));
}

static inline int64_t element_count(span s)
{
    return s.count * s.rows * s.cols;
}

static inline int64_t packed_bytes(span s)
{
    return element_count(s) * cumat_type_size(s.type);
}

static inline bool is_empty(span s)
{
    return element_count(s) == 0;
}

static inline bool is_packed(span s)
{
    return s.row_stride == s.cols && (s.count == 1 || s.batch_stride == s.rows * s.cols);
}

/* The elements from the first to the last, gaps included. */
static inline int64_t extent_of(span s)
{
    return is_empty(s) ? 0 : (s.count - 1) * s.batch_stride + (s.rows - 1) * s.row_stride + s.cols;
}

static inline void *element_at(span s, int64_t item, int64_t row, int64_t col)
{
    return (char *)s.data + (item * s.batch_stride + row * s.row_stride + col) * cumat_type_size(s.type);
}

/* `count` items from `first` on. If all items are the same matrix, the result is that one item. */
static inline span items_of(span s, int64_t first, int64_t count)
{
    s.data = element_at(s, first, 0, 0);
    s.count = s.batch_stride == 0 ? 1 : count;
    if (s.count == 1)
        s.batch_stride = 0;
    return s;
}

/* One row, counted through the whole batch. A span without data stays as it is. */
static inline span row_of_batch(span s, int64_t number)
{
    if (!s.data)
        return s;
    return make_span(element_at(s, number / s.rows, number % s.rows, 0), s.type, packed_layout(1, 1, s.cols));
}

/* The same span with its count set. This turns a single item into a batch that repeats it. */
static inline span serving(span input, int64_t count)
{
    input.count = count;
    return input;
}

/* The elements of a vector, in each item, as a column. */
static inline span as_column(span vector)
{
    const cumat_layout column = {vector.count, vector.rows * vector.cols, 1, vector.batch_stride,
                                 vector.rows > 1 ? vector.row_stride : 1};
    return make_span(vector.data, vector.type, column);
}

/* The widest access to a GPU's memory, in bytes. */
enum { VECTOR_BYTES = 16 };

/* Whether every row starts on a multiple of this many elements in memory. That holds for an operand without data. */
static inline bool has_aligned_rows(span s, int64_t elements)
{
    const int64_t size = s.data ? cumat_type_size(s.type) : 0;
    const int64_t strides = s.batch_stride | (s.rows > 1 ? s.row_stride : 0);
    return size == 0 || ((uintptr_t)s.data | (uintptr_t)(strides * size)) % (uintptr_t)(elements * size) == 0;
}

/* The widest load, up to VECTOR_BYTES, that every row is aligned to and is a whole number of. */
static inline int access_bytes(span s)
{
    uintptr_t bits = (uintptr_t)(s.batch_stride | s.row_stride | s.cols) * (uintptr_t)cumat_type_size(s.type);
    bits |= (uintptr_t)s.data | VECTOR_BYTES;
    return (int)(bits & -bits);
}

static inline bool is_same_view(span x, span y)
{
    return x.data == y.data && x.type == y.type && x.count == y.count && x.rows == y.rows && x.cols == y.cols &&
           x.batch_stride == y.batch_stride && x.row_stride == y.row_stride;
}

static inline int64_t op_rows(span s, cumat_op op)
{
    return op == CUMAT_TRANS ? s.cols : s.rows;
}

static inline int64_t op_cols(span s, cumat_op op)
{
    return op == CUMAT_TRANS ? s.rows : s.cols;
}
