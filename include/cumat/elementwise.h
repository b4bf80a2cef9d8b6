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

/** c[i] = alpha * a[i] + beta * c[i] for each item, as fma(alpha, a, beta * c): BLAS's axpy over a strided batch. An
 *  `a` of count 1 serves every item, and `a` may be the very same view as `c`. A scalar of 0 leaves its matrix unread.
 */
cumat_status cumat_axpby(double alpha, const cumat_matrix *a, double beta, cumat_matrix *c);

#ifdef __cplusplus
}
#endif

#endif
