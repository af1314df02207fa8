#include "cli/job.h"
#include "cli/json.h"
#include "cli/npy.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

typedef struct output {
    const char *name;
    const field *array;
} output;

typedef VEC(output) outputs;

static void print_summary(arena *memory, const output *result)
{
    const field *array = result->array;
    printf("%s: %s", result->name, scan_dtype_name(array->dtype));
    if (array->rank == 0) {
        printf(" = ");
        json_write(memory, stdout, array);
        return;
    }
    int64_t count = field_count(array), numbers = 0;
    long double least = INFINITY, most = -INFINITY, sum = 0;
    for (int64_t at = 0; at < count; at++) {
        long double value = field_get(array, at);
        if (isnan(value))
            continue;
        least = value < least ? value : least;
        most = value > most ? value : most;
        sum += value;
        numbers++;
    }
    int digits = dtype_is_float(array->dtype) ? 7 : 19;
    printf("%s%s", shape_text(memory, array->rank, array->shape), count ? "" : "  empty");
    if (numbers > 0)
        printf("  min %.*Lg  max %.*Lg  mean %.7Lg", digits, least, digits, most, sum / (long double)numbers);
    if (numbers < count)
        printf("  NaN in %" PRId64 " of %" PRId64, count - numbers, count);
}

static void write_object(arena *memory, FILE *out, outputs results)
{
    fputc('{', out);
    vec_each (result, results) {
        fprintf(out, "%s\"%s\": ", result == results.at ? "" : ", ", result->name);
        json_write(memory, out, result->array);
    }
    fputs("}\n", out);
}

static void write_folder(job *work, const char *folder, outputs results)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        fail(SCAN_ERROR_IO, "cannot make the folder %s: %s", folder, strerror(errno));
    vec_each (result, results) {
        const char *path = arena_format(work->memory, "%s/%s.npy", folder, result->name);
        npy_write(work->memory, replace_begin(work, path).stream, result->array);
    }
}

static void save(job *work, const char *path, outputs results)
{
    arena *memory = work->memory;
    if (ends_with(path, ".nc") || ends_with(path, ".nc4") || ends_with(path, ".cdf")) {
        netcdf_write(memory, replace_begin(work, path).temporary, path, work->program, work->arguments);
    } else if (ends_with(path, ".json")) {
        write_object(memory, replace_begin(work, path).stream, results);
    } else if (!ends_with(path, ".npy")) {
        write_folder(work, path, results);
    } else if (results.count == 1) {
        npy_write(memory, replace_begin(work, path).stream, results.at[0].array);
    } else {
        fail(SCAN_ERROR_IO, "%s can hold one array, and the program has %d outputs; give -o a folder or FILE.nc", path,
             results.count);
    }
    replace_commit(work);
}

void results_deliver(job *work)
{
    outputs results = {0};
    for (size_t i = 0; i < work->argument_count; i++)
        if (scan_argument_role(work->program, i) != SCAN_INPUT)
            vec_push(work->memory, results, (output){scan_argument_name(work->program, i), &work->arguments[i]});
    if (work->asked.output)
        save(work, work->asked.output, results);
    if (work->asked.json)
        write_object(work->memory, stdout, results);
    if (work->asked.output || work->asked.json)
        return;
    vec_each (result, results) {
        print_summary(work->memory, result);
        putchar('\n');
    }
}
