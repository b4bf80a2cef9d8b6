/* cumat-tests DEVICE [SUITE...]: runs the same cases on "cpu" or "cuda". With --probe, only looks for the device. */
#include "suites.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

static const struct {
    const char *name;
    void (*add_cases)(Suite *suite);
    bool needs_gpu;
} suites[] = {
    {"context", context_cases, false},
    {"matrix", matrix_cases, false},
    {"transfer", transfer_cases, false},
    {"elementwise", elementwise_cases, false},
    {"overlap", overlap_cases, false},
    {"gemm", gemm_cases, false},
    {"gemm_list", gemm_list_cases, false},
    {"batch_sum", batch_sum_cases, false},
    {"reduce", reduce_cases, false},
    {"select", select_cases, false},
    {"update", update_cases, false},
    {"index_plan", index_plan_cases, false},
    {"sparse", sparse_cases, false},
    {"sparse_product", sparse_product_cases, false},
#ifdef CUMAT_WITH_CUDA
    {"cuda_streams", cuda_streams_cases, true},
    {"cuda_graphs", cuda_graphs_cases, true},
    {"cuda_memory", cuda_memory_cases, true},
    {"cuda_tiles", cuda_tiles_cases, true},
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

    SRunner *runner = srunner_create(NULL);
    for (int i = 0; i < LENGTH(suites); i++) {
        if (!is_chosen(suites[i].name, argv + 2, argc - 2) || (suites[i].needs_gpu && !on_gpu()))
            continue;
        Suite *suite = suite_create(suites[i].name);
        suites[i].add_cases(suite);
        srunner_add_suite(runner, suite);
    }
    srunner_set_fork_status(runner, CK_NOFORK); /* A forked child cannot use CUDA. */
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
