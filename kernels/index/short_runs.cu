// An optimiser's step, or a compact gradient, for the short runs of a sorted index. row_steps.cu takes the long ones.
//
// A team has an entry for each of its lanes, and takes the short runs that start at those. The lanes look up their
// entries side by side. The team then goes through the entries in order, four at a time, and loads each one's gradient
// and line of the table before it knows where a run ends. So its loads overlap however short the runs are.
#include "kernels/index/row_steps.cuh"

namespace
{

constexpr int burst = 4;

// What a lane knows of its entry. The gradient's line is given by its distance from the first, in packs.
template <class T>
struct Entry {
    unsigned gradient, line;
    T factor;
};

template <class Stored>
class ShortRuns
{
    using T = Computed<Stored>;
    using Values = LinePack<T>;

public:
    __device__ ShortRuns(const row_step_job &job, const SortedIndices &sorted, const Team &team,
                         const unsigned *run_numbers, const T *k, int64_t pack)
        : job_(job), sorted_(sorted), team_(team), run_numbers_(run_numbers), k_(k), is_inside_(pack < team.packs),
          pack_(min(pack, team.packs - 1))
    {
    }

    // The team's last run may go on among the entries of later teams.
    __device__ void run()
    {
        auto entry = static_cast<unsigned>(min(team_.number * team_.size + team_.lane, int64_t{sorted_.length}));
        unsigned line = sorted_.line_at(entry);
        const bool is_start = line != sorted_.limit && starts_run(sorted_.reader(), entry);
        const unsigned starts = team_.vote(is_start) << (warp_threads - 1 - team_.lane);
        const unsigned long_starts = team_.vote(is_start && sorted_.line_at(entry + sorted_.long_run - 1) == line)
                                     << (warp_threads - 1 - team_.lane);
        // The highest of those bits is the start of this lane's run.
        bool is_taken = line != sorted_.limit && __clz(static_cast<int>(starts)) < __clz(static_cast<int>(long_starts));
        for (unsigned taken = team_.vote(is_taken); any_team(taken != 0); taken = team_.vote(is_taken)) {
            const unsigned ends = team_.vote(sorted_.line_at(entry + 1) != line) & taken;
            take_entries(is_taken ? look_up(entry, line) : Entry<T>{}, taken, ends);
            const bool goes_on = ((taken & ~ends) >> (team_.size - 1)) != 0;
            line = team_.from_lane(line, team_.size - 1);
            entry += team_.size;
            is_taken = goes_on && sorted_.line_at(entry) == line;
        }
    }

private:
    __device__ Entry<T> look_up(unsigned entry, unsigned line) const
    {
        const weighted_line term = term_of_gradient(&job_.terms, sorted_.positions[entry]);
        return {static_cast<unsigned>(term.line * (job_.gradient.line_stride / LINE_PACK)),
                run_numbers_ ? run_numbers_[entry] : line, static_cast<T>(term.factor)};
    }

    __device__ Values &in_table(int table, unsigned line) const
    {
        const line_span &s = job_.tables[table];
        return (static_cast<Values *>(s.data) + pack_)[line * static_cast<unsigned>(s.line_stride / LINE_PACK)];
    }

    // Each mask has a bit for each of the team's lanes.
    __device__ void take_entries(const Entry<T> &mine, unsigned taken, unsigned ends)
    {
        const auto *gradients = held(static_cast<const LinePack<Stored> *>(job_.gradient.data) + pack_);
#pragma unroll 1
        for (int first = 0; any_team(taken != 0); first += burst, taken >>= burst, ends >>= burst) {
            if (!any_team(taken % (1 << burst) != 0))
                continue;
            LinePack<Stored> terms[burst];
            Values weights[burst];
            unsigned lines[burst];
#pragma unroll
            for (int i = 0; i < burst; i++) {
                lines[i] = team_.from_lane(mine.line, first + i);
                terms[i] = in_global<LinePack<Stored>>(gradients + team_.from_lane(mine.gradient, first + i));
                weights[i] = in_table(0, lines[i]);
            }
#pragma unroll
            for (int i = 0; i < burst; i++) {
                for (int table = 1; table < MAX_OUTPUTS && (ends >> i & 1); table++) {
                    if (reads_table(&job_, table))
                        prefetch_to_l2(&in_table(table, lines[i]));
                }
            }
            end_loads();
#pragma unroll
            for (int i = 0; i < burst; i++) {
                const T factor = team_.from_lane(mine.factor, first + i);
                const Values term = convert_each<T>(terms[i]);
#pragma unroll
                for (int j = 0; j < LINE_PACK; j++)
                    sum_.at[j] = taken >> i & 1 ? fma(factor, term.at[j], sum_.at[j]) : sum_.at[j];
                if (ends >> i & 1)
                    end_run(lines[i], weights[i]);
            }
        }
    }

    __device__ void end_run(unsigned line, const Values &weights)
    {
        if (is_inside_) {
            switch (job_.action) {
            case SGD_ROWS:
                step<SGD_ROWS, 2>(line, weights);
                break;
            case ADAM_ROWS:
                step<ADAM_ROWS, 3>(line, weights);
                break;
            case ADAGRAD_ROWS:
                step<ADAGRAD_ROWS, 2>(line, weights);
                break;
            case ADD_SUM:
                step<ADD_SUM, 1>(line, weights);
                break;
            default:
                step<STORE_SUM, 1>(line, weights);
            }
        }
        sum_ = {};
    }

    template <run_action Action, int Tables>
    __device__ void step(unsigned line, const Values &weights) const
    {
        Values values[MAX_OUTPUTS] = {weights};
#pragma unroll
        for (int table = 1; table < Tables; table++)
            values[table] = reads_table(&job_, table) ? in_table(table, line) : Values{};
#pragma unroll
        for (int j = 0; j < LINE_PACK; j++) {
            // The run is one piece, which the spec adds to +0.
            const T x[] = {sum_.at[j] + T{0}, values[0].at[j], values[1].at[j], values[2].at[j]};
            T y[MAX_OUTPUTS] = {x[0]};
            if (Action != STORE_SUM)
                BY_TYPE(T, step_element)(Action, x, k_, y);
#pragma unroll
            for (int table = 0; table < Tables; table++)
                values[table].at[j] = y[table];
        }
#pragma unroll
        for (int table = 0; table < Tables; table++) {
            if (table == 0 || job_.tables[table].data)
                in_table(table, line) = values[table];
        }
    }

    const row_step_job &job_;
    const SortedIndices &sorted_;
    const Team &team_;
    const unsigned *run_numbers_;
    const T *k_;
    bool is_inside_;
    int64_t pack_;
    Values sum_ = {};
};

template <class Stored>
__global__ void __launch_bounds__(team_block_threads, sizeof(Stored) < 8 ? 5 : 1)
    short_runs_kernel(const __grid_constant__ row_step_job job, const __grid_constant__ SortedIndices sorted,
                      const TeamShape shape, const unsigned *run_numbers)
{
    static_assert(int{LONG_RUN_OF_MANY} <= PIECE_ENTRIES);
    const Computed<Stored> *k = scalars_of_block<Computed<Stored>>(job);
    const Team team(shape);
    team.for_each_pack([&](int64_t pack) { ShortRuns<Stored>(job, sorted, team, run_numbers, k, pack).run(); });
    outlast_previous_launch();
}

} // namespace

cudaError_t launch_short_runs(launch_site site, const row_step_job &job, const unsigned *run_numbers)
{
    const TeamShape shape(job.gradient.width);
    Grid grid = shape.grid(ceil_div(job.sorted.length, 1 << shape.bits));
    grid.use_pdl = true;
    return with_stored_floating_type(job.gradient.type, [&](auto element) {
        return launch(site, grid, short_runs_kernel<decltype(element)>, job, SortedIndices(job.sorted), shape,
                      run_numbers);
    });
}
