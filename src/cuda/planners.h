/* The CUDA back end's planners, one for each operation, and what they share. */
#pragma once

#include "base/log.h"
#include "cuda/runtime/gpu.h"
#include "kernels/gemm/launchers.h"
#include "runtime/composites.h"

#define OP(name, job) op_plan cuda_plan_##name(const card *on, const job *j);
#include "spec/ops.def"

/* A step of a composite that is a single launch, and no operation of its own. While planning it does nothing. */
#define LAUNCH(ex, route, launch) ((ex).dev ? (log_route("%s", route), CUDA(launch)) : CUMAT_OK)

/* gemm_routes.c */

/* What a batch or a list of products looks like, to the choice of its route. */
typedef struct {
    const gemm_form *form;
    gemm_shape shape;
    int64_t count;
    int access; /* An access_bytes() that holds for every operand. */
    bool is_listed;
} gemm_outline;

/* Whether the tiled kernel suits them better than the small one. */
bool takes_tiled_gemm(const card *on, const gemm_outline *g);

/* Whether they should go to cuBLAS, if it can take them. */
bool wants_cublas(const card *on, const gemm_outline *g);

/* The fastest engine that the math mode and the card allow for this type. The tiled kernel uses it. */
gemm_engine best_engine(const card *on, cumat_type type);

gemm_engine small_gemm_engine(const card *on, cumat_type type, const gemm_shape *s);

/* A route's name with that of its engine, as a string literal. */
#define ROUTE_ON(engine, name)                                                                                         \
    ((engine) == BY_TENSOR_CORES   ? name " on tensor cores"                                                           \
     : (engine) == BY_SOFTWARE_MMA ? name " with MMAs in software"                                                     \
                                   : (name))

static inline const char *small_gemm_route(gemm_engine engine)
{
    return ROUTE_ON(engine, "small GEMM kernel");
}

/* gemm.c */

/* Whether one call to cuBLAS, or one for each segment of a long k, can take the operands without copies. */
bool cublas_takes_as_is(const gemm_job *p);

/* gemm_tiles.c */

/* Whether a batch with this output has a block for every multiprocessor, if its splits do not run side by side. */
bool split_adder_fills_card(const card *on, span c);

/* A step of a composite that chooses a tile, and launches the tiled kernel. */
cumat_status step_tiled_gemm(execution ex, const tiled_gemm_job *job);

/* gemm_warpgroups.c */

/* Whether the warpgroup kernel can take the job, and suits it better than the tiled one. */
bool takes_warpgroups(const card *on, const warpgroup_job *job);

/* A step of a composite that chooses a tile, and launches that kernel. */
cumat_status step_warpgroups(execution ex, const warpgroup_job *job);

/* index.c */

/* A step of a composite that numbers the runs from 0. It takes `*numbers` from the workspace, and writes each entry's
 * run number there. */
cumat_status number_runs(execution *ex, const sorted_index *sorted, void **numbers);
