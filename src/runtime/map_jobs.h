/* Making the job of a map from spans. */
#pragma once

#include "spec/elementwise.h"

/* How an input lines up with the output: the same shape, its transpose, or a vector with an element for each row or
 * column. */
typedef enum { ALIKE = CUMAT_NO_TRANS, TRANSPOSED = CUMAT_TRANS, ONE_PER_ROW, ONE_PER_COLUMN } role;

strided strided_as(role how, span s);

/* If no operand has gaps, the job becomes one long row. The stride of an axis of length 1 is set to 0, so that it
 * cannot make an operand look unaligned. */
void simplify_map(mixed_map_job *mixed);

/* The job of c = the formula of x[0] and x[1], where the first has the role given and the second is ALIKE. An input
 * that the formula lacks has NULL for its data. This is for composites, which have spans in place of handles. */
mixed_map_job map_of_spans(formula f, role first_role, span first, span second, span c);
