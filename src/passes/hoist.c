/* Loop-invariant code motion across nested loops. In `map k { reduce s { p[v2e[v, s], k] } }`, v2e[v, s] does not
 * depend on k, so it is read once for each s into a small table. The body is copied twice: the first copy runs the
 * invariant checks and fills the tables, and the second reads them. Removing dead code then leaves each only what it
 * needs. */
#include "ir/clone.h"
#include "ir/uses.h"
#include "passes/passes.h"

/* Values of one type in one inner loop share a table, so that they need one pointer between them. Vectors keep apart
 * from scalars, which would spoil their alignment. */
typedef struct value_table {
    const ir_node *loop;
    scan_dtype dtype;
    bool of_vectors;
    int width; /* of an entry */
    ir_node *entries, *memory;
} value_table;

typedef struct hoisting {
    ir_cloner cloner;
    ir_use_list *uses;
    const ir_node *loop; /* NULL outside one that hoists */
    bool filling;
    bool *varies;
    bool *costly; /* it comes from memory, or from a costly operation */
    bool *mixed;  /* a loop or branch with something in it that varies */
    bool *stays;  /* a loop or branch from which nothing is hoisted */
    VEC(value_table *) all_tables;
    value_table **tables; /* by id */
    int *fields;          /* where in an entry the value is */
    ir_region **fetched_in;
    bool *holds_back; /* a guard that stays, at least in part, or that follows one */
    bool changed;
} hoisting;

static void set_varying(hoisting *h, const ir_node *node)
{
    h->changed = h->changed || !h->varies[node->id];
    h->varies[node->id] = true;
}

static void keep_in_loop(ir_node *node, void *context)
{
    hoisting *h = context;
    set_varying(h, node);
    for (const ir_node *guard = node; ir_is_guarding_check(node) && guard != h->loop; guard = guard->region->owner)
        h->holds_back[guard->id] = true;
    for (int i = 0; i < node->result_count; i++)
        set_varying(h, node->results[i]);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (param, node->regions[side]->params)
            set_varying(h, *param);
}

static bool waits_for_guard(const hoisting *h, const ir_node *node)
{
    return node->guard && ir_encloses(ir_body(h->loop), node->guard->region) && h->holds_back[node->guard->id];
}

/* A check's message needs the values that it names. */
static bool must_stay(const hoisting *h, const ir_node *node)
{
    for (int i = CHECK_INDICES; node->kind == IR_CHECK && i < node->count; i++)
        if (h->varies[node->args[i]->id] && h->costly[node->args[i]->id])
            return true;
    return node->kind == IR_WRITE || node->kind == IR_TRANSFER ||
           (node->kind == IR_READ && (!node->read_only || waits_for_guard(h, node))) ||
           (node->kind == IR_CHECK && h->varies[node->id]);
}

/* Returns whether any effect or result of the region varies. */
static bool classify(hoisting *h, const ir_region *region)
{
    bool any = false;
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        bool costly = node->kind == IR_READ || (dtype_is_float(node->dtype) && ir_node_cost(node) > 1);
        for (int i = 0; i < node->count; i++)
            costly = costly || h->costly[node->args[i]->id];
        h->costly[node->id] = costly;
        h->holds_back[node->id] = h->holds_back[node->id] || waits_for_guard(h, node);
        for (int i = 0; i < node->result_count; i++)
            h->costly[node->results[i]->id] = true;
        for (int i = 0; node->kind == IR_LOOP && i < node->loop->states; i++)
            h->costly[ir_state(node, i)->id] = true;
        for (int side = 0; side < ir_region_count(node); side++)
            h->mixed[node->id] = classify(h, node->regions[side]) || h->mixed[node->id];
        for (int i = 0; i < node->result_count; i++)
            h->mixed[node->id] = h->mixed[node->id] || h->varies[node->results[i]->id];
        bool whole = ir_region_count(node) &&
                     (pass_diverges(node, h->varies) || (node->kind == IR_LOOP && h->mixed[node->id] &&
                                                         (!node->loop->run.most || node->loop->kind == LOOP_WHILE)));
        if (whole || must_stay(h, node))
            keep_in_loop(node, h);
        for (int side = 0; whole && side < ir_region_count(node); side++)
            ir_visit(node->regions[side], keep_in_loop, h);
        h->stays[node->id] = h->stays[node->id] || whole;
        h->mixed[node->id] = h->mixed[node->id] || whole;
        any = any || h->mixed[node->id] || (h->varies[node->id] && ir_has_trait(node, EFFECT));
    }
    return any;
}

static bool is_used_in_loop(const hoisting *h, const ir_node *value)
{
    vec_each (use, h->uses[value->id]) {
        const ir_node *user = use->user ? use->user : use->region->owner;
        if (use->region != ir_body(h->loop) && !h->mixed[use->region->owner->id] && !h->varies[use->region->owner->id])
            continue;
        if (ir_region_count(user) ? user == h->loop || h->mixed[user->id]
                                  : h->varies[user->id] || (user->kind == IR_SPLAT && is_used_in_loop(h, user)))
            return true;
    }
    return false;
}

/* A plain read costs no more than its table would. */
static bool wants_table(const hoisting *h, const ir_node *value)
{
    bool plain_read = value->kind == IR_READ && value->args[ACCESS_OFFSET]->lanes == 1 &&
                      !h->costly[value->args[ACCESS_OFFSET]->id] && !h->costly[value->args[ACCESS_MASK]->id];
    return h->cloner.live[value->id] && !h->varies[value->id] && h->costly[value->id] && value->kind != IR_SPLAT &&
           !plain_read && is_used_in_loop(h, value);
}

static ir_node *trips_of(hoisting *h, const ir_node *loop)
{
    ir_cloner *c = &h->cloner;
    return ir_ceil_div(c->to, ir_image(c, loop->loop->run.most), ir_image(c, loop->loop->run.step));
}

static void add_field(hoisting *h, ir_node *value, ir_node *entries)
{
    value_table wanted = {enclosing_loop(ir_statement(value)), value->dtype,
                          value->lanes > 1 && value->dtype != SCAN_BOOL, .entries = entries},
                *found = NULL;
    vec_each (each, h->all_tables)
        if ((*each)->loop == wanted.loop && (*each)->dtype == wanted.dtype && (*each)->of_vectors == wanted.of_vectors)
            found = *each;
    if (!found)
        vec_push(h->cloner.scratch, h->all_tables, found = COPY_ARRAY(h->cloner.scratch, &wanted, 1));
    h->tables[value->id] = found;
    h->fields[value->id] = found->width;
    found->width += value->lanes;
}

static void make_tables(hoisting *h, const ir_region *region, ir_node *entries)
{
    ir_graph *g = h->cloner.to;
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        if (!h->cloner.live[node->id])
            continue;
        for (int i = 0; i < ir_value_count(node); i++)
            if (wants_table(h, ir_value(node, i)))
                add_field(h, ir_value(node, i), entries);
        for (int side = 0; h->mixed[node->id] && !h->stays[node->id] && side < ir_region_count(node); side++)
            make_tables(h, node->regions[side],
                        node->kind == IR_LOOP ? ir_times(g, entries, trips_of(h, node)) : entries);
    }
}

/* The entry for the present iterations of the loops around `node`. */
static ir_node *entry_for(hoisting *h, const ir_node *node)
{
    ir_cloner *c = &h->cloner;
    const ir_node *loop = enclosing_loop(node);
    if (loop == h->loop)
        return ir_int(c->to, 0);
    ir_node *distance = ir_minus(c->to, ir_image(c, ir_index(loop, 0)), ir_image(c, ir_lo(loop, 0)));
    return ir_plus(c->to, ir_times(c->to, entry_for(h, loop), trips_of(h, loop)),
                   ir_binary(c->to, OP_FLOOR_DIV, distance, ir_image(c, loop->loop->run.step)));
}

static ir_node *offset_for(hoisting *h, ir_node *value)
{
    ir_node *entry = ir_scaled(h->cloner.to, entry_for(h, ir_statement(value)), h->tables[value->id]->width);
    return ir_offset(h->cloner.to, entry, h->fields[value->id]);
}

/* A table is read where its value is used, since some are needed only on a rare path. */
static void fetch(hoisting *h, ir_node *value)
{
    ir_graph *g = h->cloner.to;
    if (!h->tables[value->id] || (h->fetched_in[value->id] && ir_encloses(h->fetched_in[value->id], g->current)))
        return;
    ir_node *offset = offset_for(h, value);
    ir_set_image(&h->cloner, value,
                 ir_read_lanes(g, h->tables[value->id]->memory, offset, ir_bool(g, true), value->lanes, false));
    h->fetched_in[value->id] = g->current;
}

static void after_definition(hoisting *h, ir_node *value)
{
    if (!h->tables[value->id])
        return;
    if (h->filling)
        ir_write(h->cloner.to, h->tables[value->id]->memory, offset_for(h, value), ir_image(&h->cloner, value));
    h->fetched_in[value->id] = NULL;
    vec_each (use, h->uses[value->id])
        if (!h->filling && (!use->user || ir_region_count(use->user)))
            fetch(h, value);
}

static void copy_node(hoisting *h, ir_node *node)
{
    if (ir_has_trait(node, EFFECT) && h->varies[node->id] == h->filling)
        return;
    for (int i = 0; !h->filling && i < node->count; i++)
        fetch(h, node->args[i]);
    ir_clone_plainly(&h->cloner, node);
    for (int i = 0; i < ir_value_count(node); i++)
        after_definition(h, ir_value(node, i));
}

/* The common checks report the loop's lowest index. */
static void fill_tables(hoisting *h)
{
    ir_cloner *c = &h->cloner;
    ir_node *lo = ir_image(c, ir_lo(h->loop, 0)), *runs = ir_binary(c->to, OP_LT, lo, ir_image(c, ir_hi(h->loop, 0)));
    c->image[ir_index(h->loop, 0)->id] = lo;
    for (int i = 0; i < h->loop->loop->states; i++)
        c->image[ir_state(h->loop, i)->id] = ir_image(c, ir_initial(h->loop, i));
    ir_open(c->to);
    h->filling = true;
    ir_clone_nodes(c, ir_body(h->loop));
    h->filling = false;
    ir_close_if(c->to, runs, NULL, NULL, 0);
}

static bool waits_for_vectors(const ir_node *node, const void *unused)
{
    (void)unused;
    return node->kind == IR_LOOP && node->loop->requests.lanes;
}

static bool hoist_node(ir_cloner *c, ir_node *node)
{
    hoisting *h = (hoisting *)c;
    if (h->loop) {
        copy_node(h, node);
        return true;
    }
    if (node->kind != IR_LOOP || !node->loop->requests.hoists || ir_region_any(ir_body(node), waits_for_vectors, NULL))
        return false;
    h->loop = node;
    for (int i = 0; i < node->loop->states; i++)
        h->varies[ir_state(node, i)->id] = h->costly[ir_state(node, i)->id] = true;
    do {
        pass_find_varying(node, h->varies, NULL);
        h->changed = false;
        classify(h, ir_body(node));
    } while (h->changed);
    h->all_tables.count = 0;
    make_tables(h, ir_body(node), ir_int(c->to, 1));
    vec_each (each, h->all_tables)
        (*each)->memory =
            ir_buffer_node(c->to, (*each)->dtype, ir_scaled(c->to, (*each)->entries, (*each)->width), "hoisted");
    fill_tables(h);
    ir_clone_plainly(c, node);
    vec_last(c->to->current->nodes)->loop->requests.hoists = false;
    h->loop = NULL;
    return true;
}

ir_graph *pass_hoist(arena *parent, const ir_graph *graph, const target *machine)
{
    (void)machine;
    hoisting h = {.cloner.hook = hoist_node};
    ir_clone_begin(&h.cloner, parent, graph, true);
    arena *memory = h.cloner.scratch;
    h.uses = ir_find_uses(memory, graph);
    h.varies = NEW_ARRAY(memory, bool, graph->node_count);
    h.costly = NEW_ARRAY(memory, bool, graph->node_count);
    h.holds_back = NEW_ARRAY(memory, bool, graph->node_count);
    h.stays = NEW_ARRAY(memory, bool, graph->node_count);
    h.mixed = NEW_ARRAY(memory, bool, graph->node_count);
    h.tables = NEW_ARRAY(memory, value_table *, graph->node_count);
    h.fields = NEW_ARRAY(memory, int, graph->node_count);
    h.fetched_in = NEW_ARRAY(memory, ir_region *, graph->node_count);
    return ir_clone_finish(&h.cloner);
}
