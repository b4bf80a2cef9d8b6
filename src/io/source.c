#include "io/source.h"

#include "core/span.h"

#include <ctype.h>
#include <stdarg.h>
#include <sys/stat.h>

/* How much is read between two reports of progress. */
enum { STRIDE = 1 << 22 };

source new_source(FILE *file, const char *name)
{
    struct stat facts;
    const bool has_size = fileno(file) >= 0 && fstat(fileno(file), &facts) == 0 && S_ISREG(facts.st_mode);
    const int64_t size = has_size ? facts.st_size - ftello(file) : -1;
    return (source){.file = file, .name = name, .size = size, .line = 1, .marked_line = 1};
}

void source_free(source *s)
{
    free(s->ahead.data);
    free(s->text.data);
}

static void mark(source *s)
{
    s->marked_offset = s->offset;
    s->marked_line = s->line;
}

cumat_status source_seek(source *s, int64_t offset)
{
    if (fseeko(s->file, offset, SEEK_SET) != 0)
        return io_error("seek in", s->name);
    s->ahead.size = s->ahead_at = 0;
    s->offset = offset;
    s->line = 1;
    s->lines_unknown = offset > 0;
    mark(s);
    return CUMAT_OK;
}

static void note_end(source *s)
{
    if (s->fault == CUMAT_OK && ferror(s->file))
        s->fault = io_error("read", s->name);
}

static int fetch(source *s)
{
    const int c = s->fault == CUMAT_OK ? getc_unlocked(s->file) : EOF;
    if (c == EOF)
        note_end(s);
    return c;
}

static size_t waiting(const source *s)
{
    return s->ahead.size - s->ahead_at;
}

static void drop_waiting(source *s, size_t bytes)
{
    s->ahead_at += bytes;
    if (waiting(s) == 0)
        s->ahead.size = s->ahead_at = 0;
}

int peek(source *s, size_t ahead)
{
    while (waiting(s) <= ahead) {
        const int c = fetch(s);
        if (c == EOF)
            return EOF;
        s->fault = APPEND(&s->ahead, char, (char)c);
    }
    return (unsigned char)s->ahead.data[s->ahead_at + ahead];
}

bool text_is_at(source *s, size_t ahead, const char *text)
{
    size_t i = 0;
    while (text[i] && tolower(peek(s, ahead + i)) == tolower((unsigned char)text[i]))
        i++;
    return text[i] == '\0';
}

int take(source *s)
{
    int c = 0;
    if (waiting(s) > 0) {
        c = (unsigned char)s->ahead.data[s->ahead_at];
        drop_waiting(s, 1);
    } else {
        c = fetch(s);
    }
    s->offset += c != EOF;
    s->line += c == '\r' || (c == '\n' && !s->after_cr);
    s->after_cr = c == '\r';
    return c;
}

void skip(source *s, size_t bytes)
{
    while (bytes-- > 0)
        take(s);
}

bool skip_space(source *s)
{
    bool ended_line = false;
    while (isspace(peek(s, 0)))
        ended_line |= is_line_end(take(s));
    mark(s);
    return ended_line;
}

bool has_more(source *s)
{
    skip_space(s);
    return peek(s, 0) != EOF;
}

void skip_byte_order_mark(source *s)
{
    if (text_is_at(s, 0, "\xEF\xBB\xBF"))
        skip(s, 3);
}

static cumat_status report(source *s)
{
    if (s->fault == CUMAT_OK)
        s->fault = report_progress(&s->progress, s->name, s->offset, s->size);
    return s->fault;
}

static cumat_status read_ahead(source *s, size_t bytes)
{
    for (size_t got = 1; got > 0 && waiting(s) < bytes; s->ahead.size += got) {
        const size_t wanted = (size_t)min_i64((int64_t)(bytes - waiting(s)), STRIDE);
        TRY(reserve(&s->ahead, wanted));
        TRY(report_progress(&s->progress, s->name, s->offset + (int64_t)waiting(s), -1));
        got = fread(s->ahead.data + s->ahead.size, 1, wanted, s->file);
    }
    note_end(s);
    return s->fault;
}

cumat_status require_bytes(source *s, const char *what, int64_t count, int64_t size)
{
    int64_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes))
        return bad_file(s, "%s would take more than 2^63 bytes", what);
    if (s->size < 0)
        TRY(read_ahead(s, (size_t)bytes));
    const int64_t left = s->size < 0 ? (int64_t)waiting(s) : s->size - s->offset;
    if (bytes > left)
        return bad_file(s, "%s would take %" PRId64 " bytes but only %" PRId64 " are left: the file is cut short", what,
                        bytes, left);
    return CUMAT_OK;
}

cumat_status read_bytes(source *s, const char *what, void *to, size_t bytes)
{
    s->lines_unknown = true;
    mark(s);
    for (size_t done = 0, got = 0; done < bytes; done += got) {
        TRY(report(s));
        const size_t wanted = (size_t)min_i64((int64_t)(bytes - done), STRIDE);
        if (waiting(s) > 0) {
            got = (size_t)min_i64((int64_t)wanted, (int64_t)waiting(s));
            memcpy((char *)to + done, s->ahead.data + s->ahead_at, got);
            drop_waiting(s, got);
        } else {
            got = fread((char *)to + done, 1, wanted, s->file);
        }
        if (got == 0) {
            note_end(s);
            return bad_file(s, "the file ends within %s", what);
        }
        s->offset += (int64_t)got;
    }
    return CUMAT_OK;
}

static cumat_status keep_byte(source *s, int c, const char *what, size_t limit)
{
    if (c == '\0')
        return bad_file(s, "a NUL byte stands where text should be");
    if (s->text.size == limit)
        return bad_file(s, "%s is longer than the limit of %zu bytes", what, limit);
    return APPEND(&s->text, char, (char)c);
}

static cumat_status finish_text(source *s, char **text)
{
    TRY(APPEND(&s->text, char, '\0'));
    *text = s->text.data;
    return report(s);
}

cumat_status read_word(source *s, const char *stops, char **word)
{
    mark(s);
    s->text.size = 0;
    for (int c = peek(s, 0); c != EOF && !isspace(c) && (c == '\0' || !strchr(stops, c)); c = peek(s, 0))
        TRY(keep_byte(s, take(s), "a word", MAX_WORD));
    return finish_text(s, word);
}

static const char *after_space(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

cumat_status read_line(source *s, const char *comments, char **line)
{
    for (int c = 0; c != EOF;) {
        const int64_t number = s->line;
        s->text.size = 0;
        for (c = take(s); c != EOF && !is_line_end(c); c = take(s)) {
            s->marked_line = number;
            TRY(keep_byte(s, c, "the line", MAX_LINE));
        }
        TRY(finish_text(s, line));
        if (!strchr(comments, *after_space(*line))) /* It finds a blank line's NUL too. */
            return CUMAT_OK;
    }
    *line = NULL;
    return CUMAT_OK;
}

char *next_word(char **line)
{
    char *word = (char *)after_space(*line);
    char *end = word;
    while (*end && !isspace((unsigned char)*end))
        end++;
    *line = *end ? end + 1 : end;
    *end = '\0';
    return *word ? word : NULL;
}

char *trimmed(char *text)
{
    text = (char *)after_space(text);
    for (size_t length = strlen(text); length > 0 && isspace((unsigned char)text[length - 1]); length--)
        text[length - 1] = '\0';
    return text;
}

void record_error_at(const source *s, const char *format, ...)
{
    char cause[MAX_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    record_error("%s, %s %" PRId64 ": %s", shown(s->name).text, s->lines_unknown ? "offset" : "line",
                 s->lines_unknown ? s->marked_offset : s->marked_line, cause);
}
