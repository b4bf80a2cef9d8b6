/* Grouped GEMM, whose sizes are in the device's memory. Compiled as C and as CUDA. */
#pragma once

#include "spec/gemm.h"
#include "spec/offsets.h"

/* The offsets cut the rows of a into groups, and each group is one product.
 *
 *   op_a is CUMAT_NO_TRANS   the group's rows of c = alpha * its rows of a * op(b[group]) + beta * c
 *   op_a is CUMAT_TRANS      c[group] = alpha * (its rows of a)' * its rows of b + beta * c[group]
 *
 * In the first form, the rows before the first group and those after the last are two more products, whose k is 0. With
 * a beta of 1 those have no bands. In
 * the second, an empty group's k is 0. Every product has the splits of whole_segments(), in every mode. */
typedef struct {
    gemm_form form;
    span a, b, c;
    index_list offsets;
    int64_t input_size, output_size; /* Of an element, in bytes. */
} grouped_job;

/* This keeps the number of a GPU's bands within 32 bits. */
enum { MAX_GROUPS = 1 << 28 };

SCALAR bool cuts_k(const grouped_job *j)
{
    return j->form.op_a == CUMAT_TRANS;
}

/* No product has a longer k. */
SCALAR int64_t longest_k(const grouped_job *j)
{
    return cuts_k(j) ? j->a.rows : j->a.cols;
}

/* A back end cuts each product into bands of up to `height` rows of its output, and numbers the bands of all products
 * in a way that needs no prefix sum. In the first form, product p starts at band p + its first row / height. That
 * leaves room for all the bands of the one before, and at most one that is empty. */

SCALAR int64_t bands_in(const grouped_job *j, int64_t height)
{
    const int64_t groups = groups_in(&j->offsets);
    return cuts_k(j) ? groups * ((j->c.rows + height - 1) / height) : j->c.rows / height + groups + 2;
}

/* Product p of the first form has the rows from this for p up to this for p + 1. */
SCALAR int64_t first_row_of_product(const index_list *offsets, int64_t p)
{
    return p == 0 ? 0 : p > offsets->length ? offsets->limit : offset_at(offsets, p - 1);
}

SCALAR bool is_group(const index_list *offsets, int64_t p)
{
    return p > 0 && p < offsets->length;
}

/* Those of product p's rows that change. Past the last product there are none. */
SCALAR position_range rows_to_write(const index_list *offsets, double beta, int64_t p)
{
    if (!is_group(offsets, p) && beta == 1)
        return positions_between(offsets, 0, 0);
    return positions_between(offsets, first_row_of_product(offsets, p), first_row_of_product(offsets, p + 1));
}

SCALAR void *moved_by(void *data, int64_t elements, int64_t size)
{
    return (char *)data + elements * size;
}

SCALAR gemm_item band_of_rows(const grouped_job *j, int64_t band, int64_t height)
{
    int64_t p = 0;
    for (int64_t last = j->offsets.length; p < last;) {
        const int64_t middle = last - (last - p) / 2;
        if (first_row_of_product(&j->offsets, middle) / height <= band - middle)
            p = middle;
        else
            last = middle - 1;
    }
    const position_range rows = rows_to_write(&j->offsets, j->form.beta, p);
    const int64_t top = rows.first + (band - p - rows.first / height) * height;
    gemm_item item = {
        j->a.data, j->b.data, j->c.data, {0, j->c.cols, 0, j->a.row_stride, j->b.row_stride, j->c.row_stride}};
    if (rows.first == rows.end || top >= rows.end)
        return item;
    item.a = moved_by(item.a, top * j->a.row_stride, j->input_size);
    item.b = moved_by(item.b, is_group(&j->offsets, p) ? (p - 1) * j->b.batch_stride : 0, j->input_size);
    item.c = moved_by(item.c, top * j->c.row_stride, j->output_size);
    item.shape.m = rows.end - top < height ? rows.end - top : height;
    item.shape.k = is_group(&j->offsets, p) ? j->a.cols : 0;
    return item;
}

SCALAR gemm_item band_of_sum(const grouped_job *j, int64_t band, int64_t height)
{
    const int64_t down = (j->c.rows + height - 1) / height;
    const int64_t group = band / down;
    const int64_t top = band % down * height;
    const position_range rows = positions_of_group(&j->offsets, group);
    const int64_t first = rows.first < rows.end ? rows.first : 0;
    const gemm_item item = {moved_by(j->a.data, first * j->a.row_stride + top, j->input_size),
                            moved_by(j->b.data, first * j->b.row_stride, j->input_size),
                            moved_by(j->c.data, group * j->c.batch_stride + top * j->c.row_stride, j->output_size),
                            {j->c.rows - top < height ? j->c.rows - top : height, j->c.cols, rows.end - rows.first,
                             j->a.row_stride, j->b.row_stride, j->c.row_stride}};
    return item;
}

/* A band as a product of its own. Its m is 0 if it is empty. */
SCALAR gemm_item band_of(const grouped_job *j, int64_t band, int64_t height)
{
    return cuts_k(j) ? band_of_sum(j, band, height) : band_of_rows(j, band, height);
}
