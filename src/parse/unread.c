/* Warnings about names, from the text alone, so that they cover the functions that nothing calls.
 *
 * Each binding is a vertex of a graph. Where paths meet, after a branch or at the head of a loop, one more vertex has
 * the bindings that may reach there as its sources. What is read makes its sources read too. */
#include "parse/translate.h"

#include "base/text.h"
#include "builder/calls.h"

#include <string.h>

typedef enum binding_role { BOUND, UPDATED, INPUT, ARGUMENT, UNREPORTED } binding_role;

typedef struct name_binding {
    syntax_name name;
    binding_role role;
    bool is_read, is_rebound;
    bool is_placeholder;      /* its value is a literal, or zeros */
    const char *advice;       /* for when nothing reads it */
    struct name_binding *old; /* what the name meant before */
    VEC(struct name_binding *) sources;
} binding;

typedef VEC(binding *) bindings;

typedef struct reader {
    arena *memory;
    scan_builder *builder;
    const module *text;
    bindings all, in_scope;
    int statement_depth; /* of the branches and loops that are statements */
    int64_t searches_left;
} reader;

enum { MOST_SEARCHED = 1000000 };

#define WARN(r, at, ...) builder_warn((r)->builder, (r)->text->kept, at, arena_format((r)->memory, __VA_ARGS__))

static void read_expression(reader *r, const syntax *node);
static void read_block(reader *r, const syntax_block *block);

static binding *bind_name(reader *r, syntax_name name, binding_role role, binding *source)
{
    binding *made = NEW(r->memory, binding);
    bool is_silent = *name.symbol->name == '_' || strchr(name.symbol->name, ' '); /* the grammar's own has a space */
    *made = (binding){name, is_silent ? UNREPORTED : role, .old = name.symbol->binding};
    if (source)
        vec_push(r->memory, made->sources, source);
    vec_push(r->memory, r->all, made);
    vec_push(r->memory, r->in_scope, made);
    return name.symbol->binding = made;
}

static void leave(reader *r, int scope)
{
    for (; r->in_scope.count > scope; r->in_scope.count--)
        vec_last(r->in_scope)->name.symbol->binding = vec_last(r->in_scope)->old;
}

/* A hint must not mislead, so it takes a name that differs in case or by one letter in four. */
static const char *nearest_name(reader *r, const symbol *wanted)
{
    suggestion nearest = {.wanted = wanted->name, .is_strict = true};
    for (int i = r->in_scope.count - 1; i >= 0 && --r->searches_left > 0; i--)
        if (r->in_scope.at[i]->name.symbol != wanted)
            suggestion_offer(&nearest, r->in_scope.at[i]->name.symbol->name);
    vec_each (known, r->text->symbols.all)
        if (r->searches_left-- > 0 && *known != wanted && ((*known)->constant || (*known)->is_output))
            suggestion_offer(&nearest, (*known)->name);
    return arena_string(r->memory, suggestion_phrase(&nearest));
}

static void read_name(reader *r, const syntax *node, bool may_be_unknown)
{
    symbol *name = node->name;
    if (name->binding)
        name->binding->is_read = true;
    else if (name->constant)
        name->constant->is_read = true;
    else if (!may_be_unknown && !name->module && strcmp(name->name, "pi") != 0)
        WARN(r, node->at, "unknown name '%s'%s", name->name, nearest_name(r, name));
}

static void read_list(reader *r, syntax_list nodes)
{
    vec_each (node, nodes)
        read_expression(r, *node);
}

static void read_subscripts(reader *r, const syntax *node)
{
    vec_each (each, node->subscripts) {
        read_expression(r, each->index);
        read_expression(r, each->lo);
        read_expression(r, each->hi);
        read_expression(r, each->step);
    }
}

static void read_range(reader *r, const syntax_generator *generator)
{
    read_expression(r, generator->lo);
    read_expression(r, generator->hi);
    read_list(r, generator->sources);
}

static void bind_generator(reader *r, const syntax_generator *generator)
{
    vec_each (name, generator->names)
        bind_name(r, *name, UNREPORTED, NULL);
}

static void read_loop(reader *r, const syntax_loop *loop)
{
    int scope = r->in_scope.count;
    read_expression(r, loop->start);
    vec_each (generator, loop->generators) {
        read_range(r, generator);
        bind_generator(r, generator);
    }
    read_expression(r, loop->where);
    read_block(r, &loop->body);
    leave(r, scope);
}

/* `heads` are the loop's states, which are in scope. */
static void read_pass(reader *r, const syntax_sweep *sweep, const syntax_block *block, bindings heads)
{
    int scope = r->in_scope.count;
    bind_generator(r, &sweep->generator);
    read_expression(r, sweep->condition);
    read_block(r, block);
    vec_each (head, heads) {
        binding *latest = (*head)->name.symbol->binding;
        (*head)->is_rebound |= latest != *head;
        vec_push(r->memory, (*head)->sources, latest);
        latest->is_read |= sweep->keyword == TOKEN_SCAN && !block->values.count;
    }
    leave(r, scope);
}

static void read_merge(reader *r, const syntax_merge *merge)
{
    int scope = r->in_scope.count, first_binding = r->all.count;
    bool gives_state = !merge->finals.count;
    bindings heads = {0};
    vec_each (sweep, merge->sweeps) {
        read_range(r, &sweep->generator);
        read_list(r, sweep->initials);
        vec_each (name, sweep->states)
            vec_push(r->memory, heads, bind_name(r, *name, UNREPORTED, NULL));
        vec_each (pass, sweep->passes)
            read_pass(r, sweep, &pass->block, heads);
        gives_state = gives_state && sweep->keyword != TOKEN_SCAN;
    }
    read_list(r, merge->finals);
    vec_each (head, heads) {
        (*head)->is_read |= gives_state;
        suggestion nearest = {.wanted = (*head)->name.symbol->name, .is_strict = true};
        for (int i = first_binding; !(*head)->is_rebound && i < r->all.count && --r->searches_left > 0; i++)
            if (r->all.at[i]->role == BOUND && r->all.at[i]->is_read && !r->all.at[i]->old)
                suggestion_offer(&nearest, r->all.at[i]->name.symbol->name);
        if (nearest.best && *nearest.wanted != '_')
            WARN(r, (*head)->name.at, "the state '%s' never changes, but the loop binds '%s'", nearest.wanted,
                 nearest.best);
    }
    leave(r, scope);
}

static void read_repeat(reader *r, const syntax_repeat *repeat)
{
    bindings heads = {0};
    read_range(r, &repeat->sweep.generator);
    vec_each (each, repeat->rebound)
        if (each->symbol->binding)
            vec_push(r->memory, heads,
                     bind_name(r, (syntax_name){each->symbol, each->at}, UNREPORTED, each->symbol->binding));
    int scope = r->in_scope.count;
    bind_name(r, (syntax_name){repeat->has_left, repeat->sweep.at}, UNREPORTED, NULL);
    r->statement_depth++;
    read_pass(r, &repeat->sweep, &repeat->sweep.passes.at[0].block, heads);
    r->statement_depth--;
    leave(r, scope);
}

static void read_branch(reader *r, const syntax_branch *branch)
{
    bindings *ends = NEW_ARRAY(r->memory, bindings, branch->rebound.count);
    r->statement_depth += branch->is_statement;
    vec_each (arm, branch->arms) {
        int scope = r->in_scope.count;
        read_expression(r, arm->condition);
        read_block(r, &arm->block);
        for (int i = 0; i < branch->rebound.count; i++)
            if (branch->rebound.at[i].symbol->binding)
                vec_push(r->memory, ends[i], branch->rebound.at[i].symbol->binding);
        leave(r, scope);
    }
    r->statement_depth -= branch->is_statement;
    for (int i = 0; i < branch->rebound.count; i++) {
        if (ends[i].count < branch->arms.count)
            continue;
        binding *joined =
            bind_name(r, (syntax_name){branch->rebound.at[i].symbol, branch->rebound.at[i].at}, UNREPORTED, NULL);
        vec_each (end, ends[i])
            vec_push(r->memory, joined->sources, *end);
    }
}

static void read_expression(reader *r, const syntax *node)
{
    if (!node)
        return;
    if (node->kind != SYNTAX_CALL)
        read_expression(r, node->operand);
    switch (node->kind) {
    case SYNTAX_NAME: read_name(r, node, false); break;
    case SYNTAX_CALL:
        if (!node->name->function && !node->name->type && !translate_is_built_in(node->name->name))
            WARN(r, node->at, "%s", translate_unknown_function(r->memory, node->name));
        read_list(r, node->items);
        break;
    case SYNTAX_ASSERT:
    case SYNTAX_PRINT:
    case SYNTAX_ARRAY: read_list(r, node->items); break;
    case SYNTAX_RECORD:
        vec_each (entry, node->entries)
            read_expression(r, entry->value);
        break;
    case SYNTAX_POWER:
    case SYNTAX_CHAIN:
        vec_each (link, node->links)
            read_expression(r, link->operand);
        break;
    case SYNTAX_INDEX: read_subscripts(r, node); break;
    case SYNTAX_IF: read_branch(r, node->branch); break;
    case SYNTAX_MAP:
    case SYNTAX_REDUCE:
    case SYNTAX_SCATTER: read_loop(r, node->loop); break;
    case SYNTAX_MERGE: read_merge(r, node->merge); break;
    case SYNTAX_REPEAT: read_repeat(r, node->repeat); break;
    default: break;
    }
}

static bool is_placeholder(const syntax *value)
{
    if (value->kind == SYNTAX_CALL)
        return strcmp(value->name->name, "zeros") == 0 ||
               (value->name->type && value->items.count == 1 && is_placeholder(value->items.at[0]));
    return value->kind <= SYNTAX_BOOL;
}

static void read_binding(reader *r, const syntax_statement *statement)
{
    read_list(r, statement->values);
    for (int i = 0; i < statement->targets.count; i++) {
        const syntax *whole = statement->targets.at[i], *target = whole;
        for (; target->kind != SYNTAX_NAME; target = target->operand)
            if (target->kind == SYNTAX_INDEX)
                read_subscripts(r, target);
        symbol *name = target->name;
        binding *old = name->binding;
        const syntax *value = statement->values.count == statement->targets.count ? statement->values.at[i] : NULL;
        bool updates = statement->compound || target != whole;
        if (old && !updates && value && value->kind == SYNTAX_NAME && value->name == name && old->role == INPUT)
            continue;
        binding *made = bind_name(r, (syntax_name){name, target->at}, updates ? UPDATED : BOUND, updates ? old : NULL);
        made->is_placeholder = !updates && value && is_placeholder(value);
        if (!old && name->constant && r->statement_depth)
            made->advice = "; it is a new variable, which ends with these braces and leaves the constant as it is";
    }
}

static void read_block(reader *r, const syntax_block *block)
{
    vec_each (statement, block->statements) {
        if (statement->targets.count)
            read_binding(r, statement);
        else
            read_list(r, statement->values);
    }
    read_list(r, block->values);
    const syntax *last = block->values.count ? block->values.at[0] : NULL;
    while (last && last->kind == SYNTAX_CHAIN)
        last = last->operand;
    if (last && last->kind == SYNTAX_UNARY && last->op == SCAN_OP_NEG && block->statements.count && r->in_scope.count)
        vec_last(r->in_scope)->advice =
            "; the '-' that follows starts a new statement, so put it at the end of this line";
}

/* The names in an extent are the program's, whichever text the type is in. */
static void read_extent(reader *r, const syntax *node, module *own)
{
    if (node && node->kind == SYNTAX_NAME) {
        symbol *name = node->name->constant ? node->name
                                            : symbols_place(&own->symbols, node->name->name, strlen(node->name->name));
        read_name(r, &(syntax){.name = name}, true);
        if (!name->binding && !name->constant)
            bind_name(r, (syntax_name){name, node->at}, UNREPORTED, NULL);
    } else if (node && node->kind <= SYNTAX_FIELD) {
        read_extent(r, node->kind == SYNTAX_CALL ? NULL : node->operand, own);
        for (int i = 0; (node->kind == SYNTAX_CALL || node->kind == SYNTAX_ARRAY) && i < node->items.count; i++)
            read_extent(r, node->items.at[i], own);
        for (int i = 0; (node->kind == SYNTAX_CHAIN || node->kind == SYNTAX_POWER) && i < node->links.count; i++)
            read_extent(r, node->links.at[i].operand, own);
    } else {
        read_expression(r, node);
    }
}

static void read_type(reader *r, const syntax_type *type, module *own)
{
    for (; type->element; type = type->element)
        vec_each (extent, type->extents)
            read_extent(r, *extent, own);
    vec_each (each, type->fields)
        read_type(r, each->type, own);
}

static void report(reader *r, binding *unread)
{
    const symbol *name = unread->name.symbol;
    if (unread->role == INPUT || unread->role == ARGUMENT) {
        WARN(r, unread->name.at, "nothing reads the %s '%s'; if that is meant, call it '_%s'",
             unread->role == INPUT ? "input" : "argument", name->name, name->name);
        return;
    }
    /* The names that were in scope there are those that came before it. */
    r->in_scope.count = 0;
    for (binding **each = r->all.at; *each != unread && --r->searches_left > 0; each++)
        vec_push(r->memory, r->in_scope, *each);
    const char *advice = unread->advice ? unread->advice : unread->old ? "" : nearest_name(r, name);
    r->in_scope.count = 0;
    WARN(r, unread->name.at, "nothing reads %s'%s'%s", unread->old || unread->is_rebound ? "this value of " : "",
         name->name, advice);
}

/* Ends a function, a constant or the program. */
static void report_unread(reader *r)
{
    leave(r, 0);
    bindings pending = {0};
    vec_each (each, r->all) {
        if ((*each)->is_read)
            vec_push(r->memory, pending, *each);
        if ((*each)->old)
            (*each)->old->is_rebound = true;
    }
    while (pending.count) {
        const binding *read = pending.at[--pending.count];
        vec_each (source, read->sources)
            if (!(*source)->is_read && ((*source)->is_read = true))
                vec_push(r->memory, pending, *source);
    }
    /* A first value that is always replaced is a habit from Fortran, and one warning serves a chain of updates. */
    table reported = {.memory = r->memory};
    vec_each (each, r->all) {
        binding *b = *each;
        bool is_habit = b->is_placeholder && b->is_rebound;
        if (!b->is_read && b->role != UNREPORTED && !is_habit &&
            (table_add(&reported, &b->name.symbol, sizeof b->name.symbol) || b->role != UPDATED))
            report(r, b);
    }
    r->all.count = 0;
}

static void read_function(reader *r, const declaration *function)
{
    vec_each (parameter, function->parameters)
        bind_name(r, *parameter, ARGUMENT, NULL);
    int scope = r->in_scope.count;
    read_block(r, &function->body);
    leave(r, scope);
    if (!function->rule)
        return;
    vec_each (name, function->rule->perturbations)
        bind_name(r, *name, UNREPORTED, NULL);
    vec_each (name, function->rule->results)
        bind_name(r, *name, BOUND, NULL);
    read_block(r, &function->rule->body);
}

static void read_program(reader *r, const syntax_file *tree)
{
    module *own = tree->modules->all.at[0];
    vec_each (input, tree->inputs)
        bind_name(r, input->name, INPUT, NULL)->is_read = input->name.symbol->is_output;
    vec_each (input, tree->inputs)
        read_type(r, input->type, own);
    vec_each (output, tree->outputs)
        read_type(r, output->type, own);
    read_block(r, &tree->body);
    vec_each (output, tree->outputs) {
        binding *last = output->name.symbol->binding;
        last->is_read = true;
        if (last->role == INPUT)
            WARN(r, output->name.at, "'%s' is updated in place, but nothing changes it", output->name.symbol->name);
    }
    report_unread(r);
}

void warn_of_unread_names(const translator *t)
{
    reader *r = &(reader){t->memory, t->builder, .searches_left = MOST_SEARCHED};
    vec_each (text, t->tree->modules->all) {
        r->text = *text;
        for (int i = 0; i < r->text->symbols.all.count; i++) {
            const symbol *name = r->text->symbols.all.at[i];
            if (name->constant && name->constant->name.symbol == name && !name->constant->define)
                read_expression(r, name->constant->value);
            if (name->function && name->function->name.symbol == name)
                read_function(r, name->function);
            report_unread(r);
        }
    }
    r->text = t->tree->modules->all.at[0];
    if (!t->tree->is_module)
        read_program(r, t->tree);
    vec_each (each, t->tree->constants) {
        const syntax_name *name = &(*each)->name;
        if ((*each)->is_parameter && !(*each)->is_read && !t->tree->is_module && name->symbol->home == r->text &&
            *name->symbol->name != '_')
            WARN(r, name->at, "nothing reads the parameter '%s'", name->symbol->name);
    }
}
