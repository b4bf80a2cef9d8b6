/* The GPU's paths for many bags and for long lists, against the CPU bit for bit. Short, long and empty groups and runs
 * are mixed, so that the teams of one warp have unlike work. */
#include "support/runner.h"
#include "support/twins.h"

#include <stdlib.h>
#include <string.h>

enum { BAGS = 1501, ROWS = 3000, GIANT_BAG = 20000 };

/* A few rows are hot, and a few indices name none. */
static cumat_matrix *skewed_index(cumat_type type, int64_t length, int64_t rows)
{
    double *values = allocate(length * (int64_t)sizeof *values);
    for (int64_t i = 0; i < length; i++) {
        const int64_t kind = random_between(0, 9);
        values[i] = (double)(kind < 4 ? rows / 3 : kind < 7 ? random_between(-1, 30) : random_between(0, rows - 1));
    }
    cumat_matrix *index = with_values(type, 1, 1, length, values);
    free(values);
    return index;
}

static void pool_and_step(int variant)
{
    static const cumat_type types[] = {CUMAT_F32, CUMAT_BF16, CUMAT_F64, CUMAT_F16};
    static const int64_t widths[] = {32, 4, 36, 128, 260};
    const cumat_type type = types[variant % LENGTH(types)], table_type = type == CUMAT_F64 ? type : CUMAT_F32;
    const int64_t width = widths[variant % LENGTH(widths)];
    const cumat_pool pool = variant % 3 == 1 ? CUMAT_POOL_MEAN : CUMAT_POOL_SUM;

    double starts[BAGS + 1] = {0};
    for (int bag = 0; bag < BAGS; bag++)
        starts[bag + 1] = starts[bag] + (double)(bag == 700 ? GIANT_BAG : random_between(0, bag % 50 == 7 ? 400 : 40));
    const int64_t length = (int64_t)starts[BAGS];
    const cumat_type index_type = variant % 7 < 4 ? CUMAT_I32 : CUMAT_I64;
    const cumat_matrix *index = skewed_index(index_type, length, ROWS);
    const cumat_matrix *offsets = with_values(index_type, 1, 1, BAGS + 1, starts);
    const cumat_matrix *weights = variant % 3 == 2 ? drawn(table_type, packed(1, 1, length)) : NULL;
    OK(cumat_pool_rows(drawn(type, aligned_layout(1, ROWS, width)), index, offsets, weights, pool,
                       drawn(type, aligned_layout(1, BAGS, width))));
    OK(cumat_pool_rows(drawn(type, random_layout(1, ROWS, width)), index, offsets, weights,
                       variant % 2 == 0 ? CUMAT_POOL_MAX : pool, drawn(type, random_layout(1, BAGS, width))));

    cumat_index_plan *plan = NULL;
    OK(cumat_index_plan_create(&plan, context, length, ROWS));
    OK(cumat_index_plan_fill_bags(plan, index, offsets, weights, pool));
    const cumat_matrix *gradient = drawn(type, aligned_layout(1, BAGS, width));
    cumat_matrix *table = drawn(table_type, aligned_layout(1, ROWS, width));
    cumat_matrix *mean = drawn(table_type, aligned_layout(1, ROWS, width));
    cumat_matrix *squares = drawn(table_type, aligned_layout(1, ROWS, width));
    cumat_matrix *row_squares = drawn(table_type, packed(1, ROWS, 1));
    OK(cumat_fill(0.5, squares));
    OK(cumat_fill(0.5, row_squares));
    const cumat_adam adam = {.rate = 0.1, .beta1 = 0.9, .beta2 = 0.99, .epsilon = 1e-8, .step = 3};
    const cumat_adagrad adagrad = {sizeof adagrad, .rate = 0.1, .epsilon = 1e-8};
    OK(cumat_sgd_step_rows(&(cumat_sgd){.rate = 0.01, .momentum = 0.9}, gradient, plan, mean, table));
    OK(cumat_adam_step_rows(&adam, gradient, plan, mean, squares, table));
    OK(cumat_adagrad_step_rows(&adagrad, gradient, plan, squares, table));
    OK(cumat_rowwise_adagrad_step_rows(&adagrad, gradient, plan, row_squares, table));
    cumat_index_plan_destroy(plan);
}

START_TEST(bags_of_mixed_lengths_have_the_bits_of_the_cpu)
{
    expect_bits_of_cpu(pool_and_step, _i, CUMAT_MATH_PORTABLE);
}

/* The variants need one to four passes. */
static void sort_long_list(int variant)
{
    static const int64_t tables[] = {255, 256, 1000000, 100000000};
    const int64_t rows = tables[variant], length = 140001 + INT64_C(4095) * variant;
    cumat_index_plan *plan = NULL;
    OK(cumat_index_plan_create(&plan, context, length, rows));
    OK(cumat_index_plan_fill(plan, skewed_index(CUMAT_I32, length, rows)));
    OK(cumat_index_plan_order(plan, drawn(CUMAT_I32, packed(1, length, 1))));
    cumat_index_plan_destroy(plan);
}

START_TEST(the_radix_sort_gives_the_order_of_the_cpu)
{
    const char *log = expect_bits_of_cpu(sort_long_list, _i, CUMAT_MATH_DEFAULT);
    REQUIRE(strstr(log, "radix sort"), "it took another route: %.2000s", log);
}

SUITE_THAT_NEEDS(cuda_bag_kernels, missing_gpu)
{
    TCase *few = add_case(suite, "few", "");
    tcase_add_loop_test(few, bags_of_mixed_lengths_have_the_bits_of_the_cpu, 0, 2);
    tcase_add_loop_test(few, the_radix_sort_gives_the_order_of_the_cpu, 0, 4);
    tcase_add_loop_test(add_case(suite, "variants", "long"), bags_of_mixed_lengths_have_the_bits_of_the_cpu, 2, 20);
}
