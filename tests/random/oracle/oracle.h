/* A direct evaluation of a program's syntax tree, as docs/language.md defines it. It shares the grammar and the
 * operations on single elements with the library, and nothing else: no folding, no index arithmetic, no analysis. */
#ifndef SCAN_TESTS_ORACLE_H
#define SCAN_TESTS_ORACLE_H

#include <scanjit/scanjit.h>

typedef struct oracle_call {
    const char *text; /* of a program that the builder accepts */
    int size_count;
    const char *const *size_names;
    const int64_t *sizes;
    const scan_array *args; /* in call order; the outputs are written unless a fault is required */
    int64_t while_limit;
} oracle_call;

typedef enum oracle_outcome {
    ORACLE_NO_FAULT,
    ORACLE_MAY_FAULT,  /* there is a fault, but no output is seen to depend on it, so it may be dropped */
    ORACLE_MUST_FAULT, /* an output depends on what the faulty operation would give, or the fault is an assertion */
    ORACLE_GAVE_UP     /* the call is too much work */
} oracle_outcome;

typedef struct oracle_answer {
    oracle_outcome outcome;
    const char *cause; /* of the first fault, and its line */
    int line;
    bool doubts_length; /* of a faulty slice, which keeps its width if its check is dropped */
    int64_t steps;      /* a measure of the work */
} oracle_answer;

enum { ORACLE_MOST_STEPS = 16000000, USUAL_WHILE_LIMIT = 1000000 };

/* Unwinds if the text has something that the oracle does not know. */
oracle_answer oracle_run(const oracle_call *call);

#endif
