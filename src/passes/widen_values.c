/* Arithmetic and checks in lanes. */
#include "ir/recipes.h"
#include "passes/widening.h"

#include <math.h>

static const memory_banks nearest_cache = {64, CACHE_LINE_BYTES};

ir_node *widen_splat(widening *w, ir_node *scalar)
{
    return ir_splat(w->to, scalar, w->lanes);
}

ir_node *widen_ramp(widening *w, ir_node *first, ir_node *stride)
{
    ir_node *numbers =
        ir_add(w->to, &(ir_node){.kind = IR_IOTA, .dtype = SCAN_I64, .lanes = w->lanes, .value.i = w->lanes});
    if (!ir_is_const(stride, 1))
        numbers = ir_binary(w->to, OP_MUL, numbers, widen_splat(w, stride));
    return ir_is_const(first, 0) ? numbers : ir_binary(w->to, OP_ADD, numbers, widen_splat(w, first));
}

ir_node *widen_vector(widening *w, const ir_node *value)
{
    ir_node *image = ir_image(&w->cloner, value);
    return w->strides[value->id] ? widen_ramp(w, image, w->strides[value->id]) : widen_splat(w, image);
}

void widen_set(widening *w, const ir_node *node, ir_node *image)
{
    ir_set_image(&w->cloner, node, image);
    w->strides[node->id] = NULL;
}

bool widen_is_uniform(const widening *w, const ir_node *value)
{
    return ir_image(&w->cloner, value)->lanes == 1 && !w->strides[value->id];
}

static void set_linear(widening *w, const ir_node *node, ir_node *first, ir_node *stride)
{
    widen_set(w, node, first);
    w->strides[node->id] = ir_is_const(stride, 0) ? NULL : stride;
}

static void widen_sum(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    ir_sum first = {.constant = node->value.i}, stride = {0};
    ir_node *varying = NULL;
    for (int i = 0; i < node->count; i++) {
        ir_node *term = ir_image(&w->cloner, node->args[i]);
        if (w->strides[node->args[i]->id])
            ir_sum_add(g, &stride, node->coefficients[i], w->strides[node->args[i]->id]);
        if (term->lanes == 1) {
            ir_sum_add(g, &first, node->coefficients[i], term);
            continue;
        }
        if (node->coefficients[i] != 1)
            term = ir_binary(g, OP_MUL, term, widen_splat(w, ir_int(g, node->coefficients[i])));
        varying = varying ? ir_binary(g, OP_ADD, varying, term) : term;
    }
    ir_node *common = ir_sum_node(g, &first), *step = ir_sum_node(g, &stride);
    if (!varying) {
        set_linear(w, node, common, step);
        return;
    }
    /* What the lanes have in common comes last, so that gathers at nearby elements share the rest. */
    varying = ir_is_const(step, 0) ? varying : ir_binary(g, OP_ADD, varying, widen_ramp(w, ir_int(g, 0), step));
    widen_set(w, node, ir_is_const(common, 0) ? varying : ir_combine(g, OP_ADD, varying, common));
}

/* A mixing ratio is 0 at most points, and so is a fractional power of it. Powers of one base stay together, since they
 * share a logarithm, and in a branch on the data the base is seldom 0. */
static bool is_often_zero(const widening *w, const ir_node *node)
{
    if ((!ir_is_op(node, OP_POW) && !ir_is_op(node, OP_FAST_POW)) || node->args[1]->kind != IR_CONST)
        return false;
    double exponent = scalar_cast(node->args[1]->value, node->dtype, SCAN_F64).f64;
    const ir_node *owner = node->region->owner;
    bool is_alone =
        exponent > 0 && exponent != floor(exponent) && !(owner->kind == IR_IF && pass_diverges(owner, w->varies));
    vec_each (use, w->uses[node->args[0]->id])
        is_alone = is_alone && (!use->user || use->user == node || ir_node_cost(use->user) <= op_table[OP_SQRT].cost);
    return is_alone && !w->packed;
}

static ir_node *power_unless_zero(widening *w, const ir_node *node, ir_node **args)
{
    ir_graph *g = w->to;
    ir_node *zero = widen_splat(w, ir_float(g, node->dtype, 0));
    ir_node *any = ir_any(g, ir_binary(g, OP_AND, w->mask, ir_binary(g, OP_NE, widen_vector(w, node->args[0]), zero)));
    ir_open(g);
    ir_node *power = ir_remake(&w->cloner, node, args);
    return ir_close_if(g, any, &power, &zero, 1)[0];
}

static void widen_pure(widening *w, const ir_node *node)
{
    ir_cloner *c = &w->cloner;
    for (int side = 0; ir_is_op(node, OP_MUL) && side < 2; side++) {
        const ir_node *linear = node->args[side], *factor = node->args[!side];
        if (w->strides[linear->id] && widen_is_uniform(w, factor)) {
            set_linear(w, node, ir_times(w->to, ir_image(c, linear), ir_image(c, factor)),
                       ir_times(w->to, w->strides[linear->id], ir_image(c, factor)));
            return;
        }
    }
    ir_node *args[OP_MOST_OPERANDS] = {0};
    for (int i = 0; i < node->count; i++) {
        bool picks_whole = i == 0 && ir_is_op(node, OP_SELECT) && widen_is_uniform(w, node->args[0]);
        args[i] = picks_whole ? ir_image(c, node->args[0]) : widen_vector(w, node->args[i]);
        /* An idle lane may hold anything, and must not send the vector down a recipe's slow path. No recipe finds 1.25
         * rare. */
        if (node->kind == IR_OP && op_has_recipe((ir_op)node->op, w->machine->math) &&
            !widen_is_uniform(w, node->args[i]))
            args[i] = ir_select(w->to, w->mask, args[i], widen_splat(w, ir_float(w->to, node->dtype, 1.25)));
    }
    widen_set(w, node, is_often_zero(w, node) ? power_unless_zero(w, node, args) : ir_remake(c, node, args));
}

/* The test is as narrow as its operands, and the vectors that only the message needs are made after it has failed. */
static void widen_check(widening *w, const ir_node *node)
{
    ir_graph *g = w->to;
    bool uniform = true;
    ir_node *args[CHECK_INDICES + CHECK_MOST_INDICES] = {0};
    for (int i = 0; i < CHECK_INDICES; i++)
        uniform = uniform && widen_is_uniform(w, node->args[i]);
    for (int i = 0; i < CHECK_INDICES; i++)
        args[i] = uniform ? ir_image(&w->cloner, node->args[i]) : widen_vector(w, node->args[i]);
    ir_node *outside = ir_binary(g, OP_OR, ir_binary(g, OP_LT, args[CHECK_VALUE], args[CHECK_LO]),
                                 ir_binary(g, OP_GE, args[CHECK_VALUE], args[CHECK_HI]));
    ir_node *fails = ir_is_const(ir_image(&w->cloner, node->args[CHECK_WHEN]), 1)
                         ? outside
                         : ir_binary(g, OP_AND, args[CHECK_WHEN], outside);
    fails = uniform ? fails : ir_binary(g, OP_AND, w->mask, fails);
    ir_node *any = ir_any(w->to, fails);
    ir_open(g);
    for (int i = 0; i < node->count; i++)
        args[i] = widen_vector(w, node->args[i]);
    args[CHECK_WHEN] = widen_splat(w, uniform ? w->mask : fails);
    ir_check(g, node->site, args);
    ir_close_if(g, any, NULL, NULL, 0);
}

static bool has_uniform_operands(const widening *w, const ir_node *node)
{
    for (int i = 0; i < node->count; i++)
        if (!widen_is_uniform(w, node->args[i]) || (node->args[i]->kind == IR_BUFFER && w->varies[node->args[i]->id]))
            return false;
    return true;
}

void widen_simple(widening *w, ir_node *node)
{
    ir_cloner *c = &w->cloner;
    if (node->kind == IR_BUFFER) {
        ir_node *columns = ir_image(c, node->args[0]);
        tile_layout layout =
            tile_layout_derived(node->buffer->layout, nearest_cache, scan_dtype_size(node->dtype), w->lanes, columns);
        ir_node *buffer =
            ir_buffer_node(w->to, node->dtype, tile_elements(w->to, &layout, w->lanes, columns), node->name);
        buffer->buffer->by_lane = true;
        buffer->buffer->layout = layout;
        w->masks_at_birth[node->id] = w->mask;
        widen_set(w, node, buffer);
    } else if (node->kind == IR_CHECK && node->site->kind == FAULT_WHILE_LIMIT &&
               !widen_is_uniform(w, node->args[CHECK_VALUE])) {
        /* No lane has taken more steps than the aligned loop has. */
        ir_node *is_late = ir_binary(w->to, OP_GE, w->searching, ir_image(c, node->args[CHECK_HI]));
        ir_open(w->to);
        widen_check(w, node);
        ir_close_if(w->to, is_late, NULL, NULL, 0);
    } else if (node->kind == IR_CHECK) {
        widen_check(w, node);
    } else if (node->kind != IR_WRITE && has_uniform_operands(w, node)) {
        ir_clone_plainly(c, node);
        w->strides[node->id] = NULL;
    } else if (!ir_is_pure(node)) {
        widen_access(w, node);
    } else if (node->kind == IR_AFFINE) {
        widen_sum(w, node);
    } else {
        widen_pure(w, node);
    }
}
