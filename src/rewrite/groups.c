/* Which sibling loops can merge. A later loop can if it has the group's range in each shared dimension, and reads the
 * group's arrays only at its own index there. */
#include "rewrite/fusion.h"

enum { MOST_LOOPS_PASSED_OVER = 32 };

typedef struct planning {
    rewriter *rw;
    arena *memory;
    group group;
    table readers; /* by statement: its uses of the members' results */
    table blocked; /* the statements that need something which must follow the group */
} planning;

typedef struct reading {
    ir_node *user;
    int member;
    struct reading *older;
} reading;

bool group_has_state(const group *of)
{
    vec_each (each, of->members)
        if (each->loop->loop->kind != LOOP_MAP)
            return true;
    return false;
}

static void note_users(planning *p, ir_node *node, int member_number)
{
    for (int i = -1; i < node->result_count; i++) {
        const ir_node *value = i < 0 ? node : node->results[i];
        vec_each (use, p->rw->now->uses[value->id]) {
            ir_node *statement = ir_use_statement(*use, node->region);
            if (!statement)
                continue;
            bool reads_yield = member_number >= 0 && ir_is_yielded(value) && use->user && use->user->kind == IR_LOAD;
            void **entry = table_place(reads_yield ? &p->readers : &p->blocked, &statement, sizeof statement);
            reading *noted = NEW(p->memory, reading);
            *noted = (reading){use->user, member_number, *entry};
            *entry = noted;
        }
    }
}

static bool same_range(const ir_node *a, int a_dim, const ir_node *b, int b_dim)
{
    return ir_lo(a, a_dim) == ir_lo(b, b_dim) && ir_hi(a, a_dim) == ir_hi(b, b_dim);
}

/* The loop's dimension for a shared one, or -1. */
static int matching_dim(const planning *p, const ir_node *loop, const reading *reads, int shared)
{
    const member *first = &p->group.members.at[0];
    int dim = reads ? -1 : first->dims[shared];
    for (; reads; reads = reads->older) {
        const ir_node *index = reads->user->args[1 + p->group.members.at[reads->member].dims[shared]];
        if (index->region != ir_body(loop) || !ir_is_index(index) || (dim >= 0 && dim != index->value.i))
            return -1;
        dim = (int)index->value.i;
    }
    return dim < loop->loop->dims && same_range(loop, dim, first->loop, first->dims[shared]) ? dim : -1;
}

static bool can_merge_kind(const ir_node *loop)
{
    return loop->loop->kind != LOOP_WHILE && loop->loop->kind != LOOP_SCATTER;
}

/* Loops with state share their one dimension and their direction. A schedule survives only among maps of one shape. */
static bool is_consistent(const group *g)
{
    const ir_loop *stateful = NULL;
    bool same_shape = true, decided = false, single_dims = true;
    vec_each (each, g->members) {
        const ir_loop *loop = each->loop->loop;
        if (loop->kind != LOOP_MAP && stateful && stateful->backward != loop->backward)
            return false;
        stateful = loop->kind != LOOP_MAP ? loop : stateful;
        single_dims = single_dims && loop->dims == 1;
        decided = decided || !schedule_is_open(each->loop);
        same_shape = same_shape && loop->dims == g->shared;
        for (int i = 0; i < g->shared; i++)
            same_shape = same_shape && each->dims[i] == i;
    }
    return stateful ? single_dims && !decided : same_shape || !decided;
}

static bool same_staging(const ir_staging *a, const ir_staging *b)
{
    for (; a && b && staging_is_same(a, b); a = a->older)
        b = b->older;
    return !a && !b;
}

static bool same_level(const ir_level *a, const ir_level *b)
{
    return a->axis == b->axis && a->step == b->step && a->automatic == b->automatic && a->mode == b->mode &&
           a->unroll == b->unroll && a->width == b->width && a->interleave == b->interleave &&
           a->prefetch == b->prefetch && a->stream == b->stream && same_staging(a->staging, b->staging) &&
           a->spread.kind == b->spread.kind && a->spread.group_size == b->spread.group_size && a->sunk == b->sunk &&
           a->hoists == b->hoists && a->packs == b->packs && a->scalar == b->scalar;
}

static bool same_schedule(const ir_schedule *a, const ir_schedule *b)
{
    bool same = a->count == b->count && a->pair_count == b->pair_count;
    for (int i = 0; same && i < a->count; i++)
        same = same_level(&a->levels[i], &b->levels[i]);
    for (int i = 0; same && i < a->pair_count; i++)
        same = same_level(&a->pairs[i][0], &b->pairs[i][0]) && same_level(&a->pairs[i][1], &b->pairs[i][1]);
    return same;
}

/* Whether an open loop can take the schedule without getting lanes, or a sunk level, both outside and in. */
static bool can_adopt(rewriter *rw, const ir_node *open, const ir_schedule *schedule)
{
    site at = site_at(rw, position_of(open, 0));
    for (int i = 0; i < schedule->count; i++)
        if ((level_has_lanes(&schedule->levels[i]) && find_related_level(rw, &at, level_has_lanes)) ||
            (level_is_sunk(&schedule->levels[i]) && find_related_level(rw, &at, level_is_sunk)))
            return false;
    return true;
}

/* The merged loop has one schedule, and no choice that a strategy has made may be lost in it. */
static bool keeps_decisions(rewriter *rw, const group *g)
{
    const ir_schedule *kept = NULL;
    vec_each (each, g->members)
        kept = schedule_is_open(each->loop) ? kept : each->loop->loop->marks.schedule;
    vec_each (each, g->members)
        if (kept && !(schedule_is_open(each->loop) ? can_adopt(rw, each->loop, kept)
                                                   : same_schedule(each->loop->loop->marks.schedule, kept)))
            return false;
    return true;
}

static bool try_to_add(planning *p, ir_node *loop, const reading *reads, group_filter *wanted, void *context)
{
    member added = {.loop = loop};
    int kept[SCAN_MAX_RANK];
    group larger = p->group;
    larger.shared = 0;
    for (int shared = 0, taken = 0; shared < p->group.shared; shared++) {
        int dim = matching_dim(p, loop, reads, shared);
        if (dim >= 0 && !(taken >> dim & 1)) {
            taken |= 1 << dim;
            kept[larger.shared] = shared;
            added.dims[larger.shared++] = dim;
        }
    }
    if (larger.shared == 0 || (!reads && larger.shared < p->group.shared))
        return false;
    if (larger.shared < p->group.shared) {
        larger.members.at = COPY_ARRAY(p->memory, larger.members.at, larger.members.capacity);
        vec_each (each, larger.members)
            for (int i = 0; i < larger.shared; i++)
                each->dims[i] = each->dims[kept[i]];
    }
    vec_push(p->memory, larger.members, added);
    if (!is_consistent(&larger) || !keeps_decisions(p->rw, &larger) || !wanted(p->rw, &larger, reads != NULL, context))
        return false;
    p->group = larger;
    return true;
}

group plan_group(rewriter *rw, arena *memory, ir_node *first, unsigned dims, group_filter *wanted, void *context)
{
    planning p = {rw, memory, {0}, {.memory = memory}, {.memory = memory}};
    member start = {.loop = first};
    for (int dim = 0; dim < first->loop->dims; dim++)
        if (dims >> dim & 1)
            start.dims[p.group.shared++] = dim;
    vec_push(memory, p.group.members, start);
    note_users(&p, first, 0);
    const ir_nodes *nodes = &first->region->nodes;
    int passed_over = 0, deferred = 0;
    for (int at = first->position + 1;
         can_merge_kind(first) && at < nodes->count && passed_over < MOST_LOOPS_PASSED_OVER; at++) {
        ir_node *node = nodes->at[at];
        const reading *reads = table_find(&p.readers, &node, sizeof node);
        bool blocked = table_find(&p.blocked, &node, sizeof node) != NULL;
        if (node->kind == IR_LOOP && !blocked && can_merge_kind(node) && try_to_add(&p, node, reads, wanted, context)) {
            note_users(&p, node, p.group.members.count - 1);
            deferred = p.group.deferred.count;
            passed_over = 0;
            continue;
        }
        passed_over += node->kind == IR_LOOP;
        bool transposes = node->kind == IR_TRANSPOSE; /* its base lists no use for it */
        if (!reads && !blocked && !transposes)
            continue;
        if (node->kind == IR_CHECK) /* later loops may rely on it */
            break;
        vec_push(memory, p.group.deferred, node);
        note_users(&p, node, -1);
    }
    p.group.deferred.count = deferred;
    return p.group;
}
