/* The call descriptor as constants, for the runtime that the source embeds. */
#include "emit/printer.h"

static const char *const dtype_names[] = {"SCAN_BOOL", "SCAN_I32", "SCAN_I64", "SCAN_F32", "SCAN_F64"};

/* Each wording that the source needs gets a number, which its descriptor and its code use as the site. */
int message_number(source_file *file, const ir_site *site, bool with_indices)
{
    int key = 2 * site->number + with_indices, **number = (int **)table_place(&file->message_numbers, &key, sizeof key);
    if (!*number) {
        *number = NEW(file->memory, int);
        **number = file->message_count++;
        const char *latest = arena_string(file->memory, error_message());
        text_printf(&file->messages, "        %s,\n",
                    string_literal(file->memory, program_wording(file->request->program, site, with_indices)));
        error_set(SCAN_OK, "%s", latest);
    }
    return **number;
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static const char *string_or_null(arena *memory, const char *contents)
{
    return contents ? string_literal(memory, contents) : "NULL";
}

static const char *kind_name(step_kind kind)
{
#define NAMED(kind) \
    case kind: return #kind;
    switch (kind) {
        /* clang-format off */
        NAMED(STEP_CONSTANT) NAMED(STEP_SIZE) NAMED(STEP_SCALAR) NAMED(STEP_STRIDE) NAMED(STEP_WHILE_LIMIT)
        NAMED(STEP_TILE) NAMED(STEP_STREAMS) NAMED(STEP_THREADS) NAMED(STEP_SUM) NAMED(STEP_OPERATION) NAMED(STEP_CAST)
        NAMED(STEP_ADDRESS) NAMED(STEP_INEQUALITY) NAMED(STEP_KNOWN) NAMED(STEP_INDEX) NAMED(STEP_GUARD) NAMED(STEP_CHECK)
        /* clang-format on */
    }
    fail(SCAN_ERROR_INTERNAL, "there is no step of kind %d", (int)kind);
}

/* The branch of scan_apply for a step that the runtime cannot compute itself, unless an earlier step has the same. */
static void print_application(text *out, printer *p, table *printed, const call_step *step)
{
    bool is_cast = step->kind == STEP_CAST;
    if (!is_cast && (step->kind != STEP_OPERATION || step->op == OP_SELECT || !dtype_is_float(step->from)))
        return;
    int key[] = {is_cast ? -1 : (int)step->op, step->from, step->dtype};
    if (!table_add(printed, key, sizeof key))
        return;
    ir_node operand = {.dtype = step->from, .lanes = 1}, *args[] = {&operand, &operand, &operand};
    ir_node node = {is_cast ? IR_CAST : IR_OP, .op = (int)step->op, .dtype = step->dtype, .lanes = 1,
                    .count = step->term_count, .args = args};
    expression x[OP_MOST_OPERANDS];
    for (int i = 0; i < OP_MOST_OPERANDS; i++)
        x[i] = (expression){arena_format(p->memory, "x[%d].%s", i, scalar_member(step->from)), BINDS_UNARY};
    text_printf(out, "    if (step->%s%s && step->from == %s)\n        result.%s = %s;\n",
                is_cast ? "kind == STEP_CAST && step->dtype == " : "op == OP_",
                is_cast ? dtype_names[step->dtype] : operation_id(step->op), dtype_names[step->from],
                scalar_member(step->dtype), spell_operation(p, &node, x).text);
}

static void print_applications(text *out, source_file *file)
{
    const call_code *code = file->request->code;
    printer p = {.memory = file->memory, .file = file, .language = file->request->language};
    table printed = {.memory = file->memory};
    text_printf(out, "static scalar scan_apply(const call_step *step, const scalar *x)\n{\n"
                     "    scalar result = {0};\n    (void)step, (void)x;\n");
    for (int i = 0; i < code->signature->table.step_count; i++)
        print_application(out, &p, &printed, &code->signature->table.steps[i]);
    for (int i = 0; i < code->table.step_count; i++)
        print_application(out, &p, &printed, &code->table.steps[i]);
    text_printf(out, "    return result;\n}\n\n");
}

/* Gives the table's initialiser. Here and below, C wants at least one entry in a list. */
static const char *print_steps(text *out, const step_table *steps, const char *name)
{
    text_printf(out, "static const call_step scan_%s_steps[] = {\n", name);
    for (const call_step *step = steps->steps; step < steps->steps + (steps->step_count ? steps->step_count : 1);
         step++)
        text_printf(out, "    {%s, %d, %s, %s, %d, %d, OP_%s, %s},\n", kind_name(step->kind), step->slot,
                    dtype_names[step->dtype], integer_literal(out->memory, step->value), step->first_term,
                    step->term_count, step->kind == STEP_OPERATION ? operation_id(step->op) : "COUNT",
                    dtype_names[step->from]);
    text_printf(out, "};\n\nstatic const step_term scan_%s_terms[] = {", name);
    for (int i = 0; i < steps->term_count || i == 0; i++)
        text_printf(out, "%s{%d, %s},", i % 10 ? " " : "\n    ", steps->terms[i].slot,
                    integer_literal(out->memory, steps->terms[i].factor));
    text_printf(out, "\n};\n\n");
    return arena_format(out->memory, "{scan_%s_steps, scan_%s_terms, %d, %d, %d, scan_apply}", name, name,
                        steps->step_count, steps->term_count, steps->slot_count);
}

static void print_parameter(text *out, const call_parameter *parameter)
{
    arena *memory = out->memory;
    text_printf(out, "    {%s, %s, %d, %s, %s, %s, %d, {", string_literal(memory, parameter->name),
                dtype_names[parameter->dtype], parameter->rank, truth(parameter->is_read), truth(parameter->is_written),
                truth(parameter->is_bound), parameter->size);
    for (int axis = 0; axis < parameter->rank || axis == 0; axis++) {
        const call_axis *own = &parameter->axes[axis];
        text_printf(out, "%s{%d, %d, %d, %s, %s, %s}", axis ? ", " : "", own->lo, own->hi, own->size,
                    integer_literal(memory, own->offset), string_or_null(memory, own->extent),
                    string_or_null(memory, own->origin));
    }
    text_printf(out, "}},\n");
}

static void print_signature(text *out, source_file *file)
{
    const scan_program *program = file->request->program;
    const call_signature *signature = &program->signature;
    const char *steps = print_steps(out, &signature->table, "check");
    text_printf(out, "static const call_parameter scan_parameters[] = {\n");
    for (int number = 0; number < signature->parameter_count; number++)
        print_parameter(out, &signature->parameters[number]);
    text_printf(out, "};\n\nstatic const size_check scan_checks[] = {\n");
    for (int i = 0; i < signature->check_count; i++) {
        const size_check *check = &signature->checks[i];
        text_printf(out, "    {%d, {%d, %d}, %s, %s, %d, %d},\n",
                    message_number(file, program->sites.at[check->site], check->search != NULL), check->steps.first,
                    check->steps.end, check->search ? "search_for_fault" : "NULL", truth(check->above), check->lo,
                    check->hi);
    }
    text_printf(out, "    {0, {0, 0}, NULL, false, 0, 0},\n};\n\n");
    text_printf(out,
                "static const char *scan_wording(const call_signature *signature, int64_t site, bool with_indices)\n{\n"
                "    (void)signature, (void)with_indices;\n    static const char *const messages[] = {\n%s   "
                "     NULL,\n    };\n"
                "    return messages[site];\n}\n\n",
                text_string(&file->messages));
    text_printf(out,
                "static const call_signature scan_signature = {\n    %s, scan_parameters, %d, %d,\n    %s,\n"
                "    {%d, %d}, scan_checks, %d, scan_wording,\n};\n\n",
                string_literal(file->memory, signature->name), signature->parameter_count, signature->size_count, steps,
                signature->values.first, signature->values.end, signature->check_count);
}

static void print_layouts(text *out, const call_code *code)
{
    text_printf(out, "static const array_layout scan_layouts[] = {\n");
    for (int number = 0; number < code->signature->parameter_count; number++) {
        text_printf(out, "    {{");
        for (int place = 0; place < code->signature->parameters[number].rank || place == 0; place++)
            text_printf(out, "%s%d", place ? ", " : "", code->layouts[number].order[place]);
        text_printf(out, "}, %d, %d},\n", code->layouts[number].packed, code->layouts[number].pitch);
    }
    text_printf(out, "};\n\nstatic const bool scan_decides[] = {");
    for (int number = 0; number < code->signature->parameter_count; number++)
        text_printf(out, "%s%s", number ? ", " : "", truth(code->decides[number]));
    text_printf(out, "};\n\n");
}

void print_descriptor(text *out, source_file *file)
{
    const call_code *code = file->request->code;
    print_applications(out, file);
    print_signature(out, file);
    print_layouts(out, code);
    const char *steps = print_steps(out, &code->table, "frame");
    text_printf(out, "static const call_tile scan_tiles[] = {");
    for (const call_tile *tile = code->tiles; tile < code->tiles + code->tile_count; tile++)
        text_printf(out, "{%d, %d, %d, %s}, ", tile->width, tile->bytes, tile->extent, truth(tile->parallel));
    text_printf(out,
                "{0, 0, 0, false}};\n\nstatic const call_code scan_code = {\n"
                "    &scan_signature, scan_layouts, scan_decides,\n    %s,\n   ",
                steps);
    const step_range ranges[] = {code->inputs, code->early, code->late, code->addresses};
    for (int i = 0; i < COUNT_OF(ranges); i++)
        text_printf(out, " {%d, %d},", ranges[i].first, ranges[i].end);
    text_printf(out,
                "\n    scan_tiles, %d, %d, %d, %d, %d, %s,\n"
                "    {SCAN_WHILE_LIMIT, SCAN_MAX_SCRATCH, SCAN_TILE_BYTES, SCAN_LAST_CACHE_BYTES},\n};\n\n",
                code->tile_count, code->shared_bytes, code->thread_bytes, code->work, code->consecutive,
                truth(code->has_checks));
}
