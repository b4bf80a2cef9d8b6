#include "command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

bool complain(const char *format, ...)
{
    clear_progress();
    fflush(stdout);
    va_list values;
    va_start(values, format);
    fputs("cumat: ", stderr);
    vfprintf(stderr, format, values);
    fputs("\n", stderr);
    va_end(values);
    return false;
}

const char *last_cause(void)
{
    return strchr(cumat_last_error(), ' ') + 1;
}

bool succeeds(cumat_status status)
{
    if (status != CUMAT_OK && !was_signalled())
        complain("%s", last_cause());
    return status == CUMAT_OK;
}

bool open_input(cumat_reader **out, const char *path, const cumat_read_options *options)
{
    cumat_context *cpu = NULL;
    const bool opened =
        succeeds(cumat_context_create(&cpu, "cpu")) &&
        succeeds(strcmp(path, "-") == 0 ? cumat_reader_from_stream(out, cpu, stdin, "standard input", options)
                                        : cumat_reader_open(out, cpu, path, options));
    cumat_context_destroy(cpu);
    return opened && succeeds(cumat_reader_set_progress(*out, show_progress, "read"));
}

bool read_entry(cumat_reader *reader, const char *key, cumat_entry *out, bool *found)
{
    return succeeds(key ? cumat_reader_find(reader, key, out, found) : cumat_reader_next(reader, out, found)) &&
           !was_signalled();
}

bool complain_of_no_entry(const char *path, const char *key)
{
    path = strcmp(path, "-") == 0 ? "standard input" : path;
    return key ? complain("%s has no key \"%s\"", path, key) : complain("%s holds no matrix", path);
}

int main(int argc, char **argv)
{
    const arguments a = parse_arguments(argc, argv);
    catch_signals();
    bool ok = strcmp(a.command, "devices") == 0 ? list_devices()
              : strcmp(a.command, "info") == 0  ? describe_files(&a)
                                                : convert_file(&a);
    clear_progress();
    end_if_signalled();
    if (ok && (fflush(stdout) != 0 || ferror(stdout)))
        ok = complain("cannot write standard output: %s", strerror(errno));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
