/* Repeats the recorded calls whose files are named, and compares the outcomes. */
#include "call_file.h"
#include "common.cuh"

namespace check
{
struct argument {
    call_array about;
    char *before, *expected, *found;
};

static void *read_into(void *to, size_t bytes, FILE *file)
{
    if (!to || fread(to, 1, bytes, file) != bytes)
        stop("a recorded call", "it cannot be read");
    return to;
}

static double element(const argument &own, const char *data, int64_t at)
{
    switch (own.about.dtype) {
    case SCAN_F32: return ((const float *)data)[at];
    case SCAN_F64: return ((const double *)data)[at];
    case SCAN_I32: return ((const int32_t *)data)[at];
    case SCAN_I64: return (double)((const int64_t *)data)[at];
    default: return data[at];
    }
}

/* NaNs may differ in their bits. Where the device's own functions take part, floats may differ by 4,096 ulps of the
 * output's largest magnitude. */
static bool agrees(const argument &own, bool is_exact)
{
    const int64_t size = dtype_bytes((scan_dtype)own.about.dtype), count = own.about.bytes / size;
    const bool is_loose = !is_exact && own.about.dtype >= SCAN_F32;
    double largest = 0;
    for (int64_t at = 0; at < count; at++)
        largest = isfinite(element(own, own.expected, at)) ? fmax(largest, fabs(element(own, own.expected, at))) : largest;
    for (int64_t at = 0; at < count; at++) {
        const double found = element(own, own.found, at), expected = element(own, own.expected, at);
        if (memcmp(own.found + at * size, own.expected + at * size, size) == 0 || (isnan(found) && isnan(expected)) ||
            (is_loose && fabs(found - expected) <= ldexp(largest, size == 4 ? -11 : -40)))
            continue;
        printf("element %" PRId64 " of '%s' is %.17g, not %.17g", at, own.about.name, found, expected);
        return false;
    }
    return true;
}

static bool repeats(const call_head &head, const argument *all, bool on_device)
{
    scan_array args[SCAN_ARGUMENT_COUNT];
    for (int i = 0; i < SCAN_ARGUMENT_COUNT; i++) {
        const call_array &about = all[i].about;
        args[i] = {memcpy(all[i].found, all[i].before, about.bytes), (scan_dtype)about.dtype, (int)about.rank, about.shape, about.strides};
        if (on_device && about.rank)
            copy(args[i].data = new_on_device(about.bytes), all[i].before, about.bytes, cudaMemcpyHostToDevice);
    }
    const scan_status status = ENTRY(run_with)(args, SCAN_ARGUMENT_COUNT, on_device ? stream : 0);
    const char *message = status == SCAN_OK ? "" : ENTRY(last_error)();
    bool is_right = status == head.status && strncmp(message, head.message, sizeof head.message - 1) == 0;
    if (!is_right)
        printf("the call gave %d, '%s', and not %d, '%s'", status, message, (int)head.status, head.message);
    for (int i = 0; i < SCAN_ARGUMENT_COUNT; i++) {
        if (args[i].data != all[i].found) {
            copy(all[i].found, args[i].data, all[i].about.bytes, cudaMemcpyDeviceToHost);
            REQUIRE(cudaFree(args[i].data));
        }
        is_right = is_right && (status != SCAN_OK || agrees(all[i], head.is_exact || !all[i].about.is_written));
    }
    return is_right;
}

static bool replays(const char *path)
{
    call_head head;
    argument all[SCAN_ARGUMENT_COUNT];
    FILE *file = fopen(path, "rb");
    if (!file || !read_into(&head, sizeof head, file) || head.count != SCAN_ARGUMENT_COUNT)
        stop(path, "this is no recorded call of the program");
    for (argument &own : all) {
        read_into(&own.about, sizeof own.about, file);
        own.before = own.expected = (char *)read_into(malloc(own.about.bytes + 1), own.about.bytes, file);
        own.found = (char *)malloc(own.about.bytes + 1);
    }
    for (argument &own : all)
        if (own.about.is_written)
            own.expected = (char *)read_into(malloc(own.about.bytes + 1), own.about.bytes, file);
    fclose(file);
    const char *const ways[] = {"arrays on the host", "arrays on the device", "most of the scratch in global memory"};
    for (int way = 0; way < 3; way++) {
        local_scratch_limit = way < 2 ? INT32_MAX : 16;
        if (!repeats(head, all, way > 0)) {
            printf(", in %s with %s\n", path, ways[way]);
            return false;
        }
    }
    return true;
}
} // namespace check

int main(int count, char **paths)
{
    int failures = count < 2;
    check::open_stream();
    for (int i = 1; i < count; i++)
        failures += !check::replays(paths[i]);
    ENTRY(release)();
    REQUIRE(cudaGetLastError());
    return failures > 0;
}
