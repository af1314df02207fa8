/* Numbers as files store them, and their conversion to an argument's element type. */
#ifndef SCAN_CLI_STORED_H
#define SCAN_CLI_STORED_H

#include "cli/field.h"

typedef enum stored_kind { STORED_BOOL, STORED_SIGNED, STORED_UNSIGNED, STORED_FLOAT } stored_kind;

typedef struct stored_type {
    stored_kind kind;
    int size;     /* 1, 2, 4 or 8 bytes; a float has at least 2 */
    bool swapped; /* its bytes are not in this machine's order */
} stored_type;

/* A stored number stands for `number * scale + offset`, unless it marks a gap in the data. */
typedef struct encoding {
    bool packed;
    bool single_precision; /* the file asks for unpacking in f32 */
    double scale, offset;
    VEC(long double) missing;
    long double stored_range[2], unpacked_range[2]; /* what lies outside either is missing too */
} encoding;

typedef struct stored_array {
    const char *name; /* for messages */
    const unsigned char *bytes;
    stored_type type;
    int rank;
    int64_t shape[SCAN_MAX_RANK];
    scan_order order;
    int64_t first[SCAN_MAX_RANK]; /* where it lies in the file's array, for messages */
    const encoding *encoding;     /* or NULL */
} stored_array;

long double stored_number(stored_type type, const unsigned char *bytes);

/* Whether the elements have the bytes of that type, so that they can be converted where they lie. */
bool stored_is_like(stored_type type, scan_dtype dtype);

/* Converts into `values`, and counts the NaNs. */
int64_t stored_convert_into(arena *memory, const stored_array *stored, const parameter *declared, void *values);

/* A new field, in the same order, with NaN for what is missing. Fails at the first value that would change. */
field stored_convert(arena *memory, const stored_array *stored, const parameter *declared);

#endif
