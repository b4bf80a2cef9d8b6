/* How a parser turns what it found into handles. */
#pragma once

#include "io/number.h"
#include "io/pieces.h"

/* What the caller asked for. */
typedef struct {
    cumat_context *context;
    cumat_read_options options;
} request;

/* A new matrix whose elements `produce` gives, in the file's type. */
cumat_status build_dense(cumat_matrix **out, const request *r, cumat_type type, int64_t rows, int64_t cols,
                         element_order order, piece_fn *produce, void *user);

cumat_status dense_from_host(cumat_matrix **out, const request *r, cumat_type type, int64_t rows, int64_t cols,
                             element_order order, const void *values);

cumat_status dense_from_list(cumat_matrix **out, const request *r, number_list *list, bool declared_integers,
                             int64_t rows, int64_t cols, element_order order);

/* How a binary file stores an element. */
typedef struct {
    char kind; /* As in NumPy: 'f', 'i', 'u' or 'b'. */
    int size;
    bool big_endian;
} encoding;

/* The elements come next in the file, which is checked to hold them before the matrix is made. */
cumat_status dense_from_bytes(cumat_matrix **out, const request *r, source *s, encoding e, int64_t rows, int64_t cols,
                              element_order order);

/* Starts as all zeros. */
typedef struct {
    buffer row, col, value; /* i32, i32 and f64. */
} triplets;

cumat_status add_triplet(triplets *t, source *s, int64_t row, int64_t col, double value);
void triplets_free(triplets *t);

/* CSR. Repeats are summed. `type` is the file's. The triplets are spent, but not freed. */
cumat_status build_sparse(cumat_sparse **out, const request *r, triplets *t, cumat_type type, int64_t rows,
                          int64_t cols);
