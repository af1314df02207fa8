/* What the GPU rules and passes make, and what they refuse. Nothing here is compiled. */
#include "emitted.h"
#include "programs.h"
#include "rewrite/outcomes.h"

#include <stdio.h>
#include <stdlib.h>

static const subject rows = {rows_program, NULL, NULL}, phases = {phases_program, NULL, NULL};

/* The text, or the message; it lasts until the next call. */
static const char *printed(subject program, const char *language, scan_order order, const char *strategy)
{
    static char kept[1 << 18];
    scan_program *parsed = subject_parse(program);
    scan_options *options = options_forcing(strategy);
    char *text = NULL;
    EXPECT_OK(scan_options_set_order(options, order));
    EXPECT_OK(scan_options_set_target(options, "opencl"));
    scan_status status = language ? scan_emit(parsed, options, language, &text) : scan_explain(parsed, options, &text);
    snprintf(kept, sizeof kept, "%s", status == SCAN_OK ? text : scan_last_error());
    scan_text_free(text);
    scan_options_free(options);
    scan_program_free(parsed);
    return kept;
}

static const char *cuda_kernels(subject program, scan_order order, const char *strategy)
{
    const char *source = printed(program, "cuda", order, strategy), *kernels = strstr(source, "static __global__");
    cr_assert_not_null(kernels, "%s", source);
    return kernels;
}

static const char *steps_on_gpu(subject program, scan_order order)
{
    return section_of(printed(program, NULL, order, "auto"), "strategy that reproduces this");
}

Test(gpu_shapes, auto_gives_each_item_a_column)
{
    expect_phrase(steps_on_gpu(tridiag, SCAN_ORDER_FORTRAN), "mapGlobal @ loop(i)");
    expect_phrase(steps_on_gpu(tridiag, SCAN_ORDER_C), "mapGlobal(64) @ loop(i); stage @ loop(i)");
    const char *kernels = cuda_kernels(two_sweeps, SCAN_ORDER_FORTRAN, "auto");
    cr_expect_eq(count_phrase(kernels, "__global__"), 1);
    cr_expect_eq(count_phrase(kernels, "scan_barrier"), 0);
    expect_phrase(kernels, "= scan_own_from_f64(scan_locals, local_bytes_, scratch_, 0);");
    expect_phrase(kernels, "scan_put_f64(cp, k, ");
}

Test(gpu_shapes, auto_makes_neighbouring_items_neighbours_in_memory)
{
    expect_phrase(printed(grid, "lanes", SCAN_ORDER_C, "auto"), "read(a, j%");
    expect_phrase(printed(grid, "lanes", SCAN_ORDER_FORTRAN, "auto"), "read(a, i%");
    subject scaled = {"program p(a: f64[n, m], b: f64[n]) -> (y: f64[n, m], z: f64[n]) {\n"
                      "  y, z = map i in n { s = exp(b[i]); map j in m { s * a[i, j] }, s }\n"
                      "}\n",
                      NULL, NULL};
    cr_expect_str_eq(steps_on_gpu(scaled, SCAN_ORDER_C), "mapWorkGroup @ loop(i); mapLocal @ loop(j)");
    cr_expect_str_eq(steps_on_gpu(scaled, SCAN_ORDER_FORTRAN), "mapGlobal @ loop(i)");
}

Test(gpu_shapes, staging_is_swizzled_and_pipelined_with_two_barriers_a_chunk)
{
    const char *kernels = cuda_kernels(tridiag, SCAN_ORDER_C, "auto");
    cr_expect_eq(count_phrase(kernels, "__shared__ f64"), 4, "the output's tile is one of the inputs'");
    cr_expect_eq(count_phrase(kernels, "scan_copy_f64("), 4);
    cr_expect_eq(count_phrase(kernels, "SCAN_AWAIT_COPIES(1)"), 1);
    cr_expect_eq(count_phrase(kernels, "scan_barrier()"), 4);
    expect_phrase(kernels, " ^ ");
    kernels = cuda_kernels(tridiag, SCAN_ORDER_C, "mapGlobal(32); stage(b, padded, 4, 16)");
    expect_phrase(kernels, "__shared__ f64 tile[2176];");
    expect_phrase(kernels, "SCAN_AWAIT_COPIES(3)");
    cr_expect_eq(count_phrase(kernels, "scan_copy_f64("), 1);
    cr_expect_eq(count_phrase(kernels, " ^ "), 0);
}

Test(gpu_shapes, neighbouring_reads_share_a_tile)
{
    const char *kernels = cuda_kernels(rows, SCAN_ORDER_C, "mapGlobal(16); stage; auto");
    cr_expect_eq(count_phrase(kernels, "scan_copy_f64("), 2);
    cr_expect_eq(count_phrase(kernels, "scan_copy_f32("), 1);
}

Test(gpu_shapes, barriers_are_only_where_items_meet)
{
    cr_expect_eq(count_phrase(cuda_kernels(grid, SCAN_ORDER_C, "mapWorkGroup; mapLocal"), "scan_barrier"), 0);
    const char *kernels = cuda_kernels(phases, SCAN_ORDER_C, phases_strategy);
    cr_expect_eq(count_phrase(kernels, "scan_barrier"), 2, "%s", kernels);
    expect_phrase(kernels, "if (scan_item_in_group() == 0) {");
    const char *places = printed(phases, NULL, SCAN_ORDER_C, phases_strategy);
    expect_phrase(places, "few: local memory, 20 elements");
    expect_phrase(places, "all: each work-group's scratch, m elements");
}

Test(gpu_shapes, what_a_group_writes_is_not_restrict)
{
    const char *kernels = cuda_kernels(grid, SCAN_ORDER_C, "mapWorkGroup; mapLocal");
    expect_phrase(kernels, "const f64 *__restrict__ a");
    cr_expect_eq(count_phrase(kernels, "__restrict__"), count_phrase(kernels, "const f64 *__restrict__"));
    kernels = cuda_kernels(grid, SCAN_ORDER_C, "mapGlobal");
    cr_expect_gt(count_phrase(kernels, "__restrict__"), count_phrase(kernels, "const f64 *__restrict__"));
}

Test(gpu_shapes, wide_values_are_placed_by_the_devices_budget)
{
    subject wide = {"program p(a: f64[n, nz]) -> (y: f64[n]) {\n"
                    "  y = map i in n {\n"
                    "    few, many = fold k in nz with (few = map j in 4 { 1.0 }, many = map j in 100 { 1.0 }) {\n"
                    "      few, many = few * a[i, k], many + few[3]\n"
                    "    }\n"
                    "    few[0] + many[nz % 100]\n"
                    "  }\n"
                    "}\n",
                    NULL, NULL};
    const char *report = section_of(printed(wide, NULL, SCAN_ORDER_FORTRAN, "auto"), "spill report");
    expect_phrase(report, "few: registers, 32 bytes");
    expect_phrase(report, "many: scratch, 800 bytes: it is over the 512 bytes");
}

Test(gpu_shapes, arrays_with_constant_indices_stay_in_registers_past_the_private_budget)
{
    static const subject matrices = {"fn bump(m, v) { m[0, 1] = m[0, 1] + v; if v > 1 { m[2, 3] = m[3, 2] * v }; m }\n"
                                     "program p(x: f64[n, nz]) -> (y: f64[n, nz]) {\n"
                                     "  y = map i in n { scan k in nz with (s = 0.0) {\n"
                                     "    a = bump(map r in 6, c in 6 { f64(r - c) * s }, x[i, k])\n"
                                     "    b = bump(map r in 6, c in 6 { f64(r + c) * s }, s)\n"
                                     "    s = reduce(add, x[i, k]) r in 6, c in 6 { a[r, c] * b[c, r] }\n"
                                     "  } }\n"
                                     "}\n",
                                     NULL, NULL};
    const char *kernels = cuda_kernels(matrices, SCAN_ORDER_FORTRAN, "auto");
    cr_expect_eq(count_phrase(kernels, "[36] = {0};"), 2);
    cr_expect_eq(count_phrase(kernels, "scan_own_"), 0);
}

Test(gpu_shapes, what_a_target_cannot_take_is_refused_by_name)
{
    static const char *const refusals[][2] = {
        {"mapLocal", "apply mapWorkGroup to one first"},
        {"mapGlobal(2000)", "at most 1024 items"},
        {"mapGlobal; mapWorkGroup @ loop(j)", "loop 'i' is already parallel"},
        {"mapWorkGroup; mapLocal; interchange",
         "loop 'j' a group's work-items, but it is not inside a loop over work-groups"}};
    for (int i = 0; i < COUNT_OF(refusals); i++)
        expect_phrase(printed(grid, "cuda", SCAN_ORDER_C, refusals[i][0]), refusals[i][1]);
    expect_phrase(printed(tridiag, "cuda", SCAN_ORDER_C, "stage"), "apply mapGlobal first");
    expect_phrase(printed(tridiag, "opencl", SCAN_ORDER_C, "mapGlobal(64); stage(all, plain, 2, 64)"),
                  "stage needs 262144 bytes of local memory for loop 'k', but the target 'opencl' has 32752");
    expect_phrase(printed(grid, "c", SCAN_ORDER_C, "auto"), "'c' is for processors, and the target 'opencl' is a GPU");
    expect_phrase(printed(grid, "asm", SCAN_ORDER_C, "auto"), "'asm' is for processors");
    expect_phrase(printed(grid, "cude", SCAN_ORDER_C, "auto"), "did you mean 'cuda'?");
}

Test(gpu_shapes, a_processor_takes_the_same_strings)
{
    expect_loops(grid, "mapWorkGroup(32); mapLocal",
                 "map i in 0..n: parallel\n  map j in 0..m: over a group's work-items");
    EXPECT_SAME(.case_file = "core/tridiag.scan", .sizes = "n=37 nz=7", .strategy = "mapGlobal(64)");
}

Test(emitted_shapes, the_source_has_the_programs_names_and_only_the_support_it_needs)
{
    scan_program *solver = subject_parse(tridiag);
    char *source = program_emitted(solver, "c", SCAN_ORDER_C, "mapPar", NULL);
    expect_phrase(source,
                  "scan_status tridiag_run(scan_array a, scan_array b, scan_array c, scan_array d, scan_array x)");
    expect_phrase(source, "for (i64 k = 1; k < nz; k++) {");
    expect_phrase(source, "const f64 m = b[");
    expect_phrase(source, "Strategy: mapPar @ loop(i)\n");
    cr_expect_eq(count_phrase(source, "vector_size") + count_phrase(source, "Sleef"), 0);
    scan_text_free(source);
    scan_program_free(solver);
}

Test(emitted_shapes, a_compiler_that_is_missing_is_named)
{
    scan_program *solver = subject_parse(tridiag);
    scan_options *options = options_forcing("id");
    scan_kernel *kernel = NULL;
    setenv("SCAN_CC", "no-such-compiler", 1);
    EXPECT_OK(scan_options_set_backend(options, SCAN_BACKEND_C));
    cr_expect_eq(scan_jit_compile(solver, options, &kernel), SCAN_ERROR_USAGE);
    expect_phrase(scan_last_error(), "cannot start 'no-such-compiler'");
    EXPECT_OK(scan_options_set_cache_only(options, true));
    cr_expect_eq(scan_jit_compile(solver, options, &kernel), SCAN_ERROR_NOT_CACHED);
    scan_options_free(options);
    scan_program_free(solver);
}
