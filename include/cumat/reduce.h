/* Sums over a batch: of its matrices, or of their products.
 *
 * `c` is one matrix, and `beta` applies to it once; with no items the result is beta * c. Inputs may overlap or be
 * shared. The bits repeat from run to run, and a call's scratch memory never passes 64 MB or four times `c`, whichever
 * is more.
 */
#ifndef CUMAT_REDUCE_H_INCLUDED
#define CUMAT_REDUCE_H_INCLUDED

#include <cumat/gemm.h>

#ifdef __cplusplus
extern "C" {
#endif

/** c = alpha * sum over i of a[i] + beta * c, for any floating type. */
cumat_status cumat_batch_sum(double alpha, const cumat_matrix *a, double beta, cumat_matrix *c);

/** c = alpha * sum over i of op(a[i]) * op(b[i]) + beta * c. `a` and `b` have the same count, or one of them has count
 *  1 and serves every item. The items' inner sizes add up to at most 2^35. */
cumat_status cumat_gemm_batch_reduce(double alpha, const cumat_matrix *a, cumat_op op_a, const cumat_matrix *b,
                                     cumat_op op_b, double beta, cumat_matrix *c);

/** The same for lists of fewer than 2^31 matrices or views, each of count 1. Strides and the inner size k may differ
 *  from item to item. The arrays are free for reuse on return. The list's table takes 40 bytes an item, beside the
 *  scratch memory. */
cumat_status cumat_gemm_batch_reduce_list(int64_t count, double alpha, cumat_matrix *const *a, cumat_op op_a,
                                          cumat_matrix *const *b, cumat_op op_b, double beta, cumat_matrix *c);

/** Prepares that call for cumat_gemm_list_run, as cumat_gemm_list_create does for cumat_gemm_batched. */
cumat_status cumat_gemm_list_create_reduce(cumat_gemm_list **out, int64_t count, cumat_matrix *const *a, cumat_op op_a,
                                           cumat_matrix *const *b, cumat_op op_b, cumat_matrix *c);

#ifdef __cplusplus
}
#endif

#endif
