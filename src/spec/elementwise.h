/* The jobs of the element-wise operations. Compiled as C and as CUDA.
 *
 * Nearly all element-wise calls are one operation, the map. It computes outputs y from inputs x and scalars k, element
 * by element, in f32 or f64. FORMULAS lists what it can compute, and formulas.inc has the arithmetic. */
#pragma once

#include "spec/gelu.h"
#include "spec/random.h"
#include "spec/span.h"

/* c = op(a), in any types. */
typedef struct {
    span a;
    cumat_op op_a;
    span c;
} copy_job;

/* c = scalar, or c = scalar * c. */
typedef struct {
    double scalar;
    span c;
} scalar_job;

/* Writes a random permutation to the column, which may be empty, and advances the generator. */
typedef struct {
    random_state *generator;
    span column;
} permutation_job;

typedef enum { NO_DRAW, UNIFORM_DRAW, NORMAL_DRAW } draw_kind;

/* X(name, inputs, outputs, draw). If a formula draws a random number, it gets that in x, after its inputs. */
/* clang-format off */
#define FORMULAS(X)                        \
    X(WEIGHTED_SUM, 2, 1, NO_DRAW)         \
    X(PRODUCT, 2, 1, NO_DRAW)              \
    X(ADDED_PRODUCT, 3, 1, NO_DRAW)        \
    X(QUOTIENT, 2, 1, NO_DRAW)             \
    X(SHIFTED, 1, 1, NO_DRAW)              \
    X(SCALED, 1, 1, NO_DRAW)               \
    X(ABSOLUTE, 1, 1, NO_DRAW)             \
    X(CLAMPED, 1, 1, NO_DRAW)              \
    X(ROOT, 1, 1, NO_DRAW)                 \
    X(POWER, 1, 1, NO_DRAW)                \
    X(EXPONENTIAL, 1, 1, NO_DRAW)          \
    X(LOGARITHM, 1, 1, NO_DRAW)            \
    X(SIGMOID, 1, 1, NO_DRAW)              \
    X(SIGMOID_BACKWARD, 2, 1, NO_DRAW)     \
    X(TANH, 1, 1, NO_DRAW)                 \
    X(TANH_BACKWARD, 2, 1, NO_DRAW)        \
    X(RELU_BACKWARD, 2, 1, NO_DRAW)        \
    X(GELU, 1, 1, NO_DRAW)                 \
    X(GELU_BACKWARD, 2, 1, NO_DRAW)        \
    X(GELU_TANH, 1, 1, NO_DRAW)            \
    X(GELU_TANH_BACKWARD, 2, 1, NO_DRAW)   \
    X(SILU, 1, 1, NO_DRAW)                 \
    X(SILU_BACKWARD, 2, 1, NO_DRAW)        \
    X(CLIP_FACTOR, 1, 1, NO_DRAW)          \
    X(SGD_STEP, 3, 2, NO_DRAW)             \
    X(ADAM_STEP, 4, 3, NO_DRAW)            \
    X(DROPOUT, 1, 2, UNIFORM_DRAW)         \
    X(UNIFORM, 0, 1, UNIFORM_DRAW)         \
    X(NORMAL, 0, 1, NORMAL_DRAW)
/* clang-format on */

#define FORMULA_NAME(name, inputs, outputs, draw) name,
typedef enum { FORMULAS(FORMULA_NAME) } formula;

enum { MAX_INPUTS = 4, MAX_OUTPUTS = 3, MAX_SCALARS = 10, DEVICE_SCALARS = 2 };

/* Where the optimisers' scalars are in k. SGD keeps its momentum in FIRST_DECAY. For Adam, settle_scalars() works out
 * the last three, and replaces STEP with ROOT_CORRECTION. */
enum { RATE, STEP, FIRST_DECAY, SECOND_DECAY, L2, EPSILON, WEIGHT_DECAY, FIRST_SHARE, SECOND_SHARE, SHRINKAGE };
enum { ROOT_CORRECTION = STEP };

/* An operand of a map. Its strides can also describe a transpose, or a vector that is repeated along rows or
 * columns. */
typedef struct {
    void *data; /* If NULL, an input is zeros and an output is dropped. */
    int64_t batch_stride, row_stride, col_stride;
} strided;

typedef struct {
    const void *data; /* Or NULL. */
    cumat_type type;
} device_scalar;

typedef struct {
    formula formula;
    cumat_type type;
    int64_t count, rows, cols;
    strided x[MAX_INPUTS], y[MAX_OUTPUTS]; /* An output may be an input too. */
    double k[MAX_SCALARS];
    device_scalar on_device[DEVICE_SCALARS]; /* Where one has data, it replaces k[i]. */
    random_state *generator;                 /* Or NULL. It advances afterwards, even if the outputs are empty. */
} map_job;

/* A map in which each operand has a type of its own. map.type is the one that they are all computed in. It may
 * be empty. */
typedef struct {
    map_job map;
    cumat_type x_types[MAX_INPUTS], y_types[MAX_OUTPUTS];
    device_scalar factor; /* If it has data, x[0] is first multiplied by it, with the formula SCALED. */
    strided copy;         /* If it has data, it gets y[0] too, before that is rounded to its own type. */
    cumat_type copy_type;
} mixed_map_job;

/* Whether the map alone does the whole job. */
static inline bool is_plain_map(const mixed_map_job *job)
{
    bool is_plain = !job->factor.data && !job->copy.data;
    for (int i = 0; i < MAX_INPUTS; i++)
        is_plain &= !job->map.x[i].data || job->x_types[i] == job->map.type;
    for (int i = 0; i < MAX_OUTPUTS; i++)
        is_plain &= !job->map.y[i].data || job->y_types[i] == job->map.type;
    return is_plain;
}

SCALAR double number_in(device_scalar s)
{
    switch (s.type) {
    case CUMAT_F32:
        return *(const float *)s.data;
    case CUMAT_F64:
        return *(const double *)s.data;
    case CUMAT_I32:
        return *(const int32_t *)s.data;
    default:
        return (double)*(const int64_t *)s.data;
    }
}

SCALAR double whole_power(double x, int64_t exponent)
{
    double power = 1;
    for (; exponent > 0; exponent /= 2, x *= x)
        power *= exponent % 2 ? x : 1;
    return power;
}

SCALAR bool may_read_device_scalars(formula f)
{
    return f == SCALED || f == SGD_STEP || f == ADAM_STEP;
}

/* Works out the scalars that the formula takes, in f64. This runs on the device, since some may be in its memory. */
SCALAR void settle_scalars(const double given[MAX_SCALARS], const device_scalar on_device[DEVICE_SCALARS], formula f,
                           double k[MAX_SCALARS])
{
    for (int i = 0; i < MAX_SCALARS; i++)
        k[i] = given[i];
    for (int i = 0; may_read_device_scalars(f) && i < DEVICE_SCALARS; i++)
        k[i] = on_device[i].data ? number_in(on_device[i]) : k[i];
    if (f != ADAM_STEP)
        return;
    const int64_t step = k[STEP] >= 1 ? i64_from_real(k[STEP]) : 1;
    k[FIRST_SHARE] = 1 - k[FIRST_DECAY];
    k[SECOND_SHARE] = 1 - k[SECOND_DECAY];
    k[SHRINKAGE] = 1 - k[RATE] * k[WEIGHT_DECAY];
    k[RATE] /= 1 - whole_power(k[FIRST_DECAY], step);
    k[ROOT_CORRECTION] = 1 / sqrt(1 - whole_power(k[SECOND_DECAY], step));
}

#define T float
#define TAG f32
#define MATH(name) name##f
#include "spec/formulas.inc"

#define T double
#define TAG f64
#define MATH(name) name
#include "spec/formulas.inc"
