/* Variables and their scopes. Each symbol leads straight to its newest variable, so no look-up searches. */
#include "parse/translate.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

name_scope names_enter(translator *t, scope_kind kind)
{
    name_scope outer = t->scope;
    t->scope.first_own = t->variables.count;
    if (kind != SCOPE_OF_STATEMENT)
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

const variable *names_find(const translator *t, const symbol *name)
{
    return name->variable > t->scope.first_visible ? &t->variables.at[name->variable - 1] : NULL;
}

static void add_variable(translator *t, syntax_name name, datum given)
{
    translate_step(t);
    if (names_is_blank(name.symbol))
        return;
    datum named = record_named(t, name.symbol->name, given);
    vec_push(t->memory, t->variables, (variable){name.symbol, named, name.at, name.symbol->variable});
    name.symbol->variable = t->variables.count;
}

void names_declare(translator *t, syntax_name name, datum given)
{
    if (name.symbol->variable > t->scope.first_own)
        translate_fail(t, name.at, "'%s' is declared twice", name.symbol->name);
    add_variable(t, name, given);
}

void names_require_writable(const translator *t, syntax_name name)
{
    if (names_find(t, name.symbol) && name.symbol->variable <= t->scope.first_writable)
        translate_fail(
            t, name.at,
            "'%s' belongs outside these braces, so its new value would be lost; make it the state of a loop, "
            "or use another name",
            name.symbol->name);
}

void names_bind(translator *t, syntax_name name, datum given)
{
    names_require_writable(t, name);
    add_variable(t, name, given);
}

void names_refuse_unbound(const translator *t, syntax_name name)
{
    translate_fail(
        t, name.at,
        "the output '%s' is read before it is bound; start it as zeros(n), or list it as an input to update it",
        name.symbol->name);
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
    if (unknown->is_output && !t->call && !unknown->lost_in)
        names_refuse_unbound(t, name);
    if (unknown->lost_in && unknown->lost_in->kind == SYNTAX_IF)
        translate_fail(t, name.at, "unknown name '%s'; only some branches of the 'if' at line %d bind it",
                       unknown->name, unknown->lost_in->at.line);
    if (unknown->lost_in)
        translate_fail(t, name.at,
                       "unknown name '%s'; it ends with the loop at line %d, unless it is bound before that",
                       unknown->name, unknown->lost_in->at.line);
    suggestion nearest = {.wanted = unknown->name};
    for (int i = t->variables.count - 1; i >= t->scope.first_visible; i--)
        suggestion_offer(&nearest, t->variables.at[i].name->name);
    vec_each (known, unknown->home->symbols.all)
        if ((*known)->constant || (*known)->module)
            suggestion_offer(&nearest, (*known)->name);
    const char *advice = spelling_advice_for(AS_NAME, unknown->name);
    translate_fail(t, name.at, "unknown name '%s'%s", unknown->name, *advice ? advice : suggestion_phrase(&nearest));
}

datum names_read(translator *t, syntax_name name)
{
    symbol *wanted = name.symbol;
    bool in_signature = t->declares_sizes && !t->call && !names_is_blank(wanted);
    /* The sizes in a module's type are the program's. */
    if (in_signature && !wanted->constant)
        name.symbol = wanted = symbols_place(&t->tree->name.symbol->home->symbols, wanted->name, strlen(wanted->name));
    /* A size may turn out to be an input that is declared later. All extents keep to the size, so that they match. */
    if (in_signature && wanted->size_value)
        return (datum){.value = wanted->size_value};
    const variable *found = names_find(t, wanted);
    if (found)
        return found->held;
    if (in_signature && (wanted->is_input || !wanted->constant)) {
        wanted->size_value = BUILD(t, name.at, scan_size(t->builder, wanted->name));
        add_variable(t, name, (datum){.value = wanted->size_value});
        return (datum){.value = wanted->size_value};
    }
    if (strcmp(wanted->name, "pi") == 0 && !wanted->constant && (t->call || !(wanted->is_output || wanted->lost_in)))
        return (datum){.value = BUILD(t, name.at, scan_float(t->builder, M_PI))};
    if (!wanted->constant || !wanted->constant->held)
        refuse_unknown(t, name);
    return *wanted->constant->held;
}

static scan_value no_value(leaf_walk *w, const char *path, scan_value like, scan_value same)
{
    (void)w, (void)path, (void)like, (void)same;
    return NULL;
}

datum names_read_to_change(translator *t, syntax_name name)
{
    const datum *output = t->call || names_find(t, name.symbol) ? NULL : name.symbol->output;
    if (output && output->record)
        return record_walk((leaf_walk){t, name.at, .visit = no_value}, NULL, *output, *output);
    return names_read(t, name);
}

const datum *names_read_qualified(translator *t, const syntax *dotted)
{
    const symbol *prefix = dotted->operand->name;
    if (dotted->operand->kind != SYNTAX_NAME || !prefix->module || names_find(t, prefix))
        return NULL;
    symbol *wanted = symbols_place(&prefix->module->symbols, dotted->name->name, strlen(dotted->name->name));
    if (!wanted->constant)
        translate_fail(t, dotted->at, "the module '%s' has no constant '%s'%s", prefix->name, wanted->name,
                       symbols_suggest(prefix->module, DECLARED_CONSTANT, wanted->name));
    if (!wanted->constant->held)
        refuse_unknown(t, (syntax_name){wanted, dotted->at});
    return wanted->constant->held;
}
