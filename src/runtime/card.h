/* A card: all that a plan may depend on besides its job. It describes a GPU or the CPU, with the context's settings.
 * Compiled as C and as CUDA. */
#pragma once

#include "spec/span.h"

#include <cumat/context.h>

typedef struct {
    cumat_math math;
    cumat_route route;
    int threads;
    cumat_ordering ordering;
} settings;

typedef struct card {
    const struct planners *planners; /* Those of the back end, and on the CPU of its instruction set. */
    struct device *dev;              /* Only for asking what a vendor's library wants, or can take. */
    settings chosen;

    /* A GPU. */
    int multiprocessors;
    int shared_bytes;       /* The most shared memory that one block can ask for. */
    int compute_capability; /* 10 * major + minor. */
    int architecture;       /* The compute capability that the running code was compiled for, which may be lower. */
    bool has_exact_f64_mma; /* It has fast f64 tensor cores, and they have been seen to give the bits of a chain. */
    bool has_tensor_rule;   /* Its 16-bit tensor cores have been seen to follow spec/tensor_rule.h. */
    bool has_wgmma;         /* It is a Hopper card, and runs the code that was compiled for it. */
} card;

/* How a GPU's GEMM kernel multiplies. The last is the tensor cores' instruction, computed in software. */
typedef enum { BY_FMA, BY_TENSOR_CORES, BY_SOFTWARE_MMA } gemm_engine;

static inline bool is_portable_math(cumat_math math)
{
    return math == CUMAT_MATH_PORTABLE || math == CUMAT_MATH_PORTABLE_TENSOR;
}

/* Whether the context is in either portable mode. */
static inline bool is_portable(const card *on)
{
    return is_portable_math(on->chosen.math);
}

/* Whether products of this type have the chains of spec/tensor_rule.h. */
static inline bool follows_tensor_rule(const card *on, cumat_type type)
{
    return on->chosen.math == CUMAT_MATH_PORTABLE_TENSOR && is_16_bit(type);
}

/* A portable mode always takes the own route, which adds in the same order on both back ends. */
static inline cumat_route route_of(const card *on)
{
    return is_portable(on) ? CUMAT_ROUTE_OWN : on->chosen.route;
}
