/* Composites for operands whose types an operation's own code does not take. They suit any back end.
 *
 * One rule defines the results: a call with 16-bit operands gives the bits of the same call on f32 copies of them, and
 * each 16-bit output is then rounded once. These composites do just that, a chunk at a time. The GPU's kernels that
 * convert as they load and store give the same bits. */
#pragma once

#include "runtime/plan.h"

/* For a mixed_map_job. */
run_function map_through_copies;

/* For a softmax_job that has_16_bits(). */
run_function softmax_through_copies;

/* A selection whose c has another type than its table. */
typedef struct {
    line_span table;
    index_list list;
    span c;
    bool by_columns;
} mixed_select_job;

run_function mixed_select;
