/* What the benchmark's operations share: the options, the timer and the report. */
#pragma once

#include <cumat/cumat.h>

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

typedef enum { ZIPF, UNIFORM, SAME } index_law;
extern const char *const index_laws[];

/* A floating type, or f32 with TF32 allowed. */
typedef enum { F32 = CUMAT_F32, F64 = CUMAT_F64, TF32, F16, BF16, PRECISIONS } precision;
extern const char *const precision_names[];

typedef struct {
    const char *device;
    cumat_route route;
    bool precisions[PRECISIONS];
    bool has_type; /* If not, each operation runs the precisions that it usually does. */
    bool full, tsv;
    int64_t runs;
    int64_t threads;        /* On the CPU, for libcumat and OpenBLAS alike. With 0, each keeps its default. */
    int64_t m, n, k, batch; /* The user's own shape, if m is not 0. A batch of 0 is for us to choose. */
    bool has_transposes;
    cumat_op op_a, op_b;
    index_law law;
} options;

/* Something to time. */
typedef struct {
    void (*run)(void *argument);
    void *argument;
} task;

typedef struct platform platform;

typedef struct {
    options chosen;
    cumat_context *context;
    cumat_device_info card;
    const platform *on;
    int64_t run;                     /* Which of the whole benchmark's runs this is, from 0. */
    double bytes_per_us;             /* The copy rate, reads and writes both counted. */
    double flops_per_us[PRECISIONS]; /* The vendor's rate on a large GEMM. */
} bench_state;

/* Prints the message and exits. */
__attribute__((format(printf, 1, 2), noreturn)) void die(const char *format, ...);
void must(cumat_status status);
void *allocate(int64_t count, size_t size);
void flush_output(void);

/* measure.c */

double now_us(void);
double median(double *values, int count);

/* After heavy work on its tensor cores, a card's clock takes a moment to come back. */
void rest(const bench_state *s, double seconds);

/* The median time of the task in microseconds, each run starting with a cold cache. */
double measure(const bench_state *s, task work);

/* The same from fewer runs, for a sweep. */
double measure_briefly(const bench_state *s, task work);

/* The same by the host's clock, until the device is done, and with warm caches. */
double measure_on_host(const bench_state *s, task work);

/* The times of several tasks on the CPU, with warm caches. They take turns, so that a slow spell of the machine meets
 * them all, and each gets its fastest sample, because other processes can only add to a time. */
void measure_in_turns(const task *tasks, int count, double *us);

/* Allows or forbids TF32, for libcumat and for the peers. Returns the element type. */
cumat_type use_precision(const bench_state *s, precision kind);

/* Turns the portable mode on, or for 16 bits the portable-tensor mode, or turns it off again. False if it does not
 * apply to this precision or to the chosen route. */
bool use_portable(const bench_state *s, precision kind, bool on);

void measure_ceilings(bench_state *s);

/* The larger of the time to move the bytes once and the time to do the arithmetic. */
double floor_us(const bench_state *s, precision kind, double bytes, double flops);

/* data.c */

/* One row of values that are uniform in (-1, 1) and never 0. The same for every run. */
cumat_matrix *random_row(const bench_state *s, cumat_type type, int64_t length);

/* Frees what random_row() keeps on the device between calls. */
void free_random_values(void);

/* A packed batch of that row's values from `skip` on. */
cumat_matrix *random_batch(const bench_state *s, cumat_type type, int64_t skip, int64_t count, int64_t rows,
                           int64_t cols);

/* The matrix's elements, packed and as doubles. The caller frees them. */
double *read_values(const cumat_matrix *matrix);

/* The same for one row or column of every item. */
double *read_line(cumat_matrix *batch, bool is_row, int64_t line);

/* Indices below a limit. The exponent is that of Zipf's law, whose ranks are dealt to the indices at random. */
typedef struct {
    int64_t limit;
    int32_t *index_of_rank;
    double *cumulative;
    unsigned short seed[3];
} index_source;

index_source index_source_new(int64_t limit, index_law law, double exponent);
int32_t draw_index(index_source *source);
void index_source_free(index_source *source);

/* report.c */

enum { MAX_CONTENDERS = 16, SHAPE_LENGTH = 96 };

/* One shape's times. `who` names the columns, and a time of 0 means not measured. */
typedef struct {
    const char *op;
    const char *const *who;
    char shape[SHAPE_LENGTH];
    double floor;
    double us[MAX_CONTENDERS];
    bool has_scratch;
    double scratch_bytes[MAX_CONTENDERS];
} result;

/* Keeps a figure until the last run. Returns false before that, and then replaces it by the median of all the runs'.
 * Every run must offer the same figures in the same order. */
bool take_median(const bench_state *s, double *figure);

/* Whether this run's results go into tables for people. */
bool prints_tables(const bench_state *s);

/* A table leaves a cell empty for NaN. */
double measured_or_nan(double time);

void report_card(const bench_state *s);
void report_threads(const bench_state *s);
void report_ceiling(const bench_state *s, const char *what, const char *unit, double value);

/* Begins a table of the contenders' times. `shape_meaning` says how to read its first column. */
void report_heading(const bench_state *s, const char *title, const char *shape_meaning, const char *const *who);

/* take_median() for each time of a result. */
bool take_medians(const bench_state *s, result *r);
void print_result(const bench_state *s, const result *r);

/* Does both. */
void report_result(const bench_state *s, result *r);

/* contenders.c */

/* The library that the peers call: cuBLAS or OpenBLAS. */
const char *vendor_name(const bench_state *s);

/* Adds a column for a contender's times to the table, with what its name means. */
void add_contender_column(const bench_state *s, const char *who);

/* The operations. */

void bench_batched(const bench_state *s);
void bench_batched16(const bench_state *s);
void bench_lopsided(const bench_state *s);
void bench_large(const bench_state *s);
void bench_sweep(const bench_state *s);
void bench_overhead(const bench_state *s);
void bench_reduce(const bench_state *s);
void bench_sum(const bench_state *s);
void bench_select(const bench_state *s);
void bench_short(const bench_state *s);
void bench_gather(const bench_state *s);
void bench_grouped(const bench_state *s);
void bench_bag(const bench_state *s);
void bench_bag_step(const bench_state *s);
void bench_sparse(const bench_state *s);
void bench_fresh(const bench_state *s);
void bench_narrow(const bench_state *s);
void bench_pruned(const bench_state *s);
void bench_sampled(const bench_state *s);
void bench_softmax(const bench_state *s);
void bench_norm(const bench_state *s);
void bench_stream(const bench_state *s);
void bench_cpu_batched(const bench_state *s);
void bench_cpu_list(const bench_state *s);
void bench_cpu_reduce(const bench_state *s);
void bench_cpu_large(const bench_state *s);
void bench_cpu_vector(const bench_state *s);
void bench_cpu_threads(const bench_state *s);
