/* What the Fortran modules would otherwise each have to say in Fortran. */
#include "base/text.h"
#include "driver/kernel.h"

#include <scanjit/scanjit.h>
#include <string.h>

typedef struct parsing {
    const char *records;
    scan_parse_options *options;
    scan_program *program;
} parsing;

static const char *next_record(const char *record)
{
    return record + strlen(record) + 1;
}

static void define(arena *memory, const parsing *p, const char *definition)
{
    const char *equals = strchr(definition, '=');
    if (!equals)
        fail(SCAN_ERROR_USAGE, "a define is 'name=value', not '%s'", definition);
    const char *name = arena_substring(memory, definition, strcspn(definition, "= \t"));
    fail_unless_ok(scan_parse_options_define(p->options, name, equals + 1));
}

static void transform(arena *memory, parsing *p, const char *record)
{
    string_list names = text_split(memory, record + 1, "=, ");
    scan_program *before = p->program;
    size_t count = (size_t)names.count;
    scan_status status = *record == 'L' ? scan_program_tangent(before, names.at, count, &p->program)
                         : *record == 'R'
                             ? scan_program_adjoint(before, names.at, count, &p->program)
                             : scan_program_add_axis(before, count ? names.at[0] : NULL, SCAN_ORDER_FORTRAN,
                                                     count > 1 ? names.at + 1 : NULL, count - 1, &p->program);
    scan_program_free(before);
    fail_unless_ok(status);
}

static void parse(arena *memory, void *context)
{
    parsing *p = context;
    const char *own = NULL, *own_name = NULL, *name = NULL;
    fail_unless_ok(scan_parse_options_new(&p->options));
    for (const char *record = p->records; *record; record = next_record(record)) {
        if (*record == 'N') {
            name = record + 1;
        } else if (*record == 'D') {
            define(memory, p, record + 1);
        } else if (*record == 'I') {
            fail_unless_ok(scan_parse_options_add_import_path(p->options, record + 1));
        } else if (*record == 'T' && own) {
            fail_unless_ok(scan_parse_options_add_module(p->options, name, record + 1, strlen(record + 1)));
        } else if (*record == 'T' || *record == 'F') {
            own = record;
            own_name = name;
        } else if (!strchr("ALRS", *record)) {
            fail(SCAN_ERROR_USAGE, "this Fortran module needs a later scanjit than %s", scan_version());
        }
    }
    if (!own)
        fail(SCAN_ERROR_USAGE, "scan_fortran_parse was given no program");
    fail_unless_ok(*own == 'F' ? scan_program_parse_file_with(own + 1, p->options, &p->program)
                               : scan_program_parse_with(own_name, own + 1, strlen(own + 1), p->options, &p->program));
    for (const char *record = p->records; *record; record = next_record(record))
        if (strchr("ALR", *record))
            transform(memory, p, record);
}

scan_status scan_fortran_parse(const char *records, scan_program **out)
{
    if (!records || !out)
        return error_set(SCAN_ERROR_USAGE, "%s was given a null pointer", __func__);
    parsing p = {.records = records};
    scan_status status = arena_guard(parse, &p);
    scan_parse_options_free(p.options);
    if (status != SCAN_OK)
        scan_program_free(p.program);
    *out = status == SCAN_OK ? p.program : NULL;
    return status;
}

typedef struct first_call {
    scan_kernel **kernel;
    const char *records, *strategy;
    int threads;
} first_call;

static void compile_once(arena *memory, void *context)
{
    (void)memory;
    const first_call *call = context;
    if (*call->kernel)
        return;
    scan_program *program = NULL;
    scan_options *options = NULL;
    scan_kernel *made = NULL;
    scan_status status = scan_fortran_parse(call->records, &program);
    status = status ? status : scan_options_new(&options);
    status = status ? status : scan_options_set_order(options, SCAN_ORDER_FORTRAN);
    status = status ? status : scan_options_set_strategy(options, call->strategy);
    status = status ? status : scan_options_set_threads(options, call->threads);
    for (const char *record = call->records; !status && *record; record = next_record(record))
        status = *record == 'S' ? scan_options_set_sleef_math(options, true) : SCAN_OK;
    status = status ? status : scan_jit_compile(program, options, &made);
    scan_options_free(options);
    scan_program_free(program);
    fail_unless_ok(status);
    __atomic_store_n(call->kernel, made, __ATOMIC_RELEASE);
}

scan_status scan_fortran_call(scan_kernel **kernel, const char *records, const char *strategy, int threads,
                              scan_array *args)
{
    static _Atomic int compiling;
    if (!kernel)
        return error_set(SCAN_ERROR_USAGE, "%s needs a place for the kernel", __func__);
    scan_status status = SCAN_OK;
    if (!__atomic_load_n(kernel, __ATOMIC_ACQUIRE))
        status = compile_guard(&compiling, compile_once, &(first_call){kernel, records, strategy, threads});
    if (status != SCAN_OK || !args)
        return status;
    const scan_program *program = scan_kernel_program(*kernel);
    size_t count = scan_argument_count(program);
    for (size_t i = 0; i < count; i++)
        if (!args[i].data)
            args[i].data = (void *)scan_argument_default(program, i);
    return scan_kernel_run(*kernel, args, count);
}

int64_t scan_fortran_distance(const void *from, const void *to)
{
    return (int64_t)((uintptr_t)to - (uintptr_t)from);
}
