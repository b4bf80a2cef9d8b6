/* The map and random permutations on the CPU. */
#include "cpu/backend.h"
#include "cpu/reference/fma.h"
#include "runtime/mixed_types.h"

enum { STRIP = 256 };

/* Up to STRIP neighbouring elements of one row. */
typedef struct {
    int64_t item, row, col;
    int length;
} strip;

static int64_t offset_of(const strided *s, strip at)
{
    return at.item * s->batch_stride + at.row * s->row_stride + at.col * s->col_stride;
}

#define T float
#define TAG f32
#include "cpu/reference/map.inc"

#define T double
#define TAG f64
#include "cpu/reference/map.inc"

static cumat_status map(execution ex, const void *job)
{
    (void)ex;
    const map_job *m = job;
    double k[MAX_SCALARS];
    settle_scalars(m->k, m->on_device, m->formula, k);
    for (int64_t item = 0; item < m->count; item++) {
        for (int64_t row = 0; row < m->rows; row++) {
            for (int64_t col = 0; col < m->cols; col += STRIP)
                (m->type == CUMAT_F32 ? f32_map : f64_map)(m, k,
                                                           (strip){item, row, col, (int)min_i64(STRIP, m->cols - col)});
        }
    }
    if (m->generator)
        m->generator->counter++;
    return CUMAT_OK;
}

FIXED_PLAN(cpu_plan_map, map_job, "element-wise loop", .run = map)

static cumat_status permute(execution ex, const void *job)
{
    (void)ex;
    const permutation_job *given = job;
    const span column = given->column;
    const random_block key = philox(*given->generator, 0);
    for (int64_t i = 0; i < column.rows; i++) {
        const uint64_t value = permuted((uint64_t)i, (uint64_t)column.rows, key);
        convert_row(element_at(column, 0, i, 0), column.type, 1, &value, CUMAT_I64, 1, 1);
    }
    given->generator->counter++;
    return CUMAT_OK;
}

FIXED_PLAN(cpu_plan_permute, permutation_job, "permutation loop", .run = permute)

op_plan cpu_plan_mixed_map(const card *on, const mixed_map_job *j)
{
    return plan_composite(on, map_through_copies, j);
}
