/* What reading and writing share. The file code is a client of the public API, and knows no back end. */
#pragma once

#include "core/error.h"

#include <cumat/cumat.h>

#include <errno.h>
#include <locale.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "the binary formats are read and written as the host's bytes");

enum {
    MAX_LINE = 1 << 28, /* Bytes. A row of ten million f64 fits. */
    MAX_WORD = 4096     /* Bytes in a key, or in a number of Kaldi's text, whose lines have no limit. */
};

/* The bracket around a public call's work on a file. Inside it the thread has the C locale and the default arithmetic,
 * and the calls that it makes
 * fail under its name. */
locale_t begin_file_work(void);
cumat_status end_file_work(locale_t callers, cumat_status status);

typedef struct {
    cumat_progress_fn report;
    void *user;
    int64_t due; /* The position of the next report. */
} progress;

cumat_status report_progress(progress *p, const char *name, int64_t done, int64_t total);

/* Someone's text, fit for a message: no control characters, and the middle cut out of a long one. */
typedef struct {
    char text[160];
} excerpt;

excerpt shown(const char *text);

/* "cannot <verb> <name>: <errno's text>". The function returns errno. */
#define io_error(verb, name) (record_io_error(verb, name) == ENOMEM ? CUMAT_OUT_OF_MEMORY : CUMAT_IO_ERROR)
int record_io_error(const char *verb, const char *name);

/* CUMAT_FILE_AUTO if it names none. */
cumat_file_format format_of_extension(const char *path);

cumat_status check_file_format(cumat_file_format format);
