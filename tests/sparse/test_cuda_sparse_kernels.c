/* The sparse kernels that only large matrices of some kind reach, against the CPU bit for bit. Their sizes follow the
 * card's multiprocessors, and the log shows that they were reached. */
#include "support/runner.h"
#include "support/twins.h"

#include <stdlib.h>
#include <string.h>

#define N CUMAT_NO_TRANS
#define T CUMAT_TRANS

static cumat_device_info card;

/* The variants take both types and both formats in turn. */
static cumat_type type_of(int variant)
{
    return variant & 1 ? CUMAT_F64 : CUMAT_F32;
}

typedef int64_t column_law(int64_t cols);

/* The first columns are twice as common as the mean. */
static int64_t sloping(int64_t cols)
{
    const int64_t one = random_between(0, cols - 1), other = random_between(0, cols - 1);
    return one < other ? one : other;
}

/* Most of the entries are in the first sixteenth of the columns. */
static int64_t crowded(int64_t cols)
{
    return random_between(0, random_between(0, 3) > 0 ? cols / 16 : cols - 1);
}

/* A row has up to `usual` entries, except that every 1,000th has up to `most`. */
static cumat_sparse *random_matrix(int variant, column_law *law, int64_t rows, int64_t cols, int64_t usual,
                                   int64_t most)
{
    const bool is_csr = (variant & 2) == 0;
    most = is_csr ? most : usual;
    double *columns = allocate(rows * most * (int64_t)sizeof *columns);
    for (int64_t row = 0; row < rows; row++) {
        const int64_t length = random_between(0, row % 1000 == 7 ? most : usual);
        for (int64_t slot = 0; slot < most; slot++)
            columns[row * most + slot] = slot < length ? (double)law(cols) : -1;
    }
    const cumat_matrix *slots = with_values(CUMAT_I32, 1, rows, most, columns);
    free(columns);
    cumat_sparse *s = NULL;
    OK(cumat_sparse_from_ell_matrices(&s, is_csr ? CUMAT_CSR : CUMAT_ROW_SPARSE, cols, slots,
                                      drawn(type_of(variant), packed(1, rows, most))));
    return s;
}

/* c = s * b, or its transpose with the dense matrix on the left. */
static void multiply(int variant, cumat_sparse *s, int64_t rows, int64_t cols, int64_t width)
{
    const cumat_type type = type_of(variant);
    const double beta = (double)random_between(0, 2) / 2;
    const cumat_matrix *b = drawn(type, aligned_layout(1, cols, width));
    if (variant & 4)
        OK(cumat_dense_sparse_mul(0.3, b, T, s, T, beta, drawn(type, random_layout(1, width, rows))));
    else
        OK(cumat_sparse_dense_mul(0.3, s, N, b, N, beta, drawn(type, random_layout(1, rows, width))));
    cumat_sparse_destroy(s);
}

static void narrow_product(int variant)
{
    const int64_t width = 1 + variant / 2 % 4, rows = INT64_C(200) * card.processors / width + 3, cols = 300000;
    const int64_t longest = variant % 3 == 0 ? 64 : 9;
    multiply(variant, random_matrix(variant, sloping, rows, cols, longest, longest), rows, cols, width);
}

static void blocked_product(int variant)
{
    const int64_t slabs = 4, rows = card.processors / slabs * 128 - 5, cols = 1500;
    const int64_t width = slabs * 512 / cumat_type_size(type_of(variant)) - 4;
    multiply(variant, random_matrix(variant, sloping, rows, cols, 350, 1200), rows, cols, width);
}

static void sample(int variant, cumat_sparse *s, int64_t rows, int64_t cols, int64_t width)
{
    const cumat_type type = type_of(variant);
    cumat_matrix *values = NULL;
    OK(cumat_sparse_values(&values, s));
    const cumat_layout shape = cumat_matrix_layout(keep(values));
    const cumat_matrix *a = drawn(type, aligned_layout(1, rows, width));
    const cumat_matrix *b = drawn(type, aligned_layout(1, cols, width));
    OK(cumat_sampled_mul(0.3, a, N, b, T, s, variant % 3 == 0 ? 0 : 0.7,
                         drawn(type, random_layout(1, shape.rows, shape.cols))));
    cumat_sparse_destroy(s);
}

static void sample_in_blocks(int variant, column_law *law)
{
    sample(variant, random_matrix(variant, law, 1100, 1500, 350, 1200), 1100, 1500, variant & 4 ? 300 : 36);
}

/* A line ends in the first or the second half of the partials. With sloping columns, the leftmost tiles take
 * several passes. */
static void sample_in_tiles(int variant, column_law *law)
{
    const int64_t rows = 5500, cols = 15000, line_bytes = 2048 + (variant & 4 ? 80 : 16);
    const int64_t width = line_bytes / cumat_type_size(type_of(variant));
    sample(variant, random_matrix(variant, law, rows, cols, 300, 900), rows, cols, width);
}

static void blocked_samples(int variant)
{
    sample_in_blocks(variant, sloping);
}

static void tiled_samples(int variant)
{
    sample_in_tiles(variant, sloping);
}

/* On crowded columns, both kernels give up their ranges of columns. */
static void crowded_blocked_samples(int variant)
{
    sample_in_blocks(variant, crowded);
}

static void crowded_tiled_samples(int variant)
{
    sample_in_tiles(variant, crowded);
}

static const struct {
    scenario *run;
    const char *route;
} kernels[] = {{narrow_product, "narrow sparse"},
               {blocked_product, "blocked sparse"},
               {blocked_samples, "blocked sampled"},
               {tiled_samples, "tiled sampled"},
               {crowded_blocked_samples, "blocked sampled"},
               {crowded_tiled_samples, "tiled sampled"}};

START_TEST(each_kernel_has_the_bits_of_the_cpu)
{
    OK(cumat_context_describe(context, &card));
    const char *route = kernels[_i % LENGTH(kernels)].route;
    const char *log = expect_bits_of_cpu(kernels[_i % LENGTH(kernels)].run, _i / LENGTH(kernels), CUMAT_MATH_PORTABLE);
    if (!strstr(log, route) && card.compute_capability != 90)
        ck_abort_msg(SKIP_MARK "a test needs a card that takes the %s product kernel", route);
    REQUIRE(strstr(log, route), "it took another route: %.2000s", log);
}

static void samples_of_padded_rows(int variant)
{
    const int64_t rows = 4, cols = 3, slots = 8000;
    sample(variant, random_matrix(variant, sloping, rows, cols, slots, slots), rows, cols, variant & 4 ? 512 : 4);
}

START_TEST(a_pattern_may_have_far_more_slots_than_columns)
{
    static const int row_sparse_variants[] = {2, 3, 6, 7};
    expect_bits_of_cpu(samples_of_padded_rows, row_sparse_variants[_i], CUMAT_MATH_PORTABLE);
}

/* Column j is in at most one row of every j + 1. So the transpose has rows that are added in f64, rows of many pieces,
 * rows of two and short ones, side by side. At the last width a thread adds the pieces, and at the others a group. */
static void transpose_with_hot_columns(int variant)
{
    static const int64_t widths[] = {1, 2, 5, 8, 9, 72};
    const int64_t rows = 140001, cols = 1500, per_row = 12;
    double *columns = allocate(rows * per_row * (int64_t)sizeof *columns);
    for (int64_t i = 0; i < rows * per_row; i++)
        columns[i] = -1;
    for (int64_t col = 0; col < cols; col++) {
        for (int64_t row = col; row < rows; row += col + 1)
            columns[row * per_row + (col < 4 ? col : 4 + col % 8)] = (double)col;
    }
    const cumat_matrix *slots = with_values(CUMAT_I32, 1, rows, per_row, columns);
    free(columns);
    const cumat_type type = type_of(variant);
    const int64_t width = widths[variant / 2];
    cumat_sparse *s = NULL;
    OK(cumat_sparse_from_ell_matrices(&s, CUMAT_ROW_SPARSE, cols, slots, drawn(type, packed(1, rows, per_row))));
    OK(cumat_sparse_dense_mul(0.3, s, T, drawn(type, packed(1, rows, width)), N, 0.5,
                              drawn(type, random_layout(1, cols, width))));
    cumat_sparse_destroy(s);
}

START_TEST(hot_columns_have_the_bits_of_the_cpu)
{
    expect_bits_of_cpu(transpose_with_hot_columns, _i, CUMAT_MATH_PORTABLE);
}

SUITE_THAT_NEEDS(cuda_sparse_kernels, missing_gpu)
{
    tcase_add_loop_test(add_case(suite, "few", ""), each_kernel_has_the_bits_of_the_cpu, 0, LENGTH(kernels));
    tcase_add_loop_test(add_case(suite, "padding", ""), a_pattern_may_have_far_more_slots_than_columns, 0, 4);
    tcase_add_loop_test(add_case(suite, "hot columns", "long"), hot_columns_have_the_bits_of_the_cpu, 0, 12);
    tcase_add_loop_test(add_case(suite, "variants", "long"), each_kernel_has_the_bits_of_the_cpu, LENGTH(kernels),
                        8 * LENGTH(kernels));
}
