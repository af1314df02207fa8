#include "cli/request.h"

#include "base/text.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

enum { DEFAULT_SECONDS = 10, DEFAULT_SLAB_BYTES = 16000000, LONGEST_KEPT_WORD = 200, FIRST_FLAG_CODE = 256 };

bool ends_with(const char *path, const char *suffix)
{
    size_t length = strlen(path), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(path + length - suffix_length, suffix) == 0;
}

bool request_ignores(const request *asked, const char *coordinate)
{
    vec_each (name, asked->ignored_coordinates)
        if (strcmp(*name, coordinate) == 0)
            return true;
    return false;
}

/* The entry of "a|b|c" that `value` is, ignoring case. */
static const char *choose(arena *memory, const char *what, const char *choices, const char *value)
{
    char *rest = arena_string(memory, choices);
    for (const char *choice; (choice = strsep(&rest, "|"));)
        if (strcasecmp(choice, value) == 0)
            return choice;
    fail(SCAN_ERROR_USAGE, "%s takes %s, not '%s'", what, choices, value);
}

static double positive_number(const char *what, const char *value, bool whole)
{
    char *end;
    double number = strtod(value, &end);
    if (*end || !(number > 0 && number <= INT_MAX) || (whole && number != floor(number)))
        fail(SCAN_ERROR_USAGE, "%s takes a positive %s, not '%s'", what, whole ? "integer" : "number", value);
    return number;
}

/* `name` is one of the flag's choices. */
static scan_backend backend_named(const char *name)
{
    static const char *const names[] = {[SCAN_BACKEND_JIT] = "jit",
                                        [SCAN_BACKEND_INTERPRETER] = "interp",
                                        [SCAN_BACKEND_C] = "c",
                                        [SCAN_BACKEND_OPENCL] = "opencl"};
    scan_backend backend = SCAN_BACKEND_OPENCL;
    while (backend != SCAN_BACKEND_JIT && strcmp(name, names[backend]) != 0)
        backend--;
    return backend;
}

static assignment read_assignment(arena *memory, const char *word)
{
    const char *equals = strchr(word, '=');
    if (!equals || equals == word)
        fail(SCAN_ERROR_USAGE, "expected NAME=VALUE, not '%s'; put quotes around a value that has spaces", word);
    return (assignment){arena_substring(memory, word, strcspn(word, "= \t")), equals + 1 + strspn(equals + 1, " \t")};
}

/* `--adjoint a --adjoint b` is one derivative. */
static void add_transform(arena *memory, request *asked, flag which, const char *value)
{
    if (which != FLAG_AXIS && !value[strspn(value, ", ")])
        fail(SCAN_ERROR_USAGE, "--%s needs the names of the active inputs", flags[which].name);
    if (which != FLAG_AXIS && asked->transforms.count && vec_last(asked->transforms).name == flags[which].name)
        vec_last(asked->transforms).value = arena_format(memory, "%s,%s", vec_last(asked->transforms).value, value);
    else
        vec_push(memory, asked->transforms, ((assignment){flags[which].name, value}));
}

static void add_selection(arena *memory, request *asked, const char *word)
{
    assignment given = read_assignment(memory, word);
    int64_t parts[] = {0, INT64_MAX, 1};
    int count = 0;
    bool is_valid = *given.value;
    for (char *rest = arena_string(memory, given.value), *part, *end; is_valid && (part = strsep(&rest, ":"));
         count++) {
        int64_t number = strtoll(part, &end, 10);
        is_valid = count < 3 && !end[strspn(end, " ")] && number > INT32_MIN && number < INT32_MAX;
        if (is_valid && end > part)
            parts[count] = number;
    }
    if (!is_valid || parts[2] < 1)
        fail(SCAN_ERROR_USAGE,
             "--select takes indices from 0, as in time=3, time=-1, time=0:12 or time=::2, and not '%s'", word);
    vec_each (earlier, asked->selections)
        if (strcmp(earlier->name, given.name) == 0)
            fail(SCAN_ERROR_USAGE, "'%s' is selected twice", given.name);
    vec_push(memory, asked->selections,
             (selection){word, given.name, parts[0], parts[1], parts[2], .is_index = count == 1});
}

static void set_flag(arena *memory, request *asked, flag which, const char *value)
{
    const char *what = arena_format(memory, "--%s", flags[which].name);
    if (!command_takes(asked->command, which))
        fail(SCAN_ERROR_USAGE, "'%s' does not take %s", commands[asked->command].name, what);
    if (flags[which].value && strchr(flags[which].value, '|'))
        value = choose(memory, what, flags[which].value, value);
    if ((which == FLAG_INPUT || which == FLAG_OUTPUT || which == FLAG_FOLDER) && !*value)
        fail(SCAN_ERROR_USAGE, "%s needs a value", what);
    switch (which) {
    case FLAG_INPUT: vec_push(memory, asked->inputs, value); break;
    case FLAG_JOIN: asked->joins = true; break;
    case FLAG_DIM: /* the extent may have spaces, as in 'nz + 1=ilev' */
        vec_push(memory, asked->dimensions, read_assignment(memory, text_replace(memory, value, ' ', "")));
        break;
    case FLAG_SELECT: add_selection(memory, asked, value); break;
    case FLAG_IGNORE: vec_push(memory, asked->ignored_coordinates, value); break;
    case FLAG_SLAB: asked->slab_bytes = 1e6 * positive_number(what, value, false); break;
    case FLAG_OUTPUT: asked->output = value; break;
    case FLAG_DEFINE: vec_push(memory, asked->defines, read_assignment(memory, value)); break;
    case FLAG_FOLDER: vec_push(memory, asked->folders, value); break;
    case FLAG_STRICT: asked->strict = true; break;
    case FLAG_AXIS:
    case FLAG_TANGENT:
    case FLAG_ADJOINT: add_transform(memory, asked, which, value); break;
    case FLAG_DEPFILE: asked->depfile = value; break;
    case FLAG_CHECK: asked->check = true; break;
    case FLAG_JSON: asked->json = true; break;
    case FLAG_SLEEF_MATH: asked->sleef_math = true; break;
    case FLAG_LANG: asked->language = value; break;
    case FLAG_SECONDS: asked->seconds = positive_number(what, value, false); break;
    case FLAG_STRATEGY: asked->strategy = value; break;
    case FLAG_THREADS: asked->threads = (int)positive_number(what, value, true); break;
    case FLAG_BACKEND: asked->backend = backend_named(value); break;
    case FLAG_TARGET: asked->target = value; break;
    case FLAG_ORDER:
        asked->order = strcmp(value, "f") == 0 ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C;
        asked->has_order = true;
        break;
    default: print_help(asked->command); asked->command = COMMAND_NONE;
    }
}

static void add_operand(arena *memory, request *asked, const char *word)
{
    const command_about *about = &commands[asked->command];
    if (about->operand && !asked->operand) {
        asked->operand = strchr(about->operand, '|') ? choose(memory, about->name, about->operand, word) : word;
        return;
    }
    if (!about->takes_values)
        fail(SCAN_ERROR_USAGE, "'%s' does not take '%s'", about->name, word);
    /* A shell makes several words of "-i *.nc". */
    bool is_there = access(word, F_OK) == 0, is_bare = !strchr(word, '=');
    if (asked->joins ? is_there || is_bare : asked->inputs.count && is_there && is_bare) {
        vec_push(memory, asked->inputs, word);
        return;
    }
    assignment given = read_assignment(memory, word);
    vec_each (earlier, asked->assignments)
        if (strcmp(earlier->name, given.name) == 0)
            fail(SCAN_ERROR_USAGE, "'%s' is given twice", given.name);
    vec_push(memory, asked->assignments, given);
}

static _Noreturn void unknown_flag(arena *memory, const char *word)
{
    if (optopt >= FIRST_FLAG_CODE)
        fail(SCAN_ERROR_USAGE, "--%s takes no value", flags[optopt - FIRST_FLAG_CODE].name);
    if (optopt)
        fail(SCAN_ERROR_USAGE, "unknown option '-%c'", optopt);
    suggestion nearest = {.wanted = arena_substring(memory, word, strcspn(word, "="))};
    for (int i = 0; i < FLAG_COUNT; i++)
        suggestion_offer(&nearest, arena_format(memory, "--%s", flags[i].name));
    fail(SCAN_ERROR_USAGE, "unknown option '%s'%s", nearest.wanted, suggestion_phrase(&nearest));
}

static void read_words(arena *memory, request *asked, int argc, char **argv)
{
    struct option options[FLAG_COUNT + 1] = {{0}};
    text letters = {.memory = memory};
    text_printf(&letters, "-:"); /* operands come back in their order, and errors are ours to word */
    for (int i = 0; i < FLAG_COUNT; i++) {
        options[i] = (struct option){flags[i].name, flags[i].value != NULL, NULL, FIRST_FLAG_CODE + i};
        if (flags[i].letter)
            text_printf(&letters, "%c%s", flags[i].letter, flags[i].value ? ":" : "");
    }
    for (int code; (code = getopt_long(argc, argv, text_string(&letters), options, NULL)) != -1;) {
        if (code == ':')
            fail(SCAN_ERROR_USAGE, "%s needs a value", argv[optind - 1]);
        if (code == '?')
            unknown_flag(memory, argv[optind - 1]);
        if (code == 1)
            add_operand(memory, asked, optarg);
        for (int i = 0; i < FLAG_COUNT; i++)
            if (code == FIRST_FLAG_CODE + i || code == flags[i].letter)
                set_flag(memory, asked, i, optarg ? optarg : "");
        if (asked->command == COMMAND_NONE)
            return;
    }
    for (int i = optind; i < argc; i++)
        add_operand(memory, asked, argv[i]);
}

static command find_command(const char *name)
{
    suggestion nearest = {.wanted = name};
    for (int i = 0; i < COMMAND_NONE; i++) {
        if (strcmp(name, commands[i].name) == 0)
            return i;
        suggestion_offer(&nearest, commands[i].name);
    }
    fail(SCAN_ERROR_USAGE, "unknown command '%s'%s", name, suggestion_phrase(&nearest));
}

/* Answers --version, --help and "help [COMMAND]". */
static bool answer_question(int argc, char **argv)
{
    if (strcmp(argv[1], "--version") == 0)
        printf("scanjit %s\n", scan_version());
    else if (strcmp(argv[1], "--help") != 0 && strcmp(argv[1], "-h") != 0 && strcmp(argv[1], "help") != 0)
        return false;
    else if (argc > 2)
        print_help(find_command(argv[2]));
    else
        print_overview();
    return true;
}

/* As a shell would take it, but for long values, which are cut short. */
static const char *command_line(arena *memory, int argc, char **argv)
{
    text line = {.memory = memory};
    text_printf(&line, "scanjit");
    for (int i = 1; i < argc; i++) {
        const char *quote = !*argv[i] || strpbrk(argv[i], " \t\n\"'\\$&*?;|<>()[]{}#`~") ? "'" : "";
        text_printf(&line, " %s", quote);
        const char *at = argv[i];
        for (; *at && (at - argv[i] < LONGEST_KEPT_WORD || (*at & 0xC0) == 0x80); at++)
            text_printf(&line, "%s%c", *at == '\'' ? "'\\'" : "", *at == '\n' ? ' ' : *at);
        text_printf(&line, "%s%s", *at ? "..." : "", quote);
    }
    return text_string(&line);
}

request request_parse(arena *memory, int argc, char **argv)
{
    if (argc < 2)
        fail(SCAN_ERROR_USAGE, "a command is needed, such as 'scanjit run FILE'");
    if (answer_question(argc, argv))
        return (request){.command = COMMAND_NONE};
    request asked = {.command = find_command(argv[1]), .seconds = DEFAULT_SECONDS, .slab_bytes = DEFAULT_SLAB_BYTES};
    asked.line = command_line(memory, argc, argv);
    read_words(memory, &asked, argc - 1, argv + 1);
    if (asked.command == COMMAND_NONE)
        return asked;
    const command_about *about = &commands[asked.command];
    if (about->operand && !asked.operand)
        fail(SCAN_ERROR_USAGE, "'%s' needs %s, as in: %s", about->name, about->operand, about->example);
    if (asked.command == COMMAND_EMIT && !asked.language)
        fail(SCAN_ERROR_USAGE, "'emit' needs --lang %s", flags[FLAG_LANG].value);
    if (asked.depfile && !asked.output)
        fail(SCAN_ERROR_USAGE, "--depfile needs -o, which names the rule's target");
    return asked;
}
