/* What the calls that take an index and those that take a plan share. */
#pragma once

#include "core/matrix.h"

/* The operand is one row or one column, in each of its items. */
cumat_status check_vector(const char *name, const cumat_matrix *vector);

index_list index_list_of(const cumat_matrix *index, int64_t limit);

/* `a` and `c` are alike, their lines are equally long, and `c` can be written while `a` is read. */
cumat_status check_lines(const cumat_matrix *a, const cumat_matrix *c, bool by_columns);

/* "rows" or "columns". */
const char *lines_name(bool by_columns);

line_update update_of(double alpha, const cumat_matrix *a, double keep, const cumat_matrix *c, bool by_columns);
