// The ordered update of a few lines, in one launch and without a sort.
//
// A warp takes one position and 32 strips, and scans the whole index for positions that name the same line. If its own
// is the first, it applies them all in order. Otherwise it has only fetched its part of a into L2, for the warp that
// will.
#include "indices.cuh"
#include "lines.cuh"

namespace
{

constexpr int block_warps = 4;
constexpr int burst = 8; // Loads that a lane has in flight.

// Lists the positions that name the same line as `mine`, and returns their number: 0 unless `mine` is the first.
template <class Reader>
__device__ int list_repeats(Reader read, int length, int mine, int64_t &line, uint16_t *positions)
{
    const int lane = lane_of_thread();
    line = read(mine);
    int count = 0;
#pragma unroll 1
    for (int first = 0; first < length; first += burst * warp_threads) {
        int64_t lines[burst];
#pragma unroll
        for (int i = 0; i < burst; i++)
            lines[i] = read(min(first + i * warp_threads + lane, length - 1));
#pragma unroll
        for (int i = 0; i < burst; i++) {
            const int position = first + i * warp_threads + lane;
            const bool same = position < length && lines[i] == line;
            const unsigned found = __ballot_sync(whole_warp, same);
            if (same)
                positions[count + rank_in(found)] = static_cast<uint16_t>(position);
            count += __popc(found);
        }
    }
    __syncwarp();
    return line >= 0 && positions[0] == mine ? count : 0;
}

// Returns the line of the warp's own position.
template <class T, bool Wide>
__device__ int64_t update_repeats(const line_update &u, const index_list &list, Deal::Task task, Step<T> step,
                                  uint16_t *positions)
{
    const int64_t base = task.strip * warp_threads * vector_length<T>;
    const Strip<T, Wide> a(u.a, task.item, base, lane_of_thread(), warp_threads);
    const Strip<T, Wide> c(u.c, task.item, base, lane_of_thread(), warp_threads);
    if (!a.is_empty())
        prefetch_to_l2(a.at(task.group));

    int64_t line = 0;
    int count = 0;
    with_lines(list, task.item, [&](auto read) {
        count = list_repeats(read, static_cast<int>(list.length), static_cast<int>(task.group), line, positions);
    });
    if (count == 0 || a.is_empty())
        return line;

    auto sum = step.start(c, line);
#pragma unroll 1
    for (int done = 0; done < count; done += burst) {
        Pack<T, vector_length<T>> terms[burst];
#pragma unroll
        for (int i = 0; i < burst; i++)
            terms[i] = a.load(positions[min(done + i, count - 1)]);
#pragma unroll
        for (int i = 0; i < burst; i++) {
            if (done + i < count)
                step.apply(sum, terms[i]);
        }
    }
    c.store(line, sum);
    return line;
}

template <class T, bool Wide>
__global__ void __launch_bounds__(block_warps *warp_threads)
    update_scanning_kernel(const line_update u, const __grid_constant__ watched_indices indices, const Deal deal,
                           const Step<T> step)
{
    __shared__ uint16_t positions[block_warps][SCANNED_UPDATE_MAX_INDICES];
    const unsigned warp = threadIdx.x / warp_threads;
    const int64_t task = int64_t{blockIdx.x} * block_warps + warp;
    if (task < deal.threads)
        report_if(update_repeats<T, Wide>(u, indices.list, deal.task(task), step, positions[warp]) == BAD_LINE,
                  indices);
}

} // namespace

cudaError_t launch_update_scanning(launch_site site, const line_update *u, const watched_indices *indices)
{
    return with_update_kind(*u, [&](auto element, auto wide) {
        using T = decltype(element);
        const Deal warps(u->c, u->a.lines, warp_threads * vector_length<T>);
        return launch(site, {ceil_div(warps.threads, block_warps), block_warps * warp_threads},
                      update_scanning_kernel<T, decltype(wide)::value>, *u, *indices, warps, Step<T>(*u));
    });
}
