/* The CPU's vendor route. */
#pragma once

#include "core/reduction.h"

bool has_cblas(void);

/* These do nothing and return false if the build has no CBLAS, or if CBLAS cannot describe the operands. */
bool try_cblas_gemm(const gemm_form *form, const gemm_item *item);
bool try_cblas_sum(const matrix_sum *s);
