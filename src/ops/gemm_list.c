/* GEMM over lists of handles. A list whose items turn out to be evenly spaced, as a convolution's column blocks are,
 * runs as a strided batch and needs no table. */
#include "core/check.h"
#include "core/list_overlap.h"
#include "core/log.h"
#include "core/overlap.h"
#include "ops/gemm.h"

#include <cumat/gemm.h>

#include <stdlib.h>

enum { A, B, C, OPERANDS };

/* The caller's arguments. */
typedef struct {
    int64_t count;
    cumat_matrix *const *lists[OPERANDS];
    cumat_op op_a, op_b;
} request;

struct cumat_gemm_list {
    cumat_context *context; /* NULL for a list of no items. */
    int64_t count;
    storage **memories;
    int64_t memory_count;

    bool evenly_spaced;
    gemm_batch batch; /* If evenly spaced. */

    /* If not. Items with k = 0 follow the products in their array, and those with an empty output are left out. */
    gemm_list products;
    int64_t empty_sums;
};

static cumat_status check_item(const request *r, int64_t i)
{
    const cumat_matrix *a = r->lists[A][i];
    const cumat_matrix *b = r->lists[B][i];
    const cumat_matrix *c = r->lists[C][i];
    TRY(check_product(a, r->op_a, b, r->op_b, c));
    TRY(check_single_product(a, b, c));
    TRY(check_alike("c", c, "c[0]", r->lists[C][0]));
    return check_writable("c", span_of(c));
}

static cumat_status check_items(const request *r)
{
    if (r->count < 0)
        return fail(CUMAT_INVALID_ARGUMENT, "count is %" PRId64 ", which is negative", r->count);
    TRY(check_op("op_a", r->op_a));
    TRY(check_op("op_b", r->op_b));
    if (r->count == 0)
        return CUMAT_OK;
    TRY(check_not_null("a", r->lists[A]));
    TRY(check_not_null("b", r->lists[B]));
    TRY(check_not_null("c", r->lists[C]));
    for (int64_t i = 0; i < r->count; i++) {
        cumat_status status = check_item(r, i);
        if (status != CUMAT_OK) {
            blame_item(i);
            return status;
        }
    }
    return CUMAT_OK;
}

static cumat_status check_lists_disjoint(const request *r)
{
    region *regions = reallocarray(NULL, (size_t)r->count, OPERANDS * sizeof *regions);
    if (!regions)
        return out_of_host_memory();
    int64_t used = 0;
    for (int operand = A; operand < OPERANDS; operand++) {
        for (int64_t i = 0; i < r->count; i++) {
            span s = span_of(r->lists[operand][i]);
            if (!is_empty(s))
                regions[used++] = region_of(s, "abc"[operand], i, operand == C);
        }
    }
    cumat_status status = check_regions_disjoint(regions, used);
    free(regions);
    return status;
}

/* Describes the matrices as one batch, if they are one. Views of different storages never count: their spacing is the
 * allocator's, and a route that depended on it could change from run to run. */
static bool gather_batch(span *out, cumat_matrix *const *matrices, int64_t count)
{
    span first = span_of(matrices[0]);
    if (is_empty(first))
        return false;
    int64_t step = 0;
    for (int64_t i = 1; i < count; i++) {
        span s = span_of(matrices[i]);
        if (matrices[i]->memory != matrices[0]->memory || s.rows != first.rows || s.cols != first.cols ||
            s.row_stride != first.row_stride)
            return false;
        int64_t gap = (char *)s.data - (char *)matrices[i - 1]->data;
        if (gap < 0 || (i > 1 && gap != step))
            return false;
        step = gap;
    }
    *out = first;
    out->count = count;
    out->batch_stride = step / cumat_type_size(first.type);
    return true;
}

/* A batch that may overlap is left to the exact test, which can also name the items. */
static bool gather_batches(gemm_batch *p, const request *r)
{
    return gather_batch(&p->a, r->lists[A], r->count) && gather_batch(&p->b, r->lists[B], r->count) &&
           gather_batch(&p->c, r->lists[C], r->count) && !overlaps_itself(p->c) && !may_overlap(p->a, p->c) &&
           !may_overlap(p->b, p->c);
}

static cumat_status gather_items(cumat_gemm_list *list, const request *r)
{
    gemm_item *items = reallocarray(NULL, (size_t)r->count, sizeof *items);
    if (!items)
        return out_of_host_memory();
    list->products.items = items;
    for (int64_t i = 0; i < r->count; i++) {
        gemm_batch p = {list->products.form, span_of(r->lists[A][i]), span_of(r->lists[B][i]), span_of(r->lists[C][i])};
        if (is_empty(p.c))
            continue;
        gemm_item item = {p.a.data, p.b.data, p.c.data, shape_of(&p)};
        gemm_item *end = &items[list->products.count + list->empty_sums];
        *end = item;
        if (item.shape.k == 0) {
            list->empty_sums++;
        } else {
            *end = items[list->products.count];
            items[list->products.count++] = item;
        }
    }
    return CUMAT_OK;
}

static cumat_status retain_memories(cumat_gemm_list *list, const request *r)
{
    int64_t count = list->evenly_spaced ? 1 : r->count;
    list->memories = reallocarray(NULL, (size_t)count, OPERANDS * sizeof(storage *));
    if (!list->memories)
        return out_of_host_memory();
    for (int operand = A; operand < OPERANDS; operand++) {
        for (int64_t i = 0; i < count; i++) {
            storage *memory = r->lists[operand][i]->memory;
            if (i == 0 || memory != r->lists[operand][i - 1]->memory)
                list->memories[list->memory_count++] = storage_retain(memory);
        }
    }
    return CUMAT_OK;
}

/* Fills a zeroed list. The caller clears it, whatever the outcome. */
static cumat_status prepare(cumat_gemm_list *list, const request *r)
{
    TRY(check_items(r));
    if (r->count == 0)
        return CUMAT_OK;
    const cumat_matrix *first = r->lists[C][0];
    list->context = context_retain(first->context);
    list->count = r->count;
    list->products.form = (gemm_form){.type = first->type, .op_a = r->op_a, .op_b = r->op_b};
    list->evenly_spaced = gather_batches(&list->batch, r);
    TRY(retain_memories(list, r));
    if (list->evenly_spaced)
        return CUMAT_OK;

    TRY(check_lists_disjoint(r));
    TRY(gather_items(list, r));
    if (list->products.count == 0)
        return CUMAT_OK;
    device *dev = device_of(first);
    TRY(enter(list->context));
    return leave(list->context, dev->backend->plan_gemm_list(dev, &list->products));
}

static void clear(cumat_gemm_list *list)
{
    if (list->products.plan)
        list->context->dev->backend->drop_gemm_plan(list->products.plan);
    free(list->products.items);
    for (int64_t i = 0; i < list->memory_count; i++)
        storage_release(list->memories[i]);
    free(list->memories);
    cumat_context_destroy(list->context);
}

static cumat_status multiply_list(device *dev, cumat_gemm_list *list, gemm_form form)
{
    for (int64_t i = 0; dev->capturing && i < list->memory_count; i++)
        storage_use(list->memories[i]);
    if (list->evenly_spaced) {
        list->batch.form = form;
        return multiply(dev, &list->batch);
    }
    gemm_list *products = &list->products;
    products->form = form;
    int64_t done = 0;
    if (products->count > 0 && form.alpha != 0) {
        TRY(dev->backend->run_gemm_list(dev, products));
        done = products->count;
    }
    for (int64_t i = done; i < products->count + list->empty_sums; i++) { /* These come down to beta * c. */
        gemm_batch p = batch_of_one(form, &products->items[i]);
        TRY(multiply(dev, &p));
    }
    return CUMAT_OK;
}

static void log_list(const cumat_gemm_list *list)
{
    log_operand("%" PRId64 " items", list->count);
    if (list->evenly_spaced) {
        log_operand("evenly spaced: %s, %s, %s", describe(list->batch.a).text, describe(list->batch.b).text,
                    describe(list->batch.c).text);
    } else if (list->products.count > 0) {
        gemm_batch p = batch_of_one(list->products.form, list->products.items);
        log_operand("such as %s, %s, %s", describe(p.a).text, describe(p.b).text, describe(p.c).text);
    }
}

static cumat_status run(double alpha, cumat_gemm_list *list, double beta)
{
    cumat_context *context = list->context;
    if (!context)
        return CUMAT_OK;
    gemm_form form = list->products.form;
    form = form_of(form.type, alpha, form.op_a, form.op_b, beta);
    TRY(BEGIN_OPERATION(context, NULL));
    if (context->logging)
        log_list(list);
    return end_operation(context, multiply_list(context->dev, list, form));
}

cumat_status cumat_gemm_batched(int64_t count, double alpha, cumat_matrix *const *a, cumat_op op_a,
                                cumat_matrix *const *b, cumat_op op_b, double beta, cumat_matrix *const *c)
{
    begin_call(__func__);
    cumat_gemm_list list = {0};
    cumat_status status = prepare(&list, &(request){count, {a, b, c}, op_a, op_b});
    if (status == CUMAT_OK)
        status = run(alpha, &list, beta);
    clear(&list);
    return status;
}

cumat_status cumat_gemm_list_create(cumat_gemm_list **out, int64_t count, cumat_matrix *const *a, cumat_op op_a,
                                    cumat_matrix *const *b, cumat_op op_b, cumat_matrix *const *c)
{
    begin_call(__func__);
    TRY(check_not_null("out", out));
    cumat_gemm_list *list = calloc(1, sizeof *list);
    if (!list)
        return out_of_host_memory();
    cumat_status status = prepare(list, &(request){count, {a, b, c}, op_a, op_b});
    if (status == CUMAT_OK)
        *out = list;
    else
        cumat_gemm_list_destroy(list);
    return status;
}

cumat_status cumat_gemm_list_run(double alpha, cumat_gemm_list *list, double beta)
{
    begin_call(__func__);
    TRY(check_not_null("list", list));
    return run(alpha, list, beta);
}

void cumat_gemm_list_destroy(cumat_gemm_list *list)
{
    if (!list)
        return;
    clear(list);
    free(list);
}
