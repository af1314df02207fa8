/* Scans, folds and while loops. Passes become a chain of branches on the index, with the ends marked to be peeled. */
#include "base/limit.h"
#include "builder/builder.h"
#include "ir/print.h"

static bool is_column_loop(const scope *open)
{
    return open->kind == LOOP_SCAN || open->kind == LOOP_FOLD || open->kind == LOOP_WHILE;
}

static void run_column_loop(scan_builder *b, step *self)
{
    if (self->numbers[1].i != SCAN_FORWARD && self->numbers[1].i != SCAN_BACKWARD)
        usage_error("the direction must be SCAN_FORWARD or SCAN_BACKWARD");
    scope *open = open_scope(b, self);
    open->kind = (loop_kind)self->numbers[0].i;
    open->backward = self->numbers[1].i == SCAN_BACKWARD;
    add_generator(b, open, self);
    ir_enter(b->graph, open->outer);
}

scan_value scan_scan(scan_builder *builder, const char *name, scan_range range, scan_direction direction)
{
    return RECORD(builder, run_column_loop, .name = name, .numbers = {{LOOP_SCAN}, {direction}},
                  OPERANDS(range.lo, range.hi));
}

scan_value scan_fold(scan_builder *builder, const char *name, scan_range range, scan_direction direction)
{
    return RECORD(builder, run_column_loop, .name = name, .numbers = {{LOOP_FOLD}, {direction}},
                  OPERANDS(range.lo, range.hi));
}

static void run_while(scan_builder *b, step *self)
{
    scope *open = open_scope(b, self);
    open->kind = LOOP_WHILE;
    generator counter = {.name = self->name, .lo = ir_int(b->graph, 0), .hi = ir_int(b->graph, INT64_MAX)};
    counter.index = ir_open_loop(b->graph, counter.lo, counter.hi);
    counter.body = ir_close(b->graph);
    vec_push(b->memory, open->generators, counter);
}

void scan_while(scan_builder *builder, const char *name)
{
    RECORD(builder, run_while, .name = name);
}

static void add_state(scan_builder *b, scope *open, step *holder, value *initial)
{
    ir_enter(b->graph, open->generators.at[0].body);
    holder->result = value_of(b, ir_add_state(b->graph, initial->node, holder->name), initial->type.untyped);
    holder->result->name = holder->name;
    holder->last_state = NULL;
    holder->numbers[0].i = open->states.count;
    ir_enter(b->graph, open->outer);
    vec_push(b->memory, open->states, ((state){holder, initial}));
}

/* A `for` loop that can end early is a while loop with two more states, and no limit but its bounds. */
enum { LEVEL_STATE, LEFT_STATE, HIDDEN_STATES };

static bool ends_early(const scope *open)
{
    return open->is_for && open->kind == LOOP_WHILE;
}

/* numbers[2] is set once the loop's steps have met a scan_break. */
static void run_for(scan_builder *b, step *self)
{
    b->has_for_loops = true;
    (self->numbers[2].i ? run_while : run_column_loop)(b, self);
    scope *open = current_scope(b);
    open->is_for = true;
    if (!ends_early(open))
        return;
    generator level = generator_of(b, self);
    bool backward = self->numbers[1].i == SCAN_BACKWARD;
    add_state(b, open, COPY_ARRAY(b->memory, (&(step){.name = self->name}), 1),
              value_of(b, backward ? level.hi : level.lo, false));
    add_state(b, open, NEW(b->memory, step), value_of(b, ir_bool(b->graph, false), false));
    level.body = open->generators.at[0].body;
    ir_enter(b->graph, level.body);
    /* Going backward the state is one above the level, so that it never passes an end of i64. */
    ir_node *state = open->states.at[LEVEL_STATE].step->result->node;
    ir_node *above = ir_binary(b->graph, backward ? OP_LT : OP_LE, level.lo, state);
    ir_node *within =
        ir_binary(b->graph, OP_AND, above, ir_binary(b->graph, backward ? OP_LE : OP_LT, state, level.hi));
    open->condition =
        ir_binary(b->graph, OP_AND, within, ir_unary(b->graph, OP_NOT, open->states.at[LEFT_STATE].step->result->node));
    self->result = value_of(b, level.index = ir_offset(b->graph, state, -backward), false);
    vec_push(b->memory, b->indices, level);
    ir_enter(b->graph, open->outer);
}

scan_value scan_for(scan_builder *builder, const char *name, scan_range range, scan_direction direction)
{
    return RECORD(builder, run_for, .name = name, .numbers = {{LOOP_FOLD}, {direction}}, OPERANDS(range.lo, range.hi));
}

static void run_break(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    if (!open->is_for || !open->passes.count || open->leaves)
        usage_error("it belongs once in the body of a loop from scan_for, outside any branch");
    open->leaves = value_of(b, condition_operand(b, self, 0), false);
    open->opener->numbers[2].i |= !ir_is_const(open->leaves->node, false);
    if (!ends_early(open))
        return;
    ir_node *state = open->states.at[LEVEL_STATE].step->result->node;
    int direction = open->opener->numbers[1].i == SCAN_BACKWARD ? -1 : 1;
    open->passes.at[0].next[LEVEL_STATE] = value_of(b, ir_offset(b->graph, state, direction), false);
    open->passes.at[0].next[LEFT_STATE] = open->leaves;
}

void scan_break(scan_builder *builder, scan_value condition)
{
    RECORD(builder, run_break, OPERANDS(condition));
}

static void run_state(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    if (!is_column_loop(open) || open->passes.count)
        usage_error("a state must be added to a scan, fold or while before its first pass");
    value *initial = operand(b, self, 0);
    element_type type = assumed_type(self, initial->type);
    self->refusal = self->operands[0]->refusal;
    initial = value_of(b, node_of(b, convert(b, initial, type)), type.untyped);
    if (initial->node->kind == IR_ARGUMENT && initial->rank)
        initial = value_of(b, own_node_of(b, initial), type.untyped);
    add_state(b, open, self, initial);
}

scan_value scan_state(scan_builder *builder, const char *name, scan_value initial)
{
    return RECORD(builder, run_state, .name = name, OPERANDS(initial));
}

/* Each pass is the taken side of a branch whose other side holds the passes after it. */
static void run_pass(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    pass_kind kind = (pass_kind)self->numbers[0].i,
              before = open->passes.count ? vec_last(open->passes).kind : PASS_PROLOGUE;
    if (!is_column_loop(open) || ((open->kind == LOOP_WHILE || open->is_for) && kind != PASS_BODY))
        usage_error("the open loop or branch has no such pass");
    if (kind == PASS_EPILOGUE ? before == PASS_PROLOGUE : before != PASS_PROLOGUE)
        usage_error("passes come in the order they run: prologues, one body, epilogues");
    if (open->passes.count >= b->nesting_limit)
        limit_exceeded(LIMIT_NESTING);
    if (open->passes.count) {
        ir_close(b->graph);
        ir_open(b->graph);
    } else {
        ir_enter(b->graph, open->generators.at[0].body);
    }
    add_pass(b, open, kind, open->kind == LOOP_WHILE && !open->is_for ? NULL : ir_open(b->graph));
}

void scan_prologue(scan_builder *builder)
{
    RECORD(builder, run_pass, .numbers = {{PASS_PROLOGUE}});
}

void scan_body(scan_builder *builder)
{
    RECORD(builder, run_pass, .numbers = {{PASS_BODY}});
}

void scan_epilogue(scan_builder *builder)
{
    RECORD(builder, run_pass, .numbers = {{PASS_EPILOGUE}});
}

static void run_next(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    const step *held = self->operands[0];
    int64_t which = held && held->run == run_state ? held->numbers[0].i : -1;
    if (which < 0 || which >= open->states.count || open->states.at[which].step != held || !open->passes.count)
        usage_error("its first operand must be a state of the innermost open loop, in one of that loop's passes");
    vec_last(open->passes).next[which] = operand(b, self, 1);
}

void scan_next(scan_value state, scan_value value)
{
    RECORD(NULL, run_next, OPERANDS(state, value));
}

static void run_final(scan_builder *b, step *self)
{
    (void)b;
    self->result = self->operands[0]->last_state;
    if (!self->result)
        usage_error("its operand must be a state of a loop that has ended");
}

scan_value scan_final(scan_value state)
{
    return RECORD(NULL, run_final, OPERANDS(state));
}

static const char *describe_state(scan_builder *b, const step *held)
{
    return held->name ? arena_format(b->memory, "state '%s'", held->name) : "a state";
}

static bool state_types_are_settled(scan_builder *b, scope *open)
{
    bool settled = true;
    for (int i = 0; i < open->states.count; i++) {
        step *held = open->states.at[i].step;
        element_type type = held->result->type;
        vec_each (each, open->passes) {
            each->next[i] = each->next[i] ? each->next[i] : held->result;
            settled = !learn_type(held, type, each->next[i]->type, describe_state(b, held)) && settled;
            type = held->seen;
        }
    }
    return settled;
}

static void add_next_states(scan_builder *b, const scope *open, pass *each)
{
    ir_enter(b->graph, each->region);
    for (int i = 0; i < open->states.count; i++) {
        const step *held = open->states.at[i].step;
        require_same_shape(b, held->result, each->next[i], describe_state(b, held));
        each->next[i] =
            value_of(b, node_of(b, convert(b, each->next[i], held->result->type)), held->result->type.untyped);
        ir_add_result(b->graph, each->region, each->next[i]->node);
    }
}

/* Returns whether each yield is untyped. */
static bool *add_yields(scan_builder *b, scope *open, int *count)
{
    vec_each (each, open->passes)
        if (!each->yields.count)
            each->yields = (values){each->next, open->states.count, open->states.count};
    *count = open->passes.at[0].yields.count;
    if (*count == 0)
        type_error("a scan with no state must yield a value");
    bool *untyped = NEW_ARRAY(b->memory, bool, *count);
    value **column = NEW_ARRAY(b->memory, value *, open->passes.count);
    ir_region **regions = NEW_ARRAY(b->memory, ir_region *, open->passes.count);
    for (int i = 0; i < *count; i++) {
        for (int p = 0; p < open->passes.count; p++) {
            const pass *each = &open->passes.at[p];
            if (each->yields.count != *count)
                type_error("one pass of this scan yields %d values and another %d", *count, each->yields.count);
            if (each->yields.at[i]->rank == SCAN_MAX_RANK)
                type_error("an array can have at most %d axes", SCAN_MAX_RANK);
            column[p] = each->yields.at[i];
            regions[p] = each->region;
        }
        untyped[i] = merge_results(b, open->passes.count, column, regions, true, "what this scan yields").untyped;
    }
    return untyped;
}

/* Whether the index is in one of the first `count` passes. */
static ir_node *in_early_passes(ir_graph *g, const scope *open, const ir_loop *loop, int count)
{
    const generator *level = &open->generators.at[0];
    bool from_start = count <= loop->peeled[0];
    int distance = from_start ? count : open->passes.count - count;
    ir_node *edge =
        from_start != open->backward ? ir_offset(g, level->lo, distance) : ir_offset(g, level->hi, -distance);
    return ir_binary(g, open->backward ? OP_GE : OP_LT, level->index, edge);
}

static void chain_passes(scan_builder *b, const scope *open, const ir_loop *loop)
{
    ir_graph *g = b->graph;
    ir_region *later = NULL;
    for (int p = open->passes.count - 1; p >= 0; p--) {
        ir_region *taken = open->passes.at[p].region;
        ir_enter(g, taken->parent);
        ir_node *condition = later ? in_early_passes(g, open, loop, p + 1) : ir_bool(g, true);
        /* The last pass is both sides of a branch that is always taken, which the first copy of the graph removes. */
        ir_node **results = ir_add_if(g, condition, taken, later ? later : taken);
        later = taken->parent;
        for (int i = 0; i < taken->results.count; i++)
            ir_add_result(g, later, results[i]);
    }
}

static void end_while_body(scan_builder *b, const scope *open)
{
    ir_graph *g = b->graph;
    ir_region *body = open->generators.at[0].body, *goes_on = open->passes.at[0].region;
    ir_enter(g, body);
    ir_open(g);
    ir_node **results =
        ir_add_if(g, open->condition, goes_on, ir_close_with(g, body->params.at + 1, open->states.count));
    for (int i = 0; i < open->states.count; i++)
        ir_add_result(g, body, results[i]);
    ir_add_result(g, body, open->condition);
}

static void require_levels(scan_builder *b, const generator *level, int shortest)
{
    ir_graph *g = b->graph;
    ir_node *count = ir_extent(g, level->lo, level->hi), *needed = ir_int(g, shortest);
    require_within(b, FAULT_SHORT_COLUMN, arena_format(b->memory, "'%s'", level->name ? level->name : "scan"), -1,
                   count, needed, needed, ir_binary(g, OP_LT, count, needed));
}

bool close_column_loop(scan_builder *b, scope *open, step *self)
{
    const generator *level = &open->generators.at[0];
    if (!open->passes.count || vec_last(open->passes).kind == PASS_PROLOGUE)
        usage_error("a %s needs a body", ir_loop_kind_name(open->kind));
    if (open->kind == LOOP_WHILE && !open->condition)
        usage_error("a while needs its condition, given to scan_where");
    if (!state_types_are_settled(b, open) || (open->is_for && open->opener->numbers[2].i && !ends_early(open)))
        return false;
    ir_loop loop = {.kind = open->kind,
                    .dims = 1,
                    .states = open->states.count,
                    .backward = open->backward,
                    .names = {level->name},
                    .shifts = {ends_early(open) && open->opener->numbers[1].i == SCAN_BACKWARD},
                    .marks.projected = open->is_for};
    vec_each (each, open->passes) {
        loop.peeled[each->kind == PASS_EPILOGUE] += each->kind != PASS_BODY;
        add_next_states(b, open, each);
    }
    warn_if_state_overflows(b, open);
    loop.shortest = open->passes.count - 1;
    bool *untyped = open->kind == LOOP_SCAN ? add_yields(b, open, &loop.yields) : NULL;
    if (open->kind == LOOP_WHILE)
        end_while_body(b, open);
    else
        chain_passes(b, open, &loop);
    ir_enter(b->graph, open->outer);
    if (loop.shortest)
        require_levels(b, level, loop.shortest);
    ir_nodes args = {0};
    vec_push(b->memory, args, level->lo);
    vec_push(b->memory, args, level->hi);
    vec_each (each, open->states)
        vec_push(b->memory, args, each->initial->node);
    ir_node **results = ir_add_loop(b->graph, &loop, args.at, level->body)->results;
    vec_each (each, open->states) {
        each->step->last_state = value_of(b, *results++, each->initial->type.untyped);
        if (!untyped && (!ends_early(open) || each >= open->states.at + HIDDEN_STATES))
            vec_push(b->memory, self->results, each->step->last_state);
    }
    for (int i = 0; untyped && i < loop.yields; i++)
        vec_push(b->memory, self->results, value_of(b, results[i], untyped[i]));
    return true;
}
