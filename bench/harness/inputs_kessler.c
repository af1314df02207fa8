/* Kessler's inputs: a WRF run of Hurricane Katrina, repeated to fill the columns, or a made-up stand-in. */
#include "inputs.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef BENCH_HAS_NETCDF
#include <netcdf.h>
#endif

/* The file's sizes. Its last time has the most developed rain. */
enum { LEVELS = 14, SIDE = 48, COLUMNS = SIDE * SIDE, LAST_TIME = 3 };
enum { THETA, QV, QC, QR, RHO, EXNER, Z, FIELDS };

static const double time_step = 60, gravity = 9.81, gas_constant = 287, kappa = 0.2875;

/* WRF's variables, under its names. Only the geopotentials use the extra level. */
typedef struct wrf_state {
    double t[LEVELS + 1][COLUMNS], p[LEVELS + 1][COLUMNS], pb[LEVELS + 1][COLUMNS];
    double ph[LEVELS + 1][COLUMNS], phb[LEVELS + 1][COLUMNS];
    double qvapor[LEVELS + 1][COLUMNS], qcloud[LEVELS + 1][COLUMNS], qrain[LEVELS + 1][COLUMNS];
} wrf_state;

#ifdef BENCH_HAS_NETCDF
static int read_variable(int file, const char *name, size_t levels, double values[][COLUMNS])
{
    const size_t start[NC_MAX_VAR_DIMS] = {LAST_TIME}, count[NC_MAX_VAR_DIMS] = {1, levels, SIDE, SIDE};
    int variable, rank = 0, status = nc_inq_varid(file, name, &variable);
    if (status == NC_NOERR)
        status = nc_inq_varndims(file, variable, &rank);
    if (status != NC_NOERR)
        return status;
    return rank == 4 ? nc_get_vara_double(file, variable, start, count, values[0]) : NC_EEDGE;
}

static bool read_katrina(bench_problem *problem, wrf_state *wrf)
{
    const struct {
        const char *name;
        size_t levels;
        double (*values)[COLUMNS];
    } variables[] = {{"T", LEVELS, wrf->t},           {"P", LEVELS, wrf->p},         {"PB", LEVELS, wrf->pb},
                     {"PH", LEVELS + 1, wrf->ph},     {"PHB", LEVELS + 1, wrf->phb}, {"QVAPOR", LEVELS, wrf->qvapor},
                     {"QCLOUD", LEVELS, wrf->qcloud}, {"QRAIN", LEVELS, wrf->qrain}};
    char path[4096];
    snprintf(path, sizeof path, "%s/wrf_katrina_input.nc", problem->options->data);
    int file, status = nc_open(path, NC_NOWRITE, &file);
    if (status == NC_NOERR) {
        for (int i = 0; i < COUNT_OF(variables) && status == NC_NOERR; i++)
            status = read_variable(file, variables[i].name, variables[i].levels, variables[i].values);
        nc_close(file);
    }
    return status == NC_NOERR || problem_fail(problem, "cannot read %s: %s", path, nc_strerror(status));
}
#else
static bool read_katrina(bench_problem *problem, wrf_state *wrf)
{
    (void)wrf;
    return problem_fail(problem, "reading the Katrina fields needs a build with NetCDF (libnetcdf-dev)");
}
#endif

/* A moist tropical sounding with bands of cloud and rain. */
static void invent_weather(wrf_state *wrf)
{
    for (int k = 0; k <= LEVELS; k++)
        for (int i = 0; i < COLUMNS; i++) {
            double height = k * (60.0 + 26 * k), band = fmax(sin(0.2 * i) - 0.3, 0);
            double noise = random_unit((uint64_t)i * (LEVELS + 1) + (uint64_t)k);
            wrf->phb[k][i] = gravity * height;
            wrf->pb[k][i] = 1e5 * exp(-height / 8400);
            wrf->t[k][i] = 0.004 * height;
            wrf->qvapor[k][i] = (0.018 + 0.004 * band) * exp(-height / 3000);
            wrf->qcloud[k][i] = 0.002 * band * noise;
            wrf->qrain[k][i] = 0.004 * band * (1 - noise);
        }
}

/* The model's output has a few slightly negative mixing ratios, of which the scheme cannot take powers. */
static void fill_level(bench_field *fields, int64_t column, int k, const wrf_state *wrf)
{
    int64_t i = column % COLUMNS;
    double pressure = wrf->p[k][i] + wrf->pb[k][i], theta = wrf->t[k][i] + 300, exner = pow(pressure / 1e5, kappa);
    double vapour = fmax(wrf->qvapor[k][i], 0);
    *field_at(&fields[THETA], column, k) = theta;
    *field_at(&fields[QV], column, k) = vapour;
    *field_at(&fields[QC], column, k) = fmax(wrf->qcloud[k][i], 0);
    *field_at(&fields[QR], column, k) = fmax(wrf->qrain[k][i], 0);
    *field_at(&fields[RHO], column, k) = pressure / (gas_constant * theta * exner * (1 + 1.608 * vapour));
    *field_at(&fields[EXNER], column, k) = exner;
    *field_at(&fields[Z], column, k) =
        (wrf->ph[k][i] + wrf->phb[k][i] + wrf->ph[k + 1][i] + wrf->phb[k + 1][i]) / (2 * gravity);
}

static bool make_fields(bench_problem *problem, const wrf_state *wrf)
{
    static const char *const names[FIELDS] = {"theta", "qv", "qc", "qr", "rho", "exner", "z"};
    problem->setup.grid.nz = LEVELS;
    int64_t n = problem->setup.grid.nx * problem->setup.grid.ny;
    for (int i = 0; i < FIELDS; i++)
        ADD_FIELD(problem, names[i], i <= QR ? SCAN_IN_PLACE : SCAN_INPUT, SCAN_F64, n, LEVELS);
    bench_field *dt = problem_add(problem, "dt", SCAN_INPUT, SCAN_F64, 0, NULL);
    ADD_FIELD(problem, "rain", SCAN_OUTPUT, SCAN_F64, n);
    ADD_FIELD(problem, "steps", SCAN_OUTPUT, SCAN_I32, n);
    if (!problem_allocate(problem))
        return false;
    field_randomize(dt, time_step, time_step);
    for (int k = 0; k < LEVELS; k++)
        for (int64_t column = 0; column < n; column++)
            fill_level(problem->fields, column, k, wrf);
    return true;
}

bool inputs_kessler(bench_problem *problem)
{
    wrf_state *wrf = calloc(1, sizeof *wrf);
    if (!wrf)
        return problem_fail(problem, "out of memory");
    bool real_data = problem->options->data && *problem->options->data;
    snprintf(problem->note, sizeof problem->note, "%s",
             real_data ? "Katrina fields, tiled" : "SYNTHETIC fields; --data gives Katrina's");
    if (!real_data)
        invent_weather(wrf);
    bool good = (!real_data || read_katrina(problem, wrf)) && make_fields(problem, wrf);
    free(wrf);
    return good;
}
