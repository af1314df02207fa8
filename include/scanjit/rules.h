/* For authors of strategies and rules. The conventions of <scanjit/scanjit.h> hold here too. */
#ifndef SCANJIT_RULES_H
#define SCANJIT_RULES_H

#include <scanjit/scanjit.h>

SCAN_BEGIN_DECLARATIONS

/* ---- Strategies composed from C ---- */

typedef enum scan_combinator {
    SCAN_SEQUENCE,  /* a ; b */
    SCAN_CHOICE,    /* a <+ b */
    SCAN_OUTERMOST, /* a @ outermost(b) */
    SCAN_INNERMOST, /* a @ innermost(b) */
    SCAN_AT_LOOP,   /* a @ loop(b), where b is a loop's name */
    SCAN_TRY,       /* this and the rest take no b */
    SCAN_REPEAT,
    SCAN_ONE,
    SCAN_SOME,
    SCAN_ALL,
    SCAN_TOP_DOWN,
    SCAN_BOTTOM_UP,
    SCAN_TRY_ALL,
    SCAN_NORMALIZE,
    SCAN_NOT
} scan_combinator;

/* Combines strategies, each of which must parse, into one for the options. The caller frees it with scan_text_free. */
SCAN_API scan_status scan_strategy_compose(scan_combinator how, const char *a, const char *b, char **out);

/* Lets strings use `name` for `strategy`, for the rest of the process. A name that is taken is refused. */
SCAN_API scan_status scan_register_strategy(const char *name, const char *summary, const char *strategy);

/* ---- Rules ---- */

/* The loop that a rule is being tried at. It is valid only during that call of the rule, on that thread. */
typedef struct scan_loop scan_loop;

/* Returns true if it has rewritten the loop. If it returns false, whatever it did is undone. `arguments` are the words
 * between the brackets after its name. Several threads may be in one rule at once. */
typedef bool scan_rule(scan_loop *loop, int count, const char *const *arguments, void *context);

/* Lets strings use `name` for the rule, for the rest of the process. A name that is taken is refused. */
SCAN_API scan_status scan_register_rule(const char *name, const char *summary, scan_rule *rule, void *context);

/* Records the reason that users will see, and returns false. */
SCAN_API bool scan_loop_decline(scan_loop *loop, const char *reason);

/* Runs a strategy at the loop and says whether it succeeded; if not, its reason stands and nothing has changed.
 * After a hard error, such as a string that does not parse, the compilation fails whatever the rule returns. */
SCAN_API bool scan_loop_apply(scan_loop *loop, const char *strategy);

typedef enum scan_loop_property {
    SCAN_LOOP_STATES,     /* how many values it carries from one iteration to the next */
    SCAN_LOOP_EXTENT,     /* its iterations; -1 unless they are a constant */
    SCAN_LOOP_DEPTH,      /* how many loops are around it */
    SCAN_LOOP_OPERATIONS, /* the size of its body */
    SCAN_LOOP_CONTIGUOUS, /* 1 if its iterations mostly touch neighbouring memory */
    SCAN_LOOP_LANES,      /* iterations that run together; 1 if it is scalar */
    SCAN_LOOP_HOST_LANES  /* how many of its elements fill one of the target's vectors */
} scan_loop_property;

/* -1 for an unknown property. To test the loop's kind, apply a predicate such as "isScan". */
SCAN_API int64_t scan_loop_get(scan_loop *loop, scan_loop_property property);

/* The name by which `@ loop(...)` finds it. It lasts as long as the loop. */
SCAN_API const char *scan_loop_name(scan_loop *loop);

/* ---- Rewriting the arithmetic in a loop ---- */

/* A scalar in the rewritten program. It is valid only during the scan_loop_replace that gave it. */
typedef struct scan_term scan_term;

/* Gives a term to use instead of `term`, an operation whose operands are already rewritten, or NULL to keep it. */
typedef scan_term *scan_replacer(scan_loop *loop, scan_term *term, void *context);

/* Offers each operation within the loop to `replacer`, and says whether any was replaced. A replacement of another type
 * or from another scope is a hard error. Whether it has the same bits is the author's concern. */
SCAN_API bool scan_loop_replace(scan_loop *loop, scan_replacer *replacer, void *context);

SCAN_API scan_dtype scan_term_dtype(const scan_term *term);
SCAN_API bool scan_term_is(const scan_term *term, scan_op op);

/* NULL if the term is no operation, or has no such operand. */
SCAN_API scan_term *scan_term_operand(const scan_term *term, int which);

/* Whether the term is a constant; if so, sets `value` to it. */
SCAN_API bool scan_term_constant(const scan_term *term, double *value);

/* New terms, for a replacer to give. Operands that do not fit the operation are a hard error, and give NULL. */
SCAN_API scan_term *scan_term_number(scan_loop *loop, scan_dtype dtype, double value);
SCAN_API scan_term *scan_term_apply(scan_loop *loop, scan_op op, int count, scan_term *const *operands);

SCAN_END_DECLARATIONS

#endif
