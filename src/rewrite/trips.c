#include "rewrite/trips.h"

#include "ir/graph.h"
#include "ir/uses.h"

#include <math.h>

enum { MOST_NODES_FOLLOWED = 64 };

int64_t most_iterations(const ir_node *loop, int dim)
{
    enum { LEAST_BOUND_OF_A_TYPE = 1 << 30 }; /* from here on a bound says only that it is an i32 or a size */
    interval lo = ir_lo(loop, dim)->values, hi = ir_hi(loop, dim)->values;
    int64_t most = ir_has_modest_range(loop, dim) ? (hi.most > lo.least ? hi.most - lo.least : 0) : -1;
    return most < LEAST_BOUND_OF_A_TYPE || (interval_is_point(lo) && interval_is_point(hi)) ? most : -1;
}

bool has_at_most(const ir_node *loop, int64_t iterations)
{
    for (int dim = 0; dim < loop->loop->dims; dim++)
        if (most_iterations(loop, dim) < 0 || most_iterations(loop, dim) > iterations)
            return false;
    return true;
}

/* An index counts as the middle of its range. */
static double typical_value(const double *sizes, const ir_node *node, int *nodes_left)
{
    if (--*nodes_left < 0)
        return NAN;
    if (node->kind == IR_CONST || node->kind == IR_SIZE)
        return node->kind == IR_CONST ? (double)node->value.i : sizes ? sizes[node->value.i] : USUAL_LEVELS;
    if (ir_is_index(node))
        return (typical_value(sizes, ir_lo(node->region->owner, (int)node->value.i), nodes_left) +
                typical_value(sizes, ir_hi(node->region->owner, (int)node->value.i), nodes_left)) /
               2;
    if (node->kind == IR_AFFINE) {
        double sum = (double)node->value.i;
        for (int i = 0; i < node->count; i++)
            sum += (double)node->coefficients[i] * typical_value(sizes, node->args[i], nodes_left);
        return sum;
    }
    if (node->kind != IR_OP || node->count != 2)
        return NAN;
    double a = typical_value(sizes, node->args[0], nodes_left), b = typical_value(sizes, node->args[1], nodes_left);
    if (sizes && node->op == OP_MIN && fmin(a, b) < UNKNOWN_TRIPS) /* a bound from the data, within a very short axis */
        return fmin(a, b);
    return isnan(a + b)               ? NAN
           : node->op == OP_MIN       ? fmin(a, b)
           : node->op == OP_MAX       ? fmax(a, b)
           : node->op == OP_MUL       ? a * b
           : node->op == OP_FLOOR_DIV ? a / fmax(b, 1)
                                      : NAN;
}

double typical_count(const double *sizes, const ir_node *node, int axis)
{
    ir_node *ends[2] = {ir_lo(node, axis), ir_hi(node, axis)};
    int nodes_left = MOST_NODES_FOLLOWED;
    double count = 0;
    for (int end = 0; end < 2; end++) {
        ir_sum sum;
        ir_sum_of(ends[end], &sum);
        double value = (double)sum.constant;
        for (int i = 0; i < sum.count; i++)
            if (ir_coefficient(ends[!end], sum.atoms[i]) != sum.coefficients[i]) /* or it cancels, whatever it is */
                value += (double)sum.coefficients[i] * typical_value(sizes, sum.atoms[i], &nodes_left);
        count = value - count;
    }
    return ir_is_loop(node, LOOP_WHILE) || isnan(count) ? NAN : fmin(fmax(count, 1), 1e12);
}

/* An outermost map between scalar inputs, as in its..ite, goes over columns: those of an array that it reads, if the
 * sizes say how many that has. */
static double guess_columns(const double *sizes, const ir_node *map, int dim)
{
    for (const ir_node *node = ir_first(ir_body(map)); node; node = ir_next(ir_body(map), node)) {
        for (int axis = 0; node->kind == IR_LOAD && axis < node->count - 1; axis++) {
            if (ir_coefficient(node->args[1 + axis], ir_index(map, dim)) != 1)
                continue;
            double extent = typical_count(sizes, node->args[0], axis);
            return isnan(extent) ? USUAL_COLUMNS : extent;
        }
    }
    return USUAL_COLUMNS;
}

double typical_trips(const double *sizes, const ir_node *node, int axis)
{
    double count = typical_count(sizes, node, axis), most = (double)most_iterations(node, axis);
    bool is_input = !ir_is_loop(node, LOOP_WHILE) && ir_has_fixed_range(node, axis);
    double guess = is_input ? USUAL_LEVELS : UNKNOWN_TRIPS;
    if (isnan(count) && sizes && ir_is_loop(node, LOOP_MAP) && !enclosing_loop(node))
        guess = guess_columns(sizes, node, axis);
    return !isnan(count) ? count : most >= 1 && most < guess ? most : guess;
}
