// Lays out a block's shared memory for the small GEMM kernel: a list's addresses first, and then a panel for each
// operand. If c is not loaded, and not written until a and b are done with, its panel lies over theirs.
#include "kernels/gemm/small/blocking.cuh"

#include <algorithm>

namespace
{

constexpr int cache_line_bytes = 128, sector_bytes = 32;

// Pads a length so that things that far apart fall into different banks. A 16-byte cp.async fetches a sector twice if
// its two halves land apart, so with `keep_sectors` the padding is a whole sector, and only where it is needed.
int spread_over_banks(int bytes, bool keep_sectors)
{
    if (keep_sectors)
        return bytes % (2 * sector_bytes) == 0 ? bytes + sector_bytes : bytes;
    return bytes | VECTOR_BYTES;
}

// Whether pieces of `bytes` that lie `stride` apart can be copied as one range. The gaps of an input may come along, if
// they are small, but those of c must not be written.
bool is_one_range(Operand operand, int64_t stride, int bytes)
{
    return operand == C ? stride == bytes : stride <= bytes + sector_bytes;
}

bool serves_every_item(const SmallJob &job, Operand operand)
{
    return !job.table && job.strided.batch_stride[operand] == 0;
}

// Both of these fill in a panel for slices of this extent, and return the bytes that one item takes.

int pad(Panel &panel, const SmallJob &job, const Blocking &b, Operand operand, Extent extent)
{
    // Whether threads that access shared memory together are on different stored rows, or on different items.
    const bool rows_collide =
        job.takes_fragments() ||
        (operand == C ? job.is_transposed(A) || job.is_transposed(B) || b.paired : panel.transposed == (operand == B));
    const bool items_collide = b.down * b.across * b.tile.threads < cache_line_bytes / VECTOR_BYTES;
    const bool keep_sectors = (operand != C || job.form.beta != 0) && panel.access == VECTOR_BYTES;
    const int row_bytes = extent.cols * panel.element;

    panel.staging = Staging::padded;
    panel.pitch = int_round_up(row_bytes, VECTOR_BYTES);
    if (rows_collide)
        panel.pitch = spread_over_banks(panel.pitch, keep_sectors || !job.takes_fragments());
    const int item_bytes = extent.rows * panel.pitch;
    panel.item_pitch = items_collide || !keep_sectors ? spread_over_banks(item_bytes, keep_sectors) : item_bytes;

    panel.copies_per_row = Divisor(std::min(row_bytes / panel.access, b.threads));
    const int rows_at_once = b.threads / panel.copies_per_row.value();
    panel.rows_per_pass = Divisor(std::min(extent.rows, rows_at_once));
    panel.items_per_pass = rows_at_once / panel.rows_per_pass.value();
    return item_bytes;
}

int mirror(Panel &panel, const SmallJob &job, const Blocking &b, Operand operand, Extent extent)
{
    constexpr int slack = VECTOR_BYTES - 1; // So that two ranges never share a vector, wherever they start.
    const int row_bytes = extent.cols * panel.element;
    // A fragment's eight rows share banks if they lie a multiple of 64 bytes apart, or nearly. Those of c are accessed
    // only once, and would end in narrow stores if they were moved apart.
    const int64_t leeway = operand == C ? 0 : panel.element;
    const bool rows_collide = job.takes_fragments() && panel.row_stride > sector_bytes &&
                              (panel.row_stride + leeway) % (2 * sector_bytes) <= 2 * leeway;
    const bool joins_rows = !job.is_mixed() && !rows_collide && is_one_range(operand, panel.row_stride, row_bytes);
    panel.staging = joins_rows ? Staging::mirrored_items : Staging::mirrored_rows;
    panel.mirror_mask = slack;
    panel.pitch = joins_rows ? static_cast<int>(panel.row_stride) : row_bytes + slack;
    if (!job.is_mixed())
        panel.pitch += static_cast<int>((panel.row_stride - panel.pitch) & slack);
    if (rows_collide)
        panel.pitch = spread_over_banks(panel.pitch, false);
    const int item_bytes = (extent.rows - 1) * (panel.pitch + (job.is_mixed() ? slack : 0)) + row_bytes;
    panel.item_pitch = int_round_up(item_bytes + slack, VECTOR_BYTES);
    int range_bytes = joins_rows ? item_bytes : row_bytes;

    const Extent whole = stored_extent(operand, panel.transposed, sizes_of(job.bound));
    const int64_t batch_stride = job.strided.batch_stride[operand];
    if (joins_rows && !job.table && whole.rows == extent.rows && whole.cols == extent.cols &&
        is_one_range(operand, batch_stride, item_bytes)) {
        panel.staging = Staging::mirrored_block;
        panel.mirror_mask = cache_line_bytes - 1; // A warp then copies whole cache lines.
        panel.item_pitch = static_cast<int>(batch_stride);
        range_bytes += (b.items - 1) * panel.item_pitch;
    }
    panel.vectors_per_range = Divisor(int_ceil_div(range_bytes + static_cast<int>(panel.mirror_mask), VECTOR_BYTES));
    panel.ranges_per_item = Divisor(joins_rows ? 1 : extent.rows);
    return int_round_up(item_bytes + static_cast<int>(panel.mirror_mask), VECTOR_BYTES) + VECTOR_BYTES;
}

// Only the engines of the 16-bit types can read a mirrored operand.
bool takes_mirror(const SmallJob &job, const Panel &panel, Operand operand, Extent extent)
{
    if (!is_16_bit(job.form.type) || panel.access == VECTOR_BYTES)
        return false;
    const int row_bytes = extent.cols * panel.element;
    return panel.access < 4 || (!job.is_mixed() && is_one_range(operand, panel.row_stride, row_bytes) &&
                                (row_bytes <= SMALL_GEMM_MIRROR_ROW_BYTES || !job.takes_fragments()));
}

} // namespace

SmallLayout::SmallLayout(const SmallJob &job, const Blocking &b)
    : params{job.count,
             sizes_of(job.bound),
             b.slice,
             b.slice.m < job.bound.m || b.slice.n < job.bound.n,
             LongDivisor(ceil_div(job.bound.m, b.slice.m)),
             LongDivisor(ceil_div(job.bound.n, b.slice.n)),
             b.items,
             Divisor(b.down),
             Divisor(b.across),
             b.paired}
{
    // What the tiles read of a slice. Engines take k in whole vectors, or in whole instructions of two vectors.
    const Sizes covered = {b.down * b.tile.rows, b.across * b.tile.cols,
                           int_round_up(b.slice.k, job.takes_fragments() ? 16 : VECTOR_BYTES / job.element(A))};
    const int start = job.table ? int_round_up(b.items * ListSource::shared_bytes_per_item, cache_line_bytes) : 0;
    const bool c_is_apart = job.form.beta != 0 || takes_tiles_in_turn(job.element(A), b.slice.k < job.bound.k);
    int end = start;
    for (const Operand operand : every_operand) {
        Panel &panel = params.panels[operand];
        panel.transposed = job.is_transposed(operand);
        panel.element = job.element(operand);
        panel.access = job.access[operand];
        panel.row_stride = leading_dimension(operand, job.bound) * panel.element;
        const auto distance = [&](Sizes to) {
            const Extent corner = stored_extent(operand, panel.transposed, to);
            return corner.rows * panel.row_stride + int64_t{corner.cols} * panel.element;
        };
        panel.next_down = distance({b.slice.m, 0, 0});
        panel.next_across = distance({0, b.slice.n, 0});
        panel.next_k = distance({0, 0, b.slice.k});
        // A c that is apart also starts past what overhanging tiles read, so that racecheck sees no hazard there.
        const int free_from = operand == C ? shared_bytes : end;
        panel.offset = operand != C || c_is_apart ? int_round_up(free_from, cache_line_bytes) : start;
        const Extent extent = stored_extent(operand, panel.transposed, b.slice);
        const int item_bytes =
            (takes_mirror(job, panel, operand, extent) ? mirror : pad)(panel, job, b, operand, extent);
        if (serves_every_item(job, operand))
            panel.item_pitch = 0;

        // Tiles that hang over the edges of the last item must still read inside the block's memory.
        const int last_item = panel.offset + (b.items - 1) * panel.item_pitch;
        const Extent read = operand == C ? extent : stored_extent(operand, panel.transposed, covered);
        const int shift = static_cast<int>(panel.mirror_mask);
        const int widest_pitch = panel.pitch + (job.is_mixed() ? shift : 0);
        end = last_item + item_bytes;
        shared_bytes = std::max(
            {shared_bytes, end, last_item + shift + (read.rows - 1) * widest_pitch + read.cols * panel.element});
    }
}
