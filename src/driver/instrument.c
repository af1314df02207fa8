/* Checking mode's programs: copies with tests on the operations that can make a NaN or an infinity.
 *
 * An operation counts where the program has it, with two exceptions. One that is known at the start of a call has been
 * hoisted out of its branches, and one that only feeds a side of a select is as harmless as an untaken branch. These
 * are deferred: they are tested where they are used, under the conditions that lead there. */
#include "driver/watch.h"
#include "ir/clone.h"

#include <stdlib.h>

enum { LONGEST_RECURRENCE = 4 };

/* An old operation, and where it counts. */
typedef struct suspect {
    const ir_node *node;
    ir_node *when;
} suspect;

/* What a region has yet to test. Each node may be NULL. */
typedef struct pending_tests {
    ir_node *sums[2]; /* of f32 and of f64 */
    ir_node *fails;
    VEC(suspect) suspects; /* the exact stage tests each where a sum is not finite */
} pending_tests;

typedef struct instrumenter {
    ir_cloner cloner;
    check_stage stage;
    arena *lasting;
    const ir_use_list *uses;
    pending_tests pending;

    /* By id. */
    bool *is_deferred;
    bool *leads_to_risk;       /* it is deferred, and it or a deferred operand is to be tested */
    bool *is_covered;          /* if it is not finite, neither is something else that the screen tests */
    ir_node **demand;          /* where the use that is being copied takes it */
    const ir_region **done_in; /* the new region in which it has been tested whatever the conditions */
} instrumenter;

enum { HARMLESS = -1 };

/* A bit for each operand that gives a result which is not finite whenever it is not finite itself; or HARMLESS if the
 * node is finite whenever its operands are. */
static int propagated(const ir_node *node)
{
    if (node->kind == IR_CAST)
        return node->dtype == SCAN_F32 && node->args[0]->dtype == SCAN_F64 ? 1 : HARMLESS;
    if (node->kind != IR_OP || !dtype_is_float(node->dtype))
        return HARMLESS;
    switch (node->op) {
    case OP_FMA: return 7;
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_HYPOT: return 3;
    case OP_DIV:
    case OP_FMOD:
    case OP_SQRT:
    case OP_LOG:
    case OP_LOG2:
    case OP_LOG10:
    case OP_LOG1P:
    case OP_ASIN:
    case OP_ACOS:
    case OP_SINH:
    case OP_COSH: return 1;
    case OP_EXP:
    case OP_EXP2:
    case OP_EXPM1:
    case OP_POW:
    case OP_GAMMA: return 0;
    default: return HARMLESS;
    }
}

static bool propagates(const ir_node *user, const ir_node *value)
{
    for (int i = 0; propagated(user) != HARMLESS && i < user->count; i++)
        if (user->args[i] == value && propagated(user) >> i & 1)
            return true;
    return false;
}

static bool accumulates(const ir_node *next, const ir_node *state, int depth)
{
    for (int i = 0; next->region == state->region && depth < LONGEST_RECURRENCE && i < next->count; i++)
        if (propagates(next, next->args[i]) && (next->args[i] == state || accumulates(next->args[i], state, depth + 1)))
            return true;
    return false;
}

/* Such a state never becomes finite again, so it is tested after its loop. */
static bool is_accumulator(const ir_node *loop, int state)
{
    return accumulates(ir_body(loop)->results.at[state], ir_state(loop, state), 0);
}

static void classify(instrumenter *in, const ir_region *region)
{
    for (int position = region->nodes.count - 1; position >= 0; position--) {
        const ir_node *node = region->nodes.at[position];
        for (int side = 0; side < ir_region_count(node); side++)
            classify(in, node->regions[side]);
        for (int i = 0; in->stage == STAGE_SCREEN && node->kind == IR_LOOP && i < node->loop->states; i++)
            in->is_covered[ir_body(node)->results.at[i]->id] |= is_accumulator(node, i);
        bool is_deferred = ir_is_pure(node);
        vec_each (use, in->uses[node->id]) {
            const ir_node *user = use->region == region ? use->user : NULL;
            is_deferred = is_deferred && user &&
                          (in->is_deferred[user->id] || (ir_is_op(user, OP_SELECT) && user->args[0] != node));
            in->is_covered[node->id] |=
                user && propagates(user, node) && (!in->is_deferred[user->id] || in->uses[node->id].count == 1);
        }
        in->is_deferred[node->id] = is_deferred || (ir_is_pure(node) && ir_is_invariant(node));
    }
}

static void note_risk(ir_node *node, void *context)
{
    instrumenter *in = context;
    bool leads = propagated(node) != HARMLESS;
    for (int i = 0; i < node->count; i++)
        leads = leads || in->leads_to_risk[node->args[i]->id];
    in->leads_to_risk[node->id] = leads && in->is_deferred[node->id];
}

/* ---- The tests ---- */

static ir_node *joined(ir_graph *g, ir_op op, ir_node *so_far, ir_node *more)
{
    return so_far ? ir_binary(g, op, so_far, more) : more;
}

static ir_node *is_not_finite(ir_graph *g, ir_node *value)
{
    return ir_unary(g, OP_NOT, ir_unary(g, OP_ISFINITE, value));
}

static void add_to_sum(instrumenter *in, ir_node *value)
{
    ir_node **sum = &in->pending.sums[value->dtype == SCAN_F64];
    *sum = joined(in->cloner.to, OP_ADD, *sum, value);
}

static ir_node *is_at_fault(const instrumenter *in, const ir_node *node, ir_node *when)
{
    ir_graph *g = in->cloner.to;
    ir_node *fails = is_not_finite(g, ir_image(&in->cloner, node));
    for (int i = 0; i < node->count; i++)
        fails = ir_binary(g, OP_AND, fails, ir_unary(g, OP_ISFINITE, ir_image(&in->cloner, node->args[i])));
    return ir_binary(g, OP_AND, fails, when);
}

/* The last stage says what has happened, so these checks need no words. */
static void flush_tests(instrumenter *in)
{
    static const ir_site any_site = {.number = -1, .kind = FAULT_ASSERTION, .subject = ""};
    ir_graph *g = in->cloner.to;
    ir_node *fails = NULL;
    for (int i = 0; i < 2; i++)
        fails = in->pending.sums[i] ? joined(g, OP_OR, fails, is_not_finite(g, in->pending.sums[i])) : fails;
    if (fails && in->pending.suspects.count) {
        ir_node *any = NULL;
        ir_open(g);
        vec_each (each, in->pending.suspects)
            any = joined(g, OP_OR, any, is_at_fault(in, each->node, each->when));
        fails = ir_close_if(g, fails, &any, (ir_node *[]){ir_bool(g, false)}, 1)[0];
    }
    if (in->pending.fails)
        fails = joined(g, OP_OR, fails, in->pending.fails);
    if (fails)
        ir_assert(g, &any_site, fails, (ir_node *[CHECK_INDICES]){0});
    in->pending = (pending_tests){0};
}

/* A `for` loop that can end early is a while loop whose first state is its index. */
static void list_indices(instrumenter *in, const ir_region *region, ir_site *site, ir_node **indices)
{
    const ir_node *loop = region->owner;
    if (loop)
        list_indices(in, region->parent, site, indices);
    for (int dim = 0; loop && loop->kind == IR_LOOP && dim < loop->loop->dims && site->index_count < CHECK_MOST_INDICES;
         dim++) {
        const char *name = site->index_names[site->index_count] = loop->loop->names[dim];
        bool is_state = ir_is_loop(loop, LOOP_WHILE) && loop->loop->states && ir_state(loop, 0)->name == name &&
                        ir_state(loop, 0)->dtype == SCAN_I64 && !ir_state(loop, 0)->rank;
        ir_node *index = ir_image(&in->cloner, is_state ? ir_state(loop, 0) : ir_index(loop, dim));
        indices[site->index_count++] = ir_offset(in->cloner.to, index, -loop->loop->shifts[dim]);
    }
}

static void add_report(instrumenter *in, const ir_node *node, ir_node *fails, const ir_region *place)
{
    ir_node *operands[CHECK_MOST_OPERANDS];
    scan_dtype *types = NEW_ARRAY(in->lasting, scan_dtype, node->count + 1);
    ir_site *site = NEW(in->lasting, ir_site);
    *site = (ir_site){.number = -1,
                      .kind = FAULT_NOT_FINITE,
                      .subject = node->kind == IR_CAST ? "f32" : op_table[node->op].spelling,
                      .origin = node->origin,
                      .shown_count = node->count + 1,
                      .shown_types = types};
    list_indices(in, place, site, operands + CHECK_INDICES);
    for (int i = 0; i <= node->count; i++) {
        const ir_node *shown = i < node->count ? node->args[i] : node;
        operands[CHECK_INDICES + site->index_count + i] = ir_image(&in->cloner, shown);
        types[i] = shown->dtype;
    }
    ir_assert(in->cloner.to, site, fails, operands);
}

/* `place` is the old region that is being copied. */
static void test(instrumenter *in, const ir_node *node, ir_node *when, const ir_region *place)
{
    ir_graph *g = in->cloner.to;
    if (in->stage == STAGE_LOCATE) {
        add_report(in, node, is_at_fault(in, node, when), place);
    } else if (ir_is_invariant(node)) {
        in->pending.fails = joined(g, OP_OR, in->pending.fails, is_at_fault(in, node, when));
    } else {
        if (!in->is_covered[node->id])
            add_to_sum(in, ir_select(g, when, ir_image(&in->cloner, node), ir_float(g, node->dtype, 0)));
        if (in->stage == STAGE_EXACT)
            vec_push(in->cloner.scratch, in->pending.suspects, ((suspect){node, when}));
    }
}

/* ---- Deferred operations ---- */

static bool is_untested(const instrumenter *in, const ir_node *node)
{
    const ir_region *done = in->done_in[node->id];
    return in->leads_to_risk[node->id] && !(done && ir_encloses(done, in->cloner.to->current));
}

static void collect(instrumenter *in, ir_nodes *found, ir_node *node)
{
    if (!is_untested(in, node) || in->demand[node->id])
        return;
    in->demand[node->id] = ir_bool(in->cloner.to, false);
    vec_push(in->cloner.scratch, *found, node);
}

static int by_id(const void *a, const void *b)
{
    return (*(ir_node *const *)a)->id - (*(ir_node *const *)b)->id;
}

/* Where `user` takes an operand, if it is evaluated where `when` holds. */
static ir_node *demand_on(const instrumenter *in, const ir_node *user, int operand, ir_node *when)
{
    if (!ir_is_op(user, OP_SELECT) || operand == 0)
        return when;
    ir_node *condition = ir_image(&in->cloner, user->args[0]);
    return ir_binary(in->cloner.to, OP_AND, when,
                     operand == 1 ? condition : ir_unary(in->cloner.to, OP_NOT, condition));
}

/* Tests the deferred operations that `value` is made of, in the order in which they were made. */
static void test_deferred(instrumenter *in, ir_node *value, ir_node *when, const ir_region *place)
{
    ir_graph *g = in->cloner.to;
    ir_nodes found = {0};
    collect(in, &found, value);
    for (int at = 0; at < found.count; at++)
        for (int i = 0; i < found.at[at]->count; i++)
            collect(in, &found, found.at[at]->args[i]);
    if (!found.count)
        return;
    qsort(found.at, (size_t)found.count, sizeof *found.at, by_id);
    in->demand[value->id] = when;
    for (int at = found.count - 1; at >= 0; at--) {
        const ir_node *user = found.at[at];
        for (int i = 0; i < user->count; i++) {
            ir_node **demand = &in->demand[user->args[i]->id];
            if (*demand)
                *demand = ir_binary(g, OP_OR, *demand, demand_on(in, user, i, in->demand[user->id]));
        }
    }
    vec_each (each, found) {
        if (propagated(*each) != HARMLESS)
            test(in, *each, in->demand[(*each)->id], place);
        if (ir_is_const(in->demand[(*each)->id], true))
            in->done_in[(*each)->id] = g->current;
        in->demand[(*each)->id] = NULL;
    }
}

/* Where a side of a branch, or the body of a loop, runs. */
static ir_node *is_entered(const instrumenter *in, const ir_node *node, int side)
{
    ir_graph *g = in->cloner.to;
    ir_node **args = ir_images(&in->cloner, node->args, node->count), *runs = ir_bool(g, true);
    if (node->kind == IR_IF)
        return side ? ir_unary(g, OP_NOT, args[0]) : args[0];
    for (int dim = 0; dim < node->loop->dims; dim++, args += 2)
        runs = ir_binary(g, OP_AND, runs, ir_binary(g, OP_LT, args[0], args[1]));
    return runs;
}

static void test_operands(instrumenter *in, const ir_node *node)
{
    for (int i = 0; i < node->count; i++)
        if (is_untested(in, node->args[i]))
            test_deferred(in, node->args[i], demand_on(in, node, i, ir_bool(in->cloner.to, true)), node->region);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (result, node->regions[side]->results)
            if (is_untested(in, *result))
                test_deferred(in, *result, is_entered(in, node, side), node->region);
}

/* ---- The copy ---- */

static bool ends_region(const instrumenter *in, const ir_node *node)
{
    int next = node->position + 1;
    while (next < node->region->nodes.count && !in->cloner.live[node->region->nodes.at[next]->id])
        next++;
    return next == node->region->nodes.count;
}

static void copy_statement(instrumenter *in, ir_node *node)
{
    pending_tests outer = in->pending;
    in->pending = (pending_tests){0};
    ir_clone_plainly(&in->cloner, node);
    in->pending = outer;
    for (int i = 0; in->stage == STAGE_SCREEN && node->kind == IR_LOOP && i < node->loop->states; i++)
        if (in->cloner.live[node->results[i]->id] && is_accumulator(node, i))
            add_to_sum(in, ir_image(&in->cloner, node->results[i]));
}

static bool instrument_node(ir_cloner *cloner, ir_node *node)
{
    instrumenter *in = (instrumenter *)cloner;
    if (in->is_deferred[node->id])
        return false;
    bool is_last = ends_region(in, node);
    test_operands(in, node);
    if (is_last && ir_region_count(node)) /* the branches on a loop's level stay the last thing in its body */
        flush_tests(in);
    if (node->kind == IR_CHECK && node->site->kind == FAULT_PRINT && in->stage != STAGE_LOCATE)
        in->pending.fails = ir_bool(cloner->to, true);
    else
        copy_statement(in, node);
    if (propagated(node) != HARMLESS)
        test(in, node, ir_bool(cloner->to, true), node->region);
    if (is_last)
        flush_tests(in);
    return true;
}

scan_program *instrument(arena *memory, const scan_program *program, check_stage stage)
{
    ir_graph marked = *(program->written ? program->written : program->graph);
    marked.has_only_values = true;
    const ir_graph *from = ir_simplified(memory, &marked);
    scan_program *made = program_derived_from(memory, program);
    instrumenter in = {.cloner.hook = instrument_node,
                       .stage = stage,
                       .lasting = made->memory,
                       .uses = ir_find_uses(memory, from),
                       .is_deferred = NEW_ARRAY(memory, bool, from->node_count),
                       .leads_to_risk = NEW_ARRAY(memory, bool, from->node_count),
                       .is_covered = NEW_ARRAY(memory, bool, from->node_count),
                       .demand = NEW_ARRAY(memory, ir_node *, from->node_count),
                       .done_in = NEW_ARRAY(memory, const ir_region *, from->node_count)};
    classify(&in, from->body);
    classify(&in, from->top);
    ir_visit(from->top, note_risk, &in);
    ir_visit(from->body, note_risk, &in);
    ir_clone_begin(&in.cloner, memory, from, false);
    ir_graph *g = in.cloner.to;
    ir_clone_nodes(&in.cloner, from->body);
    vec_each (result, from->body->results) {
        test_deferred(&in, *result, ir_bool(g, true), from->body);
        ir_add_result(g, g->body, ir_image(&in.cloner, *result));
    }
    flush_tests(&in);
    made->prints = stage == STAGE_LOCATE;
    program_finish(memory, made, g);
    arena_detach(made->memory);
    return made;
}
