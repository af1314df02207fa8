#include "options.h"

#include "base/text.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SMALLEST_EXTENT = 5, LARGEST_EXTENT = 1 << 15, MOST_THREADS = 1024 };

void options_print_help(void)
{
    puts("usage: scanjit-bench [OPTION]...\n"
         "Times scanjit beside its peers. A LIST is separated by commas; --list shows the names.\n\n"
         "  --suite LIST       core, physics, aside (core,physics)\n"
         "  --kernel LIST      only these kernels\n"
         "  --layout LIST      column (columns fastest), level (levels fastest), block8, block16, block32, block128\n"
         "  --scenario LIST    only these scenarios\n"
         "  --contender LIST   only these contenders\n"
         "  --strategy S       a strategy for scanjit; repeat it to compare several (auto)\n"
         "                     as c:S, it times the emitted C in place of the JIT\n"
         "  --derivative D     time the tangent or the adjoint, beside the nonlinear kernel and JAX\n"
         "  --tune SECONDS     also time what scan_tune finds in that time\n"
         "  --size NXxNYxNZ    the base grid; repeat it for several (512x512x80; physics 154x161x60)\n"
         "  --threads N        threads for every contender (2)\n"
         "  --rounds N         timed samples of each contender (9)\n"
         "  --quick            small grids and 3 rounds: checks results, but the times mean little\n"
         "  --file FILE.scan   time this program in place of the built-in kernels\n"
         "  --set NAME=V       for --file: a size, or an input as V, LOW:HIGH, FILE.npy or FILE.nc[:VARIABLE]\n"
         "  --input FILE.nc    for --file: every input that the file has a variable for\n"
         "  --data DIR         the folder with wrf_katrina_input.nc (SCAN_BENCH_DATA)\n"
         "  --python PATH      a Python that has GT4Py and JAX (SCAN_BENCH_PYTHON)\n"
         "  --json FILE        write the results, with every sample\n"
         "  --svg FILE         write a chart: the headline for the physics suites alone, otherwise bars\n"
         "  --variants         print the trial time of each of a peer's schedules\n"
         "  --save-inputs DIR  write the inputs of one case there as NAME.npy, without running it\n"
         "  --list             print the cases without running them\n\n"
         "The exit status is 0, 1 if a contender failed or gave a wrong answer, or 2 for usage.");
}

static bool add_word(word_list *list, const char *word)
{
    if (list->count == MAX_WORDS)
        return false;
    list->words[list->count++] = word;
    return true;
}

static bool add_words(word_list *list, char *text)
{
    while (text)
        if (!add_word(list, strsep(&text, ",")))
            return false;
    return true;
}

/* Reads a number that `stop` follows, and moves `text` past both. */
static bool read_number(const char **text, char stop, int64_t low, int64_t high, int64_t *number)
{
    char *end;
    *number = strtoll(*text, &end, 10);
    bool good = end != *text && *end == stop && *number >= low && *number <= high;
    *text = end + 1;
    return good;
}

static bool read_count(const char *text, int most, int *count)
{
    int64_t number;
    if (!read_number(&text, '\0', 1, most, &number))
        return false;
    *count = (int)number;
    return true;
}

static bool add_size(bench_options *options, const char *text)
{
    if (options->size_count == MAX_WORDS)
        return false;
    grid_size *size = &options->sizes[options->size_count++];
    return read_number(&text, 'x', SMALLEST_EXTENT, LARGEST_EXTENT, &size->nx) &&
           read_number(&text, 'x', SMALLEST_EXTENT, LARGEST_EXTENT, &size->ny) &&
           read_number(&text, '\0', SMALLEST_EXTENT, LARGEST_EXTENT, &size->nz);
}

static bool add_setting(bench_options *options, char *text)
{
    char *equals = strchr(text, '=');
    if (!equals || equals == text || options->setting_count == MAX_WORDS)
        return false;
    *equals = '\0';
    options->settings[options->setting_count++] = (setting){text, equals + 1};
    return true;
}

static bool read_seconds(const char *word, double *seconds)
{
    char *end;
    *seconds = strtod(word, &end);
    return !*end && *seconds > 0 && *seconds <= 3600;
}

/* Gives NULL, or what the option expects. */
static const char *apply(bench_options *options, int option, char *value)
{
    static const char too_many[] = "at most 64 values";
    switch (option) {
    case 'u': return add_words(&options->suites, value) ? NULL : too_many;
    case 'T': return read_seconds(value, &options->tune_seconds) ? NULL : "seconds, above 0 and at most 3600";
    case 'D':
        options->derivative = value;
        return strcmp(value, "tangent") == 0 || strcmp(value, "adjoint") == 0 ? NULL : "tangent or adjoint";
    case 'i': options->input = value; break;
    case 'k': return add_words(&options->kernels, value) ? NULL : too_many;
    case 'l': return add_words(&options->layouts, value) ? NULL : too_many;
    case 'e': return add_words(&options->scenarios, value) ? NULL : too_many;
    case 'c': return add_words(&options->contenders, value) ? NULL : too_many;
    case 's': return add_word(&options->strategies, value) ? NULL : too_many;
    case 'z': return add_size(options, value) ? NULL : "NXxNYxNZ, each from 5 to 32768";
    case 'v': return add_setting(options, value) ? NULL : "NAME=VALUE";
    case 't': return read_count(value, MOST_THREADS, &options->threads) ? NULL : "a number from 1 to 1024";
    case 'r': return read_count(value, MAX_ROUNDS, &options->rounds) ? NULL : "a number from 1 to 101";
    case 'f': options->file = value; break;
    case 'd': options->data = value; break;
    case 'p': options->python = value; break;
    case 'j': options->json = value; break;
    case 'g': options->svg = value; break;
    case 'S': options->inputs_folder = value; break;
    case 'q': options->quick = true; break;
    case 'V': options->variants = true; break;
    case 'L': options->list = true; break;
    default: options->help = true; break;
    }
    return NULL;
}

bool options_parse(int argc, char **argv, bench_options *options)
{
    static const struct option known[] = {
        {"kernel", 1, NULL, 'k'},      {"layout", 1, NULL, 'l'},     {"scenario", 1, NULL, 'e'},
        {"contender", 1, NULL, 'c'},   {"strategy", 1, NULL, 's'},   {"size", 1, NULL, 'z'},
        {"set", 1, NULL, 'v'},         {"threads", 1, NULL, 't'},    {"rounds", 1, NULL, 'r'},
        {"file", 1, NULL, 'f'},        {"data", 1, NULL, 'd'},       {"python", 1, NULL, 'p'},
        {"json", 1, NULL, 'j'},        {"svg", 1, NULL, 'g'},        {"quick", 0, NULL, 'q'},
        {"list", 0, NULL, 'L'},        {"help", 0, NULL, 'h'},       {"variants", 0, NULL, 'V'},
        {"suite", 1, NULL, 'u'},       {"tune", 1, NULL, 'T'},       {"input", 1, NULL, 'i'},
        {"save-inputs", 1, NULL, 'S'}, {"derivative", 1, NULL, 'D'}, {NULL, 0, NULL, 0},
    };
    *options = (bench_options){.threads = 2, .data = getenv("SCAN_BENCH_DATA"), .python = getenv("SCAN_BENCH_PYTHON")};
    for (int option, which = 0; (option = getopt_long(argc, argv, "h", known, &which)) != -1;) {
        if (option == '?')
            return false;
        const char *expected = apply(options, option, optarg);
        if (expected) {
            fprintf(stderr, "scanjit-bench: --%s takes %s, not '%s'\n", known[which].name, expected, optarg);
            return false;
        }
    }
    if (optind < argc) {
        fprintf(stderr, "scanjit-bench: unexpected '%s'; name a program with --file\n", argv[optind]);
        return false;
    }
    if (options->file ? options->kernels.count + options->suites.count > 0
                      : options->setting_count > 0 || options->input) {
        fputs("scanjit-bench: --set and --input go with --file, and --kernel and --suite without it\n", stderr);
        return false;
    }
    if (options->rounds == 0)
        options->rounds = options->quick ? 3 : 9;
    return true;
}

bool filter_allows(const word_list *filter, const char *name)
{
    for (int i = 0; i < filter->count; i++)
        if (strcmp(filter->words[i], name) == 0)
            return true;
    return filter->count == 0;
}

void filter_check(arena *memory, const word_list *filter, const char *what, const word_list *names)
{
    text choices = {.memory = memory};
    for (int i = 0; i < names->count; i++)
        text_printf(&choices, " %s", names->words[i]);
    for (int i = 0; i < filter->count; i++)
        if (!filter_allows(names, filter->words[i]))
            fail(SCAN_ERROR_ARGUMENT, "no %s is called '%s'; there are:%s", what, filter->words[i],
                 text_string(&choices));
}
