/* The types that scanjit's headers share. Include <scanjit/scanjit.h> rather than this file. */
#ifndef SCANJIT_TYPES_H
#define SCANJIT_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SCAN_API __attribute__((visibility("default")))

/* clang-format off */
#ifdef __cplusplus
#define SCAN_BEGIN_DECLARATIONS extern "C" {
#define SCAN_END_DECLARATIONS }
#else
#define SCAN_BEGIN_DECLARATIONS
#define SCAN_END_DECLARATIONS
#endif
/* clang-format on */

#define SCAN_MAX_RANK 8

typedef enum scan_status {
    SCAN_OK = 0,
    SCAN_ERROR_USAGE,      /* a null pointer, a bad option, or builder calls out of order */
    SCAN_ERROR_SYNTAX,     /* text that is not a program */
    SCAN_ERROR_TYPE,       /* names, types or ranges that do not fit */
    SCAN_ERROR_STRATEGY,   /* a strategy that does not parse or apply */
    SCAN_ERROR_ARGUMENT,   /* found at the start of a call */
    SCAN_ERROR_RUN,        /* found during a call */
    SCAN_ERROR_LIMIT,      /* past a limit; the message says how to raise it */
    SCAN_ERROR_MEMORY,     /* out of memory */
    SCAN_ERROR_IO,         /* a file that cannot be read */
    SCAN_ERROR_NOT_CACHED, /* compiling is forbidden and the cache has no such kernel */
    SCAN_ERROR_INTERNAL    /* a fault in scanjit or LLVM */
} scan_status;

typedef enum scan_dtype { SCAN_BOOL, SCAN_I32, SCAN_I64, SCAN_F32, SCAN_F64 } scan_dtype;

/* A bool is one byte, and any value but 0 is true. */
typedef struct scan_array {
    void *data; /* the element whose indices are all 0 */
    scan_dtype dtype;
    int rank; /* 0 for a scalar */
    const int64_t *shape;
    const int64_t *strides; /* in elements, of any sign; NULL means C order */
} scan_array;

typedef struct scan_program scan_program;

/* The operations on elements. docs/language.md defines them. */
typedef enum scan_op {
    SCAN_OP_ADD,
    SCAN_OP_SUB,
    SCAN_OP_MUL,
    SCAN_OP_DIV,
    SCAN_OP_FLOOR_DIV,
    SCAN_OP_MOD,
    SCAN_OP_NEG,
    SCAN_OP_EQ,
    SCAN_OP_NE,
    SCAN_OP_LT,
    SCAN_OP_LE,
    SCAN_OP_GT,
    SCAN_OP_GE,
    SCAN_OP_AND, /* AND, OR and SELECT take operands that are already evaluated; scan_if guards */
    SCAN_OP_OR,
    SCAN_OP_NOT,
    SCAN_OP_SELECT,
    SCAN_OP_ABS,
    SCAN_OP_MIN,
    SCAN_OP_MAX,
    SCAN_OP_SQRT,
    SCAN_OP_CBRT,
    SCAN_OP_EXP,
    SCAN_OP_EXPM1,
    SCAN_OP_LOG,
    SCAN_OP_LOG1P,
    SCAN_OP_LOG10,
    SCAN_OP_POW,
    SCAN_OP_SIN,
    SCAN_OP_COS,
    SCAN_OP_TAN,
    SCAN_OP_ASIN,
    SCAN_OP_ACOS,
    SCAN_OP_ATAN,
    SCAN_OP_ATAN2,
    SCAN_OP_SINH,
    SCAN_OP_COSH,
    SCAN_OP_TANH,
    SCAN_OP_ERF,
    SCAN_OP_ERFC,
    SCAN_OP_GAMMA,
    SCAN_OP_FLOOR,
    SCAN_OP_CEIL,
    SCAN_OP_TRUNC,
    SCAN_OP_ROUND,
    SCAN_OP_COPYSIGN,
    SCAN_OP_FMA,
    SCAN_OP_FMOD,
    SCAN_OP_ISNAN,
    SCAN_OP_ISINF,
    SCAN_OP_ISFINITE,
    SCAN_OP_EXP2,
    SCAN_OP_LOG2,
    SCAN_OP_HYPOT
} scan_op;

#endif
