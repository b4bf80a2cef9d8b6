#include "core/arithmetic_mode.h"

static _Thread_local int depth;

#ifdef __x86_64__
#include <xmmintrin.h>

/* fegetenv() also saves the x87 unit, which nothing here uses, and takes as long as a small product. */
enum { DEFAULT_CONTROL = 0x1F80, EXCEPTION_FLAGS = 0x3F };
static _Thread_local unsigned callers;

static void save_and_reset(void)
{
    callers = _mm_getcsr();
    if ((callers & ~EXCEPTION_FLAGS) != DEFAULT_CONTROL)
        _mm_setcsr(DEFAULT_CONTROL);
}

static void restore(void)
{
    if ((callers & ~EXCEPTION_FLAGS) != DEFAULT_CONTROL)
        _mm_setcsr(callers);
}
#else
#include <fenv.h>

static _Thread_local fenv_t callers;

static void save_and_reset(void)
{
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
}

static void restore(void)
{
    fesetenv(&callers);
}
#endif

void begin_default_arithmetic(void)
{
    if (depth++ == 0)
        save_and_reset();
}

void end_default_arithmetic(void)
{
    if (--depth == 0)
        restore();
}
