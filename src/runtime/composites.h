/* Routes that are made of other operations, and so suit any back end. runtime/plan.h explains such composites. */
#pragma once

#include "runtime/plan.h"
#include "spec/sum_order.h"

/* split_k.c: the own route's products, in the order of spec/sum_order.h. */
run_function gemm_by_splits, batch_reduce_by_splits;

/* The first round of a plain product's splits, in the card's math mode. */
split_k splits_in_mode(const card *on, cumat_type type, const gemm_shape *s);

/* How many products of the batch gemm_by_splits takes at a time, so that their splits fit in SPLIT_BYTES. Only whole
 * segments can be too many even for one. */
int64_t products_split_at_once(const gemm_job *p, split_k splits);

/* epilogue.c: for a gemm_with_job. */
run_function gemm_then_epilogue;

/* in_parts.c */

/* For a gemm_list_job: one GEMM for each item. */
run_function gemm_item_by_item;

/* For a batch_reduce_job: one GEMM on the vendor's route for each term, which adds itself to c. */
run_function batch_reduce_term_by_term;

/* For an update_job: sorts each list, and applies it. */
run_function update_by_sorting;

/* bags.c */

/* Lists bags, and sorts their lines. The listing's own `lines` are taken from the workspace. */
typedef struct {
    list_bags_job listing;
    sorted_index sorted;
} bag_sort_job;

run_function sort_bags;

bag_terms take_bag_terms(execution *ex, int64_t positions);

/* For an spmm_job whose b or c has 16 bits. */
run_function spmm_by_pooling;

/* For an spmm_job that stands for c += alpha * s' * b, where s has entries. It touches only the lines of c that those
 * name, and b and c may have 16 bits. */
run_function add_transposed_product;

/* copies.c: operands that a route cannot take as they are. */

enum { NO_COPY = -1 };

/* Multiplies packed copies of a, b and c, in the types given for them, and copies the result back. An operand whose
 * type is given as NO_COPY is used where it lies. A large batch goes a part at a time. */
cumat_status gemm_through_copies(execution ex, const gemm_job *p, int a_type, int b_type, int c_type);

/* For 16-bit inputs: the same products of f32 copies. A 16-bit result is rounded once. */
run_function gemm_in_f32;

/* For an sddmm_job whose a or b has 16 bits: the same with f32 copies of those. */
run_function sddmm_in_f32;

/* For a 16-bit c: the same sum into an f32 copy of it. */
run_function batch_reduce_through_f32, batch_sum_through_f32;
