#include "io/common.h"

#include "core/arithmetic_mode.h"
#include "core/check.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

enum { REPORT_EVERY = 1 << 20 };

static const struct {
    const char *name;
    const char *extensions[4];
} formats[] = {
    [CUMAT_FILE_AUTO] = {"auto", {NULL}},
    [CUMAT_FILE_KALDI] = {"kaldi", {".mat", ".vec", ".smat"}},
    [CUMAT_FILE_KALDI_TEXT] = {"kaldi-text", {NULL}},
    [CUMAT_FILE_ARK] = {"ark", {".ark"}},
    [CUMAT_FILE_ARK_TEXT] = {"ark-text", {NULL}},
    [CUMAT_FILE_SCP] = {"scp", {".scp"}},
    [CUMAT_FILE_NPY] = {"npy", {".npy"}},
    [CUMAT_FILE_MTX] = {"mtx", {".mtx", ".mm"}},
    [CUMAT_FILE_LIBSVM] = {"libsvm", {".libsvm", ".svm", ".svmlight"}},
    [CUMAT_FILE_CSV] = {"csv", {".csv"}},
    [CUMAT_FILE_TSV] = {"tsv", {".tsv"}},
    [CUMAT_FILE_TXT] = {"txt", {".txt"}},
    [CUMAT_FILE_COLMAJOR] = {"colmajor", {NULL}},
};

const char *cumat_file_format_name(cumat_file_format format)
{
    return (size_t)format <= CUMAT_FILE_COLMAJOR ? formats[format].name : NULL;
}

bool cumat_file_format_has_keys(cumat_file_format format)
{
    return format == CUMAT_FILE_ARK || format == CUMAT_FILE_ARK_TEXT || format == CUMAT_FILE_SCP;
}

cumat_status check_file_format(cumat_file_format format)
{
    return check_enumerator("format", format, CUMAT_FILE_AUTO, CUMAT_FILE_COLMAJOR);
}

cumat_file_format format_of_extension(const char *path)
{
    locale_t callers = begin_file_work();
    cumat_file_format found = CUMAT_FILE_AUTO;
    const char *extension = strrchr(path, '.');
    for (cumat_file_format format = CUMAT_FILE_AUTO; extension && format <= CUMAT_FILE_COLMAJOR; format++) {
        for (const char *const *known = formats[format].extensions; *known; known++) {
            if (strcasecmp(extension, *known) == 0)
                found = format;
        }
    }
    end_file_work(callers, CUMAT_OK);
    return found;
}

/* Making the C locale allocates nothing in glibc or musl, so it cannot fail. */
locale_t begin_file_work(void)
{
    hold_call();
    begin_default_arithmetic();
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

cumat_status end_file_work(locale_t callers, cumat_status status)
{
    freelocale(uselocale(callers));
    release_call();
    return end_default_arithmetic(status);
}

cumat_status report_progress(progress *p, const char *name, int64_t done, int64_t total)
{
    if (!p->report || done < p->due)
        return CUMAT_OK;
    p->due = done + REPORT_EVERY;
    if (!p->report(p->user, done, total))
        return fail(CUMAT_IO_ERROR, "%s: stopped by the progress function", shown(name).text);
    return CUMAT_OK;
}

excerpt shown(const char *text)
{
    enum { END = sizeof(excerpt) / 2 - 2 };
    excerpt e;
    const size_t length = strlen(text);
    if (length < sizeof e.text)
        memcpy(e.text, text, length + 1);
    else
        snprintf(e.text, sizeof e.text, "%.*s...%.*s", END, text, END, text + length - END);
    for (char *c = e.text; *c; c++) {
        if (iscntrl((unsigned char)*c))
            *c = *c == '\t' ? ' ' : '?';
    }
    return e;
}

int record_io_error(const char *verb, const char *name)
{
    const int error = errno;
    record_error("cannot %s %s: %s", verb, shown(name).text, strerror(error));
    return error;
}
