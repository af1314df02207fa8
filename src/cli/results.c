/* Where the outputs go, a slab at a time. */
#include "base/file.h"
#include "cli/job.h"
#include "cli/json.h"
#include "cli/npy.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

typedef enum format { FORMAT_NONE, FORMAT_NETCDF, FORMAT_JSON, FORMAT_NPY, FORMAT_FOLDER } format;

typedef struct output {
    const argument *about;
    field whole; /* it has data only if it is printed or saved as JSON */
    FILE *npy;
    off_t npy_start;
    buffer packed;
    int64_t numbers;
    long double least, most, sum;
} output;

struct results {
    job *work;
    VEC(output) outputs;
    netcdf_writer *netcdf;
    FILE *json;
};

/* A name that ends like a file's is not taken for a new folder, unless the ending is a version, as in "run.v2". */
static format format_of(const char *path)
{
    if (!path)
        return FORMAT_NONE;
    if (ends_with(path, ".nc") || ends_with(path, ".nc4") || ends_with(path, ".cdf"))
        return FORMAT_NETCDF;
    if (ends_with(path, ".json") || ends_with(path, ".npy"))
        return ends_with(path, ".npy") ? FORMAT_NPY : FORMAT_JSON;
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path, *dot = strrchr(name, '.');
    bool has_ending = dot && dot > name && isalpha((unsigned char)dot[1]) && !strpbrk(dot, "_- ") &&
                      !(dot[1] == 'v' && isdigit((unsigned char)dot[2]));
    struct stat about;
    if (ends_with(path, ".zarr") || strcmp(path, "-") == 0 ||
        (has_ending && (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))))
        fail(SCAN_ERROR_IO,
             "cannot write %s: -o takes FILE.nc, FILE.json, FILE.npy or a folder, and --json prints the outputs; for a "
             "folder of .npy files with that name, give %s/",
             path, path);
    return FORMAT_FOLDER;
}

void results_check_name(const job *work)
{
    format_of(work->asked.output);
}

static void begin_npy(job *work, output *result, const char *path)
{
    result->npy = replace_begin(work, path).stream;
    if (!work->cut.count)
        return;
    npy_write_header(work->memory, result->npy, &result->whole, SCAN_ORDER_C);
    result->npy_start = ftello(result->npy);
}

results *results_begin(job *work)
{
    const char *path = work->asked.output;
    format chosen = format_of(path);
    results *all = NEW(work->memory, results);
    all->work = work;
    vec_each (each, work->arguments) {
        if (each->declared.role == SCAN_INPUT)
            continue;
        output result = {each, argument_outline(each, true), .least = INFINITY, .most = -INFINITY};
        field_set_strides(&result.whole, SCAN_ORDER_C);
        if (work->asked.json || chosen == FORMAT_JSON || result.whole.rank == 0)
            field_use_buffer(work->memory, &result.whole, &(buffer){0});
        vec_push(work->memory, all->outputs, result);
    }
    if (chosen == FORMAT_NETCDF)
        all->netcdf = netcdf_begin(work, replace_begin(work, path).temporary, path);
    if (chosen == FORMAT_JSON)
        all->json = replace_begin(work, path).stream;
    if (chosen == FORMAT_NPY && all->outputs.count != 1)
        fail(SCAN_ERROR_IO, "%s can hold one array, and the program has %d outputs; give -o a folder or FILE.nc", path,
             all->outputs.count);
    if (chosen == FORMAT_FOLDER && mkdir(path, 0777) == 0)
        file_remove_with(work->memory, arena_string(work->memory, path)); /* if it stays empty */
    else if (chosen == FORMAT_FOLDER && errno != EEXIST)
        fail(SCAN_ERROR_IO, "cannot make the folder %s: %s", path, strerror(errno));
    vec_each (result, all->outputs)
        if (chosen == FORMAT_NPY || chosen == FORMAT_FOLDER)
            begin_npy(work, result,
                      chosen == FORMAT_NPY
                          ? path
                          : arena_format(work->memory, "%s/%s.npy", path, result->about->declared.name));
    return all;
}

/* Writes a packed slab where it belongs in the file, in as few runs as it can. */
static void write_runs(const output *result, const field *slab, int axis, int64_t in_slab, int64_t in_file)
{
    const argument *about = result->about;
    int64_t stride = 1, size = (int64_t)scan_dtype_size(slab->dtype);
    for (int i = axis + 1; i < about->rank; i++)
        stride *= about->dimensions[i]->length;
    in_file += about->dimensions[axis]->first * stride;
    for (int64_t i = 0; slab->strides[axis] != stride && i < slab->shape[axis]; i++)
        write_runs(result, slab, axis + 1, in_slab + i * slab->strides[axis], in_file + i * stride);
    if (slab->strides[axis] != stride)
        return;
    size_t count = (size_t)(slab->shape[axis] * stride);
    if (fseeko(result->npy, result->npy_start + in_file * size, SEEK_SET) != 0 ||
        fwrite((char *)slab->data + in_slab * size, (size_t)size, count, result->npy) != count)
        fail(SCAN_ERROR_IO, "cannot write '%s': %s", about->declared.name, strerror(errno));
}

static void add_to_summary(output *result, const field *slab)
{
    int64_t count = field_count(slab);
    for (int64_t at = 0; at < count; at++) {
        long double value = field_get(slab, at);
        if (isnan(value))
            continue;
        result->least = value < result->least ? value : result->least;
        result->most = value > result->most ? value : result->most;
        result->sum += value;
        result->numbers++;
    }
}

void results_add_slab(results *all)
{
    job *work = all->work;
    bool is_summarised = !work->asked.output && !work->asked.json;
    vec_each (result, all->outputs) {
        field slab = slab_by_dimension(result->about);
        if (all->netcdf)
            netcdf_put(all->netcdf, (int)(result->about - work->arguments.at), &slab);
        if (result->whole.data) {
            field place = slab_within(result->about, &result->whole);
            field_copy(&place, &slab);
        }
        if (result->npy && !work->cut.count)
            npy_write(work->memory, result->npy, &result->about->slab);
        if (work->cut.count && (result->npy || is_summarised))
            slab = field_packed(work->memory, &slab, SCAN_ORDER_C, &result->packed);
        if (result->npy && work->cut.count && field_count(&slab) > 0)
            write_runs(result, &slab, 0, 0, 0);
        if (is_summarised)
            add_to_summary(result, &slab);
    }
}

static void print_summary(arena *memory, const output *result)
{
    const field *array = &result->whole;
    printf("%s: %s", result->about->declared.name, scan_dtype_name(array->dtype));
    if (array->rank == 0) {
        printf(" = ");
        json_write(memory, stdout, array);
        return;
    }
    int64_t count = field_count(array);
    int digits = dtype_is_float(array->dtype) ? 7 : 19;
    printf("%s%s", shape_text(memory, array->rank, array->shape), count ? "" : "  empty");
    if (result->numbers > 0)
        printf("  min %.*Lg  max %.*Lg  mean %.7Lg", digits, result->least, digits, result->most,
               result->sum / (long double)result->numbers);
    if (result->numbers < count)
        printf("  NaN in %" PRId64 " of %" PRId64, count - result->numbers, count);
}

static void write_object(const results *all, FILE *out)
{
    fputc('{', out);
    vec_each (result, all->outputs) {
        fprintf(out, "%s\"%s\": ", result == all->outputs.at ? "" : ", ", result->about->declared.name);
        json_write(all->work->memory, out, &result->whole);
    }
    fputs("}\n", out);
}

void results_finish(results *all)
{
    const job *work = all->work;
    if (all->netcdf)
        netcdf_finish(all->netcdf);
    if (all->json)
        write_object(all, all->json);
    replace_commit(work);
    if (work->asked.json)
        write_object(all, stdout);
    if (work->asked.output || work->asked.json)
        return;
    vec_each (result, all->outputs) {
        print_summary(work->memory, result);
        putchar('\n');
    }
}
