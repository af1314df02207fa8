/* scan_tune: times the candidates of `auto`, with and without fusion and from the least estimate up. Then it amends the
 * best of them one step at a time, keeping whatever is faster. */
#include "base/log.h"
#include "base/memory.h"
#include "driver/kernel.h"
#include "runtime/call.h"
#include "runtime/launch.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_ALTERNATIVES = 6, FEWEST_ROUNDS = 5, MOST_ROUNDS = 200, MOST_CALLS_IN_A_ROUND = 1000 };

/* A candidate must be this much faster to replace the best, so that noise does not pick it. */
static const double margin = 0.98;
static const double seconds_in_a_round = 2e-4, share_for_families = 0.7;

/* What goes before and after `auto` for each kind of fusion. */
static const char *const fusions[][2] = {{"", ""}, {"", "; without(fuseAll)"}, {"repeat(fuse); ", ""}};

/* The amendments that are tried where the best so far has a step that starts so. */
static const struct {
    const char *step, *alternatives[MOST_ALTERNATIVES];
} amendments[] = {
    {"stream(", {"without(stream)", "stream"}},
    {"prefetch(", {"without(prefetch)", "prefetch(1)", "prefetch(2)", "prefetch(4)", "prefetch(8)"}},
    {"split(auto)", {"split(32)", "split(64)", "split(128)", "split(256)", "split(512)", "split(1024)"}},
    {"peel", {"without(peel)"}},
    {"share", {"without(share)"}},
    {"carry", {"without(carry)"}},
    {"mapPar", {"without(mapPar)"}},
};

typedef struct candidate {
    const char *strategy, *steps;
    double cycles;       /* auto's estimate for a call; 0 if there is none */
    double widest_run;   /* the most iterations of a loop that is run in lanes */
    const char *verdict; /* NULL if it ran and gave the right bits */
    double seconds;
} candidate;

typedef VEC(candidate) candidates;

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
    candidate fastest;
    candidates tried;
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
        copies[i].data = first + ((uintptr_t)copies[i].data - (uintptr_t)first) % CACHE_LINE_BYTES;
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

/* The mean of some calls in steady state: after one that brings its code and scratch back into the caches. */
static double time_calls(const tuning *t, scan_kernel *kernel, const scan_array *args, int calls)
{
    double total = 0;
    for (int call = calls > 1 ? 0 : 1; call <= calls; call++) {
        restore_outputs(t, args, true);
        double start = seconds_now();
        fail_unless_ok(scan_kernel_run(kernel, args, t->count));
        total += call ? seconds_now() - start : 0;
    }
    return total / calls;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Runs the trial and the best in turn, since only ratios hold on a shared machine. Returns the trial's time. */
static double time_beside_best(const tuning *t)
{
    double ratios[MOST_ROUNDS], until = seconds_now() + t->seconds / 60, once = time_calls(t, t->trial, t->work, 1);
    if (t->best && once > 4 * t->fastest.seconds + 1e-3)
        return once;
    int rounds = 0, calls = 1 + (int)(seconds_in_a_round / (once + seconds_in_a_round / MOST_CALLS_IN_A_ROUND));
    for (; rounds < MOST_ROUNDS && (rounds < FEWEST_ROUNDS || seconds_now() < until); rounds++)
        ratios[rounds] =
            time_calls(t, t->trial, t->work, calls) / (t->best ? time_calls(t, t->best, t->work, calls) : 1);
    qsort(ratios, (size_t)rounds, sizeof *ratios, by_value);
    return ratios[rounds / 2] * (t->best ? t->fastest.seconds : 1);
}

static void compile_trial(void *context)
{
    tuning *t = context;
    t->trial = kernel_new(t->program, &t->chosen);
}

static void measure(tuning *t, candidate *c)
{
    t->chosen.strategy = c->steps;
    scan_status status = error_guard(compile_trial, t);
    if (status != SCAN_OK && (!t->best || status == SCAN_ERROR_MEMORY))
        fail_unless_ok(status);
    if (status != SCAN_OK) {
        c->verdict = "does not apply";
        return;
    }
    restore_outputs(t, t->work, false);
    status = scan_kernel_run(t->trial, t->work, t->count);
    if (status != SCAN_ERROR_LIMIT || !t->best)
        fail_unless_ok(status);
    if (status == SCAN_OK && has_expected_outputs(t))
        c->seconds = time_beside_best(t);
    else
        c->verdict = status ? "past a limit" : "other bits";
}

static bool has_time(const tuning *t, double share)
{
    return seconds_now() - t->started < share * t->seconds;
}

typedef struct drafting {
    tuning *t;
    candidate made;
    candidates *others;
    int fusion;
    const char *prefix;
} drafting;

static void draft(arena *memory, void *context)
{
    drafting *d = context;
    tuning *t = d->t;
    t->chosen.strategy = d->made.strategy;
    rewrite_result done = pipeline_rewrite(memory, t->program, &t->chosen, t->chosen.layouts);
    d->made.steps = rewrite_steps(t->memory, &done);
    vec_each (each, done.candidates) {
        d->made.cycles += each->reason ? each->cost.cycles * each->cost.iterations : 0;
        d->made.widest_run =
            each->reason && each->cost.lane_extent > d->made.widest_run ? each->cost.lane_extent : d->made.widest_run;
    }
    if (d->others)
        vec_push(t->memory, *d->others, d->made);
    for (const considered *each = done.candidates.at, *best = each;
         d->others && each < done.candidates.at + done.candidates.count; each++) {
        best = each->loop == best->loop ? best : each;
        const char *strategy = arena_format(t->memory, "%s%s%s%s", d->prefix, fusions[d->fusion][0],
                                            considered_strategy(memory, each), fusions[d->fusion][1]);
        double more = (each->cost.cycles - best->cost.cycles) * each->cost.iterations;
        vec_push(t->memory, *d->others, ((candidate){strategy, .cycles = d->made.cycles + more}));
    }
}

/* Times a strategy, unless it does not apply or takes the same steps as an earlier one. */
static void try_strategy(tuning *t, const char *strategy)
{
    drafting d = {.t = t, .made.strategy = strategy};
    scan_status status = arena_guard(draft, &d);
    if (status != SCAN_OK && t->best && status != SCAN_ERROR_MEMORY)
        return;
    fail_unless_ok(status);
    vec_each (earlier, t->tried)
        if (strcmp(earlier->steps, d.made.steps) == 0)
            return;
    measure(t, &d.made);
    vec_push(t->memory, t->tried, d.made);
    bool better = !d.made.verdict && (!t->best || d.made.seconds < margin * t->fastest.seconds);
    scan_kernel_free(better ? t->best : t->trial);
    t->best = better ? t->trial : t->best;
    t->fastest = better ? d.made : t->fastest;
    t->trial = NULL;
    if (t->progress)
        t->progress(has_time(t, 1) ? (seconds_now() - t->started) / t->seconds : 1, t->context);
}

/* Of equal estimates, the shorter string comes first. */
static int by_estimate(const void *a, const void *b)
{
    const candidate *one = a, *other = b;
    int order = by_value(&one->cycles, &other->cycles);
    return order ? order : (int)strlen(one->strategy) - (int)strlen(other->strategy);
}

static void try_families(tuning *t, const char *prefix)
{
    candidates all = {0};
    for (int i = 0; i < COUNT_OF(fusions); i++) {
        drafting d = {t,
                      {.strategy = arena_format(t->memory, "%s%sauto%s", prefix, fusions[i][0], fusions[i][1])},
                      &all,
                      i,
                      prefix};
        if (arena_guard(draft, &d) == SCAN_ERROR_MEMORY)
            fail_unless_ok(SCAN_ERROR_MEMORY);
    }
    if (all.count)
        qsort(all.at, (size_t)all.count, sizeof *all.at, by_estimate);
    for (int i = 0; i < all.count && has_time(t, share_for_families); i++)
        try_strategy(t, all.at[i].strategy);
}

/* Whether the call's sizes make the amendment change nothing. */
static bool is_moot(const tuning *t, const char *amendment)
{
    double bytes = 0;
    for (size_t i = 0; i < t->count; i++)
        bytes += (double)(t->spans[i].hi - t->spans[i].lo);
    if (strncmp(amendment, "split(", 6) == 0)
        return strtod(amendment + 6, NULL) >= t->fastest.widest_run;
    return strcmp(amendment, bytes > (double)host_last_cache_bytes() ? "stream" : "without(stream)") == 0 ||
           (t->chosen.threads == 1 && strcmp(amendment, "without(mapPar)") == 0);
}

static void try_amendments(tuning *t)
{
    for (int i = 0; i < COUNT_OF(amendments) && t->fastest.cycles > 0; i++) {
        const candidate base = t->fastest;
        for (int j = 0; j < MOST_ALTERNATIVES && strstr(base.steps, amendments[i].step) && has_time(t, 1); j++)
            if (amendments[i].alternatives[j] && !is_moot(t, amendments[i].alternatives[j]))
                try_strategy(t, arena_format(t->memory, "%s; %s", base.strategy, amendments[i].alternatives[j]));
    }
}

static const char *table_of(const tuning *t)
{
    text out = {.memory = t->memory};
    text_printf(&out, "%12s %9s %9s  %s\n", "time (us)", "speed-up", "estimated", "strategy");
    double first_cycles = 0;
    vec_each (c, t->tried) {
        first_cycles = first_cycles > 0 ? first_cycles : c->cycles;
        if (c->verdict)
            text_printf(&out, "%22s", c->verdict);
        else
            text_printf(&out, "%12.2f %8.0f%%", 1e6 * c->seconds, 100 * t->tried.at[0].seconds / c->seconds);
        text_printf(&out, " %9s  %s%s\n",
                    c->cycles > 0 ? arena_format(t->memory, "%.0f%%", 100 * first_cycles / c->cycles) : "", c->strategy,
                    c->strategy == t->fastest.strategy ? "  (fastest)" : "");
    }
    return text_string(&out);
}

static void prepare(tuning *t)
{
    const scan_program *program = t->program;
    call_facts facts = program_facts(t->memory, program);
    if (t->given && program_lacks_parameters(program, t->count)) {
        scan_array *all = NEW_ARRAY(t->memory, scan_array, program->arguments.count);
        program_add_defaults(program, t->given, t->count, all);
        t->given = all;
        t->count = scan_argument_count(program);
    }
    fail_unless_ok(call_check_types(&program->signature, t->given, t->count));
    fail_unless_ok(call_check_shapes(&program->signature, t->given, &facts));
    t->spans = facts.spans;
    t->chosen = settings_for(t->memory, t->options, program);
    t->chosen.backend = SCAN_BACKEND_JIT;
    t->chosen.cache_dir = NULL;
    t->chosen.cache_only = false;
    t->chosen.sizes = facts.sizes;
    t->chosen.threads = launch_threads(t->chosen.threads);
    for (size_t i = 0; i < t->count; i++)
        t->chosen.layouts[i] = layout_of(&t->given[i], t->chosen.order);
    t->work = copy_outputs(t);
    t->expected = copy_outputs(t);
    restore_outputs(t, t->expected, false);
}

static void tune(arena *memory, void *context)
{
    tuning *t = context;
    t->memory = memory;
    t->started = seconds_now(); /* under the guard, since it raises a floating-point flag */
    prepare(t);
    const char *own = *t->chosen.strategy ? t->chosen.strategy : "auto";
    drafting given = {.t = t, .made.strategy = own};
    draft(memory, &given);
    /* fastMath is asked for by name, so with it the baseline has it too. */
    bool is_fast = strstr(given.made.steps, "fastMath") != NULL;
    t->chosen.strategy = is_fast ? given.made.steps : "id";
    compile_trial(t);
    time_calls(t, t->trial, t->expected, 1);
    scan_kernel_free(t->trial);
    t->trial = NULL;
    try_strategy(t, own);
    if (!t->best)
        fail(SCAN_ERROR_STRATEGY, "the strategy to start from does not give the bits of 'id'");
    const char *last_part = strrchr(own, ';') ? strrchr(own, ';') + 1 : own;
    last_part += strspn(last_part, " ");
    try_families(t, strcmp(last_part, "auto") == 0 ? arena_substring(memory, own, (size_t)(last_part - own))
                    : is_fast                      ? "fastMath; "
                                                   : "");
    try_amendments(t);
    if (has_time(t, 1))
        try_strategy(t, is_fast ? "fastMath" : "id");
    if (t->table)
        *t->table = memory_string(table_of(t));
    *t->strategy = memory_string(t->fastest.strategy);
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
