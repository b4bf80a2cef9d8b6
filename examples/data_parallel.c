/* Trains the model of word_model.h on several ranks, each with a replica and a share of every minibatch.
 *
 * All ranks apply the same gathered gradients in the same order, so their replicas keep the same bits with no broadcast
 * of parameters. The table's gradient travels as words and rows, never as a whole table. */
#include "ranks.h"
#include "word_model.h"

/* OpenBLAS's bits would depend on each rank's number of threads. */
static void sum_alike_on_all_ranks(cumat_matrix *gathered, cumat_matrix *sum)
{
    const cumat_route usual = cumat_context_route(context);
    must(cumat_context_set_route(context, CUMAT_ROUTE_OWN));
    must(cumat_batch_sum(1, gathered, 0, sum));
    must(cumat_context_set_route(context, usual));
}

int main(int argc, char **argv)
{
    const settings s = read_settings(argc, argv, 1, "data_parallel TEXT [SEED [EPOCHS]]", 5);
    join_ranks();
    if (BATCH % ranks != 0)
        give_up("%d ranks cannot share a minibatch of %d evenly", ranks, BATCH);
    const int64_t share = BATCH / ranks;
    const corpus text = read_corpus(argv[1]);
    const int64_t steps = text.training_count / BATCH;
    cumat_matrix *generator = generator_for(s.seed); /* So every rank has the same start, and the same order. */
    const model m = new_model(text.vocabulary, share, generator);

    cumat_matrix *order = zeros(CUMAT_I32, 1, 1, text.training_count);
    cumat_matrix *words = zeros(CUMAT_I32, 1, (int64_t)BATCH * HISTORY, 1);
    cumat_matrix *row_errors = zeros(CUMAT_F32, 1, (int64_t)BATCH * HISTORY, WIDTH);
    cumat_matrix *gradients = zeros(CUMAT_F32, ranks, 1, cumat_matrix_layout(m.gradient.all).cols);
    cumat_matrix *totals = zeros(CUMAT_F64, ranks, 1, 3);

    for (int64_t epoch = 1; epoch <= s.rounds; epoch++) {
        must(cumat_random_permutation(generator, order));
        begin_steps();
        for (int64_t step = 0; step < steps; step++) {
            cumat_matrix *picks = NULL;
            must(cumat_matrix_block(&picks, order, 0, step * BATCH + rank * share, 1, share));
            must(cumat_select_rows(text.histories, picks, m.history));
            must(cumat_select_rows(text.nexts, picks, m.next));
            cumat_matrix_destroy(picks);
            forward(&m);
            backward(&m);

            gather(m.words, words);
            gather(m.row_errors, row_errors);
            gather(m.gradient.all, gradients);
            sum_alike_on_all_ranks(gradients, m.gradient.all);
            descend(&m, words, row_errors);
        }
        end_steps(steps);
        gather(m.totals, totals);
        sum_alike_on_all_ranks(totals, m.totals);
        printf("epoch %" PRId64 ": training perplexity %.1f\n", epoch, take_perplexity(&m));
    }
    printf("validation perplexity %.1f\n", validation_perplexity(&m, &text));
    leave_ranks((cumat_matrix *[]){m.table, m.dense.all, NULL});
}
