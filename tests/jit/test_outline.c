/* Long code as parts that compile on several threads. Small programs get there with small parts. */
#include "driver/pipeline.h"
#include "passes/outline.h"
#include "support/calls.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Each step has a masked branch, a read that may fault, and a small array that outlives it. */
static const char *chain(int steps)
{
    static char source[1 << 18];
    char *at = stpcpy(source, "program chain(x: f64[n, nz], p: i32[n]) -> (y: f64[n, nz], z: f64[n]) {\n"
                              "  top = reduce(max, 0.0) v in x[:, 0] { v }\n"
                              "  y, z = map i in n { scan k in nz with (s = top, r = [0.0, 1.0, 2.0], on = false) {\n");
    for (int step = 0; step < steps; step++)
        at += sprintf(at,
                      "    if on or s < x[i, k] * %d.5 { s = exp(-s * s) + x[i, p[i] + %d]; r[k %% 3] = s }\n"
                      "    on = s > r[%d] and not on\n",
                      step, step % 4, step % 3);
    stpcpy(at, "    yield s } final (r[0] + r[2]) } }");
    return source;
}

Test(outline, parts_give_the_interpreters_answers_and_faults)
{
    static const char *const strategies[] = {"id", "auto", "(mapPar; vectorize(2); interleave(3)) @ loop(i)"};
    for (outline_part_weight = 3; outline_part_weight < 100; outline_part_weight *= 5) {
        for (int i = 0; i < COUNT_OF(strategies); i++) {
            EXPECT_SAME(.text = chain(6), .sizes = "n=13 nz=7", .strategy = strategies[i], .layout = test_layouts[i],
                        .low = 0, .high = 4);
            EXPECT_SAME(.text = chain(6), .sizes = "n=1 nz=3", .strategy = strategies[i], .low = 0, .high = 0.9,
                        .expected = SCAN_ERROR_RUN);
        }
        EXPECT_SAME(.case_file = "core/tridiag_two_sweeps.scan", .sizes = "n=37 nz=9", .strategy = "tryAll(mapPar)");
    }
}

static compilation compiled(arena *memory, const char *source)
{
    scan_program *program = program_from_text(source);
    settings *chosen = NEW(memory, settings);
    *chosen = settings_for(memory, NULL, program);
    compilation job = {.memory = memory, .program = program, .settings = chosen, .layouts = chosen->layouts};
    pipeline_run(&job);
    return job;
}

static void discard(const compilation *job)
{
    scan_program_free((scan_program *)job->program);
    arena_free(job->memory);
}

Test(outline, functions_and_the_record_do_not_grow_with_the_program)
{
    int64_t records[2];
    for (int longer = 0; longer < 2; longer++) {
        compilation job = compiled(arena_new(NULL), chain(longer ? 2000 : 500));
        outline plan = outline_code(job.memory, job.loops, job.settings->machine, "f");
        vec_each (function, plan.functions)
            cr_assert_leq(function->weight, 3 * (int64_t)outline_part_weight, "%s", function->name);
        cr_assert_gt(plan.module_ends.count, 4);
        records[longer] = plan.record_bytes[0] + plan.record_bytes[1];
        discard(&job);
    }
    cr_assert_leq(records[1], 2 * records[0]);
}

Test(outline, a_part_ends_where_few_values_are_live)
{
    char source[8192], *at = stpcpy(source, "program bursts(x: f64) -> (y: f64) { y = fold k in 9 with (s = x) {\n");
    for (int burst = 0; burst < 30; burst++)
        at = stpcpy(at, "s = s * 1.5 + (s * 2.5 + (s * 3.5 + (s * 4.5 + (s * 5.5 + (s * 6.5 + s * 7.5)))))\n");
    stpcpy(at, "} }");
    outline_part_weight = 32;
    compilation job = compiled(arena_new(NULL), source);
    outline plan = outline_code(job.memory, job.loops, job.settings->machine, "f");
    cr_assert_gt(plan.functions.count, 10);
    vec_each (function, plan.functions)
        cr_assert(function->region->nodes.count < 100 || function->exported.count <= 1, "%s", function->name);
    discard(&job);
}

Test(outline, the_code_is_the_same_on_any_threads_and_if_none_can_start)
{
    outline_part_weight = 60;
    compilation job = compiled(arena_new(NULL), chain(8));
    jit_request request = pipeline_jit_request(&job);
    request.threads = 1;
    bytes alone = codegen_object(&request, "f"), rest = alone;
    cr_assert_lt(codegen_next_file(&rest).size, alone.size / 3);
    request.threads = 4;
    for (int starts = 1; starts >= 0; starts--) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstacksize(&attributes, (size_t)1 << (starts ? 23 : 60));
        cr_assert_eq(pthread_setattr_default_np(&attributes), 0);
        bytes shared = codegen_object(&request, "f");
        cr_assert(shared.size == alone.size && memcmp(shared.data, alone.data, alone.size) == 0);
    }
    discard(&job);
}

Test(outline, tools_know_the_parts)
{
    outline_part_weight = 60;
    setenv("SCAN_PERF_MAP", "1", true);
    scan_program *program = program_from_text(chain(8));
    scan_kernel *kernel;
    char *texts[3] = {program_emitted(program, "asm", SCAN_ORDER_C, NULL, NULL)}, path[64];
    cr_assert_eq(scan_explain(program, NULL, &texts[1]), SCAN_OK);
    cr_assert_eq(scan_jit_compile(program, NULL, &kernel), SCAN_OK);
    snprintf(path, sizeof path, "/tmp/perf-%ld.map", (long)getpid());
    FILE *map = fopen(path, "r");
    cr_assert(map && getdelim(&texts[2], &(size_t){0}, 0, map) > 0 && fclose(map) == 0 && unlink(path) == 0);
    EXPECT_PHRASE(texts[0], ".part4:");
    EXPECT_PHRASE(texts[1], "outlined part 4: a frame of");
    EXPECT_PHRASE(texts[2], ".part4\n");
    cr_assert_null(strstr(strstr(texts[0], ".Lfunc_end0:") + 1, ".Lfunc_end0:"), "a label is defined twice");
    for (int i = 0; i < 3; i++)
        free(texts[i]);
    scan_kernel_free(kernel);
    scan_program_free(program);
}

static const char invariants[] =
    "program steps(x: f64[n], p: i64[n]) -> (y: f64[n]) { y = map i in n {\n"
    "  fold k in 0..p[i] with (s = 0.0) { s = s * exp(x[i]); if s > 0 { s = log(x[i]) - s }; s = s + x[p[i] + 9] } } }";

Test(outline, what_a_long_loop_does_not_change_is_in_front_of_it)
{
    outline_part_weight = 10;
    scan_program *program = program_from_text(invariants);
    char *code = program_emitted(program, "lanes", SCAN_ORDER_C, "id", NULL);
    const char *loop = strstr(code, "for k");
    cr_assert(loop && strstr(code, "exp") < loop && strstr(loop, "log"), "%s", code);
    scan_text_free(code);
    scan_program_free(program);
    EXPECT_SAME(.text = invariants, .sizes = "n=20", .strategy = "id");
    EXPECT_SAME(.text = invariants, .sizes = "n=5", .strategy = "id", .low = -1000, .high = 0);
    EXPECT_SAME(.text = invariants, .sizes = "n=5", .strategy = "id", .low = 1e9, .high = 2e9,
                .expected = SCAN_ERROR_RUN);
}
