#include "core/check.h"
#include "io/pieces.h"

/* FNV-1a, of 64 bits. */
static cumat_status hash_piece(void *user, piece p)
{
    uint64_t hash = *(uint64_t *)user;
    for (int64_t i = 0; i < p.length * cumat_type_size(p.type); i++)
        hash = (hash ^ ((const unsigned char *)p.data)[i]) * 0x100000001b3U;
    *(uint64_t *)user = hash;
    return CUMAT_OK;
}

cumat_status cumat_matrix_checksum(const cumat_matrix *matrix, uint64_t *checksum)
{
    begin_call(__func__);
    TRY(check_operand("matrix", matrix));
    TRY(check_not_null("checksum", checksum));
    uint64_t hash = *checksum ? *checksum : 0xcbf29ce484222325U;
    cumat_status status = CUMAT_OK;
    hold_call();
    for (int64_t i = 0; status == CUMAT_OK && i < matrix->layout.count && !is_empty(span_of(matrix)); i++) {
        cumat_matrix *item = NULL;
        status = cumat_matrix_item(&item, (cumat_matrix *)matrix, i);
        if (status == CUMAT_OK)
            status = drain_by_pieces(item, BY_ROWS, matrix->type, hash_piece, &hash);
        cumat_matrix_destroy(item);
    }
    release_call();
    *checksum = status == CUMAT_OK ? hash : *checksum;
    return status;
}
