/* im2col and col2im, which make a 1-D or 2-D convolution a batched product. They take f32 or f64.
 *
 * An item of `images` has a row for each channel, of height * width pixels. An item of `patches` has a row for each
 * channel and tap, in that order, and a column for each position of the window, as in Caffe and PyTorch's unfold. A
 * padded image, and the positions in it, are each fewer than 2^31. */
#ifndef CUMAT_CONVOLUTION_H_INCLUDED
#define CUMAT_CONVOLUTION_H_INCLUDED

#include <cumat/matrix.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A `stride` or `dilation` of 0 means 1. An axis of all zeros is absent. */
typedef struct {
    int64_t size;    /**< Of the image. */
    int64_t taps;    /**< Of the filter. */
    int64_t padding; /**< The zeros at each end. */
    int64_t stride, dilation;
} cumat_axis;

/** For one dimension, leave `height` out. */
typedef struct {
    cumat_axis height, width;
} cumat_window;

/** The positions that the window takes along an axis, or -1 if the axis is not valid. */
int64_t cumat_axis_positions(cumat_axis axis);

/** `images` may be one item that serves them all. */
cumat_status cumat_im2col(const cumat_matrix *images, const cumat_window *window, cumat_matrix *patches);

/** The transpose: each pixel becomes the sum of the elements that im2col would copy it to, plus beta times itself. */
cumat_status cumat_col2im(const cumat_matrix *patches, const cumat_window *window, double beta, cumat_matrix *images);

#ifdef __cplusplus
}
#endif

#endif
