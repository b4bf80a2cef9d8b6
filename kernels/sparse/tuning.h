/* The thresholds that choose a sparse kernel or shape its launch. None of them changes a bit of the own route's
 * results. Compiled as C and as CUDA.
 *
 * Times are in microseconds, on an H100 80GB HBM3 with CUDA 13.0, by the method of docs/performance.md. In the
 * tables, `sparse` is the sparse matrix's rows x columns, `row` the entries in one of its rows, and `width` the
 * elements in a line of the dense operand. */
#pragma once

enum {
    /* Whether to pack the dense operand into aligned rows first. Costs are counted in gathers of one scattered
     * element, of which about 120,000 take a microsecond. Packing costs SPARSE_PACK_LAUNCH_GATHERS for its launch,
     * and SPARSE_PACK_ELEMENT_GATHERS for each element. Gathering from rows that are only unaligned is
     * SPARSE_UNALIGNED_DISCOUNT times cheaper than from columns.
     *
     *     sparse        row   width              packed   not packed
     *     512 x 10000     8   512, by columns        26           30
     *     256 x 30000     1   300                    33            7
     */
    SPARSE_PACK_LAUNCH_GATHERS = 600000,
    SPARSE_UNALIGNED_DISCOUNT = 8,

    /* The dense width is processed in panels, each of which may use this much workspace.
     *
     *     sparse           row   width   14 MiB   64 MiB   one panel
     *     16384 x 100000    32     256      162      144         140
     */
    SPARSE_PANEL_BYTES = 128 << 20,

    /* A transposed structure reads its values indirectly, once for every 128 bytes of dense width. From this many
     * such reads on, the values are first copied into its own order.
     *
     *     sparse        row   width   copied   indirect
     *     8192 x 8192    64    1024      250        293
     *     512 x 10000     8     512     14.8       14.3
     *
     * Copying costs as much as reading every value indirectly once. So it is skipped for lines of up to 64 bytes, which
     * need one slab. A width of 2 is the exception, since it has a slab for each element.
     */
    SPARSE_PLACE_VALUES_FROM = 1 << 20,

    /* Up to this dense width, a slab is a single element wide.
     *
     *     sparse           row   width   single element   usual slab
     *     200000 x 50000    20       1               26           98
     */
    SPARSE_COLUMNS_UP_TO = 2,

    /* Groups of lanes add the pieces of long rows if those rows have at most this many elements for each
     * multiprocessor. For the transpose of 200000 x 50000 with 20 Zipf columns in a row, on an H200:
     *
     *     width   elements for each   groups   threads
     *         1                  20       79       100
     *        16                 330      109       121
     *        32                 660      138       134
     */
    SPARSE_GROUPS_ADD_UP_TO_ELEMENTS = 400,

    /* If there is work for this many blocks of 1,024 threads on each multiprocessor, two variants pay. Rows of up to
     * SPARSE_BROAD_UP_TO_ENTRIES entries get broad slabs. Rows that are dense enough to share lines get those large
     * blocks.
     *
     *     sparse           row   width   variant        its time   usual
     *     100000 x 20000     6     256   broad slabs          81      92
     *     8192 x 8192       64    1024   large blocks        186     222
     */
    SPARSE_FULL_CARD_BLOCKS = 3,
    SPARSE_BROAD_UP_TO_ENTRIES = 12,

    /* A group of threads takes a whole row, not one piece, from this mean row length on, provided that this still
     * makes SPARSE_WHOLE_FROM_GROUPS groups for each multiprocessor.
     *
     *     sparse        row   width   whole rows   pieces
     *     4096 x 4096   400     512          220      296
     *     5000 x 3000   100     250           60       67
     *     8192 x 8192    64    1024          190      182
     */
    SPARSE_WHOLE_FROM_ENTRIES = 96,
    SPARSE_WHOLE_FROM_GROUPS = 48,

    /* The staged kernel reads the whole dense matrix, and every block reads the whole sparse one with a thread for
     * each row. So it suits a few short rows that use each dense line about once.
     *
     *     sparse          row   width   staged   usual
     *     512 x 10000       8     512       14      21
     *     its transpose           512       24      16
     *     256 x 30000       1     300       18       7
     *     5000 x 3000     100     250      392      62
     */
    SPARSE_STAGED_MAX_ROWS = 4096,
    SPARSE_STAGED_FROM_WIDTH = 64,
    SPARSE_STAGED_LINES_PER_ENTRY = 16,

    /* The narrow kernel gives a thread a whole row. So rows must be short and about equally long, and there must be
     * SPARSE_NARROW_FROM_THREADS elements of c for each multiprocessor. With a single column it wins only if that is
     * too large for L1.
     *
     *     sparse              row   width   narrow   usual
     *     2097152 x 2097152    27       1      181     249
     *     500000 x 500000      12       2       69     127
     *     200000 x 200000      20       4       41      50
     *     200000 x 50000       20       1       37      26
     *     200000 x 200000  uneven       1       96      70
     */
    SPARSE_NARROW_UP_TO_WIDTH = 4,
    SPARSE_NARROW_UP_TO_ENTRIES = 64,
    SPARSE_NARROW_FROM_THREADS = 128,
    SPARSE_NARROW_FROM_VECTOR_BYTES = 1 << 20,
    SPARSE_NARROW_WINDOW_ENTRIES = 1024, /* The most that a warp copies at once. */

    /* The blocked product needs shared memory for stages of this many lines. */
    SPARSE_BLOCKED_FROM_LINES = 64,

    /* The tiled SDDMM needs lines of this many bytes. */
    SPARSE_TILED_SAMPLES_FROM_BYTES = 1024,
};

#define SPARSE_PACK_ELEMENT_GATHERS 0.7

/* The blocked product needs this share of the sparse matrix to be entries, and this share of its waves' tiles to lie
 * inside c. On an H200:
 *
 *     sparse        row   width   blocked   usual
 *     4096 x 4096    80     512        93      50
 *     4096 x 4096   160     512       117     107
 *     4096 x 4096   400     512       194     220
 *     the same, uneven rows           261     443
 */
#define SPARSE_BLOCKED_FROM_DENSITY 0.05
#define SPARSE_BLOCKED_FROM_USE 0.65

/* The blocked SDDMM needs this many entries in a row and a range of columns. The tiled one needs this many for each
 * line that a tile copies.
 *
 *     sparse          row   width   blocked   tiled   usual
 *     4096 x 4096     400     512       178     307     485
 *     4096 x 4096      80     512        75      81     105
 *     8192 x 8192      64    1024       384     231     307
 *     8192 x 8192      32    1024       280     160     166
 *     8192 x 8192      24    1024       171     139     134
 *     16384 x 16384    32    1024       712     484     425
 */
#define SPARSE_BLOCKED_SAMPLES_FROM 1.2
#define SPARSE_TILED_SAMPLES_FROM 1.2

/* Those two kernels give up their ranges of columns if each of a range's blocks would have this many times a
 * multiprocessor's mean work. Their estimate has a margin for chance, so on these shapes they switch at a skew of about
 * 5.8 and 1.9. Here the first columns are `skew` times as common as the mean.
 *
 *     kernel    sparse        row   width   skew   by ranges   without
 *     blocked   4096 x 4096   400     512      3         410       536
 *     blocked   4096 x 4096   400     512      5         602       535
 *     tiled     8192 x 8192    64    1024    1.5         348       392
 *     tiled     8192 x 8192    64    1024      2         418       390
 */
#define SPARSE_BLOCKED_SAMPLES_UP_TO_IMBALANCE 4.5
#define SPARSE_TILED_SAMPLES_UP_TO_IMBALANCE 1.5
