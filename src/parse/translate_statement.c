/* Bindings, blocks, branches, and the loops that are statements. */
#include "parse/translate.h"

/* What stands before `=`. Fields and indices commute, so r[i].t[k] is r.t[i, k]. */
typedef struct target {
    const syntax *node;
    syntax_name name;
    VEC(const char *) path;
    VEC(scan_value) indices;
} target;

static void resolve_target(translator *t, const syntax *node, target *out)
{
    if (node->kind == SYNTAX_NAME) {
        out->name = (syntax_name){node->name, node->at};
        return;
    }
    resolve_target(t, node->operand, out);
    if (node->kind == SYNTAX_FIELD)
        vec_push(t->memory, out->path, node->name->name);
    for (int i = 0; node->kind == SYNTAX_INDEX && i < node->subscripts.count; i++)
        vec_push(t->memory, out->indices, translate_single(t, node->subscripts.at[i].index));
}

static scan_value update_leaf(leaf_walk *w, const char *path, scan_value array, scan_value element)
{
    (void)path;
    return scan_update(array, w->count, w->operands, element);
}

/* `whole` with the target's part replaced by `given`, or combined with it if there is an operator. */
static datum replaced(translator *t, const target *to, int depth, datum whole, const syntax_link *link, datum given)
{
    place at = to->node->at;
    if (depth < to->path.count) {
        int number = record_field_number(t, at, whole, to->path.at[depth]);
        datum part = replaced(t, to, depth + 1, whole.record->fields[number].held, link, given);
        return record_with(t, at, whole, number, part);
    }
    if ((link || to->indices.count) && !whole.record && !whole.value)
        names_refuse_unbound(t, to->name);
    if (link) {
        scan_value old = record_plain(t, at, whole), other = record_plain(t, link->at, given);
        if (to->indices.count)
            old = BUILD(t, at, scan_index(old, to->indices.count, to->indices.at));
        given = (datum){.value = BUILD(t, link->at, scan_apply(link->op, SCAN_LIST(old, other)))};
    }
    if (!to->indices.count)
        return given;
    leaf_walk walk = {t, at, "this update", update_leaf, .count = to->indices.count, .operands = to->indices.at};
    return record_walk(walk, NULL, whole, given);
}

static void store(translator *t, const syntax *node, const syntax_link *link, datum given)
{
    target to = {.node = node};
    resolve_target(t, node, &to);
    if (link || node->kind != SYNTAX_NAME)
        given = replaced(t, &to, 0, names_read_to_change(t, to.name), link, given);
    names_bind(t, to.name, given);
}

static void binding(translator *t, const syntax_statement *statement)
{
    int first = t->values.count, wanted = statement->targets.count;
    int count = translate_list(t, statement->values);
    if (count != wanted)
        translate_fail(t, statement->at, "the left side takes %d value%s, but the right side gives %d", wanted,
                       translate_plural(wanted), count);
    for (int i = 0; i < count; i++)
        store(t, statement->targets.at[i], statement->compound, t->values.at[first + i]);
    translate_pop(t, count);
}

/* The names that outlast a statement `if` with this many arms, or with none, a loop. */
static syntax_names carried_names(translator *t, syntax_rebounds rebound, int arms)
{
    syntax_names carried = {0};
    vec_each (name, rebound) {
        translate_step(t);
        bool is_certain = arms && name->certain_arms == arms;
        if (!names_is_blank(name->symbol) && (is_certain || names_find(t, name->symbol)))
            vec_push(t->memory, carried, (syntax_name){name->symbol, name->at});
    }
    return carried;
}

static void note_lost_names(translator *t, syntax_rebounds rebound, const syntax *node)
{
    vec_each (name, rebound)
        if (!names_find(t, name->symbol))
            name->symbol->lost_in = node;
}

/* Pushes the arm's values or the carried names, and returns how many they are. */
static int arm_results(translator *t, const syntax_branch *branch, const syntax_arm *arm, syntax_names carried)
{
    name_scope outer = names_enter(t, branch->is_statement ? SCOPE_OF_STATEMENT : SCOPE_OF_BLOCK);
    int count = translate_block(t, &arm->block);
    vec_each (name, carried)
        translate_push(t, names_find(t, name->symbol)->held);
    names_leave(t, outer);
    return count + carried.count;
}

/* Each `else if` is a branch inside the one before. They are opened in one loop and closed in another, so a long chain
 * takes no stack. */
int translate_branches(translator *t, const syntax_branch *branch, syntax_names carried)
{
    yields first = {.what = "this branch"};
    vec_each (arm, branch->arms) {
        scan_value condition = translate_single(t, arm->condition);
        if (arm->condition)
            BUILD_VOID(t, arm->condition->at, scan_if(t->builder, condition));
        int given = arm_results(t, branch, arm, carried);
        if (arm > branch->arms.at && given != first.count)
            translate_fail(t, arm->block.values_at, "this branch gives %d value%s, but the first one gives %d", given,
                           translate_plural(given), first.count);
        translate_yield(t, arm->block.values_at, &first, given);
        if (arm->condition)
            BUILD_VOID(t, arm->at, scan_else(t->builder));
    }
    for (int arm = branch->arms.count - 2; arm > 0; arm--) {
        place at = branch->arms.at[arm].at;
        translate_end(t, at, &first);
        translate_yield(t, at, &first, first.count);
    }
    translate_end(t, branch->arms.at[0].at, &first);
    return first.count;
}

static void statement_if(translator *t, const syntax *node)
{
    syntax_names carried = carried_names(t, node->branch->rebound, node->branch->arms.count);
    const datum *results = translate_pop(t, translate_branches(t, node->branch, carried));
    for (int i = 0; i < carried.count; i++)
        names_bind(t, carried.at[i], results[i]);
    note_lost_names(t, node->branch->rebound, node);
}

/* The variables that the loop rebinds are its state. */
static void statement_loop(translator *t, const syntax *node)
{
    loop_states states = {0};
    syntax_names carried = carried_names(t, node->repeat->rebound, 0);
    vec_each (name, carried) {
        names_require_writable(t, *name);
        vec_push(t->memory, states, (loop_state){*name, names_find(t, name->symbol)->held});
    }
    translate_repeat(t, node, &states);
    vec_each (state, states)
        names_bind(t, state->name, state->current);
    note_lost_names(t, node->repeat->rebound, node);
}

static void compound_statement(translator *t, const syntax *node)
{
    if (--t->nesting_left < 0)
        source_exceed(t->file, node->at, LIMIT_NESTING);
    (node->kind == SYNTAX_IF ? statement_if : statement_loop)(t, node);
    t->nesting_left++;
}

static void text_statement(translator *t, const syntax *node)
{
    const scan_value *values = translate_singles(t, node->items);
    if (node->kind == SYNTAX_ASSERT)
        BUILD_VOID(t, node->at, scan_assert(t->builder, values[0], node->text));
    else
        BUILD_VOID(t, node->at, scan_print(t->builder, node->text, node->items.count, values));
}

int translate_block(translator *t, const syntax_block *block)
{
    vec_each (statement, block->statements) {
        if (statement->targets.count)
            binding(t, statement);
        else if (statement->values.at[0]->kind >= SYNTAX_ASSERT)
            text_statement(t, statement->values.at[0]);
        else
            compound_statement(t, statement->values.at[0]);
    }
    return translate_list(t, block->values);
}
