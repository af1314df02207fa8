/* Generators; map, reduce and scatter; and the loops that carry state. */
#include "parse/translate.h"

/* A generator whose range has been evaluated. */
typedef struct traversal {
    const syntax_generator *generator;
    const char *loop_name;
    place at;
    scan_range range;
    const scan_value *arrays; /* one for each name; NULL if the name is the index */
    scan_value index;         /* set once the loop is open */
} traversal;

typedef struct loop_state {
    syntax_name name;
    scan_value current; /* between sweeps, what it holds; in a sweep, the builder's state */
} loop_state;
typedef VEC(loop_state) loop_states;

static traversal evaluate_range(translator *t, const syntax_generator *generator)
{
    syntax_name first = generator->names.at[0];
    traversal out = {generator, names_is_blank(first.symbol) ? NULL : first.symbol->name, .at = first.at};
    if (generator->lo) {
        scan_value lo = translate_single(t, generator->lo);
        scan_value hi = translate_single(t, generator->hi);
        out.range = scan_between(lo, hi);
        return out;
    }
    int count = generator->sources.count;
    translate_singles(t, generator->sources);
    const scan_value *sources = translate_pop(t, count);
    if (generator->is_zip || scan_rank(sources[0]) > 0)
        out.arrays = COPY_ARRAY(t->memory, sources, count);
    for (int i = 0; i < count; i++) {
        translate_locate(t, generator->sources.at[i]->at);
        scan_range range = out.arrays ? scan_axis(sources[i], 0) : scan_upto(sources[i]);
        out.range = i ? scan_zip(out.range, range) : range;
        translate_checked(t, NULL);
    }
    return out;
}

static void declare_generator(translator *t, const traversal *over)
{
    for (int i = 0; i < over->generator->names.count; i++) {
        syntax_name name = over->generator->names.at[i];
        names_declare(t, name, over->arrays ? BUILD(t, name.at, SCAN_AT(over->arrays[i], over->index)) : over->index);
    }
}

static void restrict_to(translator *t, const syntax *condition)
{
    if (!condition)
        return;
    scan_value holds = translate_single(t, condition);
    BUILD_VOID(t, condition->at, scan_where(t->builder, holds));
}

static void open_generators(translator *t, const syntax *node, scan_value start)
{
    vec_each (generator, node->loop->generators) {
        traversal over = evaluate_range(t, generator);
        translate_locate(t, over.at);
        if (generator > node->loop->generators.at)
            over.index = scan_also(t->builder, over.loop_name, over.range);
        else if (node->kind == SYNTAX_MAP)
            over.index = scan_map(t->builder, over.loop_name, over.range);
        else if (node->kind == SYNTAX_REDUCE)
            over.index = scan_reduce(t->builder, over.loop_name, over.range, start);
        else
            over.index = scan_scatter(t->builder, over.loop_name, over.range, start);
        translate_checked(t, NULL);
        declare_generator(t, &over);
    }
}

/* Hands the `count` values of a reduce's or scatter's body to the builder. */
static void contribute(translator *t, const syntax *node, int count)
{
    const syntax_loop *loop = node->loop;
    place at = loop->body.values_at;
    if (node->kind == SYNTAX_REDUCE && count != 1)
        translate_fail(t, at, "the body of a reduce gives one value, not %d; an array can hold several", count);
    if (node->kind == SYNTAX_SCATTER && count != 2)
        translate_fail(t, at, "the body of a scatter gives two values, a key and what to store, not %d", count);
    const scan_value *values = translate_pop(t, count);
    if (node->kind == SYNTAX_SCATTER)
        BUILD_VOID(t, at, scan_key(t->builder, values[0]));
    at = vec_last(loop->body.values)->at;
    if (loop->combiner.symbol)
        translate_combine(t, loop->combiner, at, values[count - 1]);
    else
        BUILD_VOID(t, at, scan_yield(t->builder, values[count - 1]));
}

int translate_loop(translator *t, const syntax *node)
{
    const syntax_loop *loop = node->loop;
    scan_value start = translate_single(t, loop->start);
    name_scope outer = names_enter(t, SCOPE_OF_BLOCK);
    open_generators(t, node, start);
    restrict_to(t, loop->where);
    int count = translate_block(t, &loop->body);
    names_leave(t, outer);
    if (node->kind == SYNTAX_MAP) {
        translate_yield(t, loop->body.values_at, count);
    } else {
        contribute(t, node, count);
        count = 1;
    }
    translate_end(t, node->at, count);
    return count;
}

/* Enters a scope in which the states are variables. */
static name_scope enter_states(translator *t, const loop_states *states)
{
    name_scope outer = names_enter(t, SCOPE_OF_BLOCK);
    vec_each (state, *states)
        names_declare(t, state->name, state->current);
    return outer;
}

/* The range and the added states see what the sweep before ended with. */
static traversal open_sweep(translator *t, const syntax_sweep *sweep, loop_states *states)
{
    name_scope outer = enter_states(t, states);
    traversal over = {0};
    if (sweep->keyword == TOKEN_WHILE) {
        BUILD_VOID(t, sweep->at, scan_while(t->builder, NULL));
    } else {
        over = evaluate_range(t, &sweep->generator);
        over.index = BUILD(t, over.at,
                           (sweep->keyword == TOKEN_SCAN ? scan_scan : scan_fold)(t->builder, over.loop_name,
                                                                                  over.range, sweep->direction));
    }
    for (int i = 0; i < sweep->states.count; i++) {
        syntax_name name = sweep->states.at[i];
        if (names_is_blank(name.symbol))
            translate_fail(t, name.at, "a state needs a name other than '_'");
        vec_push(t->memory, *states, (loop_state){name, translate_single(t, sweep->initials.at[i])});
    }
    names_leave(t, outer);
    if (!states->count && sweep->keyword != TOKEN_SCAN)
        translate_fail(t, sweep->at, "a %s needs state, as in 'with (s = 0.0)'", token_spelling(sweep->keyword));
    vec_each (state, *states)
        state->current = BUILD(t, state->name.at, scan_state(t->builder, state->name.symbol->name, state->current));
    return over;
}

/* Returns how many values the pass yields, in so many words or not. */
static int run_pass(translator *t, const syntax_sweep *sweep, const syntax_pass *pass, const traversal *over,
                    const loop_states *states)
{
    void (*begin)(scan_builder *) = pass->keyword == TOKEN_PROLOGUE ? scan_prologue
                                    : pass->keyword == TOKEN_BODY   ? scan_body
                                                                    : scan_epilogue;
    BUILD_VOID(t, pass->block.at, begin(t->builder));
    name_scope outer = enter_states(t, states);
    if (over->generator)
        declare_generator(t, over);
    restrict_to(t, sweep->condition);
    int yields = translate_block(t, &pass->block);
    vec_each (state, *states) {
        const variable *latest = &t->variables.at[state->name.symbol->variable - 1];
        if (latest->value != state->current)
            BUILD_VOID(t, latest->at, scan_next(state->current, latest->value));
    }
    translate_yield(t, pass->block.values_at, yields);
    names_leave(t, outer);
    if (!yields && !states->count)
        translate_fail(t, pass->block.end, "a scan with no state must yield in every pass");
    return yields ? yields : states->count;
}

/* Pushes what a scan yields. */
static int run_sweep(translator *t, const syntax_sweep *sweep, loop_states *states)
{
    traversal over = open_sweep(t, sweep, states);
    int count = 0;
    vec_each (pass, sweep->passes) {
        int yields = run_pass(t, sweep, pass, &over, states);
        if (count && yields != count)
            translate_fail(t, pass->block.values_at, "this pass yields %d value%s%s, but the first one yields %d",
                           yields, translate_plural(yields), pass->block.values.count ? "" : " (its whole state)",
                           count);
        count = yields;
    }
    if (sweep->keyword != TOKEN_SCAN)
        count = 0;
    translate_end(t, sweep->at, count);
    vec_each (state, *states)
        state->current = BUILD(t, sweep->at, scan_final(state->current));
    return count;
}

int translate_merge(translator *t, const syntax_merge *merge)
{
    loop_states states = {0};
    int count = 0;
    vec_each (sweep, merge->sweeps)
        count += run_sweep(t, sweep, &states);
    if (merge->finals.count) {
        name_scope outer = enter_states(t, &states);
        count += translate_list(t, merge->finals);
        names_leave(t, outer);
    }
    if (count)
        return count;
    vec_each (state, states)
        translate_push(t, state->current);
    return states.count;
}
