/* A neural language model: the table rows of three words side by side, 256 tanh units, and a softmax over the next
 * word. The table is trained by the ordered update, so a run repeats bit for bit although words repeat in a minibatch.
 */
#include "common.h"
#include "words.h"

#include <math.h>
#include <stdlib.h>

enum { HISTORY = 3, WIDTH = 64, INPUTS = HISTORY * WIDTH, HIDDEN = 256, BATCH = 256 };

/* The dense layers' parameters, their gradients and their velocities each have this form. */
typedef struct {
    cumat_matrix *all, *hidden_weights, *hidden_bias, *output_weights, *output_bias;
} parameters;

static parameters new_parameters(int64_t vocabulary)
{
    parameters p = {.all = zeros(CUMAT_F32, 1, 1, (int64_t)(INPUTS + 1) * HIDDEN + (HIDDEN + 1) * vocabulary)};
    int64_t used = 0;
    p.hidden_weights = next_part(p.all, &used, INPUTS, HIDDEN);
    p.hidden_bias = next_part(p.all, &used, 1, HIDDEN);
    p.output_weights = next_part(p.all, &used, vocabulary, HIDDEN);
    p.output_bias = next_part(p.all, &used, 1, vocabulary);
    return p;
}

typedef struct {
    cumat_matrix *table;
    parameters dense;
    cumat_matrix *history, *next;                    /* A minibatch of words. */
    cumat_matrix *inputs, *hidden, *logits, *totals; /* What forward() makes of it. */
} model;

static model new_model(int64_t vocabulary, cumat_matrix *generator)
{
    const model m = {.table = zeros(CUMAT_F32, 1, vocabulary, WIDTH),
                     .dense = new_parameters(vocabulary),
                     .history = zeros(CUMAT_I32, 1, BATCH, HISTORY),
                     .next = zeros(CUMAT_I32, 1, BATCH, 1),
                     .inputs = zeros(CUMAT_F32, 1, BATCH, INPUTS),
                     .hidden = zeros(CUMAT_F32, 1, BATCH, HIDDEN),
                     .logits = zeros(CUMAT_F32, 1, BATCH, vocabulary),
                     .totals = zeros(CUMAT_F64, 1, 1, 3)};
    must(cumat_random_uniform(generator, -0.1, 0.1, m.table));
    must(cumat_random_uniform(generator, -0.1, 0.1, m.dense.hidden_weights));
    must(cumat_random_uniform(generator, -0.1, 0.1, m.dense.output_weights));
    return m;
}

/* A minibatch's history or inputs, with a row for each word. */
static cumat_matrix *by_word(cumat_matrix *minibatch)
{
    return reshaped(minibatch, 1, (int64_t)BATCH * HISTORY, cumat_matrix_layout(minibatch).cols / HISTORY);
}

/* Leaves the error of the minibatch's mean loss in place of the logits. */
static void forward(const model *m)
{
    must(cumat_select_rows(m->table, by_word(m->history), by_word(m->inputs)));
    must(cumat_gemm(1, m->inputs, N, m->dense.hidden_weights, N, 0, m->hidden));
    must(cumat_add_to_rows(1, m->dense.hidden_bias, 1, m->hidden));
    must(cumat_tanh(m->hidden, m->hidden));
    must(cumat_gemm(1, m->hidden, N, m->dense.output_weights, T, 0, m->logits));
    must(cumat_add_to_rows(1, m->dense.output_bias, 1, m->logits));
    must(cumat_softmax_cross_entropy(m->logits, m->next, 1.0 / BATCH, m->logits, m->totals));
}

static void learn(const model *m, int64_t vocabulary)
{
    const parameters gradient = new_parameters(vocabulary);
    const parameters velocity = new_parameters(vocabulary);
    cumat_matrix *hidden_errors = zeros(CUMAT_F32, 1, BATCH, HIDDEN);
    cumat_matrix *input_errors = zeros(CUMAT_F32, 1, BATCH, INPUTS);
    must(cumat_gemm(1, m->logits, T, m->hidden, N, 0, gradient.output_weights));
    must(cumat_col_sums(1, m->logits, 0, gradient.output_bias));
    must(cumat_gemm(1, m->logits, N, m->dense.output_weights, N, 0, hidden_errors));
    must(cumat_tanh_backward(m->hidden, hidden_errors, hidden_errors));
    must(cumat_gemm(1, m->inputs, T, hidden_errors, N, 0, gradient.hidden_weights));
    must(cumat_col_sums(1, hidden_errors, 0, gradient.hidden_bias));
    must(cumat_gemm(1, hidden_errors, N, m->dense.hidden_weights, T, 0, input_errors));
    must(cumat_update_select_rows(-1, by_word(input_errors), by_word(m->history), 1, m->table, CUMAT_ORDERED));
    must(cumat_sgd_step(&(cumat_sgd){.rate = 0.1, .momentum = 0.9}, gradient.all, velocity.all, m->dense.all));
}

static double take_perplexity(const model *m)
{
    const cumat_loss_totals t = take_totals(m->totals);
    return exp(t.loss / t.labelled);
}

int main(int argc, char **argv)
{
    const settings s = start(argc, argv, 1, "language_model TEXT [SEED [EPOCHS]]", 5);
    const words w = read_words(argv[1]);
    const int64_t examples = w.training_count - HISTORY;
    const int64_t steps = examples / BATCH; /* Each epoch leaves out another few. */
    if (steps < 1)
        give_up("%s has %" PRId64 " words, which is too few for a minibatch", argv[1], w.count);
    printf("%" PRId64 " words, a vocabulary of %d\n", w.count, (int)w.vocabulary);

    /* Example i is a sliding window on the text, and the word after it. Past the end, -1 means no word and no loss. */
    cumat_matrix *text = zeros(CUMAT_I32, 1, w.count + BATCH, 1);
    must(cumat_fill(-1, text));
    must(cumat_matrix_upload(block(text, 0, 0, w.count, 1), w.numbers, w.count * (int64_t)sizeof *w.numbers));
    free(w.numbers);
    cumat_matrix *histories = view(text, 0, (cumat_layout){1, w.count + BATCH - HISTORY, HISTORY, 0, 1});
    cumat_matrix *nexts = block(text, HISTORY, 0, w.count + BATCH - HISTORY, 1);

    /* A graph cannot be given arguments, so it finds its minibatch through a step number on the device. */
    cumat_matrix *generator = generator_for(s.seed);
    const model m = new_model(w.vocabulary, generator);
    cumat_matrix *order = zeros(CUMAT_I32, 1, 1, examples);
    cumat_matrix *number = zeros(CUMAT_F64, 1, 1, 1);
    cumat_matrix *picks = zeros(CUMAT_I32, 1, 1, BATCH);
    cumat_graph *step = NULL;
    must(cumat_graph_begin(&step, context));
    must(cumat_select_rows(next_part(order, &(int64_t){0}, steps, BATCH), number, picks));
    must(cumat_add_scalar(number, 1, number));
    must(cumat_select_rows(histories, picks, m.history));
    must(cumat_select_rows(nexts, picks, m.next));
    forward(&m);
    learn(&m, w.vocabulary);
    must(cumat_graph_end(step));

    for (int64_t epoch = 1; epoch <= s.rounds; epoch++) {
        must(cumat_random_permutation(generator, order));
        must(cumat_fill(0, number));
        run_steps(step, steps);
        printf("epoch %" PRId64 ": training perplexity %.1f\n", epoch, take_perplexity(&m));
    }
    for (int64_t first = examples; first < w.count - HISTORY; first += BATCH) {
        must(cumat_copy(block(histories, first, 0, BATCH, HISTORY), N, m.history));
        must(cumat_copy(block(nexts, first, 0, BATCH, 1), N, m.next));
        forward(&m);
    }
    printf("validation perplexity %.1f\n", take_perplexity(&m));
    report((cumat_matrix *[]){m.table, m.dense.all, NULL});
    cumat_graph_destroy(step);
}
