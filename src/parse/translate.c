/* The translator's bookkeeping, and a program's texts and constants. */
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

void translate_push(translator *t, datum pushed)
{
    vec_push(t->memory, t->values, pushed);
}

const datum *translate_pop(translator *t, int count)
{
    t->values.count -= count;
    return count ? &t->values.at[t->values.count] : NULL;
}

static scan_value yield_leaf(leaf_walk *w, const char *path, scan_value like, scan_value given)
{
    (void)path;
    if (!((const yields *)w->context)->is_implied)
        scan_yield(w->t->builder, given);
    return like;
}

void translate_yield(translator *t, place at, yields *all, int count)
{
    const datum *values = translate_pop(t, count);
    if (!all->first && count)
        *all = (yields){all->what, count, COPY_ARRAY(t->memory, values, count), all->is_implied};
    for (int i = 0; i < count; i++)
        record_walk((leaf_walk){t, at, all->what, .visit = yield_leaf, .context = all}, NULL, all->first[i], values[i]);
}

/* The context counts the results that are taken. */
static scan_value result_leaf(leaf_walk *w, const char *path, scan_value like, scan_value same)
{
    (void)path, (void)like, (void)same;
    int which = (*(int *)w->context)++;
    return which ? scan_result(*w->operands, which) : *w->operands;
}

void translate_end(translator *t, place at, const yields *all)
{
    scan_value first = BUILD(t, at, scan_end(t->builder));
    leaf_walk walk = {t, at, .visit = result_leaf, .operands = &first, .context = &(int){0}};
    for (int i = 0; i < all->count; i++)
        translate_push(t, record_walk(walk, NULL, all->first[i], all->first[i]));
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
        datum held = translate_one(t, constant->value);
        translate_in(t, name->home->kept);
        if (constant->is_parameter) {
            scan_value given = record_plain(t, constant->name.at, held);
            held.value =
                BUILD(t, constant->name.at, scan_parameter(t->builder, name->name, constant->type->dtype, given));
        }
        held = record_named(t, name->name, held);
        constant->held = COPY_ARRAY(t->memory, &held, 1);
    }
}

void translate_program(void *context)
{
    translator *t = context;
    t->nesting_left = t->nesting_limit = limit_value(LIMIT_NESTING);
    t->steps_left = t->tree->steps_left;
    keep_texts(t);
    define_constants(t);
    translate_in(t, t->tree->name.symbol->home->kept);
    translate_signature(t);
    translate_block(t, &t->tree->body);
    translate_outputs(t);
    warn_of_unread_names(t);
    translate_locate(t, t->tree->name.at);
}
