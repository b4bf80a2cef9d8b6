/* Several processes with a context each, over MPI. If each has a GPU of its own, NCCL carries their matrices.
 *
 * The only exchange is a gather in rank order. An all-reduce would add in an order of its own choosing. */
#pragma once

#include "common.h"

extern int rank, ranks;

/* Opens the context: on $CUMAT_DEVICE, else on the machine's GPUs in turn, else on the CPU. Only rank 0 then prints. */
void join_ranks(void);

/* `all` becomes each rank's `own`, one after another. Both are packed. With NCCL this is queued like any other call. */
void gather(cumat_matrix *own, cumat_matrix *all);

/* Reports the parameters as report() does, and exits with a failure unless every rank has the same bits in them. */
void leave_ranks(cumat_matrix *const *parameters);
