/* Common subexpressions that the graph cannot share, because the first is out of scope at the second: those in two
 * loops, which pass through a buffer, and the reads in `a and b` that the branch on it makes again. */
#include "ir/redundancy.h"
#include "lower/lowering.h"

struct repeat {
    const redundancy *redundancy; /* of a later node */
    ir_node **buffers;            /* of an earlier one, for each of its values */
    ir_node *lo, *hi;             /* the indices at which they have been written; NULL if none are known */
    ir_node *carried;             /* a read's value, after the branch that it is in */
};

static repeat *repeat_of(lowering *l, const ir_node *node)
{
    if (!l->repeats[node->id])
        l->repeats[node->id] = NEW(l->memory, repeat);
    return l->repeats[node->id];
}

void note_redundancies(ir_node *loop, void *context)
{
    lowering *l = context;
    if (loop->kind != IR_LOOP || !loop->loop->marks.shares)
        return;
    redundancies found = ir_find_redundancies(l->memory, l->uses, loop);
    vec_each (each, found) {
        repeat_of(l, each->later)->redundancy = each;
        repeat *earlier = repeat_of(l, each->earlier);
        if (!earlier->buffers)
            vec_push(l->memory, l->kept[enclosing_loop(each->earlier)->id], (ir_node *)each->earlier);
        earlier->buffers = NEW_ARRAY(l->memory, ir_node *, ir_value_count(each->earlier));
    }
}

void begin_keeping(lowering *l, const ir_node *loop)
{
    vec_each (node, l->kept[loop->id]) {
        repeat *kept = l->repeats[(*node)->id];
        ir_node *levels = ir_extent(l->to, lowered(l, ir_lo(loop, 0)), lowered(l, ir_hi(loop, 0)));
        kept->lo = kept->hi = NULL;
        for (int i = 0; i < ir_value_count(*node); i++)
            kept->buffers[i] = ir_buffer_node(l->to, ir_value(*node, i)->dtype, levels, ir_value(*node, i)->name);
    }
}

void keep_for_later_loop(lowering *l, const ir_node *node)
{
    repeat *kept = l->repeats[node->id];
    if (!kept || !kept->buffers || l->to->current != l->innermost.body || l->innermost.loop != enclosing_loop(node))
        return;
    const ir_node *loop = l->innermost.loop;
    kept->lo = l->innermost.lo;
    kept->hi = l->innermost.hi;
    ir_node *level = ir_minus(l->to, lowered(l, ir_index(loop, 0)), lowered(l, ir_lo(loop, 0)));
    for (int i = 0; i < ir_value_count(node); i++)
        ir_write(l->to, kept->buffers[i], level, lowered(l, ir_value(node, i)));
}

static bool take_from_earlier_loop(lowering *l, const ir_node *node, const redundancy *pair)
{
    ir_graph *g = l->to;
    const repeat *kept = l->repeats[pair->earlier->id];
    ir_node *index = ir_offset(g, lowered(l, ir_index(enclosing_loop(node), 0)), pair->shift);
    if (!kept->lo || !facts_prove(&l->facts, ir_binary(g, OP_LE, kept->lo, index), true) ||
        !facts_prove(&l->facts, ir_binary(g, OP_LT, index, kept->hi), true))
        return false;
    ir_node *level = ir_minus(g, index, lowered(l, ir_lo(enclosing_loop(pair->earlier), 0)));
    for (int i = 0; i < ir_value_count(node); i++)
        ir_set_image(&l->cloner, ir_value(node, i), ir_read(g, kept->buffers[i], level));
    return true;
}

static bool is_conjunction(const ir_node *node)
{
    return node->kind == IR_IF && node->result_count == 1 && node->results[0]->dtype == SCAN_BOOL &&
           !node->results[0]->rank && ir_is_const(node->regions[1]->results.at[0], 0);
}

ir_nodes reads_to_carry(lowering *l, const ir_node *branch)
{
    ir_nodes reads = {0};
    for (int i = 0; is_conjunction(branch) && i < branch->regions[0]->nodes.count; i++)
        if (branch->regions[0]->nodes.at[i]->kind == IR_LOAD)
            vec_push(l->memory, reads, branch->regions[0]->nodes.at[i]);
    return reads;
}

void set_carried(lowering *l, const ir_node *read, ir_node *value)
{
    repeat_of(l, read)->carried = value;
}

static bool does_the_same(const ir_node *a, const ir_node *b)
{
    bool same = a->kind == b->kind && (a->kind == IR_CHECK ? !b->asserts && !a->asserts : a->count == b->count);
    for (int i = 0; same && i < (a->kind == IR_CHECK ? CHECK_INDICES : a->count); i++)
        same = a->args[i] == b->args[i];
    return same;
}

/* Where `a and b` has turned out true, the reads and checks of b have been made. */
static bool take_from_condition(lowering *l, const ir_node *node)
{
    const ir_node *branch = node->region->owner;
    if (!branch || branch->kind != IR_IF || node->region != branch->regions[0] ||
        !is_conjunction(ir_statement(branch->args[0])))
        return false;
    vec_each (done, ir_statement(branch->args[0])->regions[0]->nodes) {
        if (!does_the_same(*done, node) || (node->kind == IR_LOAD && !repeat_of(l, *done)->carried))
            continue;
        if (node->kind == IR_LOAD)
            ir_set_image(&l->cloner, node, l->repeats[(*done)->id]->carried);
        return true;
    }
    return false;
}

bool take_repeated(lowering *l, const ir_node *node)
{
    const repeat *own = l->repeats[node->id];
    if (own && own->redundancy)
        return take_from_earlier_loop(l, node, own->redundancy);
    return (node->kind == IR_LOAD || node->kind == IR_CHECK) && take_from_condition(l, node);
}
