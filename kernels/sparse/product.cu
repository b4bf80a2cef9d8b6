// SpMM: c = alpha * s * b + beta * c for a sparse s, in the order of spec/sparse.h and without atomics.
//
// The dense width is cut into slabs. The grid works through one slab after another, so that the part of b that it
// gathers from stays in cache. Within a slab, a group of 8 threads takes one sparse row (row_chains.cuh).
//
// A row of more than one piece would keep its group busy long after the others have finished. So the pieces of such
// rows are shared among all the groups, which do them before their own rows and write each piece's sum to `partials`. A
// second launch adds those in order (add_pieces.cu).
//
// If most rows are long, the load is balanced already. In the `Whole` variant a group then takes all the pieces of its
// row, one after another, and only rows far above the mean length are shared.
#include "kernels/common/occupancy.cuh"
#include "kernels/sparse/product.cuh"
#include "kernels/sparse/row_chains.cuh"
#include "kernels/sparse/tuning.h"

namespace
{

template <class T>
struct Job : SparseProduct<T> {
    bool c_is_wide;
    LongDivisor blocks_in_slab;
    LongRows long_rows;
    bool may_have_pieces; // Whether any row can be long enough to be shared.
    unsigned whole_up_to; // A row of up to this many pieces is not shared.
    T *partials;
};

// A thread's work on one slab.
template <class SlabType, int Threads, bool Whole>
class Worker
{
    using T = typename SlabType::T;
    using Sums = T[SlabType::sums];

public:
    static constexpr int groups = Threads / group_threads, pitch = SlabType::width + 1;
    static constexpr int tile_bytes = groups * (pitch * sizeof(T) + sizeof(bool));

    __device__ Worker(const Job<T> &job, int64_t slab)
        : job_(job), first_element_(slab * SlabType::width),
          width_(static_cast<int>(min(job.c.width - first_element_, int64_t{SlabType::width})))
    {
    }

    __device__ void multiply(unsigned block) const
    {
        const sparse_span &s = job_.s;
        const unsigned first_row = block * groups;
        const unsigned row = first_row + group();
        const unsigned first = row < s.rows ? row_begin(&s, row) : 0;
        const unsigned end = row < s.rows ? row_begin(&s, row + 1) : 0;
        const unsigned pieces = job_.may_have_pieces ? job_.long_rows.counts->pieces : 0;
        // The previous kernel does not write the structure, so that could be read before this wait.
        pdl_wait();
#pragma unroll 1
        for (unsigned piece = first_row; piece < pieces;
             piece += static_cast<unsigned>(job_.blocks_in_slab.value()) * groups)
            multiply_pieces(piece, pieces);

        const unsigned longest = (Whole ? job_.whole_up_to : 1) * PIECE_ENTRIES;
        // All ELL rows have the same number of slots, so there the column tells an entry from padding.
        const bool is_long = end - first > longest && (s.starts || s.col[first + longest] >= 0);
        Sums sums = {};
        if constexpr (Whole)
            run_chains(sums, first, is_long ? first : end);
        else
            SlabType(job_.b, first_element_).run_chain(sums, s, first, is_long ? first : end);
        if (job_.c.element_stride != 1 && SlabType::width > 1)
            store_transposed(first_row, sums, row < s.rows && !is_long);
        else if (row < s.rows && !is_long)
            store_row(row, sums);
    }

private:
    // One chain for each piece of the slots [first, end), added to `sums` in order.
    __device__ void run_chains(Sums &sums, unsigned first, unsigned end) const
    {
        const SlabType slab(job_.b, first_element_);
#pragma unroll 1
        for (; __any_sync(whole_warp, first < end); first += PIECE_ENTRIES) {
            Sums chains = {};
            slab.run_chain(chains, job_.s, first, min(first + PIECE_ENTRIES, end));
#pragma unroll
            for (int i = 0; i < SlabType::sums; i++)
                sums[i] += chains[i];
        }
    }

    // Group g computes shared piece first_piece + g, unless its row is one that a group takes whole.
    __device__ void multiply_pieces(unsigned first_piece, unsigned pieces) const
    {
        const unsigned number = first_piece + group();
        const LongRows::Piece piece = number < pieces ? job_.long_rows.pieces[number] : LongRows::Piece{};
        const bool wanted = piece.in_row > job_.whole_up_to;
        Sums sums = {};
        SlabType(job_.b, first_element_).run_chain(sums, job_.s, piece.first, wanted ? piece.end : piece.first);
#pragma unroll
        for (int i = 0; i < SlabType::sums; i++) {
            if (wanted && SlabType::element(i) < width_)
                job_.partials[number * job_.c.width + first_element_ + SlabType::element(i)] = sums[i];
        }
    }

    static __device__ int group() { return static_cast<int>(threadIdx.x) / group_threads; }

    __device__ void store_row(int64_t row, const Sums &sums) const
    {
        using Values = Pack<T, SlabType::pack>;
#pragma unroll
        for (int first = 0; first < SlabType::sums; first += SlabType::pack) {
            if (SlabType::pack > 1 && job_.c_is_wide && SlabType::element(first) < width_) {
                auto *target = reinterpret_cast<Values *>(static_cast<T *>(job_.c.data) + row * job_.c.line_stride +
                                                          first_element_ + SlabType::element(first));
                Values values = job_.beta == 0 ? Values{} : *target;
#pragma unroll
                for (int i = 0; i < SlabType::pack; i++)
                    values.at[i] = job_.result(sums[first + i], values.at[i]);
                *target = values;
                continue;
            }
#pragma unroll
            for (int i = first; i < first + SlabType::pack; i++) {
                if (SlabType::element(i) < width_)
                    job_.store(row, first_element_ + SlabType::element(i), sums[i]);
            }
        }
    }

    // If c is taken by columns, the results of the block's rows are neighbours in memory. They are transposed through
    // shared memory, so that the stores coalesce. The whole block must call this.
    __device__ void store_transposed(int64_t first_row, const Sums &sums, bool wanted) const
    {
        T *tile = shared_memory<T>();
        bool *wanted_rows = reinterpret_cast<bool *>(tile + groups * pitch);
#pragma unroll
        for (int i = 0; i < SlabType::sums; i++)
            tile[group() * pitch + SlabType::element(i)] = sums[i];
        if (member_of_group() == 0)
            wanted_rows[group()] = wanted;
        __syncthreads();
        const int row = static_cast<int>(threadIdx.x) % groups;
        const int first = static_cast<int>(threadIdx.x) / groups;
        const int width = wanted_rows[row] ? width_ : 0;
        T *target = element_of<T>(job_.c, 0, first_row + row, first_element_ + first);
#pragma unroll
        for (int element = 0; element < SlabType::width;
             element += group_threads, target += group_threads * job_.c.element_stride) {
            if (first + element < width)
                *target = job_.result(tile[row * pitch + first + element], *target);
        }
    }

    const Job<T> &job_;
    int64_t first_element_;
    int width_;
};

template <class SlabType, int Threads, int Resident, bool Whole>
__global__ void __launch_bounds__(Threads, resident_blocks(Threads, Resident / Threads))
    spmm_kernel(const __grid_constant__ Job<typename SlabType::T> job)
{
    pdl_launch_dependents();
    int64_t block = blockIdx.x;
    const int64_t slab = job.blocks_in_slab.divide(block);
    Worker<SlabType, Threads, Whole>(job, slab).multiply(static_cast<unsigned>(block));
}

// `Resident` is how many threads should fit on a multiprocessor, which sets the limit on registers.
template <class SlabType, int Threads = 128, int Resident = 1024, bool Whole = false>
cudaError_t launch_slabs(launch_site site, const spmm_job &p, void *partials, bool use_pdl)
{
    using T = typename SlabType::T;
    using Work = Worker<SlabType, Threads, Whole>;
    // In the Whole variant, rows of up to about twice the mean length are not shared.
    const int64_t whole_up_to =
        Whole ? min_i64(ceil_div(2 * (p.s.nnz / p.s.rows) + 1, PIECE_ENTRIES), MAX_SERIAL_PIECES) : 1;
    const int64_t piece_blocks = p.s.slots <= whole_up_to * PIECE_ENTRIES
                                     ? 0
                                     : min_i64(ceil_div(most_pieces(&p.s), Work::groups),
                                               int64_t{site.card->multiprocessors} * Resident / Threads);
    const int64_t blocks_in_slab = max_i64(ceil_div(p.s.rows, Work::groups), Whole ? 0 : piece_blocks);
    const Job<T> job = {SparseProduct<T>(p),
                        is_wide(p.c),
                        LongDivisor(blocks_in_slab),
                        LongRows(p.s),
                        piece_blocks > 0,
                        static_cast<unsigned>(whole_up_to),
                        static_cast<T *>(partials)};
    Grid grid = {blocks_in_slab * ceil_div(p.c.width, SlabType::width), Threads,
                 p.c.element_stride != 1 ? Work::tile_bytes : 0};
    grid.use_pdl = use_pdl;
    CUDA_TRY(launch(site, grid, spmm_kernel<SlabType, Threads, Resident, Whole>, job));
    return job.may_have_pieces ? launch_add_pieces(site, p, partials, job.whole_up_to) : cudaSuccess;
}

// Chooses the slab and the block size. Columns ascend in every row, so the rows of a block move through b roughly in
// step. If they are dense enough to use the same lines, a large block finds those lines in L1.
template <class T>
cudaError_t launch_product(launch_site site, const spmm_job &p, void *partials, bool use_pdl)
{
    using Usual = Slab<T, true, 2, 4>;
    // Twice as wide, for rows too short to fill the usual four loads in flight. It is used only if the width is an even
    // number of usual slabs.
    using Broad = Slab<T, true, 4, 2>;
    constexpr int most_threads = 1024, most_rows = most_threads / group_threads;
    if (p.c.width <= SPARSE_COLUMNS_UP_TO)
        return launch_slabs<Column<T>, 128, 1536>(site, p, partials, use_pdl);
    if (!is_wide(p.b))
        return launch_slabs<Slab<T, false, 1, 4>>(site, p, partials, use_pdl);
    if (p.c.width <= Usual::width / 2)
        return launch_slabs<Slab<T, true, 1, 8>>(site, p, partials, use_pdl);
    const int64_t row_length = p.s.nnz / p.s.rows;
    if (row_length >= SPARSE_WHOLE_FROM_ENTRIES && p.s.rows * ceil_div(p.c.width, Usual::width) >=
                                                       int64_t{SPARSE_WHOLE_FROM_GROUPS} * site.card->multiprocessors) {
        constexpr int resident = 768; // Leaves registers for the second set of sums.
        return row_length * (resident / group_threads) >= p.s.cols
                   ? launch_slabs<Usual, resident, resident, true>(site, p, partials, use_pdl)
                   : launch_slabs<Usual, 128, resident, true>(site, p, partials, use_pdl);
    }
    const bool fills_card = p.s.rows * p.c.width >=
                            int64_t{SPARSE_FULL_CARD_BLOCKS} * site.card->multiprocessors * most_rows * Usual::width;
    if (fills_card && row_length <= SPARSE_BROAD_UP_TO_ENTRIES && ceil_div(p.c.width, Usual::width) % 2 == 0)
        return launch_slabs<Broad>(site, p, partials, use_pdl);
    if (fills_card && row_length * most_rows * 2 >= p.s.cols)
        return launch_slabs<Usual, most_threads>(site, p, partials, use_pdl);
    return launch_slabs<Usual>(site, p, partials, use_pdl);
}

} // namespace

cudaError_t launch_spmm(launch_site site, const spmm_job *p, void *partials, bool use_pdl)
{
    return with_floating_type(
        p->c.type, [&](auto element) { return launch_product<decltype(element)>(site, *p, partials, use_pdl); });
}
