/* Strategies as trees, and the rules that they name. */
#ifndef SCAN_REWRITE_STRATEGY_H
#define SCAN_REWRITE_STRATEGY_H

#include "base/source.h"
#include "base/text.h"

#include <scanjit/rules.h>

typedef struct rewriter rewriter;
typedef struct strategy strategy;

enum { RULE_MOST_ARGUMENTS = 8, ARGUMENT_AUTO = -1 };

/* Where a strategy is tried: one level of a loop, named in a way that survives rewriting. */
typedef struct position {
    int loop;      /* the loop's identity; 0 is the whole program */
    int tag;       /* the level's */
    bool in_lanes; /* the lanes of that level, which strategies see as a loop inside it */
} position;

typedef enum rule_reach {
    REACH_LOOP,     /* outside a traversal, it means the first loop where it succeeds */
    REACH_PROGRAM,  /* outside a traversal, it takes the whole program */
    REACH_PREDICATE /* like REACH_LOOP, and it changes nothing */
} rule_reach;

typedef struct rule {
    const char *name;
    /* A letter for each argument, a capital if it can be left out: 'n' is a positive number, 'a' that or "auto",
     * 'u' only "auto", and 'w' any word. */
    const char *parameters;
    const char *usage, *summary;
    rule_reach reach;
    /* Rewrites at `*at`, and moves that if the loop there becomes another; or declines. */
    bool (*apply)(rewriter *rw, position *at, const strategy *call);
    bool is_composite; /* it acts only through other rules, which record themselves */
    bool gives_way;    /* an application may have registered its name before it was built in, and keeps that */

    scan_rule *plug_in;
    void *context;
    const char *definition; /* of a named strategy */
    arena *home;            /* of a registered one */
    const struct rule *older;
} rule;

typedef enum strategy_kind {
    STRATEGY_ID,
    STRATEGY_FAIL,
    STRATEGY_RULE,
    STRATEGY_SEQUENCE,
    STRATEGY_CHOICE,
    STRATEGY_AT_LOOP,
    STRATEGY_TRY,
    STRATEGY_REPEAT,
    STRATEGY_ONE,
    STRATEGY_SOME,
    STRATEGY_ALL,
    STRATEGY_TOP_DOWN,
    STRATEGY_BOTTOM_UP,
    STRATEGY_TRY_ALL,
    STRATEGY_NOT
} strategy_kind;

struct strategy {
    strategy_kind kind;
    const source *text;
    place at;
    VEC(const strategy *) parts;
    const rule *rule;
    int count;
    const char *words[RULE_MOST_ARGUMENTS]; /* a rule's arguments; or the name of a loop */
    int64_t numbers[RULE_MOST_ARGUMENTS]; /* the same as numbers; or that loop's identity and 1 + its axis, 0 for any */
};

/* An empty string is "auto". Fails with a message that points into the string. */
const strategy *strategy_parse(arena *memory, const char *string, const char *origin);

/* The same for the library's own strings, in which a name always means the built-in rule. */
const strategy *strategy_parse_built_in(arena *memory, const char *string);
bool strategy_is_keyword(const char *name);

/* NULL if there is none; then `nearest` has been offered every name. */
const rule *rule_named(const char *name, suggestion *nearest);
const rule *built_in_rule_named(const char *name);

#endif
