/* scanjit-scheme: prints large programs, for measuring how compile time and memory grow. */
#include "dice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With the time step, these make 60 arguments. */
enum { CARRIED = 28, INPUT_FIELDS = 41, OUTPUT_FIELDS = 14, SURFACE_OUTPUTS = 4 };
enum { PROCESSES = 192, PROCESSES_IN_A_GROUP = 12 };

static const char usage[] =
    "usage: scanjit-scheme physics [FACTOR]  a scheme with 28 carried values, 60 arguments and FACTOR x 2,000 lines\n"
    "       scanjit-scheme stencils COUNT    a chain of three-point stencils\n";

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

int main(int argc, char **argv)
{
    char *end = "";
    long amount = argc == 3 ? strtol(argv[2], &end, 10) : 1;
    bool is_valid = argc >= 2 && argc <= 3 && !*end && amount >= 1 && amount <= 1000000;
    if (is_valid && strcmp(argv[1], "physics") == 0) {
        print_physics((int)amount);
    } else if (is_valid && argc == 3 && strcmp(argv[1], "stencils") == 0) {
        print_stencils((int)amount);
    } else {
        fputs(usage, stderr);
        return 2;
    }
    return 0;
}
