/* Bytes that grow as they arrive, so that memory follows what a file holds and not what it claims. */
#pragma once

#include "core/error.h"

#include <stdlib.h>
#include <string.h>

/* Starts as all zeros, and ends with free(data). */
typedef struct {
    char *data;
    size_t size, capacity;
} buffer;

/* Makes room for `more` bytes after `size`. */
static inline cumat_status reserve(buffer *b, size_t more)
{
    if (b->data && more <= b->capacity - b->size)
        return CUMAT_OK;
    const size_t capacity = b->size + (more > b->size ? more : b->size) + 64;
    char *data = realloc(b->data, capacity);
    if (!data)
        return out_of_host_memory();
    b->data = data;
    b->capacity = capacity;
    return CUMAT_OK;
}

static inline cumat_status append(buffer *b, const void *bytes, size_t size)
{
    TRY(reserve(b, size));
    memcpy(b->data + b->size, bytes, size);
    b->size += size;
    return CUMAT_OK;
}

#define APPEND(b, type, value) append(b, &(type){value}, sizeof(type))
#define COUNT(b, type) ((int64_t)((b).size / sizeof(type)))
