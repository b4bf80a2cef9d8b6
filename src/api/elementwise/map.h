/* What the element-wise calls share: one description of a call, which is checked and run in one place. */
#pragma once

#include "api/handles/matrix.h"
#include "runtime/map_jobs.h"

/* `name` is the argument's, for messages. An operand without one is absent: an input of zeros, or an output that is
 * dropped. */
typedef struct {
    const char *name;
    const cumat_matrix *matrix;
    role role;
    bool is_unread; /* Checked, and then taken as zeros. */
} operand;

#define OPERAND(argument) {#argument, argument, ALIKE, false}
#define OPTIONAL_OPERAND(argument) {(argument) ? #argument : NULL, argument, ALIKE, false}

typedef struct {
    formula formula;
    operand x[MAX_INPUTS], y[MAX_OUTPUTS];
    double k[MAX_SCALARS];
    operand on_device[DEVICE_SCALARS];
    const cumat_matrix *generator; /* Checked already. */
    operand factor, copy;          /* As in a mixed_map_job. */
} map_call;

cumat_status run_map(const map_call *call);

/* The scalars that the call has on the device can be read while the output `y` is written. */
cumat_status check_device_scalars(const map_call *call, const operand *y);

void read_device_scalars(device_scalar out[DEVICE_SCALARS], const map_call *call);

/* Whether the scalar is 0 once it is rounded to c's type. `c` may be NULL, since it has not been checked yet. */
bool is_zero_for(const cumat_matrix *c, double scalar);
