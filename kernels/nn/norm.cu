// Layer norm, RMS norm and their backward passes. spec/norm.h has the passes and the formulas, and row_teams.cuh the
// division of the work.
//
// In the forward pass a team takes one row. In the backward pass it takes a group of rows in turn, and each thread adds
// to the group's sums for its own columns. No two threads share a sum, so there are no atomics.
#include "kernels/nn/launchers.h"
#include "kernels/nn/row_teams.cuh"

namespace
{

template <class T>
__device__ T *saved_for(const span &saved, int64_t item, int64_t row)
{
    return static_cast<T *>(saved.data) + item * saved.batch_stride + row * saved.row_stride;
}

template <class Form>
__global__ void __launch_bounds__(Form::most_threads, Form::holds ? 4 : 1)
    norm_kernel(const __grid_constant__ norm_job job, const Teams teams)
{
    using T = typename Form::T;
    using Row = typename Form::Row;
    const Teammate<Form> me(teams);
    const int length = me.team() < teams.count ? static_cast<int>(job.c.cols) : 0;
    const auto cols = static_cast<T>(job.c.cols);
    int64_t row = me.team();
    const int64_t item = teams.per_item.divide(row);
    pdl_launch_dependents();
    pdl_wait();
    OwnPacks<Form> a(me, Row(job.a, item, row), length);
    a.await();

    T mean = 0;
    if (job.kind == LAYER_NORM) {
        Partials<T, 1> sum = {};
        me.for_each_pack(length, [&](PackPosition at) {
            for (const T x : a[at].at)
                sum.at[0] += x;
        });
        mean = me.add_up(sum).at[0] / cols;
    }
    Partials<T, FORWARD_SUMS> sums = {};
    me.for_each_pack(length, [&](PackPosition at) {
        for (const T x : a[at].at) {
            for (int i = 0; i < FORWARD_SUMS; i++)
                sums.at[i] += BY_TYPE(T, forward_term)(i, x, mean);
        }
    });
    sums = me.add_up(sums);
    const auto statistics = BY_TYPE(T, forward_statistics)(job.kind, mean, sums.at, cols, static_cast<T>(job.epsilon));
    if (job.saved.data && length > 0 && me.is_first())
        BY_TYPE(T, save_statistics)(job.kind, statistics, saved_for<T>(job.saved, item, row));

    const Row c(job.c, item, row), gain(job.gain), bias(job.bias);
    me.for_each_pack(length, [&](PackPosition at) {
        auto x = a[at];
        const auto gains = gain.load(at.col, 1), biases = bias.load(at.col, 0);
        for (int j = 0; j < Form::pack; j++)
            x.at[j] = BY_TYPE(T, norm_result)(statistics, x.at[j], gains.at[j], biases.at[j]);
        c.store(at.col, x);
    });
}

// A team's work in the backward pass.
template <class Form>
class Group
{
    using T = typename Form::T;
    using Row = typename Form::Row;
    using Values = typename Form::Values;

public:
    __device__ Group(const norm_backward_job &job, const Teams &teams)
        : job_(job), teams_(teams), me_(teams), gain_(me_, Row(job.gain), length_of(me_.team()), 1),
          gain_sums_(me_, Row(job.gain_sums, 0, me_.team()), 0), bias_sums_(me_, Row(job.bias_sums, 0, me_.team()), 0)
    {
        gain_.await();
    }

    // The whole block must call this.
    __device__ void take_rows()
    {
        for (int64_t first = 0; first < job_.c.count * job_.c.rows; first += job_.groups) {
            take_row(first + me_.team());
            me_.synchronise();
        }
        gain_sums_.write_back(me_, length_of(me_.team()));
        bias_sums_.write_back(me_, length_of(me_.team()));
    }

private:
    // Rows are counted through the whole batch. One that does not exist has no length.
    __device__ int length_of(int64_t row) const
    {
        return me_.team() < job_.groups && row < job_.c.count * job_.c.rows ? static_cast<int>(job_.c.cols) : 0;
    }

    // The sums leave registers for only a few warps, which could not keep memory busy by themselves.
    __device__ void prefetch(int64_t row) const
    {
        const int length = length_of(row);
        if (length == 0 || !me_.is_first())
            return;
        const int64_t item = teams_.per_item.divide(row);
        Row(job_.a, item, row).prefetch(length);
        Row(job_.gradient, item, row).prefetch(length);
        if (job_.beta != 0)
            Row(job_.c, item, row).prefetch(length);
        prefetch_to_l2(saved_for<T>(job_.saved, item, row));
    }

    __device__ void take_row(const int64_t number)
    {
        const bool starts_group = number < job_.groups;
        const int length = length_of(number);
        const auto beta = static_cast<T>(job_.beta);
        int64_t row = number;
        const int64_t item = teams_.per_item.divide(row);
        const Row c(job_.c, item, row);
        OwnPacks<Form> a(me_, Row(job_.a, item, row), length), gradient(me_, Row(job_.gradient, item, row), length);
        const T *in_memory = saved_for<T>(job_.saved, length > 0 ? item : 0, length > 0 ? row : 0);
        const T last = in_memory[saved_numbers(job_.kind) - 1], saved[] = {in_memory[0], last};
        const T mean = BY_TYPE(T, saved_mean)(job_.kind, saved);
        if (Form::holds)
            prefetch(number + job_.groups);
        a.await();
        gradient.await();

        Partials<T, BACKWARD_SUMS> sums = {};
        me_.for_each_pack(length, [&](PackPosition at) {
            const Values x = a[at], g = gradient[at], gains = gain_[at];
            for (int j = 0; j < Form::pack; j++) {
                for (int i = 0; i < BACKWARD_SUMS; i++)
                    sums.at[i] += BY_TYPE(T, backward_term)(i, x.at[j], g.at[j], gains.at[j], mean);
            }
        });
        OwnPacks<Form> before(me_, c, beta == 0 ? 0 : length);
        sums = me_.add_up(sums);
        if (length == 0)
            return;
        const auto statistics = BY_TYPE(T, backward_statistics)(job_.kind, saved, sums.at, static_cast<T>(job_.c.cols));
        if (beta != 0)
            before.await();

        me_.for_each_pack(length, [&](PackPosition at) {
            const Values x = a[at], g = gradient[at], gains = gain_[at], zeros = {};
            // Held packs that were not loaded are zeros already.
            Values results = !Form::holds && beta == 0 ? zeros : before[at];
            Values for_gain = !Form::holds && starts_group ? zeros : gain_sums_[at];
            Values for_bias = !Form::holds && starts_group ? zeros : bias_sums_[at];
            for (int j = 0; j < Form::pack; j++) {
                results.at[j] =
                    BY_TYPE(T, norm_gradient)(statistics, x.at[j], g.at[j], gains.at[j], beta, results.at[j]);
                for_gain.at[j] = BY_TYPE(T, add_to_gain_sum)(statistics, x.at[j], g.at[j], for_gain.at[j]);
                for_bias.at[j] += g.at[j];
            }
            c.store(at.col, results);
            gain_sums_.set(at, for_gain);
            bias_sums_.set(at, for_bias);
        });
    }

    const norm_backward_job &job_;
    const Teams &teams_;
    const Teammate<Form> me_;
    OwnPacks<Form> gain_, gain_sums_, bias_sums_;
};

template <class Form>
__global__ void __launch_bounds__(Form::most_threads, 1)
    norm_backward_kernel(const __grid_constant__ norm_backward_job job, const __grid_constant__ Teams teams)
{
    pdl_launch_dependents();
    pdl_wait();
    Group<Form>(job, teams).take_rows();
}

} // namespace

cudaError_t launch_norm(launch_site site, const norm_job *job)
{
    return launch_teams(site, *job, job->c.count * job->c.rows, {job->a, job->gain, job->bias, job->c},
                        [](auto form) { return norm_kernel<decltype(form)>; });
}

cudaError_t launch_norm_backward(launch_site site, const norm_backward_job *job)
{
    return launch_teams(site, *job, job->groups, {job->a, job->gradient, job->gain, job->c},
                        [](auto form) { return norm_backward_kernel<decltype(form)>; });
}
