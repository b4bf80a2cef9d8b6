/* Element-wise steps that other operations reduce to. They take checked operands on an entered device. */
#pragma once

#include "core/backend.h"

/* A scalar argument as arithmetic in `type` will see it. Tests against 0 and 1 apply to this value. */
static inline double rounded_to(cumat_type type, double scalar)
{
    return computing_type(type) == CUMAT_F32 ? (float)scalar : scalar;
}

/* Adding +0 turns a beta of -0 into +0, which then cannot reach the sign of a zero result. */
static inline double rounded_beta(cumat_type type, double beta)
{
    return rounded_to(type, beta) + 0.0;
}

/* c = factor * c, without reading c if the factor is 0. */
cumat_status scale(device *dev, double factor, span c);
