/* The wording for each kind of failed check, which allocates nothing, so that a call can always say what went wrong;
 * and the values that checking mode shows. */
#include "base/text.h"
#include "ir/program.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { PART_BYTES = 512 };

static _Thread_local char shown_operation[PART_BYTES];
static _Thread_local const scan_program *showing;

typedef struct shown_site {
    const ir_site *site;
    const scalar *indices, *values;
} shown_site;

static const char *shown_value(arena *memory, const shown_site *shown, int which)
{
    scan_dtype dtype = shown->site->shown_types[which];
    scalar value = scalar_load(&shown->values[which], 0, dtype);
    if (!dtype_is_float(dtype))
        return dtype == SCAN_BOOL ? (value.i & 1 ? "true" : "false") : arena_format(memory, "%" PRId64, value.i);
    text digits = {.memory = memory};
    text_float(&digits, dtype == SCAN_F32 ? text_shortest_float(value.f32) : value.f64);
    return text_string(&digits);
}

static void show_print(arena *memory, void *context)
{
    const shown_site *shown = context;
    const ir_site *site = shown->site;
    text line = {.memory = memory};
    if (site->origin)
        text_printf(&line, "%s:%d: ", site->origin->file->name, site->origin->at.line);
    for (int i = 0; i < site->index_count; i++)
        text_printf(&line, "%s = %" PRId64 "%s", site->index_names[i], shown->indices[i].i,
                    i + 1 < site->index_count ? ", " : ": ");
    text_printf(&line, "%s", site->subject);
    for (int i = 0; i < site->shown_count; i++)
        text_printf(&line, " %s", shown_value(memory, shown, i));
    fprintf(stderr, "%s\n", text_string(&line));
}

static void show_operation(arena *memory, void *context)
{
    const shown_site *shown = context;
    const char *name = shown->site->subject;
    int last = shown->site->shown_count - 1;
    bool is_call = isalpha((unsigned char)*name);
    text call = {.memory = memory};
    for (int i = 0; i < last; i++)
        text_printf(&call, "%s%s",
                    !i        ? ""
                    : is_call ? ", "
                              : arena_format(memory, " %s ", name),
                    shown_value(memory, shown, i));
    double result = scalar_cast(shown->values[last], shown->site->shown_types[last], SCAN_F64).f64;
    snprintf(shown_operation, sizeof shown_operation, is_call ? "%s(%s) gives %s" : "%.0s%s gives %s", name,
             text_string(&call),
             isnan(result) ? "NaN"
             : result < 0  ? "-infinity"
                           : "infinity");
}

void site_show(const ir_site *site, const scalar *operands)
{
    snprintf(shown_operation, sizeof shown_operation, "'%.99s' gives NaN or infinity", site->subject);
    arena_guard(site->kind == FAULT_PRINT ? show_print : show_operation,
                &(shown_site){site, operands, operands + site->index_count});
}

void scan_show_site(int64_t number, const scalar *operands)
{
    site_show(showing->sites.at[number], operands);
}

void program_use_sites(const scan_program *program)
{
    showing = program;
}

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
    case FAULT_ASSERTION: snprintf(out, PART_BYTES, "assertion failed: %.490s", subject); break;
    case FAULT_NOT_FINITE: snprintf(out, PART_BYTES, "%s", shown_operation); break;
    case FAULT_PRINT: *out = '\0'; break;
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
