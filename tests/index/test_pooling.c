/* Pooled rows and their backward passes, against plain loops in f64. With small whole numbers, sums are exact. */
#include "oracles/bag_oracle.h"
#include "robustness/lopsided.h"
#include "support/runner.h"

#include <math.h>
#include <stdlib.h>

#define N CUMAT_NO_TRANS

static double pooled_sum(const bags *b, cumat_pool pool, int64_t group, cumat_type type, double sum)
{
    const double count = (double)count_in_group(b, group);
    if (pool != CUMAT_POOL_MEAN || count == 0)
        return sum;
    return type == CUMAT_F64 ? sum / count : (float)sum / (float)count;
}

/* The position whose term is the first of the largest, or -1. */
static int64_t winner_of(const bags *b, const double *table, int64_t width, int64_t group, int64_t col)
{
    int64_t winner = -1;
    double largest = 0;
    FOR_EACH_NAMED_POSITION(b, group, i)
    {
        const double term = b->weights[i] * table[b->rows[i] * width + col];
        if (winner < 0 || term > largest)
            winner = i, largest = term;
    }
    return winner;
}

static void check_pooling(const bags *b, cumat_type type, cumat_pool pool, int64_t width)
{
    const int64_t elements = b->groups.count * width;
    const cumat_matrix *a = whole_numbers(type, 1, b->table_rows, width, 3);
    cumat_matrix *c = whole_numbers(random_result_type(type), 1, b->groups.count, width, 3);
    double *table = downloaded(a);
    double *expected = allocate(elements * (int64_t)sizeof *expected);
    double *positions = allocate(elements * (int64_t)sizeof *positions);
    for (int64_t e = 0; e < elements; e++) {
        const int64_t winner = winner_of(b, table, width, e / width, e % width);
        positions[e] = (double)winner;
        FOR_EACH_NAMED_POSITION(b, e / width, i)
        {
            if (pool != CUMAT_POOL_MAX || i == winner)
                expected[e] += b->weights[i] * table[b->rows[i] * width + e % width];
        }
        expected[e] = pooled_sum(b, pool, e / width, type, expected[e]);
    }
    OK(cumat_fill(NAN, c));
    OK(cumat_pool_rows(a, b->index, b->groups.matrix, b->weight_vector, pool, c));
    expect_rounded_values(c, expected);
    if (pool == CUMAT_POOL_MAX) {
        cumat_matrix *winners =
            block(filled(CUMAT_I32, 1, b->groups.count, width + 1, 7), 0, 1, b->groups.count, width);
        OK(cumat_fill(NAN, c));
        OK(cumat_pool_rows_max(a, b->index, b->groups.matrix, b->weight_vector, winners, c));
        expect_rounded_values(c, expected);
        expect_values(winners, positions);
    }
    free(table);
    free(expected);
    free(positions);
}

START_TEST(each_group_pools_its_weighted_rows)
{
    for (int64_t turn = 0; turn < share_of(18); turn++) {
        bags b = random_bags(turn % 2);
        check_pooling(&b, floating_types[_i], (cumat_pool)(turn % 3), random_width());
        free_bags(&b);
    }
    OK(cumat_synchronize(context));
}

/* Both gradients, for the loss that is the inner product of the pooled rows and `gradient`. */
static void check_gradients(const bags *b, cumat_type type, cumat_pool pool, int64_t width)
{
    const int64_t positions = b->groups.positions;
    const cumat_type wide = type == CUMAT_F64 ? type : CUMAT_F32;
    const cumat_matrix *a = whole_numbers(type, 1, b->table_rows, width, 3);
    const cumat_matrix *gradient = whole_numbers(type, 1, b->groups.count, width, 3);
    cumat_matrix *of_table = whole_numbers(wide, 1, b->table_rows, width, 3);
    double *table = downloaded(a);
    double *pooled = downloaded(gradient);
    double *expected_table = downloaded(of_table);
    double *expected_weights = allocate(positions * (int64_t)sizeof *expected_weights);
    for (int64_t e = 0; e < b->groups.count * width; e++) {
        const int64_t winner = winner_of(b, table, width, e / width, e % width);
        const double share = pooled[e] / (pool == CUMAT_POOL_MEAN ? (double)count_in_group(b, e / width) : 1);
        FOR_EACH_NAMED_POSITION(b, e / width, i)
        {
            if (pool == CUMAT_POOL_MAX && i != winner)
                continue;
            expected_table[b->rows[i] * width + e % width] += b->weights[i] * share;
            expected_weights[i] += table[b->rows[i] * width + e % width] * share;
        }
    }
    cumat_matrix *winners = pool == CUMAT_POOL_MAX ? zeros(CUMAT_I32, 1, b->groups.count, width) : NULL;
    cumat_index_plan *plan = plan_of_bags(b, winners ? CUMAT_POOL_SUM : pool);
    if (winners) {
        OK(cumat_pool_rows_max(a, b->index, b->groups.matrix, b->weight_vector, winners,
                               zeros(type, 1, b->groups.count, width)));
        OK(cumat_pool_max_backward(gradient, winners, plan, of_table));
    } else {
        OK(cumat_update_planned_rows(1, gradient, plan, 1, of_table));
    }
    cumat_index_plan_destroy(plan);
    cumat_matrix *of_weights = whole_numbers(wide, 1, positions, 1, 3);
    OK(cumat_pool_weights_backward(a, b->index, b->groups.matrix, pool, winners, gradient, of_weights));
    const double tolerance = pool == CUMAT_POOL_MEAN ? 4 * (double)(positions + width) * epsilon_of(wide) : 0;
    expect_near_values(of_table, expected_table, tolerance);
    expect_near_values(of_weights, expected_weights, tolerance);
    free(table);
    free(pooled);
    free(expected_table);
    free(expected_weights);
}

START_TEST(the_table_and_the_weights_get_their_gradients)
{
    for (int64_t turn = 0; turn < share_of(18); turn++) {
        bags b = random_bags(turn % 2);
        check_gradients(&b, floating_types[_i], (cumat_pool)(turn % 3), random_width());
        free_bags(&b);
    }
    OK(cumat_synchronize(context));
}

/* The weights are powers of two and the gradient has few bits, so a weighted row is exact in every type. */
START_TEST(a_plan_of_bags_acts_as_if_each_position_had_its_weighted_row)
{
    const cumat_type type = floating_types[_i];
    for (int64_t turn = 0; turn < share_of(6); turn++) {
        bags b = random_bags(turn % 2);
        const int64_t width = random_width(), positions = b.groups.positions;
        const cumat_matrix *gradient = whole_numbers(type, 1, b.groups.count, width, 3);
        cumat_matrix *index = NULL;
        const cumat_matrix *expanded = expanded_gradient(&b, gradient, &index);
        cumat_matrix *turned = zeros(type, 1, width, b.groups.count);
        OK(cumat_copy(gradient, CUMAT_TRANS, turned));
        cumat_matrix *tables[] = {filled(type, 1, b.table_rows, width, 3), filled(type, 1, b.table_rows, width, 3),
                                  filled(type, 1, width, b.table_rows, 3), zeros(type, 1, b.table_rows, width)};
        cumat_matrix *sums[] = {filled(type, 1, positions, width, NAN), filled(type, 1, positions, width, NAN)};
        cumat_index_plan *plan = plan_of_bags(&b, CUMAT_POOL_SUM);
        OK(cumat_update_planned_rows(0.3, gradient, plan, 0.9, tables[0]));
        OK(cumat_update_planned_cols(0.3, turned, plan, 0.9, tables[2]));
        OK(cumat_index_plan_sums(gradient, plan, sums[0]));
        OK(cumat_index_plan_fill(plan, index));
        OK(cumat_update_planned_rows(0.3, expanded, plan, 0.9, tables[1]));
        OK(cumat_index_plan_sums(expanded, plan, sums[1]));
        cumat_index_plan_destroy(plan);
        OK(cumat_copy(tables[2], CUMAT_TRANS, tables[3]));
        expect_equal(tables[0], tables[1]);
        expect_equal(tables[3], tables[1]);
        expect_equal(sums[0], sums[1]);
        free_bags(&b);
    }
}

/* An f32 that holds 2^24 cannot take a 1. So of the first piece's ones, none counts. */
START_TEST(a_group_is_added_in_pieces_of_128_and_a_long_one_in_f64)
{
    enum { FIRST = 5, MILLION = 1000000 };
    cumat_matrix *a = filled(CUMAT_F32, 1, FIRST + MILLION, 1, 1);
    cumat_matrix *c = zeros(CUMAT_F32, 1, 2, 1);
    OK(cumat_fill(0x1p24, block(a, FIRST, 0, 1, 1)));
    OK(cumat_pool_rows(a, NULL, with_values(CUMAT_I32, 1, 1, 3, VALUES(0, FIRST, FIRST + 260)), NULL, CUMAT_POOL_SUM,
                       c));
    expect_values(c, VALUES(FIRST, 0x1p24 + 132));
    OK(cumat_fill(0x1p-7, a));
    OK(cumat_fill(0x1p24, block(a, FIRST, 0, 1, 1)));
    const cumat_matrix *offsets = with_values(CUMAT_I32, 1, 1, 3, VALUES(0, FIRST, FIRST + MILLION));
    OK(cumat_pool_rows(a, NULL, offsets, NULL, CUMAT_POOL_SUM, c));
    expect_values(c, VALUES(FIRST * 0x1p-7, (float)(0x1p24 + (MILLION - 128) * 0x1p-7)));
    OK(cumat_fill(0x1p25, block(a, FIRST + MILLION - 1, 0, 1, 1)));
    cumat_matrix *winners = zeros(CUMAT_I32, 1, 2, 1);
    OK(cumat_pool_rows_max(a, NULL, offsets, NULL, winners, c));
    expect_values(winners, VALUES(0, FIRST + MILLION - 1));
}

START_TEST(a_maximum_keeps_nan_and_minus_infinity)
{
    const cumat_matrix *a =
        with_values(CUMAT_F32, 1, 3, 3, VALUES(1, -INFINITY, NAN, NAN, -INFINITY, 5, 9, -INFINITY, NAN));
    cumat_matrix *winners = zeros(CUMAT_I32, 1, 1, 3);
    cumat_matrix *c = zeros(CUMAT_F32, 1, 1, 3);
    OK(cumat_pool_rows_max(a, NULL, with_values(CUMAT_I64, 1, 1, 2, VALUES(0, 3)), NULL, winners, c));
    expect_values(winners, VALUES(1, 0, 0));
    ck_assert(isnan(element_of(c, 0, 0)) && element_of(c, 0, 1) == -INFINITY && isnan(element_of(c, 0, 2)));
}

START_TEST(a_plans_order_and_offsets_make_it_a_scatter)
{
    const cumat_matrix *messages = with_values(CUMAT_F64, 1, 5, 1, VALUES(1, 2, 4, 8, 16));
    cumat_matrix *order = zeros(CUMAT_I32, 1, 5, 1);
    cumat_matrix *offsets = zeros(CUMAT_I32, 1, 4, 1);
    cumat_matrix *nodes = zeros(CUMAT_F64, 1, 3, 1);
    cumat_index_plan *plan = NULL;
    OK(cumat_index_plan_create(&plan, context, 5, 3));
    OK(cumat_index_plan_fill(plan, with_values(CUMAT_I32, 1, 1, 5, VALUES(2, 0, -1, 2, 0))));
    OK(cumat_index_plan_order(plan, order));
    OK(cumat_index_plan_offsets(plan, offsets));
    cumat_index_plan_destroy(plan);
    OK(cumat_pool_rows(messages, order, offsets, NULL, CUMAT_POOL_MEAN, nodes));
    expect_values(nodes, VALUES(9, 0, 4.5));
}

START_TEST(bad_indices_are_left_out_and_reported)
{
    const cumat_matrix *a = with_values(CUMAT_F32, 1, 2, 1, VALUES(2, 4));
    const cumat_matrix *index = with_values(CUMAT_I32, 1, 1, 4, VALUES(0, 2, 1, -5));
    const cumat_matrix *offsets = with_values(CUMAT_I32, 1, 1, 2, VALUES(0, 3));
    cumat_matrix *c = zeros(CUMAT_F32, 1, 1, 1);
    OK(cumat_pool_rows(a, index, offsets, NULL, CUMAT_POOL_MEAN, c));
    REFUSED(cumat_synchronize(context), CUMAT_BAD_INDEX, "cumat_pool_rows skipped index[1] = 2");
    expect_all(c, 3);
    cumat_matrix *table = zeros(CUMAT_F32, 1, 2, 1);
    cumat_index_plan *plan = NULL;
    OK(cumat_index_plan_create(&plan, context, 4, 2));
    OK(cumat_index_plan_fill_bags(plan, index, offsets, NULL, CUMAT_POOL_MEAN));
    REFUSED(cumat_synchronize(context), CUMAT_BAD_INDEX, "cumat_index_plan_fill_bags skipped index[1] = 2");
    OK(cumat_update_planned_rows(1, c, plan, 1, table));
    expect_all(table, 1.5);
    cumat_index_plan_destroy(plan);
}

START_TEST(bad_offsets_are_reported_and_nothing_outside_the_output_is_written)
{
    static const double bad[][4] = {{0, 600, 0, 600}, {-300, 300, 0x1p40, 600}, {0, 500, 200, 601}};
    const cumat_matrix *a = filled(CUMAT_F32, 1, 600, 1, 1);
    const cumat_matrix *offsets = with_values(CUMAT_I64, 1, 1, 4, bad[_i]);
    cumat_matrix *memory = zeros(CUMAT_F32, 1, 1800, 1);
    OK(cumat_pool_rows(a, NULL, offsets, NULL, CUMAT_POOL_MEAN, block(memory, 600, 0, 3, 1)));
    REFUSED(cumat_synchronize(context), CUMAT_BAD_INDEX, "cumat_pool_rows met offsets[");
    cumat_index_plan *plan = NULL;
    OK(cumat_index_plan_create(&plan, context, 600, 600));
    OK(cumat_index_plan_fill_bags(plan, NULL, offsets, NULL, CUMAT_POOL_MEAN));
    OK(cumat_update_planned_rows(1, filled(CUMAT_F32, 1, 3, 1, 1), plan, 1, block(memory, 600, 0, 600, 1)));
    REFUSED(cumat_synchronize(context), CUMAT_BAD_INDEX, "cumat_index_plan_fill_bags met offsets[");
    cumat_index_plan_destroy(plan);
    expect_all(block(memory, 0, 0, 600, 1), 0);
    expect_all(block(memory, 1200, 0, 600, 1), 0);
}

START_TEST(a_bad_offset_is_reported_before_a_bad_index)
{
    enum { BAGS = 5000 };
    const cumat_matrix *index = filled(CUMAT_I32, 1, 1, 2, 7);
    cumat_matrix *offsets = filled(CUMAT_I32, 1, 1, BAGS + 1, 2);
    OK(cumat_fill(0, block(offsets, 0, 0, 1, 1)));
    OK(cumat_fill(1, block(offsets, 0, BAGS, 1, 1)));
    OK(cumat_pool_rows(zeros(CUMAT_F32, 1, 2, 4), index, offsets, NULL, CUMAT_POOL_SUM, zeros(CUMAT_F32, 1, BAGS, 4)));
    REFUSED(cumat_synchronize(context), CUMAT_BAD_INDEX, "cumat_pool_rows met offsets[5000]");
    cumat_index_plan *plan = NULL;
    OK(cumat_index_plan_create(&plan, context, 2, 2));
    OK(cumat_index_plan_fill_bags(plan, index, offsets, NULL, CUMAT_POOL_SUM));
    REFUSED(cumat_synchronize(context), CUMAT_BAD_INDEX, "cumat_index_plan_fill_bags met offsets[5000]");
    cumat_index_plan_destroy(plan);
}

START_TEST(bad_arguments_are_named)
{
    cumat_matrix *a = zeros(CUMAT_F32, 1, 5, 4);
    cumat_matrix *c = zeros(CUMAT_F32, 1, 2, 4);
    cumat_matrix *winners = zeros(CUMAT_I32, 1, 2, 4);
    cumat_matrix *weights = zeros(CUMAT_F32, 1, 1, 3);
    const cumat_matrix *index = zeros(CUMAT_I32, 1, 1, 3);
    const cumat_matrix *offsets = zeros(CUMAT_I32, 1, 3, 1);
    const cumat_pool sum = CUMAT_POOL_SUM;
    REFUSED(cumat_pool_rows(a, index, NULL, NULL, sum, c), CUMAT_INVALID_ARGUMENT, "offsets is NULL");
    REFUSED(cumat_pool_rows(a, index, offsets, NULL, (cumat_pool)3, c), CUMAT_INVALID_ARGUMENT, "pool");
    REFUSED(cumat_pool_rows(a, NULL, offsets, weights, sum, c), CUMAT_SHAPE_MISMATCH,
            "weights has 3 elements but the index has 5");
    REFUSED(cumat_pool_rows(a, index, offsets, index, sum, c), CUMAT_TYPE_MISMATCH, "weights is i32");
    REFUSED(cumat_pool_rows(a, index, offsets, NULL, sum, a), CUMAT_SHAPE_MISMATCH,
            "c is 5x4 but offsets has 2 groups");
    REFUSED(cumat_pool_rows(a, index, offsets, NULL, sum, block(a, 1, 0, 2, 4)), CUMAT_OVERLAP, "overlaps a");
    REFUSED(cumat_pool_rows(a, index, offsets, NULL, sum, zeros(CUMAT_F64, 1, 2, 4)), CUMAT_TYPE_MISMATCH, "c is f64");
    REFUSED(cumat_pool_rows_max(a, index, offsets, NULL, c, c), CUMAT_TYPE_MISMATCH, "winners is f32 but must be i32");
    REFUSED(cumat_pool_weights_backward(a, index, offsets, CUMAT_POOL_MAX, NULL, c, weights), CUMAT_INVALID_ARGUMENT,
            "winners is NULL");
    REFUSED(cumat_pool_weights_backward(a, index, offsets, sum, winners, c, weights), CUMAT_INVALID_ARGUMENT,
            "only CUMAT_POOL_MAX");
    cumat_index_plan *plan = NULL;
    OK(cumat_index_plan_create(&plan, context, 3, 5));
    REFUSED(cumat_index_plan_fill_bags(plan, NULL, offsets, NULL, sum), CUMAT_SHAPE_MISMATCH,
            "5 positions but plan takes up to 3");
    REFUSED(cumat_index_plan_fill_bags(plan, index, offsets, NULL, CUMAT_POOL_MAX), CUMAT_INVALID_ARGUMENT,
            "cumat_pool_max_backward");
    OK(cumat_index_plan_fill(plan, block(zeros(CUMAT_I32, 1, 1, 3), 0, 0, 1, 2)));
    REFUSED(cumat_pool_max_backward(c, winners, plan, a), CUMAT_INVALID_ARGUMENT, "plan has no bags");
    OK(cumat_index_plan_fill_bags(plan, index, offsets, NULL, CUMAT_POOL_MEAN));
    REFUSED(cumat_pool_max_backward(c, winners, plan, a), CUMAT_INVALID_ARGUMENT, "and CUMAT_POOL_SUM");
    REFUSED(cumat_update_planned_rows(1, zeros(CUMAT_F32, 1, 3, 4), plan, 1, a), CUMAT_SHAPE_MISMATCH,
            "a has 3 rows but plan has 2 groups");
    REFUSED(cumat_update_planned_rows(1, c, plan, 1, zeros(CUMAT_F32, 2, 5, 4)), CUMAT_SHAPE_MISMATCH,
            "a plan of bags takes no batch");
    cumat_index_plan_destroy(plan);
}

SUITE(pooling)
{
    TCase *tcase = add_case(suite, "sweeps", "long");
    tcase_add_loop_test(tcase, each_group_pools_its_weighted_rows, 0, LENGTH(floating_types));
    tcase_add_loop_test(tcase, the_table_and_the_weights_get_their_gradients, 0, LENGTH(floating_types));
    tcase_add_loop_test(tcase, a_plan_of_bags_acts_as_if_each_position_had_its_weighted_row, 0, LENGTH(floating_types));
    tcase_add_test(tcase, a_group_is_added_in_pieces_of_128_and_a_long_one_in_f64);
    tcase = add_case(suite, "rules", "");
    tcase_add_test(tcase, a_maximum_keeps_nan_and_minus_infinity);
    tcase_add_test(tcase, a_plans_order_and_offsets_make_it_a_scatter);
    tcase_add_test(tcase, bad_indices_are_left_out_and_reported);
    tcase_add_loop_test(tcase, bad_offsets_are_reported_and_nothing_outside_the_output_is_written, 0, 3);
    tcase_add_test(tcase, a_bad_offset_is_reported_before_a_bad_index);
    tcase_add_test(tcase, bad_arguments_are_named);
}
