/* Programs as text: names, expressions, statements and the program's head. */
#include "emit/scan_text.h"

#include "base/limit.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum { LONGEST_OPERAND = 72 };

typedef enum helper { HELPER_REQUIRE, HELPER_QUOTIENT, HELPER_REMAINDER, HELPER_COUNT } helper;

static const char *const helper_texts[HELPER_COUNT] = {
    "# Fails the call unless the condition holds.\nfn require(holds) { [0][select(holds, 0, 1)] }\n\n",
    "fn quotient(a, b) { select(b == 0, b, a // select(b == 0, b + 1, b)) }\n\n",
    "fn remainder(a, b) { a % select(b == 0, b + 1, b) }\n\n",
};

static const char reserved_words[] =
    "_ and backward body const else epilogue false final fn fold forward if in inf map nan "
    "not or program prologue reduce scan scatter then true type where while with yield";

const char *scan_text_join(scan_printer *p, const char *list, const char *item)
{
    return list ? arena_format(p->memory, "%s, %s", list, item) : item;
}

static void count_bytes(scan_printer *p, const char *made)
{
    if ((p->bytes_left -= (int64_t)strlen(made)) < 0)
        limit_exceeded(LIMIT_TEXT);
}

void scan_text_line(scan_printer *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_vformat(p->memory, format, arguments);
    va_end(arguments);
    count_bytes(p, line);
    text_printf(p->out, "%*s%s\n", 2 * p->depth, "", line);
}

static void print_binding(scan_printer *p, const char *names, const char *value)
{
    size_t start = p->out->length;
    scan_text_line(p, "%s = %s", names, value);
    p->latest = (__typeof__(p->latest)){p->out, start, p->out->length, names, value};
}

const char *scan_text_unbound(scan_printer *p, const char *names)
{
    if (p->latest.out != p->out || p->latest.end != p->out->length || strcmp(p->latest.names, names) != 0)
        return names;
    p->out->bytes[p->out->length = p->latest.start] = '\0';
    p->latest.out = NULL;
    return p->latest.value;
}

static char *identifier(arena *memory, const char *wanted)
{
    char *name = arena_format(memory, "%s%s", isalpha((unsigned char)*wanted) || *wanted == '_' ? "" : "v", wanted);
    for (char *at = name; *at; at++)
        if ((unsigned char)*at > 'z' || !isalnum((unsigned char)*at))
            *at = '_';
    return name;
}

static const char *unreserved(arena *memory, const char *wanted)
{
    const char *name = identifier(memory, wanted);
    bool is_reserved = strstr(arena_format(memory, " %s ", reserved_words), arena_format(memory, " %s ", name));
    return is_reserved ? arena_format(memory, "%s_", name) : name;
}

/* A name's entry points at the next suffix to try. */
const char *scan_text_name(scan_printer *p, const char *wanted)
{
    const char *stem = identifier(p->memory, wanted ? wanted : "v"), *name = stem;
    void **place = table_place(&p->names, name, strlen(name));
    for (int *suffix = *place; *place; place = table_place(&p->names, name, strlen(name)))
        name = arena_format(p->memory, "%s_%d", stem, (*suffix)++);
    *place = COPY_ARRAY(p->memory, &(int){2}, 1);
    vec_push(p->memory, p->names_in_scope, place);
    return name;
}

const char *scan_text_bind(scan_printer *p, const ir_node *node, const char *wanted)
{
    const char *name = p->outputs[node->id] ? p->outputs[node->id] : scan_text_name(p, wanted);
    p->spellings[node->id] = (spelling){name, BINDS_ATOM, p->depth};
    return name;
}

scan_block scan_text_enter(scan_printer *p)
{
    scan_block block = {NEW(p->memory, text), p->out, p->names_in_scope.count, p->facts.list.count};
    block.lines->memory = p->memory;
    p->out = block.lines;
    p->depth++;
    return block;
}

const char *scan_text_leave(scan_printer *p, scan_block block, const char *last)
{
    last = last && *last ? scan_text_unbound(p, last) : NULL;
    bool is_short = last && !block.lines->length && !strchr(last, '\n') && strlen(last) <= LONGEST_OPERAND;
    if (last && !is_short)
        scan_text_line(p, "%s", last);
    p->out = block.outer;
    p->depth--;
    p->facts.list.count = block.facts;
    while (p->names_in_scope.count > block.names)
        *p->names_in_scope.at[--p->names_in_scope.count] = NULL;
    return is_short ? arena_format(p->memory, "{ %s }", last)
                    : arena_format(p->memory, "{\n%s%*s}", text_string(block.lines), 2 * p->depth, "");
}

/* With no type. An f32 gets the fewest digits that round to it by way of f64, as a literal does. */
static spelling literal(scan_printer *p, const ir_node *node)
{
    if (node->dtype == SCAN_BOOL)
        return (spelling){node->value.i ? "true" : "false", .binds = BINDS_ATOM};
    if (!dtype_is_float(node->dtype) && node->value.i == INT64_MIN)
        return (spelling){"-9223372036854775807 - 1", .binds = BINDS_SUM};
    text digits = {.memory = p->memory};
    if (dtype_is_float(node->dtype))
        text_float(&digits, node->dtype == SCAN_F32 ? text_shortest_float(node->value.f32) : node->value.f64);
    else
        text_printf(&digits, "%" PRId64, node->value.i);
    return (spelling){text_string(&digits), .binds = *text_string(&digits) == '-' ? BINDS_SIGN : BINDS_ATOM};
}

static const char *bracketed(scan_printer *p, spelling value, binding least)
{
    return value.binds >= least ? value.text : arena_format(p->memory, "(%s)", value.text);
}

const char *scan_text_value(scan_printer *p, const ir_node *node, binding least)
{
    return bracketed(p, p->spellings[node->id], least);
}

const char *scan_text_list(scan_printer *p, ir_node *const *nodes, int count)
{
    text list = {.memory = p->memory};
    for (int i = 0; i < count; i++)
        text_printf(&list, "%s%s", i ? ", " : "", p->spellings[nodes[i]->id].text);
    return text_string(&list);
}

/* A constant needs no cast if another operand gives the type. */
static const char *operand(scan_printer *p, const ir_node *node, int which, binding least)
{
    bool has_type = false;
    for (int i = node->op == OP_SELECT; i < node->count; i++)
        has_type = has_type || node->args[i]->kind != IR_CONST;
    const ir_node *value = node->args[which];
    return has_type && value->kind == IR_CONST ? bracketed(p, literal(p, value), least)
                                               : scan_text_value(p, value, least);
}

#define SPELL(binding, ...) ((spelling){arena_format(p->memory, __VA_ARGS__), .binds = (binding)})

static spelling call(scan_printer *p, const char *function, const ir_node *node)
{
    const char *list = NULL;
    for (int i = 0; i < node->count; i++)
        list = scan_text_join(p, list, operand(p, node, i, BINDS_LOOSELY));
    return SPELL(BINDS_ATOM, "%s(%s)", function, list);
}

/* The graph's division gives 0 for a divisor of 0, and may have been hoisted above its guard. The text's is a fault. */
static bool may_divide_unchecked(scan_printer *p, const ir_node *node)
{
    ir_node *divisor = node->args[1], zero = {.kind = IR_CONST, .dtype = divisor->dtype};
    if (divisor->values.least > 0 || divisor->values.most < 0)
        return false;
    for (int i = node->position - 1; i >= 0 && i >= node->position - 2; i--) {
        const ir_node *check = node->region->nodes.at[i];
        if (check->kind != IR_CHECK || check->site->kind != FAULT_ZERO_DIVISOR)
            continue;
        const ir_node *when = check->args[CHECK_WHEN];
        if (ir_is_op(when, OP_EQ) && when->args[0] == divisor)
            return false;
    }
    ir_node differs = {.kind = IR_OP, .op = OP_NE, .count = 2, .args = (ir_node *[]){divisor, &zero}};
    return !facts_prove(&p->facts, &differs, true);
}

static spelling operation(scan_printer *p, const ir_node *node)
{
    ir_op op = (ir_op)node->op;
    if ((op == OP_FLOOR_DIV || op == OP_MOD) && may_divide_unchecked(p, node)) {
        p->helpers |= 1U << (op == OP_MOD ? HELPER_REMAINDER : HELPER_QUOTIENT);
        return call(p, op == OP_MOD ? "remainder" : "quotient", node);
    }
    if (op == OP_NEG || op == OP_NOT)
        return op == OP_NEG ? SPELL(BINDS_SIGN, "-%s", operand(p, node, 0, BINDS_ATOM))
                            : SPELL(BINDS_NOT, "not %s", operand(p, node, 0, BINDS_ATOM));
    if (op >= OP_SELECT)
        return call(p, op_table[op].spelling, node);
    binding binds = op <= OP_SUB   ? BINDS_SUM
                    : op <= OP_MOD ? BINDS_PRODUCT
                    : op <= OP_GE  ? BINDS_COMPARISON
                    : op == OP_AND ? BINDS_AND
                                   : BINDS_OR;
    return SPELL(binds, "%s %s %s", operand(p, node, 0, binds + (binds == BINDS_COMPARISON)), op_table[op].spelling,
                 operand(p, node, 1, binds + 1));
}

/* The innermost term comes first, as in `k - nz + 1`, unless only a later one is positive. */
static spelling sum(scan_printer *p, const ir_node *node, const ir_node *left_out)
{
    text out = {.memory = p->memory};
    for (int turn = 0; turn < 3; turn++) {
        for (int i = turn == 2 ? 0 : node->count - 1; i >= 0; i--) {
            int64_t factor = turn == 2 ? node->value.i : node->coefficients[i];
            bool subtracts = factor < 0 && factor != INT64_MIN;
            if (turn == 2 ? factor == 0 : subtracts != turn || node->args[i] == left_out)
                continue;
            text_printf(&out, "%s", subtracts ? (out.length ? " - " : "-") : (out.length ? " + " : ""));
            ir_node size = {.dtype = SCAN_I64, .value.i = subtracts ? -factor : factor};
            if (turn == 2 || size.value.i != 1)
                text_printf(&out, "%s%s", bracketed(p, literal(p, &size), BINDS_ATOM), turn == 2 ? "" : " * ");
            if (turn < 2)
                text_printf(&out, "%s", scan_text_value(p, node->args[i], BINDS_SIGN));
        }
    }
    return (spelling){text_string(&out), .binds = BINDS_SUM};
}

const char *scan_text_sum_without(scan_printer *p, const ir_node *node, const ir_node *term)
{
    return sum(p, node, term).text;
}

static spelling expression(scan_printer *p, const ir_node *node)
{
    const char *type = scan_dtype_name(node->dtype), *axes = NULL;
    switch (node->kind) {
    case IR_CONST:
        return node->dtype == SCAN_F32 || node->dtype == SCAN_I32
                   ? SPELL(BINDS_ATOM, "%s(%s)", type, literal(p, node).text)
                   : literal(p, node);
    case IR_OP: return operation(p, node);
    case IR_AFFINE: return sum(p, node, NULL);
    case IR_CAST:
        return node->dtype == SCAN_BOOL
                   ? SPELL(BINDS_COMPARISON, "%s != 0", scan_text_value(p, node->args[0], BINDS_SUM))
                   : SPELL(BINDS_ATOM, "%s(%s)", type, scan_text_list(p, node->args, 1));
    case IR_LOAD:
        return SPELL(BINDS_ATOM, "%s[%s]", scan_text_value(p, node->args[0], BINDS_ATOM),
                     scan_text_list(p, node->args + 1, node->count - 1));
    case IR_STACK:
        for (int axis = 0; !node->count && axis < node->rank; axis++)
            axes =
                scan_text_join(p, axes,
                               arena_format(p->memory, "_ in %s..%s", scan_text_value(p, ir_lo(node, axis), BINDS_SUM),
                                            scan_text_value(p, ir_hi(node, axis), BINDS_SUM)));
        if (axes)
            return SPELL(BINDS_LOOSELY, "map %s { %s }", axes,
                         node->dtype == SCAN_BOOL ? "false" : arena_format(p->memory, "%s(0)", type));
        return SPELL(BINDS_ATOM, "[%s]", scan_text_list(p, node->args, node->count));
    case IR_TRANSPOSE:
        for (int axis = 0; axis < node->rank; axis++)
            axes = scan_text_join(p, axes, arena_format(p->memory, "%" PRId64, node->coefficients[axis]));
        return SPELL(BINDS_ATOM, "transpose(%s, %s)", scan_text_list(p, node->args, 1), axes);
    default: fail(SCAN_ERROR_INTERNAL, "the language has no text for a node of kind '%s'", kind_table[node->kind].name);
    }
}

static bool is_input(const scan_printer *p, const ir_node *node)
{
    return node->kind == IR_ARGUMENT && p->program->arguments.at[node->value.i].role == SCAN_INPUT;
}

static int epoch_of(const scan_printer *p, ir_use use)
{
    return use.user ? p->epochs[use.user->id] : *(int *)table_find(&p->last_epochs, &use.region, sizeof use.region);
}

/* A read must not move past an update, or the array would have to be copied. Index sums and reads of inputs are short,
 * and are spelled again at each use. */
static bool is_written_in_its_uses(const scan_printer *p, const ir_node *value, const char *written)
{
    const ir_node *node = ir_statement((ir_node *)value);
    bool is_short = !strchr(written, '\n') && strlen(written) <= LONGEST_OPERAND;
    if (p->inlines_all && value->rank == 0)
        return true;
    if (value->name || p->outputs[value->id] || !is_short)
        return false;
    int uses = 0;
    bool is_near = true;
    vec_each (use, p->uses[value->id]) {
        bool is_loops_own = !use->user && use->region->owner && ir_is_loop(use->region->owner, LOOP_WHILE) &&
                            vec_last(use->region->results) == value;
        if ((use->user && use->user->kind == IR_CHECK && !use->user->asserts) || is_loops_own)
            continue;
        uses++;
        is_near = is_near && use->region == node->region && epoch_of(p, *use) == p->epochs[node->id];
    }
    if (node->kind == IR_AFFINE || (node->kind == IR_CAST && dtype_is_integer(node->args[0]->dtype) && uses < 4))
        return true;
    if (node->kind == IR_LOAD && is_input(p, node->args[0]))
        return is_near;
    return uses <= 1 &&
           (is_near || (ir_is_pure(node) && !dtype_is_float(node->args[0]->dtype)) || ir_is_invariant(node));
}

static void define(scan_printer *p, const ir_node *node, spelling value)
{
    count_bytes(p, value.text);
    if (node->kind == IR_CONST || is_written_in_its_uses(p, node, value.text))
        p->spellings[node->id] = (spelling){value.text, value.binds, 0};
    else
        print_binding(p, scan_text_bind(p, node, node->name), value.text);
}

static void alias(scan_printer *p, const ir_node *node, const ir_node *same)
{
    p->spellings[node->id] = p->spellings[same->id];
    p->spellings[node->id].block = 0;
}

void scan_text_results(scan_printer *p, ir_node *const *results, int count, const char *expression)
{
    const char *names = NULL;
    for (int i = 0; i < count; i++) {
        const ir_node *result = results[i];
        names = scan_text_join(p, names, p->uses[result->id].count ? scan_text_bind(p, result, result->name) : "_");
    }
    if (names)
        print_binding(p, names, expression);
    else
        scan_text_line(p, "%s", expression);
}

/* The side that the loop's condition or the pass decides on, or -1. */
static int known_side(scan_printer *p, ir_node *condition)
{
    bool tests_level =
        p->open_passes && (ir_is_op(condition, OP_LT) || ir_is_op(condition, OP_GE)) && ir_is_index(condition->args[0]);
    for (int side = 0; side < 2; side++)
        if ((condition == p->holds && side == 0) || (tests_level && facts_prove(&p->facts, condition, side == 0)))
            return side;
    return -1;
}

static void print_branch(scan_printer *p, const ir_node *node)
{
    int known = known_side(p, node->args[0]);
    if (known >= 0) {
        scan_text_nodes(p, node->regions[known], 0, node->regions[known]->nodes.count);
        for (int i = 0; i < node->result_count; i++)
            alias(p, node->results[i], node->regions[known]->results.at[i]);
        return;
    }
    const char *sides[2];
    bool is_bare[2];
    for (int side = 0; side < 2; side++) {
        const ir_region *region = node->regions[side];
        scan_block block = scan_text_enter(p);
        facts_assume(&p->facts, node->args[0], side == 0);
        scan_text_nodes(p, region, 0, region->nodes.count);
        is_bare[side] = !block.lines->length;
        sides[side] = scan_text_leave(p, block, scan_text_list(p, region->results.at, region->results.count));
    }
    bool lacks_else = !node->result_count && is_bare[1];
    spelling whole = SPELL(BINDS_LOOSELY, "if %s %s%s%s", scan_text_value(p, node->args[0], BINDS_OR), sides[0],
                           lacks_else ? "" : " else ", lacks_else ? "" : sides[1]);
    if (node->result_count != 1) {
        scan_text_results(p, node->results, node->result_count, whole.text);
        return;
    }
    for (int side = 0; side < 2 && is_bare[0] && is_bare[1] && node->results[0]->dtype == SCAN_BOOL; side++) {
        binding binds = side ? BINDS_OR : BINDS_AND;
        if (ir_is_const(node->regions[!side]->results.at[0], side))
            whole = SPELL(binds, "%s %s %s", scan_text_value(p, node->args[0], binds), side ? "or" : "and",
                          scan_text_value(p, node->regions[side]->results.at[0], binds + 1));
    }
    define(p, node->results[0], whole);
}

/* The variable is bound anew if nothing needs its old value afterwards. */
static void print_update(scan_printer *p, const ir_node *node)
{
    const ir_node *old = node->args[0];
    bool rebinds = p->spellings[old->id].block == p->depth && !p->outputs[node->id];
    vec_each (use, p->uses[old->id])
        rebinds =
            rebinds && use->user && (use->user == node || (use->user->kind == IR_LOAD && !ir_use_follows(*use, node)));
    const char *before = scan_text_list(p, node->args, 1);
    if (rebinds)
        p->spellings[node->id] = p->spellings[old->id];
    else
        scan_text_line(p, "%s = %s", scan_text_bind(p, node, node->name ? node->name : old->name), before);
    scan_text_line(p, "%s[%s] = %s", p->spellings[node->id].text, scan_text_list(p, node->args + 1, node->count - 2),
                   scan_text_list(p, node->args + node->count - 1, 1));
}

/* Whether parsing the text makes this check again, for a read, an update, a loop or an output. */
static bool is_implied(scan_printer *p, const ir_node *check)
{
    fault_kind kind = check->site->kind;
    if (check->site->number < 0 || kind == FAULT_WHILE_LIMIT || kind == FAULT_OUTPUT_RANGE)
        return true;
    const ir_region *region = check->region;
    for (int i = check->position + 1; i < region->nodes.count && i <= check->position + LONGEST_OPERAND; i++) {
        const ir_node *node = region->nodes.at[i];
        if (kind == FAULT_SHORT_COLUMN && node->kind == IR_LOOP &&
            node->loop->shortest == check->args[CHECK_LO]->value.i && i == check->position + 1)
            return true;
        if (kind == FAULT_ZERO_DIVISOR && i == check->position + 1 &&
            (ir_is_op(node, OP_MOD) || ir_is_op(node, OP_FLOOR_DIV)))
            return !may_divide_unchecked(p, node) && check->args[CHECK_WHEN]->count &&
                   check->args[CHECK_WHEN]->args[0] == node->args[1];
        int indices = node->kind == IR_LOAD ? node->count - 1 : node->kind == IR_UPDATE ? node->count - 2 : 0;
        for (int axis = 0; axis < indices; axis++)
            if (node->args[1 + axis] == check->args[CHECK_VALUE] &&
                ir_lo(node->args[0], axis) == check->args[CHECK_LO] &&
                ir_hi(node->args[0], axis) == check->args[CHECK_HI])
                return true;
    }
    return false;
}

static void print_statement(scan_printer *p, const ir_node *node)
{
    text quoted = {.memory = p->memory};
    for (const char *at = node->site->subject; *at; at++)
        text_printf(&quoted, "%s%c", strchr("\"\\", *at) ? "\\" : "", *at);
    const ir_node *when = node->args[CHECK_WHEN];
    int shown = node->site->shown_count;
    if (node->site->kind == FAULT_PRINT && !p->inlines_all)
        scan_text_line(p, "print \"%s\"%s%s", text_string(&quoted), shown ? ", " : "",
                       scan_text_list(p, node->args + node->count - shown, shown));
    else if (node->site->kind != FAULT_PRINT)
        scan_text_line(p, "assert %s%s, \"%s\"", ir_is_op(when, OP_NOT) ? "" : "not ",
                       ir_is_op(when, OP_NOT) ? scan_text_value(p, when->args[0], BINDS_OR)
                                              : scan_text_value(p, when, BINDS_ATOM),
                       text_string(&quoted));
}

static void print_check(scan_printer *p, const ir_node *node)
{
    if (p->inlines_all || is_implied(p, node))
        return;
    ir_node *const *args = node->args;
    const char *value = scan_text_value(p, args[CHECK_VALUE], BINDS_SUM);
    const char *within =
        args[CHECK_LO] == args[CHECK_HI]
            ? NULL
            : arena_format(p->memory, "%s <= %s and %s < %s", scan_text_value(p, args[CHECK_LO], BINDS_SUM), value,
                           value, scan_text_value(p, args[CHECK_HI], BINDS_SUM));
    const char *unless = arena_format(p->memory, "not %s", scan_text_value(p, args[CHECK_WHEN], BINDS_ATOM));
    p->helpers |= 1U << HELPER_REQUIRE;
    if (within && !ir_is_const(args[CHECK_WHEN], true))
        scan_text_line(p, "_ = require(%s or %s)", unless, within);
    else
        scan_text_line(p, "_ = require(%s)", within ? within : unless);
}

void scan_text_nodes(scan_printer *p, const ir_region *region, int first, int end)
{
    for (int i = first; i < end; i++) {
        const ir_node *node = region->nodes.at[i];
        int side = ir_is_op(node, OP_SELECT) ? known_side(p, node->args[0]) : -1;
        if (node->kind == IR_OPERAND || ir_is_op(node, OP_HELD) || side >= 0)
            alias(p, node, node->args[1 + side]);
        else if (node->kind == IR_LOOP)
            scan_text_loop(p, node);
        else if (node->kind == IR_IF)
            print_branch(p, node);
        else if (node->kind == IR_UPDATE)
            print_update(p, node);
        else if (node->kind == IR_CHECK && node->asserts)
            print_statement(p, node);
        else if (node->kind == IR_CHECK)
            print_check(p, node);
        else if (node->kind != IR_SETTING && node->kind != IR_ARGUMENT && node->kind != IR_SIZE)
            define(p, node, expression(p, node));
    }
}

/* Returns whether anything in the region may take an array's memory. */
static bool number_epochs(scan_printer *p, const ir_region *region)
{
    int epoch = 0;
    vec_each (each, region->nodes) {
        bool ends_epoch = (*each)->kind == IR_UPDATE || (*each)->kind == IR_LOOP;
        for (int side = 0; side < ir_region_count(*each); side++)
            ends_epoch = number_epochs(p, (*each)->regions[side]) || ends_epoch;
        p->epochs[(*each)->id] = epoch;
        epoch += ends_epoch;
    }
    *table_place(&p->last_epochs, &region, sizeof region) = COPY_ARRAY(p->memory, &epoch, 1);
    return epoch > 0;
}

/* "state.t" stays a field of the record `state`. */
static void name_argument(scan_printer *p, table *records, const ir_node *argument, const char *wanted)
{
    char *rest = arena_string(p->memory, wanted);
    const char *name = strsep(&rest, ".");
    void **known = rest ? table_place(records, name, strlen(name)) : &(void *){NULL};
    name = *known = *known ? *known : (void *)scan_text_name(p, name);
    while (rest)
        name = arena_format(p->memory, "%s.%s", name, unreserved(p->memory, strsep(&rest, ".")));
    p->spellings[argument->id] = (spelling){name, .binds = BINDS_ATOM};
}

static void name_arguments(scan_printer *p)
{
    const scan_program *program = p->program;
    const ir_graph *graph = program->written;
    table records = {.memory = p->memory};
    for (char *rest = arena_string(p->memory, reserved_words); rest;)
        scan_text_name(p, strsep(&rest, " "));
    for (int i = 0; i < graph->arguments.count; i++)
        name_argument(p, &records, graph->arguments.at[i], program->arguments.at[i].name);
    vec_each (each, graph->top->nodes) {
        if ((*each)->kind != IR_SIZE)
            continue;
        const program_size *size = &program->sizes.at[(*each)->value.i];
        const ir_node *given = size->argument < 0 ? NULL : graph->arguments.at[size->argument];
        if (!given)
            scan_text_bind(p, *each, size->name);
        else
            p->spellings[(*each)->id] =
                SPELL(BINDS_ATOM, given->dtype == SCAN_I64 ? "%s" : "i64(%s)", p->spellings[given->id].text);
    }
}

/* An extent cannot use the body's variables. */
static void spell_in_full(scan_printer *p, const ir_node *node)
{
    if (p->spellings[node->id].text)
        return;
    for (int i = 0; i < node->count; i++)
        spell_in_full(p, node->args[i]);
    p->spellings[node->id] = expression(p, node);
    count_bytes(p, p->spellings[node->id].text);
}

static const char *type_of(scan_printer *p, const ir_node *argument)
{
    const char *extents = NULL;
    for (int axis = 0; axis < argument->rank; axis++) {
        const ir_node *extent = ir_hi(argument, axis);
        spell_in_full(p, extent);
        extents = scan_text_join(p, extents, p->spellings[extent->id].text);
    }
    const char *element = scan_dtype_name(argument->dtype);
    return extents ? arena_format(p->memory, "%s[%s]", element, extents) : element;
}

static const char *attributes_of(scan_printer *p, const program_argument *declared)
{
    text list = {.memory = p->memory};
    for (int i = 0; i < ATTRIBUTE_COUNT; i++) {
        if (!declared->attributes[i])
            continue;
        text_printf(&list, "%s%s = \"", list.length ? ", " : " with (", attribute_names[i]);
        for (const char *at = declared->attributes[i]; *at; at++)
            text_printf(&list, "%s%c", strchr("\"\\", *at) ? "\\" : "", strchr("\r\n", *at) ? ' ' : *at);
        text_printf(&list, "\"");
    }
    return list.length ? arena_format(p->memory, "%s)", text_string(&list)) : "";
}

/* An argument or a field, by what is left of its name, with its type or its value. */
typedef struct entry {
    const char *name, *text;
} entry;
typedef VEC(entry) entries;

/* Neighbours of one type share it. */
static const char *entries_text(scan_printer *p, entries list, bool are_types)
{
    text out = {.memory = p->memory};
    vec_each (each, list) {
        bool shares = are_types && each < &vec_last(list) && strcmp(each[1].text, each->text) == 0;
        text_printf(&out, "%s%s%s%s", each > list.at ? ", " : "", each->name,
                    shares      ? ""
                    : are_types ? ": "
                                : " = ",
                    shares ? "" : each->text);
    }
    return text_string(&out);
}

/* Makes one entry of the fields of each record, where its last field is. That keeps the order of a call. */
static entries with_records(scan_printer *p, entries list, bool are_types)
{
    entries merged = {0};
    vec_each (each, list) {
        size_t length = strcspn(each->name, ".");
        const entry *last = each;
        entries fields = {0};
        for (const entry *other = list.at; each->name[length] && other < list.at + list.count; other++)
            if (strncmp(other->name, each->name, length + 1) == 0)
                vec_push(p->memory, fields, (entry){(last = other)->name + length + 1, other->text});
        if (!fields.count)
            vec_push(p->memory, merged, *each);
        else if (last == each)
            vec_push(p->memory, merged,
                     (entry){arena_substring(p->memory, each->name, length),
                             arena_format(p->memory, "(%s)",
                                          entries_text(p, with_records(p, fields, are_types), are_types))});
    }
    return merged;
}

static const char *declarations(scan_printer *p, scan_role role)
{
    entries list = {0};
    for (int i = 0; i < p->program->arguments.count; i++) {
        const ir_node *argument = p->program->written->arguments.at[i];
        const program_argument *declared = &p->program->arguments.at[i];
        if ((declared->role & role) && !declared->is_parameter)
            vec_push(p->memory, list,
                     (entry){p->spellings[argument->id].text,
                             arena_format(p->memory, "%s%s", type_of(p, argument), attributes_of(p, declared))});
    }
    return entries_text(p, with_records(p, list, true), true);
}

static void print_parameters(scan_printer *p, text *out)
{
    for (int i = 0; i < p->program->arguments.count; i++) {
        const ir_node *argument = p->program->written->arguments.at[i];
        const program_argument *declared = &p->program->arguments.at[i];
        ir_node fallback = {.dtype = argument->dtype, .value = scalar_load(&declared->fallback, 0, argument->dtype)};
        if (declared->is_parameter)
            text_printf(out, "param %s: %s = %s\n%s", p->spellings[argument->id].text, scan_dtype_name(argument->dtype),
                        literal(p, &fallback).text, i + 1 == p->program->arguments.count ? "\n" : "");
    }
}

/* A statement that makes a plain output binds its name. The rest are bound together, since those that are updated in
 * place may be made from each other. */
static const char *print_body(scan_printer *p)
{
    const ir_graph *graph = p->program->written;
    ir_nodes outputs = {0};
    for (int i = 0; i < graph->arguments.count; i++) {
        if (p->program->arguments.at[i].role == SCAN_INPUT)
            continue;
        const ir_node *value = graph->body->results.at[outputs.count];
        if (p->program->arguments.at[i].role == SCAN_OUTPUT && value->region == graph->body &&
            !strchr(p->program->arguments.at[i].name, '.'))
            p->outputs[value->id] = p->spellings[graph->arguments.at[i]->id].text;
        vec_push(p->memory, outputs, graph->arguments.at[i]);
    }
    scan_block block = scan_text_enter(p);
    scan_text_nodes(p, graph->top, 0, graph->top->nodes.count);
    scan_text_nodes(p, graph->body, 0, graph->body->nodes.count);
    entries bound = {0};
    for (int i = 0; i < outputs.count; i++)
        vec_push(p->memory, bound,
                 (entry){p->spellings[outputs.at[i]->id].text, p->spellings[graph->body->results.at[i]->id].text});
    bound = with_records(p, bound, false);
    const char *names = NULL, *values = NULL;
    vec_each (each, bound) {
        if (strcmp(each->name, each->text) != 0) {
            names = scan_text_join(p, names, each->name);
            values = scan_text_join(p, values, each->text);
        }
    }
    bool is_output = false; /* then the line that binds it must stay */
    vec_each (each, bound)
        is_output = is_output || (values && strcmp(each->name, values) == 0);
    if (names)
        scan_text_line(p, "%s = %s", names, is_output ? values : scan_text_unbound(p, values));
    return scan_text_leave(p, block, NULL);
}

void emit_scan_text(text *out, const scan_program *program)
{
    arena *memory = out->memory;
    const ir_graph *graph = program->written;
    scan_printer printer = {memory,
                            program,
                            ir_find_uses(memory, graph),
                            .last_epochs.memory = memory,
                            .names.memory = memory,
                            .facts.memory = memory};
    scan_printer *p = &printer;
    p->spellings = NEW_ARRAY(memory, spelling, graph->node_count);
    p->epochs = NEW_ARRAY(memory, int, graph->node_count);
    p->outputs = NEW_ARRAY(memory, const char *, graph->node_count);
    /* Each line is counted again for every block that it is in. */
    if (__builtin_mul_overflow(limit_value(LIMIT_TEXT), 16, &p->bytes_left))
        p->bytes_left = INT64_MAX;
    number_epochs(p, graph->body);
    name_arguments(p);
    const char *inputs = declarations(p, SCAN_INPUT), *outputs = declarations(p, SCAN_OUTPUT), *body = print_body(p);
    for (int i = 0; i < HELPER_COUNT; i++)
        text_printf(out, "%s", p->helpers >> i & 1 ? helper_texts[i] : "");
    print_parameters(p, out);
    text_printf(out, "program %s(%s) -> (%s) %s\n", unreserved(memory, program->name), inputs, outputs, body);
}
