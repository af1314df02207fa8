/* The builder keeps its first error, and no sequence of calls crashes it. */
#include "support/calls.h"

#include <stdio.h>

typedef struct sketch {
    scan_builder *b;
    scan_value n, x, y;
} sketch;

static sketch begin_sketch(void)
{
    sketch s = {.b = scan_builder_new("sketch")};
    s.n = scan_size(s.b, "n");
    s.x = scan_input(s.b, "x", SCAN_F64, SCAN_LIST(s.n));
    s.y = scan_output(s.b, "y", SCAN_F64, SCAN_LIST(s.n));
    return s;
}

static void expect_failure(scan_builder *b, scan_status status, const char *call, const char *cause)
{
    scan_program *program = NULL;
    cr_assert_eq(scan_builder_finish(b, &program), status, "%s", scan_last_error());
    cr_assert_null(program);
    EXPECT_PHRASE(scan_last_error(), call);
    EXPECT_PHRASE(scan_last_error(), cause);
}

Test(builder_errors, the_first_is_kept_and_names_its_call)
{
    sketch s = begin_sketch();
    cr_assert_null((scan_mul)(s.x, s.n));
    cr_assert_null(scan_int(s.b, 1));
    scan_else(s.b);
    scan_bind(s.y, scan_end(s.b));
    expect_failure(s.b, SCAN_ERROR_TYPE, "scan_mul (builder call 4 of 'sketch')", "mixes f64 and i64");
}

static scan_value doubled(scan_value x)
{
    return scan_add(x, x);
}

Test(builder_errors, a_message_names_the_callers_file_and_line)
{
    char place[256];
    sketch s = begin_sketch();
    snprintf(place, sizeof place, "%s:%d: scan_mul: ", __FILE__, __LINE__ + 1);
    scan_mul(doubled(s.x), s.n);
    expect_failure(s.b, SCAN_ERROR_TYPE, place, "mixes f64 and i64");

    s = begin_sketch();
    snprintf(place, sizeof place, "%s:%d: index", __FILE__, __LINE__ + 1);
    scan_bind(s.y, scan_add(s.x, SCAN_AT(s.x, s.n)));
    test_call call = call_new(program_from_builder(s.b), "n=3", (test_layout){0});
    expect_call_refused(&call, place);
    call_free(&call);
}

Test(builder_errors, functions_and_break_must_fit)
{
    sketch s = begin_sketch();
    scan_call(s.b, "argmx", SCAN_LIST(s.x));
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_call", "did you mean 'argmax'?");
    s = begin_sketch();
    scan_fold(s.b, "k", scan_upto(s.n), SCAN_FORWARD);
    scan_body(s.b);
    scan_break(s.b, scan_bool(s.b, true));
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_break", "a loop from scan_for");
}

Test(builder_errors, scopes_must_balance)
{
    sketch s = begin_sketch();
    scan_end(s.b);
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_end", "no loop or branch is open");
    s = begin_sketch();
    scan_map(s.b, "i", scan_upto(s.n));
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_map", "it has no scan_end");
    s = begin_sketch();
    scan_value i = scan_map(s.b, "i", scan_upto(s.n));
    scan_yield(s.b, i);
    scan_end(s.b);
    SCAN_AT(s.x, i);
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_index", "used outside the loop or branch");
}

Test(builder_errors, values_must_be_usable)
{
    sketch s = begin_sketch(), other = begin_sketch();
    scan_add(s.x, other.x);
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_add", "operand 2 belongs to another builder");
    scan_add(other.x, NULL);
    expect_failure(other.b, SCAN_ERROR_USAGE, "scan_add", "operand 2 is NULL");
    s = begin_sketch();
    scan_reverse(s.y);
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_reverse", "an output cannot be read");
    expect_failure(begin_sketch().b, SCAN_ERROR_TYPE, __FILE__, "output 'y' is never bound");
}

Test(builder_errors, a_pattern_names_itself_and_not_its_inner_calls)
{
    sketch s = begin_sketch();
    scan_reduce_array(NULL, SCAN_OP_SUB, scan_int(s.b, 0), s.x);
    expect_failure(s.b, SCAN_ERROR_USAGE, ": scan_reduce_array: ", "must be add, mul, min or max");
    s = begin_sketch();
    scan_apply_operator(&(scan_operator){.axis = 1}, SCAN_LIST(s.x));
    expect_failure(s.b, SCAN_ERROR_USAGE, "scan_apply_operator", "axis");
}

Test(builder_errors, a_null_builder_is_accepted_to_the_end)
{
    cr_assert_null(scan_map(NULL, "i", scan_upto(scan_size(NULL, "n"))));
    scan_yield(NULL, NULL);
    scan_bind(NULL, scan_end(NULL));
    expect_failure(NULL, SCAN_ERROR_MEMORY, "builder", "out of memory");
    expect_failure(scan_builder_new(NULL), SCAN_ERROR_USAGE, "scan_builder_new", "needs a name");
}

enum { MOST_CALLS = 40, KINDS_OF_CALL = 44, FIRST_VALUE_CALL = 22 };

/* A sequence of calls, each of which is a seed. */
typedef struct muddle {
    sketch s;
    scan_value values[MOST_CALLS + 8];
    int count;
    uint64_t seed;
} muddle;

static int roll(muddle *m, int sides)
{
    m->seed = m->seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((m->seed >> 33) % (uint64_t)sides);
}

static scan_value any_value(muddle *m)
{
    return m->values[roll(m, 2) ? roll(m, m->count) : m->count - 1 - roll(m, 3)];
}

static scan_value call_on_scopes(muddle *m, int kind, scan_value u, scan_value v)
{
    scan_builder *b = m->s.b;
    scan_range range = {m->values[0], u};
    switch (kind) {
    case 0: return scan_map(b, NULL, range);
    case 1: return scan_also(b, "j", range);
    case 2: return scan_scan(b, NULL, range, (scan_direction)roll(m, 2));
    case 3: return scan_fold(b, "k", range, SCAN_FORWARD);
    case 4: return scan_reduce(b, NULL, range, v);
    case 5: return scan_scatter(b, NULL, range, v);
    case 6: return scan_state(b, NULL, u);
    case 7: scan_prologue(b); break;
    case 8: scan_body(b); break;
    case 9: scan_epilogue(b); break;
    case 10: scan_while(b, NULL); break;
    case 11: scan_next(u, v); break;
    case 12: scan_key(b, u); break;
    case 13: scan_where(b, u); break;
    case 14: scan_combine(b, (scan_op)roll(m, 3), u); break;
    case 15: scan_combine_by(b, u, &u, &v); return u;
    case 16: scan_if(b, u); break;
    case 17: scan_else(b); break;
    case 18: scan_yield(b, u); break;
    case 19: scan_bind(m->s.y, u); break;
    default: return scan_end(b);
    }
    return NULL;
}

static scan_value call_on_values(muddle *m, int kind, scan_value *x)
{
    int small = roll(m, 4) - 1;
    switch (kind - FIRST_VALUE_CALL) {
    case 0: return scan_final(x[0]);
    case 1: return scan_result(x[0], small);
    case 2: return scan_cast(x[0], (scan_dtype)roll(m, SCAN_F64 + 1));
    case 3: return scan_stack(small, x);
    case 4: return scan_index(x[0], small, x + 1);
    case 5: return scan_slice(x[0], small, x[1], x[2], NULL);
    case 6: return scan_update(x[0], small, x + 1, x[2]);
    case 7: return scan_len(x[0]);
    case 8: return scan_transpose(x[0], small, (int[]){1, 0});
    case 9: return scan_reverse(x[0]);
    case 10: return scan_concat(x[0], x[1]);
    case 11: return scan_join(x[0]);
    case 12: return scan_split(x[0], x[1]);
    case 13: return scan_slide(x[0], x[1]);
    case 14: return scan_shift(x[0], small, roll(m, 5) - 2);
    case 15: return scan_broadcast(x[0], small, scan_between(x[1], x[2]));
    case 16: return scan_reduce_array(NULL, SCAN_OP_ADD, x[0], x[1]);
    case 17: return scan_named(x[0], "named");
    default: return scan_apply((scan_op)roll(m, SCAN_OP_SQRT + 1), small + 1, x);
    }
}

static scan_builder *replay(const uint64_t *seeds, int count)
{
    muddle m = {.s = begin_sketch()};
    scan_value first[] = {scan_int(m.s.b, 0), NULL, m.s.y, scan_bool(m.s.b, true), scan_float(m.s.b, 2), m.s.n, m.s.x};
    for (; m.count < COUNT_OF(first); m.count++)
        m.values[m.count] = first[m.count];
    scan_bind(m.s.y, m.s.x);
    for (int call = 0; call < count; call++) {
        m.seed = seeds[call];
        int kind = roll(&m, KINDS_OF_CALL);
        scan_value x[3];
        for (int i = 0; i < 3; i++)
            x[i] = any_value(&m);
        scan_value made = kind < FIRST_VALUE_CALL ? call_on_scopes(&m, kind, x[0], x[1]) : call_on_values(&m, kind, x);
        if (made)
            m.values[m.count++] = made;
    }
    return m.s.b;
}

/* A call that fails is replaced by another, so that mistakes are also made deep inside programs. */
Test(builder_errors, random_calls_end_in_a_program_or_a_plain_error)
{
    int programs = 0;
    uint64_t seeds[MOST_CALLS], next_seed = 0;
    for (int trial = 0; trial < 150; trial++) {
        for (int count = 0, tries = 0; count < MOST_CALLS && tries < 10 * MOST_CALLS; tries++) {
            seeds[count] = ++next_seed * 0x9E3779B97F4A7C15U;
            scan_builder *b = replay(seeds, count + 1);
            count += scan_builder_status(b) == SCAN_OK;
            scan_program *program = NULL;
            scan_status status = scan_builder_finish(b, &program);
            if (status != SCAN_OK && status != SCAN_ERROR_USAGE && status != SCAN_ERROR_TYPE)
                cr_assert_fail("trial %d: %s", trial, scan_last_error());
            programs += program != NULL;
            scan_program_free(program);
        }
    }
    cr_assert_gt(programs, 100);
}
