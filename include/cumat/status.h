/* How calls report failure. */
#ifndef CUMAT_STATUS_H_INCLUDED
#define CUMAT_STATUS_H_INCLUDED

#ifdef __cplusplus
extern "C" {
#endif

/** What a call returns. A refused call changes nothing, not even its `out` argument, and the context stays usable. */
typedef enum {
    CUMAT_OK = 0,
    CUMAT_INVALID_ARGUMENT = 1, /**< A null pointer, a negative size, a view out of range, an unknown name. */
    CUMAT_SHAPE_MISMATCH = 2,   /**< The operands' sizes do not fit together. */
    CUMAT_TYPE_MISMATCH = 3,    /**< The operands' element types differ, or do not suit the call. */
    CUMAT_OVERLAP = 4,          /**< An output shares memory with an input, with another output or with itself. */
    CUMAT_BAD_INDEX = 5,        /**< An index held in a matrix was out of range. */
    CUMAT_OUT_OF_MEMORY = 6,    /**< On the host or on the device. */
    CUMAT_NO_DEVICE = 7,        /**< The GPU that was asked for is not there. */
    CUMAT_DEVICE_ERROR = 8,     /**< CUDA or a vendor library failed. */
    CUMAT_IO_ERROR = 9,         /**< A file could not be read or written. */
    CUMAT_BAD_FILE = 10,        /**< A file's content is broken or ambiguous. */
    CUMAT_UNSUPPORTED = 11      /**< Not in this build, or not possible during a graph capture. */
} cumat_status;

/** The calling thread's last failure, such as "cumat_gemm: op(a) is 3x4 but op(b) is 5x2", or "" if it has had none.
 *  The text stays until that thread's next failure. */
const char *cumat_last_error(void);

/** The enumerator's name, such as "CUMAT_OVERLAP", or "unknown". */
const char *cumat_status_name(cumat_status status);

#ifdef __cplusplus
}
#endif

#endif
