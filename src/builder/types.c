/* How types meet, and the checks that ranges need. */
#include "builder/builder.h"
#include "ir/print.h"

#include <inttypes.h>

enum { DEEPEST_CONSTANT = 32, MOST_CONSTANTS = 4096 };

value *value_of(scan_builder *b, ir_node *node, bool untyped)
{
    value *made = NEW(b->memory, value);
    *made = (value){.type = {node->dtype, untyped}, .rank = node->rank, .node = node, .home = node->region};
    for (int bound = 0; bound < 2 * node->rank; bound++)
        made->range[bound] = node->range[bound];
    return made;
}

const char *describe_type(element_type type)
{
    if (type.untyped)
        return type.dtype == SCAN_I64 ? "an integer literal" : "a float literal";
    return scan_dtype_name(type.dtype);
}

const char *describe_array(scan_builder *b, const value *array)
{
    const value *base = array;
    while (!base->name && !base->computes && base->parts[0])
        base = base->parts[0];
    return base->name ? arena_format(b->memory, base == array ? "'%s'" : "a view of '%s'", base->name) : "an array";
}

bool can_become(element_type from, scan_dtype to)
{
    return from.dtype == to || (from.untyped && (dtype_is_float(to) || (from.dtype == SCAN_I64 && to == SCAN_I32)));
}

element_type common_type(element_type a, element_type b, const char *what)
{
    if (a.untyped && b.untyped)
        return a.dtype == SCAN_F64 ? a : b;
    if (!b.untyped && can_become(a, b.dtype))
        return b;
    if (!a.untyped && can_become(b, a.dtype))
        return a;
    element_type wider = a.dtype > b.dtype ? a : b;
    type_error("%s mixes %s and %s; cast one of them, as in %s(x)", what, describe_type(a), describe_type(b),
               scan_dtype_name(wider.dtype));
}

static void require_fit(scan_builder *b, const ir_node *node, int depth, int *budget)
{
    if (depth > DEEPEST_CONSTANT || --*budget < 0)
        return;
    if (node->kind == IR_CONST && node->dtype == SCAN_F64)
        warn_if_lost_in_f32(b, node->value.f64);
    else if (node->kind == IR_CONST && node->value.i != (int32_t)node->value.i)
        type_error("the constant %" PRId64 " does not fit in i32; work in i64, or let it wrap with i32(x)",
                   node->value.i);
    bool chooses = ir_is_op(node, OP_SELECT);
    int end = node->kind == IR_STACK || chooses ? node->count : node->kind == IR_LOAD || node->kind == IR_TRANSPOSE;
    for (int i = chooses; i < end; i++)
        require_fit(b, node->args[i], depth + 1, budget);
    for (int i = 0; node->kind == IR_RESULT && i < ir_region_count(node->args[0]); i++)
        require_fit(b, node->args[0]->regions[i]->results.at[node->value.i], depth + 1, budget);
}

/* Looks at the constants that an untyped value may be, through arrays, views, branches and loops, as it becomes an i32
 * or an f32. Sharing could make the walk exponential, so it has a budget. */
static void require_constants_fit(scan_builder *b, const value *untyped, int *budget)
{
    if (untyped->node) {
        require_fit(b, untyped->node, 0, budget);
        return;
    }
    bool chooses = untyped->computes && untyped->numbers[0] == OP_SELECT;
    for (int i = chooses; (chooses || !untyped->computes) && i < OP_MOST_OPERANDS; i++)
        if (untyped->parts[i] && --*budget >= 0)
            require_constants_fit(b, untyped->parts[i], budget);
}

value *convert(scan_builder *b, value *from, element_type to)
{
    if (from->type.untyped && to.dtype == (from->type.dtype == SCAN_F64 ? SCAN_F32 : SCAN_I32))
        require_constants_fit(b, from, &(int){MOST_CONSTANTS});
    return from->type.dtype == to.dtype ? from : cast_value(b, from, to);
}

ir_site *site_here(scan_builder *b, fault_kind kind, const char *subject, ir_node **indices)
{
    ir_site *site = NEW(b->memory, ir_site);
    *site = (ir_site){.number = -1, .kind = kind, .subject = subject, .axis = -1, .origin = b->graph->origin};
    vec_each (open, b->indices) {
        if (site->index_count < CHECK_MOST_INDICES && ir_encloses(open->body, b->graph->current)) {
            indices[site->index_count] = open->index;
            site->index_names[site->index_count++] = open->name ? open->name : "element";
        }
    }
    return site;
}

ir_site *require_within(scan_builder *b, fault_kind kind, const char *subject, int axis, ir_node *checked, ir_node *lo,
                        ir_node *hi, ir_node *when)
{
    ir_node *operands[CHECK_INDICES + CHECK_MOST_INDICES] = {checked, lo, hi, when ? when : ir_bool(b->graph, true)};
    ir_site *site = site_here(b, kind, subject, operands + CHECK_INDICES);
    site->axis = axis;
    ir_check(b->graph, site, operands);
    return site;
}

static const char *describe_range(scan_builder *b, ir_node *const *range)
{
    text out = {.memory = b->memory};
    ir_print_value(&out, range[0]);
    text_printf(&out, "..");
    ir_print_value(&out, range[1]);
    return text_string(&out);
}

void require_same_range(scan_builder *b, ir_node *const *first, ir_node *const *second, int axis, const char *what)
{
    ir_graph *g = b->graph;
    if (first[0] == second[0] && first[1] == second[1])
        return;
    ir_node *extent = ir_extent(g, first[0], first[1]), *other = ir_extent(g, second[0], second[1]);
    for (int bound = 0; bound < 2 && !(ir_is_const(extent, 0) && ir_is_const(other, 0)); bound++) {
        ir_node *difference = ir_minus(g, first[bound], second[bound]);
        if (difference->kind == IR_CONST && difference->value.i != 0)
            type_error("%s needs equal ranges, but %s and %s cannot be equal%s", what, describe_range(b, first),
                       describe_range(b, second), axis < 0 ? "" : arena_format(b->memory, " (axis %d)", axis));
    }
    require_within(b, FAULT_UNEQUAL_RANGES, arena_format(b->memory, "the extents in %s", what), axis, other, extent,
                   ir_offset(g, extent, 1), NULL);
    require_within(b, FAULT_UNEQUAL_RANGES, arena_format(b->memory, "the first indices in %s", what), axis, second[0],
                   first[0], ir_offset(g, first[0], 1), ir_binary(g, OP_LT, first[0], first[1]));
}

void require_same_shape(scan_builder *b, const value *first, const value *second, const char *what)
{
    if (first->rank != second->rank)
        type_error("%s mixes values of rank %d and rank %d", what, first->rank, second->rank);
    for (ptrdiff_t axis = 0; axis < first->rank; axis++)
        require_same_range(b, first->range + 2 * axis, second->range + 2 * axis, first->rank > 1 ? (int)axis : -1,
                           what);
}
