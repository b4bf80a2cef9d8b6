/* Every threshold that picks a kernel or shapes a launch. */
#pragma once

enum { SMALL_GEMM_MAX_SHARED_BYTES = 48 << 10 };
