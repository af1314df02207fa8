/* What is known at the start of a call: the top region, the tiles' widths, the threads and the scratch. */
#include "emit/printer.h"
#include "ir/graph.h"

static const char *setting(const printer *p, const ir_node *node)
{
    switch (node->op) {
    case SETTING_WHILE_LIMIT: return "SCAN_WHILE_LIMIT";
    case SETTING_STRIDE:
        return arena_format(p->memory, "call_->strides[%d][%d]", (int)(node->value.i / SCAN_MAX_RANK),
                            (int)(node->value.i % SCAN_MAX_RANK));
    case SETTING_STREAM: return p->language->is_device ? "false" : "call_->is_large";
    default: break;
    }
    if (p->language->is_device)
        return integer_literal(p->memory, p->file->request->machine->group_size);
    return node->op == SETTING_THREADS ? "call_->threads"
                                       : arena_format(p->memory, "scan_tile(call_, %d)", (int)node->value.i);
}

static void print_invariant(printer *p, const ir_node *node)
{
    int number = (int)node->value.i;
    if (ir_is_pure(node)) {
        print_definition(p, node);
        return;
    }
    const char *name = declared_name(p, node), *type = part_type(p, node);
    if (node->kind == IR_SIZE)
        put_line(p, "const i64 %s = call_->sizes[%d];", name, number);
    else if (node->kind == IR_SETTING)
        put_line(p, "const %s %s = %s;", type, name, setting(p, node));
    else if (node->op)
        put_line(p, "%s%s = call_->%s[%d]%s;", pointer_type(p, node), name, p->language->is_device ? "arrays" : "args",
                 number, p->language->is_device ? "" : ".data");
    else
        put_line(p, "const %s %s = *(const %s *)call_->args[%d].data;", type, name, stored_type_name(p, node->dtype, 1),
                 number);
}

static void print_invariants(printer *p)
{
    printed_function *in = p->in;
    const ir_nodes *top = &p->graph->top->nodes;
    bool *needed = NEW_ARRAY(p->memory, bool, top->count);
    vec_each (node, in->captured)
        needed[(*node)->position] = true;
    for (int position = top->count - 1; position >= 0; position--)
        for (int i = 0; needed[position] && i < top->at[position]->count; i++)
            needed[top->at[position]->args[i]->position] = true;
    text body = in->body;
    in->body = in->prologue;
    vec_each (node, *top)
        if (needed[(*node)->position] && (*node)->kind != IR_CONST && !p->notes[(*node)->id].is_inlined)
            print_invariant(p, *node);
    in->prologue = in->body;
    in->body = body;
}

static ir_node *estimate_of(ir_graph *g, ir_node *node, ir_node *const *estimates)
{
    if (node->kind == IR_AFFINE) {
        ir_node *total = ir_float(g, SCAN_F64, (double)node->value.i);
        for (int i = 0; i < node->count; i++) {
            ir_node *term = estimates[node->args[i]->position];
            if (node->coefficients[i] != 1)
                term = ir_binary(g, OP_MUL, ir_float(g, SCAN_F64, (double)node->coefficients[i]), term);
            total = ir_is_const(total, 0) ? term : ir_binary(g, OP_ADD, total, term);
        }
        return total;
    }
    return ir_binary(g, node->op == OP_FLOOR_DIV ? OP_DIV : (ir_op)node->op, estimates[node->args[0]->position],
                     estimates[node->args[1]->position]);
}

static bool may_have_wrapped(const ir_node *node)
{
    return node->dtype == SCAN_I64 && !ir_is_modest(node) &&
           (node->kind == IR_AFFINE || ir_is_op(node, OP_MUL) || ir_is_op(node, OP_MAX) ||
            (ir_is_op(node, OP_FLOOR_DIV) && node->args[1]->kind == IR_CONST));
}

/* Sizes wrap around like all integers, so they are worked out again in floats before they are trusted. */
static const ir_node *unwrapped(arena *memory, ir_graph *g, const ir_node *bytes)
{
    ir_node **estimates = NEW_ARRAY(memory, ir_node *, bytes->position + 1);
    bool *needed = NEW_ARRAY(memory, bool, bytes->position + 1);
    needed[bytes->position] = true;
    for (int position = bytes->position; position >= 0; position--) {
        const ir_node *node = g->top->nodes.at[position];
        for (int i = 0; needed[position] && may_have_wrapped(node) && i < node->count; i++)
            needed[node->args[i]->position] = true;
    }
    for (int position = 0; position <= bytes->position; position++) {
        ir_node *node = g->top->nodes.at[position];
        if (needed[position])
            estimates[position] = may_have_wrapped(node) ? estimate_of(g, node, estimates) : ir_cast(g, node, SCAN_F64);
    }
    return estimates[bytes->position];
}

void end_host_function(text *out, printer *p, const char *head)
{
    print_invariants(p);
    text_printf(out, "%s\n{\n%s%s}\n\n", head, text_string(&p->in->prologue), text_string(&p->in->body));
}

/* Until it is chosen, a tile has the greatest width. */
static void print_choices(text *out, printer *p, const storage_plan *storage)
{
    begin_function(p);
    put_line(p, "scan_choose_threads(call_, %s);", storage->has_parallel_loops ? spell(p, storage->work) : "0");
    vec_each (tile, storage->tiles)
        put_line(p, "scan_choose_tile(call_, %d, %s, %s, %s);", (int)tile->width->value.i, spell(p, tile->bytes),
                 tile->extent ? spell(p, tile->extent) : "0",
                 !tile->parallel       ? "1"
                 : storage->has_checks ? "SCAN_THREADS_ASSUMED_WITH_CHECKS"
                                       : "call_->threads");
    end_host_function(out, p, "static void scan_plan(scan_call *call_)");
}

void print_computation(text *out, source_file *file)
{
    const storage_plan *storage = file->request->storage;
    ir_graph *graph = file->request->loops;
    const ir_node *shared = unwrapped(file->memory, graph, storage->shared_bytes);
    const ir_node *own = unwrapped(file->memory, graph, storage->thread_bytes);
    printer *p = printer_new(file, graph);
    bool is_device = p->language->is_device;
    if (is_device) {
        p->uses = ir_find_uses(p->memory, graph);
        p->barriers = pass_find_barriers(p->memory, graph);
    } else {
        print_choices(out, p, storage);
    }
    begin_function(p);
    put_line(p, "if (scan_reserve(call_, %s, %s, %s, %s)) return 1;", spell(p, storage->shared_bytes),
             spell(p, storage->thread_bytes), spell(p, shared), spell(p, own));
    if (!is_device) {
        put_line(p, "scan_worker *const worker_ = &call_->main;");
        put_line(p, "(void)worker_;");
    }
    print_region(p, graph->body);
    put_line(p, "return 0;");
    end_host_function(out, p, "static int scan_compute(scan_call *call_)");
}
