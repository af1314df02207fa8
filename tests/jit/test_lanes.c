/* Code in lanes: counts that are no power of two, searches and conversions. */
#include "driver/options.h"
#include "support/calls.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static const char *const types[] = {"f64", "f32", "i64", "i32", "bool"};
static const char *const targets[] = {"host", "x86-64", "avx2", "avx512"};

/* With columns fastest, y and z are contiguous or streamed, and a[i, at] is a gather. With levels fastest they are
 * scatters or transfers. */
static const char *accesses_of(const char *type)
{
    static char source[512];
    snprintf(source, sizeof source,
             "program accesses(a: %s[n, nz], p: i32[n, nz]) -> (y, z: %s[n, nz]) {\n"
             "  y, z = map i in n { scan k in nz with (s = a[i, 0]) {\n"
             "    if p[i, k] > 0 { s = a[(i + k * k * i) %% n, p[i, k] %% i32(nz)] }\n"
             "    yield s, a[i, k] } } }",
             type, type);
    return source;
}

static const char *lanes_strategy(int lanes, const char *more)
{
    static char strategy[128];
    int width = lanes & -lanes;
    snprintf(strategy, sizeof strategy, "(vectorize(%d); interleave(%d); %s) @ loop(i)", width, lanes / width, more);
    return strategy;
}

/* Each count takes one type, target and way to reach memory. SCAN_TEST_ALL_LANES takes them all, which needs minutes.
 */
Test(lanes, every_count_gives_the_interpreters_answer)
{
    enum { WAYS = 3, CHOICES = WAYS * COUNT_OF(types) * COUNT_OF(targets) };
    for (int lanes = 2; lanes <= 64; lanes++) {
        for (int choice = 0; choice < CHOICES; choice++) {
            int way = choice % WAYS;
            const char *type = types[choice % COUNT_OF(types)], *machine = targets[choice / WAYS / COUNT_OF(types)];
            bool runs = target_named(machine)->runs_here;
            if (getenv("SCAN_TEST_ALL_LANES") ? runs : choice == 7 * lanes % CHOICES)
                EXPECT_SAME(.text = accesses_of(type), .sizes = "n=149 nz=9", .target = runs ? machine : NULL,
                            .strategy = lanes_strategy(lanes, way == 2 ? "try(stage); stream" : "stream"),
                            .layout = {.order = way ? ORDER_C : ORDER_FORTRAN});
        }
    }
}

static char *emitted_in_lanes(const char *type, int lanes, const char *stage, scan_order order, const char *machine)
{
    scan_program *program = program_from_text(accesses_of(type));
    char *code = program_emitted(program, stage, order, lanes_strategy(lanes, order ? "stream" : "id"), machine);
    scan_program_free(program);
    return code;
}

Test(lanes, llvm_gets_only_powers_of_two_as_gathers_and_as_streaming_boundaries)
{
    int gathers = 0, streams = 0;
    for (int lanes = 2; lanes <= 64; lanes++) {
        for (scan_order order = SCAN_ORDER_C; order <= SCAN_ORDER_FORTRAN; order++) {
            char *code = emitted_in_lanes(types[lanes % COUNT_OF(types)], lanes, "llvm", order, "avx512"), *rest;
            for (char *line = strtok_r(code, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
                const char *at = strstr(line, "masked.gather.v") ?: strstr(line, "masked.scatter.v");
                if (at) {
                    gathers++;
                    cr_assert_eq(__builtin_popcountl(strtoul(strchr(at, 'v') + 1, NULL, 10)), 1, "%s", line);
                } else if (strstr(line, "!nontemporal")) {
                    streams++;
                    size_t bytes = (size_t)lanes * (size_t[]){8, 4, 8, 4, 1}[lanes % COUNT_OF(types)];
                    cr_assert(bytes % 64 == 0 || bytes == 32 || bytes == 16, "%s", line);
                }
            }
            scan_text_free(code);
        }
    }
    cr_assert(gathers > 63 && streams > 0);
}

/* A gather is illegal if its offsets and its destination are one register, as in `vgatherqpd (%rax,%zmm0,8), %zmm0`. */
Test(lanes, no_gather_overwrites_its_offsets)
{
    scan_program *program = program_from_case("semantics/gather_of_24_lanes.scan");
    for (int lanes = 12; lanes < 64; lanes *= 2) {
        char *code = program_emitted(program, "asm", SCAN_ORDER_C, lanes_strategy(lanes, "id"), "avx512");
        int gathers = 0;
        for (const char *at = code; (at = strstr(at, "gatherq")); at++, gathers++) {
            const char *offsets = strstr(at, "mm"), *destination = strstr(offsets + 1, "mm");
            cr_assert_neq(strtol(offsets + 2, NULL, 10), strtol(destination + 2, NULL, 10), "%.60s", at);
        }
        cr_assert_gt(gathers, 0);
        scan_text_free(code);
    }
    scan_program_free(program);
}

/* The searches start at levels that differ by column. */
Test(lanes, searches_by_levels_are_aligned_and_gather_nothing)
{
    static const char *const searches[] = {
        "while k < nz - 1 and a[i, k] < 2 with (k = i64(p[i]) % nz) { k = k + 1 }",
        "while k > 0 and a[i, k] > -2 with (k = p[i] % i32(nz)) { k = k - 1 }",
        "fold k in i64(p[i]) % nz..nz with (s = 0.0) { s = 0.5 * s + a[i, k] }",
        "fold k in 0..i64(p[i]) % nz backward with (s = 0.0) { s = 0.5 * s + a[i, k] }"};
    for (int i = 0; i < COUNT_OF(searches); i++) {
        char text[256];
        snprintf(text, sizeof text, "program p(a: f64[n, nz], p: i32[n]) -> (y: f64[n]) { y = map i in n { f64(%s) } }",
                 searches[i]);
        scan_program *program = program_from_text(text);
        char *code = program_emitted(program, "llvm", SCAN_ORDER_FORTRAN, "vectorize(8)", "avx512");
        cr_expect_null(strstr(code, "gather"), "%s", searches[i]);
        scan_text_free(code);
        scan_program_free(program);
        for (int order = ORDER_C; order <= ORDER_FORTRAN; order++)
            EXPECT_SAME(.text = text, .sizes = "n=149 nz=7", .strategy = "vectorize(4); interleave(2)",
                        .layout.order = order);
    }
}

static void fill_with_edges(const char *name, const scan_array *array)
{
    static const double edges[] = {0, 0x1p24, 0x1p31, 0x1p32, 0x1p52, 0x1p53, 0x1p62, 0x1p63, INFINITY, NAN};
    for (int64_t i = 0; i < array->shape[0]; i++) {
        int64_t step = i % 8 - 4, sign = i / 8 % 2 ? -1 : 1, edge = i / 16;
        double x = edges[edge] + (double)step * fmax(0.5, edges[edge] * 0x1p-53);
        if (strcmp(name, "x") == 0)
            ((double *)array->data)[i] = (double)sign * x;
        if (strcmp(name, "k") == 0)
            ((uint64_t *)array->data)[i] = (uint64_t)sign * ((edge < 8 ? (uint64_t)edges[edge] : 0) + (uint64_t)step);
    }
}

Test(lanes, conversions_agree_at_the_ends_of_each_type)
{
    const char *text = "program p(x: f64[n], k: i64[n]) -> (a, b: i64[n], e, f: i32[n], g: f64[n]) {\n"
                       "  a, b, e, f, g = map i in n {\n"
                       "    i64(x[i]), i64(f32(x[i])), i32(x[i]), i32(f32(x[i])), f64(k[i]) } }\n";
    for (int i = 0; i < COUNT_OF(targets); i++)
        for (int lanes = 1; lanes <= 4 && target_named(targets[i])->runs_here; lanes += 3)
            EXPECT_SAME(.text = text, .sizes = "n=160", .target = targets[i],
                        .strategy = lanes > 1 ? "vectorize(4)" : "id", .adjust = fill_with_edges);
}
