/* Branch and bound: a box of indices is dropped if interval arithmetic shows that the check holds in it, and is
 * otherwise halved. Single points are evaluated exactly, so a failure that is reported is real. */
#include "ir/rehearse.h"

#include "ir/graph.h"

enum { MOST_STEPS = 128 };

typedef struct preparation {
    rehearsal_step steps[MOST_STEPS];
    int operands[MOST_STEPS][AFFINE_MOST_TERMS];
    int count, depth;
} preparation;

static int step_of(preparation *p, const ir_node *node);

/* Gives the step's number, or -1. */
static int add_step(preparation *p, const ir_node *node, step_role role, int count, ir_node *const *operands)
{
    int numbers[AFFINE_MOST_TERMS];
    if (count > AFFINE_MOST_TERMS || ++p->depth > MOST_STEPS)
        return -1;
    for (int i = 0; i < count; i++) {
        numbers[i] = step_of(p, operands[i]);
        if (numbers[i] < 0)
            return -1;
        p->steps[numbers[i]].is_read |= role != STEP_CHECK || i < CHECK_INDICES;
    }
    p->depth--;
    if (p->count == MOST_STEPS)
        return -1;
    for (int i = 0; i < count; i++)
        p->operands[p->count][i] = numbers[i];
    p->steps[p->count] = (rehearsal_step){.node = node, .role = role, .count = count};
    return p->count++;
}

static int step_of(preparation *p, const ir_node *node)
{
    for (int i = 0; i < p->count; i++)
        if (p->steps[i].node == node)
            return i;
    if (ir_is_invariant(node))
        return node->kind == IR_SETTING ? -1 : add_step(p, node, STEP_VALUE, 0, NULL);
    if (ir_is_pure(node))
        return add_step(p, node, STEP_VALUE, node->count, node->args);
    if (node->kind != IR_RESULT || node->args[0]->kind != IR_IF)
        return -1;
    /* Every operation is total, so a branch's result is a select. */
    const ir_node *branch = node->args[0];
    ir_node *operands[] = {branch->args[0], branch->regions[0]->results.at[node->value.i],
                           branch->regions[1]->results.at[node->value.i]};
    return add_step(p, node, STEP_VALUE, COUNT_OF(operands), operands);
}

/* A while loop adds nothing: its body runs at least once, as far as the branch on its condition. */
static bool add_way_to(preparation *p, const ir_region *region)
{
    const ir_node *owner = region->owner;
    if (!owner)
        return true;
    if (!add_way_to(p, owner->region))
        return false;
    if (owner->kind == IR_IF)
        return add_step(p, owner, region == owner->regions[0] ? STEP_IF_TRUE : STEP_IF_FALSE, 1, owner->args) >= 0;
    for (int dim = 0; owner->loop->kind != LOOP_WHILE && dim < owner->loop->dims; dim++)
        if (add_step(p, ir_index(owner, dim), STEP_INDEX, 2, (ir_node *[]){ir_lo(owner, dim), ir_hi(owner, dim)}) < 0)
            return false;
    return true;
}

bool rehearsal_prepare(arena *memory, const ir_node *check, rehearsal *out)
{
    preparation p;
    p.count = p.depth = 0;
    if (!add_way_to(&p, check->region) || add_step(&p, check, STEP_CHECK, check->count, check->args) < 0)
        return false;
    for (int i = 0; i < p.count; i++)
        p.steps[i].operands = COPY_ARRAY(memory, p.operands[i], p.steps[i].count);
    *out = (rehearsal){COPY_ARRAY(memory, p.steps, p.count), p.count};
    return true;
}

typedef struct search {
    const rehearsal *steps;
    const scalar *frame;
    interval box[MOST_STEPS]; /* of the steps that are indices */
    interval values[MOST_STEPS];
    int boxes_left;
} search;

/* Exact on single values, which for a float are its bits. */
static interval value_of(const rehearsal_step *step, const interval *x)
{
    const ir_node *node = step->node;
    scalar values[AFFINE_MOST_TERMS] = {{0}};
    uint64_t sum = (uint64_t)node->value.i;
    for (int i = 0; i < step->count; i++) {
        if (!interval_is_point(x[i]) || node->kind == IR_RESULT)
            return ir_interval_of(node, x);
        values[i].i = x[i].least;
        sum += node->kind == IR_AFFINE ? (uint64_t)node->coefficients[i] * (uint64_t)x[i].least : 0;
    }
    scan_dtype from = node->args[node->count - 1]->dtype;
    return interval_point(node->kind == IR_AFFINE ? (int64_t)sum
                          : node->kind == IR_CAST ? scalar_cast(values[0], from, node->dtype).i
                                                  : op_evaluate((ir_op)node->op, from, values).i);
}

/* False if no point of the box gets past this step; the check is passed by failing. */
static bool take_step(search *s, int number)
{
    const rehearsal_step *step = &s->steps->at[number];
    interval x[AFFINE_MOST_TERMS] = {{0}}, *value = &s->values[number], box = s->box[number];
    for (int i = 0; i < step->count; i++)
        x[i] = s->values[step->operands[i]];
    switch (step->role) {
    case STEP_VALUE:
        *value = step->count ? value_of(step, x) : interval_point(s->frame[step->node->position].i);
        return true;
    case STEP_INDEX:
        if (x[1].most <= x[0].least)
            return false;
        *value = interval_meet(box, (interval){x[0].least, x[1].most - 1});
        return value->least <= value->most;
    case STEP_IF_TRUE: return x[0].most == 1;
    case STEP_IF_FALSE: return x[0].least == 0;
    default:
        return x[CHECK_WHEN].most == 1 &&
               (x[CHECK_VALUE].least < x[CHECK_LO].most || x[CHECK_VALUE].most >= x[CHECK_HI].least);
    }
}

/* On success, `values` holds the failing point. */
static bool fails_in_box(search *s, int halvings)
{
    if (--s->boxes_left < 0 || halvings > REHEARSAL_MOST_HALVINGS)
        return false;
    int widest = -1;
    uint64_t width = 0;
    for (int i = 0; i < s->steps->count; i++) {
        if (!take_step(s, i))
            return false;
        uint64_t own = (uint64_t)s->values[i].most - (uint64_t)s->values[i].least;
        if (s->steps->at[i].role == STEP_INDEX && s->steps->at[i].is_read && own > width) {
            widest = i;
            width = own;
        }
    }
    if (widest < 0)
        return true;
    interval before = s->box[widest], whole = s->values[widest];
    int64_t middle = whole.least + (int64_t)(width / 2);
    s->box[widest] = (interval){whole.least, middle};
    if (fails_in_box(s, halvings + 1))
        return true;
    s->box[widest] = (interval){middle + 1, whole.most};
    bool fails = fails_in_box(s, halvings + 1);
    s->box[widest] = before;
    return fails;
}

const ir_node *rehearsal_find_failure(const rehearsal *steps, const scalar *frame, int64_t *operands)
{
    search s = {.steps = steps, .frame = frame, .boxes_left = REHEARSAL_MOST_BOXES};
    for (int i = 0; i < steps->count; i++)
        s.box[i] = (interval){INT64_MIN, INT64_MAX};
    if (!fails_in_box(&s, 0))
        return NULL;
    const rehearsal_step *check = &vec_last(*steps);
    for (int i = 0; i < check->count; i++)
        operands[i] = s.values[check->operands[i]].least;
    return check->node;
}
