// The gradient of a pooling's weights: for each position, the inner product of its line and its group's gradient.
//
// A team takes a position. Each lane holds one partial of the sum along the line, so both lines are read in order.
#include "kernels/index/launchers.h"
#include "kernels/index/weighted_sums.cuh"

namespace
{

template <class T>
__device__ double dot_lines(const Team &team, const weight_gradient_job &job, int64_t position, bool has_line)
{
    const int32_t group = has_line ? job.terms.groups[position] : 0;
    double partial = 0;
    team.for_each_pack([&](int64_t pack) {
        if (!has_line)
            return;
        const auto x = load_computed<T>(job.a, job.lines[position], pack);
        const auto y = load_computed<T>(job.gradient, group, pack);
        const auto winners = job.winners.data
                                 ? load_pack<int32_t>(lines_of_winners(job.winners, job.a.width), group, pack)
                                 : LinePack<int32_t>{};
        for (int i = 0; i < LINE_PACK; i++) {
            if (!job.winners.data || winners.at[i] == position)
                partial = fma(double{x.at[i]}, double{y.at[i]}, partial);
        }
    });
    return team.add_in_pairs(partial);
}

template <class Output>
__global__ void __launch_bounds__(team_block_threads)
    weight_gradients_kernel(const __grid_constant__ weight_gradient_job job, const TeamShape shape)
{
    const Team team(shape);
    const int64_t position = team.number;
    const bool has_line = position < job.c.rows && job.lines[position] != NO_LINE;
    const double dot = job.a.type == CUMAT_F64 ? dot_lines<double>(team, job, position, has_line)
                                               : dot_lines<float>(team, job, position, has_line);
    const double gradient = has_line ? job.terms.factors[position] * dot : 0;
    if (position < job.c.rows && team.lane == 0)
        static_cast<Output *>(job.c.data)[position * job.c.row_stride] = convert<Output>(gradient);
}

} // namespace

cudaError_t launch_weight_gradients(launch_site site, const weight_gradient_job *job)
{
    const TeamShape shape(job->a.width);
    return with_stored_floating_type(job->c.type, [&](auto element) {
        return launch(site, shape.grid(job->c.rows), weight_gradients_kernel<decltype(element)>, *job, shape);
    });
}
