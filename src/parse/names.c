/* Variables and their scopes. Each symbol leads straight to its newest variable, so no look-up searches. */
#include "parse/translate.h"

#include "base/text.h"

#include <string.h>

name_scope names_enter(translator *t, scope_kind kind)
{
    name_scope outer = t->scope;
    t->scope.first_own = t->variables.count;
    if (kind != SCOPE_OF_STATEMENT_IF)
        t->scope.first_writable = t->variables.count;
    if (kind == SCOPE_OF_FUNCTION)
        t->scope.first_visible = t->variables.count;
    return outer;
}

void names_leave(translator *t, name_scope outer)
{
    for (; t->variables.count > t->scope.first_own; t->variables.count--)
        vec_last(t->variables).name->variable = vec_last(t->variables).hidden;
    t->scope = outer;
}

bool names_is_blank(const symbol *name)
{
    return strcmp(name->name, "_") == 0;
}

scan_value names_find(const translator *t, const symbol *name)
{
    return name->variable > t->scope.first_visible ? t->variables.at[name->variable - 1].value : NULL;
}

static void add_variable(translator *t, syntax_name name, scan_value value)
{
    translate_step(t);
    if (names_is_blank(name.symbol))
        return;
    translate_checked(t, scan_named(value, name.symbol->name));
    vec_push(t->memory, t->variables, (variable){name.symbol, value, name.at, name.symbol->variable});
    name.symbol->variable = t->variables.count;
}

void names_declare(translator *t, syntax_name name, scan_value value)
{
    if (name.symbol->variable > t->scope.first_own)
        translate_fail(t, name.at, "'%s' is declared twice", name.symbol->name);
    add_variable(t, name, value);
}

void names_bind(translator *t, syntax_name name, scan_value value)
{
    if (names_find(t, name.symbol) && name.symbol->variable <= t->scope.first_writable)
        translate_fail(
            t, name.at,
            "'%s' belongs outside these braces, so its new value would be lost; make it the state of a loop, "
            "or use another name",
            name.symbol->name);
    add_variable(t, name, value);
}

static _Noreturn void refuse_unknown(const translator *t, syntax_name name)
{
    const symbol *unknown = name.symbol;
    if (names_is_blank(unknown))
        translate_fail(t, name.at, "'_' keeps no value, so it cannot be read");
    if (unknown->constant)
        translate_fail(t, name.at, "the constant '%s' is used before it is defined", unknown->name);
    if (unknown->module)
        translate_fail(t, name.at, "'%s' is a module; put a dot and one of its names after it", unknown->name);
    if (unknown->variable)
        translate_fail(t, name.at, "unknown name '%s'; a function sees only its parameters and the constants",
                       unknown->name);
    if (unknown->lost_at_line)
        translate_fail(t, name.at, "unknown name '%s'; only some branches of the 'if' at line %d bind it",
                       unknown->name, unknown->lost_at_line);
    if (unknown->is_output && !t->call)
        translate_fail(t, name.at, "the output '%s' is read before it is bound; list it as an input to update it",
                       unknown->name);
    suggestion nearest = {.wanted = unknown->name};
    for (int i = t->variables.count - 1; i >= t->scope.first_visible; i--)
        suggestion_offer(&nearest, t->variables.at[i].name->name);
    vec_each (known, unknown->home->symbols.all)
        if ((*known)->constant || (*known)->module)
            suggestion_offer(&nearest, (*known)->name);
    translate_fail(t, name.at, "unknown name '%s'%s", unknown->name, suggestion_phrase(&nearest));
}

scan_value names_read(translator *t, syntax_name name)
{
    symbol *wanted = name.symbol;
    bool in_signature = t->declares_sizes && !t->call && !names_is_blank(wanted);
    /* The sizes in a module's type are the program's. */
    if (in_signature && !wanted->constant)
        name.symbol = wanted = symbols_place(&t->tree->name.symbol->home->symbols, wanted->name, strlen(wanted->name));
    /* A size may turn out to be an input that is declared later. All extents keep to the size, so that they match. */
    if (in_signature && wanted->size_value)
        return wanted->size_value;
    scan_value value = names_find(t, wanted);
    if (value)
        return value;
    if (in_signature && (wanted->is_input || !wanted->constant)) {
        wanted->size_value = BUILD(t, name.at, scan_size(t->builder, wanted->name));
        add_variable(t, name, wanted->size_value);
        return wanted->size_value;
    }
    if (!wanted->constant || !wanted->constant->held)
        refuse_unknown(t, name);
    return wanted->constant->held;
}

scan_value names_read_qualified(translator *t, const syntax *field)
{
    const symbol *prefix = field->operand->name;
    if (field->operand->kind != SYNTAX_NAME || !prefix->module || names_find(t, prefix))
        return NULL;
    symbol *wanted = symbols_place(&prefix->module->symbols, field->name->name, strlen(field->name->name));
    if (!wanted->constant)
        translate_fail(t, field->at, "the module '%s' has no constant '%s'%s", prefix->name, wanted->name,
                       symbols_suggest(prefix->module, DECLARED_CONSTANT, wanted->name));
    if (!wanted->constant->held)
        refuse_unknown(t, (syntax_name){wanted, field->at});
    return wanted->constant->held;
}
