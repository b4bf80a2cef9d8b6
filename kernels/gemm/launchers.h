/* The launchers of the matrix products. There are three kernels. The small one keeps whole products in shared memory,
 * and suits batches whose cost is moving the data. The tiled one cuts c into tiles, and suits any size. The warpgroup
 * kernel does the same faster, for aligned 16-bit operands on Hopper. */
#pragma once

#include "kernels/common/bad_index.h"
#include "spec/epilogue.h"
#include "spec/grouped.h"
#include "spec/sum_order.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- The small kernel ---- */

/* The products of a list, as arrays in device memory. */
typedef struct {
    int64_t count;
    void *const *a, *const *b, *const *c;
    const gemm_shape *shapes;         /* NULL if every item has the shape `bound`. */
    gemm_shape bound;                 /* No item's m, n or k is larger. */
    int a_access, b_access, c_access; /* An access_bytes() that holds for every item. */
} gemm_table;

/* m, n and k must be below this. */
enum { SMALL_GEMM_SIZE_LIMIT = 1 << 30 };

/* Items of mixed shapes share a launch only if m, n and k are at most this. Such sides are never cut into slices. */
enum { SMALL_GEMM_MAX_MIXED_SIZE = 64 };

/* Items of mixed shapes are not cut into slices, so the largest must fit in the card's shared memory. */
bool small_gemm_takes_mixed(const card *on, const gemm_form *form, const gemm_table *table, gemm_engine engine);

/* Only the 16-bit types have engines other than BY_FMA here. Each element of c is one chain. */
cudaError_t launch_small_gemm(launch_site site, const gemm_job *p, gemm_engine engine);
cudaError_t launch_small_gemm_list(launch_site site, const gemm_form *form, const gemm_table *table,
                                   gemm_engine engine);

/* ---- The tiled kernel ---- */

/* Outputs of mixed shapes are cut into cells, so that a block finds its work with one look at a table. The tile's sides
 * must divide this. */
enum { GEMM_CELL_SIDE = 128 };

typedef struct {
    void *c;
    int64_t c_row_stride;
    int64_t top, left;
    int32_t rows, cols;
    int32_t term; /* The product's operands, as an index into the job's table of terms. */
    int32_t split_length;
} gemm_cell;

/* A gemm_splits_job, which may also be a list of products. */
typedef struct {
    batch_reduce_job sum;
    int64_t products;
    split_k splits;

    /* Each block adds up all the splits of its product, so c has one item for each product. The tile must then be
     * SPLIT_ADDER_TILE on each side. */
    bool adds_splits;

    /* For a list of products, each listed term is one, and is not split between blocks. The outputs are in one of these
     * tables in device memory. If the shapes are mixed, the sum's c gives only their type and their mean size. */
    void *const *c_list;
    const gemm_cell *cells;
    int64_t cell_count;
} tiled_gemm_job;

/* The tile must be one of those that tuning.h lists for the type and the engine, or the transpose of one. In software,
 * it must be SPLIT_ADDER_TILE on each side. */
cudaError_t launch_tiled_gemm(launch_site site, const tiled_gemm_job *job, gemm_engine engine, int tile_rows,
                              int tile_cols);

cudaError_t launch_add_splits(launch_site site, const add_splits_job *job);

/* The tables of a grouped GEMM. Each band of GEMM_CELL_SIDE rows has two terms, and a row of cells. */
typedef struct {
    gemm_term *terms;
    gemm_cell *cells;
    int64_t cell_count;
} grouped_tables;

cudaError_t launch_grouped_cells(launch_site site, const grouped_job *job, const watched_indices *offsets,
                                 grouped_tables tables);

/* ---- The warpgroup kernel ---- */

/* It takes k in steps of this length. */
enum { WARPGROUP_STEP = 64 };

/* Sizes, counts and the number of tiles must be below this. */
enum { WARPGROUP_SIZE_LIMIT = 1 << 30 };

/* Either a gemm_splits_job whose terms are not listed, or a grouped_job, with the epilogue of a gemm_with_job. */
typedef struct {
    gemm_form form;
    span a, b, c;
    split_k splits; /* Each must start on a step. */
    int64_t terms;  /* The items of a and b that one product adds up. If there are several, each is whole steps. */
    gemm_epilogue epilogue; /* The bias must have no gaps. */
    bool is_grouped;
    watched_indices offsets;
} warpgroup_job;

/* Whether the groups are ranges of c's rows. */
SCALAR bool cuts_rows(const warpgroup_job *job)
{
    return job->is_grouped && job->form.op_a == CUMAT_NO_TRANS;
}

/* This must hold for a and b. */
bool tma_can_address(span s);

/* A tile has 64 or 128 rows, and a multiple of 64 columns up to 256. */
cudaError_t launch_warpgroup_gemm(launch_site site, const warpgroup_job *job, int tile_rows, int tile_cols);

/* ---- The self-test ---- */

typedef struct {
    int in_f64, in_16_bits;
} mma_mismatches;

/* Sets a flag to 1 if the tensor cores do not give the portable modes' bits, and otherwise leaves it alone. */
cudaError_t launch_self_test(launch_site site, mma_mismatches *found);

#ifdef __cplusplus
}
#endif
