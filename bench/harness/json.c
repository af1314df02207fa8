/* Results as JSON. */
#include "results.h"

#include <math.h>

static const char *const status_names[] = {"measured", "skipped", "failed"};

static void write_text(FILE *out, const char *before, const char *key, const char *text)
{
    fprintf(out, "%s\"%s\": \"", before, key);
    for (const unsigned char *letter = (const unsigned char *)text; *letter; letter++)
        if (*letter < ' ' || *letter == '"' || *letter == '\\')
            fprintf(out, "\\u%04x", *letter);
        else
            fputc(*letter, out);
    fputc('"', out);
}

static void write_number(FILE *out, const char *key, double value)
{
    if (isfinite(value))
        fprintf(out, ", \"%s\": %.6g", key, value);
    else
        fprintf(out, ", \"%s\": null", key);
}

static void write_row(FILE *out, const result_row *row)
{
    write_text(out, "\n      {", "name", row->name);
    write_text(out, ", ", "label", row->label);
    write_text(out, ", ", "status", status_names[row->status]);
    if (row->status != RESULT_MEASURED) {
        write_text(out, ", ", "message", row->message);
        fputc('}', out);
        return;
    }
    write_number(out, "median_seconds", row->median);
    write_number(out, "spread", row->spread);
    write_number(out, "gb_per_second", row->bandwidth);
    write_number(out, "ns_per_point", row->point_time);
    write_number(out, "extra_bytes", row->extra_bytes);
    write_number(out, "passes", row->passes);
    write_number(out, "over_scanjit", row->relative);
    fputs(", \"samples\": [", out);
    for (int i = 0; i < row->sample_count; i++)
        fprintf(out, "%s%.6g", i ? ", " : "", row->samples[i]);
    fputs("]}", out);
}

static void write_case(FILE *out, const case_result *result)
{
    const bench_case *setup = &result->setup;
    write_text(out, "\n    {", "kernel", setup->kernel->name);
    write_text(out, ", ", "suite", suite_name(setup->kernel->suite));
    write_text(out, ", ", "scenario", setup->scenario);
    write_text(out, ", ", "layout", setup->layout->name);
    if (setup->kernel->suite != SUITE_FILE) {
        write_text(out, ", ", "type", scan_dtype_name(setup->real));
        fprintf(out, ", \"size\": [%lld, %lld, %lld]", (long long)setup->grid.nx, (long long)setup->grid.ny,
                (long long)setup->grid.nz);
    }
    write_number(out, "threads", setup->threads);
    write_text(out, ", ", "status", status_names[result->status]);
    write_text(out, ", ", "note", result->note);
    fputs(", \"contenders\": [", out);
    for (int i = 0; i < result->row_count; i++) {
        fputs(i ? "," : "", out);
        write_row(out, &result->rows[i]);
    }
    fputs("]}", out);
}

static void write_headline(FILE *out, const headline *line)
{
    write_text(out, "\n    {", "suite", suite_name(line->suite));
    write_text(out, ", ", "strategy", line->strategy);
    write_text(out, ", ", "rival", line->rival);
    write_text(out, ", ", "layout", line->layout);
    write_number(out, "cases", line->cases);
    write_number(out, "geometric_mean", line->mean);
    write_number(out, "worst", line->worst);
    write_text(out, ", ", "worst_kernel", line->worst_case->kernel->name);
    write_text(out, ", ", "worst_layout", line->worst_case->layout->name);
    fputc('}', out);
}

void json_write(FILE *out, const run_result *run)
{
    write_text(out, "{\n  ", "command", run->command);
    write_text(out, ",\n  ", "date", run->date);
    write_text(out, ",\n  ", "cpu", run->cpu);
    write_text(out, ",\n  ", "compiler", BENCH_COMPILER);
    write_text(out, ",\n  ", "scanjit", scan_version());
    write_text(out, ",\n  ", "target", BENCH_TARGET);
    fputs(",\n  \"headlines\": [", out);
    vec_each (line, run->headlines) {
        fputs(line > run->headlines.at ? "," : "", out);
        write_headline(out, line);
    }
    fputs("\n  ],\n  \"cases\": [", out);
    for (int i = 0; i < run->count; i++) {
        fputs(i ? "," : "", out);
        write_case(out, &run->cases[i]);
    }
    fputs("\n  ]\n}\n", out);
}
