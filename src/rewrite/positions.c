/* The tree of loops that strategies walk: each level of a schedule is a loop, and so are a level's lanes. */
#include "ir/print.h"
#include "rewrite/rewriter.h"

#include <ctype.h>
#include <string.h>

typedef struct gathering {
    arena *memory;
    ir_nodes loops;
} gathering;

static void gather_loop(ir_node *node, void *context)
{
    gathering *found = context;
    if (node->kind == IR_LOOP)
        vec_push(found->memory, found->loops, node);
}

static void count_names(table *counts, const ir_node *loop)
{
    for (int dim = 0; dim < loop->loop->dims; dim++) {
        for (const char *name = loop->loop->names[dim]; *name; name += *name == '|') {
            size_t length = strcspn(name, "|");
            int **count = (int **)table_place(counts, name, length);
            *count = *count ? *count : NEW(counts->memory, int);
            ++**count;
            name += length;
        }
    }
}

void index_loops(rewriter *rw, version *indexed)
{
    arena *memory = indexed->name_counts.memory = indexed->graph->memory;
    gathering found = {.memory = memory};
    ir_visit(indexed->graph->body, gather_loop, &found);
    indexed->uses = ir_find_uses(memory, indexed->graph);
    indexed->identities = rw->last_identity + found.loops.count + 1;
    indexed->by_identity = NEW_ARRAY(memory, ir_node *, indexed->identities);
    indexed->children = NEW_ARRAY(memory, ir_nodes, indexed->identities);
    vec_each (each, found.loops) {
        ir_loop *loop = (*each)->loop;
        if (!loop->marks.identity || indexed->by_identity[loop->marks.identity])
            loop->marks.identity = ++rw->last_identity;
        indexed->by_identity[loop->marks.identity] = *each;
        const ir_node *parent = enclosing_loop(*each);
        vec_push(memory, indexed->children[parent ? parent->loop->marks.identity : 0], *each);
        count_names(&indexed->name_counts, *each);
    }
}

static int level_with_tag(const ir_node *loop, int tag)
{
    const ir_schedule *schedule = loop->loop->marks.schedule;
    for (int i = 0; schedule && i < schedule->count; i++)
        if (schedule->levels[i].tag == tag)
            return i;
    return !schedule && tag < loop->loop->dims ? tag : -1;
}

bool position_exists(const rewriter *rw, position at)
{
    const ir_node *loop = at.loop < rw->now->identities ? rw->now->by_identity[at.loop] : NULL;
    return at.loop == 0 || (loop && level_with_tag(loop, at.tag) >= 0);
}

site site_at(const rewriter *rw, position at)
{
    ir_node *loop = rw->now->by_identity[at.loop];
    return (site){loop, schedule_of(loop), level_with_tag(loop, at.tag), at.in_lanes};
}

position position_of(const ir_node *loop, int level)
{
    return (position){loop->loop->marks.identity,
                      loop->loop->marks.schedule ? loop->loop->marks.schedule->levels[level].tag : level, false};
}

positions position_children(rewriter *rw, arena *memory, position at)
{
    positions children = {0};
    if (at.loop) {
        site here = site_at(rw, at);
        if (!at.in_lanes && site_level(&here)->width)
            vec_push(memory, children, ((position){at.loop, at.tag, true}));
        else if (here.level + 1 < here.schedule.count)
            vec_push(memory, children, position_of(here.loop, here.level + 1));
    }
    if (!children.count)
        vec_each (child, rw->now->children[at.loop])
            vec_push(memory, children, position_of(*child, 0));
    return children;
}

static void add_within(rewriter *rw, arena *memory, position at, bool bottom_up, positions *found)
{
    if (at.loop && !bottom_up)
        vec_push(memory, *found, at);
    positions children = position_children(rw, memory, at);
    vec_each (child, children)
        add_within(rw, memory, *child, bottom_up, found);
    if (at.loop && bottom_up)
        vec_push(memory, *found, at);
}

positions positions_within(rewriter *rw, arena *memory, position at, bool bottom_up)
{
    positions found = {0};
    add_within(rw, memory, at, bottom_up, &found);
    return found;
}

/* The first of a dimension's names as a strategy can spell it. The builder takes any text for a name. */
static const char *label_of(arena *memory, const ir_node *loop, int dim)
{
    const char *names = loop->loop->names[dim];
    char *label = arena_substring(memory, names, strcspn(names, "|"));
    for (char *c = label; *c; c++)
        if ((unsigned char)*c > 127 || !isalnum((unsigned char)*c))
            *c = '_';
    return *label ? label : "_";
}

bool position_has_name(const rewriter *rw, position at, const char *name, int axis)
{
    site here = site_at(rw, at);
    size_t length = strlen(name);
    int depth = 0;
    for (; length > 3 && strncmp(name + length - 3, ".in", 3) == 0; length -= 3)
        depth++;
    unsigned dims = schedule_dims(&here.schedule, site_level(&here)->axis) & (axis < 0 ? ~0U : 1U << axis);
    for (int dim = 0; dim < here.loop->loop->dims; dim++)
        if ((dims >> dim & 1) && schedule_dim_depth(&here.schedule, here.level, dim) + at.in_lanes == depth &&
            (schedule_name_is_listed(here.loop->loop->names[dim], name, length) ||
             (axis >= 0 && schedule_name_is_listed(label_of(rw->memory, here.loop, dim), name, length))))
            return true;
    return false;
}

static void write_name(text *out, const version *in, const site *at)
{
    const ir_loop *loop = at->loop->loop;
    int own = schedule_slowest_dim(&at->schedule, at->level);
    const char *label = label_of(in->graph->memory, at->loop, own);
    bool needs_axis = false;
    for (int dim = 0; dim < loop->dims; dim++)
        needs_axis = needs_axis || schedule_name_is_listed(loop->names[dim], label, strlen(label)) != (dim == own);
    text_printf(out, "%s", label);
    for (int depth = schedule_depth(&at->schedule, at->level) + at->in_lanes; depth > 0; depth--)
        text_printf(out, ".in");
    const int *count = table_find(&in->name_counts, label, strlen(label));
    if (needs_axis || *count > 1)
        text_printf(out, ":%d", loop->marks.identity);
    if (needs_axis)
        text_printf(out, ":%d", own);
}

const char *position_name(const rewriter *rw, arena *memory, position at)
{
    text name = {.memory = memory};
    site here = site_at(rw, at);
    write_name(&name, rw->now, &here);
    return text_string(&name);
}

bool level_has_lanes(const ir_level *level)
{
    return level->width || level->interleave;
}

bool level_is_parallel(const ir_level *level)
{
    return level->mode == MODE_PARALLEL;
}

bool level_is_sunk(const ir_level *level)
{
    return level->sunk;
}

static const char *find_in(rewriter *rw, const ir_node *loop, bool (*test)(const ir_level *level), bool deeply)
{
    const ir_schedule *schedule = loop->loop->marks.schedule;
    for (int i = 0; schedule && i < schedule->count; i++)
        if (test(&schedule->levels[i]))
            return position_name(rw, rw->now->graph->memory, position_of(loop, i));
    const char *found = NULL;
    vec_each (child, rw->now->children[loop->loop->marks.identity])
        found = found || !deeply ? found : find_in(rw, *child, test, true);
    return found;
}

const char *find_related_level(rewriter *rw, const site *at, bool (*test)(const ir_level *level))
{
    const char *found = find_in(rw, at->loop, test, true);
    for (const ir_node *outer = enclosing_loop(at->loop); outer && !found; outer = enclosing_loop(outer))
        found = find_in(rw, outer, test, false);
    return found;
}

static void print_range(text *out, const site *at)
{
    int axis = at->schedule.levels[at->level].axis;
    if (axis >= SCAN_MAX_RANK || schedule_depth(&at->schedule, at->level) > 0 || at->loop->loop->kind == LOOP_WHILE)
        return;
    text_printf(out, " in ");
    ir_print_value(out, ir_lo(at->loop, axis));
    text_printf(out, "..");
    ir_print_value(out, ir_hi(at->loop, axis));
}

static void print_loop(text *out, const version *in, ir_node *loop, int indent)
{
    site at = {loop, schedule_of(loop), 0, false};
    for (; at.level < at.schedule.count; at.level++) {
        ir_level level = *site_level(&at);
        level.mode = level.mode == MODE_UNDECIDED ? MODE_SEQUENTIAL : level.mode;
        text_printf(out, "%*s%s ", indent += 2, "", ir_loop_kind_name(loop->loop->kind));
        write_name(out, in, &at);
        print_range(out, &at);
        text_printf(out, "%s: ", loop->loop->backward ? " backward" : "");
        ir_print_level(out, &level);
        text_printf(out, "%s", loop->loop->marks.fast_math && at.level == 0 ? ", fast math" : "");
        ir_print_line(out, loop);
        text_printf(out, "\n");
        if (level.width) {
            text_printf(out, "%*smap ", indent += 2, "");
            write_name(out, in, &(site){loop, at.schedule, at.level, true});
            text_printf(out, ": %d lanes\n", level_lanes(&level));
        }
    }
    vec_each (child, in->children[loop->loop->marks.identity])
        print_loop(out, in, *child, indent);
}

void rewrite_print_loops(text *out, const rewrite_result *rewritten)
{
    vec_each (child, rewritten->last->children[0])
        print_loop(out, rewritten->last, *child, 0);
    if (!rewritten->last->children[0].count)
        text_printf(out, "  none\n");
}
