/* The CPU: the monotonic clock, and loops of CBLAS calls as the peers. */
#include "platform.h"

#include <string.h>

#ifdef CUMAT_WITH_CBLAS
#include <cblas.h>

static void looped(void *argument)
{
    const peer_gemm *p = argument;
    const enum CBLAS_TRANSPOSE op_a = p->op_a == CUMAT_TRANS ? CblasTrans : CblasNoTrans;
    const enum CBLAS_TRANSPOSE op_b = p->op_b == CUMAT_TRANS ? CblasTrans : CblasNoTrans;
    const int m = (int)p->m;
    const int n = (int)p->n;
    const int k = (int)p->k;
    for (int64_t i = 0; i < p->batch; i++) {
        if (p->type == CUMAT_F32)
            cblas_sgemm(CblasRowMajor, op_a, op_b, m, n, k, 1, (float *)p->a + i * m * k, lda_of(p),
                        (float *)p->b + i * k * n, ldb_of(p), 0, (float *)p->c + i * m * n, n);
        else
            cblas_dgemm(CblasRowMajor, op_a, op_b, m, n, k, 1, (double *)p->a + i * m * k, lda_of(p),
                        (double *)p->b + i * k * n, ldb_of(p), 0, (double *)p->c + i * m * n, n);
    }
}

static void line_by_line(void *argument)
{
    const peer_update *p = argument;
    for (int64_t i = 0; i < p->n; i++) {
        int64_t from = i * p->width;
        int64_t to = p->host_index[i] * p->width;
        if (p->type == CUMAT_F32)
            cblas_saxpy((int)p->width, 1, (float *)p->a + from, 1, (float *)p->table + to, 1);
        else
            cblas_daxpy((int)p->width, 1, (double *)p->a + from, 1, (double *)p->table + to, 1);
    }
}
#endif

/* The cache is left as it is: no one size empties every CPU's. */
static double time_once(task work)
{
    double start = now_us();
    work.run(work.argument);
    return now_us() - start;
}

static void copy(void *argument)
{
    const peer_copy *p = argument;
    memcpy(p->to, p->from, p->bytes);
}

const platform cpu_platform = {
    .toolkit = "none",
    .time_once = time_once,
    .copy = copy,
#ifdef CUMAT_WITH_CBLAS
    .looped = looped,
    .line_by_line = line_by_line,
#endif
};
