/* The translator's bookkeeping, and a program's constants, arguments and outputs. */
#include "parse/translate.h"

#include "base/limit.h"

/* The builder counts the nodes themselves. Making one takes a few steps: its operands, its place, its name. */
enum { STEPS_FOR_A_NODE = 4 };

void translate_step(translator *t)
{
    if (--t->steps_left < 0)
        limit_exceeded(LIMIT_NODES);
}

void translate_locate(translator *t, place at)
{
    translate_step(t);
    scan_builder_locate(t->builder, at.line, at.column);
}

scan_value translate_checked(translator *t, scan_value value)
{
    fail_unless_ok(scan_builder_status(t->builder));
    return value;
}

void translate_push(translator *t, scan_value value)
{
    vec_push(t->memory, t->values, value);
}

const scan_value *translate_pop(translator *t, int count)
{
    t->values.count -= count;
    return count ? &t->values.at[t->values.count] : NULL;
}

void translate_yield(translator *t, place at, int count)
{
    const scan_value *values = translate_pop(t, count);
    for (int i = 0; i < count; i++)
        BUILD_VOID(t, at, scan_yield(t->builder, values[i]));
}

void translate_end(translator *t, place at, int count)
{
    scan_value first = BUILD(t, at, scan_end(t->builder));
    for (int i = 0; i < count; i++)
        translate_push(t, i ? BUILD(t, at, scan_result(first, i)) : first);
}

const char *translate_plural(int count)
{
    return count == 1 ? "" : "s";
}

/* All of them come first, because a value made inside a loop or branch would end with it. */
static void define_constants(translator *t)
{
    vec_each (constant, t->tree->constants) {
        symbol *name = constant->symbol;
        scan_value value = translate_single(t, name->constant);
        name->constant_value = BUILD(t, constant->at, scan_named(value, name->name));
    }
}

/* Inputs become variables. Outputs are pushed, in order. */
static void declare_arguments(translator *t, const syntax_arguments *group, scan_role role)
{
    int rank = group->extents.count;
    t->declares_sizes = true;
    translate_singles(t, group->extents);
    t->declares_sizes = false;
    const scan_value *extents = COPY_ARRAY(t->memory, translate_pop(t, rank), rank);
    vec_each (name, group->names) {
        const char *spelling = name->symbol->name;
        if (names_is_blank(name->symbol))
            translate_fail(t, name->at, "an argument needs a name other than '_'");
        if (role == SCAN_INPUT)
            names_bind(t, *name, BUILD(t, name->at, scan_input(t->builder, spelling, group->dtype, rank, extents)));
        else
            translate_push(t, BUILD(t, name->at, scan_output(t->builder, spelling, group->dtype, rank, extents)));
    }
}

static void bind_output(translator *t, syntax_name name, scan_value output)
{
    const symbol *bound = name.symbol;
    scan_value value = names_find(t, bound);
    if (!value && bound->lost_at_line)
        translate_fail(t, name.at, "the output '%s' is bound in only some branches of the 'if' at line %d", bound->name,
                       bound->lost_at_line);
    if (!value)
        translate_fail(t, name.at, "the output '%s' is never bound", bound->name);
    BUILD_VOID(t, t->variables.at[bound->variable - 1].at, scan_bind(output, value));
}

void translate_program(void *context)
{
    translator *t = context;
    t->nesting_left = limit_value(LIMIT_NESTING);
    if (__builtin_mul_overflow(limit_value(LIMIT_NODES), STEPS_FOR_A_NODE, &t->steps_left))
        t->steps_left = INT64_MAX;
    scan_builder_source(t->builder, t->file->name, t->file->text, t->file->length);
    translate_checked(t, NULL);

    define_constants(t);
    vec_each (group, t->tree->inputs)
        declare_arguments(t, group, SCAN_INPUT);
    vec_each (group, t->tree->outputs)
        declare_arguments(t, group, SCAN_OUTPUT);
    translate_block(t, &t->tree->body);
    int output = 0;
    vec_each (group, t->tree->outputs)
        vec_each (name, group->names)
            bind_output(t, *name, t->values.at[output++]);
    translate_locate(t, t->tree->name.at);
}
