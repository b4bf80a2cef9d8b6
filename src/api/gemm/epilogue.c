/* cumat_gemm_with: a product, then a bias, then an activation. */
#include "api/check/check.h"
#include "api/gemm/gemm.h"

#include <cumat/epilogue.h>

/* The size that the struct was released with. */
enum { FIRST_EPILOGUE_SIZE = offsetof(cumat_epilogue, pre_activation) + sizeof(void *) };

static cumat_status check_bias(const cumat_matrix *bias, const cumat_matrix *c)
{
    TRY(check_vector_for("bias", bias, "c", c->layout.cols, "columns"));
    TRY(check_computed_alike("bias", bias, "c", c));
    TRY(check_serves("bias", span_of(bias), span_of(c)));
    return check_disjoint("bias", span_of(bias), span_of(c));
}

static cumat_status check_pre_activation(const cumat_matrix *output, const gemm_with_job *job, const cumat_matrix *c)
{
    const char *name = "pre_activation";
    TRY(check_floating_output(name, output));
    TRY(check_computed_alike(name, output, "c", c));
    TRY(check_item_shape(name, span_of(output), CUMAT_NO_TRANS, "c", span_of(c)));
    TRY(check_same_count(name, span_of(output), "c", span_of(c)));
    TRY(check_apart("a", job->product.a, name, span_of(output)));
    TRY(check_apart("b", job->product.b, name, span_of(output)));
    TRY(check_apart("bias", job->epilogue.bias, name, span_of(output)));
    return check_disjoint(name, span_of(output), span_of(c));
}

cumat_status cumat_gemm_with(double alpha, const cumat_matrix *a, cumat_op op_a, const cumat_matrix *b, cumat_op op_b,
                             double beta, const cumat_epilogue *epilogue, cumat_matrix *c)
{
    begin_call(__func__);
    cumat_epilogue e;
    TRY(read_growing_struct("epilogue", epilogue, FIRST_EPILOGUE_SIZE, &e, sizeof e));
    TRY(check_enumerator("activation", e.activation, CUMAT_ACTIVATION_NONE, CUMAT_ACTIVATION_SILU));
    TRY(check_product(a, op_a, b, op_b, c));
    const gemm_with_job job = {
        {with_scalars(alpha, form_of(a, op_a, op_b, c), beta), span_of(a), span_of(b), span_of(c)},
        {span_or_none(e.bias), span_or_none(e.pre_activation), e.activation}};
    TRY(check_batch(&job.product, c));
    TRY(e.bias ? check_bias(e.bias, c) : CUMAT_OK);
    TRY(e.pre_activation ? check_pre_activation(e.pre_activation, &job, c) : CUMAT_OK);
    TRY(BEGIN_OPERATION(c->context, a, b, e.bias, e.pre_activation, c));
    return end_operation(c->context, is_empty(span_of(c)) ? CUMAT_OK : dispatch_gemm_with(device_of(c), &job));
}
