/* The launchers of the element-wise kernels and of the random permutation. */
#pragma once

#include "kernels/common/launch_site.h"
#include "spec/elementwise.h"

#ifdef __cplusplus
extern "C" {
#endif

/* c = op(a) in any two types, c = value, and c = alpha * c. */
cudaError_t launch_copy(launch_site site, span a, cumat_op op_a, span c);
cudaError_t launch_fill(launch_site site, double value, span c);
cudaError_t launch_scale(launch_site site, double alpha, span c);

/* The first two only read the generator, because no block may change it while another can still read it. The caller
 * follows them with launch_advance(). */
cudaError_t launch_map(launch_site site, const map_job *job);
cudaError_t launch_permutation(launch_site site, const random_state *generator, span column);
cudaError_t launch_advance(launch_site site, random_state *generator);

/* The kernel for mixed types takes only the usual jobs, whose operands are aligned and have no gaps. */
bool mixed_map_kernel_takes(const mixed_map_job *job);
cudaError_t launch_mixed_map(launch_site site, const mixed_map_job *job);

#ifdef __cplusplus
}
#endif
