/* scanjit-bench: see docs/benchmarking.md. */
#include "host.h"
#include "measure.h"
#include "problem.h"

#include "cli/npy.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_USAGE = 2 };

static void describe_run(run_result *run, int argc, char **argv)
{
    snprintf(run->command, sizeof run->command, "scanjit-bench");
    for (int i = 1; i < argc; i++) {
        size_t used = strlen(run->command);
        const char *quote = strpbrk(argv[i], " ;()<>|`") ? "'" : "";
        snprintf(run->command + used, sizeof run->command - used, " %s%s%s", quote, argv[i], quote);
    }
    host_cpu_name(run->cpu, sizeof run->cpu);
    time_t now = time(NULL);
    struct tm utc;
    strftime(run->date, sizeof run->date, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &utc));
}

static bool save(const char *path, void (*write_run)(FILE *, const run_result *), const run_result *run)
{
    if (!path)
        return true;
    FILE *file = fopen(path, "w");
    if (file) {
        write_run(file, run);
        bool written = !ferror(file);
        if (fclose(file) == 0 && written)
            return true;
    }
    fprintf(stderr, "scanjit-bench: cannot write %s: %s\n", path, strerror(errno));
    return false;
}

static bool save_all(const bench_options *options, const run_result *run)
{
    return save(options->json, json_write, run) && save(options->svg, chart_suits(run) ? chart_write : svg_write, run);
}

/* A missing peer is reported once, not under every case. */
static void hide_repeated_skips(case_result *result, word_list *reported)
{
    int kept = 0;
    for (int i = 0; i < result->row_count; i++) {
        const result_row *row = &result->rows[i];
        if (row->status == RESULT_SKIPPED) {
            if (reported->count > 0 && filter_allows(reported, row->name))
                continue;
            reported->words[reported->count++] = row->name;
        }
        result->rows[kept++] = *row;
    }
    result->row_count = kept;
}

/* The files are written after every case, so that a bad path shows at once and an interrupted run leaves its part. */
static int run_cases(arena *memory, const bench_options *options, const bench_case *cases, int count, run_result *run)
{
    if (!save_all(options, run))
        return EXIT_FAILURE;
    printf("scanjit %s on %s; peers built by %s; target %s\n\n", scan_version(), run->cpu, BENCH_COMPILER,
           BENCH_TARGET);
    word_list reported = {0};
    int failures = 0;
    while (run->count < count) {
        char progress[32];
        snprintf(progress, sizeof progress, "[%d/%d]", run->count + 1, count);
        fflush(stdout);
        case_result *result = &run->cases[run->count];
        measure_case(&cases[run->count++], options, progress, result);
        hide_repeated_skips(result, &reported);
        printf("%s ", progress);
        table_write_case(stdout, result);
        failures += result->status == RESULT_FAILED;
        headlines_update(memory, run);
        if (!save_all(options, run))
            return EXIT_FAILURE;
    }
    table_write_headlines(stdout, run);
    if (failures)
        printf("%d of %d cases had a failure\n", failures, count);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int list_cases(const bench_case *cases, int count)
{
    for (int i = 0; i < count; i++)
        printf("%-22s %-8s %s\n", cases[i].kernel->name, cases[i].layout->name, cases[i].scenario);
    return EXIT_SUCCESS;
}

static void close_problem(void *problem)
{
    problem_close(problem);
}

static int save_inputs(arena *memory, const bench_options *options, const bench_case *cases, int count)
{
    if (count != 1 || cases->block)
        fail(SCAN_ERROR_USAGE, "--save-inputs needs one case, with whole fields; --list shows the %d that are chosen",
             count);
    bench_problem *problem = NEW(memory, bench_problem);
    bool is_open = problem_open(problem, cases, options);
    arena_defer(memory, close_problem, problem);
    if (!is_open)
        fail(SCAN_ERROR_USAGE, "%s", problem->note);
    for (const bench_field *own = problem->fields; own < problem->fields + problem->count; own++) {
        if (own->role == SCAN_OUTPUT)
            continue;
        field array = {.data = own->data, .dtype = own->dtype, .rank = own->rank};
        memcpy(array.shape, own->shape, sizeof array.shape);
        memcpy(array.strides, own->strides, sizeof array.strides);
        const char *path = arena_format(memory, "%s/%s.npy", options->inputs_folder, own->name);
        FILE *file = fopen(path, "wb");
        if (file)
            npy_write(memory, file, &array);
        if (!file || ferror(file) | fclose(file))
            fail(SCAN_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    }
    return EXIT_SUCCESS;
}

typedef struct session {
    bench_options options;
    run_result run;
    int status;
} session;

static void run_session(arena *memory, void *context)
{
    session *self = context;
    contender_filter_check(memory, &self->options);
    case_list cases = cases_select(memory, &self->options);
    self->run.cases = NEW_ARRAY(memory, case_result, cases.count);
    self->status = self->options.list            ? list_cases(cases.at, cases.count)
                   : self->options.inputs_folder ? save_inputs(memory, &self->options, cases.at, cases.count)
                                                 : run_cases(memory, &self->options, cases.at, cases.count, &self->run);
    for (int i = 0; i < self->run.count; i++)
        free(self->run.cases[i].rows);
}

int main(int argc, char **argv)
{
    session self = {0};
    describe_run(&self.run, argc, argv);
    if (!options_parse(argc, argv, &self.options))
        return EXIT_USAGE;
    if (self.options.help) {
        options_print_help();
        return EXIT_SUCCESS;
    }
    /* The compile cases empty the cache that they use, which must never be the user's. */
    unsetenv("SCAN_CACHE_DIR");
    unsetenv("SCAN_CACHE_ONLY");
    /* A peer that has died is noticed by its missing reply. */
    signal(SIGPIPE, SIG_IGN);
    if (arena_guard(run_session, &self) == SCAN_OK)
        return self.status;
    fprintf(stderr, "scanjit-bench: %s\n", scan_last_error());
    return EXIT_USAGE;
}
