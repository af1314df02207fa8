/* The rules that change what is stored: the fusions, their reverses, and project. */
#include "outcomes.h"

#include <stdio.h>

/* Each element of t is read twice, so only a rule inlines it. */
static const subject stencil = {"program stencil(a: f64[n]) -> (y: f64[n]) {\n"
                                "  t = map i in n { a[i] * a[i] }\n"
                                "  y = map p in 1..n { t[p] - t[p - 1] }\n"
                                "}\n",
                                NULL, "n=13"};

static const subject chain = {"program chain(a: f64[n, m]) -> (y: f64[n, m]) {\n"
                              "  t = map i in n, j in m { a[i, j] * 3 }\n"
                              "  y = map p in n, q in m { u = t[p, q] + 1; u * u }\n"
                              "}\n",
                              NULL, "n=5 m=7"};

static const subject scans = {"program scans(a: f64[nz]) -> (y: f64[nz]) {\n"
                              "  s = scan k in nz with (s = 0.0) { s = s + a[k] }\n"
                              "  y, idle = scan l in nz with (t = 1.0, idle = 0.0) {\n"
                              "    t, idle = 0.5 * t + s[l], idle - a[l]\n"
                              "  }\n"
                              "}\n",
                              NULL, "nz=7"};

static const subject normalise = {"program normalise(a: f64[n, m]) -> (sum: f64[n], y: f64[n, m]) {\n"
                                  "  sum = map i in n { reduce(add, 0.0) k in m { a[i, k] } }\n"
                                  "  y = map p in n { s = sum[p] * 2; map j in m { a[p, j] / s } }\n"
                                  "}\n",
                                  NULL, "n=13 m=5"};

static void expect_temporaries(subject program, const char *strategy, const char *expected)
{
    const char *found = explained(program, strategy, "temporaries");
    cr_expect_str_eq(found, expected, "'%s' stores\n%s", strategy, found);
}

Test(fusion, fuse_maps_computes_elements_where_they_are_read)
{
    expect_temporaries(stencil, "id", "t: shared scratch, n elements of f64");
    expect_temporaries(stencil, "fuseMaps", "none");
    expect_loops(stencil, "fuseMaps; mapPar @ loop(i)", "map p in 1..n: parallel");
    expect_declined(stencil, "mapPar; fuseMaps", "the producer is already decided");
    expect_declined(stencil, "toMem(t); fuseMaps", "has asked for it to be stored");
    expect_declined(normalise, "fuseMaps", "its array is needed as a whole");
    expect_declined(matmul, "fuseMaps", "it is neither a map that feeds a map");
}

Test(fusion, fuse_map_reduce_leaves_one_loop_with_both_names)
{
    expect_loops(matmul, "fuseMapReduce; unroll(2) @ loop(x)",
                 "map row_a in 0..n: sequential\n"
                 "  map row_b in 0..m: sequential\n"
                 "    reduce p in 0..o: sequential, unrolled 2 times");
    expect_declined(stencil, "fuseMapReduce", "it is neither a map that feeds a reduction");
}

Test(fusion, fuse_map_scan_takes_the_map_before_and_the_map_after)
{
    const subject around = {"program around(a: f64[nz]) -> (y: f64[nz]) {\n"
                            "  w = map j in nz { a[j] * 3 }\n"
                            "  s = scan k in nz with (s = 0.0) { s = s + w[k] }\n"
                            "  y = map l in nz { s[l] * s[l] }\n"
                            "}\n",
                            NULL, "nz=7"};
    expect_steps(around, "repeat(fuseMapScan)", "fuseMapScan @ loop(j); fuseMapScan @ loop(k)");
    expect_loops(around, "repeat(fuseMapScan); project", "scan k in 0..nz: sequential");
    expect_temporaries(around, "repeat(fuseMapScan); project", "none");
    expect_declined(stencil, "fuseMapScan", "it is neither a map that feeds a scan or fold");
}

Test(fusion, fuse_scans_needs_one_range_and_direction)
{
    const subject ahead = {.text = "program ahead(a: f64[nz]) -> (y: f64[nz]) {\n"
                                   "  s = scan k in nz with (s = 0.0) { s = s + a[k] }\n"
                                   "  y = scan l in nz with (t = 0.0) { t = t + s[nz - 1 - l] }\n"
                                   "}\n"};
    expect_loops(scans, "fuseScans; unroll(2) @ loop(l)", "scan k in 0..nz: sequential, unrolled 2 times");
    expect_declined(tridiag, "fuseScans", "loop 'k:2' or any other: no undecided scan beside it has the same range");
    expect_declined(ahead, "fuseScans", "reads it only at the level it is on");
    expect_declined(scans, "unroll(2); fuseScans", "it is already decided");
}

Test(fusion, fuse_columns_shrinks_fields_to_scratch)
{
    const subject mirrored = {.text = "program mirrored(a: f64[n, nz]) -> (y: f64[n, nz]) {\n"
                                      "  s = map i in n { scan k in nz with (s = 0.0) { s = s + a[i, k] } }\n"
                                      "  y = map p in n { scan l in nz with (t = 0.0) { t = t + s[n - 1 - p, l] } }\n"
                                      "}\n"};
    expect_temporaries(two_sweeps, "id",
                       "cp: shared scratch, n * nz elements of f64\ndp: shared scratch, n * nz elements of f64");
    expect_temporaries(two_sweeps, "fuseColumns; mapPar",
                       "cp: each thread's scratch, nz elements of f64\ndp: each thread's scratch, nz elements of f64");
    expect_declined(mirrored, "fuseColumns", "reads it only in its own column");
}

Test(fusion, fuse_columns_loses_no_decision)
{
    expect_loops(two_sweeps, "mapPar @ loop(i); fuseColumns",
                 "map i in 0..n: parallel\n"
                 "  scan k:2 in 0..nz: sequential\n"
                 "  scan k:4 in 0..nz backward: sequential");
    expect_phrase(explained(two_sweeps, "mapPar; fuseColumns", "loops"), "map i in 0..n: parallel");
    expect_declined(two_sweeps, "mapPar; mapSeq; fuseColumns", "can share its schedule");
    expect_steps(normalise, "vectorize(4); fuseColumns", "vectorize(4) @ loop(i); fuseColumns @ loop(i)");
    expect_declined(normalise, "vectorize(4); vectorize(4) @ loop(j); fuseColumns", "can share its schedule");
}

Test(fusion, fuse_takes_whichever_is_legal)
{
    expect_loops(stencil, "fuse", "map p in 1..n: sequential");
    expect_loops(scans, "fuse", "scan k in 0..nz: sequential");
    expect_steps(matmul, "repeat(fuse)", "fuse @ loop(x)");
    expect_declined(tridiag, "fuse", "it has no producer, consumer or neighbour that it can legally fuse with");
}

Test(fusion, fuse_all_fuses_and_projects)
{
    expect_loops(scans, "fuseAll", "scan k in 0..nz: sequential");
    expect_temporaries(scans, "fuseAll", "none");
    expect_declined(tridiag, "fuseAll", "no fusion or projection that pays is left");
}

Test(fusion, two_sweeps_become_the_loops_of_the_staged_solver)
{
    const char *strategy = "repeat(fuse); peel @ everywhere; try(project)";
    static const char loops[] = "map i in 0..n: sequential\n"
                                "  scan k:2 in 0..nz: sequential, 1 + 0 levels peeled\n"
                                "  scan k:%d in 0..nz backward: sequential, 1 + 0 levels peeled";
    char expected[200];
    snprintf(expected, sizeof expected, loops, 3);
    expect_loops(tridiag, "id", expected);
    snprintf(expected, sizeof expected, loops, 4);
    expect_loops(two_sweeps, strategy, expected);
    snprintf(expected, sizeof expected, "%s", explained(tridiag, "id", "temporaries"));
    expect_temporaries(two_sweeps, strategy, expected);
    static const char *const operations[] = {"for ", "read(", "write(", " / ", " == "};
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        cr_expect_eq(count_in_code(two_sweeps, strategy, "lanes", operations[i]),
                     count_in_code(tridiag, "id", "lanes", operations[i]), "the counts of '%s' differ", operations[i]);
}

Test(fusion, project_drops_a_column_that_is_only_written)
{
    expect_temporaries(scans, "id", "s: shared scratch, nz elements of f64\nidle: shared scratch, nz elements of f64");
    expect_temporaries(scans, "project", "s: shared scratch, nz elements of f64");
    cr_expect_eq(count_in_code(scans, "project", "rewritten", "idle"), 0);
    expect_loops(scans, "project", "scan k in 0..nz: sequential\nscan l in 0..nz: sequential");
    expect_declined(tridiag, "project", "every yield and state in it is read");
}

Test(fusion, project_keeps_state_that_another_needs)
{
    const subject feeds = {"program feeds(a: f64[nz]) -> (y: f64[nz]) {\n"
                           "  y, _ = scan k in nz with (t = 1.0, u = 0.0) { t, u = t + u, u - a[k] }\n"
                           "}\n",
                           NULL, "nz=7"};
    expect_loops(feeds, "project", "scan k in 0..nz: sequential");
    expect_temporaries(feeds, "project", "none");
}

Test(fusion, fission_stores_what_passes_between_two_parts)
{
    expect_loops(tridiag, "fission",
                 "map i:4 in 0..n: sequential\n"
                 "  scan k:2 in 0..nz: sequential, 1 + 0 levels peeled\n"
                 "map i:1 in 0..n: sequential\n"
                 "  scan k:3 in 0..nz backward: sequential, 1 + 0 levels peeled");
    expect_phrase(explained(tridiag, "fission", "temporaries"), "cp: shared scratch, n * nz elements of f64");
    expect_declined(stencil, "fission @ loop(i)", "its body has no two parts to separate");
    expect_declined(tridiag, "fission @ loop(k)", "it is a scan");
}

Test(fusion, an_undone_rewrite_leaves_no_gap_in_the_loops_numbers)
{
    expect_steps(tridiag, "try(fission; fail); fission; mapPar", "fission @ loop(i); mapPar @ loop(i:4)");
}

Test(fusion, to_mem_stores_at_the_chosen_level)
{
    expect_temporaries(chain, "id", "none");
    expect_temporaries(chain, "toMem(t)", "t: shared scratch, n * m elements of f64");
    expect_temporaries(chain, "toMem(u)", "u: shared scratch, n * m elements of f64");
    expect_temporaries(chain, "toMem(t) @ loop(p); mapPar", "t: each thread's scratch, m elements of f64");
    expect_loops(chain, "toMem(t) @ loop(p); mapPar",
                 "map i in 0..n: parallel\n"
                 "  map j in 0..m: sequential\n"
                 "  map q in 0..m: sequential");
    EXPECT_SAME(.text = chain.text, .sizes = chain.sizes, .strategy = "toMem(t); toMem(u)");
}

Test(fusion, to_mem_says_why_it_cannot)
{
    expect_declined(matmul, "toMem(product)", "did you mean 'products'?");
    expect_declined(chain, "toMem(t); toMem(t)", "'t' is already stored");
    expect_declined(tridiag, "toMem(m)", "'m' is a scalar of an inner loop or branch");
    expect_declined(stencil, "toMem(t) @ loop(p)", "its iterations do not each read a part of their own");
}
