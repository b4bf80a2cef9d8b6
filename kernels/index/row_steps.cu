// Applies the runs of a sorted index to a table: an optimiser's step, an ordered update, or a compact gradient.
//
// A team takes a run, as weighted_sums.cuh describes. Its sum stays in registers until the step has used it, so the
// table and its state are read and written once.
//
// Most runs are so short that a team would spend its time on setting each up. So in the usual case short_runs.cu takes
// those, and the teams here take only the runs that the sorted index lists as long. Otherwise the teams go through all
// the entries, and take the runs that start there.
#include "kernels/index/row_steps.cuh"

namespace
{

// A plain job steps each element by itself, has no winners, and has plain tables in the computing type.
template <bool Plain>
struct RunSource {
    static constexpr bool is_plain = Plain, has_positions = !Plain;
    const row_step_job &job;
    const SortedIndices &sorted;

    __device__ const line_span &lines() const { return job.gradient; }

    __device__ unsigned position_of(int64_t entry) const { return sorted.positions[entry]; }

    template <class T>
    __device__ Term<T> term(unsigned position) const
    {
        const weighted_line found = term_of_gradient(&job.terms, position);
        return {found.line, static_cast<T>(found.factor), static_cast<int32_t>(position)};
    }

    // Only as much of it as a later piece from this window needs, and none if the entry starts its run.
    __device__ position_range segment_of(const Team &team, int64_t entry) const
    {
        const unsigned line = sorted.lines[entry];
        const bool goes_on = line != sorted.limit && sorted.lines[entry - 1] == line;
        return {team.search(goes_on ? 0 : entry, entry, [&](int64_t other) { return sorted.lines[other] == line; }),
                team.search(entry, goes_on ? min(entry + 2 * PIECE_ENTRIES, int64_t{sorted.length}) : entry,
                            [&](int64_t other) { return sorted.lines[other] != line; })};
    }

    template <class T>
    __device__ unsigned columns_of(const Term<T> &term, int64_t pack) const
    {
        if (Plain || !job.winners.data)
            return ~0U;
        const auto winners = load_pack<int32_t>(lines_of_winners(job.winners, job.gradient.width), term.line, pack);
        unsigned won = 0;
#pragma unroll
        for (int i = 0; i < LINE_PACK; i++)
            won |= unsigned{winners.at[i] == term.position} << i;
        return won;
    }
};

// One team's run, and what it does to its line. A run without entries touches nothing.
template <class Stored, bool Plain>
class Run
{
    using T = Computed<Stored>;

public:
    __device__ Run(const Team &team, const RunSource<Plain> &source, const PooledSum<T> *pieces, position_range entries,
                   int64_t line)
        : team_(team), source_(source), job_(source.job), pieces_(pieces), entries_(entries), line_(line)
    {
    }

    __device__ void update_in_order(const T *k) const
    {
        team_.for_each_pack([&](int64_t pack) {
            LinePack<T> values = read(0, pack);
            for_each_term<Stored>(team_, source_, entries_, pack, [&](const Term<T> &term, const LinePack<T> &x) {
                for (int i = 0; i < LINE_PACK; i++)
                    values.at[i] = BY_TYPE(T, updated)(values.at[i], term.factor, x.at[i], k);
            });
            write(0, pack, values);
        });
    }

    // A step by rows takes two passes. The first only adds up the squares, and a line of one pack keeps its sum.
    __device__ void step(const T *k) const
    {
        LinePack<T> sums;
        T row_sum = 0;
        const bool is_by_rows = !Plain && job_.action == ROWWISE_ADAGRAD_ROWS;
#pragma unroll 1
        for (int pass = is_by_rows ? 0 : 1; pass < 2; pass++) {
            double squares = 0;
            team_.for_each_pack([&](int64_t pack) {
                if (pass == 0 || !is_by_rows || team_.packs > team_.size)
                    sums = pool_segment<Stored>(team_, source_, entries_, pack, pieces_).pack();
                if (pass == 0)
                    add_squares(squares, sums, pack, k);
                else if (job_.action == STORE_SUM)
                    write(0, pack, sums);
                else
                    step_pack(sums, row_sum, pack, k);
            });
            if (pass == 0)
                row_sum = grow_row_sum(squares);
        }
    }

private:
    __device__ bool is_empty() const { return entries_.first == entries_.end; }

    __device__ LinePack<T> &plain_pack(int table, int64_t pack) const
    {
        const line_span &s = job_.tables[table];
        return reinterpret_cast<LinePack<T> *>(static_cast<T *>(s.data) + line_ * s.line_stride)[pack];
    }

    __device__ LinePack<T> read(int table, int64_t pack) const
    {
        if (is_empty() || !reads_table(&job_, table) || pack >= team_.packs)
            return {};
        return Plain ? plain_pack(table, pack) : load_computed<T>(job_.tables[table], line_, pack);
    }

    __device__ void write(int table, int64_t pack, const LinePack<T> &values) const
    {
        if (is_empty())
            return;
        if (!Plain)
            store_computed(job_.tables[table], line_, pack, values);
        else if (pack < team_.packs)
            plain_pack(table, pack) = values;
    }

    __device__ void add_squares(double &squares, const LinePack<T> &sums, int64_t pack, const T *k) const
    {
        const LinePack<T> weights = read(0, pack);
        for (int i = 0; i < LINE_PACK && pack * LINE_PACK + i < job_.gradient.width; i++) {
            const T x[] = {sums.at[i], weights.at[i]};
            const double gradient = BY_TYPE(T, with_l2)(x, k);
            squares = fma(gradient, gradient, squares);
        }
    }

    // The state has one column, so only the first lane reads or writes it.
    __device__ T grow_row_sum(double squares) const
    {
        LinePack<T> state = read(1, team_.lane);
        state.at[0] += static_cast<T>(team_.add_in_pairs(squares) / static_cast<double>(job_.gradient.width));
        write(1, team_.lane, state);
        return team_.from_lane(state.at[0], 0);
    }

    __device__ void step_pack(const LinePack<T> &sums, T row_sum, int64_t pack, const T *k) const
    {
        const int tables = job_.action == ROWWISE_ADAGRAD_ROWS ? 1 : int{MAX_OUTPUTS};
        LinePack<T> values[MAX_OUTPUTS];
#pragma unroll
        for (int table = 0; table < MAX_OUTPUTS; table++)
            values[table] = table < tables ? read(table, pack) : LinePack<T>{{row_sum, row_sum, row_sum, row_sum}};
#pragma unroll
        for (int i = 0; i < LINE_PACK; i++) {
            const T x[] = {sums.at[i], values[0].at[i], values[1].at[i], values[2].at[i]};
            T y[MAX_OUTPUTS] = {};
            BY_TYPE(T, step_element)(job_.action, x, k, y);
            for (int table = 0; table < MAX_OUTPUTS; table++)
                values[table].at[i] = y[table];
        }
#pragma unroll
        for (int table = 0; table < MAX_OUTPUTS; table++) {
            if (table < tables && job_.tables[table].data)
                write(table, pack, values[table]);
        }
    }

    const Team &team_;
    const RunSource<Plain> &source_;
    const row_step_job &job_;
    const PooledSum<T> *pieces_;
    position_range entries_;
    int64_t line_;
};

template <class Stored, bool Plain>
__global__ void __launch_bounds__(team_block_threads, resident_team_blocks<Stored, Plain>)
    run_pieces_kernel(const __grid_constant__ row_step_job job, const __grid_constant__ SortedIndices sorted,
                      const TeamShape shape, PooledSum<Computed<Stored>> *pieces)
{
    pdl_launch_dependents();
    run_later_pieces<Stored>(Team(shape), RunSource<Plain>{job, sorted}, sorted.length, pieces);
}

// The run of this number, or none if there is no such run.
template <bool Listed>
__device__ LongRun run_at(const SortedIndices &sorted, unsigned number)
{
    if (Listed)
        return number < sorted.counts->giant ? sorted.giant_runs[number]
                                             : sorted.other_runs[number - sorted.counts->giant];
    if (sorted.lines[number] == sorted.limit || !starts_run(sorted.reader(), number))
        return {};
    return {number, end_of_run(sorted.reader(), sorted.length, number), sorted.lines[number]};
}

template <class Stored, bool Plain>
__global__ void __launch_bounds__(team_block_threads, resident_team_blocks<Stored, Plain>)
    row_steps_kernel(const __grid_constant__ row_step_job job, const __grid_constant__ SortedIndices sorted,
                     const TeamShape shape, const unsigned *run_numbers, const PooledSum<Computed<Stored>> *pieces)
{
    pdl_launch_dependents();
    const Computed<Stored> *k = scalars_of_block<Computed<Stored>>(job);
    const Team team(shape);
    const RunSource<Plain> source = {job, sorted};
    const int64_t runs = Plain ? sorted.counts->giant + sorted.counts->other : sorted.length;
#pragma unroll 1
    for (int64_t number = team.number; any_team(number < runs); number += team.in_grid()) {
        const LongRun found = number < runs ? run_at<Plain>(sorted, static_cast<unsigned>(number)) : LongRun{};
        if (!any_team(found.first != found.end))
            continue;
        const Run<Stored, Plain> run(team, source, pieces, {found.first, found.end},
                                     run_numbers ? run_numbers[found.first] : found.line);
        if (!Plain && job.action == UPDATE_IN_ORDER)
            run.update_in_order(k);
        else
            run.step(k);
    }
    outlast_previous_launch();
}

int64_t windows_of(const row_step_job &job)
{
    return job.action == UPDATE_IN_ORDER ? 0 : windows_after_first(job.sorted.length);
}

template <class Stored>
bool is_plain(const row_step_job &job)
{
    bool plain = are_plain<Stored>(job.gradient) && !job.winners.data && job.action != UPDATE_IN_ORDER &&
                 job.action != ROWWISE_ADAGRAD_ROWS;
    for (const line_span &s : job.tables)
        plain &= !s.data || (!is_16_bit(s.type) && are_plain<Computed<Stored>>(s));
    return plain;
}

} // namespace

int64_t row_step_bytes(const row_step_job *job)
{
    return with_floating_type(computing_type(job->gradient.type), [&](auto element) {
        return windows_of(*job) * TeamShape(job->gradient.width).packs * int64_t{sizeof(PooledSum<decltype(element)>)};
    });
}

cudaError_t launch_row_step(launch_site site, const row_step_job *job, const void *run_numbers, void *workspace)
{
    if (job->sorted.length == 0)
        return cudaSuccess;
    const TeamShape shape(job->gradient.width);
    const SortedIndices sorted(job->sorted);
    return with_stored_floating_type(job->gradient.type, [&](auto element) {
        using Stored = decltype(element);
        auto *pieces = static_cast<PooledSum<Computed<Stored>> *>(workspace);
        const auto *numbers = static_cast<const unsigned *>(run_numbers);
        return with_flag(is_plain<Stored>(*job), [&](auto flag) {
            constexpr bool plain = decltype(flag)::value;
            CUDA_TRY(launch(site, shape.resident_grid(site.card, windows_of(*job)), run_pieces_kernel<Stored, plain>,
                            *job, sorted, shape, pieces));
            // Few runs are long, and idle blocks would delay the short ones.
            Grid grid =
                shape.resident_grid(site.card, plain ? ceil_div(sorted.length, 8 * sorted.long_run) : sorted.length);
            grid.use_pdl = windows_of(*job) > 0;
            CUDA_TRY(launch(site, grid, row_steps_kernel<Stored, plain>, *job, sorted, shape, numbers, pieces));
            return plain ? launch_short_runs(site, *job, numbers) : cudaSuccess;
        });
    });
}
