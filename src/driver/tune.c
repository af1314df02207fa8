/* scan_tune: starts from the steps that the options' strategy takes, and then from auto's. It varies one kind of choice
 * at a time, keeping whatever is faster. */
#include "base/log.h"
#include "base/memory.h"
#include "driver/kernel.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ALTERNATIVES = 7, FEWEST_ROUNDS = 3, MOST_ROUNDS = 200, MOST_PASSES = 3 };

/* A candidate must be this much faster to replace the best, so that noise does not pick it. */
static const double margin = 0.98;

/* Each step that starts with `rule` is replaced by an alternative, or followed by one that starts with "+". */
static const struct {
    const char *rule, *alternatives[MOST_ALTERNATIVES];
} choices[] = {
    {"split(", {"split(auto)", "split(32)", "split(64)", "split(128)", "split(256)", "split(512)", "split(1024)"}},
    {"stream", {"id", "stream"}},
    {"prefetch(", {"id", "prefetch(1)", "prefetch(2)", "prefetch(4)"}},
    {"interleave(", {"id", "interleave(2)", "interleave(4)"}},
    {"vectorize(",
     {"vectorize(4)", "vectorize(8)", "vectorize(16)", "vectorize(32)", "+prefetch(8)", "+interleave(2)"}},
    {"stage", {"id"}},
    {"peel", {"id"}},
    {"mapPar", {"id"}},
};

typedef VEC(const char *) steps;

typedef struct candidate {
    const char *label, *strategy, *verdict; /* the verdict is NULL if it ran and gave the right bits */
    double seconds;
} candidate;

typedef struct tuning {
    const scan_program *program;
    const scan_options *options;
    const scan_array *given;
    size_t count;
    double started, seconds;
    scan_tune_progress *progress;
    void *context;
    char **strategy, **table;

    arena *memory;
    settings chosen;
    byte_span *spans;
    scan_array *work, *expected; /* the arguments, with copies of what is written */
    scan_kernel *best, *trial;
    double best_seconds;
    const char *best_strategy;
    VEC(candidate) tried;
} tuning;

/* Each copy keeps its array's strides and its place within a cache line. */
static scan_array *copy_outputs(const tuning *t)
{
    scan_array *copies = COPY_ARRAY(t->memory, t->given, t->count);
    for (size_t i = 0; i < t->count; i++) {
        if (scan_argument_role(t->program, i) == SCAN_INPUT)
            continue;
        char *block = arena_alloc(t->memory, (size_t)(t->spans[i].hi - t->spans[i].lo) + CACHE_LINE_BYTES, 1);
        char *first = block - t->spans[i].lo;
        copies[i].data = first + ((uintptr_t)t->given[i].data - (uintptr_t)first) % CACHE_LINE_BYTES;
    }
    return copies;
}

/* Gives the arguments that are written, or only those updated in place, their given contents. */
static void restore_outputs(const tuning *t, const scan_array *to, bool only_in_place)
{
    for (size_t i = 0; i < t->count; i++) {
        const call_parameter *declared = &t->program->signature.parameters[i];
        if (declared->is_written && (declared->is_read || !only_in_place))
            array_copy(&to[i], &t->given[i]);
    }
}

/* Any NaN equals any other. */
static bool same_elements(const scan_array *a, const scan_array *b, const int64_t *strides, int axis, int64_t offset)
{
    if (axis < a->rank) {
        for (int64_t i = 0; i < a->shape[axis]; i++)
            if (!same_elements(a, b, strides, axis + 1, offset + i * strides[axis]))
                return false;
        return true;
    }
    scalar x = scalar_load(a->data, offset, a->dtype), y = scalar_load(b->data, offset, a->dtype);
    return x.i == y.i ||
           (dtype_is_float(a->dtype) && op_evaluate(OP_ISNAN, a->dtype, &x).i && op_evaluate(OP_ISNAN, a->dtype, &y).i);
}

static bool has_expected_outputs(const tuning *t)
{
    for (size_t i = 0; i < t->count; i++) {
        int64_t strides[SCAN_MAX_RANK];
        array_strides(&t->work[i], strides);
        if (t->program->signature.parameters[i].is_written &&
            !same_elements(&t->work[i], &t->expected[i], strides, 0, 0))
            return false;
    }
    return true;
}

static double time_once(const tuning *t, scan_kernel *kernel, const scan_array *args)
{
    restore_outputs(t, args, true);
    double start = seconds_now();
    fail_unless_ok(scan_kernel_run(kernel, args, t->count));
    return seconds_now() - start;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Runs the trial and the best in turn, since only ratios hold on a shared machine. Returns the trial's time. */
static double time_beside_best(const tuning *t, double first_run)
{
    double ratios[MOST_ROUNDS], until = seconds_now() + t->seconds / 40;
    int rounds = 0;
    if (t->best && first_run > 4 * t->best_seconds + 1e-3)
        return first_run;
    for (; rounds < MOST_ROUNDS && (rounds < FEWEST_ROUNDS || seconds_now() < until); rounds++)
        ratios[rounds] = time_once(t, t->trial, t->work) / (t->best ? time_once(t, t->best, t->work) : 1);
    qsort(ratios, (size_t)rounds, sizeof *ratios, by_value);
    return ratios[rounds / 2] * (t->best ? t->best_seconds : 1);
}

static void compile_trial(void *context)
{
    tuning *t = context;
    t->trial = kernel_new(t->program, &t->chosen);
}

static void measure(tuning *t, candidate *c)
{
    t->chosen.strategy = c->strategy;
    scan_status status = error_guard(compile_trial, t);
    if (status != SCAN_OK && (!t->best || status == SCAN_ERROR_MEMORY))
        fail_unless_ok(status);
    if (status != SCAN_OK) {
        c->verdict = "does not apply";
        return;
    }
    restore_outputs(t, t->work, false);
    double first_run = time_once(t, t->trial, t->work);
    if (has_expected_outputs(t))
        c->seconds = time_beside_best(t, first_run);
    else
        c->verdict = "other bits";
}

/* Returns whether it is the new best. */
static bool try_strategy(tuning *t, const char *label, const char *strategy)
{
    vec_each (earlier, t->tried)
        if (strcmp(earlier->strategy, strategy) == 0)
            return false;
    candidate c = {.label = label, .strategy = strategy};
    measure(t, &c);
    vec_push(t->memory, t->tried, c);
    bool better = !c.verdict && (!t->best || c.seconds < margin * t->best_seconds);
    scan_kernel_free(better ? t->best : t->trial);
    if (better) {
        t->best = t->trial;
        t->best_seconds = c.seconds;
        t->best_strategy = strategy;
    }
    t->trial = NULL;
    double done = (seconds_now() - t->started) / t->seconds;
    if (t->progress)
        t->progress(done < 1 ? done : 1, t->context);
    return better;
}

static const char *joined(arena *memory, const steps *list)
{
    text all = {.memory = memory};
    vec_each (step, *list)
        if (strncmp(*step, "id @", 4) != 0)
            text_printf(&all, "%s%s", all.length ? "; " : "", *step);
    return all.length ? text_string(&all) : "id";
}

static steps varied(arena *memory, const steps *base, const steps *best, const char *rule, const char *alternative)
{
    steps list = {COPY_ARRAY(memory, best->at, best->count), best->count, best->count};
    for (int i = 0; i < list.count; i++) {
        const char *where = strstr(base->at[i], " @ ");
        if (!where || strncmp(base->at[i], rule, strlen(rule)) != 0)
            continue;
        list.at[i] = *alternative == '+' ? arena_format(memory, "%s; %s%s", base->at[i], alternative + 1, where)
                                         : arena_format(memory, "%s%s", alternative, where);
    }
    return list;
}

static bool has_time(const tuning *t)
{
    return seconds_now() - t->started < t->seconds;
}

static void search(tuning *t, const steps *base)
{
    steps best = *base;
    bool improved = true;
    for (int pass = 0; improved && pass < MOST_PASSES; pass++) {
        improved = false;
        for (int i = 0; i < COUNT_OF(choices) * MOST_ALTERNATIVES && has_time(t); i++) {
            const char *rule = choices[i / MOST_ALTERNATIVES].rule,
                       *alternative = choices[i / MOST_ALTERNATIVES].alternatives[i % MOST_ALTERNATIVES];
            if (!alternative)
                continue;
            steps list = varied(t->memory, base, &best, rule, alternative);
            const char *label = strcmp(alternative, "id") == 0
                                    ? arena_format(t->memory, "no %.*s", (int)strcspn(rule, "("), rule)
                                : *alternative == '+' ? arena_format(t->memory, "with %s", alternative + 1)
                                                      : alternative;
            if (try_strategy(t, label, joined(t->memory, &list))) {
                best = list;
                improved = true;
            }
        }
    }
}

static const char *table_of(const tuning *t)
{
    text out = {.memory = t->memory};
    text_printf(&out, "%-28s %12s %9s\n", "change to the best so far", "time (us)", "speed-up");
    vec_each (c, t->tried) {
        if (c->verdict)
            text_printf(&out, "%-28s %22s\n", c->label, c->verdict);
        else
            text_printf(&out, "%-28s %12.1f %8.0f%%%s\n", c->label, 1e6 * c->seconds,
                        100 * t->tried.at[0].seconds / c->seconds, c->strategy == t->best_strategy ? "  fastest" : "");
    }
    return text_string(&out);
}

static void prepare(tuning *t)
{
    const scan_program *program = t->program;
    call_facts facts = program_facts(t->memory, program);
    fail_unless_ok(call_check_types(&program->signature, t->given, t->count));
    fail_unless_ok(call_check_shapes(&program->signature, t->given, &facts));
    t->spans = facts.spans;
    t->chosen = settings_for(t->memory, t->options, program);
    t->chosen.backend = SCAN_BACKEND_JIT;
    t->chosen.cache_dir = NULL;
    t->chosen.cache_only = false;
    for (size_t i = 0; i < t->count; i++)
        t->chosen.layouts[i] = layout_of(&t->given[i], t->chosen.order);
    t->work = copy_outputs(t);
    t->expected = copy_outputs(t);
    restore_outputs(t, t->expected, false);
}

static steps steps_of(const tuning *t, const char *strategy)
{
    rewrite_result done = rewrite(t->memory, &(rewrite_request){t->program, strategy, t->chosen.strategy_origin,
                                                                t->chosen.layouts, t->chosen.machine});
    return (steps){done.steps.at, done.steps.count, done.steps.count};
}

static void tune(arena *memory, void *context)
{
    tuning *t = context;
    t->memory = memory;
    t->started = seconds_now(); /* under the guard, since it raises a floating-point flag */
    prepare(t);
    const char *own = *t->chosen.strategy ? t->chosen.strategy : "auto";
    steps base = steps_of(t, own);
    const char *spelt_out = joined(memory, &base);
    /* fastMath is asked for by name, so with it the baseline has it too. */
    bool is_fast = strstr(spelt_out, "fastMath") != NULL;
    t->chosen.strategy = is_fast ? spelt_out : "id";
    compile_trial(t);
    candidate baseline = {
        .label = "id, the baseline", .strategy = t->chosen.strategy, .seconds = time_once(t, t->trial, t->expected)};
    scan_kernel_free(t->trial);
    t->trial = NULL;
    try_strategy(t, strlen(own) < 28 ? own : "the given strategy", spelt_out);
    if (!t->best)
        fail(SCAN_ERROR_STRATEGY, "the strategy to start from does not give the bits of 'id'");
    search(t, &base);
    /* Varying steps cannot find a choice that the given strategy leaves out altogether. */
    const char *automatic = is_fast ? "fastMath; auto" : "auto";
    steps others = steps_of(t, automatic);
    if (has_time(t) && strcmp(joined(memory, &others), spelt_out) != 0) {
        try_strategy(t, automatic, joined(memory, &others));
        search(t, &others);
    }
    if (strcmp(baseline.strategy, spelt_out) != 0)
        vec_push(memory, t->tried, baseline);
    if (t->table)
        *t->table = memory_string(table_of(t));
    *t->strategy = memory_string(t->best_strategy);
}

scan_status scan_tune(const scan_program *program, const scan_options *options, const scan_array *args, size_t count,
                      double seconds, scan_tune_progress *progress, void *context, char **strategy, char **table)
{
    if (strategy)
        *strategy = NULL;
    if (table)
        *table = NULL;
    if (!program || !strategy || !(seconds > 0))
        return error_set(SCAN_ERROR_USAGE, "scan_tune needs a program, a positive time and a place for the strategy");
    tuning t = {program, options, args, count, 0, seconds, progress, context, strategy, table, .best = NULL};
    scan_status status = arena_guard(tune, &t);
    scan_kernel_free(t.best);
    scan_kernel_free(t.trial);
    if (status != SCAN_OK && table) {
        free(*table);
        *table = NULL;
    }
    if (status == SCAN_OK && progress)
        progress(1, context);
    return status;
}
