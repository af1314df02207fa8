/* What a call checks before it starts: a table of the arguments for the runtime, and the tests that the sizes decide.
 */
#include "emit/printer.h"
#include "ir/fault.h"
#include "runtime/call.h"

/* The runtime's scan_report puts the numbers in the place of these characters. */
int message_number(source_file *file, const ir_site *site, bool with_indices)
{
    static const fault_words marks = {"\1", "\2", "\3", {"\20", "\21", "\22", "\23", "\24", "\25"}, "\4"};
    int key = 2 * site->number + with_indices, **number = (int **)table_place(&file->message_numbers, &key, sizeof key);
    if (!*number) {
        *number = NEW(file->memory, int);
        **number = file->message_count++;
        const char *latest = arena_string(file->memory, error_message());
        program_fault_in_words(file->request->program, SCAN_OK, site, &marks, with_indices);
        text_printf(&file->messages, "    %s,\n", string_literal(file->memory, error_message()));
        error_set(SCAN_OK, "%s", latest);
    }
    return **number;
}

static void print_axes(text *out, source_file *file, int number)
{
    const scan_program *program = file->request->program;
    const ir_node *argument = program->graph->arguments.at[number];
    const array_layout *layout = &file->request->layouts[number];
    for (int axis = 0; axis < argument->rank; axis++) {
        int64_t offset;
        int size = extent_size(ir_hi(argument, axis), &offset), place = 0;
        bool is_fixed = ir_hi(argument, axis)->kind == IR_CONST;
        while (layout->order[place] != axis)
            place++;
        text_printf(out, "%s{%s, %s, %d, %s, %d, %s}", axis ? ", " : "",
                    is_fixed ? "NULL" : string_literal(file->memory, program->arguments.at[number].extents[axis]),
                    size < 0 ? "NULL" : string_literal(file->memory, size_origin(program, size)),
                    size >= 0 && program->sizes.at[size].argument < 0 ? size : -1,
                    integer_literal(file->memory, size < 0 ? 0 : offset), place,
                    layout->packed >> axis & 1 ? "true" : "false");
    }
    text_printf(out, "%s", argument->rank ? "" : "{NULL, NULL, -1, 0, 0, false}");
}

void print_signature(text *out, source_file *file)
{
    static const char *const dtypes[] = {"BOOL", "I32", "I64", "F32", "F64"};
    const scan_program *program = file->request->program;
    text_printf(out, "static const scan_parameter scan_parameters[] = {\n");
    for (int number = 0; number < program->arguments.count; number++) {
        const program_argument *argument = &program->arguments.at[number];
        const ir_node *type = program->graph->arguments.at[number];
        int gives = -1;
        for (int size = 0; size < program->sizes.count; size++)
            gives = program->sizes.at[size].argument == number ? size : gives;
        text_printf(out, "    {%s, SCAN_%s, %d, %s, %s, %d, {", string_literal(file->memory, argument->name),
                    dtypes[type->dtype], type->rank, argument->role == SCAN_INPUT ? "false" : "true",
                    argument->bounds_loop ? "true" : "false", gives);
        print_axes(out, file, number);
        text_printf(out, "}},\n");
    }
    text_printf(out, "};\n\nstatic const char *const scan_messages[] = {\n%s    NULL,\n};\n\n",
                text_string(&file->messages));
}

static void print_inequality(printer *p, const ir_violation *violation, const ir_inequality *row)
{
    text sum = {.memory = p->memory};
    text_printf(&sum, "(scan_wide)%s", integer_literal(p->memory, row->constant));
    for (int i = 0; i < violation->atom_count; i++) {
        int64_t factor = row->coefficients[i];
        if (factor == 1 || factor == -1)
            text_printf(&sum, " %c ", factor < 0 ? '-' : '+');
        else if (factor)
            text_printf(&sum, " + (scan_wide)%s * ", integer_literal(p->memory, factor));
        if (factor)
            text_printf(&sum, "%s", spell_part(p, violation->atoms[i], 0, BINDS_UNARY));
    }
    put_line(p, "scan_narrow(&failing_, %s, %s);", integer_literal(p->memory, row->index_coefficient),
             text_string(&sum));
}

/* A bound that moves with a loop is shown where the failing index puts it. */
static void print_violation(printer *p, const ir_violation *violation)
{
    const ir_node *lo = violation->check->args[CHECK_LO], *hi = violation->check->args[CHECK_HI];
    put_line(p, "{");
    put_line(p, "scan_indices failing_ = scan_all_indices();");
    for (int i = 0; i < violation->count; i++)
        print_inequality(p, violation, &violation->inequalities[i]);
    put_line(p, "const i64 index_ = (i64)failing_.%s;", violation->above ? "most" : "least");
    put_line(p, "const i64 numbers_[] = {index_, %s, %s};",
             ir_is_invariant(lo) ? spell(p, lo)
             : violation->above  ? "wrap(index_ - 1)"
                                 : "wrap(index_ + 1)",
             ir_is_invariant(hi) ? spell(p, hi) : "index_");
    put_line(p, "if (failing_.least <= failing_.most) return scan_report(call_, SCAN_ERROR_ARGUMENT, %d, numbers_, 3);",
             message_number(p->file, violation->check->site, false));
    put_line(p, "}");
}

static const char *extent_of(printer *p, const ir_node *array, int axis)
{
    if (ir_is_const(ir_lo(array, axis), 0))
        return spell(p, ir_hi(array, axis));
    return arena_format(p->memory, "scan_sub_i64(%s, %s)", spell(p, ir_hi(array, axis)), spell(p, ir_lo(array, axis)));
}

void print_size_checks(text *out, source_file *file)
{
    const scan_program *program = file->request->program;
    printer *p = printer_new(file, program->graph);
    begin_function(p);
    put_line(p, "const i64 extents_[][SCAN_MAX_RANK] = {");
    vec_each (argument, program->graph->arguments) {
        text extents = {.memory = p->memory};
        for (int axis = 0; axis < (*argument)->rank; axis++)
            text_printf(&extents, "%s%s", axis ? ", " : "", extent_of(p, *argument, axis));
        put_line(p, "{%s},", extents.length ? text_string(&extents) : "0");
    }
    put_line(p, "};");
    put_line(p, "if (scan_check_shapes(call_, extents_)) return 1;");
    vec_each (violation, program->violations)
        print_violation(p, violation);
    vec_each (steps, program->rehearsals)
        print_rehearsal(p, steps);
    put_line(p, "return 0;");
    end_host_function(out, p, "static int scan_check_sizes(scan_call *call_)");
}
