/* Handwritten digits: 16 filters of 3x3, ReLU, and 10 outputs. The convolution is a batched product with the images'
 * patches, and the filters' gradient a sum of products over the batch. Each line of the file holds 64 pixels from 0 to
 * 16 and then the digit. */
#include "common.h"

enum { SIDE = 8, PIXELS = SIDE * SIDE, TAPS = 9, FILTERS = 16, FEATURES = FILTERS * PIXELS, DIGITS = 10 };
enum { TRAINING_IMAGES = 1500, BATCH = 50, STEPS = TRAINING_IMAGES / BATCH };

static const cumat_window window = {.height = {.size = SIDE, .taps = 3, .padding = 1},
                                    .width = {.size = SIDE, .taps = 3, .padding = 1}};

/* The parameters, their gradients and their velocities each have this form. */
typedef struct {
    cumat_matrix *all, *filters, *filter_bias, *weights, *bias;
} parameters;

static parameters new_parameters(void)
{
    parameters p = {.all = zeros(CUMAT_F32, 1, 1, FILTERS * (TAPS + 1) + (FEATURES + 1) * DIGITS)};
    int64_t used = 0;
    p.filters = next_part(p.all, &used, FILTERS, TAPS);
    p.filter_bias = next_part(p.all, &used, 1, FILTERS);
    p.weights = next_part(p.all, &used, FEATURES, DIGITS);
    p.bias = next_part(p.all, &used, 1, DIGITS);
    return p;
}

/* `images` and `labels` are views of lines like the file's. `features` is `maps`, with an image in each row. */
typedef struct {
    cumat_matrix *images, *labels, *patches, *maps, *features, *logits;
} layers;

static layers layers_for(cumat_matrix *lines)
{
    const int64_t count = cumat_matrix_layout(lines).rows;
    cumat_matrix *maps = zeros(CUMAT_F32, count, FILTERS, PIXELS);
    return (layers){.images = view(lines, 0, (cumat_layout){count, 1, PIXELS, PIXELS + 1, PIXELS}),
                    .labels = block(lines, 0, PIXELS, count, 1),
                    .patches = zeros(CUMAT_F32, count, TAPS, PIXELS),
                    .maps = maps,
                    .features = reshaped(maps, 1, count, FEATURES),
                    .logits = zeros(CUMAT_F32, 1, count, DIGITS)};
}

/* Leaves the error of a minibatch's mean loss in place of the logits. */
static void forward(const parameters *p, const layers *l, cumat_matrix *totals)
{
    must(cumat_im2col(l->images, &window, l->patches));
    must(cumat_gemm_strided_batched(1, p->filters, N, l->patches, N, 0, l->maps));
    must(cumat_add_to_cols(1, p->filter_bias, 1, l->maps));
    must(cumat_relu(l->maps, l->maps));
    must(cumat_gemm(1, l->features, N, p->weights, N, 0, l->logits));
    must(cumat_add_to_rows(1, p->bias, 1, l->logits));
    must(cumat_softmax_cross_entropy(l->logits, l->labels, 1.0 / BATCH, l->logits, totals));
}

static void backward(const parameters *p, const layers *l, const parameters *gradient)
{
    cumat_matrix *map_errors = zeros(CUMAT_F32, BATCH, FILTERS, PIXELS);
    must(cumat_gemm(1, l->features, T, l->logits, N, 0, gradient->weights));
    must(cumat_col_sums(1, l->logits, 0, gradient->bias));
    must(cumat_gemm(1, l->logits, N, p->weights, T, 0, reshaped(map_errors, 1, BATCH, FEATURES)));
    must(cumat_relu_backward(l->maps, map_errors, map_errors));
    must(cumat_gemm_batch_reduce(1, map_errors, N, l->patches, T, 0, gradient->filters));
    must(cumat_row_sums(1, map_errors, 0, gradient->filter_bias));
}

static cumat_matrix *load_lines(const char *path)
{
    cumat_matrix *lines = NULL;
    must(cumat_matrix_load(&lines, context, CUMAT_F32, path));
    const cumat_layout size = cumat_matrix_layout(kept(lines));
    if (size.cols != PIXELS + 1 || size.rows <= TRAINING_IMAGES)
        give_up("%s must have more than %d lines, each of 64 pixels and a digit", path, TRAINING_IMAGES);
    must(cumat_scale(1.0 / 16, block(lines, 0, 0, size.rows, PIXELS)));
    return lines;
}

int main(int argc, char **argv)
{
    const settings s = start(argc, argv, 1, "convolution digits.csv [SEED [EPOCHS]]", 30);
    cumat_matrix *lines = load_lines(argv[1]);
    cumat_matrix *generator = generator_for(s.seed);
    const parameters p = new_parameters();
    const parameters gradient = new_parameters();
    const parameters velocity = new_parameters();
    must(cumat_random_uniform(generator, -0.1, 0.1, p.filters));
    must(cumat_random_uniform(generator, -0.1, 0.1, p.weights));

    /* A graph cannot be given arguments, so it finds its minibatch through a step number on the device. */
    cumat_matrix *order = zeros(CUMAT_I32, 1, 1, TRAINING_IMAGES);
    cumat_matrix *number = zeros(CUMAT_F64, 1, 1, 1);
    cumat_matrix *picks = zeros(CUMAT_I32, 1, 1, BATCH);
    cumat_matrix *minibatch = zeros(CUMAT_F32, 1, BATCH, PIXELS + 1);
    cumat_matrix *totals = zeros(CUMAT_F64, 1, 1, 3);
    const layers training = layers_for(minibatch);
    cumat_graph *step = NULL;
    must(cumat_graph_begin(&step, context));
    must(cumat_select_rows(reshaped(order, 1, STEPS, BATCH), number, picks));
    must(cumat_select_rows(lines, picks, minibatch));
    must(cumat_add_scalar(number, 1, number));
    forward(&p, &training, totals);
    backward(&p, &training, &gradient);
    must(cumat_sgd_step(&(cumat_sgd){.rate = 0.05, .momentum = 0.9}, gradient.all, velocity.all, p.all));
    must(cumat_graph_end(step));

    for (int64_t epoch = 1; epoch <= s.rounds; epoch++) {
        must(cumat_random_permutation(generator, order));
        must(cumat_fill(0, number));
        run_steps(step, STEPS);
        printf("epoch %" PRId64 ": training loss %.4f\n", epoch, take_totals(totals).loss / TRAINING_IMAGES);
    }
    const layers test =
        layers_for(block(lines, TRAINING_IMAGES, 0, cumat_matrix_layout(lines).rows - TRAINING_IMAGES, PIXELS + 1));
    forward(&p, &test, totals);
    const cumat_loss_totals t = take_totals(totals);
    printf("test accuracy %.1f%% of %.0f images\n", 100 * t.correct / t.labelled, t.labelled);
    report((cumat_matrix *[]){p.all, NULL});
    cumat_graph_destroy(step);
}
