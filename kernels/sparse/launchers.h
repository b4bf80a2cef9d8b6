/* The launchers of the kernels that take a sparse matrix. */
#pragma once

#include "kernels/index/launchers.h"
#include "spec/sparse.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t launch_row_lengths(launch_site site, const sparse_span *s, const index_list *list, int32_t *lengths);
cudaError_t launch_select_sparse(launch_site site, const sparse_span *s, const watched_indices *indices,
                                 const sparse_span *c);
cudaError_t launch_set_columns(launch_site site, const watched_indices *indices, const sparse_span *c);

/* Writes the transposed structure t. `sorted` is the sorted index of s's columns. */
cudaError_t launch_transpose_sparse(launch_site site, const sparse_span *s, const sorted_index *sorted,
                                    const sparse_span *t);

/* Computes the row starts that an ELL matrix would have in CSR, without its padding. */
cudaError_t compact_starts_bytes(int64_t rows, int64_t *bytes);
cudaError_t launch_compact_starts(launch_site site, const sparse_span *s, int32_t *starts, void *workspace,
                                  int64_t bytes);

/* Fills s->long_rows, which has this size, with the rows of more than one piece. */
int64_t long_rows_bytes(const sparse_span *s);
cudaError_t launch_list_long_rows(launch_site site, const sparse_span *s);

/* Copies the values of a transposed structure into its own order: values[i] = s->value[s->source[i]]. */
cudaError_t launch_gather_values(launch_site site, const sparse_span *s, void *values);

cudaError_t launch_check_canonical(launch_site site, const sparse_span *s, bool may_pad, int32_t *found);
cudaError_t launch_add_entries(launch_site site, double alpha, const sparse_span *s, line_span c);
cudaError_t launch_list_terms(launch_site site, const sparse_span *s, const entry_terms *what, double *terms);

/* `partials` must have room for most_pieces() lines of c. b's lines may be wider than c's, so that they can be whole
 * vectors. With `use_pdl` the kernel reads the sparse structure before the previous kernel has ended. So that one
 * must be ours, and must not write the structure. */
int64_t most_pieces(const sparse_span *s);
cudaError_t launch_spmm(launch_site site, const spmm_job *p, void *partials, bool use_pdl);

/* Each function whose name ends in _pays tells whether the kernel after it can take the job, and is the fastest. */

bool narrow_spmm_pays(const card *on, const spmm_job *p);
cudaError_t launch_narrow_spmm(launch_site site, const spmm_job *p);

bool blocked_spmm_pays(const card *on, const spmm_job *p);
cudaError_t launch_blocked_spmm(launch_site site, const spmm_job *p);

bool blocked_sddmm_pays(const card *on, const sddmm_job *p);
cudaError_t launch_blocked_sddmm(launch_site site, const sddmm_job *p);

/* The staged kernel needs b and c to be taken by columns, no sparse row to be longer than one piece, and a row of
 * the dense matrix to fit in shared memory. */
bool staged_spmm_fits(const card *on, const spmm_job *p);
cudaError_t launch_staged_spmm(launch_site site, const spmm_job *p);

bool tiled_sddmm_pays(const card *on, const sddmm_job *p);
cudaError_t launch_tiled_sddmm(launch_site site, const sddmm_job *p);

cudaError_t launch_sddmm(launch_site site, const sddmm_job *p);

#ifdef __cplusplus
}
#endif
