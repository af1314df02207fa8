/* Facts become inequalities over atoms: the nodes that are not sums. A fact with an "or" in it, and an atom such as a
 * minimum, splits the problem into cases. */
#include "ir/prove.h"

#include "ir/graph.h"
#include "ir/inequalities.h"
#include "ir/uses.h"

#include <string.h>

enum { INDEX_COLUMN = 0, MOST_CHOICES = 24, MOST_CASES = 200, MOST_FACT_DEPTH = 24, MOST_FACTS = 64 };

/* Something with two cases: a bool that has `value`, or what defines an integer atom. */
typedef struct choice {
    ir_node *node;
    bool value;
} choice;

typedef struct problem {
    ir_node *atoms[SYSTEM_MOST_COLUMNS]; /* but for INDEX_COLUMN */
    int atom_count, choice_count, depth;
    choice choices[MOST_CHOICES];
    inequalities system;
} problem;

typedef struct search {
    int cases_left;
    const ir_node *check; /* if set, cases that the sizes decide are added to `violations` */
    bool above;
    arena *memory;
    ir_violations *violations;
} search;

void facts_assume(ir_facts *facts, ir_node *condition, bool value)
{
    vec_push(facts->memory, facts->list, ((ir_fact){condition, NULL, value}));
}

void facts_assume_at_most(ir_facts *facts, ir_node *a, ir_node *b, int64_t slack)
{
    vec_push(facts->memory, facts->list, ((ir_fact){a, b, slack}));
}

void facts_assume_within(ir_facts *facts, ir_node *index, ir_node *lo, ir_node *hi)
{
    facts_assume_at_most(facts, lo, index, 0);
    facts_assume_at_most(facts, index, hi, -1);
}

void facts_assume_loop(ir_facts *facts, const ir_node *loop)
{
    if (loop->loop->shortest)
        facts_assume_at_most(facts, ir_lo(loop, 0), ir_hi(loop, 0), -loop->loop->shortest);
    for (int dim = 0; loop->loop->kind != LOOP_WHILE && dim < loop->loop->dims; dim++)
        facts_assume_within(facts, ir_index(loop, dim), ir_lo(loop, dim), ir_hi(loop, dim));
}

static void define_atom(problem *p, ir_node *atom);

static int column_of(problem *p, ir_node *atom)
{
    for (int column = 1; column < p->atom_count; column++)
        if (p->atoms[column] == atom)
            return column;
    if (p->atom_count == SYSTEM_MOST_COLUMNS)
        return -1;
    int column = p->atom_count++;
    p->atoms[column] = atom;
    define_atom(p, atom);
    return column;
}

/* A sum that may wrap around is an atom of its own: its terms say nothing about how it compares. */
static bool add_multiple(problem *p, system_row *row, int64_t factor, ir_node *value)
{
    if (!value)
        return true;
    if (value->kind == IR_CAST && value->dtype == SCAN_I64 && value->args[0]->dtype == SCAN_I32)
        value = value->args[0];
    if (value->kind == IR_CONST)
        return row_add(row, -1, factor, value->value.i);
    if (value->kind != IR_AFFINE || value->wraps) {
        int column = column_of(p, value);
        return column >= 0 && row_add(row, column, factor, 1);
    }
    bool fits = row_add(row, -1, factor, value->value.i);
    for (int i = 0; fits && i < value->count; i++) {
        int64_t product;
        fits = !__builtin_mul_overflow(factor, value->coefficients[i], &product) &&
               add_multiple(p, row, product, value->args[i]);
    }
    return fits;
}

/* `row` + of_a * a + of_b * b >= 0, where a NULL node is zero. */
static void require(problem *p, system_row row, int64_t of_a, ir_node *a, int64_t of_b, ir_node *b)
{
    if (add_multiple(p, &row, of_a, a) && add_multiple(p, &row, of_b, b))
        system_add(&p->system, &row);
    else
        p->system.loose = true;
}

static void at_most(problem *p, ir_node *a, ir_node *b, int64_t slack)
{
    require(p, (system_row){.constant = slack}, -1, a, 1, b);
}

static void equal(problem *p, ir_node *a, ir_node *b)
{
    at_most(p, a, b, 0);
    at_most(p, b, a, 0);
}

static void add_choice(problem *p, ir_node *node, bool value)
{
    if (p->choice_count < MOST_CHOICES)
        p->choices[p->choice_count++] = (choice){node, value};
    else
        p->system.loose = true;
}

static void define_quotient(problem *p, ir_node *quotient, int64_t divisor)
{
    require(p, (system_row){0}, 1, quotient->args[0], -divisor, quotient);
    require(p, (system_row){.constant = divisor - 1}, -1, quotient->args[0], divisor, quotient);
}

static void define_atom(problem *p, ir_node *atom)
{
    ir_node *parts[3];
    bool varies = !ir_is_invariant(atom), is_extreme = ir_is_op(atom, OP_MIN) || ir_is_op(atom, OP_MAX);
    if (atom->values.least >= 0 && atom->kind != IR_PARAM && atom->dtype != SCAN_BOOL)
        at_most(p, NULL, atom, 0);
    if (atom->dtype == SCAN_BOOL)
        return;
    if (is_extreme) {
        for (int i = 0; i < 2; i++)
            at_most(p, atom->op == OP_MIN ? atom : atom->args[i], atom->op == OP_MIN ? atom->args[i] : atom, 0);
        if (varies)
            add_choice(p, atom, true);
    } else if (ir_is_op(atom, OP_FLOOR_DIV) && atom->args[1]->kind == IR_CONST && atom->args[1]->value.i > 0) {
        define_quotient(p, atom, atom->args[1]->value.i);
    } else if (varies && (parts[0] = ir_choice(atom, parts + 1))) {
        add_choice(p, atom, true);
    } else if (varies) {
        if (ir_is_op(atom, OP_MOD))
            add_choice(p, atom, true);
        /* An index is defined by its loop's facts; any other atom may take fewer values than they allow. */
        bool is_index = atom->kind == IR_PARAM && atom->region->owner && ir_is_index(atom);
        p->system.loose = p->system.loose || !is_index;
    }
}

static void assume_comparison(problem *p, ir_node *comparison, bool value)
{
    ir_node *a = comparison->args[0], *b = comparison->args[1];
    ir_op op = (ir_op)comparison->op;
    if (op == OP_EQ || op == OP_NE) {
        if (value == (op == OP_EQ))
            equal(p, a, b);
        else
            add_choice(p, comparison, value);
        return;
    }
    bool a_is_smaller = (op == OP_LT || op == OP_LE) == value, strict = (op == OP_LT || op == OP_GT) == value;
    at_most(p, a_is_smaller ? a : b, a_is_smaller ? b : a, -(int64_t)strict);
}

static void assume(problem *p, ir_node *condition, bool value)
{
    ir_node *parts[3];
    if (p->depth >= MOST_FACT_DEPTH) {
        p->system.loose = true;
        return;
    }
    p->depth++;
    if (ir_is_op(condition, OP_NOT)) {
        assume(p, condition->args[0], !value);
    } else if (ir_is_op(condition, value ? OP_AND : OP_OR) && p->system.count < SYSTEM_MOST_ROWS / 2) {
        p->depth += 2; /* both sides are followed, so a shared chain must end sooner */
        assume(p, condition->args[0], value);
        assume(p, condition->args[1], value);
        p->depth -= 2;
    } else if (ir_is_op(condition, value ? OP_OR : OP_AND) || (parts[0] = ir_choice(condition, parts + 1))) {
        add_choice(p, condition, value);
    } else if (condition->kind == IR_OP && condition->count == 2 && dtype_is_integer(condition->args[0]->dtype)) {
        assume_comparison(p, condition, value);
    } else if (ir_is_invariant(condition)) {
        require(p, (system_row){.constant = -(int64_t)value}, value ? 1 : -1, condition, 0, NULL);
    } else {
        p->system.loose = true;
    }
    p->depth--;
}

static void take_case(problem *p, choice open, int side)
{
    ir_node *node = open.node, *parts[3];
    parts[0] = ir_choice(node, parts + 1);
    if (parts[0]) {
        assume(p, parts[0], side == 0);
        if (node->dtype == SCAN_BOOL)
            assume(p, parts[1 + side], open.value);
        else
            equal(p, node, parts[1 + side]);
    } else if (node->op == OP_AND || node->op == OP_OR) {
        assume(p, node->args[side], open.value);
    } else if (node->op == OP_EQ || node->op == OP_NE) {
        at_most(p, node->args[side], node->args[!side], -1);
    } else if (node->op != OP_MOD) {
        equal(p, node, node->args[side]);
    } else if (side == 0) {
        at_most(p, NULL, node, 0);
        at_most(p, node, node->args[1], -1);
    } else {
        at_most(p, node->args[1], NULL, 0);
    }
}

static void add_violation(const search *s, const problem *p, const inequalities *system)
{
    ir_violation violation = {.check = s->check, .above = s->above, .count = system->count};
    int columns[SYSTEM_MOST_COLUMNS];
    violation.atoms = NEW_ARRAY(s->memory, ir_node *, p->atom_count);
    for (int column = 1; column < p->atom_count; column++) {
        if (ir_is_invariant(p->atoms[column])) {
            columns[violation.atom_count] = column;
            violation.atoms[violation.atom_count++] = p->atoms[column];
        }
    }
    violation.inequalities = NEW_ARRAY(s->memory, ir_inequality, system->count);
    for (int i = 0; i < system->count; i++) {
        int64_t *coefficients = NEW_ARRAY(s->memory, int64_t, violation.atom_count);
        for (int atom = 0; atom < violation.atom_count; atom++)
            coefficients[atom] = system->rows[i].at[columns[atom]];
        violation.inequalities[i] =
            (ir_inequality){system->rows[i].constant, system->rows[i].at[INDEX_COLUMN], coefficients};
    }
    vec_push(s->memory, *s->violations, violation);
}

static bool hand_to_call(const search *s, const problem *p)
{
    inequalities system = p->system;
    uint32_t varying = 0;
    for (int column = 1; column < p->atom_count; column++)
        varying |= (uint32_t)!ir_is_invariant(p->atoms[column]) << column;
    system_eliminate(&system, varying);
    if (!system.impossible && !system.loose)
        add_violation(s, p, &system);
    return system.impossible || !system.loose;
}

/* Whether every case is impossible, or is one that the start of a call decides. */
static bool settle(search *s, const problem *p, int next_choice)
{
    problem *copy = &(problem){0};
    copy->system = p->system;
    system_eliminate(&copy->system, (1U << p->atom_count) - 1);
    if (copy->system.impossible)
        return true;
    if (next_choice == p->choice_count)
        return s->check && hand_to_call(s, p);
    for (int side = 0; side < 2; side++) {
        if (--s->cases_left < 0)
            return false;
        *copy = *p;
        take_case(copy, p->choices[next_choice], side);
        if (!settle(s, copy, next_choice + 1))
            return false;
    }
    return true;
}

static void start(problem *p)
{
    p->atom_count = 1;
    p->choice_count = p->depth = p->system.count = 0;
    p->system.impossible = p->system.loose = false;
}

/* Innermost first, so that if some do not fit they are the ones least likely to matter. */
static void assume_facts(problem *p, const ir_facts *facts)
{
    int first = facts->list.count > MOST_FACTS ? facts->list.count - MOST_FACTS : 0;
    for (int i = facts->list.count - 1; i >= first; i--) {
        ir_fact fact = facts->list.at[i];
        if (fact.b)
            at_most(p, fact.a, fact.b, fact.slack);
        else
            assume(p, fact.a, fact.slack != 0);
    }
    p->system.loose = p->system.loose || first > 0 || facts->unknown_loops > 0;
}

bool facts_prove(const ir_facts *facts, ir_node *condition, bool value)
{
    problem p;
    start(&p);
    assume(&p, condition, !value);
    if (p.system.count == 0 && p.choice_count == 0)
        return p.system.impossible;
    assume_facts(&p, facts);
    return settle(&(search){.cases_left = MOST_CASES / 8}, &p, 0);
}

bool facts_prove_within(const ir_facts *facts, ir_node *value, ir_node *lo, ir_node *hi)
{
    for (int above = 0; above < 2; above++) {
        problem p;
        start(&p);
        at_most(&p, above ? hi : value, above ? value : lo, above - 1);
        assume_facts(&p, facts);
        if (!settle(&(search){.cases_left = MOST_CASES / 8}, &p, 0))
            return false;
    }
    return true;
}

static bool settle_value(const ir_facts *facts, const ir_node *check, ir_node *value, arena *memory,
                         ir_violations *violations)
{
    int before = violations->count;
    for (int sign = -1; sign <= 1; sign += 2) {
        bool above = sign > 0;
        problem p;
        start(&p);
        require(&p, (system_row){.at[INDEX_COLUMN] = -sign}, sign, value, 0, NULL);
        require(&p, (system_row){.constant = above ? 0 : -1, .at[INDEX_COLUMN] = sign}, -sign,
                check->args[above ? CHECK_HI : CHECK_LO], 0, NULL);
        assume(&p, check->args[CHECK_WHEN], true);
        assume_facts(&p, facts);
        if (!settle(&(search){MOST_CASES, check, above, memory, violations}, &p, 0)) {
            violations->count = before;
            return false;
        }
    }
    return true;
}

/* Whether the value is a sum such as `i + h`, with one term of any size. If it wraps around, it is so far from zero
 * that it is out of range, just as the true sum is. */
static bool wraps_only_out_of_range(const ir_node *check)
{
    const ir_node *sum = check->args[CHECK_VALUE];
    if (sum->kind != IR_AFFINE || !sum->wraps || !ir_is_modest(check->args[CHECK_LO]) ||
        !ir_is_modest(check->args[CHECK_HI]))
        return false;
    interval others[AFFINE_MOST_TERMS];
    bool found = false;
    for (int i = 0; i < sum->count; i++) {
        bool is_large =
            !found && !ir_is_modest(sum->args[i]) && (sum->coefficients[i] == 1 || sum->coefficients[i] == -1);
        others[i] = is_large ? interval_point(0) : sum->args[i]->values;
        found = found || is_large;
    }
    return interval_is_within(ir_interval_of(sum, others), IR_MODEST);
}

bool facts_settle_check(const ir_facts *facts, const ir_node *check, arena *memory, ir_violations *violations)
{
    if (settle_value(facts, check, check->args[CHECK_VALUE], memory, violations))
        return true;
    ir_node unwrapped = *check->args[CHECK_VALUE];
    unwrapped.wraps = false;
    return wraps_only_out_of_range(check) && settle_value(facts, check, &unwrapped, memory, violations);
}
