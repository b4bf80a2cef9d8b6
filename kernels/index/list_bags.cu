// Lists each position of some bags for a backward pass: its line, its group and its factor.
//
// A thread takes a position, and finds its group by a search, so a long group costs no more than many short
// ones. A mean's divisor is the group's length less its positions that name no line. Those are rare, and are counted by
// integer atomics, whose order cannot show. A second launch then divides.
#include "kernels/index/bags.cuh"

namespace
{

constexpr int block_threads = 256;

// The last group that starts at or before the position, or the first. The position need not be in it.
//
// The search starts at the likely group, with steps that double. So its cost grows with the logarithm of that
// guess's error.
__device__ int64_t group_near(const bag_list &bags, int64_t position)
{
    const int64_t groups = groups_in(&bags.offsets);
    const auto starts_by = [&](int64_t group) {
        return group <= 0 || (group < groups && offset_at(&bags.offsets, group) <= position);
    };
    int64_t group = likely_group(bags, position);
    int64_t step = 1;
    const bool is_next_too = starts_by(group + 1);
    for (; !starts_by(group); step *= 2)
        group -= step;
    for (; is_next_too && starts_by(group + step); step *= 2)
        group += step;
    for (step /= 2; step > 0; step /= 2)
        group += starts_by(group + step) ? step : 0;
    return max(group, int64_t{0});
}

__global__ void __launch_bounds__(block_threads)
    list_bags_kernel(const __grid_constant__ list_bags_job job, const __grid_constant__ watched_bags watched,
                     unsigned *left_out)
{
    const index_list &offsets = job.bags.offsets;
    const int64_t position = int64_t{blockIdx.x} * block_threads + threadIdx.x;
    const bool exists = position < job.bags.index.length;
    const weighted_line term = exists ? term_of_bag(&job.bags, position) : weighted_line{NO_LINE};
    report_if(term.line == BAD_LINE || finds_bad(watched.offsets.list, 0, offsets.length), watched);
    if (!exists)
        return;
    const int64_t group = group_near(job.bags, position);
    const position_range range = groups_in(&offsets) > 0 ? positions_of_group(&offsets, group) : position_range{};
    const bool is_in_group = range.first <= position && position < range.end;
    job.lines[position] = static_cast<int32_t>(is_in_group && term.line >= 0 ? term.line : int64_t{NO_LINE});
    job.terms.groups[position] = static_cast<int32_t>(group);
    job.terms.factors[position] = term.factor;
    if (left_out && is_in_group && term.line < 0)
        atomicAdd(left_out + group, 1U);
}

__global__ void __launch_bounds__(block_threads)
    divide_factors_kernel(const __grid_constant__ list_bags_job job, const unsigned *left_out)
{
    const int64_t position = int64_t{blockIdx.x} * block_threads + threadIdx.x;
    if (position >= job.bags.index.length || job.lines[position] == NO_LINE)
        return;
    const int32_t group = job.terms.groups[position];
    const position_range range = positions_of_group(&job.bags.offsets, group);
    job.terms.factors[position] /= static_cast<double>(range.end - range.first - left_out[group]);
}

} // namespace

int64_t list_bags_bytes(const bag_list *bags)
{
    return bags->pool == CUMAT_POOL_MEAN ? groups_in(&bags->offsets) * int64_t{sizeof(unsigned)} : 0;
}

cudaError_t launch_list_bags(launch_site site, const list_bags_job *job, const watched_bags *watched, void *workspace)
{
    const Grid grid = {ceil_div(job->bags.index.length, block_threads), block_threads};
    const int64_t bytes = list_bags_bytes(&job->bags);
    auto *left_out = static_cast<unsigned *>(bytes > 0 ? workspace : nullptr);
    if (!left_out)
        return launch(site, grid, list_bags_kernel, *job, *watched, left_out);
    CUDA_TRY(cudaMemsetAsync(left_out, 0, bytes, site.stream));
    CUDA_TRY(launch(site, grid, list_bags_kernel, *job, *watched, left_out));
    return launch(site, grid, divide_factors_kernel, *job, static_cast<const unsigned *>(left_out));
}
