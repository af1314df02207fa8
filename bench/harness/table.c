/* Results as text. */
#include "results.h"

#include <math.h>

void case_title(const bench_case *setup, char title[MESSAGE_SIZE])
{
    const bench_kernel *kernel = setup->kernel;
    char data[96] = "";
    if (kernel->suite != SUITE_FILE && !(kernel->traits & KERNEL_COMPILE))
        snprintf(data, sizeof data, " %s, %lldx%lldx%lld,", scan_dtype_name(setup->real), (long long)setup->grid.nx,
                 (long long)setup->grid.ny, (long long)setup->grid.nz);
    snprintf(title, MESSAGE_SIZE, "%s, %s,%s %d thread%s (%s)", kernel->name,
             kernel->traits & KERNEL_ROW_MAJOR ? "row major" : setup->layout->phrase, data, setup->threads,
             setup->threads == 1 ? "" : "s", setup->scenario);
}

static void write_figure(FILE *out, int digits, double value)
{
    if (isfinite(value))
        fprintf(out, " %9.*f", digits, value);
    else
        fprintf(out, " %9s", "-");
}

static void write_row(FILE *out, const result_row *row)
{
    fprintf(out, "  %-10s", row->name);
    if (row->status != RESULT_MEASURED) {
        fprintf(out, " %s: %s%s%s\n", row->status == RESULT_SKIPPED ? "skipped" : "FAILED", row->label,
                *row->label ? ": " : "", row->message);
        return;
    }
    write_figure(out, row->median < 1e-3 ? 4 : 2, row->median * 1e3);
    write_figure(out, 1, row->spread * 100);
    write_figure(out, 1, row->bandwidth);
    write_figure(out, 3, row->point_time);
    write_figure(out, 1, row->extra_bytes / 1e6);
    write_figure(out, 2, row->passes);
    write_figure(out, 2, row->relative);
    fprintf(out, "  %s\n", row->label);
}

void table_write_case(FILE *out, const case_result *result)
{
    char title[MESSAGE_SIZE];
    case_title(&result->setup, title);
    if (result->row_count == 0 && result->status != RESULT_MEASURED) {
        fprintf(out, "%s\n  %s: %s\n\n", title, result->status == RESULT_SKIPPED ? "skipped" : "FAILED", result->note);
        return;
    }
    fprintf(out, "%s%s%s\n", title, *result->note ? ": " : "", result->note);
    fprintf(out, "  %-10s %9s %9s %9s %9s %9s %9s %9s\n", "", "median ms", "spread %", "GB/s", "ns/point", "extra MB",
            "passes", "/ scanjit");
    for (int i = 0; i < result->row_count; i++)
        write_row(out, &result->rows[i]);
    fputc('\n', out);
}

void table_write_headlines(FILE *out, const run_result *run)
{
    const headline *before = NULL;
    vec_each (line, run->headlines) {
        if (!before || before->suite != line->suite || before->strategy != line->strategy ||
            before->rival != line->rival)
            fprintf(out, "%s%s: the time of %s over that of '%s'\n  %-10s %9s %9s %9s\n", before ? "\n" : "",
                    suite_name(line->suite), line->rival, line->strategy, "", "cases", "geo. mean", "worst");
        fprintf(out, "  %-10s %9d %9.2f %9.2f  %s, %s\n", line->layout, line->cases, line->mean, line->worst,
                line->worst_case->kernel->name, line->worst_case->layout->name);
        before = line;
    }
}
