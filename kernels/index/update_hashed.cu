// The ordered update from a short list, in one launch and without a sort.
//
// A hash deals the table's lines to classes. A block owns one class and 32 elements of each line, so no two blocks
// write the same element. It reads the whole list, and keeps the positions of its class in their order. Those are its
// entries. It then starts to copy each entry's elements of a and c to shared memory, and while they are on their way it
// groups the entries by line in a hash table. A warp finally runs the chain of each line that has several. So memory is
// waited for only twice.
//
// A class with more entries than shared memory holds, as that of a hot line may have, is taken in turns.
#include "kernels/common/async_copy.cuh"
#include "kernels/common/indices.cuh"
#include "kernels/index/launchers.h"
#include "kernels/index/tuning.h"
#include "kernels/index/update_rule.cuh"

namespace
{

constexpr int most_threads = 1024;
constexpr int thread_indices = HASHED_UPDATE_MAX_INDICES / most_threads;
constexpr int strip_width = warp_threads;
constexpr int32_t single = -1; // Once its copy has started, this replaces the position of a line's only entry.

template <class T>
struct Job {
    line_update u;
    watched_indices indices;
    UpdateRule<T> rule;
    TaskMap blocks; // A task's group is its class.
    int capacity;   // The entries of one turn: whole warps, and no more than the block has threads.
    bool is_wide;
};

// The entries are taken in chunks of 32. A slot of the hash table has a bit for each chunk that names its line.
struct Slot {
    int32_t line;
    unsigned chunks;
};

// The block's shared memory.
template <class T>
struct Turn {
    using Strip = T[strip_width];
    static constexpr int bytes_of_entry = 2 * sizeof(Strip) + 3 * sizeof(int32_t), bytes_of_thread = 2 * sizeof(Slot);

    Strip *terms, *starts; // Each entry's elements of a, and of c.
    Slot *table;
    int32_t *lines, *positions;
    unsigned *chunks; // Those of the entry's line if it is the first of several for that line, and otherwise 0.

    __device__ explicit Turn(int capacity)
        : terms(shared_memory<Strip>()), starts(terms + capacity), table(reinterpret_cast<Slot *>(starts + capacity)),
          lines(reinterpret_cast<int32_t *>(table + 2 * blockDim.x)), positions(lines + capacity),
          chunks(reinterpret_cast<unsigned *>(positions + capacity))
    {
    }
};

// The high word is the line's class, and the low one is spread evenly within that.
__device__ uint64_t hash_of(int32_t line, int64_t classes)
{
    return uint64_t{static_cast<unsigned>(line) * 0x9E3779B1U} * static_cast<unsigned>(classes);
}

// A thread's share of the list. Each warp has a range of positions, so the entries ascend by warp, and then by i and
// by lane.
struct OwnIndices {
    int32_t lines[thread_indices];
    int entries[thread_indices]; // The number of each among the class's entries, or a negative one.
    int class_entries;

    static __device__ int position(int i)
    {
        return (static_cast<int>(threadIdx.x) / warp_threads * thread_indices + i) * warp_threads + lane_of_thread();
    }

    // The whole block must call it.
    __device__ OwnIndices(const watched_indices &indices, TaskMap::Task task, int64_t classes)
    {
        __shared__ unsigned in_warp[most_threads / warp_threads];
        const int length = static_cast<int>(indices.list.length);
        with_lines(indices.list, task.item, [&](auto read) {
#pragma unroll
            for (int i = 0; i < thread_indices; i++)
                lines[i] = static_cast<int32_t>(read(min(position(i), length - 1)));
        });
        bool has_bad_index = false;
        int count = 0;
#pragma unroll
        for (int i = 0; i < thread_indices; i++) {
            const bool is_entry =
                position(i) < length && lines[i] >= 0 && hash_of(lines[i], classes) >> 32 == task.group;
            const unsigned found = __ballot_sync(whole_warp, is_entry);
            entries[i] = is_entry ? count + rank_in(found) : -2 * HASHED_UPDATE_MAX_INDICES;
            count += __popc(found);
            has_bad_index |= lines[i] == BAD_LINE;
        }
        report_if(has_bad_index, indices);
        const int warp = static_cast<int>(threadIdx.x) / warp_threads;
        if (lane_of_thread() == 0)
            in_warp[warp] = count;
        __syncthreads();
        const unsigned of_lane = lane_of_thread() < blockDim.x / warp_threads ? in_warp[lane_of_thread()] : 0;
        const auto before = static_cast<int>(warp_sum(lane_of_thread() < warp ? of_lane : 0));
        class_entries = static_cast<int>(warp_sum(of_lane));
#pragma unroll
        for (int &entry : entries)
            entry += before;
    }
};

template <class T>
class Block
{
public:
    __device__ explicit Block(const Job<T> &job)
        : job_(job), task_(job.blocks.task(block_number())), turn_(job.capacity),
          a_(element_of<T>(job.u.a, task_.item, 0, task_.strip * strip_width)),
          c_(element_of<T>(job.u.c, task_.item, 0, task_.strip * strip_width)),
          width_(static_cast<int>(min(job.u.c.width - task_.strip * strip_width, int64_t{strip_width})))
    {
    }

    __device__ void run()
    {
        prefetch_terms();
        const OwnIndices own(job_.indices, task_, job_.blocks.groups);
        for (int first = 0; first < own.class_entries; first += job_.capacity) {
            if (first > 0)
                __syncthreads();
            count_ = min(own.class_entries - first, job_.capacity);
            list_entries(own, first);
            __syncthreads();
            if (job_.is_wide)
                start_copies<vector_length<T>>();
            else
                start_copies<1>();
            group_entries();
            await_copy_groups<0>();
            __syncthreads();
            run_chains();
            if (job_.is_wide)
                update_singles<vector_length<T>>();
            else
                update_singles<1>();
        }
    }

private:
    // The classes share this out, so that all of a is on its way to L2 while the indices are.
    __device__ void prefetch_terms() const
    {
        const int64_t position = task_.group + threadIdx.x * job_.blocks.groups;
        if (position < job_.u.a.lines)
            prefetch_to_l2(a_ + position * job_.u.a.line_stride);
    }

    __device__ void list_entries(const OwnIndices &own, int first) const
    {
        turn_.table[threadIdx.x] = turn_.table[threadIdx.x + blockDim.x] = {NO_LINE, 0};
#pragma unroll
        for (int i = 0; i < thread_indices; i++) {
            const int entry = own.entries[i] - first;
            if (entry >= 0 && entry < count_) {
                turn_.lines[entry] = own.lines[i];
                turn_.positions[entry] = own.position(i);
            }
        }
    }

    __device__ T *in_table(int32_t line, int element) const
    {
        return c_ + line * job_.u.c.line_stride + element * job_.u.c.element_stride;
    }

    // Calls body(entry, element) for this thread's share of the entries' packs of N elements.
    template <int N, class Body>
    __device__ void for_each_pack(Body body) const
    {
        const int element = static_cast<int>(threadIdx.x * N % strip_width);
        const int end = element < width_ ? count_ : 0, step = static_cast<int>(blockDim.x * N / strip_width);
#pragma unroll 1
        for (int entry = static_cast<int>(threadIdx.x * N / strip_width); entry < end; entry += step)
            body(entry, element);
    }

    template <int N>
    __device__ void start_copies() const
    {
        const auto start = [](T *to, const T *from) {
            start_element_copy(reinterpret_cast<Pack<T, N> *>(to), reinterpret_cast<const Pack<T, N> *>(from));
        };
        const line_span &a = job_.u.a;
        for_each_pack<N>([&](int entry, int element) {
            start(turn_.terms[entry] + element,
                  a_ + turn_.positions[entry] * a.line_stride + element * a.element_stride);
            // A hot line is often named twice in a row, and then its second entry cannot be the first.
            if (!job_.rule.overwrites() && (entry == 0 || turn_.lines[entry] != turn_.lines[entry - 1]))
                start(turn_.starts[entry] + element, in_table(turn_.lines[entry], element));
        });
        end_copy_group();
    }

    // A thread has one entry, so a warp has one chunk. The whole block must call this.
    __device__ void group_entries() const
    {
        const int entry = static_cast<int>(threadIdx.x), chunk = entry / warp_threads;
        const int32_t line = entry < count_ ? turn_.lines[entry] : NO_LINE;
        const unsigned alike = __match_any_sync(whole_warp, line);
        const bool is_first_in_chunk = rank_in(alike) == 0 && entry < count_;
        unsigned slot = __umulhi(static_cast<unsigned>(hash_of(line, job_.blocks.groups)), 2 * blockDim.x);
        if (is_first_in_chunk) {
            for (int32_t there = 0;
                 (there = atomicCAS(&turn_.table[slot].line, NO_LINE, line)) != NO_LINE && there != line;)
                slot = slot + 1 == 2 * blockDim.x ? 0 : slot + 1;
            atomicOr(&turn_.table[slot].chunks, 1U << chunk);
        }
        __syncthreads();
        const unsigned chunks = is_first_in_chunk ? turn_.table[slot].chunks : 0;
        const bool is_single = chunks == 1U << chunk && __popc(alike) == 1;
        if (entry < count_)
            turn_.chunks[entry] = !is_single && __ffs(static_cast<int>(chunks)) - 1 == chunk ? chunks : 0;
        if (is_single)
            turn_.positions[entry] = single;
    }

    // Most lines have a single entry. A thread takes N elements of one.
    template <int N>
    __device__ void update_singles() const
    {
        using Values = Pack<T, N>;
        const UpdateRule<T> &rule = job_.rule;
        for_each_pack<N>([&](int entry, int element) {
            if (turn_.positions[entry] != single)
                return;
            const Values terms = *reinterpret_cast<const Values *>(turn_.terms[entry] + element);
            Values sums = *reinterpret_cast<const Values *>(turn_.starts[entry] + element);
#pragma unroll
            for (int i = 0; i < N; i++)
                sums.at[i] =
                    rule.overwrites() ? rule.term(terms.at[i]) : rule.accumulate(sums.at[i], rule.term(terms.at[i]));
            *reinterpret_cast<Values *>(in_table(turn_.lines[entry], element)) = sums;
        });
    }

    // The warps take the entries in turn, and each runs the chains that start at its own.
    __device__ void run_chains() const
    {
        const int warps = static_cast<int>(blockDim.x) / warp_threads,
                  warp = static_cast<int>(threadIdx.x) / warp_threads;
        const int own_entry = lane_of_thread() * warps + warp;
        unsigned firsts = __ballot_sync(whole_warp, own_entry < count_ && turn_.chunks[own_entry] != 0);
        for (; firsts != 0; firsts &= firsts - 1)
            run_chain((__ffs(static_cast<int>(firsts)) - 1) * warps + warp);
    }

    __device__ void run_chain(int first_entry) const
    {
        const UpdateRule<T> &rule = job_.rule;
        const int lane = lane_of_thread();
        const int32_t line = turn_.lines[first_entry];
        T sum = turn_.starts[first_entry][lane];
        for (unsigned chunks = turn_.chunks[first_entry]; chunks != 0; chunks &= chunks - 1) {
            const int first = (__ffs(static_cast<int>(chunks)) - 1) * warp_threads;
            unsigned members = __ballot_sync(whole_warp, first + lane < count_ && turn_.lines[first + lane] == line);
            const auto term = [&](int member) { return rule.term(turn_.terms[first + member][lane]); };
            if (rule.overwrites()) {
                sum = term(warp_threads - 1 - __clz(static_cast<int>(members)));
            } else if (__popc(members) >= HASHED_UPDATE_WHOLE_CHUNK_FROM) { // No load then waits for the one before it.
#pragma unroll
                for (int member = 0; member < warp_threads; member++) {
                    const T next = term(member);
                    const bool is_member = (members >> member & 1) != 0;
                    // For another line's entry this is 1 * sum - 0, which keeps the choice out of the chain.
                    sum = fma(is_member ? rule.keep : T{1}, sum, is_member ? next : -T{0});
                }
            } else {
                for (; members != 0; members &= members - 1)
                    sum = rule.accumulate(sum, term(__ffs(static_cast<int>(members)) - 1));
            }
        }
        if (lane < width_)
            *in_table(line, lane) = sum;
    }

    const Job<T> &job_;
    TaskMap::Task task_;
    Turn<T> turn_;
    const T *a_;
    T *c_;
    int width_;
    int count_ = 0; // The entries of this turn.
};

template <class T>
__global__ void __launch_bounds__(most_threads) update_hashed_kernel(const __grid_constant__ Job<T> job)
{
    if (block_number() < job.blocks.tasks)
        Block<T>(job).run();
}

// A thread has about two indices to look at. Even a short list gains from warps that share the copies.
int64_t threads_for(int64_t length)
{
    const int64_t fewest = length > 64 ? 256 : 128;
    return min_i64(max_i64(round_up(ceil_div(length, 2), 2 * warp_threads), fewest), most_threads);
}

// The blocks fill one wave, provided that a class then has 8 to 128 entries on average.
int64_t classes_for(const card *on, int64_t length, int64_t strips)
{
    const int64_t wave = int64_t{on->multiprocessors} * (threads_for(length) <= most_threads / 2 ? 2 : 1);
    return max_i64(min_i64(wave / strips, ceil_div(length, 8)), ceil_div(length, 128));
}

} // namespace

cudaError_t launch_update_hashed(launch_site site, const line_update *u, const watched_indices *indices)
{
    return with_floating_type(u->c.type, [&](auto element) {
        using T = decltype(element);
        constexpr int static_bytes = 256;
        const int64_t length = u->a.lines, threads = threads_for(length);
        const int64_t classes = classes_for(site.card, length, u->c.count * ceil_div(u->c.width, strip_width));
        const int64_t table_bytes = threads * Turn<T>::bytes_of_thread;
        const int64_t fit = (site.card->shared_bytes - static_bytes - table_bytes) / Turn<T>::bytes_of_entry;
        // A turn has room for twice the mean, and for a hot line with an eighth of the list.
        const int64_t wanted = round_up(2 * length / classes + length / 8, warp_threads);
        const auto capacity = static_cast<int>(min_i64(min_i64(wanted, threads), fit / warp_threads * warp_threads));
        const Job<T> job = {*u,
                            *indices,
                            UpdateRule<T>(*u),
                            TaskMap(u->c, classes, strip_width),
                            capacity,
                            is_wide(u->a) && is_wide(u->c)};
        const Grid grid = {job.blocks.tasks, dim3(threads),
                           static_cast<int>(capacity * Turn<T>::bytes_of_entry + table_bytes), static_bytes};
        return launch(site, of_any_length(grid), update_hashed_kernel<T>, job);
    });
}
