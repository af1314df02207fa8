#include "driver/options.h"

#include "base/limit.h"
#include "base/log.h"
#include "base/memory.h"
#include "driver/kernel.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MISUSE(...) error_set(SCAN_ERROR_USAGE, __VA_ARGS__)

enum { MOST_THREADS = 4096 };

struct example {
    int rank;
    int64_t shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
};

struct named_size {
    struct named_size *older;
    int64_t value;
    char name[];
};

static const scan_options defaults = {.while_limit = 1000000};

static scan_status out_of_memory(void)
{
    return error_set(SCAN_ERROR_MEMORY, "out of memory for the options");
}

scan_status scan_options_new(scan_options **out)
{
    if (!out)
        return MISUSE("scan_options_new needs a place for the options");
    if (!(*out = memory_try(sizeof **out)))
        return out_of_memory();
    **out = defaults;
    return SCAN_OK;
}

void scan_options_free(scan_options *options)
{
    if (!options)
        return;
    free(options->strategy);
    free(options->cache_dir);
    free(options->target);
    free(options->examples);
    for (struct named_size *each = options->sizes, *older; each; each = older) {
        older = each->older;
        free(each);
    }
    free(options);
}

static scan_status set_string(char **field, const char *value)
{
    char *copy = value ? memory_try(strlen(value) + 1) : NULL;
    if (value && !copy)
        return out_of_memory();
    if (copy)
        memcpy(copy, value, strlen(value) + 1);
    free(*field);
    *field = copy;
    return SCAN_OK;
}

static scan_status set_strategy(scan_options *options, const char *strategy, bool forced)
{
    scan_status status =
        options ? set_string(&options->strategy, strategy) : MISUSE("there are no options to set a strategy in");
    if (options && status == SCAN_OK)
        options->strategy_is_forced = forced;
    return status;
}

scan_status scan_options_set_strategy(scan_options *options, const char *strategy)
{
    return set_strategy(options, strategy, false);
}

scan_status scan_options_force_strategy(scan_options *options, const char *strategy)
{
    return set_strategy(options, strategy, true);
}

scan_status scan_options_set_backend(scan_options *options, scan_backend backend)
{
    if (!options || (unsigned)backend > SCAN_BACKEND_OPENCL)
        return MISUSE("%s needs options and a scan_backend", __func__);
    options->backend = backend;
    return SCAN_OK;
}

scan_status scan_options_set_threads(scan_options *options, int threads)
{
    if (!options || threads < 0 || threads > MOST_THREADS)
        return MISUSE("%s needs options and a count of threads from 0 to %d", __func__, MOST_THREADS);
    options->threads = threads;
    return SCAN_OK;
}

scan_status scan_options_set_while_limit(scan_options *options, int64_t iterations)
{
    if (!options || iterations < 0)
        return MISUSE("%s needs options and a limit that is not negative", __func__);
    options->while_limit = iterations;
    return SCAN_OK;
}

scan_status scan_options_set_order(scan_options *options, scan_order order)
{
    if (!options || (order != SCAN_ORDER_C && order != SCAN_ORDER_FORTRAN))
        return MISUSE("%s needs options and a scan_order", __func__);
    free(options->examples);
    options->examples = NULL;
    options->order = order;
    return SCAN_OK;
}

scan_status scan_options_set_layout(scan_options *options, const scan_array *args, size_t count)
{
    if (!options || (count && !args) || count > INT32_MAX)
        return MISUSE("%s needs options and a list of arrays", __func__);
    for (size_t i = 0; i < count; i++)
        if (args[i].rank < 0 || args[i].rank > SCAN_MAX_RANK || (args[i].rank && !args[i].shape))
            return MISUSE("%s: array %zu needs a rank from 0 to %d and a shape", __func__, i, SCAN_MAX_RANK);
    struct example *examples = memory_try(count * sizeof *examples);
    if (!examples)
        return out_of_memory();
    for (size_t i = 0; i < count; i++) {
        examples[i].rank = args[i].rank;
        array_strides(&args[i], examples[i].strides);
        for (int axis = 0; axis < args[i].rank; axis++)
            examples[i].shape[axis] = args[i].shape[axis];
    }
    free(options->examples);
    options->examples = examples;
    options->example_count = count;
    return SCAN_OK;
}

scan_status scan_options_set_size(scan_options *options, const char *name, int64_t value)
{
    if (!options || !name || value < 0)
        return MISUSE("%s needs options, a name and a size that is not negative", __func__);
    struct named_size *known = options->sizes;
    while (known && strcmp(known->name, name) != 0)
        known = known->older;
    if (!known) {
        if (!(known = memory_try(sizeof *known + strlen(name) + 1)))
            return out_of_memory();
        memcpy(known->name, name, strlen(name) + 1);
        known->older = options->sizes;
        options->sizes = known;
    }
    known->value = value;
    return SCAN_OK;
}

scan_status scan_options_set_cache_dir(scan_options *options, const char *path)
{
    return options ? set_string(&options->cache_dir, path) : MISUSE("%s needs options", __func__);
}

scan_status scan_options_set_cache_only(scan_options *options, bool cache_only)
{
    if (!options)
        return MISUSE("%s needs options", __func__);
    options->cache_only = cache_only;
    return SCAN_OK;
}

scan_status scan_options_set_sleef_math(scan_options *options, bool sleef_math)
{
    if (!options)
        return MISUSE("%s needs options", __func__);
    options->sleef_math = sleef_math;
    return SCAN_OK;
}

scan_status scan_options_set_check(scan_options *options, bool check)
{
    if (!options)
        return MISUSE("%s needs options", __func__);
    options->check = check;
    return SCAN_OK;
}

static void check_target(void *name)
{
    target_named(name);
}

scan_status scan_options_set_target(scan_options *options, const char *name)
{
    if (!options)
        return MISUSE("%s needs options", __func__);
    scan_status status = name ? error_guard(check_target, (void *)name) : SCAN_OK;
    return status ? status : set_string(&options->target, name);
}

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
    options = options ? options : &defaults;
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

const char *scan_version(void)
{
    return SCAN_VERSION;
}
