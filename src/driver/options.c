#include "driver/options.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define MISUSE(...) error_set(SCAN_ERROR_USAGE, __VA_ARGS__)

enum { MOST_THREADS = 4096 };

const scan_options default_options = {.while_limit = 1000000};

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
    **out = default_options;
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

const char *scan_version(void)
{
    return SCAN_VERSION;
}
