/* How a kind of device is timed, and the peers that it offers. */
#pragma once

#include "harness/bench.h"

/* A row-major batch of products with alpha 1 and beta 0, as raw pointers. */
typedef struct {
    cumat_type type;
    cumat_op op_a, op_b;
    int64_t m, n, k, batch;
    void *a, *b, *c;
    void *const *table;    /* On the device: every item's a, then every b, then every c. */
    void *products, *ones; /* For a sum of the products, in a c of one item: room for them all, and a 1 for each. */
    bool is_padded;        /* Rows are padded as row_stride_of() says. Only the strided peer takes that. */
    bool widens;           /* c is f32, and the inputs have 16 bits. */
} peer_gemm;

/* A padded row reaches the next multiple of 8 elements. */
static inline int row_stride_of(const peer_gemm *p, int64_t cols)
{
    return (int)(p->is_padded ? cols / 8 * 8 + 8 : cols);
}

static inline int lda_of(const peer_gemm *p)
{
    return row_stride_of(p, p->op_a == CUMAT_TRANS ? p->m : p->k);
}

static inline int ldb_of(const peer_gemm *p)
{
    return row_stride_of(p, p->op_b == CUMAT_TRANS ? p->k : p->n);
}

static inline cumat_type c_type_of(const peer_gemm *p)
{
    return p->widens ? CUMAT_F32 : p->type;
}

/* Single products with one type, one pair of transposes and any sizes. */
typedef struct {
    peer_gemm *products;
    int64_t count;
    void *const *table; /* On the device: every product's a, then every b, then every c. */
} peer_groups;

/* c = the sum of a packed batch. */
typedef struct {
    cumat_type type;
    int64_t length, batch;
    void *a, *ones, *c;
} peer_sum;

/* table[index[i]] += a[i], on packed rows. */
typedef struct {
    cumat_type type;
    int64_t n, width;
    void *a, *table;
    const int32_t *index;
    int32_t *host_index;
} peer_update;

/* c = op(S) * dense or dense * op(S), where S is CSR on the host and the others are packed. */
typedef struct {
    cumat_type type;
    bool dense_on_left;
    cumat_op op;
    int64_t rows, cols, entries, n;
    int32_t *starts, *col;
    void *value, *dense, *c;
} peer_spmm;

/* Each element of c comes from one of S's columns. */
static inline bool by_columns(const peer_spmm *p)
{
    return p->dense_on_left != (p->op == CUMAT_TRANS);
}

typedef struct {
    int algorithm; /* Of SpMM, from 1 to 3. 4 and 5 are the two of SpMV. */
    bool stored_transpose, through_geam;
} spmm_way;

typedef struct {
    void *(*open)(const peer_spmm *p, spmm_way way); /* NULL if the way does not apply. */
    void (*multiply)(void *opened);
    void (*build_and_multiply)(void *opened);
    void (*close)(void *opened);
} spmm_peer;

enum { SPMM_ALGORITHMS = 3, SPARSE_ALGORITHMS = 5 };

/* samples = left * right' at the entries of S, whose `dense` is right and whose `c` is left. Both have n columns. */
typedef struct {
    void *(*open)(const peer_spmm *p, void *samples);
    void (*multiply)(void *opened);
    void (*close)(void *opened);
} sddmm_peer;

typedef struct {
    void *to;
    const void *from;
    size_t bytes;
} peer_copy;

struct platform {
    bool is_gpu;
    const char *toolkit;

    /* Optional. */
    void (*open)(cumat_context *context);
    void (*close)(void);
    void (*allow_tf32)(bool allowed);

    /* Empties the cache, then times one run, in microseconds. */
    double (*time_once)(task work);

    /* Tasks on a peer_copy, a peer_gemm, a peer_groups, a peer_sum and a peer_update. NULL where the platform has none.
     */
    void (*copy)(void *copy);
    void (*looped)(void *gemm);
    void (*strided)(void *gemm);
    void (*pointers)(void *gemm);
    void (*looped_reduce)(void *gemm);
    void (*strided_and_gemv)(void *gemm);
    void (*grouped)(void *groups);
    void (*gemv)(void *sum);
    void (*line_by_line)(void *update);
    void (*atomic)(void *update);
    void (*atomic_x4)(void *update);
    const spmm_peer *spmm;
    const sddmm_peer *sddmm;
};

extern const platform cpu_platform, cuda_platform;
