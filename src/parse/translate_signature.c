/* A program's arguments. One of a record type is an argument for each scalar or array in it. */
#include "parse/translate.h"

typedef struct declaring {
    place at;
    scan_role role;
    syntax_attributes attributes;
    int rank; /* so far: an array of records has its axes first in each field */
    scan_value extents[SCAN_MAX_RANK + 1];
} declaring;

static datum declare(translator *t, declaring d, const char *name, const syntax_type *type)
{
    for (; type->element; type = type->element) {
        const source *outer = translate_in(t, type->home->kept);
        t->declares_sizes = true;
        for (int i = 0; i < type->extents.count && d.rank <= SCAN_MAX_RANK; i++)
            d.extents[d.rank++] = translate_single(t, type->extents.at[i]);
        t->declares_sizes = false;
        translate_step(t);
        translate_in(t, outer);
    }
    if (!type->fields.count) {
        scan_value made =
            BUILD(t, d.at,
                  (d.role == SCAN_INPUT ? scan_input : scan_output)(t->builder, name, type->dtype, d.rank, d.extents));
        vec_each (each, d.attributes)
            BUILD(t, d.at, scan_attribute(made, each->name.symbol->name, each->value));
        return (datum){.value = made};
    }
    if (d.attributes.count)
        translate_fail(t, d.at, "'%s' is a record, so its attributes belong on its fields", name);
    if (--t->nesting_left < 0)
        source_exceed(t->file, d.at, LIMIT_NESTING);
    field *fields = NEW_ARRAY(t->memory, field, type->fields.count);
    for (int i = 0; i < type->fields.count; i++) {
        fields[i].name = type->fields.at[i].name.symbol->name;
        d.attributes = type->fields.at[i].attributes;
        fields[i].held = declare(t, d, field_path(t, name, fields[i].name), type->fields.at[i].type);
    }
    t->nesting_left++;
    return record_of(t, d.at, type->fields.count, fields);
}

static datum declare_argument(translator *t, const syntax_field *argument, scan_role role)
{
    if (names_is_blank(argument->name.symbol))
        translate_fail(t, argument->name.at, "an argument needs a name other than '_'");
    return declare(t, (declaring){argument->name.at, role, .attributes = argument->attributes},
                   argument->name.symbol->name, argument->type);
}

void translate_signature(translator *t)
{
    vec_each (input, t->tree->inputs)
        names_bind(t, input->name, declare_argument(t, input, SCAN_INPUT));
    vec_each (output, t->tree->outputs) {
        datum declared = declare_argument(t, output, SCAN_OUTPUT);
        output->name.symbol->output = COPY_ARRAY(t->memory, &declared, 1);
    }
}

static scan_value bind_leaf(leaf_walk *w, const char *path, scan_value output, scan_value value)
{
    (void)w, (void)path;
    scan_bind(output, value);
    return output;
}

void translate_outputs(translator *t)
{
    vec_each (output, t->tree->outputs) {
        const symbol *name = output->name.symbol;
        const variable *bound = names_find(t, name);
        if (!bound && name->lost_in)
            translate_fail(t, output->name.at, "the output '%s' is bound %s at line %d", name->name,
                           name->lost_in->kind == SYNTAX_IF ? "in only some branches of the 'if'"
                                                            : "only inside the loop",
                           name->lost_in->at.line);
        if (!bound)
            translate_fail(t, output->name.at, "the output '%s' is never bound", name->name);
        leaf_walk walk = {t, bound->at, arena_format(t->memory, "the output '%s'", name->name), bind_leaf,
                          .allows_more = name->is_input};
        record_walk(walk, name->name, *name->output, bound->held);
    }
}
