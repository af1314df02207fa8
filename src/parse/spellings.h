/* How scanjit spells what people bring from Fortran, Python and C. */
#ifndef SCAN_PARSE_SPELLINGS_H
#define SCAN_PARSE_SPELLINGS_H

#include <stddef.h>

/* Where another language's spelling stands when it causes an error. */
typedef enum spelling_place {
    AS_MARK = 1 << 0,      /* it is no token */
    AS_NEXT = 1 << 1,      /* it is the token at which the grammar gives up */
    AS_STATEMENT = 1 << 2, /* it starts the statement or declaration in which the grammar gives up */
    AS_NAME = 1 << 3,      /* of a variable, a module or a type that is unknown */
    AS_FUNCTION = 1 << 4,
    AS_FIELD = 1 << 5
} spelling_place;

/* Advice that starts with "; ", for the text that starts at `start`; or "". Case does not matter. */
const char *spelling_advice(spelling_place where, const char *start, size_t length);

/* The same for a whole name. */
const char *spelling_advice_for(spelling_place where, const char *name);

#endif
