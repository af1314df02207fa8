/* Any bytes are either a program, or refused with a message and a status that blames the text. */
#include "target.h"

#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    scan_program *program;
    scan_status status = scan_program_parse_named("fuzz", length ? (const char *)bytes : "", length, &program);
    bool is_refusal = status == SCAN_ERROR_SYNTAX || status == SCAN_ERROR_TYPE || status == SCAN_ERROR_LIMIT;
    if (status == SCAN_OK ? !program : !is_refusal || program || !*scan_last_error()) {
        fprintf(stderr, "status %d: %s\n", status, scan_last_error());
        abort();
    }
    scan_program_free(program);
    return 0;
}
