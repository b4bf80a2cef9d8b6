/* The thresholds that choose an update or sort kernel or shape its launch. None of them changes a bit of the own
 * route's results. Compiled as C and as CUDA.
 *
 * Times are in microseconds, on an H100 80GB HBM3 with CUDA 13.0, by the method of docs/performance.md. A shape is
 * the number of indices x the width of a line. Indices are uniform, or follow Zipf's law, which makes a few lines
 * hot. */
#pragma once

enum {
    /* CUMAT_ATOMIC sorts and takes the ordered kernel if both a line and the whole input have at least this many
     * bytes. The atomic time on Zipf indices varies with where the hot rows fall in L2.
     *
     *     shape                  indices   ordered   atomic
     *     65536 x 768            uniform       169   217
     *     65536 x 768            Zipf          152   184
     *     65536 x 256 (64 MiB)   uniform        80   68
     *     65536 x 256 (64 MiB)   Zipf           76   67 to 119
     *     131072 x 64            uniform        64   31
     */
    UPDATE_SORT_FROM_LINE_BYTES = 512,
    UPDATE_SORT_FROM_BYTES = 64 << 20,

    /* A thread of the atomic kernel takes a burst of several rows if one row each would give every multiprocessor at
     * least this many threads. 16384 x 301 takes 21 with bursts and 30 without. */
    UPDATE_BURST_FROM_THREADS = 2048,
    /* The rows in a burst, if a thread takes one element of each. */
    UPDATE_SCALAR_BURST = 4,
    /* The same if it takes a vector. The choice favours Zipf indices, where our lead over plain atomics is smallest.
     *
     *     8192 x 512   2 rows   4 rows
     *     Zipf           18.4     18.9
     *     uniform        16.6     16.0
     */
    UPDATE_VECTOR_BURST = 2,

    /* The most parts for the merge sort. The table's size plays no part, so that scratch memory does not depend on it.
     * On an H200:
     *
     *     indices     lines   merge   radix
     *       65536   1000000      26      30
     *      131072   1000000      34      33
     *      131072     50000      33      27
     */
    MERGE_SORT_MAX_PARTS = 8,

    /* The most elements of a for the hashed update, in which every block reads the whole list. On an H200, with Zipf
     * indices:
     *
     *     shape         hashed   sorting
     *     256 x 300        6.3      11.4
     *     1024 x 256       8.0      12.0
     *     4096 x 128      12.4      14.6
     *     2048 x 512      16.0      15.5
     *     4096 x 1024     49.5      22.1
     */
    HASHED_UPDATE_MAX_ELEMENTS = 1 << 19,
    /* A chain goes through all 32 entries of a chunk, without a loop, if at least this many are its own. */
    HASHED_UPDATE_WHOLE_CHUNK_FROM = 5,

    /* A run is long, and gets a block instead of a thread, from LONG_RUN_OF_FEW entries on in a list of up to
     * LONG_RUN_FEW_INDICES, and so on. A thread waits for memory once in six entries, which dominates a short call.
     * A block has a fixed cost, which adds up in a long call. On Zipf indices:
     *
     *     shape         long from   time
     *     256 x 300     6 to 12     6.5
     *                   20          7.4
     *     8192 x 512    16          16.7
     *                   32          17.8
     *                   64          23
     *     65536 x 768   16          128
     *                   32 to 64    118 to 121
     */
    LONG_RUN_FEW_INDICES = 2048,
    LONG_RUN_SOME_INDICES = 16384,
    LONG_RUN_OF_FEW = 8,
    LONG_RUN_OF_SOME = 16,
    LONG_RUN_OF_MANY = 48,

    /* A run is giant if it has more than 1/64 of all entries, and more than this many, which would fill the ring of
     * long_runs.cuh twice with a wide slab. Giant runs get narrow slabs. 1048576 x 128 on Zipf indices takes 348
     * with those and 430 with wide ones. */
    GIANT_RUN_AT_LEAST = 448,

    /* How many blocks work on long runs. Idle blocks delay the others, and with too few, runs queue behind a giant. So
     * there is one for every SHORT_RUN_BLOCKS_PER_LONG blocks of short runs, kept between two and three for each
     * multiprocessor, but never fewer than one for every MOST_SHORT_RUN_BLOCKS_PER_LONG. On an H200, with Zipf indices:
     *
     *     shape           1 for 4   1 for 8   1 for 16   1 for 32
     *     200000 x 64          48        52         54         54
     *     65536 x 768         108       106        104        102
     *     1048576 x 128       280       277        272        271
     */
    SHORT_RUN_BLOCKS_PER_LONG = 8,
    MOST_SHORT_RUN_BLOCKS_PER_LONG = 32,

    /* The work on short runs is cut into this many ranges, and consecutive blocks go to different ones. On an H200,
     * that takes 65536 x 768 with Zipf indices from 102 to 99. */
    SHORT_RUN_RANGES = 32,
};
