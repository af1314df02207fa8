/* Each parallel loop becomes a function of its own, which takes what it uses from outside as parameters. On a device
 * that is a kernel, and so is each run of statements between such loops, since the host cannot reach the memory. */
#include "emit/printer.h"

#include <string.h>

static bool is_memory(const ir_node *node)
{
    return node->kind == IR_BUFFER || (node->kind == IR_ARGUMENT && node->is_memory);
}

/* A host has no addresses on the device, so a kernel works out those of the shared buffers itself. */
static bool is_parameter(const printer *p, const ir_node *captured)
{
    return !p->language->is_device || captured->kind != IR_BUFFER;
}

static void declare_shared_buffers(printer *p)
{
    printed_function *in = p->in;
    text body = in->body;
    in->body = in->prologue;
    for (int i = 0; i < in->captured.count; i++)
        if (!is_parameter(p, in->captured.at[i]))
            print_access(p, in->captured.at[i]);
    in->prologue = in->body;
    in->body = body;
}

/* Adds the current function to the file, and goes back to its caller. */
static void end_kernel(printer *p, printed_function *caller, const char *name, int group_size)
{
    const printed_function *in = p->in;
    const char *global = p->language->global;
    text *out = &p->file->kernels;
    declare_shared_buffers(p);
    text_printf(out, p->language->kernel_head, group_size);
    if (in->on_device)
        text_printf(out, "\n%s(%schar *shared_, %schar *scratch_, %si64 *report_, u64 turns_, i64 local_bytes_%s", name,
                    global, global, global, p->language->local_parameter);
    else
        text_printf(out, " %s(launch *caller_, char *shared_, char *scratch_, u64 first_, u64 end_", name);
    vec_each (each, in->captured) {
        if (!is_parameter(p, *each))
            continue;
        const char *scalar_type = (in->on_device ? stored_type_name : type_name)(p, (*each)->dtype, 1);
        text_printf(out, ",\n    %s%s",
                    is_memory(*each) ? pointer_type(p, *each) : arena_format(p->memory, "%s ", scalar_type),
                    p->notes[(*each)->id].name);
    }
    text_printf(out, ")\n{\n%s%s%s}\n\n", text_string(&in->prologue), text_string(&in->body),
                in->on_device ? "" : OWN_LINES "    return 0;\n");
    p->in = caller;
}

static const char *kernel_name(printer *p, const ir_node *loop)
{
    const char *over = !loop ? "serial" : ir_index(loop, 0)->name ? ir_index(loop, 0)->name : "copy";
    return fresh_name(p, arena_format(p->memory, "%.24s_%s_%s", p->file->prefix, loop ? "over" : "in", over));
}

/* Ends the current kernel, which runs `loop` or else once, and starts it from its caller. */
static void launch_on_device(printer *p, printed_function *caller, const ir_node *loop, int group_size, int results)
{
    const char *name = kernel_name(p, loop);
    bool by_groups = loop && loop->loop->device.spread.kind == SPREAD_GROUPS;
    const printed_function *kernel = p->in;
    text arguments = {.memory = p->memory};
    end_kernel(p, caller, name, group_size);
    vec_each (each, kernel->captured)
        if (is_parameter(p, *each))
            text_printf(&arguments, "SCAN_PASS(%s), ", used_name(p, *each));
    put_line(p, "{");
    put_line(p, "const scan_passed passed_[] = {%s{NULL, 0}};", text_string(&arguments));
    put_line(p, "const scan_grid grid_ = {%s, %d, %d, %d, %s, %s, %s, 0, 0};", loop ? trip_count(p, loop) : "1",
             by_groups ? 1 : group_size, group_size, results, kernel->has_checks ? "true" : "false",
             kernel->has_item_scratch ? "true" : "false", kernel->has_group_scratch ? "true" : "false");
    put_line(p, "if (scan_launch(call_, %s, grid_, passed_)) return 1;",
             arena_format(p->memory, p->language->kernel_handle, name));
    put_line(p, "}");
}

const char *scalar_member(scan_dtype dtype)
{
    return dtype_is_float(dtype) ? scan_dtype_name(dtype) : "i";
}

/* Ends the current function, gives it a loop_function that unpacks its parameters from a closure, and runs that. Only
 * as parameters do its pointers keep `restrict`. */
static void launch_on_threads(printer *p, printed_function *caller, const ir_node *loop)
{
    const printed_function *kernel = p->in;
    const char *name = kernel_name(p, loop);
    text packed = {.memory = p->memory}, unpacked = packed;
    end_kernel(p, caller, name, 0);
    for (int i = 0; i < kernel->captured.count; i++) {
        const ir_node *value = kernel->captured.at[i];
        const char *member = is_memory(value) ? "memory" : scalar_member(value->dtype);
        text_printf(&packed, "{.%s = %s%s}, ", member, is_memory(value) ? "(void *)" : "", used_name(p, value));
        text_printf(&unpacked, ", captured_[%d].%s", i, member);
    }
    text_printf(&p->file->kernels, "SCAN_LOOP_FUNCTION(%s_, %s(caller_, shared_, scratch_, first_, end_%s))\n\n", name,
                name, text_string(&unpacked));
    put_line(p, "if (caller_->run_loop(caller_, %s_, (const scan_captured[]){%s{0}}, %s)) return 1;", name,
             text_string(&packed), trip_count(p, loop));
}

static void begin_kernel(printer *p, const ir_node *loop)
{
    printed_function *in = begin_function(p);
    in->parallel_loop = loop;
    in->on_device = p->language->is_device;
    in->on_fault = in->on_device ? "return;" : in->on_fault;
}

static bool needs_vote(const ir_node *node, const void *context)
{
    (void)context;
    return node->kind == IR_LOOP && node->loop->device.spread.kind == SPREAD_ITEMS &&
           ir_region_has(ir_body(node), IR_CHECK);
}

void print_parallel_loop(printer *p, const ir_node *loop)
{
    printed_function *caller = p->in;
    begin_kernel(p, loop);
    if (p->in->on_device && ir_region_any(ir_body(loop), needs_vote, NULL)) {
        put_line(p, "%sint ballot_;", p->language->local);
        put_line(p, "bool failed_ = false;");
    }
    if (!p->in->on_device)
        put_line(p, "(void)caller_, (void)shared_, (void)scratch_;");
    if (!p->in->on_device)
        put_line(p, "for (u64 turn_ = first_; turn_ < end_; turn_++) {");
    else if (loop->loop->device.spread.kind == SPREAD_GROUPS)
        put_line(p, "for (u64 turn_ = scan_group(); turn_ < turns_; turn_ += scan_groups()) {");
    else
        put_line(p, "for (u64 turn_ = scan_item(); turn_ < turns_; turn_ += scan_items()) {");
    print_index(p, loop, "turn_");
    print_region(p, ir_body(loop));
    put_line(p, "}");
    if (p->in->on_device)
        launch_on_device(p, caller, loop, device_group_size(loop, p->file->request->machine), 0);
    else
        launch_on_threads(p, caller, loop);
}

/* One work-item runs these statements, and leaves the values that later ones use for the host to fetch. */
static void print_serial_kernel(printer *p, const ir_region *region, int first, int last)
{
    printed_function *host = p->in;
    VEC(const ir_node *) results = {0};
    begin_kernel(p, NULL);
    for (int position = first; position <= last; position++) {
        const ir_node *node = region->nodes.at[position];
        if (node->kind == IR_BUFFER)
            continue;
        print_statement(p, node);
        for (int i = 0; i < ir_value_count(node); i++) {
            const ir_node *made = ir_value(node, i);
            if (p->notes[made->id].uses && device_is_used_from(p->uses, made, last + 1))
                vec_push(p->memory, results, made);
        }
    }
    for (int i = 0; i < results.count; i++)
        put_line(p, "*(%s%s *)(report_ + %d) = %s;", p->language->global, stored_type_name(p, results.at[i]->dtype, 1),
                 i + 1, spell(p, results.at[i]));
    launch_on_device(p, host, NULL, 1, results.count);
    for (int i = 0; i < results.count; i++) {
        const char *name = declared_name(p, results.at[i]);
        put_line(p, "%s %s;", part_type(p, results.at[i]), name);
        put_line(p, "if (scan_fetch(call_, %d, &%s, sizeof %s)) return 1;", i + 1, name, name);
    }
}

void print_host_region(printer *p, const ir_region *region)
{
    for (int first = 0, last; first < region->nodes.count; first = last + 1) {
        const ir_node *node = region->nodes.at[last = first];
        if (node->kind == IR_BUFFER)
            continue;
        if (ir_is_pure(node) || device_starts_kernels(node)) {
            print_statement(p, node);
            continue;
        }
        for (int next = first + 1; next < region->nodes.count && !device_starts_kernels(region->nodes.at[next]); next++)
            last = ir_is_pure(region->nodes.at[next]) ? last : next;
        print_serial_kernel(p, region, first, last);
    }
}

static void declare_from_frame(printer *p, const ir_node *node)
{
    const char *name = declared_name(p, node), *type = part_type(p, node);
    if (!is_memory(node))
        put_line(p, "const %s %s = (%s)frame_[%d].%s;", type, name, type, node->position, scalar_member(node->dtype));
    else if (p->language->is_device)
        put_line(p, "%s%s = call_->arrays[%d];", pointer_type(p, node), name, (int)node->value.i);
    else
        put_line(p, "%s%s = (void *)frame_[%d].i;", pointer_type(p, node), name, node->position);
}

/* At file scope, where a program's own name could clash with a system header's. */
static void print_table(printer *p, const ir_node *node)
{
    enum { ENTRIES_IN_A_LINE = 8 };
    text *out = &p->file->kernels;
    p->notes[node->id].name =
        arena_format(p->memory, "%s_%d_", safe_name(p->memory, node->name ? node->name : "table"), node->position);
    text_printf(out, "%s %s %s[] = {", p->language->constant, stored_type_name(p, node->dtype, 1), used_name(p, node));
    for (int64_t i = 0; i < node->value.i; i++) {
        const char *entry = spell(p, &(ir_node){.kind = IR_CONST, .dtype = node->dtype, .value = node->entries[i]});
        bool lacks_constant = p->language == &opencl_dialect && strstr(entry, "NAN"); /* there it may be a call */
        text_printf(out, "%s%s,", i % ENTRIES_IN_A_LINE ? " " : "\n    ", lacks_constant ? "0.0f / 0.0f" : entry);
    }
    text_printf(out, "\n};\n\n");
}

void print_computation(text *out, source_file *file)
{
    printer *p = printer_new(file, file->request->loops);
    bool is_device = p->language->is_device;
    if (is_device) {
        p->uses = ir_find_uses(p->memory, p->graph);
        p->barriers = pass_find_barriers(p->memory, p->graph);
    }
    vec_each (node, p->graph->top->nodes)
        if ((*node)->kind == IR_TABLE && p->notes[(*node)->id].uses)
            print_table(p, *node);
    printed_function *in = begin_function(p);
    print_region(p, p->graph->body);
    text body = in->body;
    in->body = in->prologue;
    put_line(p, "%s, (void)frame_;", is_device ? "(void)call_" : "(void)caller_, (void)shared_");
    vec_each (node, in->captured)
        if (p->notes[(*node)->id].declared_in != in)
            declare_from_frame(p, *node);
    text_printf(out, "static int scan_compute(%s)\n{\n%s%s%s    return 0;\n}\n\n",
                is_device ? "scan_call *call_, const scalar *frame_"
                          : "launch *caller_, const scalar *frame_, char *shared_",
                text_string(&in->body), text_string(&body), is_device ? "" : OWN_LINES);
}
