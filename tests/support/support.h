/* What the test cases share: the context under test, assertions, seeded random numbers and guarded operands. */
#pragma once

#include <cumat/cumat.h>

#include <check.h>
#include <stdbool.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

/* The device named on the command line, and a context on it that is reset before each test. */
extern const char *device_name;
extern cumat_context *context;

bool on_gpu(void);

/* The device has cuBLAS or CBLAS. */
bool has_vendor(void);

/* CUMAT_TEST_VENDOR=0 says that the GPU's machine lacks this build's cuBLAS and cuSPARSE. Then the second skips the
 * test. */
bool lacks_vendor(void);
void need_vendor(void);

/* These make the helpers use a new context, and return the old one for restore_context(). The second keeps the route,
 * and has CUMAT_LOG set. */
cumat_context *use_fresh_context(void);
cumat_context *use_logging_context(void);
void restore_context(cumat_context *usual);

/* Assertions */

#define OK(call) expect_status(call, CUMAT_OK, "", #call, __FILE__, __LINE__)

/* The call fails with `status`, and its message contains `text`. */
#define REFUSED(call, status, text) expect_status(call, status, text, #call, __FILE__, __LINE__)

void expect_status(cumat_status got, cumat_status expected, const char *text, const char *call, const char *file,
                   int line);

/* Check records every passing assertion in a file, which is too slow for a loop over elements. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

/* Ends the test, and reports it as skipped because it needs `what`. */
#define SKIP_MARK "skipped: "
#define skip_test(what) ck_abort_msg(SKIP_MARK "a test needs %s", what)

/* Suites */

/* A case whose tests each start with default settings and the same seed, and must free all the device memory they took.
 * Tags, for CK_EXCLUDE_TAGS: "heavy" tests need gigabytes or many contexts; "long" ones would take racecheck minutes;
 * "async" ones need work to stay queued; "native" ones need the processor's own rounding. */
TCase *add_case(Suite *suite, const char *name, const char *tags);

/* Runs the test once for each route and floating type. It starts with `cumat_type type = use_variant(_i);`.
 * CUMAT_TEST_SKIP_ROUTES can name "auto" and "vendor", to leave those out. */
#define add_for_every_variant(tcase, test)                                                                             \
    tcase_add_loop_test(tcase, test, skips_route("auto") ? 2 : 0, skips_route("vendor") ? 4 : 6)
#define add_for_the_own_route(tcase, test)                                                                             \
    tcase_add_loop_test(tcase, test, 2 * CUMAT_ROUTE_OWN, 2 * CUMAT_ROUTE_OWN + 2)
cumat_type use_variant(int variant);
bool skips_route(const char *name);

/* Runs the test once for each type that can be stored: storable_types[_i]. */
#define add_for_every_type(tcase, test) tcase_add_loop_test(tcase, test, 0, LENGTH(storable_types))
extern const cumat_type storable_types[4];

/* Random numbers */

void seed_random(uint64_t seed);
int64_t random_between(int64_t low, int64_t high); /* Inclusive. */
double random_real(void);                          /* In (-1, 1). */
cumat_op random_op(void);

/* Packed, padded to whole vectors, padded by an odd amount, or with the items side by side. */
cumat_layout random_layout(int64_t count, int64_t rows, int64_t cols);

/* Matrices. These handles are destroyed when the test ends. */

cumat_layout packed(int64_t count, int64_t rows, int64_t cols);
cumat_matrix *keep(cumat_matrix *matrix);
void destroy_kept(void);
cumat_matrix *zeros(cumat_type type, int64_t count, int64_t rows, int64_t cols);
cumat_matrix *filled(cumat_type type, int64_t count, int64_t rows, int64_t cols, double value);
cumat_matrix *with_values(cumat_type type, int64_t count, int64_t rows, int64_t cols, const double *values);
cumat_matrix *view(cumat_matrix *parent, int64_t offset, cumat_layout layout);
cumat_matrix *block(cumat_matrix *parent, int64_t row, int64_t col, int64_t rows, int64_t cols);
cumat_matrix *item_of(cumat_matrix *parent, int64_t item); /* A parent of count 1 is every item. */
cumat_matrix *copy_in_type(const cumat_matrix *a, cumat_type type);
cumat_matrix *generator_with(uint64_t seed);

#define VALUES(...) ((const double[]){__VA_ARGS__})

void set_values(cumat_matrix *matrix, const double *values);
void expect_values(const cumat_matrix *matrix, const double *values);
void expect_all(const cumat_matrix *matrix, double value);

/* The two have one type, one number of elements and the same bits. */
void expect_equal(const cumat_matrix *matrix, const cumat_matrix *other);

/* Zeros must agree in their sign, and a NaN matches any NaN. */
bool is_same_value(double x, double y);

/* The position of the first element whose bits differ, or -1. */
int64_t first_difference(const cumat_matrix *matrix, const cumat_matrix *other);

double element_of(const cumat_matrix *matrix, int64_t row, int64_t col);
double *downloaded(const cumat_matrix *matrix); /* Packed. The caller frees them. */

/* The distance from 1 to the next f32 or f64. */
double epsilon_of(cumat_type type);

/* A release function whose owner is an int. */
void count_release(void *calls);

int64_t bytes_in_use(cumat_context *of);

/* The peak less the bytes in use now, which is the scratch memory that calls have taken. */
int64_t scratch_bytes(cumat_context *of);

/* Host arrays. Nothing can be stored in a 16-bit one. */

double load(cumat_type type, const void *array, int64_t index);
void store(cumat_type type, void *array, int64_t index, double value);
void *allocate(int64_t bytes); /* Zeroed. Never NULL. */

/* What the library writes to stderr between the two calls. The text lasts until the next capture. */
void capture_stderr(void);
const char *captured_stderr(void);
