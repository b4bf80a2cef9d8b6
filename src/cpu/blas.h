/* CBLAS, where the build has it. */
#pragma once

#include "core/reduction.h"

/* Never, in a build without it. */
bool cblas_can_describe(const gemm_form *form, const gemm_item *item);

/* For a product that it can describe. */
void run_cblas_gemm(const gemm_form *form, const gemm_item *item);

/* False, with nothing done, if CBLAS cannot take the operands. */
bool try_cblas_sum(const matrix_sum *s);
