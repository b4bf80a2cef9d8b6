/* Whole optimiser steps, each in one pass. The matrices follow the rules of elementwise.h.
 *
 * A graph freezes the numbers in the settings. One that must change between replays can be the element of a 1x1 matrix
 * instead, of 32 or 64 bits, which is read when the work runs. Keep a step number in f64, where cumat_add_scalar can
 * advance it. */
#ifndef CUMAT_OPTIMISER_H_INCLUDED
#define CUMAT_OPTIMISER_H_INCLUDED

#include <cumat/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    double rate, momentum, l2;
    const cumat_matrix *device_rate; /**< Replaces `rate`, unless NULL. */
} cumat_sgd;

/** velocity = momentum * velocity + gradient + l2 * weights; weights -= rate * velocity.
 *  With a `momentum` of 0, `velocity` is not read and may be NULL. */
cumat_status cumat_sgd_step(const cumat_sgd *settings, const cumat_matrix *gradient, cumat_matrix *velocity,
                            cumat_matrix *weights);

typedef struct {
    double rate;
    double beta1, beta2; /**< From 0 to below 1. Usually 0.9 and 0.999. */
    double epsilon;      /**< Above 0. Usually 1e-8. */
    double l2;           /**< l2 * weights is added to the gradient. */
    double weight_decay; /**< AdamW's: the weights are multiplied by 1 - rate * weight_decay. */
    int64_t step;        /**< 1 for the first. The caller counts. */
    const cumat_matrix *device_rate, *device_step; /**< Each replaces its number, unless NULL. A step below 1 is 1. */
} cumat_adam;

/** Kingma and Ba's step, with bias correction. `mean` and `mean_square` start as zeros. */
cumat_status cumat_adam_step(const cumat_adam *settings, const cumat_matrix *gradient, cumat_matrix *mean,
                             cumat_matrix *mean_square, cumat_matrix *weights);

#ifdef __cplusplus
}
#endif

#endif
