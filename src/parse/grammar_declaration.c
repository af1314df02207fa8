/* The declarations of a text, its imports, and the defines that replace constants. */
#include "base/limit.h"
#include "base/text.h"
#include "parse/grammar.h"

#include <string.h>

static const char *const kind_names[DECLARATION_KINDS] = {"a constant", "a function", "a type"};

static void read_text(grammar *outer, module *text);

static void refuse_second(const grammar *g, syntax_name name, bool is_taken, const char *as)
{
    if (is_taken)
        source_fail(g->file, name.at, SCAN_ERROR_TYPE, "'%s' is already %s", name.symbol->name, as);
}

static const char *where_declared(const grammar *g, const declaration *known)
{
    return arena_format(g->memory, "%s:%d", known->name.symbol->home->file.name, known->name.at.line);
}

static void declare(grammar *g, declaration_kind kind, declaration *fresh)
{
    symbol *name = fresh->name.symbol;
    const declaration *known = name->declared[kind];
    refuse_second(g, fresh->name, kind == DECLARED_CONSTANT && name->module, "the name of a module");
    if (known && known->name.symbol && known->name.symbol != name)
        refuse_second(g, fresh->name, true,
                      arena_format(g->memory, "%s, imported from %s", kind_names[kind], where_declared(g, known)));
    refuse_second(g, fresh->name, known, known && known->is_parameter ? "a parameter" : kind_names[kind]);
    name->declared[kind] = fresh;
}

static declaration *begin_declaration(grammar *g, const char *wanted)
{
    declaration *fresh = NEW(g->memory, declaration);
    fresh->name = grammar_name(g, wanted);
    return fresh;
}

/* `a, b: type`, as often as the brackets hold it. */
static syntax_fields typed_names(grammar *g, const char *wanted);

static const syntax_type *named_type(grammar *g)
{
    syntax_name name = grammar_qualified_name(g, "an element type");
    if (name.symbol->type)
        return name.symbol->type->type;
    const char *hint = spelling_advice_for(AS_NAME, name.symbol->name);
    hint = *hint ? hint : symbols_suggest(name.symbol->home, DECLARED_TYPE, name.symbol->name);
    source_fail(g->file, name.at, SCAN_ERROR_TYPE, "unknown type '%s'%s", name.symbol->name,
                *hint ? hint : "; the element types are bool, i32, i64, f32 and f64");
}

static const syntax_type *record_type(grammar *g)
{
    syntax_type *type = NEW(g->memory, syntax_type);
    place at = g->next.at;
    grammar_descend(g);
    type->fields = typed_names(g, "a field's name");
    grammar_ascend(g);
    if (!type->fields.count)
        grammar_fail(g, at, "a record needs at least one field");
    table seen = {.memory = g->memory};
    vec_each (field, type->fields)
        refuse_second(g, field->name, !table_add(&seen, field->name.symbol->name, strlen(field->name.symbol->name)),
                      "a field");
    return type;
}

static const syntax_type *any_type(grammar *g)
{
    const syntax_type *element = g->next.kind == TOKEN_OPEN_PAREN ? record_type(g) : named_type(g);
    if (!grammar_continues_with(g, TOKEN_OPEN_BRACKET))
        return element;
    syntax_type *array = NEW(g->memory, syntax_type);
    *array = (syntax_type){.element = element, .extents = grammar_bracketed_list(g, TOKEN_OPEN_BRACKET), g->text};
    return array;
}

/* `with (units = "K")`, if it follows. */
static syntax_attributes attributes(grammar *g)
{
    syntax_attributes list = {0};
    if (!grammar_accept(g, TOKEN_WITH))
        return list;
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    while (grammar_more_items(g, open, list.count)) {
        syntax_name name = grammar_name(g, "an attribute's name");
        if (!grammar_accept(g, TOKEN_ASSIGN) || g->next.kind != TOKEN_TEXT)
            grammar_unexpected(g, "text in double quotes, as in 'units = \"K\"'");
        vec_push(g->memory, list, (syntax_attribute){name, grammar_take(g).text});
    }
    return list;
}

static syntax_fields typed_names(grammar *g, const char *wanted)
{
    syntax_fields fields = {0};
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    while (grammar_more_items(g, open, fields.count)) {
        syntax_names names = grammar_names(g, wanted);
        if (!grammar_accept(g, TOKEN_COLON))
            grammar_unexpected(g, "':' and a type");
        const syntax_type *type = any_type(g);
        syntax_attributes described = attributes(g);
        vec_each (name, names)
            vec_push(g->memory, fields, (syntax_field){*name, type, described});
    }
    return fields;
}

static text_span *begin_span(grammar *g)
{
    text_span *span = NEW(g->memory, text_span);
    span->start = g->next.start;
    vec_push(g->memory, g->text->spans, span);
    return span;
}

static void constant_declaration(grammar *g, bool is_parameter)
{
    declaration *constant = begin_declaration(g, is_parameter ? "the parameter's name" : "the constant's name");
    constant->is_parameter = is_parameter;
    declare(g, DECLARED_CONSTANT, constant);
    if (is_parameter && !grammar_accept(g, TOKEN_COLON))
        grammar_unexpected(g, "':' and a type, as in 'param rate: f64 = 1e-3'");
    place at = g->next.at;
    if (is_parameter && !syntax_is_scalar(constant->type = any_type(g)))
        source_fail(g->file, at, SCAN_ERROR_TYPE, "a parameter is a scalar; make an array an input or a constant");
    if (!grammar_accept(g, TOKEN_ASSIGN))
        grammar_unexpected(g, is_parameter ? "'=' and the parameter's default" : "'='");
    constant->span = begin_span(g);
    constant->value = grammar_expression(g);
    constant->span->end = g->taken_end;
    vec_push(g->memory, g->tree->constants, constant);
}

static void type_declaration(grammar *g)
{
    declaration *type = begin_declaration(g, "the type's name");
    grammar_expect(g, TOKEN_ASSIGN);
    type->type = any_type(g);
    declare(g, DECLARED_TYPE, type);
}

static const syntax_rule *tangent_rule(grammar *g, const declaration *function)
{
    syntax_rule *rule = NEW(g->memory, syntax_rule);
    rule->at = grammar_take(g).at;
    if (g->next.kind == TOKEN_OPEN_PAREN)
        for (bracket open = grammar_open(g, TOKEN_OPEN_PAREN); grammar_more_items(g, open, rule->results.count);)
            vec_push(g->memory, rule->results, grammar_name(g, "a name for the function's value"));
    vec_each (parameter, function->parameters) {
        const char *name = arena_format(g->memory, "%s_tl", parameter->symbol->name);
        syntax_name fresh = {symbols_place(&g->text->symbols, name, strlen(name)), rule->at};
        vec_each (other, function->parameters)
            refuse_second(g, fresh, other->symbol == fresh.symbol, "an argument, so the rule cannot have that name");
        vec_push(g->memory, rule->perturbations, fresh);
    }
    rule->body = grammar_block(g, BLOCK_OF_VALUE);
    return rule;
}

static void function_declaration(grammar *g)
{
    declaration *function = begin_declaration(g, "the function's name");
    declare(g, DECLARED_FUNCTION, function);
    bracket open = grammar_open(g, TOKEN_OPEN_PAREN);
    while (grammar_more_items(g, open, function->parameters.count))
        vec_push(g->memory, function->parameters, grammar_name(g, "a parameter's name"));
    function->body = grammar_block(g, BLOCK_OF_VALUE);
    if (grammar_is_word(g->next, "tangent"))
        function->rule = tangent_rule(g, function);
}

static void import_names(grammar *g, place at, const module *from)
{
    vec_each (theirs, from->symbols.all) {
        if (--g->tree->steps_left < 0)
            source_exceed(g->file, at, LIMIT_NODES);
        for (int kind = 0; kind < DECLARATION_KINDS; kind++) {
            declaration *given = (*theirs)->declared[kind];
            if (!given)
                continue;
            symbol *ours = symbols_place(&g->text->symbols, (*theirs)->name, strlen((*theirs)->name));
            refuse_second(g, (syntax_name){ours, at}, kind == DECLARED_CONSTANT && ours->module,
                          "the name of a module");
            if (ours->declared[kind] && ours->declared[kind] != given)
                source_fail(g->file, at, SCAN_ERROR_TYPE,
                            "'%s' is defined both at %s and at %s; rename one, or import this module with 'as'",
                            ours->name, where_declared(g, ours->declared[kind]), where_declared(g, given));
            ours->declared[kind] = given;
        }
    }
}

static _Noreturn void refuse_cycle(const grammar *g, place at, const module *again)
{
    const char *chain = again->file.name;
    for (const source *file = g->file; file != &again->file; file = file->import->file)
        chain = arena_format(g->memory, "%s -> %s", file->name, chain);
    source_fail(g->file, at, SCAN_ERROR_TYPE, "these imports form a cycle: %s -> %s", again->file.name, chain);
}

static void import_declaration(grammar *g)
{
    if (g->next.kind != TOKEN_TEXT || !*g->next.text)
        grammar_unexpected(g, "a path in double quotes, as in 'import \"thermo.scan\"'");
    text_span *span = begin_span(g);
    token path = grammar_take(g);
    module *found = modules_find(g->tree->modules, g->text, path.at, path.text);
    *span = (text_span){span->start, g->taken_end, arena_format(g->memory, "\"%s\"", found->short_name)};
    if (found->is_being_read)
        refuse_cycle(g, path.at, found);
    if (!found->symbols.all.count) {
        grammar_descend(g);
        read_text(g, found);
        grammar_ascend(g);
    }
    if (!grammar_accept_word(g, "as")) {
        import_names(g, path.at, found);
        return;
    }
    syntax_name name = grammar_name(g, "a name for the module");
    refuse_second(g, name, name.symbol->module && name.symbol->module != found, "the name of another module");
    refuse_second(g, name, name.symbol->constant, "a constant");
    name.symbol->module = found;
}

static void declarations(grammar *g)
{
    for (grammar_skip_semicolons(g); g->next.kind != TOKEN_PROGRAM && g->next.kind != TOKEN_END;
         grammar_skip_semicolons(g)) {
        g->statement = g->next;
        if (grammar_accept(g, TOKEN_CONST))
            constant_declaration(g, false);
        else if (grammar_accept(g, TOKEN_TYPE))
            type_declaration(g);
        else if (grammar_accept(g, TOKEN_FN))
            function_declaration(g);
        else if (grammar_accept_word(g, "param"))
            constant_declaration(g, true);
        else if (grammar_accept_word(g, "import"))
            import_declaration(g);
        else
            grammar_unexpected(g, "'program', 'fn', 'const', 'param', 'type' or 'import'");
    }
}

static syntax_fields signature(grammar *g, scan_role role)
{
    syntax_fields arguments = typed_names(g, "an argument's name");
    vec_each (each, arguments) {
        symbol *name = each->name.symbol;
        bool *declared = role == SCAN_INPUT ? &name->is_input : &name->is_output;
        refuse_second(g, each->name, *declared, role == SCAN_INPUT ? "an input" : "an output");
        *declared = true;
    }
    return arguments;
}

static void program(grammar *g)
{
    syntax_file *tree = g->tree;
    if (g->next.kind == TOKEN_END && tree->modules->options->program_is_optional) {
        tree->is_module = true;
        tree->name = (syntax_name){symbols_place(&g->text->symbols, "<module>", strlen("<module>")), g->next.at};
        return;
    }
    if (!grammar_accept(g, TOKEN_PROGRAM))
        grammar_fail(g, g->next.at, "the text ends without a 'program', so it can only be imported");
    tree->name = grammar_name(g, "the program's name");
    tree->inputs = signature(g, SCAN_INPUT);
    if (!grammar_accept(g, TOKEN_ARROW))
        grammar_unexpected(g, "'->' and the outputs");
    tree->outputs = signature(g, SCAN_OUTPUT);
    tree->body = grammar_block(g, BLOCK_OF_BINDINGS);
    grammar_skip_semicolons(g);
    g->statement = g->next;
    if (g->next.kind != TOKEN_END)
        grammar_unexpected(g, "the end of the text, since a file's one program comes last");
}

static grammar grammar_for(const grammar *outer, module *text, const source *file)
{
    grammar g = {
        outer->memory, outer->tree, text, file, .lines_end_statements = true, .nesting_left = outer->nesting_left};
    lexer_start(&g.reader, &text->symbols, file);
    grammar_take(&g);
    return g;
}

static void read_text(grammar *outer, module *text)
{
    symbols_start(&text->symbols, outer->memory, text);
    for (scan_dtype dtype = SCAN_BOOL; dtype <= SCAN_F64; dtype++)
        symbols_place(&text->symbols, scan_dtype_name(dtype), strlen(scan_dtype_name(dtype)))->type =
            &outer->tree->element_types[dtype];
    grammar g = grammar_for(outer, text, &text->file);
    text->is_being_read = true;
    declarations(&g);
    if (!text->file.import)
        program(&g);
    else if (g.next.kind == TOKEN_PROGRAM)
        source_fail(outer->file, text->file.import->at, SCAN_ERROR_TYPE,
                    "'%s' has a program, so it cannot be imported; move what is shared to a file of its own",
                    text->file.name);
    text->is_being_read = false;
}

/* The constant as the program's own text would name it, or else the only one of that name in any module. */
static declaration *defined_constant(const syntax_file *tree, const char *name)
{
    module *scope = tree->modules->all.at[0];
    const char *rest = name;
    for (const char *dot; (dot = strchr(rest, '.')); rest = dot + 1) {
        module *inner = symbols_place(&scope->symbols, rest, (size_t)(dot - rest))->module;
        if (!inner)
            break;
        scope = inner;
    }
    declaration *found = symbols_place(&scope->symbols, rest, strlen(rest))->constant;
    if (found)
        return found;
    suggestion nearest = {.wanted = rest};
    vec_each (each, tree->constants) {
        const symbol *known = (*each)->name.symbol;
        suggestion_offer(&nearest, known->name);
        if (strcmp(known->name, name) != 0)
            continue;
        if (found)
            fail(SCAN_ERROR_TYPE,
                 "cannot define '%s': both %s and %s have one; put the name after 'as' and a dot first", name,
                 found->name.symbol->home->file.name, known->home->file.name);
        found = *each;
    }
    if (!found)
        fail(SCAN_ERROR_TYPE, "cannot define '%s': '%s' has no such constant%s", name, tree->name.symbol->name,
             suggestion_phrase(&nearest));
    return found;
}

static void apply_define(const grammar *outer, const named_text *define)
{
    declaration *constant = defined_constant(outer->tree, define->name);
    if (constant->is_parameter)
        fail(SCAN_ERROR_TYPE, "cannot define '%s': it is a parameter, so a call sets it, like an input", define->name);
    source *file = NEW(outer->memory, source);
    *file = (source){arena_format(outer->memory, "<define %s>", define->name), define->text, define->length, NULL};
    if (file->length > outer->tree->modules->bytes_left)
        limit_exceeded(LIMIT_TEXT);
    outer->tree->modules->bytes_left -= file->length;
    grammar g = grammar_for(outer, constant->name.symbol->home, file);
    const char *start = g.next.start;
    constant->value = grammar_expression(&g);
    if (g.next.kind != TOKEN_END)
        grammar_unexpected(&g, "the end of the value");
    constant->define = file;
    constant->span->replacement = arena_substring(g.memory, start, (size_t)(g.taken_end - start));
}

const syntax_file *syntax_read(module_set *modules)
{
    syntax_file *tree = NEW(modules->memory, syntax_file);
    tree->modules = modules;
    if (__builtin_mul_overflow(limit_value(LIMIT_NODES), STEPS_FOR_A_NODE, &tree->steps_left))
        tree->steps_left = INT64_MAX;
    for (scan_dtype dtype = SCAN_BOOL; dtype <= SCAN_F64; dtype++)
        tree->element_types[dtype].type = COPY_ARRAY(modules->memory, &(syntax_type){.dtype = dtype}, 1);
    grammar outermost = {modules->memory, tree, .nesting_left = limit_value(LIMIT_NESTING)};
    read_text(&outermost, modules->all.at[0]);
    vec_each (define, modules->options->defines)
        apply_define(&outermost, define);
    return tree;
}
