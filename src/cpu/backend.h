/* The CPU back end: plain C, and the reference for what each call means. */
#pragma once

#include "core/backend.h"

extern const backend cpu_backend;

cumat_status cpu_copy(device *dev, span a, cumat_op op_a, span c);
cumat_status cpu_fill(device *dev, double value, span c);
cumat_status cpu_scale(device *dev, double alpha, span c);

cumat_status cpu_gemm(device *dev, const gemm_batch *p);
cumat_status cpu_run_gemm_list(device *dev, const gemm_list *list);

/* A template file is included once for each type, with T as the C type and TAG as its name. TYPED(x) is then f32_x. */
#define TYPED(name) TYPED_WITH(TAG, name)
#define TYPED_WITH(tag, name) TYPED_PASTED(tag, name)
#define TYPED_PASTED(tag, name) tag##_##name
