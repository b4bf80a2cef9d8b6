/* The CPU's vendor route. */
#pragma once

#include "core/reduction.h"

/* False too if the build has no CBLAS. */
bool cblas_can_describe(const gemm_form *form, const gemm_item *item);

/* These do nothing and return false if the build has no CBLAS, or if CBLAS cannot describe the operands. */
bool try_cblas_gemm(const gemm_form *form, const gemm_item *item);
bool try_cblas_sum(const matrix_sum *s);
