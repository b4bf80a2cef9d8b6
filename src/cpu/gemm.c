/* GEMM on the CPU: our own chains, or CBLAS where the build has it. */
#include "core/error.h"
#include "core/log.h"
#include "core/scalar.h"
#include "core/sum_order.h"
#include "core/widened.h"
#include "cpu/backend.h"
#include "cpu/blas.h"
#include "cpu/fma.h"

/* The most multiply-adds for which the plain loop beats a call to OpenBLAS 0.3.21, or packing. */
enum { MAX_TINY_WORK = 128 };

/* The distance to the next row and the next column of op(x). */
typedef struct {
    int64_t down, across;
} steps;

static steps steps_of(cumat_op op, int64_t row_stride)
{
    return op == CUMAT_TRANS ? (steps){1, row_stride} : (steps){row_stride, 1};
}

#define T float
#define TAG f32
#include "cpu/gemm.inc"

#define T double
#define TAG f64
#include "cpu/gemm.inc"

static bool is_tiny(const gemm_shape *s)
{
    return (double)s->m * (double)s->n * (double)s->k <= MAX_TINY_WORK;
}

bool prefers_cblas(const device *dev, const gemm_shape *s)
{
    return route_of(dev) == CUMAT_ROUTE_AUTO ? !is_tiny(s) : route_of(dev) == CUMAT_ROUTE_VENDOR;
}

static gemm_item item_of(const gemm_batch *p, int64_t i)
{
    return (gemm_item){element_at(p->a, i, 0, 0), element_at(p->b, i, 0, 0), element_at(p->c, i, 0, 0), shape_of(p)};
}

static cumat_status multiply_in_order(device *dev, const gemm_batch *p)
{
    const int64_t k = shape_of(p).k;
    const int64_t together = k <= MAX_CHAIN ? p->c.count : 1;
    for (int64_t first = 0; first < p->c.count; first += together) {
        const gemm_batch part = some_products(p, first, together);
        const gemm_sum s = terms_of_batch(&part);
        TRY(k <= MAX_CHAIN ? run_chains(dev, &s, k) : sum_by_chunks(dev, &s));
    }
    return CUMAT_OK;
}

cumat_status cpu_gemm(device *dev, const gemm_batch *p)
{
    if (is_16_bit(p->form.type))
        return gemm_widened(dev, p);
    const gemm_item first = item_of(p, 0);
    const bool uses_cblas = prefers_cblas(dev, &first.shape) && cblas_can_describe(&p->form, &first);
    log_route(uses_cblas ? "CBLAS" : "GEMM loop");
    if (!uses_cblas && !is_tiny(&first.shape))
        return multiply_in_order(dev, p);
    for (int64_t i = 0; i < p->c.count; i++) {
        const gemm_item item = item_of(p, i);
        (uses_cblas ? run_cblas_gemm : p->form.type == CUMAT_F32 ? f32_tiny_gemm : f64_tiny_gemm)(&p->form, &item);
    }
    return CUMAT_OK;
}

cumat_status cpu_run_gemm_list(device *dev, const gemm_list *list)
{
    if (is_16_bit(list->form.type))
        return run_gemm_list_widened(dev, list);
    for (int64_t i = 0; i < list->count; i++) {
        const gemm_batch p = batch_of_one(list->form, &list->items[i]);
        TRY(cpu_gemm(dev, &p));
    }
    return CUMAT_OK;
}
