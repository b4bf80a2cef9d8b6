// Pools the rows of a table over groups of positions: their sum, mean or maximum. A team takes a group, as
// weighted_sums.cuh describes, so no looked-up row is ever written.
#include "kernels/index/bags.cuh"
#include "kernels/index/weighted_sums.cuh"

namespace
{

template <bool Plain, class Piece>
struct BagSource {
    static constexpr bool is_plain = Plain;
    static constexpr bool has_positions =
        std::is_same_v<Piece, PooledMaximum<float>> || std::is_same_v<Piece, PooledMaximum<double>>;
    const pool_job &job;
    mutable bool met_bad_index = false;

    __device__ const line_span &lines() const { return job.a; }

    __device__ int64_t position_of(int64_t i) const { return i; }

    template <class T>
    __device__ Term<T> term(int64_t position) const
    {
        const weighted_line found = term_of_bag(&job.bags, position);
        met_bad_index |= found.line == BAD_LINE;
        return {found.line, static_cast<T>(found.factor), static_cast<int32_t>(position)};
    }

    __device__ position_range segment_of(const Team &team, int64_t position) const
    {
        const index_list *offsets = &job.bags.offsets;
        // If all the groups have one length, this guess saves the search.
        const position_range guess = positions_of_group(offsets, likely_group(job.bags, position));
        const bool is_right = guess.first <= position && position < guess.end;
        const auto starts_later = [&](int64_t group) { return offset_at(offsets, group) > position; };
        const int64_t found = team.search(1, is_right ? 1 : groups_in(offsets), starts_later) - 1;
        return is_right ? guess : positions_of_group(offsets, found);
    }

    template <class T>
    __device__ unsigned columns_of(const Term<T> & /*term*/, int64_t /*pack*/) const
    {
        return ~0U;
    }
};

template <class T>
__device__ void store_result(const pool_job &job, int64_t group, int64_t pack, const PooledSum<T> &total)
{
    LinePack<T> values = total.pack();
    for (int i = 0; job.bags.pool == CUMAT_POOL_MEAN && total.count > 0 && i < LINE_PACK; i++)
        values.at[i] /= static_cast<T>(total.count);
    const LinePack<T> old = job.beta == 0 ? LinePack<T>{} : load_computed<T>(job.c, group, pack);
    for (int i = 0; i < LINE_PACK; i++)
        values.at[i] =
            BY_TYPE(T, sparse_blend)(static_cast<T>(job.alpha), values.at[i], static_cast<T>(job.beta), old.at[i]);
    store_computed(job.c, group, pack, values);
}

template <class T>
__device__ void store_result(const pool_job &job, int64_t group, int64_t pack, const PooledMaximum<T> &largest)
{
    LinePack<T> values;
    LinePack<int32_t> winners;
    for (int i = 0; i < LINE_PACK; i++) {
        values.at[i] = largest.values[i];
        winners.at[i] = largest.winners[i];
    }
    store_computed(job.c, group, pack, values);
    if (job.winners.data)
        store_pack(lines_of_winners(job.winners, job.c.width), group, pack, winners);
}

// An embedding's usual job is so short that the time goes to starting it: the general code is fetched from memory piece
// by piece, and holds more values than there are registers. So that job has a path of its own, which gives the same
// bits and saves 7% of the time. It has no weights, an index of integers, and an output of plain lines in the table's
// type.
//
// This returns the mean length of that job's groups, and 0 for any other job.
float usual_length_of(const pool_job &job)
{
    const index_list &index = job.bags.index;
    const bool is_usual = !job.bags.weights.data &&
                          (!index.data || index.type == CUMAT_I32 || index.type == CUMAT_I64) && job.alpha == 1 &&
                          job.beta == 0 && job.c.type == job.a.type &&
                          (is_16_bit(job.c.type) ? are_plain<uint16_t>(job.c) : are_plain<float>(job.c));
    return is_usual ? static_cast<float>(index.length) / static_cast<float>(job.c.lines) : 0;
}

// The whole warp must call it. It does nothing, and returns false, if any of its groups has more than one piece.
template <class Stored>
__device__ bool pool_short_groups(const pool_job &job, const Team &team, float usual_length, bool &met_bad_index)
{
    constexpr int burst = lines_in_flight;
    const index_list &index = job.bags.index;
    const int64_t own_group = min(team.number, job.c.lines - 1);
    const auto line_at = [&](int64_t position) { return index.data ? offset_at(&index, position) : position; };
    // The group's indices probably start here, so they can be on their way while its offsets are.
    const int64_t likely =
        min(static_cast<int64_t>(static_cast<float>(own_group) * usual_length) + team.lane, index.length - 1);
    if (index.data)
        prefetch_to_l2(static_cast<const char *>(index.data) +
                       likely * index.stride * (index.type == CUMAT_I32 ? 4 : 8));
    const position_range group = positions_of_group(&job.bags.offsets, own_group);
    if (any_team(group.end - group.first > PIECE_ENTRIES))
        return false;
    const auto terms = static_cast<int>(group.end - group.first);
    const auto own_index = [&](int first) {
        return first + team.lane < terms ? line_at(group.first + first + team.lane) : NO_LINE;
    };
    team.for_each_pack([&](int64_t pack) {
        const auto *own_pack = held(static_cast<const LinePack<Stored> *>(job.a.data) + min(pack, team.packs - 1));
        LinePack<float> sum = {};
        int count = 0;
        int64_t next = own_index(0);
#pragma unroll 1
        for (int first = 0; any_team(first < terms); first += team.size) {
            const int64_t line = line_of_integer(next, index.limit);
            next = own_index(first + team.size);
            met_bad_index |= line == BAD_LINE;
            const auto distance =
                static_cast<unsigned>(max(line, int64_t{0})) * static_cast<unsigned>(job.a.line_stride / LINE_PACK);
            unsigned present = team.vote(line >= 0);
            count += __popc(present);
#pragma unroll 1
            for (int lane = 0; any_team(present != 0); lane += burst, present >>= burst) {
                LinePack<Stored> values[burst];
#pragma unroll
                for (int i = 0; i < burst; i++)
                    values[i] = in_global<LinePack<Stored>>(own_pack + team.from_lane(distance, lane + i));
                end_loads();
#pragma unroll
                for (int i = 0; i < burst * LINE_PACK; i++) {
                    if (present >> i / LINE_PACK & 1)
                        sum.at[i % LINE_PACK] += convert<float>(values[i / LINE_PACK].at[i % LINE_PACK]);
                }
            }
        }
        for (int i = 0; job.bags.pool == CUMAT_POOL_MEAN && count > 0 && i < LINE_PACK; i++)
            sum.at[i] = sum.at[i] / static_cast<float>(count) + 0;
        if (team.number < job.c.lines && pack < team.packs)
            static_cast<LinePack<Stored> *>(job.c.data)[own_group * (job.c.line_stride / LINE_PACK) + pack] =
                convert_each<Stored>(sum);
    });
    return true;
}

// This launch also checks the offsets, and the indices that are in no group. The others are checked as they are used.
template <class Stored, class Piece, bool Plain>
__global__ void __launch_bounds__(team_block_threads, resident_team_blocks<Stored, Plain>)
    bag_pieces_kernel(const __grid_constant__ pool_job job, const __grid_constant__ watched_bags watched,
                      const TeamShape shape, Piece *pieces)
{
    pdl_launch_dependents();
    const index_list &offsets = job.bags.offsets, &index = watched.index.list;
    const int64_t first = offset_at(&offsets, 0), end = offset_at(&offsets, groups_in(&offsets));
    const BagSource<Plain, Piece> source = {job};
    report_if(finds_bad(watched.offsets.list, 0, offsets.length), watched);
    run_later_pieces<Stored>(Team(shape), source, job.bags.index.length, pieces);
    const bool is_bad_outside = finds_bad(index, 0, min(first, index.length)) ||
                                (end >= 0 && finds_bad(index, min(end, index.length), index.length));
    report_if(source.met_bad_index || is_bad_outside, watched);
}

template <class Stored, class Piece, bool Plain>
__global__ void __launch_bounds__(team_block_threads, Plain && sizeof(Stored) < 8 && sizeof(Piece) < 32 ? 8 : 4)
    pool_kernel(const __grid_constant__ pool_job job, const __grid_constant__ watched_bags watched,
                const TeamShape shape, const Piece *pieces, const float usual_length)
{
    const Team team(shape);
    bool met_bad_index = false, is_done = false;
    if constexpr (Plain && std::is_same_v<Piece, PooledSum<float>>)
        is_done = usual_length > 0 && pool_short_groups<Stored>(job, team, usual_length, met_bad_index);
    if (__builtin_expect(!is_done, 0)) {
        const BagSource<Plain, Piece> source = {job};
        const bool exists = team.number < job.c.lines;
        const position_range group = exists ? positions_of_group(&job.bags.offsets, team.number) : position_range{};
        team.for_each_pack([&](int64_t pack) {
            const Piece pooled = pool_segment<Stored>(team, source, group, pack, pieces);
            if (exists)
                store_result(job, team.number, pack, pooled);
        });
        met_bad_index = source.met_bad_index;
    }
    report_if(met_bad_index, watched);
    outlast_previous_launch();
}

// Calls body(element, piece) with dummies of the table's type, and of what is pooled.
template <class Body>
auto with_piece(const pool_job &job, Body body)
{
    return with_stored_floating_type(job.a.type, [&](auto element) {
        using T = Computed<decltype(element)>;
        return job.bags.pool == CUMAT_POOL_MAX ? body(element, PooledMaximum<T>{}) : body(element, PooledSum<T>{});
    });
}

} // namespace

int64_t pool_bytes(const pool_job *job)
{
    const auto piece_bytes = with_piece(*job, [](auto /*element*/, auto piece) { return int64_t{sizeof piece}; });
    return windows_after_first(job->bags.index.length) * TeamShape(job->c.width).packs * piece_bytes;
}

// The first launch checks the offsets, so its grid also grows with their number.
cudaError_t launch_pool(launch_site site, const pool_job *job, const watched_bags *watched, void *workspace)
{
    const TeamShape shape(job->c.width);
    const int64_t windows = max_i64(windows_after_first(job->bags.index.length), ceil_div(job->c.lines, PIECE_ENTRIES));
    // If the groups are short on the whole, that launch has little to do, and should leave room for the second.
    const int blocks = job->bags.index.length <= job->c.lines * PIECE_ENTRIES ? 2 : 8;
    return with_piece(*job, [&](auto element, auto piece) {
        using Stored = decltype(element);
        using Piece = decltype(piece);
        auto *pieces = static_cast<Piece *>(workspace);
        return with_flag(are_plain<Stored>(job->a), [&](auto plain) {
            constexpr bool is_plain = decltype(plain)::value;
            CUDA_TRY(launch(site, shape.resident_grid(site.card, windows, blocks),
                            bag_pieces_kernel<Stored, Piece, is_plain>, *job, *watched, shape, pieces));
            Grid grid = shape.grid(job->c.lines);
            grid.use_pdl = true;
            return launch(site, grid, pool_kernel<Stored, Piece, is_plain>, *job, *watched, shape,
                          static_cast<const Piece *>(pieces), usual_length_of(*job));
        });
    });
}
