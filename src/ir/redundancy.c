#include "ir/redundancy.h"

#include "ir/graph.h"

enum { CHEAPEST_REDUNDANCY = 8, MOST_CANDIDATES = 64, MOST_EARLIER_LOOPS = 4, MOST_STEPS = 256 };

typedef struct matching {
    const ir_node *loops[2];
    int64_t shift;
    bool has_shift;
    int steps_left;
} matching;

static bool same_value(matching *m, ir_node *earlier, ir_node *later);

static bool same_sum(matching *m, ir_node *earlier, ir_node *later)
{
    ir_sum a, b;
    ir_sum_of(earlier, &a);
    ir_sum_of(later, &b);
    int64_t speed = 0, difference;
    if (a.count != b.count || __builtin_sub_overflow(b.constant, a.constant, &difference))
        return false;
    for (int i = 0; i < a.count; i++) {
        bool is_index = a.atoms[i] == ir_index(m->loops[0], 0) && b.atoms[i] == ir_index(m->loops[1], 0);
        if (a.coefficients[i] != b.coefficients[i] || !(is_index || same_value(m, a.atoms[i], b.atoms[i])))
            return false;
        speed = is_index ? a.coefficients[i] : speed;
    }
    if (!speed || difference < INT32_MIN || difference > INT32_MAX || difference % speed)
        return difference == 0;
    bool agrees = !m->has_shift || m->shift == difference / speed;
    m->shift = difference / speed;
    m->has_shift = true;
    return agrees;
}

static bool same_value(matching *m, ir_node *earlier, ir_node *later)
{
    if (--m->steps_left < 0)
        return false;
    if (!ir_encloses(ir_body(m->loops[0]), earlier->region) || !ir_encloses(ir_body(m->loops[1]), later->region))
        return earlier == later;
    if (earlier->kind == IR_AFFINE || later->kind == IR_AFFINE || earlier == ir_index(m->loops[0], 0))
        return later->dtype == SCAN_I64 && earlier->dtype == SCAN_I64 &&
               (earlier->kind == IR_AFFINE || later->kind == IR_AFFINE || later == ir_index(m->loops[1], 0)) &&
               same_sum(m, earlier, later);
    ir_kind kind = earlier->kind;
    bool same = kind == later->kind && earlier->op == later->op && earlier->dtype == later->dtype && !earlier->rank &&
                earlier->count == later->count && earlier->value.i == later->value.i &&
                earlier->result_count == later->result_count && !ir_asserts(later) &&
                (kind == IR_OP || kind == IR_CAST || kind == IR_LOAD || kind == IR_RESULT || kind == IR_IF);
    for (int i = 0; same && i < earlier->count; i++)
        same = same_value(m, earlier->args[i], later->args[i]);
    for (int i = 0; same && i < 2 * earlier->result_count; i++)
        same = !earlier->results[i / 2]->rank &&
               same_value(m, earlier->regions[i % 2]->results.at[i / 2], later->regions[i % 2]->results.at[i / 2]);
    return same;
}

static int cost_of(const ir_node *node)
{
    int cost = node->kind == IR_OP ? ir_node_cost(node) : 0;
    for (int side = 0; node->kind == IR_IF && side < 2; side++)
        cost += ir_region_cost(node->regions[side]);
    return cost;
}

/* A branch comes before what is in it. */
static void find_candidates(arena *memory, const ir_region *region, ir_nodes *found)
{
    vec_each (each, region->nodes) {
        if (cost_of(*each) < CHEAPEST_REDUNDANCY || found->count == MOST_CANDIDATES)
            continue;
        vec_push(memory, *found, *each);
        for (int side = 0; side < ir_region_count(*each); side++)
            find_candidates(memory, (*each)->regions[side], found);
    }
}

static bool is_covered(const redundancies *all, const ir_node *node)
{
    for (; node && node->kind != IR_LOOP; node = node->region->owner)
        vec_each (each, *all)
            if (each->later == node)
                return true;
    return false;
}

static bool is_needed(const redundancies *all, const ir_use_list *uses, const ir_node *value, int *steps_left)
{
    if (value->kind == IR_IF)
        return true;
    vec_each (use, uses[value->id]) {
        const ir_node *user = use->user ? use->user : use->region->owner;
        if (!is_covered(all, user) &&
            (!ir_is_pure(user) || --*steps_left < 0 || is_needed(all, uses, user, steps_left)))
            return true;
    }
    return false;
}

static void match_loops(arena *memory, const ir_node *earlier, const ir_node *later, const ir_nodes *wanted,
                        redundancies *found)
{
    ir_nodes offered = {0};
    find_candidates(memory, ir_body(earlier), &offered);
    vec_each (own, *wanted) {
        for (int i = 0; i < offered.count && !is_covered(found, *own); i++) {
            matching m = {{earlier, later}, .steps_left = MOST_STEPS};
            if (same_value(&m, offered.at[i], *own) && m.has_shift)
                vec_push(memory, *found, ((redundancy){offered.at[i], *own, m.shift, cost_of(*own)}));
        }
    }
}

redundancies ir_find_redundancies(arena *memory, const ir_use_list *uses, const ir_node *loop)
{
    redundancies found = {0}, needed = {0};
    ir_nodes wanted = {0};
    if (ir_is_fixed_loop(loop))
        find_candidates(memory, ir_body(loop), &wanted);
    for (int at = loop->position - 1, tried = 0; wanted.count && at >= 0 && tried < MOST_EARLIER_LOOPS; at--) {
        const ir_node *earlier = loop->region->nodes.at[at];
        tried += earlier->kind == IR_LOOP;
        if (ir_is_fixed_loop(earlier))
            match_loops(memory, earlier, loop, &wanted, &found);
    }
    vec_each (each, found)
        if (is_needed(&found, uses, each->later, &(int){MOST_STEPS}))
            vec_push(memory, needed, *each);
    return needed;
}
