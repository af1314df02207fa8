/* The means over cases. */
#include "results.h"

#include <math.h>
#include <string.h>

static const char best_peer[] = "best peer";

static bool is_named(const result_row *row, const char *who)
{
    if (who == best_peer)
        return !row->strategy && strcmp(row->name, "stream") != 0 && strcmp(row->name, NONLINEAR) != 0;
    return strcmp(row->strategy ? row->strategy : row->name, who) == 0;
}

double best_time(const case_result *result, const char *who)
{
    double best = NAN;
    for (const result_row *row = result->rows; row < result->rows + result->row_count; row++) {
        if (is_named(row, who) && row->status == RESULT_FAILED)
            return NAN;
        if (is_named(row, who) && row->status == RESULT_MEASURED)
            best = fmin(best, row->median);
    }
    return best;
}

bool case_is_in_headline(const bench_case *setup)
{
    return !(setup->kernel->traits & KERNEL_COMPILE) && strcmp(setup->scenario, "base") == 0;
}

/* Without a layout it is the overall line. */
static void add_line(arena *memory, run_result *run, headline line, const bench_layout *layout)
{
    double logarithms = 0;
    line.layout = layout ? layout->name : "overall";
    for (const case_result *result = run->cases; result < run->cases + run->count; result++) {
        const bench_case *setup = &result->setup;
        double ratio = best_time(result, line.rival) / best_time(result, line.strategy);
        if (isnan(ratio) || setup->kernel->suite != line.suite || !case_is_in_headline(setup) ||
            !(layout ? setup->layout == layout : setup->layout->in_overall))
            continue;
        logarithms += log(ratio);
        if (line.cases++ == 0 || ratio < line.worst) {
            line.worst = ratio;
            line.worst_case = setup;
        }
    }
    if (line.cases == 0)
        return;
    line.mean = exp(logarithms / line.cases);
    vec_push(memory, run->headlines, line);
}

static void add_lines(arena *memory, run_result *run, bench_suite suite, const char *strategy, const char *rival)
{
    for (int i = 0; i <= LAYOUT_COUNT; i++)
        add_line(memory, run, (headline){.suite = suite, .strategy = strategy, .rival = rival},
                 i < LAYOUT_COUNT ? &layouts[i] : NULL);
}

static word_list strategies_run(const run_result *run)
{
    word_list seen = {0};
    for (const case_result *result = run->cases; result < run->cases + run->count; result++)
        for (const result_row *row = result->rows; row < result->rows + result->row_count; row++)
            if (row->strategy && seen.count < MAX_WORDS && (seen.count == 0 || !filter_allows(&seen, row->strategy)))
                seen.words[seen.count++] = row->strategy;
    return seen;
}

void headlines_update(arena *memory, run_result *run)
{
    word_list strategies = strategies_run(run);
    run->headlines.count = 0;
    for (bench_suite suite = 0; suite <= SUITE_FILE; suite++) {
        for (int i = 0; i < strategies.count; i++)
            add_lines(memory, run, suite, strategies.words[i], best_peer);
        add_lines(memory, run, suite, "auto", TUNED);
        add_lines(memory, run, suite, "auto", NONLINEAR);
    }
}
