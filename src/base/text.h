/* Strings that grow in an arena, numbers that ignore the locale, and suggestions for misspelt names. */
#ifndef SCAN_BASE_TEXT_H
#define SCAN_BASE_TEXT_H

#include "base/arena.h"

/* Start one as (text){.memory = ...}. */
typedef struct text {
    arena *memory;
    char *bytes;
    size_t length, capacity;
} text;

void text_append(text *out, const void *bytes, size_t length);
void text_printf(text *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* The shortest decimal that reads back as `value`, with a point whatever the locale. */
void text_float(text *out, double value);

/* The double with the fewest digits that rounds to `value`. */
double text_shortest_float(float value);

/* Never NULL, and terminated. It lasts until the text grows. */
const char *text_string(const text *out);

typedef VEC(const char *) string_list;

/* The runs between any of the separators, without empty ones. */
string_list text_split(arena *memory, const char *string, const char *separators);
/* A copy with `replacement` for each `old`. */
const char *text_replace(arena *memory, const char *string, char old, const char *replacement);

/* strtod with a decimal point whatever the locale. */
double text_parse_float(const char *start, char **end);

/* The first character of UTF-8 text, for a message: "'x'", or "U+00A0" if it is not ASCII or cannot be seen. */
const char *text_name_character(arena *memory, const char *start);

/* Start one as (suggestion){.wanted = ...}, offer it each known name, then read `best`: NULL if none was close. */
typedef struct suggestion {
    const char *wanted, *best;
    int distance;
    bool is_strict; /* a name is close if one letter in four differs, instead of one in three, rounded up */
} suggestion;

void suggestion_offer(suggestion *search, const char *known);

/* "; did you mean 'x'?" or "". It lasts until this thread's next call of this function. */
const char *suggestion_phrase(const suggestion *search);

#endif
