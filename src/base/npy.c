#include "base/npy.h"

#include "base/text.h"

#include <inttypes.h>

enum { PREAMBLE_BYTES = 10, HEADER_ALIGNMENT = 64 };

bytes npy_header(arena *memory, const scan_array *array, bool is_in_fortran_order)
{
    static const char *const codes[] = {
        [SCAN_BOOL] = "b1", [SCAN_I32] = "i4", [SCAN_I64] = "i8", [SCAN_F32] = "f4", [SCAN_F64] = "f8"};
    text head = {.memory = memory}, whole = head;
    text_printf(&head, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (",
                array->dtype == SCAN_BOOL ? '|' : NPY_NATIVE_ORDER, codes[array->dtype],
                is_in_fortran_order ? "True" : "False");
    for (int axis = 0; axis < array->rank; axis++)
        text_printf(&head, "%" PRId64 ", ", array->shape[axis]);
    text_printf(&head, "), }");
    text_printf(&head, "%*s\n", (int)(HEADER_ALIGNMENT - (PREAMBLE_BYTES + head.length + 1) % HEADER_ALIGNMENT), "");
    text_printf(&whole, NPY_MAGIC "%c%c%c%c%s", 1, 0, (int)(head.length & 0xFF), (int)(head.length >> 8),
                text_string(&head));
    return (bytes){whole.bytes, whole.length};
}
