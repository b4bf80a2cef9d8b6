/* The warpgroup kernel against the CPU, bit for bit, in every form of product that it takes. The log shows that it was
 * reached. */
#include "oracles/group_oracle.h"
#include "support/runner.h"
#include "support/twins.h"

#include <string.h>

#define N CUMAT_NO_TRANS
#define T CUMAT_TRANS

typedef struct {
    cumat_type type, c_type;
    cumat_op op_a, op_b;
    double beta;
} form;

/* Eight variants in a row have both types and all the transposes. Most have a beta of 0, for which TMA writes c. */
static form form_of(int variant)
{
    const cumat_type type = variant & 4 ? CUMAT_BF16 : CUMAT_F16;
    const cumat_type c_type = random_result_type(type);
    return (form){type, c_type, variant & 1 ? T : N, variant & 2 ? T : N, random_between(0, 3) == 0 ? 0.7 : 0};
}

/* So that op() is rows x cols. */
static cumat_matrix *factor(cumat_type type, cumat_op op, int64_t count, int64_t rows, int64_t cols)
{
    return drawn(type, op == N ? aligned_layout(count, rows, cols) : aligned_layout(count, cols, rows));
}

static cumat_matrix *output(cumat_type type, int64_t count, int64_t rows, int64_t cols)
{
    return drawn(type, (random_between(0, 3) == 0 ? random_layout : aligned_layout)(count, rows, cols));
}

/* Often whole vectors. */
static int64_t side_between(int64_t low, int64_t high)
{
    const int64_t side = random_between(low, high);
    return random_between(0, 3) == 0 ? side : (side + 7) / 8 * 8;
}

static void multiply(form f, int64_t count, int64_t m, int64_t n, int64_t k)
{
    const cumat_matrix *a = factor(f.type, f.op_a, count, m, k);
    const cumat_matrix *b = factor(f.type, f.op_b, random_between(0, 3) == 0 ? 1 : count, k, n);
    OK(cumat_gemm_strided_batched(0.3, a, f.op_a, b, f.op_b, f.beta, output(f.c_type, count, m, n)));
}

static void batch(int variant)
{
    const int64_t count = random_between(1, 3);
    const int64_t m = variant % 5 == 0 ? random_between(1, 20) : side_between(130, 400);
    const int64_t n = side_between(130, 400);
    multiply(form_of(variant), count, m, n, side_between(130, variant % 3 == 0 ? 1200 : 200));
}

static void product_with_epilogue(int variant)
{
    const form f = form_of(variant);
    const int64_t count = random_between(1, 2), m = side_between(130, 200), n = side_between(130, 300), k = 72;
    const cumat_matrix *a = factor(f.type, f.op_a, count, m, k);
    const cumat_matrix *b = factor(f.type, f.op_b, count, k, n);
    cumat_epilogue e = {sizeof e, .activation = (cumat_activation)(variant % (CUMAT_ACTIVATION_SILU + 1))};
    if (variant % 3 != 1)
        e.bias = output(random_result_type(f.type), random_between(1, count), 1, n);
    if (variant % 3 != 2)
        e.pre_activation = output(random_result_type(f.type), count, m, n);
    OK(cumat_gemm_with(0.3, a, f.op_a, b, f.op_b, f.beta, &e, output(f.c_type, count, m, n)));
}

/* 16 splits of a whole number of steps each, or a c so large that there is one split. */
static void sum_of_products(int variant)
{
    const form f = form_of(variant);
    const int64_t count = variant % 5 == 0 ? 3 : 16, side = count == 3 ? 1600 : side_between(130, 200), k = 64;
    const cumat_matrix *a = factor(f.type, f.op_a, count, side, k);
    const cumat_matrix *b = factor(f.type, f.op_b, count, k, side);
    OK(cumat_gemm_batch_reduce(0.3, a, f.op_a, b, f.op_b, f.beta, output(f.c_type, 1, side, side)));
}

static void groups_of_rows(int variant)
{
    const form f = form_of(variant);
    const groups g = random_groups(variant % 3 == 0 ? MOST_GROUPS : 3, random_between(1, 900));
    const int64_t n = side_between(130, 500), k = side_between(1, 200);
    const cumat_matrix *a = factor(f.type, N, 1, g.positions, k);
    const cumat_matrix *b = factor(f.type, f.op_b, variant % 7 == 6 ? 1 : g.count, k, n);
    OK(cumat_gemm_grouped(0.3, a, g.matrix, b, f.op_b, variant % 5 == 4 ? 1 : f.beta,
                          output(f.c_type, 1, g.positions, n)));
}

static void sums_over_groups(int variant)
{
    const form f = form_of(variant);
    const groups g = random_groups(variant % 3 == 0 ? MOST_GROUPS : 3, random_between(1, 900));
    const int64_t m = side_between(1, 200), n = side_between(130, 300);
    const cumat_matrix *a = factor(f.type, N, 1, g.positions, m);
    const cumat_matrix *b = factor(f.type, N, 1, g.positions, n);
    OK(cumat_gemm_grouped_reduce(0.3, a, b, g.matrix, f.beta, output(f.c_type, g.count, m, n)));
}

/* Blocks take several tiles each. */
static void large_product(int variant)
{
    const int64_t m = side_between(200, 4400);
    multiply(form_of(variant), 1, m, side_between(1000000, 9000000) / m / 8 * 8, variant % 4 == 0 ? 40 : 328);
}

static scenario *const scenarios[] = {batch, product_with_epilogue, sum_of_products, groups_of_rows, sums_over_groups};

START_TEST(every_form_has_the_bits_of_the_cpu)
{
    for (int variant = 0; variant < 16; variant++) {
        const char *log = expect_bits_of_cpu(scenarios[_i], variant, CUMAT_MATH_PORTABLE_TENSOR);
        REQUIRE(strstr(log, "warpgroup"), "variant %d took another route: %.2000s", variant, log);
    }
}

/* Few enough for racecheck. */
START_TEST(one_case_of_each_form_has_them)
{
    ck_assert(strstr(expect_bits_of_cpu(scenarios[_i], 1, CUMAT_MATH_PORTABLE_TENSOR), "warpgroup"));
}

START_TEST(every_width_and_height_of_tile_has_them)
{
    const char *wanted[] = {"x64 tiles", "x128 tiles", "x192 tiles", "x256 tiles", " 64x", " 128x"};
    int missing = LENGTH(wanted);
    for (int variant = 0; variant < 8 || (variant < 64 && missing > 0); variant++) {
        const char *log =
            expect_bits_of_cpu(variant % 3 == 2 ? batch : large_product, variant, CUMAT_MATH_PORTABLE_TENSOR);
        for (int i = missing - 1; i >= 0; i--) {
            if (strstr(log, wanted[i]))
                wanted[i] = wanted[--missing];
        }
    }
    if (missing > 0)
        ck_abort_msg(SKIP_MARK "a test needs a card that picks \"%s\"", wanted[0]);
}

static const char *missing_kernel(void)
{
#ifdef BUILT_WITHOUT_90
    return "a build for compute capability 9.0";
#else
    cumat_context *probe = NULL;
    cumat_device_info info = {0};
    if (cumat_context_create(&probe, device_name) == CUMAT_OK)
        cumat_context_describe(probe, &info);
    cumat_context_destroy(probe);
    return info.compute_capability == 90 ? NULL : "a Hopper GPU";
#endif
}

SUITE_THAT_NEEDS(cuda_warpgroups, missing_kernel)
{
    tcase_add_loop_test(add_case(suite, "few", ""), one_case_of_each_form_has_them, 0, LENGTH(scenarios));
    tcase_add_loop_test(add_case(suite, "forms", "long"), every_form_has_the_bits_of_the_cpu, 0, LENGTH(scenarios));
    tcase_add_test(add_case(suite, "tilings", "heavy"), every_width_and_height_of_tile_has_them);
}
