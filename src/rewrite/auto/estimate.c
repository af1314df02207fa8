/* One estimate for every candidate, in the manner of the roofline model: a nest takes as long as the slowest of its
 * memory traffic, its instructions and its latencies. Every figure about the processor comes from its row. */
#include "rewrite/auto/auto.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_LANES = 32,
    LARGEST_INTERLEAVED_CODE = 5000, /* in instructions; more is outlined, and its small arrays stay in memory */
    USUAL_TILE = 256,
    LAST_CACHE_OVER_SECOND = 8,
    FEWEST_GROUPS_IN_A_TILE = 4,
    INSTRUCTIONS_FOR_A_SUNK_STATE = 9,
    CYCLES_TO_START_A_NEST = 60,   /* within another, whose stores it waits for */
    SHORTEST_FOLLOWED_RUN = 512,   /* in bytes; in a shorter one each line is fetched by itself */
    SHORTEST_RAGGED_STREAM = 2048, /* in elements */
    SHORTEST_TRANSPOSED_ROW = 16,  /* in bytes; a shorter one is copied by itself */
    CYCLES_TO_COPY_A_ROW = 8,
    CYCLES_PAST_THE_CACHES = 2000000,
    CYCLES_FOR_A_THREAD = 50000 /* times the square of the threads, since each more costs the same and saves less */
};

/* The part of the lesser time that does not hide behind the greater: of memory and computing, and of the instructions
 * and their latency. */
static const double overlap_loss = 0.35, stall_loss = 0.7;
static const double single_vector_ipc =
    2.5;                                 /* instructions in a cycle from one vector, in a body longer than the window */
static const double cost_of_code = 0.07; /* of each further vector, so that the smaller code wins a tie */
static const double spill_cost = 0.08;   /* in instructions, for one whose value has no register */
static const double strip_jump = 0.32;   /* of a jump, where a strip of columns prefetches the next */
static const double unstaged_rows = 5;   /* times their bytes, for many rows at once that nothing prefetches */
static const double mesh_gather = 0.5;   /* of a gather, since neighbours are often numbered in runs */
static const double divergence_of = 0.06; /* for each doubling of the lanes, the part of the way to the worst case */

/* Lanes across rows pay for every element of their longest row, and nothing says how uneven the rows are. Without
 * lanes, short rows overlap each other. */
static const double risk_of_uneven_rows = 2.1;

/* A level at which most columns take the branch gains nothing from packing, and still pays for it. */
static const double risk_of_dense_levels = 1.2;

static int lanes_of(const candidate *c)
{
    return c->width * c->vectors;
}

static double vectors_for(const candidate *c, const target *machine, int element_bytes)
{
    return ceil((double)lanes_of(c) * element_bytes / machine->vector_bytes);
}

/* Adds the cycles of one body, for a group of lanes. */
static void estimate_body(candidate *c, const features *f, const body_features *body, const target *machine)
{
    const machine_row *row = machine->row;
    double lanes = lanes_of(c), worst = fmin(1, divergence_of * log2(lanes)), work[WORK_KINDS];
    for (int kind = 0; kind < WORK_KINDS; kind++)
        work[kind] = body->work[ALONE][kind] + worst * (body->work[AT_WORST][kind] - body->work[ALONE][kind]);
    double runs = body->runs[ALONE] + worst * (body->runs[AT_WORST] - body->runs[ALONE]);
    double vectors = vectors_for(c, machine, f->element_bytes), gather = lanes > 1 ? lanes * row->gather : 1;
    gather *= c->family->reuse > 1 && !c->family->stages ? mesh_gather : 1;
    double masked = fmod(f->lane_extent, lanes) > 0 ? 1 / ceil(f->lane_extent / lanes) : 0;
    double instructions = work[WORK_UNIFORM] + work[WORK_NARROW] * vectors_for(c, machine, 4) +
                          work[WORK_WIDE] * vectors_for(c, machine, 8) + work[WORK_SERIAL] * lanes +
                          work[WORK_GATHER] * gather + work[WORK_ROW] * (c->family->stages ? vectors : gather) +
                          work[WORK_MASKED] * masked * vectors * row->masked;

    /* A sunk tile keeps its states in memory, and so does a loop whose states would take over half of the registers. */
    bool is_sunk = c->family->sinks && body->sinks;
    double wanted = (body->live + (is_sunk ? 0 : body->states)) * vectors;
    double spilled = instructions * spill_cost * fmax(0, 1 - machine->vector_registers / fmax(wanted, 1)) +
                     (is_sunk ? INSTRUCTIONS_FOR_A_SUNK_STATE * runs * (body->states + 1) * vectors
                              : 2 * runs * fmax(0, body->states * vectors - machine->vector_registers / 2.0));

    /* The processor overlaps a step with the next as far as its window of instructions reaches. In a sunk tile, the
     * next vector needs no state from this one. */
    double carried = body->carried * (is_sunk ? fmin(1, lanes / fmin(f->lane_extent, USUAL_TILE)) : 1);
    double length = instructions / vectors / runs,
           chain = fmax(body->chain, lanes > 1 ? length / single_vector_ipc : 0);
    double latency = runs * fmax(carried, chain * fmin(1, length / row->window));
    double issue = instructions / row->issue, spills = spilled / row->issue;

    /* On average half of a packed list's last vector is idle. */
    double filled = body->packed_share * fmin(f->lane_extent, USUAL_TILE),
           waste = filled > 0 ? 1 + lanes / 2 / filled : 1;
    issue *= waste;
    spills *= waste;
    latency *= waste;
    c->cost.instructions += issue;
    c->cost.spills += spills;
    c->cost.latency += latency;
    c->cost.cycles += fmax(issue + spills, latency) + stall_loss * fmin(issue + spills, latency);
}

/* Cycles for one iteration. Besides its bytes, a stream pays for each jump from one run of neighbours to the next. */
static double stream_cycles(const candidate *c, const features *f, const stream *s, const machine_row *row)
{
    double size = (double)scan_dtype_size(s->array->dtype), run = size, gap = s->sweep_stride, jump = row->jump;
    double bytes = size * (c->family->stages ? fmax(s->staged, s->elements) : s->elements);
    double across = fmin(f->lane_extent, c->family->sinks || c->family->reuse > 1 ? USUAL_TILE : lanes_of(c));
    if (s->sweep_stride == size || s->sweep_stride == 0) {
        run = fmax(bytes, size);
        gap = s->lane_stride;
    } else if (s->lane_stride == size) {
        run = size * across;
        run = run < gap && run >= CACHE_LINE_BYTES / 2.0 && run < SHORTEST_FOLLOWED_RUN ? CACHE_LINE_BYTES : run;
        /* A strip has already read what it updates in place, and must read the lines of any other output. */
        if (c->family == lanes_family) {
            jump *= s->is_in_place ? 0 : strip_jump;
            bytes *= s->writes && !s->is_in_place ? 2 : 1;
        }
    }
    bytes *= s->sweep_stride == size && lanes_of(c) > 1 && !c->family->stages ? unstaged_rows : 1;
    jump *= gap <= run ? 0 : fmin(1, gap / row->page_bytes);
    double split_lines = s->writes && gap <= run && s->sweep_stride == 0 && size * lanes_of(c) < CACHE_LINE_BYTES;
    return bytes / row->bandwidth * (1 + overlap_loss * split_lines) + bytes / run * jump;
}

/* Cycles for one lane to write and read its scratch, in whichever cache holds that of all the lanes. */
static double scratch_cycles(const candidate *c, const features *f, const machine_row *row)
{
    double bytes = f->scratch_bytes, held = bytes;
    vec_each (s, f->streams) {
        double size = c->family->stages ? (double)scan_dtype_size(s->array->dtype) : 0;
        bool by_steps = c->family->staged_levels && !s->writes;
        held += size * (by_steps ? fmin(s->staged, c->family->staged_levels) : s->staged);
        bytes += by_steps ? 0 : size * s->staged;
    }
    held *= c->family->sinks ? fmin(f->lane_extent, fmax(lanes_of(c), row->cache_bytes[1] / 2 / fmax(held, 1)))
                             : lanes_of(c);
    /* Past the last cache, a line is also read before it is written. */
    bytes *= held > LAST_CACHE_OVER_SECOND * row->cache_bytes[1] ? 1.5 : 1;
    return held > row->cache_bytes[1]   ? 2 * bytes / row->bandwidth
           : held > row->cache_bytes[0] ? 2 * bytes / row->cache_bandwidth
                                        : 0;
}

/* Fills in the candidate's cost, and the two choices that follow from it. */
static void estimate_candidate(candidate *c, const features *f, const target *machine, int threads)
{
    const machine_row *row = machine->row;
    estimate *cost = &c->cost;
    double lanes = lanes_of(c), groups = f->iterations / f->lane_extent * ceil(f->lane_extent / lanes);
    vec_each (body, f->bodies)
        estimate_body(c, f, body, machine);
    vec_each (s, f->streams) {
        double transposing =
            c->family->stages ? s->staged * lanes * row->transpose * (double)scan_dtype_size(s->array->dtype) / 8 : 0;
        if (transposing > 0 && s->staged * (double)scan_dtype_size(s->array->dtype) < SHORTEST_TRANSPOSED_ROW)
            transposing = lanes * (CYCLES_TO_COPY_A_ROW + s->staged);
        transposing *= c->family->staged_levels ? 1 + overlap_loss : 1;
        cost->instructions += transposing;
        cost->cycles += transposing;
        cost->memory += stream_cycles(c, f, s, row);
    }
    cost->memory += scratch_cycles(c, f, row) * groups * lanes / f->iterations;
    double share = groups / f->iterations, computing = cost->cycles * share * (1 + cost_of_code * (c->vectors - 1));
    double own = fmax(computing, cost->memory) + overlap_loss * fmin(computing, cost->memory);
    cost->instructions = cost->instructions * share + f->inner_cycles;
    cost->latency *= share;
    cost->spills *= share;

    double useful = fmax(1, fmin(threads, sqrt((own + f->inner_cycles) * f->iterations / CYCLES_FOR_A_THREAD)));
    double outside = (own + f->inner_cycles) / fmin(useful, groups), inside = own + f->inner_cycles / useful;
    c->leaves_threads = groups < useful && inside < outside;
    cost->cycles = c->leaves_threads ? inside : outside;

    /* A partial vector is stored plainly, which in a line that has been partly streamed costs as much as a long row. */
    c->streams = fmod(f->lane_extent, lanes) == 0 || f->lane_extent >= SHORTEST_RAGGED_STREAM ||
                 (!f->is_nested && cost->memory * f->iterations < CYCLES_PAST_THE_CACHES);
    cost->iterations = f->iterations;
    cost->lane_extent = f->lane_extent;
}

/* Equal estimates stay in the order of the families, and then of the dimensions, last first. */
static int by_cycles(const void *a, const void *b)
{
    const candidate *one = a, *other = b;
    if (one->cost.cycles != other->cost.cycles)
        return one->cost.cycles < other->cost.cycles ? -1 : 1;
    return one->family != other->family ? (int)(one->family - other->family)
           : one->dim != other->dim     ? other->dim - one->dim
                                        : lanes_of(one) - lanes_of(other);
}

/* Whether all that a column does is to go along a part of its row whose length depends on the data. */
static bool has_uneven_rows(const nest *n)
{
    const ir_nodes *loops = children_of(n->rw, n->loop);
    bool is_uneven = !n->contiguous && loops->count > 0;
    vec_each (loop, *loops)
        is_uneven =
            is_uneven && !ir_is_loop(*loop, LOOP_WHILE) && is_divergent(n, *loop) && !has_long_loop(n->rw, *loop);
    return is_uneven;
}

/* The instructions for one vector, once short loops are unrolled. A function that costs more than a recipe is a call,
 * and a lane's own index into one of its arrays is a row of selects. */
static int64_t code_size(const nest *n, const ir_region *region)
{
    int64_t size = 0;
    vec_each (each, region->nodes) {
        const ir_node *node = *each;
        int64_t copies = 1;
        for (int dim = 0; node->kind == IR_LOOP && dim < node->loop->dims && is_unrolled(n->rw, node); dim++)
            copies *= (int64_t)ceil(typical_trips(NULL, node, dim));
        for (int side = 0; side < ir_region_count(node); side++)
            size += copies * code_size(n, node->regions[side]);
        size += ir_node_cost(node) > op_table[OP_COSH].cost ? op_table[OP_EXP].cost : ir_node_cost(node);
        for (int axis = 0;
             (node->kind == IR_LOAD || node->kind == IR_UPDATE) && axis < node->count - 1 - (node->kind == IR_UPDATE);
             axis++)
            if (n->varies[node->args[1 + axis]->id] && !ir_is_invariant(node->args[0]))
                size += 2 * (int64_t)LONGEST_SHORT_LOOP;
    }
    return size;
}

/* From one vector up, and less than one only for so few iterations. No vector is wholly idle. */
static void propose(const nest *n, const family *kind, const features *f, int threads, int only, candidates *all)
{
    const target *machine = n->rw->request->machine;
    int natural = machine->vector_bytes / f->element_bytes;
    int64_t size = code_size(n, ir_body(n->loop));
    for (int lanes = only ? only : 2; lanes <= (only ? only : MOST_LANES); lanes *= 2) {
        int width = lanes > natural && lanes % natural == 0 ? natural : lanes;
        candidate c = {kind, n->lane_dim, width, lanes / width, .leaves_threads = false};
        bool is_too_wide =
            lanes >= 2 * f->lane_extent || (kind->sinks && FEWEST_GROUPS_IN_A_TILE * lanes > f->lane_extent) ||
            c.vectors > kind->most_vectors || (c.vectors > 1 && c.vectors * size > LARGEST_INTERLEAVED_CODE);
        bool is_too_narrow = lanes < natural && f->lane_extent >= 2 * natural;
        if (!only && (is_too_wide || is_too_narrow))
            continue;
        estimate_candidate(&c, f, machine, threads);
        c.cost.cycles *= has_uneven_rows(n)           ? risk_of_uneven_rows
                         : kind->packs && n->is_swept ? risk_of_dense_levels
                                                      : 1;
        vec_push(n->memory, *all, c);
    }
}

candidates candidates_for(rewriter *rw, arena *memory, const ir_node *loop, shapes call, int lanes)
{
    candidates all = {0};
    nest plain = nest_of(rw, memory, loop, -1);
    features left = measure_nest(&plain, call, scalar_family);
    candidate scalar = {scalar_family, plain.lane_dim, 1, 1, .leaves_threads = false};
    estimate_candidate(&scalar, &left, rw->request->machine, call.threads);
    vec_push(memory, all, scalar);
    for (int dim = 0; dim < loop->loop->dims; dim++) {
        nest n = dim == plain.lane_dim ? plain : nest_of(rw, memory, loop, dim);
        features taken = measure_nest(&n, call, lanes_family);
        for (const family *kind = lanes_family; kind < families + FAMILY_COUNT; kind++) {
            if (!kind->suits(&n))
                continue;
            features own = kind->reuse == 1 && !kind->packs && !kind->scalarizes ? taken : measure_nest(&n, call, kind);
            propose(&n, kind, &own, call.threads, lanes, &all);
        }
    }
    qsort(all.at, (size_t)all.count, sizeof *all.at, by_cycles);
    return all;
}

double estimate_nest(rewriter *rw, const ir_node *loop, const double *sizes)
{
    arena *memory = arena_new(rw->memory);
    estimate best = candidates_for(rw, memory, loop, (shapes){sizes, 1}, 0).at[0].cost;
    arena_free(memory);
    return best.cycles * best.iterations + CYCLES_TO_START_A_NEST;
}
