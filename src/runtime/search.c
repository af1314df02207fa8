/* Branch and bound: a box of indices is dropped if interval arithmetic shows that the check holds in it, and is
 * otherwise halved. Single points are evaluated exactly, so a failure that is reported is real. */
#include "runtime/search.h"

#include "runtime/interval.h"

enum { MOST_BOXES = 4096, MOST_HALVINGS = 256 };
enum { TERM_VALUE, TERM_LO, TERM_HI, TERM_WHEN, TERM_INDICES };

typedef struct index_search {
    const step_table *table;
    const call_step *steps;
    int count, boxes_left;
    const scalar *frame;
    interval box[SEARCH_MOST_STEPS]; /* of the steps that are indices */
    interval values[SEARCH_MOST_STEPS];
    scalar least[SEARCH_MOST_STEPS]; /* of each of those values; a single float is held as its bits */
} index_search;

static interval enclose_step(const index_search *s, const call_step *step, const interval *x)
{
    int64_t factors[AFFINE_MOST_TERMS];
    bool is_exact = true;
    for (int i = 0; i < step->term_count; i++) {
        factors[i] = s->table->terms[step->first_term + i].factor;
        is_exact = is_exact && interval_is_point(x[i]);
    }
    return is_exact                  ? interval_point(step_compute(s->table, step, s->least).i)
           : step->kind == STEP_SUM  ? interval_of_sum(step->value, step->term_count, factors, x)
           : step->kind == STEP_CAST ? interval_of_cast(x[0], step->from, step->dtype)
                                     : interval_of_op(step->op, step->from, step->dtype, x);
}

/* False if no point of the box gets past this step; the check is passed by failing. */
static bool take_step(index_search *s, const call_step *step)
{
    interval x[AFFINE_MOST_TERMS] = {{0, 0}}, *value = &s->values[step->slot];
    for (int i = 0; i < step->term_count; i++)
        x[i] = s->values[s->table->terms[step->first_term + i].slot];
    if (step->kind == STEP_GUARD)
        return interval_is_within(interval_point(step->value), x[0]);
    if (step->kind == STEP_CHECK)
        return x[TERM_WHEN].most == 1 &&
               (x[TERM_VALUE].least < x[TERM_LO].most || x[TERM_VALUE].most >= x[TERM_HI].least);
    if (step->kind == STEP_INDEX && x[1].most <= x[0].least)
        return false;
    *value = step->kind == STEP_INDEX   ? interval_meet(s->box[step->slot], interval_between(x[0].least, x[1].most - 1))
             : step->kind == STEP_KNOWN ? interval_point(s->frame[step->value].i)
                                        : enclose_step(s, step, x);
    s->least[step->slot].i = value->least;
    return value->least <= value->most;
}

/* On success, `least` holds the failing point. */
static bool fails_in_box(index_search *s, int halvings)
{
    if (--s->boxes_left < 0 || halvings > MOST_HALVINGS)
        return false;
    int widest = -1;
    uint64_t width = 0;
    for (int i = 0; i < s->count; i++) {
        if (!take_step(s, &s->steps[i]))
            return false;
        bool may_be_halved = s->steps[i].kind == STEP_INDEX && s->steps[i].value;
        if (may_be_halved && (uint64_t)s->values[i].most - (uint64_t)s->values[i].least > width) {
            widest = i;
            width = (uint64_t)s->values[i].most - (uint64_t)s->values[i].least;
        }
    }
    if (widest < 0)
        return true;
    interval before = s->box[widest], whole = s->values[widest];
    int64_t middle = whole.least + (int64_t)(width / 2);
    s->box[widest] = interval_between(whole.least, middle);
    if (fails_in_box(s, halvings + 1))
        return true;
    s->box[widest] = interval_between(middle + 1, whole.most);
    bool fails = fails_in_box(s, halvings + 1);
    s->box[widest] = before;
    return fails;
}

bool search_for_fault(const step_table *table, step_range steps, const scalar *frame, fault *found)
{
    index_search s;
    s.table = table;
    s.steps = &table->steps[steps.first];
    s.count = steps.end - steps.first;
    s.boxes_left = MOST_BOXES;
    s.frame = frame;
    for (int i = 0; i < s.count; i++)
        s.box[i] = interval_of_type(SCAN_I64);
    if (!fails_in_box(&s, 0))
        return false;
    const call_step *check = &s.steps[s.count - 1];
    const step_term *terms = &table->terms[check->first_term];
    found->value = s.least[terms[TERM_VALUE].slot].i;
    found->lo = s.least[terms[TERM_LO].slot].i;
    found->hi = s.least[terms[TERM_HI].slot].i;
    for (int i = TERM_INDICES; i < check->term_count; i++)
        found->indices[i - TERM_INDICES] = s.least[terms[i].slot].i;
    return true;
}
