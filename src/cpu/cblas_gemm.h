/* The CPU's vendor route. */
#pragma once

#include "core/product.h"

/* Does nothing and returns false if the build has no CBLAS, or if CBLAS cannot describe the operands. */
bool try_cblas_gemm(const gemm_form *form, const gemm_item *item);
