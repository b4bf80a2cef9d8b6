/* Element types, transposition and layouts. */
#ifndef CUMAT_TYPES_H_INCLUDED
#define CUMAT_TYPES_H_INCLUDED

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Arithmetic takes f32 and f64. Every type can be stored, filled, copied and selected from. Most calls also take f16
 *  and bf16, and then compute in f32. The manual's page on training lists them. */
typedef enum { CUMAT_F32 = 0, CUMAT_F64 = 1, CUMAT_F16 = 2, CUMAT_BF16 = 3, CUMAT_I32 = 4, CUMAT_I64 = 5 } cumat_type;

/** op(a) is `a` itself or its transpose. In a batch it applies to each item. */
typedef enum { CUMAT_NO_TRANS = 0, CUMAT_TRANS = 1 } cumat_op;

/** `count` row-major matrices. Element (b, i, j) is at b * batch_stride + i * row_stride + j, in elements.
 *
 *  Any size may be 0. Strides are non-negative, and ignored for an extent of 1 or an empty matrix. A layout whose
 *  elements coincide (a stride of 0, a sliding window) can be read but not written. */
typedef struct {
    int64_t count, rows, cols, batch_stride, row_stride;
} cumat_layout;

/** "f32", "f64", "f16", "bf16", "i32" or "i64", or "unknown". */
const char *cumat_type_name(cumat_type type);

/** The bytes in one element, or 0 for an unknown type. */
int64_t cumat_type_size(cumat_type type);

#ifdef __cplusplus
}
#endif

#endif
