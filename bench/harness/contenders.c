/* What each contender's name means, for the key under a table. */
#include "harness/table.h"
#include "peers/platform.h"

#include <stdio.h>
#include <string.h>

/* A meaning that ends with "of" is completed by the vendor's name. */
static const struct {
    const char *who, *heading, *meaning;
} contenders[] = {
    {"cumat", "cumat", "libcumat's call"},
    {"cumat-list", "cumat list", "libcumat's prepared list, whose matrices may lie anywhere"},
    {"cumat-portable", "cumat portable",
     "the same bits on the CPU and the GPU: portable, or in 16 bits portable-tensor"},
    {"cumat-vendor", "cumat vendor", "libcumat's call, routed to the GEMM of"},
    {"cumat-planned", "cumat planned", "libcumat's update with a plan that was made ahead"},
    {"cumat-atomic", "cumat atomic", "libcumat's update with CUMAT_ATOMIC"},
    {"cumat-adam", "cumat Adam", "libcumat's step of Adam in place of SGD"},
    {"cumat-csr", "cumat CSR", "libcumat's call with the sparse matrix in CSR format"},
    {"cumat-reduce", "cumat reduce", "libcumat's sum of the products"},
    {"cumat-stored-transpose", "cumat stored", "libcumat's call with the transpose stored as a CSR matrix of its own"},
    {"cumat-strided", "cumat strided", "libcumat's strided batch of the same products, each with its own output"},
    {"cumat-threads", "cumat threads", "libcumat's call on the threads that the title names"},
    {"cumat-serial", "cumat serial", "libcumat's call on one thread"},
    {"looped", "looped", "a loop that makes one call for each product, to the GEMM of"},
    {"strided", "strided", "the strided batched GEMM of"},
    {"pointers", "pointers", "arrays of pointers, given to the batched GEMM of"},
    {"grouped", "grouped", "the sizes on the host, given to the grouped GEMM of"},
    {"strided+gemv", "strided +gemv", "every product stored, and then summed by the GEMV of"},
    {"one-gemm", "one gemm", "the items joined along k, in one call to the GEMM of"},
    {"gemm", "gemm", "the GEMM of"},
    {"gemv", "gemv", "the GEMV of"},
    {"line-by-line", "line-by-line", "a loop that makes one call for each row, to the AXPY of"},
    {"atomic", "atomic", "a kernel that adds each element atomically"},
    {"atomic-x4", "atomic x4", "a kernel that adds 16 bytes at a time atomically"},
    {"cusparse", "best cuSPARSE", "the fastest of cuSPARSE's algorithms"},
    {"libxsmm", "libxsmm", "libxsmm's kernel, generated ahead and called for each item"},
    {"libxsmm-list", "libxsmm list", "libxsmm's kernel, generated ahead and called on the list's pointers"},
};

const char *vendor_name(const bench_state *s)
{
    return s->on->is_gpu ? "cuBLAS" : "OpenBLAS";
}

void add_contender_column(const bench_state *s, const char *who)
{
    for (int i = 0; i < LENGTH(contenders); i++) {
        if (strcmp(who, contenders[i].who) == 0) {
            const char *meaning = contenders[i].meaning;
            char completed[128];
            snprintf(completed, sizeof completed, "%s %s", meaning, vendor_name(s));
            const bool names_vendor = strcmp(strrchr(meaning, ' '), " of") == 0;
            table_add_column(contenders[i].heading, AS_NUMBER, names_vendor ? completed : meaning);
            return;
        }
    }
    die("the contender %s has no explanation", who);
}
