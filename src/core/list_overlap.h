/* Whether any output among many matrices shares memory with another of them. */
#pragma once

#include "core/span.h"

#include <cumat/status.h>

/* The bytes of one non-empty matrix: `rows` runs of `width`, `stride` apart. */
typedef struct {
    uintptr_t start;
    int64_t rows, width, stride;
    int64_t item; /* With `list`, the matrix's name in a message: a[3]. */
    char list;
    bool written;
} region;

region region_of(span s, char list, int64_t item, bool written);

static inline uintptr_t end_of(const region *r)
{
    return r->start + (uintptr_t)((r->rows - 1) * r->stride + r->width);
}

/* Exact, for any strides, given that no written region overlaps itself. Reorders the regions. Beyond sorting them it
 * does less work than reading each one's elements once. */
cumat_status check_regions_disjoint(region *regions, int64_t count);
