/* The reference GEMM for type T: each element is one fma chain over ascending k, from +0 or from c.
 *
 * The chains of a tile advance together, in registers, which lets the compiler vectorise across them without reordering
 * any. A tile that hangs over an edge repeats the last row or column, and those sums are dropped. */

#define TILE_COLS (32 / (int)sizeof(T))

/* Copies `depth` rows of one tile's columns of op(b) next to each other. */
static inline void TYPED(pack)(T panel[][TILE_COLS], const T *b, steps step, int64_t depth, int64_t width)
{
    for (int64_t p = 0; p < depth; p++, b += step.down) {
        if (width == TILE_COLS && step.across == 1) {
            memcpy(panel[p], b, sizeof panel[p]);
            continue;
        }
        for (int j = 0; j < TILE_COLS; j++)
            panel[p][j] = b[min_i64(j, width - 1) * step.across];
    }
}

WITH_FMA static void TYPED(gemm)(const gemm_form *form, const gemm_item *item, bool extends_c)
{
    const gemm_shape *s = &item->shape;
    const T alpha = (T)form->alpha;
    const T beta = (T)form->beta;
    const steps a_step = steps_of(form->op_a, s->lda);
    const steps b_step = steps_of(form->op_b, s->ldb);
    T panel[PANEL_DEPTH][TILE_COLS];

    for (int64_t col = 0; col < s->n; col += TILE_COLS) {
        const int64_t width = min_i64(TILE_COLS, s->n - col);
        for (int64_t row = 0; row < s->m; row += TILE_ROWS) {
            const T *a[TILE_ROWS];
            for (int i = 0; i < TILE_ROWS; i++)
                a[i] = (const T *)item->a + min_i64(row + i, s->m - 1) * a_step.down;

            const int64_t height = min_i64(TILE_ROWS, s->m - row);
            T *const corner = (T *)item->c + row * s->ldc + col;
            T sums[TILE_ROWS][TILE_COLS] = {{0}};
            for (int64_t i = 0; extends_c && i < height; i++)
                memcpy(sums[i], corner + i * s->ldc, (size_t)width * sizeof(T));
            for (int64_t first = 0; first < s->k; first += PANEL_DEPTH) {
                const int64_t depth = min_i64(PANEL_DEPTH, s->k - first);
                if (row == 0 || s->k > PANEL_DEPTH) /* Otherwise the panel already holds these. */
                    TYPED(pack)(panel, (const T *)item->b + first * b_step.down + col * b_step.across, b_step, depth,
                                width);
                for (int64_t p = 0; p < depth; p++) {
#pragma GCC unroll 1 /* Left as a loop, this is the one that gets vectorised. */
                    for (int j = 0; j < TILE_COLS; j++) {
                        for (int i = 0; i < TILE_ROWS; i++)
                            sums[i][j] = TYPED(fma)(a[i][(first + p) * a_step.across], panel[p][j], sums[i][j]);
                    }
                }
            }

            for (int64_t i = 0; i < height; i++) {
                T *c = corner + i * s->ldc;
                for (int64_t j = 0; j < width; j++)
                    c[j] = extends_c ? sums[i][j] : TYPED(blend)(alpha, sums[i][j], beta, beta == 0 ? 0 : c[j]);
            }
        }
    }
}

#undef TILE_COLS
#undef T
#undef TAG
