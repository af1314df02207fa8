/* The physics suites' headline as a dot plot: for each kernel, Fortran's time over scanjit's in the layouts of the
 * overall mean. It has no background, and its colours can be read on white and on black. */
#include "results.h"

#include <math.h>

enum { WIDTH = 700, MARGIN = 12, LEFT = 150, RIGHT = 650, TOP = 62, ROW = 22, FOOT = 52, LEGEND_ENTRY = 150 };

#define INK "#777b82"

/* For the layouts, in their order. Each path starts at the mark's centre. */
static const struct {
    const char *colour, *path;
} marks[] = {
    {"#2f81f7", "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"},
    {"#e06c00", "m0-5l5 5l-5 5l-5-5z"},
    {"#1a9e77", "m-3.5-3.5h7v7h-7z"},
};

static const double ticks[] = {0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 7, 10};

typedef struct chart {
    FILE *out;
    const run_result *run;
    const char *strategy; /* the first that was run */
    double least, most;   /* the ends of the axis */
    int y;                /* of the middle of the next row */
} chart;

/* NaN if the case does not count. */
static double ratio_of(const case_result *result, const char *strategy)
{
    bool counts = case_is_in_headline(&result->setup) && result->setup.layout->in_overall;
    return counts ? best_time(result, FORTRAN) / best_time(result, strategy) : NAN;
}

/* The geometric mean over a suite's cases, of one kernel and in one layout unless those are NULL. NaN without cases. */
static double mean_ratio(const chart *c, bench_suite suite, const bench_kernel *kernel, const bench_layout *layout)
{
    double logarithms = 0;
    int count = 0;
    for (const case_result *result = c->run->cases; result < c->run->cases + c->run->count; result++) {
        const bench_case *setup = &result->setup;
        double ratio = ratio_of(result, c->strategy);
        if (isnan(ratio) || setup->kernel->suite != suite || (kernel && setup->kernel != kernel) ||
            (layout && setup->layout != layout))
            continue;
        logarithms += log(ratio);
        count++;
    }
    return count ? exp(logarithms / count) : NAN;
}

static double x_of(const chart *c, double ratio)
{
    return LEFT + (RIGHT - LEFT) * log(ratio / c->least) / log(c->most / c->least);
}

static const bench_layout *layout_of_mark(int mark)
{
    const bench_layout *layout = layouts;
    while (!layout->in_overall || mark-- > 0)
        layout++;
    return layout;
}

static void write_mark(FILE *out, int mark, double x, int y)
{
    fprintf(out, "<path d=\"M%.1f %d%s\" fill=\"%s\"/>\n", x, y, marks[mark].path, marks[mark].colour);
}

static void write_head(const chart *c)
{
    fprintf(c->out, "<text x=\"%d\" y=\"20\" font-size=\"14\" font-weight=\"bold\">", MARGIN);
    fputs("The best Fortran's time over scanjit's, with the strategy '", c->out);
    svg_write_escaped(c->out, c->strategy);
    fputs("'</text>\n", c->out);
    for (int mark = 0; mark < COUNT_OF(marks); mark++) {
        int x = LEFT + mark * LEGEND_ENTRY;
        write_mark(c->out, mark, x + 5, TOP - 17);
        fprintf(c->out, "<text x=\"%d\" y=\"%d\">%s</text>\n", x + 16, TOP - 13, layout_of_mark(mark)->phrase);
    }
    fprintf(c->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">mean</text>\n", WIDTH - MARGIN, TOP - 13);
}

static void write_axis(const chart *c, int bottom)
{
    for (const double *tick = ticks; tick < ticks + COUNT_OF(ticks); tick++)
        if (*tick >= c->least && *tick <= c->most)
            fprintf(c->out,
                    "<path d=\"M%.1f %dV%d\" stroke=\"" INK "\" stroke-opacity=\"%g\"/>\n"
                    "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%g</text>\n",
                    x_of(c, *tick), TOP, bottom, *tick == 1 ? 1 : 0.25, x_of(c, *tick), bottom + 15, *tick);
    fprintf(c->out,
            "<text x=\"%d\" y=\"%d\">&#8592; Fortran is faster</text>\n"
            "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">scanjit is faster &#8594;</text>\n"
            "<text x=\"%d\" y=\"%d\" font-size=\"10\">",
            LEFT, bottom + 31, RIGHT, bottom + 31, MARGIN, bottom + FOOT - 5);
    svg_write_escaped(c->out, c->run->cpu);
    int threads = c->run->cases->setup.threads;
    fprintf(c->out, ", %d thread%s</text>\n", threads, threads == 1 ? "" : "s");
}

/* Without a kernel it is the suite's row. The marks differ a little in height, so that none hides another. */
static void write_row(chart *c, bench_suite suite, const bench_kernel *kernel)
{
    fprintf(c->out, "<g%s>\n<path d=\"M%d %dH%d\" stroke=\"" INK "\" stroke-width=\"%d\" stroke-opacity=\"%g\"/>\n",
            kernel ? "" : " font-weight=\"bold\"", LEFT, c->y, RIGHT, ROW - 2, kernel ? 0.07 : 0.2);
    fprintf(c->out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">", LEFT - 8, c->y + 4);
    svg_write_escaped(c->out, kernel ? kernel->name : "geometric mean");
    fprintf(c->out, "</text>\n<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%.2f</text>\n", WIDTH - MARGIN, c->y + 4,
            mean_ratio(c, suite, kernel, NULL));
    for (int mark = 0; mark < COUNT_OF(marks); mark++) {
        double ratio = mean_ratio(c, suite, kernel, layout_of_mark(mark));
        if (!isnan(ratio))
            write_mark(c->out, mark, x_of(c, ratio), c->y + 4 * (mark - 1));
    }
    fputs("</g>\n", c->out);
    c->y += ROW;
}

/* The cases of a kernel are neighbours, and so are the kernels of a suite. */
static void write_rows(chart *c)
{
    const bench_kernel *last = NULL;
    for (const case_result *result = c->run->cases; result < c->run->cases + c->run->count; result++) {
        const bench_kernel *kernel = result->setup.kernel;
        if (kernel == last || isnan(ratio_of(result, c->strategy)))
            continue;
        if (last && last->suite != kernel->suite)
            write_row(c, last->suite, NULL);
        write_row(c, kernel->suite, last = kernel);
    }
    if (last)
        write_row(c, last->suite, NULL);
}

bool chart_suits(const run_result *run)
{
    bool has_ratio = false;
    for (const case_result *result = run->cases; result < run->cases + run->count; result++) {
        if (result->setup.kernel->suite != SUITE_PHYSICS && result->setup.kernel->suite != SUITE_ASIDE)
            return false;
        has_ratio = has_ratio || (run->headlines.count && !isnan(ratio_of(result, run->headlines.at->strategy)));
    }
    return has_ratio;
}

void chart_write(FILE *out, const run_result *run)
{
    const double padding = 1.08;
    chart c = {out, run, run->headlines.at->strategy, 0.7 / padding, 1.5 * padding, TOP + ROW / 2};
    const bench_kernel *last = NULL;
    int bottom = TOP;
    for (const case_result *result = run->cases; result < run->cases + run->count; result++) {
        const bench_kernel *kernel = result->setup.kernel;
        double ratio = ratio_of(result, c.strategy);
        if (isnan(ratio))
            continue;
        c.least = fmin(c.least, ratio / padding);
        c.most = fmax(c.most, ratio * padding);
        bottom += ROW * ((kernel != last) + (!last || kernel->suite != last->suite));
        last = kernel;
    }
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"12\" fill=\"" INK "\">\n",
            WIDTH, bottom + FOOT, WIDTH, bottom + FOOT);
    write_head(&c);
    write_axis(&c, bottom);
    write_rows(&c);
    fputs("</svg>\n", out);
}
