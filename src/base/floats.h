/* The library computes with rounding to nearest, subnormals and no traps, whatever the caller has set, and leaves the
 * caller's modes and flags as it found them. */
#ifndef SCAN_BASE_FLOATS_H
#define SCAN_BASE_FLOATS_H

#include <fenv.h>
#include <stdbool.h>

#if defined(__x86_64__) && !defined(__CUDACC__)
#include <xmmintrin.h>

typedef unsigned float_environment;

enum { FLOATS_DEFAULT_MODES = 0x1F80, FLOATS_X87_DEFAULT_MODES = 0x37F, FLOATS_FLAGS = 0x3F };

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

/* The x87 unit has modes and flags of its own. Kernels never touch them, but libc's conversions and LLVM do. */
static inline bool floats_x87_is_default(void)
{
    unsigned short modes, status;
    __asm__ volatile("fnstcw %0; fnstsw %1" : "=m"(modes), "=m"(status));
    return modes == FLOATS_X87_DEFAULT_MODES && !(status & FLOATS_FLAGS);
}
#else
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

static inline bool floats_x87_is_default(void)
{
    return true;
}
#endif

/* The same pair for work that calls other libraries. Saving everything is slow, so it is done only if need be. */
typedef struct whole_float_environment {
    float_environment usual_part;
    bool has_rest;
    fenv_t rest;
} whole_float_environment;

static inline whole_float_environment floats_enter_whole(void)
{
    whole_float_environment callers;
    callers.usual_part = floats_enter();
    callers.has_rest = !floats_x87_is_default();
    if (callers.has_rest) {
        fegetenv(&callers.rest);
        fesetenv(FE_DFL_ENV);
    }
    return callers;
}

static inline void floats_leave_whole(const whole_float_environment *callers)
{
    if (callers->has_rest || !floats_x87_is_default())
        fesetenv(callers->has_rest ? &callers->rest : FE_DFL_ENV);
    floats_leave(callers->usual_part);
}

#endif
