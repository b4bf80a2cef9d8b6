#include "bench.h"

#include <stdlib.h>

/* Random values repeat after this many, which is prime so that no two items of a batch line up with the period. */
enum { PERIOD = 1000003 };

static cumat_matrix *packed_view(cumat_matrix *parent, int64_t offset, int64_t count, int64_t rows, int64_t cols)
{
    cumat_matrix *view = NULL;
    must(cumat_matrix_view(&view, parent, offset, (cumat_layout){count, rows, cols, rows * cols, cols}));
    return view;
}

static cumat_matrix *random_period(const testbed *s)
{
    static double values[PERIOD];
    unsigned short seed[3] = {1, 2, 3};
    for (int i = values[0] == 0 ? 0 : PERIOD; i < PERIOD; i++)
        values[i] = 2 * erand48(seed) - 1 + 0x1p-48;
    cumat_matrix *period = NULL;
    must(cumat_matrix_create(&period, s->context, CUMAT_F64, 1, PERIOD));
    must(cumat_matrix_upload(period, values, sizeof values));
    return period;
}

cumat_matrix *random_row(const testbed *s, cumat_type type, int64_t length)
{
    cumat_matrix *periods = NULL;
    must(cumat_matrix_create_batch(&periods, s->context, type, length / PERIOD + 1, 1, PERIOD));
    cumat_matrix *period = random_period(s);
    must(cumat_copy(period, CUMAT_NO_TRANS, periods));
    cumat_matrix *row = packed_view(periods, 0, 1, 1, length);
    cumat_matrix_destroy(period);
    cumat_matrix_destroy(periods);
    return row;
}

cumat_matrix *random_batch(const testbed *s, cumat_type type, int64_t skip, int64_t count, int64_t rows, int64_t cols)
{
    if ((double)count * (double)rows * (double)cols > 0x1p56)
        die("the sizes overflow");
    cumat_matrix *row = random_row(s, type, skip + count * rows * cols);
    cumat_matrix *batch = packed_view(row, skip, count, rows, cols);
    cumat_matrix_destroy(row);
    return batch;
}

double *read_values(const cumat_matrix *matrix)
{
    cumat_layout layout = cumat_matrix_layout(matrix);
    int64_t length = layout.count * layout.rows * layout.cols;
    cumat_matrix *wide = NULL;
    must(cumat_matrix_create_batch(&wide, cumat_matrix_context(matrix), CUMAT_F64, layout.count, layout.rows,
                                   layout.cols));
    must(cumat_copy(matrix, CUMAT_NO_TRANS, wide));
    double *values = allocate(length, sizeof *values);
    must(cumat_matrix_download(wide, values, length * (int64_t)sizeof *values));
    cumat_matrix_destroy(wide);
    return values;
}
