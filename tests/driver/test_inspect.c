/* scan_explain, scan_emit and SCAN_DUMP. */
#include "rewrite/outcomes.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Test(inspect, explain_spells_out_auto_for_every_case_in_both_orders)
{
    glob_t found;
    cr_assert_eq(glob(CASES_DIR "/*/*.scan", 0, NULL, &found), 0);
    int programs = 0;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        scan_program *program = NULL;
        if (scan_program_parse_file(found.gl_pathv[i], &program) != SCAN_OK)
            continue; /* a case about being refused */
        expect_reproduced(program, "auto", SCAN_ORDER_C);
        expect_reproduced(program, "auto", SCAN_ORDER_FORTRAN);
        scan_program_free(program);
        programs++;
    }
    cr_expect_geq(programs, 30);
    globfree(&found);
}

Test(inspect, explain_shows_arguments_rules_and_temporaries)
{
    const char *strategy = "mapPar; vectorize(4)";
    cr_expect_str_eq(explained(grid, "id", "arguments"), "a: f64[n, m], axis 1 fastest\ny: f64[n, m], axis 1 fastest");
    cr_expect_str_eq(explained(grid, "id", "rules that fired"), "none");
    cr_expect_str_eq(explained(tridiag, strategy, "rules that fired"), "mapPar @ loop(i)\nvectorize(4) @ loop(i)");
    cr_expect_str_eq(explained(tridiag, strategy, "temporaries"),
                     "cp: each thread's scratch, 4 * nz elements of f64, interleaved by lane\n"
                     "dp: each thread's scratch, 4 * nz elements of f64, interleaved by lane");
}

Test(inspect, emit_shows_each_stage)
{
    const char *strategy = "mapPar; vectorize(4) @ loop(j)";
    cr_expect_eq(count_in_code(grid, strategy, "ir", "parallel"), 0);
    cr_expect_eq(count_in_code(grid, strategy, "rewritten", "<i: parallel>"), 1);
    cr_expect_eq(count_in_code(grid, strategy, "loops", "<4 lanes>"), 1);
    cr_expect_gt(count_in_code(grid, strategy, "lanes", "f64x4"), 0);
    cr_expect_gt(count_in_code(grid, strategy, "llvm", "<4 x double>"), 0);
    cr_expect_gt(count_in_code(grid, strategy, "asm", ".globl"), 0);
}

Test(inspect, bad_requests_give_no_text)
{
    scan_program *program = subject_parse(grid);
    scan_options *options = options_forcing("fail");
    char *text = NULL;
    cr_expect_eq(scan_emit(program, NULL, "lvm", &text), SCAN_ERROR_USAGE);
    expect_phrase(scan_last_error(), "did you mean 'llvm'?");
    cr_expect_eq(scan_emit(program, NULL, NULL, &text), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_explain(program, options, &text), SCAN_ERROR_STRATEGY);
    cr_expect_eq(scan_explain(NULL, NULL, &text), SCAN_ERROR_USAGE);
    cr_expect_eq(scan_explain(program, NULL, NULL), SCAN_ERROR_USAGE);
    cr_expect_null(text);
    scan_options_free(options);
    scan_program_free(program);
}

/* What compiling writes to standard error. It lasts until the next call. */
static const char *dumped(const char *stages, const char *strategy)
{
    static char text[1 << 18];
    scan_program *program = subject_parse(grid);
    scan_options *options = options_forcing(strategy);
    scan_kernel *kernel = NULL;
    FILE *file = tmpfile();
    int original = dup(STDERR_FILENO);
    if (!file || original < 0 || dup2(fileno(file), STDERR_FILENO) < 0)
        abort();
    setenv("SCAN_DUMP", stages, 1);
    EXPECT_OK(scan_jit_compile(program, options, &kernel));
    cr_expect_geq(dup2(original, STDERR_FILENO), 0);
    close(original);
    ssize_t length = pread(fileno(file), text, sizeof text - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    fclose(file);
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
    return text;
}

Test(inspect, scan_dump_prints_the_stages_that_it_names)
{
    cr_expect_str_empty(dumped("", "id"));
    const char *text = dumped("rewritten,llvm", "mapPar");
    expect_phrase(text, "scanjit: grid at stage 'rewritten'\nprogram (");
    expect_phrase(text, "at stage 'llvm'");
    cr_expect_null(strstr(text, "at stage 'lanes'"));
    text = dumped("all", "split(2)");
    static const char *const stages[] = {"'ir'", "'rewritten'", "'loops'", "'lanes'", "'llvm'", "'asm'"};
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++)
        expect_phrase(text, stages[i]);
}
