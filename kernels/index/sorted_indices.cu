// The last step of the merge sort and the radix sort: listing the long runs. A thread looks at one entry, and if a long
// run starts there, it finds the run's end and appends the run to a list.
#include "kernels/index/sorted_indices.cuh"

namespace
{

constexpr int block_threads = 256;

// The order of the lists is not deterministic. It decides only which block takes which run, so no result depends on it.
__global__ void __launch_bounds__(block_threads) list_long_runs_kernel(SortedIndices sorted)
{
    pdl_wait();
    const unsigned first = blockIdx.x * block_threads + threadIdx.x;
    if (first >= sorted.length || sorted.lines[first] == sorted.limit ||
        !starts_long_run(sorted.reader(), sorted.length, first, sorted.long_run))
        return;
    const LongRun run = {first, end_of_run(sorted.reader(), sorted.length, first), sorted.lines[first]};
    if (sorted.is_giant(run))
        sorted.giant_runs[atomicAdd(&sorted.counts->giant, 1)] = run;
    else
        sorted.other_runs[atomicAdd(&sorted.counts->other, 1)] = run;
}

} // namespace

int64_t sorted_indices_bytes(int64_t capacity)
{
    return SortedIndices::header_bytes(capacity) + 2 * SortedIndices::array_bytes(capacity);
}

cudaError_t list_long_runs(launch_site site, const SortedIndices &sorted)
{
    Grid grid = {ceil_div(sorted.length, block_threads), block_threads};
    grid.use_pdl = true;
    return launch(site, grid, list_long_runs_kernel, sorted);
}
