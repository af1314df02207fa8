#include "trial.h"

#include "base/text.h"
#include "ir/ops.h"
#include "support/arrays.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { CALLS = 3, MOST_ARGUMENTS = 32 };
enum { COLUMNS, ROWS, LEVELS, FIRST, PAST, SIZE_COUNT };
static const char *const size_names[SIZE_COUNT] = {"n", "m", "nz", "first", "past"};

typedef struct trial_state {
    const trial *test;
    trial_notes *notes;
    verdict outcome;
    dice rolls;
    scan_program *program;
    scan_options *options;
    scan_kernel *reference, *tested;
    size_t count;
    int threads;
    test_layout layouts[MOST_ARGUMENTS];
    int64_t sizes[SIZE_COUNT];
    guarded_array *expected[MOST_ARGUMENTS], *got[MOST_ARGUMENTS];
} trial_state;

/* A device has its own elementary functions, so there the program hides each behind one that is exact. */
random_program trial_program(arena *memory, const trial *test)
{
    random_program program = random_program_new(memory, &(dice){dice_mix(test->seed, 0), test->pruned, test->entered});
    text whole = {.memory = memory};
    for (int op = 0; test->backend == SCAN_BACKEND_OPENCL && op < OP_PUBLIC_COUNT; op++)
        if (op_table[op].sleef_name && strstr(program.text, arena_format(memory, "%s(", op_table[op].spelling)))
            text_printf(&whole,
                        op_table[op].arity == 1 ? "fn %s(x) { x / (1.5 + abs(x)) }\n" : "fn %s(x, y) { x / 3.0 - y }\n",
                        op_table[op].spelling);
    text_printf(&whole, "%s", program.text);
    program.text = text_string(&whole);
    return program;
}

static const char *gpu_strategy(arena *memory, dice *rolls)
{
    static const char *const layouts[] = {"plain", "transposed", "padded", "swizzled"};
    static const char *const endings[] = {"auto", "id", "tryAll(peel)"};
    static const int group_sizes[] = {1, 3, 8, 32};
    int size = DICE_PICK(rolls, group_sizes), number = dice_between(rolls, 1, 9);
    const char *start = dice_percent(rolls, 60) ? "fuseAll" : "id", *step;
    if (dice_percent(rolls, 50)) {
        const char *layout = DICE_PICK(rolls, layouts);
        step = arena_format(memory, "try(collapse); mapGlobal(%d); try(stage(all, %s, %d, %d))", size, layout,
                            dice_between(rolls, 1, 3), number);
    } else {
        step = arena_format(memory, "%smapWorkGroup(%d)",
                            dice_percent(rolls, 40) ? arena_format(memory, "split(%d); ", number) : "", size);
    }
    return arena_format(memory, "%s; tryAll(%s); tryAll(mapLocal); %s", start, step, DICE_PICK(rolls, endings));
}

const char *trial_strategy(arena *memory, const trial *test, const random_program *program)
{
    if (!test->strategy)
        return test->fixed_strategy ? test->fixed_strategy : "auto";
    dice rolls = {dice_mix(test->seed, (uint64_t)test->strategy), test->pruned, test->entered};
    if (test->backend == SCAN_BACKEND_OPENCL && dice_percent(&rolls, 70))
        return gpu_strategy(memory, &rolls);
    return random_strategy(memory, &rolls, program);
}

static verdict PRINTF_LIKE(3, 4) conclude(trial_state *s, verdict outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->notes->problem, sizeof s->notes->problem, format, arguments);
    va_end(arguments);
    return outcome;
}

/* Most often every argument has the same order, since the tuned paths are for that. */
static void choose_layouts(trial_state *s)
{
    static const axis_order orders[] = {ORDER_C, ORDER_C, ORDER_FORTRAN, ORDER_FORTRAN, ORDER_ROTATED};
    axis_order usual = DICE_PICK(&s->rolls, orders);
    s->threads = dice_between(&s->rolls, 1, 3);
    int percent_odd = dice_percent(&s->rolls, 60) ? 0 : 30;
    for (size_t i = 0; i < s->count; i++) {
        test_layout *layout = &s->layouts[i];
        layout->order = dice_percent(&s->rolls, percent_odd) ? DICE_PICK(&s->rolls, orders) : usual;
        layout->padding = dice_percent(&s->rolls, 30) ? dice_between(&s->rolls, 1, 3) : 0;
        layout->gap = dice_percent(&s->rolls, percent_odd / 2);
        layout->reversed = dice_percent(&s->rolls, percent_odd) ? (unsigned)dice_below(&s->rolls, 8) : 0;
        layout->guard_before = dice_percent(&s->rolls, 35);
    }
}

static void choose_sizes(trial_state *s)
{
    dice *rolls = &s->rolls;
    int levels = dice_percent(rolls, 85) ? dice_between(rolls, 4, 11) : dice_below(rolls, 4);
    if (dice_percent(rolls, 6))
        levels = dice_between(rolls, 16, 20);
    s->sizes[COLUMNS] = dice_below(rolls, dice_percent(rolls, 25) ? 10 : 71);
    s->sizes[ROWS] = dice_percent(rolls, 90) ? dice_between(rolls, 2, 5) : dice_below(rolls, 2);
    s->sizes[LEVELS] = levels;
    s->sizes[FIRST] = dice_below(rolls, levels / 2 + 1);
    s->sizes[PAST] = dice_percent(rolls, 85) ? levels - dice_below(rolls, levels / 2 + 1) : 0;
}

static void describe_call(const trial_state *s, arena *memory)
{
    static const char *const orders[] = {"C", "Fortran", "rotated"};
    text line = {.memory = memory};
    for (int i = 0; i < SIZE_COUNT; i++)
        text_printf(&line, "%s=%" PRId64 " ", size_names[i], s->sizes[i]);
    text_printf(&line, "threads=%d", s->threads);
    for (size_t i = 0; i < s->count; i++) {
        const scan_array *view = &s->got[i]->view;
        if (!view->rank)
            continue;
        text_printf(&line, "\n  %s: %s order, strides", scan_argument_name(s->program, i), orders[s->layouts[i].order]);
        for (int axis = 0; axis < view->rank; axis++)
            text_printf(&line, " %" PRId64, s->got[i]->strides[axis]);
    }
    snprintf(s->notes->call, sizeof s->notes->call, "%s", text_string(&line));
}

static double random_element(dice *rolls, scan_dtype dtype, int percent_rare)
{
    static const double rare_floats[] = {0.0, -0.0, 1.0, 2.5, NAN, INFINITY, -INFINITY, 1e30, -3e9, 1e-42, 1e-310};
    static const double rare_integers[] = {INT32_MIN, INT32_MAX, -1, 1 << 20};
    bool is_rare = dice_percent(rolls, percent_rare);
    switch (dtype) {
    case SCAN_BOOL: return dice_below(rolls, 2);
    case SCAN_I32:
    case SCAN_I64: return is_rare ? DICE_PICK(rolls, rare_integers) : dice_between(rolls, -4, 9);
    default: return is_rare ? DICE_PICK(rolls, rare_floats) : (double)(dice_next(rolls) >> 11) * 0x1p-50 - 4;
    }
}

static void fill(const trial_state *s, size_t argument, const scan_array *array, dice rolls)
{
    const char *name = scan_argument_name(s->program, argument);
    for (int size = FIRST; size <= PAST; size++) {
        if (strcmp(name, size_names[size]) == 0) {
            array_set(array, 0, (double)s->sizes[size]);
            return;
        }
    }
    int percent_rare = dice_percent(&rolls, 25) ? 5 : 0;
    for (int64_t i = 0, count = array_count(array); i < count; i++)
        array_set(array, i, random_element(&rolls, array->dtype, percent_rare));
}

static void make_arguments(trial_state *s, uint64_t call_seed)
{
    for (size_t i = 0; i < s->count; i++) {
        int64_t shape[SCAN_MAX_RANK];
        fail_unless_ok(scan_argument_shape_for(s->program, size_names, s->sizes, FIRST, i, shape));
        scan_dtype dtype = scan_argument_dtype(s->program, i);
        int rank = scan_argument_rank(s->program, i);
        s->expected[i] = guarded_new(dtype, rank, shape, (test_layout){0});
        s->got[i] = guarded_new(dtype, rank, shape, s->layouts[i]);
        dice contents = {.state = dice_mix(call_seed, i)};
        fill(s, i, &s->expected[i]->view, contents);
        fill(s, i, &s->got[i]->view, contents);
        if (scan_argument_role(s->program, i) == SCAN_INPUT)
            guarded_make_read_only(s->got[i]);
    }
}

static void free_arguments(trial_state *s)
{
    for (size_t i = 0; i < s->count; i++) {
        if (s->expected[i])
            guarded_free(s->expected[i]);
        if (s->got[i])
            guarded_free(s->got[i]);
        s->expected[i] = s->got[i] = NULL;
    }
}

static void gather_views(const trial_state *s, guarded_array *const *arrays, scan_array *views)
{
    for (size_t i = 0; i < s->count; i++)
        views[i] = arrays[i]->view;
}

/* After SCAN_ERROR_ARGUMENT both sides still hold their first contents, so they compare as well. */
static verdict compare_arrays(trial_state *s, scan_status expected)
{
    for (size_t i = 0; i < s->count; i++) {
        const char *name = scan_argument_name(s->program, i);
        const scan_array *want = &s->expected[i]->view, *got = &s->got[i]->view;
        if (!guarded_padding_intact(s->got[i]) || !guarded_padding_intact(s->expected[i]))
            return conclude(s, VERDICT_BAD_ANSWER, "memory around the elements of '%s' was written", name);
        int64_t at = expected == SCAN_ERROR_RUN ? -1 : array_difference(want, got);
        if (at >= 0)
            return conclude(s, VERDICT_BAD_ANSWER, "element %" PRId64 " of '%s', in C order, is %.17g and not %.17g",
                            at, name, array_get(got, at), array_get(want, at));
    }
    return expected == SCAN_OK ? VERDICT_COMPARED : VERDICT_FAULTED;
}

/* A layout is compiled on its first call, so a call can decline a strategy too. */
static bool declines(const trial_state *s, scan_status status)
{
    bool is_auto = !s->test->strategy && !s->test->fixed_strategy;
    return !is_auto && (status == SCAN_ERROR_STRATEGY || status == SCAN_ERROR_LIMIT);
}

static verdict call_both(trial_state *s, arena *memory)
{
    scan_array views[MOST_ARGUMENTS];
    gather_views(s, s->expected, views);
    scan_status expected = scan_kernel_run(s->reference, views, s->count);
    const char *reference_said = expected ? arena_string(memory, scan_last_error()) : "success";
    if (expected != SCAN_OK && expected != SCAN_ERROR_ARGUMENT && expected != SCAN_ERROR_RUN)
        return conclude(s, VERDICT_BAD_STATUS, "the interpreter gave status %d: %s", expected, reference_said);

    gather_views(s, s->got, views);
    scan_status got = SCAN_OK;
    if (!s->tested) {
        fail_unless_ok(scan_options_set_layout(s->options, views, s->count));
        got = scan_jit_compile(s->program, s->options, &s->tested);
        if (got != SCAN_OK && !declines(s, got))
            return conclude(s, VERDICT_BAD_COMPILE, "compiling gave status %d: %s", got, scan_last_error());
    }
    if (got == SCAN_OK)
        got = scan_kernel_run(s->tested, views, s->count);
    if (declines(s, got))
        return conclude(s, VERDICT_DECLINED, "%s", scan_last_error());
    bool may_differ = expected == SCAN_ERROR_RUN && (got == SCAN_OK || got == SCAN_ERROR_ARGUMENT);
    if (got != expected && !may_differ)
        return conclude(s, VERDICT_BAD_STATUS, "the interpreter gave status %d: %s\nbut the kernel gave status %d: %s",
                        expected, reference_said, got, got ? scan_last_error() : "success");
    conclude(s, VERDICT_FAULTED, "%s", reference_said);
    return compare_arrays(s, expected);
}

static void prepare(trial_state *s, const char *strategy)
{
    s->count = scan_argument_count(s->program);
    choose_layouts(s);
    fail_unless_ok(scan_options_new(&s->options));
    fail_unless_ok(scan_options_set_cache_dir(s->options, "off"));
    fail_unless_ok(scan_options_force_strategy(s->options, "id"));
    fail_unless_ok(scan_options_set_backend(s->options, SCAN_BACKEND_INTERPRETER));
    fail_unless_ok(scan_jit_compile(s->program, s->options, &s->reference));
    fail_unless_ok(scan_options_force_strategy(s->options, strategy));
    fail_unless_ok(scan_options_set_backend(s->options, s->test->backend));
    fail_unless_ok(scan_options_set_threads(s->options, s->threads));
    if (s->test->target)
        fail_unless_ok(scan_options_set_target(s->options, s->test->target));
}

static void run_calls(arena *memory, void *context)
{
    trial_state *s = context;
    random_program generated = trial_program(memory, s->test);
    if (scan_program_parse(generated.text, &s->program) != SCAN_OK) {
        s->outcome = conclude(s, VERDICT_BAD_PROGRAM, "%s", scan_last_error());
        return;
    }
    /* The seeds of the calls come first, so that they stay when pruning removes an argument. */
    uint64_t first_call = dice_next(&s->rolls);
    prepare(s, trial_strategy(memory, s->test, &generated));
    for (int call = 0; call < CALLS && s->outcome <= VERDICT_FAULTED; call++) {
        s->rolls.state = dice_mix(first_call, (uint64_t)call);
        choose_sizes(s);
        make_arguments(s, dice_next(&s->rolls));
        describe_call(s, memory);
        verdict outcome = call_both(s, memory);
        if (outcome != VERDICT_FAULTED)
            s->outcome = outcome;
        free_arguments(s);
    }
}

verdict trial_run(const trial *test, trial_notes *notes)
{
    notes->call[0] = notes->problem[0] = '\0';
    trial_state s = {.test = test, .notes = notes, .outcome = VERDICT_FAULTED};
    s.rolls.state = dice_mix(~test->seed, (uint64_t)test->strategy);
    scan_status status = arena_guard(run_calls, &s);
    if (status != SCAN_OK)
        s.outcome = conclude(&s, VERDICT_BAD_COMPILE, "setting up gave status %d: %s", status, scan_last_error());
    free_arguments(&s);
    scan_kernel_free(s.tested);
    scan_kernel_free(s.reference);
    scan_options_free(s.options);
    scan_program_free(s.program);
    return s.outcome;
}
