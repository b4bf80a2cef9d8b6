/* Recording a sequence of calls, and replaying it: as one CUDA graph on a GPU, and call by call on the CPU.
 *
 * Between cumat_graph_begin and cumat_graph_end, calls on the context are checked and recorded but not run. Their
 * `double` arguments, lists, route and math are frozen, while the contents of matrices are read at each replay. A call
 * that waits, that involves the host or another context, that makes a sparse matrix or that launches a graph is refused
 * with CUMAT_UNSUPPORTED, and recording goes on. A new dense matrix is made and zeroed at once, not at each replay.
 *
 * No call needs a run before it is recorded, except a sparse product on a GPU under CUMAT_ROUTE_VENDOR. */
#ifndef CUMAT_GRAPH_H_INCLUDED
#define CUMAT_GRAPH_H_INCLUDED

#include <cumat/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

/** It keeps its context alive, and the memory that its calls use, unless that is wrapped without a release function. */
typedef struct cumat_graph cumat_graph;

/** Starts recording the context's calls. */
cumat_status cumat_graph_begin(cumat_graph **out, cumat_context *context);

/** Recording ends even if this fails, as it may if memory ran out meanwhile. The graph can then only be destroyed. */
cumat_status cumat_graph_end(cumat_graph *graph);

/** Queues the recorded calls, like any other work of the context. */
cumat_status cumat_graph_launch(cumat_graph *graph);

/** Safe from any thread, and while launches are queued. If it is still recording, that is abandoned, which only the
 *  context's computing thread may do. NULL does nothing. */
void cumat_graph_destroy(cumat_graph *graph);

#ifdef __cplusplus
}
#endif

#endif
