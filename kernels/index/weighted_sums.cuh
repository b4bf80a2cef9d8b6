// Sums of weighted lines, in the order of spec/pool.h. Pooling takes them over groups of positions, and its backward
// pass over the runs of a sorted index. Either is called a segment here.
//
// A team of up to 32 neighbouring lanes takes a segment, and each lane has a pack of four elements of the line. The
// lanes fetch a term each and pass them round by shuffles, so that an index is decoded once. They then load eight lines
// at a time, which keeps that many loads in flight.
//
// A segment's own team runs only its first piece. A launch before it runs the later pieces of all segments side by
// side, and leaves them in the workspace. Its teams take windows of PIECE_ENTRIES terms, because at
// most one later piece starts in a window. So nothing has to list the long segments. From sm_90 on the two launches
// overlap, and only a team with a long segment waits for the first.
#pragma once

#include "kernels/common/in_order.cuh"
#include "kernels/common/stored_row.cuh"
#include "spec/pool.h"

constexpr int team_block_threads = 128, lines_in_flight = 8;

// Without a stated number, the compiler saves registers by giving up loads in flight.
template <class Stored, bool Plain>
constexpr int resident_team_blocks = Plain && sizeof(Stored) < 8 ? 6 : 4;

// How a launch covers lines of some width.
struct TeamShape {
    int64_t packs;
    int bits; // A team has 2^bits lanes.

    explicit TeamShape(int64_t width)
        : packs(ceil_div(width, LINE_PACK)), bits(bits_in(min_i64(max_i64(packs, lines_in_flight), LINE_PARTIALS) - 1))
    {
    }

    Grid grid(int64_t teams) const
    {
        return of_any_length({ceil_div(teams << bits, team_block_threads), team_block_threads});
    }

    // The same, but with at most `resident` blocks for each multiprocessor. Its teams must take the work in turns.
    Grid resident_grid(const card *on, int64_t teams, int64_t resident = 8) const
    {
        return {min_i64(ceil_div(teams << bits, team_block_threads), resident * on->multiprocessors),
                team_block_threads};
    }
};

// A vote among only some lanes of a warp is slow, and makes the teams of narrow lines take turns from then on. So the
// teams of a warp stay in step: a loop goes on while any has work, and one without work gets an empty segment.
__device__ inline bool any_team(bool mine)
{
    return __any_sync(whole_warp, mine) != 0;
}

// The compiler cannot move a load past this, as it otherwise does to save registers.
__device__ inline void end_loads()
{
    __syncwarp();
}

class Team
{
public:
    __device__ explicit Team(const TeamShape &shape)
        : number((block_number() * team_block_threads + threadIdx.x) >> shape.bits), packs(shape.packs),
          size(1 << shape.bits), lane(lane_of_thread() & (size - 1))
    {
    }

    __device__ int64_t in_grid() const { return int64_t{gridDim.x} * team_block_threads >> (__ffs(size) - 1); }

    // The whole warp must call these four.

    template <class Value>
    __device__ Value from_lane(Value mine, int source) const
    {
        return __shfl_sync(whole_warp, mine, source, size);
    }

    // A bit for each of the team's lanes.
    __device__ unsigned vote(bool mine) const
    {
        return __ballot_sync(whole_warp, mine) >> (lane_of_thread() - lane) & whole_warp >> (warp_threads - size);
    }

    // The end of a sum along a line. Each lane gets the result.
    __device__ double add_in_pairs(double partial) const
    {
        for (int distance = 1; distance < size; distance *= 2)
            partial += from_lane(partial, lane ^ distance);
        return partial + 0;
    }

    // The first number in [first, end) that is_past(), or else `end`. All those after it must be past too. It is a
    // binary search, but with a probe for each lane.
    template <class IsPast>
    __device__ int64_t search(int64_t first, int64_t end, IsPast is_past) const
    {
        while (any_team(first < end)) {
            const int64_t stride = max((end - first + size - 1) >> (__ffs(size) - 1), int64_t{1});
            const int64_t probe = first + (lane + 1) * stride - 1;
            const unsigned past = vote(probe >= end || is_past(probe));
            first += (past == 0 ? size : __ffs(static_cast<int>(past)) - 1) * stride;
            end = min(end, first + stride - 1);
        }
        return min(first, end);
    }

    // Calls body(pack) for each of this lane's packs. The last may lie past the end of the line.
    template <class Body>
    __device__ void for_each_pack(Body body) const
    {
#pragma unroll 1
        for (int64_t first = 0; first < packs; first += size)
            body(first + lane);
    }

    int64_t number, packs;
    int size, lane;
};

// ---- Packs of a line. Elements past its end read as zeros, and are not stored. ----

template <class T>
using LinePack = Pack<T, LINE_PACK>;

template <class Stored>
__host__ __device__ bool has_whole_packs(const line_span &s)
{
    return s.element_stride == 1 && (s.line_stride | s.width) % LINE_PACK == 0 &&
           reinterpret_cast<uintptr_t>(s.data) % sizeof(LinePack<Stored>) == 0;
}

template <class Stored>
__device__ LinePack<Stored> load_pack(const line_span &s, int64_t line, int64_t pack)
{
    const int64_t first = pack * LINE_PACK;
    const Stored *from = static_cast<const Stored *>(s.data) + line * s.line_stride + first * s.element_stride;
    if (has_whole_packs<Stored>(s) && first < s.width)
        return *reinterpret_cast<const LinePack<Stored> *>(from);
    LinePack<Stored> values;
#pragma unroll
    for (int i = 0; i < LINE_PACK; i++)
        values.at[i] = first + i < s.width ? from[i * s.element_stride] : Stored{};
    return values;
}

template <class Stored>
__device__ void store_pack(const line_span &s, int64_t line, int64_t pack, const LinePack<Stored> &values)
{
    const int64_t first = pack * LINE_PACK;
    Stored *to = static_cast<Stored *>(s.data) + line * s.line_stride + first * s.element_stride;
    if (has_whole_packs<Stored>(s) && first < s.width) {
        *reinterpret_cast<LinePack<Stored> *>(to) = values;
        return;
    }
#pragma unroll
    for (int i = 0; i < LINE_PACK; i++) {
        if (first + i < s.width)
            to[i * s.element_stride] = values.at[i];
    }
}

// The same for a line that is computed in T, whatever type it is stored in.

template <class T>
__device__ LinePack<T> load_computed(const line_span &s, int64_t line, int64_t pack)
{
    if constexpr (std::is_same_v<T, float>) {
        if (s.type != CUMAT_F32)
            return widen_each(s.type, load_pack<uint16_t>(s, line, pack));
    }
    return load_pack<T>(s, line, pack);
}

template <class T>
__device__ void store_computed(const line_span &s, int64_t line, int64_t pack, const LinePack<T> &values)
{
    if constexpr (std::is_same_v<T, float>) {
        if (s.type != CUMAT_F32)
            return store_pack(s, line, pack, narrow_each(s.type, values));
    }
    store_pack(s, line, pack, values);
}

// A table of winners, as lines of this width.
__device__ inline line_span lines_of_winners(const winner_table &winners, int64_t width)
{
    return {winners.data, CUMAT_I32, 1, 0, width, 0, winners.row_stride, 1};
}

// ---- Terms. A Source has lines(), position_of(i), term(position), segment_of(team, i) for the segment that holds term
// i, and columns_of(term, pack), with a bit for each element that counts. It also has two constants. If it `is_plain`,
// its lines are whole packs within 2^32 packs of the first, which makes a load a few instructions. Nothing may then
// look at a term's line. Unless it `has_positions`, nothing may look at a term's position. ----

template <class T>
struct Term {
    int64_t line;
    T factor;
    int32_t position;
};

// Calls body(term, its line's pack) for each term in the range that has a line, in order. The whole warp must call it.
template <class Stored, class Source, class Body>
__device__ void for_each_term(const Team &team, const Source &source, position_range range, int64_t pack, Body body)
{
    using T = Computed<Stored>;
    using Line = std::conditional_t<Source::is_plain, uint32_t, int64_t>;
    constexpr int burst = Source::is_plain && sizeof(Stored) < 8 ? lines_in_flight : lines_in_flight / 2;
    const line_span &lines = source.lines();
    const auto *own_pack = held(static_cast<const LinePack<Stored> *>(lines.data) + min(pack, team.packs - 1));
    // These count from the start of the range, which is no longer than a list.
    const auto terms = static_cast<unsigned>(range.end - range.first);
    const auto position_from = [&](unsigned first) {
        return first + team.lane < terms ? source.position_of(range.first + first + team.lane) : 0;
    };
    auto own_position = position_from(0);
    const auto own_term = [&](unsigned first) {
        return first + team.lane < terms ? source.template term<T>(own_position) : Term<T>{NO_LINE};
    };
    // A term takes two dependent loads, so the first is two rounds ahead and the second is one.
    Term<T> next = own_term(0);
    own_position = position_from(team.size);
#pragma unroll 1
    for (unsigned first = 0; any_team(first < terms); first += team.size) {
        const Term<T> mine = next;
        next = own_term(first + team.size);
        own_position = position_from(first + 2 * team.size);
        // In a plain source it is the distance from the first line in packs, and a term without a line loads the first.
        const auto own_line = static_cast<Line>(
            Source::is_plain ? max(mine.line, int64_t{0}) * (lines.line_stride / LINE_PACK) : mine.line);
        unsigned present = team.vote(mine.line >= 0);
        const auto take_burst = [&](int lane, unsigned wanted) {
            Line found[burst];
            LinePack<Stored> values[burst] = {};
#pragma unroll
            for (int i = 0; i < burst; i++) {
                found[i] = team.from_lane(own_line, lane + i);
                if (Source::is_plain)
                    values[i] = in_global<LinePack<Stored>>(own_pack + found[i]);
                else if (wanted >> i & 1)
                    values[i] = load_pack<Stored>(lines, found[i], pack);
            }
            end_loads();
#pragma unroll
            for (int i = 0; i < burst; i++) {
                const Term<T> term = {found[i], team.from_lane(mine.factor, lane + i),
                                      Source::has_positions ? team.from_lane(mine.position, lane + i) : 0};
                if (wanted >> i & 1)
                    body(term, convert_each<T>(values[i]));
            }
        };
        constexpr unsigned whole_burst = (1U << burst) - 1;
#pragma unroll 1
        for (int lane = 0; any_team(present != 0); lane += burst, present >>= burst) {
            if (Source::is_plain && !any_team((present & whole_burst) != whole_burst))
                take_burst(lane, whole_burst); // The usual case gets code of its own.
            else
                take_burst(lane, present);
        }
    }
}

// ---- What is pooled. add() takes a term into a piece, and a Total takes pieces in order. ----

template <class T>
struct PooledSum {
    T values[LINE_PACK];
    int32_t count;

    __device__ LinePack<T> pack() const { return {{values[0], values[1], values[2], values[3]}}; }

    template <class Source>
    __device__ void add(const Source &source, const Term<T> &term, int64_t pack, const LinePack<T> &x)
    {
        const unsigned counted = source.columns_of(term, pack);
#pragma unroll
        for (int i = 0; i < LINE_PACK; i++)
            values[i] = counted >> i & 1 ? fma(term.factor, x.at[i], values[i]) : values[i];
        count++;
    }

    // Only a Long one may get more than MAX_SERIAL_TERMS.
    template <bool Long>
    struct Total {
        PooledSum sum = {};
        double long_sums[LINE_PACK] = {};

        __device__ void add(const PooledSum &piece)
        {
#pragma unroll
            for (int i = 0; i < LINE_PACK; i++) {
                sum.values[i] += piece.values[i];
                if (Long)
                    long_sums[i] += piece.values[i];
            }
            sum.count += piece.count;
        }

        __device__ PooledSum result()
        {
#pragma unroll
            for (int i = 0; i < LINE_PACK; i++)
                sum.values[i] = Long && sum.count > MAX_SERIAL_TERMS ? static_cast<T>(long_sums[i]) : sum.values[i];
            return sum;
        }
    };
};

template <class T>
struct PooledMaximum {
    T values[LINE_PACK];
    int32_t winners[LINE_PACK] = {NO_LINE, NO_LINE, NO_LINE, NO_LINE};

    __device__ void offer(int i, T value, int32_t position)
    {
        if (position != NO_LINE && (winners[i] == NO_LINE || BY_TYPE(T, takes_over)(value, values[i]))) {
            values[i] = value;
            winners[i] = position;
        }
    }

    template <class Source>
    __device__ void add(const Source & /*source*/, const Term<T> &term, int64_t /*pack*/, const LinePack<T> &x)
    {
#pragma unroll
        for (int i = 0; i < LINE_PACK; i++)
            offer(i, term.factor * x.at[i], term.position);
    }

    template <bool Long>
    struct Total {
        PooledMaximum largest = {};

        __device__ PooledMaximum result() const { return largest; }

        __device__ void add(const PooledMaximum &piece)
        {
#pragma unroll
            for (int i = 0; i < LINE_PACK; i++)
                largest.offer(i, piece.values[i], piece.winners[i]);
        }
    };
};

// The piece that starts at `first`, in a segment that ends at `end`.
template <class Stored, class Piece, class Source>
__device__ Piece run_piece(const Team &team, const Source &source, int64_t first, int64_t end, int64_t pack)
{
    Piece piece = {};
    for_each_term<Stored>(team, source, {first, min(first + PIECE_ENTRIES, end)}, pack,
                          [&](const auto &term, const auto &x) { piece.add(source, term, pack, x); });
    return piece;
}

// Where the workspace has a pack of the later piece that starts at this term. The first window has none.
__device__ inline int64_t place_of_piece(const Team &team, int64_t first, int64_t pack)
{
    return (first / PIECE_ENTRIES - 1) * team.packs + pack;
}

inline __host__ __device__ int64_t windows_after_first(int64_t terms)
{
    return terms > 0 ? (terms - 1) / PIECE_ENTRIES : 0;
}

// The body of the launch for the later pieces, whose teams take the windows in turn.
template <class Stored, class Piece, class Source>
__device__ void run_later_pieces(const Team &team, const Source &source, int64_t terms, Piece *pieces)
{
#pragma unroll 1
    for (int64_t window = (team.number + 1) * PIECE_ENTRIES; any_team(window < terms);
         window += team.in_grid() * PIECE_ENTRIES) {
        const position_range segment = source.segment_of(team, min(window, terms - 1));
        const int64_t first = window + (segment.first & (PIECE_ENTRIES - 1));
        const bool has_piece = segment.first < window && first < segment.end;
        if (!any_team(has_piece))
            continue;
        team.for_each_pack([&](int64_t pack) {
            const auto piece = run_piece<Stored, Piece>(team, source, first, has_piece ? segment.end : first, pack);
            if (has_piece && pack < team.packs)
                pieces[place_of_piece(team, first, pack)] = piece;
        });
    }
}

// Adds `count` pieces that lie `stride` apart to the first.
template <class Total, class Piece>
__device__ Piece add_later_pieces(const Piece &first, const Piece *later, int count, int64_t stride)
{
    Total total;
    total.add(first);
    add_in_order<(sizeof(Piece) < 32 ? 8 : 4)>(later, count, stride, [&](const Piece &piece) { total.add(piece); });
    return total.result();
}

template <class Stored, class Piece, class Source>
__device__ Piece pool_segment(const Team &team, const Source &source, position_range segment, int64_t pack,
                              const Piece *pieces)
{
    using Short = typename Piece::template Total<false>;
    using Long = typename Piece::template Total<true>;
    const auto first = run_piece<Stored, Piece>(team, source, segment.first, segment.end, pack);
    const int64_t terms = segment.end - segment.first;
    if (terms <= PIECE_ENTRIES || pack >= team.packs)
        return add_later_pieces<Short>(first, pieces, 0, 0);
    pdl_wait();
    const Piece *later = pieces + place_of_piece(team, segment.first + PIECE_ENTRIES, pack);
    const auto count = static_cast<int>(windows_after_first(terms));
    return terms > MAX_SERIAL_TERMS ? add_later_pieces<Long>(first, later, count, team.packs)
                                    : add_later_pieces<Short>(first, later, count, team.packs);
}

// What follows a launch waits only for that one, so it must not end before one that it overlaps with.
__device__ inline void outlast_previous_launch()
{
    if (block_number() == 0 && threadIdx.x == 0)
        pdl_wait();
}

template <class Stored>
bool are_plain(const line_span &lines)
{
    return has_whole_packs<Stored>(lines) && lines.lines * lines.line_stride / LINE_PACK <= UINT32_MAX;
}
