/* cumat-tests DEVICE [SUITE...]: runs the same cases on "cpu" or "cuda". */
#include "runner.h"
#include "suites.h"

#ifdef CUMAT_WITH_CUDA
static const char *gpu_lacks(void)
{
    return on_gpu() ? NULL : "a GPU";
}
#endif

static const suite_entry suites[] = {
    {"context", context_cases, NULL},
    {"matrix", matrix_cases, NULL},
    {"transfer", transfer_cases, NULL},
    {"dlpack", dlpack_cases, NULL},
    {"elementwise", elementwise_cases, NULL},
    {"overlap", overlap_cases, NULL},
    {"gemm", gemm_cases, NULL},
    {"gemm_list", gemm_list_cases, NULL},
    {"batch_sum", batch_sum_cases, NULL},
    {"reduce", reduce_cases, NULL},
    {"select", select_cases, NULL},
    {"update", update_cases, NULL},
    {"index_plan", index_plan_cases, NULL},
    {"sparse", sparse_cases, NULL},
    {"sparse_product", sparse_product_cases, NULL},
    {"arithmetic", arithmetic_cases, NULL},
    {"elementary", elementary_cases, NULL},
    {"statistics", statistics_cases, NULL},
    {"softmax", softmax_cases, NULL},
    {"gradients", gradients_cases, NULL},
    {"optimiser", optimiser_cases, NULL},
    {"random", random_cases, NULL},
    {"convolution", convolution_cases, NULL},
    {"graph", graph_cases, NULL},
    {"half", half_cases, NULL},
    {"portable", portable_cases, NULL},
    {"threads", threads_cases, NULL},
    {"cpp", cpp_cases, NULL},
    {"docs", docs_cases, NULL},
    {"file_reading", file_reading_cases, NULL},
    {"file_writing", file_writing_cases, NULL},
    {"file_fuzz", file_fuzz_cases, NULL},
    {"file_locale", file_locale_cases, file_locale_lacks},
    {"file_samples", file_samples_cases, file_samples_lack},
#ifdef CUMAT_WITH_CUDA
    {"cuda_streams", cuda_streams_cases, gpu_lacks},
    {"cuda_graphs", cuda_graphs_cases, gpu_lacks},
    {"cuda_memory", cuda_memory_cases, gpu_lacks},
    {"cuda_large", cuda_large_cases, gpu_lacks},
    {"cuda_tiles", cuda_tiles_cases, gpu_lacks},
#endif
};

int main(int argc, char **argv)
{
    return run_suites(argc, argv, suites, LENGTH(suites));
}
