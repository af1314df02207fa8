/* Global value numbering. The constructors share a value only with an equal one that is in scope. This also finds equal
 * states and yields, as two fused solves with one matrix have; equal results of two branches; what two branches on one
 * condition both compute; and what a branch computes that is computed after it anyway. */
#include "ir/clone.h"
#include "rewrite/rules/rules.h"

enum { MOST_ROUNDS = 4, DEEPEST_MOVED = 4, FURTHEST_LOOK_AHEAD = 400 };

typedef struct numbering {
    ir_cloner cloner;
    arena *memory;
    const ir_region *within;
    table known;
    int *numbers, count; /* by id; 0 until it is known */
    ir_node **available; /* by number: an image */
    int *seen_in;        /* by number: the last branch that was found to compute it */
    bool *moved;         /* by id: it has been copied ahead of a branch */
    bool *joined;        /* by id: a branch has become part of an earlier one, or a loop's equal states one */
    bool changed;
} numbering;

static int number_of(numbering *n, const ir_node *node)
{
    return n->numbers[node->id] ? n->numbers[node->id] : (n->numbers[node->id] = ++n->count);
}

static int number_for(numbering *n, const int64_t *key, int length)
{
    int **number = (int **)table_place(&n->known, key, (size_t)length * sizeof *key);
    n->count += !*number;
    if (!*number)
        *number = COPY_ARRAY(n->memory, &n->count, 1);
    return **number;
}

static bool has_shape_of_a_value(const ir_node *node)
{
    return (ir_is_pure(node) || node->kind == IR_LOAD) && !node->rank;
}

static void number_region(numbering *n, const ir_region *region);

/* States that start equal are taken to stay so, until their next values differ. Says whether any class has split. */
static bool split_states(numbering *n, const ir_node *loop, int round)
{
    int states = loop->loop->states, before = 0, *next = NEW_ARRAY(n->memory, int, states), first = n->count;
    table classes = {.memory = n->memory};
    for (int i = 0; i < states; i++) {
        int own = round ? number_of(n, ir_state(loop, i)) : 0;
        before += table_add(&classes, &own, sizeof own);
        int given = round == MOST_ROUNDS || ir_state(loop, i)->rank
                        ? -i - 1
                        : number_of(n, round ? ir_body(loop)->results.at[i] : ir_initial(loop, i));
        next[i] = number_for(n, (int64_t[]){IR_PARAM, loop->id, round, own, given}, 5);
    }
    if (round && n->count - first == before)
        return false;
    for (int i = 0; i < states; i++)
        n->numbers[ir_state(loop, i)->id] = next[i];
    return true;
}

/* Only innermost loops get several rounds, so that the work does not grow with the depth. */
static void number_loop(numbering *n, const ir_node *loop)
{
    int round = ir_region_has(ir_body(loop), IR_LOOP) ? MOST_ROUNDS : 0;
    for (; round <= MOST_ROUNDS && (split_states(n, loop, round) || round == MOST_ROUNDS); round++) {
        for (const ir_node *node = ir_first(ir_body(loop)); node; node = ir_next(ir_body(loop), node))
            n->numbers[node->id] = 0;
        number_region(n, ir_body(loop));
    }
    for (int i = 0; i < loop->result_count; i++) {
        bool is_state = i < loop->loop->states;
        int given = number_of(n, is_state ? ir_state(loop, i) : ir_body(loop)->results.at[i]);
        n->numbers[loop->results[i]->id] = number_for(n, (int64_t[]){IR_LOOP, loop->id, is_state, given}, 4);
    }
}

static void number_region(numbering *n, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        int64_t key[4 + 2 * AFFINE_MOST_TERMS + SCAN_MAX_RANK] = {node->kind, node->op, node->dtype, node->value.i};
        int length = 4;
        for (int i = 0; has_shape_of_a_value(node) && i < node->count; i++) {
            key[length++] = number_of(n, node->args[i]);
            if (node->kind == IR_AFFINE)
                key[length++] = node->coefficients[i];
        }
        if (has_shape_of_a_value(node))
            n->numbers[node->id] = number_for(n, key, length);
        if (node->kind == IR_LOOP)
            number_loop(n, node);
        for (int side = 0; node->kind == IR_IF && side < 2; side++)
            number_region(n, node->regions[side]);
        for (int i = 0; node->kind == IR_IF && i < node->result_count; i++) {
            key[1] = number_of(n, node->args[0]);
            for (int side = 0; side < 2; side++)
                key[2 + side] = number_of(n, node->regions[side]->results.at[i]);
            n->numbers[node->results[i]->id] = node->results[i]->rank ? ++n->count : number_for(n, key, 4);
        }
    }
}

static void share_value(numbering *n, const ir_node *value)
{
    ir_cloner *c = &n->cloner;
    ir_node **known = &n->available[n->numbers[value->id]];
    if (!n->numbers[value->id] || !c->live[value->id])
        return;
    if (*known && ir_encloses((*known)->region, c->to->current)) {
        n->changed = n->changed || *known != ir_image(c, value);
        c->image[value->id] = *known;
    } else {
        *known = ir_image(c, value);
    }
}

static bool precedes(const numbering *n, const ir_node *node, const ir_node *branch)
{
    return !node || node->region != branch->region || node->position < branch->position || n->moved[node->id];
}

/* Partial redundancy elimination. */
static void move_ahead_of(numbering *n, const ir_node *branch)
{
    for (int side = 0; side < 2; side++)
        for (const ir_node *node = ir_first(branch->regions[side]); node; node = ir_next(branch->regions[side], node))
            n->seen_in[n->numbers[node->id]] = branch->id;
    const ir_nodes *nodes = &branch->region->nodes;
    for (int at = branch->position + 1; at < nodes->count && at < branch->position + FURTHEST_LOOK_AHEAD; at++) {
        ir_node *node = nodes->at[at];
        bool moves = has_shape_of_a_value(node) && n->cloner.live[node->id] && !n->moved[node->id] &&
                     n->seen_in[n->numbers[node->id]] == branch->id && precedes(n, node->guard, branch);
        for (int i = 0; moves && i < node->count; i++)
            moves = precedes(n, node->args[i], branch);
        if (moves) {
            ir_clone_plainly(&n->cloner, node);
            n->changed = n->moved[node->id] = true;
        }
    }
}

/* Whether a value that comes after the branch could be computed ahead of it. With `moves`, it is. */
static bool is_ready(numbering *n, ir_node *value, const ir_node *branch, int depth, bool moves)
{
    if (precedes(n, value->kind == IR_RESULT ? value->args[0] : value, branch))
        return true;
    bool ready = depth > 0 && has_shape_of_a_value(value) && precedes(n, value->guard, branch);
    for (int i = 0; ready && i < value->count; i++)
        ready = is_ready(n, value->args[i], branch, depth - 1, moves);
    if (ready && moves) {
        ir_clone_plainly(&n->cloner, value);
        n->moved[value->id] = true;
    }
    return ready;
}

static bool has_its_operands(numbering *n, const ir_node *user, const ir_node *branch, bool moves)
{
    bool ready =
        user->kind != IR_LOOP && !ir_has_trait(user, EFFECT) && !user->rank && precedes(n, user->guard, branch);
    for (int i = 0; ready && i < user->count; i++)
        ready = is_ready(n, user->args[i], branch, DEEPEST_MOVED, moves);
    for (int side = 0; ready && side < ir_region_count(user); side++) {
        vec_each (each, user->regions[side]->nodes)
            ready = ready && (!n->cloner.live[(*each)->id] || has_its_operands(n, *each, branch, moves));
        for (int i = 0; ready && i < user->result_count; i++)
            ready = !n->cloner.live[user->results[i]->id] ||
                    (!user->results[i]->rank &&
                     is_ready(n, user->regions[side]->results.at[i], branch, DEEPEST_MOVED, moves));
    }
    return ready;
}

/* Copies a branch as one with the later ones on its condition, so that their sides share values. */
static void join_branches(numbering *n, ir_node *branch)
{
    ir_cloner *c = &n->cloner;
    const ir_nodes *nodes = &branch->region->nodes;
    ir_nodes members = {0};
    vec_push(n->memory, members, branch);
    for (int at = branch->position + 1; at < nodes->count && at < branch->position + FURTHEST_LOOK_AHEAD; at++) {
        ir_node *other = nodes->at[at];
        if (other->kind == IR_IF && other->args[0] == branch->args[0] && c->live[other->id] && !n->joined[other->id] &&
            !ir_is_loop_test(other) && has_its_operands(n, other, branch, false)) {
            n->changed = n->joined[other->id] = has_its_operands(n, other, branch, true);
            vec_push(n->memory, members, other);
        }
    }
    if (members.count == 1) {
        ir_clone_plainly(c, branch);
        return;
    }
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(c->to);
        vec_each (member, members) {
            ir_clone_nodes(c, (*member)->regions[side]);
            for (int i = 0; i < (*member)->result_count; i++)
                if (c->live[(*member)->results[i]->id])
                    ir_add_result(c->to, c->to->current, ir_image(c, (*member)->regions[side]->results.at[i]));
        }
        sides[side] = ir_close(c->to);
    }
    ir_node **results = ir_add_if(c->to, ir_image(c, branch->args[0]), sides[0], sides[1]);
    vec_each (member, members)
        for (int i = 0; i < (*member)->result_count; i++)
            if (c->live[(*member)->results[i]->id])
                ir_set_image(c, (*member)->results[i], *results++);
}

static bool share_node(ir_cloner *c, ir_node *node)
{
    numbering *n = (numbering *)c;
    if (!ir_encloses(n->within, node->region))
        return false;
    const ir_node *owner = node->region->owner;
    if (owner && owner->kind == IR_LOOP && !n->joined[owner->id]) {
        for (int i = 0; i < owner->loop->states; i++)
            share_value(n, ir_state(owner, i));
        n->joined[owner->id] = true;
    }
    if (node->kind != IR_IF) {
        ir_clone_plainly(c, node);
    } else if (!n->joined[node->id]) {
        move_ahead_of(n, node);
        join_branches(n, node);
    }
    for (int i = 0; i < node->result_count; i++)
        share_value(n, node->results[i]);
    return true;
}

static bool cse(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    const ir_graph *graph = rw->now->graph;
    const ir_node *loop = rw->now->by_identity[where->loop];
    arena *memory = arena_new(rw->memory);
    numbering n = {.cloner.hook = share_node, memory, loop ? ir_body(loop) : graph->body, {.memory = memory}};
    n.numbers = NEW_ARRAY(memory, int, graph->node_count);
    n.moved = NEW_ARRAY(memory, bool, graph->node_count);
    n.joined = NEW_ARRAY(memory, bool, graph->node_count);
    number_region(&n, graph->body);
    n.available = NEW_ARRAY(memory, ir_node *, n.count + 1);
    n.seen_in = NEW_ARRAY(memory, int, n.count + 1);
    ir_clone_begin(&n.cloner, rw->memory, graph, false);
    ir_graph *shared = ir_clone_finish(&n.cloner);
    arena_free(memory);
    if (!n.changed) {
        ir_graph_free(shared);
        return decline(rw, "it computes no value twice");
    }
    rewriter_replace(rw, shared);
    if (position_exists(rw, *where))
        project_within(rw, rw->now->by_identity[where->loop]);
    return true;
}

const rule cse_rule = {
    "cse", "", "cse", "Compute equal values, states and yields once", REACH_PROGRAM, .apply = cse, .gives_way = true};
