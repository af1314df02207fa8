/* Gives the first and last levels code of their own, in which lowering settles the tests on the index. */
#include "ir/graph.h"
#include "rewrite/rules/rules.h"

enum { MOST_PEELED = 4 };

/* Whether the two sides of `test` are equal when the index is `bound` plus a constant, which goes to `distance`.
 * `sign` is the index's coefficient in their difference. */
static bool meet_near(const ir_node *test, ir_node *index, int64_t sign, ir_node *bound, int64_t *distance)
{
    ir_node *values[] = {test->args[0], test->args[1], index, bound};
    int64_t factors[] = {-sign, sign, 1, -1};
    ir_sum sums[COUNT_OF(values)];
    *distance = 0;
    for (int i = 0; i < COUNT_OF(values); i++) {
        if (!ir_is_modest(values[i]))
            return false;
        ir_sum_of(values[i], &sums[i]);
        *distance += factors[i] * sums[i].constant;
    }
    for (int i = 0; i < COUNT_OF(values); i++) {
        for (int term = 0; term < sums[i].count; term++) {
            int64_t total = 0;
            for (int j = 0; j < COUNT_OF(values); j++)
                total += factors[j] * ir_coefficient(values[j], sums[i].atoms[term]);
            if (total != 0)
                return false;
        }
    }
    return true;
}

/* Notes how many levels at the low end and at the high end a comparison treats differently from the rest. */
static void note_test(const ir_node *loop, int dim, const ir_node *test, int *ends)
{
    ir_node *index = ir_index(loop, dim);
    int64_t sign = (int64_t)((uint64_t)ir_coefficient(test->args[0], index) -
                             (uint64_t)ir_coefficient(test->args[1], index)),
            distance;
    bool exact = test->op == OP_EQ || test->op == OP_NE,
         goes_with_lower = (test->op == OP_LE || test->op == OP_GT) == (sign > 0);
    for (int end = 0; end < 2 && (sign == 1 || sign == -1); end++) {
        if (!meet_near(test, index, sign, (end ? ir_hi : ir_lo)(loop, dim), &distance))
            continue;
        int64_t count = end ? -distance - (!exact && goes_with_lower) : distance + (exact || goes_with_lower);
        if (count > ends[end] && count <= MOST_PEELED)
            ends[end] = (int)count;
    }
}

static bool peel(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    site at = site_at(rw, *where);
    ir_level *level = site_level(&at);
    int dim = level->axis, ends[2] = {0};
    if (at.loop->loop->kind == LOOP_WHILE || dim >= SCAN_MAX_RANK || level->step > 1 || level->automatic ||
        schedule_depth(&at.schedule, at.level))
        return pass_over(rw, "it does not run over a whole range, one level at a time");
    if (at.in_lanes || level_lanes(level) > 1 || level->mode == MODE_PARALLEL || level->sunk)
        return pass_over(rw, "its iterations run together");
    vec_each (each, ir_body(at.loop)->nodes) /* arithmetic on the index is hoisted this far */
        if ((*each)->kind == IR_OP && (*each)->op >= OP_EQ && (*each)->op <= OP_GE &&
            (*each)->args[0]->dtype == SCAN_I64)
            note_test(at.loop, dim, *each, ends);
    bool more = false;
    for (int end = 0; end < 2; end++) {
        int *peeled = &level->peeled[end != at.loop->loop->backward];
        more = more || ends[end] > *peeled;
        *peeled = ends[end] > *peeled ? ends[end] : *peeled;
    }
    if (more)
        return commit(rw, &at);
    /* Levels are usually a scan's, so that is the refusal to show. */
    return (at.loop->loop->kind == LOOP_MAP ? pass_over : decline)(
        rw, "no test that sets apart up to %d of its first or last levels is left in it", MOST_PEELED);
}

const rule peel_rule = {"peel", "", "peel", "Turn tests for the first and last levels into prologues and epilogues",
                        .apply = peel};
