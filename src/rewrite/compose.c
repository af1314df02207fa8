/* Strategies composed from C are strings too, so they can be printed, stored and pasted into the environment. */
#include "base/memory.h"
#include "rewrite/strategy.h"

#include <string.h>

typedef struct composition {
    scan_combinator how;
    const char *parts[2];
    char **out;
} composition;

/* A part as it can stand between brackets: an empty one is "auto", and a comment must end before the bracket. */
static const char *bracketable(arena *memory, const char *part, const char *origin)
{
    if (strategy_parse(memory, part, origin)->rule == rule_named("auto", NULL))
        return "auto";
    part += strncmp(part, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return strchr(part, '#') ? arena_format(memory, "%s\n", part) : part;
}

static void compose(arena *memory, void *context)
{
    static const char *const spellings[] = {"; ",      " <+ ",     " @ outermost", " @ innermost", " @ loop",
                                            "try",     "repeat",   "one",          "some",         "all",
                                            "topDown", "bottomUp", "tryAll",       "normalize",    "not"};
    const composition *c = context;
    bool takes_two = c->how <= SCAN_AT_LOOP;
    if ((unsigned)c->how > SCAN_NOT || !c->parts[0] || takes_two != (c->parts[1] != NULL))
        fail(SCAN_ERROR_USAGE, "scan_strategy_compose needs a combinator and as many strategies as that takes");
    text whole = {.memory = memory};
    for (int i = 0; i <= takes_two; i++) {
        bool is_name = i == 1 && c->how == SCAN_AT_LOOP;
        if (is_name && strpbrk(c->parts[i], "()#"))
            fail(SCAN_ERROR_STRATEGY, "'%s' is not the name of a loop", c->parts[i]);
        text_printf(&whole, "%s(%s)", i == takes_two ? spellings[c->how] : "",
                    is_name ? c->parts[i] : bracketable(memory, c->parts[i], i ? "second strategy" : "first strategy"));
    }
    strategy_parse(memory, text_string(&whole), "composed strategy");
    *c->out = memory_string(text_string(&whole));
}

scan_status scan_strategy_compose(scan_combinator how, const char *a, const char *b, char **out)
{
    if (!out)
        return error_set(SCAN_ERROR_USAGE, "scan_strategy_compose needs a place for the strategy");
    *out = NULL;
    return arena_guard(compose, &(composition){how, {a, b}, out});
}
