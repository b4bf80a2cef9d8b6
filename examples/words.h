/* A text as numbered words. A word is a run of letters and apostrophes, in lower case. */
#pragma once

#include <stdint.h>

typedef struct {
    int32_t *numbers; /* The caller frees them. */
    int64_t count, training_count;
    int32_t vocabulary;
} words;

/* The first 90% are for training. Words seen twice there are numbered from 1, and all others are 0. */
words read_words(const char *path);
