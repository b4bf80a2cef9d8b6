/* The argument checks that calls share. `name` is the argument's name in the public header. */
#pragma once

#include "core/error.h"
#include "core/matrix.h"

static inline cumat_status check_not_null(const char *name, const void *pointer)
{
    return pointer ? CUMAT_OK : fail(CUMAT_INVALID_ARGUMENT, "%s is NULL", name);
}

/* A handle that a call may compute with. */
static inline cumat_status check_operand(const char *name, const cumat_matrix *matrix)
{
    TRY(check_not_null(name, matrix));
    return matrix->mapped_for ? fail(CUMAT_INVALID_ARGUMENT, "%s is mapped: unmap it first", name) : CUMAT_OK;
}

/* An operand of count 1, for a call that has no batched form. */
cumat_status check_plain(const char *name, const cumat_matrix *matrix);

/* From 0 to 2^31 - 1. */
cumat_status check_small_size(const char *name, int64_t size);

cumat_status check_enumerator(const char *name, int64_t value, int first, int last);
cumat_status check_op(const char *name, cumat_op op);
cumat_status check_type(cumat_type type);

/* Sizes and strides are in range, and neither the elements nor their extent in bytes overflow. */
cumat_status check_sizes(cumat_type type, int64_t count, int64_t rows, int64_t cols);
cumat_status check_layout(cumat_type type, cumat_layout layout);

cumat_status check_floating(const char *name, const cumat_matrix *matrix);

cumat_status check_same_context(const char *name, const cumat_context *context, const char *other_name,
                                const cumat_context *other);

/* The two have one context and one type. */
cumat_status check_alike(const char *name, const cumat_matrix *matrix, const char *other_name,
                         const cumat_matrix *other);

/* `a` and `c` are operands of one context and one floating type, and their items have one shape. */
cumat_status check_same_items(const cumat_matrix *a, const cumat_matrix *c);

/* The input has an item for each of c's, or one that serves them all. */
cumat_status check_serves(const char *name, span input, span c);

/* No two elements of the output share an address. */
cumat_status check_writable(const char *name, span output);

/* The output c shares no element with the input. */
cumat_status check_disjoint(const char *name, span input, span c);
