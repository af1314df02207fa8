/* The .npy reader on damaged bytes that end at a guard page. */
#include "cli/npy.h"
#include "support/arrays.h"

#include <criterion/criterion.h>
#include <string.h>

typedef struct sample {
    unsigned char bytes[256];
    size_t length;
} sample;

static sample sample_with(const char *header, size_t data_bytes)
{
    sample made = {"\x93NUMPY\x01", 10 + strlen(header) + data_bytes};
    made.bytes[8] = (unsigned char)strlen(header);
    snprintf((char *)made.bytes + 10, sizeof made.bytes - 10, "%s", header);
    return made;
}

static void convert(arena *memory, void *context)
{
    const scan_array *file = context;
    stored_array stored = npy_parse("x.npy", file->data, (size_t)file->shape[0]);
    stored_convert(memory, &stored, &(parameter){.name = "x", .dtype = SCAN_F64});
}

static scan_status read_sample(const sample *file)
{
    guarded_array *copy = guarded_new(SCAN_BOOL, 1, &(int64_t){(int64_t)file->length}, (test_layout){0});
    memcpy(copy->view.data, file->bytes, file->length);
    scan_status status = arena_guard(convert, &copy->view);
    guarded_free(copy);
    return status;
}

static const char good_header[] = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n";

Test(npy, every_truncation_is_refused)
{
    sample file = sample_with(good_header, 24);
    cr_assert_eq(read_sample(&file), SCAN_OK);
    while (file.length-- > 0)
        cr_assert_eq(read_sample(&file), SCAN_ERROR_IO, "%zu bytes", file.length);
}

Test(npy, a_header_may_end_anywhere)
{
    for (size_t length = 0; length + 2 < sizeof good_header; length++) {
        sample file = sample_with(good_header, 0);
        file.bytes[8] = (unsigned char)length;
        file.length = 10 + length;
        cr_assert_eq(read_sample(&file), SCAN_ERROR_IO, "%zu bytes", length);
    }
}

Test(npy, other_writers_spell_the_header_in_other_ways)
{
    sample file = sample_with("{\"shape\":(2L,3L),\"fortran_order\":True,\"descr\":\"i2\"}", 12);
    stored_array stored = npy_parse("x.npy", file.bytes, file.length);
    cr_assert(stored.rank == 2 && stored.shape[0] == 2 && stored.shape[1] == 3);
    cr_assert(stored.order == SCAN_ORDER_FORTRAN && stored.type.kind == STORED_SIGNED && stored.type.size == 2);
}

Test(npy, a_refusal_names_its_cause)
{
    static const char *const headers_and_causes[][2] = {
        {"{'descr': '<c16', 'fortran_order': False, 'shape': ()}", "'<c16'"},
        {"{'descr': '|O', 'fortran_order': False, 'shape': ()}", "'|O'"},
        {"{'descr': [('a', '<f8')], 'fortran_order': False, 'shape': ()}", "records"},
        {"{'descr': '<f8', 'shape': ()}", "fortran_order"},
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (-1,)}", "an extent"},
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (99999999999999999999,)}", "64 bits"},
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (4294967296, 4294967296)}", "too large"},
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (1, 1, 1, 1, 1, 1, 1, 1, 1)}", "8 axes"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': ()}", "4 bytes after"},
    };
    for (int i = 0; i < COUNT_OF(headers_and_causes); i++) {
        sample file = sample_with(headers_and_causes[i][0], 8);
        cr_assert_neq(read_sample(&file), SCAN_OK);
        cr_assert(strstr(scan_last_error(), headers_and_causes[i][1]), "%s", scan_last_error());
    }
}
