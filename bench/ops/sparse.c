/* Sparse products against every cuSPARSE algorithm: with the matrix prepared, and with a fresh one for each call. */
#include "ops/sparse_case.h"

#include <math.h>
#include <stdio.h>

enum { ROW_SPARSE, CSR, STORED_TRANSPOSE, FIRST_PEER };
static const char *const who[] = {"cumat",
                                  "cumat-csr",
                                  "cumat-stored-transpose",
                                  "alg1",
                                  "alg2",
                                  "alg3",
                                  "geam+alg2+geam",
                                  "geam+alg3+geam",
                                  "stored-transpose-alg1",
                                  "stored-transpose-alg2",
                                  "stored-transpose-alg3",
                                  "stored-transpose-geam+alg2+geam",
                                  "stored-transpose-geam+alg3+geam",
                                  NULL};
static const spmm_way ways[] = {{1, false, false}, {2, false, false}, {3, false, false}, {2, false, true},
                                {3, false, true},  {1, true, false},  {2, true, false},  {3, true, false},
                                {2, true, true},   {3, true, true}};
static const char *const who_in_brief[] = {"cumat", "cumat-csr", "cumat-stored-transpose", "cusparse", NULL};
static const char shape_meaning[] = "the type; the product, in which St is S transposed; the size of S and its entries "
                                    "in each row; n; and how the entries are drawn";

enum { QUICK = 3, FRESH = 4 };
static const sparse_size sizes[] = {
    {512, 10000, 8, 512, UNIFORM, EVEN},   {16384, 100000, 32, 256, ZIPF, EVEN},
    {8192, 8192, 64, 1024, UNIFORM, EVEN}, {20000, 100000, 32, 256, UNIFORM, POWER_LAW},
    {256, 30000, 1, 300, ZIPF, EVEN},      {5000, 3000, 100, 250, UNIFORM, EVEN},
    {4096, 4096, 400, 512, UNIFORM, EVEN}, {200000, 200000, 16, 32, UNIFORM, EVEN},
    {200000, 50000, 20, 1, ZIPF, EVEN},
};

static void time_product(sparse_case *c, sparse_size size, precision kind, bool fresh)
{
    const bench_state *s = c->on;
    peer_spmm *p = &c->raw;
    add_dense_operands(c);
    result r = {.op = fresh ? "fresh" : "spmm", .who = who};
    const char *const forms[2][2] = {{"S*D", "St*D"}, {"D*S", "D*St"}};
    snprintf(r.shape, sizeof r.shape, "%s %s %" PRId64 "x%" PRId64 " per-row %" PRId64 " n %" PRId64 " %s",
             precision_names[kind], forms[p->dense_on_left][p->op], p->rows, p->cols, size.per_row, p->n,
             size.lengths == POWER_LAW ? "power-law" : index_laws[size.law]);
    for (int i = ROW_SPARSE; i <= CSR; i++)
        r.us[i] = time_our_product(c, i == CSR || size.lengths == POWER_LAW ? CUMAT_CSR : CUMAT_ROW_SPARSE, fresh);
    r.us[STORED_TRANSPOSE] = fresh ? 0 : time_our_stored_transpose(c);
    for (int i = 0; i < LENGTH(ways); i++)
        r.us[FIRST_PEER + i] = time_peer_product(c, ways[i], fresh);
    if (!s->chosen.tsv) {
        r.who = who_in_brief;
        for (int i = FIRST_PEER + 1; who[i]; i++)
            r.us[FIRST_PEER] = r.us[i] > 0 ? fmin(r.us[FIRST_PEER], r.us[i]) : r.us[FIRST_PEER];
    }
    report_result(s, &r);
    free_dense_operands(c);
}

static void time_sizes(const bench_state *s, int listed, precision last, bool fresh)
{
    const options *o = &s->chosen;
    for (precision kind = F32; kind <= last; kind++) {
        for (int i = 0; o->precisions[kind] && i < (o->m > 0 ? 1 : listed); i++) {
            sparse_size size = o->m > 0 ? (sparse_size){o->m, o->n, o->k, 256, o->law, EVEN} : sizes[i];
            size.n = o->batch > 0 ? o->batch : s->on->is_gpu ? size.n : size.n / 16 + 1;
            sparse_case c = sparse_case_new(s, kind, size);
            for (int form = 0; form < 4; form++) {
                c.raw.dense_on_left = form / 2;
                c.raw.op = (cumat_op)(form % 2);
                time_product(&c, size, kind, fresh);
            }
            sparse_case_free(&c);
        }
    }
}

void bench_sparse(const bench_state *s)
{
    report_heading(s, "Products of a sparse S and a dense D with n in its free dimension: microseconds", shape_meaning,
                   who_in_brief);
    time_sizes(s, s->chosen.full ? LENGTH(sizes) : QUICK, F64, false);
}

void bench_fresh(const bench_state *s)
{
    report_heading(s, "The same from CSR arrays on the host, for each call: microseconds until the result is there",
                   shape_meaning, who_in_brief);
    time_sizes(s, s->chosen.full ? FRESH : QUICK, s->chosen.full ? F32 : F64, true);
}
