// The causal softmax and its backward pass. spec/softmax.h has the passes and the formulas, and row_teams.cuh the
// division of the work.
//
// A team loads only the packs that its row sees. The last of those may reach past the row's visible columns, so each
// element is tested too, and what comes of the others is dropped.
#include "kernels/nn/launchers.h"
#include "kernels/nn/row_teams.cuh"

namespace
{

template <class Form, softmax_kind Kind>
__global__ void __launch_bounds__(Form::most_threads, 1)
    causal_softmax_kernel(const __grid_constant__ causal_softmax_job job, const Teams teams)
{
    using T = typename Form::T;
    using Row = typename Form::Row;
    const Teammate<Form> me(teams);
    const bool exists = me.team() < teams.count;
    int64_t row = me.team();
    const int64_t item = teams.per_item.divide(row);
    const int visible = exists ? static_cast<int>(visible_columns(&job.c, row)) : 0;
    const auto scale = static_cast<T>(job.scale);
    pdl_launch_dependents();
    pdl_wait();
    OwnPacks<Form> a(Row(job.a, item, row)), gradient(Row(job.gradient, item, row));
    a.fetch(me, visible);
    gradient.fetch(me, IS_BACKWARD(Kind) ? visible : 0);
    a.await(me, visible);
    gradient.await(me, IS_BACKWARD(Kind) ? visible : 0);

    // Returns body(x, g) for each visible element of a burst, and `hidden` for the others.
    const auto for_visible = [&](Burst<Form> b, T hidden, auto body) {
        typename Form::Packs results;
        const auto x = a[b];
        const auto g = IS_BACKWARD(Kind) ? gradient[b] : x;
        b.for_each([&](int i, int j) {
            const T result = body(x.at[i].at[j], g.at[i].at[j]);
            results.at[i].at[j] = b.col(i) + j < visible ? result : hidden;
        });
        return results;
    };

    T maximum = -INFINITY;
    if constexpr (!IS_BACKWARD(Kind)) {
        me.for_each_burst(visible, [&](Burst<Form> b) {
            const auto scaled = for_visible(b, -INFINITY, [&](T x, T) { return scale * x; });
            b.for_each([&](int i, int j) { maximum = fmax(maximum, scaled.at[i].at[j]); });
        });
        maximum = me.largest(maximum);
    }
    // Terms that replace their elements in registers save the last pass an exp.
    constexpr bool keeps_terms = KEEPS_TERMS(Kind) && Form::holds;
    Partials<T, 1> sum = {};
    me.for_each_burst(visible, [&](Burst<Form> b) {
        const auto terms =
            for_visible(b, 0, [&](T x, T g) { return BY_TYPE(T, causal_term)(Kind, scale, x, g, maximum); });
        b.for_each([&](int i, int j) { sum.at[0] += terms.at[i].at[j]; });
        if (keeps_terms)
            a.set(b, terms);
    });
    const T factor = BY_TYPE(T, softmax_factor)(Kind, me.add_up(sum).at[0]);
    const auto result = [&](T x, T g) {
        return keeps_terms ? BY_TYPE(T, softmax_result)(Kind, x, g, maximum, factor)
                           : BY_TYPE(T, causal_result)(Kind, scale, x, g, maximum, factor);
    };
    const Row c(job.c, item, row);
    me.for_each_burst(exists ? static_cast<int>(job.c.cols) : 0, [&](Burst<Form> b) {
        b.store(c, b.first_col < visible ? for_visible(b, 0, result) : typename Form::Packs{});
    });
}

template <softmax_kind Kind>
cudaError_t launch_kind(launch_site site, const causal_softmax_job &job)
{
    return launch_teams(site, job, job.c.count * job.c.rows, {job.a, job.gradient, job.c},
                        [](auto form) { return causal_softmax_kernel<decltype(form), Kind>; });
}

} // namespace

cudaError_t launch_causal_softmax(launch_site site, const causal_softmax_job *job)
{
    return IS_BACKWARD(job->kind) ? launch_kind<SOFTMAX_BACKWARD>(site, *job) : launch_kind<SOFTMAX>(site, *job);
}
