/* scan_program_add_axis: maps a program over a new axis, as vmap does in array libraries.
 *
 * What does not depend on the arguments that gain the axis is computed once, first. Each other loop of the program's
 * top level gets the axis as a modeller would add it, so `map i { ... }` becomes `map b, i { ... }`, and its results
 * are "lifted": they have the new axis first. A program for one column goes into a single map instead. */
#include "ir/clone.h"
#include "ir/program.h"
#include "transform/arrays.h"

#include <string.h>

typedef struct mapping {
    ir_cloner cloner;
    const scan_program *from;
    scan_program *to;
    const char *size_name;
    bool is_last;
    const char *const *names;
    size_t count;

    const char **varies_with; /* by id: an argument with the new axis that the node depends on, or NULL */
    ir_node **lifted;         /* by id */
    ir_node *range[2], *index;
} mapping;

static const char *first_variation(const mapping *m, ir_node *const *nodes, int count)
{
    for (int i = 0; i < count; i++)
        if (m->varies_with[nodes[i]->id])
            return m->varies_with[nodes[i]->id];
    return NULL;
}

static void refuse_range(const char *scalar)
{
    if (scalar)
        fail(SCAN_ERROR_TYPE, "'%s' cannot have another axis, because it decides the range of an array or a loop",
             scalar);
}

/* Returns the first variation of anything in the region. */
static const char *find_variations(mapping *m, const ir_region *region)
{
    const char *any = NULL;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        const char *cause = node->kind == IR_ARGUMENT ? m->varies_with[node->id] : NULL;
        cause = cause ? cause : first_variation(m, node->args, node->count);
        refuse_range(first_variation(m, node->range, 2 * node->rank));
        if (node->kind == IR_LOOP && (node->loop->yields || node->loop->kind == LOOP_SCATTER))
            refuse_range(first_variation(m, node->args, 2 * node->loop->dims));
        for (int side = 0; side < ir_region_count(node); side++) {
            const char *within = find_variations(m, node->regions[side]);
            cause = cause ? cause : within;
        }
        m->varies_with[node->id] = cause;
        for (int i = 0; i < node->result_count; i++)
            m->varies_with[node->results[i]->id] = cause;
        any = any ? any : cause;
    }
    return any ? any : first_variation(m, region->results.at, region->results.count);
}

static void choose_arguments(mapping *m)
{
    const scan_program *from = m->from;
    bool *named = NEW_ARRAY(m->cloner.scratch, bool, from->arguments.count);
    for (size_t i = 0, number; m->names && i < m->count; i++) {
        fail_unless_ok(scan_argument_find(from, m->names[i], &number));
        named[number] = true;
    }
    vec_each (size, from->sizes) {
        if (strcmp(size->name, m->size_name) == 0)
            fail(SCAN_ERROR_TYPE, "'%s' has a size '%s' already; give the new axis another name", from->name,
                 size->name);
        refuse_range(size->argument >= 0 && named[size->argument] ? size->name : NULL);
    }
    for (int i = 0; i < from->arguments.count; i++) {
        const program_argument *argument = &from->arguments.at[i];
        const ir_node *node = from->written->arguments.at[i];
        if (node->rank == 0 && strcmp(argument->name, m->size_name) == 0)
            fail(SCAN_ERROR_TYPE, "'%s' has a scalar '%s' already; give the new axis another name", from->name,
                 argument->name);
        if (named[i] || argument->role != SCAN_INPUT || (!m->names && node->rank)) {
            refuse_range(argument->bounds_loop ? argument->name : NULL);
            m->varies_with[node->id] = argument->name;
        }
    }
}

static void require_room(const ir_node *array)
{
    if (array->rank == SCAN_MAX_RANK)
        fail(SCAN_ERROR_TYPE, "'%s' has %d axes already, which is the most that an array can have",
             array->name ? array->name : "a value", SCAN_MAX_RANK);
}

/* Axis d of the result is axis d + `by` of the array, going round. */
static ir_node *rotated(ir_graph *graph, ir_node *array, int by)
{
    int64_t axes[SCAN_MAX_RANK];
    for (int axis = 0; axis < array->rank; axis++)
        axes[axis] = (axis + by) % array->rank;
    return ir_transpose(graph, array, axes);
}

static void lift_argument(mapping *m, int number)
{
    ir_graph *graph = m->cloner.to;
    const ir_node *old = m->cloner.from->arguments.at[number];
    require_room(old);
    ir_node model = *graph->arguments.at[number], *range[2 * SCAN_MAX_RANK];
    program_argument *declared = &m->to->arguments.at[number];
    for (int axis = 0, old_axis = 0; axis <= old->rank; axis++) {
        bool is_new = axis == (m->is_last ? old->rank : 0);
        range[2 * (ptrdiff_t)axis] = m->range[0];
        range[2 * axis + 1] = is_new ? m->range[1] : ir_hi(&model, old_axis);
        declared->extents[axis] = is_new ? m->size_name : m->from->arguments.at[number].extents[old_axis++];
    }
    declared->is_parameter = false;
    model.rank++;
    model.range = range;
    model.is_memory = true;
    graph->arguments.at[number] = ir_add(graph, &model);
    m->lifted[old->id] = rotated(graph, graph->arguments.at[number], m->is_last ? old->rank : 0);
}

/* A message says where on the new axis the fault is. */
static void clone_check(mapping *m, const ir_node *node)
{
    ir_site *site = COPY_ARRAY(m->cloner.to->memory, node->site, 1);
    ir_node *operands[CHECK_MOST_OPERANDS];
    site->index_count += site->index_count < CHECK_MOST_INDICES;
    for (int i = 0; i < CHECK_INDICES + site->index_count; i++)
        operands[i] = i == CHECK_INDICES ? m->index : ir_image(&m->cloner, node->args[i - (i > CHECK_INDICES)]);
    for (int i = 0; i < site->shown_count; i++)
        operands[CHECK_INDICES + site->index_count + i] =
            ir_image(&m->cloner, node->args[node->count - site->shown_count + i]);
    for (int i = 0; i < site->index_count; i++)
        site->index_names[i] = i ? node->site->index_names[i - 1] : m->size_name;
    ir_check(m->cloner.to, site, operands);
}

/* While a node is copied, each lifted value that it uses stands for its row. That is read where it is needed, so maps
 * stay perfectly nested. */
static bool clone_on_rows(ir_cloner *cloner, ir_node *node)
{
    mapping *m = (mapping *)cloner;
    ir_node *whole = node->kind == IR_LOAD ? m->lifted[node->args[0]->id] : NULL;
    ir_nodes used = {0}, before = {0};
    for (int i = whole != NULL; i < node->count; i++)
        vec_push(cloner->scratch, used, node->args[i]);
    for (int side = 0; side < ir_region_count(node); side++)
        vec_each (result, node->regions[side]->results)
            vec_push(cloner->scratch, used, *result);
    vec_each (each, used) {
        vec_push(cloner->scratch, before, ir_image(cloner, *each));
        if (m->lifted[(*each)->id])
            cloner->image[(*each)->id] = copy_part(cloner->to, m->lifted[(*each)->id], &m->index, 1);
    }
    if (whole) {
        ir_node **indices = ir_images(cloner, node->args, node->count);
        indices[0] = m->index;
        ir_set_image(cloner, node, ir_load(cloner->to, whole, indices));
    } else if (node->kind == IR_CHECK) {
        clone_check(m, node);
    } else {
        ir_clone_plainly(cloner, node);
    }
    for (int i = used.count - 1; i >= 0; i--)
        if (m->lifted[used.at[i]->id])
            cloner->image[used.at[i]->id] = before.at[i];
    return true;
}

static void open_map(mapping *m)
{
    m->index = ir_open_loop(m->cloner.to, m->range[0], m->range[1]);
    m->index->name = m->size_name;
}

static ir_node **close_map(mapping *m, ir_node **yields, int count)
{
    ir_graph *graph = m->cloner.to;
    for (int i = 0; i < count; i++) {
        require_room(yields[i]);
        yields[i] = as_yield(graph, yields[i]);
    }
    return ir_close_loop(graph, (ir_loop){LOOP_MAP, .yields = count, .names = {m->size_name}}, m->range, yields);
}

/* One map that yields every value of the statements. The next copy of the graph drops those that nothing reads. */
static void map_statements(mapping *m, ir_node *const *statements, int count)
{
    ir_nodes values = {0};
    open_map(m);
    for (int i = 0; i < count; i++) {
        ir_clone_node(&m->cloner, statements[i]);
        for (int which = 0; statements[i]->kind != IR_CHECK && which < ir_value_count(statements[i]); which++)
            if (m->cloner.live[ir_value(statements[i], which)->id])
                vec_push(m->cloner.scratch, values, ir_value(statements[i], which));
    }
    ir_node **results = close_map(m, ir_images(&m->cloner, values.at, values.count), values.count);
    for (int i = 0; i < values.count; i++)
        (m->lifted[values.at[i]->id] = results[i])->name = values.at[i]->name;
}

static bool is_sweep(const ir_node *node, const void *unused)
{
    (void)unused;
    return ir_is_loop(node, LOOP_SCAN) || ir_is_loop(node, LOOP_FOLD) || ir_is_loop(node, LOOP_WHILE);
}

/* A check guards all that follows it, so it must stay in one map with that. */
static bool needs_one_map(const ir_nodes *statements)
{
    bool sweeps = false, maps_columns = false;
    vec_each (each, *statements) {
        if ((*each)->kind == IR_CHECK)
            return true;
        sweeps = sweeps || is_sweep(*each, NULL);
        maps_columns = maps_columns || (ir_is_loop(*each, LOOP_MAP) && ir_region_any(ir_body(*each), is_sweep, NULL));
    }
    return sweeps && !maps_columns;
}

static void map_each_loop(mapping *m, const ir_nodes *statements)
{
    for (int first = 0, end = 1; first < statements->count; first = end++) {
        const ir_node *node = statements->at[first];
        if (node->kind == IR_TRANSPOSE) {
            int64_t axes[SCAN_MAX_RANK] = {0};
            for (int axis = 0; axis < node->rank; axis++)
                axes[1 + axis] = 1 + node->coefficients[axis];
            m->lifted[node->id] = ir_transpose(m->cloner.to, m->lifted[node->args[0]->id], axes);
            continue;
        }
        while (!ir_region_count(node) && end < statements->count && !ir_region_count(statements->at[end]))
            end++;
        map_statements(m, statements->at + first, end - first);
    }
}

static bool is_print(const ir_node *node, const void *unused)
{
    (void)unused;
    return node->kind == IR_CHECK && node->site->kind == FAULT_PRINT;
}

static bool prints_outside_loops(const ir_nodes *statements)
{
    bool prints = false;
    vec_each (each, *statements) {
        prints = prints || is_print(*each, NULL);
        for (int side = 0; (*each)->kind == IR_IF && side < 2; side++)
            prints = prints || ir_region_any((*each)->regions[side], is_print, NULL);
    }
    return prints;
}

/* Checking mode tests an operation of the top region where it is used, but one in a map where it stands. So each moves
 * down to the first statement that uses it, and in `print "w", w; y = log(w)` the print comes before the fault. */
static ir_nodes delayed_to_first_uses(const mapping *m, ir_nodes statements)
{
    const ir_graph *from = m->cloner.from;
    arena *memory = m->cloner.scratch;
    const ir_use_list *uses = ir_find_uses(memory, from);
    int end = from->body->nodes.count, *due = NEW_ARRAY(memory, int, from->node_count); /* a position in the body */
    vec_each (each, statements) {
        int *own = &due[(*each)->id];
        *own = ir_is_invariant(*each) ? end : (*each)->position;
        vec_each (use, uses[(*each)->id]) {
            const ir_node *user = ir_use_statement(*use, from->body);
            *own = user && user->position < *own ? user->position : *own;
        }
    }
    ir_nodes *due_at = NEW_ARRAY(memory, ir_nodes, end + 1), ordered = {0};
    while (statements.count) {
        ir_node *node = statements.at[--statements.count];
        for (int i = 0; i < node->count; i++)
            if (due[node->args[i]->id] > due[node->id])
                due[node->args[i]->id] = due[node->id];
        vec_push(memory, due_at[due[node->id]], node);
    }
    for (ir_nodes *list = due_at; list <= due_at + end; list++)
        for (int i = list->count - 1; i >= 0; i--)
            vec_push(memory, ordered, list->at[i]);
    return ordered;
}

static ir_node *lifted_output(mapping *m, const ir_node *argument, const ir_node *value)
{
    ir_node *lifted = m->lifted[value->id];
    if (!lifted || (value->kind == IR_ARGUMENT && value != argument)) {
        open_map(m);
        ir_node *row = lifted ? copy_part(m->cloner.to, lifted, &m->index, 1) : ir_image(&m->cloner, value);
        lifted = close_map(m, &row, 1)[0];
        lifted->name = argument->name;
    }
    return rotated(m->cloner.to, lifted, m->is_last);
}

static void map_body(mapping *m)
{
    const ir_graph *from = m->cloner.from;
    ir_nodes varying = {0};
    vec_each (each, from->top->nodes)
        if ((*each)->kind != IR_ARGUMENT && m->varies_with[(*each)->id] && m->cloner.live[(*each)->id])
            vec_push(m->cloner.scratch, varying, *each);
    vec_each (each, from->body->nodes) {
        if (!m->varies_with[(*each)->id])
            ir_clone_node(&m->cloner, *each);
        else if (m->cloner.live[(*each)->id])
            vec_push(m->cloner.scratch, varying, *each);
    }
    m->cloner.hook = clone_on_rows;
    bool prints = prints_outside_loops(&varying);
    varying = prints ? delayed_to_first_uses(m, varying) : varying;
    if (prints || needs_one_map(&varying))
        map_statements(m, varying.at, varying.count);
    else
        map_each_loop(m, &varying);
    ir_node *const *result = from->body->results.at;
    for (int i = 0; i < from->arguments.count; i++)
        if (m->from->arguments.at[i].role != SCAN_INPUT)
            ir_add_result(m->cloner.to, m->cloner.to->body, lifted_output(m, from->arguments.at[i], *result++));
}

static void add_axis(arena *memory, void *context)
{
    mapping *m = context;
    const ir_graph *from = m->from->written;
    m->to = program_derived_from(memory, m->from);
    m->size_name = arena_string(m->to->memory, m->size_name);
    ir_clone_begin(&m->cloner, memory, from, false);
    m->varies_with = NEW_ARRAY(memory, const char *, from->node_count);
    m->lifted = NEW_ARRAY(memory, ir_node *, from->node_count);
    choose_arguments(m);
    find_variations(m, from->top);
    find_variations(m, from->body);

    ir_node size = {.kind = IR_SIZE, .dtype = SCAN_I64, .value.i = m->to->sizes.count, .name = m->size_name};
    vec_push(m->to->memory, m->to->sizes, ((program_size){m->size_name, -1}));
    m->range[0] = ir_int(m->cloner.to, 0);
    m->range[1] = ir_add(m->cloner.to, &size);
    ir_narrow(m->range[1], (interval){0, IR_SIZES.most});
    int lifted_count = 0;
    for (int i = 0; i < from->arguments.count; i++) {
        if (m->varies_with[from->arguments.at[i]->id]) {
            lift_argument(m, i);
            lifted_count++;
        }
    }
    if (!lifted_count)
        fail(SCAN_ERROR_TYPE, "no argument of '%s' would have the axis '%s'", m->from->name, m->size_name);
    map_body(m);
    program_restore_call_order(m->to, m->cloner.to); /* a parameter that has become an array joins the inputs */
    m->to->unmapped = m->is_last ? m->from : NULL;
    program_finish(memory, m->to, m->cloner.to);
    arena_detach(m->to->memory);
}

scan_status scan_program_add_axis(const scan_program *program, const char *size, scan_order order,
                                  const char *const *names, size_t count, scan_program **out)
{
    if (out)
        *out = NULL;
    if (!program || !size || !*size || !out || (order != SCAN_ORDER_C && order != SCAN_ORDER_FORTRAN))
        return error_set(SCAN_ERROR_USAGE,
                         "%s needs a program, a name for the size, an order and a place for the result", __func__);
    mapping m = {
        .from = program, .size_name = size, .is_last = order == SCAN_ORDER_FORTRAN, .names = names, .count = count};
    scan_status status = arena_guard(add_axis, &m);
    *out = status == SCAN_OK ? m.to : NULL;
    return status;
}
