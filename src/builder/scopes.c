/* What all loops and branches share, and the two that carry no state: maps and branches. */
#include "base/limit.h"
#include "builder/builder.h"
#include "ir/print.h"

#include <inttypes.h>

scope *open_scope(scan_builder *b, step *opener)
{
    if (b->scopes.count >= b->nesting_limit || b->graph->current->depth > 4 * b->nesting_limit)
        limit_exceeded(LIMIT_NESTING);
    scope *open = NEW(b->memory, scope);
    open->opener = opener;
    open->outer = b->graph->current;
    open->outer_indices = b->indices.count;
    vec_push(b->memory, b->scopes, open);
    return open;
}

scope *current_scope(scan_builder *b)
{
    if (!b->scopes.count)
        usage_error("no loop or branch is open");
    return vec_last(b->scopes);
}

generator generator_of(scan_builder *b, const step *self)
{
    generator made = {.name = self->name, .lo = index_operand(b, self, 0, "a bound")};
    made.hi = index_operand(b, self, 1, "a bound");
    note_loop_bound(b, made.lo);
    note_loop_bound(b, made.hi);
    warn_if_empty(b, "range", made.lo, made.hi, (const step *const *)self->operands,
                  self->numbers[1].i == SCAN_BACKWARD);
    return made;
}

generator *add_generator(scan_builder *b, scope *open, step *self)
{
    generator added = generator_of(b, self);
    if (open->kind != LOOP_FOLD && open->kind != LOOP_REDUCE &&
        !(ir_is_invariant(added.lo) && ir_is_invariant(added.hi)))
        type_error("the range of a %s can depend only on sizes, integer scalar inputs and constants; a 'for' loop can "
                   "have any bounds, and store into an array that starts as zeros(n)",
                   ir_loop_kind_name(open->kind));
    if (b->graph->current->depth > 4 * b->nesting_limit)
        limit_exceeded(LIMIT_NESTING);
    added.body = ir_open(b->graph);
    added.index = ir_add_index(b->graph, added.lo, added.hi);
    added.index->name = self->name;
    self->result = value_of(b, added.index, false);
    vec_push(b->memory, b->indices, added);
    vec_push(b->memory, open->generators, added);
    return &vec_last(open->generators);
}

pass *add_pass(scan_builder *b, scope *open, pass_kind kind, ir_region *region)
{
    vec_push(b->memory, open->passes,
             ((pass){.kind = kind, .region = region, .next = NEW_ARRAY(b->memory, value *, open->states.count)}));
    return &vec_last(open->passes);
}

element_type merge_results(scan_builder *b, int count, value *const *each, ir_region *const *regions, bool owned,
                           const char *what)
{
    element_type type = each[0]->type;
    for (int i = 1; i < count; i++)
        type = common_type(type, each[i]->type, what);
    ir_region *here = b->graph->current;
    for (int i = 0; i < count; i++) {
        ir_enter(b->graph, regions[i]);
        require_same_shape(b, each[0], each[i], what);
        ir_add_result(b->graph, regions[i], (owned ? own_node_of : node_of)(b, convert(b, each[i], type)));
    }
    ir_enter(b->graph, here);
    return type;
}

element_type assumed_type(const step *holder, element_type initial)
{
    return holder->has_seen && initial.untyped && (!holder->seen.untyped || holder->seen.dtype == SCAN_F64)
               ? holder->seen
               : initial;
}

bool learn_type(step *holder, element_type assumed, element_type given, const char *what)
{
    bool any_type_will_do = holder->refusal && assumed.untyped && given.dtype == SCAN_BOOL;
    element_type type = any_type_will_do ? given : common_type(assumed, given, what);
    holder->seen = type;
    holder->has_seen = true;
    return type.dtype != assumed.dtype || type.untyped != assumed.untyped;
}

static void run_map(scan_builder *b, step *self)
{
    scope *open = open_scope(b, self);
    open->kind = LOOP_MAP;
    add_generator(b, open, self);
}

scan_value scan_map(scan_builder *builder, const char *name, scan_range range)
{
    return RECORD(builder, run_map, .name = name, OPERANDS(range.lo, range.hi));
}

static void close_map(scan_builder *b, scope *open, step *self)
{
    if (!open->passes.count)
        usage_error("a map needs a scan_yield");
    const values *yields = &open->passes.at[0].yields;
    ir_node **results = NEW_ARRAY(b->memory, ir_node *, yields->count);
    for (int i = 0; i < yields->count; i++) {
        if (yields->at[i]->rank + open->generators.count > SCAN_MAX_RANK)
            type_error("an array can have at most %d axes", SCAN_MAX_RANK);
        results[i] = own_node_of(b, yields->at[i]);
    }
    for (int level = open->generators.count - 1; level >= 0; level--) {
        const generator *each = &open->generators.at[level];
        ir_loop loop = {.kind = LOOP_MAP, .yields = yields->count, .names = {each->name}};
        results = ir_close_loop(b->graph, loop, (ir_node *[]){each->lo, each->hi}, results);
    }
    for (int i = 0; i < yields->count; i++)
        vec_push(b->memory, self->results, value_of(b, results[i], yields->at[i]->type.untyped));
}

static void run_if(scan_builder *b, step *self)
{
    ir_node *condition = condition_operand(b, self, 0);
    scope *open = open_scope(b, self);
    open->is_branch = true;
    open->condition = condition;
    add_pass(b, open, PASS_BODY, ir_open(b->graph));
}

void scan_if(scan_builder *builder, scan_value condition)
{
    RECORD(builder, run_if, OPERANDS(condition));
}

static void run_else(scan_builder *b, step *self)
{
    (void)self;
    scope *open = current_scope(b);
    if (!open->is_branch || open->passes.count != 1)
        usage_error("no scan_if is waiting for its scan_else");
    ir_close(b->graph);
    add_pass(b, open, PASS_BODY, ir_open(b->graph));
}

void scan_else(scan_builder *builder)
{
    RECORD(builder, run_else);
}

static void close_branch(scan_builder *b, scope *open, step *self)
{
    if (open->passes.count == 1)
        run_else(b, self);
    const pass *taken = &open->passes.at[0], *otherwise = &open->passes.at[1];
    int count = taken->yields.count;
    if (count != otherwise->yields.count)
        type_error("one side of this branch gives %d values and the other %d", count, otherwise->yields.count);
    /* What both sides give, such as a record's other fields, needs no result. */
    bool *untyped = NEW_ARRAY(b->memory, bool, count);
    for (int i = 0; i < count; i++)
        if (taken->yields.at[i] != otherwise->yields.at[i])
            untyped[i] = merge_results(b, 2, (value *[]){taken->yields.at[i], otherwise->yields.at[i]},
                                       (ir_region *[]){taken->region, otherwise->region}, false, "this branch")
                             .untyped;
    ir_close(b->graph);
    ir_node **results = ir_add_if(b->graph, open->condition, taken->region, otherwise->region);
    /* A `break` that a constant switches off must not make its loop one that can end early. */
    const ir_region *chosen = open->passes.at[ir_is_const(open->condition, false)].region;
    results = COPY_ARRAY(b->memory, results, chosen->results.count);
    for (int i = 0; open->condition->kind == IR_CONST && i < chosen->results.count; i++)
        if (chosen->results.at[i]->dtype == SCAN_BOOL && chosen->results.at[i]->kind == IR_CONST)
            results[i] = chosen->results.at[i];
    for (int i = 0; i < count; i++)
        vec_push(b->memory, self->results,
                 taken->yields.at[i] == otherwise->yields.at[i] ? taken->yields.at[i]
                                                                : value_of(b, *results++, untyped[i]));
}

static void run_yield(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    if (open->kind == LOOP_FOLD || open->kind == LOOP_WHILE)
        type_error("a %s keeps only its last state, so it cannot yield; a scan can", ir_loop_kind_name(open->kind));
    if (!open->passes.count && open->kind == LOOP_SCAN)
        usage_error("a scan's pass must begin with scan_prologue, scan_body or scan_epilogue");
    if (!open->passes.count)
        add_pass(b, open, PASS_BODY, b->graph->current);
    vec_push(b->memory, vec_last(open->passes).yields, operand(b, self, 0));
}

void scan_yield(scan_builder *builder, scan_value value)
{
    RECORD(builder, run_yield, OPERANDS(value));
}

static void run_end(scan_builder *b, step *self)
{
    scope *open = current_scope(b);
    bool closed = true;
    self->results.count = 0;
    if (open->is_branch)
        close_branch(b, open, self);
    else if (open->kind == LOOP_MAP)
        close_map(b, open, self);
    else if (open->kind == LOOP_REDUCE || open->kind == LOOP_SCATTER)
        closed = close_reduction(b, open, self);
    else
        closed = close_column_loop(b, open, self);
    b->scopes.count--;
    b->indices.count = open->outer_indices;
    ir_enter(b->graph, open->outer);
    if (!closed) {
        b->next_step = open->opener->number;
        warnings_forget_since(b, open->opener);
    }
    self->result = self->results.count ? self->results.at[0] : NULL;
}

scan_value scan_end(scan_builder *builder)
{
    step *closed = RECORD(builder, run_end);
    return closed && closed->result ? closed : NULL;
}

static void run_result(scan_builder *b, step *self)
{
    const step *closed = self->operands[0];
    int64_t which = self->numbers[0].i;
    self->result = operand(b, self, 0);
    if (which < 0 || (which > 0 && which >= closed->results.count))
        usage_error("there is no result %" PRId64 " among the %d of %s", which,
                    closed->results.count ? closed->results.count : 1, closed->call);
    if (which > 0)
        self->result = closed->results.at[which];
}

scan_value scan_result(scan_value first, int which)
{
    return RECORD(NULL, run_result, .numbers = {{which}}, OPERANDS(first));
}
