/* cumat-tests DEVICE [SUITE...]: runs the same cases on "cpu" or "cuda". With --probe, only looks for the device. */
#include "suites.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

#ifdef CUMAT_WITH_CUDA
static const char *gpu_lacks(void)
{
    return on_gpu() ? NULL : "a GPU";
}
#endif

static const struct {
    const char *name;
    void (*add_cases)(Suite *suite);
    const char *(*lacks)(void);
} suites[] = {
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
    {"file_reading", file_reading_cases, NULL},
    {"file_writing", file_writing_cases, NULL},
    {"file_fuzz", file_fuzz_cases, NULL},
    {"file_locale", file_locale_cases, file_locale_lacks},
    {"file_samples", file_samples_cases, file_samples_lack},
#ifdef CUMAT_WITH_CUDA
    {"cuda_streams", cuda_streams_cases, gpu_lacks},
    {"cuda_graphs", cuda_graphs_cases, gpu_lacks},
    {"cuda_memory", cuda_memory_cases, gpu_lacks},
    {"cuda_tiles", cuda_tiles_cases, gpu_lacks},
#endif
};

static bool is_chosen(const char *name, char **names, int count)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return count == 0;
}

static int without_device(void)
{
    const char *setting = getenv("CUMAT_REQUIRE_GPU");
    bool required = setting && strcmp(setting, "1") == 0;
    printf("%s: %s\n", required ? "failed, as CUMAT_REQUIRE_GPU is 1" : "skipped", cumat_last_error());
    return required ? EXIT_FAILURE : SKIPPED;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: cumat-tests DEVICE [SUITE...]\n");
        return EXIT_FAILURE;
    }
    device_name = argv[1];
    cumat_context *probe = NULL;
    if (cumat_context_create(&probe, device_name) == CUMAT_NO_DEVICE)
        return without_device();
    cumat_context_destroy(probe);
    if (argc == 3 && strcmp(argv[2], "--probe") == 0)
        return EXIT_SUCCESS;

    bool any_skipped = false;
    SRunner *runner = srunner_create(NULL);
    for (int i = 0; i < LENGTH(suites); i++) {
        if (!is_chosen(suites[i].name, argv + 2, argc - 2))
            continue;
        const char *lacking = suites[i].lacks ? suites[i].lacks() : NULL;
        if (lacking) {
            printf("skipped: %s needs %s\n", suites[i].name, lacking);
            any_skipped = true;
            continue;
        }
        Suite *suite = suite_create(suites[i].name);
        suites[i].add_cases(suite);
        srunner_add_suite(runner, suite);
    }
    srunner_set_fork_status(runner, CK_NOFORK); /* A forked child cannot use CUDA. */
    srunner_run_all(runner, CK_ENV);
    const int run = srunner_ntests_run(runner);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    if (run == 0 && any_skipped)
        return SKIPPED;
    return run > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
