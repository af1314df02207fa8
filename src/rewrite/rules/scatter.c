/* Shares a scatter among threads by giving each a part of the destination. A first pass makes every check, and finds
 * the span of the keys in each chunk of iterations. Each part then goes through the chunks that reach it, so every
 * element gets its values in the program's order.
 *
 * Values that are costly to compute come from a map before that, which has threads and lanes wherever the keys fall.
 * Where the order changes no bit, a small destination is instead copied for each block of a tree. */
#include "rewrite/access.h"
#include "rewrite/rules/rules.h"
#include "rewrite/tree.h"

enum {
    STEPS_IN_A_CHUNK = 512,
    MOST_ASKED_PARTS = 1024,
    PART_ALIGNMENT = 16,        /* elements, so that parts seldom share a cache line */
    FEWEST_CHUNKS = 512,        /* that are worth waking threads for */
    CHEAPEST_COSTLY_VALUE = 20, /* any elementary function */
    CHEAPEST_COSTLY_STEP = 30,
    FEWEST_SHARED_ELEMENTS = 4096, /* for such a step; in fewer, the parts would fight over the lines where they meet */
    SMALLEST_SHARED_BYTES = 1 << 25 /* a cheap step gains only if it waits for memory */
};

typedef struct scatter {
    tree copies;
    int64_t asked_parts; /* with 0, the call picks them, and uses none where they cannot pay */
    bool uses_copies, operator_checks;
    accumulation form;
    ir_node *costly_value, *values; /* a node of the body, or NULL; and the new array that holds it */
    ir_node *first, *length;        /* of the first chunk */
    ir_node *first_key, *end_key;   /* of the part that is being written */
} scatter;

static bool has_one_generator(const accumulation *of)
{
    for (int i = 1; i < of->links.count; i++)
        if (of->links.at[i]->kind == IR_LOOP)
            return false;
    return true;
}

static ir_node *reaches_part(replacement *r, const accumulation *of)
{
    const scatter *s = (scatter *)r;
    ir_graph *g = r->cloner.to;
    ir_node *key = ir_image(&r->cloner, of->step->args[1]), *from_first = ir_binary(g, OP_LE, s->first_key, key);
    return ir_binary(g, OP_AND, from_first, ir_binary(g, OP_LT, key, s->end_key));
}

static ir_nodes note_reach(replacement *r, const accumulation *of, ir_nodes reached)
{
    ir_node *any = ir_binary(r->cloner.to, OP_OR, reached.at[0], reaches_part(r, of));
    return nodes_of(r, &any, 1);
}

static ir_nodes widen_span(replacement *r, const accumulation *of, ir_nodes span)
{
    ir_node *key = ir_image(&r->cloner, of->step->args[1]), *least = ir_binary(r->cloner.to, OP_MIN, span.at[0], key);
    return nodes_of(r, (ir_node *[]){least, ir_binary(r->cloner.to, OP_MAX, span.at[1], key)}, 2);
}

static ir_nodes store(replacement *r, const accumulation *of, ir_nodes destination)
{
    ir_node *stored = copy_step(r, of, destination.at[0], NULL);
    return nodes_of(r, &stored, 1);
}

/* An iteration with further generators is listed if any of its keys is the part's own. */
static ir_nodes store_if_own(replacement *r, const accumulation *of, ir_nodes destination)
{
    if (has_one_generator(of))
        return store(r, of, destination);
    ir_node *own = reaches_part(r, of);
    begin_branch(r);
    return end_guard(r, own, store(r, of, destination), destination);
}

static ir_nodes run_chunk(scatter *s, const char *role, ir_node *chunk, ir_nodes states, accumulation_step *step)
{
    replacement *r = &s->copies.summaries.base;
    ir_graph *g = r->cloner.to;
    new_loop steps = open_loop(r, LOOP_FOLD, role, ir_int(g, 0), s->length, states);
    ir_node *index = ir_plus(g, ir_plus(g, s->first, ir_times(g, chunk, s->length)), steps.index);
    return close_loop(r, &steps, copy_accumulation(r, &s->form, index, steps.states, step), MODE_SEQUENTIAL, 0);
}

/* The arrays of each chunk's least and greatest key. As a scan with no state, the loop gets no lanes from `auto`, and
 * so meets faults in the program's order. */
static ir_nodes find_spans(scatter *s, ir_node *chunks)
{
    replacement *r = &s->copies.summaries.base;
    ir_graph *g = r->cloner.to;
    new_loop chunk = open_loop(r, LOOP_SCAN, "span", ir_int(g, 0), chunks, (ir_nodes){0});
    ir_nodes empty = nodes_of(r, (ir_node *[]){ir_int(g, INT64_MAX), ir_int(g, INT64_MIN)}, 2);
    return close_loop(r, &chunk, run_chunk(s, "key", chunk.index, empty, widen_span), MODE_PARALLEL, 0);
}

/* Gives the list and its length. Every index is written and only some are counted, so there is no branch to miss. */
static ir_nodes list_own_iterations(scatter *s, ir_node *chunk)
{
    replacement *r = &s->copies.summaries.base;
    ir_graph *g = r->cloner.to;
    ir_node *zero = ir_int(g, 0), *no = ir_bool(g, false);
    ir_node *list = ir_add(g, &(ir_node){.kind = IR_STACK,
                                         .dtype = SCAN_I64,
                                         .rank = 1,
                                         .range = (ir_node *[]){zero, ir_int(g, STEPS_IN_A_CHUNK)}});
    new_loop keys = open_loop(r, LOOP_FOLD, "list", zero, s->length, nodes_of(r, (ir_node *[]){list, zero}, 2));
    ir_node *index = ir_plus(g, ir_plus(g, s->first, ir_times(g, chunk, s->length)), keys.index),
            *count = keys.states.at[1];
    ir_node *reached = copy_accumulation(r, &s->form, index, nodes_of(r, &no, 1), note_reach).at[0];
    ir_node *next[] = {updated_at(r, keys.states.at[0], count, index),
                       ir_plus(g, count, ir_select(g, reached, ir_int(g, 1), zero))};
    return close_loop(r, &keys, nodes_of(r, next, 2), MODE_SEQUENTIAL, 0);
}

/* For the copies of the body that follow a pass which has made every check. */
static bool reuse_first_pass(ir_cloner *c, ir_node *node)
{
    scatter *s = (scatter *)c;
    replacement *r = &s->copies.summaries.base;
    if (!s->costly_value || node != ir_statement(s->costly_value))
        return node->kind == IR_CHECK;
    ir_clone_plainly(c, node);
    c->image[s->costly_value->id] = row_at(r, s->values, ir_image(c, ir_index(r->loop, 0)));
    return true;
}

static ir_nodes take_value(replacement *r, const accumulation *of, ir_nodes otherwise)
{
    (void)of;
    (void)otherwise;
    return images_of(r, &((scatter *)r)->costly_value, 1);
}

static ir_node *compute_values(scatter *s)
{
    replacement *r = &s->copies.summaries.base;
    ir_nodes bounds = images_of(r, r->loop->args, 2);
    site at = site_at(r->rw, position_of(r->loop, 0));
    int lanes = find_related_level(r->rw, &at, level_has_lanes) ? 0 : natural_lanes(r->rw, r->loop);
    new_loop map = open_loop(r, LOOP_MAP, "value", bounds.at[0], bounds.at[1], (ir_nodes){0});
    ir_node *zero = ir_const(r->cloner.to, s->costly_value->dtype, (scalar){0});
    ir_nodes value = copy_accumulation(r, &s->form, map.index, nodes_of(r, &zero, 1), take_value);
    return close_loop(r, &map, value, MODE_PARALLEL, lanes).at[0];
}

/* A chunk's keys may be all in the part, some, or none. */
static ir_nodes run_own_steps(scatter *s, ir_node *chunk, ir_nodes spans, ir_nodes destination)
{
    replacement *r = &s->copies.summaries.base;
    ir_graph *g = r->cloner.to;
    ir_node *least = row_at(r, spans.at[0], chunk), *greatest = row_at(r, spans.at[1], chunk);
    ir_node *reaches = ir_binary(g, OP_LE, s->first_key, greatest), *within = ir_binary(g, OP_LE, s->first_key, least);
    reaches = ir_binary(g, OP_AND, reaches, ir_binary(g, OP_LT, least, s->end_key));
    within = ir_binary(g, OP_AND, within, ir_binary(g, OP_LT, greatest, s->end_key));
    begin_branch(r);
    begin_branch(r);
    ir_region *whole = begin_otherwise(r, run_chunk(s, "whole", chunk, destination, store));
    ir_nodes listed = list_own_iterations(s, chunk);
    new_loop own = open_loop(r, LOOP_FOLD, "own", ir_int(g, 0), listed.at[1], destination);
    ir_nodes stored = copy_accumulation(r, &s->form, row_at(r, listed.at[0], own.index), own.states, store_if_own);
    stored = end_branch(r, within, whole, close_loop(r, &own, stored, MODE_SEQUENTIAL, 0));
    return end_guard(r, reaches, stored, destination);
}

static ir_node *pays(scatter *s, const ir_node *destination, ir_node *parts, ir_node *chunks)
{
    replacement *r = &s->copies.summaries.base;
    ir_graph *g = r->cloner.to;
    int64_t fewest = !s->costly_value && ir_region_cost(ir_body(r->loop)) >= CHEAPEST_COSTLY_STEP
                         ? FEWEST_SHARED_ELEMENTS
                         : SMALLEST_SHARED_BYTES / (int64_t)scan_dtype_size(destination->dtype);
    ir_node *all = ir_binary(g, OP_GE, element_count(r, destination), ir_int(g, fewest));
    all = ir_binary(g, OP_AND, all, ir_binary(g, OP_GE, parts, ir_int(g, 2)));
    return ir_binary(g, OP_AND, all, ir_binary(g, OP_GE, chunks, ir_int(g, FEWEST_CHUNKS)));
}

/* Runs whole chunks of the iterations after the first `*taken`, and adds them to that. */
static ir_nodes write_parts(scatter *s, ir_nodes destination, ir_node **taken)
{
    replacement *r = &s->copies.summaries.base;
    ir_graph *g = r->cloner.to;
    int64_t asked = s->asked_parts;
    ir_node *zero = ir_int(g, 0), *lo = ir_lo(destination.at[0], 0), *hi = ir_hi(destination.at[0], 0);
    ir_node *parts = asked ? ir_int(g, asked) : ir_setting_node(g, SETTING_THREADS, 0);
    ir_node *left = ir_minus(g, iteration_count(r, r->loop), *taken);
    s->length = ir_binary(g, OP_MAX, ir_binary(g, OP_MIN, iterations_for(r, STEPS_IN_A_CHUNK), left), ir_int(g, 1));
    ir_node *chunks = ir_binary(g, OP_FLOOR_DIV, left, s->length);
    if (!asked)
        chunks = ir_select(g, pays(s, destination.at[0], parts, chunks), chunks, zero);
    named_count(r, s->length, "length");
    named_count(r, chunks, "chunks");
    int alignment = asked ? 1 : PART_ALIGNMENT;
    ir_node *width = ir_scaled(g, ir_ceil_div(g, ir_extent(g, lo, hi), ir_scaled(g, parts, alignment)), alignment);
    s->first = ir_plus(g, ir_image(&r->cloner, ir_lo(r->loop, 0)), *taken);
    *taken = ir_plus(g, *taken, ir_times(g, chunks, s->length));
    ir_nodes spans = find_spans(s, chunks);

    ir_cloner before = r->cloner;
    r->cloner.hook = reuse_first_pass;
    new_loop part = open_loop(r, LOOP_FOLD, "part", zero, parts, destination);
    part.head.marks.disjoint = true;
    s->first_key = ir_plus(g, lo, ir_times(g, part.index, width));
    s->end_key = ir_plus(g, s->first_key, width);
    new_loop chunk = open_loop(r, LOOP_FOLD, "chunk", zero, chunks, part.states);
    destination = close_loop(r, &chunk, run_own_steps(s, chunk.index, spans, chunk.states), MODE_SEQUENTIAL, 0);
    r->cloner = before;
    return close_loop(r, &part, destination, MODE_PARALLEL, 0);
}

static void write_scatter(replacement *r)
{
    scatter *s = (scatter *)r;
    ir_nodes destination = initial_values(r);
    ir_node *taken = ir_int(r->cloner.to, 0);
    if (s->uses_copies)
        destination = write_rounds(&s->copies, destination, &taken);
    ir_cloner before = r->cloner;
    if (s->costly_value) {
        s->values = compute_values(s);
        r->cloner.hook = reuse_first_pass;
    }
    destination = write_parts(s, destination, &taken);
    write_remainder(r, destination, taken);
    r->cloner = before;
}

static void note_combining_check(ir_node *node, void *context)
{
    scatter *s = context;
    s->operator_checks = s->operator_checks || (node->kind == IR_CHECK && s->form.combining[node->id]);
}

/* About what a value costs within its region, counted only until it is costly. */
static int own_cost(const ir_node *value, const ir_region *region, int so_far)
{
    const ir_node *statement = ir_statement((ir_node *)value);
    if (value->region != region || value->kind == IR_PARAM || value->kind == IR_LOAD || so_far >= CHEAPEST_COSTLY_VALUE)
        return so_far + (value->kind == IR_LOAD);
    so_far += statement->kind == IR_LOOP ? CHEAPEST_COSTLY_VALUE : ir_node_cost(statement) + !ir_node_cost(statement);
    for (int side = 0; side < ir_region_count(statement); side++)
        so_far += ir_region_cost(statement->regions[side]);
    for (int i = 0; i < statement->count; i++)
        so_far = own_cost(statement->args[i], region, so_far);
    return so_far;
}

/* The value that is stored, or that one operation combines with the old element, if it is worth storing. */
static ir_node *find_costly_value(const accumulation *of)
{
    ir_node *value = of->step->args[2];
    if (value->kind == IR_OP && value->count == 2 && of->combining[value->id])
        value = value->args[1];
    bool is_costly = own_cost(value, of->step->region, 0) >= CHEAPEST_COSTLY_VALUE;
    return is_costly && !of->combining[value->id] && has_one_generator(of) ? value : NULL;
}

static const char *plan_scatter(arena *memory, scatter *s)
{
    const ir_graph *graph = s->copies.summaries.base.rw->now->graph;
    const ir_node *loop = s->copies.summaries.base.loop;
    if (!ir_has_fixed_range(loop, 0))
        return "its range is not known at the start of a call";
    if (!find_accumulation(memory, graph, loop, &s->form) || s->form.combining[s->form.step->args[1]->id])
        return "it does not store one value at one key";
    ir_visit(ir_body(loop), note_combining_check, s);
    if (s->operator_checks)
        return "its operator can fail, and which fault came first would depend on the threads";
    recurrence *steps = &s->copies.summaries.steps;
    s->uses_copies = !s->asked_parts && !find_recurrence(memory, graph, loop, steps) && steps->is_exact;
    s->costly_value = s->uses_copies ? NULL : find_costly_value(&s->form);
    return NULL;
}

static bool scatter_par(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (!ir_is_loop(at.loop, LOOP_SCATTER))
        return pass_over(rw, "it is a %s, not a scatter", ir_loop_kind_name(at.loop->loop->kind));
    if (!require_whole_loop(rw, &at))
        return false;
    scatter s = {.copies.summaries.base = {.rw = rw, .loop = at.loop, .write = write_scatter}};
    s.asked_parts = call->count ? call->numbers[0] : 0;
    if (s.asked_parts > MOST_ASKED_PARTS)
        return decline(rw, "a destination can have at most %d parts", MOST_ASKED_PARTS);
    arena *memory = arena_new(rw->memory);
    const char *obstacle = plan_scatter(memory, &s);
    if (obstacle)
        decline(rw, "%s", obstacle);
    else
        replace_loop(&s.copies.summaries.base);
    arena_free(memory);
    return !obstacle;
}

const rule scatter_par_rule = {"scatterPar", "N", "scatterPar[(n)]",
                               "Share a scatter among threads, keeping the order of each element's values",
                               .apply = scatter_par};
