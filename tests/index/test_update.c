/* The ordered and atomic updates of selected rows and columns, against the loop that defines them. */
#include "oracles/index_oracle.h"
#include "support/runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct {
    index_pattern pattern;
    int64_t length, width, lines;
    bool by_columns;
    int64_t count;
} problem;

static cumat_status update(problem p, double alpha, cumat_matrix *a, cumat_matrix *index, double keep, cumat_matrix *c)
{
    return p.by_columns ? cumat_update_select_cols(alpha, a, index, keep, c)
                        : cumat_update_select_rows(alpha, a, index, keep, c, CUMAT_ORDERED);
}

/* Once directly and, if one list serves all items, once more through a plan. */
static void try_update(cumat_type type, problem p, double alpha, double keep)
{
    char what[128];
    snprintf(what, sizeof what, "pattern %d, %" PRId64 " %s of %" PRId64 " into %" PRId64 ", keep %g", p.pattern,
             p.length, p.by_columns ? "columns" : "rows", p.width, p.lines, keep);
    guarded a = random_lines(type, p.by_columns, random_between(0, 3) ? p.count : 1, p.length, p.width);
    guarded c = random_lines(type, p.by_columns, p.count, p.lines, p.width);
    index_set index = random_indices(p.pattern, random_between(0, 2) ? 1 : p.count, p.length, p.lines);
    OK(update(p, alpha, a.matrix, index.matrix, keep, c.matrix));
    update_by_the_loop(alpha, &a, &index, keep, &c, p.by_columns);
    expect_same_bits(&c, what);
    if (index.count == 1) {
        cumat_index_plan *plan = NULL;
        OK(cumat_index_plan_create(&plan, context, p.length + random_between(0, 1) * 5000, p.lines));
        OK(cumat_index_plan_fill(plan, index.matrix));
        OK((p.by_columns ? cumat_update_planned_cols : cumat_update_planned_rows)(alpha, a.matrix, plan, keep,
                                                                                  c.matrix));
        cumat_index_plan_destroy(plan);
        update_by_the_loop(alpha, &a, &index, keep, &c, p.by_columns);
        expect_same_bits(&c, what);
    }
    expect_unchanged(&a);
    index_set_free(&index);
    guarded_free(&a);
    guarded_free(&c);
    destroy_kept();
}

static double random_keep(void)
{
    return VALUES(0, 1, 0.9999, -0.97, 1.0001)[random_between(0, 4)];
}

/* Few enough for racecheck: hashing, a vector, blocks that take one long run after another, giant runs, merging. */
START_TEST(every_path_has_the_bits_of_the_loop)
{
    cumat_type type = use_variant(_i);
    const int64_t sizes[][3] = {{200, 20, 30},   {2000, 37, 3}, {5000, 1, 300},
                                {3000, 256, 90}, {5000, 37, 3}, {17000, 4, 500}};
    for (int i = 0; i < LENGTH(sizes); i++)
        try_update(type, (problem){UNIFORM, sizes[i][0], sizes[i][1], sizes[i][2], false, 1}, 0.5, 0.9999);
}
END_TEST

START_TEST(random_updates_have_the_bits_of_the_loop)
{
    cumat_type type = use_variant(_i);
    for (int trial = 0; trial < 64; trial++) {
        problem p = {.pattern = trial % PATTERNS, .by_columns = trial / PATTERNS % 4 == 3, .count = trial % 5 ? 1 : 3};
        p.length = random_between(1, trial % 3 ? 3000 : 500);
        p.width = trial % 7 < 4 ? 4 * random_between(1, 1 + 15000 / (p.length + 100)) : random_between(1, 40);
        p.lines = random_between(1, trial % 11 ? 400 : 3);
        try_update(type, p, random_real(), random_keep());
    }
}
END_TEST

/* The GPU changes its method, or what it calls a long run, between each of these and the next. */
START_TEST(lengths_on_both_sides_of_every_switch_have_the_bits_of_the_loop)
{
    cumat_type type = use_variant(_i);
    const int64_t lengths[] = {512, 1024, 2048, 4096, 16384, 32768, 65536, 131072};
    for (int i = 0; i < 2 * LENGTH(lengths); i++) {
        for (index_pattern pattern = 0; pattern < PATTERNS; pattern++) {
            problem p = {
                pattern, lengths[i / 2] + i % 2, random_between(0, 1) ? 4 : 1, random_between(300, 20000), false, 1};
            try_update(type, p, random_real(), random_keep());
        }
    }
}
END_TEST

START_TEST(hot_rows_and_narrow_tables_have_the_bits_of_the_loop)
{
    cumat_type type = use_variant(_i);
    try_update(type, (problem){SAME, 114688, 3, 40000, false, 1}, -0.1, 0.9999);
    try_update(type, (problem){UNIFORM, 16384, 1, 4096, false, 1}, -0.1, 0.9999);
    try_update(type, (problem){UNIFORM, 1638400, 1, 4096, false, 1}, -0.1, 0.9999);
    try_update(type, (problem){SKEWED, 70000, 132, 3000, false, 1}, -0.1, 1);
}
END_TEST

START_TEST(vectors_and_very_long_tables_have_the_bits_of_the_loop)
{
    cumat_type type = use_variant(_i);
    for (index_pattern pattern = 0; pattern < PATTERNS; pattern++) {
        try_update(type, (problem){pattern, 9000, 1, 700, pattern % 2, 1}, random_real(), random_keep());
        try_update(type, (problem){pattern, 5000, 1 + pattern % 2, 200000, false, 1}, random_real(), random_keep());
    }
}
END_TEST

START_TEST(subnormal_values_are_kept)
{
    cumat_type type = use_variant(_i);
    double tiny = type == CUMAT_F32 ? 0x1p-140 : 0x1p-1060;
    for (int64_t length = 100; length <= 10000; length *= 10) {
        problem p = {SKEWED, length, 8, 200, false, 1};
        try_update(type, p, tiny, 0);
        try_update(type, p, tiny, 0x1p-30);
    }
    cumat_matrix *c = filled(type, 1, 1, 1, tiny);
    OK(cumat_update_select_rows(tiny, filled(type, 1, 1000, 1, 1), zeros(CUMAT_I32, 1, 1, 1000), 1, c, CUMAT_ORDERED));
    expect_all(c, 1001 * tiny);
}
END_TEST

START_TEST(splitting_a_call_changes_nothing_and_neither_does_repeating_it)
{
    enum { LENGTH_OF_INDEX = 65536, WIDTH = 4 };
    cumat_type type = use_variant(_i);
    guarded a = random_lines(type, false, 1, LENGTH_OF_INDEX, WIDTH);
    for (int run = 0; run < 20; run++) {
        guarded c = random_lines(type, false, 1, 50, WIDTH);
        index_set index = random_indices(run % 2 ? SAME : SKEWED, 1, LENGTH_OF_INDEX, 50);
        cumat_matrix *column = with_values(CUMAT_I32, 1, LENGTH_OF_INDEX, 1, index.values);
        for (int64_t first = 0, part = 0; first < LENGTH_OF_INDEX; first += part) {
            part = run < 10 ? LENGTH_OF_INDEX : random_between(0, INT64_C(1) << random_between(1, 15));
            part = part < LENGTH_OF_INDEX - first ? part : LENGTH_OF_INDEX - first;
            OK(cumat_update_select_rows(0.3, block(a.matrix, first, 0, part, WIDTH), block(column, first, 0, part, 1),
                                        0.99999, c.matrix, CUMAT_ORDERED));
        }
        update_by_the_loop(0.3, &a, &index, 0.99999, &c, false);
        expect_same_bits(&c, "in parts");
        index_set_free(&index);
        guarded_free(&c);
    }
    guarded_free(&a);
}
END_TEST

START_TEST(keep_0_never_reads_the_table_and_alpha_0_is_no_special_case)
{
    cumat_type type = use_variant(_i);
    for (int i = 0; i < 6; i++) {
        int64_t length = (int64_t[]){1, 600, 40000}[i / 2];
        cumat_matrix *index = zeros(CUMAT_I32, 1, 1, length);
        cumat_matrix *c = filled(type, 1, 1, 1, NAN);
        OK(cumat_update_select_rows(2, filled(type, 1, length, 1, 3), index, 0, c, i % 2));
        expect_all(c, 6);
        OK(cumat_update_select_rows(0, filled(type, 1, length, 1, INFINITY), index, 1, c, i % 2));
        double result = 0;
        OK(cumat_matrix_download(c, &result, cumat_type_size(type)));
        ck_assert(isnan(load(type, &result, 0)));
    }
}
END_TEST

/* Small whole numbers add exactly, in any order. */
START_TEST(atomic_sums_lose_no_step)
{
    cumat_type type = use_variant(_i);
    for (int trial = 0; trial < 24; trial++) {
        int64_t count = trial % 3 ? 1 : 2;
        int64_t length = random_between(1, 1500);
        int64_t width = trial % 2 ? 4 * random_between(1, 9) : random_between(1, 40);
        guarded a = guarded_new(context, type, random_layout(count, length, width), true);
        guarded c = guarded_new(context, type, random_layout(count, 60, width), true);
        index_set index = random_indices(trial / 2 % PATTERNS, trial % 4 ? 1 : count, length, 60);
        OK(cumat_update_select_rows(-1, a.matrix, index.matrix, 1, c.matrix, CUMAT_ATOMIC));
        update_by_the_loop(-1, &a, &index, 1, &c, false);
        expect_same_bits(&c, "atomic");
        index_set_free(&index);
        guarded_free(&a);
        guarded_free(&c);
    }
}
END_TEST

/* Enough for a GPU's threads to take several rows each, and a length that leaves the last ones fewer. */
START_TEST(atomic_sums_lose_no_step_on_a_full_card)
{
    cumat_type type = use_variant(_i);
    for (int64_t width = 255; width <= 256; width++) {
        cumat_matrix *index = filled(CUMAT_I32, 1, 8191, 1, 2);
        cumat_matrix *c = zeros(type, 1, 3, width);
        OK(cumat_fill(0, block(index, 100, 0, 1001, 1)));
        OK(cumat_update_select_rows(2, filled(type, 1, 8191, width, 1), index, 1, c, CUMAT_ATOMIC));
        for (int row = 0; row < 3; row++)
            expect_all(block(c, row, 0, 1, width), 2 * VALUES(1001, 0, 7190)[row]);
    }
}
END_TEST

/* When all of a's rows are equal, every order is the loop's. A step that read the table outside its atomic would show.
 */
START_TEST(atomic_steps_with_keep_are_race_free)
{
    cumat_type type = use_variant(_i);
    for (int trial = 0; trial < 8; trial++) {
        guarded a = guarded_new(context, type, (cumat_layout){1, 2000, 8, 0, 0}, false);
        guarded c = random_lines(type, false, 1, 30, 8);
        index_set index = random_indices(trial % PATTERNS, 1, 2000, 30);
        double keep = trial < 6 ? 0.9999 : 0;
        OK(cumat_update_select_rows(0.5, a.matrix, index.matrix, keep, c.matrix, CUMAT_ATOMIC));
        update_by_the_loop(0.5, &a, &index, keep, &c, false);
        expect_same_bits(&c, "atomic with keep");
        index_set_free(&index);
        guarded_free(&a);
        guarded_free(&c);
    }
}
END_TEST

static int64_t scratch_for(int64_t length, int64_t width, int64_t rows)
{
    cumat_matrix *a = view(zeros(CUMAT_F32, 1, 1, width), 0, (cumat_layout){1, length, width, 0, 0});
    cumat_matrix *index = zeros(CUMAT_I32, 1, 1, length);
    cumat_matrix *c = zeros(CUMAT_F32, 1, rows, width);
    OK(cumat_context_reset_peak(context));
    OK(cumat_update_select_rows(1, a, index, 1, c, CUMAT_ORDERED));
    return scratch_bytes(context);
}

START_TEST(scratch_memory_follows_the_indices_alone)
{
    for (int64_t length = 1000; length <= 100000; length *= 10) {
        int64_t bytes = scratch_for(length, 2, 1);
        ck_assert_int_le(bytes, 32 * length + 65536);
        ck_assert_int_eq(scratch_for(length, 64, 100000), bytes);
    }
}
END_TEST

START_TEST(empty_updates_do_nothing)
{
    cumat_matrix *table = filled(CUMAT_F32, 1, 2, 2, 7);
    OK(cumat_update_select_rows(1, zeros(CUMAT_F32, 1, 0, 2), zeros(CUMAT_I32, 1, 1, 0), 0, table, CUMAT_ORDERED));
    OK(cumat_update_select_cols(1, zeros(CUMAT_F32, 1, 2, 0), zeros(CUMAT_I32, 1, 0, 1), 0, table));
    for (int64_t length = 1; length < 100000; length *= 40) {
        cumat_matrix *a = zeros(CUMAT_F32, 1, length, 2);
        cumat_matrix *none = filled(CUMAT_I32, 1, 1, length, -1);
        OK(cumat_update_select_rows(1, a, none, 0, table, CUMAT_ORDERED));
        OK(cumat_update_select_rows(1, a, none, 0, zeros(CUMAT_F32, 1, 0, 2), CUMAT_ORDERED));
    }
    expect_all(table, 7);
}
END_TEST

SUITE(update)
{
    add_for_the_own_route(add_case(suite, "paths", ""), every_path_has_the_bits_of_the_loop);
    TCase *tcase = add_case(suite, "update", "long");
    add_for_every_variant(tcase, random_updates_have_the_bits_of_the_loop);
    add_for_the_own_route(tcase, vectors_and_very_long_tables_have_the_bits_of_the_loop);
    add_for_every_variant(tcase, subnormal_values_are_kept);
    add_for_every_variant(tcase, keep_0_never_reads_the_table_and_alpha_0_is_no_special_case);
    add_for_every_variant(tcase, atomic_sums_lose_no_step);
    add_for_every_variant(tcase, atomic_sums_lose_no_step_on_a_full_card);
    add_for_every_variant(tcase, atomic_steps_with_keep_are_race_free);
    tcase_add_test(tcase, scratch_memory_follows_the_indices_alone);
    tcase_add_test(tcase, empty_updates_do_nothing);
    add_for_the_own_route(tcase, lengths_on_both_sides_of_every_switch_have_the_bits_of_the_loop);
    add_for_the_own_route(tcase, splitting_a_call_changes_nothing_and_neither_does_repeating_it);
    add_for_every_variant(add_case(suite, "large", "heavy"), hot_rows_and_narrow_tables_have_the_bits_of_the_loop);
}
