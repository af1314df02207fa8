/* Generators, and the loops. */
#include "evaluator.h"

enum { MOST_SOURCES = 4, MOST_YIELDS = 16, MOST_STATES = 32 };

/* A generator whose range has been evaluated. */
typedef struct traversal {
    const syntax_generator *generator;
    axis range;
    int64_t turns; /* one in a sketch, whatever the range */
    int array_count;
    value arrays[MOST_SOURCES];
} traversal;

static void require_room(int count, int most)
{
    if (count > most)
        fail(SCAN_ERROR_INTERNAL, "a loop has %d sources, yields or states, and the oracle has room for %d", count,
             most);
}

static void begin_traversal(evaluator *e, const syntax_generator *generator, traversal *t)
{
    t->generator = generator;
    t->array_count = evaluate_list(e, generator->sources);
    require_room(t->array_count, MOST_SOURCES);
    const value *sources = pop(e, t->array_count);
    if (generator->lo) {
        t->range = (axis){.lo = evaluate_one(e, generator->lo).bits.i};
        t->range.hi = evaluate_one(e, generator->hi).bits.i;
    } else if (sources[0].field_count) {
        value first = sources[0];
        while (first.field_count)
            first = first.fields[0].held;
        t->range = first.axes[0];
    } else if (!sources[0].rank) {
        t->range = (axis){.hi = sources[0].bits.i};
        t->array_count = 0;
    } else {
        t->range = sources[0].axes[0];
    }
    for (int i = 0; i < t->array_count; i++) {
        bool fits = sources[i].field_count || same_range(sources[i].axes[0], t->range);
        t->arrays[i] = fits ? sources[i] : faulty(e, sources[i], "a zip of unequal ranges");
    }
    t->turns = e->is_sketch ? 1 : axis_count(t->range);
    count_steps(e, (double)t->turns);
}

static void bind_generator(evaluator *e, const traversal *t, int64_t index)
{
    if (!t->array_count)
        bind_name(e, t->generator->names.at[0].symbol, integer(index));
    for (int i = 0; i < t->array_count; i++)
        bind_name(e, t->generator->names.at[i].symbol, view_index(e, t->arrays[i], 0, index));
}

/* What a map or scan has yielded so far. */
typedef struct collection {
    values *rows;
    bool is_backward;
    cell_list cells[MOST_YIELDS];
} collection;

/* A record takes one list of cells for each of its scalars and arrays. */
static void collect_value(evaluator *e, collection *all, int *list, value row)
{
    for (int i = 0; i < row.field_count; i++)
        collect_value(e, all, list, row.fields[i].held);
    if (row.field_count)
        return;
    require_room(*list + 1, MOST_YIELDS);
    append_cells(e, &all->cells[(*list)++], row);
}

static void collect(evaluator *e, collection *all, int count)
{
    const value *yielded = pop(e, count);
    for (int i = 0, list = 0; i < count; i++)
        collect_value(e, all, &list, settle(e, all->rows, i, yielded[i]));
}

static value collected(evaluator *e, const collection *all, int *list, axis range, value row)
{
    row = with_own_fields(e, row);
    for (int i = 0; i < row.field_count; i++)
        row.fields[i].held = collected(e, all, list, range, row.fields[i].held);
    if (row.field_count)
        return row;
    value column = stacked(e, range, row, all->cells[(*list)++]);
    if (all->is_backward && axis_count(range)) {
        column.cells += (axis_count(range) - 1) * column.axes[0].stride;
        column.axes[0].stride = -column.axes[0].stride;
    }
    return column;
}

static int push_collected(evaluator *e, const collection *all, axis range)
{
    for (int i = 0, list = 0; i < all->rows->count; i++)
        push(e, collected(e, all, &list, range, all->rows->at[i]));
    return all->rows->count;
}

int evaluate_map(evaluator *e, const syntax_loop *loop, int generator)
{
    if (generator == loop->generators.count)
        return evaluate_block(e, &loop->body);
    traversal t;
    begin_traversal(e, &loop->generators.at[generator], &t);
    collection all = {.rows = forms_at(e, t.generator)};
    for (int64_t turn = 0; turn < t.turns; turn++) {
        int outer = e->names.count;
        bind_generator(e, &t, t.range.lo + turn);
        collect(e, &all, evaluate_map(e, loop, generator + 1));
        e->names.count = outer;
    }
    return push_collected(e, &all, t.range);
}

typedef struct accumulation {
    const syntax *node;
    values *form;
    value total; /* a scatter has its own cells, and changes them */
} accumulation;

static value combined(evaluator *e, const syntax_loop *loop, value left, value right)
{
    if (!loop->combiner.symbol)
        return right;
    push(e, left);
    push(e, right);
    return *pop(e, evaluate_call(e, &loop->combiner, loop->combiner.symbol, 2));
}

static void contribute(evaluator *e, accumulation *a)
{
    const syntax_loop *loop = a->node->loop;
    const value *given = pop(e, evaluate_block(e, &loop->body));
    if (a->node->kind == SYNTAX_REDUCE) {
        a->total = settle(e, a->form, 0, combined(e, loop, a->total, given[0]));
        return;
    }
    int64_t key = given[0].bits.i;
    value element = settle(e, a->form, 0, combined(e, loop, view_index(e, a->total, 0, key), given[1]));
    if (key >= a->total.axes[0].lo && key < a->total.axes[0].hi)
        *cell_at(&a->total, key - a->total.axes[0].lo) = element.bits;
    else
        a->total = copy_of(e, faulty(e, a->total, "a key out of range"));
}

static void accumulate(evaluator *e, accumulation *a, int generator)
{
    const syntax_loop *loop = a->node->loop;
    if (generator == loop->generators.count) {
        if (!loop->where || evaluate_one(e, loop->where).bits.i || e->is_sketch)
            contribute(e, a);
        return;
    }
    traversal t;
    begin_traversal(e, &loop->generators.at[generator], &t);
    for (int64_t turn = 0; turn < t.turns; turn++) {
        int outer = e->names.count;
        bind_generator(e, &t, t.range.lo + turn);
        accumulate(e, a, generator + 1);
        e->names.count = outer;
    }
}

int evaluate_accumulation(evaluator *e, const syntax *node)
{
    accumulation a = {node, forms_at(e, node), evaluate_one(e, node->loop->start)};
    if (node->kind == SYNTAX_REDUCE) {
        a.total = settle(e, a.form, 0, a.total);
    } else {
        value element = settle(e, a.form, 0, (value){a.total.dtype, .untyped = a.total.untyped});
        a.total = copy_of(e, converted(e, a.total, element.dtype, element.untyped));
    }
    accumulate(e, &a, 0);
    push(e, a.total);
    return 1;
}

/* The states of a merge, and the stage that is running. */
typedef struct sweep {
    int count;
    binding states[MOST_STATES];
    const syntax_sweep *stage;
    values *forms;
    traversal levels;
    collection yields;
} sweep;

/* Returns what to restore names.count to. */
static int bind_states(evaluator *e, const sweep *s)
{
    for (int i = 0; i < s->count; i++)
        bind_name(e, s->states[i].name, s->states[i].held);
    return e->names.count - s->count;
}

static void begin_stage(evaluator *e, sweep *s, const syntax_sweep *stage)
{
    int outer = bind_states(e, s);
    if (stage->keyword != TOKEN_WHILE)
        begin_traversal(e, &stage->generator, &s->levels);
    require_room(s->count + stage->states.count, MOST_STATES);
    for (int i = 0; i < stage->states.count; i++)
        s->states[s->count++] = (binding){stage->states.at[i].symbol, evaluate_one(e, stage->initials.at[i])};
    e->names.count = outer;
    s->stage = stage;
    s->forms = forms_at(e, &stage->states);
    s->yields = (collection){forms_at(e, &stage->passes), .is_backward = stage->direction == SCAN_BACKWARD};
    for (int i = 0; i < s->count; i++)
        s->states[i].held = settle(e, s->forms, i, s->states[i].held);
}

static void run_pass(evaluator *e, sweep *s, const syntax_pass *pass, int64_t index)
{
    int outer = bind_states(e, s);
    if (s->stage->keyword != TOKEN_WHILE)
        bind_generator(e, &s->levels, index);
    int yields = evaluate_block(e, &pass->block);
    for (int i = 0; i < s->count; i++)
        s->states[i].held = settle(e, s->forms, i, *look_up(e, s->states[i].name));
    e->names.count = outer;
    if (s->stage->keyword != TOKEN_SCAN)
        return;
    for (int i = 0; !yields && i < s->count; i++)
        push(e, s->states[i].held);
    collect(e, &s->yields, yields ? yields : s->count);
}

static void spoil_states(evaluator *e, sweep *s, const char *cause)
{
    for (int i = 0; i < s->count; i++)
        s->states[i].held = faulty(e, s->states[i].held, cause);
}

static void run_while(evaluator *e, sweep *s)
{
    for (int64_t turn = 0;; turn++) {
        int outer = bind_states(e, s);
        bool holds = evaluate_one(e, s->stage->condition).bits.i;
        e->names.count = outer;
        if (e->is_sketch ? turn > 0 : !holds)
            return;
        if (!e->is_sketch && turn == e->call->while_limit) {
            spoil_states(e, s, "a while loop past its limit");
            return;
        }
        run_pass(e, s, &s->stage->passes.at[0], 0);
    }
}

static const syntax_pass *pass_for(const syntax_sweep *stage, int64_t turn, int64_t turns)
{
    const syntax_pass *first = stage->passes.at, *last = &vec_last(stage->passes), *body = first;
    while (body->keyword != TOKEN_BODY)
        body++;
    int64_t turns_left = turns - 1 - turn;
    return turn < body - first ? first + turn : turns_left < last - body ? last - turns_left : body;
}

static int run_levels(evaluator *e, sweep *s)
{
    static const char too_short[] = "fewer levels than prologues and epilogues";
    axis range = s->levels.range;
    bool is_backward = s->stage->direction == SCAN_BACKWARD, is_short = s->levels.turns < s->stage->passes.count - 1;
    for (int i = 0; e->is_sketch && i < s->stage->passes.count; i++)
        run_pass(e, s, &s->stage->passes.at[i], range.lo);
    for (int64_t turn = 0; !e->is_sketch && !is_short && turn < s->levels.turns; turn++)
        run_pass(e, s, pass_for(s->stage, turn, s->levels.turns), is_backward ? range.hi - 1 - turn : range.lo + turn);
    if (is_short)
        spoil_states(e, s, too_short);
    int count = push_collected(e, &s->yields, range);
    for (int i = e->stack.count - count; is_short && i < e->stack.count; i++)
        e->stack.at[i] = faulty(e, e->stack.at[i], too_short);
    return count;
}

int evaluate_merge(evaluator *e, const syntax_merge *merge)
{
    sweep s;
    int count = s.count = 0;
    vec_each (stage, merge->sweeps) {
        begin_stage(e, &s, stage);
        if (stage->keyword == TOKEN_WHILE)
            run_while(e, &s);
        else
            count += run_levels(e, &s);
    }
    int outer = bind_states(e, &s);
    count += evaluate_list(e, merge->finals);
    e->names.count = outer;
    for (int i = 0; !count && i < s.count; i++)
        push(e, s.states[i].held);
    return count ? count : s.count;
}

/* The variables that it rebinds hold its state. */
void execute_repeat(evaluator *e, const syntax_repeat *repeat)
{
    const syntax_sweep *head = &repeat->sweep;
    sweep s;
    s.count = 0;
    vec_each (name, repeat->rebound) {
        const value *before = look_up(e, name->symbol);
        require_room(s.count + 1, MOST_STATES);
        if (before)
            s.states[s.count++] = (binding){name->symbol, *before};
    }
    begin_stage(e, &s, head);
    bool is_while = head->keyword == TOKEN_WHILE, has_left = false;
    for (int64_t turn = 0; !has_left && (is_while ? !e->is_sketch || !turn : turn < s.levels.turns); turn++) {
        int outer = bind_states(e, &s);
        bind_name(e, repeat->has_left, (value){.dtype = SCAN_BOOL});
        if (!is_while)
            bind_generator(e, &s.levels,
                           head->direction == SCAN_BACKWARD ? s.levels.range.hi - 1 - turn : s.levels.range.lo + turn);
        has_left = is_while && !evaluate_one(e, head->condition).bits.i && !e->is_sketch;
        if (!has_left && is_while && !e->is_sketch && turn == e->call->while_limit) {
            spoil_states(e, &s, "a while loop past its limit");
            has_left = true;
        }
        if (!has_left) {
            evaluate_block(e, &head->passes.at[0].block);
            for (int i = 0; i < s.count; i++)
                s.states[i].held = settle(e, s.forms, i, *look_up(e, s.states[i].name));
            has_left = look_up(e, repeat->has_left)->bits.i;
        }
        e->names.count = outer;
    }
    bind_states(e, &s);
}
