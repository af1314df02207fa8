/* Retrieves temperature profiles from radiances by Newton's method. The adjoint gives the gradient of the cost, and the
 * tangent of the adjoint gives the Hessian times a vector, for conjugate gradients.
 * Usage: retrieval examples/retrieval.scan */
#include <math.h>
#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SOUNDINGS = 8, LEVELS = 40, CHANNELS = 12, POINTS = SOUNDINGS * LEVELS, NEWTON_STEPS = 8 };

static double t[POINTS], background[POINTS], truth[POINTS], gradient[POINTS], direction[POINTS], product[POINTS];
static double observed[SOUNDINGS * CHANNELS], radiance[SOUNDINGS * CHANNELS], cost;

static void check(scan_status status)
{
    if (status != SCAN_OK) {
        fprintf(stderr, "%s\n", scan_last_error());
        exit(EXIT_FAILURE);
    }
}

/* The adjoint takes the first arguments, and its tangent all of them. The weights pick out the cost alone. */
static void run(scan_kernel *kernel)
{
    static const char *const names[] = {"t",       "background", "observed", "radiance",    "cost",    "radiance_ad",
                                        "cost_ad", "t_ad",       "t_tl",     "radiance_tl", "cost_tl", "t_ad_tl"};
    static const int64_t levels[] = {SOUNDINGS, LEVELS}, channels[] = {SOUNDINGS, CHANNELS};
    static const double zeros[SOUNDINGS * CHANNELS], one = 1;
    static double radiance_tl[SOUNDINGS * CHANNELS], cost_tl;
    const scan_array args[] = {
        scan_array_f64(t, 2, levels, NULL),          scan_array_f64(background, 2, levels, NULL),
        scan_array_f64(observed, 2, channels, NULL), scan_array_f64(radiance, 2, channels, NULL),
        scan_array_f64(&cost, 0, NULL, NULL),        scan_array_f64(zeros, 2, channels, NULL),
        scan_array_f64(&one, 0, NULL, NULL),         scan_array_f64(gradient, 2, levels, NULL),
        scan_array_f64(direction, 2, levels, NULL),  scan_array_f64(radiance_tl, 2, channels, NULL),
        scan_array_f64(&cost_tl, 0, NULL, NULL),     scan_array_f64(product, 2, levels, NULL),
    };
    check(scan_kernel_run_named(kernel, names, args, scan_argument_count(scan_kernel_program(kernel))));
}

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (int at = 0; at < POINTS; at++)
        sum += a[at] * b[at];
    return sum;
}

/* Far from the solution the Hessian is not positive, so conjugate gradients stop at a tenth of the residual. */
static void take_newton_step(scan_kernel *hessian)
{
    double step[POINTS] = {0}, residual[POINTS];
    for (int at = 0; at < POINTS; at++)
        direction[at] = residual[at] = -gradient[at];
    for (int inner = 0; inner < POINTS && dot(residual, residual) > 0.01 * dot(gradient, gradient); inner++) {
        run(hessian);
        double before = dot(residual, residual), curvature = dot(direction, product);
        if (!(curvature > 0))
            break;
        for (int at = 0; at < POINTS; at++) {
            step[at] += before / curvature * direction[at];
            residual[at] -= before / curvature * product[at];
        }
        double kept = dot(residual, residual) / before;
        for (int at = 0; at < POINTS; at++)
            direction[at] = residual[at] + kept * direction[at];
    }
    for (int at = 0; at < POINTS; at++)
        t[at] += step[at];
}

/* The background is a standard atmosphere, and the truth has a wave of 6 K on it. */
static void observe(scan_kernel *adjoint)
{
    for (int i = 0, at = 0; i < SOUNDINGS; i++) {
        for (int k = 0; k < LEVELS; k++, at++) {
            double km = 31.0 * (k + 0.5) / LEVELS;
            background[at] = fmax(288 - 6.5 * km, 216.5) + fmax(km - 20, 0);
            t[at] = truth[at] = background[at] + 6 * sin(km / 3 + i);
        }
    }
    run(adjoint);
    memcpy(observed, radiance, sizeof observed);
    memcpy(t, background, sizeof t);
}

static double rms_error(void)
{
    double sum = 0;
    for (int at = 0; at < POINTS; at++)
        sum += (t[at] - truth[at]) * (t[at] - truth[at]);
    return sqrt(sum / POINTS);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "usage: retrieval examples/retrieval.scan\n");
        return 2;
    }
    const char *active[] = {"t"};
    scan_program *sounder, *first, *second;
    scan_kernel *adjoint, *hessian;
    check(scan_program_parse_file(argv[1], &sounder));
    check(scan_program_adjoint(sounder, active, 1, &first));
    check(scan_program_tangent(first, active, 1, &second));
    check(scan_jit_compile(first, NULL, &adjoint));
    check(scan_jit_compile(second, NULL, &hessian));
    scan_program_free(second);
    scan_program_free(first);
    scan_program_free(sounder);

    observe(adjoint);
    double first_error = rms_error();
    printf("step         cost    gradient   error (K rms)\n");
    for (int step = 0; step <= NEWTON_STEPS; step++) {
        if (step > 0)
            take_newton_step(hessian);
        run(adjoint);
        printf("%4d %12.2f %11.2e %15.2f\n", step, cost, sqrt(dot(gradient, gradient)), rms_error());
    }
    scan_kernel_free(adjoint);
    scan_kernel_free(hessian);
    return rms_error() < first_error / 5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
