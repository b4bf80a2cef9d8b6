/* The 2-D DCT-II of many 8x8 images X, as D X D': two batched products that share the basis D.
 *
 *     dct digits.csv
 *
 * Each line of the file holds 64 pixels and then a label, with commas between. README.md in this folder says where to
 * get it. */
#include <cumat/cumat.h>

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 8, PIXELS = SIDE * SIDE, FIELDS = PIXELS + 1 };

static void must(cumat_status status)
{
    if (status != CUMAT_OK) {
        fprintf(stderr, "dct: %s\n", cumat_last_error());
        exit(EXIT_FAILURE);
    }
}

static void give_up(const char *path, int64_t line, const char *cause)
{
    if (line > 0)
        fprintf(stderr, "dct: %s, line %" PRId64 ": %s\n", path, line, cause);
    else
        fprintf(stderr, "dct: %s: %s\n", path, cause);
    exit(EXIT_FAILURE);
}

static cumat_matrix *new_batch(cumat_context *context, int64_t count, int64_t rows, int64_t cols)
{
    cumat_matrix *matrix = NULL;
    must(cumat_matrix_create_batch(&matrix, context, CUMAT_F64, count, rows, cols));
    return matrix;
}

/* The same memory, seen as one packed matrix. */
static cumat_matrix *reshaped(cumat_matrix *matrix, int64_t rows, int64_t cols)
{
    cumat_matrix *view = NULL;
    must(cumat_matrix_view(&view, matrix, 0, (cumat_layout){1, rows, cols, 0, cols}));
    return view;
}

static const char *after_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static int parse_line(const char *text, double *fields)
{
    for (int i = 0; i < FIELDS; i++) {
        char *end = NULL;
        fields[i] = strtod(text, &end);
        if (end == text || *after_blanks(end) != (i + 1 < FIELDS ? ',' : '\0'))
            return 0;
        text = after_blanks(end) + 1;
    }
    return 1;
}

/* Uploads the file as it is, labels and all, and returns a view of the pixels as a batch of images. */
static cumat_matrix *read_images(cumat_context *context, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        give_up(path, 0, strerror(errno));
    double *table = NULL;
    int64_t count = 0;
    int64_t capacity = 0;
    char *line = NULL;
    size_t line_capacity = 0;
    for (int64_t number = 1; getline(&line, &line_capacity, file) != -1; number++) {
        const char *text = after_blanks(strncmp(line, "\xef\xbb\xbf", 3) == 0 ? line + 3 : line);
        if (*text == '\0')
            continue;
        if (count == capacity) {
            capacity = 2 * capacity + 1024;
            table = reallocarray(table, (size_t)capacity, FIELDS * sizeof *table);
        }
        if (!table)
            give_up(path, number, "out of memory");
        if (!parse_line(text, table + FIELDS * count++))
            give_up(path, number, "expected 64 pixels and a label, as numbers with commas between");
    }
    if (ferror(file) || count == 0)
        give_up(path, 0, ferror(file) ? strerror(errno) : "no images");
    fclose(file);
    free(line);

    cumat_matrix *lines = new_batch(context, 1, count, FIELDS);
    cumat_matrix *images = NULL;
    must(cumat_matrix_upload(lines, table, count * FIELDS * (int64_t)sizeof *table));
    must(cumat_matrix_view(&images, lines, 0, (cumat_layout){count, SIDE, SIDE, FIELDS, SIDE}));
    cumat_matrix_destroy(lines); /* The view keeps the memory. */
    free(table);
    return images;
}

static cumat_matrix *dct_basis(cumat_context *context)
{
    double basis[SIDE][SIDE];
    for (int u = 0; u < SIDE; u++) {
        for (int x = 0; x < SIDE; x++)
            basis[u][x] = sqrt((u == 0 ? 1.0 : 2.0) / SIDE) * cos(M_PI * u * (x + 0.5) / SIDE);
    }
    cumat_matrix *d = new_batch(context, 1, SIDE, SIDE);
    must(cumat_matrix_upload(d, basis, sizeof basis));
    return d;
}

/* A row of weights 1 / count, times the batch with an item in each row. */
static void mean_item(cumat_matrix *batch, double mean[SIDE][SIDE])
{
    cumat_context *context = cumat_matrix_context(batch);
    int64_t count = cumat_matrix_layout(batch).count;
    cumat_matrix *weights = new_batch(context, 1, 1, count);
    cumat_matrix *rows = reshaped(batch, count, PIXELS);
    cumat_matrix *result = new_batch(context, 1, 1, PIXELS);
    must(cumat_fill(1.0 / (double)count, weights));
    must(cumat_gemm(1, weights, CUMAT_NO_TRANS, rows, CUMAT_NO_TRANS, 0, result));
    must(cumat_matrix_download(result, mean, PIXELS * sizeof(double)));
    cumat_matrix_destroy(weights);
    cumat_matrix_destroy(rows);
    cumat_matrix_destroy(result);
}

/* The sum of squares of every item's top-left corner: the corners, packed into one row, times that row transposed. */
static double corner_energy(cumat_matrix *batch, int64_t side)
{
    cumat_context *context = cumat_matrix_context(batch);
    int64_t count = cumat_matrix_layout(batch).count;
    cumat_matrix *corners = NULL;
    must(cumat_matrix_block(&corners, batch, 0, 0, side, side));
    cumat_matrix *packed = new_batch(context, count, side, side);
    cumat_matrix *row = reshaped(packed, 1, count * side * side);
    cumat_matrix *result = new_batch(context, 1, 1, 1);
    double energy = 0;
    must(cumat_copy(corners, CUMAT_NO_TRANS, packed));
    must(cumat_gemm(1, row, CUMAT_NO_TRANS, row, CUMAT_TRANS, 0, result));
    must(cumat_matrix_download(result, &energy, sizeof energy));
    cumat_matrix_destroy(corners);
    cumat_matrix_destroy(packed);
    cumat_matrix_destroy(row);
    cumat_matrix_destroy(result);
    return energy;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: dct digits.csv\n");
        return EXIT_FAILURE;
    }
    cumat_context *context = NULL;
    cumat_device_info device;
    must(cumat_context_create(&context, NULL));
    must(cumat_context_describe(context, &device));

    cumat_matrix *images = read_images(context, argv[1]);
    int64_t count = cumat_matrix_layout(images).count;
    cumat_matrix *d = dct_basis(context);
    cumat_matrix *half = new_batch(context, count, SIDE, SIDE);
    cumat_matrix *coefficients = new_batch(context, count, SIDE, SIDE);
    must(cumat_gemm_strided_batched(1, d, CUMAT_NO_TRANS, images, CUMAT_NO_TRANS, 0, half));
    must(cumat_gemm_strided_batched(1, half, CUMAT_NO_TRANS, d, CUMAT_TRANS, 0, coefficients));

    double mean[SIDE][SIDE];
    mean_item(coefficients, mean);
    double share = corner_energy(coefficients, 4) / corner_energy(coefficients, SIDE);
    printf("%" PRId64 " images on %s (%s)\n", count, device.device, device.model);
    printf("mean coefficient [0][0] %.6f, [0][1] %.6f, [1][0] %.6f\n", mean[0][0], mean[0][1], mean[1][0]);
    printf("the top-left 4x4 holds %.6f of the energy\n", share);

    cumat_matrix_destroy(coefficients);
    cumat_matrix_destroy(half);
    cumat_matrix_destroy(d);
    cumat_matrix_destroy(images);
    cumat_context_destroy(context);
    return EXIT_SUCCESS;
}
