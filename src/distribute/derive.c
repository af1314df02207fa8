/* A slice as a program of its own, whose arguments are windows and the ends of a box. */
#include "distribute/planner.h"
#include "ir/clone.h"
#include "ir/verify.h"

#include <string.h>

typedef struct deriving {
    ir_cloner cloner;
    const slice *slice;
    const planner *planner;
    ir_graph *graph;
    scan_program *program;
    ir_node **windows, *box[MOST_SPLITS][2];
} deriving;

static ir_node *image(const deriving *d, const ir_node *node)
{
    return ir_image(&d->cloner, node);
}

static ir_node *add_argument(deriving *d, parameter meaning, ir_node model, scan_role role)
{
    arena *kept = d->planner->plan->memory;
    model.kind = IR_ARGUMENT;
    model.is_memory = model.rank > 0 || role == SCAN_OUTPUT;
    model.value.i = d->graph->arguments.count;
    ir_node *argument = ir_add(d->graph, &model);
    if (meaning.kind != PARAMETER_WINDOW) /* what an earlier piece has computed may be anything */
        ir_narrow(argument, model.values);
    program_argument declared = {.name = model.name, .role = role};
    for (int axis = 0; axis < model.rank; axis++)
        declared.extents[axis] = "a block";
    vec_push(d->graph->memory, d->graph->arguments, argument);
    vec_push(kept, d->program->arguments, declared);
    vec_push(kept, d->slice->piece->parameters, meaning);
    return argument;
}

static ir_node *add_bound(deriving *d, parameter meaning, const char *stem, interval values)
{
    const char *name = arena_format(d->planner->plan->memory, "%s_%s", stem, meaning.end ? "end" : "start");
    return add_argument(d, meaning, (ir_node){.dtype = SCAN_I64, .values = values, .name = name}, SCAN_INPUT);
}

static void derive_top(deriving *d)
{
    vec_each (each, d->planner->graph->top->nodes) {
        ir_node *node = *each;
        if (node->id >= d->planner->noted || (node->kind == IR_ARGUMENT && node->is_memory))
            continue;
        if (node->kind != IR_SIZE && node->kind != IR_ARGUMENT) {
            ir_clone_plainly(&d->cloner, node);
            continue;
        }
        ir_node model = {.dtype = node->dtype, .values = node->values, .name = node->name};
        ir_set_image(&d->cloner, node, add_argument(d, (parameter){PARAMETER_VALUE, .node = node}, model, SCAN_INPUT));
    }
    const grid *members = &d->planner->plan->grid;
    for (int split = 0; split < members->count; split++)
        for (int end = 0; end < 2; end++)
            d->box[split][end] =
                add_bound(d, (parameter){PARAMETER_BOX, split, .end = end}, members->names[split], IR_SIZES);
}

static ir_node *derive_window(deriving *d, int number)
{
    const window *own = &d->slice->piece->windows.at[number];
    const field *seen = own->field;
    ir_node *range[2 * SCAN_MAX_RANK], **ends = range;
    for (int axis = 0; axis < seen->rank; axis++, ends += 2) {
        for (int end = 0; end < 2; end++)
            ends[end] =
                split_at(seen->axes, axis) < 0
                    ? image(d, seen->range[2 * axis + end])
                    : add_bound(d, (parameter){PARAMETER_WINDOW_END, number, axis, end, NULL}, seen->name, IR_SIZES);
        if (split_at(seen->axes, axis) < 0)
            ends[1] = ir_binary(d->graph, OP_MAX, ends[1], ends[0]);
    }
    return add_argument(d, (parameter){PARAMETER_WINDOW, .number = number},
                        (ir_node){.dtype = seen->dtype, .rank = seen->rank, .range = range, .name = seen->name},
                        own->role);
}

static void clip(const deriving *d, ir_node **range, ir_node *lo, ir_node *hi)
{
    range[0] = ir_binary(d->graph, OP_MAX, range[0], lo);
    range[1] = ir_binary(d->graph, OP_MIN, range[1], hi);
}

/* The ranges of an array or a loop within the box and its margins. */
static void narrow(const deriving *d, form whole, const margins *around, ir_node **range)
{
    for (int bound = 0; bound < 2 * whole.rank; bound++)
        range[bound] = image(d, whole.range[bound]);
    for (int split = 0; split < MOST_SPLITS; split++)
        if (whole.rank && whole.axes.of[split] >= 0)
            clip(d, range + 2 * (ptrdiff_t)whole.axes.of[split],
                 ir_offset(d->graph, d->box[split][0], around->of[split][0]),
                 ir_offset(d->graph, d->box[split][1], around->of[split][1]));
}

static ir_node *read_home(const deriving *d, const home *from, const ir_node *load, ir_node *const *own_indices)
{
    ir_node *indices[SCAN_MAX_RANK], *seen = d->windows[slice_window(d->slice, from, load)];
    for (int axis = 0; axis < seen->rank; axis++)
        indices[axis] = axis < from->leading ? image(d, from->indices[axis]) : own_indices[axis - from->leading];
    return seen->rank ? ir_load(d->graph, seen, indices) : seen;
}

/* A map over `range` that copies from a home, or else from `source`, which if it is a scalar is every element. */
static ir_node *fill(const deriving *d, int rank, ir_node *const *range, const home *from, ir_node *source)
{
    ir_node *indices[SCAN_MAX_RANK] = {0};
    if (!rank)
        return from ? read_home(d, from, NULL, indices) : source;
    ir_loop map = {.kind = LOOP_MAP, .dims = rank, .yields = 1};
    ir_region *body = ir_open(d->graph);
    for (int axis = 0; axis < rank; axis++) {
        indices[axis] = ir_add_index(d->graph, range[2 * (ptrdiff_t)axis], range[2 * axis + 1]);
        indices[axis]->name = map.names[axis] = arena_format(d->planner->plan->memory, "copy_%d", axis);
    }
    ir_node *element = from           ? read_home(d, from, NULL, indices)
                       : source->rank ? ir_load(d->graph, source, indices)
                                      : source;
    ir_add_result(d->graph, body, element);
    ir_close(d->graph);
    return ir_add_loop(d->graph, &map, range, body)->results[0];
}

static ir_node *copy_of_home(const deriving *d, const home *from, form wanted, const margins *around)
{
    ir_node *range[2 * SCAN_MAX_RANK];
    narrow(d, wanted, around, range);
    return fill(d, wanted.rank, range, from, NULL);
}

/* A value with just the range that its user has. */
static ir_node *fitted(const deriving *d, const ir_node *value, form wanted, const margins *around)
{
    if (!value->rank)
        return image(d, value);
    const home *from = slice_home(d->slice, value);
    if (from)
        return copy_of_home(d, from, wanted, around);
    ir_node *range[2 * SCAN_MAX_RANK], *made = image(d, value);
    narrow(d, wanted, around, range);
    bool fits = memcmp(range, made->range, 2 * (size_t)made->rank * sizeof *range) == 0;
    return fits ? made : fill(d, wanted.rank, range, NULL, made);
}

/* A window on a ring goes on past the ends of the axis, so the index is taken from before it came round. */
static ir_node *unwrapped(const deriving *d, const ir_node *load, int split, int axis)
{
    ir_graph *g = d->graph;
    const ir_node *written = load->args[1 + axis], *extent = ir_hi(load->args[0], axis);
    if (ir_is_op(written, OP_MOD) && written->args[1] == extent)
        return image(d, written->args[0]);
    const int64_t *offset = note_of(d->planner, load)->reads[split].offset;
    ir_node *index = image(d, written), *period = image(d, extent);
    ir_node *distance = ir_minus(g, index, image(d, anchor_of(d->planner, load->region, split)));
    return ir_select(
        g, ir_binary(g, OP_GT, distance, ir_int(g, offset[1])), ir_minus(g, index, period),
        ir_select(g, ir_binary(g, OP_LT, distance, ir_int(g, offset[0])), ir_plus(g, index, period), index));
}

static ir_node *derive_load(const deriving *d, const ir_node *load)
{
    const ir_node *array = load->args[0];
    ir_node *indices[SCAN_MAX_RANK] = {0};
    for (int axis = 0; axis < array->rank; axis++) {
        int split = split_at(note_of(d->planner, array)->axes, axis);
        bool wraps = split >= 0 && note_of(d->planner, load)->reads[split].wraps;
        indices[axis] = wraps ? unwrapped(d, load, split, axis) : image(d, load->args[1 + axis]);
    }
    const home *from = slice_home(d->slice, array);
    return from ? read_home(d, from, load, indices) : ir_load(d->graph, image(d, array), indices);
}

/* Only the members that hold the element update it. */
static ir_node *update_if_held(const deriving *d, const ir_node *node, const ir_node *model)
{
    ir_graph *g = d->graph;
    ir_node *held = ir_bool(g, true);
    for (int axis = 0; axis < node->count - 2; axis++) {
        if (split_at(note_of(d->planner, node)->axes, axis) < 0)
            continue;
        held = ir_binary(g, OP_AND, held, ir_binary(g, OP_GE, model->args[1 + axis], ir_lo(model, axis)));
        held = ir_binary(g, OP_AND, held, ir_binary(g, OP_LT, model->args[1 + axis], ir_hi(model, axis)));
    }
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = ir_open(g);
        ir_add_result(g, sides[side], side ? model->args[0] : ir_add(g, model));
        ir_close(g);
    }
    return ir_add_if(g, held, sides[0], sides[1])[0];
}

static ir_node *derive_array(const deriving *d, const ir_node *node)
{
    const margins *around = &d->slice->margins[node->id];
    if (node->kind == IR_TRANSPOSE)
        return ir_transpose(d->graph, fitted(d, node->args[0], form_of(d->planner, node->args[0], 0), around),
                            node->coefficients);
    ir_node model = *node, *range[2 * SCAN_MAX_RANK];
    narrow(d, form_of(d->planner, node, 0), around, range);
    model.range = range;
    model.args = NEW_ARRAY(d->cloner.scratch, ir_node *, node->count);
    for (int i = 0; i < node->count; i++)
        model.args[i] = fitted(d, node->args[i], form_of(d->planner, node, node->rank - node->args[i]->rank), around);
    return node->kind == IR_UPDATE ? update_if_held(d, node, &model) : ir_add(d->graph, &model);
}

static void derive_region(deriving *d, const ir_region *region, int until);

static bool computes(const deriving *d, const ir_node *result)
{
    return d->slice->live[result->id] && !slice_home(d->slice, result);
}

/* The inside of a loop or of one side of a branch. Returns the count of its results. */
static int derive_inside(deriving *d, const ir_node *node, int side)
{
    const ir_region *region = node->regions[side];
    derive_region(d, region, region->nodes.count);
    for (int i = 0; i < node->result_count; i++) {
        const ir_node *value = region->results.at[i], *result = node->results[i];
        if (computes(d, result))
            ir_add_result(d->graph, d->graph->current,
                          fitted(d, value, form_of(d->planner, result, result->rank - value->rank),
                                 &d->slice->margins[node->id]));
    }
    return d->graph->current->results.count;
}

static void set_results(deriving *d, const ir_node *node, ir_node *const *results)
{
    for (int i = 0; i < node->result_count; i++)
        if (computes(d, node->results[i]))
            ir_set_image(&d->cloner, node->results[i], *results++);
}

static void derive_branch(deriving *d, const ir_node *node)
{
    ir_region *sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = ir_open(d->graph);
        derive_inside(d, node, side);
        ir_close(d->graph);
    }
    set_results(d, node, ir_add_if(d->graph, image(d, node->args[0]), sides[0], sides[1]));
}

static void narrow_loop(const deriving *d, const ir_node *node, ir_node **range)
{
    narrow(d, (form){node->loop->dims, node->args, note_of(d->planner, node)->axes}, &d->slice->margins[node->id],
           range);
}

static ir_region *open_loop(deriving *d, const ir_node *node, ir_node *const *range)
{
    ir_region *body = ir_open(d->graph);
    for (ptrdiff_t dim = 0; dim < node->loop->dims; dim++)
        ir_set_image(&d->cloner, ir_index(node, (int)dim), ir_add_index(d->graph, range[2 * dim], range[2 * dim + 1]));
    return body;
}

static void derive_loop(deriving *d, const ir_node *node)
{
    ir_loop loop = *node->loop;
    ir_node **args = NEW_ARRAY(d->cloner.scratch, ir_node *, node->count), **initial = args + 2 * (ptrdiff_t)loop.dims;
    const margins *around = &d->slice->margins[node->id];
    bool sweeps = is_sweep(d->planner, node);
    narrow_loop(d, node, args);
    loop.shortest = sweeps ? 0 : loop.shortest;
    loop.states = 0;
    for (int i = 0; i < node->loop->states; i++) {
        form shape = form_of(d->planner, node->results[i], 0);
        if (computes(d, node->results[i]))
            initial[loop.states++] = sweeps
                                         ? copy_of_home(d, note_of(d->planner, node->results[i])->home, shape, around)
                                         : fitted(d, ir_initial(node, i), shape, around);
    }
    ir_region *body = open_loop(d, node, args);
    for (int i = 0; i < node->loop->states; i++)
        if (computes(d, node->results[i]))
            ir_set_image(&d->cloner, ir_state(node, i), ir_add_state(d->graph, *initial++, NULL));
    loop.yields = derive_inside(d, node, 0) - loop.states;
    if (loop.kind == LOOP_WHILE)
        ir_add_result(d->graph, body, image(d, vec_last(ir_body(node)->results)));
    ir_close(d->graph);
    set_results(d, node, ir_add_loop(d->graph, &loop, args, body)->results);
}

static void read_if_kept_scalar(deriving *d, const ir_node *value)
{
    if (d->slice->live[value->id] && !value->rank && slice_home(d->slice, value))
        ir_set_image(&d->cloner, value, fill(d, 0, NULL, slice_home(d->slice, value), NULL));
}

static void derive_region(deriving *d, const ir_region *region, int until)
{
    for (int position = 0; position < until; position++) {
        ir_node *node = region->nodes.at[position];
        for (int i = 0; i < node->result_count; i++)
            read_if_kept_scalar(d, node->results[i]);
        if (!computes(d, node))
            continue;
        if (node->kind == IR_LOOP)
            derive_loop(d, node);
        else if (node->kind == IR_IF)
            derive_branch(d, node);
        else if (node->kind == IR_LOAD || node->rank)
            ir_set_image(&d->cloner, node, node->rank ? derive_array(d, node) : derive_load(d, node));
        else
            ir_clone_plainly(&d->cloner, node);
    }
}

/* ---- The loops and branches around the targets. Each function gives a value for each target. ---- */

static ir_node **derive_frame(deriving *d, int depth);

static ir_node *derive_target(const deriving *d, const target_value *target)
{
    ir_graph *g = d->graph;
    const ir_node *loop = d->slice->loop;
    if (target->kind == TARGET_STARTS)
        return ir_binary(g, OP_LT, image(d, ir_lo(loop, 0)), image(d, ir_hi(loop, 0)));
    if (!target->value)
        return loop->loop->backward
                   ? ir_binary(g, OP_GT, image(d, ir_index(loop, 0)), image(d, ir_lo(loop, 0)))
                   : ir_binary(g, OP_LT, ir_offset(g, image(d, ir_index(loop, 0)), 1), image(d, ir_hi(loop, 0)));
    if (target->kind != TARGET_YIELD)
        return fitted(d, target->value, target->form, &(margins){0});
    ir_node *level[] = {image(d, ir_index(loop, 0)), ir_offset(g, image(d, ir_index(loop, 0)), 1)};
    ir_region *body = ir_open(g);
    ir_add_index(g, level[0], level[1])->name = loop->loop->names[0];
    ir_add_result(g, body, fitted(d, target->value, target->form, &(margins){0}));
    ir_close(g);
    return ir_add_loop(g, &(ir_loop){LOOP_MAP, 1, .yields = 1, .names = {loop->loop->names[0]}}, level, body)
        ->results[0];
}

static ir_node **close_frame(const deriving *d, ir_region *region, ir_node **values)
{
    for (int i = 0; i < d->slice->targets.count; i++)
        ir_add_result(d->graph, region, values[i]);
    ir_close(d->graph);
    return values;
}

/* Where the guard fails nothing reads the targets, so they get zeros; but a loop that has ended keeps its states. */
static ir_node **derive_guarded(deriving *d, int depth, ir_node *condition, int side)
{
    const slice *s = d->slice;
    ir_region *sides[2];
    sides[side] = ir_open(d->graph);
    ir_node **values = close_frame(d, sides[side], derive_frame(d, depth));
    sides[!side] = ir_open(d->graph);
    for (int i = 0; i < s->targets.count; i++) {
        const target_value *target = &s->targets.at[i];
        bool stays = target->kind == TARGET_NEXT_STATE && s->frames.at[depth] == s->region;
        ir_add_result(d->graph, sides[!side],
                      fill(d, values[i]->rank, values[i]->range, stays ? slice_home(s, target->old) : NULL,
                           ir_const(d->graph, values[i]->dtype, (scalar){0})));
    }
    ir_close(d->graph);
    return ir_add_if(d->graph, condition, sides[0], sides[1]);
}

static ir_node **derive_iteration(deriving *d, int depth, const ir_node *loop)
{
    const phase *repeat = note_of(d->planner, loop)->loop;
    ir_node *done =
        add_bound(d, (parameter){PARAMETER_ITERATION, .number = repeat->number}, loop->loop->names[0], IR_SIZES);
    ir_set_image(&d->cloner, ir_index(loop, 0),
                 loop->loop->backward ? ir_minus(d->graph, ir_offset(d->graph, image(d, ir_hi(loop, 0)), -1), done)
                                      : ir_plus(d->graph, image(d, ir_lo(loop, 0)), done));
    for (int i = 0; i < loop->loop->states; i++)
        read_if_kept_scalar(d, ir_state(loop, i));
    if (!repeat->active)
        return derive_frame(d, depth);
    home active = home_within(d->planner, loop->region, repeat->active);
    return derive_guarded(d, depth, fill(d, 0, NULL, &active, NULL), 0);
}

static ir_node **derive_mapped(deriving *d, int depth, const ir_node *loop)
{
    ir_loop map = {.kind = LOOP_MAP, .dims = loop->loop->dims, .yields = d->slice->targets.count};
    memcpy(map.names, loop->loop->names, sizeof map.names);
    ir_node *range[2 * SCAN_MAX_RANK];
    narrow_loop(d, loop, range);
    for (int dim = 0; loop == d->slice->phase->batch && dim < map.dims; dim++) {
        interval values = interval_hull(IR_SIZES, interval_hull(ir_lo(loop, dim)->values, ir_hi(loop, dim)->values));
        ir_node *lo = add_bound(d, (parameter){PARAMETER_BATCH, dim, .end = 0}, map.names[dim], values);
        ir_node *hi = add_bound(d, (parameter){PARAMETER_BATCH, dim, .end = 1}, map.names[dim], values);
        clip(d, range + 2 * (ptrdiff_t)dim, lo, hi);
    }
    ir_region *body = open_loop(d, loop, range);
    close_frame(d, body, derive_frame(d, depth));
    return ir_add_loop(d->graph, &map, range, body)->results;
}

static ir_node **derive_frame(deriving *d, int depth)
{
    const slice *s = d->slice;
    if (depth + 1 == s->frames.count) {
        derive_region(d, s->region, s->until);
        ir_node **values = NEW_ARRAY(d->cloner.scratch, ir_node *, s->targets.count);
        for (int i = 0; i < s->targets.count; i++)
            values[i] = derive_target(d, &s->targets.at[i]);
        return values;
    }
    const ir_region *inner = s->frames.at[depth + 1];
    const ir_node *owner = inner->owner;
    derive_region(d, s->frames.at[depth], owner->position);
    if (owner->kind == IR_IF)
        return derive_guarded(d, depth + 1, image(d, owner->args[0]), inner == owner->regions[1]);
    return note_of(d->planner, owner)->is_repeated ? derive_iteration(d, depth + 1, owner)
                                                   : derive_mapped(d, depth + 1, owner);
}

/* The whole program's checks at the start of a call are made on the whole shapes, so this one has none. */
void derive_program(const slice *s, arena *scratch)
{
    const split_plan *plan = s->planner->plan;
    const scan_program *whole = plan->program;
    arena *memory = arena_new(scratch);
    deriving d = {.slice = s, .planner = s->planner, .graph = ir_graph_new(memory, false)};
    d.cloner = (ir_cloner){plan->graph, d.graph, memory, .image = NEW_ARRAY(memory, ir_node *, s->planner->noted)};
    d.program = s->piece->program = NEW(plan->memory, scan_program);
    d.program->name = whole->name;
    d.program->file = whole->file;
    atomic_init(&d.program->owners, 1);
    vec_each (site, whole->sites)
        vec_push(plan->memory, d.program->sites, *site);
    derive_top(&d);
    d.windows = NEW_ARRAY(memory, ir_node *, s->piece->windows.count);
    for (int number = 0; number < s->piece->windows.count; number++)
        d.windows[number] = derive_window(&d, number);
    ir_node **values = derive_frame(&d, 0);
    for (int i = 0; i < s->targets.count; i++)
        ir_add_result(d.graph, d.graph->body, values[i]);
    d.program->graph = ir_simplified(plan->memory, ir_simplified(memory, d.graph));
    const char *fault = ir_verify(memory, d.program->graph);
    if (fault)
        fail(SCAN_ERROR_INTERNAL, "splitting '%s' has made a faulty program: %s", whole->name, fault);
    program_describe(plan->memory, d.program, false);
    arena_free(memory);
}
