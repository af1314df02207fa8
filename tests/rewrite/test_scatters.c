/* scatterPar, and the gathers and tables that go with it. */
#include "outcomes.h"

#include <stdio.h>
#include <string.h>

/* A program on x: f64[n], key: i32[n], w: f64[m] and c: i64[m]. It lasts until the next call. */
static subject scattering(const char *output, const char *body)
{
    static char text[1024];
    snprintf(text, sizeof text,
             "fn damped(a, b) { 0.5 * a + b }\n"
             "fn quotient(a, b) { b // a }\n"
             "program p(x: f64[n], key: i32[n], w: f64[m], c: i64[m]) -> (%s) {\n%s\n}\n",
             output, body);
    return (subject){text, NULL, "n=1500 m=11"};
}

static const char *const scatters[][2] = {
    {"w: f64[m]", "w = scatter(w, add) i in n { i64(key[i]) * 7919 % m, x[i] }"},
    {"w: f64[m]", "w = scatter(w) i in 1..n where x[i] > 0 { i * m // n, x[i] }"},
    {"w: f64[m]", "w = scatter(w, damped) i in n, j in 2 { (i + j * i64(key[i])) % m, x[i] }"},
    {"y: i64[m]", "y = scatter(map b in 2..m { b }, max) i in n { 2 + i64(key[i]) % (m - 2), i64(x[i] * 100) }"},
    {"c: i64[m]", "c = scatter(c, add) i in n where x[i] < 3 { i64(key[i]) % m, i }"},
    {"w: f64[m]", "w = scatter(w, add) i in 2..n where x[i] > 0 { i64(key[i]) % m, log(x[i]) + x[i - 2] }"},
};

Test(scatters, parts_keep_the_order_of_each_elements_values)
{
    for (size_t i = 0; i < sizeof scatters / sizeof *scatters; i++) {
        subject program = scattering(scatters[i][0], scatters[i][1]);
        expect_phrase(explained(program, "scatterPar(3)", "loops"), "fold i_part in 0..3: parallel");
        EXPECT_SAME(.text = program.text, .sizes = program.sizes, .strategy = "scatterPar(3)", .mix_layouts = true);
    }
    subject first = scattering(scatters[0][0], scatters[0][1]);
    EXPECT_SAME(.text = first.text, .sizes = "n=0 m=0", .strategy = "scatterPar(3)");
    EXPECT_SAME(.text = first.text, .sizes = "n=5 m=2", .strategy = "scatterPar(7)");
}

/* The interpreter copies the destination for each value, so long scatters are compared with `id`. */
static void expect_like_sequential(const char *text, int64_t values, int64_t elements, double low, double high)
{
    scan_program *program = subject_parse((subject){.text = text});
    scan_dtype dtype = scan_argument_dtype(program, 0);
    guarded_array *x = guarded_new(dtype, 1, &values, (test_layout){0}), *outputs[4],
                  *key = guarded_new(SCAN_I32, 1, &values, (test_layout){0});
    array_fill(&x->view, 1, -9, 9);
    array_fill(&key->view, 2, low, high);
    char messages[4][400];
    for (int threads = 0; threads < 4; threads++) {
        scan_options *options = options_forcing(threads ? "auto" : "id");
        scan_kernel *kernel = NULL;
        EXPECT_OK(scan_options_set_threads(options, threads));
        EXPECT_OK(scan_jit_compile(program, options, &kernel));
        outputs[threads] = guarded_new(dtype, 1, &elements, (test_layout){0});
        array_fill(&outputs[threads]->view, 3, -9, 9);
        scan_status status = scan_kernel_run(kernel, (scan_array[]){x->view, key->view, outputs[threads]->view}, 3);
        cr_expect_eq(status, high > (double)elements ? SCAN_ERROR_RUN : SCAN_OK);
        snprintf(messages[threads], sizeof *messages, "%s", status ? scan_last_error() : "");
        cr_expect_str_eq(messages[threads], messages[0]);
        cr_expect(status || array_difference(&outputs[0]->view, &outputs[threads]->view) < 0, "%d threads", threads);
        scan_kernel_free(kernel);
        scan_options_free(options);
    }
    for (int i = 0; i < 4; i++)
        guarded_free(outputs[i]);
    guarded_free(key);
    guarded_free(x);
    scan_program_free(program);
}

#define SCATTER(type, head, key, value)                                                                                \
    "program p(x: " type "[n], key: i32[n], w: " type "[m]) -> (w: " type "[m]) { w = scatter(" head ") i in n { " key \
    ", " value " } }"

static const char pairs[] = "program p(x: f64[n], key: i32[n], w: f64[m]) -> (w: f64[m]) {\n"
                            "  w = scatter(w, add) i in n, j in 2 { i64(key[i]) + j, exp(x[i]) }\n"
                            "}\n";

Test(scatters, auto_gives_the_sequential_bits_at_any_thread_count)
{
    enum { VALUES = 400001, LARGE = 4200000 };
    expect_like_sequential(SCATTER("f64", "w, add", "key[i] // 16 * 16", "x[i]"), VALUES, LARGE, 0, LARGE);
    expect_like_sequential(SCATTER("f64", "w", "10 * i + i64(key[i])", "x[i]"), VALUES, LARGE, 0, 5000);
    expect_like_sequential(SCATTER("f32", "w, add", "key[i]", "exp(x[i])"), VALUES, 5000, 0, 5000);
    expect_like_sequential(pairs, VALUES, 5000, 0, 4999);
    expect_like_sequential(SCATTER("i64", "w, add", "key[i]", "x[i]"), VALUES, 100, 0, 100);
}

Test(scatters, the_first_bad_key_is_reported_at_any_thread_count)
{
    expect_like_sequential(SCATTER("f32", "w, add", "key[i]", "exp(x[i])"), 400001, 20000, 0, 20001);
    expect_like_sequential(pairs, 400001, 20000, 0, 20001);
    expect_like_sequential(SCATTER("i64", "w, add", "key[i]", "x[i]"), 400001, 300, 0, 300 + 1.01);
}

Test(scatters, auto_picks_copies_for_exact_operators_and_lanes_for_costly_values)
{
    expect_phrase(explained(scattering(scatters[4][0], scatters[4][1]), "auto", "loops"), "i_block");
    expect_phrase(explained(scattering(scatters[5][0], scatters[5][1]), "auto", "loops"),
                  "map i_value in 2..n: parallel, vectors of");
    subject cheapest = scattering("w: f64[m]", "w = scatter(w, add) i in n { i64(key[i]) % m, exp2(x[i]) }");
    expect_phrase(explained(cheapest, "auto", "loops"), "map i_value in 0..n: parallel, vectors of");
    subject floats = scattering(scatters[0][0], scatters[0][1]);
    expect_steps(floats, "auto", "scatterPar @ loop(i)");
    cr_expect_null(strstr(explained(floats, "auto", "loops"), "i_block"));
    cr_expect_null(strstr(explained(floats, "auto", "temporaries"), " m elements"), "the destination is copied");
}

Test(scatters, what_cannot_be_shared_is_refused)
{
    expect_declined(scattering("c: i64[m]", "c = scatter(c, quotient) i in n { key[i], i }"), "scatterPar",
                    "its operator can fail");
    expect_declined(scattering(scatters[0][0], scatters[0][1]), "unroll(2); scatterPar", "already decided");
    expect_declined(scattering(scatters[0][0], scatters[0][1]), "scatterPar(5000)", "at most 1024 parts");
    expect_declined(grid, "scatterPar", "it is a map, not a scatter");
    scan_program *program = NULL;
    cr_expect_eq(scan_program_parse_file(CASES_DIR "/wide/vector_payload.scan", &program), SCAN_ERROR_TYPE);
    expect_phrase(scan_last_error(), "must be a scalar: two lanes with one key could tear a vector");
}

Test(scatters, gathers_from_tables_and_flat_edges_run_in_lanes_and_threads)
{
    const subject edges = {"program edges(e: i32[n], flat: f64[length], table: f64[4]) -> (y: f64[n], out: f64[m]) {\n"
                           "  rows = split(flat, 3)\n"
                           "  y = map i in n { rows[abs(e[i]), i % 3] * table[abs(e[i]) % 4] }\n"
                           "  out = map j in m { flat[j * 7 % length] + [0.5, 1.5, 2.5][j % 3] }\n"
                           "}\n",
                           NULL, "n=100003 length=15 m=70001"};
    const char *loops = explained(edges, "auto(lanes)", "loops");
    expect_phrase(loops, "map i in 0..n: parallel, vectors of");
    expect_phrase(loops, "map j in 0..m: parallel, vectors of");
    EXPECT_SAME(.text = edges.text, .sizes = edges.sizes, .strategy = "auto(lanes)", .threads = 2);
    EXPECT_SAME(.text = edges.text, .sizes = "n=99 length=6 m=7", .strategy = "auto(lanes)",
                .expected = SCAN_ERROR_RUN);
}
