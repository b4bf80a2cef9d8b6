/* Sums over a batch on the CPU: loops in the order of core/sum_order.h, or CBLAS where the build has it. */
#include "core/error.h"
#include "core/log.h"
#include "core/scalar.h"
#include "core/sum_order.h"
#include "core/widened.h"
#include "cpu/backend.h"
#include "cpu/blas.h"
#include "cpu/fma.h"

#include <string.h>

enum { STRIP = 256 };

#define T float
#define TAG f32
#include "cpu/reduce.inc"

#define T double
#define TAG f64
#include "cpu/reduce.inc"

static void sum_in_order(matrix_sum s)
{
    s = with_long_rows(s);
    int64_t lanes = lanes_of_sum(&s);
    for (int64_t row = 0; row < s.c.rows; row++) {
        for (int64_t col = 0; col < s.c.cols; col += STRIP)
            (s.c.type == CUMAT_F32 ? f32_sum_strip : f64_sum_strip)(&s, row, col, lanes);
    }
}

cumat_status cpu_sum_matrices(device *dev, const matrix_sum *s)
{
    if (dev->route != CUMAT_ROUTE_OWN && !is_16_bit(s->a.type) && !s->rows_are_apart && try_cblas_sum(s)) {
        log_route("CBLAS GEMV");
        return CUMAT_OK;
    }
    log_route("sum loop");
    sum_in_order(*s);
    return CUMAT_OK;
}

static cumat_status sum_by_chunks(device *dev, const gemm_sum *s)
{
    tiling t = tiling_of(fma_in(s->c.type), s->c.rows, s->c.cols, s->depth);
    log_route("GEMM loop over %" PRId64 " chunks of %" PRId64, t.chunks, t.chunk_depth);
    storage *partials = NULL;
    TRY(storage_allocate(&partials, dev, t.chunks * packed_bytes(s->c), true));
    matrix_sum rest = sum_of_chunks(s, &t, partials->data);
    for (int64_t i = 0, step = 0; i < s->count; i++) {
        gemm_item term = term_of(s, i);
        for (int64_t done = 0, steps = 0; done < term.shape.k; done += steps, step += steps) {
            steps = min_i64(term.shape.k - done, t.chunk_depth - step % t.chunk_depth);
            gemm_item part = some_steps(&s->form, term, done, steps);
            part.c = element_at(rest.a, step / t.chunk_depth, 0, 0);
            part.shape.ldc = s->c.cols;
            extend_chains(&s->form, &part);
        }
    }
    sum_in_order(rest);
    storage_release(partials);
    return CUMAT_OK;
}

static bool cblas_can_describe_all(const gemm_sum *s)
{
    for (int64_t i = 0; i < (s->terms ? s->count : 1); i++) {
        gemm_item term = term_of(s, i);
        if (!cblas_can_describe(&s->form, &term))
            return false;
    }
    return true;
}

/* CBLAS has no batches, so its terms add themselves to c one by one, and need no scratch memory. */
cumat_status cpu_sum_products(device *dev, const gemm_sum *s)
{
    if (is_16_bit(s->form.type))
        return is_16_bit(s->c.type) ? sum_products_through_f32(dev, s) : sum_products_widened(dev, s);
    gemm_sum joined = with_terms_joined(*s);
    gemm_shape typical = {s->c.rows, s->c.cols, s->depth / joined.count, 0, 0, 0};
    if (!prefers_cblas(dev, s->c.type, &typical) || !cblas_can_describe_all(&joined))
        return sum_by_chunks(dev, s);
    for (int64_t i = 0; i < joined.count; i++) {
        gemm_form form = form_of_term(&joined, i);
        gemm_item term = term_of(&joined, i);
        multiply_item(dev, &form, &term);
    }
    return CUMAT_OK;
}
