/* Loop distribution and interchange: `map i { a; scan k { b }; c }` becomes `map i { a }; scan k { map i { b } };
 * map i { c }`. The body is cut at each loop that all iterations run alike, and at each such branch around one or
 * around a read that they share. Each piece between two cuts gets its own copy of the map, and what passes between
 * pieces is expanded into arrays as wide as the tile. The map's iterations are independent, so this is always legal. */
#include "ir/clone.h"
#include "ir/uses.h"
#include "passes/passes.h"

enum { DEEPEST_RECOMPUTED = 12 };

typedef struct sinking {
    ir_cloner cloner;
    const ir_node *loop; /* the one being sunk, or NULL */
    bool *varies;
    int *piece_of;    /* by id: the piece that makes a varying value; 0 for a carried one */
    int *loaded_in;   /* the piece in which its image is valid */
    int *recomputed;  /* the depth of its expression, if it is only arithmetic on the index */
    bool *crosses;    /* it is used in another piece */
    bool *ends_piece; /* a shared read that must wait for the piece before it */
    ir_node **arrays; /* where such a value is kept, or the widened buffer */
    int piece;
    ir_node *width, *position; /* of the arrays' rows, and of the present iteration in them */
} sinking;

/* A value to store at the end of a piece. */
typedef struct handover {
    ir_node *value, *array;
} handover;

typedef VEC(handover) handovers;

static bool is_cut(const sinking *s, const ir_node *node)
{
    if (!ir_region_count(node) || pass_diverges(node, s->varies) || ir_is_loop(node, LOOP_WHILE))
        return false;
    if (node->kind == IR_LOOP)
        return !node->loop->requests.lanes && !node->loop->requests.tile &&
               !(node->loop->requests.unroll && ir_hi(node, 0)->kind == IR_CONST);
    for (int side = 0; side < 2; side++)
        vec_each (each, node->regions[side]->nodes)
            if (is_cut(s, *each) || ((*each)->kind == IR_READ && !s->varies[(*each)->id]))
                return true;
    return false;
}

/* Whether it runs once for the whole tile. Uniform results of other loops and branches are made in every iteration. */
static bool is_shared(const sinking *s, const ir_node *node)
{
    for (int i = CHECK_INDICES; node->kind == IR_CHECK && i < node->count; i++)
        if (s->varies[node->args[i]->id] && !s->recomputed[node->args[i]->id])
            return false;
    return !s->varies[node->id] && !ir_region_count(node);
}

/* A shared read runs ahead of the piece that it is in, so a piece ends before it if a guard there is about the same
 * value in every iteration. The piece begins at position `start`. */
static bool waits_for_piece(const sinking *s, const ir_node *node, int start)
{
    for (const ir_node *guard = node->kind == IR_READ ? node->guard : NULL;
         guard && guard->region == node->region && guard->position >= start; guard = guard->guard)
        if (!is_shared(s, guard) && !(guard->kind == IR_CHECK && s->varies[guard->args[CHECK_VALUE]->id]))
            return true;
    return false;
}

static void note_use(sinking *s, const ir_node *value)
{
    if (s->varies[value->id] && !s->recomputed[value->id] && s->piece_of[value->id] != s->piece)
        s->crosses[value->id] = true;
}

static void note_inner_node(ir_node *node, void *context)
{
    sinking *s = context;
    s->piece_of[node->id] = s->piece;
    for (int i = 0; i < node->count; i++)
        note_use(s, node->args[i]);
    for (int i = 0; i < node->result_count; i++)
        s->piece_of[node->results[i]->id] = s->piece;
    for (int side = 0; side < ir_region_count(node); side++) {
        vec_each (param, node->regions[side]->params)
            s->piece_of[(*param)->id] = s->piece;
        vec_each (each, node->regions[side]->nodes)
            note_inner_node(*each, s);
        vec_each (result, node->regions[side]->results)
            note_use(s, *result);
    }
}

static int recomputed_depth(const sinking *s, const ir_node *node)
{
    int depth = ir_is_pure(node) && !dtype_is_float(node->dtype);
    for (int i = 0; depth && i < node->count; i++) {
        int own = s->varies[node->args[i]->id] ? s->recomputed[node->args[i]->id] : 1;
        depth = own == 0 || own == DEEPEST_RECOMPUTED ? 0 : own >= depth ? own + 1 : depth;
    }
    return depth;
}

static void find_crossings(sinking *s, const ir_region *region)
{
    int start = 0;
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        if (is_cut(s, node)) {
            start = node->position + 1;
            for (int i = 0; i < node->count; i++)
                note_use(s, node->args[i]);
            for (int side = 0; side < ir_region_count(node); side++) {
                s->piece++;
                find_crossings(s, node->regions[side]);
            }
            s->piece++;
        } else if (!is_shared(s, node)) {
            s->recomputed[node->id] = recomputed_depth(s, node);
            note_inner_node(node, s);
        } else if (waits_for_piece(s, node, start)) {
            s->ends_piece[node->id] = true;
            start = node->position;
            s->piece++;
        }
    }
    vec_each (result, region->results)
        note_use(s, *result);
}

/* The results of loops and branches that stay inside a piece exist only there, whatever their values. */
static bool keep_in_pieces(sinking *s, const ir_region *region)
{
    bool changed = false;
    vec_each (each, region->nodes) {
        for (int side = 0; is_cut(s, *each) && side < ir_region_count(*each); side++)
            changed = keep_in_pieces(s, (*each)->regions[side]) || changed;
        for (int i = 0; !is_cut(s, *each) && i < (*each)->result_count; i++) {
            changed = changed || !s->varies[(*each)->results[i]->id];
            s->varies[(*each)->results[i]->id] = true;
        }
    }
    return changed;
}

static ir_node *new_array(sinking *s, const ir_node *value, ir_node *count)
{
    return s->arrays[value->id] =
               ir_buffer_node(s->cloner.to, value->dtype, ir_times(s->cloner.to, count, s->width), value->name);
}

/* Gives a varying value from outside the present piece an image in it. */
static void fetch(sinking *s, ir_node *value)
{
    if (!s->varies[value->id] || !s->cloner.live[value->id] || s->loaded_in[value->id] == s->piece)
        return;
    if (s->recomputed[value->id]) {
        for (int i = 0; i < value->count; i++)
            fetch(s, value->args[i]);
        ir_clone_plainly(&s->cloner, value);
    } else if (s->arrays[value->id] && value->kind != IR_BUFFER) {
        ir_set_image(&s->cloner, value, ir_read(s->cloner.to, s->arrays[value->id], s->position));
    } else {
        return;
    }
    s->loaded_in[value->id] = s->piece;
}

static void fetch_operands(ir_node *node, void *context)
{
    sinking *s = context;
    for (int i = 0; i < node->count; i++)
        fetch(s, node->args[i]);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (result, node->regions[side]->results)
            fetch(s, *result);
}

static void keep_if_crossing(sinking *s, const ir_node *value)
{
    s->loaded_in[value->id] = s->piece;
    if (s->crosses[value->id] && s->cloner.live[value->id] && value->kind != IR_BUFFER)
        ir_write(s->cloner.to, s->arrays[value->id], s->position, ir_image(&s->cloner, value));
}

static void emit_piece(sinking *s, const ir_nodes *nodes, const handovers *stores)
{
    ir_cloner *c = &s->cloner;
    if (nodes->count + stores->count == 0)
        return;
    ir_node **bounds = ir_images(c, s->loop->args, 2), *index = ir_open_loop(c->to, bounds[0], bounds[1]);
    ir_set_image(c, ir_index(s->loop, 0), index);
    s->loaded_in[ir_index(s->loop, 0)->id] = ++s->piece;
    s->position = ir_minus(c->to, index, bounds[0]);
    vec_each (each, *nodes) {
        fetch_operands(*each, s);
        for (int side = 0; side < ir_region_count(*each); side++)
            ir_visit((*each)->regions[side], fetch_operands, s);
        ir_clone_node(c, *each);
        for (int i = 0; i < ir_value_count(*each); i++)
            keep_if_crossing(s, ir_value(*each, i));
    }
    vec_each (store, *stores)
        fetch(s, store->value);
    vec_each (store, *stores)
        ir_write(c->to, store->array, s->position, ir_image(c, store->value));
    ir_loop how = ir_loop_image(c, s->loop);
    how.requests.tile = how.run.step = NULL;
    ir_close_loop(c->to, how, bounds, NULL);
}

/* A check that the whole tile shares reports the tile's first iteration. */
static void emit_shared(sinking *s, ir_node *node)
{
    if (node->kind == IR_CHECK) {
        ir_set_image(&s->cloner, ir_index(s->loop, 0), ir_image(&s->cloner, ir_lo(s->loop, 0)));
        s->loaded_in[ir_index(s->loop, 0)->id] = ++s->piece;
        s->position = ir_int(s->cloner.to, 0);
        fetch_operands(node, s);
    }
    ir_clone_plainly(&s->cloner, node);
}

static void sink_region(sinking *s, const ir_region *region, const ir_node *owner);

/* Whether a result of a cut is one of its copy too. The others that are live go through arrays. */
static bool stays_result(const sinking *s, const ir_node *result)
{
    return s->cloner.live[result->id] && !s->varies[result->id];
}

static ir_node **sink_loop(sinking *s, const ir_node *node)
{
    ir_cloner *c = &s->cloner;
    ir_loop how = ir_loop_image(c, node);
    how.states = 0;
    ir_node **args = ir_images(c, node->args, node->count);
    ir_set_image(c, ir_index(node, 0), ir_open_loop(c->to, args[0], args[1]));
    for (int i = 0; i < node->result_count; i++) {
        if (stays_result(s, node->results[i])) {
            args[2 + how.states] = args[2 + i];
            ir_set_image(c, ir_state(node, i), ir_add_state(c->to, args[2 + how.states++], NULL));
        }
    }
    sink_region(s, ir_body(node), node);
    return ir_add_loop(c->to, &how, args, ir_close(c->to))->results;
}

static ir_node **sink_branch(sinking *s, const ir_node *node)
{
    ir_cloner *c = &s->cloner;
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(c->to);
        sink_region(s, node->regions[side], node);
        sides[side] = ir_close(c->to);
    }
    return ir_add_if(c->to, ir_image(c, node->args[0]), sides[0], sides[1]);
}

/* Gives the varying results of a cut their arrays. A state's array starts with its initial value. */
static handovers carry_into(sinking *s, const ir_node *cut)
{
    handovers stores = {0};
    for (int i = 0; i < cut->result_count; i++) {
        const ir_node *result = cut->results[i];
        if (!s->cloner.live[result->id] || !s->varies[result->id])
            continue;
        ir_node *array = new_array(s, result, ir_int(s->cloner.to, 1));
        if (cut->kind == IR_LOOP) {
            s->arrays[ir_state(cut, i)->id] = array;
            array->name = ir_state(cut, i)->name;
            vec_push(s->cloner.scratch, stores, ((handover){ir_initial(cut, i), array}));
        }
    }
    return stores;
}

static void add_to_piece(sinking *s, ir_nodes *piece, ir_node *node)
{
    ir_cloner *c = &s->cloner;
    if (node->kind == IR_BUFFER && s->crosses[node->id]) {
        ir_set_image(c, node, new_array(s, node, ir_image(c, node->args[0])));
        return;
    }
    for (int i = 0; i < ir_value_count(node); i++)
        if (s->crosses[ir_value(node, i)->id] && c->live[ir_value(node, i)->id])
            new_array(s, ir_value(node, i), ir_int(c->to, 1));
    if (!s->recomputed[node->id])
        vec_push(c->scratch, *piece, node);
}

static void sink_region(sinking *s, const ir_region *region, const ir_node *owner)
{
    ir_cloner *c = &s->cloner;
    ir_nodes piece = {0};
    vec_each (each, region->nodes) {
        if (s->ends_piece[(*each)->id]) {
            emit_piece(s, &piece, &(handovers){0});
            piece.count = 0;
        }
        if (!c->live[(*each)->id])
            continue;
        if (is_cut(s, *each)) {
            handovers stores = carry_into(s, *each);
            emit_piece(s, &piece, &stores);
            piece.count = 0;
            ir_node **results = (*each)->kind == IR_LOOP ? sink_loop(s, *each) : sink_branch(s, *each);
            for (int i = 0; i < (*each)->result_count; i++)
                if (stays_result(s, (*each)->results[i]))
                    ir_set_image(c, (*each)->results[i], *results++);
        } else if (is_shared(s, *each)) {
            emit_shared(s, *each);
        } else {
            add_to_piece(s, &piece, *each);
        }
    }
    handovers stores = {0};
    for (int i = 0; owner && i < owner->result_count; i++) {
        ir_node *result = owner->results[i], *value = region->results.at[i];
        if (c->live[result->id] && s->varies[result->id])
            vec_push(c->scratch, stores, ((handover){value, s->arrays[result->id]}));
        else if (c->live[result->id])
            ir_add_result(c->to, c->to->current, ir_image(c, value));
    }
    emit_piece(s, &piece, &stores);
}

static bool sink_node(ir_cloner *c, ir_node *node)
{
    sinking *s = (sinking *)c;
    bool accesses = node->kind == IR_READ || node->kind == IR_WRITE;
    if (s->loop && accesses && node->args[ACCESS_MEMORY]->kind == IR_BUFFER &&
        s->arrays[node->args[ACCESS_MEMORY]->id]) {
        ir_node **args = ir_images(c, node->args, node->count);
        args[ACCESS_OFFSET] = ir_plus(c->to, ir_times(c->to, args[ACCESS_OFFSET], s->width), s->position);
        ir_set_image(c, node, ir_remake(c, node, args));
        return true;
    }
    if (s->loop || node->kind != IR_LOOP || !node->loop->requests.tile)
        return false;
    s->loop = node;
    s->width = ir_image(c, node->loop->requests.tile);
    s->recomputed[ir_index(node, 0)->id] = 1;
    do
        pass_find_varying(node, s->varies);
    while (keep_in_pieces(s, ir_body(node)));
    s->piece++;
    find_crossings(s, ir_body(node));
    /* Work that is shared by a tile's iterations must not run when there are none. */
    ir_open(c->to);
    sink_region(s, ir_body(node), NULL);
    ir_close_if(c->to, ir_binary(c->to, OP_LT, ir_image(c, ir_lo(node, 0)), ir_image(c, ir_hi(node, 0))), NULL, NULL,
                0);
    s->loop = NULL;
    return true;
}

ir_graph *pass_sink(arena *parent, const ir_graph *graph, const target *machine)
{
    (void)machine;
    sinking s = {.cloner.hook = sink_node};
    ir_clone_begin(&s.cloner, parent, graph, true);
    arena *memory = s.cloner.scratch;
    s.varies = NEW_ARRAY(memory, bool, graph->node_count);
    s.crosses = NEW_ARRAY(memory, bool, graph->node_count);
    s.ends_piece = NEW_ARRAY(memory, bool, graph->node_count);
    s.piece_of = NEW_ARRAY(memory, int, graph->node_count);
    s.loaded_in = NEW_ARRAY(memory, int, graph->node_count);
    s.recomputed = NEW_ARRAY(memory, int, graph->node_count);
    s.arrays = NEW_ARRAY(memory, ir_node *, graph->node_count);
    return ir_clone_finish(&s.cloner);
}
