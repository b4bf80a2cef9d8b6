/* CUMAT_MATH_PORTABLE_TENSOR: 16-bit products have the bits of the tensor rule, in every form of GEMM. */
#include "oracles/tensor_oracle.h"
#include "robustness/lopsided.h"
#include "support/runner.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define N CUMAT_NO_TRANS
#define T CUMAT_TRANS

static cumat_type use_tensor_mode(int variant)
{
    OK(cumat_context_set_math(context, CUMAT_MATH_PORTABLE_TENSOR));
    return variant % 2 == 0 ? CUMAT_F16 : CUMAT_BF16;
}

static const struct {
    const char *what;
    cumat_type type;
    double a[18], b[18], sum;
} worked_sums[] = {
    {"25 bits below the top count", CUMAT_BF16, {1, -1, 0x1p-25}, {1, 1, 1}, 0x1p-25},
    {"lower bits are cut", CUMAT_BF16, {1, -1, 0x1p-26, 0x1p-26}, {1, 1, 1, 1}, 0},
    {"terms are cut toward zero", CUMAT_BF16, {1, -1, -0x3p-26}, {1, 1, 1}, -0x1p-25},
    {"a significand of 2 or more does not raise the top", CUMAT_BF16, {1.5, -1.5, 0x1p-25}, {1.5, 1.5, 1}, 0x1p-25},
    {"the sum is cut toward zero", CUMAT_BF16, {1, 0x3p-25}, {1, 1}, 1},
    {"so is one just below a power of two", CUMAT_BF16, {1, -0x1p-25}, {1, 1}, 1 - 0x1p-24},
    {"a zero product takes no part", CUMAT_BF16, {0, 0x1p-40}, {0x1p100, 1}, 0x1p-40},
    {"the 17th product starts another MMA", CUMAT_BF16, {1, -1, [16] = 0x1p-40}, {1, 1, [16] = 1}, 0x1p-40},
    {"the sum so far is cut too", CUMAT_BF16, {0x1p-40, [16] = 1, -1}, {1, [16] = 1, 1}, 0},
    {"a subnormal f16 has the exponent -14", CUMAT_F16, {0x1p-24, 0x1p-20}, {1, 0x1p-20}, 0x1p-24},
    {"a subnormal sum is cut toward zero", CUMAT_BF16, {0x3p-75}, {0x1p-75}, 0x1p-149},
    {"a product may pass the range of f32", CUMAT_BF16, {0x1p70, -0x1p70, 0x1p60}, {0x1p70, 0x1p70, 0x1p60}, 0x1p120},
    {"a sum of 2^128 is infinite, and stays so",
     CUMAT_BF16,
     {-0x1p64, [16] = 0x1p64},
     {0x1p64, [16] = 0x1p64},
     -INFINITY},
    {"a sum just below it is finite", CUMAT_BF16, {0x1p64, -0x1p52}, {0x1p64, 0x1p51}, 0x1.fffffep127},
    {"zero times infinity is NaN", CUMAT_F16, {1, 0}, {1, INFINITY}, NAN},
    {"opposite infinities give NaN", CUMAT_F16, {INFINITY, [16] = -1}, {1, [16] = INFINITY}, NAN},
    {"a zero is positive", CUMAT_BF16, {-0x1p-100}, {0x1p-100}, 0},
};

START_TEST(sums_that_were_worked_by_hand)
{
    use_tensor_mode(0);
    const cumat_type type = worked_sums[_i].type;
    const int k = LENGTH(worked_sums->a);
    cumat_matrix *c = zeros(CUMAT_F32, 1, 1, 1);
    OK(cumat_gemm(1, with_values(type, 1, 1, k, worked_sums[_i].a), N, with_values(type, 1, k, 1, worked_sums[_i].b), N,
                  0, c));
    REQUIRE(is_same_value(element_of(c, 0, 0), worked_sums[_i].sum), "%s: got %a", worked_sums[_i].what,
            element_of(c, 0, 0));
    REQUIRE(is_same_value(tensor_rule_sum(type, worked_sums[_i].a, 1, worked_sums[_i].b, 1, k), worked_sums[_i].sum),
            "%s: the oracle differs", worked_sums[_i].what);
}

static const struct {
    cumat_type type;
    uint32_t sum;
    const char *a, *b;
} card_sums[] = {
#include "gemm/tensor_vectors.txt"
};

static cumat_matrix *from_hexadecimal(cumat_type type, int64_t rows, int64_t cols, const char *text)
{
    uint16_t bits[32];
    for (int i = 0; i < LENGTH(bits); i++, text += 4)
        bits[i] = (uint16_t)strtoul((char[]){text[0], text[1], text[2], text[3], 0}, NULL, 16);
    cumat_matrix *matrix = zeros(type, 1, rows, cols);
    OK(cumat_matrix_upload(matrix, bits, sizeof bits));
    return matrix;
}

START_TEST(sums_that_were_taken_from_a_card)
{
    use_tensor_mode(0);
    cumat_matrix *c = zeros(CUMAT_F32, 1, 1, 1);
    for (int i = 0; i < LENGTH(card_sums); i++) {
        float expected = 0;
        memcpy(&expected, &card_sums[i].sum, sizeof expected);
        OK(cumat_gemm(1, from_hexadecimal(card_sums[i].type, 1, 32, card_sums[i].a), N,
                      from_hexadecimal(card_sums[i].type, 32, 1, card_sums[i].b), N, 0, c));
        REQUIRE(is_same_value(element_of(c, 0, 0), expected), "sum %d is %a, not %a", i, element_of(c, 0, 0), expected);
    }
}

/* In units of 2^-25, the second MMA's terms add up to more than 2^31. */
START_TEST(the_largest_significands_do_not_overflow)
{
    const cumat_type type = use_tensor_mode(_i);
    const double largest = type == CUMAT_F16 ? 2 - 0x1p-10 : 2 - 0x1p-7;
    double a[32] = {-1.5};
    double b[32] = {1};
    for (int p = 16; p < 32; p++)
        a[p] = -largest, b[p] = largest;
    cumat_matrix *c = zeros(CUMAT_F32, 1, 1, 1);
    OK(cumat_gemm(1, with_values(type, 1, 1, 32, a), N, with_values(type, 1, 32, 1, b), N, 0, c));
    expect_all(c, -1.5 - 16 * largest * largest);
}

typedef enum { NEAR_ONE, SPREAD, TINY, VAST, MOSTLY_ZERO, WITH_SPECIALS, VALUE_KINDS } value_kind;

static double random_value(cumat_type type, value_kind kind)
{
    const bool is_f16 = type == CUMAT_F16;
    const int64_t exponent = kind == SPREAD ? random_between(is_f16 ? -26 : -135, is_f16 ? 15 : 60)
                             : kind == TINY ? random_between(0, 9) + (is_f16 ? -24 : -77)
                             : kind == VAST ? random_between(0, 2) + (is_f16 ? 13 : 62)
                                            : 0;
    if (kind == WITH_SPECIALS && random_between(0, 200) == 0)
        return random_between(0, 3) == 0 ? NAN : random_real() * INFINITY;
    return random_between(0, 15) < (kind == MOSTLY_ZERO ? 13 : 1) ? 0 : ldexp(random_real(), (int)exponent);
}

/* So that op() is rows x cols, in any layout and alignment. */
static cumat_matrix *random_operand(cumat_type type, value_kind kind, cumat_op op, int64_t count, int64_t rows,
                                    int64_t cols)
{
    const cumat_layout layout = op == N ? random_layout(count, rows, cols) : random_layout(count, cols, rows);
    const int64_t length = count * layout.batch_stride + layout.rows * layout.row_stride + layout.cols + 8;
    double *values = allocate(length * (int64_t)sizeof *values);
    for (int64_t i = 0; i < length; i++)
        values[i] = random_value(type, kind);
    cumat_matrix *parent = with_values(type, 1, 1, length, values);
    free(values);
    return view(parent, random_between(0, 1) * random_between(1, 7), layout);
}

static cumat_matrix *packed_copy(cumat_type type, const cumat_matrix *a, cumat_op op)
{
    const cumat_layout l = cumat_matrix_layout(a);
    cumat_matrix *c = zeros(type, l.count, op == N ? l.rows : l.cols, op == N ? l.cols : l.rows);
    OK(cumat_copy(a, op, c));
    return c;
}

/* What 0.3 * op(a) * op(b) + beta * c must give, in f32. */
static cumat_matrix *expected_product(const cumat_matrix *a, cumat_op op_a, const cumat_matrix *b, cumat_op op_b,
                                      float beta, const cumat_matrix *c)
{
    const cumat_layout l = cumat_matrix_layout(c);
    const int64_t k = op_a == N ? cumat_matrix_layout(a).cols : cumat_matrix_layout(a).rows;
    double *rows = downloaded(packed_copy(CUMAT_F32, a, op_a));
    double *cols = downloaded(packed_copy(CUMAT_F32, b, op_b));
    double *results = downloaded(c);
    for (int64_t i = 0; i < l.count * l.rows * l.cols; i++) {
        const double *col = cols + i / (l.rows * l.cols) * k * l.cols + i % l.cols;
        const float sum = tensor_rule_sum(cumat_matrix_type(a), rows + i / l.cols * k, 1, col, l.cols, k);
        results[i] = fmaf(0.3F, sum, beta == 0 ? 0 : beta * (float)results[i]);
    }
    cumat_matrix *expected = with_values(CUMAT_F32, l.count, l.rows, l.cols, results);
    free(rows);
    free(cols);
    free(results);
    return expected;
}

/* A NaN's payload aside, c is the f32 result rounded once. */
static void expect_rounded(const cumat_matrix *c, const cumat_matrix *in_f32, const char *what)
{
    const cumat_layout l = cumat_matrix_layout(c);
    double *got = downloaded(c);
    double *expected = downloaded(packed_copy(cumat_matrix_type(c), in_f32, N));
    for (int64_t i = 0; i < l.count * l.rows * l.cols; i++)
        REQUIRE(is_same_value(got[i], expected[i]),
                "%s: element %" PRId64 " of %" PRId64 " x %" PRId64 " x %" PRId64 " is %a, not %a", what, i, l.count,
                l.rows, l.cols, got[i], expected[i]);
    free(got);
    free(expected);
}

enum { MOST_ITEMS = 3 };

static void check_product(cumat_type type, value_kind kind, int64_t count, int64_t m, int64_t n, int64_t k)
{
    const cumat_op op_a = random_op();
    const cumat_op op_b = random_op();
    const float beta = (float)random_between(0, 2) * 0.7F;
    cumat_matrix *a = random_operand(type, kind, op_a, count, m, k);
    cumat_matrix *b = random_operand(type, kind, op_b, count, k, n);
    cumat_matrix *c = random_operand(random_between(0, 2) ? CUMAT_F32 : type, NEAR_ONE, N, count, m, n);
    const cumat_matrix *expected = expected_product(a, op_a, b, op_b, beta, c);
    cumat_matrix *items[3][MOST_ITEMS];
    for (int64_t i = 0; i < count; i++) { /* Backwards, so that they are not a strided batch. */
        items[0][i] = item_of(a, count - 1 - i);
        items[1][i] = item_of(b, count - 1 - i);
        items[2][i] = item_of(c, count - 1 - i);
    }
    const bool is_listed = random_between(0, 1);
    OK(is_listed ? cumat_gemm_batched(count, 0.3, items[0], op_a, items[1], op_b, beta, items[2])
                 : cumat_gemm_strided_batched(0.3, a, op_a, b, op_b, beta, c));
    expect_rounded(c, expected, is_listed ? "a list" : "a batch");
    destroy_kept();
}

static void check_random_products(cumat_type type, int64_t trials)
{
    for (int64_t i = 0; i < trials; i++) {
        const bool is_large = i % 7 == 6;
        const int64_t k = is_large ? random_between(30, 150) : random_between(1, i % 2 ? 40 : 300);
        check_product(type, (value_kind)(i % VALUE_KINDS), random_between(1, is_large ? 1 : MOST_ITEMS),
                      random_between(1, is_large ? 140 : 20), random_between(1, is_large ? 140 : 20), k);
    }
}

START_TEST(batches_and_lists_follow_the_rule)
{
    check_random_products(use_tensor_mode(_i), share_of(84));
}

/* The other modes would cut the first two into splits. */
START_TEST(a_chain_takes_all_of_k_up_to_65536)
{
    const int64_t lengths[] = {5000, 65536, 65537, 3 * 65536 - 5};
    check_product(use_tensor_mode(_i), NEAR_ONE, 1 + _i % 2, 2, 3, lengths[_i]);
}

/* A total k of less than 128 is a single split. */
START_TEST(the_terms_of_a_sum_share_their_mmas)
{
    const cumat_type type = use_tensor_mode(_i);
    for (int64_t k = 1; k < 42; k += 5) {
        cumat_matrix *a = random_operand(type, SPREAD, N, 1, 9, 3 * k);
        cumat_matrix *b = random_operand(type, SPREAD, N, 1, 3 * k, 35);
        cumat_matrix *c = random_operand(k % 2 ? type : CUMAT_F32, NEAR_ONE, N, 1, 9, 35);
        const cumat_matrix *expected = expected_product(a, N, b, N, 0.7F, c);
        cumat_matrix *terms[2][3];
        for (int i = 0; i < 3; i++) {
            terms[0][i] = packed_copy(type, block(a, 0, i * k, 9, k), N);
            terms[1][i] = packed_copy(type, block(b, i * k, 0, k, 35), N);
        }
        OK(cumat_gemm_batch_reduce_list(3, 0.3, terms[0], N, terms[1], N, 0.7, c));
        expect_rounded(c, expected, "a sum");
    }
}

START_TEST(a_row_has_the_same_bits_wherever_it_is)
{
    enum { ROWS = 140, COLS = 24, ROW = 133 };
    const cumat_type type = use_tensor_mode(_i);
    const int64_t k = _i < 2 ? 20 : 2100;
    cumat_matrix *a = random_operand(type, NEAR_ONE, N, 1, ROWS, k);
    cumat_matrix *b = random_operand(type, NEAR_ONE, T, 1, k, COLS);
    cumat_matrix *alone = zeros(CUMAT_F32, 1, 1, COLS);
    OK(cumat_gemm(1, block(a, ROW, 0, 1, k), N, b, T, 0, alone));

    const int64_t stride = cumat_matrix_layout(a).row_stride;
    const cumat_matrix *offsets = with_values(CUMAT_I32, 1, 1, 4, VALUES(0, 100, 100, ROWS));
    for (int form = 0; form < 4; form++) {
        cumat_matrix *c = zeros(CUMAT_F32, 1, ROWS, COLS);
        cumat_matrix *lefts[] = {block(a, 0, 0, 70, k), block(a, 70, 0, 3, k), block(a, 73, 0, ROWS - 73, k)};
        cumat_matrix *outputs[] = {block(c, 0, 0, 70, COLS), block(c, 70, 0, 3, COLS),
                                   block(c, 73, 0, ROWS - 73, COLS)};
        cumat_matrix *batch = view(a, 0, (cumat_layout){ROWS / 5, 5, k, 5 * stride, stride});
        OK(form == 0   ? cumat_gemm(1, a, N, b, T, 0, c)
           : form == 1 ? cumat_gemm_strided_batched(1, batch, N, b, T, 0, view(c, 0, packed(ROWS / 5, 5, COLS)))
           : form == 2 ? cumat_gemm_batched(3, 1, lefts, N, (cumat_matrix *[]){b, b, b}, T, 0, outputs)
                       : cumat_gemm_grouped(1, a, offsets, b, T, 0, c));
        REQUIRE(first_difference(block(c, ROW, 0, 1, COLS), alone) < 0, "form %d differs", form);
    }
}

START_TEST(wider_types_have_the_bits_of_the_portable_mode)
{
    const cumat_type type = _i == 0 ? CUMAT_F32 : CUMAT_F64;
    const cumat_matrix *a = random_operand(type, NEAR_ONE, N, 1, 5, 3000);
    cumat_matrix *c[] = {zeros(type, 1, 5, 5), zeros(type, 1, 5, 5)};
    for (int i = 0; i < 2; i++) {
        OK(cumat_context_set_math(context, i == 0 ? CUMAT_MATH_PORTABLE : CUMAT_MATH_PORTABLE_TENSOR));
        OK(cumat_gemm(1, a, N, a, T, 0, c[i]));
    }
    expect_equal(c[0], c[1]);
}

START_TEST(the_environment_names_the_mode_and_the_vendors_route_is_refused)
{
    setenv("CUMAT_MATH", "portable-tensor", 1);
    cumat_context *usual = use_fresh_context();
    unsetenv("CUMAT_MATH");
    ck_assert_int_eq(cumat_context_math(context), CUMAT_MATH_PORTABLE_TENSOR);
    REFUSED(cumat_context_set_route(context, CUMAT_ROUTE_VENDOR), CUMAT_UNSUPPORTED,
            "CUMAT_MATH_PORTABLE_TENSOR rules out");
    restore_context(usual);
}

/* With _i of 0 or 1, the self-test is told to fail. Otherwise, an H100 or H200 must have passed it. */
START_TEST(the_self_test_decides_between_tensor_cores_and_software)
{
    const bool fails = _i < 2;
    cumat_device_info info;
    OK(cumat_context_describe(context, &info));
    if (fails)
        setenv("CUMAT_SELF_TEST", "fail", 1);
    cumat_context *usual = use_logging_context();
    unsetenv("CUMAT_SELF_TEST");
    const cumat_type type = use_tensor_mode(_i);
    capture_stderr();
    check_random_products(type, fails ? 28 : 7);
    check_product(type, NEAR_ONE, 1, 2, 3, 70000);
    const char *log = captured_stderr();
    restore_context(usual);
    if (fails)
        ck_assert(strstr(log, "in software") && !strstr(log, "tensor cores"));
#ifndef BUILT_FOR_75_ALONE
    else if (info.compute_capability == 90)
        ck_assert(strstr(log, "tensor cores") && !strstr(log, "in software"));
#endif
}

SUITE(tensor_rule)
{
    TCase *tcase = add_case(suite, "rule", "");
    tcase_add_loop_test(tcase, sums_that_were_worked_by_hand, 0, LENGTH(worked_sums));
    tcase_add_test(tcase, sums_that_were_taken_from_a_card);
    tcase_add_loop_test(tcase, the_largest_significands_do_not_overflow, 0, 2);
    tcase_add_loop_test(tcase, the_terms_of_a_sum_share_their_mmas, 0, 2);
    tcase_add_loop_test(tcase, wider_types_have_the_bits_of_the_portable_mode, 0, 2);
    tcase_add_test(tcase, the_environment_names_the_mode_and_the_vendors_route_is_refused);
    tcase = add_case(suite, "sweeps", "long");
    tcase_add_loop_test(tcase, batches_and_lists_follow_the_rule, 0, 2);
    tcase_add_loop_test(tcase, a_chain_takes_all_of_k_up_to_65536, 0, 4);
    tcase_add_loop_test(tcase, a_row_has_the_same_bits_wherever_it_is, 0, 4);
    if (on_gpu())
        tcase_add_loop_test(tcase, the_self_test_decides_between_tensor_cores_and_software, 0, 4);
}
