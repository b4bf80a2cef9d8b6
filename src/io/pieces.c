#include "io/pieces.h"

#include "core/span.h"

enum { PIECE_ELEMENTS = 1 << 19 };

typedef struct {
    cumat_matrix *matrix;
    element_order order;
    bool fills;
    piece_fn *visit;
    void *user;
    cumat_matrix *staging; /* On the CPU, in the pieces' type. */
} transfer;

/* Either whole lines, or a part of one. */
static cumat_status move_piece(const transfer *t, int64_t line, int64_t at, int64_t lines, int64_t length,
                               int64_t first)
{
    const cumat_op op = (cumat_op)t->order;
    cumat_matrix *block = NULL;
    cumat_matrix *staged = NULL;
    cumat_status status = CUMAT_OK;
    TRY_OR_CLEAN_UP(t->order == BY_ROWS ? cumat_matrix_block(&block, t->matrix, line, at, lines, length)
                                        : cumat_matrix_block(&block, t->matrix, at, line, length, lines));
    TRY_OR_CLEAN_UP(cumat_matrix_view(&staged, t->staging, 0, packed_layout(1, lines, length)));
    if (!t->fills)
        TRY_OR_CLEAN_UP(cumat_copy(block, op, staged));
    TRY_OR_CLEAN_UP(
        t->visit(t->user, (piece){cumat_matrix_data(staged), cumat_matrix_type(staged), first, lines * length}));
    if (t->fills)
        status = cumat_copy(staged, op, block);
done:
    cumat_matrix_destroy(staged);
    cumat_matrix_destroy(block);
    return status;
}

static cumat_status move_pieces(transfer t, cumat_type type)
{
    const cumat_layout layout = cumat_matrix_layout(t.matrix);
    if (layout.rows == 0 || layout.cols == 0)
        return CUMAT_OK;
    const int64_t lines = t.order == BY_ROWS ? layout.rows : layout.cols;
    const int64_t length = t.order == BY_ROWS ? layout.cols : layout.rows;
    const int64_t piece_length = min_i64(length, PIECE_ELEMENTS);
    const int64_t piece_lines = min_i64(lines, PIECE_ELEMENTS / piece_length);

    cumat_context *cpu = NULL;
    cumat_status status = CUMAT_OK;
    TRY_OR_CLEAN_UP(cumat_context_create(&cpu, "cpu"));
    TRY_OR_CLEAN_UP(cumat_matrix_create(&t.staging, cpu, type, piece_lines, piece_length));
    for (int64_t line = 0; line < lines; line += piece_lines) {
        for (int64_t at = 0; at < length; at += piece_length)
            TRY_OR_CLEAN_UP(move_piece(&t, line, at, min_i64(piece_lines, lines - line),
                                       min_i64(piece_length, length - at), line * length + at));
    }
done:
    cumat_matrix_destroy(t.staging);
    cumat_context_destroy(cpu);
    return status;
}

cumat_status fill_by_pieces(cumat_matrix *matrix, element_order order, cumat_type type, piece_fn *produce, void *user)
{
    return move_pieces((transfer){matrix, order, true, produce, user, NULL}, type);
}

cumat_status drain_by_pieces(const cumat_matrix *matrix, element_order order, cumat_type type, piece_fn *consume,
                             void *user)
{
    return move_pieces((transfer){(cumat_matrix *)matrix, order, false, consume, user, NULL}, type);
}
