/* Programs as text: statements, and which values get a variable. */
#include "emit/scan_text.h"

#include <string.h>

/* How many nodes after a check are searched for the one that it guards. */
enum { CHECK_LOOKAHEAD = 72 };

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
    if (!is_near && strchr(written, '[')) /* it has taken in a read, whose array may be updated before the use */
        return false;
    if (node->kind == IR_AFFINE || (node->kind == IR_CAST && dtype_is_integer(node->args[0]->dtype) && uses < 4))
        return true;
    if (node->kind == IR_LOAD && is_input(p, node->args[0]))
        return is_near;
    return uses <= 1 &&
           (is_near || (ir_is_pure(node) && !dtype_is_float(node->args[0]->dtype)) || ir_is_invariant(node));
}

static void define(scan_printer *p, const ir_node *node, spelling value)
{
    scan_text_count_bytes(p, value.text);
    if (node->kind == IR_CONST || is_written_in_its_uses(p, node, value.text))
        p->spellings[node->id] = (spelling){value.text, value.binds, 0};
    else
        scan_text_binding(p, scan_text_bind(p, node, node->name), value.text);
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
        scan_text_binding(p, names, expression);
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
    for (int i = check->position + 1; i < region->nodes.count && i <= check->position + CHECK_LOOKAHEAD; i++) {
        const ir_node *node = region->nodes.at[i];
        if (kind == FAULT_SHORT_COLUMN && node->kind == IR_LOOP &&
            node->loop->shortest == check->args[CHECK_LO]->value.i && i == check->position + 1)
            return true;
        if (kind == FAULT_ZERO_DIVISOR && i == check->position + 1 &&
            (ir_is_op(node, OP_MOD) || ir_is_op(node, OP_FLOOR_DIV)))
            return !scan_text_may_divide_unchecked(p, node) && check->args[CHECK_WHEN]->count &&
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

static void print_assert_or_print(scan_printer *p, const ir_node *node)
{
    const char *quoted = scan_text_quoted(p, node->site->subject);
    const ir_node *when = node->args[CHECK_WHEN];
    int shown = node->site->shown_count;
    if (node->site->kind == FAULT_PRINT && !p->inlines_all)
        scan_text_line(p, "print %s%s%s", quoted, shown ? ", " : "",
                       scan_text_list(p, node->args + node->count - shown, shown));
    else if (node->site->kind != FAULT_PRINT)
        scan_text_line(p, "assert %s%s, %s", ir_is_op(when, OP_NOT) ? "" : "not ",
                       ir_is_op(when, OP_NOT) ? scan_text_value(p, when->args[0], BINDS_OR)
                                              : scan_text_value(p, when, BINDS_ATOM),
                       quoted);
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
            print_assert_or_print(p, node);
        else if (node->kind == IR_CHECK)
            print_check(p, node);
        else if (node->kind != IR_SETTING && node->kind != IR_ARGUMENT && node->kind != IR_SIZE)
            define(p, node, scan_text_expression(p, node));
    }
}
