/* Random programs in the field view, which has no text form. Each step is made with the builder, and is also written
 * out for the oracle as plain maps. There a field fN has its range along axis D in the variables loN_D and hiN_D. */
#include "base/text.h"
#include "program.h"

#include <string.h>

enum { MOST_RANK = 3, NO_AXIS = -1, MOST_PASSES = 5, MOST_STATES = 2 };

typedef struct field {
    scan_value built;
    int number;
    int missing; /* the axis that it lacks, or NO_AXIS */
} field;

typedef struct field_writer {
    arena *memory;
    dice *rolls;
    scan_builder *builder;
    text out;
    scan_dtype dtype;
    int rank, numbers;
    const char *const *size_names;
    scan_value sizes[MOST_RANK], factor;
    VEC(field) fields;
    field planes[MOST_RANK]; /* by the axis that each lacks */
} field_writer;

#define FORMAT(w, ...) arena_format((w)->memory, __VA_ARGS__)

static const scan_op operations[] = {SCAN_OP_ADD, SCAN_OP_ADD, SCAN_OP_SUB, SCAN_OP_MUL, SCAN_OP_MIN, SCAN_OP_MAX};

static const char *operation_text(field_writer *w, scan_op op, const char *a, const char *b)
{
    return op == SCAN_OP_MIN || op == SCAN_OP_MAX ? FORMAT(w, "%s(%s, %s)", scan_op_name(op), a, b)
                                                  : FORMAT(w, "(%s %s %s)", a, scan_op_name(op), b);
}

/* `pattern` for each axis but one, with @ standing for the axis, # for `number` and $ for the axis's size. */
static const char *for_axes(field_writer *w, int missing, int number, const char *pattern, const char *separator)
{
    text list = {.memory = w->memory};
    for (int axis = 0; axis < w->rank; axis++) {
        text_printf(&list, "%s", list.length && axis != missing ? separator : "");
        for (const char *at = pattern; axis != missing && *at; at++) {
            if (*at == '@' || *at == '#')
                text_printf(&list, "%d", *at == '@' ? axis : number);
            else
                text_printf(&list, "%s", *at == '$' ? w->size_names[axis] : FORMAT(w, "%c", *at));
        }
    }
    return text_string(&list);
}

static const char *element(field_writer *w, field of)
{
    return FORMAT(w, "f%d[%s]", of.number, for_axes(w, of.missing, 0, "i@", ", "));
}

static const char *generators(field_writer *w, field of)
{
    return for_axes(w, of.missing, of.number, "i@ in lo#_@..hi#_@", ", ");
}

/* A field on the part that all the others cover. Along an axis that none of them has, it is whole. */
static field covered_by(field_writer *w, int count, const field *others, int missing)
{
    field made = {.number = w->numbers++, .missing = missing};
    for (int axis = 0; axis < w->rank; axis++) {
        const char *lo = NULL, *hi = w->size_names[axis];
        for (const field *other = others; other < others + count; other++) {
            if (other->missing == axis)
                continue;
            const char *own = FORMAT(w, "%d_%d", other->number, axis);
            hi = lo ? FORMAT(w, "min(%s, hi%s)", hi, own) : FORMAT(w, "hi%s", own);
            lo = lo ? FORMAT(w, "max(%s, lo%s)", lo, own) : FORMAT(w, "lo%s", own);
        }
        text_printf(&w->out, "  lo%d_%d, hi%d_%d = %s, %s\n", made.number, axis, made.number, axis, lo ? lo : "0", hi);
    }
    return made;
}

static void move_range(field_writer *w, field of, int axis, int lo_by, int hi_by)
{
    const char *own = FORMAT(w, "%d_%d", of.number, axis);
    text_printf(&w->out, "  lo%s, hi%s = lo%s + %d, hi%s + %d\n", own, own, own, lo_by, own, hi_by);
}

static field defined(field_writer *w, field made, scan_value built, const char *each)
{
    text_printf(&w->out, "  f%d = map %s { %s }\n", made.number, generators(w, made), each);
    made.built = built;
    return made;
}

static field any_field(field_writer *w)
{
    return dice_percent(w->rolls, 50) ? vec_last(w->fields) : w->fields.at[dice_below(w->rolls, w->fields.count)];
}

static field shifted(field_writer *w, field from)
{
    int own_axis = dice_below(w->rolls, w->rank - (from.missing != NO_AXIS)), offset = dice_between(w->rolls, -2, 2);
    int axis = own_axis + (from.missing != NO_AXIS && own_axis >= from.missing);
    field made = covered_by(w, 1, &from, from.missing);
    move_range(w, made, axis, -offset, -offset);
    const char *read = element(w, from), *index = strstr(read, FORMAT(w, "i%d", axis)) + 2;
    return defined(w, made, scan_shift(from.built, own_axis, offset),
                   FORMAT(w, "%.*s + %d%s", (int)(index - read), read, offset, index));
}

/* `plane` comes from a shift, so the result may cover less than the inputs do. */
static field broadcast(field_writer *w, field plane)
{
    int lo = dice_between(w->rolls, -1, 1), hi = dice_between(w->rolls, -1, 1);
    field made = covered_by(w, 1, &plane, NO_AXIS);
    move_range(w, made, plane.missing, lo, hi);
    scan_range range = {scan_int(w->builder, lo), scan_add(w->sizes[plane.missing], scan_int(w->builder, hi))};
    return defined(w, made, scan_broadcast(plane.built, plane.missing, range), element(w, plane));
}

static field combined(field_writer *w, field left, field right)
{
    scan_op op = DICE_PICK(w->rolls, operations);
    field made = covered_by(w, 2, (field[]){left, right}, NO_AXIS);
    return defined(w, made, scan_apply(op, SCAN_LIST(left.built, right.built)),
                   operation_text(w, op, element(w, left), element(w, right)));
}

/* Each pass makes s0 from itself, or from the scalar input, and the fields; and then s1 from itself and s0. */
typedef struct operator_plan {
    int state_count, passes_built;
    bool sets_first_state, yields;
    scan_op ops[MOST_PASSES][3];
} operator_plan;

static void build_pass(scan_builder *builder, scan_value *state, const scan_value *in, void *context)
{
    operator_plan *plan = context;
    scan_value start = plan->sets_first_state && !plan->passes_built ? in[2] : state[0];
    const scan_op *ops = plan->ops[plan->passes_built++];
    state[0] = scan_apply(ops[1], SCAN_LIST(scan_apply(ops[0], SCAN_LIST(start, in[0])), in[1]));
    if (plan->state_count > 1)
        state[1] = scan_apply(ops[2], SCAN_LIST(state[1], state[0]));
    if (plan->yields)
        scan_yield(builder, scan_sub(state[plan->state_count - 1], in[0]));
}

static void write_pass(field_writer *w, operator_plan *plan, int pass, const char *keyword, const field *in)
{
    scan_op *ops = plan->ops[pass];
    for (int i = 0; i < COUNT_OF(plan->ops[pass]); i++)
        ops[i] = DICE_PICK(w->rolls, operations);
    const char *inner = operation_text(w, ops[0], plan->sets_first_state && !pass ? "factor" : "s0", element(w, in[0]));
    text_printf(&w->out, "    %s { s0 = %s", keyword, operation_text(w, ops[1], inner, element(w, in[1])));
    if (plan->state_count > 1)
        text_printf(&w->out, "; s1 = %s", operation_text(w, ops[2], "s1", "s0"));
    if (plan->yields)
        text_printf(&w->out, "; yield s%d - %s }\n", plan->state_count - 1, element(w, in[0]));
    else
        text_printf(&w->out, "; yield s0 }\n");
}

/* Gives the operator's first yield, or its last state spread along the axis. */
static field swept(field_writer *w)
{
    static scan_pass *const passes[] = {build_pass, build_pass};
    int axis = dice_below(w->rolls, w->rank), prologues = dice_below(w->rolls, 3), epilogues = dice_below(w->rolls, 2);
    operator_plan plan = {.state_count = dice_between(w->rolls, 1, MOST_STATES)};
    plan.sets_first_state = prologues && dice_percent(w->rolls, 50);
    plan.yields = dice_percent(w->rolls, 50);
    field in[3] = {shifted(w, any_field(w))};
    in[1] = any_field(w);
    in[2] = shifted(w, w->planes[axis]);
    bool starts_from_plane = !plan.sets_first_state && dice_percent(w->rolls, 60),
         backward = dice_percent(w->rolls, 50);
    field made = covered_by(w, 2 + starts_from_plane, in, NO_AXIS), last = covered_by(w, 1, &made, axis);
    text_printf(&w->out, "  columns, f%d = map %s { scan i%d in lo%d_%d..hi%d_%d%s with (s0 = %s, s1 = 1) {\n",
                last.number, generators(w, last), axis, made.number, axis, made.number, axis,
                backward ? " backward" : "", starts_from_plane ? element(w, in[2]) : "factor");
    for (int pass = 0; pass <= prologues + epilogues; pass++)
        write_pass(w, &plan, pass, pass < prologues ? "prologue" : pass == prologues ? "body" : "epilogue", in);
    text_printf(&w->out, "  } final (s%d) }\n", plan.state_count - 1);
    scan_value initial[] = {starts_from_plane       ? in[2].built
                            : plan.sets_first_state ? NULL
                                                    : w->factor,
                            scan_int(w->builder, 1)};
    scan_operator op = {NULL,
                        axis,
                        backward ? SCAN_BACKWARD : SCAN_FORWARD,
                        plan.state_count,
                        initial,
                        prologues,
                        epilogues,
                        passes,
                        build_pass,
                        passes,
                        &plan};
    scan_value first = scan_apply_operator(&op, SCAN_LIST(in[0].built, in[1].built, w->factor));
    last.built = scan_result(first, (plan.yields ? 1 : plan.state_count) + plan.state_count - 1);
    if (dice_percent(w->rolls, 25))
        return broadcast(w, last);
    return defined(w, made, first, FORMAT(w, "columns[%s, i%d]", for_axes(w, axis, 0, "i@", ", "), axis));
}

static field input(field_writer *w, text *signature, int missing)
{
    scan_value extents[MOST_RANK];
    int rank = 0;
    for (int axis = 0; axis < w->rank; axis++)
        if (axis != missing)
            extents[rank++] = w->sizes[axis];
    field made = covered_by(w, 0, NULL, missing);
    made.built = scan_input(w->builder, FORMAT(w, "f%d", made.number), w->dtype, rank, extents);
    text_printf(signature, "f%d: %s[%s], ", made.number, scan_dtype_name(w->dtype), for_axes(w, missing, 0, "$", ", "));
    return made;
}

static void add_inputs(field_writer *w, text *signature)
{
    for (int axis = 0; axis < w->rank; axis++)
        w->sizes[axis] = scan_size(w->builder, w->size_names[axis]);
    for (int i = 0; i < 2; i++)
        vec_push(w->memory, w->fields, input(w, signature, NO_AXIS));
    for (int axis = 0; axis < w->rank; axis++)
        w->planes[axis] = input(w, signature, axis);
    scan_input(w->builder, "per_row", w->dtype, SCAN_LIST(scan_size(w->builder, "m")));
    w->factor = scan_input(w->builder, "factor", w->dtype, 0, NULL);
    text_printf(signature, "per_row: %s[m], factor: %s", scan_dtype_name(w->dtype), scan_dtype_name(w->dtype));
}

static field next_field(field_writer *w)
{
    int choice = dice_below(w->rolls, 100);
    if (choice < 40)
        return swept(w);
    field other =
        choice < 60 ? broadcast(w, shifted(w, w->planes[dice_below(w->rolls, w->rank)])) : shifted(w, any_field(w));
    return combined(w, vec_last(w->fields), other);
}

random_program random_field_program(arena *memory, dice *rolls, scan_builder *builder)
{
    static const char *const shapes[][MOST_RANK] = {{"n", "nz"}, {"nz", "n"}, {"m", "n", "nz"}, {"n", "nz", "m"}};
    static const scan_dtype dtypes[] = {SCAN_F64, SCAN_F32, SCAN_I64};
    field_writer w = {memory, rolls, builder, {.memory = memory}, .size_names = DICE_PICK(rolls, shapes)};
    w.dtype = DICE_PICK(rolls, dtypes);
    w.rank = w.size_names[2] ? 3 : 2;
    text signature = {.memory = memory};
    add_inputs(&w, &signature);
    for (int left = dice_between(rolls, 1, 4); left > 0; left--) {
        part entered = dice_enter(rolls);
        if (!entered.is_pruned)
            vec_push(memory, w.fields, next_field(&w));
        dice_leave(rolls, entered);
    }
    field result = vec_last(w.fields);
    const char *output = dice_percent(rolls, 25) ? "f0" : "y";
    scan_bind(scan_output(builder, output, w.dtype, w.rank, w.sizes), result.built);
    const char *clipped = for_axes(&w, NO_AXIS, result.number, "i@ in max(lo#_@, 0)..min(hi#_@, $)", ", ");
    const char *whole =
        FORMAT(&w,
               "# The meaning of a program in the field view\nprogram fields(%s) -> (%s: %s[%s]) {\n%s  %s = map %s { "
               "%s }\n}\n",
               text_string(&signature), output, scan_dtype_name(w.dtype), for_axes(&w, NO_AXIS, 0, "$", ", "),
               text_string(&w.out), output, clipped, element(&w, result));
    return (random_program){whole, .is_built = true};
}
