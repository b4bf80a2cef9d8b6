/* exp, log, tanh and pow over their whole ranges, against the C library's long double. */
#include "support/runner.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

typedef enum { EXP, LOG, TANH, POW } function;
enum { SAMPLES = 40000 };

static long double exact(function f, long double x, long double y)
{
    return f == EXP ? expl(x) : f == LOG ? logl(x) : f == TANH ? tanhl(x) : powl(x, y);
}

static double rounded(cumat_type type, long double x)
{
    return type == CUMAT_F32 ? (float)x : (double)x;
}

static double ulps(cumat_type type, double got, long double right)
{
    const double nearest = rounded(type, right);
    if (isnan(nearest) || right == 0 || (isinf(nearest) && isinf(got)))
        return is_same_value(got, nearest) ? 0 : INFINITY;
    const int lowest = type == CUMAT_F32 ? FLT_MIN_EXP - 1 : DBL_MIN_EXP - 1;
    const int exponent = ilogbl(right) < lowest ? lowest : ilogbl(right);
    return isnan(got) ? INFINITY : (double)(fabsl(got - right) / ldexpl(epsilon_of(type), exponent));
}

static void expect_accurate(function f, cumat_type type, const double *inputs, int64_t count, double y)
{
    cumat_matrix *c = with_values(type, 1, 1, count, inputs);
    OK(f == EXP ? cumat_exp(c, c) : f == LOG ? cumat_log(c, c) : f == TANH ? cumat_tanh(c, c) : cumat_pow(c, y, c));
    double *got = downloaded(c);
    for (int64_t i = 0; i < count; i++) {
        const double x = rounded(type, inputs[i]);
        const long double right = exact(f, x, rounded(type, y));
        REQUIRE(ulps(type, got[i], right) <= (f == POW ? 4 : 2),
                "function %d of %a and %a in %s is %a, not %La: %g ulp", f, x, y, cumat_type_name(type), got[i], right,
                ulps(type, got[i], right));
    }
    free(got);
}

START_TEST(exp_log_and_tanh_are_within_two_ulp)
{
    const cumat_type type = (cumat_type)_i;
    const int range = type == CUMAT_F32 ? 150 : 1075;
    static double inputs[3][SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        const double any_size = ldexp(random_real(), (int)random_between(-range, range - 20));
        inputs[EXP][i] = i % 2 ? any_size : random_real() * (i % 4 ? 0.7 * range : 2);
        inputs[LOG][i] = i % 2 ? fabs(any_size) : 1 + ldexp(random_real(), -(int)random_between(0, i % 4 ? 50 : 1));
        inputs[TANH][i] = i % 4 == 0 ? any_size : random_real() * (i % 2 ? 1 : 22);
    }
    for (function f = EXP; f <= TANH; f++)
        expect_accurate(f, type, inputs[f], SAMPLES, 0);
}

/* The bases are those whose powers cover the type's range, which is where an error in the logarithm shows most. */
START_TEST(pow_is_within_four_ulp)
{
    const cumat_type type = (cumat_type)_i;
    for (int trial = 0; trial < 200; trial++) {
        const double y = trial < 20 ? trial - 10 : ldexp(random_real(), (int)random_between(-3, trial % 2 ? 12 : 30));
        double inputs[500];
        for (int i = 0; i < LENGTH(inputs); i++)
            inputs[i] = (i % 8 ? 1 : -1) * exp2(random_real() * (type == CUMAT_F32 ? 150 : 1075) / fmax(fabs(y), 1));
        expect_accurate(POW, type, inputs, LENGTH(inputs), y);
    }
}

START_TEST(special_values_are_those_of_c)
{
    const double values[] = {0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 1e30, -1e30, 16777215, INFINITY, -INFINITY, NAN};
    for (function f = EXP; f <= TANH; f++)
        expect_accurate(f, (cumat_type)_i, values, LENGTH(values), 0);
    for (int i = 0; i < LENGTH(values); i++)
        expect_accurate(POW, (cumat_type)_i, values, LENGTH(values), values[i]);
}

START_TEST(results_that_must_be_exact_are)
{
    cumat_matrix *c = zeros((cumat_type)_i, 1, 1, 3);
    OK(cumat_exp(c, c));
    OK(cumat_pow(c, 1e30, c));
    expect_all(c, 1);
    OK(cumat_log(c, c));
    OK(cumat_tanh(c, c));
    expect_all(c, 0);
}

SUITE(elementary)
{
    TCase *tcase = add_case(suite, "accuracy", "native");
    tcase_add_loop_test(tcase, exp_log_and_tanh_are_within_two_ulp, CUMAT_F32, CUMAT_F64 + 1);
    tcase_add_loop_test(tcase, pow_is_within_four_ulp, CUMAT_F32, CUMAT_F64 + 1);
    tcase_add_loop_test(tcase, special_values_are_those_of_c, CUMAT_F32, CUMAT_F64 + 1);
    tcase_add_loop_test(add_case(suite, "exact", ""), results_that_must_be_exact_are, CUMAT_F32, CUMAT_F64 + 1);
}
