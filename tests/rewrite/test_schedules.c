/* The rules that change how a loop runs and leave the graph as it is. */
#include "outcomes.h"

#include <stdlib.h>

static const subject in_place = {"program scale(a: f64[n]) -> (a: f64[n]) { a = map i in n { 2 * a[i] } }", NULL,
                                 "n=13"};

Test(schedules, map_par_and_map_seq_decide_a_map_once)
{
    expect_loops(grid, "mapSeq; mapPar",
                 "map i in 0..n: sequential\n"
                 "  map j in 0..m: parallel");
    cr_expect_eq(count_in_code(grid, "mapPar", "lanes", "<parallel>"), 1);
    cr_expect_eq(count_in_code(grid, "mapSeq", "lanes", "<parallel>"), 0);
    expect_declined(grid, "(mapSeq; mapPar) @ loop(i)", "it is already decided: it is sequential");
    expect_declined(grid, "(mapPar; mapSeq) @ loop(i)", "it is already decided: it is parallel");
}

Test(schedules, map_par_names_the_state_of_a_scan)
{
    expect_declined(tridiag, "mapPar @ loop(k)",
                    "'mapPar' does not apply to loop 'k:2': it is a scan, and each level needs the state 'cp'");
}

Test(schedules, only_the_outermost_parallel_loop_starts_threads)
{
    expect_loops(grid, "mapPar; mapPar",
                 "map i in 0..n: parallel\n"
                 "  map j in 0..m: parallel");
    cr_expect_eq(count_in_code(grid, "mapPar; mapPar", "lanes", "<parallel>"), 1);
    cr_expect_eq(count_in_code(grid, "vectorize(4); mapPar @ loop(j)", "lanes", "<parallel>"), 0);
    EXPECT_SAME(.text = grid.text, .sizes = grid.sizes, .strategy = "vectorize(4); mapPar @ loop(j)", .threads = 2);
}

Test(schedules, reduce_seq_decides_a_reduction_once)
{
    cr_expect_eq(count_in_code(matmul, "reduceSeq", "rewritten", "<p: sequential>"), 1);
    expect_declined(matmul, "reduceSeq; reduceSeq", "loop 'p' or any other: it is already decided");
    expect_declined(kinds, "reduceSeq @ loop(l)", "it is a fold, not a reduce");
}

Test(schedules, unroll_copies_the_body_and_keeps_a_tail)
{
    expect_loops(grid, "unroll(4) @ loop(j)",
                 "map i in 0..n: sequential\n"
                 "  map j in 0..m: sequential, unrolled 4 times");
    cr_expect_eq(count_in_code(grid, "unroll(4) @ loop(j)", "lanes", "write("), 5);
    EXPECT_SAME(.case_file = tridiag.case_file, .sizes = "n=2 nz=9", .strategy = "unroll(3) @ loop(k)");
    expect_declined(kinds, "unroll(2) @ loop(while1)", "a while loop has no count of iterations");
    expect_declined(grid, "(mapPar; unroll(2)) @ loop(i)", "it is already decided");
}

Test(schedules, split_leaves_the_name_and_the_mode_outside)
{
    expect_loops(grid, "mapPar; split(4)",
                 "map i in 0..n: parallel, tiles of 4\n"
                 "  map i.in: sequential\n"
                 "    map j in 0..m: sequential");
    expect_loops(grid, "split(auto); mapPar",
                 "map i in 0..n: parallel, tiles sized at the call\n"
                 "  map i.in: sequential\n"
                 "    map j in 0..m: sequential");
    EXPECT_SAME(.text = kinds.text, .sizes = kinds.sizes, .strategy = "tryAll(split(3))");
    expect_declined(kinds, "split(2) @ loop(while1)", "a while loop has no range to split");
    expect_declined(grid, "(split(auto); split(auto)) @ loop(i)", "its tiles are already sized at the call");
}

Test(schedules, tile_puts_both_loops_over_tiles_outside)
{
    expect_loops(grid, "tile(4, 8)",
                 "map i in 0..n: sequential, tiles of 4\n"
                 "  map j in 0..m: sequential, tiles of 8\n"
                 "    map i.in: sequential\n"
                 "      map j.in: sequential");
    expect_declined(tridiag, "tile(4, 4)", "its body is not just one more map");
}

Test(schedules, collapse_makes_one_loop_with_both_names)
{
    expect_loops(grid, "collapse; mapPar @ loop(j)", "map i: parallel, collapsed");
    expect_declined(tridiag, "collapse", "its body is not just one more map");
    expect_declined(grid, "vectorize(4); collapse", "no longer be consecutive");
    expect_declined(grid, "(split(4); collapse) @ loop(i)", "the loop inside it runs over one of its tiles");
}

Test(schedules, a_collapsed_part_of_a_tile_has_a_name_of_its_own)
{
    expect_loops(grid, "split(4); collapse @ loop(i.in); mapPar",
                 "map i in 0..n: parallel, tiles of 4\n"
                 "  map i.in: sequential, collapsed");
    expect_loops(grid, "split(4) @ loop(j); interchange; collapse @ loop(i); mapPar",
                 "map j in 0..m: parallel, tiles of 4\n"
                 "  map i: sequential, collapsed");
}

Test(schedules, interchange_swaps_two_maps)
{
    expect_loops(grid, "interchange",
                 "map j in 0..m: sequential\n"
                 "  map i in 0..n: sequential");
    expect_declined(grid, "interchange @ loop(j)", "there is no loop in its body to change places with");
    expect_declined(tridiag, "interchange @ loop(k)", "it is a scan");
}

Test(schedules, interchange_turns_a_map_of_scans_into_scans_of_maps)
{
    expect_loops(tridiag, "interchange",
                 "map i in 0..n: sequential, inside the loops of its body\n"
                 "  scan k:2 in 0..nz: sequential, 1 + 0 levels peeled\n"
                 "  scan k:3 in 0..nz backward: sequential, 1 + 0 levels peeled");
    expect_phrase(explained(tridiag, "interchange", "temporaries"), "cp: shared scratch, n elements of f64");
    expect_declined(tridiag, "(interchange; interchange) @ loop(i)", "has already moved into the loops of its body");
}

Test(schedules, vectorize_runs_lanes_through_every_kind_of_loop)
{
    expect_loops(kinds, "mapPar; vectorize(4)",
                 "map i in 0..n: parallel, vectors of 4 lanes\n"
                 "  map i.in: 4 lanes\n"
                 "    scan k in 0..m: sequential\n"
                 "    fold l in 0..m backward: sequential\n"
                 "    reduce r in 0..m: sequential\n"
                 "    while while1: sequential");
    cr_expect_gt(count_in_code(kinds, "vectorize(4)", "lanes", "f64x4"), 0);
    cr_expect_eq(count_in_code(kinds, "id", "lanes", "f64x"), 0);
    EXPECT_SAME(.text = kinds.text, .sizes = kinds.sizes, .strategy = "vectorize(3)");
}

Test(schedules, vectorize_refuses_state_and_a_second_set_of_lanes)
{
    expect_declined(kinds, "vectorize(4) @ loop(k)", "each level needs the state 's'");
    expect_declined(grid, "vectorize(4); vectorize(4) @ loop(i)", "it is already vectorised");
    expect_declined(grid, "vectorize(4); vectorize(4) @ loop(j)", "loop 'i' already has the lanes");
    expect_declined(grid, "vectorize(4); mapPar @ loop(i.in)", "its iterations are the lanes of a vector");
    expect_declined(grid, "vectorize(65)", "at most 64 iterations can run together");
}

Test(schedules, interleave_multiplies_the_lanes)
{
    expect_loops(grid, "(vectorize(4); interleave(2)) @ loop(j)",
                 "map i in 0..n: sequential\n"
                 "  map j in 0..m: sequential, vectors of 4 lanes, 2 interleaved\n"
                 "    map j.in: 8 lanes");
    expect_declined(grid, "(vectorize(16); interleave(8)) @ loop(j)", "at most 64 iterations can run together");
    expect_declined(grid, "(interleave(2); interleave(2)) @ loop(j)", "it is already interleaved");
    expect_declined(kinds, "interleave(2) @ loop(k)", "it is a scan");
}

Test(schedules, prefetch_needs_a_read_that_moves)
{
    expect_loops(grid, "prefetch(16) @ loop(j)",
                 "map i in 0..n: sequential\n"
                 "  map j in 0..m: sequential, prefetching 16 ahead");
    cr_expect_gt(count_in_code(grid, "prefetch(16) @ loop(j)", "lanes", "prefetch(a"), 0);
    expect_declined(kinds, "prefetch(2) @ loop(l)", "no read of a field moves with its index");
    expect_declined(grid, "(prefetch(2); prefetch(2)) @ loop(j)", "it already prefetches");
    expect_declined(grid, "prefetch(100000)", "at most 65536 iterations ahead");
}

Test(schedules, stream_needs_an_output_that_is_not_read)
{
    expect_loops(grid, "vectorize(4) @ loop(j); stream",
                 "map i in 0..n: sequential, streaming\n"
                 "  map j in 0..m: sequential, vectors of 4 lanes\n"
                 "    map j.in: 4 lanes");
    cr_expect_gt(count_in_code(grid, "vectorize(4) @ loop(j); stream", "llvm", "!nontemporal"), 0);
    cr_expect_eq(count_in_code(grid, "vectorize(4) @ loop(j)", "llvm", "!nontemporal"), 0);
    cr_expect_gt(count_in_code(grid, "vectorize(4) @ loop(j); stream(auto)", "lanes", "large_data"), 0);
    expect_declined(in_place, "stream", "it writes no output that the call does not also read");
    expect_declined(grid, "(stream; stream) @ loop(i)", "it already streams");
}

Test(schedules, stage_needs_lanes_and_a_row)
{
    expect_loops(tridiag, "vectorize(4); stage",
                 "map i in 0..n: sequential, vectors of 4 lanes, staged\n"
                 "  map i.in: 4 lanes\n"
                 "    scan k:2 in 0..nz: sequential, 1 + 0 levels peeled\n"
                 "    scan k:3 in 0..nz backward: sequential, 1 + 0 levels peeled");
    cr_expect_gt(count_in_code(tridiag, "vectorize(4); stage", "lanes", "stage(a"), 0);
    expect_declined(tridiag, "stage", "vectorize it first");
    expect_declined(in_place, "vectorize(4); stage", "no loop in its body walks along a row");
}

static const subject ends = {"program ends(a: f64[n, nz]) -> (y: f64[n, nz]) {\n"
                             "  y = map i in n {\n"
                             "    scan k in nz with (s = 0.0) {\n"
                             "      s = if k < 2 { a[i, k] } else if k == nz - 1 { s } else { s + a[i, k + 1] }\n"
                             "    }\n"
                             "  }\n"
                             "}\n",
                             NULL, "n=5 nz=7"};

Test(schedules, peel_finds_tests_at_both_ends)
{
    expect_loops(ends, "peel",
                 "map i in 0..n: sequential\n"
                 "  scan k in 0..nz: sequential, 2 + 1 levels peeled");
    expect_declined(ends, "peel; peel", "loop 'k' or any other: no test that sets apart up to 4");
    expect_declined(ends, "(mapPar; peel) @ loop(i)", "its iterations run together");
    expect_declined(ends, "(split(2); peel) @ loop(k)", "it does not run over a whole range");
}

Test(schedules, short_columns_work_after_peel)
{
    static const char *const sizes[] = {"n=5 nz=0", "n=5 nz=1", "n=5 nz=2", "n=5 nz=3", "n=5 nz=4"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        EXPECT_SAME(.text = ends.text, .sizes = sizes[i], .strategy = "peel");
        EXPECT_SAME(.text = ends.text, .sizes = sizes[i], .strategy = "peel; vectorize(4)");
        EXPECT_SAME(.case_file = two_sweeps.case_file, .sizes = sizes[i],
                    .strategy = "repeat(fuse); peel @ everywhere");
    }
}

Test(schedules, auto_keeps_what_is_decided)
{
    const char *strategy = "split(16) @ loop(i); mapSeq @ loop(i); vectorize(2) @ loop(i.in); auto";
    expect_phrase(explained(tridiag, strategy, "loops"), "map i in 0..n: sequential, tiles of 16");
    expect_phrase(explained(tridiag, strategy, "loops"), "map i.in.in: 2 lanes");
    EXPECT_SAME(.case_file = tridiag.case_file, .sizes = tridiag.sizes, .strategy = strategy);
    expect_phrase(explained(tridiag, "auto", "loops"), "map i in 0..n: parallel");
}

Test(schedules, auto_takes_a_stencil_across_planes_in_strips)
{
    static const subject planes = {"program planes(a: f64[n, m, nz]) -> (y: f64[n, m, nz]) {\n"
                                   "  y = map i in 1..n - 1, j in m, k in nz { a[i - 1, j, k] + a[i + 1, j, k] }\n"
                                   "}\n",
                                   NULL, "n=5 m=131 nz=67"};
    expect_phrase(explained(planes, "auto", "loops"), "parallel, tiles of 4096");
    EXPECT_SAME(.text = planes.text, .sizes = planes.sizes);
    EXPECT_SAME(.text = planes.text, .sizes = planes.sizes, .layout = {.order = ORDER_FORTRAN});
}

Test(schedules, auto_still_orders_a_nest_that_was_only_split)
{
    static const subject across = {"program across(a: f64[n, m]) -> (y: f64[m, n]) {\n"
                                   "  y = map j in m, i in n { a[i, j] + a[i, 0] * a[i, m - 1 - j] }\n"
                                   "}\n",
                                   NULL, "n=13 m=11"};
    const char *strategy = "split(8) @ loop(j); auto(lanes, auto, j)";
    expect_phrase(explained(across, strategy, "loops"), "map i: parallel, collapsed");
    EXPECT_SAME(.text = across.text, .sizes = across.sizes, .strategy = strategy);
    EXPECT_SAME(.text = across.text, .sizes = across.sizes, .strategy = strategy, .layout = {.order = ORDER_FORTRAN});
}

/* At their widest these tiles would need 128 MB. */
Test(schedules, automatic_tiles_are_sized_when_their_loop_is_collapsed)
{
    static const char text[] = "program p(a: f64[n, m, nz]) -> (y: f64[n, m, nz]) {\n"
                               "  y = map i in n, j in m {\n"
                               "    up = scan k in nz with (s = 0.0) { s = s + a[i, j, k] }\n"
                               "    scan l in nz backward with (t = 0.0) { t = 0.5 * t + up[l] }\n"
                               "  }\n"
                               "}\n";
    cr_assert_eq(setenv("SCAN_MAX_SCRATCH", "8000000", 1), 0);
    EXPECT_SAME(.text = text, .sizes = "n=3 m=40 nz=4000", .threads = 1,
                .strategy = "split(auto) @ loop(j); interchange @ loop(j.in); collapse @ loop(i); mapPar @ loop(i)");
}
