/* The job of softmax and its relatives, which work on each row x of a. Compiled as C and as CUDA.
 *
 * A forward kind makes three passes. It finds the row's maximum, sums a term for each element, and writes each result
 * from its term and a factor that comes from the sum. A backward kind skips the maximum. Its x is the output of the
 * forward pass, and g is that output's gradient.
 *
 * The sum is computed in the row's own type, in the order that row_order in spec/reduce.h describes. */
#pragma once

#include "spec/elementary.h"
#include "spec/index.h"
#include "spec/long_sums.h"
#include "spec/reduce.h"

#define SOFTMAX_KINDS(X) X(SOFTMAX) X(LOG_SOFTMAX) X(CROSS_ENTROPY) X(SOFTMAX_BACKWARD) X(LOG_SOFTMAX_BACKWARD)
typedef enum { SOFTMAX_KINDS(ENUMERATOR) } softmax_kind;

enum { MAX_SOFTMAX_PARTIALS = 1024 };

/* In a longer row, each partial adds its terms in f64 and then rounds their sum to the row's type. */
enum { MAX_SHORT_SOFTMAX = 1 << 20 };

/* What cross-entropy writes for each row: its loss, whether it has a label, and whether it predicts that label. */
enum { LOSS, LABELLED, CORRECT, ROW_TOTALS };

typedef struct {
    softmax_kind kind;
    span a, gradient; /* Both have c's sizes. The second is `a` again, unless the kind is backward. */
    span c;           /* For CROSS_ENTROPY its data may be NULL. It may be either input. */

    /* Only for CROSS_ENTROPY. */
    double scale;
    index_list labels;
    double *row_totals; /* ROW_TOTALS for each row. */
} softmax_job;

/* Operands that are computed in f32 may be stored in 16 bits. */
static inline bool has_16_bits(const softmax_job *job)
{
    return is_16_bit(job->a.type) || is_16_bit(job->gradient.type) || is_16_bit(job->c.type);
}

/* The softmax of scale * a, or its backward pass, over the columns that each row sees. The other elements of c get 0.
 * A row's terms go to the partials that they would have in the whole row. Operands may be stored in 16 bits. */
typedef struct {
    softmax_kind kind; /* SOFTMAX or SOFTMAX_BACKWARD. */
    double scale;
    span a, gradient, c; /* As in a softmax_job. */
} causal_softmax_job;

/* The last row sees all the columns, and each row before it one fewer. */
SCALAR int64_t visible_columns(const span *a, int64_t row)
{
    const int64_t visible = a->cols - (a->rows - 1 - row);
    return visible > 0 ? visible : 0;
}

/* The causal softmax and the norms always add in the computing type. Up to this length of a row, no partial gets more
 * than MAX_SERIAL_TERMS. */
enum { MAX_NORMALISED_LENGTH = MAX_SOFTMAX_PARTIALS * MAX_SERIAL_TERMS };

static inline row_order order_of_softmax(span a)
{
    return order_of_row(a.type, a.cols, 32, MAX_SOFTMAX_PARTIALS);
}

#define IS_BACKWARD(kind) ((kind) >= SOFTMAX_BACKWARD)

/* These kinds store each term in c until the result replaces it, which saves computing exp twice. */
#define KEEPS_TERMS(kind) ((kind) == SOFTMAX || (kind) == CROSS_ENTROPY)

#define T float
#define TAG f32
#include "spec/softmax.inc"

#define T double
#define TAG f64
#include "spec/softmax.inc"
