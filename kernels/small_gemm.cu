// Batched GEMM for m, n and k up to 64, where the cost is moving the data.
//
// A block takes as many whole products as suit it. It copies their operands to shared memory, each thread computes one
// register tile of one product, and the results leave through shared memory too, so every access to global memory is
// coalesced however small the matrices are. Several blocks share a multiprocessor, and one's copies hide behind
// another's arithmetic. Sizes are run-time values: only the type, the tile and the transposes are compiled in.
#include "cuda/tuning.h"
#include "gemm_sources.cuh"
#include "register_tile.cuh"

#include <algorithm>

namespace
{

constexpr int max_threads = 256;

// How a block lays out and divides its work.
struct Plan {
    int64_t count;
    Sizes bound;
    int items_per_block, threads, shared_bytes;
    Divisor tiles_down, tiles_across;
    Panel panels[operands];
};

template <class T, template <class> class Move, class Source>
__device__ void move_operand(char *shared, const Source &source, const Plan &plan, Operand operand, bool transposed,
                             int items)
{
    const Panel &panel = plan.panels[operand];
    const Share share(panel, shared);
    const int distinct = panel.item_pitch == 0 ? 1 : items;
    if (share.item < distinct)
        with_move<T, Move>(panel, [&](auto move) { source.template walk<T>(operand, transposed, panel, share, distinct, move); });
}

template <class T, int TileRows, int TileCols, bool TransA, bool TransB, class Source>
__global__ void __launch_bounds__(max_threads) small_gemm_kernel(const Plan plan, Source source, T alpha, T beta)
{
    extern __shared__ __align__(VECTOR_BYTES) char shared[];
    const int64_t first = int64_t{blockIdx.x} * plan.items_per_block;
    const int items = static_cast<int>(min(plan.count - first, int64_t{plan.items_per_block}));
    source.open(shared, first, items);

    move_operand<T, Load>(shared, source, plan, A, TransA, items);
    move_operand<T, Load>(shared, source, plan, B, TransB, items);
    if (beta != 0)
        move_operand<T, Load>(shared, source, plan, C, false, items);

    const int thread = static_cast<int>(threadIdx.x);
    const int band = plan.tiles_across.quotient(thread);
    const int item = plan.tiles_down.quotient(band);
    const bool computes = item < items;
    const Sizes sizes = computes ? source.sizes(item, plan.bound) : Sizes{};
    const auto staged = [&](Operand operand) {
        const Panel &panel = plan.panels[operand];
        return Staged{shared + panel.offset + item * panel.item_pitch, panel.pitch};
    };
    RegisterTile<T, TileRows, TileCols, TransA, TransB> tile(plan.tiles_down.remainder(band),
                                                             plan.tiles_across.remainder(thread),
                                                             plan.tiles_down.value(), plan.tiles_across.value());
    finish_loads();
    if (computes)
        tile.accumulate(staged(A), staged(B), sizes.k);
    __syncthreads(); // If beta is 0, c takes the place of a and b.
    if (computes)
        tile.blend_into(staged(C), sizes.m, sizes.n, alpha, beta);
    __syncthreads();
    move_operand<T, Store>(shared, source, plan, C, false, items);
}

// The products of one launch, as planning sees them.
struct Job {
    gemm_form form;
    int64_t count;
    gemm_shape bound;
    int access[operands];
    bool shared_by_all[operands];
};

// The choices that tuning makes.
struct Blocking {
    int tile_rows, tile_cols;
    int block_bytes; // Operand bytes that a block should move.
    int min_threads;
};

int round_up(int x, int multiple)
{
    return static_cast<int>(ceil_div(x, multiple)) * multiple;
}

// Things an odd number of vectors apart fall into different banks, eight at a time.
int odd_vectors(int bytes)
{
    return round_up(bytes, VECTOR_BYTES) | VECTOR_BYTES;
}

Plan lay_out(const Job &job, Blocking blocking, int items, int table_bytes_per_item)
{
    const int element = static_cast<int>(cumat_type_size(job.form.type));
    const bool transposed[] = {job.form.op_a == CUMAT_TRANS, job.form.op_b == CUMAT_TRANS, false};
    // Whether neighbouring threads work on different stored rows.
    const bool strided[] = {!transposed[A], transposed[B], transposed[A] || transposed[B]};
    const Sizes bound = sizes_of(job.bound);
    const Sizes covered = {round_up(bound.m, blocking.tile_rows), round_up(bound.n, blocking.tile_cols),
                           round_up(bound.k, VECTOR_BYTES / element)};

    Plan plan = {job.count, bound, items};
    plan.tiles_down = Divisor(covered.m / blocking.tile_rows);
    plan.tiles_across = Divisor(covered.n / blocking.tile_cols);
    plan.threads = std::max(round_up(items * plan.tiles_down.value() * plan.tiles_across.value(), warp_threads),
                            blocking.min_threads);

    const int start = round_up(items * table_bytes_per_item, VECTOR_BYTES);
    int offset = start;
    for (Operand operand : {A, B, C}) {
        const Extent extent = stored_extent(operand, transposed[operand], bound);
        const int row_bytes = extent.cols * element;
        Panel &panel = plan.panels[operand];
        panel.offset = operand == C && job.form.beta == 0 ? start : offset;
        panel.pitch = strided[operand] ? odd_vectors(row_bytes) : round_up(row_bytes, VECTOR_BYTES);
        const int item_bytes = odd_vectors(extent.rows * panel.pitch);
        panel.item_pitch = job.shared_by_all[operand] ? 0 : item_bytes;
        panel.piece = job.access[operand];
        panel.rows = extent.rows;
        panel.row_stride = leading_dimension(operand, job.bound) * element;
        panel.share_among(plan.threads, row_bytes);

        // Tiles that hang over the last item's edges still read inside the block's memory.
        const int last_item = panel.offset + (items - 1) * panel.item_pitch;
        const Extent read = operand == C ? extent : stored_extent(operand, transposed[operand], covered);
        offset = last_item + item_bytes;
        plan.shared_bytes =
            std::max({plan.shared_bytes, offset, last_item + (read.rows - 1) * panel.pitch + read.cols * element});
    }
    return plan;
}

Plan make_plan(launch_site site, const Job &job, Blocking blocking, int table_bytes_per_item)
{
    const auto [m, n, k] = sizes_of(job.bound);
    const int64_t tiles = ceil_div(m, blocking.tile_rows) * ceil_div(n, blocking.tile_cols);
    const int64_t item_bytes = (m * k + k * n + m * n) * cumat_type_size(job.form.type);
    const int64_t wanted = std::min({blocking.block_bytes / item_bytes, max_threads / tiles,
                                     ceil_div(job.count, site.multiprocessors)});
    // Padding can make thin matrices several times their size in shared memory.
    for (int items = static_cast<int>(max_i64(wanted, 1));; items /= 2) {
        const Plan plan = lay_out(job, blocking, items, table_bytes_per_item);
        if (items == 1 || plan.shared_bytes <= SMALL_GEMM_MAX_SHARED_BYTES)
            return plan;
    }
}

template <class T, int TileRows, int TileCols, class Source>
cudaError_t launch_tiled(launch_site site, const Job &job, const Source &source, Blocking blocking)
{
    const Plan plan = make_plan(site, job, blocking, Source::shared_bytes_per_item);
    const Grid grid = {ceil_div(job.count, plan.items_per_block), dim3(plan.threads), plan.shared_bytes};
    return with_flag(job.form.op_a == CUMAT_TRANS, [&](auto trans_a) {
        return with_flag(job.form.op_b == CUMAT_TRANS, [&](auto trans_b) {
            constexpr auto kernel =
                small_gemm_kernel<T, TileRows, TileCols, decltype(trans_a)::value, decltype(trans_b)::value, Source>;
            return launch(site, grid, kernel, plan, source, static_cast<T>(job.form.alpha),
                          static_cast<T>(job.form.beta));
        });
    });
}

Blocking choose_blocking(launch_site site, const Job &job)
{
    const bool tall = job.bound.m > 24 && job.count > site.multiprocessors;
    return {tall ? 8 : 4, 4, 24 << 10, 128};
}

template <class Source>
cudaError_t launch_job(launch_site site, const Job &job, const Source &source)
{
    const Blocking blocking = choose_blocking(site, job);
    return with_floating_type(job.form.type, [&](auto element) {
        using T = decltype(element);
        return blocking.tile_rows == 8 ? launch_tiled<T, 8, 4>(site, job, source, blocking)
                                       : launch_tiled<T, 4, 4>(site, job, source, blocking);
    });
}

} // namespace

bool small_gemm_fits(launch_site site, const gemm_form *form, const gemm_shape *shape)
{
    if (std::max({shape->m, shape->n, shape->k}) > SMALL_GEMM_MAX_SIZE)
        return false;
    const Job job = {*form, 1, *shape, {4, 4, 4}, {}};
    return lay_out(job, {8, 4, 0, max_threads}, 1, ListSource::shared_bytes_per_item).shared_bytes <= site.shared_bytes;
}

cudaError_t launch_small_gemm(launch_site site, const gemm_batch *p)
{
    const span spans[] = {p->a, p->b, p->c};
    const int64_t element = cumat_type_size(p->form.type);
    Job job = {p->form, p->c.count, shape_of(p)};
    StridedSource source = {};
    for (Operand operand : {A, B, C}) {
        const span s = spans[operand];
        job.access[operand] = access_bytes(s);
        job.shared_by_all[operand] = s.batch_stride == 0;
        source.data[operand] = static_cast<char *>(s.data);
        source.batch_stride[operand] = s.batch_stride * element;
    }
    return launch_job(site, job, source);
}

cudaError_t launch_small_gemm_list(launch_site site, const gemm_form *form, const gemm_table *table)
{
    const Job job = {*form, table->count, table->bound, {table->a_access, table->b_access, table->c_access}, {}};
    const ListSource list = {{table->a, table->b, table->c}, nullptr};
    return table->shapes ? launch_job(site, job, RaggedSource{list, table->shapes}) : launch_job(site, job, list);
}
