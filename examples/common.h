/* What the examples share: the command line, matrices that are freed at exit, and the last lines of a report. */
#pragma once

#include <cumat/cumat.h>

#include <inttypes.h>

#define N CUMAT_NO_TRANS
#define T CUMAT_TRANS

/* Unless a device is named: on $CUMAT_DEVICE, else the first GPU, else the CPU. */
extern cumat_context *context;

typedef struct {
    uint64_t seed;
    int64_t rounds;
} settings;

/* The command line has `files` paths and then, for a trainer, perhaps a seed and a number of rounds. */
settings read_settings(int argc, char **argv, int files, const char *usage, int64_t usual_rounds);
void open_context(const char *device);

/* Both of those. */
settings start(int argc, char **argv, int files, const char *usage, int64_t usual_rounds);

/* Each prints a message and exits, the first only after a failure. */
void must(cumat_status status);
__attribute__((format(printf, 1, 2), noreturn)) void give_up(const char *format, ...);

cumat_matrix *kept(cumat_matrix *matrix);
cumat_matrix *zeros(cumat_type type, int64_t count, int64_t rows, int64_t cols);
cumat_matrix *generator_for(uint64_t seed);
cumat_matrix *block(cumat_matrix *parent, int64_t row, int64_t col, int64_t rows, int64_t cols);
cumat_matrix *view(cumat_matrix *parent, int64_t offset, cumat_layout layout);
cumat_matrix *reshaped(cumat_matrix *parent, int64_t count, int64_t rows, int64_t cols);

/* A view of the next rows x cols elements of one long row. Parameters that lie together take one optimiser step. */
cumat_matrix *next_part(cumat_matrix *row, int64_t *used, int64_t rows, int64_t cols);

/* Reads the totals of cumat_softmax_cross_entropy, and zeroes them. */
cumat_loss_totals take_totals(cumat_matrix *totals);

/* The time of the steps between these two, which wait, counts towards the report. */
void begin_steps(void);
void end_steps(int64_t steps);

/* The same around so many launches of a graph. */
void run_steps(cumat_graph *step, int64_t times);

/* A checksum of the matrices' bits, and a report of that and the time per step. The list ends with NULL. */
uint64_t checksum_of(cumat_matrix *const *parameters);
void report(cumat_matrix *const *parameters);
