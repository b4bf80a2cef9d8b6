/* The job structs of ops.def. */
#pragma once

#include "spec/elementwise.h"
#include "spec/epilogue.h"
#include "spec/grouped.h"
#include "spec/im2col.h"
#include "spec/index.h"
#include "spec/norm.h"
#include "spec/pool.h"
#include "spec/reduce.h"
#include "spec/softmax.h"
#include "spec/sparse.h"
#include "spec/sum_order.h"
#include "spec/top_k.h"
