/* Calls: the user's functions, which are inlined; then casts, views and the functions on elements. */
#include "parse/translate.h"

#include "base/text.h"
#include "builder/calls.h"

#include <string.h>

static const struct view {
    const char *name;
    scan_value (*of_one)(scan_value array);
    scan_value (*of_two)(scan_value array, scan_value other);
} views[] = {
    {"len", .of_one = scan_len},       {"reverse", .of_one = scan_reverse}, {"join", .of_one = scan_join},
    {"concat", .of_two = scan_concat}, {"split", .of_two = scan_split},     {"slide", .of_two = scan_slide},
};

/* The name by which a program calls `op`; "" if it is only an operator, and NULL past the last one. */
static const char *function_name(scan_op op)
{
    if (op == SCAN_OP_ADD || op == SCAN_OP_MUL)
        return op == SCAN_OP_ADD ? "add" : "mul";
    return op < SCAN_OP_SELECT ? "" : scan_op_name(op);
}

static bool find_op(const char *name, scan_op *op)
{
    for (*op = SCAN_OP_ADD; function_name(*op); ++*op)
        if (strcmp(function_name(*op), name) == 0)
            return true;
    return false;
}

static bool is_composite(const char *name)
{
    for (int i = 0; builder_function_name(i); i++)
        if (strcmp(builder_function_name(i), name) == 0)
            return true;
    return false;
}

static void offer_user_functions(const symbol *unknown, suggestion *nearest)
{
    vec_each (known, unknown->home->symbols.all)
        if ((*known)->function)
            suggestion_offer(nearest, (*known)->name);
}

/* The built-in functions by number, with "" for some; NULL past the last. */
static const char *built_in_name(int number)
{
    if (number <= COUNT_OF(views))
        return number < COUNT_OF(views) ? views[number].name : "transpose";
    number -= COUNT_OF(views) + 1;
    for (int i = 0; builder_function_name(i); i++)
        if (number-- == 0)
            return builder_function_name(i);
    return function_name((scan_op)number);
}

bool translate_is_built_in(const char *function)
{
    for (int i = 0; built_in_name(i); i++)
        if (strcmp(built_in_name(i), function) == 0)
            return true;
    return false;
}

const char *translate_unknown_function(arena *memory, const symbol *function)
{
    /* Many functions are two letters away from another that does something else. */
    suggestion nearest = {.wanted = function->name};
    offer_user_functions(function, &nearest);
    nearest.is_strict = true;
    for (int i = 0; built_in_name(i); i++)
        suggestion_offer(&nearest, built_in_name(i));
    vec_each (known, function->home->symbols.all)
        if ((*known)->type)
            suggestion_offer(&nearest, (*known)->name);
    const char *advice = spelling_advice_for(AS_FUNCTION, function->name);
    return arena_format(memory, "unknown function '%s'%s", function->name,
                        *advice && !(nearest.best && nearest.distance == 0) ? advice : suggestion_phrase(&nearest));
}

static _Noreturn void refuse_unknown(const translator *t, const syntax *call)
{
    const char *name = call->name->name;
    if (strcmp(name, "zip") == 0)
        translate_fail(t, call->at, "zip can only be a loop's generator, as in '(x, y) in zip(a, b)'");
    if (names_find(t, call->name) || call->name->constant)
        translate_fail(t, call->at, "'%s' is not a function; an array is indexed with [ ]", name);
    translate_fail(t, call->at, "%s", translate_unknown_function(t->memory, call->name));
}

static void check_argument_count(const translator *t, syntax_name function, int given, int wanted)
{
    if (given != wanted)
        translate_fail(t, function.at, "'%s' takes %d argument%s, but is given %d", function.symbol->name, wanted,
                       translate_plural(wanted), given);
}

static scan_value mark_leaf(leaf_walk *w, const char *path, scan_value marked, scan_value tangent)
{
    (void)path;
    rule_mark mark = (rule_mark)w->count;
    return BUILD(w->t, w->at, builder_mark(mark, marked, mark == MARK_RULE ? tangent : NULL));
}

static datum marked(translator *t, place at, rule_mark mark, datum given, datum tangent)
{
    return record_walk((leaf_walk){t, at, "a function's value and its tangent", mark_leaf, .count = mark}, NULL, given,
                       tangent);
}

static int translate_body(translator *t, declaration *function, const datum *arguments)
{
    function->is_being_inlined = true;
    name_scope outer = names_enter(t, SCOPE_OF_FUNCTION);
    for (int i = 0; i < function->parameters.count; i++)
        names_declare(t, function->parameters.at[i], arguments[i]);
    int results = translate_block(t, &function->body);
    names_leave(t, outer);
    function->is_being_inlined = false;
    return results;
}

/* The body sees constants, so that the whole derivative comes from the rule. */
static int translate_with_rule(translator *t, declaration *function, const datum *given)
{
    const syntax_rule *rule = function->rule;
    int count = function->parameters.count;
    datum *held = NEW_ARRAY(t->memory, datum, count), *perturbations = NEW_ARRAY(t->memory, datum, count);
    for (int i = 0; i < count; i++) {
        held[i] = marked(t, rule->at, MARK_HELD, given[i], given[i]);
        perturbations[i] = marked(t, rule->at, MARK_PERTURBATION, given[i], given[i]);
    }
    t->is_in_rule = true;
    int results = translate_body(t, function, held);
    const datum *values = COPY_ARRAY(t->memory, translate_pop(t, results), results);
    name_scope outer = names_enter(t, SCOPE_OF_FUNCTION);
    for (int i = 0; i < count; i++) {
        names_declare(t, function->parameters.at[i], held[i]);
        names_declare(t, rule->perturbations.at[i], perturbations[i]);
    }
    for (int i = 0; i < rule->results.count && i < results; i++)
        names_declare(t, rule->results.at[i], values[i]);
    bool names_all = !rule->results.count || rule->results.count == results;
    int tangents = names_all ? translate_block(t, &rule->body) : rule->results.count;
    if (tangents != results)
        translate_fail(t, rule->at, "'%s' gives %d value%s, but its tangent rule %s %d", function->name.symbol->name,
                       results, translate_plural(results), names_all ? "gives" : "names", tangents);
    names_leave(t, outer);
    t->is_in_rule = false;
    for (int i = 0; i < results; i++) {
        datum *result = &t->values.at[t->values.count - results + i];
        *result = marked(t, rule->at, MARK_RULE, values[i], *result);
    }
    return results;
}

/* Takes `count` arguments off the stack. */
static int translate_inline(translator *t, syntax_name call, int count)
{
    declaration *function = call.symbol->function;
    check_argument_count(t, call, count, function->parameters.count);
    if (function->is_being_inlined)
        translate_fail(t, call.at, "this call of '%s' is recursive, but functions are inlined; use a loop",
                       call.symbol->name);
    BUILD_VOID(t, call.at, t->call = builder_enter_call(t->builder, call.symbol->name));
    const source *caller = translate_in(t, function->name.symbol->home->kept);
    int results =
        (function->rule && !t->is_in_rule ? translate_with_rule : translate_body)(t, function, translate_pop(t, count));
    translate_in(t, caller);
    t->call = builder_leave_call(t->builder);
    return results;
}

static int axis_number(const translator *t, const syntax *node)
{
    const syntax *literal = node;
    if (node->kind == SYNTAX_NAME && !names_find(t, node->name) && node->name->constant &&
        !node->name->constant->is_parameter)
        literal = node->name->constant->value;
    if (literal->kind != SYNTAX_INTEGER || literal->integer < 0 || literal->integer >= SCAN_MAX_RANK)
        translate_fail(t, node->at, "an axis of transpose is written as a number from 0 to %d", SCAN_MAX_RANK - 1);
    return (int)literal->integer;
}

static scan_value transposed(translator *t, const syntax *call)
{
    int axes[SCAN_MAX_RANK], count = call->items.count - 1;
    if (count < 0 || count > SCAN_MAX_RANK)
        translate_fail(t, call->at, "'transpose' takes an array, and then either nothing or each of its axes");
    scan_value array = translate_single(t, call->items.at[0]);
    for (int i = 0; i < count; i++)
        axes[i] = axis_number(t, call->items.at[i + 1]);
    return BUILD(t, call->at, scan_transpose(array, count, axes));
}

static const scan_value *exactly(translator *t, const syntax *call, int count)
{
    check_argument_count(t, (syntax_name){call->name, call->at}, call->items.count, count);
    return translate_singles(t, call->items);
}

static scan_value viewed(translator *t, const syntax *call, const struct view *view)
{
    const scan_value *operands = exactly(t, call, view->of_one ? 1 : 2);
    return BUILD(t, call->at, view->of_one ? view->of_one(operands[0]) : view->of_two(operands[0], operands[1]));
}

static scan_value built_in(translator *t, const syntax *call)
{
    const symbol *name = call->name;
    if (name->type && syntax_is_scalar(name->type->type)) {
        scan_value operand = *exactly(t, call, 1);
        return BUILD(t, call->at, scan_cast(operand, name->type->type->dtype));
    }
    if (call->operand)
        translate_fail(t, call->at, "the module '%s' has no function '%s'%s", call->operand->name->name, name->name,
                       symbols_suggest(name->home, DECLARED_FUNCTION, name->name));
    if (strcmp(name->name, "transpose") == 0)
        return transposed(t, call);
    for (int i = 0; i < COUNT_OF(views); i++)
        if (strcmp(name->name, views[i].name) == 0)
            return viewed(t, call, &views[i]);
    if (is_composite(name->name)) {
        const scan_value *operands = translate_singles(t, call->items);
        return BUILD(t, call->at, scan_call(t->builder, name->name, call->items.count, operands));
    }
    scan_op op;
    if (!find_op(name->name, &op))
        refuse_unknown(t, call);
    const scan_value *operands = exactly(t, call, builder_arity(op));
    return BUILD(t, call->at, scan_apply(op, builder_arity(op), operands));
}

int translate_call(translator *t, const syntax *node)
{
    if (node->name->function) {
        vec_each (item, node->items)
            translate_push(t, translate_one(t, *item));
        return translate_inline(t, (syntax_name){node->name, node->at}, node->items.count);
    }
    translate_push(t, (datum){.value = built_in(t, node)});
    return 1;
}

static void combine_by_function(translator *t, syntax_name combiner, place element_at, scan_value element)
{
    scan_value left = NULL, right = NULL;
    BUILD_VOID(t, element_at, scan_combine_by(t->builder, element, &left, &right));
    translate_push(t, (datum){.value = left});
    translate_push(t, (datum){.value = right});
    int count = translate_inline(t, combiner, 2);
    if (count != 1)
        translate_fail(t, combiner.at, "'%s' gives %d values, but must combine two into one", combiner.symbol->name,
                       count);
    scan_value combined = record_plain(t, combiner.at, *translate_pop(t, 1));
    BUILD_VOID(t, combiner.at, scan_yield(t->builder, combined));
}

void translate_combine(translator *t, syntax_name combiner, place element_at, scan_value element)
{
    static const scan_op associative[] = {SCAN_OP_ADD, SCAN_OP_MUL, SCAN_OP_MIN, SCAN_OP_MAX};
    if (combiner.symbol->function) {
        combine_by_function(t, combiner, element_at, element);
        return;
    }
    if (strcmp(combiner.symbol->name, "fmin") == 0 || strcmp(combiner.symbol->name, "fmax") == 0) {
        scan_value operands[2] = {0};
        BUILD_VOID(t, element_at, scan_combine_by(t->builder, element, &operands[0], &operands[1]));
        BUILD_VOID(t, element_at, scan_yield(t->builder, scan_call(t->builder, combiner.symbol->name, 2, operands)));
        return;
    }
    suggestion nearest = {.wanted = combiner.symbol->name};
    for (int i = 0; i < COUNT_OF(associative); i++) {
        if (strcmp(function_name(associative[i]), nearest.wanted) == 0) {
            BUILD_VOID(t, element_at, scan_combine(t->builder, associative[i], element));
            return;
        }
        suggestion_offer(&nearest, function_name(associative[i]));
    }
    offer_user_functions(combiner.symbol, &nearest);
    translate_fail(t, combiner.at, "'%s' is not add, mul, min, max, fmin, fmax or one of the file's functions%s",
                   nearest.wanted, suggestion_phrase(&nearest));
}
