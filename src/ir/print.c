#include "ir/print.h"

#include <ctype.h>
#include <inttypes.h>
#include <scanjit/scanjit.h>
#include <string.h>

enum { DEEPEST_EXPRESSION = 6 };

const char *ir_loop_kind_name(loop_kind kind)
{
    static const char *const names[] = {"map", "scan", "fold", "reduce", "scatter", "while"};
    return names[kind];
}

static void print_constant(text *out, const ir_node *node)
{
    if (node->dtype == SCAN_BOOL)
        text_printf(out, "%s", node->value.i ? "true" : "false");
    else if (dtype_is_float(node->dtype))
        text_float(out, scalar_cast(node->value, node->dtype, SCAN_F64).f64);
    else
        text_printf(out, "%" PRId64, node->value.i);
}

static void print_setting(text *out, const ir_node *node)
{
    int number = (int)node->value.i;
    if (node->op == SETTING_STRIDE)
        text_printf(out, "stride(%d, %d)", number / SCAN_MAX_RANK, number % SCAN_MAX_RANK);
    else if (node->op == SETTING_TILE)
        text_printf(out, number ? "tile%d" : "tile", number);
    else
        text_printf(out, "%s",
                    node->op == SETTING_STREAM        ? "large_data"
                    : node->op == SETTING_CONSECUTIVE ? "consecutive_blocks"
                    : node->op == SETTING_THREADS     ? "threads"
                                                      : "while_limit");
}

static void print_operand(text *out, const ir_node *node, int depth, bool bracketed);

static void print_sum(text *out, const ir_node *node, int depth)
{
    for (int i = 0; i <= node->count; i++) {
        int64_t factor = i < node->count ? node->coefficients[i] : node->value.i;
        uint64_t size = factor < 0 ? -(uint64_t)factor : (uint64_t)factor;
        if (size == 0)
            continue;
        text_printf(out, "%s", factor < 0 ? (i ? " - " : "-") : (i ? " + " : ""));
        if (size != 1 || i == node->count)
            text_printf(out, "%" PRIu64 "%s", size, i < node->count ? " * " : "");
        if (i < node->count)
            print_operand(out, node->args[i], depth, !ir_is_op(node->args[i], OP_MUL));
    }
}

static bool is_infix(const ir_node *node)
{
    return node->kind == IR_OP && node->count == 2 &&
           (!isalpha((unsigned char)op_table[node->op].spelling[0]) || node->op == OP_AND || node->op == OP_OR);
}

static void print_list(text *out, ir_node *const *nodes, int count, int depth)
{
    for (int i = 0; i < count; i++) {
        text_printf(out, "%s", i ? ", " : "");
        print_operand(out, nodes[i], depth, false);
    }
}

static const char *function_name(const ir_node *node)
{
    if (node->kind == IR_TRANSFER)
        return node->outward ? "unstage" : "stage";
    return node->kind == IR_OP     ? op_table[node->op].spelling
           : node->kind == IR_CAST ? scan_dtype_name(node->dtype)
                                   : kind_table[node->kind].name;
}

static void print_expression(text *out, const ir_node *node, int depth)
{
    if (node->kind == IR_AFFINE) {
        print_sum(out, node, depth);
    } else if (is_infix(node)) {
        print_operand(out, node->args[0], depth, !(node->op == OP_MUL && ir_is_op(node->args[0], OP_MUL)));
        text_printf(out, " %s ", op_table[node->op].spelling);
        print_operand(out, node->args[1], depth, true);
    } else if (node->kind == IR_LOAD) {
        print_operand(out, node->args[0], depth, false);
        text_printf(out, "[");
        print_list(out, node->args + 1, node->count - 1, depth);
        text_printf(out, "]");
    } else {
        text_printf(out, "%s(", function_name(node));
        print_list(out, node->args, node->count, depth);
        text_printf(out, ")");
    }
}

/* One that a rule works out at the start of a call, and whose formula would say less than its name. */
static bool is_named_count(const ir_node *node)
{
    return node->kind == IR_OP && node->name && node->name[0] == '#';
}

static bool is_inline(const ir_node *node)
{
    return ir_is_pure(node) && (ir_is_invariant(node) || node->kind == IR_AFFINE);
}

static void print_operand(text *out, const ir_node *node, int depth, bool bracketed)
{
    if (node->kind == IR_CONST) {
        print_constant(out, node);
    } else if (node->kind == IR_SETTING) {
        print_setting(out, node);
    } else if (node->kind == IR_SIZE || node->kind == IR_ARGUMENT || is_named_count(node)) {
        text_printf(out, "%s", node->name);
    } else if (is_inline(node) && depth < DEEPEST_EXPRESSION) {
        bracketed = bracketed && (node->kind == IR_AFFINE || is_infix(node));
        text_printf(out, "%s", bracketed ? "(" : "");
        print_expression(out, node, depth + 1);
        text_printf(out, "%s", bracketed ? ")" : "");
    } else {
        text_printf(out, "%s%%%d", node->name ? node->name : "", node->id);
    }
}

void ir_print_value(text *out, const ir_node *value)
{
    print_operand(out, value, 0, false);
}

static void print_range(text *out, const ir_node *node, int axis)
{
    if (!ir_is_const(ir_lo(node, axis), 0)) {
        ir_print_value(out, ir_lo(node, axis));
        text_printf(out, "..");
    }
    ir_print_value(out, ir_hi(node, axis));
}

void ir_print_type(text *out, const ir_node *value)
{
    text_printf(out, "%s", scan_dtype_name(value->dtype));
    if (value->lanes > 1)
        text_printf(out, "x%d", value->lanes);
    for (int axis = 0; axis < value->rank; axis++) {
        text_printf(out, "%s", axis ? ", " : "[");
        print_range(out, value, axis);
    }
    text_printf(out, "%s", value->rank ? "]" : "");
}

static void print_staging(text *out, const ir_staging *how)
{
    const tile_layout *layout = &how->layout;
    text_printf(out, ", %s%sstaged", how->array ? how->array : "", how->array ? " " : "");
    if (layout->form != TILE_TRANSPOSED)
        text_printf(out, " %s", tile_form_names[layout->form]);
    if (layout->pad)
        text_printf(out, " by %d", layout->pad);
    if (layout->vec || layout->per_phase || layout->max_phase)
        text_printf(out, " by (%d, %d, %d)", layout->vec, layout->per_phase, layout->max_phase);
    if (how->levels)
        text_printf(out, " in %d x %d levels", how->slots, how->levels);
}

void ir_print_level(text *out, const ir_level *level)
{
    static const char *const modes[] = {"undecided", "sequential", "parallel"};
    text_printf(out, "%s", level->spread.kind == SPREAD_ITEMS ? "over a group's work-items" : modes[level->mode]);
    if (level->spread.group_size)
        text_printf(out, " over %s of %d", level->spread.kind == SPREAD_GRID ? "work-items, in groups" : "work-groups",
                    level->spread.group_size);
    if (level->automatic)
        text_printf(out, ", tiles sized at the call");
    else if (level->step > 1)
        text_printf(out, ", tiles of %" PRId64, level->step);
    if (level->axis >= SCAN_MAX_RANK)
        text_printf(out, ", collapsed");
    if (level->sunk)
        text_printf(out, ", inside the loops of its body");
    if (level->packs)
        text_printf(out, level->sunk ? ", packing costly branches" : ", packed");
    if (level->scalar)
        text_printf(out, ", without lanes");
    if (level->width)
        text_printf(out, ", vectors of %d lanes", level->width);
    if (level->interleave)
        text_printf(out, ", %d interleaved", level->interleave);
    if (level->peeled[0] || level->peeled[1])
        text_printf(out, ", %d + %d levels peeled", level->peeled[0], level->peeled[1]);
    if (level->unroll)
        text_printf(out, ", unrolled %d times", level->unroll);
    for (const ir_staging *how = level->staging; how; how = how->array ? how->older : NULL)
        print_staging(out, how);
    if (level->hoists)
        text_printf(out, ", hoisting");
    if (level->prefetch < 0)
        text_printf(out, ", prefetching");
    else if (level->prefetch)
        text_printf(out, ", prefetching %d ahead", level->prefetch);
    if (level->stream)
        text_printf(out, ", streaming%s", level->stream == STREAM_BY_SIZE ? " large data" : "");
}

static void print_region(text *out, const ir_region *region);

static void print_modes(text *out, const ir_node *node)
{
    const ir_loop *loop = node->loop;
    if (loop->shortest && !loop->marks.schedule)
        text_printf(out, " <%d + %d levels peeled>", loop->peeled[0], loop->peeled[1]);
    for (int i = 0; loop->marks.schedule && i < loop->marks.schedule->count; i++) {
        text_printf(out, " <");
        schedule_write_name(out, node, loop->marks.schedule, i);
        text_printf(out, ": ");
        ir_print_level(out, &loop->marks.schedule->levels[i]);
        text_printf(out, ">");
    }
    if (loop->lowered && !ir_is_const(loop->run.step, 1)) {
        text_printf(out, " by ");
        ir_print_value(out, loop->run.step);
    }
    text_printf(out, "%s%s", loop->run.parallel ? " <parallel>" : "", loop->requests.tile ? " <innermost>" : "");
    text_printf(out, "%s", loop->run.packed ? " <packed>" : "");
    if (loop->device.spread.kind != SPREAD_GRID)
        text_printf(out, " <work-%s>", loop->device.spread.kind == SPREAD_GROUPS ? "groups" : "items");
    if (loop->requests.lanes)
        text_printf(out, " <%d lanes>", loop->requests.lanes);
}

static void print_loop(text *out, const ir_node *node)
{
    const ir_loop *loop = node->loop;
    text_printf(out, "%s", loop->lowered && loop->kind != LOOP_WHILE ? "for" : ir_loop_kind_name(loop->kind));
    for (int dim = 0; loop->kind != LOOP_WHILE && dim < loop->dims; dim++) {
        text_printf(out, "%s", dim ? ", " : " ");
        ir_print_value(out, ir_index(node, dim));
        text_printf(out, " in ");
        print_range(out, node, dim);
    }
    text_printf(out, "%s", loop->backward ? " backward" : "");
    for (int i = 0; i < loop->states; i++) {
        text_printf(out, "%s", i ? ", " : " with (");
        ir_print_value(out, ir_state(node, i));
        text_printf(out, " = ");
        ir_print_value(out, ir_initial(node, i));
    }
    text_printf(out, "%s", loop->states ? ")" : "");
    print_modes(out, node);
    print_region(out, ir_body(node));
}

static void print_statement(text *out, ir_node *node)
{
    text_printf(out, "%*s", 2 * node->region->depth, "");
    if (ir_region_count(node)) {
        print_list(out, node->results, node->result_count, 0);
        text_printf(out, "%s", node->result_count ? " = " : "");
    } else if (!ir_has_trait(node, EFFECT)) {
        ir_print_value(out, node);
        text_printf(out, ": ");
        ir_print_type(out, node);
        text_printf(out, " = ");
    }
    if (node->kind == IR_LOOP) {
        print_loop(out, node);
    } else if (node->kind == IR_IF) {
        text_printf(out, "if ");
        ir_print_value(out, node->args[0]);
        print_region(out, node->regions[0]);
        text_printf(out, " else");
        print_region(out, node->regions[1]);
    } else {
        print_expression(out, node, 0);
    }
    text_printf(out, "\n");
}

static void print_region(text *out, const ir_region *region)
{
    text_printf(out, " {\n");
    vec_each (each, region->nodes)
        if (!is_inline(*each))
            print_statement(out, *each);
    if (region->results.count) {
        text_printf(out, "%*s-> ", 2 * region->depth, "");
        print_list(out, region->results.at, region->results.count, 0);
        text_printf(out, "\n");
    }
    text_printf(out, "%*s}", 2 * region->depth - 2, "");
}

void ir_print(text *out, const ir_graph *graph)
{
    text_printf(out, "program (");
    for (int i = 0; i < graph->arguments.count; i++) {
        text_printf(out, "%s%s: ", i ? ", " : "", graph->arguments.at[i]->name);
        ir_print_type(out, graph->arguments.at[i]);
    }
    text_printf(out, ")");
    print_region(out, graph->body);
    text_printf(out, "\n");
}

void ir_print_line(text *out, const ir_node *node)
{
    if (node->origin)
        text_printf(out, ", line %d", node->origin->at.line);
    if (node->origin && (node->origin->file->import || !node->origin->file->text))
        text_printf(out, " of %s", node->origin->file->name);
}
