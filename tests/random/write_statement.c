/* Bindings, element updates, blocks and branches. */
#include "writer.h"

void write_targets(writer *w, int count, const known_value *targets)
{
    write_new_line(w);
    for (int i = 0; i < count; i++)
        write_text(w, "%s%s", targets[i].name, i + 1 < count ? ", " : " = ");
}

void write_block(writer *w, int count, const value_type *types, int depth)
{
    write_open_brace(w);
    write_statements(w, depth);
    write_new_line(w);
    for (int i = 0; i < count; i++) {
        write_text(w, "%s", i ? ", " : "");
        write_value(w, types[i], depth);
    }
    write_close_brace(w);
}

void write_branch(writer *w, int count, const value_type *types, int depth)
{
    int arms = chance(w, 20) ? 3 : 2;
    for (int arm = 0; arm < arms; arm++) {
        write_pattern(w, arm == 0 ? "if $b" : arm + 1 < arms ? " else if $b" : " else", types[0], 2);
        writer_scope outer = scope_open(w);
        write_block(w, count, types, depth - 1);
        scope_close(w, outer);
    }
}

static bool is_variable(const writer *w, const known_value *value, const void *unused)
{
    (void)w;
    (void)unused;
    return !value->is_index;
}

static void write_update(writer *w, known_value array, int depth)
{
    int count = dice_between(w->rolls, 1, array.type.rank);
    access plan = access_plan(w, array, count);
    value_type element = array.type;
    for (int i = 0; i < count; i++)
        element = row_type(element);
    if (plan.guard)
        write_text(w, "if %s { ", plan.guard);
    write_access(w, &plan, 1);
    write_pattern(w, plan.guard ? " = $x }" : " = $x", element, depth + 1);
}

void write_rebinding(writer *w, known_value target, int depth)
{
    static const char *const steps[] = {"%s = %s + $y", "%s = $x - %s", "%s = $c * %s + $y", "%s = max(%s, $y)",
                                        "%s += $y",     "%s -= $y",     "%s *= $c"};
    write_new_line(w);
    if (target.type.rank && chance(w, 50)) {
        write_update(w, target, depth);
        return;
    }
    const char *step = target.type.dtype == SCAN_BOOL ? "%s = %s != $y" : DICE_PICK(w->rolls, steps);
    if (chance(w, 30))
        step = "%s = $x";
    write_pattern(w, arena_format(w->memory, step, target.name, target.name), target.type, depth + 1);
}

/* Two variables that are rebound together, each from the old value of the other. */
static void write_exchange(writer *w, known_value one)
{
    const known_value *other = value_pick(w, w->first_writable, value_has_type, &one.type);
    if (other->is_index || other->id == one.id)
        return;
    write_targets(w, 2, (known_value[]){one, *other});
    if (!one.type.rank && one.type.dtype != SCAN_BOOL && chance(w, 50))
        write_text(w, "sorted(%s, %s)", one.name, other->name);
    else
        write_text(w, "%s, %s", other->name, one.name);
}

static void write_statement_if(writer *w, known_value target, int depth)
{
    int tests = chance(w, 20) ? 2 : 1, arms = tests + chance(w, 50);
    bool binds_new_name = arms > tests && chance(w, 30) && !w->may_break;
    known_value fresh = value_new(w, "v", scalar_type(random_dtype(w)));
    write_new_line(w);
    for (int arm = 0; arm < arms; arm++) {
        write_pattern(w, arm == 0 ? "if $b" : arm < tests ? " else if $b" : " else", target.type, 2);
        int outer_count = w->known.count;
        write_open_brace(w);
        write_statements(w, depth - 1);
        if (arm == 0 || chance(w, 60))
            write_rebinding(w, target, depth - 1);
        if (binds_new_name) {
            write_targets(w, 1, &fresh);
            write_value(w, fresh.type, depth - 1);
        }
        write_close_brace(w);
        w->known.count = outer_count;
    }
    if (binds_new_name)
        value_declare(w, fresh);
}

/* Two values from one map or branch. */
static void write_pair(writer *w, int depth)
{
    bool from_map = chance(w, 50);
    span range = random_span(w);
    value_type types[2];
    known_value pair[2];
    for (int i = 0; i < 2; i++) {
        types[i] = from_map ? array_type(range, scalar_type(random_dtype(w))) : random_type(w, 10);
        pair[i] = value_new(w, types[i].rank ? "t" : "v", types[i]);
    }
    write_targets(w, 2, pair);
    if (from_map)
        write_map(w, 1, 2, types, depth);
    else
        write_branch(w, 2, types, depth);
    value_declare(w, pair[0]);
    value_declare(w, pair[1]);
}

static void write_new_variable(writer *w, int depth)
{
    value_type type = random_type(w, depth > 1 ? 50 : 8);
    known_value fresh = value_new(w, type.rank ? "t" : "v", type);
    write_targets(w, 1, &fresh);
    write_value(w, type, depth);
    value_declare(w, fresh);
}

/* Most hold, though nothing can tell beforehand. A print is in a branch that is seldom taken. */
static void write_assertion(writer *w, int depth)
{
    static const char *const forms[] = {"assert $x != 77, \"seldom\"",
                                        "assert $x != 77, \"seldom\"",
                                        "assert $b or $x != 3, \"a \\\"%s\\\\\"",
                                        "if $i == 7 { assert $b, \"in a branch\" }",
                                        "assert ($x < 3) == ($x < 3) or $b, \"often\"",
                                        "if $i == 77 { print \"rare\", $x, $b }"};
    const known_value *array = value_pick(w, 0, is_variable, NULL);
    write_new_line(w);
    if (array && array->type.rank && array->type.dtype != SCAN_BOOL && chance(w, 30))
        write_text(w, "assert %s != %d, \"every element\"", array->name, chance(w, 70) ? 77 : 2);
    else
        write_pattern(w, DICE_PICK(w->rolls, forms), scalar_type(random_number_dtype(w)), depth > 2 ? 2 : 1);
}

static void write_statement(writer *w, int depth)
{
    const known_value *target = value_pick(w, w->first_writable, is_variable, NULL);
    int choice = dice_below(w->rolls, 100);
    if (w->may_break && chance(w, 30))
        write_break(w, depth);
    else if (depth > 1 && chance(w, 16))
        write_loop_statement(w, depth);
    else if (depth > 1 && chance(w, 6))
        write_record_statement(w, depth);
    else if (target && choice < 22)
        write_statement_if(w, *target, depth);
    else if (target && choice < 36)
        write_rebinding(w, *target, depth - 1);
    else if (target && choice < 44)
        write_exchange(w, *target);
    else if (choice >= 80 && depth > 2)
        write_merge_statement(w, depth);
    else if (choice >= 72 && choice < 80 && depth > 1)
        write_pair(w, depth);
    else
        write_new_variable(w, depth);
}

void write_statements(writer *w, int depth)
{
    for (int left = depth > 0 ? dice_below(w->rolls, depth > 2 ? 3 : 2) : 0; left > 0; left--) {
        part entered = dice_enter(w->rolls);
        if (!entered.is_pruned && (depth > 1 || chance(w, 50)))
            write_statement(w, depth);
        dice_leave(w->rolls, entered);
    }
    if (!w->asserts || depth <= 0)
        return;
    part entered = dice_enter(w->rolls);
    if (!entered.is_pruned && chance(w, 30))
        write_assertion(w, depth);
    dice_leave(w->rolls, entered);
}
