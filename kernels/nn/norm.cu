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

constexpr cumat_type any_types = CUMAT_I64; // No operand can have this type.

// In 16 bits this kernel is bound by its instructions. If every operand has the type `Only`, the compiler drops the
// branches for the others, which saves 7%.
template <class Form, cumat_type Only = any_types>
__global__ void __launch_bounds__(Form::most_threads, Form::holds ? 3 : 1)
    norm_kernel(const __grid_constant__ norm_job given, const Teams teams)
{
    norm_job job = given;
    __builtin_assume(job.a.data != nullptr && job.c.data != nullptr);
    if (Only != any_types)
        job.a.type = job.gain.type = job.bias.type = job.c.type = Only;
    using T = typename Form::T;
    using Row = typename Form::Row;
    const Teammate<Form> me(teams);
    const int length = me.team() < teams.count ? static_cast<int>(job.c.cols) : 0;
    const auto cols = static_cast<T>(job.c.cols);
    int64_t row = me.team();
    const int64_t item = teams.per_item.divide(row);
    pdl_launch_dependents();
    pdl_wait();
    OwnPacks<Form> a(Row(job.a, item, row));
    a.fetch(me, length);
    a.await(me, length);

    T mean = 0;
    if (job.kind == LAYER_NORM) {
        Partials<T, 1> sum = {};
        me.for_each_burst(length, [&](Burst<Form> b) {
            const auto x = a[b];
            b.accumulate(sum.at[0], [&](T &total, int i, int j) { total += x.at[i].at[j]; });
        });
        mean = me.add_up(sum).at[0] / cols;
    }
    Partials<T, FORWARD_SUMS> sums = {};
    me.for_each_burst(length, [&](Burst<Form> b) {
        const auto x = a[b];
        b.accumulate(sums, [&](auto &totals, int i, int j) {
            for (int sum = 0; sum < FORWARD_SUMS; sum++)
                totals.at[sum] += BY_TYPE(T, forward_term)(sum, x.at[i].at[j], mean);
        });
    });
    sums = me.add_up(sums);
    const auto statistics = BY_TYPE(T, forward_statistics)(job.kind, mean, sums.at, cols, static_cast<T>(job.epsilon));
    if (job.saved.data && length > 0 && me.thread() == 0)
        BY_TYPE(T, save_statistics)(job.kind, statistics, saved_for<T>(job.saved, item, row));

    const Row c(job.c, item, row), gain(job.gain), bias(job.bias);
    me.for_each_burst(length, [&](Burst<Form> b) {
        auto x = a[b];
        const auto gains = b.load(gain, 1), biases = b.load(bias, 0);
        b.for_each([&](int i, int j) {
            x.at[i].at[j] = BY_TYPE(T, norm_result)(statistics, x.at[i].at[j], gains.at[i].at[j], biases.at[i].at[j]);
        });
        b.store(c, x);
    });
}

// A team's work in the backward pass.
template <class Form>
class Group
{
    using T = typename Form::T;
    using Row = typename Form::Row;
    using Packs = typename Form::Packs;

public:
    __device__ Group(const norm_backward_job &job, const Teams &teams)
        : job_(job), teams_(teams), me_(teams), gain_(Row(job.gain), 1), gain_sums_(Row(job.gain_sums, 0, me_.team())),
          bias_sums_(Row(job.bias_sums, 0, me_.team()))
    {
    }

    // The whole block must call this.
    __device__ void take_rows()
    {
        Operands next = operands_of(me_.team());
        const int length = next.length;
        gain_.fetch(me_, length);
        gain_.await(me_, length);
        for (int64_t first = 0; first < job_.c.count * job_.c.rows; first += job_.groups) {
            const Operands row = next;
            next = operands_of(first + job_.groups + me_.team());
            take_row(row, next, first == 0);
            me_.synchronise();
        }
        gain_sums_.write_back(me_, length);
        bias_sums_.write_back(me_, length);
    }

private:
    struct Operands {
        Row a, gradient, c;
        const T *saved;
        int length;
    };

    // Rows are counted through the whole batch. One that does not exist has no length, and stands at the first.
    __device__ Operands operands_of(int64_t row) const
    {
        const bool exists = me_.team() < job_.groups && row < job_.c.count * job_.c.rows;
        row = exists ? row : 0;
        const int64_t item = job_.c.count > 1 ? teams_.per_item.divide(row) : 0;
        return {Row(job_.a, item, row), Row(job_.gradient, item, row), Row(job_.c, item, row),
                saved_for<T>(job_.saved, item, row), exists ? static_cast<int>(job_.c.cols) : 0};
    }

    // The sums leave registers for only a few warps, which could not keep memory busy by themselves.
    __device__ void prefetch(const Operands &row) const
    {
        me_.prefetch(row.a, row.length);
        me_.prefetch(row.gradient, row.length);
        if (job_.beta != 0)
            me_.prefetch(row.c, row.length);
        prefetch_to_l2(row.saved);
    }

    __device__ void take_row(const Operands &row, const Operands &next, bool starts_group)
    {
        const auto beta = static_cast<T>(job_.beta);
        OwnPacks<Form> a(row.a), gradient(row.gradient);
        a.fetch(me_, row.length);
        gradient.fetch(me_, row.length);
        const T saved[] = {row.saved[0], row.saved[saved_numbers(job_.kind) - 1]};
        if (Form::holds)
            prefetch(next);
        a.await(me_, row.length);
        gradient.await(me_, row.length);

        const T mean = BY_TYPE(T, saved_mean)(job_.kind, saved);
        Partials<T, BACKWARD_SUMS> sums = {};
        me_.for_each_burst(row.length, [&](Burst<Form> b) {
            const Packs x = a[b], g = gradient[b], gains = gain_[b];
            b.accumulate(sums, [&](auto &totals, int i, int j) {
                for (int sum = 0; sum < BACKWARD_SUMS; sum++)
                    totals.at[sum] +=
                        BY_TYPE(T, backward_term)(sum, x.at[i].at[j], g.at[i].at[j], gains.at[i].at[j], mean);
            });
        });
        sums = me_.add_up(sums);
        const auto statistics = BY_TYPE(T, backward_statistics)(job_.kind, saved, sums.at, static_cast<T>(job_.c.cols));

        const bool reads_sums = Form::holds || !starts_group;
        me_.for_each_burst(row.length, [&](Burst<Form> b) {
            const Packs x = a[b], g = gradient[b], gains = gain_[b];
            Packs results = beta == 0 ? Packs{} : b.load(row.c);
            Packs for_gain = reads_sums ? gain_sums_[b] : Packs{}, for_bias = reads_sums ? bias_sums_[b] : Packs{};
            b.for_each([&](int i, int j) {
                const T own_x = x.at[i].at[j], own_g = g.at[i].at[j];
                T &result = results.at[i].at[j];
                result = BY_TYPE(T, norm_gradient)(statistics, own_x, own_g, gains.at[i].at[j], beta, result);
                for_gain.at[i].at[j] = BY_TYPE(T, add_to_gain_sum)(statistics, own_x, own_g, for_gain.at[i].at[j]);
                for_bias.at[i].at[j] += own_g;
            });
            b.store(row.c, results);
            gain_sums_.set(b, for_gain);
            bias_sums_.set(b, for_bias);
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

bool has_one_type(const norm_job &job)
{
    const auto is_like_c = [&](const span &s) { return !s.data || s.type == job.c.type; };
    return is_like_c(job.a) && is_like_c(job.gain) && is_like_c(job.bias);
}

} // namespace

cudaError_t launch_norm(launch_site site, const norm_job *job)
{
    return launch_teams(site, *job, job->c.count * job->c.rows, {job->a, job->gain, job->bias, job->c}, [&](auto form) {
        using Form = decltype(form);
        if constexpr (Form::holds) {
            if (is_16_bit(job->c.type) && has_one_type(*job))
                return job->c.type == CUMAT_F16 ? norm_kernel<Form, CUMAT_F16> : norm_kernel<Form, CUMAT_BF16>;
        }
        return norm_kernel<Form>;
    });
}

cudaError_t launch_norm_backward(launch_site site, const norm_backward_job *job)
{
    return launch_teams(site, *job, job->groups, {job->a, job->gradient, job->gain, job->c},
                        [](auto form) { return norm_backward_kernel<decltype(form)>; });
}
