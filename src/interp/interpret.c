#include "interp/interpret.h"

#include "base/limit.h"
#include "ir/graph.h"
#include "ir/uses.h"

#include <inttypes.h>
#include <scanjit/scanjit.h>
#include <string.h>

typedef struct array {
    void *data; /* the element at the start of every range */
    scan_dtype dtype;
    int rank;
    bool is_taken; /* another array has its elements now */
    int64_t lo[SCAN_MAX_RANK], extent[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
} array;

/* Each array node owns one block of memory, and fills it anew whenever it is evaluated. At an array's last use the
 * block is exchanged instead of copied, so that updating an element takes constant time. */
typedef struct machine {
    arena *memory;
    const scan_program *program;
    scalar *scalars, *pending; /* by id; `pending` holds a state's next value until all are known */
    array **arrays, **pending_arrays;
    const ir_use_list *uses;
    double bytes_left;
} machine;

static int64_t integer(const machine *m, const ir_node *node)
{
    return m->scalars[node->id].i;
}

static array *memory_for(machine *m, array **owners, const ir_node *node)
{
    if (owners[node->id]) {
        owners[node->id]->is_taken = false;
        return owners[node->id];
    }
    array *made = owners[node->id] = NEW(m->memory, array);
    *made = (array){.dtype = node->dtype, .rank = node->rank};
    double count = 1;
    for (int axis = node->rank - 1; axis >= 0; axis--) {
        int64_t lo = integer(m, ir_lo(node, axis)), hi = integer(m, ir_hi(node, axis));
        made->lo[axis] = lo;
        uint64_t extent = lo < hi ? (uint64_t)hi - (uint64_t)lo : 0;
        made->extent[axis] = extent < INT64_MAX ? (int64_t)extent : INT64_MAX;
        made->strides[axis] = count < 0x1p62 ? (int64_t)count : 0;
        count *= (double)extent;
    }
    m->bytes_left -= count * (double)scan_dtype_size(node->dtype);
    if (m->bytes_left < 0)
        limit_exceeded(LIMIT_SCRATCH);
    made->data = arena_alloc(m->memory, (size_t)count, scan_dtype_size(node->dtype));
    return made;
}

static array *array_of(const machine *m, const ir_node *node)
{
    if (m->arrays[node->id]->is_taken)
        fail(SCAN_ERROR_INTERNAL, "an array is read after its last use");
    return m->arrays[node->id];
}

static int64_t steps_to(const array *whole, int axis, int64_t index)
{
    if (index < whole->lo[axis] || (uint64_t)index - (uint64_t)whole->lo[axis] >= (uint64_t)whole->extent[axis])
        fail(SCAN_ERROR_INTERNAL, "index %" PRId64 " is out of range, although no check has failed", index);
    return (index - whole->lo[axis]) * whole->strides[axis];
}

static array row_of(const array *whole, int64_t index)
{
    array row = {.dtype = whole->dtype, .rank = whole->rank - 1};
    row.data = (char *)whole->data + steps_to(whole, 0, index) * (int64_t)scan_dtype_size(whole->dtype);
    for (int axis = 0; axis < row.rank; axis++) {
        row.lo[axis] = whole->lo[axis + 1];
        row.extent[axis] = whole->extent[axis + 1];
        row.strides[axis] = whole->strides[axis + 1];
    }
    return row;
}

/* Copies the elements of `from` to the same indices of `to`. */
static void copy_elements(const array *to, const array *from)
{
    for (int axis = 0; axis < from->rank; axis++)
        if (from->extent[axis] == 0)
            return;
    for (int64_t i = 0; i < from->extent[0]; i++) {
        if (from->rank == 1) {
            scalar element = scalar_load(from->data, i * from->strides[0], from->dtype);
            scalar_store(to->data, steps_to(to, 0, from->lo[0] + i), to->dtype, element);
        } else {
            array to_row = row_of(to, from->lo[0] + i), from_row = row_of(from, from->lo[0] + i);
            copy_elements(&to_row, &from_row);
        }
    }
}

static void store(const machine *m, const array *to, const ir_node *value)
{
    if (value->rank)
        copy_elements(to, array_of(m, value));
    else
        scalar_store(to->data, 0, to->dtype, m->scalars[value->id]);
}

static void store_at(const machine *m, array to, ir_node *const *indices, int count, const ir_node *value)
{
    for (int i = 0; i < count; i++)
        to = row_of(&to, integer(m, indices[i]));
    store(m, &to, value);
}

/* Whether nothing reads the array after this use of it, or while the statement that it belongs to runs. */
static bool is_last_use(const machine *m, const ir_node *value, ir_use last)
{
    for (const ir_region *region = last.region; region != value->region; region = region->parent)
        if (!region->owner || region->owner->kind == IR_LOOP)
            return false;
    const ir_node *statement = last.user ? last.user : last.region->owner;
    int at_once = 0;
    vec_each (use, m->uses[value->id]) {
        if ((last.user || last.region != value->region) && ir_use_follows(*use, statement))
            return false;
        at_once +=
            last.user ? ir_use_statement(*use, last.region) == statement : !use->user && use->region == last.region;
    }
    return at_once == 1;
}

static void assign_to(machine *m, scalar *scalars, array **owners, const ir_node *to, const ir_node *from, bool takes)
{
    scalars[to->id] = m->scalars[from->id];
    if (!to->rank)
        return;
    array *source = array_of(m, from), *target = memory_for(m, owners, to);
    if (!takes || memcmp(source->extent, target->extent, sizeof source->extent) != 0) {
        copy_elements(target, source);
        return;
    }
    void *spare = target->data;
    target->data = source->data;
    source->data = spare;
    source->is_taken = true;
}

static void assign(machine *m, const ir_node *to, const ir_node *from, ir_use use)
{
    assign_to(m, m->scalars, m->arrays, to, from, to->rank && is_last_use(m, from, use));
}

static void run_region(machine *m, const ir_region *region);

static void advance_states(machine *m, const ir_node *node)
{
    ir_region *body = ir_body(node);
    for (int i = 0; i < node->loop->states; i++) {
        const ir_node *state = ir_state(node, i), *next = body->results.at[i];
        if (next != state)
            assign_to(m, m->pending, m->pending_arrays, state, next,
                      state->rank && is_last_use(m, next, (ir_use){NULL, body}));
    }
    for (int i = 0; i < node->loop->states; i++) {
        const ir_node *state = ir_state(node, i);
        if (body->results.at[i] == state)
            continue;
        array *old = m->arrays[state->id];
        m->scalars[state->id] = m->pending[state->id];
        m->arrays[state->id] = m->pending_arrays[state->id];
        m->pending_arrays[state->id] = old;
    }
}

/* Returns whether the loop goes on. */
static bool run_iteration(machine *m, const ir_node *node)
{
    const ir_loop *loop = node->loop;
    const ir_region *body = ir_body(node);
    run_region(m, body);
    for (int i = loop->states; i < node->result_count; i++)
        store_at(m, *m->arrays[node->results[i]->id], body->params.at, loop->dims, body->results.at[i]);
    bool goes_on = loop->kind != LOOP_WHILE || integer(m, vec_last(body->results));
    advance_states(m, node);
    return goes_on;
}

static void run_dimension(machine *m, const ir_node *node, int dim)
{
    int64_t lo = integer(m, ir_lo(node, dim)), hi = integer(m, ir_hi(node, dim));
    while (lo < hi) {
        m->scalars[ir_index(node, dim)->id].i = node->loop->backward ? --hi : lo++;
        if (dim + 1 < node->loop->dims)
            run_dimension(m, node, dim + 1);
        else if (!run_iteration(m, node))
            break;
    }
}

static void run_loop(machine *m, ir_node *node)
{
    for (int i = 0; i < node->loop->states; i++)
        assign(m, ir_state(node, i), ir_initial(node, i), (ir_use){node, node->region});
    for (int i = node->loop->states; i < node->result_count; i++)
        memory_for(m, m->arrays, node->results[i]);
    run_dimension(m, node, 0);
    for (int i = 0; i < node->loop->states; i++)
        assign_to(m, m->scalars, m->arrays, node->results[i], ir_state(node, i), true);
}

static void run_check(const machine *m, const ir_node *node)
{
    fault met = {.value = integer(m, node->args[CHECK_VALUE]),
                 .lo = integer(m, node->args[CHECK_LO]),
                 .hi = integer(m, node->args[CHECK_HI])};
    if (!integer(m, node->args[CHECK_WHEN]) || (met.value >= met.lo && met.value < met.hi))
        return;
    scalar operands[CHECK_MOST_OPERANDS] = {{0}};
    for (int i = CHECK_INDICES; i < node->count; i++)
        operands[i - CHECK_INDICES] = m->scalars[node->args[i]->id];
    for (int i = 0; i < node->site->index_count; i++)
        met.indices[i] = operands[i].i;
    if (node->site->kind >= FAULT_NOT_FINITE)
        site_show(node->site, operands);
    if (node->site->kind != FAULT_PRINT)
        fail_unless_ok(call_report(program_wording(m->program, node->site, true), SCAN_ERROR_RUN, &met));
}

static void run_transpose(machine *m, const ir_node *node)
{
    const array *base = array_of(m, node->args[0]);
    array view = *base;
    for (int axis = 0; axis < node->rank; axis++) {
        view.lo[axis] = base->lo[node->coefficients[axis]];
        view.extent[axis] = base->extent[node->coefficients[axis]];
        view.strides[axis] = base->strides[node->coefficients[axis]];
    }
    copy_elements(memory_for(m, m->arrays, node), &view);
}

static scalar run_scalar(const machine *m, const ir_node *node)
{
    if (ir_is_pure(node))
        return ir_evaluate(node, m->scalars, false);
    if (node->kind != IR_LOAD)
        fail(SCAN_ERROR_INTERNAL, "the interpreter has no meaning for '%s'", kind_table[node->kind].name);
    const array *from = array_of(m, node->args[0]);
    int64_t offset = 0;
    for (int axis = 0; axis < from->rank; axis++)
        offset += steps_to(from, axis, integer(m, node->args[1 + axis]));
    return scalar_load(from->data, offset, from->dtype);
}

static void run_node(machine *m, ir_node *node)
{
    switch (node->kind) {
    case IR_LOOP: run_loop(m, node); break;
    case IR_CHECK: run_check(m, node); break;
    case IR_TRANSPOSE: run_transpose(m, node); break;
    case IR_OPERAND: assign(m, node, node->args[0], (ir_use){node, node->region}); break;
    case IR_IF: {
        ir_region *taken = node->regions[!integer(m, node->args[0])];
        run_region(m, taken);
        for (int i = 0; i < node->result_count; i++)
            assign(m, node->results[i], taken->results.at[i], (ir_use){NULL, taken});
        break;
    }
    case IR_UPDATE:
        assign(m, node, node->args[0], (ir_use){node, node->region});
        store_at(m, *m->arrays[node->id], node->args + 1, node->count - 2, node->args[node->count - 1]);
        break;
    case IR_STACK:
        memory_for(m, m->arrays, node);
        for (int i = 0; i < node->count; i++) {
            array row = row_of(m->arrays[node->id], i);
            store(m, &row, node->args[i]);
        }
        break;
    default: m->scalars[node->id] = run_scalar(m, node);
    }
}

static void run_region(machine *m, const ir_region *region)
{
    vec_each (each, region->nodes)
        run_node(m, *each);
}

static array *array_of_argument(const machine *m, const ir_node *declared, const scan_array *argument)
{
    array *view = NEW(m->memory, array);
    *view = (array){.data = argument->data, .dtype = argument->dtype, .rank = argument->rank};
    array_strides(argument, view->strides);
    for (int axis = 0; axis < argument->rank; axis++) {
        view->lo[axis] = integer(m, ir_lo(declared, axis));
        view->extent[axis] = argument->shape[axis];
    }
    return view;
}

/* The outputs change at once: one may be given the old contents of another. */
static void store_outputs(machine *m, const ir_graph *graph)
{
    vec_each (result, graph->body->results)
        if ((*result)->kind == IR_ARGUMENT && m->program->arguments.at[(*result)->value.i].role == SCAN_IN_PLACE)
            assign_to(m, m->pending, m->pending_arrays, *result, *result, false);
    ir_node **result = graph->body->results.at;
    for (int i = 0; i < graph->arguments.count; i++) {
        if (m->program->arguments.at[i].role == SCAN_INPUT)
            continue;
        const array *output = m->arrays[graph->arguments.at[i]->id];
        const ir_node *value = *result++;
        if (value->kind == IR_ARGUMENT && m->pending_arrays[value->id])
            copy_elements(output, m->pending_arrays[value->id]);
        else
            store(m, output, value);
    }
}

void interpret(arena *memory, const scan_program *program, const ir_graph *graph, const scan_array *args,
               const int64_t *sizes, int64_t while_limit)
{
    machine m = {.memory = memory, .program = program, .bytes_left = (double)limit_value(LIMIT_SCRATCH)};
    m.scalars = NEW_ARRAY(memory, scalar, graph->node_count);
    m.pending = NEW_ARRAY(memory, scalar, graph->node_count);
    m.arrays = NEW_ARRAY(memory, array *, graph->node_count);
    m.uses = ir_find_uses(memory, graph);
    m.pending_arrays = NEW_ARRAY(memory, array *, graph->node_count);
    scalar *frame = NEW_ARRAY(memory, scalar, graph->top->nodes.count);
    ir_evaluate_top(graph, args, sizes, frame);
    vec_each (node, graph->top->nodes)
        m.scalars[(*node)->id] = (*node)->kind == IR_SETTING ? (scalar){while_limit} : frame[(*node)->position];
    for (int i = 0; i < graph->arguments.count; i++)
        m.arrays[graph->arguments.at[i]->id] = array_of_argument(&m, graph->arguments.at[i], &args[i]);
    run_region(&m, graph->body);
    store_outputs(&m, graph);
}
