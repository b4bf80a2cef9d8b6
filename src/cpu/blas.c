#include "cpu/blas.h"

#ifdef CUMAT_WITH_CBLAS
#include <cblas.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

/* CBLAS counts in int, and answers rows that overlap with a message on stdout instead of a status. */
static bool is_describable(span s)
{
    return s.rows <= INT_MAX && s.row_stride <= INT_MAX && s.cols <= s.row_stride;
}

static enum CBLAS_TRANSPOSE transpose_of(cumat_op op)
{
    return op == CUMAT_TRANS ? CblasTrans : CblasNoTrans;
}

bool cblas_can_describe(const gemm_form *form, const gemm_item *item)
{
    gemm_batch p = batch_of_one(*form, item);
    return is_describable(p.a) && is_describable(p.b) && is_describable(p.c);
}

void run_cblas_gemm(const gemm_form *form, const gemm_item *item)
{
    const gemm_shape *s = &item->shape;
    if (form->type == CUMAT_F32)
        cblas_sgemm(CblasRowMajor, transpose_of(form->op_a), transpose_of(form->op_b), (int)s->m, (int)s->n, (int)s->k,
                    (float)form->alpha, item->a, (int)s->lda, item->b, (int)s->ldb, (float)form->beta, item->c,
                    (int)s->ldc);
    else
        cblas_dgemm(CblasRowMajor, transpose_of(form->op_a), transpose_of(form->op_b), (int)s->m, (int)s->n, (int)s->k,
                    form->alpha, item->a, (int)s->lda, item->b, (int)s->ldb, form->beta, item->c, (int)s->ldc);
}

/* A longer batch is added in parts. */
enum { ONES = 4096 };
static float f32_ones[ONES];
static double f64_ones[ONES];

static void fill_ones(void)
{
    for (int i = 0; i < ONES; i++)
        f64_ones[i] = f32_ones[i] = 1;
}

bool try_cblas_sum(const matrix_sum *s)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    span items = flattened(s->a);
    if (!is_flat(s->a) || !is_flat(s->c) || !is_describable(items))
        return false;
    pthread_once(&once, fill_ones);
    if (s->beta == 0) /* Some releases would scale c by 0, and keep its NaNs. */
        memset(s->c.data, 0, (size_t)packed_bytes(s->c));
    for (int64_t first = 0; first < items.rows; first += ONES) {
        int count = (int)min_i64(ONES, items.rows - first);
        const void *part = element_at(items, 0, first, 0);
        double beta = first == 0 && s->beta != 0 ? s->beta : 1;
        if (items.type == CUMAT_F32)
            cblas_sgemv(CblasRowMajor, CblasTrans, count, (int)items.cols, (float)s->alpha, part, (int)items.row_stride,
                        f32_ones, 1, (float)beta, s->c.data, 1);
        else
            cblas_dgemv(CblasRowMajor, CblasTrans, count, (int)items.cols, s->alpha, part, (int)items.row_stride,
                        f64_ones, 1, beta, s->c.data, 1);
    }
    return true;
}
#else
bool cblas_can_describe(const gemm_form *form, const gemm_item *item)
{
    (void)form, (void)item;
    return false;
}

bool try_cblas_sum(const matrix_sum *s)
{
    (void)s;
    return false;
}

void run_cblas_gemm(const gemm_form *form, const gemm_item *item)
{
    (void)form, (void)item;
}
#endif
