/* Each read of an inlined map becomes a copy of its body. Reads at equal indices share one, so a chain of stencils
 * grows by a few copies a link. */
#include "ir/clone.h"
#include "rewrite/fusion.h"
#include "rewrite/trips.h"

#include <math.h>
#include <string.h>

/* Costs are in vector instructions for an element. */
enum { COST_OF_A_FIELD = 64, COST_OF_SCRATCH = 8, TRIPS_OF_A_LOOP = 8, MOST_COPIED_CODE = 200 };
enum { DEEPEST_CHAIN = 200, LONGEST_NAMES = 200, MOST_READS_COMPARED = 32 };

typedef struct instance {
    ir_region *region;
    ir_node **yields;
} instance;

typedef struct inlining {
    ir_cloner cloner;
    rewriter *rw;
    inline_policy policy;
    bool *inlined, any; /* by id */
    double *costs;
    int *depths;
    table *instances; /* by id, and then by the indices of a read */
} inlining;

static void note_lanes(ir_node *node, void *any)
{
    if (node->kind == IR_LOOP && node->loop->marks.schedule && schedule_lane_level(node->loop->marks.schedule) >= 0)
        *(bool *)any = true;
}

const char *why_not_inlined(const rewriter *rw, const ir_node *loop)
{
    if (loop->loop->kind != LOOP_MAP)
        return "only a map can be computed where it is read";
    if (loop->loop->marks.stored)
        return "toMem or fission has asked for it to be stored";
    if (ir_asserts(loop))
        return "its assertions must hold for every element, whether that is read or not";
    bool has_lanes = false;
    ir_visit(ir_body(loop), note_lanes, &has_lanes);
    if (!schedule_is_open(loop) || has_lanes)
        return "the producer is already decided";
    for (int i = 0; i < loop->result_count; i++) {
        if (ir_body(loop)->results.at[i]->rank)
            return "each iteration of the producer makes a whole array";
        vec_each (use, rw->now->uses[loop->results[i]->id])
            if (!use->user || use->user->kind != IR_LOAD)
                return "its array is needed as a whole";
    }
    return NULL;
}

const char *joined_names(arena *memory, const char *names, const char *more)
{
    for (; *more && strlen(names) < LONGEST_NAMES; more += *more == '|') {
        size_t length = strcspn(more, "|");
        if (!schedule_name_is_listed(names, more, length))
            names = arena_format(memory, "%s|%.*s", names, (int)length, more);
        more += length;
    }
    return names;
}

typedef struct body_measure {
    const inlining *in;
    double cost;
    int depth;
} body_measure;

static void measure_node(ir_node *node, void *context)
{
    body_measure *m = context;
    const ir_node *producer = node->kind == IR_LOAD ? ir_statement(node->args[0]) : NULL;
    if (producer && m->in->inlined[producer->id]) {
        m->cost += m->in->costs[producer->id];
        m->depth = m->in->depths[producer->id] > m->depth ? m->in->depths[producer->id] : m->depth;
    } else {
        m->cost += node->kind == IR_LOOP ? TRIPS_OF_A_LOOP * ir_region_size(ir_body(node)) + COST_OF_A_FIELD
                                         : ir_node_cost(node);
    }
}

static bool is_same_element(const ir_node *a, const ir_node *b)
{
    return a->region == b->region && memcmp(a->args + 1, b->args + 1, (size_t)(a->count - 1) * sizeof *a->args) == 0;
}

/* Lanes run both sides of a branch on the data. */
static bool are_exclusive(const inlining *in, const ir_region *a, const ir_region *b)
{
    while (a->depth != b->depth || (a != b && a->parent != b->parent)) {
        if (a->depth >= b->depth)
            a = a->parent;
        else
            b = b->parent;
    }
    return a != b && a->owner == b->owner && (in->policy != INLINE_WEIGHED || !ir_depends_on_data(a->owner->args[0]));
}

/* How often a read runs for each element of the map. Lengths that are about equal, or unknown, say nothing that the
 * depths do not. */
static double reads_of_an_element(const inlining *in, const ir_node *loop, const ir_region *from)
{
    int dims = 0;
    double ratio = 1;
    for (; from != loop->region; from = from->parent)
        for (int dim = 0; from->owner->kind == IR_LOOP && dim < from->owner->loop->dims; dim++, dims++)
            ratio *= typical_count(NULL, from->owner, dim);
    for (int dim = 0; dim < loop->loop->dims; dim++)
        ratio /= typical_count(NULL, loop, dim);
    if (in->policy == INLINE_WEIGHED && (ratio < 0.25 || ratio > 4))
        return fmin(ratio, TRIPS_OF_A_LOOP);
    return dims > loop->loop->dims ? TRIPS_OF_A_LOOP : 1;
}

/* About how often each element would be computed, and in how many places. */
static double copies_of(const inlining *in, const ir_node *loop, int *places)
{
    const ir_node *reads[MOST_READS_COMPARED];
    double weights[MOST_READS_COMPARED], most = 0;
    *places = 0;
    for (int i = 0; i < loop->result_count; i++) {
        vec_each (use, in->rw->now->uses[loop->results[i]->id]) {
            int same = 0;
            while (same < *places && !is_same_element(reads[same], use->user))
                same++;
            if (same < *places)
                continue;
            if (*places == MOST_READS_COMPARED)
                return TRIPS_OF_A_LOOP * MOST_READS_COMPARED;
            reads[*places] = use->user;
            weights[(*places)++] = reads_of_an_element(in, loop, use->region);
        }
    }
    for (int i = 0; i < *places; i++) {
        double together = 0;
        for (int j = 0; j < *places; j++)
            together += are_exclusive(in, reads[i]->region, reads[j]->region) ? 0 : weights[j];
        most = together > most ? together : most;
    }
    return most;
}

static void choose_within(inlining *in, const ir_region *region)
{
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        for (int side = 0; side < ir_region_count(node); side++)
            choose_within(in, node->regions[side]);
        if (node->kind != IR_LOOP || why_not_inlined(in->rw, node))
            continue;
        body_measure body = {in, 0, 0};
        ir_visit(ir_body(node), measure_node, &body);
        int places;
        double copies = copies_of(in, node, &places);
        double allowed = in->policy < INLINE_CHEAP                       ? 0
                         : enclosing_loop(node) || node->loop->dims == 1 ? COST_OF_SCRATCH
                                                                         : COST_OF_A_FIELD;
        bool only_reads = in->policy >= INLINE_CHEAP && body.cost <= node->result_count && !enclosing_loop(node);
        in->costs[node->id] = body.cost;
        in->depths[node->id] = body.depth + 1;
        in->inlined[node->id] =
            body.depth < DEEPEST_CHAIN &&
            (only_reads || ((copies - 1) * body.cost <= allowed &&
                            (places - 1) * body.cost <= (allowed > 0 ? MOST_COPIED_CODE / fmin(copies, 1) : 0)));
        in->any = in->any || in->inlined[node->id];
    }
}

/* A consumer's loop answers to the name of the producer's dimension that it stands in for. */
static void pass_on_names(ir_node *node, void *context)
{
    const inlining *in = context;
    if (node->kind != IR_LOAD || !in->inlined[ir_statement(node->args[0])->id])
        return;
    const ir_loop *producer = ir_statement(node->args[0])->loop;
    for (int dim = 0; dim < producer->dims; dim++) {
        const ir_node *index = node->args[1 + dim];
        index = index->kind == IR_AFFINE && index->count == 1 ? index->args[0] : index;
        if (!ir_is_index(index))
            continue;
        const char *own = index->region->owner->loop->names[index->value.i],
                   *both = joined_names(in->rw->memory, own, producer->names[dim]);
        if (both != own)
            rewriter_edit(in->rw, index->region->owner)->names[index->value.i] = both;
    }
}

static bool inline_node(ir_cloner *c, ir_node *node)
{
    inlining *in = (inlining *)c;
    if (in->inlined[node->id]) {
        /* A map within an inlined one is met in each copy of that, and has other operands each time. */
        in->instances[node->id] = (table){.memory = c->scratch};
        return true;
    }
    if (node->kind != IR_LOAD)
        return false;
    const ir_node *producer = ir_statement(node->args[0]);
    if (!in->inlined[producer->id])
        return false;
    const ir_node *key[SCAN_MAX_RANK];
    for (int dim = 0; dim < producer->loop->dims; dim++)
        key[dim] = ir_image(c, node->args[1 + dim]);
    instance **known =
        (instance **)table_place(&in->instances[producer->id], key, (size_t)producer->loop->dims * sizeof *key);
    if (!*known || !ir_encloses((*known)->region, c->to->current)) {
        for (int dim = 0; dim < producer->loop->dims; dim++)
            c->image[ir_index(producer, dim)->id] = (ir_node *)key[dim];
        ir_clone_nodes(c, ir_body(producer));
        *known = NEW(c->scratch, instance);
        **known = (instance){c->to->current, NEW_ARRAY(c->scratch, ir_node *, producer->result_count)};
        for (int i = 0; i < producer->result_count; i++)
            (*known)->yields[i] = ir_image(c, ir_body(producer)->results.at[i]);
    }
    ir_set_image(c, node, (*known)->yields[node->args[0]->value.i]);
    return true;
}

bool inline_maps(rewriter *rw, const ir_node *loop, inline_policy policy)
{
    const ir_graph *graph = rw->now->graph;
    arena *memory = arena_new(rw->memory);
    inlining in = {.rw = rw, .policy = policy, .any = policy == INLINE_ONE};
    in.inlined = NEW_ARRAY(memory, bool, graph->node_count);
    in.costs = NEW_ARRAY(memory, double, graph->node_count);
    in.instances = NEW_ARRAY(memory, table, graph->node_count);
    in.depths = NEW_ARRAY(memory, int, graph->node_count);
    if (policy == INLINE_ONE)
        in.inlined[loop->id] = true;
    else
        choose_within(&in, loop ? ir_body(loop) : graph->body);
    if (in.any) {
        ir_visit(graph->body, pass_on_names, &in);
        ir_clone_begin(&in.cloner, rw->memory, graph, false);
        in.cloner.hook = inline_node;
        rewriter_replace(rw, ir_clone_finish(&in.cloner));
    }
    arena_free(memory);
    return in.any;
}
