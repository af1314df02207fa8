/* For the files that are compiled once for each element type. */
#ifndef BENCH_REAL_H
#define BENCH_REAL_H

#ifdef PLAIN_F32
typedef float real;
#define TYPED(name) name##_f32
#else
typedef double real;
#define TYPED(name) name##_f64
#endif

#define REAL_BYTES ((int64_t)sizeof(real))

/* Makes a copy for each caller, in which strides and widths are constants. */
#define SPECIALISED static inline __attribute__((always_inline))

/* As `omp simd`, under which gcc keeps a struct in memory for each lane and then fails to vectorise. */
#ifdef __clang__
#define INDEPENDENT _Pragma("omp simd")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

#endif
