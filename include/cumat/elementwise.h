/* Calls that treat every element of a matrix or batch alike. */
#ifndef CUMAT_ELEMENTWISE_H_INCLUDED
#define CUMAT_ELEMENTWISE_H_INCLUDED

#include <cumat/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

/** c = value. For an integer matrix, `value` must be a whole number in the type's range. */
cumat_status cumat_fill(double value, cumat_matrix *c);

/** c = alpha * c, in a floating type. An `alpha` of 0 gives zeros without reading `c`. */
cumat_status cumat_scale(double alpha, cumat_matrix *c);

#ifdef __cplusplus
}
#endif

#endif
