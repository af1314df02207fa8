/* scan_recognize. */
#include "base/text.h"
#include "outcomes.h"

#include <scanjit/recognize.h>
#include <stdio.h>
#include <string.h>

static void write_operand(text *out, const scan_program *program, const char *before, const scan_sum_operand *operand)
{
    if (!operand)
        return;
    text_printf(out, "%s%s", before, scan_argument_name(program, operand->argument));
    for (int i = 0; i < operand->rank; i++)
        text_printf(out, "%s%s%s", i ? "," : "[", operand->axes[i]->name, i + 1 == operand->rank ? "]" : "");
}

/* Expects the record, written as formulas, to be `expected`; or its reason to hold that. */
static void expect_read_as(subject source, const char *expected)
{
    scan_program *program = subject_parse(source);
    scan_sums *sums = NULL;
    EXPECT_OK(scan_recognize(program, &sums));
    text out = {.memory = arena_new(NULL)};
    for (size_t i = 0; i < sums->output_count; i++) {
        const scan_sum_output *sum = sums->outputs[i];
        write_operand(&out, program, i ? "; " : "", sum->result);
        text_printf(&out, " = %g", sum->initial);
        write_operand(&out, program, " + ", sum->addend);
        text_printf(&out, " + sum %s: %g", sums->reduce_axis->name, sum->scale);
        for (size_t factor = 0; factor < sum->factor_count; factor++)
            write_operand(&out, program, " ", sum->factors[factor]);
        write_operand(&out, program, " where ", sum->mask);
    }
    if (sums->reason) {
        cr_expect(!strstr(expected, " = ") && !sums->reduce_axis && !sums->operand_count, "%s", sums->reason);
        expect_phrase(sums->reason, expected);
    } else {
        cr_expect_str_eq(text_string(&out), expected, "it is read as %s", text_string(&out));
    }
    arena_free(out.memory);
    scan_sums_free(sums);
    scan_program_free(program);
}

static void expect_body_read_as(const char *outputs, const char *body, const char *expected)
{
    char source[1024];
    snprintf(source, sizeof source,
             "fn plus(a, b) { a + b }\n"
             "program p(a: f64[n, w], s: f64[w, w], x: f64[w], y: f64[n], c: f64, k: i64[w], keep: bool[w]) -> (%s) {\n"
             "%s\n}\n",
             outputs, body);
    expect_read_as((subject){.text = source}, expected);
}

Test(recognize, outputs_share_axes_and_operands)
{
    const subject contractions = {.case_file = "wide/contractions.scan"};
    expect_read_as(contractions,
                   "mv[i,r] = 0 + sum j: 1 m[r,j] v[i,j]; kept[i] = 0 + sum j: 1 v[i,j] v[i,j] where keep[j]");
    scan_program *program = subject_parse(contractions);
    scan_sums *sums = NULL;
    EXPECT_OK(scan_recognize(program, &sums));
    scan_program_free(program);
    cr_assert_eq(sums->operand_count, 3);
    cr_expect_eq(sums->outputs[0]->factors[1], sums->operands[1]);
    cr_expect_eq(sums->outputs[1]->factors[0], sums->operands[1]);
    cr_expect_eq(sums->outputs[1]->mask->dtype, SCAN_BOOL);
    cr_expect(sums->reduce_axis->argument == 0 && sums->reduce_axis->argument_axis == 1);
    cr_expect_str_eq(sums->reduce_axis->name, "j");
    const scan_sum_axis *rows = sums->outputs[0]->result->axes[1];
    cr_expect(rows == sums->operands[0]->axes[0] && rows->argument == 3 && rows->argument_axis == 1);
    scan_sums_free(sums);
}

Test(recognize, sums_are_read_however_they_are_written)
{
    static const char *const sums[][3] = {
        {"z: f64", "z = reduce(plus, 2.0) j in w { -x[j] * 3 * c }", "z = 2 + sum j: -3 x[j] c"},
        {"y: f64[n]", "y = map i in n { fold j in w backward with (t = y[i]) { t = t - a[i, j] * x[j] } }",
         "y[i] = 0 + y[i] + sum j: -1 a[i,j] x[j]"},
        {"z: i64", "z = reduce(add, 0) j in w { 5 * k[j] * k[j] }", "z = 0 + sum j: 5 k[j] k[j]"},
        {"z: f64", "z = reduce(add, 0.0) j in w { if keep[j] { x[j] } else { 0 } }",
         "z = 0 + sum j: 1 x[j] where keep[j]"},
        {"z: f64[w, w]", "z = transpose(map p in w, q in w { reduce(add, 0.0) j in w { s[p, j] * s[j, q] } })",
         "z[q,p] = 0 + sum j: 1 s[p,j] s[j,q]"},
        {"z: f64[n]", "t = a * c; z = map i in n { reduce(add, 0.0) e in t[i] * x { e } }",
         "z[i] = 0 + sum e: 1 a[i,e] c x[e]"},
        {"z: f64[w]", "z = reduce(add, map q in w { 0.0 }) i in n { a[i] * y[i] }", "z[q] = 0 + sum i: 1 a[i,q] y[i]"},
        {"u, v: f64", "u, v = fold j in w with (u = 0.0, v = 1.0) { u = x[j] + u; if keep[j] { v = v + s[j, j] } }",
         "u = 0 + sum j: 1 x[j]; v = 1 + sum j: 1 s[j,j] where keep[j]"},
    };
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        expect_body_read_as(sums[i][0], sums[i][1], sums[i][2]);
}

Test(recognize, anything_else_gets_a_reason)
{
    static const char *const others[][3] = {
        {"z: f64", "z = reduce(max, 0.0) j in w { x[j] }", "output 'z' comes from loop 'j', whose step does not add"},
        {"z: f64", "z = fold j in w with (t = 0.0) { t = x[j] - t }", "does not add one term"},
        {"z: i64", "z = fold j in w with (t = 0) { t = 2 * t + k[j] }", "does not add one term"},
        {"z: f64", "z = reduce(add, 0.0) j in w { exp(x[j]) }", "has the operation 'exp' in its terms"},
        {"z: f64", "z = fold j in w with (t = 1.0) { t = t + t * x[j] }", "has a state in its terms"},
        {"z: f64", "z = reduce(add, 0.0) i in n, j in w { a[i, j] }", "more than one loop"},
        {"z: f64", "z = reduce(add, 0.0) j in w { x[k[j]] }", "axis 0 of 'x' at an index that is not simply"},
        {"z: f64", "z = reduce(add, 0.0) j in w - 1 { x[j] }", "only a part of axis 0 of 'x'"},
        {"z: f64", "z = reduce(add, 0.0) j in 1..w { x[j] }", "does not run over a whole axis"},
        {"z: f64", "z = reduce(add, 0.0) j in w where x[j] > 0 { x[j] }", "masked by the operation '>'"},
        {"z: f64", "z = reduce(add, c * c) j in w { x[j] }", "starts from the operation '*'"},
        {"z: f64", "z = reduce(add, 0.0) j in w { c }", "reads no argument along loop 'j'"},
        {"z: f64", "z = 2 * reduce(add, 0.0) j in w { x[j] }", "not straight from a reduce or a fold"},
        {"z: i64", "z = reduce(add, 0) j in w { 9007199254740993 * k[j] }", "a double cannot hold"},
        {"z: f64[w]", "z = scan j in w with (t = 0.0) { t = t + x[j] }", "comes from the scan 'j'"},
        {"z: f64[n]", "z = map i in 1..n { reduce(add, 0.0) j in w { a[i, j] } }", "written only in part"},
        {"z: f64[w]", "z = fold i in n with (r = x) { r = reverse(r) + a[i] }", "does not add one term"},
        {"u, v: f64", "u = reduce(add, 0.0) j in w { x[j] }; v = reduce(add, 0.0) i in n { y[i] }",
         "output 'v' comes from loop 'i', whose range is not that of"},
    };
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        expect_body_read_as(others[i][0], others[i][1], others[i][2]);
    scan_sums *sums = (scan_sums *)others;
    cr_expect_eq(scan_recognize(NULL, &sums), SCAN_ERROR_USAGE);
    cr_expect_null(sums);
    scan_sums_free(NULL);
}

Test(recognize, it_leaves_the_generated_code_as_it_was)
{
    scan_program *program = subject_parse(matmul);
    scan_sums *sums = NULL;
    char *before = NULL, *after = NULL;
    EXPECT_OK(scan_emit(program, NULL, "lanes", &before));
    EXPECT_OK(scan_recognize(program, &sums));
    cr_expect_null(sums->reason, "%s", sums->reason);
    EXPECT_OK(scan_emit(program, NULL, "lanes", &after));
    cr_expect_str_eq(before, after);
    scan_text_free(after);
    scan_text_free(before);
    scan_sums_free(sums);
    scan_program_free(program);
}

/* Built applications depend on these. New fields go at the end. */
Test(recognize, the_records_fields_keep_their_places)
{
    static const size_t places[][2] = {
        {offsetof(scan_sum_axis, argument), 8},   {offsetof(scan_sum_axis, argument_axis), 16},
        {offsetof(scan_sum_operand, dtype), 8},   {offsetof(scan_sum_operand, rank), 12},
        {offsetof(scan_sum_operand, axes), 16},   {offsetof(scan_sum_output, initial), 8},
        {offsetof(scan_sum_output, addend), 16},  {offsetof(scan_sum_output, mask), 24},
        {offsetof(scan_sum_output, scale), 32},   {offsetof(scan_sum_output, factor_count), 40},
        {offsetof(scan_sum_output, factors), 48}, {offsetof(scan_sums, reduce_axis), 8},
        {offsetof(scan_sums, operand_count), 16}, {offsetof(scan_sums, operands), 24},
        {offsetof(scan_sums, output_count), 32},  {offsetof(scan_sums, outputs), 40},
    };
    for (size_t i = 0; i < sizeof places / sizeof *places; i++)
        cr_expect_eq(places[i][0], places[i][1], "field %zu has moved", i);
}
