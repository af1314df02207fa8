/* The wording for each kind of failed check. Nothing here allocates, so a call can always say what went wrong. */
#include "ir/program.h"

#include <stdio.h>

enum { PART_BYTES = 512 };

static void describe(char *out, const ir_site *site)
{
    const char *value = MARK_VALUE, *lo = MARK_LO, *hi = MARK_HI;
    char axis[32] = "", range[64];
    if (site->axis >= 0)
        snprintf(axis, sizeof axis, " on axis %d", site->axis);
    snprintf(range, sizeof range, "%s..%s", lo, hi);
    const char *subject = site->subject;
    switch (site->kind) {
    case FAULT_INDEX:
        snprintf(out, PART_BYTES, "index %s%s of %.99s is outside its range %s", value, axis, subject, range);
        break;
    case FAULT_SLICE:
        snprintf(out, PART_BYTES, "a slice reaches index %s%s of %.99s, outside its range %s", value, axis, subject,
                 range);
        break;
    case FAULT_KEY:
        snprintf(out, PART_BYTES, "key %s of a scatter is outside the range %s of %.99s", value, range, subject);
        break;
    case FAULT_ZERO_DIVISOR: snprintf(out, PART_BYTES, "integer division by zero in %.99s", subject); break;
    case FAULT_WHILE_LIMIT:
        snprintf(out, PART_BYTES,
                 "a while loop has not ended after %s iterations; scan_options_set_while_limit raises that limit", hi);
        break;
    case FAULT_SHORT_COLUMN:
        snprintf(out, PART_BYTES, "loop %.99s has %s level%s, but its prologues and epilogues need %s", subject, value,
                 MARK_PLURAL, lo);
        break;
    case FAULT_UNEQUAL_RANGES:
        snprintf(out, PART_BYTES, "%.199s must be equal%s, but are %s and %s", subject, axis, lo, value);
        break;
    case FAULT_OUTPUT_RANGE:
        snprintf(out, PART_BYTES, "the value for %.99s reaches index %s%s, outside that output's range %s", subject,
                 value, axis, range);
        break;
    case FAULT_EMPTY: snprintf(out, PART_BYTES, "there is no %.199s, since it has no elements", subject); break;
    case FAULT_WIDTH:
        snprintf(out, PART_BYTES, "rows of %.99s must have a positive width, not %s", subject, value);
        break;
    case FAULT_UNEVEN_SPLIT:
        snprintf(out, PART_BYTES, "the width of a split must divide the extent of %.99s, but leaves %s over", subject,
                 value);
        break;
    }
}

const char *program_wording(const scan_program *program, const ir_site *site, bool with_indices)
{
    char cause[PART_BYTES], where[PART_BYTES] = "";
    describe(cause, site);
    for (int i = 0, length = 0; with_indices && i < site->index_count; i++)
        length += snprintf(where + length, sizeof where - (size_t)length, "%s %.40s = %c", i ? "," : ", at",
                           site->index_names[i], MARK_FIRST_INDEX + i);
    error_set(SCAN_OK, "%s%s%s", cause, where, site->advice ? site->advice : "");
    if (site->origin) {
        source_error(site->origin->file, site->origin->at, SCAN_OK, error_message());
        source_add_calls(site->origin->file, site->origin->call, SCAN_OK);
        error_set(SCAN_OK, "%s\n  in the kernel '%s'", error_message(), program->name);
    } else {
        error_set(SCAN_OK, "in '%s': %s", program->name, error_message());
    }
    return error_message();
}
