/* The constructors of scalars, with their folding, and the normal form of index arithmetic. */
#include "ir/graph.h"
#include "ir/recipes.h"

#include <math.h>
#include <string.h>

enum { MOST_FACTORS = 12 };

ir_node *ir_const(ir_graph *graph, scan_dtype dtype, scalar value)
{
    return ir_add(graph, &(ir_node){.kind = IR_CONST, .dtype = dtype, .value = value});
}

ir_node *ir_int(ir_graph *graph, int64_t value)
{
    return ir_const(graph, SCAN_I64, (scalar){value});
}

ir_node *ir_bool(ir_graph *graph, bool value)
{
    return ir_const(graph, SCAN_BOOL, (scalar){value});
}

ir_node *ir_float(ir_graph *graph, scan_dtype dtype, double value)
{
    return ir_const(graph, dtype, scalar_cast((scalar){.f64 = value}, SCAN_F64, dtype));
}

ir_node *ir_setting_node(ir_graph *graph, ir_setting setting, int number)
{
    ir_node *node = ir_add(
        graph, &(ir_node){.kind = IR_SETTING,
                          .op = (int)setting,
                          .value.i = number,
                          .dtype = setting == SETTING_STREAM || setting == SETTING_CONSECUTIVE ? SCAN_BOOL : SCAN_I64});
    if (setting == SETTING_TILE || setting == SETTING_THREADS)
        ir_narrow(node, (interval){1, 1 << 24});
    return node;
}

static int64_t wrapping_product(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

void ir_sum_of(ir_node *value, ir_sum *sum)
{
    bool has_terms = value->kind == IR_AFFINE || value->kind == IR_CONST;
    sum->constant = has_terms ? value->value.i : 0;
    sum->count = has_terms ? value->count : 1;
    for (int i = 0; i < sum->count; i++) {
        sum->atoms[i] = has_terms ? value->args[i] : value;
        sum->coefficients[i] = has_terms ? value->coefficients[i] : 1;
    }
}

static bool comes_before(const ir_node *a, const ir_node *b)
{
    return a->region->depth != b->region->depth ? a->region->depth < b->region->depth : a->id < b->id;
}

static void add_term(ir_graph *graph, ir_sum *sum, int64_t coefficient, ir_node *atom)
{
    if (sum->count == AFFINE_MOST_TERMS) { /* a long sum becomes one atom, which keeps a chain of them linear */
        sum->atoms[0] = ir_sum_node(graph, sum);
        sum->coefficients[0] = 1;
        sum->count = 1;
        sum->constant = 0;
    }
    int at = 0;
    while (at < sum->count && comes_before(sum->atoms[at], atom))
        at++;
    int old = at < sum->count && sum->atoms[at] == atom;
    if (old)
        coefficient = wrapping_sum(coefficient, sum->coefficients[at]);
    int kept = coefficient != 0;
    size_t rest = (size_t)(sum->count - at - old);
    memmove(sum->atoms + at + kept, sum->atoms + at + old, rest * sizeof *sum->atoms);
    memmove(sum->coefficients + at + kept, sum->coefficients + at + old, rest * sizeof *sum->coefficients);
    sum->count += kept - old;
    if (kept) {
        sum->atoms[at] = atom;
        sum->coefficients[at] = coefficient;
    }
}

void ir_sum_add(ir_graph *graph, ir_sum *sum, int64_t coefficient, ir_node *value)
{
    ir_sum terms;
    ir_sum_of(value, &terms);
    sum->constant = wrapping_sum(sum->constant, wrapping_product(coefficient, terms.constant));
    for (int i = 0; i < terms.count; i++)
        add_term(graph, sum, wrapping_product(coefficient, terms.coefficients[i]), terms.atoms[i]);
}

ir_node *ir_sum_node(ir_graph *graph, const ir_sum *sum)
{
    if (sum->count == 0)
        return ir_int(graph, sum->constant);
    if (sum->count == 1 && sum->constant == 0 && sum->coefficients[0] == 1)
        return sum->atoms[0];
    return ir_add(graph, &(ir_node){.kind = IR_AFFINE,
                                    .dtype = SCAN_I64,
                                    .value.i = sum->constant,
                                    .count = sum->count,
                                    .args = (ir_node **)sum->atoms,
                                    .coefficients = sum->coefficients});
}

static ir_node *plus_multiple(ir_graph *graph, ir_node *a, int64_t factor, ir_node *b)
{
    ir_sum sum;
    ir_sum_of(a, &sum);
    ir_sum_add(graph, &sum, factor, b);
    return ir_sum_node(graph, &sum);
}

ir_node *ir_plus(ir_graph *graph, ir_node *a, ir_node *b)
{
    return plus_multiple(graph, a, 1, b);
}

ir_node *ir_minus(ir_graph *graph, ir_node *a, ir_node *b)
{
    return plus_multiple(graph, a, -1, b);
}

ir_node *ir_offset(ir_graph *graph, ir_node *a, int64_t constant)
{
    return plus_multiple(graph, a, 1, ir_int(graph, constant));
}

ir_node *ir_scaled(ir_graph *graph, ir_node *a, int64_t factor)
{
    return plus_multiple(graph, ir_int(graph, 0), factor, a);
}

/* Adds the factors of a product to a sorted list, leaving room for one more. */
static void collect_factors(ir_node *product, ir_node **factors, int *count, int room)
{
    while (ir_is_op(product, OP_MUL) && *count + 2 < room) {
        collect_factors(product->args[1], factors, count, *count + 1);
        product = product->args[0];
    }
    int at = (*count)++;
    for (; at > 0 && comes_before(product, factors[at - 1]); at--)
        factors[at] = factors[at - 1];
    factors[at] = product;
}

static ir_node *monomial(ir_graph *graph, ir_node *a, ir_node *b)
{
    ir_node *factors[MOST_FACTORS];
    int count = 0;
    collect_factors(a, factors, &count, MOST_FACTORS / 2);
    collect_factors(b, factors, &count, MOST_FACTORS);
    ir_node *product = factors[0];
    for (int i = 1; i < count; i++)
        product = ir_binary(graph, OP_MUL, product, factors[i]);
    return product;
}

ir_node *ir_times(ir_graph *graph, ir_node *a, ir_node *b)
{
    ir_sum left, right, product = {0};
    ir_sum_of(a, &left);
    ir_sum_of(b, &right);
    if (left.count * right.count > AFFINE_MOST_TERMS / 2)
        return ir_binary(graph, OP_MUL, a, b);
    ir_sum_add(graph, &product, left.constant, b);
    for (int i = 0; i < left.count; i++) {
        ir_sum_add(graph, &product, wrapping_product(left.coefficients[i], right.constant), left.atoms[i]);
        for (int j = 0; j < right.count; j++)
            ir_sum_add(graph, &product, wrapping_product(left.coefficients[i], right.coefficients[j]),
                       monomial(graph, left.atoms[i], right.atoms[j]));
    }
    return ir_sum_node(graph, &product);
}

bool ir_differ_by_constant(ir_node *a, ir_node *b, int64_t *difference)
{
    ir_sum left, right;
    ir_sum_of(a, &left);
    ir_sum_of(b, &right);
    bool same = left.count == right.count && (a == b || !(a->wraps || b->wraps));
    for (int i = 0; same && i < left.count; i++)
        same = left.atoms[i] == right.atoms[i] && left.coefficients[i] == right.coefficients[i];
    return same && !__builtin_sub_overflow(left.constant, right.constant, difference);
}

static bool is_at_most(ir_node *a, ir_node *b)
{
    int64_t difference;
    return a->values.most <= b->values.least || (ir_differ_by_constant(a, b, &difference) && difference <= 0);
}

static ir_node *fold_index_op(ir_graph *graph, ir_op op, ir_node *a, ir_node *b)
{
    int64_t difference;
    switch (op) {
    case OP_ADD: return ir_plus(graph, a, b);
    case OP_SUB: return ir_minus(graph, a, b);
    case OP_NEG: return ir_scaled(graph, a, -1);
    case OP_MUL:
        return a->kind == IR_CONST   ? ir_scaled(graph, b, a->value.i)
               : b->kind == IR_CONST ? ir_scaled(graph, a, b->value.i)
                                     : NULL;
    case OP_FLOOR_DIV: return ir_is_const(b, 1) ? a : NULL;
    case OP_MIN: return is_at_most(a, b) ? a : is_at_most(b, a) ? b : NULL;
    case OP_MAX: return is_at_most(b, a) ? a : is_at_most(a, b) ? b : NULL;
    default:
        if (graph->lowered && op_table[op].gives_bool) {
            interval known = interval_of_op(op, SCAN_I64, SCAN_BOOL, (interval[]){a->values, b->values});
            if (interval_is_point(known))
                return ir_bool(graph, known.least);
        }
        if (!op_table[op].gives_bool || !ir_differ_by_constant(a, b, &difference))
            return NULL;
        return ir_const(graph, SCAN_BOOL, op_evaluate(op, SCAN_I64, (scalar[]){{difference}, {0}}));
    }
}

/* The constant operands of a mask are scalars, so these folds serve vectors too. */
static ir_node *fold_logic(ir_op op, ir_node *a, ir_node *b)
{
    if (op == OP_NOT)
        return ir_is_op(a, OP_NOT) ? a->args[0] : NULL;
    int64_t neutral = op == OP_AND;
    if (a->kind == IR_CONST)
        return a->value.i == neutral ? b : a;
    if (b->kind == IR_CONST)
        return b->value.i == neutral ? a : b;
    if (ir_is_op(b, op) && (b->args[0] == a || b->args[1] == a))
        return b;
    return a == b || (ir_is_op(a, op) && (a->args[0] == b || a->args[1] == b)) ? a : NULL;
}

/* Whether it is that integer or bool in every lane, and has as many lanes as `like`. */
static bool is_everywhere(const ir_node *node, int64_t value, const ir_node *like)
{
    return node->lanes == like->lanes && ir_is_const(node->kind == IR_SPLAT ? node->args[0] : node, value);
}

static ir_node *fold_select(ir_graph *graph, ir_node *condition, ir_node *a, ir_node *b)
{
    if (condition->kind == IR_CONST || a == b)
        return ir_is_const(condition, 0) ? b : a;
    if (condition->lanes > 1 && ir_is_op(a, OP_SELECT) && a->args[0]->lanes > 1 && a->args[2] == b)
        return ir_select(graph, ir_binary(graph, OP_AND, condition, a->args[0]), a->args[1], b);
    if (a->dtype == SCAN_BOOL && is_everywhere(b, 0, condition))
        return ir_binary(graph, OP_AND, condition, a);
    if (a->dtype == SCAN_BOOL && is_everywhere(a, 1, condition))
        return ir_binary(graph, OP_OR, condition, b);
    return NULL;
}

bool ir_has_exact_reciprocal(const ir_node *value)
{
    int exponent = 0;
    return value->kind == IR_CONST && frexp(scalar_cast(value->value, value->dtype, SCAN_F64).f64, &exponent) == 0.5 &&
           exponent > -100 && exponent < 100;
}

typedef struct node_writer {
    recipe_writer base;
    ir_graph *graph;
    scan_dtype dtype;
} node_writer;

static void *write_constant(recipe_writer *w, scalar value)
{
    return ir_const(((node_writer *)w)->graph, ((node_writer *)w)->dtype, value);
}

static void *write_operation(recipe_writer *w, ir_op op, void *const *x)
{
    return ir_apply(((node_writer *)w)->graph, op, (ir_node *[]){x[0], x[1], x[2]});
}

static ir_node *simple_power(ir_graph *graph, ir_node *base, const ir_node *exponent)
{
    node_writer w = {{.constant = write_constant, .apply = write_operation}, graph, base->dtype};
    const recipe_term x[] = {{.code = base}, {.value = exponent->value}};
    return recipe_apply(&w.base, OP_POW, base->dtype, graph->math, FORM_USUAL, x).code;
}

static bool is_finite(scalar value, scan_dtype dtype)
{
    return isfinite(scalar_cast(value, dtype, SCAN_F64).f64);
}

static bool makes_non_finite(ir_op op, scan_dtype dtype, const scalar *operands, scalar result)
{
    bool makes = !op_table[op].gives_bool && !is_finite(result, dtype);
    for (int i = 0; makes && i < op_table[op].arity; i++)
        makes = is_finite(operands[i], dtype);
    return makes;
}

static ir_node *fold(ir_graph *graph, ir_op op, ir_node *const *operands, ir_node *last)
{
    scalar values[OP_MOST_OPERANDS] = {{0}}, result;
    bool all_known = true;
    for (int i = 0; i < op_table[op].arity && i < OP_MOST_OPERANDS; i++) {
        all_known = all_known && operands[i]->kind == IR_CONST;
        values[i] = operands[i]->value;
    }
    if (all_known && op_fold(op, last->dtype, values, graph->math, &result) &&
        !(graph->folds_to_finite && makes_non_finite(op, last->dtype, values, result)))
        return ir_const(graph, op_table[op].gives_bool ? SCAN_BOOL : last->dtype, result);
    /* Rules and derivatives see the power itself. */
    if (op == OP_POW && graph->lowered && op_has_recipe(op, graph->math) && ir_exponent_class(last) != EXPONENT_ANY)
        return ir_exponent_class(last) == EXPONENT_SIMPLE ? simple_power(graph, operands[0], last)
                                                          : ir_apply(graph, OP_ORDINARY_POW, operands);
    if (op == OP_DIV && graph->lowered && ir_has_exact_reciprocal(last))
        return ir_binary(graph, OP_MUL, operands[0], ir_binary(graph, OP_DIV, ir_float(graph, last->dtype, 1), last));
    if (op >= OP_WITH_DERIVATIVE && op <= OP_HELD && graph->has_only_values)
        return operands[0];
    if (op == OP_CHAIN && graph->has_only_values) {
        ir_node *zero = ir_float(graph, last->dtype, 0), *counts = ir_binary(graph, OP_NE, last, zero);
        return ir_select(graph, counts, ir_binary(graph, OP_MUL, operands[0], last), zero);
    }
    if (op == OP_XOR && is_everywhere(last, 0, last))
        return operands[0];
    if (op == OP_SELECT)
        return fold_select(graph, operands[0], operands[1], last);
    if (op_table[op].accepts == ACCEPTS_BOOL)
        return fold_logic(op, operands[0], last);
    return last->dtype == SCAN_I64 && last->lanes == 1 ? fold_index_op(graph, op, operands[0], last) : NULL;
}

ir_node *ir_apply(ir_graph *graph, ir_op op, ir_node *const *operands)
{
    int arity = op_table[op].arity;
    ir_node *last = operands[arity == 3 ? 2 : arity == 2], *folded = fold(graph, op, operands, last);
    if (folded)
        return folded;
    return ir_add(graph, &(ir_node){.kind = IR_OP,
                                    .op = (int)op,
                                    .dtype = op_table[op].gives_bool ? SCAN_BOOL : last->dtype,
                                    .lanes = last->lanes,
                                    .count = op_table[op].arity,
                                    .args = (ir_node **)operands});
}

ir_node *ir_unary(ir_graph *graph, ir_op op, ir_node *a)
{
    return ir_apply(graph, op, (ir_node *[OP_MOST_OPERANDS]){a, a, a});
}

ir_node *ir_binary(ir_graph *graph, ir_op op, ir_node *a, ir_node *b)
{
    return ir_apply(graph, op, (ir_node *[OP_MOST_OPERANDS]){a, b, b});
}

ir_node *ir_select(ir_graph *graph, ir_node *condition, ir_node *a, ir_node *b)
{
    return ir_apply(graph, OP_SELECT, (ir_node *[]){condition, a, b});
}

ir_node *ir_cast(ir_graph *graph, ir_node *value, scan_dtype dtype)
{
    if (value->dtype == dtype)
        return value;
    if (value->kind == IR_CONST)
        return ir_const(graph, dtype, scalar_cast(value->value, value->dtype, dtype));
    /* A narrow index plus a constant becomes a sum, which the prover and the addresses understand. */
    bool is_shifted = (ir_is_op(value, OP_ADD) || ir_is_op(value, OP_SUB)) && value->args[1]->kind == IR_CONST;
    if (is_shifted && value->dtype == SCAN_I32 && dtype == SCAN_I64 &&
        !interval_is_within(interval_of_type(SCAN_I32), value->values))
        return ir_binary(graph, (ir_op)value->op, ir_cast(graph, value->args[0], dtype),
                         ir_int(graph, value->args[1]->value.i));
    return ir_add(graph,
                  &(ir_node){.kind = IR_CAST, .dtype = dtype, .lanes = value->lanes, .count = 1, .args = &value});
}

ir_node *ir_splat(ir_graph *graph, ir_node *value, int lanes)
{
    if (value->lanes > 1 || lanes == 1)
        return value;
    return ir_add(graph,
                  &(ir_node){.kind = IR_SPLAT, .dtype = value->dtype, .lanes = lanes, .count = 1, .args = &value});
}

ir_node *ir_any(ir_graph *graph, ir_node *mask)
{
    return mask->lanes == 1 ? mask
                            : ir_add(graph, &(ir_node){.kind = IR_ANY, .dtype = SCAN_BOOL, .count = 1, .args = &mask});
}

ir_node *ir_combine(ir_graph *graph, ir_op op, ir_node *a, ir_node *b)
{
    return ir_binary(graph, op, ir_splat(graph, a, b->lanes), ir_splat(graph, b, a->lanes));
}
