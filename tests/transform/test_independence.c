#include "support/calls.h"

#include <stdio.h>

Test(independence, only_a_map_along_the_size_is_independent_of_it)
{
    static const struct {
        bool expected;
        const char *outputs, *body;
    } cases[] = {
        {true, "y: f64[n]", "y = map i in n { reduce(add, 0.0) k in nz { x[i, k] * w[k] } }"},
        {true, "y: f64[nz, n]", "y = transpose(map i in n { scan k in nz with (s = 0.0) { s += x[i, k] } })"},
        {true, "x: f64[n, nz]", "x = fold step in 3 with (s = x) { s = s * s }"},
        {true, "y: f64[n]", "y = map i in n { w[at[i]] }"},
        {false, "y: f64[n]", "y = map i in n { x[at[i], 0] }"},
        {false, "y: f64[n]", "y = map i in n { x[0, 0] }"},
        {false, "y: f64[n]", "y = map i in n { w[i] }"},
        {false, "y: f64[n]", "y = map i in 1..n { x[i, 0] }"},
        {false, "y: f64[n]", "y = map i in n { x[(i + 1) % n, 0] }"},
        {false, "y: f64[n]", "y = map i in n { x[i, 0] / f64(n) }"},
        {false, "y: i64[n]", "y = map i in n { i }"},
        {false, "y: f64[n]", "y = scan i in n with (s = 0.0) { s += x[i, 0] }"},
        {false, "y: f64[n]", "y = map i in n { (map j in n { x[j, 0] * x[i, 0] })[i] }"},
        {false, "y: f64[n]", "y = x[:, 0]; y[0] = 1"},
        {false, "y: f64[n]", "y = w"},
        {false, "y: f64[n, n]", "y = map i in n, j in n { x[i, 0] * x[j, 0] }"},
        {false, "y: f64[n + 1]", "y = x[:, 0]"},
        {false, "y: f64[n], z: f64", "y, z = x[:, 0], w[0]"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char source[256];
        snprintf(source, sizeof source, "program p(x: f64[n, nz], w: f64[nz], at: i64[n]) -> (%s) { %s }",
                 cases[i].outputs, cases[i].body);
        scan_program *program = program_from_text(source);
        cr_expect_eq(scan_size_is_independent(program, "n"), cases[i].expected, "%s", source);
        cr_expect_not(scan_size_is_independent(program, "absent"));
        scan_program_free(program);
    }
}
