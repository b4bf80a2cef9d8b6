/* A neural language model: the table rows of three words side by side, 256 tanh units, and a softmax over the next
 * word. Its functions queue work, except those that return a perplexity. */
#pragma once

#include "common.h"

enum { HISTORY = 3, WIDTH = 64, INPUTS = HISTORY * WIDTH, HIDDEN = 256, BATCH = 256 };

/* Example i is a sliding window on the text, and the word after it. Past the end, -1 means no word and no loss. */
typedef struct {
    cumat_matrix *histories, *nexts;
    int64_t count, training_count, vocabulary;
} corpus;

corpus read_corpus(const char *path);

/* The dense layers' parameters, their gradients and their velocities each have this form. */
typedef struct {
    cumat_matrix *all, *hidden_weights, *hidden_bias, *output_weights, *output_bias;
} parameters;

typedef struct {
    cumat_matrix *table;
    parameters dense, gradient, velocity;
    cumat_matrix *history, *next, *words;   /* Some examples, and their histories as one column. */
    cumat_matrix *rows, *inputs;            /* The words' rows of the table, and the same side by side. */
    cumat_matrix *hidden, *logits, *totals; /* What forward() makes of them. */
    cumat_matrix *hidden_errors, *input_errors, *row_errors; /* What backward() does, with the last two alike. */
} model;

/* It takes so many `examples` of a minibatch at a time. */
model new_model(int64_t vocabulary, int64_t examples, cumat_matrix *generator);

/* Leaves the error of the whole minibatch's mean loss in place of the logits. */
void forward(const model *m);
void backward(const model *m);

/* One step down m->gradient, and down the errors of the table's rows for `words`. */
void descend(const model *m, const cumat_matrix *words, const cumat_matrix *row_errors);

/* Of the examples since the last call of either. */
double take_perplexity(const model *m);
double validation_perplexity(const model *m, const corpus *text);
