/* Every family of calls on lopsided sizes (0, 1, and up to a million along any axis) and on interleaved and broadcast
 * layouts. The reference is the CPU on packed copies, and in the portable modes the bits must agree.
 *
 * By default each family gets a few trials. CUMAT_SWEEP_PERCENT runs only that share of them, CUMAT_SWEEP_SECONDS makes
 * the suite go on for that long, and CUMAT_SWEEP_SEED chooses other trials. */
#include "robustness/lopsided.h"
#include "support/runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define N CUMAT_NO_TRANS
#define T CUMAT_TRANS

enum { LONGEST = 1 << 20, MOST_WORK = 1 << 22, USUAL_TRIALS = 10 };
enum { TESTED, REFERENCE, SIDES };

/* The same elements on both sides. */
typedef struct {
    cumat_matrix *on[SIDES];
} pair;

static cumat_context *contexts[SIDES];
static cumat_matrix *generator;
static cumat_type type;
static int side;

/* Makes a call on each side, where ON(x) is that side's handle, and then compares `output`. */
#define ON(x) (x).on[side]
#define BOTH(output, call)                                                                                             \
    do {                                                                                                               \
        cumat_status statuses[SIDES];                                                                                  \
        for (side = REFERENCE; side >= TESTED; side--)                                                                 \
            statuses[side] = (call);                                                                                   \
        compare(output, statuses, #call);                                                                              \
    } while (0)

/* The portable modes do not promise the payload or the sign of a NaN. */
static bool differs_only_in_nans(pair output)
{
    const cumat_layout l = cumat_matrix_layout(output.on[TESTED]);
    double *x = downloaded(output.on[TESTED]), *y = downloaded(output.on[REFERENCE]);
    bool is_same = true, has_nan = false;
    for (int64_t i = 0; i < l.count * l.rows * l.cols; i++) {
        has_nan |= isnan(x[i]) != 0;
        is_same &= is_same_value(x[i], y[i]);
    }
    free(y);
    free(x);
    return is_same && has_nan;
}

/* A call may refuse a shape, such as a maximum of nothing, but only on both sides. */
static void compare(pair output, const cumat_status statuses[SIDES], const char *call)
{
    const cumat_status status = statuses[TESTED];
    REQUIRE(status == statuses[REFERENCE] && (status == CUMAT_OK || status == CUMAT_SHAPE_MISMATCH), "%s: %s: %s",
            trial, call, cumat_last_error());
    REQUIRE(first_difference(output.on[TESTED], output.on[REFERENCE]) < 0 || differs_only_in_nans(output),
            "%s: %s differs from the CPU's", trial, call);
}

/* A view with uniform values from `low` up to `high`, and its packed copy. */
static pair with_layout(cumat_type of, cumat_layout l, double low, double high)
{
    const int64_t offset = random_between(0, 3) == 0;
    const int64_t length = offset + l.count * l.batch_stride + l.rows * l.row_stride + l.cols;
    cumat_matrix *values = zeros(CUMAT_F32, 1, 1, length);
    cumat_matrix *memory = zeros(of, 1, 1, length);
    OK(cumat_random_uniform(generator, low, high, values));
    OK(cumat_copy(values, N, memory));
    pair p = {{view(memory, offset, l)}};
    OK(cumat_matrix_create_batch(&p.on[REFERENCE], contexts[REFERENCE], of, l.count, l.rows, l.cols));
    OK(cumat_copy(p.on[TESTED], N, keep(p.on[REFERENCE])));
    return p;
}

/* So that op() is rows x cols. */
static pair input(cumat_op op, int64_t count, int64_t rows, int64_t cols)
{
    return with_layout(type, op == T ? input_layout(count, cols, rows) : input_layout(count, rows, cols), -1, 1);
}

static pair output(int64_t count, int64_t rows, int64_t cols)
{
    return with_layout(type, random_layout(count, rows, cols), -1, 1);
}

/* From -1 to limit - 1. */
static pair indices(int64_t count, int64_t length, int64_t limit)
{
    return with_layout(random_between(0, 1) ? CUMAT_I32 : CUMAT_I64, input_layout(count, length, 1), -1.25,
                       (double)limit - 0.75);
}

static void products(void)
{
    int64_t s[4];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const int64_t count = s[0], m = s[1], n = s[2], k = s[3];
    const cumat_op op_a = random_op();
    const cumat_op op_b = random_op();
    const pair a = input(op_a, count, m, k);
    const pair b = input(op_b, count, k, n);
    const pair c = output(count, m, n);
    const pair sum = output(1, m, n);
    if (k <= 1024 || count <= 256) /* A longer k takes launches for each item. */
        BOTH(c, cumat_gemm_strided_batched(0.3, ON(a), op_a, ON(b), op_b, 0.7, ON(c)));
    BOTH(sum, cumat_gemm_batch_reduce(0.3, ON(a), op_a, ON(b), op_b, 0.7, ON(sum)));
    BOTH(sum, cumat_batch_sum(0.3, ON(c), 0.7, ON(sum)));
}

static void lists(void)
{
    enum { COUNT = 3 };
    int64_t s[3];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const cumat_op op_a = random_op();
    const cumat_op op_b = random_op();
    cumat_matrix *a[SIDES][COUNT];
    cumat_matrix *b[SIDES][COUNT];
    cumat_matrix *c[SIDES][COUNT];
    pair last = {0};
    for (int i = 0; i < COUNT; i++) {
        const pair x = input(op_a, 1, s[0], s[2] / (COUNT - i));
        const pair y = input(op_b, 1, s[2] / (COUNT - i), s[1]);
        last = output(1, s[0], s[1]);
        for (side = 0; side < SIDES; side++)
            a[side][i] = ON(x), b[side][i] = ON(y), c[side][i] = ON(last);
    }
    BOTH(last, cumat_gemm_batched(COUNT, 0.3, a[side], op_a, b[side], op_b, 0.7, c[side]));
    BOTH(last, cumat_gemm_batch_reduce_list(COUNT, 0.3, a[side], op_a, b[side], op_b, 0.7, ON(last)));
}

/* Groups of nearly equal length. */
static pair even_offsets(int64_t groups, int64_t positions)
{
    double *offsets = allocate((groups + 1) * (int64_t)sizeof *offsets);
    for (int64_t g = 1; g <= groups; g++)
        offsets[g] = floor((double)(g * positions) / (double)groups);
    pair p = {{with_values(CUMAT_I64, 1, 1, groups + 1, offsets)}};
    free(offsets);
    OK(cumat_matrix_create(&p.on[REFERENCE], contexts[REFERENCE], CUMAT_I64, 1, groups + 1));
    OK(cumat_copy(p.on[TESTED], N, keep(p.on[REFERENCE])));
    return p;
}

static void grouped(void)
{
    int64_t s[4];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const int64_t groups = s[0], rows = s[1], n = s[2], k = s[3];
    const cumat_op op_b = random_op();
    const pair offsets = even_offsets(groups, rows);
    const pair a = input(N, 1, rows, k);
    const pair b = input(op_b, groups, k, n);
    const pair c = output(1, rows, n);
    const pair sums = output(groups, k, n);
    BOTH(c, cumat_gemm_grouped(0.3, ON(a), ON(offsets), ON(b), op_b, 0.7, ON(c)));
    BOTH(sums, cumat_gemm_grouped_reduce(0.3, ON(a), ON(c), ON(offsets), 0.7, ON(sums)));
}

static void bags(void)
{
    static const cumat_sgd sgd = {.rate = 0.3, .momentum = 0.9};
    static const cumat_adagrad adagrad = {sizeof adagrad, 0.3, .epsilon = 1e-8};
    int64_t s[3];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const int64_t groups = s[0], positions = s[0] * s[1], width = s[2];
    const int64_t lines = random_size(LONGEST) % (MOST_WORK / (width + 1) + 2);
    const cumat_pool pool = (cumat_pool)random_between(CUMAT_POOL_SUM, CUMAT_POOL_MEAN);
    const pair index = indices(1, positions, lines);
    const pair offsets = even_offsets(groups, positions);
    const pair weights = output(1, positions, 1);
    const pair table = output(1, lines, width);
    const pair velocity = output(1, lines, width);
    const pair squares = with_layout(type, random_layout(1, lines, 1), 0, 1);
    const pair pooled = output(1, groups, width);
    BOTH(pooled, cumat_pool_rows(ON(table), ON(index), ON(offsets), ON(weights), CUMAT_POOL_MAX, ON(pooled)));
    BOTH(pooled, cumat_pool_rows(ON(table), ON(index), ON(offsets), ON(weights), pool, ON(pooled)));
    cumat_index_plan *plans[SIDES];
    for (side = 0; side < SIDES; side++)
        OK(cumat_index_plan_create(&plans[side], contexts[side], positions, lines));
    BOTH(index, cumat_index_plan_fill_bags(plans[side], ON(index), ON(offsets), ON(weights), pool));
    BOTH(weights, cumat_pool_weights_backward(ON(table), ON(index), ON(offsets), pool, NULL, ON(pooled), ON(weights)));
    BOTH(table, cumat_rowwise_adagrad_step_rows(&adagrad, ON(pooled), plans[side], ON(squares), ON(table)));
    BOTH(table, cumat_sgd_step_rows(&sgd, ON(pooled), plans[side], ON(velocity), ON(table)));
    for (side = 0; side < SIDES; side++)
        cumat_index_plan_destroy(plans[side]);
}

static void planned(pair index, int64_t count, int64_t lines, int64_t width)
{
    const int64_t length = cumat_matrix_layout(index.on[TESTED]).rows;
    const pair rows = input(N, count, length, width);
    const pair table = output(count, lines, width);
    const pair sums = output(count, length, width);
    const pair summary = with_layout(CUMAT_I32, random_layout(1, length, 1), 0, 1);
    cumat_index_plan *plans[SIDES];
    for (side = 0; side < SIDES; side++)
        OK(cumat_index_plan_create(&plans[side], contexts[side], length, lines));
    BOTH(index, cumat_index_plan_fill(plans[side], ON(index)));
    BOTH(table, cumat_update_planned_rows(0.3, ON(rows), plans[side], 0.9, ON(table)));
    BOTH(sums, cumat_index_plan_sums(ON(rows), plans[side], ON(sums)));
    BOTH(summary, cumat_index_plan_distinct(plans[side], ON(summary)));
    BOTH(summary, cumat_index_plan_counts(plans[side], ON(summary)));
    BOTH(summary, cumat_index_plan_order(plans[side], ON(summary)));
    const pair offsets = with_layout(CUMAT_I64, random_layout(1, lines + 1, 1), 0, 1);
    BOTH(offsets, cumat_index_plan_offsets(plans[side], ON(offsets)));
    for (side = 0; side < SIDES; side++)
        cumat_index_plan_destroy(plans[side]);
}

static void indexed(void)
{
    int64_t s[3];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const int64_t count = s[0], length = s[1], width = s[2];
    const int64_t lines = random_size(LONGEST) % (MOST_WORK / ((count + 1) * (width + 1)) + 2);
    const pair index = indices(count <= 256 || length <= 512 ? count : 1, length, lines);
    const pair rows = input(N, count, length, width);
    const pair cols = input(T, count, length, width);
    const pair table = output(count, lines, width);
    const pair turned = output(count, width, lines);
    const pair selected = output(count, length, width);
    const pair selected_cols = output(count, width, length);
    if (cumat_type_size(type) > 2 || count <= 256) { /* A 16-bit update sorts each item's list in turn. */
        BOTH(table, cumat_update_select_rows(0.3, ON(rows), ON(index), 0.9, ON(table), CUMAT_ORDERED));
        BOTH(turned, cumat_update_select_cols(0.3, ON(cols), ON(index), 1, ON(turned)));
    }
    BOTH(selected, cumat_select_rows(ON(table), ON(index), ON(selected)));
    BOTH(selected_cols, cumat_select_cols(ON(turned), ON(index), ON(selected_cols)));
    planned(indices(1, length, lines), count, lines, width);
}

static void sparse_products(cumat_sparse *const s[SIDES], int64_t n)
{
    const cumat_sparse_info info = cumat_sparse_describe(s[TESTED]);
    const cumat_op op = random_op();
    const cumat_op flipped = op == N ? T : N;
    const pair tall = input(op, 1, info.cols, n);
    const pair other = input(op, 1, info.rows, n);
    const pair c[] = {output(1, info.rows, n), output(1, info.cols, n), output(1, n, info.cols),
                      output(1, n, info.rows)};
    BOTH(c[0], cumat_sparse_dense_mul(0.3, s[side], N, ON(tall), op, 0.7, ON(c[0])));
    BOTH(c[1], cumat_sparse_dense_mul(0.3, s[side], T, ON(other), op, 0.7, ON(c[1])));
    BOTH(c[2], cumat_dense_sparse_mul(0.3, ON(other), flipped, s[side], N, 0.7, ON(c[2])));
    BOTH(c[3], cumat_dense_sparse_mul(0.3, ON(tall), flipped, s[side], T, 0.7, ON(c[3])));
    pair values;
    for (side = 0; side < SIDES; side++) {
        OK(cumat_sparse_values(&ON(values), s[side]));
        keep(ON(values));
    }
    BOTH(values, cumat_sampled_mul(0.3, ON(other), op, ON(tall), flipped, s[side], 0.7, ON(values)));
}

static void sparse(void)
{
    int64_t sizes[3];
    draw_sizes(sizes, LENGTH(sizes), LONGEST, MOST_WORK);
    const int64_t rows = sizes[0], slots = sizes[1], n = sizes[2];
    const int64_t cols = slots + random_size(LONGEST) % (MOST_WORK / (n + 1) + 1);
    const cumat_sparse_format format = random_between(0, 1) ? CUMAT_CSR : CUMAT_ROW_SPARSE;
    const pair index = indices(1, rows, rows);
    cumat_sparse *s[3][SIDES];
    for (side = 0; side < SIDES; side++) {
        OK(cumat_sparse_random(&s[0][side], contexts[side], type, format, rows, cols, slots, 1));
        OK(cumat_sparse_from_rows(&s[1][side], format, s[0][side], ON(index)));
        OK(cumat_sparse_transpose(&s[2][side], CUMAT_CSR, s[1][side]));
    }
    sparse_products(s[random_between(0, 2)], n);
    for (int i = 0; i < 3 * SIDES; i++)
        cumat_sparse_destroy(s[i / SIDES][i % SIDES]);
}

static void elementwise(void)
{
    int64_t s[3];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const pair a = input(N, s[0], s[1], s[2]);
    const pair turned = input(T, s[0], s[1], s[2]);
    const pair x = input(random_op(), s[0], s[1], 1);
    const pair y = input(random_op(), s[0], s[2], 1);
    const pair c = output(s[0], s[1], s[2]);
    BOTH(c, cumat_add(0.3, ON(a), N, 0.7, ON(turned), T, ON(c)));
    BOTH(c, cumat_outer(0.3, ON(x), ON(y), 0.7, ON(c)));
    BOTH(c, cumat_mul(ON(a), ON(c), ON(c)));
    BOTH(c, cumat_gelu_backward(ON(a), ON(c), ON(c)));
    BOTH(c, cumat_scale(0.3, ON(c)));
    BOTH(c, cumat_copy(ON(turned), T, ON(c)));
}

static void reductions(void)
{
    int64_t s[3];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const int64_t results = random_between(0, 1) ? s[0] : 1;
    const pair a = input(N, s[0], s[1], s[2]);
    const pair b = input(N, s[0], s[1], s[2]);
    const pair total = output(results, 1, 1);
    const pair of_rows = output(results, s[1], 1);
    const pair of_cols = output(results, 1, s[2]);
    const pair best = with_layout(CUMAT_I64, random_layout(s[0], s[1], 1), 0, 1);
    BOTH(total, cumat_dot(ON(a), ON(b), ON(total)));
    BOTH(total, cumat_norm(ON(a), ON(total)));
    BOTH(total, cumat_max(ON(a), ON(total)));
    BOTH(of_rows, cumat_row_sums(0.3, ON(a), 0.7, ON(of_rows)));
    BOTH(of_cols, cumat_col_sums(0.3, ON(a), 0.7, ON(of_cols)));
    BOTH(best, cumat_row_argmax(ON(a), ON(best)));
}

static void softmax(void)
{
    int64_t s[3];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    const pair a = input(N, s[0], s[1], s[2]);
    const pair labels = indices(s[0], s[1], s[2]);
    const pair c = output(s[0], s[1], s[2]);
    const pair totals = with_layout(CUMAT_F64, packed(1, 1, 3), 0, 1);
    BOTH(c, cumat_softmax(ON(a), ON(c)));
    BOTH(c, cumat_log_softmax_backward(ON(a), ON(c), ON(c)));
    BOTH(c, cumat_softmax_cross_entropy(ON(a), ON(labels), 0.3, ON(c), NULL));
    BOTH(totals, cumat_softmax_cross_entropy(ON(a), ON(labels), 0.3, NULL, ON(totals)));
}

static void norms(void)
{
    int64_t s[3];
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK / 4);
    const pair a = input(N, s[0], s[1], s[2]);
    const pair gain = input(random_op(), 1, 1, s[2]);
    const pair c = output(s[0], s[1], s[2]);
    const pair of_gain = output(1, s[2], 1);
    const pair saved = with_layout(type == CUMAT_F64 ? type : CUMAT_F32, random_layout(s[0], s[1], 2), 0, 1);
    const pair best = with_layout(CUMAT_I32, random_layout(s[0], s[1], random_size(LONGEST) % (s[2] + 1)), 0, 1);
    BOTH(c, cumat_layer_norm(ON(a), ON(gain), ON(gain), 1e-2, ON(saved), ON(c)));
    BOTH(c, cumat_layer_norm_backward(ON(a), ON(gain), ON(saved), ON(c), 0.7, ON(c), 0.3, ON(of_gain), NULL));
    BOTH(of_gain, cumat_layer_norm_backward(ON(a), NULL, ON(saved), ON(a), 0, ON(c), 0.3, NULL, ON(of_gain)));
    BOTH(c, cumat_rms_norm(ON(a), NULL, 1e-2, NULL, ON(c)));
    BOTH(c, cumat_softmax_causal_backward(0.3, ON(a), ON(c), ON(c)));
    BOTH(c, cumat_softmax_causal(0.3, ON(c), ON(c)));
    BOTH(best, cumat_row_top_k(ON(a), NULL, ON(best)));
}

static void windows(void)
{
    int64_t s[6]; /* Items, channels, and then the pixels and the taps of each axis. */
    draw_sizes(s, LENGTH(s), LONGEST, MOST_WORK);
    for (int i = 2; i < LENGTH(s); i++)
        s[i] += s[i] == 0;
    const cumat_window window = {{s[2], s[3], s[3] / 2, 1, 1}, {s[4], s[5], s[5] / 2, 1, 1}};
    const int64_t positions = cumat_axis_positions(window.height) * cumat_axis_positions(window.width);
    const pair images = output(s[0], s[1], s[2] * s[4]);
    const pair patches = output(s[0], s[1] * s[3] * s[5], positions);
    BOTH(images, cumat_col2im(ON(patches), &window, 0.7, ON(images)));
    BOTH(patches, cumat_im2col(ON(images), &window, ON(patches)));
}

static const struct {
    const char *name;
    void (*run)(void);
    cumat_type last_type;
} families[] = {{"products", products, CUMAT_BF16},
                {"lists", lists, CUMAT_BF16},
                {"indexed", indexed, CUMAT_BF16},
                {"sparse", sparse, CUMAT_F64},
                {"elementwise", elementwise, CUMAT_BF16},
                {"reductions", reductions, CUMAT_BF16},
                {"softmax", softmax, CUMAT_BF16},
                {"windows", windows, CUMAT_F64},
                {"grouped", grouped, CUMAT_BF16},
                {"bags", bags, CUMAT_BF16},
                {"norms", norms, CUMAT_BF16}};

START_TEST(the_bits_are_those_of_the_cpu_on_packed_copies)
{
    const time_t end = time(NULL) + (setting("CUMAT_SWEEP_SECONDS") + LENGTH(families) - 1) / LENGTH(families);
    contexts[TESTED] = context;
    OK(cumat_context_create(&contexts[REFERENCE], "cpu"));
    int64_t trials = 0;
    for (; trials < share_of(USUAL_TRIALS) || time(NULL) < end; trials++) {
        const int64_t seed = setting("CUMAT_SWEEP_SEED") + trials;
        seed_random((uint64_t)(seed * LENGTH(families) + _i));
        type = (cumat_type)random_between(CUMAT_F32, families[_i].last_type);
        for (side = 0; side < SIDES; side++)
            OK(cumat_context_set_math(contexts[side], seed % 2 ? CUMAT_MATH_PORTABLE_TENSOR : CUMAT_MATH_PORTABLE));
        generator = generator_with((uint64_t)seed);
        snprintf(trial, sizeof trial, "%s with seed %" PRId64 ", %s, sizes", families[_i].name, seed,
                 cumat_type_name(type));
        families[_i].run();
        destroy_kept();
    }
    if (trials > share_of(USUAL_TRIALS))
        printf("%s: %" PRId64 " trials\n", families[_i].name, trials);
    cumat_context_destroy(contexts[REFERENCE]);
}

START_TEST(interleaved_items_have_column_sums)
{
    cumat_matrix *a = view(filled(CUMAT_F32, 1, 131072, 128, 1), 0, (cumat_layout){32, 131072, 4, 4, 128});
    cumat_matrix *c = zeros(CUMAT_F32, 32, 1, 4);
    OK(cumat_col_sums(1, a, 0, c));
    expect_all(c, 131072);
}

START_TEST(a_wide_matrix_with_no_entries_has_a_transpose)
{
    enum { COLS = 1 << 26 };
    cumat_sparse *s = NULL;
    cumat_matrix *c = filled(CUMAT_F32, 1, COLS, 1, 1);
    cumat_matrix *norm = filled(CUMAT_F32, 1, 1, 1, 1);
    OK(cumat_sparse_create(&s, context, CUMAT_F32, 4, COLS, 0));
    OK(cumat_sparse_prepare_transpose(s));
    OK(cumat_sparse_dense_mul(1, s, T, filled(CUMAT_F32, 1, 4, 1, 1), N, 0, c));
    cumat_sparse_destroy(s);
    OK(cumat_norm(c, norm));
    expect_all(norm, 0);
}

static cumat_matrix *ones_everywhere(cumat_type of, int64_t count, int64_t rows, int64_t cols)
{
    return view(filled(of, 1, 1, cols, 1), 0, (cumat_layout){count, rows, cols, 0, 0});
}

static void expect_least_and_most(const cumat_matrix *a, double value)
{
    cumat_matrix *extremes = zeros(CUMAT_F64, 1, 1, 2);
    OK(cumat_min(a, block(extremes, 0, 0, 1, 1)));
    OK(cumat_max(a, block(extremes, 0, 1, 1, 1)));
    expect_values(extremes, VALUES(value, value));
}

/* Each of these needs more than 2^20 blocks, beyond which a grid continues along z. */
START_TEST(broadcast_inputs_can_ask_for_any_number_of_blocks)
{
    enum { MANY = (1 << 20) + 3 };
    cumat_matrix *c = zeros(CUMAT_F32, MANY, 1, 1);
    cumat_matrix *totals = zeros(CUMAT_F64, 1, 1, 3);
    OK(cumat_context_set_route(context, CUMAT_ROUTE_OWN));
    OK(cumat_gemm_strided_batched(1, ones_everywhere(CUMAT_F32, MANY, 1, 70), N, ones_everywhere(CUMAT_F32, 1, 70, 1),
                                  N, 1, c));
    expect_least_and_most(c, 70);
    OK(cumat_row_sums(1, ones_everywhere(CUMAT_F32, MANY, 1, 1 << 15), 1, c));
    expect_least_and_most(c, 70 + (1 << 15));
    OK(cumat_softmax_cross_entropy(ones_everywhere(CUMAT_F32, 1, MANY, 4096), zeros(CUMAT_I32, 1, MANY, 1), 1, NULL,
                                   totals));
    expect_values(block(totals, 0, 1, 1, 2), VALUES(MANY, MANY));
    for (int64_t length = 8; length <= 2048; length *= 256) {
        OK(cumat_fill(0, c));
        OK(cumat_update_select_rows(1, ones_everywhere(CUMAT_F32, 1, length, 1),
                                    zeros(CUMAT_I32, length == 8 ? MANY : 1, length, 1), 1, c, CUMAT_ORDERED));
        expect_least_and_most(c, (double)length);
    }
    cumat_matrix *table = zeros(CUMAT_F32, 1, 1, 1 << 15);
    OK(cumat_update_select_rows(1, ones_everywhere(CUMAT_F32, 1, 1 << 17, 1 << 15), zeros(CUMAT_I32, 1, 1 << 17, 1), 1,
                                table, CUMAT_ATOMIC));
    expect_all(table, 1 << 17);
    cumat_matrix *wide = zeros(CUMAT_F32, 1, 1 << 14, (1 << 14) + 1);
    OK(cumat_batch_sum(1, ones_everywhere(CUMAT_F32, 2, 1 << 14, (1 << 14) + 1), 1, wide));
    expect_least_and_most(wide, 2);
}

SUITE(lopsided)
{
    TCase *tcase = add_case(suite, "sweep", "long native");
    tcase_add_loop_test(tcase, the_bits_are_those_of_the_cpu_on_packed_copies, 0, LENGTH(families));
    tcase_add_test(tcase, interleaved_items_have_column_sums);
    tcase = add_case(suite, "large", "heavy");
    tcase_add_test(tcase, a_wide_matrix_with_no_entries_has_a_transpose);
    if (on_gpu())
        tcase_add_test(tcase, broadcast_inputs_can_ask_for_any_number_of_blocks);
}
