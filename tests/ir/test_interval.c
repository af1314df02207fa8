/* Interval arithmetic must enclose every value, or a check that can fail would be dropped. */
#include "ir/graph.h"
#include "support/calls.h"

static bool encloses_every_value(ir_op op, scan_dtype dtype, const interval *x)
{
    interval result = interval_of_op(op, dtype, op_table[op].gives_bool ? SCAN_BOOL : dtype, x);
    for (int64_t a = 0; a <= x[0].most - x[0].least; a++) {
        for (int64_t b = 0; b <= x[1].most - x[1].least; b++) {
            scalar operands[] = {{x[0].least + a}, {x[1].least + b}};
            if (!interval_is_within(interval_point(op_evaluate(op, dtype, operands).i), result))
                return false;
        }
    }
    return true;
}

static void expect_enclosed(scan_dtype dtype, int64_t least, int64_t most)
{
    const interval samples[] = {{least, least + 2}, {-9, -5}, {-2, 3}, {-1, -1}, {0, 0}, {0, 4}, {1, 3}, {5, 5},
                                {most - 2, most},   {6, 9}};
    for (ir_op op = 0; op < OP_COUNT; op++)
        for (int i = 0; op != OP_SELECT && op_accepts_dtype(op, dtype) && i < COUNT_OF(samples); i++)
            for (int j = 0; j < COUNT_OF(samples); j++)
                cr_assert(encloses_every_value(op, dtype, (interval[]){samples[i], samples[j]}),
                          "'%s' of samples %d, %d", op_table[op].spelling, i, j);
}

Test(interval, integer_operations_are_enclosed_even_when_they_wrap)
{
    expect_enclosed(SCAN_I32, INT32_MIN, INT32_MAX);
    expect_enclosed(SCAN_I64, INT64_MIN, INT64_MAX);
}

Test(interval, a_sum_is_known_only_if_no_order_of_its_terms_overflows)
{
    const interval terms[] = {{-3, 5}, {INT64_MAX - 9, INT64_MAX}};
    interval sum = interval_of_sum(7, 1, (int64_t[]){-2}, terms);
    cr_assert(sum.least == -3 && sum.most == 13);
    sum = interval_of_sum(-100, 2, (int64_t[]){1, 1}, terms);
    cr_assert(sum.least == INT64_MIN && sum.most == INT64_MAX);
}

/* Each bound is known to lie between itself and one of the other samples, which gives every form of the count. */
static void count_every_range(arena *memory, void *context)
{
    (void)context;
    const int64_t ends[] = {INT64_MIN, INT64_MIN + 1, -5, -1, 0, 3, INT64_MAX - 2, INT64_MAX};
    const int n = COUNT_OF(ends);
    for (int pick = 0; pick < n * n * n * n; pick++) {
        int64_t values[] = {ends[pick % n], ends[pick / n % n]},
                others[] = {ends[pick / n / n % n], ends[pick / n / n / n]};
        ir_graph *graph = ir_graph_new(memory, false);
        ir_node *bounds[2];
        scalar known[32];
        for (int end = 0; end < 2; end++) {
            bounds[end] = ir_add(graph, &(ir_node){.kind = IR_ARGUMENT, .dtype = SCAN_I64, .value.i = end});
            ir_narrow(bounds[end], interval_hull(interval_point(values[end]), interval_point(others[end])));
        }
        const ir_node *count = ir_extent(graph, bounds[0], bounds[1]);
        vec_each (node, graph->top->nodes)
            known[(*node)->id] = (*node)->kind == IR_ARGUMENT ? (scalar){values[(*node)->value.i]}
                                 : ir_is_pure(*node)          ? ir_evaluate(*node, known, false)
                                                              : (*node)->value;
        __int128 exact = (__int128)values[1] - values[0];
        cr_assert_eq(known[count->id].i,
                     exact < 0           ? 0
                     : exact > INT64_MAX ? INT64_MAX
                                         : (int64_t)exact,
                     "pick %d", pick);
        ir_graph_free(graph);
    }
}

Test(interval, the_count_of_a_range_never_wraps)
{
    cr_assert_eq(arena_guard(count_every_range, NULL), SCAN_OK);
}
