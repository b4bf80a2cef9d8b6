/* The helpers of support/support.h, and the set-up and leak check around each test. */
#include "support/support.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *device_name;
cumat_context *context;
const cumat_type storable_types[4] = {CUMAT_F32, CUMAT_F64, CUMAT_I32, CUMAT_I64};

static uint64_t random_state;
static cumat_matrix **kept;
static size_t kept_count, kept_capacity;
static void *own_stream;
static int64_t bytes_before;

bool on_gpu(void)
{
    return strcmp(device_name, "cpu") != 0;
}

bool lacks_vendor(void)
{
    const char *setting = getenv("CUMAT_TEST_VENDOR");
    return setting && strcmp(setting, "0") == 0 && on_gpu();
}

bool has_vendor(void)
{
#ifdef CUMAT_WITH_CBLAS
    return !lacks_vendor();
#else
    return on_gpu() && !lacks_vendor();
#endif
}

void need_vendor(void)
{
    if (lacks_vendor())
        skip_test("cuBLAS or cuSPARSE");
}

cumat_context *use_fresh_context(void)
{
    cumat_context *usual = context;
    OK(cumat_context_create(&context, device_name));
    return usual;
}

cumat_context *use_logging_context(void)
{
    setenv("CUMAT_LOG", "1", 1);
    cumat_context *usual = use_fresh_context();
    unsetenv("CUMAT_LOG");
    OK(cumat_context_set_route(context, cumat_context_route(usual)));
    return usual;
}

void restore_context(cumat_context *usual)
{
    destroy_kept();
    cumat_context_destroy(context);
    context = usual;
}

void expect_status(cumat_status got, cumat_status expected, const char *text, const char *call, const char *file,
                   int line)
{
    REQUIRE(got == expected && strstr(cumat_last_error(), text), "%s:%d: %s gave %s \"%s\", expected %s \"%s\"", file,
            line, call, cumat_status_name(got), got == CUMAT_OK ? "" : cumat_last_error(), cumat_status_name(expected),
            text);
}

/* The context allocates cuBLAS's workspace and GEMV's vector of ones on first use and keeps them, which must not count
 * as a test's leak. */
static void open_context(void)
{
    OK(cumat_context_create(&context, device_name));
    own_stream = cumat_context_stream(context);
    OK(cumat_context_set_math(context, CUMAT_MATH_DEFAULT));
    OK(cumat_context_set_route(context, has_vendor() ? CUMAT_ROUTE_VENDOR : CUMAT_ROUTE_OWN));
    for (cumat_type type = CUMAT_F32; type <= CUMAT_F64; type++)
        OK(cumat_batch_sum(1, zeros(type, 2, 1, 1), 0, zeros(type, 1, 1, 1)));
    destroy_kept();
}

static void close_context(void)
{
    destroy_kept();
    free(kept);
    kept = NULL;
    kept_capacity = 0;
    cumat_context_destroy(context);
}

static void start_test(void)
{
    destroy_kept();
    random_state = 1;
    OK(cumat_context_set_route(context, CUMAT_ROUTE_AUTO));
    OK(cumat_context_set_math(context, CUMAT_MATH_DEFAULT));
    OK(cumat_context_set_ordering(context, CUMAT_ORDER_BY_CONTEXT));
    OK(cumat_context_set_allocator(context, NULL, NULL, NULL));
    OK(cumat_context_set_stream(context, own_stream));
    bytes_before = bytes_in_use(context);
}

static void end_test(void)
{
    destroy_kept();
    OK(cumat_synchronize(context));
    ck_assert_int_eq(bytes_in_use(context), bytes_before);
}

TCase *add_case(Suite *suite, const char *name, const char *tags)
{
    TCase *tcase = tcase_create(name);
    tcase_set_tags(tcase, tags);
    tcase_add_unchecked_fixture(tcase, open_context, close_context);
    tcase_add_checked_fixture(tcase, start_test, end_test);
    suite_add_tcase(suite, tcase);
    return tcase;
}

cumat_type use_variant(int variant)
{
    if (variant / 2 == CUMAT_ROUTE_VENDOR)
        need_vendor();
    random_state += (uint64_t)variant;
    OK(cumat_context_set_route(context, (cumat_route)(variant / 2)));
    return variant % 2 ? CUMAT_F64 : CUMAT_F32;
}

bool skips_route(const char *name)
{
    const char *skipped = getenv("CUMAT_TEST_SKIP_ROUTES");
    return skipped && strstr(skipped, name);
}

static uint64_t random_bits(void)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U;
    return random_state >> 11;
}

void seed_random(uint64_t seed)
{
    random_state = seed * 0x9E3779B97F4A7C15U;
    random_state ^= random_state >> 29;
}

int64_t random_between(int64_t low, int64_t high)
{
    return low + (int64_t)((random_bits() >> 16) % (uint64_t)(high - low + 1));
}

double random_real(void)
{
    return (double)(random_bits() | 1) * 0x1p-52 - 1;
}

cumat_op random_op(void)
{
    return (cumat_op)random_between(CUMAT_NO_TRANS, CUMAT_TRANS);
}

cumat_layout packed(int64_t count, int64_t rows, int64_t cols)
{
    return (cumat_layout){count, rows, cols, rows * cols, cols};
}

cumat_layout random_layout(int64_t count, int64_t rows, int64_t cols)
{
    int64_t aligned = (cols + 4) / 4 * 4;
    int64_t padded = cols + random_between(1, 7);
    switch (random_between(0, 3)) {
    case 0:
        return packed(count, rows, cols);
    case 1:
        return (cumat_layout){count, rows, cols, rows * aligned + 4, aligned};
    case 2:
        return (cumat_layout){count, rows, cols, rows * padded + random_between(0, 5), padded};
    default:
        return (cumat_layout){count, rows, cols, cols, count * cols + 2 * random_between(0, 2)};
    }
}

cumat_matrix *keep(cumat_matrix *matrix)
{
    if (kept_count == kept_capacity) {
        kept_capacity = 2 * kept_capacity + 16;
        kept = reallocarray(kept, kept_capacity, sizeof(cumat_matrix *));
        REQUIRE(kept, "out of memory");
    }
    kept[kept_count++] = matrix;
    return matrix;
}

void destroy_kept(void)
{
    for (size_t i = 0; i < kept_count; i++)
        cumat_matrix_destroy(kept[i]);
    kept_count = 0;
}

cumat_matrix *zeros(cumat_type type, int64_t count, int64_t rows, int64_t cols)
{
    cumat_matrix *matrix = NULL;
    OK(cumat_matrix_create_batch(&matrix, context, type, count, rows, cols));
    return keep(matrix);
}

cumat_matrix *filled(cumat_type type, int64_t count, int64_t rows, int64_t cols, double value)
{
    cumat_matrix *matrix = zeros(type, count, rows, cols);
    OK(cumat_fill(value, matrix));
    return matrix;
}

cumat_matrix *with_values(cumat_type type, int64_t count, int64_t rows, int64_t cols, const double *values)
{
    cumat_matrix *matrix = zeros(type, count, rows, cols);
    set_values(matrix, values);
    return matrix;
}

cumat_matrix *view(cumat_matrix *parent, int64_t offset, cumat_layout layout)
{
    cumat_matrix *matrix = NULL;
    OK(cumat_matrix_view(&matrix, parent, offset, layout));
    return keep(matrix);
}

cumat_matrix *block(cumat_matrix *parent, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    cumat_matrix *matrix = NULL;
    OK(cumat_matrix_block(&matrix, parent, row, col, rows, cols));
    return keep(matrix);
}

static int64_t elements_in(const cumat_matrix *matrix)
{
    cumat_layout layout = cumat_matrix_layout(matrix);
    return layout.count * layout.rows * layout.cols;
}

cumat_matrix *item_of(cumat_matrix *parent, int64_t item)
{
    cumat_matrix *matrix = NULL;
    OK(cumat_matrix_item(&matrix, parent, cumat_matrix_layout(parent).count == 1 ? 0 : item));
    return keep(matrix);
}

cumat_matrix *copy_in_type(const cumat_matrix *a, cumat_type type)
{
    const cumat_layout l = cumat_matrix_layout(a);
    cumat_matrix *copy = zeros(type, l.count, l.rows, l.cols);
    OK(cumat_copy(a, CUMAT_NO_TRANS, copy));
    return copy;
}

cumat_matrix *generator_with(uint64_t seed)
{
    cumat_matrix *matrix = NULL;
    OK(cumat_random_create(&matrix, context, seed));
    return keep(matrix);
}

static cumat_matrix *f64_like(const cumat_matrix *matrix)
{
    const cumat_layout layout = cumat_matrix_layout(matrix);
    return zeros(CUMAT_F64, layout.count, layout.rows, layout.cols);
}

void set_values(cumat_matrix *matrix, const double *values)
{
    const bool has_16_bits = cumat_type_size(cumat_matrix_type(matrix)) == 2;
    cumat_matrix *target = has_16_bits ? f64_like(matrix) : matrix;
    cumat_type type = cumat_matrix_type(target);
    int64_t bytes = elements_in(matrix) * cumat_type_size(type);
    void *host = allocate(bytes);
    for (int64_t i = 0; i < elements_in(matrix); i++)
        store(type, host, i, values[i]);
    OK(cumat_matrix_upload(target, host, bytes));
    free(host);
    if (has_16_bits)
        OK(cumat_copy(target, CUMAT_NO_TRANS, matrix));
}

static void *bytes_of(const cumat_matrix *matrix)
{
    const int64_t bytes = elements_in(matrix) * cumat_type_size(cumat_matrix_type(matrix));
    void *host = allocate(bytes);
    OK(cumat_matrix_download(matrix, host, bytes));
    return host;
}

double *downloaded(const cumat_matrix *matrix)
{
    cumat_matrix *wide = f64_like(matrix);
    OK(cumat_copy(matrix, CUMAT_NO_TRANS, wide));
    return bytes_of(wide);
}

double element_of(const cumat_matrix *matrix, int64_t row, int64_t col)
{
    double value = 0;
    OK(cumat_matrix_get(matrix, row, col, &value));
    return value;
}

bool is_same_value(double x, double y)
{
    return isnan(x) ? isnan(y) != 0 : x == y && !signbit(x) == !signbit(y);
}

int64_t first_difference(const cumat_matrix *matrix, const cumat_matrix *other)
{
    const cumat_type type = cumat_matrix_type(matrix);
    const int64_t size = cumat_type_size(type);
    const int64_t length = elements_in(matrix);
    REQUIRE(type == cumat_matrix_type(other) && length == elements_in(other), "they are not alike");
    char *x = bytes_of(matrix);
    char *y = bytes_of(other);
    int64_t byte = 0;
    while (byte < length * size && x[byte] == y[byte])
        byte++;
    free(y);
    free(x);
    return byte < length * size ? byte / size : -1;
}

void expect_equal(const cumat_matrix *matrix, const cumat_matrix *other)
{
    const int64_t i = first_difference(matrix, other);
    REQUIRE(i < 0, "element %" PRId64 " is %a and %a", i, downloaded(matrix)[i], downloaded(other)[i]);
}

double epsilon_of(cumat_type type)
{
    return type == CUMAT_F32 ? FLT_EPSILON : DBL_EPSILON;
}

static void expect_spaced_values(const cumat_matrix *matrix, const double *values, int64_t step)
{
    cumat_type type = cumat_matrix_type(matrix);
    int64_t length = elements_in(matrix);
    void *host = bytes_of(matrix);
    for (int64_t i = 0; i < length; i++)
        REQUIRE(load(type, host, i) == values[i * step], "element %" PRId64 " is %.17g, expected %.17g", i,
                load(type, host, i), values[i * step]);
    free(host);
}

void expect_values(const cumat_matrix *matrix, const double *values)
{
    expect_spaced_values(matrix, values, 1);
}

void expect_all(const cumat_matrix *matrix, double value)
{
    expect_spaced_values(matrix, &value, 0);
}

void count_release(void *calls)
{
    ++*(int *)calls;
}

int64_t bytes_in_use(cumat_context *of)
{
    cumat_memory_usage usage;
    OK(cumat_context_memory(of, &usage));
    return usage.in_use;
}

int64_t scratch_bytes(cumat_context *of)
{
    cumat_memory_usage usage;
    OK(cumat_context_memory(of, &usage));
    return usage.peak - usage.in_use;
}

/* From the definition: a sign, an exponent, and so many bits of fraction. */
static double value_of_16_bits(int bits, int fraction_bits)
{
    const int top = 0x7FFF >> fraction_bits;
    const int exponent = bits >> fraction_bits & top;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    const double size = exponent == top ? (fraction ? NAN : INFINITY)
                                        : ldexp(fraction + (exponent > 0 ? 1 << fraction_bits : 0),
                                                (exponent > 0 ? exponent : 1) - top / 2 - fraction_bits);
    return bits >> 15 ? -size : size;
}

double load(cumat_type type, const void *array, int64_t index)
{
    switch (type) {
    case CUMAT_F32:
        return ((const float *)array)[index];
    case CUMAT_F64:
        return ((const double *)array)[index];
    case CUMAT_F16:
    case CUMAT_BF16:
        return value_of_16_bits(((const uint16_t *)array)[index], type == CUMAT_F16 ? 10 : 7);
    case CUMAT_I32:
        return ((const int32_t *)array)[index];
    default:
        return (double)((const int64_t *)array)[index];
    }
}

void store(cumat_type type, void *array, int64_t index, double value)
{
    if (type == CUMAT_F32)
        ((float *)array)[index] = (float)value;
    else if (type == CUMAT_F64)
        ((double *)array)[index] = value;
    else if (type == CUMAT_I32)
        ((int32_t *)array)[index] = (int32_t)value;
    else
        ((int64_t *)array)[index] = (int64_t)value;
}

void *allocate(int64_t bytes)
{
    void *memory = calloc((size_t)bytes + 1, 1);
    REQUIRE(memory, "out of memory");
    return memory;
}

static FILE *capture;
static int real_stderr;

void capture_stderr(void)
{
    capture = tmpfile();
    ck_assert_ptr_nonnull(capture);
    real_stderr = dup(STDERR_FILENO);
    dup2(fileno(capture), STDERR_FILENO);
}

const char *captured_stderr(void)
{
    static char text[1 << 14];
    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    ck_assert_int_eq(fseek(capture, 0, SEEK_SET), 0);
    text[fread(text, 1, sizeof text - 1, capture)] = '\0';
    fclose(capture);
    return text;
}
