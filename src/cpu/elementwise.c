#include "core/log.h"
#include "core/scalar.h"
#include "cpu/backend.h"
#include "cpu/fma.h"

#include <string.h>

#define T float
#define TAG f32
#define TYPE CUMAT_F32
#define FLOATING 1
#include "cpu/elementwise.inc"

#define T double
#define TAG f64
#define TYPE CUMAT_F64
#define FLOATING 1
#include "cpu/elementwise.inc"

#define T int32_t
#define TAG i32
#define TYPE CUMAT_I32
#define FLOATING 0
#include "cpu/elementwise.inc"

#define T int64_t
#define TAG i64
#define TYPE CUMAT_I64
#define FLOATING 0
#include "cpu/elementwise.inc"

/* A transposing copy fills this many columns at a time, so that the source lines it walks down stay in cache. */
enum { TRANSPOSE_COLUMNS = 64 };

typedef void row_update(void *row, double scalar, int64_t length);

static const struct {
    void (*copy)(void *row, const void *from, cumat_type from_type, int64_t step, int64_t length);
    row_update *fill, *scale;
} rows_of[] = {
    [CUMAT_F32] = {f32_copy_row, f32_fill_row, f32_scale_row},
    [CUMAT_F64] = {f64_copy_row, f64_fill_row, f64_scale_row},
    [CUMAT_I32] = {i32_copy_row, i32_fill_row, NULL},
    [CUMAT_I64] = {i64_copy_row, i64_fill_row, NULL},
};

cumat_status cpu_copy(device *dev, span a, cumat_op op_a, span c)
{
    (void)dev;
    log_route("copy loop");
    bool transposed = op_a == CUMAT_TRANS;
    int64_t columns = transposed ? TRANSPOSE_COLUMNS : c.cols;
    for (int64_t item = 0; item < c.count; item++) {
        for (int64_t col = 0; col < c.cols; col += columns) {
            for (int64_t row = 0; row < c.rows; row++) {
                const void *from = transposed ? element_at(a, item, col, row) : element_at(a, item, row, col);
                rows_of[c.type].copy(element_at(c, item, row, col), from, a.type, transposed ? a.row_stride : 1,
                                     min_i64(columns, c.cols - col));
            }
        }
    }
    return CUMAT_OK;
}

static cumat_status update_rows(row_update *update, double scalar, span c)
{
    for (int64_t item = 0; item < c.count; item++) {
        for (int64_t row = 0; row < c.rows; row++)
            update(element_at(c, item, row, 0), scalar, c.cols);
    }
    return CUMAT_OK;
}

cumat_status cpu_fill(device *dev, double value, span c)
{
    (void)dev;
    log_route("fill loop");
    return update_rows(rows_of[c.type].fill, value, c);
}

cumat_status cpu_scale(device *dev, double alpha, span c)
{
    (void)dev;
    log_route("scale loop");
    return update_rows(rows_of[c.type].scale, alpha, c);
}

cumat_status cpu_axpby(device *dev, double alpha, span a, double beta, span c)
{
    (void)dev;
    log_route("axpby loop");
    for (int64_t item = 0; item < c.count; item++) {
        for (int64_t row = 0; row < c.rows; row++)
            (c.type == CUMAT_F32 ? f32_axpby_row : f64_axpby_row)(element_at(c, item, row, 0), alpha,
                                                                  element_at(a, item, row, 0), beta, c.cols);
    }
    return CUMAT_OK;
}
