/* A user's program, compiled both as C and as C++. It prints 2. */
#include <cumat/cumat.h>
#include <stdio.h>

int main(void)
{
    cumat_context *context = NULL;
    cumat_matrix *a = NULL, *c = NULL;
    float result[3][4][4];
    int status = 1;
    if (cumat_context_create(&context, "cpu") || cumat_matrix_create_batch(&a, context, CUMAT_F32, 3, 4, 8) ||
        cumat_matrix_create_batch(&c, context, CUMAT_F32, 3, 4, 4) || cumat_fill(0.5, a) ||
        cumat_gemm_strided_batched(1, a, CUMAT_NO_TRANS, a, CUMAT_TRANS, 0, c) ||
        cumat_matrix_download(c, result, sizeof result)) {
        puts(cumat_last_error());
    } else {
        printf("%g\n", result[2][3][3]);
        status = 0;
    }
    cumat_matrix_destroy(c);
    cumat_matrix_destroy(a);
    cumat_context_destroy(context);
    return status;
}
