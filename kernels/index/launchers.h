/* The launchers of the kernels that take indices. */
#pragma once

#include "kernels/common/bad_index.h"
#include "spec/pool.h"

#ifdef __cplusplus
extern "C" {
#endif

cudaError_t launch_select(launch_site site, line_span a, const watched_indices *indices, line_span c);

/* The update by rows, in any order. */
cudaError_t launch_update_atomic(launch_site site, const line_update *u, const watched_indices *indices);

/* The ordered update from a short list, without sorting. The table must have fewer than 2^31 lines. */
enum { HASHED_UPDATE_MAX_INDICES = 4096 };
cudaError_t launch_update_hashed(launch_site site, const line_update *u, const watched_indices *indices);

/* Each of the three sorts fills a sorted index from one list. This is the size of its data. */
int64_t sorted_indices_bytes(int64_t capacity);

/* Sorts in one launch. The sorted index must have the list's limit. The blocks count their progress in a word that
 * must start as zero. `progress` is such a word, and is zero again afterwards. If it is NULL, a word of the sorted
 * index is used, which costs a memset. */
enum { SMALL_SORT_MAX_INDICES = 16384 };
bool small_sort_fits(const card *on, int64_t length, int64_t limit);
cudaError_t launch_small_sort(launch_site site, const watched_indices *indices, const sorted_index *sorted,
                              unsigned long long *progress);

/* Sorts and updates in one launch. It needs small_sort_fits(), and a c of one item whose lines are single elements. */
cudaError_t launch_update_elements(launch_site site, const line_update *u, const watched_indices *indices);

/* Sorts in three launches. The sorted index must have the list's limit. */
bool merge_sort_fits(const card *on, int64_t length, int64_t limit);
int64_t merge_sort_bytes(int64_t length);
cudaError_t launch_merge_sort(launch_site site, const watched_indices *indices, const sorted_index *sorted,
                              void *workspace);

/* Sorts any list, in four to seven launches. Line `first_line` becomes line 0 of the sorted index, and indices that
 * then fall outside its limit name no line. */
int64_t radix_sort_bytes(int64_t length);
cudaError_t launch_radix_sort(launch_site site, const watched_indices *indices, int64_t first_line,
                              const sorted_index *sorted, void *workspace);

/* The ordered update from a sorted index. If `run_numbers`, from launch_number_runs(), is not NULL, run i updates
 * line i of c instead of the line that it names. */
cudaError_t launch_update_sorted(launch_site site, const line_update *u, const sorted_index *sorted,
                                 const void *run_numbers);

/* Sums each run of more than MAX_SERIAL_TERMS entries in f64, and overwrites line i of c with the sum of run i. */
cudaError_t launch_sum_long_runs(launch_site site, line_span a, const sorted_index *sorted, const void *run_numbers,
                                 line_span c);

/* Writes the number of each entry's run, as an unsigned, at the start of `run_numbers`. The rest of its bytes are
 * workspace. */
cudaError_t run_numbers_bytes(int64_t length, int64_t *bytes);
cudaError_t launch_number_runs(launch_site site, const sorted_index *sorted, void *run_numbers, int64_t bytes);

/* The summaries that do not count runs: SORTED_POSITIONS and LINE_OFFSETS. */
cudaError_t launch_summarise_order(launch_site site, const run_summary_job *job);

/* Element i of the column c becomes the line or the length of run i. */
cudaError_t launch_summarise_runs(launch_site site, const sorted_index *sorted, const void *run_numbers,
                                  run_summary what, span c);

/* Pooled rows, and their backward passes. Each function of bytes gives the workspace of the launcher after it. */

typedef struct {
    watched_indices index, offsets;
} watched_bags;

int64_t pool_bytes(const pool_job *job);
cudaError_t launch_pool(launch_site site, const pool_job *job, const watched_bags *watched, void *workspace);

int64_t list_bags_bytes(const bag_list *bags);
cudaError_t launch_list_bags(launch_site site, const list_bags_job *job, const watched_bags *watched, void *workspace);

cudaError_t launch_weight_gradients(launch_site site, const weight_gradient_job *job);

/* Only STORE_SUM has `run_numbers`, from launch_number_runs(). It leaves the rest of its table alone. */
int64_t row_step_bytes(const row_step_job *job);
cudaError_t launch_row_step(launch_site site, const row_step_job *job, const void *run_numbers, void *workspace);

#ifdef __cplusplus
}
#endif
