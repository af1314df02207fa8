/* Which values are kept in fields, and what that asks of the loops around them. A map around a kept value gives its
 * field an axis. So does a sweep, if the value does not depend on its states. Any other loop must be repeated. */
#include "distribute/planner.h"
#include "ir/uses.h"

enum { COST_OF_KEEPING = 48 }; /* of an element, as ir_node_cost counts */

const ir_node *batch_of(const ir_node *node)
{
    const ir_node *batch = NULL;
    for (const ir_node *outer = enclosing_loop(node); outer; outer = enclosing_loop(outer))
        if (outer->loop->kind == LOOP_MAP)
            batch = outer;
    return batch;
}

/* The sweep whose steps a statement cannot be taken out of, or NULL. */
static const ir_node *binding_sweep(const planner *p, const ir_node *statement)
{
    uint64_t states = note_of(p, statement)->states;
    for (const ir_region *region = statement->region; region->owner; region = region->parent) {
        const ir_node *owner = region->owner;
        if (is_sweep(p, owner) && ((states & state_bit(owner)) || !has_fixed_range(owner)))
            return owner;
        if (owner->kind == IR_IF)
            states |= note_of(p, owner->args[0])->states;
        else if (owner->loop->kind != LOOP_MAP && !is_sweep(p, owner))
            states |= note_of(p, owner)->states;
    }
    return NULL;
}

static void make_room_for(planner *p, const ir_node *statement, const char *what)
{
    const ir_node *sweep = binding_sweep(p, statement);
    if (sweep)
        refuse_split(p, split_at(note_of(p, sweep)->axes, 0),
                     "each step of loop '%s' would wait for members along another size, for %s", sweep->loop->names[0],
                     what);
    for (const ir_node *outer = enclosing_loop(statement); outer; outer = enclosing_loop(outer))
        if (outer->loop->kind != LOOP_MAP && !is_sweep(p, outer))
            note_of(p, outer)->is_repeated = true;
}

void repeat_loop(planner *p, const ir_node *loop)
{
    if (is_sweep(p, loop))
        refuse_split(p, split_at(note_of(p, loop)->axes, 0),
                     "each step of loop '%s' would wait for members along another size, for its state",
                     loop->loop->names[0]);
    make_room_for(p, loop, arena_format(p->memory, "loop '%s'", loop->loop->names[0]));
    p->has_changed = p->has_changed || !note_of(p, loop)->is_repeated;
    note_of(p, loop)->is_repeated = true;
}

/* The results of a loop with states are kept together, since computing any of them again needs those states. */
void keep_value(planner *p, ir_node *value)
{
    if (value->kind == IR_PARAM) {
        repeat_loop(p, value->region->owner);
    } else if (!ir_is_invariant(value) && !note_of(p, value)->is_kept) {
        make_room_for(p, ir_statement(value), describe_value(p, value));
        note_of(p, value)->is_kept = p->has_changed = true;
        const ir_node *owner = ir_statement(value);
        for (int i = 0; owner->kind == IR_LOOP && owner->loop->states && i < owner->result_count; i++)
            note_of(p, owner->results[i])->is_kept = true;
    }
}

/* Members take turns in a sweep that has no batches, so loops in it that need not wait are run before it. */
static void keep_independent_loops(planner *p, const ir_region *region)
{
    vec_each (each, region->nodes) {
        for (int side = 0; (*each)->kind == IR_IF && side < 2; side++)
            keep_independent_loops(p, (*each)->regions[side]);
        for (int i = 0; (*each)->kind == IR_LOOP && i < (*each)->result_count; i++)
            if (!(*each)->results[i]->rank && !binding_sweep(p, *each))
                keep_value(p, (*each)->results[i]);
    }
}

static int cost_in(const slice *s, const ir_node *node)
{
    bool has_state = node->kind == IR_LOOP && node->loop->kind != LOOP_MAP;
    return !s->live[node->id] ? 0 : has_state ? COST_OF_KEEPING : ir_node_cost(node);
}

static bool is_fresh_output(const planner *p, const ir_node *value)
{
    ir_node *const *result = p->graph->body->results.at;
    vec_each (argument, p->plan->program->arguments)
        if (argument->role != SCAN_INPUT && *result++ == value && argument->role == SCAN_OUTPUT)
            return true;
    return false;
}

/* Keeping one value may leave what it is made of to one piece, so the others wait until the phases are listed again. */
void keep_if_costly(const slice *s, ir_node *value)
{
    planner *p = s->planner;
    ir_node *loop = ir_statement(value);
    if (p->has_changed || !note_of(p, value)->is_computed || loop == s->own || !ir_encloses(loop->region, s->region)) {
        note_of(p, value)->is_computed = true;
        return;
    }
    int64_t cost = cost_in(s, loop);
    for (const ir_node *node = ir_first(ir_body(loop)); node; node = ir_next(ir_body(loop), node))
        cost += cost_in(s, node);
    if ((cost >= COST_OF_KEEPING || is_fresh_output(p, value)) &&
        home_within(p, loop->region, NULL).leading + value->rank <= SCAN_MAX_RANK)
        keep_value(p, value);
}

/* The pieces that read such a map might compute only a part of it. */
static void keep_if_it_asserts(planner *p, const ir_node *node)
{
    bool is_split = !node->region->owner;
    for (int split = 0; split < MOST_SPLITS; split++)
        is_split = is_split || note_of(p, node)->axes.of[split] >= 0;
    for (int i = 0; is_split && ir_is_loop(node, LOOP_MAP) && ir_asserts(node) && i < node->result_count; i++)
        keep_value(p, node->results[i]);
}

void note_kept_values(planner *p)
{
    for (const ir_node *node = ir_first(p->graph->body); node; node = ir_next(p->graph->body, node)) {
        ir_op op;
        if (is_sweep(p, node)) {
            make_room_for(p, node, arena_format(p->memory, "loop '%s'", node->loop->names[0]));
            if (!batch_of(node) && !is_isolated_reduction(p, node, &op))
                keep_independent_loops(p, ir_body(node));
        }
        keep_if_it_asserts(p, node);
        for (int split = 0; node->kind == IR_LOAD && split < MOST_SPLITS; split++) {
            const reach *read = &note_of(p, node)->reads[split];
            if (!reach_is_near(read) || read->wraps)
                keep_value(p, node->args[0]);
        }
    }
}
