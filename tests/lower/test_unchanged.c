/* Arguments that are updated in place: what stays as it is must be neither copied nor written. */
#include "rewrite/outcomes.h"
#include "support/calls.h"

#include <sys/mman.h>

#define UPDATE(body) "program update(q: f64[n, nz], wet: f64[n]) -> (q: f64[n, nz]) { q = map i in n {\n" body "} }\n"

/* No column is wet, and all of q is 0. It is read-only, so a store ends the test. */
static void expect_no_store(const char *text, const char *strategy, scan_order order)
{
    enum { COLUMNS = 32, LEVELS = 16 };
    size_t bytes = sizeof(double) * COLUMNS * LEVELS;
    double *zeros = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), wet[COLUMNS] = {0};
    cr_assert_neq(zeros, MAP_FAILED);
    bool is_c = order == SCAN_ORDER_C;
    const int64_t shape[] = {COLUMNS, LEVELS}, strides[] = {is_c ? LEVELS : 1, is_c ? 1 : COLUMNS};
    const scan_array args[] = {{zeros, SCAN_F64, 2, shape, strides}, {wet, SCAN_F64, 1, shape, NULL}};
    scan_program *program = program_from_text(text);
    scan_options *options = options_forcing(strategy);
    scan_kernel *kernel = NULL;
    EXPECT_OK(scan_jit_compile(program, options, &kernel));
    EXPECT_OK(scan_kernel_run(kernel, args, COUNT_OF(args)));
    scan_kernel_free(kernel);
    scan_options_free(options);
    scan_program_free(program);
    munmap(zeros, bytes);
    expect_same_bits((subject){text, NULL, "n=37 nz=9"}, strategy);
}

Test(unchanged, a_point_that_no_branch_changes_is_not_written)
{
    const char *text = UPDATE("map k in nz { v = if q[i, k] > 1 { exp(q[i, k]) } else { q[i, k] }\n"
                              "  if v < -1 { log(-v) } else { v } }");
    expect_no_store(text, "id", SCAN_ORDER_C);
    expect_no_store(text, "vectorize(4)", SCAN_ORDER_FORTRAN);
}

Test(unchanged, an_idle_column_is_not_copied)
{
    const char *texts[] = {
        UPDATE("if wet[i] > 0 { scan k in nz with (s = 0.0) { s = 0.5 * s + q[i, k] } } else { q[i] }"),
        UPDATE("c = q[i]; if wet[i] > 0 { for k in 1..nz { c[k] = c[k] + 0.5 * c[k - 1] } }; c")};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        expect_no_store(texts[i], "id", SCAN_ORDER_C);
        expect_no_store(texts[i], "vectorize(4)", SCAN_ORDER_FORTRAN);
    }
}

Test(unchanged, a_store_stays_after_a_read_of_the_old_value)
{
    const subject reads_later = {UPDATE("map k in nz { v = if wet[i] > 1 { exp(q[i, k] * wet[i]) } else { q[i, k] }\n"
                                        "  w = if wet[i] > 0 { q[i, k] / wet[i] } else { 0.0 }\n"
                                        "  if w > 0.5 { log(w) } else { v } }"),
                                 NULL, "n=37 nz=9"};
    expect_same_bits(reads_later, "id");
    expect_same_bits(reads_later, "vectorize(4)");
}

Test(unchanged, a_store_may_join_a_branch_that_comes_before_a_check)
{
    const subject checks_later = {UPDATE("map k in nz { v = if q[i, k] > 1 { exp(q[i, k]) } else { q[i, k] }\n"
                                         "  assert v < 99, \"too much\"\n"
                                         "  v }"),
                                  NULL, "n=37 nz=9"};
    expect_same_bits(checks_later, "id");
}

Test(unchanged, only_a_branch_that_reads_its_rows_stages_them)
{
    const char *texts[] = {
        "program p(q: f64[n, nz], wet: f64[n]) -> (y: f64[n]) { y = map i in n {\n"
        "  if wet[i] > 0 { fold k in nz with (s = 0.0) { s = 0.5 * s + q[i, k] } } else { 0.0 } } }\n",
        "program p(q: f64[n, nz], wet: f64[n]) -> (q: f64[n, nz]) {\n"
        "  for i in n { if wet[i] > 0 { for k in nz { q[i, k] += q[i, nz - 1 - k] } } } }\n"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        scan_program *program = program_from_text(texts[i]);
        char *code = program_emitted(program, "loops", SCAN_ORDER_C, "vectorize(4); stage", NULL);
        const char *branch = strstr(code, " if "), *copy = strstr(code, "stage(");
        cr_expect(branch && copy && branch < copy, "%s", code);
        scan_text_free(code);
        scan_program_free(program);
    }
}

Test(unchanged, neighbouring_bins_are_updated_without_a_copy)
{
    const subject bins = {
        "program bins(x: f64[m]) -> (y: f64[nz]) {\n"
        "  h = map k in nz { 0.0 }\n"
        "  for j in m { b = abs(i64(7 * x[j])) % (nz - 1); h[b] = h[b] + x[j]; h[b + 1] = h[b + 1] - x[j] }\n"
        "  y = h }\n",
        NULL, "m=50 nz=20"};
    cr_expect_str_eq(explained(bins, "id", "temporaries"), "none");
    expect_same_bits(bins, "id");
}

Test(unchanged, an_element_that_was_overwritten_meanwhile_gets_its_old_value_back)
{
    const subject sweeps = {
        UPDATE("top = q[i, 0]\n"
               "  r = scan k in nz with (s = 100.0) { s = s + q[i, k] }\n"
               "  scan k in nz with (t = 0.0) { prologue { t = r[k]; yield top } body { t = t + r[k]; yield t } }"),
        NULL, "n=13 nz=5"};
    expect_same_bits(sweeps, "vectorize(4)");
    EXPECT_SAME(.text = "program steps(q: f64[n], m: i64) -> (q: f64[n]) { q = fold t in m with (s = q) {\n"
                        "  top = s[0]; s[0] = 5.0\n"
                        "  s = scan k in n { prologue { yield top } body { yield s[k] + 1 } } } }\n",
                .sizes = "n=3 m=1");
}

Test(unchanged, lanes_outside_a_branch_do_not_touch_the_element_that_it_indexes)
{
    const char *texts[] = {"program p(q: f64[n, nz], wet: f64[n], m: i64) -> (y: f64[n, nz]) { y = map i in n {\n"
                           "  r = scan k in nz with (s = 0.0) { s = s + q[i, k] }\n"
                           "  if wet[i] > 9 { r[m] = 1.0 }\n"
                           "  scan k in nz backward with (t = 0.0) { t = t + r[k] } } }\n",
                           "program p(q: f64[n, nz], wet: f64[n], m: i64) -> (q: f64[n, nz]) { q = map i in n {\n"
                           "  r = q[i]; if wet[i] > 9 { r[m] = 1.0 }; r } }\n"};
    for (int i = 0; i < COUNT_OF(texts); i++) {
        expect_same_bits((subject){texts[i], NULL, "n=21 nz=3 m=1000000000000"}, "vectorize(4)");
        expect_same_bits((subject){texts[i], NULL, "n=21 nz=3 m=1000000000000"},
                         "split(8); interchange @ loop(i.in); vectorize(4) @ loop(i.in)");
    }
}
