/* Updates of selected rows against a loop of row updates and against atomics; and selection against the copy rate. */
#include "peers/platform.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { ORDERED, PLANNED, ATOMIC_MODE, LINE_BY_LINE, ATOMIC, ATOMIC_X4, CONTENDERS };
static const char *const who[] = {"cumat", "cumat-planned", "cumat-atomic", "line-by-line", "atomic", "atomic-x4",
                                  NULL};

static const char shape_meaning[] =
    "the type, the number of indices, the table's width and rows, and how the indices are drawn";

/* Our ordered calls also decay the rows they touch. The peers cannot. */
static const double keeps[CONTENDERS] = {0.9999, 0.9999, 1, 1, 1, 1};

enum { MAX_LINE_BY_LINE = 8192 };

typedef struct {
    int64_t n, width, rows;
    index_law law;
} select_size;

/* The quick set is the first QUICK of them. */
enum { QUICK = 4 };
static const select_size sizes[] = {
    {256, 300, 10000, ZIPF},       {8192, 512, 50000, ZIPF},      {65536, 768, 50257, ZIPF},
    {65536, 768, 50257, UNIFORM},  {1048576, 128, 1000000, ZIPF}, {1048576, 128, 1000000, UNIFORM},
    {65536, 256, 50000, SAME},     {114688, 3, 40000, SAME},      {16384, 1, 4096, UNIFORM},
    {1638400, 1, 4096, UNIFORM},   {1024, 256, 30000, ZIPF},      {4096, 1024, 32000, ZIPF},
    {24576, 256, 100000, ZIPF},    {200000, 64, 500000, ZIPF},    {16384, 301, 20000, UNIFORM},
    {512, 512, 30000, ZIPF},       {512, 768, 30000, ZIPF},       {65536, 256, 100000, ZIPF},
    {65536, 256, 100000, UNIFORM}, {131072, 64, 500000, UNIFORM},
};

typedef struct {
    peer_update raw; /* First, so that a peer can take the case as its argument. */
    cumat_matrix *a, *index, *table;
    cumat_index_plan *plan;
    int64_t distinct;
    result times;
} select_case;

static int32_t *draw_indices(select_size size)
{
    index_source source = index_source_new(size.rows, size.law, 1);
    int32_t *indices = allocate(size.n, sizeof *indices);
    for (int64_t i = 0; i < size.n; i++)
        indices[i] = draw_index(&source);
    index_source_free(&source);
    return indices;
}

static select_case select_case_new(const bench_state *s, const char *op, cumat_type type, select_size size)
{
    select_case c = {.a = random_batch(s, type, 0, 1, size.n, size.width),
                     .table = random_batch(s, type, 4096, 1, size.rows, size.width)};
    int32_t *indices = draw_indices(size);
    must(cumat_matrix_create(&c.index, s->context, CUMAT_I32, 1, size.n));
    must(cumat_matrix_upload(c.index, indices, size.n * (int64_t)sizeof *indices));
    must(cumat_index_plan_create(&c.plan, s->context, size.n, size.rows));
    must(cumat_index_plan_fill(c.plan, c.index));
    c.raw = (peer_update){
        type,   size.n, size.width, cumat_matrix_data(c.a), cumat_matrix_data(c.table), cumat_matrix_data(c.index),
        indices};

    bool *seen = allocate(size.rows, sizeof *seen);
    for (int64_t i = 0; i < size.n; i++) {
        c.distinct += !seen[indices[i]];
        seen[indices[i]] = true;
    }
    free(seen);
    c.times.op = op;
    snprintf(c.times.shape, sizeof c.times.shape, "%s n %" PRId64 " width %" PRId64 " rows %" PRId64 " %s",
             cumat_type_name(type), size.n, size.width, size.rows, index_laws[size.law]);
    return c;
}

static void report_and_free(const bench_state *s, select_case *c, int64_t rows_moved)
{
    c->times.floor = floor_us(s, F32, (double)(rows_moved * c->raw.width * cumat_type_size(c->raw.type)), 0);
    report_result(s, &c->times);
    cumat_index_plan_destroy(c->plan);
    cumat_matrix_destroy(c->index);
    cumat_matrix_destroy(c->table);
    cumat_matrix_destroy(c->a);
    free(c->raw.host_index);
}

static double *read_last_column(cumat_matrix *matrix)
{
    return read_line(matrix, false, cumat_matrix_layout(matrix).cols - 1);
}

/* Checks one column of the whole table against the loop, within the rounding that any order of the steps may have. */
static void verify_update(select_case *c, const char *name, void (*run)(void *), double keep)
{
    int64_t rows = cumat_matrix_layout(c->table).rows;
    double epsilon = c->raw.type == CUMAT_F32 ? FLT_EPSILON : DBL_EPSILON;
    keep = c->raw.type == CUMAT_F32 ? (float)keep : keep;
    double *a = read_last_column(c->a);
    double *expected = read_last_column(c->table);
    double *slack = allocate(rows, sizeof *slack);
    run(c);
    double *got = read_last_column(c->table);
    for (int64_t i = 0; i < c->raw.n; i++) {
        int32_t row = c->raw.host_index[i];
        expected[row] = keep * expected[row] + a[i];
        slack[row] += 4 * epsilon * (fabs(expected[row]) + 1);
    }
    for (int64_t row = 0; row < rows; row++) {
        if (!(fabs(got[row] - expected[row]) <= slack[row]))
            die("%s gave a wrong row %" PRId64 " for %s", name, row, c->times.shape);
    }
    free(got);
    free(slack);
    free(expected);
    free(a);
}

static void run_ordered(void *argument)
{
    const select_case *c = argument;
    must(cumat_update_select_rows(1, c->a, c->index, keeps[ORDERED], c->table, CUMAT_ORDERED));
}

static void run_planned(void *argument)
{
    const select_case *c = argument;
    must(cumat_update_planned_rows(1, c->a, c->plan, keeps[PLANNED], c->table));
}

static void run_atomic(void *argument)
{
    const select_case *c = argument;
    must(cumat_update_select_rows(1, c->a, c->index, keeps[ATOMIC_MODE], c->table, CUMAT_ATOMIC));
}

static void run_selection(void *argument)
{
    const select_case *c = argument;
    must(cumat_select_rows(c->table, c->index, c->a));
}

static void time_update_as(const char *op, const bench_state *s, cumat_type type, select_size size)
{
    bool vectors = type == CUMAT_F32 && size.width % 4 == 0 && s->card.compute_capability >= 90;
    void (*const runs[CONTENDERS])(void *) = {
        run_ordered,   run_planned,
        run_atomic,    size.n <= MAX_LINE_BY_LINE || !s->on->is_gpu ? s->on->line_by_line : NULL,
        s->on->atomic, vectors ? s->on->atomic_x4 : NULL};
    select_case c = select_case_new(s, op, type, size);
    c.times.who = who;
    for (int i = 0; i < CONTENDERS; i++) {
        if (runs[i]) {
            verify_update(&c, who[i], runs[i], keeps[i]);
            c.times.us[i] = measure(s, (task){runs[i], &c});
        }
    }
    report_and_free(s, &c, size.n + 2 * c.distinct);
}

static void time_update(const bench_state *s, cumat_type type, select_size size)
{
    time_update_as("select", s, type, size);
}

static const char *const only_ours[] = {"cumat", NULL};

static void time_selection(const bench_state *s, cumat_type type, select_size size)
{
    select_case c = select_case_new(s, "gather", type, size);
    run_selection(&c);
    double *table = read_last_column(c.table);
    double *selected = read_last_column(c.a);
    for (int64_t i = 0; i < size.n; i++) {
        if (selected[i] != table[c.raw.host_index[i]])
            die("cumat gave a wrong row %" PRId64 " for %s", i, c.times.shape);
    }
    free(selected);
    free(table);
    c.times.who = only_ours;
    c.times.us[0] = measure(s, (task){run_selection, &c});
    report_and_free(s, &c, 2 * size.n); /* As a plain copy of the selected rows would. */
}

static void for_each_size(const bench_state *s, void (*time_size)(const bench_state *, cumat_type, select_size))
{
    const options *o = &s->chosen;
    for (int i = 0; i < (o->m > 0 ? 1 : o->full ? LENGTH(sizes) : QUICK); i++) {
        select_size size = o->m > 0 ? (select_size){o->m, o->n, o->k, o->law} : sizes[i];
        if (o->m == 0 && !s->on->is_gpu && size.n > 16384)
            size = (select_size){size.n / 16, size.width, size.rows / 16, size.law};
        for (precision kind = F32; kind <= F64; kind++) {
            if (o->precisions[kind])
                time_size(s, use_precision(s, kind), size);
        }
    }
}

void bench_select(const bench_state *s)
{
    report_heading(s, "Updates of n selected rows: microseconds, and the ordered call's speed-up", shape_meaning, who);
    for_each_size(s, time_update);
}

void bench_short(const bench_state *s)
{
    static const select_size short_sizes[] = {
        {256, 300, 10000, ZIPF}, {512, 512, 30000, ZIPF}, {1024, 256, 30000, ZIPF}, {4096, 128, 32000, ZIPF}};
    report_heading(s, "Updates from short lists: microseconds, and the ordered call's speed-up", shape_meaning, who);
    for (int i = 0; i < LENGTH(short_sizes); i++)
        time_update_as("short", s, use_precision(s, F32), short_sizes[i]);
}

void bench_gather(const bench_state *s)
{
    report_heading(s, "Selection of n rows: microseconds", shape_meaning, only_ours);
    for_each_size(s, time_selection);
}
