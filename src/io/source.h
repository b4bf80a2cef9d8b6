/* A stream being read: bytes, words and lines, with the place for messages.
 *
 * It takes from the stream only what a parser has looked at, so an entry can be read from a pipe as soon as it is
 * complete. A failure to read looks like the end of the file, and is kept in `fault`. */
#pragma once

#include "io/buffer.h"
#include "io/common.h"

typedef struct {
    FILE *file;
    const char *name;
    int64_t size; /* -1 if unknown. */
    cumat_status fault;
    progress progress;

    buffer ahead; /* Bytes that were looked at. Those from `ahead_at` on are not yet taken. */
    size_t ahead_at;
    int64_t offset, line; /* Of the next byte. */
    bool after_cr;
    bool lines_unknown; /* Binary data has gone by, so messages give offsets. */

    buffer text;                        /* The last word or line. */
    int64_t marked_offset, marked_line; /* The start of what was last read, which messages name. */
} source;

/* Borrows the stream and the name. */
source new_source(FILE *file, const char *name);
void source_free(source *s);

cumat_status source_seek(source *s, int64_t offset);

/* The byte that many after the next, or EOF. */
int peek(source *s, size_t ahead);

/* In any letter case. */
bool text_is_at(source *s, size_t ahead, const char *text);

int take(source *s);
void skip(source *s, size_t bytes);

/* Takes white space, and marks what follows. True if it had a line end. */
bool skip_space(source *s);

/* Takes white space, and looks whether anything follows. */
bool has_more(source *s);

void skip_byte_order_mark(source *s);

static inline bool is_line_end(int c)
{
    return c == '\n' || c == '\r';
}

/* Refuses `count` items of `size` bytes if the file does not hold them. To know, it reads a pipe that far. */
cumat_status require_bytes(source *s, const char *what, int64_t count, int64_t size);

cumat_status read_bytes(source *s, const char *what, void *to, size_t bytes);

/* The next two give text that the caller may change, and that lasts until the next of them. */

/* From the next byte up to white space or one of `stops`. It may be empty. */
cumat_status read_word(source *s, const char *stops, char **word);

/* The next line that is neither blank nor starts with one of `comments`, or NULL. LF, CRLF and CR all end a line. */
cumat_status read_line(source *s, const char *comments, char **line);

/* Cuts the next word off a line, or gives NULL. */
char *next_word(char **line);

/* Cuts white space off both ends. */
char *trimmed(char *text);

/* CUMAT_BAD_FILE with the marked place, unless reading failed first. */
#define bad_file(s, ...) ((s)->fault != CUMAT_OK ? (s)->fault : fail_at(s, CUMAT_BAD_FILE, __VA_ARGS__))
#define fail_at(s, status, ...) (record_error_at(s, __VA_ARGS__), (status))
__attribute__((format(printf, 2, 3), cold)) void record_error_at(const source *s, const char *format, ...);

/* Passes a status through. If it is a failure, the message then starts with the marked place. */
static inline cumat_status blame_place(const source *s, cumat_status status)
{
    return status == CUMAT_OK ? status : fail_at(s, status, "%s", last_cause());
}
