/* The command line of a test program: DEVICE [SUITE...], or DEVICE --probe to only look for the device. */
#pragma once

#include "support.h"

enum { SKIPPED = 77 };

typedef struct {
    const char *name;
    void (*add_cases)(Suite *suite);
    const char *(*lacks)(void); /* Names what the suite needs from outside, if that is missing. */
} suite_entry;

/* These return the exit status. */
int run_suites(int argc, char **argv, const suite_entry *suites, int count);
int without_device(void);
