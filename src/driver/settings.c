/* The options with the environment applied, for one program. */
#include "base/limit.h"
#include "base/log.h"
#include "driver/kernel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *cache_folder(arena *memory, const scan_options *options)
{
    const char *chosen = variable_or("SCAN_CACHE_DIR", options->cache_dir);
    if (chosen && *chosen)
        return strcmp(chosen, "off") == 0 ? NULL : arena_string(memory, chosen);
    const char *base = variable_or("XDG_CACHE_HOME", ""), *home = variable_or("HOME", "");
    if (base[0] == '/')
        return arena_format(memory, "%s/scanjit", base);
    return home[0] == '/' ? arena_format(memory, "%s/.cache/scanjit", home) : NULL;
}

/* A misspelt name would otherwise go unnoticed. Other programs may be compiled later, so it is no error. */
static void log_other_strategies(const char *own)
{
    static const char prefix[] = "SCAN_STRATEGY_";
    for (char **each = environ; each && *each; each++)
        if (strncmp(*each, prefix, sizeof prefix - 1) == 0)
            log_line("%s: %.*s is set, but does not match this program's name", own, (int)strcspn(*each, "="), *each);
}

static void choose_strategy(arena *memory, settings *chosen, const scan_options *options, const scan_program *program)
{
    const char *variables[] = {"SCAN_STRATEGY", arena_format(memory, "SCAN_STRATEGY_%s", program->name)};
    chosen->strategy = options->strategy ? options->strategy : "";
    chosen->strategy_origin = "strategy";
    for (int i = 0; i < 2 && !options->strategy_is_forced; i++) {
        if (variable_or(variables[i], NULL)) {
            chosen->strategy = getenv(variables[i]);
            chosen->strategy_origin = variables[i];
        }
    }
    chosen->strategy = arena_string(memory, chosen->strategy);
    if (!getenv(variables[1]))
        log_other_strategies(program->name);
}

static void choose_layouts(arena *memory, settings *chosen, const scan_options *options, const scan_program *program)
{
    size_t count = scan_argument_count(program);
    if (options->examples && options->example_count != count &&
        !program_lacks_parameters(program, options->example_count))
        fail(SCAN_ERROR_ARGUMENT, "'%s' takes %zu arguments, but the options have the layouts of %zu", program->name,
             count, options->example_count);
    chosen->layouts = NEW_ARRAY(memory, array_layout, count);
    for (size_t i = 0; i < count; i++) {
        int rank = scan_argument_rank(program, i);
        const struct example *given = options->examples && i < options->example_count ? &options->examples[i] : NULL;
        if (given && given->rank != rank)
            fail(SCAN_ERROR_ARGUMENT, "argument '%s' must have rank %d, but has rank %d",
                 scan_argument_name(program, i), rank, given->rank);
        chosen->layouts[i] =
            given ? layout_of(&(scan_array){.rank = rank, .shape = given->shape, .strides = given->strides},
                              options->order)
                  : layout_packed(rank, options->order);
    }
}

/* One set of options may serve many programs, so a name that this one lacks is no error. */
static void choose_sizes(arena *memory, settings *chosen, const scan_options *options, const scan_program *program)
{
    int64_t *sizes = NEW_ARRAY(memory, int64_t, program->sizes.count);
    for (const struct named_size *each = options->sizes; each; each = each->older)
        for (int i = 0; i < program->sizes.count; i++)
            if (strcmp(program->sizes.at[i].name, each->name) == 0)
                sizes[i] = each->value;
    chosen->sizes = options->sizes ? sizes : NULL;
}

settings settings_for(arena *memory, const scan_options *options, const scan_program *program)
{
    options = options ? options : &default_options;
    settings chosen = {.cache_dir = cache_folder(memory, options),
                       .machine = target_named(variable_or("SCAN_TARGET", options->target ? options->target : "host")),
                       .cache_only = options->cache_only || variable_is_on("SCAN_CACHE_ONLY"),
                       .backend = options->backend,
                       .order = options->order,
                       .threads = options->threads,
                       .while_limit = options->while_limit};
    const char *own_target = back_end_of(chosen.backend)->target;
    bool sleef_math = variable_switch("SCAN_SLEEF_MATH", options->sleef_math);
    chosen.machine = target_with_math(own_target ? own_target : chosen.machine->name, sleef_math);
    if (program) {
        chosen.most_scratch_bytes = limit_value(LIMIT_SCRATCH);
        choose_strategy(memory, &chosen, options, program);
        choose_layouts(memory, &chosen, options, program);
        choose_sizes(memory, &chosen, options, program);
    }
    return chosen;
}
