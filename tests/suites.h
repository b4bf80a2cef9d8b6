/* Each test_*.c adds its cases to the suite of its name. tests/CMakeLists.txt lists the same names. */
#pragma once

#include "support.h"

void context_cases(Suite *suite);
void matrix_cases(Suite *suite);
void transfer_cases(Suite *suite);
void dlpack_cases(Suite *suite);
void elementwise_cases(Suite *suite);
void overlap_cases(Suite *suite);
void gemm_cases(Suite *suite);
void gemm_list_cases(Suite *suite);
void batch_sum_cases(Suite *suite);
void reduce_cases(Suite *suite);
void select_cases(Suite *suite);
void update_cases(Suite *suite);
void index_plan_cases(Suite *suite);
void sparse_cases(Suite *suite);
void sparse_product_cases(Suite *suite);
void arithmetic_cases(Suite *suite);
void elementary_cases(Suite *suite);
void statistics_cases(Suite *suite);
void softmax_cases(Suite *suite);
void gradients_cases(Suite *suite);
void optimiser_cases(Suite *suite);
void random_cases(Suite *suite);
void convolution_cases(Suite *suite);
void graph_cases(Suite *suite);
void half_cases(Suite *suite);
void portable_cases(Suite *suite);
void threads_cases(Suite *suite);
void cpp_cases(Suite *suite);
void docs_cases(Suite *suite);
void file_reading_cases(Suite *suite);
void file_writing_cases(Suite *suite);
void file_fuzz_cases(Suite *suite);

/* These need something from outside. The second function names it if it is missing, and the suite is then skipped. */
void file_locale_cases(Suite *suite);
const char *file_locale_lacks(void);
void file_samples_cases(Suite *suite);
const char *file_samples_lack(void);

/* These use the CUDA runtime, as a program around the library would. */
void cuda_streams_cases(Suite *suite);
void cuda_graphs_cases(Suite *suite);
void cuda_memory_cases(Suite *suite);

/* These compare the GPU with the CPU, and with itself on small operands. */
void cuda_tiles_cases(Suite *suite);
void cuda_large_cases(Suite *suite);
