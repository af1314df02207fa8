/* Results as a bar chart: for each case, a bar for each contender's median, scaled to the slowest. */
#include "results.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 900, MARGIN = 16, BAR_LEFT = 96, LONGEST_BAR = 300, LINE = 18, GAP = 10, HEAD = 56 };

void svg_write_escaped(FILE *out, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc((unsigned char)*text < ' ' ? ' ' : *text, out);
}

static int count_bars(const case_result *result)
{
    int bars = 0;
    for (int i = 0; i < result->row_count; i++)
        bars += result->rows[i].status == RESULT_MEASURED;
    return bars;
}

static int case_height(const case_result *result)
{
    int bars = count_bars(result);
    return bars ? (bars + 1) * LINE + GAP : 0;
}

static void write_bar(FILE *out, const result_row *row, double slowest, int y)
{
    bool ours = strcmp(row->name, "scanjit") == 0;
    const char *colour = ours ? "#0b63c5" : strcmp(row->name, "stream") == 0 ? "#d0d4d9" : "#7d8590";
    double length = LONGEST_BAR * row->median / slowest;
    fprintf(out, "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", BAR_LEFT - 8, y, row->name);
    fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n", BAR_LEFT, y - 11, length,
            LINE - 4, colour);
    fprintf(out, "<text x=\"%.1f\" y=\"%d\">%.*f ms", BAR_LEFT + length + 6, y, row->median < 1e-2 ? 3 : 1,
            row->median * 1e3);
    if (isfinite(row->relative) && row->relative != 1)
        fprintf(out, ", %.2f&#215;", row->relative);
    fputs(" <tspan fill=\"#656d76\">", out);
    svg_write_escaped(out, row->label);
    fputs("</tspan></text>\n", out);
}

static void write_case(FILE *out, const case_result *result, int y)
{
    char title[MESSAGE_SIZE];
    case_title(&result->setup, title);
    fprintf(out, "<text x=\"%d\" y=\"%d\" font-weight=\"bold\">%s%s", MARGIN, y, title, *result->note ? ": " : "");
    svg_write_escaped(out, result->note);
    fputs("</text>\n", out);
    double slowest = 0;
    for (int i = 0; i < result->row_count; i++)
        if (result->rows[i].status == RESULT_MEASURED)
            slowest = fmax(slowest, result->rows[i].median);
    for (int i = 0; i < result->row_count; i++)
        if (result->rows[i].status == RESULT_MEASURED)
            write_bar(out, &result->rows[i], slowest, y += LINE);
}

static void write_headline(FILE *out, const headline *line, int y)
{
    fprintf(out, "<text x=\"%d\" y=\"%d\">%s, %s: %s takes %.2f&#215; the time of ", MARGIN, y, suite_name(line->suite),
            line->layout, line->rival, line->mean);
    svg_write_escaped(out, line->strategy);
    fprintf(out, " as a geometric mean of %d cases, and %.2f&#215; at worst</text>\n", line->cases, line->worst);
}

void svg_write(FILE *out, const run_result *run)
{
    int top = HEAD + run->headlines.count * LINE + GAP, height = top;
    for (int i = 0; i < run->count; i++)
        height += case_height(&run->cases[i]);
    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" viewBox=\"0 0 %d %d\" "
            "font-family=\"sans-serif\" font-size=\"12\" fill=\"#1f2328\">\n"
            "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
            "<text x=\"%d\" y=\"26\" font-size=\"14\">Median time of a call, and its ratio to scanjit's, on ",
            WIDTH, height, WIDTH, height, MARGIN);
    svg_write_escaped(out, run->cpu);
    fputs(". Shorter is faster; each case has its own scale.</text>\n", out);
    for (int i = 0; i < run->headlines.count; i++)
        write_headline(out, &run->headlines.at[i], HEAD + i * LINE);
    for (int i = 0, y = top; i < run->count; y += case_height(&run->cases[i++]))
        if (count_bars(&run->cases[i]) > 0)
            write_case(out, &run->cases[i], y);
    fputs("</svg>\n", out);
}
