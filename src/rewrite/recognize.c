/* Follows one element of each output back through maps and transposes, to a loop that adds up products of arguments. */
#include "ir/print.h"
#include "ir/program.h"
#include "ir/uses.h"

#include <math.h>
#include <scanjit/recognize.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_PARTS_OF_A_PRODUCT = 256 };

/* An axis with its extent in the graph. */
typedef struct axis {
    scan_sum_axis shown;
    const ir_node *extent;
} axis;

/* A scalar, or the element of an array at these axes. One is NULL where the index is not a loop's own. */
typedef struct element {
    const ir_node *node;
    axis *at[SCAN_MAX_RANK];
} element;

typedef struct record {
    scan_sums shown;
    arena *memory;
} record;

typedef struct reader {
    const scan_program *program;
    arena *memory; /* the record's */
    record *made;
    axis **axis_of; /* by the id of a loop's index, on the way that is being followed */
    axis *reduced;
    VEC(axis *) free_axes;
    VEC(const scan_sum_operand *) operands;

    /* Of the output that is being read. */
    scan_sum_output *output;
    VEC(const scan_sum_operand *) factors;
    element accumulator;
    int parts;
} reader;

static PRINTF_LIKE(2, 3) bool refuse(reader *r, const char *format, ...)
{
    char reason[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    r->made->shown.reason =
        arena_format(r->memory, "output '%s' %s", scan_argument_name(r->program, r->output->result->argument), reason);
    return false;
}

static element resolved(reader *r, element e)
{
    for (;;) {
        const ir_node *node = e.node, *map = ir_is_yielded(node) ? node->args[0] : NULL;
        element next = {node->count ? node->args[0] : node, {0}};
        if (node->kind == IR_LOAD) {
            for (int i = 1; i < node->count; i++)
                next.at[i - 1] = r->axis_of[node->args[i]->id];
        } else if (node->kind == IR_TRANSPOSE || node->kind == IR_OPERAND) {
            for (int i = 0; i < node->rank; i++)
                next.at[node->kind == IR_TRANSPOSE ? node->coefficients[i] : i] = e.at[i];
        } else if (map && map->loop->kind == LOOP_MAP) {
            for (int dim = 0; dim < map->loop->dims; dim++) {
                r->axis_of[ir_index(map, dim)->id] = e.at[dim];
                if (e.at[dim] && !e.at[dim]->shown.name)
                    e.at[dim]->shown.name = arena_string(r->memory, map->loop->names[dim]);
            }
            next.node = ir_body(map)->results.at[node->value.i];
            for (int i = 0; i < next.node->rank; i++)
                next.at[i] = e.at[map->loop->dims + i];
        } else {
            return e;
        }
        e = next;
    }
}

/* The same element of another value. */
static element element_like(reader *r, element like, const ir_node *node)
{
    like.node = node;
    return resolved(r, like);
}

static const char *describe(reader *r, const ir_node *node)
{
    const ir_node *statement = ir_statement((ir_node *)node);
    if (statement->kind == IR_LOOP)
        return arena_format(r->memory, "the %s '%s'", ir_loop_kind_name(statement->loop->kind),
                            statement->loop->names[0]);
    if (node->kind == IR_OP)
        return arena_format(r->memory, "the operation '%s'", op_table[node->op].spelling);
    if (node->kind == IR_PARAM)
        return ir_is_index(node) ? "an index" : "a state";
    switch (statement->kind) {
    case IR_ARGUMENT:
    case IR_SIZE: return arena_format(r->memory, "'%s'", node->name);
    case IR_CONST: return "a constant";
    case IR_AFFINE: return "a sum";
    case IR_CAST: return "a cast";
    case IR_IF: return "a branch";
    default: return "an array that is built from its parts";
    }
}

static scan_sum_operand *new_operand(reader *r, element e)
{
    scan_sum_operand *made = NEW(r->memory, scan_sum_operand);
    *made = (scan_sum_operand){(size_t)e.node->value.i, e.node->dtype, e.node->rank, {0}};
    for (int i = 0; i < made->rank; i++)
        made->axes[i] = &e.at[i]->shown;
    return made;
}

static bool read_operand(reader *r, element e, const scan_sum_operand **out)
{
    for (int i = 0; i < e.node->rank; i++) {
        if (!e.at[i])
            return refuse(r, "reads axis %d of '%s' at an index that is not simply a loop's", i, e.node->name);
        if (e.at[i]->extent != ir_hi(e.node, i))
            return refuse(r, "may read only a part of axis %d of '%s'", i, e.node->name);
        if (e.at[i]->shown.argument_axis < 0)
            e.at[i]->shown = (scan_sum_axis){e.at[i]->shown.name, (size_t)e.node->value.i, i};
    }
    *out = new_operand(r, e);
    vec_each (known, r->operands) {
        if ((*known)->argument == (*out)->argument && memcmp((*known)->axes, (*out)->axes, sizeof(*out)->axes) == 0) {
            *out = *known;
            return true;
        }
    }
    vec_push(r->memory, r->operands, *out);
    return true;
}

static bool is_exact(reader *r, double value, scan_dtype dtype)
{
    return dtype_is_float(dtype) || fabs(value) < 0x1p53 || refuse(r, "has a constant that a double cannot hold");
}

static double constant_of(const ir_node *node)
{
    return scalar_cast(node->value, node->dtype, SCAN_F64).f64;
}

static bool scale_by(reader *r, double factor)
{
    r->output->scale *= factor;
    return is_exact(r, r->output->scale, r->output->result->dtype);
}

static bool read_mask(reader *r, const ir_node *condition)
{
    element mask = resolved(r, (element){.node = condition});
    if (r->output->mask)
        return refuse(r, "has more than one mask");
    if (mask.node->kind != IR_ARGUMENT)
        return refuse(r, "is masked by %s, and not by one argument of bools", describe(r, mask.node));
    return read_operand(r, mask, &r->output->mask);
}

static bool read_product(reader *r, const ir_node *term, element like)
{
    element e = element_like(r, like, term);
    const ir_node *node = e.node;
    if (++r->parts > MOST_PARTS_OF_A_PRODUCT)
        return refuse(r, "has a product of more than %d parts", MOST_PARTS_OF_A_PRODUCT);
    if (node->kind == IR_CONST)
        return scale_by(r, constant_of(node));
    if (ir_is_op(node, OP_MUL))
        return read_product(r, node->args[0], e) && read_product(r, node->args[1], e);
    if (ir_is_op(node, OP_NEG))
        return scale_by(r, -1) && read_product(r, node->args[0], e);
    if (node->kind == IR_AFFINE && node->count == 1 && node->value.i == 0)
        return scale_by(r, (double)node->coefficients[0]) && read_product(r, node->args[0], e);
    if (node->kind != IR_ARGUMENT)
        return refuse(r, "has %s in its terms, which must be products of arguments and constants", describe(r, node));
    const scan_sum_operand *factor = NULL;
    if (!read_operand(r, e, &factor))
        return false;
    vec_push(r->memory, r->factors, factor);
    return true;
}

/* A product, or a choice between one and zero. */
static bool read_term(reader *r, const ir_node *term, element like)
{
    ir_node *condition, *sides[2];
    element e = element_like(r, like, term);
    if ((condition = ir_choice(e.node, sides)) && sides[1]->kind == IR_CONST && constant_of(sides[1]) == 0)
        return read_mask(r, condition) && read_product(r, sides[0], e);
    return read_product(r, e.node, e);
}

static bool is_accumulator(reader *r, const ir_node *node, element like)
{
    element e = element_like(r, like, node);
    return e.node == r->accumulator.node && memcmp(e.at, r->accumulator.at, (size_t)e.node->rank * sizeof *e.at) == 0;
}

static bool read_step(reader *r, element next, const char *loop)
{
    ir_node *condition, *sides[2];
    while ((condition = ir_choice(next.node, sides)) && is_accumulator(r, sides[1], next)) {
        if (!read_mask(r, condition))
            return false;
        next = element_like(r, next, sides[0]);
    }
    const ir_node *node = next.node;
    bool is_sum = node->kind == IR_AFFINE && node->count == 2 && node->value.i == 0;
    for (int own = 0; own < 2 && (is_sum || ir_is_op(node, OP_ADD) || (ir_is_op(node, OP_SUB) && own == 0)); own++) {
        if (!is_accumulator(r, node->args[own], next) || (is_sum && node->coefficients[own] != 1))
            continue;
        double sign = is_sum ? (double)node->coefficients[!own] : node->op == OP_SUB ? -1 : 1;
        return scale_by(r, sign) && read_term(r, node->args[!own], next);
    }
    if (ir_statement((ir_node *)node)->kind == IR_LOOP)
        return refuse(r, "is a sum over more than one loop: '%s' and %s", loop, describe(r, node));
    return refuse(r, "comes from loop '%s', whose step does not add one term to its state", loop);
}

static bool read_start(reader *r, element start)
{
    if (start.node->kind == IR_ARGUMENT)
        return read_operand(r, start, &r->output->addend);
    if (start.node->kind != IR_CONST)
        return refuse(r, "starts from %s, and not from a constant or an argument", describe(r, start.node));
    r->output->initial = constant_of(start.node);
    return is_exact(r, r->output->initial, start.node->dtype);
}

static bool read_sum(reader *r, element total)
{
    const ir_node *loop = ir_statement((ir_node *)total.node);
    if (!ir_is_loop(loop, LOOP_REDUCE) && !ir_is_loop(loop, LOOP_FOLD))
        return refuse(r, "comes from %s, and not straight from a reduce or a fold", describe(r, total.node));
    const char *name = loop->loop->names[0];
    if (!ir_is_const(ir_lo(loop, 0), 0) || !ir_is_invariant(ir_hi(loop, 0)))
        return refuse(r, "comes from loop '%s', which does not run over a whole axis", name);
    if (!r->reduced) {
        r->reduced = NEW(r->memory, axis);
        *r->reduced = (axis){{arena_string(r->memory, name), 0, -1}, ir_hi(loop, 0)};
    }
    if (r->reduced->extent != ir_hi(loop, 0))
        return refuse(r, "comes from loop '%s', whose range is not that of the earlier outputs' loop '%s'", name,
                      r->reduced->shown.name);
    int state = (int)total.node->value.i;
    r->axis_of[ir_index(loop, 0)->id] = r->reduced;
    r->accumulator = total;
    r->accumulator.node = ir_state(loop, state);
    return read_start(r, element_like(r, total, ir_initial(loop, state))) &&
           read_step(r, element_like(r, total, ir_body(loop)->results.at[state]), name);
}

/* Outputs share the first axis of each extent, then the second, and so on. */
static axis *free_axis(reader *r, const element *whole, int which)
{
    const ir_node *extent = ir_hi(whole->node, which);
    vec_each (known, r->free_axes) {
        bool fits = (*known)->extent == extent;
        for (int earlier = 0; earlier < which; earlier++)
            fits = fits && whole->at[earlier] != *known;
        if (fits)
            return *known;
    }
    axis *made = NEW(r->memory, axis);
    *made = (axis){{NULL, (size_t)whole->node->value.i, which}, extent};
    vec_push(r->memory, r->free_axes, made);
    return made;
}

static bool read_output(reader *r, const ir_node *argument, const ir_node *value)
{
    element whole = {.node = argument};
    for (int i = 0; i < argument->rank; i++)
        whole.at[i] = free_axis(r, &whole, i);
    r->output = NEW(r->memory, scan_sum_output);
    *r->output = (scan_sum_output){.result = new_operand(r, whole), .scale = 1};
    memset(&r->factors, 0, sizeof r->factors);
    r->parts = 0;
    for (int bound = 0; bound < 2 * argument->rank; bound++)
        if (value->range[bound] != argument->range[bound])
            return refuse(r, "may be written only in part, on axis %d", bound / 2);
    if (!read_sum(r, element_like(r, whole, value)))
        return false;
    r->output->factors = r->factors.at;
    r->output->factor_count = (size_t)r->factors.count;
    return r->reduced->shown.argument_axis >= 0 ||
           refuse(r, "reads no argument along loop '%s'", r->reduced->shown.name);
}

static void read_program(reader *r)
{
    const ir_graph *graph = r->program->graph;
    VEC(const scan_sum_output *) outputs = {0};
    for (int i = 0; i < graph->arguments.count; i++) {
        if (r->program->arguments.at[i].role == SCAN_INPUT)
            continue;
        if (!read_output(r, graph->arguments.at[i], graph->body->results.at[outputs.count]))
            return;
        vec_push(r->memory, outputs, r->output);
    }
    vec_each (each, r->free_axes)
        (*each)->shown.name = (*each)->shown.name ? (*each)->shown.name : "";
    r->made->shown = outputs.count ? (scan_sums){NULL,           &r->reduced->shown,    (size_t)r->operands.count,
                                                 r->operands.at, (size_t)outputs.count, outputs.at}
                                   : (scan_sums){.reason = "the program has no output"};
}

static void recognize(arena *scratch, void *context)
{
    reader *r = context;
    r->memory = arena_new(scratch);
    r->made = NEW(r->memory, record);
    r->made->memory = r->memory;
    r->axis_of = NEW_ARRAY(scratch, axis *, r->program->graph->node_count);
    read_program(r);
    arena_detach(r->memory);
}

scan_status scan_recognize(const scan_program *program, scan_sums **out)
{
    if (out)
        *out = NULL;
    if (!program || !out)
        return error_set(SCAN_ERROR_USAGE, "scan_recognize needs a program and a place for the record");
    reader r = {.program = program};
    scan_status status = arena_guard(recognize, &r);
    *out = status == SCAN_OK ? &r.made->shown : NULL;
    return status;
}

void scan_sums_free(scan_sums *sums)
{
    if (sums)
        arena_free(((record *)sums)->memory);
}
