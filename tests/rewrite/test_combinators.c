/* In matmul, row_a holds row_b, which holds the map x and the reduction p. */
#include "outcomes.h"

Test(combinators, the_string_that_rise_publishes_schedules_matmul)
{
    const char *published = "(`map |-> mapPar` `@` outermost(isMap)) `;` (`map |-> mapSeq` `@` outermost(isMap)) `;` "
                            "(`reduce |-> reduceSeq` `@` everywhere)";
    expect_steps(matmul, published, "mapPar @ loop(row_a); mapSeq @ loop(row_b); reduceSeq @ loop(p)");
    expect_loops(matmul, published,
                 "map row_a in 0..n: parallel\n"
                 "  map row_b in 0..m: sequential\n"
                 "    reduce p in 0..o: sequential");
    cr_expect_str_eq(explained(matmul, published, "temporaries"), "none");
}

Test(combinators, id_is_the_plain_baseline_and_fail_fails)
{
    expect_loops(matmul, "id",
                 "map row_a in 0..n: sequential\n"
                 "  map row_b in 0..m: sequential\n"
                 "    reduce p in 0..o: sequential");
    expect_declined(matmul, "fail", "it has reached 'fail'");
}

Test(combinators, a_sequence_needs_both)
{
    expect_steps(matmul, "mapPar; mapSeq", "mapPar @ loop(row_a); mapSeq @ loop(row_b)");
    expect_declined(matmul, "fail; mapPar", "1:1: the strategy fails");
    expect_declined(matmul, "mapPar; fail", "1:9: the strategy fails");
}

Test(combinators, a_choice_tries_the_second_on_the_original)
{
    expect_steps(matmul, "mapPar <+ mapSeq", "mapPar @ loop(row_a)");
    expect_steps(matmul, "(mapPar; fuse; fail) <+ (mapSeq; fuse)", "mapSeq @ loop(row_a); fuse @ loop(x)");
    expect_declined(matmul, "fail <+ reduceSeq @ loop(row_a)", "'reduceSeq' does not apply to loop 'row_a'");
}

Test(combinators, at_binds_tighter_than_choice_and_choice_than_sequence)
{
    expect_steps(matmul, "mapPar <+ mapSeq @ loop(row_b)", "mapPar @ loop(row_a)");
    expect_steps(matmul, "(mapPar <+ mapSeq) @ loop(row_b)", "mapPar @ loop(row_b)");
    expect_declined(matmul, "fail; id <+ id", "'fail'");
    expect_steps(matmul, "(fail; id) <+ id", "id");
}

Test(combinators, try_swallows_failure_but_not_a_hard_error)
{
    expect_steps(matmul, "try(mapPar)", "mapPar @ loop(row_a)");
    expect_steps(matmul, "try(mapPar; fail)", "id");
    expect_declined(matmul, "try(unroll(5000))", "past its budget");
    expect_declined(matmul, "unroll(5000) <+ id", "past its budget");
}

Test(combinators, repeat_goes_on_until_failure)
{
    expect_steps(matmul, "repeat(mapSeq)", "mapSeq @ loop(row_a); mapSeq @ loop(row_b); mapSeq @ loop(x)");
    expect_steps(matmul, "repeat(mapSeq; mapPar)", "mapSeq @ loop(row_a); mapPar @ loop(row_b)");
    expect_steps(matmul, "repeat(fail)", "id");
}

Test(combinators, one_takes_the_first_child_where_it_succeeds)
{
    expect_steps(kinds, "one(one(unroll(2)))", "unroll(2) @ loop(k)");
    expect_steps(kinds, "one(one(reduceSeq))", "reduceSeq @ loop(r)");
    expect_declined(kinds, "one(reduceSeq)", "loop 'i': it is a map, not a reduce");
    expect_declined(kinds, "one(id) @ loop(k)", "there is no loop to try");
}

Test(combinators, some_needs_one_child)
{
    expect_steps(kinds, "one(some(unroll(2)))", "unroll(2) @ loop(k); unroll(2) @ loop(l); unroll(2) @ loop(r)");
    expect_declined(kinds, "one(some(mapPar))", "'mapPar' does not apply to loop 'k'");
}

Test(combinators, all_needs_every_child)
{
    expect_steps(matmul, "all(unroll(2)) @ loop(row_b)", "unroll(2) @ loop(x); unroll(2) @ loop(p)");
    expect_steps(kinds, "all(fail) @ loop(k)", "id");
    expect_declined(kinds, "one(all(unroll(2)))", "'unroll' does not apply to loop 'while1'");
    expect_steps(kinds, "try(one(all(unroll(2))))", "id");
}

Test(combinators, top_down_and_bottom_up_rewrite_once)
{
    expect_steps(matmul, "topDown(mapSeq)", "mapSeq @ loop(row_a)");
    expect_steps(matmul, "bottomUp(mapSeq)", "mapSeq @ loop(x)");
    expect_declined(grid, "topDown(reduceSeq)", "'reduceSeq' does not apply to loop 'i' or any other");
    expect_declined(grid, "bottomUp(reduceSeq)", "'reduceSeq' does not apply to loop 'j' or any other");
}

Test(combinators, try_all_makes_one_pass_and_never_fails)
{
    expect_steps(grid, "tryAll(split(4))", "split(4) @ loop(i); split(4) @ loop(j)");
    expect_steps(grid, "tryAll(fail)", "id");
}

Test(combinators, normalize_and_everywhere_repeat_top_down)
{
    expect_steps(grid, "normalize(mapSeq)", "mapSeq @ loop(i); mapSeq @ loop(j)");
    expect_steps(grid, "mapSeq @ everywhere", "mapSeq @ loop(i); mapSeq @ loop(j)");
    expect_steps(grid, "reduceSeq @ everywhere", "id");
    expect_stopped(grid, "normalize(id)", SCAN_ERROR_LIMIT, "past its budget");
}

Test(combinators, outermost_and_innermost_find_a_predicate)
{
    expect_steps(grid, "split(2) @ outermost(isMap)", "split(2) @ loop(i)");
    expect_steps(grid, "split(2) @ innermost(isMap)", "split(2) @ loop(j)");
    expect_declined(grid, "split(2) @ outermost(isScan)", "'isScan' does not apply");
    expect_declined(kinds, "mapPar @ innermost(isScan)", "'mapPar' does not apply to loop 'k': it is a scan");
}

Test(combinators, a_name_means_each_loop_that_has_it)
{
    expect_steps(tridiag, "unroll(2) @ loop(k)", "unroll(2) @ loop(k:2); unroll(2) @ loop(k:3)");
    expect_steps(tridiag, "unroll(2) @ loop(k:3)", "unroll(2) @ loop(k:3)");
    expect_steps(grid, "split(4) @ loop(i); mapPar @ loop(i.in)", "split(4) @ loop(i); mapPar @ loop(i.in)");
    expect_declined(tridiag, "prefetch(2) @ loop(k)", "'prefetch' does not apply to loop 'k:3'");
    expect_declined(tridiag, "id @ loop(k:9)", "there is no loop 'k:9' among i, k:2, k:3");
    expect_declined(grid, "id @ loop(i) @ loop(j)", "there is no loop 'i' among j");
}

Test(combinators, a_name_is_matched_before_anything_is_rewritten)
{
    expect_steps(tridiag, "fission @ loop(i)", "fission @ loop(i)");
    expect_steps(grid, "(interchange; mapPar) @ loop(i)", "interchange @ loop(i); mapPar @ loop(j)");
}

Test(combinators, loops_with_no_generator_have_names)
{
    const subject whole = {.text = "program whole(a: f64[n, m]) -> (y: f64[n, m]) { y = a + 1 }"};
    expect_steps(whole, "mapPar @ loop(y_0); vectorize(4) @ loop(y_1)", "mapPar @ loop(y_0); vectorize(4) @ loop(y_1)");
    expect_steps(kinds, "id @ loop(while1)", "id");
}

Test(combinators, predicates_tell_the_kinds_apart)
{
    expect_steps(kinds, "tryAll(isMap; unroll(2))", "unroll(2) @ loop(i)");
    expect_steps(kinds, "tryAll(isScan; unroll(2))", "unroll(2) @ loop(k)");
    expect_steps(kinds, "tryAll(isFold; unroll(2))", "unroll(2) @ loop(l)");
    expect_steps(kinds, "tryAll(isReduce; unroll(2))", "unroll(2) @ loop(r)");
    expect_declined(kinds, "isFold @ loop(k)", "it is a scan");
    expect_declined(kinds, "isScan @ loop(l)", "it is a fold");
}

Test(combinators, is_map_and_is_reduce_match_only_undecided_loops)
{
    expect_declined(kinds, "(mapSeq; isMap) @ loop(i)", "it is already decided");
    expect_declined(kinds, "(reduceSeq; isReduce) @ loop(r)", "it is already decided");
    expect_steps(kinds, "(unroll(2); isScan) @ loop(k)", "unroll(2) @ loop(k)");
}

Test(combinators, not_negates_and_changes_nothing)
{
    expect_steps(kinds, "unroll(2) @ outermost(not(isMap))", "unroll(2) @ loop(k)");
    expect_steps(kinds, "try(not(mapPar))", "id");
    expect_declined(kinds, "not(isScan)", "what 'not' negates has succeeded");
    expect_declined(kinds, "not(reduceSeq)", "what 'not' negates has succeeded");
}
