#include "trial.h"

#include "driver/options.h"
#include "ir/ops.h"
#include "judge.h"
#include "passes/outline.h"

#include <stdio.h>
#include <string.h>

enum { SMALL_CALLS = 4, STEPS_OF_A_LARGE_CALL = 1000000, MOST_GROWTH = 150 };

/* A device has its own sin, erf and so on, so there the program hides each behind one that is exact. */
random_program trial_program(arena *memory, const trial *test, scan_builder *builder)
{
    dice rolls = {dice_mix(test->seed, 0), test->pruned, test->entered};
    if (dice_mix(test->seed, test->seed) % 100 < 10)
        return random_field_program(memory, &rolls, builder);
    random_program program = random_program_new(memory, &rolls, test->backend == SCAN_BACKEND_OPENCL);
    text whole = {.memory = memory};
    for (int op = 0; test->backend == SCAN_BACKEND_OPENCL && op < OP_PUBLIC_COUNT; op++)
        if (!op_is_portable((ir_op)op, MATH_FUSED) &&
            strstr(program.text, arena_format(memory, "%s(", op_table[op].spelling)))
            text_printf(&whole,
                        op_table[op].arity == 1 ? "fn %s(x) { x / (1.5 + abs(x)) }\n" : "fn %s(x, y) { x / 3.0 - y }\n",
                        op_table[op].spelling);
    text_printf(&whole, "%s", program.text);
    for (char *at = whole.bytes; test->derivatives && test->seed % 4 && (at = strstr(at, "f32"));)
        memcpy(at, (char[]){'f', '6', '4'}, 3);
    program.text = text_string(&whole);
    return program;
}

strategy_choice trial_strategy(arena *memory, const trial *test, const random_program *program)
{
    if (!test->strategy)
        return (strategy_choice){.text = test->fixed_strategy ? test->fixed_strategy : "auto"};
    dice rolls = {dice_mix(test->seed, (uint64_t)test->strategy), test->pruned, test->entered};
    return random_strategy(memory, &rolls, program, test->backend == SCAN_BACKEND_OPENCL);
}

/* fastMath changes the bits, so the answer comes from a kernel with other lanes, threads and layouts. False if the
 * changed arithmetic leads to a fault. */
static bool take_fast_math_answer(trial_state *s)
{
    int threads = s->threads;
    s->threads = 1;
    run_subject(s, &s->fast_math_reference, &s->expected);
    s->threads = threads;
    s->answer.outcome = s->answer.outcome == ORACLE_NO_FAULT ? ORACLE_NO_FAULT : ORACLE_MAY_FAULT;
    return s->fast_math_reference.status == SCAN_OK;
}

static void count_features(const trial_state *s)
{
    bool answers = s->tested.status == SCAN_OK;
    const bool is_tested[FEATURE_COUNT] = {
        [FEATURE_THREADS] = answers && s->probe.took[PATH_THREADS],
        [FEATURE_TILES] = answers && s->probe.took[PATH_TILES],
        [FEATURE_STREAMING] = answers && s->probe.took[PATH_STREAMING],
        [FEATURE_REQUIRED_FAULT] = s->answer.outcome == ORACLE_MUST_FAULT && s->tested.status == SCAN_ERROR_RUN,
        [FEATURE_FAULT_ON_THREADS] = s->tested.status == SCAN_ERROR_RUN && s->probe.took[PATH_THREADS],
        [FEATURE_EXPLAINED] = answers && s->explained.strategy,
        [FEATURE_FAST_MATH] = answers && s->fast_math_reference.strategy,
        [FEATURE_FIELD_VIEW] = answers && s->generated.is_built,
        [FEATURE_ASSERTION] = strstr(s->tested.message, "assertion failed"),
        [FEATURE_BARRIERS] = answers && s->has_barriers,
    };
    for (int i = 0; i < FEATURE_COUNT; i++)
        s->notes->features[i] += is_tested[i];
}

static verdict try_call(trial_state *s, int64_t growth)
{
    choose_sizes(&s->rolls, growth, s->sizes);
    s->threads = dice_between(&s->rolls, growth > 1 ? 2 : 1, 4);
    s->probe = (call_probe){.plans_as_large = growth == 1 && dice_percent(&s->rolls, 50)};
    arguments_fill(&s->initial, &s->rolls, s->program, s->layouts, s->sizes);
    arguments_copy(&s->expected, &s->initial, s->program, NULL);
    describe_call(s, &(subject){.name = "the oracle"});
    math_family before = math_use(target_named(s->target)->math);
    s->answer = oracle_run(
        &(oracle_call){s->generated.text, SIZE_COUNT, size_names, s->sizes, s->expected.views, s->while_limit});
    math_use(before);
    s->notes->calls++;
    if (s->answer.outcome == ORACLE_GAVE_UP) {
        s->notes->skipped_calls++;
        return VERDICT_SKIPPED;
    }
    judge(s, &s->interpreter);
    if (s->reprinted.program) {
        judge(s, &s->reprinted);
        judge(s, &s->mapped);
    }
    if (s->checked.strategy)
        judge_checking_mode(s);
    if (s->fast_math_reference.strategy && !take_fast_math_answer(s))
        return VERDICT_FAULTED;
    s->probe = (call_probe){.plans_as_large = s->probe.plans_as_large};
    judge(s, &s->tested);
    if (s->answer.outcome != ORACLE_NO_FAULT && s->tested.status != SCAN_ERROR_ARGUMENT &&
        s->test->backend != SCAN_BACKEND_OPENCL)
        require_same_fault_on_other_threads(s);
    count_features(s);
    if (s->explained.strategy)
        judge(s, &s->explained);
    snprintf(s->notes->problem, sizeof s->notes->problem, "%s", s->tested.message);
    return s->tested.status == SCAN_OK ? VERDICT_COMPARED : VERDICT_FAULTED;
}

static const char *choose_target(trial_state *s)
{
    static const char *const names[] = {"host", "host", "host", "x86-64", "avx2", "avx512", "aarch64"};
    const char *name = DICE_PICK(&s->rolls, names);
    if (s->test->target)
        return s->test->target;
    return s->test->backend == SCAN_BACKEND_OPENCL ? "opencl" : target_named(name)->runs_here ? name : "host";
}

/* Every other program gets its declarations from a module, and the value of a constant from a define. */
static scan_status parse_text(trial_state *s)
{
    const char *whole = s->generated.text, *own = strstr(whole, "program random(");
    if (s->test->seed % 2)
        return scan_program_parse(whole, &s->program);
    scan_parse_options *options;
    fail_unless_ok(scan_parse_options_new(&options));
    char *module = arena_substring(s->memory, whole, (size_t)(own - whole)), *gravity = strstr(module, "9.80665");
    if (gravity) {
        *gravity = '1';
        scan_parse_options_define(options, "gravity", "9.80665");
    }
    scan_parse_options_add_module(options, "declarations", module, strlen(module));
    own = arena_format(s->memory, "import \"declarations\"\n%s", own);
    scan_status status = scan_program_parse_with("<text>", own, strlen(own), options, &s->program);
    scan_parse_options_free(options);
    return status;
}

static void make_program(trial_state *s)
{
    s->builder = scan_builder_new("fields");
    s->generated = trial_program(s->memory, s->test, s->builder);
    scan_status status = s->generated.is_built ? scan_builder_finish(s->builder, &s->program) : parse_text(s);
    s->builder = s->generated.is_built ? NULL : s->builder;
    if (status != SCAN_OK || scan_argument_count(s->program) > MOST_ARGUMENTS)
        conclude(s, VERDICT_BAD_PROGRAM, "%s", status ? scan_last_error() : "it has too many arguments");
}

/* The program's own text, and the program with one more axis, must give the oracle's answers too. */
static void derive_programs(trial_state *s)
{
    char *printed;
    fail_unless_ok(scan_emit(s->program, NULL, "scan", &printed));
    const char *kept = arena_string(s->memory, printed);
    scan_text_free(printed);
    s->reprinted = (subject){"the program as emit prints it", "id", .backend = SCAN_BACKEND_INTERPRETER};
    if (scan_program_parse(kept, &s->reprinted.program) != SCAN_OK)
        conclude(s, VERDICT_BAD_PROGRAM, "what emit prints does not parse: %s", scan_last_error());
    scan_backend backend =
        s->test->backend == SCAN_BACKEND_JIT && s->test->seed % 8 == 0 ? SCAN_BACKEND_JIT : SCAN_BACKEND_INTERPRETER;
    s->mapped = (subject){"the program with an added axis", "auto", backend, .has_added_axis = true};
    VEC(const char *) names = {0};
    for (size_t i = 0; i < scan_argument_count(s->program); i++) {
        const char *name = scan_argument_name(s->program, i);
        bool may_bound = !scan_argument_rank(s->program, i) &&
                         (dtype_is_integer(scan_argument_dtype(s->program, i)) || strcmp(name, "far_value") == 0);
        if (dice_mix(s->test->seed, i) % 4 && !may_bound && !scan_argument_default(s->program, i))
            vec_push(s->memory, names, name);
    }
    if (scan_program_add_axis(s->program, "added", SCAN_ORDER_FORTRAN, names.at, (size_t)names.count,
                              &s->mapped.program))
        conclude(s, VERDICT_BAD_PROGRAM, "no axis can be added: %s", scan_last_error());
}

static void prepare(trial_state *s)
{
    scan_backend backend = s->test->backend;
    strategy_choice strategy = trial_strategy(s->memory, s->test, &s->generated);
    s->interpreter = (subject){"the interpreter", "id", .backend = SCAN_BACKEND_INTERPRETER};
    s->tested = (subject){"the kernel", strategy.text, backend, .layouts = s->layouts};
    s->explained = (subject){"the strategy that explain prints", .backend = backend, .layouts = s->layouts};
    s->fast_math_reference = (subject){"the reference for fastMath", strategy.reference, .backend = backend};
    if (!s->test->strategy && s->test->seed % 4 == 1 && backend == SCAN_BACKEND_JIT) {
        s->checked = (subject){"checking mode", "auto", backend, .layouts = s->layouts, .checks = true};
        s->checked_interpreter =
            (subject){"the interpreter in checking mode", "id", SCAN_BACKEND_INTERPRETER, .checks = true};
    }
    s->target = choose_target(s);
    s->while_limit = dice_percent(&s->rolls, 10) ? dice_between(&s->rolls, 1, 8) : USUAL_WHILE_LIMIT;
    s->checks_explanation = dice_percent(&s->rolls, 15) && backend != SCAN_BACKEND_INTERPRETER;
    choose_layouts(&s->rolls, s->program, s->layouts);
    fail_unless_ok(scan_options_new(&s->options));
    fail_unless_ok(scan_options_set_cache_dir(s->options, "off"));
    fail_unless_ok(scan_options_set_target(s->options, s->target));
    fail_unless_ok(scan_options_set_while_limit(s->options, s->while_limit));
}

/* Emitted source has no probe to make a small call use threads, so there every trial ends in a large one. */
static void run_calls(arena *memory, void *context)
{
    trial_state *s = context;
    s->memory = memory;
    make_program(s);
    /* The seeds of the calls come first, so that they stay when pruning removes an argument. */
    uint64_t first_call = dice_next(&s->rolls);
    int calls = SMALL_CALLS + (dice_percent(&s->rolls, 12) || s->test->backend == SCAN_BACKEND_C);
    prepare(s);
    if (s->test->derivatives) {
        s->outcome = try_derivatives(s);
        return;
    }
    if (!s->test->strategy)
        derive_programs(s);
    verdict best = VERDICT_SKIPPED;
    int64_t growth = MOST_GROWTH;
    for (int call = 0; call < calls; call++) {
        s->rolls.state = dice_mix(first_call, (uint64_t)call);
        verdict outcome = try_call(s, call < SMALL_CALLS ? 1 : growth);
        best = outcome < best ? outcome : best;
        while (growth > 1 && growth * s->answer.steps > STEPS_OF_A_LARGE_CALL)
            growth /= 2;
    }
    s->outcome = best;
}

verdict trial_run(const trial *test, trial_notes *notes)
{
    notes->call[0] = notes->problem[0] = '\0';
    trial_state s = {.test = test, .notes = notes, .outcome = VERDICT_COUNT};
    s.rolls.state = dice_mix(~test->seed, (uint64_t)test->strategy);
    active_probe = &s.probe;
    /* A fifth of the trials have parts so small that their code is outlined like a large scheme's. */
    int usual_part_weight = outline_part_weight, roll = (int)(dice_mix(s.rolls.state, 0) % 400);
    outline_part_weight = roll < 80 ? 8 + roll : usual_part_weight;
    if (arena_guard(run_calls, &s) != SCAN_OK && s.outcome == VERDICT_COUNT) {
        s.outcome = VERDICT_BAD_COMPILE;
        snprintf(notes->problem, sizeof notes->problem, "setting up failed: %s", scan_last_error());
    }
    active_probe = NULL;
    outline_part_weight = usual_part_weight;
    arguments_free(&s.initial);
    arguments_free(&s.expected);
    arguments_free(&s.got);
    scan_kernel_free(s.interpreter.kernel);
    scan_kernel_free(s.tested.kernel);
    scan_kernel_free(s.explained.kernel);
    scan_kernel_free(s.fast_math_reference.kernel);
    scan_kernel_free(s.reprinted.kernel);
    scan_kernel_free(s.mapped.kernel);
    scan_kernel_free(s.checked.kernel);
    scan_kernel_free(s.checked_interpreter.kernel);
    scan_program_free(s.reprinted.program);
    scan_program_free(s.mapped.program);
    scan_options_free(s.options);
    scan_program_free(s.program);
    scan_builder_free(s.builder);
    return s.outcome;
}
