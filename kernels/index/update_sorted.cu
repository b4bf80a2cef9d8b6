// The ordered update from a sorted index. Each element of the table is updated by one thread, which applies the entries
// of its run in order, so the bits are those of a plain loop. The rest of the design keeps enough loads in flight to
// feed those chains.
// - Short runs: a thread takes a window of a few consecutive entries, and one strip of each run that starts in it.
// - Long runs: a block takes one slab of one run, as long_runs.cuh describes. A giant run is cut into narrow slabs,
//   which gives it more blocks and faster chains.
//
// One grid does both. The blocks for long runs come first, and start with the giants, so that the long chain of a hot
// line overlaps the other work. A block whose windows lie inside a long run has nothing to do, and thousands of those
// in a row would leave memory idle. So the entries are cut into ranges, and consecutive blocks go to different ones.
#include "kernels/index/long_runs.cuh"

#include <algorithm>

namespace
{

constexpr int window = 4;     // The entries in a thread's window.
constexpr int tail_burst = 6; // The loads in flight while a thread follows a run beyond its window.

// A block's task is one slab of one item of one run: task = (run * items + item) * slabs + slab.
struct SlabTasks {
    LongDivisor slabs, per_run;

    SlabTasks(int64_t strips, int slab, int64_t items) : slabs(ceil_div(strips, slab)), per_run(slabs.value() * items)
    {
    }
};

template <class T>
struct Job {
    line_span a, c;
    UpdateRule<T> rule;
    SortedIndices sorted;
    bool lines_are_run_numbers; // sorted.lines holds run numbers, but the lists of long runs still hold lines.
    TaskMap short_runs;
    SlabTasks narrow_tasks, wide_tasks;
    unsigned long_run_blocks, short_run_threads; // The threads are those of one block.
    int64_t blocks_in_range;
};

// Applies the entries from `entry` to the end of the run of `line`.
template <class T, class A, bool Wide>
__device__ void follow_run(const Job<T> &job, const Strip<A, Wide> &a, unsigned line, unsigned entry,
                           Pack<T, vector_length<T>> &sum)
{
    const SortedIndices &sorted = job.sorted;
    for (bool more = true; more; entry += tail_burst) {
        Pack<A, vector_length<T>> terms[tail_burst] = {};
        unsigned positions[tail_burst];
        int count = 0;
#pragma unroll
        for (int i = 0; i < tail_burst; i++) {
            positions[i] = sorted.positions[min(entry + i, sorted.length - 1)];
            count += sorted.line_at(entry + i) == line;
        }
        more = sorted.line_at(entry + tail_burst) == line;
#pragma unroll
        for (int i = 0; i < tail_burst; i++) {
            if (i < count)
                terms[i] = a.load(positions[i]);
        }
#pragma unroll
        for (int i = 0; i < tail_burst; i++) {
            if (i < count)
                job.rule.apply(sum, terms[i]);
        }
    }
}

template <class A, class C, bool Wide, class T>
__device__ void update_short_runs(const Job<T> &job, int64_t thread)
{
    using Values = Pack<T, vector_length<T>>;
    const SortedIndices &sorted = job.sorted;
    const TaskMap::Task task = job.short_runs.task(thread);
    const auto first = static_cast<unsigned>(task.group) * window;

    // lines[i + 1] is the line of the window's entry i, and the two ends of the array are the entries on either side.
    // The arrays of a sorted index are aligned and padded, so a whole window can always be loaded.
    const auto window_lines = *reinterpret_cast<const Pack<unsigned, window> *>(sorted.lines + first);
    const auto positions = *reinterpret_cast<const Pack<unsigned, window> *>(sorted.positions + first);
    unsigned lines[window + 2];
    lines[0] = first > 0 ? sorted.lines[first - 1] : ~0U;
#pragma unroll
    for (int i = 0; i < window; i++)
        lines[i + 1] = first + i < sorted.length ? window_lines.at[i] : sorted.limit;
    lines[window + 1] = sorted.line_at(first + window);

    // A run that started before the window belongs to another thread. Of the runs that start in it, only the last can
    // continue beyond it, so only that one can be long.
    const unsigned last = lines[window];
    if (last == lines[0])
        return;
    const bool leaves = last == lines[window + 1] && last < sorted.limit;
    unsigned last_start = first;
#pragma unroll
    for (int i = 1; i < window; i++)
        last_start += lines[i] != last;
    const bool is_long = leaves && sorted.line_at(last_start + sorted.long_run - 1) == last;

    const Strip<A, Wide> a(job.a, task.item, 0, task.strip, job.short_runs.strips);
    const Strip<C, Wide> c(job.c, task.item, 0, task.strip, job.short_runs.strips);
    const auto is_ours = [&](unsigned line) { return line != lines[0] && line < sorted.limit; };
    // All the window's loads are issued before the first is used.
    Pack<A, vector_length<T>> terms[window];
    Values starts[window];
#pragma unroll
    for (int i = 0; i < window; i++) {
        if (is_ours(lines[i + 1]))
            terms[i] = a.load(positions.at[i]);
        if (is_ours(lines[i + 1]) && lines[i + 1] != lines[i])
            starts[i] = job.rule.start(c, lines[i + 1]);
    }
    Values sum = {};
#pragma unroll
    for (int i = 0; i < window; i++) {
        const unsigned line = lines[i + 1];
        if (!is_ours(line))
            continue;
        if (line != lines[i])
            sum = starts[i];
        job.rule.apply(sum, terms[i]);
        if (line != lines[i + 2])
            c.store(line, convert_each<C>(sum));
    }
    if (leaves && !is_long) {
        follow_run(job, a, last, first + window, sum);
        c.store(last, convert_each<C>(sum));
    }
}

template <class A, class C, bool Wide, int Strips, class T>
__device__ void update_slab(const Job<T> &job, LongRun run, int64_t task, const SlabTasks &tasks, void *memory)
{
    using Worker = LongRunWorker<A, C, Wide, Strips>;
    const int64_t item = tasks.slabs.divide(task);
    const Worker worker(*static_cast<typename Worker::Ring *>(memory), job.rule, run, item, task);
    // The first warp runs the chains. The shuffle, unlike threadIdx.x < 32, lets the compiler see that no warp diverges
    // here.
    if (__shfl_sync(whole_warp, threadIdx.x, 0) == 0)
        worker.chain(job.c, job.lines_are_run_numbers ? job.sorted.lines[run.first] : run.line);
    else
        worker.fetch(job.a, job.sorted.positions);
}

template <class A, class C, bool Wide, class T>
__device__ void update_long_runs(const Job<T> &job)
{
    __shared__ union {
        typename LongRunWorker<A, C, Wide, narrow_slab>::Ring narrow;
        typename LongRunWorker<A, C, Wide, wide_slab>::Ring wide;
    } ring;
    job.sorted.prefetch_if_small();
    const LongRunCounts counts = *job.sorted.counts;
    const int64_t giant_tasks = counts.giant * job.narrow_tasks.per_run.value();
    const int64_t tasks = giant_tasks + counts.other * job.wide_tasks.per_run.value();
    const bool one_narrow_slab = job.short_runs.strips <= narrow_slab;
    for (int64_t number = block_number(); number < tasks; number += job.long_run_blocks) {
        const bool giant = number < giant_tasks;
        int64_t task = giant ? number : number - giant_tasks;
        const LongRun run = giant ? job.sorted.giant_runs[job.narrow_tasks.per_run.divide(task)]
                                  : job.sorted.other_runs[job.wide_tasks.per_run.divide(task)];
        if (giant || one_narrow_slab)
            update_slab<A, C, Wide, narrow_slab>(job, run, task, job.narrow_tasks, &ring);
        else
            update_slab<A, C, Wide, wide_slab>(job, run, task, job.wide_tasks, &ring);
    }
}

template <class A, class C, bool Wide>
__global__ void __launch_bounds__(update_threads, Wide ? 4 : 3)
    update_sorted_kernel(const __grid_constant__ Job<Computed<C>> job)
{
    if (block_number() < job.long_run_blocks) {
        update_long_runs<A, C, Wide>(job);
        return;
    }
    const uint64_t turn = block_number() - job.long_run_blocks;
    const auto range = static_cast<int64_t>(turn % SHORT_RUN_RANGES);
    const auto in_range = static_cast<int64_t>(turn / SHORT_RUN_RANGES);
    const int64_t thread = (range * job.blocks_in_range + in_range) * job.short_run_threads + threadIdx.x;
    if (in_range < job.blocks_in_range && threadIdx.x < job.short_run_threads && thread < job.short_runs.tasks)
        update_short_runs<A, C, Wide>(job, thread);
}

// Only the device knows how many long runs there are, so this is an estimate. tuning.h has its reasons.
int64_t blocks_for_long_runs(const card *on, int64_t short_run_blocks)
{
    const int64_t multiprocessors = on->multiprocessors;
    const int64_t usual =
        std::clamp(short_run_blocks / SHORT_RUN_BLOCKS_PER_LONG, 2 * multiprocessors, 3 * multiprocessors);
    return max_i64(usual, short_run_blocks / MOST_SHORT_RUN_BLOCKS_PER_LONG);
}

} // namespace

cudaError_t launch_update_sorted(launch_site site, const line_update *u, const sorted_index *sorted,
                                 const void *run_numbers)
{
    SortedIndices view(*sorted);
    if (run_numbers) { // Run numbers ascend and group the entries as lines do, so they can stand in for them.
        view.lines = static_cast<unsigned *>(const_cast<void *>(run_numbers));
        view.limit = view.length;
    }
    const auto launch_as = [&](auto term, auto element, auto wide) {
        using T = Computed<decltype(element)>;
        const TaskMap short_runs(u->c, ceil_div(sorted->length, window), vector_length<T>);
        // Scattered loads queue up in a multiprocessor's L1, so a small job uses fewer threads of each block, to spread
        // over all the multiprocessors.
        const int64_t warps_each = ceil_div(short_runs.tasks, int64_t{warp_threads} * site.card->multiprocessors);
        const int64_t short_run_threads = min_i64(warps_each * warp_threads, update_threads);
        const int64_t short_run_blocks = round_up(ceil_div(short_runs.tasks, short_run_threads), SHORT_RUN_RANGES);
        const SlabTasks narrow_tasks(short_runs.strips, narrow_slab, u->c.count);
        const SlabTasks wide_tasks(short_runs.strips, wide_slab, u->c.count);
        const int64_t most_tasks = sorted->length / view.long_run * wide_tasks.per_run.value();
        const int64_t long_run_blocks =
            min_i64(min_i64(most_tasks, INT32_MAX), blocks_for_long_runs(site.card, short_run_blocks));
        const Job<T> job = {u->a,
                            u->c,
                            UpdateRule<T>(*u),
                            view,
                            run_numbers != nullptr,
                            short_runs,
                            narrow_tasks,
                            wide_tasks,
                            static_cast<unsigned>(long_run_blocks),
                            static_cast<unsigned>(short_run_threads),
                            short_run_blocks / SHORT_RUN_RANGES};
        const Grid grid = of_any_length({long_run_blocks + short_run_blocks, update_threads});
        return launch(site, grid, update_sorted_kernel<decltype(term), decltype(element), decltype(wide)::value>, job);
    };
    return with_stored_floating_type(u->a.type, [&](auto term) {
        return with_flag(is_wide(u->a) && is_wide(u->c), [&](auto wide) {
            return u->c.type == u->a.type ? launch_as(term, term, wide)
                                          : launch_as(term, Computed<decltype(term)>{}, wide);
        });
    });
}
