/* Runs the suites that the command line names, on the device that it names. */
#include "support/runner.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static suite_entry *suites;

void register_suite(suite_entry *entry)
{
    suite_entry **end = &suites;
    while (*end)
        end = &(*end)->next;
    *end = entry;
}

const char *missing_gpu(void)
{
    return on_gpu() ? NULL : "a GPU";
}

static bool is_chosen(const char *name, char **names, int count)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(names[i], name) == 0)
            return true;
    }
    return count == 0;
}

int without_device(void)
{
    const char *setting = getenv("CUMAT_REQUIRE_GPU");
    bool required = setting && strcmp(setting, "1") == 0;
    printf("%s: %s\n", required ? "failed, as CUMAT_REQUIRE_GPU is 1" : "skipped", cumat_last_error());
    return required ? EXIT_FAILURE : SKIPPED;
}

/* Check knows no skips, so skip_test() ends a test as a failure with a message that says otherwise. */
static int report_skips(SRunner *runner)
{
    TestResult **failures = srunner_failures(runner);
    int skipped = 0;
    for (int i = 0; i < srunner_ntests_failed(runner); i++) {
        if (strncmp(tr_msg(failures[i]), SKIP_MARK, strlen(SKIP_MARK)) == 0) {
            printf("%s, in \"%s\"\n", tr_msg(failures[i]), tr_tcname(failures[i]));
            skipped++;
        }
    }
    free((void *)failures);
    return skipped;
}

int run_suites(int argc, char **argv)
{
    if (argc < 2) {
        fprintf(stderr, "usage: %s DEVICE [SUITE... | --list | --probe]\n", argv[0]);
        return EXIT_FAILURE;
    }
    device_name = argv[1];
    cumat_context *probe = NULL;
    if (cumat_context_create(&probe, device_name) == CUMAT_NO_DEVICE)
        return without_device();
    cumat_context_destroy(probe);
    if (argc == 3 && strcmp(argv[2], "--probe") == 0)
        return EXIT_SUCCESS;
    if (argc == 3 && strcmp(argv[2], "--list") == 0) {
        for (const suite_entry *entry = suites; entry; entry = entry->next)
            puts(entry->name);
        return EXIT_SUCCESS;
    }

    bool any_chosen = false;
    SRunner *runner = srunner_create(NULL);
    for (const suite_entry *entry = suites; entry; entry = entry->next) {
        if (!is_chosen(entry->name, argv + 2, argc - 2))
            continue;
        any_chosen = true;
        const char *missing = entry->missing ? entry->missing() : NULL;
        if (missing) {
            printf("skipped: %s needs %s\n", entry->name, missing);
            continue;
        }
        Suite *suite = suite_create(entry->name);
        entry->add_cases(suite);
        srunner_add_suite(runner, suite);
    }
    srunner_set_fork_status(runner, CK_NOFORK); /* A forked child cannot use CUDA. */
    srunner_run_all(runner, CK_SILENT);
    const int skipped = report_skips(runner);
    const int failed = srunner_ntests_failed(runner) - skipped;
    const int passed = srunner_ntests_run(runner) - skipped - failed;
    if (failed > 0)
        srunner_print(runner, CK_ENV);
    srunner_free(runner);
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    if (passed + failed == 0 && any_chosen)
        return SKIPPED;
    return passed > 0 && failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
