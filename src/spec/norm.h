/* The jobs of layer norm and RMS norm, which work on each row x of a, and of their backward passes. Compiled as C and
 * as CUDA. norm.inc has the formulas.
 *
 * Every operand is computed in one type, f32 or f64, and with f32 each may also be stored in 16 bits. A row's sums are
 * in that type, in the order of a softmax.
 *
 * The forward pass adds up x for a first mean. It then adds up the differences from that mean, and their squares. The
 * differences are exact where the mean is far from 0, and their own mean, the residual, is what the first one lost to
 * rounding. RMS norm is the same with a mean and a residual of 0. */
#pragma once

#include "spec/softmax.h"

typedef enum { LAYER_NORM, RMS_NORM } norm_kind;

/* How many sums along a row each pass has, apart from that for the first mean. */
enum { FORWARD_SUMS = 2, BACKWARD_SUMS = 3 };

/* The columns of `saved`. The last is the scale, 1 / sqrt(variance + epsilon), and a layer norm has the mean first. */
SCALAR int saved_numbers(norm_kind kind)
{
    return kind == LAYER_NORM ? 2 : 1;
}

/* An optional operand is absent if its data is NULL. */
typedef struct {
    norm_kind kind;
    double epsilon;
    span a;          /* It has c's sizes. */
    span gain, bias; /* Each is one row, and optional. */
    span saved;      /* Optional. It has the computing type. */
    span c;          /* It may be `a`. */
} norm_job;

/* c = the gradient with respect to a + beta * c.
 *
 * The gradients of the gain and the bias are sums over all rows of the batch. Row i belongs to group i % groups, and
 * each group adds its rows in order from +0. This job writes the groups' sums, which a batch sum then adds up. */
typedef struct {
    norm_kind kind;
    double beta;
    span a, gradient; /* Both have c's sizes. */
    span gain, saved; /* The gain is optional. */
    span c;           /* It may be `a` or `gradient`. */
    int64_t groups;
    span gain_sums, bias_sums; /* Optional. Each is a row for each group, in the computing type. */
} norm_backward_job;

/* On a GPU, a group is one row's threads. There are enough groups for 2^15 threads, if that leaves each 4 rows. */
static inline int64_t groups_of_rows(span a)
{
    const int64_t rows = a.count * a.rows;
    return max_i64(min_i64(ceil_div(rows, 4), (1 << 15) / order_of_softmax(a).partials), segments_in(rows));
}

#define T float
#define TAG f32
#define MATH(name) name##f
#include "spec/norm.inc"

#define T double
#define TAG f64
#define MATH(name) name
#include "spec/norm.inc"
