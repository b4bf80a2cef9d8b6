/* The reference GEMM for type T: each element is one fma chain over ascending k, from +0. The chains of a stretch of
 * one output row advance together, which lets the compiler vectorise across them without reordering any. */

WITH_FMA static void TYPED(gemm)(const gemm_form *form, const gemm_item *item)
{
    enum { STRETCH = 64 };
    const gemm_shape *s = &item->shape;
    const T alpha = (T)form->alpha;
    const T beta = (T)form->beta;
    const steps a_steps = steps_of(form->op_a, s->lda);
    const steps b_steps = steps_of(form->op_b, s->ldb);

    for (int64_t first = 0; first < s->n; first += STRETCH) {
        int64_t width = min_i64(STRETCH, s->n - first);
        for (int64_t i = 0; i < s->m; i++) {
            T sums[STRETCH];
            for (int64_t j = 0; j < width; j++)
                sums[j] = 0;
            for (int64_t p = 0; p < s->k; p++) {
                T a = ((const T *)item->a)[i * a_steps.down + p * a_steps.across];
                const T *b = (const T *)item->b + p * b_steps.down + first * b_steps.across;
                for (int64_t j = 0; j < width; j++)
                    sums[j] = TYPED(fma)(a, b[j * b_steps.across], sums[j]);
            }
            T *c = (T *)item->c + i * s->ldc + first;
            for (int64_t j = 0; j < width; j++)
                c[j] = TYPED(blend)(alpha, sums[j], beta, beta == 0 ? 0 : c[j]);
        }
    }
}

#undef T
#undef TAG
