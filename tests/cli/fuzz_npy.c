/* A libFuzzer target: any bytes are either refused, or read as an array that can be written and read again. */
#include "cli/npy.h"

#include <stdlib.h>
#include <string.h>

typedef struct attempt {
    const uint8_t *bytes;
    size_t length;
    parameter declared;
    bool accepted;
    char *written;
} attempt;

static void read_and_write(arena *memory, void *context)
{
    attempt *input = context;
    stored_array stored = npy_parse("input", input->bytes, input->length);
    field first = stored_convert(memory, &stored, &input->declared);
    input->accepted = true;

    size_t length;
    FILE *out = open_memstream(&input->written, &length);
    if (!out)
        abort();
    npy_write(memory, out, &first);
    fclose(out);
    stored = npy_parse("written", (const unsigned char *)input->written, length);
    size_t data_bytes = (size_t)field_count(&first) * scan_dtype_size(first.dtype);
    if (stored.rank != first.rank || memcmp(stored.shape, first.shape, sizeof first.shape) != 0 ||
        memcmp(stored.bytes, first.data, data_bytes) != 0)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    for (scan_dtype dtype = SCAN_BOOL; dtype <= SCAN_F64; dtype++) {
        attempt input = {bytes, length, {.name = "x", .dtype = dtype}, false, NULL};
        if (arena_guard(read_and_write, &input) != SCAN_OK && input.accepted)
            abort();
        free(input.written);
    }
    return 0;
}
