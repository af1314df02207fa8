/* What is allowed but is most likely a mistake, where it takes types or values to tell. */
#include "base/text.h"
#include "builder/builder.h"
#include "builder/calls.h"
#include "ir/print.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_WARNINGS = 100, MOST_SIMULATED = 100000 };

static bool is_switched_off(const scan_builder *b)
{
    vec_each (open, b->scopes)
        if ((*open)->is_branch && ir_is_const((*open)->condition, (*open)->passes.count == 2))
            return true;
    return false;
}

void warn(scan_builder *b, const char *format, ...)
{
    const source_origin *origin = b->graph->origin;
    if (is_switched_off(b) || b->warnings.count >= MOST_WARNINGS)
        return;
    /* A function is built again at each call, and a line may have many operations. */
    vec_each (each, b->warnings)
        if (each->format == format && origin && each->origin.file == origin->file &&
            each->origin.at.line == origin->at.line && (each->origin.call != origin->call || !strchr(format, '%')))
            return;
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(b->memory, format, arguments);
    va_end(arguments);
    vec_each (each, b->warnings)
        if (origin && memcmp(&each->origin, origin, sizeof *origin) == 0 && strcmp(each->message, message) == 0)
            return;
    vec_push(b->memory, b->warnings, ((warning){origin ? *origin : (source_origin){0}, format, message, b->next_step}));
}

void builder_warn(scan_builder *builder, const source *kept, place at, const char *message)
{
    if (builder->warnings.count < MOST_WARNINGS)
        vec_push(builder->memory, builder->warnings, ((warning){{kept, at, NULL}, NULL, message, builder->next_step}));
}

void warnings_forget_since(scan_builder *b, const step *first)
{
    while (b->warnings.count && vec_last(b->warnings).next_step > first->number)
        b->warnings.count--;
}

static int compare_places(const void *first, const void *second)
{
    const warning *a = first, *b = second;
    int order = a->origin.file && b->origin.file ? strcmp(a->origin.file->name, b->origin.file->name)
                                                 : !a->origin.file - !b->origin.file;
    order = order ? order : a->origin.at.line - b->origin.at.line;
    order = order ? order : a->origin.at.column - b->origin.at.column;
    return order ? order : strcmp(a->message, b->message);
}

void warnings_keep(scan_builder *b)
{
    if (!b->warnings.count)
        return;
    const char *latest = arena_string(b->memory, error_message());
    qsort(b->warnings.at, (size_t)b->warnings.count, sizeof *b->warnings.at, compare_places);
    vec_each (each, b->warnings) {
        const source *file = each->origin.file;
        error_set(SCAN_OK, "%s%swarning: %s", file ? "" : b->program->name, file ? "" : ": ", each->message);
        if (file)
            source_add_calls(file, each->origin.call, source_error(file, each->origin.at, SCAN_OK, error_message()));
        vec_push(b->program->memory, b->program->warnings, arena_string(b->program->memory, error_message()));
    }
    error_set(SCAN_OK, "%s", latest);
}

/* ---- Ranges ---- */

static bool is_literal(const step *bound)
{
    return bound && bound->count == 0 && bound->result->node->kind == IR_CONST && !bound->result->name;
}

/* Whether the bounds are in Fortran's order for a loop that counts down, as in `n - 1..0`. */
static bool counts_down(ir_node *lo, const ir_node *hi, bool backward)
{
    ir_sum sum;
    ir_sum_of(lo, &sum);
    bool grows = sum.count > 0 && sum.constant >= -2 && hi->kind == IR_CONST;
    for (int i = 0; i < sum.count; i++) {
        const ir_node *atom = sum.atoms[i];
        grows = grows && sum.coefficients[i] > 0 && (backward || atom->values.least >= 0) &&
                hi->value.i <= (backward || atom->kind == IR_SIZE);
    }
    return grows;
}

void warn_if_empty(scan_builder *b, const char *what, ir_node *lo, ir_node *hi, const step *const *written,
                   bool backward)
{
    int64_t width;
    /* Equal constants may be a count that a define has set to 0. */
    bool may_be_equal = lo->kind == IR_CONST && !(is_literal(written[0]) && is_literal(written[1]));
    bool is_empty = ir_differ_by_constant(hi, lo, &width) ? width < !may_be_equal : hi->values.most < lo->values.least;
    if (!is_empty && !counts_down(lo, hi, backward))
        return;
    text bounds = {.memory = b->memory};
    ir_print_value(&bounds, lo);
    text_printf(&bounds, "%s", strcmp(what, "slice") == 0 ? ":" : "..");
    ir_print_value(&bounds, hi);
    warn(b, "the %s %s is empty; the lower bound comes first, even going backward, and the upper one is left out", what,
         text_string(&bounds));
}

/* ---- Literals ---- */

void warn_if_lost_in_f32(scan_builder *b, double number)
{
    float narrow = (float)number;
    if ((narrow != 0 || number == 0) && (isfinite(narrow) || !isfinite(number)))
        return;
    text digits = {.memory = b->memory};
    text_float(&digits, number);
    warn(b, "%s becomes %s in f32, whose sizes run from 1e-45 to 3e38", text_string(&digits),
         narrow == 0 ? "0" : "infinity");
}

static bool overflows(ir_op op, int64_t a, int64_t b)
{
    return op == OP_ADD   ? __builtin_add_overflow(a, b, &a)
           : op == OP_SUB ? __builtin_sub_overflow(a, b, &a)
                          : op == OP_MUL && __builtin_mul_overflow(a, b, &a);
}

/* Whether its arrays of floats are all f32; or, if it has none, its scalars. */
static bool is_f32_program(const scan_builder *b)
{
    scan_dtype widest[2] = {SCAN_BOOL, SCAN_BOOL};
    vec_each (each, b->arguments) {
        scan_dtype *known = &widest[each->node->rank > 0];
        if (!each->declared.is_parameter && each->node->dtype > *known)
            *known = each->node->dtype;
    }
    return widest[dtype_is_float(widest[1])] == SCAN_F32;
}

static bool is_fixed(const value *operand)
{
    const ir_node *node = operand->node;
    for (int depth = 0; node && node->kind == IR_STACK && depth < SCAN_MAX_RANK; depth++)
        node = node->args[0];
    return node && ir_is_invariant(node);
}

void warn_of_untyped_operation(scan_builder *b, ir_op op, value *const *operands)
{
    const value *first = operands[0], *last = operands[op_table[op].arity - 1];
    if (last->type.dtype == SCAN_I64 && !first->rank && !last->rank && first->node->kind == IR_CONST &&
        last->node->kind == IR_CONST && overflows(op, first->node->value.i, last->node->value.i))
        warn(b,
             "%" PRId64 " %s %" PRId64
             " overflows i64 and wraps around; give a number a decimal point to work in floats",
             first->node->value.i, op_table[op].spelling, last->node->value.i);
    bool rounds = op <= OP_DIV || op_table[op].cost > 1;
    if (last->type.dtype == SCAN_F64 && rounds && !(is_fixed(first) && is_fixed(last)) && is_f32_program(b))
        warn(b, "this is worked out in f64, in an f32 program, because it is made of literals alone; write f32(...) "
                "around the value that it starts from");
}

/* ---- Untyped state ---- */

/* Roughly what an integer is, given the states; NaN if it depends on anything else. */
static double estimate(const ir_node *node, const ir_region *body, const double *states, int *budget)
{
    if (node->kind == IR_CONST)
        return (double)node->value.i;
    if (node->kind == IR_PARAM && node->region == body && node->value.i > 0)
        return states[node->value.i - 1];
    if (--*budget < 0 || (node->kind != IR_AFFINE && !ir_is_op(node, OP_MUL)))
        return NAN;
    double result = node->kind == IR_AFFINE ? (double)node->value.i : 1;
    for (int i = 0; i < node->count; i++) {
        double operand = estimate(node->args[i], body, states, budget);
        result = node->kind == IR_AFFINE ? result + (double)node->coefficients[i] * operand : result * operand;
    }
    return result;
}

void warn_if_state_overflows(scan_builder *b, const scope *open)
{
    const generator *level = &open->generators.at[0];
    int64_t trips = 0;
    if (open->kind == LOOP_WHILE || open->passes.count != 1 || !ir_differ_by_constant(level->hi, level->lo, &trips))
        return;
    int count = open->states.count, budget = MOST_SIMULATED;
    double *now = NEW_ARRAY(b->memory, double, count), *next = NEW_ARRAY(b->memory, double, count);
    for (int64_t trip = 0, known = 1; known && trip <= trips && (budget -= count) > 0; trip++) {
        known = 0;
        for (int i = 0; i < count; i++) {
            const value *initial = open->states.at[i].initial;
            const ir_node *given = trip ? open->passes.at[0].next[i]->node : initial->node;
            bool is_whole = initial->type.untyped && initial->type.dtype == SCAN_I64;
            next[i] = is_whole ? estimate(given, level->body, now, &budget) : NAN;
            known += !isnan(next[i]);
            if (trip && (next[i] >= 0x1p63 || next[i] < -0x1p63) && next[i] != now[i]) {
                const char *name = open->states.at[i].step->name;
                warn(b, "'%s' overflows i64 in iteration %" PRId64 " of this loop; start it as a float, such as 1.0",
                     name ? name : "a state", trip);
                return;
            }
        }
        memcpy(now, next, (size_t)count * sizeof *now);
    }
}
