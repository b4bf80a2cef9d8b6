/* Regions are sorted by address and split into clusters whose address ranges chain together. Separate matrices end
 * there. A cluster, typically blocks of one matrix, is drawn on a plane as wide as its outputs' row stride, where each
 * block is a rectangle. A sweep from the top then keeps, for each strip between two vertical edges, the written and the
 * read rectangle that reach lowest. */
#include "core/list_overlap.h"

#include "core/error.h"

#include <stdlib.h>

enum { MAX_PIECES_PER_RUN = 3 }; /* The end of one line of the plane, whole lines, the start of another. */

typedef struct {
    int64_t top, bottom, left, right; /* Half-open. */
    const region *source;
} rectangle;

typedef struct {
    int64_t left;
    const rectangle *written, *read;
} strip;

typedef struct {
    int64_t width;
    rectangle *rectangles;
    int64_t count;
} plane;

region region_of(span s, char list, int64_t item, bool written)
{
    int64_t size = cumat_type_size(s.type);
    region r = {(uintptr_t)s.data, s.rows, s.cols * size, s.row_stride * size, item, list, written};
    if (r.stride <= r.width) { /* No gaps: one run. */
        r.width = extent_of(s) * size;
        r.rows = 1;
    }
    return r;
}

#define COMPARE(x, y) (((x) > (y)) - ((x) < (y)))

static int by_start(const void *x, const void *y)
{
    return COMPARE(((const region *)x)->start, ((const region *)y)->start);
}

static int by_top(const void *x, const void *y)
{
    return COMPARE(((const rectangle *)x)->top, ((const rectangle *)y)->top);
}

static int by_left(const void *x, const void *y)
{
    return COMPARE(((const strip *)x)->left, ((const strip *)y)->left);
}

/* Draws `rows` runs of `width` bytes, one line of the plane apart. Only a single run can be wider than the plane. */
static void draw_runs(plane *p, const region *source, int64_t offset, int64_t width, int64_t rows)
{
    while (width > 0) {
        int64_t top = offset / p->width;
        int64_t left = offset % p->width;
        int64_t across = min_i64(width, p->width - left);
        int64_t lines = across == p->width ? width / p->width : 1;
        p->rectangles[p->count++] = (rectangle){top, top + rows * lines, left, left + across, source};
        offset += across * lines;
        width -= across * lines;
    }
}

/* A region with a stride other than the plane's has to be drawn row by row. */
static int64_t strokes_for(const plane *p, const region *r)
{
    return r->stride == p->width ? 1 : r->rows;
}

static int64_t plane_width(const region *cluster, int64_t count)
{
    int64_t width = INT64_MAX; /* If nothing has gaps, a single line will do. */
    for (const region *r = cluster; r < cluster + count; r++) {
        if (r->rows > 1 && r->written)
            return r->stride;
        if (r->rows > 1)
            width = r->stride;
    }
    return width;
}

/* Fills `strips` with the plane's distinct vertical edges, in order, and returns their number. */
static size_t cut_strips(const plane *p, strip *strips)
{
    size_t edges = 0;
    for (const rectangle *r = p->rectangles; r < p->rectangles + p->count; r++) {
        strips[edges++] = (strip){.left = r->left};
        strips[edges++] = (strip){.left = r->right};
    }
    qsort(strips, edges, sizeof *strips, by_left);
    size_t distinct = 1;
    for (size_t i = 1; i < edges; i++) {
        if (strips[i].left != strips[distinct - 1].left)
            strips[distinct++] = strips[i];
    }
    return distinct;
}

static cumat_status check_above(const rectangle *earlier, const rectangle *r)
{
    if (!earlier || earlier->bottom <= r->top)
        return CUMAT_OK;
    const region *output = r->source->written ? r->source : earlier->source;
    const region *other = r->source->written ? earlier->source : r->source;
    bool summing = other->written && other->start == output->start;
    return fail(CUMAT_OVERLAP, "%c[%" PRId64 "] overlaps %c[%" PRId64 "]%s", output->list, output->item, other->list,
                other->item, summing ? ": to sum products into one matrix, use cumat_gemm_batch_reduce" : "");
}

static cumat_status sweep(plane *p, strip *strips)
{
    size_t strip_count = cut_strips(p, strips);
    qsort(p->rectangles, (size_t)p->count, sizeof *p->rectangles, by_top);
    for (const rectangle *r = p->rectangles; r < p->rectangles + p->count; r++) {
        strip *s = bsearch(&(strip){.left = r->left}, strips, strip_count, sizeof *strips, by_left);
        for (; s->left < r->right; s++) {
            TRY(check_above(s->written, r));
            if (r->source->written) {
                TRY(check_above(s->read, r));
                s->written = r;
            } else if (!s->read || s->read->bottom < r->bottom) {
                s->read = r;
            }
        }
    }
    return CUMAT_OK;
}

static cumat_status check_cluster(const region *cluster, int64_t count)
{
    plane p = {.width = plane_width(cluster, count)};
    size_t capacity = 0;
    for (int64_t i = 0; i < count; i++)
        capacity += MAX_PIECES_PER_RUN * (size_t)strokes_for(&p, &cluster[i]);
    p.rectangles = reallocarray(NULL, capacity, sizeof *p.rectangles);
    strip *strips = reallocarray(NULL, capacity, 2 * sizeof *strips);
    cumat_status status = CUMAT_OK;
    TRY_OR_CLEAN_UP(p.rectangles && strips ? CUMAT_OK : out_of_host_memory());

    for (const region *r = cluster; r < cluster + count; r++) {
        int64_t strokes = strokes_for(&p, r);
        for (int64_t i = 0; i < strokes; i++)
            draw_runs(&p, r, (int64_t)(r->start - cluster->start) + i * r->stride, r->width, r->rows / strokes);
    }
    status = sweep(&p, strips);
done:
    free(strips);
    free(p.rectangles);
    return status;
}

/* Inputs usually lie nowhere near the outputs, and then need no sorting. Returns how many regions are left. */
static int64_t drop_distant_inputs(region *regions, int64_t count)
{
    uintptr_t low = UINTPTR_MAX;
    uintptr_t high = 0;
    for (const region *r = regions; r < regions + count; r++) {
        if (r->written && r->start < low)
            low = r->start;
        if (r->written && end_of(r) > high)
            high = end_of(r);
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        if (regions[i].start < high && end_of(&regions[i]) > low)
            regions[kept++] = regions[i];
    }
    return kept;
}

cumat_status check_regions_disjoint(region *regions, int64_t count)
{
    count = drop_distant_inputs(regions, count);
    qsort(regions, (size_t)count, sizeof *regions, by_start);
    for (int64_t first = 0, next = 0; first < count; first = next) {
        uintptr_t end = end_of(&regions[first]);
        bool written = false;
        for (; next < count && regions[next].start < end; next++) {
            written |= regions[next].written;
            if (end_of(&regions[next]) > end)
                end = end_of(&regions[next]);
        }
        if (written && next - first > 1)
            TRY(check_cluster(regions + first, next - first));
    }
    return CUMAT_OK;
}
