/* GEMM on the CPU: the reference loop, or CBLAS where the build has it. */
#include "core/log.h"
#include "core/scalar.h"
#include "core/widened.h"
#include "cpu/backend.h"
#include "cpu/blas.h"
#include "cpu/fma.h"

#include <string.h>

enum { TILE_ROWS = 4, PANEL_DEPTH = 512 };

/* The most multiply-adds for which the loop beats a call to OpenBLAS 0.3.21. Its speed-up on a Zen 3 core: in f32,
 * 1.3 at 8^3 and 0.6 at 10^3; in f64, 1.7 at 4^3 and 0.8 at 6^3. */
enum { MAX_LOOP_WORK_F32 = 512, MAX_LOOP_WORK_F64 = 128 };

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

bool prefers_cblas(const device *dev, cumat_type type, const gemm_shape *s)
{
    if (dev->route == CUMAT_ROUTE_AUTO)
        return (double)s->m * (double)s->n * (double)s->k > (type == CUMAT_F32 ? MAX_LOOP_WORK_F32 : MAX_LOOP_WORK_F64);
    return dev->route == CUMAT_ROUTE_VENDOR;
}

void multiply_item(const device *dev, const gemm_form *form, const gemm_item *item)
{
    if (prefers_cblas(dev, form->type, &item->shape) && try_cblas_gemm(form, item)) {
        log_route("CBLAS");
        return;
    }
    log_route("GEMM loop");
    (form->type == CUMAT_F32 ? f32_gemm : f64_gemm)(form, item, false);
}

void extend_chains(const gemm_form *form, const gemm_item *item)
{
    (form->type == CUMAT_F32 ? f32_gemm : f64_gemm)(form, item, true);
}

cumat_status cpu_gemm(device *dev, const gemm_batch *p)
{
    if (is_16_bit(p->form.type))
        return gemm_widened(dev, p);
    for (int64_t i = 0; i < p->c.count; i++) {
        gemm_item item = {element_at(p->a, i, 0, 0), element_at(p->b, i, 0, 0), element_at(p->c, i, 0, 0), shape_of(p)};
        multiply_item(dev, &p->form, &item);
    }
    return CUMAT_OK;
}

cumat_status cpu_run_gemm_list(device *dev, const gemm_list *list)
{
    if (is_16_bit(list->form.type))
        return run_gemm_list_widened(dev, list);
    for (int64_t i = 0; i < list->count; i++)
        multiply_item(dev, &list->form, &list->items[i]);
    return CUMAT_OK;
}
