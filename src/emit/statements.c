/* Loops, branches and checks. A state is a variable, which is also its loop's result. */
#include "emit/printer.h"

static const char *dimension(const printer *p, const ir_node *node)
{
    return part_count(p, node) > 1 ? arena_format(p->memory, "[%d]", part_count(p, node)) : "";
}

/* The variable `name`, typed like `node` and set to its value, or to its definition. */
static void declare(printer *p, const char *qualifier, const char *name, const ir_node *node, bool defines)
{
    int parts = part_count(p, node);
    const char *head = arena_format(p->memory, "%s%s %s%s =", qualifier, part_type(p, node), name, dimension(p, node));
    if (parts > 1)
        put_line(p, "%s {", head);
    for (int part = 0; part < parts; part++) {
        const char *own = defines ? spell_definition(p, node, part).text : spell_part(p, node, part, BINDS_CHOICE);
        if (parts > 1)
            put_line(p, "%s,", own);
        else
            put_line(p, "%s %s;", head, own);
    }
    if (parts > 1)
        put_line(p, "};");
}

/* `copy`, unless NULL, is a variable that has the source's value. */
static void assign(printer *p, const ir_node *variable, const ir_node *source, const char *copy)
{
    for (int part = 0; part < part_count(p, variable); part++) {
        const char *at = part_count(p, variable) > 1 ? arena_format(p->memory, "[%d]", part) : "";
        put_line(p, "%s%s = %s%s;", used_name(p, variable), at, copy ? copy : spell_part(p, source, part, BINDS_CHOICE),
                 copy ? at : "");
    }
}

static void print_side(printer *p, const ir_node *node, int side)
{
    print_region(p, node->regions[side]);
    for (int i = 0; i < node->result_count; i++)
        assign(p, node->results[i], node->regions[side]->results.at[i], NULL);
}

static void print_branch(printer *p, const ir_node *node)
{
    for (int i = 0; i < node->result_count; i++)
        put_line(p, "%s %s%s;", part_type(p, node->results[i]), declared_name(p, node->results[i]),
                 dimension(p, node->results[i]));
    put_line(p, "if (%s) {", spell(p, node->args[0]));
    print_side(p, node, 0);
    if (node->result_count || node->regions[1]->nodes.count) {
        put_line(p, "} else {");
        print_side(p, node, 1);
    }
    put_line(p, "}");
}

static const char *failure_condition(printer *p, const ir_node *node)
{
    ir_node *const *x = node->args;
    const char *checked = spell_part(p, x[CHECK_VALUE], 0, BINDS_SUM);
    const char *outside =
        arena_format(p->memory, "%s < %s || %s >= %s", checked, spell_part(p, x[CHECK_LO], 0, BINDS_SUM), checked,
                     spell_part(p, x[CHECK_HI], 0, BINDS_SUM));
    return ir_is_const(x[CHECK_WHEN], 1)
               ? outside
               : arena_format(p->memory, "%s && (%s)", spell_part(p, x[CHECK_WHEN], 0, BINDS_COMPARISON), outside);
}

/* A check in lanes is reached only when it fails in the lanes where WHEN holds. The first of them is reported. */
static void print_check(printer *p, const ir_node *node, int part)
{
    const ir_node *when = node->args[CHECK_WHEN], *kernel = p->in->parallel_loop;
    bool in_vectors = part_lanes(p, when->lanes) > 1;
    const char *failed = when->lanes > 1 ? spell_part(p, when, part, BINDS_CHOICE) : failure_condition(p, node);
    if (in_vectors) {
        put_line(p, "if (scan_any_%s(%s)) {", part_type(p, when), failed);
        put_line(p, "const int lane_ = scan_first_%s(%s);", part_type(p, when), failed);
    } else {
        put_line(p, "if (%s) {", failed);
    }
    text operands = {.memory = p->memory};
    for (int i = 0; i < CHECK_INDICES + CHECK_MOST_INDICES; i++)
        if (i != CHECK_WHEN)
            text_printf(&operands, ", %s%s", i < node->count ? spell_part(p, node->args[i], part, BINDS_UNARY) : "0",
                        i < node->count && in_vectors ? "[lane_]" : "");
    put_line(p, "scan_fail(%s, %d%s);",
             !p->in->on_device ? "caller_"
             : kernel          ? "report_, turn_"
                               : "report_, 0",
             message_number(p->file, node->site, true), text_string(&operands));
    put_line(p, "%s", p->in->on_fault);
    put_line(p, "}");
    p->in->has_checks = true;
}

const char *trip_count(printer *p, const ir_node *loop)
{
    return arena_format(p->memory, "scan_trips(%s, %s, %s)", spell(p, ir_lo(loop, 0)), spell(p, ir_hi(loop, 0)),
                        spell(p, loop->loop->run.step));
}

void print_index(printer *p, const ir_node *loop, const char *turn)
{
    const ir_node *index = ir_index(loop, 0), *step = loop->loop->run.step;
    if (!p->notes[index->id].uses)
        return;
    const char *distance =
        ir_is_const(step, 1) ? turn : arena_format(p->memory, "%s * %s", turn, spell_part(p, step, 0, BINDS_UNARY));
    if (ir_is_const(ir_lo(loop, 0), 0))
        put_line(p, "const i64 %s = %s;", declared_name(p, index), distance);
    else
        put_line(p, "const i64 %s = wrap(%s + %s);", declared_name(p, index),
                 spell_part(p, ir_lo(loop, 0), 0, BINDS_UNARY), distance);
}

static void open_while_loop(printer *p, const ir_node *node)
{
    const ir_node *lo = ir_lo(node, 0), *hi = ir_hi(node, 0), *index = ir_index(node, 0);
    bool starts = lo->kind == IR_CONST && hi->kind == IR_CONST && lo->value.i < hi->value.i;
    const char *test =
        starts ? ""
               : arena_format(p->memory, " %s < %s", spell_part(p, lo, 0, BINDS_SUM), spell_part(p, hi, 0, BINDS_SUM));
    if (p->notes[index->id].uses)
        put_line(p, "for (i64 %s = %s;%s; %s++) {", declared_name(p, index), spell(p, lo), test,
                 declared_name(p, index));
    else
        put_line(p, "for (;%s;) {", test);
}

/* An index whose bounds may be next to the end of the integers cannot step past them, so then the turns are counted. */
static void open_counted_loop(printer *p, const ir_node *node, int items)
{
    const ir_node *lo = ir_lo(node, 0), *hi = ir_hi(node, 0), *step = node->loop->run.step;
    bool by_one = ir_is_const(step, 1), from_zero = ir_is_const(lo, 0), is_modest = ir_has_modest_range(node, 0);
    const char *index = declared_name(p, ir_index(node, 0));
    if (node->loop->backward && by_one && is_modest) {
        put_line(p, "for (i64 %s = %s - 1; %s >= %s; %s--) {", index, spell_part(p, hi, 0, BINDS_SUM), index,
                 spell_part(p, lo, 0, BINDS_SUM), index);
    } else if (items && device_is_own_block(node)) {
        put_line(p, "if (scan_item_in_group() < wrap(%s - %s)) {", spell_part(p, hi, 0, BINDS_UNARY),
                 spell_part(p, lo, 0, BINDS_UNARY));
        print_index(p, node, "scan_item_in_group()");
    } else if (items && by_one && is_modest) {
        put_line(p, "for (i64 %s = %s%sscan_item_in_group(); %s < %s; %s += %d) {", index,
                 from_zero ? "" : spell_part(p, lo, 0, BINDS_SUM), from_zero ? "" : " + ", index,
                 spell_part(p, hi, 0, BINDS_SUM), index, items);
    } else if (!node->loop->backward && !items && (by_one || (is_modest && ir_is_modest(step)))) {
        put_line(p, "for (i64 %s = %s; %s < %s; %s%s%s) {", index, spell(p, lo), index, spell_part(p, hi, 0, BINDS_SUM),
                 index, by_one ? "++" : " += ", by_one ? "" : spell(p, step));
    } else {
        const char *turn = fresh_name(p, "turn"), *trips = trip_count(p, node);
        if (node->loop->backward)
            put_line(p, "for (u64 %s = %s; %s-- > 0;) {", turn, trips, turn);
        else
            put_line(p, "for (u64 %s = %s; %s < %s; %s += %d) {", turn, items ? "scan_item_in_group()" : "0", turn,
                     trips, turn, items ? items : 1);
        print_index(p, node, turn);
    }
}

/* The states change together, so a value that is spelt in terms of one is copied first. */
static void advance_states(printer *p, const ir_node *node)
{
    const ir_region *body = ir_body(node);
    const char **copies = NEW_ARRAY(p->memory, const char *, body->results.count);
    for (int i = 0; body->results.count > 1 && i < body->results.count; i++) {
        const ir_node *next = body->results.at[i];
        bool stays = i < node->loop->states && next == ir_state(node, i);
        if (!stays && (p->notes[next->id].is_inlined || (next->kind == IR_PARAM && next->region == body)))
            declare(p, "const ", copies[i] = fresh_name(p, "next"), next, false);
    }
    for (int i = 0; i < node->loop->states; i++)
        if (body->results.at[i] != ir_state(node, i))
            assign(p, ir_state(node, i), body->results.at[i], copies[i]);
    if (node->loop->kind == LOOP_WHILE) {
        const char *copy = copies[node->loop->states];
        put_line(p, "if (!%s) break;", copy ? copy : spell_part(p, vec_last(body->results), 0, BINDS_UNARY));
    }
}

static void declare_states(printer *p, const ir_node *node)
{
    for (int i = 0; i < node->loop->states; i++) {
        const char *name = p->notes[node->results[i]->id].name = declared_name(p, ir_state(node, i));
        declared_name(p, node->results[i]);
        declare(p, "", name, ir_initial(node, i), false);
    }
}

static void print_iterations(printer *p, const ir_node *node, int items)
{
    if (node->loop->kind == LOOP_WHILE)
        open_while_loop(p, node);
    else
        open_counted_loop(p, node, items);
    print_region(p, ir_body(node));
    advance_states(p, node);
    put_line(p, "}");
}

/* An item that fails must still come to the barriers, so it skips to a vote, after which the whole group leaves. */
static void print_item_loop(printer *p, const ir_node *node)
{
    printed_function *in = p->in;
    const char *vote = ir_region_has(ir_body(node), IR_CHECK) ? fresh_name(p, "vote") : NULL, *on_fault = in->on_fault;
    if (vote)
        in->on_fault = arena_format(p->memory, "failed_ = true; goto %s;", vote);
    in->item_loop = node;
    print_iterations(p, node, device_group_size(in->parallel_loop, p->file->request->machine));
    in->item_loop = NULL;
    in->on_fault = on_fault;
    if (vote)
        put_line(p, "%s: if (scan_vote(&ballot_, failed_)) return;", vote);
    if (node->loop->device.slots)
        put_line(p, "SCAN_AWAIT_COPIES(%d);", node->loop->device.slots - 1);
}

static void print_loop(printer *p, const ir_node *node)
{
    declare_states(p, node);
    if (node->loop->run.parallel)
        print_parallel_loop(p, node);
    else if (p->in->on_device && node->loop->device.spread.kind == SPREAD_ITEMS)
        print_item_loop(p, node);
    else
        print_iterations(p, node, 0);
}

void print_statement(printer *p, const ir_node *node)
{
    const node_notes *notes = &p->notes[node->id];
    const source_origin *outer = p->origin;
    p->origin = node->origin ? node->origin : outer;
    if (p->barriers.before && p->barriers.before[node->id])
        put_line(p, "scan_barrier();");
    switch (node->kind) {
    case IR_IF: print_branch(p, node); break;
    case IR_LOOP: print_loop(p, node); break;
    case IR_CHECK:
        for (int part = 0; part < part_count(p, node->args[CHECK_VALUE]); part++)
            print_check(p, node, part);
        break;
    case IR_BUFFER:
        if (notes->uses)
            print_access(p, node);
        break;
    case IR_WRITE:
    case IR_PREFETCH:
    case IR_TRANSFER: print_access(p, node); break;
    default:
        if (!notes->is_inlined && (notes->uses || ir_has_trait(node, EFFECT))) /* which refuses what it does not know */
            declare(p, "const ", declared_name(p, node), node, true);
    }
    p->origin = outer;
}

void print_region(printer *p, const ir_region *region)
{
    if (p->language->is_device && !p->in->on_device) {
        print_host_region(p, region);
        return;
    }
    vec_each (node, region->nodes)
        print_statement(p, *node);
    if (p->barriers.at_end && region->owner && p->barriers.at_end[region->owner->id])
        put_line(p, "scan_barrier();");
}
