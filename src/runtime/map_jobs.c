#include "runtime/map_jobs.h"

strided strided_as(role how, span s)
{
    const int64_t step = as_column(s).row_stride;
    switch (how) {
    case ALIKE:
        return (strided){s.data, s.batch_stride, s.row_stride, 1};
    case TRANSPOSED:
        return (strided){s.data, s.batch_stride, 1, s.row_stride};
    case ONE_PER_ROW:
        return (strided){s.data, s.batch_stride, step, 0};
    default:
        return (strided){s.data, s.batch_stride, 0, step};
    }
}

static bool is_contiguous(const map_job *job, strided s)
{
    return !s.data || (s.col_stride == 1 && (job->rows == 1 || s.row_stride == job->cols) &&
                       (job->count == 1 || s.batch_stride == job->rows * job->cols));
}

void simplify_map(mixed_map_job *mixed)
{
    map_job *job = &mixed->map;
    strided *all[] = {job->x, job->x + 1, job->x + 2, job->x + 3, job->y, job->y + 1, job->y + 2, &mixed->copy};
    enum { OPERANDS = sizeof all / sizeof(strided *) };
    bool are_contiguous = true;
    for (int i = 0; i < OPERANDS; i++)
        are_contiguous &= is_contiguous(job, *all[i]);
    if (are_contiguous) {
        job->cols *= job->count * job->rows;
        job->count = job->rows = 1;
    }
    for (int i = 0; i < OPERANDS; i++) {
        all[i]->batch_stride = job->count > 1 ? all[i]->batch_stride : 0;
        all[i]->row_stride = job->rows > 1 ? all[i]->row_stride : 0;
    }
}

mixed_map_job map_of_spans(formula f, role first_role, span first, span second, span c)
{
    mixed_map_job job = {{f, computing_type(c.type), c.count, c.rows, c.cols,
                          .x = {strided_as(first_role, first), strided_as(ALIKE, second)}, .y = {strided_as(ALIKE, c)}},
                         .x_types = {first.type, second.type},
                         .y_types = {c.type}};
    simplify_map(&job);
    return job;
}
