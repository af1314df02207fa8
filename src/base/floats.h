/* The library computes with rounding to nearest, subnormals and no traps, whatever the caller has set, and leaves the
 * caller's modes and flags as it found them. */
#ifndef SCAN_BASE_FLOATS_H
#define SCAN_BASE_FLOATS_H

#ifdef __x86_64__
#include <xmmintrin.h>

typedef unsigned float_environment;

enum { FLOATS_DEFAULT_MODES = 0x1F80, FLOATS_FLAGS = 0x3F };

static inline float_environment floats_enter(void)
{
    unsigned callers = _mm_getcsr();
    if ((callers & ~(unsigned)FLOATS_FLAGS) != FLOATS_DEFAULT_MODES)
        _mm_setcsr(FLOATS_DEFAULT_MODES);
    return callers;
}

static inline void floats_leave(float_environment callers)
{
    _mm_setcsr(callers);
}
#else
#include <fenv.h>

typedef fenv_t float_environment;

static inline float_environment floats_enter(void)
{
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static inline void floats_leave(float_environment callers)
{
    fesetenv(&callers);
}
#endif

#endif
