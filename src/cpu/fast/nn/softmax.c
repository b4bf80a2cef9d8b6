/* Softmax and its relatives. Threads share the rows. A long row runs along the lanes. Short rows are transposed into a
 * buffer instead, many at a time, so that each lane has a row. */
#include "cpu/fast/index/lines.h"
#include "cpu/fast/nn/row_sums.h"
#include "cpu/fast/reduce/rows.h"

enum { LONG_ROW_BYTES = MOST_SHORT_LENGTH * sizeof(float), FEWEST_SHORT_ROWS = 4 };

typedef struct {
    const softmax_job *job;
    span a, gradient, c; /* With their axes joined. */
    row_order order;
    int64_t rows, together; /* Short rows go `together` at a time. */
} row_groups;

/* The labels of `count` rows, which are counted through the whole batch. */
static void read_labels(int64_t *labels, const softmax_job *job, int64_t first, int64_t count)
{
    int64_t item = first / job->a.rows;
    int64_t row = first % job->a.rows;
    for (int64_t i = 0; i < count; i++) {
        labels[i] = line_at(&job->labels, item, row);
        if (++row == job->a.rows) {
            item++;
            row = 0;
        }
    }
}

#define T float
#define TAG f32
#include "cpu/fast/nn/long_softmax.inc"
#include "cpu/fast/nn/short_softmax.inc"
#undef T
#undef TAG

#define T double
#define TAG f64
#include "cpu/fast/nn/long_softmax.inc"
#include "cpu/fast/nn/short_softmax.inc"
#undef T
#undef TAG

static void run_groups(const void *shared, int64_t first, int64_t end, int worker)
{
    (void)worker;
    const row_groups *g = shared;
    const bool is_f32 = g->a.type == CUMAT_F32;
    for (int64_t row = first * g->together; row < min_i64(end * g->together, g->rows); row += g->together) {
        if (g->together == 1)
            (is_f32 ? f32_long_row : f64_long_row)(g, row);
        else
            (is_f32 ? f32_short_rows : f64_short_rows)(g, row, min_i64(g->together, g->rows - row));
    }
}

static cumat_status softmax(execution ex, const void *given)
{
    const softmax_job *job = given;
    const span a = job->a;
    if (job->kind == CROSS_ENTROPY)
        FAST(report_bad_index)(ex.dev, &job->labels);
    const bool are_short = a.cols * cumat_type_size(a.type) < LONG_ROW_BYTES && a.count * a.rows >= FEWEST_SHORT_ROWS;
    const row_groups g = {job,
                          with_axes_joined(a),
                          with_axes_joined(serving(job->gradient, a.count)),
                          with_axes_joined(job->c),
                          order_of_softmax(a),
                          a.count * a.rows,
                          are_short ? short_rows_at_once(a.type, a.cols) : 1};
    const int64_t groups = ceil_div(g.rows, g.together);
    const double cycles = (double)(g.together * a.cols * cumat_type_size(a.type)) / 2;
    share_range(threads_for(ex.on, groups, cycles), groups, run_groups, &g);
    return CUMAT_OK;
}

op_plan FAST(plan_softmax)(const card *on, const softmax_job *j)
{
    return j->a.cols > INT32_MAX || has_16_bits(j) ? cpu_plan_softmax(on, j)
                                                   : (op_plan){ROUTE("softmax"), .run = softmax};
}
