/* Any bytes are either a program, or refused with a message and a status that blames the text. Form feeds part the
 * program from the module "m.scan", and that from a define of the constant `c`. */
#include "target.h"

#include <scanjit/scanjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static size_t part_length(const char *text, size_t length)
{
    const char *end = memchr(text, '\f', length);
    return end ? (size_t)(end - text) : length;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *text = length ? (const char *)bytes : "";
    size_t own = part_length(text, length), module = own < length ? part_length(text + own + 1, length - own - 1) : 0;
    scan_parse_options *options;
    if (scan_parse_options_new(&options) != SCAN_OK)
        abort();
    if (own < length)
        scan_parse_options_add_module(options, "m.scan", text + own + 1, module);
    char *define = own + 1 + module < length ? strndup(text + own + module + 2, length - own - module - 2) : NULL;
    if (define)
        scan_parse_options_define(options, "c", define);
    scan_program *program;
    scan_status status = scan_program_parse_with("fuzz", text, own, options, &program);
    bool is_refusal = status == SCAN_ERROR_SYNTAX || status == SCAN_ERROR_TYPE || status == SCAN_ERROR_LIMIT ||
                      (status == SCAN_ERROR_IO && strstr(scan_last_error(), "cannot find the module"));
    if (status == SCAN_OK ? !program : !is_refusal || program || !*scan_last_error()) {
        fprintf(stderr, "status %d: %s\n", status, scan_last_error());
        abort();
    }
    scan_program_free(program);
    scan_parse_options_free(options);
    free(define);
    return 0;
}
