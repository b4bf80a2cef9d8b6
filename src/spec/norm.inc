/* The formulas of norm.h for type T. A missing gain is 1, and a missing bias 0. */

/* What is known about a row. Only the backward pass has the last two. */
typedef struct {
    T mean, residual, scale;
    T offset, slope; /* The line through the normalised row that best fits gradient * gain. */
} TYPED(row_statistics);

SCALAR T TYPED(normalised)(TYPED(row_statistics) row, T x)
{
    return (x - row.mean - row.residual) * row.scale;
}

/* The forward pass. Sum 0 is that of the differences from the first mean, and sum 1 that of their squares. */

SCALAR T TYPED(forward_term)(int sum, T x, T mean)
{
    return sum == 0 ? x - mean : (x - mean) * (x - mean);
}

/* Squares that overflow would give a scale of 0, and so a plausible row of zeros. They give NaN instead. */
SCALAR TYPED(row_statistics) TYPED(forward_statistics)(norm_kind kind, T mean, const T *sums, T length, T epsilon)
{
    const T residual = kind == LAYER_NORM ? sums[0] / length : 0;
    const T variance = TYPED(fma)(-residual, residual, sums[1] / length);
    const T scale = variance < (T)INFINITY ? 1 / MATH(sqrt)((variance < 0 ? 0 : variance) + epsilon) : (T)NAN;
    const TYPED(row_statistics) row = {mean, residual, scale, 0, 0};
    return row;
}

SCALAR void TYPED(save_statistics)(norm_kind kind, TYPED(row_statistics) row, T *saved)
{
    if (kind == LAYER_NORM)
        saved[0] = row.mean + row.residual;
    saved[saved_numbers(kind) - 1] = row.scale;
}

SCALAR T TYPED(norm_result)(TYPED(row_statistics) row, T x, T gain, T bias)
{
    return TYPED(fma)(TYPED(normalised)(row, x), gain, bias);
}

/* The backward pass. The saved mean was rounded, so it has a residual too. Sum 0 is that of the differences from it,
 * sum 1 that of gradient * gain, and sum 2 that of the products of the two. */

SCALAR T TYPED(saved_mean)(norm_kind kind, const T *saved)
{
    return kind == LAYER_NORM ? saved[0] : 0;
}

SCALAR T TYPED(backward_term)(int sum, T x, T gradient, T gain, T mean)
{
    return sum == 0 ? x - mean : sum == 1 ? gradient * gain : gradient * gain * (x - mean);
}

SCALAR TYPED(row_statistics) TYPED(backward_statistics)(norm_kind kind, const T *saved, const T *sums, T length)
{
    const T residual = kind == LAYER_NORM ? sums[0] / length : 0;
    const T offset = kind == LAYER_NORM ? sums[1] / length : 0;
    const T scale = kind == LAYER_NORM ? saved[1] : saved[0];
    const TYPED(row_statistics) row = {TYPED(saved_mean)(kind, saved), residual, scale, offset,
                                       TYPED(fma)(-residual, offset, sums[2] / length) * scale};
    return row;
}

/* If beta is 0, the caller passes 0 for c instead of reading it. */
SCALAR T TYPED(norm_gradient)(TYPED(row_statistics) row, T x, T gradient, T gain, T beta, T c)
{
    const T unexplained = TYPED(fma)(-row.slope, TYPED(normalised)(row, x), gradient * gain - row.offset);
    return TYPED(blend)(row.scale, unexplained, beta, c);
}

SCALAR T TYPED(add_to_gain_sum)(TYPED(row_statistics) row, T x, T gradient, T sum)
{
    return TYPED(fma)(gradient, TYPED(normalised)(row, x), sum);
}

#undef T
#undef TAG
#undef MATH
