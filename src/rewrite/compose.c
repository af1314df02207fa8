/* Strategies composed from C are strings too, so they can be printed, stored and pasted into the environment. */
#include "base/memory.h"
#include "rewrite/strategy.h"

#include <string.h>

typedef struct composition {
    scan_combinator how;
    const char *parts[2];
    char **out;
} composition;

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
        if (i == 0 || c->how != SCAN_AT_LOOP)
            strategy_parse(memory, c->parts[i], i ? "second strategy" : "first strategy");
        const char *comment_end = strchr(c->parts[i], '#') ? "\n" : "";
        text_printf(&whole, "%s(%s%s)", i == takes_two ? spellings[c->how] : "", *c->parts[i] ? c->parts[i] : "auto",
                    comment_end);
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
