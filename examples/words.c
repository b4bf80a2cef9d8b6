#include "words.h"

#include "common.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    int64_t position;
} word;

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        give_up("out of memory");
    return memory;
}

static int alphabetically(const void *x, const void *y)
{
    return strcmp(((const word *)x)->text, ((const word *)y)->text);
}

static char *read_text(const char *path, size_t *length)
{
    FILE *file = fopen(path, "r");
    char *text = NULL;
    const ssize_t bytes = file ? getdelim(&text, &(size_t){0}, '\0', file) : -1;
    if (!file || ferror(file))
        give_up("cannot read %s: %s", path, strerror(errno));
    if (bytes <= 0 || text[bytes - 1] == '\0')
        give_up("%s is empty, or is not ASCII or UTF-8 text", path);
    fclose(file);
    *length = (size_t)bytes;
    return text;
}

words read_words(const char *path)
{
    size_t length = 0;
    char *text = read_text(path, &length);
    word *sorted = allocate(length / 2 + 1, sizeof *sorted);
    words w = {.vocabulary = 1};
    for (size_t i = 0; i < length; i++) {
        text[i] = (char)(isalpha((unsigned char)text[i]) || text[i] == '\'' ? tolower(text[i]) : '\0');
        if (text[i] && (i == 0 || !text[i - 1])) {
            sorted[w.count] = (word){text + i, w.count};
            w.count++;
        }
    }
    w.training_count = w.count * 9 / 10;
    w.numbers = allocate((size_t)w.count, sizeof *w.numbers);
    qsort(sorted, (size_t)w.count, sizeof *sorted, alphabetically);
    for (int64_t first = 0, end = 0; first < w.count; first = end) {
        int64_t seen = 0;
        for (; end < w.count && alphabetically(&sorted[first], &sorted[end]) == 0; end++)
            seen += sorted[end].position < w.training_count;
        for (int64_t i = first; seen >= 2 && i < end; i++)
            w.numbers[sorted[i].position] = w.vocabulary;
        w.vocabulary += seen >= 2;
    }
    free(sorted);
    free(text);
    return w;
}
