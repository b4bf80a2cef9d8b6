/* The 2-D DCT-II of many 8x8 images X, as D X D': two batched products that share the basis D. Each line of the file
 * holds 64 pixels and then a label. */
#include "common.h"

#include <math.h>

enum { SIDE = 8, PIXELS = SIDE * SIDE, FIELDS = PIXELS + 1 };

/* The pixels as a batch of images, where they lie between the labels. */
static cumat_matrix *load_images(const char *path)
{
    cumat_matrix *table = NULL;
    must(cumat_matrix_load(&table, context, CUMAT_F64, path));
    const cumat_layout lines = cumat_matrix_layout(kept(table));
    if (lines.cols != FIELDS)
        give_up("%s has %" PRId64 " numbers in a line, not 64 pixels and a label", path, lines.cols);
    return view(table, 0, (cumat_layout){lines.rows, SIDE, SIDE, FIELDS, SIDE});
}

static cumat_matrix *dct_basis(void)
{
    double basis[SIDE][SIDE];
    for (int u = 0; u < SIDE; u++) {
        for (int x = 0; x < SIDE; x++)
            basis[u][x] = sqrt((u == 0 ? 1.0 : 2.0) / SIDE) * cos(M_PI * u * (x + 0.5) / SIDE);
    }
    cumat_matrix *d = zeros(CUMAT_F64, 1, SIDE, SIDE);
    must(cumat_matrix_upload(d, basis, sizeof basis));
    return d;
}

static double energy(const cumat_matrix *batch)
{
    cumat_matrix *total = zeros(CUMAT_F64, 1, 1, 1);
    double value = 0;
    must(cumat_dot(batch, batch, total));
    must(cumat_matrix_get(total, 0, 0, &value));
    return value;
}

int main(int argc, char **argv)
{
    start(argc, argv, 1, "dct digits.csv", 0);
    cumat_matrix *images = load_images(argv[1]);
    const int64_t count = cumat_matrix_layout(images).count;
    cumat_matrix *d = dct_basis();
    cumat_matrix *half = zeros(CUMAT_F64, count, SIDE, SIDE);
    cumat_matrix *coefficients = zeros(CUMAT_F64, count, SIDE, SIDE);
    must(cumat_gemm_strided_batched(1, d, N, images, N, 0, half));
    must(cumat_gemm_strided_batched(1, half, N, d, T, 0, coefficients));

    cumat_matrix *sum = zeros(CUMAT_F64, 1, SIDE, SIDE);
    double mean[SIDE][SIDE];
    must(cumat_batch_sum(1 / (double)count, coefficients, 0, sum));
    must(cumat_matrix_download(sum, mean, sizeof mean));
    printf("%" PRId64 " images\n", count);
    printf("mean coefficient [0][0] %.6f, [0][1] %.6f, [1][0] %.6f\n", mean[0][0], mean[0][1], mean[1][0]);
    printf("the top-left 4x4 holds %.6f of the energy\n",
           energy(block(coefficients, 0, 0, 4, 4)) / energy(coefficients));
}
