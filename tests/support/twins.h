/* Runs one scenario on the device under test and again on the CPU, and compares what it wrote. */
#pragma once

#include "support/support.h"

/* It makes its operands in `context`, from seeded random numbers, and calls the library. */
typedef void scenario(int variant);

/* Every matrix that the scenario made with drawn() must end with the CPU's bits, the gaps between its rows included.
 * Returns the log of the device under test. */
const char *expect_bits_of_cpu(scenario *run, int variant, cumat_math math);

/* A view of new memory that has values from -1 to 1. */
cumat_matrix *drawn(cumat_type type, cumat_layout layout);

/* As random_layout(), but every row starts on a multiple of 8 elements. */
cumat_layout aligned_layout(int64_t count, int64_t rows, int64_t cols);
