#include "cpu/cblas_gemm.h"

#ifdef CUMAT_WITH_CBLAS
#include <cblas.h>
#include <limits.h>

/* CBLAS counts in int, and answers rows that overlap with a message on stdout instead of a status. */
static bool is_describable(span s)
{
    return s.rows <= INT_MAX && s.row_stride <= INT_MAX && s.cols <= s.row_stride;
}

static enum CBLAS_TRANSPOSE transpose_of(cumat_op op)
{
    return op == CUMAT_TRANS ? CblasTrans : CblasNoTrans;
}

bool try_cblas_gemm(const gemm_form *form, const gemm_item *item)
{
    gemm_batch p = batch_of_one(*form, item);
    if (!is_describable(p.a) || !is_describable(p.b) || !is_describable(p.c))
        return false;
    const gemm_shape *s = &item->shape;
    if (form->type == CUMAT_F32)
        cblas_sgemm(CblasRowMajor, transpose_of(form->op_a), transpose_of(form->op_b), (int)s->m, (int)s->n, (int)s->k,
                    (float)form->alpha, item->a, (int)s->lda, item->b, (int)s->ldb, (float)form->beta, item->c,
                    (int)s->ldc);
    else
        cblas_dgemm(CblasRowMajor, transpose_of(form->op_a), transpose_of(form->op_b), (int)s->m, (int)s->n, (int)s->k,
                    form->alpha, item->a, (int)s->lda, item->b, (int)s->ldb, form->beta, item->c, (int)s->ldc);
    return true;
}
#else
bool try_cblas_gemm(const gemm_form *form, const gemm_item *item)
{
    (void)form, (void)item;
    return false;
}
#endif
