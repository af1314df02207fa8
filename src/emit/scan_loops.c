/* Programs as text: loops. A reduction or scatter whose operator is not a built-in one, or that asserts, is printed as
 * a fold. */
#include "emit/scan_text.h"

#include <string.h>

const char *scan_text_bound(scan_printer *p, ir_node *bound, binding least)
{
    ir_sum sum;
    ir_sum_of(bound, &sum);
    for (int i = 0; i < sum.count; i++)
        p->is_in_range[sum.atoms[i]->id] = true;
    return scan_text_value(p, bound, least);
}

static const char *generator(scan_printer *p, const ir_node *node, int dim)
{
    ir_node *lo = ir_lo(node, dim), *hi = ir_hi(node, dim), *index = ir_index(node, dim);
    facts_assume_within(&p->facts, index, lo, hi);
    const char *from = ir_is_const(lo, 0) ? "" : arena_format(p->memory, "%s..", scan_text_bound(p, lo, BINDS_SUM));
    return arena_format(p->memory, "%s in %s%s", scan_text_bind(p, index, node->loop->names[dim]), from,
                        scan_text_bound(p, hi, BINDS_SUM));
}

static void print_map(scan_printer *p, const ir_node *node)
{
    const ir_region *body = ir_body(node);
    const char *generators = NULL;
    scan_block block = scan_text_enter(p);
    for (int dim = 0; dim < node->loop->dims; dim++)
        generators = scan_text_join(p, generators, generator(p, node, dim));
    scan_text_nodes(p, body, 0, body->nodes.count);
    const char *braces = scan_text_leave(p, block, scan_text_list(p, body->results.at, body->results.count));
    scan_text_results(p, node->results, node->result_count,
                      arena_format(p->memory, "%s %s %s", node->result_count ? "map" : "for", generators, braces));
}

/* A condition that the region computes, for a place that takes no statements. The body then computes the same again. */
static const char *condition_in_head(scan_printer *p, const ir_region *region, ir_node *condition)
{
    scan_block block = scan_text_enter(p);
    p->inlines_all = true;
    int end = 0;
    vec_each (each, region->nodes)
        if (*each == ir_statement(condition) ||
            (ir_asserts(*each) && ((*each)->args[0] != condition || *each != vec_last(region->nodes))))
            end = (*each)->position + 1;
    scan_text_nodes(p, region, 0, end);
    p->inlines_all = false;
    const char *value = scan_text_value(p, condition, BINDS_OR);
    bool is_bare = !block.lines->length;
    const char *braces = scan_text_leave(p, block, value);
    return is_bare ? value : arena_format(p->memory, "(if true %s else { false })", braces);
}

/* A scan yields after its states are bound anew, so what it yields is worked out before. */
static const char *yields_of(scan_printer *p, const ir_node *node, const char *const *states)
{
    const ir_nodes *results = &ir_body(node)->results;
    const char *list = NULL;
    bool is_state = node->loop->yields == node->loop->states;
    for (int i = node->loop->states; i < node->result_count; i++) {
        const ir_node *value = results->at[i];
        const char *written = p->spellings[value->id].text;
        int state = 0;
        while (state < node->loop->states && strcmp(p->spellings[results->at[state]->id].text, written) != 0)
            state++;
        bool is_safe = !node->loop->states || value->kind == IR_CONST ||
                       (p->spellings[value->id].block && value->kind != IR_PARAM && value->kind != IR_UPDATE);
        if (state < node->loop->states) {
            written = states[state];
        } else if (!is_safe) {
            const char *name = scan_text_name(p, node->results[i]->name);
            scan_text_line(p, "%s = %s", name, written);
            written = name;
        }
        is_state = is_state && state == i - node->loop->states;
        list = scan_text_join(p, list, written);
    }
    return list && !is_state ? arena_format(p->memory, "yield %s", list) : NULL;
}

/* The graph has one body, with branches on the level. These facts decide them. */
static void assume_pass(scan_printer *p, const ir_node *node, int pass)
{
    const ir_loop *loop = node->loop;
    ir_node *lo = ir_lo(node, 0), *hi = ir_hi(node, 0), *index = ir_index(node, 0);
    int before = pass - (pass > loop->peeled[0]), after = loop->shortest - pass - (pass < loop->peeled[0]);
    int above = loop->backward ? after : before, below = loop->backward ? before : after;
    facts_assume_at_most(&p->facts, lo, index, -above);
    facts_assume_at_most(&p->facts, index, hi, -1 - below);
    if (pass != loop->peeled[0] && (pass < loop->peeled[0]) != loop->backward)
        facts_assume_at_most(&p->facts, index, lo, above);
    else if (pass != loop->peeled[0])
        facts_assume_at_most(&p->facts, hi, index, 1 + below);
}

static const char *print_pass(scan_printer *p, const ir_node *node, const char *const *states, int pass)
{
    const ir_region *body = ir_body(node);
    scan_block block = scan_text_enter(p);
    for (int i = 0; i < node->loop->states; i++)
        p->spellings[ir_state(node, i)->id].block = p->depth;
    if (node->loop->shortest && node->result_count)
        assume_pass(p, node, pass);
    scan_text_nodes(p, body, 0, body->nodes.count);
    const char *yields = yields_of(p, node, states), *names = NULL, *values = NULL;
    for (int i = 0; i < node->loop->states; i++) {
        const char *next = p->spellings[body->results.at[i]->id].text;
        if (strcmp(next, states[i]) != 0) {
            names = scan_text_join(p, names, states[i]);
            values = scan_text_join(p, values, next);
        }
    }
    const char *rebinding = names ? arena_format(p->memory, "%s = %s", names, scan_text_unbound(p, values)) : NULL;
    if (rebinding && yields)
        scan_text_line(p, "%s", rebinding);
    return scan_text_leave(p, block, yields ? yields : rebinding);
}

static const char *print_passes(scan_printer *p, const ir_node *node, const char *const *states)
{
    if (!node->loop->shortest || !node->result_count)
        return print_pass(p, node, states, 0);
    scan_block block = scan_text_enter(p);
    p->open_passes++;
    for (int pass = 0, body = node->loop->peeled[0]; pass <= node->loop->shortest; pass++)
        scan_text_line(p, "%s %s",
                       pass < body    ? "prologue"
                       : pass == body ? "body"
                                      : "epilogue",
                       print_pass(p, node, states, pass));
    p->open_passes--;
    return scan_text_leave(p, block, NULL);
}

static void print_sweep(scan_printer *p, const ir_node *node)
{
    const ir_loop *loop = node->loop;
    const char **states = NEW_ARRAY(p->memory, const char *, loop->states), *with = NULL, *finals = NULL, *head;
    const ir_node *held = p->holds;
    scan_block names = scan_text_enter(p);
    p->depth--;
    for (int i = 0; i < loop->states; i++) {
        states[i] = scan_text_bind(p, ir_state(node, i), ir_state(node, i)->name ? ir_state(node, i)->name : "s");
        with = scan_text_join(
            p, with, arena_format(p->memory, "%s = %s", states[i], p->spellings[ir_initial(node, i)->id].text));
    }
    if (loop->kind == LOOP_WHILE) {
        head =
            arena_format(p->memory, "while %s", condition_in_head(p, ir_body(node), vec_last(ir_body(node)->results)));
        p->holds = vec_last(ir_body(node)->results);
        p->spellings[ir_index(node, 0)->id].text = "0";
    } else {
        head = arena_format(p->memory, "%s %s%s",
                            loop->yields   ? "scan"
                            : loop->states ? "fold"
                                           : "for",
                            generator(p, node, 0), loop->backward ? " backward" : "");
    }
    const char *passes = print_passes(p, node, states);
    p->holds = held;
    p->depth++;
    scan_text_leave(p, names, NULL);
    ir_nodes results = {0};
    for (int i = loop->states; i < node->result_count; i++)
        vec_push(p->memory, results, node->results[i]);
    for (int i = 0; i < loop->states; i++) {
        if (!loop->yields || p->uses[node->results[i]->id].count)
            vec_push(p->memory, results, node->results[i]);
        if (loop->yields && p->uses[node->results[i]->id].count)
            finals = scan_text_join(p, finals, states[i]);
    }
    scan_text_results(p, results.at, results.count,
                      arena_format(p->memory, "%s%s %s%s", head,
                                   with ? arena_format(p->memory, " with (%s)", with) : "", passes,
                                   finals ? arena_format(p->memory, " final (%s)", finals) : ""));
}

/* A reduce or scatter as the builder makes it: a loop for each generator, perhaps a branch, and one operation. */
typedef struct reduction {
    VEC(const ir_node *) loops;
    const ir_node *branch, *key, *combination, *left, *element;
    const ir_region *region; /* of the element */
} reduction;

static const ir_node *inner_generator(const scan_printer *p, const ir_node *node)
{
    const ir_region *body = ir_body(node);
    const ir_node *inner = ir_statement(body->results.at[0]);
    bool fits = inner->region == body && ir_is_loop(inner, node->loop->kind) &&
                ir_initial(inner, 0) == ir_state(node, 0) && p->uses[ir_state(node, 0)->id].count == 1 &&
                ir_has_fixed_range(inner, 0);
    vec_each (each, body->nodes)
        fits = fits && (*each == inner || ir_is_pure(*each));
    return fits ? inner : NULL;
}

static bool find_reduction(const scan_printer *p, const ir_node *node, reduction *r)
{
    for (const ir_node *inner = node; inner; inner = inner_generator(p, inner))
        vec_push(p->memory, r->loops, node = inner);
    if (ir_asserts(node))
        return false;
    r->region = ir_body(node);
    const ir_node *left = ir_state(node, 0), *next = r->region->results.at[0], *last = ir_statement((ir_node *)next);
    int uses = 1;
    if (last->kind == IR_IF && last->region == r->region && last->result_count == 1 &&
        last->regions[1]->results.at[0] == left && !last->regions[1]->nodes.count) {
        r->branch = last;
        r->region = last->regions[0];
        next = r->region->results.at[0];
        uses++;
    }
    const ir_node *state = left;
    if (node->loop->kind == LOOP_SCATTER) {
        if (next->kind != IR_UPDATE || next->args[0] != state || next->region != r->region)
            return false;
        r->key = next->args[1];
        r->element = next = next->args[2];
        if (p->uses[state->id].count == uses++)
            return true;
        left = next;
        for (int i = 0; i < next->count; i++)
            left = next->args[i]->count && next->args[i]->args[0] == state ? next->args[i] : left;
        if (left->kind != IR_LOAD || left->args[0] != state || left->args[1] != r->key || p->uses[left->id].count != 1)
            return false;
    }
    r->combination = next;
    r->left = left;
    r->element = next->count ? next->args[next->count - 1] : NULL;
    bool is_op = ir_is_op(next, OP_ADD) || ir_is_op(next, OP_MUL) || ir_is_op(next, OP_MIN) || ir_is_op(next, OP_MAX);
    return (is_op ? next->args[0] == left : next->kind == IR_AFFINE && ir_coefficient(next, left) == 1) &&
           p->uses[state->id].count == uses && p->uses[next->id].count == 1;
}

static void print_reduction(scan_printer *p, const ir_node *node, const reduction *r)
{
    const ir_node *innermost = vec_last(r->loops);
    const char *generators = NULL, *where = "", *start = p->spellings[ir_initial(node, 0)->id].text;
    scan_block block = scan_text_enter(p);
    vec_each (each, r->loops) {
        generators = scan_text_join(p, generators, generator(p, *each, 0));
        p->spellings[ir_state(*each, 0)->id] = (spelling){"_", .binds = BINDS_ATOM};
        p->inlines_all = true;
        vec_each (hoisted, ir_body(*each)->nodes)
            if (*each != innermost && ir_is_pure(*hoisted))
                scan_text_nodes(p, ir_body(*each), (*hoisted)->position, (*hoisted)->position + 1);
        p->inlines_all = false;
    }
    if (r->branch) {
        where = arena_format(p->memory, " where %s", condition_in_head(p, ir_body(innermost), r->branch->args[0]));
        scan_text_nodes(p, ir_body(innermost), 0, r->branch->position);
        facts_assume(&p->facts, r->branch->args[0], true);
    }
    vec_each (each, r->region->nodes) {
        bool combines = *each == r->combination || ((*each)->count && (*each)->args[0] == ir_state(innermost, 0));
        if (!combines)
            scan_text_nodes(p, r->region, (*each)->position, (*each)->position + 1);
    }
    bool is_sum = r->combination && r->combination->kind == IR_AFFINE;
    const char *op = NULL, *element = is_sum ? scan_text_sum_without(p, r->combination, r->left)
                                             : p->spellings[r->element->id].text;
    if (r->combination)
        op = is_sum || r->combination->op == OP_ADD ? "add"
             : r->combination->op == OP_MUL         ? "mul"
                                                    : op_table[r->combination->op].spelling;
    const char *braces =
        scan_text_leave(p, block, scan_text_join(p, r->key ? p->spellings[r->key->id].text : NULL, element));
    const char *head = !r->key ? arena_format(p->memory, "reduce(%s, %s)", op, start)
                               : arena_format(p->memory, "scatter(%s)", op ? scan_text_join(p, start, op) : start);
    scan_text_results(p, node->results, 1, arena_format(p->memory, "%s %s%s %s", head, generators, where, braces));
}

void scan_text_loop(scan_printer *p, const ir_node *node)
{
    bool inlines_all = p->inlines_all;
    reduction found = {0};
    p->inlines_all = false;
    if (node->loop->kind == LOOP_MAP)
        print_map(p, node);
    else if ((node->loop->kind == LOOP_REDUCE || node->loop->kind == LOOP_SCATTER) && find_reduction(p, node, &found))
        print_reduction(p, node, &found);
    else
        print_sweep(p, node);
    p->inlines_all = inlines_all;
}
