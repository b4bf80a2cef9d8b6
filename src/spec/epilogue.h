/* A product with a bias and an activation. Compiled as C and as CUDA. */
#pragma once

#include "spec/elementwise.h"
#include "spec/gemm.h"

#include <cumat/epilogue.h>

typedef struct {
    span bias, pre_activation; /* Each is absent if its data is NULL. The bias is a vector in each item. */
    cumat_activation activation;
} gemm_epilogue;

/* The product's results stay in the computing type. The bias is added to them, they are copied to `pre_activation`, and
 * c gets their activation. Here k or alpha may be 0. */
typedef struct {
    gemm_job product;
    gemm_epilogue epilogue;
} gemm_with_job;

/* X(activation, formula) */
/* clang-format off */
#define ACTIVATIONS(X)                          \
    X(CUMAT_ACTIVATION_RELU, CLAMPED)           \
    X(CUMAT_ACTIVATION_SIGMOID, SIGMOID)        \
    X(CUMAT_ACTIVATION_TANH, TANH)              \
    X(CUMAT_ACTIVATION_GELU, GELU)              \
    X(CUMAT_ACTIVATION_GELU_TANH, GELU_TANH)    \
    X(CUMAT_ACTIVATION_SILU, SILU)
/* clang-format on */

/* The scalars of those formulas. ReLU clamps between the two, and the others take none. */
#define ACTIVATION_SCALARS {0, INFINITY}

SCALAR float f32_activation(formula f, float x)
{
    const float inputs[MAX_INPUTS] = {x};
    const float k[MAX_SCALARS] = ACTIVATION_SCALARS;
    return f32_single_output(f, inputs, k);
}
