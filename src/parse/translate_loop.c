/* Generators; map, reduce and scatter; and the loops that carry state. */
#include "parse/translate.h"

/* A generator whose range has been evaluated. */
typedef struct traversal {
    const syntax_generator *generator;
    const char *loop_name;
    place at;
    scan_range range;
    const datum *arrays; /* one for each name; NULL if the name is the index */
    scan_value index;    /* set once the loop is open */
} traversal;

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
    datum *sources = NEW_ARRAY(t->memory, datum, count);
    for (int i = 0; i < count; i++)
        sources[i] = translate_one(t, generator->sources.at[i]);
    if (generator->is_zip || sources[0].record || scan_rank(sources[0].value) > 0)
        out.arrays = sources;
    else
        BUILD_VOID(t, generator->sources.at[0]->at, out.range = scan_upto(sources[0].value));
    for (int i = 0; out.arrays && i < count; i++)
        record_zip(t, generator->sources.at[i]->at, sources[i], &out.range);
    return out;
}

static void declare_generator(translator *t, const traversal *over)
{
    for (int i = 0; i < over->generator->names.count; i++) {
        syntax_name name = over->generator->names.at[i];
        names_declare(t, name,
                      over->arrays ? record_indexed(t, name.at, over->arrays[i], 1, &over->index)
                                   : (datum){.value = over->index});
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
    const datum *values = translate_pop(t, count);
    scan_value key = record_plain(t, at, values[0]), element = record_plain(t, at, values[count - 1]);
    if (node->kind == SYNTAX_SCATTER)
        BUILD_VOID(t, at, scan_key(t->builder, key));
    at = vec_last(loop->body.values)->at;
    if (loop->combiner.symbol)
        translate_combine(t, loop->combiner, at, element);
    else
        BUILD_VOID(t, at, scan_yield(t->builder, element));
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
    yields all = {.what = "this map"};
    if (node->kind == SYNTAX_MAP) {
        translate_yield(t, loop->body.values_at, &all, count);
    } else {
        contribute(t, node, count);
        all = (yields){.count = 1, .first = COPY_ARRAY(t->memory, &(datum){.value = start}, 1)};
    }
    translate_end(t, node->at, &all);
    return all.count;
}

/* Enters a scope in which the states are variables. */
static name_scope enter_states(translator *t, const loop_states *states)
{
    name_scope outer = names_enter(t, SCOPE_OF_BLOCK);
    vec_each (state, *states)
        names_declare(t, state->name, state->current);
    return outer;
}

static scan_value state_leaf(leaf_walk *w, const char *path, scan_value initial, scan_value same)
{
    (void)same;
    return scan_state(w->t->builder, path, initial);
}

static scan_value next_leaf(leaf_walk *w, const char *path, scan_value state, scan_value latest)
{
    (void)w, (void)path;
    if (latest != state)
        scan_next(state, latest);
    return state;
}

static scan_value final_leaf(leaf_walk *w, const char *path, scan_value state, scan_value same)
{
    (void)w, (void)path, (void)same;
    return scan_final(state);
}

static void add_states(translator *t, loop_states *states)
{
    vec_each (state, *states)
        state->current = record_walk((leaf_walk){t, state->name.at, .visit = state_leaf}, state->name.symbol->name,
                                     state->current, state->current);
}

/* Hands what the states' variables now hold to the next level. */
static void advance_states(translator *t, const loop_states *states)
{
    vec_each (state, *states) {
        const variable *latest = names_find(t, state->name.symbol);
        record_walk((leaf_walk){t, latest->at, "this loop's state", .visit = next_leaf}, state->name.symbol->name,
                    state->current, latest->held);
    }
}

static void end_sweep(translator *t, place at, const yields *all, loop_states *states)
{
    translate_end(t, at, all);
    vec_each (state, *states)
        state->current = record_walk((leaf_walk){t, at, .visit = final_leaf}, NULL, state->current, state->current);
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
        vec_push(t->memory, *states, (loop_state){name, translate_one(t, sweep->initials.at[i])});
    }
    names_leave(t, outer);
    if (!states->count && sweep->keyword != TOKEN_SCAN)
        translate_fail(t, sweep->at, "a %s needs state, as in 'with (s = 0.0)'", token_spelling(sweep->keyword));
    add_states(t, states);
    return over;
}

static void run_pass(translator *t, const syntax_sweep *sweep, const syntax_pass *pass, const traversal *over,
                     const loop_states *states, yields *all)
{
    void (*begin)(scan_builder *) = pass->keyword == TOKEN_PROLOGUE ? scan_prologue
                                    : pass->keyword == TOKEN_BODY   ? scan_body
                                                                    : scan_epilogue;
    BUILD_VOID(t, pass->block.at, begin(t->builder));
    name_scope outer = enter_states(t, states);
    if (over->generator)
        declare_generator(t, over);
    restrict_to(t, sweep->condition);
    int count = translate_block(t, &pass->block);
    advance_states(t, states);
    if (!count && !states->count)
        translate_fail(t, pass->block.end, "a scan with no state must yield in every pass");
    bool yields_state = !count && sweep->keyword == TOKEN_SCAN;
    count = yields_state ? states->count : count;
    if (all->first && count != all->count)
        translate_fail(t, pass->block.values_at, "this pass yields %d value%s%s, but the first one yields %d", count,
                       translate_plural(count), yields_state ? " (its whole state)" : "", all->count);
    all->is_implied = yields_state;
    for (int i = 0; yields_state && i < count; i++) {
        translate_push(t, names_find(t, states->at[i].name.symbol)->held);
        all->is_implied = all->is_implied && !states->at[i].current.record;
    }
    translate_yield(t, pass->block.values_at, all, count);
    names_leave(t, outer);
}

int translate_merge(translator *t, const syntax_merge *merge)
{
    loop_states states = {0};
    int count = 0;
    vec_each (sweep, merge->sweeps) {
        traversal over = open_sweep(t, sweep, &states);
        yields all = {.what = "what this scan yields"};
        vec_each (pass, sweep->passes)
            run_pass(t, sweep, pass, &over, &states, &all);
        end_sweep(t, sweep->at, &all, &states);
        count += all.count;
    }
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

/* After a `break`, the condition of a while loop is not evaluated again. */
static void require_condition(translator *t, const syntax_repeat *repeat)
{
    const syntax *condition = repeat->sweep.condition;
    if (!repeat->breaks) {
        restrict_to(t, condition);
        return;
    }
    scan_builder *b = t->builder;
    BUILD_VOID(t, condition->at,
               scan_if(b, scan_apply(SCAN_OP_NOT, SCAN_LIST(names_find(t, repeat->has_left)->held.value))));
    scan_value holds = translate_single(t, condition);
    /* The inner branch has a wrong condition refused as one. */
    BUILD_VOID(t, condition->at, (scan_if(b, holds), scan_end(b), scan_yield(b, holds), scan_else(b)));
    BUILD_VOID(t, condition->at, (scan_yield(b, scan_bool(b, false)), scan_where(b, scan_end(b))));
}

void translate_repeat(translator *t, const syntax *node, loop_states *states)
{
    const syntax_repeat *repeat = node->repeat;
    const syntax_sweep *sweep = &repeat->sweep;
    bool is_while = sweep->keyword == TOKEN_WHILE;
    loop_state has_left = {{repeat->has_left, node->at}, {.value = BUILD(t, node->at, scan_bool(t->builder, false))}};
    traversal over = is_while ? (traversal){0} : evaluate_range(t, &sweep->generator);
    if (is_while && repeat->breaks)
        vec_push(t->memory, *states, has_left);
    if (is_while && !states->count)
        translate_fail(t, node->at, "this loop rebinds no variable from before it, so its condition cannot change");
    if (is_while)
        BUILD_VOID(t, node->at, scan_while(t->builder, NULL));
    else
        over.index = BUILD(t, over.at, scan_for(t->builder, over.loop_name, over.range, sweep->direction));
    add_states(t, states);
    BUILD_VOID(t, node->at, scan_body(t->builder));
    name_scope outer = enter_states(t, states);
    if (is_while) {
        require_condition(t, repeat);
    } else {
        declare_generator(t, &over);
        if (repeat->breaks)
            names_declare(t, has_left.name, has_left.current);
    }
    translate_block(t, &sweep->passes.at[0].block);
    advance_states(t, states);
    if (!is_while && repeat->breaks)
        BUILD_VOID(t, repeat->first_break, scan_break(t->builder, names_find(t, repeat->has_left)->held.value));
    names_leave(t, outer);
    end_sweep(t, node->at, &(yields){0}, states);
    states->count -= is_while && repeat->breaks;
}
