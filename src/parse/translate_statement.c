/* Bindings, blocks and branches. */
#include "parse/translate.h"

static void store(translator *t, const syntax *target, scan_value value)
{
    if (target->kind == SYNTAX_NAME) {
        names_bind(t, (syntax_name){target->name, target->at}, value);
        return;
    }
    scan_value array = translate_single(t, target->operand);
    int count = target->subscripts.count;
    vec_each (subscript, target->subscripts)
        translate_push(t, translate_single(t, subscript->index));
    store(t, target->operand, BUILD(t, target->at, scan_update(array, count, translate_pop(t, count), value)));
}

static void binding(translator *t, const syntax_statement *statement)
{
    int first = t->values.count, wanted = statement->targets.count;
    int count = translate_list(t, statement->values);
    if (count != wanted)
        translate_fail(t, statement->at, "the left side takes %d value%s, but the right side gives %d", wanted,
                       translate_plural(wanted), count);
    for (int i = 0; i < count; i++)
        store(t, statement->targets.at[i], t->values.at[first + i]);
    translate_pop(t, count);
}

/* The names that outlast a statement `if`. */
static syntax_names carried_names(translator *t, const syntax_branch *branch)
{
    syntax_names carried = {0};
    vec_each (name, branch->rebound) {
        translate_step(t);
        bool is_certain = name->certain_arms == branch->arms.count;
        if (!names_is_blank(name->symbol) && (is_certain || names_find(t, name->symbol)))
            vec_push(t->memory, carried, (syntax_name){name->symbol, name->at});
    }
    return carried;
}

/* Yields the arm's values or the carried names, and returns how many they are. */
static int arm_results(translator *t, const syntax_branch *branch, const syntax_arm *arm, syntax_names carried)
{
    name_scope outer = names_enter(t, branch->is_statement ? SCOPE_OF_STATEMENT_IF : SCOPE_OF_BLOCK);
    int count = translate_block(t, &arm->block);
    translate_yield(t, arm->block.values_at, count);
    vec_each (name, carried)
        BUILD_VOID(t, name->at, scan_yield(t->builder, names_find(t, name->symbol)));
    names_leave(t, outer);
    return count + carried.count;
}

/* Each `else if` is a branch inside the one before. They are opened in one loop and closed in another, so a long chain
 * takes no stack. */
int translate_branches(translator *t, const syntax_branch *branch, syntax_names carried)
{
    int count = 0;
    vec_each (arm, branch->arms) {
        scan_value condition = translate_single(t, arm->condition);
        if (arm->condition)
            BUILD_VOID(t, arm->condition->at, scan_if(t->builder, condition));
        int given = arm_results(t, branch, arm, carried);
        if (arm > branch->arms.at && given != count)
            translate_fail(t, arm->block.values_at, "this branch gives %d value%s, but the first one gives %d", given,
                           translate_plural(given), count);
        count = given;
        if (arm->condition)
            BUILD_VOID(t, arm->at, scan_else(t->builder));
    }
    for (int arm = branch->arms.count - 2; arm > 0; arm--) {
        place at = branch->arms.at[arm].at;
        translate_end(t, at, count);
        translate_yield(t, at, count);
    }
    translate_end(t, branch->arms.at[0].at, count);
    return count;
}

static void statement_if(translator *t, const syntax *node)
{
    if (--t->nesting_left < 0)
        source_exceed(t->file, node->at, LIMIT_NESTING);
    syntax_names carried = carried_names(t, node->branch);
    const scan_value *results = translate_pop(t, translate_branches(t, node->branch, carried));
    for (int i = 0; i < carried.count; i++)
        names_bind(t, carried.at[i], results[i]);
    vec_each (name, node->branch->rebound)
        if (!names_find(t, name->symbol))
            name->symbol->lost_at_line = node->at.line;
    t->nesting_left++;
}

int translate_block(translator *t, const syntax_block *block)
{
    vec_each (statement, block->statements) {
        if (statement->targets.count)
            binding(t, statement);
        else
            statement_if(t, statement->values.at[0]);
    }
    return translate_list(t, block->values);
}
