#include "io/sink.h"

#include "core/span.h"
#include "io/number.h"

#include <float.h>

void put_bytes(sink *o, const void *bytes, size_t size)
{
    if (o->fault != CUMAT_OK)
        return;
    o->offset += (int64_t)size;
    o->fault = fwrite(bytes, 1, size, o->file) == size ? report_progress(&o->progress, o->name, o->offset, -1)
                                                       : io_error("write", o->name);
}

void put_text(sink *o, const char *text)
{
    put_bytes(o, text, strlen(text));
}

void put_integer(sink *o, int64_t x)
{
    char text[24];
    put_bytes(o, text, (size_t)snprintf(text, sizeof text, "%" PRId64, x));
}

/* The digits that any decimal survives come first, so that 0.1 stays "0.1". Otherwise, those that any value needs. */
static void put_real(sink *o, double x, bool is_f32)
{
    char text[32];
    snprintf(text, sizeof text, "%.*g", is_f32 ? FLT_DIG : DBL_DIG, x);
    const double read = strtod(text, NULL);
    if ((is_f32 ? (float)read : read) != x)
        snprintf(text, sizeof text, "%.*g", is_f32 ? FLT_DECIMAL_DIG : DBL_DECIMAL_DIG, x);
    put_text(o, text);
}

void put_element(sink *o, cumat_type type, const void *array, int64_t i)
{
    if (is_floating(type))
        put_real(o, type == CUMAT_F32 ? ((const float *)array)[i] : ((const double *)array)[i], type == CUMAT_F32);
    else
        put_integer(o, type == CUMAT_I32 ? ((const int32_t *)array)[i] : ((const int64_t *)array)[i]);
}

void put_line_end(sink *o)
{
    if (o->fault == CUMAT_OK && o->offset - o->line_start > MAX_LINE)
        o->fault =
            fail(CUMAT_INVALID_ARGUMENT, "a row passes the limit of %d bytes in a line: use a binary format", MAX_LINE);
    put_text(o, "\n");
    o->line_start = o->offset;
}

static cumat_status put_binary_piece(void *user, piece p)
{
    sink *o = user;
    put_bytes(o, p.data, (size_t)(p.length * cumat_type_size(p.type)));
    return o->fault;
}

cumat_status put_binary(sink *o, const cumat_matrix *matrix, element_order order, cumat_type type)
{
    TRY(drain_by_pieces(matrix, order, type, put_binary_piece, o));
    return o->fault;
}

typedef struct {
    sink *o;
    int64_t row_length;
    const char *between, *next_row;
} row_style;

static cumat_status put_text_piece(void *user, piece p)
{
    const row_style *style = user;
    for (int64_t i = 0; i < p.length && style->o->fault == CUMAT_OK; i++) {
        const int64_t col = (p.first + i) % style->row_length;
        if (col > 0)
            put_text(style->o, style->between);
        else if (style->next_row && p.first + i > 0)
            put_text(style->o, style->next_row);
        put_element(style->o, p.type, p.data, i);
        if (!style->next_row && col == style->row_length - 1)
            put_line_end(style->o);
    }
    return style->o->fault;
}

cumat_status put_rows(sink *o, const cumat_matrix *matrix, element_order order, const char *between,
                      const char *next_row)
{
    row_style style = {o, order == BY_ROWS ? cumat_matrix_layout(matrix).cols : 1, between, next_row};
    TRY(drain_by_pieces(matrix, order, computing_type(cumat_matrix_type(matrix)), put_text_piece, &style));
    return o->fault;
}

typedef struct {
    cumat_type type;
    const char *format;
} storage_type;

static cumat_status check_piece_fits(void *user, piece p)
{
    const storage_type *to = user;
    for (int64_t i = 0; i < p.length; i++) {
        const int64_t x = ((const int64_t *)p.data)[i];
        if (to->type == CUMAT_I32 ? x != (int32_t)x : !fits_f64(x))
            return fail(CUMAT_TYPE_MISMATCH, "element %" PRId64 " is %" PRId64 ", which the %s of %s cannot hold",
                        p.first + i, x, cumat_type_name(to->type), to->format);
    }
    return CUMAT_OK;
}

cumat_status check_fits(const cumat_matrix *matrix, cumat_type type, const char *format)
{
    if (cumat_matrix_type(matrix) != CUMAT_I64)
        return CUMAT_OK;
    return drain_by_pieces(matrix, BY_ROWS, CUMAT_I64, check_piece_fits, &(storage_type){type, format});
}

cumat_status check_small_shape(const cumat_matrix *matrix, const char *format)
{
    const cumat_layout layout = cumat_matrix_layout(matrix);
    if (layout.rows > INT32_MAX || layout.cols > INT32_MAX)
        return fail(CUMAT_SHAPE_MISMATCH, "the matrix is %" PRId64 "x%" PRId64 " but %s has sizes up to 2^31 - 1",
                    layout.rows, layout.cols, format);
    return CUMAT_OK;
}
