/* GPU code gives the interpreter's bits: as OpenCL on a platform, and as CUDA on a stand-in that is strict about
 * barriers and asynchronous copies. */
#include "emitted.h"
#include "programs.h"

static const test_layout packed = {0};

Test(devices, the_solver_is_staged_in_every_layout_of_tile)
{
    static const char *const strategies[] = {
        "auto", "mapGlobal(8); stage(all, padded, 3, 5); stage(b, transposed, 1); stage(x, plain)"};
    for (int i = 0; i < COUNT_OF(strategies); i++)
        expect_emitted_same(AS_CUDA, program_from_case("core/tridiag.scan"), "n=301 nz=37", packed, strategies[i]);
    expect_emitted_same(AS_OPENCL, program_from_case("core/tridiag.scan"), "n=5001 nz=37", packed, "auto");
}

Test(devices, rows_of_every_kind_go_through_tiles)
{
    for (runner how = AS_CUDA; how != AS_C; how--)
        expect_emitted_same(how, program_from_text(rows_program), "n=150 m=2 nz=21", packed,
                            "mapGlobal(16); stage; auto");
}

Test(devices, a_group_shares_a_column)
{
    for (runner how = AS_CUDA; how != AS_C; how--)
        expect_emitted_same(how, program_from_text(phases_program), "n=40 m=21", packed, phases_strategy);
}

Test(devices, items_see_what_others_wrote_to_an_argument)
{
    static const char reversal[] = "program p(a: f64[n, m]) -> (y: f64[n, m], z: f64[n, m]) {\n"
                                   "  y, z = map i in n {\n"
                                   "    u = map j in m { a[i, j] * 2.0 }\n"
                                   "    u[0] = u[m - 1] + 1.0\n"
                                   "    u, map k in m { u[m - 1 - k] - u[0] }\n"
                                   "  }\n"
                                   "}\n";
    for (runner how = AS_CUDA; how != AS_C; how--) {
        expect_emitted_same(how, program_from_case("semantics/read_after_barrier.scan"), "n=3 nz=200", packed, "auto");
        expect_emitted_same(how, program_from_text(reversal), "n=3 m=200", packed, "auto");
    }
}

Test(devices, the_host_runs_the_loops_around_kernels)
{
    for (runner how = AS_CUDA; how != AS_C; how--)
        expect_emitted_same(how, program_from_text(relaxation_program), "n=300", packed, "auto");
}

Test(devices, lanes_become_several_columns_an_item)
{
    expect_emitted_same(AS_CUDA, program_from_case("core/tridiag.scan"), "n=100 nz=5", packed,
                        "mapGlobal(8); vectorize(3); stage");
}

Test(devices, only_an_arrays_own_elements_are_copied)
{
    expect_emitted_same(AS_CUDA, program_from_case("core/tridiag.scan"), "n=300 nz=5",
                        (test_layout){.order = ORDER_FORTRAN, .padding = 2, .gap = 1, .reversed = 2}, "auto");
}

Test(devices, long_loops_are_shared_among_items)
{
    static const char text[] = "program p(a: i64[n]) -> (sums: i64[n], total: i64, bins: i64[7]) {\n"
                               "  sums = scan k in n with (s = 0) { s = s + a[k] }\n"
                               "  total = reduce(add, 0) j in n { a[j] * a[j] }\n"
                               "  bins = scatter(map b in 7 { 0 }, add) m in n { a[m] % 7, a[m] }\n"
                               "}\n";
    static const char strategy[] = "scanPar(64); reducePar(64); scatterPar(3); auto";
    expect_emitted_same(AS_C, program_from_text(text), "n=50001", packed, strategy);
    expect_emitted_same(AS_CUDA, program_from_text(text), "n=50001", packed, strategy);
}

Test(devices, collapsed_columns_are_staged)
{
    scan_program *advection = program_from_case("core/vertical_advection.scan");
    char *source = program_emitted(advection, "cuda", SCAN_ORDER_C, NULL, NULL);
    cr_assert_geq(count_phrase(source, "scan_copy_f64(&"), 6);
    scan_text_free(source);
    expect_emitted_same(AS_CUDA, advection, "nx=13 ny=11 nz=19", packed, "auto");
}
