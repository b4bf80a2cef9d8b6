/* Trains the model of word_model.h, with each step replayed as a graph. */
#include "word_model.h"

int main(int argc, char **argv)
{
    const settings s = start(argc, argv, 1, "language_model TEXT [SEED [EPOCHS]]", 5);
    const corpus text = read_corpus(argv[1]);
    const int64_t steps = text.training_count / BATCH; /* Each epoch leaves out another few. */
    cumat_matrix *generator = generator_for(s.seed);
    const model m = new_model(text.vocabulary, BATCH, generator);

    /* A graph cannot be given arguments, so it finds its minibatch through a step number on the device. */
    cumat_matrix *order = zeros(CUMAT_I32, 1, 1, text.training_count);
    cumat_matrix *number = zeros(CUMAT_F64, 1, 1, 1);
    cumat_matrix *picks = zeros(CUMAT_I32, 1, 1, BATCH);
    cumat_graph *step = NULL;
    must(cumat_graph_begin(&step, context));
    must(cumat_select_rows(next_part(order, &(int64_t){0}, steps, BATCH), number, picks));
    must(cumat_add_scalar(number, 1, number));
    must(cumat_select_rows(text.histories, picks, m.history));
    must(cumat_select_rows(text.nexts, picks, m.next));
    forward(&m);
    backward(&m);
    descend(&m, m.words, m.row_errors);
    must(cumat_graph_end(step));

    for (int64_t epoch = 1; epoch <= s.rounds; epoch++) {
        must(cumat_random_permutation(generator, order));
        must(cumat_fill(0, number));
        run_steps(step, steps);
        printf("epoch %" PRId64 ": training perplexity %.1f\n", epoch, take_perplexity(&m));
    }
    printf("validation perplexity %.1f\n", validation_perplexity(&m, &text));
    report((cumat_matrix *[]){m.table, m.dense.all, NULL});
    cumat_graph_destroy(step);
}
