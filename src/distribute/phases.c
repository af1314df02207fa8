/* Walks the program in order, giving each kept value a field and the phase that fills it. */
#include "distribute/planner.h"
#include "ir/uses.h"

#include <string.h>

typedef struct listing {
    planner *planner;
    split_plan *plan;
    arena *scratch;
    const ir_use_list *uses;
    slice_list slices;
} listing;

static unsigned splits_of(const field *kept)
{
    unsigned splits = 0;
    for (int split = 0; split < MOST_SPLITS; split++)
        splits |= (unsigned)(kept->axes.of[split] >= 0) << split;
    return splits;
}

static void add_indices(const planner *p, const ir_region *region, home *place)
{
    const ir_node *owner = region->owner;
    if (!owner)
        return;
    add_indices(p, region->parent, place);
    for (int dim = 0; (ir_is_loop(owner, LOOP_MAP) || is_sweep(p, owner)) && dim < owner->loop->dims; dim++)
        if (place->leading++ < SCAN_MAX_RANK)
            place->indices[place->leading - 1] = ir_index(owner, dim);
}

home home_within(const planner *p, const ir_region *region, const field *kept)
{
    home place = {.field = (field *)kept};
    add_indices(p, region, &place);
    return place;
}

static field *add_field(listing *l, const field *model)
{
    field *added = COPY_ARRAY(l->plan->memory, model, 1);
    added->number = l->plan->fields.count;
    vec_push(l->plan->memory, l->plan->fields, added);
    return added;
}

static home *new_home(listing *l, const ir_region *region, const char *name, scan_dtype dtype, form shape)
{
    const planner *p = l->planner;
    home *place = NEW(l->scratch, home);
    *place = home_within(p, region, NULL);
    field kept = {.name = name, .argument = -1, .dtype = dtype, .rank = place->leading + shape.rank};
    if (kept.rank > SCAN_MAX_RANK)
        refuse_split(p, 0, "'%s' would be kept for each iteration of the loops around it, in more than %d axes", name,
                     SCAN_MAX_RANK);
    for (int split = 0; split < MOST_SPLITS; split++)
        kept.axes.of[split] = shape.axes.of[split] < 0 ? -1 : place->leading + shape.axes.of[split];
    for (int axis = 0; axis < place->leading; axis++) {
        const ir_node *loop = place->indices[axis]->region->owner;
        int dim = (int)place->indices[axis]->value.i, split = split_at(note_of(p, loop)->axes, dim);
        memcpy(kept.range + 2 * (ptrdiff_t)axis, loop->args + 2 * (ptrdiff_t)dim, 2 * sizeof *kept.range);
        if (split >= 0)
            kept.axes.of[split] = axis;
    }
    for (int bound = 0; bound < 2 * shape.rank; bound++)
        kept.range[2 * place->leading + bound] = shape.range[bound];
    place->field = add_field(l, &kept);
    return place;
}

static const char *name_of(const listing *l, ir_node *value)
{
    const ir_node *owner = ir_statement(value);
    if (value->name || owner->kind != IR_LOOP)
        return value->name ? value->name : "temporary";
    const ir_node *state = value->value.i < owner->loop->states ? ir_state(owner, (int)value->value.i) : NULL;
    return state && state->name
               ? state->name
               : arena_format(l->plan->memory, "%s_%s", owner->loop->names[0], state ? "state" : "yield");
}

static const field *give_field(listing *l, ir_node *value)
{
    note *own = note_of(l->planner, value);
    own->home = new_home(l, value->region, name_of(l, value), value->dtype, form_of(l->planner, value, 0));
    return own->home->field;
}

static void add_target(listing *l, slice *s, target_value target)
{
    vec_push(l->scratch, s->targets, target);
}

static phase *add_phase(listing *l, phase_list *list, const phase *model)
{
    phase *added = COPY_ARRAY(l->plan->memory, model, 1);
    vec_push(l->plan->memory, *list, added);
    return added;
}

static void add_piece(listing *l, phase *owner, const slice *model, unsigned splits)
{
    slice *s = COPY_ARRAY(l->scratch, model, 1);
    s->planner = l->planner;
    s->phase = owner;
    s->piece = owner->piece = NEW(l->plan->memory, piece);
    *s->piece = (piece){.number = l->plan->pieces.count, .splits = splits};
    vec_push(l->plan->memory, l->plan->pieces, s->piece);
    vec_push(l->scratch, l->slices, s);
    slice_analyse(s, l->scratch);
}

/* A member's box is cut further at its halos, so one piece writes only fields that are split alike. */
static void add_local_phases(listing *l, phase_list *list, const slice *all)
{
    for (unsigned splits = 0; splits < 1U << MOST_SPLITS; splits++) {
        slice alike = *all;
        alike.targets = (target_list){0};
        vec_each (target, all->targets)
            if (splits_of(target->field) == splits)
                add_target(l, &alike, *target);
        if (alike.targets.count)
            add_piece(l, add_phase(l, list, &(phase){.kind = PHASE_LOCAL, .starts_loop = all->starts_loop}), &alike,
                      splits);
    }
}

static target_value value_target(const listing *l, const field *kept, ir_node *value, const ir_node *like)
{
    return (target_value){TARGET_VALUE, kept, value, NULL, form_of(l->planner, like, 0)};
}

static void list_sweep(listing *l, phase_list *list, const ir_node *loop)
{
    const planner *p = l->planner;
    phase sweep = {.loop = loop, .split = split_at(note_of(p, loop)->axes, 0)};
    sweep.kind = is_isolated_reduction(p, loop, &sweep.op) ? PHASE_COMBINE : PHASE_SWEEP;
    if (sweep.kind == PHASE_SWEEP && loop->loop->states && (sweep.batch = batch_of(loop)))
        sweep.first_batch_axis = home_within(p, sweep.batch->region, NULL).leading;
    slice start = {.region = loop->region, .until = loop->position, .starts_loop = true};
    slice levels = {.region = loop->region, .until = loop->position + 1, .own = loop};
    unsigned splits = 0;
    for (int i = 0; i < loop->result_count; i++) {
        ir_node *result = loop->results[i];
        bool is_state = i < loop->loop->states, is_read = l->uses[result->id].count > 0;
        if (!is_state && !is_read)
            continue;
        const field *kept = give_field(l, result);
        if (splits && splits != (splits_of(kept) | 1U << sweep.split))
            refuse_split(p, sweep.split,
                         "some of the values of loop '%s' are split along another size, and some are not",
                         loop->loop->names[0]);
        splits = splits_of(kept) | 1U << sweep.split;
        add_target(l, &levels, value_target(l, kept, result, result));
        if (is_state) {
            add_target(l, &start, value_target(l, kept, ir_initial(loop, i), result));
            vec_push(l->plan->memory, sweep.states, kept);
            sweep.shares_states = sweep.shares_states || is_read;
        }
    }
    add_local_phases(l, list, &start);
    add_piece(l, add_phase(l, list, &sweep), &levels, splits);
}

static void list_region(listing *l, phase_list *list, const ir_region *region);

static const field *add_carried(listing *l, phase *repeat, const field *state)
{
    const field *next = add_field(l, state);
    vec_push(l->plan->memory, repeat->states, state);
    vec_push(l->plan->memory, repeat->next_states, next);
    return next;
}

static void list_repeat(listing *l, phase_list *list, const ir_node *loop)
{
    const planner *p = l->planner;
    const ir_region *body = ir_body(loop);
    phase *repeat = NEW(l->plan->memory, phase);
    *repeat = (phase){PHASE_REPEAT, .loop = loop, .number = l->plan->repeat_count++};
    note_of(p, loop)->loop = repeat;
    slice start = {.region = loop->region, .until = loop->position, .starts_loop = true, .loop = loop};
    slice next = {.region = body, .until = body->nodes.count, .loop = loop};
    for (int i = 0; i < loop->result_count; i++) {
        ir_node *result = loop->results[i];
        const field *kept = give_field(l, result);
        if (i >= loop->loop->states) {
            add_target(l, &next, (target_value){TARGET_YIELD, kept, body->results.at[i], NULL, form_of(p, result, 1)});
            continue;
        }
        note_of(p, ir_state(loop, i))->home = note_of(p, result)->home;
        add_target(l, &start, value_target(l, kept, ir_initial(loop, i), result));
        add_target(l, &next,
                   (target_value){TARGET_NEXT_STATE, add_carried(l, repeat, kept), body->results.at[i],
                                  ir_state(loop, i), form_of(p, result, 0)});
    }
    if (!has_fixed_range(loop)) {
        const char *name = arena_format(l->plan->memory, "%s_goes_on", loop->loop->names[0]);
        ir_node *condition = loop->loop->kind == LOOP_WHILE ? vec_last(body->results) : NULL;
        repeat->active = new_home(l, loop->region, name, SCAN_BOOL, form_of(p, ir_lo(loop, 0), 0))->field;
        add_target(l, &start, (target_value){TARGET_STARTS, repeat->active, .value = NULL});
        add_target(l, &next,
                   (target_value){TARGET_GOES_ON, add_carried(l, repeat, repeat->active), .value = condition});
    }
    add_local_phases(l, list, &start);
    list_region(l, &repeat->body, body);
    add_local_phases(l, &repeat->body, &next);
    vec_push(l->plan->memory, *list, repeat);
}

/* The array that a map makes of kept values is their field. */
static void share_homes(listing *l, const ir_node *map)
{
    for (int i = 0; i < map->result_count; i++) {
        const ir_node *value = ir_body(map)->results.at[i];
        const home *inner = note_of(l->planner, value)->home;
        if (!inner || value->region != ir_body(map))
            continue;
        home *outer = COPY_ARRAY(l->scratch, inner, 1);
        outer->leading -= map->loop->dims;
        note_of(l->planner, map->results[i])->home = outer;
    }
}

static void list_kept_values(listing *l, phase_list *list, ir_node *node)
{
    slice values = {.region = node->region, .until = node->position + 1, .own = node};
    for (int i = 0; i < (ir_region_count(node) ? node->result_count : 1); i++) {
        ir_node *value = ir_region_count(node) ? node->results[i] : node;
        if (note_of(l->planner, value)->is_kept && !note_of(l->planner, value)->home &&
            (l->uses[value->id].count || ir_asserts(node)))
            add_target(l, &values, value_target(l, give_field(l, value), value, value));
    }
    add_local_phases(l, list, &values);
}

static void list_region(listing *l, phase_list *list, const ir_region *region)
{
    vec_each (each, region->nodes) {
        ir_node *node = *each;
        if (note_of(l->planner, node)->is_repeated) {
            list_repeat(l, list, node);
            continue;
        }
        for (int side = 0; side < ir_region_count(node); side++)
            list_region(l, list, node->regions[side]);
        if (ir_is_loop(node, LOOP_MAP))
            share_homes(l, node);
        if (is_sweep(l->planner, node))
            list_sweep(l, list, node);
        else
            list_kept_values(l, list, node);
    }
}

static bool is_carried(const phase_list *list, const field *kept)
{
    vec_each (each, *list)
        vec_each (state, (*each)->states)
            if (*state == kept)
                return true;
    return false;
}

/* A temporary that is an output as it stands is made in the caller's memory. */
static bool becomes_output(const listing *l, const ir_node *value, const field *output)
{
    const home *kept = note_of(l->planner, value)->home;
    if (!kept || kept->field->argument >= 0 || is_carried(&l->plan->phases, kept->field) ||
        memcmp(kept->field->range, output->range, sizeof output->range) != 0 ||
        memcmp(&kept->field->axes, &output->axes, sizeof output->axes) != 0)
        return false;
    kept->field->argument = output->argument;
    kept->field->name = output->name;
    return true;
}

/* Every read of an argument must see its old value, so only the last piece that reads any may update one in place.
 * Updates of arguments that are split in other ways are kept, and copied after that. */
static void list_outputs(listing *l)
{
    planner *p = l->planner;
    const ir_region *body = p->graph->body;
    slice fresh = {.region = body, .until = body->nodes.count}, last = fresh, copied = {.region = body};
    target_list all = {0};
    int updated = -1;
    for (int number = 0, result = 0; number < p->graph->arguments.count; number++) {
        const ir_node *argument = p->graph->arguments.at[number];
        const field *output = l->plan->fields.at[number];
        scan_role role = l->plan->program->arguments.at[number].role;
        ir_node *value = role == SCAN_INPUT ? NULL : body->results.at[result++];
        if (!value || value == argument)
            continue;
        target_value target = {TARGET_VALUE, output, value, NULL, {value->rank, value->range, output->axes}};
        require_form(p, value, target.form, argument);
        if (role == SCAN_OUTPUT && becomes_output(l, value, output))
            continue;
        target.old = role == SCAN_IN_PLACE && value->rank ? p->graph->arguments.at[number] : NULL;
        if (target.old && (int)splits_of(output) > updated)
            updated = (int)splits_of(output);
        vec_push(l->scratch, all, target);
    }
    vec_each (target, all) {
        bool is_last = (int)splits_of(target->field) == updated;
        if (target->old && !is_last)
            keep_value(p, target->value);
        add_target(l, is_last ? &last : target->old ? &copied : &fresh, *target);
    }
    add_local_phases(l, &l->plan->phases, &fresh);
    add_local_phases(l, &l->plan->phases, &last);
    add_local_phases(l, &l->plan->phases, &copied);
}

slice_list list_phases(planner *p, arena *scratch)
{
    split_plan *plan = p->plan;
    listing l = {p, plan, scratch, ir_find_uses(scratch, p->graph), {0}};
    plan->fields.count = plan->pieces.count = plan->phases.count = plan->repeat_count = 0;
    for (int id = 0; id < p->noted; id++) {
        p->notes[id].home = NULL;
        p->notes[id].is_computed = false;
    }
    for (int number = 0; number < p->graph->arguments.count; number++) {
        const ir_node *argument = p->graph->arguments.at[number];
        home *place = new_home(&l, p->graph->body, plan->program->arguments.at[number].name, argument->dtype,
                               form_of(p, argument, 0));
        place->field->argument = number;
        note_of(p, argument)->home = argument->rank ? place : NULL;
    }
    list_region(&l, &plan->phases, p->graph->body);
    list_outputs(&l);
    return l.slices;
}
