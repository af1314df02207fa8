/* Loop distribution and interchange: `map i { a; scan k { b }; c }` becomes `map i { a }; scan k { map i { b } };
 * map i { c }`. The body is cut at each loop that all iterations run alike, and at each such branch around one or
 * around a read that they share. Each piece between two cuts gets its own copy of the map, and what passes between
 * pieces is expanded into arrays as wide as the tile. The map's iterations are independent, so this is always legal. */
#include "passes/sinking.h"

enum { DEEPEST_RECOMPUTED = 12 };

/* A loop that is a piece by itself, which has no lanes. */
static bool runs_alone(const ir_node *node)
{
    return node->kind == IR_LOOP && node->loop->requests.scalar;
}

static bool is_cut(const sinking *s, const ir_node *node)
{
    if (!ir_region_count(node) || runs_alone(node))
        return false;
    if (pass_diverges(node, s->varies) || ir_is_loop(node, LOOP_WHILE))
        return packs_any(s, node);
    if (node->kind == IR_LOOP)
        return !node->loop->requests.lanes && !node->loop->requests.tile &&
               !(node->loop->requests.unroll && ir_hi(node, 0)->kind == IR_CONST);
    for (int side = 0; side < 2; side++)
        vec_each (each, node->regions[side]->nodes)
            if (is_cut(s, *each) || runs_alone(*each) || ((*each)->kind == IR_READ && !s->varies[(*each)->id]))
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

static void note_inner_region(sinking *s, const ir_region *region);

static void note_inner_node(sinking *s, const ir_node *node)
{
    s->piece_of[node->id] = s->piece;
    for (int i = 0; i < node->count; i++)
        note_use(s, node->args[i]);
    for (int i = 0; i < node->result_count; i++)
        s->piece_of[node->results[i]->id] = s->piece;
    for (int side = 0; side < ir_region_count(node); side++)
        note_inner_region(s, node->regions[side]);
}

static void note_inner_region(sinking *s, const ir_region *region)
{
    vec_each (param, region->params)
        s->piece_of[(*param)->id] = s->piece;
    vec_each (each, region->nodes)
        note_inner_node(s, *each);
    vec_each (result, region->results)
        note_use(s, *result);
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

/* The side of a packed branch that is not packed itself belongs to the piece before. */
static bool is_sunk_into(const sinking *s, const ir_node *cut, int side)
{
    return !pass_diverges(cut, s->varies) || packs_region(s, cut, side);
}

static void find_crossings(sinking *s, const ir_region *region);

static void find_crossings_of_cut(sinking *s, const ir_node *cut)
{
    for (int i = 0; i < cut->count; i++)
        note_use(s, cut->args[i]);
    for (int side = 0; side < ir_region_count(cut); side++)
        if (!is_sunk_into(s, cut, side))
            note_inner_region(s, cut->regions[side]);
    for (int side = 0; side < ir_region_count(cut); side++) {
        s->piece++;
        if (is_sunk_into(s, cut, side))
            find_crossings(s, cut->regions[side]);
    }
    for (int bound = 0; cut->kind == IR_LOOP && bound < 2; bound++)
        note_use(s, cut->args[bound]);
    s->piece++;
}

static void find_crossings(sinking *s, const ir_region *region)
{
    int start = 0;
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        bool shared = is_shared(s, node);
        s->ends_piece[node->id] =
            runs_alone(node) || (node->position && runs_alone(each[-1])) || (shared && waits_for_piece(s, node, start));
        if (s->ends_piece[node->id]) {
            start = node->position;
            s->piece++;
        }
        if (is_cut(s, node)) {
            start = node->position + 1;
            find_crossings_of_cut(s, node);
        } else if (!shared) {
            s->recomputed[node->id] = recomputed_depth(s, node);
            note_inner_node(s, node);
        }
    }
    vec_each (result, region->results)
        note_use(s, *result);
}

static bool make_varying(sinking *s, const ir_node *value)
{
    bool is_new = !s->varies[value->id];
    s->varies[value->id] = true;
    return is_new;
}

/* The results of loops and branches that stay inside a piece exist only there, whatever their values. A packed loop
 * keeps all its states in arrays. */
static bool keep_in_pieces(sinking *s, const ir_region *region)
{
    bool changed = false;
    vec_each (each, region->nodes) {
        bool cuts = is_cut(s, *each);
        for (int side = 0; cuts && side < ir_region_count(*each); side++)
            changed = keep_in_pieces(s, (*each)->regions[side]) || changed;
        for (int i = 0; i < (*each)->result_count; i++)
            if (!cuts || ((*each)->kind == IR_LOOP && pass_diverges(*each, s->varies)))
                changed = make_varying(s, cuts ? ir_state(*each, i) : (*each)->results[i]) || changed;
    }
    return changed;
}

ir_node *sink_new_row(sinking *s, scan_dtype dtype, ir_node *rows, const char *name)
{
    ir_node *memory = ir_buffer_node(s->cloner.to, dtype, ir_times(s->cloner.to, rows, s->width), name);
    memory->buffer->padded = true;
    return memory;
}

static tile_array new_array(sinking *s, const ir_node *value, ir_node *rows)
{
    return s->arrays[value->id] = (tile_array){sink_new_row(s, value->dtype, rows, value->name), s->active};
}

ir_node *sink_fetch(sinking *s, ir_node *value)
{
    const tile_array *array = &s->arrays[value->id];
    bool is_stale = s->varies[value->id] && s->cloner.live[value->id] && s->loaded_in[value->id] != s->piece;
    if (is_stale && s->recomputed[value->id]) {
        for (int i = 0; i < value->count; i++)
            sink_fetch(s, value->args[i]);
        ir_clone_plainly(&s->cloner, value);
    } else if (is_stale && array->memory && value->kind != IR_BUFFER) {
        ir_set_image(&s->cloner, value, ir_read(s->cloner.to, array->memory, array->dense_in->position));
    }
    s->loaded_in[value->id] = s->piece;
    return ir_image(&s->cloner, value);
}

static void fetch_operands(ir_node *node, void *context)
{
    sinking *s = context;
    for (int i = 0; i < node->count; i++)
        sink_fetch(s, node->args[i]);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (result, node->regions[side]->results)
            sink_fetch(s, *result);
}

void sink_copy(sinking *s, const ir_region *region)
{
    ir_region *inside = ir_enter(s->cloner.to, s->cloner.to->current->parent);
    ir_visit(region, fetch_operands, s);
    vec_each (result, region->results)
        sink_fetch(s, *result);
    ir_enter(s->cloner.to, inside);
    ir_clone_nodes(&s->cloner, region);
}

void sink_store(sinking *s, const ir_node *value, ir_node *image)
{
    ir_write(s->cloner.to, s->arrays[value->id].memory, s->arrays[value->id].dense_in->position, image);
}

/* Begins a piece at this position of the active subset, and finds the iteration's place in those around it. */
static void begin_piece(sinking *s, ir_node *position)
{
    ir_cloner *c = &s->cloner;
    subset *in = s->active;
    for (in->position = position; in->outer; in = in->outer)
        in->outer->position = ir_read(c->to, in->list, in->position);
    ir_set_image(c, ir_index(s->loop, 0), ir_plus(c->to, ir_image(c, ir_lo(s->loop, 0)), in->position));
    s->loaded_in[ir_index(s->loop, 0)->id] = ++s->piece;
}

/* The value that the handover gives to a result of its cut, or NULL. */
static ir_node *handed_over(const sinking *s, handover to, int result)
{
    if (!s->cloner.live[to.cut->results[result]->id] || !s->varies[to.cut->results[result]->id])
        return NULL;
    return to.ended ? to.ended->results.at[result] : to.cut->kind == IR_LOOP ? ir_initial(to.cut, result) : NULL;
}

/* Every value is fetched before any is stored, since one state may be the next value of another. */
static void hand_over(sinking *s, handover to)
{
    int count = to.cut ? to.cut->result_count : 0;
    for (int i = 0; i < count; i++)
        if (handed_over(s, to, i))
            sink_fetch(s, handed_over(s, to, i));
    if (to.flags)
        pack_hand_over(s, to);
    for (int i = 0; i < count; i++)
        if (handed_over(s, to, i))
            sink_store(s, to.cut->results[i], ir_image(&s->cloner, handed_over(s, to, i)));
}

/* Empties `nodes`. A piece that does nothing is dead code. */
static void emit_piece(sinking *s, ir_nodes *nodes, handover to)
{
    ir_cloner *c = &s->cloner;
    ir_node *all[] = {ir_int(c->to, 0), s->active->count};
    ir_node **bounds = s->active->outer ? all : ir_images(c, s->loop->args, 2);
    begin_piece(s, ir_minus(c->to, ir_open_loop(c->to, bounds[0], bounds[1]), bounds[0]));
    vec_each (each, *nodes) {
        fetch_operands(*each, s);
        for (int side = 0; side < ir_region_count(*each); side++)
            ir_visit((*each)->regions[side], fetch_operands, s);
        ir_clone_node(c, *each);
        for (int i = 0; i < ir_value_count(*each); i++) {
            const ir_node *value = ir_value(*each, i);
            s->loaded_in[value->id] = s->piece;
            if (s->crosses[value->id] && c->live[value->id] && value->kind != IR_BUFFER)
                sink_store(s, value, ir_image(c, value));
        }
    }
    hand_over(s, to);
    ir_loop how = ir_loop_image(c, s->loop);
    how.requests.tile = how.run.step = NULL;
    how.requests.packs = 0;
    how.requests.lanes = nodes->count && runs_alone(nodes->at[0]) ? 0 : how.requests.lanes;
    how.run.packed = s->active->outer != NULL;
    how.run.whole = s->active->is_filled;
    ir_close_loop(c->to, how, bounds, NULL);
    nodes->count = 0;
}

/* A check that the whole tile shares reports the tile's first iteration. */
static void emit_shared(sinking *s, ir_node *node)
{
    if (node->kind == IR_CHECK) {
        begin_piece(s, ir_int(s->cloner.to, 0));
        fetch_operands(node, s);
    }
    ir_clone_plainly(&s->cloner, node);
}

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
    sink_region(s, ir_body(node), (handover){node, ir_body(node), NULL});
    return ir_add_loop(c->to, &how, args, ir_close(c->to))->results;
}

static ir_node **sink_branch(sinking *s, const ir_node *node)
{
    ir_cloner *c = &s->cloner;
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        ir_open(c->to);
        sink_region(s, node->regions[side], (handover){node, node->regions[side], NULL});
        sides[side] = ir_close(c->to);
    }
    return ir_add_if(c->to, ir_image(c, node->args[0]), sides[0], sides[1]);
}

/* The varying results of a cut go through arrays, which a loop's states share. */
static void sink_cut(sinking *s, const ir_node *cut, ir_nodes *piece)
{
    ir_cloner *c = &s->cloner;
    for (int i = 0; i < cut->result_count; i++) {
        if (!c->live[cut->results[i]->id] || !s->varies[cut->results[i]->id])
            continue;
        tile_array array = new_array(s, cut->results[i], ir_int(c->to, 1));
        if (cut->kind == IR_LOOP) {
            s->arrays[ir_state(cut, i)->id] = array;
            array.memory->name = ir_state(cut, i)->name;
        }
    }
    ir_node *flags = packs_any(s, cut) ? sink_new_row(s, SCAN_BOOL, ir_int(c->to, 1), "flags") : NULL;
    emit_piece(s, piece, (handover){cut, NULL, flags});
    if (flags) {
        pack_cut(s, cut, flags);
        return;
    }
    ir_node **results = cut->kind == IR_LOOP ? sink_loop(s, cut) : sink_branch(s, cut);
    for (int i = 0; i < cut->result_count; i++)
        if (stays_result(s, cut->results[i]))
            ir_set_image(c, cut->results[i], *results++);
}

static void add_to_piece(sinking *s, ir_nodes *piece, ir_node *node)
{
    ir_cloner *c = &s->cloner;
    if (node->kind == IR_BUFFER && s->crosses[node->id]) {
        ir_set_image(c, node, new_array(s, node, ir_image(c, node->args[0])).memory);
        return;
    }
    for (int i = 0; i < ir_value_count(node); i++)
        if (s->crosses[ir_value(node, i)->id] && c->live[ir_value(node, i)->id])
            new_array(s, ir_value(node, i), ir_int(c->to, 1));
    if (!s->recomputed[node->id])
        vec_push(c->scratch, *piece, node);
}

void sink_region(sinking *s, const ir_region *region, handover last)
{
    ir_cloner *c = &s->cloner;
    ir_nodes piece = {0};
    vec_each (each, region->nodes) {
        if (s->ends_piece[(*each)->id])
            emit_piece(s, &piece, (handover){0});
        if (!c->live[(*each)->id])
            continue;
        if (is_cut(s, *each))
            sink_cut(s, *each, &piece);
        else if (is_shared(s, *each))
            emit_shared(s, *each);
        else
            add_to_piece(s, &piece, *each);
    }
    for (int i = 0; last.cut && i < last.cut->result_count; i++)
        if (stays_result(s, last.cut->results[i]))
            ir_add_result(c->to, c->to->current, ir_image(c, region->results.at[i]));
    emit_piece(s, &piece, last);
}

static bool sink_node(ir_cloner *c, ir_node *node)
{
    sinking *s = (sinking *)c;
    bool accesses = node->kind == IR_READ || node->kind == IR_WRITE;
    const tile_array *array = s->loop && accesses ? &s->arrays[node->args[ACCESS_MEMORY]->id] : NULL;
    if (array && array->memory) {
        ir_node **args = ir_images(c, node->args, node->count);
        args[ACCESS_OFFSET] = ir_plus(c->to, ir_times(c->to, args[ACCESS_OFFSET], s->width), array->dense_in->position);
        ir_set_image(c, node, ir_remake(c, node, args));
        return true;
    }
    if (s->loop && s->active->outer && node->kind == IR_PREFETCH)
        return true;
    if (s->loop || node->kind != IR_LOOP || !node->loop->requests.tile)
        return false;
    s->loop = node;
    int lanes = node->loop->requests.lanes ? node->loop->requests.lanes : 1;
    s->width =
        ir_scaled(c->to, ir_ceil_div(c->to, ir_image(c, node->loop->requests.tile), ir_int(c->to, lanes)), lanes);
    s->active = NEW(c->scratch, subset);
    s->active->count = ir_minus(c->to, ir_image(c, ir_hi(node, 0)), ir_image(c, ir_lo(node, 0)));
    s->recomputed[ir_index(node, 0)->id] = 1;
    do
        pass_find_varying(node, s->varies, NULL);
    while (keep_in_pieces(s, ir_body(node)));
    s->piece++;
    find_crossings(s, ir_body(node));
    /* Work that is shared by a tile's iterations must not run when there are none. */
    ir_open(c->to);
    sink_region(s, ir_body(node), (handover){0});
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
    s.arrays = NEW_ARRAY(memory, tile_array, graph->node_count);
    return ir_clone_finish(&s.cloner);
}
