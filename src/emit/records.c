/* A program as a list of records, each a letter and a terminated string. Fortran modules and saved calls use it. */
#include "emit/emit.h"

static void add_record(text *records, char letter, const char *contents)
{
    text_printf(records, "%c%s%c", letter, contents, '\0');
}

void emit_records(text *records, const scan_program *program)
{
    const scan_program *unmapped = program->unmapped, *root = program;
    while (root->unmapped || root->nonlinear)
        root = root->unmapped ? root->unmapped : root->nonlinear;
    text made = {.memory = records->memory};
    if (!root->sources.count) {
        emit_scan_text(&made, program);
        add_record(records, 'T', text_string(&made));
    } else if (program->nonlinear) {
        emit_records(records, program->nonlinear);
        add_record(records, *program->derivation, program->derivation + 1);
    } else if (unmapped) {
        emit_records(records, unmapped);
        text_printf(&made, "%s=", vec_last(program->sizes).name);
        for (int i = 0; i < unmapped->arguments.count; i++) {
            size_t number;
            fail_unless_ok(scan_argument_find(program, unmapped->arguments.at[i].name, &number));
            if (scan_argument_rank(program, number) > scan_argument_rank(unmapped, (size_t)i))
                text_printf(&made, "%s,", unmapped->arguments.at[i].name);
        }
        add_record(records, 'A', text_string(&made));
    }
    vec_each (source, program->sources) {
        add_record(records, 'N', source->name);
        add_record(records, 'T', source->text);
    }
}
