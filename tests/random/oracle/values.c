/* Values, their types, and the operations on their elements. */
#include "evaluator.h"

#include <string.h>

void count_steps(evaluator *e, double steps)
{
    if (steps > (double)(ORACLE_MOST_STEPS - e->answer.steps))
        fail(SCAN_ERROR_LIMIT, "the call is too much work for the oracle");
    e->answer.steps += (int64_t)steps;
}

void note_fault(evaluator *e, const char *cause)
{
    if (e->is_sketch || e->answer.cause)
        return;
    e->answer.cause = cause;
    e->answer.line = e->line;
}

value with_own_fields(evaluator *e, value record)
{
    if (record.field_count)
        record.fields = COPY_ARRAY(e->memory, record.fields, record.field_count);
    return record;
}

value *field_of(value record, const char *name)
{
    for (int i = 0; i < record.field_count; i++)
        if (strcmp(record.fields[i].name, name) == 0)
            return &record.fields[i].held;
    fail(SCAN_ERROR_INTERNAL, "the oracle finds no field '%s'", name);
}

value faulty(evaluator *e, value like, const char *cause)
{
    note_fault(e, cause);
    like = with_own_fields(e, like);
    for (int i = 0; i < like.field_count; i++)
        like.fields[i].held = faulty(e, like.fields[i].held, cause);
    like.bits = scalar_cast((scalar){.f64 = e->stand_in}, SCAN_F64, like.dtype);
    like.cells = COPY_ARRAY(e->memory, &like.bits, 1);
    for (int d = 0; d < like.rank; d++)
        like.axes[d].stride = 0;
    return like;
}

value integer(int64_t number)
{
    return (value){SCAN_I64, .bits = {number}};
}

int64_t axis_count(axis range)
{
    int64_t count = 0;
    return range.hi > range.lo && __builtin_sub_overflow(range.hi, range.lo, &count) ? INT64_MAX : count;
}

bool same_range(axis a, axis b)
{
    return axis_count(a) == axis_count(b) && (!axis_count(a) || a.lo == b.lo);
}

static bool same_shape(const value *a, const value *b)
{
    bool same = a->rank == b->rank;
    for (int d = 0; same && d < a->rank; d++)
        same = same_range(a->axes[d], b->axes[d]);
    return same;
}

int64_t position_count(const evaluator *e, const value *array)
{
    double count = 1, most = e->is_sketch ? 1 : 0x1p62;
    for (int d = 0; d < array->rank; d++)
        count *= (double)axis_count(array->axes[d]);
    return (int64_t)(count < most ? count : most);
}

scalar *cell_at(value *array, int64_t position)
{
    scalar *cell = array->rank ? array->cells : &array->bits;
    for (int d = array->rank - 1; d >= 0 && position; d--) {
        int64_t count = d ? axis_count(array->axes[d]) : 0;
        cell += (count ? position % count : position) * array->axes[d].stride;
        position = count ? position / count : 0;
    }
    return cell;
}

void append_cells(evaluator *e, cell_list *list, value from)
{
    int64_t count = position_count(e, &from);
    count_steps(e, 2 * (double)count);
    for (int64_t position = 0; position < count; position++)
        vec_push(e->memory, *list, *cell_at(&from, position));
}

value with_cells(const evaluator *e, value form, scalar *cells)
{
    static scalar none;
    int64_t stride = !e->is_sketch && position_count(e, &form);
    form.cells = cells ? cells : &none;
    for (int d = form.rank - 1; d >= 0; d--) {
        form.axes[d].stride = stride;
        stride *= axis_count(form.axes[d]);
    }
    return form;
}

value fresh(evaluator *e, value form)
{
    int64_t count = position_count(e, &form);
    count_steps(e, (double)count);
    return form.rank ? with_cells(e, form, NEW_ARRAY(e->memory, scalar, count + 1)) : form;
}

value copy_of(evaluator *e, value from)
{
    value copy = fresh(e, from);
    for (int64_t position = 0, count = from.rank ? position_count(e, &from) : 0; position < count; position++)
        copy.cells[position] = *cell_at(&from, position);
    return copy;
}

void meet_type(value *form, const value *other)
{
    if (!form->untyped || (other->untyped && other->dtype != SCAN_F64))
        return;
    form->dtype = other->dtype;
    form->untyped = other->untyped;
}

value converted(evaluator *e, value from, scan_dtype dtype, bool untyped)
{
    from.untyped = untyped;
    if (from.dtype == dtype)
        return from;
    value to = fresh(e, from);
    to.dtype = dtype;
    for (int64_t position = 0, count = position_count(e, &to); position < count; position++)
        *cell_at(&to, position) = scalar_cast(*cell_at(&from, position), from.dtype, dtype);
    return to;
}

static scalar operate(evaluator *e, ir_op op, scan_dtype dtype, const scalar *operands)
{
    if ((op == OP_FLOOR_DIV || op == OP_MOD) && operands[1].i == 0)
        return faulty(e, (value){.dtype = dtype}, "a division by zero").bits;
    return op_evaluate(op, dtype, operands);
}

value apply(evaluator *e, ir_op op, value *operands)
{
    const op_info *info = &op_table[op];
    int first = op == OP_SELECT, shaped = 0;
    value type = operands[first];
    for (int i = first + 1; i < info->arity; i++)
        meet_type(&type, &operands[i]);
    if (type.untyped && info->accepts == ACCEPTS_FLOAT)
        type.dtype = SCAN_F64;
    bool fits = true;
    for (int i = 0; i < info->arity; i++) {
        if (i >= first && operands[i].dtype != type.dtype)
            operands[i] = converted(e, operands[i], type.dtype, type.untyped);
        shaped = operands[shaped].rank ? shaped : i;
        fits = fits && (!operands[i].rank || same_shape(&operands[shaped], &operands[i]));
    }
    value result = fresh(e, operands[shaped]);
    result.dtype = info->gives_bool ? SCAN_BOOL : type.dtype;
    result.untyped = !info->gives_bool && type.untyped;
    if (!fits)
        return faulty(e, result, "operands with unequal ranges");
    for (int64_t position = 0, count = position_count(e, &result); position < count; position++) {
        scalar elements[OP_MOST_OPERANDS] = {0};
        for (int i = 0; i < info->arity; i++)
            elements[i] = *cell_at(&operands[i], position);
        *cell_at(&result, position) = operate(e, op, type.dtype, elements);
    }
    return result;
}

values *forms_at(evaluator *e, const void *site)
{
    const uint64_t key[] = {(uintptr_t)site, e->call_chain};
    void **forms = table_place(&e->forms, key, sizeof key);
    return *forms ? *forms : (*forms = NEW(e->memory, values));
}

static value form_of(evaluator *e, value given)
{
    value form = with_own_fields(e, given);
    for (int i = 0; i < form.field_count; i++)
        form.fields[i].held = form_of(e, form.fields[i].held);
    return form;
}

static value fitted(evaluator *e, value *form, value given)
{
    value record = with_own_fields(e, *form);
    for (int i = 0; i < record.field_count; i++)
        record.fields[i].held = fitted(e, &form->fields[i].held, *field_of(given, record.fields[i].name));
    if (record.field_count)
        return record;
    if (e->is_sketch) {
        value before = *form;
        meet_type(form, &given);
        e->has_learnt |= form->dtype != before.dtype || form->untyped != before.untyped;
    }
    return same_shape(form, &given) ? converted(e, given, form->dtype, form->untyped)
                                    : faulty(e, *form, "values that meet with unequal ranges");
}

value settle(evaluator *e, values *forms, int slot, value given)
{
    if (slot == forms->count)
        vec_push(e->memory, *forms, form_of(e, given));
    return fitted(e, &forms->at[slot], given);
}
