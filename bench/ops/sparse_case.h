/* A random sparse matrix, and the timing of its product with a dense one. */
#pragma once

#include "peers/platform.h"

/* The lengths of the rows, whose mean is `per_row`. */
typedef enum {
    EVEN,
    POWER_LAW, /* As 1 / rank. */
    UNEVEN,    /* Log-normal, with a sigma of 0.8. */
    STENCIL,   /* The rows are the points of a cube, and each names itself and its 26 neighbours. */
} row_lengths;

typedef struct {
    int64_t rows, cols, per_row, n;
    index_law law;
    row_lengths lengths;
} sparse_size;

typedef struct {
    peer_spmm raw;
    const bench_state *on;
    cumat_sparse_format format;
    cumat_sparse *s;
    cumat_matrix *dense, *c;
    double *expected;
} sparse_case;

/* It draws the matrix on the host. */
sparse_case sparse_case_new(const bench_state *s, precision kind, sparse_size size);
void sparse_case_free(sparse_case *c);

/* For the form of product that `raw` now has. */
void add_dense_operands(sparse_case *c);
void free_dense_operands(sparse_case *c);

/* Makes c->s, in c->format. */
void build_sparse(sparse_case *c);

/* These check the result first. With `fresh`, each call builds the matrix too. A way that does not apply takes 0. */
double time_our_product(sparse_case *c, cumat_sparse_format format, bool fresh);
double time_our_stored_transpose(sparse_case *c);
double time_peer_product(sparse_case *c, spmm_way way, bool fresh);
