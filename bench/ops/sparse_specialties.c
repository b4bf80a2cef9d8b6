/* The sparse products that specialist libraries are written for: a few dense columns, pruned weights, and the sampled
 * product. Those libraries cannot be linked here, so the peer is the best of cuSPARSE. */
#include "ops/sparse_case.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { OURS, PEER };
static const char *const who[] = {"cumat", "cusparse", NULL};
static const char shape_meaning[] = "the type; the size of S and its entries in each row; n; and how those are drawn";

/* Each list ends with an empty size. */
static const sparse_size narrow_sizes[] = {{2097152, 2097152, 27, 1, UNIFORM, STENCIL},
                                           {500000, 500000, 12, 2, UNIFORM, EVEN},
                                           {400000, 400000, 20, 8, ZIPF, EVEN},
                                           {0}};
static const sparse_size pruned_sizes[] = {{8192, 8192, 64, 1024, UNIFORM, EVEN},
                                           {4096, 4096, 400, 512, UNIFORM, EVEN},
                                           {2048, 2048, 220, 1000, UNIFORM, EVEN},
                                           {4096, 4096, 400, 512, UNIFORM, UNEVEN},
                                           {0}};

static void time_products(sparse_case *c, result *r)
{
    r->us[OURS] = time_our_product(c, CUMAT_CSR, false);
    for (int algorithm = 1; algorithm <= SPARSE_ALGORITHMS; algorithm++) {
        const double time = time_peer_product(c, (spmm_way){algorithm, false, false}, false);
        if (time > 0 && (r->us[PEER] == 0 || time < r->us[PEER]))
            r->us[PEER] = time;
    }
}

typedef struct {
    const sparse_case *operands; /* Its c is the left factor. */
    cumat_matrix *samples;
} sampled_case;

static void sample(void *argument)
{
    const sampled_case *c = argument;
    const sparse_case *o = c->operands;
    must(cumat_sampled_mul(1, o->c, CUMAT_NO_TRANS, o->dense, CUMAT_TRANS, o->s, 0, c->samples));
}

/* It checks the last entry. */
static double verify_and_measure(const sampled_case *c, task work, const char *name)
{
    const peer_spmm *p = &c->operands->raw;
    int64_t row = p->rows - 1;
    while (p->starts[row] == p->entries)
        row--;
    double *left = read_line(c->operands->c, true, row);
    double *right = read_line(c->operands->dense, true, p->col[p->entries - 1]);
    double error = 0;
    must(cumat_fill(0, c->samples));
    work.run(work.argument);
    must(cumat_matrix_get(c->samples, 0, p->entries - 1, &error));
    for (int64_t i = 0; i < p->n; i++)
        error -= left[i] * right[i];
    if (!(fabs(error) <= 4 * (double)p->n * FLT_EPSILON))
        die("%s gave a wrong element of a sampled product", name);
    free(right);
    free(left);
    return measure(c->operands->on, work);
}

static void time_samples(sparse_case *c, result *r)
{
    const bench_state *s = c->on;
    cumat_matrix *left = random_batch(s, c->raw.type, 4096, 1, c->raw.rows, c->raw.n);
    must(cumat_copy(left, CUMAT_NO_TRANS, c->c));
    cumat_matrix_destroy(left);
    sampled_case sampled = {c, random_row(s, c->raw.type, c->raw.entries)};
    c->format = CUMAT_CSR;
    build_sparse(c);
    r->us[OURS] = verify_and_measure(&sampled, (task){sample, &sampled}, who[OURS]);
    cumat_sparse_destroy(c->s);
    if (s->on->sddmm) {
        void *peer = s->on->sddmm->open(&c->raw, cumat_matrix_data(sampled.samples));
        r->us[PEER] = verify_and_measure(&sampled, (task){s->on->sddmm->multiply, peer}, who[PEER]);
        s->on->sddmm->close(peer);
    }
    cumat_matrix_destroy(sampled.samples);
}

static void time_sizes(const bench_state *s, const char *op, const sparse_size *sizes,
                       void (*time_case)(sparse_case *, result *))
{
    const options *o = &s->chosen;
    const sparse_size own[] = {{o->m, o->n, o->k, sizes->n, o->law, EVEN}, {0}};
    for (const sparse_size *listed = o->m > 0 ? own : sizes; listed->rows > 0; listed++) {
        sparse_size size = *listed;
        size.n = o->batch > 0 ? o->batch : size.n;
        if (o->m == 0 && !s->on->is_gpu) {
            size.rows /= 64;
            size.cols = size.lengths == STENCIL ? size.rows : size.cols;
        }
        const precision kind = o->precisions[F32] ? F32 : F64;
        const char *drawn = size.lengths == STENCIL  ? "stencil"
                            : size.lengths == UNEVEN ? "uneven"
                            : sizes == narrow_sizes  ? index_laws[size.law]
                                                     : "";
        result r = {.op = op, .who = who};
        snprintf(r.shape, sizeof r.shape, "%s %" PRId64 "x%" PRId64 " per-row %" PRId64 " n %" PRId64 "%s%s",
                 precision_names[kind], size.rows, size.cols, size.per_row, size.n, *drawn ? " " : "", drawn);
        sparse_case c = sparse_case_new(s, kind, size);
        add_dense_operands(&c);
        time_case(&c, &r);
        report_result(s, &r);
        free_dense_operands(&c);
        sparse_case_free(&c);
    }
}

void bench_narrow(const bench_state *s)
{
    report_heading(s, "A sparse S times n dense columns: microseconds", shape_meaning, who);
    time_sizes(s, "narrow", narrow_sizes, time_products);
}

void bench_pruned(const bench_state *s)
{
    report_heading(s, "Pruned weights S times n dense columns: microseconds", shape_meaning, who);
    time_sizes(s, "pruned", pruned_sizes, time_products);
}

void bench_sampled(const bench_state *s)
{
    report_heading(s, "A product over n terms, at the entries of S: microseconds", shape_meaning, who);
    time_sizes(s, "sampled", pruned_sizes, time_samples);
}
