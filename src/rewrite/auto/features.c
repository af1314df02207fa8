/* Measures one iteration of a nest: its instructions, latencies, registers and traffic with memory. Nothing here knows
 * the processor or the count of lanes. */
#include "ir/graph.h"
#include "ir/recipes.h"
#include "rewrite/auto/auto.h"

#include <math.h>

enum {
    LOOP_INSTRUCTIONS = 2,
    BRANCH_INSTRUCTIONS = 4,
    PERIODIC_INSTRUCTIONS = 4,
    FLOAT_LATENCY = 4,        /* cycles */
    LISTING_INSTRUCTIONS = 5, /* for each iteration of a tile */
    FAR_BYTES = 4096          /* a gather with this stride needs a page for each lane */
};

/* Physics takes its costly branches in patches, so a whole vector often skips them, and their latency. */
static const double share_of_a_side = 0.45;
static const double recipe_latency = 2.3;  /* cycles for each instruction */
static const double lag_of_lanes = 4;      /* the trips by which the last lane of a loop ends after the mean */
static const double most_sub_steps = 4;    /* over their mean: a few stormy columns take many */
static const double unmasked_gather = 0.6; /* of a masked one */
static const double resumed_trips = 2.5;   /* of a search that has few levels to go, with its last test */

/* Cycles until a value is ready, counted from the start of the loop's step, and from its states. */
typedef struct readiness {
    double from_start, from_state; /* the second is 0 if it needs no state */
} readiness;

typedef struct measuring {
    const nest *n;
    const double *sizes;
    const family *kind;
    const bool *differs; /* by id: between the iterations that reuse */
    readiness *ready;
    int *last_seen, ticks; /* by id: the count of nodes walked when the value was made or last used */
    features found;
} measuring;

/* Where a walk is: in which body, and how often it gets there. */
typedef struct course {
    int body;
    double runs[DIVERGENCES];
    const ir_region *step; /* the body's region */
    bool is_cut;           /* a sunk tile's pieces can end here */
    bool is_packed, is_scalar;
} course;

static bool varies(const measuring *m, const ir_node *node)
{
    return m->n->varies[node->id];
}

static void add_work(measuring *m, const course *at, work_kind kind, double instructions)
{
    kind = at->is_scalar ? WORK_SERIAL : kind;
    bool is_masked = at->runs[ALONE] < at->runs[AT_WORST] || at->is_packed;
    instructions *= kind == WORK_GATHER && !is_masked && m->kind->reuse == 1 ? unmasked_gather : 1;
    for (int i = 0; i < DIVERGENCES; i++)
        m->found.bodies.at[at->body].work[i][kind] += at->runs[i] * instructions;
}

static work_kind vector_work(scan_dtype dtype)
{
    return scan_dtype_size(dtype) == 8 ? WORK_WIDE : WORK_NARROW;
}

/* Whether the index is the lanes' own, or that of one which joins them, plus what is the same for all. */
static bool is_linear(const measuring *m, const ir_node *index)
{
    const ir_node *lanes = ir_index(m->n->loop, m->n->lane_dim);
    for (int i = 0; index->kind == IR_AFFINE && i < index->count; i++)
        if (index->args[i] != lanes && varies(m, index->args[i]))
            return false;
    return ir_coefficient(index, lanes) != 0;
}

/* Whether an inner loop moves it along its axis. A neighbour that is looked up in a table does not move so. */
static bool sweeps(const measuring *m, const ir_node *index)
{
    const ir_node *source = index;
    while (source && (source->kind == IR_CAST || (source->kind == IR_AFFINE && source->count == 1)))
        source = source->args[0];
    return !index || (ir_encloses(ir_body(m->n->loop), index->region) && enclosing_loop(index) != m->n->loop &&
                      source->kind != IR_LOAD);
}

static void add_stream(measuring *m, stream own)
{
    vec_each (each, m->found.streams) {
        if (each->array != own.array)
            continue;
        own.staged = fmax(own.staged, each->staged);
        *each = own.elements > each->elements ? own : *each;
        each->staged = own.staged;
        return;
    }
    vec_push(m->n->memory, m->found.streams, own);
}

/* An axis between scalar inputs, as a split kernel's are, is about as long as the nest's range along it. */
static double extent_of_axis(const measuring *m, const access *a, int axis)
{
    const ir_node *index = a->indices[axis], *loop = m->n->loop;
    for (int dim = 0; index && dim < loop->loop->dims; dim++)
        if (ir_coefficient(index, ir_index(loop, dim)) == 1 && isnan(typical_count(m->sizes, a->array, axis)))
            return typical_trips(m->sizes, loop, dim);
    return typical_trips(m->sizes, a->array, axis);
}

/* `elements` is how many it touches each time that it runs. */
static void measure_access(measuring *m, const course *at, const access *a, double elements, double share)
{
    const ir_node *lanes = ir_index(m->n->loop, m->n->lane_dim);
    int rank = a->array->rank, moving = 0;
    double stride = (double)scan_dtype_size(a->array->dtype), slab = 1;
    int output = a->writes ? output_of(m->n->rw, a->array, NULL) : -1;
    stream own = {a->array, .writes = a->writes,
                  .is_in_place = output >= 0 && m->n->rw->request->program->arguments.at[output].role == SCAN_IN_PLACE};
    bool is_contiguous = false, is_row = rank > 1 && sweeps(m, a->indices[a->layout.order[rank - 1]]);
    for (int i = rank - 1; i >= 0; i--) {
        int axis = a->layout.order[i];
        const ir_node *index = a->indices[axis];
        double extent = extent_of_axis(m, a, axis);
        if (sweeps(m, index)) {
            own.sweep_stride = own.sweep_stride > 0 ? own.sweep_stride : stride;
            slab *= extent;
        } else if (varies(m, index)) {
            own.lane_stride = own.lane_stride > 0 ? own.lane_stride : stride;
            is_contiguous = i == rank - 1 && is_linear(m, index) && ir_coefficient(index, lanes) == 1;
            is_row = is_row && is_linear(m, index);
        }
        moving += index && varies(m, index);
        stride *= extent;
    }
    bool is_packed = a->layout.packed >> a->layout.order[rank - 1] & 1;
    is_row = is_row && is_packed && own.lane_stride > 0 && a->array->dtype != SCAN_BOOL;
    work_kind kind = moving == 0                                                   ? WORK_UNIFORM
                     : moving == 1 && is_contiguous && is_packed && !at->is_packed ? vector_work(a->array->dtype)
                     : moving == 1 && is_row                                       ? WORK_ROW
                                                                                   : WORK_GATHER;
    add_work(m, at, kind, elements * share * (kind == WORK_GATHER && own.lane_stride >= FAR_BYTES ? 3 : 1));
    add_work(m, at, WORK_MASKED, moving ? elements * share : 0);
    own.elements = fmin(slab, at->runs[AT_WORST] * elements) * share;
    own.staged = is_row ? slab * share : 0;
    if (moving && a->array->region->depth <= 1 && (own.lane_stride > 0 || own.sweep_stride > 0))
        add_stream(m, own);
}

/* An array from within the nest is interleaved by lane, so only an index that varies makes a gather of it. */
static void measure_element(measuring *m, const course *at, const ir_node *node, double share)
{
    const ir_node *array = node->args[0];
    int indices = node->count - 1 - (node->kind == IR_UPDATE);
    if (node->kind == IR_LOAD && indices > 0 && !ir_encloses(ir_body(m->n->loop), array->region)) {
        access found = access_of_load(m->n->rw, node);
        measure_access(m, at, &found, 1, share);
        return;
    }
    bool gathers = false;
    for (int i = 1; i <= indices; i++)
        gathers = gathers || varies(m, node->args[i]);
    add_work(m, at, gathers ? WORK_GATHER : varies(m, node) ? vector_work(node->dtype) : WORK_UNIFORM, share);
}

/* Bounds and indices count for nothing, so that the way in which they are spelt does not sway the choice. */
static int instructions_of(const ir_node *node)
{
    if (node->dtype == SCAN_I64 && (ir_is_op(node, OP_MIN) || ir_is_op(node, OP_MAX)))
        return 0;
    return ir_periodic_index(node) ? PERIODIC_INSTRUCTIONS : ir_node_cost(node);
}

/* A recipe is mostly one chain. A library's function runs for one vector after another, so its instructions take longer
 * and hide little more. */
static double latency_of(const measuring *m, const ir_node *node, int instructions)
{
    ir_op op = node->kind == IR_OP ? (ir_op)node->op : OP_ADD;
    return op_has_recipe(op, m->n->rw->request->machine->math) ? recipe_latency * instructions
           : op_table[op].sleef_name                           ? 0.45 * instructions
           : instructions > 1                                  ? 1.5 * instructions
           : dtype_is_float(node->dtype)                       ? FLOAT_LATENCY * instructions
                                                               : instructions;
}

/* No processor divides integers in vectors, and a comparison is as wide as what it compares. */
static work_kind work_of(const measuring *m, const ir_node *node)
{
    bool divides = (ir_is_op(node, OP_MOD) || ir_is_op(node, OP_FLOOR_DIV)) && !ir_periodic_index(node);
    return !varies(m, node) ? WORK_UNIFORM
           : divides        ? WORK_SERIAL
                            : vector_work(node->dtype == SCAN_BOOL && node->count ? node->args[0]->dtype : node->dtype);
}

static readiness latest_of(const measuring *m, const course *at, ir_node *const *values, int count, readiness latest)
{
    for (int i = 0; i < count; i++) {
        readiness own = ir_encloses(at->step, values[i]->region) ? m->ready[values[i]->id] : (readiness){0};
        latest = (readiness){fmax(latest.from_start, own.from_start), fmax(latest.from_state, own.from_state)};
    }
    return latest;
}

static double elements_of(const measuring *m, const ir_node *array)
{
    double elements = 1;
    for (int axis = 0; axis < array->rank; axis++)
        elements *= typical_trips(m->sizes, array, axis);
    return elements;
}

static double iterations_of(const measuring *m, const ir_node *loop)
{
    double iterations = 1;
    for (int dim = 0; dim < loop->loop->dims; dim++)
        iterations *= typical_trips(m->sizes, loop, dim);
    return iterations;
}

/* A long array stays in memory. */
static int registers_for(const measuring *m, const ir_node *state)
{
    for (int axis = 0; axis < state->rank; axis++)
        if (most_iterations(state, axis) < 0 || most_iterations(state, axis) > LONGEST_SHORT_LOOP)
            return 1;
    return (int)elements_of(m, state);
}

static void measure_region(measuring *m, const course *at, const ir_region *region);

/* Of a loop, or of a packed side of a branch. */
static void measure_step(measuring *m, course at, const ir_region *step, double packed_share)
{
    const ir_node *owner = step->owner;
    int states = owner->kind == IR_LOOP ? owner->loop->states : 0;
    at.body = m->found.bodies.count;
    at.step = step;
    body_features own = {{at.runs[ALONE], at.runs[AT_WORST]}, .sinks = at.is_cut, .packed_share = packed_share};
    for (int i = 0; i < states; i++) {
        m->ready[ir_state(owner, i)->id].from_state = 1e-9;
        own.states += varies(m, ir_state(owner, i)) ? registers_for(m, ir_state(owner, i)) : 0;
    }
    vec_push(m->n->memory, m->found.bodies, own);
    add_work(m, &at, WORK_UNIFORM, LOOP_INSTRUCTIONS);
    int first_tick = m->ticks;
    measure_region(m, &at, step);
    m->found.bodies.at[at.body].live /= m->ticks - first_tick + 1;
    for (int i = states; owner->kind == IR_LOOP && i < owner->result_count; i++)
        add_work(m, &at, vector_work(owner->results[i]->dtype), step->results.at[i]->rank == 0);
    body_features *body = &m->found.bodies.at[at.body];
    body->carried = latest_of(m, &at, step->results.at, states, (readiness){0}).from_state;
    body->chain = latest_of(m, &at, step->results.at, step->results.count, (readiness){0}).from_start;
}

/* Its operands go through the tile's arrays, and are gathered from them; its results are scattered. */
static void measure_packed_side(measuring *m, const course *at, const ir_region *side)
{
    course inside = *at;
    inside.runs[ALONE] = inside.runs[AT_WORST] = at->runs[ALONE] * share_of_a_side;
    inside.is_packed = true;
    int passed = ir_measure_side(side).passed;
    add_work(m, at, WORK_SERIAL, LISTING_INSTRUCTIONS);
    add_work(m, at, WORK_NARROW, 4 * passed);
    add_work(m, &inside, WORK_GATHER, passed);
    measure_step(m, inside, side, share_of_a_side);
}

static bool is_yield_of_nest(const measuring *m, const ir_node *array)
{
    vec_each (result, ir_body(m->n->loop)->results)
        if (*result == array)
            return true;
    return false;
}

static bool is_skippable(const measuring *m, const ir_node *node)
{
    return node->kind == IR_IF && varies(m, node) && !ir_is_loop_test(node);
}

/* Whether a while loop goes on from where it stopped in the last step of the loop around it. */
static bool resumes(const ir_node *loop)
{
    for (int i = 0; ir_is_loop(loop, LOOP_WHILE) && i < loop->loop->states; i++) {
        const ir_node *start = ir_initial(loop, i);
        if (start->dtype == SCAN_I64 && start->kind == IR_PARAM && !ir_is_index(start))
            return true;
    }
    return false;
}

/* Returns whether it is a loop with a body of its own, so that no chain of latencies runs through it. */
static bool measure_control(measuring *m, const course *at, const ir_node *node, readiness start)
{
    course inside = *at;
    bool is_loop = node->kind == IR_LOOP, diverges = is_loop ? is_divergent(m->n, node) : is_skippable(m, node);
    double trips = resumes(node) ? resumed_trips : is_loop ? iterations_of(m, node) : diverges ? share_of_a_side : 0.5;
    inside.is_scalar = at->is_scalar || (m->kind->scalarizes && at->is_cut && is_loop && is_search(m->n, node));
    inside.is_cut = at->is_cut && !varies(m, node) && !ir_is_loop(node, LOOP_WHILE);
    inside.runs[ALONE] *= trips;
    bool is_sub_steps = is_loop && has_long_loop(m->n->rw, node) && !ir_is_loop(node, LOOP_WHILE);
    inside.runs[AT_WORST] *= !diverges || inside.is_scalar ? trips
                             : is_sub_steps                ? trips * most_sub_steps
                             : is_loop                     ? trips + lag_of_lanes
                                                           : 1;
    for (int i = 0; is_loop && i < node->result_count; i++)
        if (node->results[i]->rank && !is_yield_of_nest(m, node->results[i]))
            m->found.scratch_bytes +=
                elements_of(m, node->results[i]) * (double)scan_dtype_size(node->results[i]->dtype);
    if (is_loop && m->kind == scalar_family && is_nest(m->n->rw, node)) {
        m->found.inner_cycles += at->runs[ALONE] * estimate_nest(m->n->rw, node, m->sizes);
    } else if (is_loop && !is_unrolled(m->n->rw, node)) {
        measure_step(m, inside, ir_body(node), m->found.bodies.at[at->body].packed_share);
    } else {
        add_work(m, at, WORK_UNIFORM, is_loop ? 0 : BRANCH_INSTRUCTIONS);
        for (int side = 0; side < ir_region_count(node); side++) {
            vec_each (param, node->regions[side]->params)
                m->ready[(*param)->id] = start;
            if (!is_loop && m->kind->packs && at->is_cut && is_packed_side(m->n, node, side))
                measure_packed_side(m, at, node->regions[side]);
            else
                measure_region(m, &inside, node->regions[side]);
        }
        return false;
    }
    return true;
}

static void note_uses(measuring *m, const course *at, const ir_node *node)
{
    m->last_seen[node->id] = m->ticks += instructions_of(node) > 0;
    for (int i = 0; i < node->count; i++) {
        const ir_node *value = node->args[i];
        int *seen = &m->last_seen[value->id];
        if (*seen && value->dtype != SCAN_I64 && varies(m, value) && ir_encloses(at->step, value->region))
            m->found.bodies.at[at->body].live += (m->ticks - *seen) * registers_for(m, value);
        *seen = m->ticks;
    }
}

static void measure_region(measuring *m, const course *at, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        double share = m->differs && !m->differs[node->id] ? 1.0 / m->kind->reuse : 1;
        readiness ready = latest_of(m, at, node->args, node->count, (readiness){0});
        if (m->kind == scalar_family && node->kind == IR_IF && ir_is_loop_test(node))
            ready = (readiness){0}; /* the processor predicts that the loop goes on */
        note_uses(m, at, node);
        if (ir_region_count(node)) {
            readiness start = ready;
            bool is_apart = measure_control(m, at, node, start);
            for (int side = 0; !is_apart && side < ir_region_count(node); side++)
                ready = latest_of(m, at, node->regions[side]->results.at, node->regions[side]->results.count, ready);
            if (is_skippable(m, node))
                ready = (readiness){start.from_start + share_of_a_side * (ready.from_start - start.from_start),
                                    start.from_state + share_of_a_side * (ready.from_state - start.from_state)};
            for (int i = 0; i < node->result_count; i++) {
                m->ready[node->results[i]->id] = ready;
                m->last_seen[node->results[i]->id] = m->ticks;
            }
            continue;
        }
        int instructions = instructions_of(node);
        if (node->kind == IR_LOAD || node->kind == IR_UPDATE)
            measure_element(m, at, node, share);
        else
            add_work(m, at, work_of(m, node), instructions * share);
        double latency = latency_of(m, node, instructions);
        m->ready[node->id] =
            (readiness){ready.from_start + latency, ready.from_state > 0 ? ready.from_state + latency : 0};
    }
}

features measure_nest(const nest *n, shapes call, const family *kind)
{
    int dims = n->loop->loop->dims;
    int nodes = n->rw->now->graph->node_count;
    measuring m = {n,
                   call.sizes,
                   kind,
                   .ready = NEW_ARRAY(n->memory, readiness, nodes),
                   .last_seen = NEW_ARRAY(n->memory, int, nodes),
                   .found.lane_extent = 1};
    m.differs = kind->reuse > 1 ? nest_dependents(n, n->order[dims - 2]) : NULL;
    course start = {.runs = {1, 1}, .is_cut = true};
    measure_step(&m, start, ir_body(n->loop), 0);
    vec_each (each, n->all) {
        double elements = 1;
        for (int axis = 0; each->writes && axis < each->array->rank; axis++)
            elements *= each->indices[axis] ? 1 : typical_trips(call.sizes, each->array, axis);
        if (each->writes && !(m.found.inner_cycles > 0))
            measure_access(&m, &start, each, elements, 1);
    }
    m.found.is_nested = enclosing_loop(n->loop);
    m.found.iterations = iterations_of(&m, n->loop);
    for (int level = dims - 1 - n->collapsing; level < dims; level++)
        m.found.lane_extent *= typical_trips(call.sizes, n->loop, n->order[level]);
    double wide_less_narrow = 0;
    vec_each (body, m.found.bodies) {
        wide_less_narrow += body->work[ALONE][WORK_WIDE] - body->work[ALONE][WORK_NARROW];
        body->carried /= kind->reuse;
    }
    m.found.element_bytes = wide_less_narrow < 0 ? 4 : 8;
    return m.found;
}
