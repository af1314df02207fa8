/* The translator's bookkeeping, and a program's constants, arguments and outputs. */
#include "parse/translate.h"

#include "base/limit.h"
#include "builder/calls.h"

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

const source *translate_in(translator *t, const source *file)
{
    const source *outer = t->file;
    builder_use_file(t->builder, t->file = file);
    return outer;
}

static const source *kept_copy(translator *t, const source *file, const source *importer)
{
    const source *kept = builder_keep_file(t->builder, file, importer);
    translate_checked(t, NULL);
    return kept;
}

static void keep_texts(translator *t)
{
    vec_each (each, t->tree->modules->all) {
        module *text = *each;
        const module *importer = text->file.import ? (const module *)text->file.import->file : NULL;
        text->kept = kept_copy(t, &text->file, importer ? importer->kept : NULL);
        builder_list_source(t->builder, (scan_source){text->short_name, text->is_file ? text->file.name : NULL,
                                                      module_standalone_text(t->memory, text)});
    }
}

/* All of them come first, because a value made inside a loop or branch would end with it. */
static void define_constants(translator *t)
{
    vec_each (each, t->tree->constants) {
        declaration *constant = *each;
        const symbol *name = constant->name.symbol;
        translate_in(t, constant->define ? kept_copy(t, constant->define, NULL) : name->home->kept);
        scan_value value = translate_single(t, constant->value);
        translate_in(t, name->home->kept);
        constant->held =
            BUILD(t, constant->name.at,
                  constant->is_parameter ? scan_parameter(t->builder, name->name, constant->type->dtype, value)
                                         : scan_named(value, name->name));
    }
}

/* Inputs become variables. Outputs are pushed, in order. */
static void declare_argument(translator *t, const syntax_field *argument, scan_role role)
{
    const syntax_type *type = argument->type;
    int rank = 0;
    for (t->declares_sizes = true; type->element; type = type->element) {
        const source *outer = translate_in(t, type->home->kept);
        translate_singles(t, type->extents);
        translate_in(t, outer);
        rank += type->extents.count;
    }
    t->declares_sizes = false;
    const scan_value *extents = translate_pop(t, rank);
    syntax_name name = argument->name;
    const char *spelling = name.symbol->name;
    if (names_is_blank(name.symbol) || type->fields.count)
        translate_fail(t, name.at, "an argument needs a name other than '_', and the type of a scalar or an array");
    if (role == SCAN_INPUT)
        names_bind(t, name, BUILD(t, name.at, scan_input(t->builder, spelling, type->dtype, rank, extents)));
    else
        translate_push(t, BUILD(t, name.at, scan_output(t->builder, spelling, type->dtype, rank, extents)));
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
    t->steps_left = t->tree->steps_left;
    keep_texts(t);
    define_constants(t);
    translate_in(t, t->tree->name.symbol->home->kept);
    vec_each (argument, t->tree->inputs)
        declare_argument(t, argument, SCAN_INPUT);
    vec_each (argument, t->tree->outputs)
        declare_argument(t, argument, SCAN_OUTPUT);
    translate_block(t, &t->tree->body);
    for (int i = 0; i < t->tree->outputs.count; i++)
        bind_output(t, t->tree->outputs.at[i].name, t->values.at[i]);
    translate_locate(t, t->tree->name.at);
}
