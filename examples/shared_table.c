/* A fixed stream of row updates, dealt out to the ranks, gives one table for any number of ranks and on any device.
 *
 * Gathering in rank order puts the stream together again, and the ordered update gives the same bits however a stream
 * is cut into calls. Rows repeat often here and decay, so any other order would show. */
#include "ranks.h"

enum { ROWS = 100, WIDTH = 48, SHARE = 500 };

int main(int argc, char **argv)
{
    const settings s = read_settings(argc, argv, 0, "shared_table [SEED [UPDATES]]", 100000);
    join_ranks();

    /* The stream stands in for each rank's own work. An index of -1 pads its end. */
    const int64_t per_step = (int64_t)SHARE * ranks;
    const int64_t steps = (s.rounds - 1) / per_step + 1;
    cumat_matrix *generator = generator_for(s.seed);
    cumat_matrix *index_stream = zeros(CUMAT_F32, 1, steps * per_step, 1);
    cumat_matrix *row_stream = zeros(CUMAT_F32, 1, steps * per_step, WIDTH);
    must(cumat_fill(-1, index_stream));
    must(cumat_random_uniform(generator, 0, ROWS - 1, block(index_stream, 0, 0, s.rounds, 1)));
    must(cumat_random_uniform(generator, -1, 1, block(row_stream, 0, 0, s.rounds, WIDTH)));

    cumat_matrix *table = zeros(CUMAT_F32, 1, ROWS, WIDTH);
    cumat_matrix *indices = zeros(CUMAT_F32, 1, per_step, 1);
    cumat_matrix *rows = zeros(CUMAT_F32, 1, per_step, WIDTH);
    begin_steps();
    for (int64_t first = (int64_t)SHARE * rank; first < steps * per_step; first += per_step) {
        gather(block(index_stream, first, 0, SHARE, 1), indices);
        gather(block(row_stream, first, 0, SHARE, WIDTH), rows);
        must(cumat_update_select_rows(0.01, rows, indices, 0.999, table, CUMAT_ORDERED));
    }
    end_steps(steps);
    leave_ranks((cumat_matrix *[]){table, NULL});
}
