/* Element-wise work on one row of `length` elements of type T. */

/* to[j] = from[j * step] */
static void TYPED(copy_row)(void *row, const void *from, cumat_type from_type, int64_t step, int64_t length)
{
    T *to = row;
    if (from_type == TYPE) { /* As bytes: a caller's buffer may be unaligned, and a NaN keeps its payload. */
        int64_t run = step == 1 ? length : 1;
        for (int64_t j = 0; j < length; j += run)
            memcpy((char *)row + j * sizeof(T), (const char *)from + j * step * sizeof(T), (size_t)run * sizeof(T));
    } else if (from_type == CUMAT_F32) {
        for (int64_t j = 0; j < length; j++)
            to[j] = TYPED(from_real)(((const float *)from)[j * step]);
    } else if (from_type == CUMAT_F64) {
        for (int64_t j = 0; j < length; j++)
            to[j] = TYPED(from_real)(((const double *)from)[j * step]);
    } else if (from_type == CUMAT_I32) {
        for (int64_t j = 0; j < length; j++)
            to[j] = TYPED(from_integer)(((const int32_t *)from)[j * step]);
    } else {
        for (int64_t j = 0; j < length; j++)
            to[j] = TYPED(from_integer)(((const int64_t *)from)[j * step]);
    }
}

static void TYPED(fill_row)(void *row, double value, int64_t length)
{
    T element = TYPED(from_real)(value);
    for (int64_t j = 0; j < length; j++)
        ((T *)row)[j] = element;
}

#if FLOATING
static void TYPED(scale_row)(void *row, double alpha, int64_t length)
{
    T factor = TYPED(from_real)(alpha);
    for (int64_t j = 0; j < length; j++)
        ((T *)row)[j] *= factor;
}

WITH_FMA static void TYPED(axpby_row)(void *row, double alpha, const void *from, double beta, int64_t length)
{
    T *c = row;
    for (int64_t j = 0; j < length; j++)
        c[j] =
            TYPED(blend)(TYPED(from_real)(alpha), ((const T *)from)[j], TYPED(from_real)(beta), beta == 0 ? 0 : c[j]);
}
#endif

#undef T
#undef TAG
#undef TYPE
#undef FLOATING
