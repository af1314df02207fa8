/* A call: its arguments, the runs of its program, and what those say about faults. */
#include "evaluator.h"
#include "support/arrays.h"

#include <math.h>
#include <string.h>

typedef struct output {
    const symbol *name;
    const scan_array *array;
    value first; /* from the first run */
} output;

typedef struct program_run {
    evaluator e;
    const syntax_file *tree;
    VEC(output) outputs;
} program_run;

static value read_argument(evaluator *e, const scan_array *array)
{
    value read = {array->dtype, .rank = array->rank};
    for (int d = 0; d < array->rank; d++)
        read.axes[d].hi = array->shape[d];
    read = with_cells(e, read, NEW_ARRAY(e->memory, scalar, array_count(array) + 1));
    for (int64_t position = 0; position < array_count(array); position++)
        *cell_at(&read, position) = scalar_load(array_element(array, position), 0, array->dtype);
    return read;
}

static value read_input(evaluator *e, const syntax_type *type, const scan_array **next)
{
    if (!type->fields.count)
        return read_argument(e, (*next)++);
    value record = {.field_count = type->fields.count, .fields = NEW_ARRAY(e->memory, named_value, type->fields.count)};
    for (int i = 0; i < record.field_count; i++)
        record.fields[i] =
            (named_value){type->fields.at[i].name.symbol->name, read_input(e, type->fields.at[i].type, next)};
    return record;
}

static void bind_arguments(program_run *r)
{
    evaluator *e = &r->e;
    vec_each (name, r->tree->name.symbol->home->symbols.all)
        for (int i = 0; i < e->call->size_count; i++)
            if (strcmp((*name)->name, e->call->size_names[i]) == 0)
                bind_name(e, *name, integer(e->call->sizes[i]));
    const scan_array *next = e->call->args;
    vec_each (input, r->tree->inputs) {
        if (input->name.symbol->is_output)
            vec_push(e->memory, r->outputs, (output){input->name.symbol, .array = next});
        bind_name(e, input->name.symbol, read_input(e, input->type, &next));
    }
    vec_each (each, r->tree->outputs)
        if (!each->name.symbol->is_input)
            vec_push(e->memory, r->outputs, (output){each->name.symbol, .array = next++});
    for (int i = 0; i < e->constant_count; i++)
        if (r->tree->constants.at[i]->is_parameter)
            e->names.at[i].held = read_argument(e, next++);
}

/* Constants come first among the names. They are evaluated for each run, since they may need a sketch too. */
static void run_program(program_run *r, bool is_sketch)
{
    evaluator *e = &r->e;
    e->is_sketch = is_sketch;
    for (int i = 0; i < e->constant_count; i++) {
        if (r->tree->constants.at[i]->is_parameter)
            continue;
        value constant = evaluate_one(e, r->tree->constants.at[i]->value);
        e->names.at[i].held = constant;
    }
    evaluate_block(e, &r->tree->body);
}

static value result_for(evaluator *e, const output *each)
{
    return converted(e, *look_up(e, each->name), each->array->dtype, false);
}

static bool differ(evaluator *e, value a, value b)
{
    for (int64_t position = 0, count = position_count(e, &a); position < count; position++) {
        scalar x = *cell_at(&a, position), y = *cell_at(&b, position);
        if (x.i != y.i &&
            !(isnan(scalar_cast(x, a.dtype, SCAN_F64).f64) && isnan(scalar_cast(y, a.dtype, SCAN_F64).f64)))
            return true;
    }
    return false;
}

/* False if the value reaches outside the output. */
static bool write_output(evaluator *e, output *each)
{
    value *result = &each->first;
    for (int64_t position = 0, count = position_count(e, result); position < count; position++) {
        int64_t rest = position, target = 0, stride = 1;
        for (int d = result->rank - 1; d >= 0; d--) {
            axis range = result->axes[d];
            if (range.lo < 0 || range.hi > each->array->shape[d])
                return false;
            target += (range.lo + rest % (range.hi - range.lo)) * stride;
            rest /= range.hi - range.lo;
            stride *= each->array->shape[d];
        }
        scalar_store(array_element(each->array, target), 0, result->dtype, *cell_at(result, position));
    }
    return true;
}

static oracle_outcome find_outcome(program_run *r)
{
    static const double stand_ins[] = {0, 5.5, -1e6};
    evaluator *e = &r->e;
    int arguments = e->names.count;
    for (e->has_learnt = true; e->has_learnt; e->names.count = arguments) {
        e->has_learnt = false;
        run_program(r, true);
    }
    for (int run = 0; run < (e->answer.cause ? COUNT_OF(stand_ins) : 1); run++, e->names.count = arguments) {
        e->stand_in = stand_ins[run];
        run_program(r, false);
        if (e->fails_assertion)
            return ORACLE_MUST_FAULT;
        vec_each (each, r->outputs) {
            if (!run)
                each->first = result_for(e, each);
            else if (differ(e, each->first, result_for(e, each)))
                return ORACLE_MUST_FAULT;
        }
    }
    vec_each (each, r->outputs) {
        if (!write_output(e, each)) {
            note_fault(e, "a value outside its output");
            return ORACLE_MUST_FAULT;
        }
    }
    return e->answer.cause ? ORACLE_MAY_FAULT : ORACLE_NO_FAULT;
}

static void run_guarded(arena *memory, void *context)
{
    program_run *r = context;
    evaluator *e = &r->e;
    e->memory = e->forms.memory = memory;
    push(e, integer(0)); /* so that even an empty list of values has an address */
    r->tree = syntax_read(modules_start(memory, NULL, (named_text){"<oracle>", e->call->text, strlen(e->call->text)}));
    vec_each (constant, r->tree->constants)
        bind_name(e, (*constant)->name.symbol, integer(0));
    e->constant_count = e->names.count;
    bind_arguments(r);
    e->answer.outcome = find_outcome(r);
}

oracle_answer oracle_run(const oracle_call *call)
{
    program_run r = {.e = {.call = call, .answer.outcome = ORACLE_GAVE_UP}};
    scan_status status = arena_guard(run_guarded, &r);
    if (status != SCAN_ERROR_LIMIT)
        fail_unless_ok(status);
    return r.e.answer;
}
