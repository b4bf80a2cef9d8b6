/* The cumat command. A function that returns false has said why on stderr. */
#pragma once

#include <cumat/cumat.h>

typedef struct {
    const char *command;
    char **files;
    int file_count;
    const char *key, *labels;
    cumat_read_options reading;
    cumat_file_format to;
} arguments;

/* arguments.c. Exits after --help and --version, and with status 2 after a mistake. */
arguments parse_arguments(int argc, char **argv);

/* main.c */

/* Prints a line on stderr, and returns false. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);
bool succeeds(cumat_status status);

/* The library's message without the name of its call, which means nothing to the command's user. */
const char *last_cause(void);

/* "-" is standard input. Its matrices are made on the CPU. */
bool open_input(cumat_reader **out, const char *path, const cumat_read_options *options);

/* The next entry, or the next with this key unless that is NULL. */
bool read_entry(cumat_reader *reader, const char *key, cumat_entry *out, bool *found);

bool complain_of_no_entry(const char *path, const char *key);

/* progress.c */

/* From here on a signal that would end the process stops the work instead, so that no partial file is left. */
void catch_signals(void);
bool was_signalled(void);
void end_if_signalled(void);

/* A cumat_progress_fn whose `user` is a verb. Once the work has taken a while, it keeps a line on a terminal. */
bool show_progress(void *verb, int64_t done, int64_t total);
void clear_progress(void);

/* The commands. */

bool list_devices(void);
bool describe_files(const arguments *a);
bool convert_file(const arguments *a);
