/* The JIT against the interpreter, over column counts, threads, layouts and instruction sets. */
#include "driver/options.h"
#include "support/calls.h"

#include <dirent.h>
#include <stdio.h>

enum { MOST_COLUMNS = 70, LEVELS_WORTH_THREADS = 1500 };

/* A tail that is recomputed instead of masked would be updated twice here. */
static const char in_place[] = "program p(t: f32[n, nz], wet: bool[n, nz]) -> (t: f32[n, nz], count: i32[n]) {\n"
                               "  t, count = map i in n {\n"
                               "    scan k in nz backward with (s = 0.0, c = i32(0)) {\n"
                               "      if wet[i, k] { s, c = s + t[i, k], c + 1 }\n"
                               "      yield s\n"
                               "    } final (c)\n"
                               "  }\n"
                               "}\n";

static void expect_same_at(comparison test, int columns, int levels)
{
    char sizes[64];
    snprintf(sizes, sizeof sizes, "n=%d nz=%d", columns, levels);
    test.sizes = sizes;
    test.seed = (uint64_t)columns;
    const char *problem = compare_backends(&test);
    cr_assert_null(problem, "%s", problem);
}

static void sweep_columns(scan_program *program)
{
    for (int layout = 0; layout < TEST_LAYOUT_COUNT; layout++)
        for (int columns = 0; columns <= MOST_COLUMNS; columns++)
            for (int threads = 1; threads <= 3; threads++)
                expect_same_at((comparison){.program = program, .threads = threads, .layout = test_layouts[layout]},
                               columns, 1 + (columns + 7 * threads) % 19);
    scan_program_free(program);
}

Test(layouts, the_solver_agrees_for_every_column_count)
{
    sweep_columns(program_from_case("core/tridiag.scan"));
}

Test(layouts, an_update_in_place_agrees_for_every_column_count)
{
    sweep_columns(program_from_text(in_place));
}

static int threads_in_process(void)
{
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *entry; tasks && (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    return count;
}

Test(layouts, long_columns_agree_on_threads_that_really_run)
{
    static const int layouts[] = {0, 1, 4, 5, 6, 7}, columns[] = {33, MOST_COLUMNS};
    int before = threads_in_process();
    for (int threads = 2; threads <= 3; threads++) {
        for (int i = 0; i < COUNT_OF(layouts); i++) {
            comparison test = {
                .case_file = "core/tridiag.scan", .threads = threads, .layout = test_layouts[layouts[i]]};
            for (int j = 0; j < COUNT_OF(columns); j++)
                expect_same_at(test, columns[j], LEVELS_WORTH_THREADS);
        }
        cr_assert_geq(threads_in_process(), before + threads - 1, "the calls were too small for %d threads", threads);
    }
}

Test(layouts, each_argument_may_have_its_own)
{
    for (int columns = 17; columns < 21; columns++)
        expect_same_at((comparison){.case_file = "core/tridiag.scan", .mix_layouts = true}, columns, 11);
}

static void sweep_target(const char *name)
{
    if (!target_named(name)->runs_here)
        cr_skip_test("this processor cannot run %s", name);
    static const int layouts[] = {0, 1, 7};
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        comparison solver = {.case_file = "core/tridiag.scan", .target = name, .layout = test_layouts[layouts[i]]};
        comparison update = {.text = in_place, .target = name, .layout = solver.layout};
        for (int columns = 0; columns <= MOST_COLUMNS; columns++) {
            solver.threads = update.threads = 1 + columns % 3;
            expect_same_at(solver, columns, 1 + columns % 19);
            expect_same_at(update, columns, columns % 19);
        }
        solver.threads = 3;
        expect_same_at(solver, MOST_COLUMNS, LEVELS_WORTH_THREADS);
    }
}

Test(targets, baseline_agrees)
{
    sweep_target("x86-64");
}

Test(targets, avx2_agrees)
{
    sweep_target("avx2");
}

Test(targets, avx512_agrees)
{
    sweep_target("avx512");
}

/* Such a loop begins with idle lanes, so that its vectors lie on their boundaries. The guard pages catch their reads.
 */
Test(targets, streamed_rows_may_start_anywhere_in_a_line)
{
    static const char *const names[] = {"x86-64", "avx2", "avx512"};
    static const char text[] = "program p(a: f32[n, nz], b: f64[nz]) -> (y: f32[n, nz], z: f64[n, nz]) {\n"
                               "  y, z = map i in n, k in 1..nz { a[i, k] - a[i, k - 1], b[k] * f64(i + k) }\n"
                               "}\n";
    for (int i = 0; i < COUNT_OF(names) && target_named(names[i])->runs_here; i++) {
        comparison test = {.text = text, .target = names[i], .strategy = "vectorize(8) @ loop(k); stream"};
        for (int levels = 1; levels <= 2 * MOST_COLUMNS; levels++) {
            test.layout = (test_layout){.padding = levels % 3, .guard_before = levels % 2};
            expect_same_at(test, 17, levels);
        }
    }
    scan_program *program = program_from_text(text);
    char *code = program_emitted(program, "lanes", SCAN_ORDER_C, "vectorize(8) @ loop(k); stream", "avx2");
    EXPECT_PHRASE(code, "address(");
    scan_text_free(code);
    scan_program_free(program);
}

Test(targets, vector_assembly_is_generated_on_any_host)
{
    static const char *const expected[][3] = {{"avx512", "vdivpd", "zmm"}, {"aarch64", "fdiv", ".2d"}};
    scan_program *program = program_from_case("core/tridiag.scan");
    for (int i = 0; i < COUNT_OF(expected); i++) {
        for (int order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++) {
            char *code = program_emitted(program, "asm", (scan_order)order, NULL, expected[i][0]);
            cr_assert(strstr(code, expected[i][1]) && strstr(code, expected[i][2]), "%s", expected[i][0]);
            scan_text_free(code);
        }
    }
    scan_program_free(program);
}
