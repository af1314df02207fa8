/* What each subcommand does. */
#include "base/text.h"
#include "cli/job.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* Prints a text from the library as whole lines, and frees it. */
static void print_and_free(char *text)
{
    printf("%s%s", text, !*text || ends_with(text, "\n") ? "" : "\n");
    scan_text_free(text);
}

static bool is_for_fortran(const job *work)
{
    return work->asked.language && strcmp(work->asked.language, "fortran") == 0;
}

static void transform(job *work, assignment step)
{
    string_list names = text_split(work->memory, step.value, "=, ");
    if (step.name == flags[FLAG_AXIS].name)
        job_adopt(work, scan_program_add_axis(work->program, names.count ? names.at[0] : NULL,
                                              is_for_fortran(work) ? SCAN_ORDER_FORTRAN : work->asked.order,
                                              names.count > 1 ? names.at + 1 : NULL, (size_t)names.count - 1,
                                              &work->program));
    else
        job_adopt(work, (step.name == flags[FLAG_TANGENT].name ? scan_program_tangent : scan_program_adjoint)(
                            work->program, names.at, (size_t)names.count, &work->program));
}

static void print_warnings(const job *work)
{
    size_t count = 0;
    for (const char *warning; (warning = scan_program_warning(work->parsed, count)); count++)
        fprintf(stderr, "scanjit: %s\n", warning);
    if (count && work->asked.strict)
        fail(SCAN_ERROR_TYPE, "--strict makes an error of %s", count == 1 ? "that warning" : "those warnings");
}

static void load_program(job *work)
{
    const request *asked = &work->asked;
    fail_unless_ok(scan_parse_options_new(&work->parse_options));
    vec_each (define, asked->defines)
        fail_unless_ok(scan_parse_options_define(work->parse_options, define->name, define->value));
    vec_each (folder, asked->folders)
        fail_unless_ok(scan_parse_options_add_import_path(work->parse_options, *folder));
    fail_unless_ok(scan_parse_options_set_program_optional(work->parse_options, asked->command == COMMAND_CHECK));
    fail_unless_ok(scan_program_parse_file_with(asked->operand, work->parse_options, &work->parsed));
    print_warnings(work);
    work->program = work->parsed;
    vec_each (step, asked->transforms)
        transform(work, *step);
    fail_unless_ok(scan_options_new(&work->options));
    fail_unless_ok(scan_options_set_backend(work->options, asked->backend));
    fail_unless_ok(scan_options_set_threads(work->options, asked->threads));
    fail_unless_ok(scan_options_set_order(work->options, asked->order));
    fail_unless_ok(scan_options_set_sleef_math(work->options, asked->sleef_math));
    fail_unless_ok(scan_options_set_check(work->options, asked->check));
    if (asked->strategy)
        fail_unless_ok(scan_options_force_strategy(work->options, asked->strategy));
    if (asked->target)
        fail_unless_ok(scan_options_set_target(work->options, asked->target));
}

static void draw_progress(double done, void *activity)
{
    static const char full[] = "########################################";
    const int width = sizeof full - 1;
    fprintf(stderr, "\r%s [%-*.*s] %3.0f%%", (const char *)activity, width, (int)(done * width), full, 100 * done);
}

static void erase_progress(void *unused)
{
    (void)unused;
    fputs("\r\033[K", stderr);
}

static void run_slabs(arena *memory, void *context)
{
    job *work = context;
    results *all = results_begin(work);
    arena *progress = work->cut.count && isatty(STDERR_FILENO) ? arena_new(memory) : NULL;
    if (progress)
        arena_defer(progress, erase_progress, NULL);
    for (bool goes_on = true; goes_on;) {
        scan_status status = scan_kernel_run(work->kernel, work->views, (size_t)work->arguments.count);
        if (status != SCAN_OK)
            fail(status, "%s%s", scan_last_error(), slabs_place(work));
        results_add_slab(all);
        if (progress)
            draw_progress(slabs_done(work), "running");
        if ((goes_on = dimensions_advance(work->cut)))
            slabs_load(work);
    }
    arena_free(progress);
    vec_each (each, work->arguments)
        if (each->variable && each->variable->has_gaps && !each->variable->has_values)
            warn_user("every value of %s is masked, so '%s' is all NaN", each->variable->label, each->declared.name);
    results_finish(all);
}

static void run(job *work)
{
    results_check_name(work);
    load_program(work);
    arguments_bind(work, ABSENT_INPUTS_FAIL);
    fail_unless_ok(scan_jit_compile(work->program, work->options, &work->kernel));
    fail_unless_ok(arena_guard(run_slabs, work));
}

static void check(job *work)
{
    static const char *const roles[] = {[SCAN_INPUT] = "input", [SCAN_OUTPUT] = "output", [SCAN_IN_PLACE] = "in place"};
    load_program(work);
    const char *name = scan_program_name(work->program);
    bool is_module = strcmp(name, "<module>") == 0;
    printf("%s %s\n", is_module ? "module" : "program", is_module ? work->asked.operand : name);
    for (size_t i = 0; i < scan_argument_count(work->program); i++) {
        parameter declared = parameter_of(work->program, i);
        printf("  %-8s  %s: %s\n", roles[declared.role], declared.name, parameter_type(work->memory, &declared));
    }
}

static void write_for_make(FILE *out, const char *path, const char *after)
{
    for (const char *at = path; *at; at++)
        fprintf(out, "%s%c", strchr(" #", *at) ? "\\" : *at == '$' ? "$" : "", *at);
    fputs(after, out);
}

static void save_source(job *work, const char *source)
{
    fputs(source, replace_begin(work, work->asked.output).stream);
    if (work->asked.depfile) {
        FILE *rule = replace_begin(work, work->asked.depfile).stream;
        write_for_make(rule, work->asked.output, ": ");
        const scan_source *read;
        for (size_t i = 0; (read = scan_program_source(work->parsed, i)); i++)
            write_for_make(rule, read->path, scan_program_source(work->parsed, i + 1) ? " " : "\n");
    }
    replace_commit(work);
}

/* A Fortran module compiles when the model runs, which is late to learn that its strategy does not apply. */
static void try_strategy_for_fortran(const job *work)
{
    char *text;
    fail_unless_ok(scan_options_set_order(work->options, SCAN_ORDER_FORTRAN));
    fail_unless_ok(scan_emit(work->program, work->options, "rewritten", &text));
    scan_text_free(text);
}

static void explain_or_emit(job *work)
{
    load_program(work);
    if (work->asked.assignments.count > 0 || work->asked.inputs.count > 0)
        arguments_bind(work, ABSENT_INPUTS_ARE_MADE_UP);
    if (work->asked.strategy && is_for_fortran(work))
        try_strategy_for_fortran(work);
    char *text;
    if (work->asked.command == COMMAND_EMIT)
        fail_unless_ok(scan_emit(work->program, work->options, work->asked.language, &text));
    else
        fail_unless_ok(scan_explain(work->program, work->options, &text));
    if (!work->asked.output) {
        print_and_free(text);
        return;
    }
    arena_defer(work->memory, free, text);
    save_source(work, text);
}

static void rules(void)
{
    char *text;
    fail_unless_ok(scan_list_rules(&text));
    print_and_free(text);
}

static void tune(job *work)
{
    load_program(work);
    arguments_bind(work, ABSENT_INPUTS_ARE_MADE_UP);
    bool on_terminal = isatty(STDERR_FILENO);
    if (on_terminal)
        draw_progress(0, "tuning");
    char *strategy, *table;
    scan_status status =
        scan_tune(work->program, work->options, work->views, (size_t)work->arguments.count, work->asked.seconds,
                  on_terminal ? draw_progress : NULL, "tuning", &strategy, &table);
    if (on_terminal)
        erase_progress(NULL);
    fail_unless_ok(status);
    print_and_free(table);
    arena_defer(work->memory, free, strategy);
    printf("\nSCAN_STRATEGY_%s='%s'\n", scan_program_name(work->program),
           text_replace(work->memory, text_replace(work->memory, strategy, '\n', " "), '\'', "'\\''"));
}

static const char *float_inputs(const job *work)
{
    text names = {.memory = work->memory};
    for (size_t i = 0; i < scan_argument_count(work->program); i++) {
        parameter declared = parameter_of(work->program, i);
        if (declared.role != SCAN_OUTPUT && dtype_is_float(declared.dtype))
            text_printf(&names, "%s,", declared.name);
    }
    if (!names.length)
        fail(SCAN_ERROR_TYPE, "'%s' has no derivative, because none of its inputs is a float",
             scan_program_name(work->program));
    return text_string(&names);
}

static void verify(job *work)
{
    request *asked = &work->asked;
    const char *active = NULL;
    if (asked->transforms.count && vec_last(asked->transforms).name != flags[FLAG_AXIS].name)
        active = asked->transforms.at[--asked->transforms.count].value;
    load_program(work);
    asked->slab_bytes = INFINITY;
    arguments_bind(work, ABSENT_INPUTS_FAIL);
    active = active ? active : float_inputs(work);
    scan_program *nonlinear = work->program, *derivatives[2];
    for (int i = 0; i < 2; i++) {
        transform(work, (assignment){flags[i ? FLAG_ADJOINT : FLAG_TANGENT].name, active});
        derivatives[i] = work->program;
        work->program = nonlinear;
    }
    derivatives_verify(work, derivatives[0], derivatives[1]);
}

static void cache(const char *action)
{
    if (strcmp(action, "clear") == 0)
        fail_unless_ok(scan_cache_clear(NULL));
    char *text;
    fail_unless_ok(scan_cache_info(NULL, &text));
    print_and_free(text);
}

typedef struct invocation {
    int argc;
    char **argv;
    job work;
} invocation;

static void read_command_line(void *context)
{
    invocation *call = context;
    call->work.memory = arena_new(NULL);
    call->work.asked = request_parse(call->work.memory, call->argc, call->argv);
}

static void perform(void *context)
{
    job *work = context;
    switch (work->asked.command) {
    case COMMAND_RUN: run(work); break;
    case COMMAND_CHECK: check(work); break;
    case COMMAND_EXPLAIN:
    case COMMAND_EMIT: explain_or_emit(work); break;
    case COMMAND_RULES: rules(); break;
    case COMMAND_TUNE: tune(work); break;
    case COMMAND_VERIFY: verify(work); break;
    case COMMAND_CACHE: cache(work->asked.operand); break;
    case COMMAND_NONE: break;
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(SCAN_ERROR_IO, "cannot write to standard output: %s", strerror(errno));
}

static void release(job *work)
{
    scan_kernel_free(work->kernel);
    scan_options_free(work->options);
    scan_program_free(work->parsed);
    scan_parse_options_free(work->parse_options);
    arena_free(work->memory);
}

int main(int argc, char **argv)
{
    signal(SIGXFSZ, SIG_IGN); /* a file past its size limit is an error to report and clean up after */
    invocation call = {.argc = argc, .argv = argv};
    int status = EXIT_DONE;
    if (error_guard(read_command_line, &call) != SCAN_OK) {
        fprintf(stderr, "scanjit: %s\nSee 'scanjit --help'.\n", scan_last_error());
        status = EXIT_USAGE;
    } else if (error_guard(perform, &call.work) != SCAN_OK) {
        fprintf(stderr, "scanjit: %s\n", scan_last_error());
        status = EXIT_FAILED;
    }
    release(&call.work);
    return status;
}
