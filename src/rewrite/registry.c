/* The names that strategies can use: the built-in rules, and what applications have registered. */
#include "base/memory.h"
#include "rewrite/rules/rules.h"

#include <string.h>

static const rule *const built_in[] = {
#define RULE(id) &id##_rule,
#include "rewrite/rules/rules.def"
};

/* Entries are never changed or removed, so readers need no lock. */
static _Atomic(const rule *) newest;

static const rule *find_from(const rule *registered, const char *name, suggestion *nearest)
{
    for (const rule *each = registered; each; each = each->older)
        if (strcmp(each->name, name) == 0)
            return each;
    for (int i = 0; i < COUNT_OF(built_in); i++)
        if (strcmp(built_in[i]->name, name) == 0)
            return built_in[i];
    for (int i = 0; nearest && i < COUNT_OF(built_in); i++)
        suggestion_offer(nearest, built_in[i]->name);
    for (const rule *each = registered; nearest && each; each = each->older)
        suggestion_offer(nearest, each->name);
    return NULL;
}

const rule *rule_named(const char *name, suggestion *nearest)
{
    return find_from(newest, name, nearest);
}

const rule *built_in_rule_named(const char *name)
{
    return find_from(NULL, name, NULL);
}

static void register_copy(arena *memory, void *context)
{
    const rule *given = context;
    static const char letters[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_";
    if (!given->name || !strspn(given->name, letters + 10) || given->name[strspn(given->name, letters)])
        fail(SCAN_ERROR_USAGE, "the name of a rule or strategy must be letters, digits and '_', with no digit first");
    if (!given->definition && !given->plug_in)
        fail(SCAN_ERROR_USAGE, "'%s' cannot be registered as NULL", given->name);
    if (given->definition)
        strategy_parse(memory, given->definition, given->name);
    arena *kept = arena_new(memory);
    rule *added = COPY_ARRAY(kept, given, 1);
    added->name = added->usage = arena_string(kept, given->name);
    added->summary = arena_string(kept, given->summary ? given->summary : "");
    added->definition = arena_string(kept, given->definition);
    added->home = kept;
    added->older = newest;
    do {
        const rule *taken = find_from(added->older, added->name, NULL);
        if (strategy_is_keyword(added->name) || (taken && !taken->gives_way))
            fail(SCAN_ERROR_USAGE, "there is already a rule or strategy called '%s'", added->name);
    } while (!atomic_compare_exchange_weak(&newest, &added->older, added));
    arena_detach(kept);
}

static bool apply_definition(rewriter *rw, position *at, const strategy *call)
{
    return evaluate(rw, strategy_parse(rw->memory, call->rule->definition, call->rule->name), at);
}

scan_status scan_register_strategy(const char *name, const char *summary, const char *definition)
{
    return arena_guard(register_copy,
                       &(rule){name, "", .summary = summary, .reach = REACH_PROGRAM, .apply = apply_definition,
                               .is_composite = true, .definition = definition});
}

scan_status scan_register_rule(const char *name, const char *summary, scan_rule *function, void *context)
{
    return arena_guard(register_copy, &(rule){name, "WWWWWWWW", .summary = summary, .apply = apply_plug_in,
                                              .plug_in = function, .context = context});
}

static void list_rule(text *out, const rule *listed)
{
    text_printf(out, "%-22s %s\n", listed->usage, listed->summary);
}

static void list_rules(arena *memory, void *context)
{
    text out = {.memory = memory};
    VEC(const rule *) registered = {0};
    for (int i = 0; i < COUNT_OF(built_in); i++)
        list_rule(&out, built_in[i]);
    for (const rule *each = newest; each; each = each->older)
        vec_push(memory, registered, each);
    while (registered.count > 0)
        list_rule(&out, registered.at[--registered.count]);
    *(char **)context = memory_string(text_string(&out));
}

scan_status scan_list_rules(char **out)
{
    if (!out)
        return error_set(SCAN_ERROR_USAGE, "scan_list_rules needs a place for the text");
    *out = NULL;
    return arena_guard(list_rules, out);
}
