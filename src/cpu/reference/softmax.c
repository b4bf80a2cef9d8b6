/* Softmax and its relatives on the CPU. */
#include "cpu/backend.h"
#include "cpu/reference/fma.h"
#include "runtime/mixed_types.h"

enum { STRIP = 256 };

typedef struct {
    int64_t item, row, label;
} labelled_row;

#define T float
#define TAG f32
#include "cpu/reference/softmax.inc"

#define T double
#define TAG f64
#include "cpu/reference/softmax.inc"

static cumat_status softmax(execution ex, const void *job)
{
    const softmax_job *s = job;
    for (int64_t item = 0; item < s->a.count; item++) {
        for (int64_t row = 0; row < s->a.rows; row++) {
            const int64_t label = s->kind == CROSS_ENTROPY ? checked_line(ex.dev, &s->labels, item, row) : NO_LINE;
            (s->a.type == CUMAT_F32 ? f32_softmax_row : f64_softmax_row)(s, (labelled_row){item, row, label});
        }
    }
    return CUMAT_OK;
}

op_plan cpu_plan_softmax(const card *on, const softmax_job *j)
{
    return has_16_bits(j) ? plan_composite(on, softmax_through_copies, j) : (op_plan){"softmax loop", .run = softmax};
}
