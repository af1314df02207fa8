/* A lane's own index into a small array of its own. Comparing it with each value that it can have, and selecting, is
 * quicker than a gather or a scatter, and leaves only constant offsets, so that the array can live in registers. */
#include "ir/uses.h"
#include "passes/widening.h"

enum { MOST_CHOICES = 16, GUARDS_LOOKED_AT = 8 };

/* The offset is `common + stride * index`, where only the index differs among the lanes. */
typedef struct choices {
    ir_node *index, *common;
    int64_t stride;
    interval values;
} choices;

/* What the index's own interval, or a check that has passed, says of it. */
static interval values_of(const ir_node *index, const ir_node *guard)
{
    for (int i = 0; guard && i < GUARDS_LOOKED_AT; i++, guard = guard->guard)
        if (guard->kind == IR_CHECK && guard->args[CHECK_VALUE] == index && ir_is_const(guard->args[CHECK_WHEN], 1) &&
            guard->args[CHECK_LO]->kind == IR_CONST && ir_is_modest(guard->args[CHECK_HI]))
            return (interval){guard->args[CHECK_LO]->value.i, guard->args[CHECK_HI]->values.most - 1};
    return index->values;
}

static bool find_choices(widening *w, const ir_node *node, choices *found)
{
    const ir_node *memory = node->args[ACCESS_MEMORY];
    ir_node *offset = node->args[ACCESS_OFFSET];
    if (!w->varies[memory->id] || memory->args[0]->kind != IR_CONST || memory->args[0]->value.i < 1 ||
        memory->buffer->layout.form != TILE_TRANSPOSED || widen_is_uniform(w, offset))
        return false;
    ir_sum terms, common = {0};
    ir_sum_of(offset, &terms);
    common.constant = terms.constant;
    int varying = 0;
    for (int i = 0; i < terms.count; i++) {
        if (widen_is_uniform(w, terms.atoms[i]))
            ir_sum_add(w->to, &common, terms.coefficients[i], ir_image(&w->cloner, terms.atoms[i]));
        else if (varying++ == 0)
            *found = (choices){terms.atoms[i], NULL, terms.coefficients[i], values_of(terms.atoms[i], node->guard)};
    }
    found->common = ir_sum_node(w->to, &common);
    if (varying != 1 || !interval_is_within(found->values, IR_MODEST) ||
        found->values.most - found->values.least >= MOST_CHOICES)
        *found = (choices){offset, ir_int(w->to, 0), 1, {0, memory->args[0]->value.i - 1}};
    return found->values.least <= found->values.most && found->values.most - found->values.least < MOST_CHOICES;
}

/* A value that no lane can have may point outside the array. */
static access element_for(widening *w, const ir_node *memory, const choices *all, int64_t value)
{
    ir_graph *g = w->to;
    ir_node *offset = ir_plus(g, all->common, ir_scaled(g, ir_int(g, value), all->stride));
    offset = ir_binary(g, OP_MIN, ir_binary(g, OP_MAX, offset, ir_int(g, 0)), ir_int(g, memory->args[0]->value.i - 1));
    return widen_own_element(w, memory, offset);
}

bool widen_by_selects(widening *w, const ir_node *node)
{
    choices all = {0};
    if (!find_choices(w, node, &all))
        return false;
    const ir_node *memory = node->args[ACCESS_MEMORY];
    ir_node *read = NULL;
    for (int64_t value = all.values.least; value <= all.values.most; value++) {
        access element = element_for(w, memory, &all, value);
        ir_node *is_chosen = ir_combine(w->to, OP_EQ, widen_vector(w, all.index), ir_int(w->to, value));
        if (node->kind == IR_WRITE) {
            element.mask = ir_binary(w->to, OP_AND, w->mask, is_chosen);
            widen_write(w, memory, element, widen_vector(w, node->args[WRITE_VALUE]), ir_bool(w->to, false));
        } else {
            ir_node *own = widen_read(w, element, false);
            read = read ? ir_select(w->to, is_chosen, own, read) : own;
        }
    }
    widen_set(w, node, read);
    return true;
}
