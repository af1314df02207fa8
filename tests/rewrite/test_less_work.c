/* The rules and the lowering that save work: equal values, neighbours, searches, packed lanes and small arrays. */
#include "outcomes.h"
#include "support/calls.h"

Test(less_work, cse_keeps_one_of_two_equal_states)
{
    const subject solves = {"fn solve(m, x) { scan k in len(x) with (c = 0.0, d = 0.0) {\n"
                            "  c = 1 / (9 + m[k] - c); d = (x[k] + d) * c; yield d } }\n"
                            "program solves(m, a, b: f64[n, nz]) -> (x, y: f64[n, nz]) {\n"
                            "  x, y = map i in n { solve(m[i], a[i]), solve(m[i], b[i]) }\n"
                            "}\n",
                            NULL, "n=13 nz=5"};
    cr_expect_eq(count_in_code(solves, "fuseAll", "rewritten", "1.0 / "), 2);
    cr_expect_eq(count_in_code(solves, "fuseAll; cse", "rewritten", "1.0 / "), 1);
    cr_expect_eq(count_in_code(solves, "auto", "rewritten", "1.0 / "), 1);
    expect_same_bits(solves, "fuseAll; cse");
}

Test(less_work, cse_keeps_states_apart_that_only_start_or_step_alike)
{
    const subject unlike = {"program unlike(a: f64[nz]) -> (x, y, z: f64[nz]) {\n"
                            "  x, y, z = scan k in nz with (p = 0.0, q = 1.0, r = 0.0) {\n"
                            "    p, q, r = 0.5 * p + a[k], 0.5 * q + a[k], 0.5 * r + q }\n"
                            "}\n",
                            NULL, "nz=5"};
    expect_same_bits(unlike, "try(cse)");
}

Test(less_work, neighbours_share_a_row)
{
    subject differences = {"program differences(a: f64[n, nz]) -> (y: f64[n, nz - 1]) {\n"
                           "  y = map i in n, k in nz - 1 { exp(a[i, k + 1]) - exp(a[i, k]) }\n"
                           "}\n",
                           NULL, "n=13 nz=7"};
    cr_expect_eq(count_in_code(differences, "id", "rewritten", "exp("), 2);
    cr_expect_eq(count_in_code(differences, "shareNeighbours @ loop(k)", "rewritten", "exp("), 1);
    expect_same_bits(differences, "shareNeighbours @ loop(k)");
    differences.sizes = "n=3 nz=1";
    expect_same_bits(differences, "shareNeighbours @ loop(k)");
    expect_declined(grid, "shareNeighbours", "neighbour");
}

static const subject search = {"program search(z, v: f64[n, nz], at: f64[m]) -> (y: f64[n, m]) {\n"
                               "  y = map i in n { scan j in m with (k = 0) {\n"
                               "    k = while c < nz - 1 and z[i, c] < at[j] with (c = k) { c = c + 1 }\n"
                               "    yield exp(v[i, k]) * at[j] } }\n"
                               "}\n",
                               NULL, "n=37 nz=9 m=5"};

Test(less_work, scan_to_map_parts_a_search_from_its_arithmetic)
{
    const char *code = explained(search, "scanToMap", "loops");
    expect_phrase(code, "scan j");
    expect_phrase(code, "map j");
    expect_same_bits(search, "scanToMap; auto");
    expect_declined(grid, "scanToMap", "scan");
}

Test(less_work, a_cursor_that_its_guard_keeps_in_range_is_checked_only_without_levels)
{
    cr_expect_eq(count_in_code(search, "id", "loops", "if 0 >= nz"), count_in_code(search, "id", "loops", ", 0, nz, "));
    EXPECT_SAME(.text = search.text, .sizes = "n=3 nz=0 m=2", .expected = SCAN_ERROR_RUN);
    EXPECT_SAME(.text = "program overrun(z: f64[nz]) -> (y: f64) {\n"
                        "  y = z[while c < nz and z[c] < 9 with (c = 0) { c = c + 1 }]\n"
                        "}\n",
                .sizes = "nz=4", .expected = SCAN_ERROR_RUN);
}

Test(less_work, a_scalarized_search_has_no_lanes)
{
    const char *strategy = "scalarize @ loop(while1); split(16); interchange @ loop(i.in); vectorize(4) @ loop(i.in)";
    expect_same_bits(search, strategy);
    cr_expect_eq(count_in_code(search, strategy, "lanes", ": f64 = read(z"), 1);
    cr_expect_eq(count_in_code(search, strchr(strategy, ';') + 1, "lanes", ": f64 = read(z"), 0);
    expect_declined(tridiag, "scalarize", "depends on the data");
}

Test(less_work, packed_lanes_give_the_same_bits_for_any_share_of_active_points)
{
    const subject patchy = {
        "program patchy(q: f64[n, nz]) -> (y: f64[n, nz], steps: f64[n]) {\n"
        "  y, steps = map i in n {\n"
        "    scan k in nz with (f = 0.0) { f = if q[i, k] > 0 { pow(q[i, k], 0.3) + f } else { 0 } },\n"
        "    while v < 50 with (v = abs(q[i, 0]) + 1.1) { v = v * log(v + 2) } }\n"
        "}\n",
        NULL, "n=101 nz=4"};
    const char *strategy = "pack @ loop(while1); split(32); pack(1) @ loop(i.in); vectorize(4) @ loop(i.in)";
    cr_expect_gt(
        count_in_code(patchy, strategy, "lanes", "buffer("),
        count_in_code(patchy, "split(32); interchange @ loop(i.in); vectorize(4) @ loop(i.in)", "lanes", "buffer("));
    for (int low = -8; low <= 2; low += 2)
        EXPECT_SAME(.text = patchy.text, .sizes = patchy.sizes, .strategy = strategy, .layout.order = ORDER_FORTRAN,
                    .low = low, .high = low + 5);
    expect_declined(grid, "pack", "no branch");
}

Test(less_work, an_index_into_a_small_array_selects)
{
    const subject picks = {"program picks(a: f64[n, 4], at: i32[n]) -> (y: f64[n]) {\n"
                           "  y = map i in n {\n"
                           "    v = [a[i, 0] * 2, a[i, 1] * 3, a[i, 2] * 5, a[i, 3] * 7]\n"
                           "    v[abs(at[i]) % 4] = 1\n"
                           "    v[abs(at[i] + 1) % 4] + v[0] }\n"
                           "}\n",
                           NULL, "n=37"};
    cr_expect_geq(count_in_code(picks, "vectorize(4)", "lanes", "select("), 7);
    expect_same_bits(picks, "vectorize(4)");
}

Test(less_work, a_concat_is_made_in_its_output)
{
    const subject joined = {"program joined(a: f64[n, nz]) -> (y: f64[n, nz + 1]) {\n"
                            "  y = map i in n { concat([0.0], scan k in nz with (s = 0.0) { s = s + a[i, k] }) }\n"
                            "}\n",
                            NULL, "n=13 nz=5"};
    cr_expect_str_eq(explained(joined, "id", "temporaries"), "none");
    expect_same_bits(joined, "auto");
}

Test(less_work, auto_hoists_what_no_band_changes)
{
    const subject bands = {"program bands(p: f64[n, nz], w: f64[m]) -> (y: f64[n]) {\n"
                           "  y = map i in n { reduce(add, 0.0) b in m {\n"
                           "    fold k in nz with (t = 1.0) { t = t * exp(-w[b] * pow(abs(p[i, k]), 0.7)) } } }\n"
                           "}\n",
                           NULL, "n=37 nz=9 m=11"};
    expect_phrase(explained(bands, "auto", "strategy that reproduces this"), "licm");
    expect_same_bits(bands, "auto");
    const subject paths = {"program paths(p: f64[n, nz], w: f64[m]) -> (y: f64[n]) {\n"
                           "  y = map i in n { reduce(add, 0.0) b in m {\n"
                           "    path = reduce(add, 0.0) k in nz { p[i, k] * p[i, k] }\n"
                           "    fold k in nz with (t = w[b]) { t = t * path + p[i, k] } } } }\n",
                           NULL, "n=37 nz=9 m=11"};
    expect_phrase(explained(paths, "auto", "strategy that reproduces this"), "hoist @ loop(b)");
    expect_same_bits(paths, "auto");
}

/* The gamma is in a branch, and the power needs only the level. */
static const subject invariants = {"program invariants(q: f64[n, nz], w: f64[nz], mu: f64[n]) -> (y: f64[n, nz]) {\n"
                                   "  y = map i in n { scan k in nz with (s = 0.0) {\n"
                                   "    s = if q[i, k] > 0 { s + exp(mu[i]) * pow(abs(w[k]), 0.3) } else { s } } }\n"
                                   "}\n",
                                   NULL, "n=13 nz=9"};

static bool comes_before(const char *code, const char *first, const char *second)
{
    return strstr(code, first) && strstr(code, second) && strstr(code, first) < strstr(code, second);
}

Test(less_work, licm_moves_values_out_of_branches_and_tabulates_those_of_a_level)
{
    scan_program *program = subject_parse(invariants);
    char *code = program_emitted(program, "rewritten", SCAN_ORDER_C, "licm", NULL);
    cr_expect(comes_before(code, "pow(", "map i") && comes_before(code, "map i", "exp(") &&
                  comes_before(code, "exp(", "scan k"),
              "%s", code);
    scan_text_free(code);
    scan_program_free(program);
    expect_phrase(explained(invariants, "licm", "loops"), "k_table");
    expect_same_bits(invariants, "licm");
    expect_same_bits(invariants, "auto");
    expect_declined(grid, "licm", "loop");
}

/* The arrays end at guard pages. */
Test(less_work, licm_reads_nothing_that_a_guard_kept_out_of_range)
{
    const char *text = "program guarded(q: f64[n, nz], w: f64[m], at: i64[n]) -> (y: f64[n, nz]) {\n"
                       "  y = map i in n { scan k in nz with (s = 0.0) {\n"
                       "    if k < m { s = s + pow(abs(w[k]), 0.3) }\n"
                       "    if q[i, k] > BOUND { s = s + exp(w[1000000 * at[i] + 5]) }\n"
                       "    yield s } }\n"
                       "}\n";
    for (int faults = 0; faults < 2; faults++) {
        arena *memory = arena_new(NULL);
        const char *whole = arena_format(memory, "const BOUND = %d\n%s", faults ? 0 : 9, text);
        EXPECT_SAME(.text = whole, .sizes = "n=13 nz=900 m=3", .strategy = "licm",
                    .expected = faults ? SCAN_ERROR_RUN : SCAN_OK);
        arena_free(memory);
    }
}

Test(less_work, licm_makes_no_table_larger_than_what_the_program_stores)
{
    EXPECT_SAME(.text = "program empty(a: f64[n], w: f64[l]) -> (y: f64[l - 2, n, n]) {\n"
                        "  y = map k in l - 2, i in n, j in n { exp(a[i] * a[j]) * w[k] } }\n",
                .sizes = "n=60000 l=2", .strategy = "licm");
    scan_program *program = program_from_text("program diagonal(a: f64[n], w: f64[l]) -> (y: f64[n]) {\n"
                                              "  z = map i in n, j in n, k in l { exp(a[i] * a[j]) * w[k] }\n"
                                              "  y = map i in n { z[i, i, 0] } }\n");
    char *code = program_emitted(program, "loops", SCAN_ORDER_C, "try(licm)", NULL);
    cr_expect_null(strstr(code, "buffer"), "%s", code);
    scan_text_free(code);
    scan_program_free(program);
}

Test(less_work, meld_leaves_a_division_that_is_a_product)
{
    const subject halves = {"program halves(w: f64[n]) -> (y: f64[n]) { y = map i in n {\n"
                            "  if w[i] > 0 { exp(w[i] / 2 + 1) } else { exp(w[i] / 4 + 2) } } }\n",
                            NULL, "n=13"};
    cr_expect_eq(count_in_code(halves, "meld", "loops", " / "), 0);
}

Test(less_work, meld_does_once_what_both_sides_do)
{
    const subject upwind = {"program upwind(u, q: f64[n, nz]) -> (y: f64[n, nz]) { y = map i in n, k in nz {\n"
                            "  if u[i, k] > 0 { exp(q[i, max(k - 1, 0)] - 2) / u[i, k] }\n"
                            "  else { exp(3 - q[i, k]) / q[i, 0] } } }\n",
                            NULL, "n=13 nz=9"};
    cr_expect_eq(count_in_code(upwind, "id", "rewritten", "exp("), 2);
    cr_expect_eq(count_in_code(upwind, "meld", "rewritten", "exp("), 1);
    cr_expect_eq(count_in_code(upwind, "auto", "rewritten", "exp("), 1);
    expect_same_bits(upwind, "meld");
    expect_same_bits(upwind, "auto");
    expect_declined(invariants, "meld", "too little in common");
}

Test(less_work, meld_keeps_a_read_under_the_guard_that_keeps_it_in_range)
{
    const subject edge = {"program edge(u: f64[n], q: f64[m]) -> (y: f64[n]) { y = map i in n {\n"
                          "  if u[i] > 0 and i < m { exp(q[i] * 2) } else { exp(u[i] * 3) } } }\n",
                          NULL, "n=2000 m=3"};
    cr_expect_eq(count_in_code(edge, "meld", "rewritten", "exp("), 1);
    cr_expect_eq(count_in_code(edge, "meld", "loops", "select("), 0);
    expect_same_bits(edge, "meld; vectorize(4)");
}

Test(less_work, auto_keeps_its_own_rules_when_an_application_has_their_names)
{
    EXPECT_OK(scan_register_strategy("cse", NULL, "fastMath"));
    cr_expect_null(strstr(explained(tridiag, "auto", "strategy that reproduces this"), "fastMath"));
    expect_phrase(explained(tridiag, "cse", "strategy that reproduces this"), "fastMath");
}

Test(less_work, cse_joins_branches_on_one_condition)
{
    const subject twice = {"program twice(a, b: f64[n, nz]) -> (x, y: f64[n, nz]) {\n"
                           "  x, y = map i in n, k in nz {\n"
                           "    first = if a[i, k] > 0 { b[i, k] + 1 / a[i, k] } else { 0.0 }\n"
                           "    first, if a[i, k] > 0 { b[i, k] - 1 / a[i, k] } else { 2.0 } }\n"
                           "}\n",
                           NULL, "n=13 nz=5"};
    cr_expect_eq(count_in_code(twice, "id", "rewritten", "1.0 / "), 2);
    cr_expect_eq(count_in_code(twice, "cse", "rewritten", "1.0 / "), 1);
    expect_same_bits(twice, "cse; auto");
}

static int buffers_in_fortran_order(const char *source)
{
    scan_program *program = program_from_text(source);
    char *code = program_emitted(program, "loops", SCAN_ORDER_FORTRAN, "vectorize(4)", NULL);
    int count = 0;
    for (const char *at = code; (at = strstr(at, "buffer")); at++)
        count++;
    scan_text_free(code);
    scan_program_free(program);
    EXPECT_SAME(.text = source, .sizes = "n=13 nz=5", .strategy = "vectorize(4)", .layout.order = ORDER_FORTRAN);
    return count;
}

#define SWEEPS(down, up)                                                    \
    "program sweeps(x: f64[n, nz]) -> (x: f64[n, nz]) { x = map i in n {\n" \
    "  d = scan k in nz with (d = 0.0) { d = 0.5 * d + " down " }\n"        \
    "  scan k in nz backward with (y = 0.0) { y = 0.25 * y + " up " } } }\n"

Test(less_work, a_first_sweep_is_kept_in_the_argument_that_the_second_updates)
{
    cr_expect_eq(buffers_in_fortran_order(SWEEPS("x[i, k]", "d[k]")), 0);
    cr_expect_gt(buffers_in_fortran_order(SWEEPS("x[i, k]", "d[k] + x[i, k]")), 0);
    cr_expect_gt(buffers_in_fortran_order(SWEEPS("x[i, max(k - 1, 0)]", "d[k]")), 0);
    cr_expect_gt(buffers_in_fortran_order(SWEEPS("x[i, k]", "d[k] + d[min(k + 1, nz - 1)]")), 0);
}

#define STENCILS(outputs)                                                                                             \
    "program stencils(u: f64[nx, ny, nz]) -> (" outputs ": f64[nx, ny, nz]) {\n"                                      \
    "  a = map i in nx, j in ny, k in nz { exp(u[i, j, k]) + exp(-u[i, j, k]) }\n"                                    \
    "  b = map i in 1..nx, j in ny - 1, k in nz { exp(a[i - 1, j, k] / a[i, j + 1, k] / a[i, j, k] / a[i, j, 0]) }\n" \
    "  " outputs " = map i in 2..nx - 1, j in 1..ny - 2, k in nz {\n"                                                 \
    "    b[i + 1, j, k] - b[i - 1, j, k] + b[i, j + 1, k] * b[i, j - 1, k] + a[i, j + 2, k] }\n"                      \
    "}\n"

Test(less_work, a_stencils_tiles_make_the_maps_that_they_read_with_halos)
{
    const char *tiled = "fuseTiles; (tile(3, 5); collapse; mapPar) @ loop(i:3)";
    subject chain = {STENCILS("y"), NULL, "nx=11 ny=14 nz=3"};
    const char *sizes = explained(chain, tiled, "temporaries");
    expect_phrase(sizes, "a: each thread's scratch, nz * min(nx, 6) * min(ny, 8) elements");
    expect_phrase(sizes, "b: each thread's scratch, nz * min(max(nx - 1, 0), 5) * min(max(ny - 1, 0), 7) elements");
    expect_same_bits(chain, tiled);
    expect_same_bits(chain, "fuseTiles; tryAll(vectorize(4); try(stage))");
    expect_same_bits(chain, "fuseTiles; (split(2); interchange @ loop(i.in)) @ loop(i:3)");
    chain.sizes = "nx=3 ny=9 nz=2";
    expect_same_bits(chain, tiled);
}

Test(less_work, a_map_of_what_the_stencil_overwrites_is_made_whole)
{
    const subject in_place = {STENCILS("u"), NULL, "nx=11 ny=14 nz=3"};
    expect_phrase(explained(in_place, "fuseTiles @ loop(i:3)", "temporaries"), "nx * ny * nz elements");
    expect_same_bits(in_place, "(fuseTiles; tile(3, 5)) @ loop(i:3)");
}

Test(less_work, auto_tiles_a_costly_stencil)
{
    const subject smooth = {"program smooth(u: f64[nx, ny, nz]) -> (y: f64[nx, ny, nz]) {\n"
                            "  a = map i in nx, j in ny, k in nz { exp(u[i, j, k]) }\n"
                            "  y = map i in 1..nx - 1, j in 1..ny - 1, k in nz {\n"
                            "    a[i + 1, j, k] + a[i - 1, j, k] + a[i, j + 1, k] + a[i, j - 1, k] - 4 * a[i, j, k] }\n"
                            "}\n",
                            NULL, "nx=47 ny=45 nz=21"};
    expect_phrase(explained(smooth, "auto", "temporaries"), "min(nx, 22) * min(ny, 22)");
    expect_same_bits(smooth, "auto");
}
