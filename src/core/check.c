#include "core/check.h"

#include "core/log.h"
#include "core/overlap.h"

/* No machine comes near this, and it leaves the overlap test room to add extents without overflow. */
#define MAX_BYTES (INT64_C(1) << 60)

cumat_status check_plain(const char *name, const cumat_matrix *matrix)
{
    TRY(check_operand(name, matrix));
    if (matrix->layout.count != 1)
        return fail(CUMAT_SHAPE_MISMATCH, "%s has count %" PRId64 ", not 1", name, matrix->layout.count);
    return CUMAT_OK;
}

cumat_status check_small_size(const char *name, int64_t size)
{
    if (size < 0 || size > INT32_MAX)
        return fail(CUMAT_INVALID_ARGUMENT, "%s is %" PRId64 " but must be from 0 to 2^31 - 1", name, size);
    return CUMAT_OK;
}

cumat_status check_enumerator(const char *name, int64_t value, int first, int last)
{
    if (value < first || value > last)
        return fail(CUMAT_INVALID_ARGUMENT, "%s is %d, which is none of its enumerators", name, (int)value);
    return CUMAT_OK;
}

cumat_status check_op(const char *name, cumat_op op)
{
    return check_enumerator(name, op, CUMAT_NO_TRANS, CUMAT_TRANS);
}

cumat_status check_type(cumat_type type)
{
    TRY(check_enumerator("type", type, CUMAT_F32, CUMAT_I64));
    if (type == CUMAT_F16 || type == CUMAT_BF16)
        return fail(CUMAT_UNSUPPORTED, "type is %s, which this version does not have", cumat_type_name(type));
    return CUMAT_OK;
}

/* x * y for non-negative factors, or just past MAX_BYTES if it is more. */
static int64_t capped_product(int64_t x, int64_t y)
{
    int64_t product = 0;
    return __builtin_mul_overflow(x, y, &product) || product > MAX_BYTES ? MAX_BYTES + 1 : product;
}

cumat_status check_sizes(cumat_type type, int64_t count, int64_t rows, int64_t cols)
{
    const char *const names[] = {"count", "rows", "cols"};
    const int64_t sizes[] = {count, rows, cols};
    int64_t bytes = cumat_type_size(type);
    for (int i = 0; i < 3; i++) {
        if (sizes[i] < 0)
            return fail(CUMAT_INVALID_ARGUMENT, "%s is %" PRId64 ", which is negative", names[i], sizes[i]);
        bytes = capped_product(bytes, max_i64(sizes[i], 1));
    }
    if (bytes > MAX_BYTES)
        return fail(CUMAT_INVALID_ARGUMENT,
                    "count %" PRId64 ", rows %" PRId64 " and cols %" PRId64 " overflow the limit of 2^60 bytes", count,
                    rows, cols);
    return CUMAT_OK;
}

cumat_status check_layout(cumat_type type, cumat_layout layout)
{
    TRY(check_sizes(type, layout.count, layout.rows, layout.cols));
    span s = make_span(NULL, type, layout);
    if (is_empty(s))
        return CUMAT_OK;
    if (s.batch_stride < 0)
        return fail(CUMAT_INVALID_ARGUMENT, "batch_stride is %" PRId64 ", which is negative", s.batch_stride);
    if (s.row_stride < 0)
        return fail(CUMAT_INVALID_ARGUMENT, "row_stride is %" PRId64 ", which is negative", s.row_stride);
    int64_t extent = capped_product(s.count - 1, s.batch_stride) + capped_product(s.rows - 1, s.row_stride) + s.cols;
    if (capped_product(extent, cumat_type_size(type)) > MAX_BYTES)
        return fail(CUMAT_INVALID_ARGUMENT,
                    "batch_stride %" PRId64 " and row_stride %" PRId64 " overflow the limit of 2^60 bytes for %s",
                    s.batch_stride, s.row_stride, describe(s).text);
    return CUMAT_OK;
}

cumat_status check_floating(const char *name, const cumat_matrix *matrix)
{
    if (!is_floating(matrix->type))
        return fail(CUMAT_TYPE_MISMATCH, "%s is %s but must be f32 or f64", name, cumat_type_name(matrix->type));
    return CUMAT_OK;
}

cumat_status check_same_context(const char *name, const cumat_context *context, const char *other_name,
                                const cumat_context *other)
{
    if (context != other)
        return fail(CUMAT_INVALID_ARGUMENT, "%s (on %s) and %s (on %s) belong to different contexts", name,
                    context->dev->info.device, other_name, other->dev->info.device);
    return CUMAT_OK;
}

cumat_status check_alike(const char *name, const cumat_matrix *matrix, const char *other_name,
                         const cumat_matrix *other)
{
    TRY(check_same_context(name, matrix->context, other_name, other->context));
    if (matrix->type != other->type)
        return fail(CUMAT_TYPE_MISMATCH, "%s is %s but %s is %s", name, cumat_type_name(matrix->type), other_name,
                    cumat_type_name(other->type));
    return CUMAT_OK;
}

cumat_status check_same_items(const cumat_matrix *a, const cumat_matrix *c)
{
    TRY(check_operand("a", a));
    TRY(check_operand("c", c));
    TRY(check_alike("a", a, "c", c));
    TRY(check_floating("c", c));
    if (a->layout.rows != c->layout.rows || a->layout.cols != c->layout.cols)
        return fail(CUMAT_SHAPE_MISMATCH, "a is %" PRId64 "x%" PRId64 " but c is %" PRId64 "x%" PRId64, a->layout.rows,
                    a->layout.cols, c->layout.rows, c->layout.cols);
    return CUMAT_OK;
}

cumat_status check_serves(const char *name, span input, span c)
{
    bool shared = input.count == 1 || (!is_empty(input) && input.batch_stride == 0);
    if (!shared && input.count != c.count)
        return fail(CUMAT_SHAPE_MISMATCH, "%s has count %" PRId64 " but c has count %" PRId64, name, input.count,
                    c.count);
    return CUMAT_OK;
}

cumat_status check_writable(const char *name, span output)
{
    if (overlaps_itself(output))
        return fail(CUMAT_OVERLAP, "%s (%s, batch_stride %" PRId64 ", row_stride %" PRId64 ") overlaps itself", name,
                    describe(output).text, output.batch_stride, output.row_stride);
    return CUMAT_OK;
}

cumat_status check_disjoint(const char *name, span input, span c)
{
    if (may_overlap(input, c))
        return fail(CUMAT_OVERLAP, "c (%s at %p) overlaps %s (%s at %p)", describe(c).text, c.data, name,
                    describe(input).text, input.data);
    return CUMAT_OK;
}
