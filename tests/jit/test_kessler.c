/* Kessler's scheme on the last time of a WRF run of Hurricane Katrina. */
#include "support/calls.h"

#include <math.h>
#include <netcdf.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LEVELS = 14, SIDE = 48, COLUMNS = SIDE * SIDE, LAST_TIME = 3, TIME_STEP = 60 };
enum { THETA, QV, QC, QR, RHO, EXNER, Z, DT, RAIN, STEPS };
enum { WRF_T, WRF_P, WRF_PB, WRF_QVAPOR, WRF_QCLOUD, WRF_QRAIN, WRF_PH, WRF_PHB, WRF_VARIABLES };

/* Only the geopotentials use the extra level. */
static double wrf[WRF_VARIABLES][LEVELS + 1][COLUMNS];

static void read_katrina(void)
{
    static const char *const names[] = {"T", "P", "PB", "QVAPOR", "QCLOUD", "QRAIN", "PH", "PHB"};
    const char *folder = getenv("SCANJIT_TEST_DATA");
    char path[4096];
    snprintf(path, sizeof path, "%s/wrf_katrina_input.nc", folder ? folder : ".");
    if (access(path, R_OK) != 0)
        cr_skip_test("set SCANJIT_TEST_DATA to a folder with wrf_katrina_input.nc");
    int file = 0, variable = 0;
    cr_assert_eq(nc_open(path, NC_NOWRITE, &file), NC_NOERR);
    for (int i = 0; i < WRF_VARIABLES; i++) {
        const size_t start[4] = {LAST_TIME}, count[4] = {1, LEVELS + (i >= WRF_PH), SIDE, SIDE};
        cr_assert_eq(nc_inq_varid(file, names[i], &variable), NC_NOERR);
        cr_assert_eq(nc_get_vara_double(file, variable, start, count, wrf[i][0]), NC_NOERR);
    }
    nc_close(file);
}

static void set_level(const scan_array *args, int64_t at, int column, int k)
{
    double pressure = wrf[WRF_P][k][column] + wrf[WRF_PB][k][column], theta = wrf[WRF_T][k][column] + 300;
    double exner = pow(pressure / 1e5, 0.2875), vapour = fmax(wrf[WRF_QVAPOR][k][column], 0), geopotential = 0;
    for (int edge = k; edge <= k + 1; edge++)
        geopotential += (wrf[WRF_PH][edge][column] + wrf[WRF_PHB][edge][column]) / 2;
    array_set(&args[THETA], at, theta);
    array_set(&args[QV], at, vapour);
    array_set(&args[QC], at, fmax(wrf[WRF_QCLOUD][k][column], 0));
    array_set(&args[QR], at, fmax(wrf[WRF_QRAIN][k][column], 0));
    array_set(&args[RHO], at, pressure / (287 * theta * exner * (1 + 1.608 * vapour)));
    array_set(&args[EXNER], at, exner);
    array_set(&args[Z], at, geopotential / 9.81);
}

static test_call block_of_columns(int first, int count, test_layout layout)
{
    char sizes[32];
    snprintf(sizes, sizeof sizes, "n=%d nz=%d", count, LEVELS);
    test_call call = call_new(program_from_case("physics/kessler.scan"), sizes, layout);
    for (int at = 0; at < count * LEVELS; at++)
        set_level(call.args, at, first + at / LEVELS, at % LEVELS);
    array_set(&call.args[DT], 0, TIME_STEP);
    return call;
}

/* In kg/m^2, with the layer depths that the scheme's sedimentation uses. */
static double water_in_column(const scan_array *args, int64_t column)
{
    double total = 0;
    for (int64_t k = 0, at = column * LEVELS; k < LEVELS; k++, at++) {
        double depth = k + 1 < LEVELS ? array_get(&args[Z], at + 1) - array_get(&args[Z], at)
                                      : (array_get(&args[Z], at) - array_get(&args[Z], at - 1)) / 2;
        total += array_get(&args[RHO], at) * depth *
                 (array_get(&args[QV], at) + array_get(&args[QC], at) + array_get(&args[QR], at));
    }
    return total;
}

Test(kessler, conserves_water_in_each_column)
{
    read_katrina();
    test_call before = block_of_columns(0, COLUMNS, test_layouts[1]);
    test_call after = block_of_columns(0, COLUMNS, test_layouts[1]);
    cr_assert_eq(call_run(&after, SCAN_BACKEND_JIT), SCAN_OK, "%s", after.message);
    double worst = 0, most_fallen = 0, most_steps = 0;
    for (int column = 0; column < COLUMNS; column++) {
        double fallen = 1000 * TIME_STEP * array_get(&after.args[RAIN], column);
        double error = fabs((water_in_column(after.args, column) + fallen) / water_in_column(before.args, column) - 1);
        cr_assert_lt(error, 1e-14, "column %d: %g", column, error);
        worst = fmax(worst, error);
        most_fallen = fmax(most_fallen, fallen);
        most_steps = fmax(most_steps, array_get(&after.args[STEPS], column));
    }
    cr_log_info("largest relative change of water %.2g; up to %.2g kg/m^2 fell, in up to %g steps", worst, most_fallen,
                most_steps);
    cr_assert(most_fallen > 0.1 && most_steps > 1, "the fields must have rain that needs sub-steps");
    call_free(&before);
    call_free(&after);
}

static void expect_same_bits(const test_call *whole, int first, int count, test_layout layout)
{
    test_call block = block_of_columns(first, count, layout);
    cr_assert_eq(call_run(&block, SCAN_BACKEND_JIT), SCAN_OK, "%s", block.message);
    for (size_t i = 0; i < block.count; i++) {
        scan_array part = whole->args[i];
        part.shape = block.args[i].shape;
        if (part.rank)
            part.data = array_element(&whole->args[i], (int64_t)first * (part.rank == 2 ? LEVELS : 1));
        cr_assert_eq(array_difference(&part, &block.args[i]), -1, "'%s' differs for %d columns from %d",
                     scan_argument_name(block.program, i), count, first);
    }
    call_free(&block);
}

Test(kessler, any_block_of_columns_gives_the_same_bits)
{
    read_katrina();
    test_call whole = block_of_columns(0, COLUMNS, test_layouts[0]);
    cr_assert_eq(call_run(&whole, SCAN_BACKEND_INTERPRETER), SCAN_OK, "%s", whole.message);
    for (int layout = 0; layout < 2; layout++) {
        expect_same_bits(&whole, 0, COLUMNS, test_layouts[layout]);
        for (int first = 0, count = 1; first < COLUMNS; first += count++)
            expect_same_bits(&whole, first, first + count < COLUMNS ? count : COLUMNS - first, test_layouts[layout]);
    }
    call_free(&whole);
}
