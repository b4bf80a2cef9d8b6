#include "ops/sparse_case.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *x, const void *y)
{
    return *(const int32_t *)x - *(const int32_t *)y;
}

static int64_t length_of_row(sparse_size size, int64_t row, unsigned short seed[3])
{
    const double sigma = 0.8;
    double length = (double)size.per_row;
    if (size.lengths == POWER_LAW) {
        length *= (double)size.rows / (log((double)size.rows) + 0.577) / (double)(row + 1);
    } else if (size.lengths == UNEVEN) {
        const double radius = sqrt(-2 * log(1 - erand48(seed)));
        length *= exp(sigma * radius * cos(2 * M_PI * erand48(seed)) - sigma * sigma / 2);
    }
    return (int64_t)fmin(length + 0.5, size.lengths == EVEN ? INFINITY : 0.8 * (double)size.cols);
}

static void draw_columns(peer_spmm *p, sparse_size size, index_source *columns)
{
    for (int64_t row = 0; row < size.rows; row++)
        p->starts[row + 1] = (int32_t)(p->entries += length_of_row(size, row, columns->seed));
    p->col = allocate(p->entries, sizeof *p->col);
    int64_t *last_row = allocate(size.cols, sizeof *last_row);
    for (int64_t row = 0, place = 0; row < size.rows; row++) {
        while (place < p->starts[row + 1]) {
            int32_t col = draw_index(columns);
            if (last_row[col] != row + 1)
                p->col[place++] = col;
            last_row[col] = row + 1;
        }
        qsort(p->col + p->starts[row], (size_t)(place - p->starts[row]), sizeof *p->col, ascending);
    }
    free(last_row);
}

/* A point on a face of the cube has fewer neighbours. */
static void list_neighbours(peer_spmm *p)
{
    const int64_t side = llround(cbrt((double)p->rows));
    p->col = allocate(27 * p->rows, sizeof *p->col);
    for (int64_t row = 0; row < p->rows; row++) {
        for (int i = 0; i < 27; i++) {
            const int64_t z = row / side / side + i / 9 - 1, y = row / side % side + i / 3 % 3 - 1,
                          x = row % side + i % 3 - 1;
            if (z >= 0 && z < side && y >= 0 && y < side && x >= 0 && x < side)
                p->col[p->entries++] = (int32_t)((z * side + y) * side + x);
        }
        p->starts[row + 1] = (int32_t)p->entries;
    }
}

sparse_case sparse_case_new(const bench_state *s, precision kind, sparse_size size)
{
    if (size.per_row > (size.law == SAME ? 1 : size.cols / 2) || size.rows * size.per_row > INT32_MAX)
        die("a sparse shape is at most half full, and has fewer than 2^31 entries");
    sparse_case c = {{.type = use_precision(s, kind), .rows = size.rows, .cols = size.cols, .n = size.n}, .on = s};
    peer_spmm *p = &c.raw;
    index_source columns = index_source_new(size.cols, size.law, 1);
    p->starts = allocate(size.rows + 1, sizeof *p->starts);
    if (size.lengths == STENCIL)
        list_neighbours(p);
    else
        draw_columns(p, size, &columns);
    p->value = allocate(p->entries, (size_t)cumat_type_size(p->type));
    for (int64_t place = 0; place < p->entries; place++) {
        double value = erand48(columns.seed) + 0.5;
        if (p->type == CUMAT_F32)
            ((float *)p->value)[place] = (float)value;
        else
            ((double *)p->value)[place] = value;
    }
    index_source_free(&columns);
    return c;
}

void sparse_case_free(sparse_case *c)
{
    free(c->raw.value);
    free(c->raw.col);
    free(c->raw.starts);
}

void build_sparse(sparse_case *c)
{
    const peer_spmm *p = &c->raw;
    must(cumat_sparse_from_csr(&c->s, c->on->context, p->type, c->format, p->rows, p->cols, p->entries, CUMAT_I32,
                               p->starts, p->col, p->value));
}

static void multiply(void *argument)
{
    const sparse_case *c = argument;
    must(c->raw.dense_on_left ? cumat_dense_sparse_mul(1, c->dense, CUMAT_NO_TRANS, c->s, c->raw.op, 0, c->c)
                              : cumat_sparse_dense_mul(1, c->s, c->raw.op, c->dense, CUMAT_NO_TRANS, 0, c->c));
}

static void build_and_multiply(void *argument)
{
    sparse_case *c = argument;
    cumat_sparse_destroy(c->s);
    build_sparse(c);
    multiply(c);
}

/* The last of the n dense vectors, multiplied by a plain loop: each element, and then how far it may be off. */
static double *expected_vector(const sparse_case *c, int64_t length)
{
    const peer_spmm *p = &c->raw;
    double *x = read_line(c->dense, p->dense_on_left, p->n - 1);
    double *y = allocate(2 * length, sizeof *y);
    for (int64_t row = 0; row < p->rows; row++) {
        for (int64_t place = p->starts[row]; place < p->starts[row + 1]; place++) {
            int64_t to = by_columns(p) ? p->col[place] : row;
            double term = (p->type == CUMAT_F32 ? ((float *)p->value)[place] : ((double *)p->value)[place]) *
                          x[by_columns(p) ? row : p->col[place]];
            y[to] += term;
            y[length + to] += fabs(term) * (p->type == CUMAT_F32 ? 1e-5 : 1e-13);
        }
    }
    free(x);
    return y;
}

static int64_t length_of_result(const peer_spmm *p)
{
    return by_columns(p) ? p->cols : p->rows;
}

void add_dense_operands(sparse_case *c)
{
    const bench_state *s = c->on;
    peer_spmm *p = &c->raw;
    const int64_t inner = by_columns(p) ? p->rows : p->cols;
    const int64_t length = length_of_result(p);
    c->dense = random_batch(s, p->type, 0, 1, p->dense_on_left ? p->n : inner, p->dense_on_left ? inner : p->n);
    must(cumat_matrix_create(&c->c, s->context, p->type, p->dense_on_left ? p->n : length,
                             p->dense_on_left ? length : p->n));
    p->dense = cumat_matrix_data(c->dense);
    p->c = cumat_matrix_data(c->c);
    c->expected = expected_vector(c, length);
}

void free_dense_operands(sparse_case *c)
{
    free(c->expected);
    cumat_matrix_destroy(c->c);
    cumat_matrix_destroy(c->dense);
}

/* A fresh matrix costs the host's time too, so then the clock is the host's. */
static double verify_and_measure(sparse_case *c, task work, bool fresh, const char *name)
{
    const int64_t length = length_of_result(&c->raw);
    must(cumat_fill(NAN, c->c));
    work.run(work.argument);
    double *got = read_line(c->c, c->raw.dense_on_left, c->raw.n - 1);
    for (int64_t i = 0; i < length; i++) {
        if (!(fabs(got[i] - c->expected[i]) <= c->expected[length + i]))
            die("%s gave a wrong element %" PRId64 " of a sparse product", name, i);
    }
    free(got);
    return fresh ? measure_on_host(c->on, work) : measure(c->on, work);
}

double time_our_product(sparse_case *c, cumat_sparse_format format, bool fresh)
{
    c->format = format;
    build_sparse(c);
    const double time = verify_and_measure(c, (task){fresh ? build_and_multiply : multiply, c}, fresh, "cumat");
    cumat_sparse_destroy(c->s);
    return time;
}

double time_our_stored_transpose(sparse_case *c)
{
    if (!by_columns(&c->raw))
        return 0;
    c->format = CUMAT_CSR;
    build_sparse(c);
    sparse_case turned = *c;
    turned.raw.op = c->raw.op == CUMAT_TRANS ? CUMAT_NO_TRANS : CUMAT_TRANS;
    must(cumat_sparse_transpose(&turned.s, CUMAT_CSR, c->s));
    const double time = verify_and_measure(c, (task){multiply, &turned}, false, "cumat");
    cumat_sparse_destroy(turned.s);
    cumat_sparse_destroy(c->s);
    return time;
}

double time_peer_product(sparse_case *c, spmm_way way, bool fresh)
{
    const spmm_peer *peer = c->on->on->spmm;
    void *opened = peer ? peer->open(&c->raw, way) : NULL;
    if (!opened)
        return 0;
    const double time =
        verify_and_measure(c, (task){fresh ? peer->build_and_multiply : peer->multiply, opened}, fresh, "cuSPARSE");
    peer->close(opened);
    return time;
}
