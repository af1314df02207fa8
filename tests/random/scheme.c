/* scanjit-scheme: prints large programs, for measuring how compile time and memory grow. */
#include "dice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With the time step, these make 60 arguments. */
enum { CARRIED = 28, INPUT_FIELDS = 41, OUTPUT_FIELDS = 14, SURFACE_OUTPUTS = 4 };
enum { PROCESSES = 192, PROCESSES_IN_A_GROUP = 12 };

static void print_names(const char *stem, int count)
{
    for (int i = 0; i < count; i++)
        printf("%s%s%d", i ? ", " : "", stem, i);
}

/* Ten lines that move an amount from one carried value to another, as a microphysical process does. Every value stays
 * finite for inputs between 0 and 1. */
static void print_process(dice *rolls, int number)
{
    int from = dice_below(rolls, CARRIED), to = (from + dice_between(rolls, 1, CARRIED - 1)) % CARRIED;
    int driver = dice_below(rolls, INPUT_FIELDS), threshold = dice_below(rolls, INPUT_FIELDS);
    printf("      excess = f%d[i, k] - 0.%d * f%d[i, k] + 0.01 * q%d\n", driver, dice_between(rolls, 1, 9), threshold,
           to);
    printf("      rate = 0.0\n");
    printf("      if excess > 0.0 and q%d > 1e-12 {\n", from);
    if (number % 8 == 0)
        printf("        speed = 0.%d * pow(q%d, 0.875)\n", dice_between(rolls, 1, 9), from);
    else if (number % 8 == 4)
        printf("        speed = exp(-excess / (1.0 + q%d))\n", from);
    else
        printf("        speed = 0.%d * q%d + 0.001 * heat\n", dice_between(rolls, 1, 9), from);
    printf("        rate = limited(speed * excess / (1.0 + excess), q%d, dt)\n", from);
    printf("      }\n");
    printf("      q%d = q%d - dt * rate\n", from, from);
    printf("      q%d = q%d + dt * rate\n", to, to);
    printf("      heat = 0.5 * heat + rate\n");
    printf("      d%d = d%d + rate\n", number % OUTPUT_FIELDS, number % OUTPUT_FIELDS);
}

static void print_level(int factor)
{
    dice rolls = {.state = 1};
    printf("      heat = 0.0\n");
    for (int i = 0; i < OUTPUT_FIELDS; i++)
        printf("      d%d = 0.0\n", i);
    for (int i = 0; i < CARRIED; i++)
        printf("      q%d = 0.9 * q%d + 0.1 * f%d[i, k]\n", i, i, i);
    for (int process = 0; process < PROCESSES * factor; process++) {
        if (process % PROCESSES_IN_A_GROUP == 0)
            printf("      heat = min(heat, 1.0)\n");
        print_process(&rolls, process);
    }
    printf("      yield ");
    print_names("d", OUTPUT_FIELDS);
    printf("\n");
}

static void print_physics(int factor)
{
    printf("fn limited(rate, available, dt) { min(max(rate, 0.0), available / dt) }\n\nprogram physics(");
    print_names("f", INPUT_FIELDS);
    printf(": f64[n, nz], dt: f64)\n    -> (");
    print_names("tendency", OUTPUT_FIELDS);
    printf(": f64[n, nz], ");
    print_names("surface", SURFACE_OUTPUTS);
    printf(": f64[n]) {\n  ");
    print_names("tendency", OUTPUT_FIELDS);
    printf(",\n  ");
    print_names("surface", SURFACE_OUTPUTS);
    printf(" = map i in n {\n    scan k in nz backward with (");
    for (int i = 0; i < CARRIED; i++)
        printf("%sq%d = 0.0", i ? ", " : "", i);
    printf(") {\n");
    print_level(factor);
    printf("    } final (");
    for (int i = 0; i < CARRIED; i++)
        printf("%sq%d", !i ? "" : i % (CARRIED / SURFACE_OUTPUTS) ? " + " : ", ", i);
    printf(")\n  }\n}\n");
}

static void print_stencils(int count)
{
    printf("program stencils(t0: f64[n, nz]) -> (t%d: f64[n, nz]) {\n", count);
    for (int i = 1; i <= count; i++)
        printf("  t%d = map i in %d..n - %d, k in nz { 0.25 * (t%d[i - 1, k] + t%d[i + 1, k]) + 0.5 * t%d[i, k] }\n", i,
               i, i, i - 1, i - 1, i - 1);
    printf("}\n");
}

static void print_table(int entries)
{
    printf("const TABLE = [");
    for (int i = 0; i < entries; i++)
        printf("%d.5, ", i * 7919 % 10007);
    printf("]\nprogram table(t: f64[n, nz]) -> (y: f64[n, nz]) {\n"
           "  y = map i in n, k in nz { TABLE[min(max(i64(t[i, k]), 0), %d)] * t[i, k] }\n}\n",
           entries - 1);
}

/* Each reaction moves mass between three of a third as many species, as generated mechanisms do. */
static void print_chemistry(int reactions)
{
    dice rolls = {.state = 1};
    int species = reactions / 3 + 3;
    printf("program chemistry(c: f64[n, %d], rate: f64[n, %d]) -> (y: f64[n, %d]) {\n  y = map i in n {\n"
           "    d = map s in %d { 0.0 }\n",
           species, reactions, species, species);
    for (int i = 0; i < reactions; i++) {
        int a = dice_below(&rolls, species), b = dice_below(&rolls, species), made = dice_below(&rolls, species);
        printf("    r = rate[i, %d] * c[i, %d] * c[i, %d]\n", i, a, b);
        printf("    d[%d] = d[%d] - r; d[%d] = d[%d] - r; d[%d] = d[%d] + r\n", a, a, b, b, made, made);
    }
    printf("    d\n  }\n}\n");
}

/* Each statement has its own number between `before` and `after`. */
static void print_sum(const char *before, const char *after, int count)
{
    printf("program sums(t, w: f64[n, nz]) -> (y: f64[n]) {\n  y = map i in n {\n    total = 0.0\n");
    for (int i = 0; i < count; i++)
        printf("    %s%d.5%s\n", before, i, after);
    printf("    total\n  }\n}\n");
}

static void print_reductions(int count)
{
    printf("program reductions(t, w: f64[n, nz]) -> (");
    print_names("y", count);
    printf(": f64[n]) {\n  ");
    print_names("y", count);
    printf(" = map i in n {\n");
    for (int i = 0; i < count; i++)
        printf("    r%d = reduce(add, 0.0) k in nz { max(t[i, k] - %d.5, 0.0) * w[i, k] }\n", i, i);
    print_names("r", count);
    printf("\n  }\n}\n");
}

static void print_scans(int count)
{
    print_sum("u = scan k in nz with (s = total) { s = s * w[i, k] + ",
              " }\n    total = fold k in nz backward with (s = 0.0) { s = s * t[i, k] + u[k] }", count);
}

static void print_branches(int count)
{
    print_sum("if total < t[i, 0] * ", " { total = total + exp(w[i, 0] - total) }", count);
}

static void print_concats(int count)
{
    printf("program concats(x: f64[n, nz]) -> (y: f64[n, nz + %d]) {\n  y = map i in n {\n    t = x[i]\n", 2 * count);
    for (int i = 0; i < count; i++)
        printf("    t = concat(concat(t[:1], t), t[len(t) - 1:])\n");
    printf("    t\n  }\n}\n");
}

static void print_arguments(int count)
{
    printf("program arguments(");
    print_names("x", count);
    printf(": f64[n, nz]) -> (");
    print_names("y", count);
    printf(": f64[n, nz]) {\n");
    for (int i = 0; i < count; i++)
        printf("  y%d = map i in n { scan k in nz with (s = 0.0) { s = 0.5 * s + x%d[i, k] } }\n", i, i);
    printf("}\n");
}

static const struct {
    const char *name, *meaning;
    void (*print)(int count);
} families[] = {
    {"physics", "a scheme with 28 carried values, 60 arguments and COUNT x 2,000 lines", print_physics},
    {"stencils", "a chain of three-point stencils", print_stencils},
    {"table", "a look-up in a constant table of COUNT entries", print_table},
    {"chemistry", "reactions, written as updates of single elements", print_chemistry},
    {"reductions", "sums over one column", print_reductions},
    {"scans", "pairs of sweeps down and up one column", print_scans},
    {"branches", "a chain of branches", print_branches},
    {"concats", "a column that is padded at both ends COUNT times", print_concats},
    {"arguments", "inputs, each with a scan and an output of its own", print_arguments},
};

int main(int argc, char **argv)
{
    char *end = "";
    long count = argc == 3 ? strtol(argv[2], &end, 10) : 1;
    bool is_valid = argc >= 2 && argc <= 3 && !*end && count >= 1 && count <= 100000;
    for (size_t i = 0; is_valid && i < sizeof families / sizeof *families; i++) {
        if (strcmp(argv[1], families[i].name) == 0) {
            families[i].print((int)count);
            return 0;
        }
    }
    fputs("usage: scanjit-scheme FAMILY [COUNT]\n", stderr);
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        fprintf(stderr, "  %-11s %s\n", families[i].name, families[i].meaning);
    return 2;
}
