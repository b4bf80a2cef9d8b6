#include "word_model.h"

#include "words.h"

#include <math.h>
#include <stdlib.h>

corpus read_corpus(const char *path)
{
    const words w = read_words(path);
    if (w.training_count - HISTORY < BATCH)
        give_up("%s has %" PRId64 " words, which is too few for a minibatch", path, w.count);
    printf("%" PRId64 " words, a vocabulary of %d\n", w.count, (int)w.vocabulary);
    cumat_matrix *text = zeros(CUMAT_I32, 1, w.count + BATCH, 1);
    must(cumat_fill(-1, text));
    must(cumat_matrix_upload(block(text, 0, 0, w.count, 1), w.numbers, w.count * (int64_t)sizeof *w.numbers));
    free(w.numbers);
    const int64_t padded = w.count + BATCH - HISTORY;
    return (corpus){view(text, 0, (cumat_layout){1, padded, HISTORY, 0, 1}), block(text, HISTORY, 0, padded, 1),
                    w.count - HISTORY, w.training_count - HISTORY, w.vocabulary};
}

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

model new_model(int64_t vocabulary, int64_t examples, cumat_matrix *generator)
{
    model m = {.table = zeros(CUMAT_F32, 1, vocabulary, WIDTH),
               .dense = new_parameters(vocabulary),
               .gradient = new_parameters(vocabulary),
               .velocity = new_parameters(vocabulary),
               .history = zeros(CUMAT_I32, 1, examples, HISTORY),
               .next = zeros(CUMAT_I32, 1, examples, 1),
               .inputs = zeros(CUMAT_F32, 1, examples, INPUTS),
               .hidden = zeros(CUMAT_F32, 1, examples, HIDDEN),
               .logits = zeros(CUMAT_F32, 1, examples, vocabulary),
               .totals = zeros(CUMAT_F64, 1, 1, 3),
               .hidden_errors = zeros(CUMAT_F32, 1, examples, HIDDEN),
               .input_errors = zeros(CUMAT_F32, 1, examples, INPUTS)};
    m.words = reshaped(m.history, 1, examples * HISTORY, 1);
    m.rows = reshaped(m.inputs, 1, examples * HISTORY, WIDTH);
    m.row_errors = reshaped(m.input_errors, 1, examples * HISTORY, WIDTH);
    must(cumat_random_uniform(generator, -0.1, 0.1, m.table));
    must(cumat_random_uniform(generator, -0.1, 0.1, m.dense.hidden_weights));
    must(cumat_random_uniform(generator, -0.1, 0.1, m.dense.output_weights));
    return m;
}

void forward(const model *m)
{
    must(cumat_select_rows(m->table, m->words, m->rows));
    must(cumat_gemm(1, m->inputs, N, m->dense.hidden_weights, N, 0, m->hidden));
    must(cumat_add_to_rows(1, m->dense.hidden_bias, 1, m->hidden));
    must(cumat_tanh(m->hidden, m->hidden));
    must(cumat_gemm(1, m->hidden, N, m->dense.output_weights, T, 0, m->logits));
    must(cumat_add_to_rows(1, m->dense.output_bias, 1, m->logits));
    must(cumat_softmax_cross_entropy(m->logits, m->next, 1.0 / BATCH, m->logits, m->totals));
}

void backward(const model *m)
{
    must(cumat_gemm(1, m->logits, T, m->hidden, N, 0, m->gradient.output_weights));
    must(cumat_col_sums(1, m->logits, 0, m->gradient.output_bias));
    must(cumat_gemm(1, m->logits, N, m->dense.output_weights, N, 0, m->hidden_errors));
    must(cumat_tanh_backward(m->hidden, m->hidden_errors, m->hidden_errors));
    must(cumat_gemm(1, m->inputs, T, m->hidden_errors, N, 0, m->gradient.hidden_weights));
    must(cumat_col_sums(1, m->hidden_errors, 0, m->gradient.hidden_bias));
    must(cumat_gemm(1, m->hidden_errors, N, m->dense.hidden_weights, T, 0, m->input_errors));
}

/* The update is ordered, so a run repeats bit for bit although words repeat in a minibatch. */
void descend(const model *m, const cumat_matrix *words, const cumat_matrix *row_errors)
{
    must(cumat_update_select_rows(-1, row_errors, words, 1, m->table, CUMAT_ORDERED));
    must(cumat_sgd_step(&(cumat_sgd){.rate = 0.1, .momentum = 0.9}, m->gradient.all, m->velocity.all, m->dense.all));
}

double take_perplexity(const model *m)
{
    const cumat_loss_totals t = take_totals(m->totals);
    return exp(t.loss / t.labelled);
}

double validation_perplexity(const model *m, const corpus *text)
{
    const int64_t examples = cumat_matrix_layout(m->next).rows;
    for (int64_t first = text->training_count; first < text->count; first += examples) {
        must(cumat_copy(block(text->histories, first, 0, examples, HISTORY), N, m->history));
        must(cumat_copy(block(text->nexts, first, 0, examples, 1), N, m->next));
        forward(m);
    }
    return take_perplexity(m);
}
