/* The launchers of the neural-network kernels: softmax and its relatives, the norms, and im2col and col2im. */
#pragma once

#include "kernels/common/bad_index.h"
#include "spec/im2col.h"
#include "spec/norm.h"
#include "spec/softmax.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Whether the softmax kernel can take this job's 16-bit operands: their rows are aligned, and fit in shared memory. */
bool softmax_kernel_converts(const card *on, const softmax_job *job);

/* Only CROSS_ENTROPY reads `labels`. */
cudaError_t launch_softmax(launch_site site, const softmax_job *job, const watched_indices *labels);

cudaError_t launch_causal_softmax(launch_site site, const causal_softmax_job *job);

cudaError_t launch_norm(launch_site site, const norm_job *job);
cudaError_t launch_norm_backward(launch_site site, const norm_backward_job *job);

cudaError_t launch_im2col(launch_site site, const im2col_job *job);

#ifdef __cplusplus
}
#endif
