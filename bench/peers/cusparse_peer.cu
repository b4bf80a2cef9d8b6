// cuSPARSE's ways to a sparse product. All memory is allocated ahead, even for a fresh matrix.
#include "peers/cusparse.cuh"

namespace
{

// The product is op(S) times columns, or with the dense matrix on the left its transpose, for which a row-major matrix
// is read as a column-major one. Through geam, it is transposed for real instead.
class Product : Session
{
public:
    Product(const peer_spmm &p, spmm_way way)
        : p_(p), way_(way), size_(cumat_type_size(p.type)), type_(p.type == CUMAT_F32 ? CUDA_R_32F : CUDA_R_64F),
          inner_(by_columns(&p) ? p.rows : p.cols), length_(by_columns(&p) ? p.cols : p.rows),
          given_(new_arrays(p, p.rows)), turned_(way.stored_transpose ? new_arrays(p, p.cols) : Arrays{}),
          b_data_(way.through_geam ? new_memory(inner_ * p.n * size_) : p.dense),
          c_data_(way.through_geam ? new_memory(length_ * p.n * size_) : p.c)
    {
        check(cusparseCreateDnVec(&x_, inner_, b_data_, type_));
        check(cusparseCreateDnVec(&y_, length_, c_data_, type_));
        const bool by_rows = !p.dense_on_left || way.through_geam;
        const cusparseOrder_t order = by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
        check(cusparseCreateDnMat(&b_, inner_, p.n, by_rows ? p.n : inner_, b_data_, type_, order));
        check(cusparseCreateDnMat(&c_, length_, p.n, by_rows ? p.n : length_, c_data_, type_, order));
        build();
    }

    Product(const Product &) = delete;
    Product &operator=(const Product &) = delete;

    ~Product()
    {
        check(cudaStreamSynchronize(stream));
        check(cusparseDestroySpMat(s_));
        check(cusparseDestroyDnMat(b_));
        check(cusparseDestroyDnMat(c_));
        check(cusparseDestroyDnVec(x_));
        check(cusparseDestroyDnVec(y_));
    }

    // Preprocessing helps a matrix that is used again, and the third algorithm.
    void build()
    {
        const bool first = !s_;
        upload(p_, given_);
        if (way_.stored_transpose)
            transpose();
        const Arrays &used = way_.stored_transpose ? turned_ : given_;
        if (!first)
            check(cusparseDestroySpMat(s_));
        check(cusparseCreateCsr(&s_, way_.stored_transpose ? p_.cols : p_.rows,
                                way_.stored_transpose ? p_.rows : p_.cols, p_.entries, used.starts, used.col,
                                used.value, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type_));
        if (first) {
            size_t bytes = 0;
            call(cusparseSpMM_bufferSize, cusparseSpMV_bufferSize, &bytes);
            work_ = new_memory(static_cast<int64_t>(bytes));
        }
        if (first || way_.algorithm == 3)
            call(cusparseSpMM_preprocess, cusparseSpMV_preprocess, work_);
    }

    void multiply() const
    {
        if (way_.through_geam)
            geam(p_.dense, b_data_, p_.n, inner_);
        call(cusparseSpMM, cusparseSpMV, work_);
        if (way_.through_geam)
            geam(c_data_, p_.c, length_, p_.n);
    }

private:
    void transpose()
    {
        const auto convert = [&](auto function, auto last) {
            check(function(handle_, static_cast<int>(p_.rows), static_cast<int>(p_.cols), static_cast<int>(p_.entries),
                           given_.value, given_.starts, given_.col, turned_.value, turned_.starts, turned_.col, type_,
                           CUSPARSE_ACTION_NUMERIC, CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1, last));
        };
        if (!transposing_work_) {
            size_t bytes = 0;
            convert(cusparseCsr2cscEx2_bufferSize, &bytes);
            transposing_work_ = new_memory(static_cast<int64_t>(bytes));
        }
        convert(cusparseCsr2cscEx2, transposing_work_);
    }

    template <class ForMatrix, class ForVector, class Last>
    void call(ForMatrix for_matrix, ForVector for_vector, Last last) const
    {
        constexpr cusparseSpMMAlg_t algorithms[] = {CUSPARSE_SPMM_CSR_ALG1, CUSPARSE_SPMM_CSR_ALG2,
                                                    CUSPARSE_SPMM_CSR_ALG3};
        const auto op =
            by_columns(&p_) && !way_.stored_transpose ? CUSPARSE_OPERATION_TRANSPOSE : CUSPARSE_OPERATION_NON_TRANSPOSE;
        if (way_.algorithm <= SPMM_ALGORITHMS)
            check(for_matrix(handle_, op, CUSPARSE_OPERATION_NON_TRANSPOSE, one(p_), s_, b_, zero(p_), c_, type_,
                             algorithms[way_.algorithm - 1], last));
        else
            check(for_vector(handle_, op, one(p_), s_, x_, zero(p_), y_, type_,
                             way_.algorithm == SPARSE_ALGORITHMS ? CUSPARSE_SPMV_CSR_ALG2 : CUSPARSE_SPMV_CSR_ALG1,
                             last));
    }

    // `from` is row-major, rows x cols.
    void geam(const void *from, void *to, int64_t rows, int64_t cols) const
    {
        if (p_.type == CUMAT_F32)
            check(cublasSgeam_64(blas, CUBLAS_OP_T, CUBLAS_OP_N, rows, cols, &f32_one, static_cast<const float *>(from),
                                 cols, &f32_zero, static_cast<float *>(to), rows, static_cast<float *>(to), rows));
        else
            check(cublasDgeam_64(blas, CUBLAS_OP_T, CUBLAS_OP_N, rows, cols, &f64_one,
                                 static_cast<const double *>(from), cols, &f64_zero, static_cast<double *>(to), rows,
                                 static_cast<double *>(to), rows));
    }

    peer_spmm p_;
    spmm_way way_;
    int64_t size_;
    cudaDataType type_;
    int64_t inner_, length_;
    Arrays given_, turned_;
    void *b_data_, *c_data_, *work_ = nullptr, *transposing_work_ = nullptr;
    cusparseDnVecDescr_t x_ = nullptr, y_ = nullptr;
    cusparseSpMatDescr_t s_ = nullptr;
    cusparseDnMatDescr_t b_ = nullptr, c_ = nullptr;
};

void *open_product(const peer_spmm *p, spmm_way way)
{
    const bool pointless = (way.stored_transpose && !by_columns(p)) || (way.through_geam && !p->dense_on_left);
    const bool unsupported =
        (way.algorithm == 3 && by_columns(p) && !way.stored_transpose) || (way.algorithm > SPMM_ALGORITHMS && p->n > 1);
    return pointless || unsupported ? nullptr : new Product(*p, way);
}

} // namespace

const spmm_peer cusparse_peer = {
    open_product,
    [](void *product) { static_cast<Product *>(product)->multiply(); },
    [](void *product) {
        static_cast<Product *>(product)->build();
        static_cast<Product *>(product)->multiply();
    },
    [](void *product) { delete static_cast<Product *>(product); },
};
