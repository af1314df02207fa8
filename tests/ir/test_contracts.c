/* What every node promises: its operands fit its kind and its dialect, and it knows its guard and its origin. */
#include "ir/clone.h"
#include "ir/program.h"
#include "ir/verify.h"
#include "support/calls.h"

typedef struct lowered_copy {
    ir_graph *graph;
    ir_node *buffer, *read, *write;
} lowered_copy;

static lowered_copy copy_one_element(arena *memory)
{
    ir_graph *g = ir_graph_new(memory, true);
    ir_node *buffer = ir_buffer_node(g, SCAN_F64, ir_int(g, 4), "b"), *read = ir_read(g, buffer, ir_int(g, 0));
    ir_write(g, buffer, ir_int(g, 1), read);
    cr_assert_null(ir_verify(memory, g));
    return (lowered_copy){g, buffer, read, vec_last(g->body->nodes)};
}

static void expect_refused(arena *memory, const ir_graph *graph, const char *phrase)
{
    const char *fault = ir_verify(memory, graph);
    cr_assert_not_null(fault, "%s", phrase);
    EXPECT_PHRASE(fault, phrase);
}

static void spoil_in_each_way(arena *memory, void *context)
{
    (void)context;
    lowered_copy c = copy_one_element(memory);
    c.graph->lowered = false;
    expect_refused(memory, c.graph, "other dialect");
    c = copy_one_element(memory);
    c.read->args[ACCESS_MASK] = ir_bool(c.graph, false);
    expect_refused(memory, c.graph, "wrong type");
    c = copy_one_element(memory);
    c.write->args[ACCESS_MEMORY] = c.read;
    expect_refused(memory, c.graph, "wrong type");
    c = copy_one_element(memory);
    c.read->dtype = SCAN_F32;
    expect_refused(memory, c.graph, "does not fit its memory");
    c = copy_one_element(memory);
    c.read->guard = c.write;
    expect_refused(memory, c.graph, "before the check that guards it");
    c = copy_one_element(memory);
    c.write->kind = IR_TRANSFER;
    expect_refused(memory, c.graph, "count of operands");
    c = copy_one_element(memory);
    ir_node *args[] = {c.buffer, ir_splat(c.graph, ir_int(c.graph, 0), 4),
                       ir_splat(c.graph, ir_bool(c.graph, true), 8)};
    ir_add(c.graph, &(ir_node){.kind = IR_READ, .dtype = SCAN_F64, .lanes = 4, .count = READ_OPERANDS, .args = args});
    expect_refused(memory, c.graph, "differ in length");
}

Test(contracts, the_verifier_refuses_what_the_table_of_kinds_forbids)
{
    cr_assert_eq(arena_guard(spoil_in_each_way, NULL), SCAN_OK);
}

static void note_latest(ir_node *node, void *by_kind)
{
    ((ir_node **)by_kind)[node->kind] = node;
}

static void look_at_a_copy(arena *memory, void *program)
{
    ir_node *latest[IR_ANY + 1] = {0};
    ir_visit(ir_simplified(memory, ((scan_program *)program)->graph)->body, note_latest, latest);
    cr_assert(latest[IR_CHECK] && latest[IR_LOAD]->guard == latest[IR_CHECK] && !latest[IR_CHECK]->guard);
    const source_origin *product = latest[IR_OP]->origin;
    cr_assert_str_eq(product->file->name, "<text>");
    cr_assert(product->at.line == 1 && product->call->origin.at.line == 2);
    cr_assert_str_eq(product->call->function, "twice");
    const source_call *outer = product->call->origin.call;
    cr_assert_str_eq(outer->function, "pick");
    cr_assert(outer->origin.at.line == 4 && !outer->origin.call);
}

Test(contracts, a_read_names_its_guard_and_each_node_its_line_and_calls)
{
    scan_program *program = program_from_text("fn twice(v) { 2 * v }\n"
                                              "fn pick(x, k) { twice(x[k]) }\n"
                                              "program p(x: f64[n], at: i64[n]) -> (y: f64[n]) {\n"
                                              "  y = map i in n { pick(x, at[i]) } }");
    cr_assert_eq(arena_guard(look_at_a_copy, program), SCAN_OK);
    scan_program_free(program);
}
