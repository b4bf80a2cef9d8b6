/* cumat_row_top_k against a full sort of each row. */
#include "support/guarded.h"
#include "support/runner.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    double value;
    int64_t col;
} element;

static int in_result_order(const void *first, const void *second)
{
    const element *x = first;
    const element *y = second;
    if (x->value == y->value || (isnan(x->value) && isnan(y->value)))
        return x->col < y->col ? -1 : 1;
    return isnan(x->value) || x->value > y->value ? -1 : 1;
}

static void check_row(const guarded *a, const guarded *values, const guarded *indices, int64_t item, int64_t row)
{
    element *sorted = allocate(a->layout.cols * (int64_t)sizeof *sorted);
    for (int64_t j = 0; j < a->layout.cols; j++)
        sorted[j] = (element){value_before(a, CUMAT_NO_TRANS, item, row, j), j};
    qsort(sorted, (size_t)a->layout.cols, sizeof *sorted, in_result_order);
    for (int64_t j = 0; j < values->layout.cols; j++) {
        const double value = value_after(values, item, row, j);
        REQUIRE(value_after(indices, item, row, j) == (double)sorted[j].col, "place %d has the wrong column", (int)j);
        REQUIRE(is_same_value(value, sorted[j].value), "place %d has %g, not %g", (int)j, value, sorted[j].value);
    }
    free(sorted);
}

START_TEST(the_result_is_the_start_of_a_stable_sort)
{
    static const int64_t shapes[][4] = {{1, 1, 1, 1},    {3, 40, 8, 2},    {2, 3, 64, 64},    {2, 3, 65, 1},
                                        {1, 4, 300, 50}, {1, 2, 700, 700}, {1, 2, 5000, 513}, {1, 1, 70000, 5}};
    static const double few[] = {-INFINITY, -1, -0.0, 0, 1e-40, 1, 1, 1, INFINITY, NAN, -NAN};
    const cumat_type type = (cumat_type)(_i % 2);
    const bool has_ties = _i / 2;
    for (int i = 0; i < LENGTH(shapes); i++) {
        const int64_t count = shapes[i][0], rows = shapes[i][1], k = shapes[i][3];
        guarded a = guarded_new(context, type, random_layout(count, rows, shapes[i][2]), false);
        guarded values = guarded_new(context, type, random_layout(count, rows, k), false);
        guarded indices = guarded_new(context, i % 2 ? CUMAT_I32 : CUMAT_I64, random_layout(count, rows, k), false);
        FOR_EACH_ELEMENT (a.layout) {
            if (has_ties)
                store(type, a.before, buffer_index(&a, item, row, col), few[random_between(0, LENGTH(few) - 1)]);
        }
        OK(cumat_matrix_upload(a.buffer, a.before, a.length * cumat_type_size(type)));
        OK(cumat_row_top_k(a.matrix, values.matrix, indices.matrix));
        read_back(&values);
        read_back(&indices);
        for (int64_t row = 0; row < count * rows; row++)
            check_row(&a, &values, &indices, row / rows, row % rows);
        guarded_free(&indices);
        guarded_free(&values);
        guarded_free(&a);
    }
}

START_TEST(either_output_may_be_left_out)
{
    cumat_matrix *a = with_values(CUMAT_F32, 1, 1, 4, VALUES(2, 7, -1, 7));
    cumat_matrix *values = zeros(CUMAT_F32, 1, 1, 3), *indices = zeros(CUMAT_I32, 1, 1, 2);
    OK(cumat_row_top_k(a, values, NULL));
    OK(cumat_row_top_k(a, NULL, indices));
    OK(cumat_row_top_k(a, zeros(CUMAT_F32, 1, 1, 0), NULL));
    expect_values(values, VALUES(7, 7, 2));
    expect_values(indices, VALUES(1, 3));
}

START_TEST(bad_arguments_are_refused)
{
    cumat_matrix *a = zeros(CUMAT_F32, 1, 2, 3), *values = zeros(CUMAT_F32, 1, 2, 2);
    REFUSED(cumat_row_top_k(a, NULL, NULL), CUMAT_INVALID_ARGUMENT, "both NULL");
    REFUSED(cumat_row_top_k(a, zeros(CUMAT_F32, 1, 2, 4), NULL), CUMAT_SHAPE_MISMATCH, "at most its 3 columns");
    REFUSED(cumat_row_top_k(a, values, zeros(CUMAT_I32, 1, 2, 1)), CUMAT_SHAPE_MISMATCH,
            "values is 2x2 but indices is 2x1");
    REFUSED(cumat_row_top_k(a, NULL, values), CUMAT_TYPE_MISMATCH, "indices is f32");
    REFUSED(cumat_row_top_k(a, a, NULL), CUMAT_OVERLAP, "overlaps a");
}

SUITE(top_k)
{
    tcase_add_loop_test(add_case(suite, "sorted", "long"), the_result_is_the_start_of_a_stable_sort, 0, 4);
    TCase *tcase = add_case(suite, "arguments", "");
    tcase_add_test(tcase, either_output_may_be_left_out);
    tcase_add_test(tcase, bad_arguments_are_refused);
}
