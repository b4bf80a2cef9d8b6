// cuSPARSE's sampled product, after its preprocessing.
#include "peers/cusparse.cuh"

namespace
{

class SampledProduct : Session
{
public:
    SampledProduct(const peer_spmm &p, void *samples) : p_(p), type_(p.type == CUMAT_F32 ? CUDA_R_32F : CUDA_R_64F)
    {
        const Arrays arrays = new_arrays(p, p.rows);
        upload(p, arrays);
        check(cusparseCreateCsr(&s_, p.rows, p.cols, p.entries, arrays.starts, arrays.col, samples, CUSPARSE_INDEX_32I,
                                CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, type_));
        check(cusparseCreateDnMat(&left_, p.rows, p.n, p.n, p.c, type_, CUSPARSE_ORDER_ROW));
        check(cusparseCreateDnMat(&right_, p.cols, p.n, p.n, p.dense, type_, CUSPARSE_ORDER_ROW));
        size_t bytes = 0;
        call(cusparseSDDMM_bufferSize, &bytes);
        work_ = new_memory(static_cast<int64_t>(bytes));
        call(cusparseSDDMM_preprocess, work_);
    }

    SampledProduct(const SampledProduct &) = delete;
    SampledProduct &operator=(const SampledProduct &) = delete;

    ~SampledProduct()
    {
        check(cudaStreamSynchronize(stream));
        check(cusparseDestroySpMat(s_));
        check(cusparseDestroyDnMat(left_));
        check(cusparseDestroyDnMat(right_));
    }

    void multiply() const { call(cusparseSDDMM, work_); }

private:
    template <class Function, class Last>
    void call(Function function, Last last) const
    {
        check(function(handle_, CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_TRANSPOSE, one(p_), left_, right_,
                       zero(p_), s_, type_, CUSPARSE_SDDMM_ALG_DEFAULT, last));
    }

    peer_spmm p_;
    cudaDataType type_;
    void *work_ = nullptr;
    cusparseSpMatDescr_t s_ = nullptr;
    cusparseDnMatDescr_t left_ = nullptr, right_ = nullptr;
};

} // namespace

const sddmm_peer cusparse_sddmm_peer = {
    [](const peer_spmm *p, void *samples) -> void * { return new SampledProduct(*p, samples); },
    [](void *product) { static_cast<SampledProduct *>(product)->multiply(); },
    [](void *product) { delete static_cast<SampledProduct *>(product); },
};
