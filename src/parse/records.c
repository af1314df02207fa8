/* Records exist only here: the builder sees each of their scalars and arrays as a value of its own. */
#include "parse/translate.h"

#include "base/text.h"

#include <string.h>

datum record_of(translator *t, place at, int count, const field *fields)
{
    record *made = NEW(t->memory, record);
    *made = (record){count, 1, COPY_ARRAY(t->memory, fields, count)};
    for (int i = 0; i < count; i++) {
        translate_step(t);
        if (fields[i].held.record && fields[i].held.record->depth >= made->depth)
            made->depth = fields[i].held.record->depth + 1;
    }
    if (made->depth > t->nesting_limit)
        source_exceed(t->file, at, LIMIT_NESTING);
    return (datum){.record = made};
}

const char *field_path(translator *t, const char *outer, const char *name)
{
    return outer ? arena_format(t->memory, "%s.%s", outer, name) : name;
}

/* Looks first where a record of the same order has it. -1 if it is not there. */
static int find_field(translator *t, const record *in, const char *name, int guess)
{
    for (int i = 0; i < in->count; i++) {
        if (i % STEPS_FOR_A_NODE == 1)
            translate_step(t);
        if (strcmp(in->fields[(guess + i) % in->count].name, name) == 0)
            return (guess + i) % in->count;
    }
    return -1;
}

static const char *suggest_field(const record *in, const char *wanted)
{
    suggestion nearest = {.wanted = wanted};
    for (int i = 0; i < in->count; i++)
        suggestion_offer(&nearest, in->fields[i].name);
    return suggestion_phrase(&nearest);
}

static const char *list_fields(translator *t, const record *of)
{
    enum { MOST_LISTED = 12 };
    text out = {.memory = t->memory};
    for (int i = 0; i < of->count && i <= MOST_LISTED; i++)
        text_printf(&out, "%s%s", i ? ", " : "", i < MOST_LISTED ? of->fields[i].name : "...");
    return text_string(&out);
}

int record_field_number(translator *t, place at, datum of, const char *name)
{
    if (!of.record) {
        const char *advice = spelling_advice_for(AS_FIELD, arena_format(t->memory, ".%s.", name));
        translate_fail(t, at, "this is no record, so it has no field '%s'%s", name,
                       *advice ? advice : spelling_advice_for(AS_FIELD, name));
    }
    int number = find_field(t, of.record, name, 0);
    if (number >= 0)
        return number;
    const char *hint = suggest_field(of.record, name);
    translate_fail(t, at, "this record has no field '%s'%s", name,
                   *hint ? hint : arena_format(t->memory, "; its fields are %s", list_fields(t, of.record)));
}

datum record_with(translator *t, place at, datum of, int number, datum changed)
{
    field *fields = COPY_ARRAY(t->memory, of.record->fields, of.record->count);
    fields[number].held = changed;
    return record_of(t, at, of.record->count, fields);
}

scan_value record_plain(translator *t, place at, datum given)
{
    if (given.record)
        translate_fail(t, at, "a scalar or an array is needed here, but this is a record; its fields are %s",
                       list_fields(t, given.record));
    return given.value;
}

static _Noreturn void refuse_mismatch(const leaf_walk *w, const char *path, const record *lacking, const char *name)
{
    translate_fail(w->t, w->at, "%s mixes records with different fields: only one has '%s'%s", w->what,
                   field_path(w->t, path, name), suggest_field(lacking, name));
}

static datum walk_leaves(leaf_walk *w, const char *path, datum like, datum given)
{
    translator *t = w->t;
    translate_step(t);
    if (!like.record != !given.record)
        translate_fail(t, w->at, "%s mixes a record and a value that is none%s", w->what,
                       path ? arena_format(t->memory, ", in '%s'", path) : "");
    if (!like.record && !like.value != !given.value)
        translate_fail(t, w->at, "%s needs '%s' to be bound first", w->what, path);
    if (!like.record)
        return like.value ? (datum){.value = BUILD(t, w->at, w->visit(w, path, like.value, given.value))} : like;
    const record *ours = like.record, *theirs = given.record;
    field *fields = COPY_ARRAY(t->memory, ours->fields, ours->count);
    for (int i = 0; i < ours->count; i++) {
        int number = find_field(t, theirs, fields[i].name, i);
        if (number < 0)
            refuse_mismatch(w, path, theirs, fields[i].name);
        fields[i].held =
            walk_leaves(w, field_path(t, path, fields[i].name), fields[i].held, theirs->fields[number].held);
    }
    for (int i = 0; theirs->count > ours->count && !w->allows_more; i++)
        if (find_field(t, ours, theirs->fields[i].name, i) < 0)
            refuse_mismatch(w, path, ours, theirs->fields[i].name);
    return (datum){.record = COPY_ARRAY(t->memory, (&(record){ours->count, ours->depth, fields}), 1)};
}

datum record_walk(leaf_walk walk, const char *name, datum like, datum given)
{
    return walk_leaves(&walk, name, like, given);
}

datum record_named(translator *t, const char *name, datum given)
{
    if (given.is_named)
        return given;
    translate_step(t);
    if (given.value)
        translate_checked(t, scan_named(given.value, name));
    if (given.record) {
        record *copy = COPY_ARRAY(t->memory, given.record, 1);
        field *fields = COPY_ARRAY(t->memory, copy->fields, copy->count);
        for (int i = 0; i < copy->count; i++)
            if (!fields[i].held.is_named)
                fields[i].held = record_named(t, field_path(t, name, fields[i].name), fields[i].held);
        copy->fields = fields;
        given.record = copy;
    }
    given.is_named = true;
    return given;
}

static scan_value index_leaf(leaf_walk *w, const char *path, scan_value array, scan_value same)
{
    (void)path, (void)same;
    return scan_index(array, w->count, w->operands);
}

datum record_indexed(translator *t, place at, datum of, int count, const scan_value *indices)
{
    return record_walk((leaf_walk){t, at, .visit = index_leaf, .count = count, .operands = indices}, NULL, of, of);
}

static scan_value zip_leaf(leaf_walk *w, const char *path, scan_value array, scan_value same)
{
    (void)path, (void)same;
    scan_range *range = w->context, own = scan_axis(array, 0);
    *range = range->lo ? scan_zip(*range, own) : own;
    return array;
}

void record_zip(translator *t, place at, datum of, scan_range *range)
{
    record_walk((leaf_walk){t, at, .visit = zip_leaf, .context = range}, NULL, of, of);
}
