/* The GPU's routes for a sparse matrix times a dense one (SpMM), and for the sampled product (SDDMM). */
#include "cuda/planners.h"
#include "cuda/vendor/cusparse.h"
#include "kernels/sparse/launchers.h"
#include "kernels/sparse/tuning.h"

enum { CACHE_LINE = 128 };

/* Whether to copy the dense lines to aligned rows first. That pays if the kernel will read enough of them, `uses` in
 * all, and they are now unaligned or are columns. Costs are in units of one scattered read of an element. */
static bool packing_pays(line_span lines, int64_t uses)
{
    if (lines.width == 1 || (lines.element_stride == 1 && access_bytes(as_stored(lines)) == VECTOR_BYTES))
        return false;
    double gathered = (double)uses * (double)lines.width / (lines.element_stride == 1 ? SPARSE_UNALIGNED_DISCOUNT : 1);
    return gathered >
           SPARSE_PACK_LAUNCH_GATHERS + SPARSE_PACK_ELEMENT_GATHERS * (double)lines.lines * (double)lines.width;
}

/* Copies the lines to aligned rows in the workspace, and points `*lines` at the copy. */
static cumat_status pack(execution *ex, line_span *lines)
{
    const line_span from = *lines;
    const int64_t size = cumat_type_size(from.type);
    const int64_t row_bytes = round_up(from.width * size, from.width * size < CACHE_LINE ? VECTOR_BYTES : CACHE_LINE);
    const span packed = {
        take_bytes(ex, from.lines * row_bytes), from.type, 1, from.lines, from.width, 0, row_bytes / size};
    *lines = lines_of(packed, false);
    return step_copy(*ex,
                     &(copy_job){as_stored(from), from.element_stride == 1 ? CUMAT_NO_TRANS : CUMAT_TRANS, packed});
}

static int64_t value_bytes(const sparse_span *s)
{
    return s->nnz * cumat_type_size(s->type);
}

/* A transposed structure reaches its values through `source`. This gives it a copy of them in its own order. */
static cumat_status gather_values(execution *ex, sparse_span *s)
{
    void *values = take_bytes(ex, value_bytes(s));
    TRY(LAUNCH(*ex, "gather kernel", launch_gather_values(site_of(ex->dev), s, values)));
    s->value = values;
    s->source = NULL;
    return CUMAT_OK;
}

static bool gathering_pays(const spmm_job *p, int64_t per_cache_line)
{
    const int64_t width = p->c.width;
    const bool has_one_narrow_slab = width == 1 || (width > SPARSE_COLUMNS_UP_TO && width <= per_cache_line / 2);
    return p->s.source && !has_one_narrow_slab &&
           (double)p->s.nnz * (double)ceil_div(width, per_cache_line) >= SPARSE_PLACE_VALUES_FROM;
}

static cumat_status multiply_panel(execution ex, spmm_job p, bool packs, bool use_pdl)
{
    if (packs) {
        TRY(pack(&ex, &p.b));
        p.b.width = p.b.line_stride; /* The kernel may read the padding, and drops its sums. */
    }
    if (blocked_spmm_pays(ex.on, &p))
        return LAUNCH(ex, "blocked sparse product kernel", launch_blocked_spmm(site_of(ex.dev), &p));
    if (narrow_spmm_pays(ex.on, &p))
        return LAUNCH(ex, "narrow sparse product kernel", launch_narrow_spmm(site_of(ex.dev), &p));
    void *partials = take_bytes(&ex, most_pieces(&p.s) * p.c.width * cumat_type_size(p.c.type));
    return LAUNCH(ex, "sparse product kernel", launch_spmm(site_of(ex.dev), &p, partials, use_pdl));
}

/* The dense operand is multiplied a panel of its width at a time. That bounds the workspace, which holds the packed
 * lines and a sum for each piece of a long row. */
static cumat_status multiply_panels(execution ex, const void *job)
{
    spmm_job p = *(const spmm_job *)job;
    const int64_t per_cache_line = CACHE_LINE / cumat_type_size(p.c.type);
    const bool packs = packing_pays(p.b, p.s.nnz + p.s.rows);
    const bool gathers = gathering_pays(&p, per_cache_line);
    const int64_t lines = (packs ? p.b.lines : 0) + most_pieces(&p.s);
    const int64_t panel = lines > 0 ? max_i64(SPARSE_PANEL_BYTES / lines / CACHE_LINE, 1) * per_cache_line : p.c.width;
    if (gathers)
        TRY(gather_values(&ex, &p.s));
    for (int64_t first = 0; first < p.c.width; first += panel) {
        const spmm_job part = {p.alpha, p.beta, p.s, some_elements(p.b, first, panel),
                               some_elements(p.c, first, panel)};
        TRY(multiply_panel(ex, part, packs, packs || gathers));
    }
    return CUMAT_OK;
}

/* The staged kernel keeps rows of the dense matrix in shared memory. That suits few entries times a wide dense
 * matrix. */
static bool staging_pays(const spmm_job *p)
{
    const sparse_span *s = &p->s;
    return s->rows <= SPARSE_STAGED_MAX_ROWS && s->rows <= s->cols && p->c.width >= SPARSE_STAGED_FROM_WIDTH &&
           p->c.width <= INT32_MAX && s->nnz * SPARSE_STAGED_LINES_PER_ENTRY >= s->cols && s->nnz <= s->cols;
}

static cumat_status staged_spmm(execution ex, const void *job)
{
    return CUDA(launch_staged_spmm(site_of(ex.dev), job));
}

/* Points `*s` at a CSR copy of its padded rows, because cuSPARSE would multiply the padding. */
static cumat_status drop_padding(execution *ex, sparse_span *s)
{
    const sparse_span padded = *s;
    int64_t scan_bytes = 0;
    TRY(CUDA(compact_starts_bytes(s->rows, &scan_bytes)));
    s->starts = take_bytes(ex, (s->rows + 1) * (int64_t)sizeof *s->starts);
    s->col = take_bytes(ex, s->nnz * (int64_t)sizeof *s->col);
    s->value = take_bytes(ex, value_bytes(s));
    void *scan = take_bytes(ex, scan_bytes);
    TRY(LAUNCH(*ex, "scan", launch_compact_starts(site_of(ex->dev), &padded, s->starts, scan, scan_bytes)));
    return step_select_sparse(*ex, &(select_sparse_job){padded, all_lines(s->rows), *s});
}

/* cuSPARSE does not promise to leave c unread for a beta of 0, so c is cleared first. */
static cumat_status multiply_with_cusparse(execution ex, const void *job)
{
    spmm_job p = *(const spmm_job *)job;
    if (p.s.source)
        TRY(gather_values(&ex, &p.s));
    else if (!p.s.starts)
        TRY(drop_padding(&ex, &p.s));
    if (p.beta == 0) {
        TRY(step_fill(ex, &(scalar_job){0, as_stored(p.c)}));
        p.beta = 1;
    }
    return cusparse_spmm(ex, &p);
}

op_plan cuda_plan_spmm(const card *on, const spmm_job *j)
{
    if (route_of(on) == CUMAT_ROUTE_VENDOR && cusparse_can_multiply(j))
        return plan_composite(on, multiply_with_cusparse, j);
    if (staged_spmm_fits(on, j) && staging_pays(j))
        return (op_plan){"staged product kernel", .run = staged_spmm};
    return plan_composite(on, multiply_panels, j);
}

static cumat_status sddmm(execution ex, const void *job)
{
    sddmm_job p = *(const sddmm_job *)job;
    if (p.a.element_stride != 1 && packing_pays(p.a, p.pattern.nnz))
        TRY(pack(&ex, &p.a));
    if (p.b.element_stride != 1 && packing_pays(p.b, p.pattern.nnz))
        TRY(pack(&ex, &p.b));
    if (blocked_sddmm_pays(ex.on, &p))
        return LAUNCH(ex, "blocked sampled product kernel", launch_blocked_sddmm(site_of(ex.dev), &p));
    if (tiled_sddmm_pays(ex.on, &p))
        return LAUNCH(ex, "tiled sampled product kernel", launch_tiled_sddmm(site_of(ex.dev), &p));
    return LAUNCH(ex, "sampled product kernel", launch_sddmm(site_of(ex.dev), &p));
}

op_plan cuda_plan_sddmm(const card *on, const sddmm_job *j)
{
    return plan_composite(on, sddmm, j);
}
