/* The map, softmax and selection through copies in the workspace. */
#include "runtime/mixed_types.h"

#include "runtime/chunks.h"

/* The operand from a chunk's first element on. As in any map, an axis of length 1 has the stride 0. */
static strided from_chunk(strided s, cumat_type type, chunk at)
{
    if (!s.data)
        return s;
    const int64_t offset = at.item * s.batch_stride + at.row * s.row_stride + at.col * s.col_stride;
    return (strided){(char *)s.data + offset * cumat_type_size(type), at.count > 1 ? s.batch_stride : 0,
                     at.rows > 1 ? s.row_stride : 0, s.col_stride};
}

static bool is_transposed(strided s)
{
    return s.col_stride > 1;
}

/* A chunk of an operand as it lies in memory. Along an axis on which it repeats, it has only one element. */
static span stored_chunk(strided s, cumat_type type, chunk at)
{
    const int64_t count = s.batch_stride == 0 ? 1 : at.count;
    const int64_t rows = s.row_stride == 0 ? 1 : at.rows;
    const int64_t cols = s.col_stride == 0 ? 1 : at.cols;
    return make_span(s.data, type,
                     is_transposed(s) ? (cumat_layout){count, cols, rows, s.batch_stride, s.col_stride}
                                      : (cumat_layout){count, rows, cols, s.batch_stride, s.row_stride});
}

/* Points `*s` at a copy in the workspace, which lies and repeats as the original does but has no gaps. */
static cumat_status widen_operand(execution *ex, strided *s, cumat_type type, chunk at, bool is_read)
{
    if (!s->data || !is_16_bit(type))
        return CUMAT_OK;
    span copy = stored_chunk(*s, type, at);
    TRY(widen(ex, &copy, is_read));
    *s = is_transposed(*s) ? (strided){copy.data, copy.batch_stride, s->row_stride, copy.cols}
                           : (strided){copy.data, copy.batch_stride, s->row_stride ? copy.cols : 0, s->col_stride};
    return CUMAT_OK;
}

/* Points x[0] at its product with the factor, in the workspace. */
static cumat_status apply_factor(execution *ex, map_job *job, device_scalar factor, chunk at)
{
    const span room = take_like(ex, (span){.count = at.count, .rows = at.rows, .cols = at.cols}, job->type);
    const strided product = {room.data, room.batch_stride, at.rows > 1 ? at.cols : 0, 1};
    const map_job scaling = {SCALED,  job->type,   at.count,  at.rows,
                             at.cols, {job->x[0]}, {product}, .on_device = {factor}};
    job->x[0] = product;
    return step_map(*ex, &scaling);
}

static cumat_status map_chunk(execution ex, const mixed_map_job *given, chunk at)
{
    map_job job = given->map;
    job.count = at.count;
    job.rows = at.rows;
    job.cols = at.cols;
    for (int i = 0; i < MAX_INPUTS; i++) {
        job.x[i] = from_chunk(job.x[i], given->x_types[i], at);
        TRY(widen_operand(&ex, &job.x[i], given->x_types[i], at, true));
    }
    span outputs[MAX_OUTPUTS];
    for (int i = 0; i < MAX_OUTPUTS; i++) {
        job.y[i] = from_chunk(job.y[i], given->y_types[i], at);
        outputs[i] = stored_chunk(job.y[i], given->y_types[i], at);
        TRY(widen_operand(&ex, &job.y[i], given->y_types[i], at, false));
    }
    TRY(given->factor.data ? apply_factor(&ex, &job, given->factor, at) : CUMAT_OK);
    TRY(step_map(ex, &job));
    for (int i = 0; i < MAX_OUTPUTS; i++)
        TRY(outputs[i].data ? narrow(ex, stored_chunk(job.y[i], job.type, at), outputs[i]) : CUMAT_OK);
    if (!given->copy.data)
        return CUMAT_OK;
    const span copy = stored_chunk(from_chunk(given->copy, given->copy_type, at), given->copy_type, at);
    return step_copy(ex, &(copy_job){stored_chunk(job.y[0], job.type, at), CUMAT_NO_TRANS, copy});
}

/* A random number depends on its position in the map that draws it, so such a map cannot be cut. */
cumat_status map_through_copies(execution ex, const void *job)
{
    const mixed_map_job *given = job;
    const span whole = {.count = given->map.count, .rows = given->map.rows, .cols = given->map.cols};
    if (is_plain_map(given) || is_empty(whole))
        return step_map(ex, &given->map);
    const chunk_unit unit = given->map.generator ? WHOLE_BATCH : WHOLE_ELEMENTS;
    for (chunk at = first_chunk(whole, unit); at.count > 0; at = next_chunk(whole, at))
        TRY(map_chunk(ex, given, at));
    return CUMAT_OK;
}

static cumat_status softmax_chunk(execution ex, const softmax_job *given, chunk at)
{
    softmax_job job = *given;
    job.a = chunk_of(given->a, at);
    TRY(widen(&ex, &job.a, true));
    job.gradient = IS_BACKWARD(job.kind) ? chunk_of(given->gradient, at) : job.a;
    TRY(widen(&ex, &job.gradient, true));
    job.a = serving(job.a, at.count);
    job.gradient = serving(job.gradient, at.count);
    if (job.kind == CROSS_ENTROPY) {
        job.labels = indices_of_chunk(given->labels, at, at.row, at.rows);
        job.row_totals += (at.item * given->a.rows + at.row) * ROW_TOTALS;
    }
    const span c = given->c.data ? chunk_of(given->c, at) : packed_like(job.a, NULL);
    job.c = c;
    TRY(widen(&ex, &job.c, false));
    TRY(step_softmax(ex, &job));
    return narrow(ex, job.c, c);
}

cumat_status softmax_through_copies(execution ex, const void *job)
{
    const softmax_job *given = job;
    for (chunk at = first_chunk(given->a, WHOLE_ROWS); at.count > 0; at = next_chunk(given->a, at))
        TRY(softmax_chunk(ex, given, at));
    return CUMAT_OK;
}

/* Selects in the table's type, and converts only what was selected. */
static cumat_status select_chunk(execution ex, const mixed_select_job *given, chunk at)
{
    const span c = chunk_of(given->c, at);
    const bool by_columns = given->by_columns;
    const span selected = take_like(&ex, c, given->table.type);
    const line_span lines = lines_of(selected, by_columns);
    line_span table = some_elements(given->table, by_columns ? at.row : at.col, lines.width);
    table.data = line_start(table, at.item, 0);
    table.count = table.batch_stride == 0 ? 1 : at.count;
    const index_list list = indices_of_chunk(given->list, at, by_columns ? at.col : at.row, lines.lines);
    TRY(step_select(ex, &(select_job){table, lines, list}));
    return step_copy(ex, &(copy_job){selected, CUMAT_NO_TRANS, c});
}

cumat_status mixed_select(execution ex, const void *job)
{
    const mixed_select_job *given = job;
    for (chunk at = first_chunk(given->c, WHOLE_ELEMENTS); at.count > 0; at = next_chunk(given->c, at))
        TRY(select_chunk(ex, given, at));
    return CUMAT_OK;
}
