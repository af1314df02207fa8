#include "judge.h"

#include "passes/outline.h"

#include <inttypes.h>
#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void conclude(trial_state *s, verdict outcome, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->notes->problem, sizeof s->notes->problem, format, arguments);
    va_end(arguments);
    s->outcome = outcome;
    fail(SCAN_ERROR_INTERNAL, "the trial has ended");
}

void describe_call(const trial_state *s, const subject *who)
{
    text line = {.memory = s->memory};
    text_printf(&line, "%s, with ", who->name);
    for (int i = 0; i < SIZE_COUNT; i++)
        text_printf(&line, "%s=%" PRId64 " ", size_names[i], s->sizes[i]);
    text_printf(&line, "threads=%d target=%s part_weight=%d while_limit=%" PRId64 "%s", s->threads, s->target,
                outline_part_weight, s->while_limit, s->probe.plans_as_large ? ", planned as large" : "");
    arguments_describe(&line, &s->initial, s->program);
    snprintf(s->notes->call, sizeof s->notes->call, "%s", text_string(&line));
}

/* A layout is compiled on its first call, so a call can decline a strategy too. Checking mode evaluates arrays that
 * `auto` would not store, so like a strategy it can pass a limit. */
static void allow_refusal(trial_state *s, const subject *who, scan_status status)
{
    bool is_auto = !s->test->strategy && !s->test->fixed_strategy;
    bool must_apply = who == &s->explained ? !who->kernel : is_auto || who == &s->interpreter || who->program;
    if ((!must_apply && status == SCAN_ERROR_STRATEGY) || ((!must_apply || who->checks) && status == SCAN_ERROR_LIMIT))
        conclude(s, VERDICT_DECLINED, "%s", scan_last_error());
}

/* Reads what `explain` and `emit` say about the kernel that the options describe. */
static void inspect(trial_state *s)
{
    static const char heading[] = "strategy that reproduces this:\n";
    char *printed = NULL;
    if (s->test->backend == SCAN_BACKEND_OPENCL) {
        fail_unless_ok(scan_emit(s->program, s->options, "opencl", &printed));
        s->has_barriers = strstr(printed, "barrier(");
        scan_text_free(printed);
    }
    if (s->checks_explanation) {
        fail_unless_ok(scan_explain(s->program, s->options, &printed));
        s->explained.strategy = arena_string(s->memory, strstr(printed, heading) + strlen(heading));
        scan_text_free(printed);
    }
}

static void compile(trial_state *s, subject *who, const scan_array *views, size_t count)
{
    fail_unless_ok(scan_options_force_strategy(s->options, who->strategy));
    fail_unless_ok(scan_options_set_backend(s->options, who->backend));
    fail_unless_ok(scan_options_set_check(s->options, who->checks));
    fail_unless_ok(scan_options_set_layout(s->options, views, count));
    scan_status status = scan_jit_compile(who->program ? who->program : s->program, s->options, &who->kernel);
    allow_refusal(s, who, status);
    if (status != SCAN_OK)
        conclude(s, VERDICT_BAD_COMPILE, "compiling '%s' gave status %d: %s", who->strategy, status, scan_last_error());
    if (who == &s->tested)
        inspect(s);
}

static void add_last_axis(arena *memory, scan_array *view)
{
    int64_t *shape = NEW_ARRAY(memory, int64_t, view->rank + 1), *strides = NEW_ARRAY(memory, int64_t, view->rank + 1);
    for (int axis = 0; axis <= view->rank; axis++) {
        shape[axis] = axis < view->rank ? view->shape[axis] : 1;
        strides[axis] = axis < view->rank ? view->strides[axis] : 1;
    }
    *view = (scan_array){view->data, view->dtype, view->rank + 1, shape, strides};
}

void run_subject(trial_state *s, subject *who, argument_list *arguments)
{
    arguments_copy(arguments, &s->initial, s->program, who->layouts);
    describe_call(s, who);
    scan_array *views = COPY_ARRAY(s->memory, arguments->views, arguments->count);
    for (size_t i = 0; who->has_added_axis && i < arguments->count; i++)
        if (scan_argument_rank(who->program, i) > views[i].rank)
            add_last_axis(s->memory, &views[i]);
    if (!who->kernel)
        compile(s, who, views, arguments->count);
    omp_set_num_threads(s->threads);
    who->status = scan_kernel_run(who->kernel, views, arguments->count);
    who->message = who->status ? arena_string(s->memory, scan_last_error()) : "success";
    allow_refusal(s, who, who->status);
    if (who->status != SCAN_OK && who->status != SCAN_ERROR_ARGUMENT && who->status != SCAN_ERROR_RUN)
        conclude(s, VERDICT_BAD_STATUS, "the call gave status %d: %s", who->status, who->message);
    for (size_t i = 0; i < arguments->count; i++)
        if (!guarded_padding_intact(arguments->arrays[i]))
            conclude(s, VERDICT_BAD_ANSWER, "memory around the elements of '%s' was written",
                     scan_argument_name(s->program, i));
}

static void require_contents(trial_state *s, const argument_list *wanted)
{
    for (size_t i = 0; i < wanted->count; i++) {
        int64_t at = array_difference(&wanted->views[i], &s->got.views[i]);
        if (at < 0)
            continue;
        text values = {.memory = s->memory};
        describe_element(&values, &s->got.views[i], at);
        text_printf(&values, " and not ");
        describe_element(&values, &wanted->views[i], at);
        conclude(s, VERDICT_BAD_ANSWER, "element %" PRId64 " of '%s', in C order, is %s", at,
                 scan_argument_name(s->program, i), text_string(&values));
    }
}

/* The library has a limit on the scalar inputs that bound loops, which the oracle does not know. */
static bool refuses_far_bound(const trial_state *s, const subject *who)
{
    size_t far;
    if (who->status != SCAN_ERROR_ARGUMENT || !strstr(who->message, "too large for an extent or a bound") ||
        scan_argument_find(s->program, "far", &far) != SCAN_OK)
        return false;
    double bound = array_get(&s->initial.views[far], 0);
    return bound < INT32_MIN || bound > INT32_MAX;
}

/* A `for` with a `break` is printed as a `while`, and so gains its limit. */
static bool meets_printed_limit(const trial_state *s, const subject *who)
{
    return who == &s->reprinted && strstr(s->generated.text, "break") && strstr(who->message, "has not ended after");
}

void judge(trial_state *s, subject *who)
{
    run_subject(s, who, &s->got);
    if (who->status == SCAN_OK && s->answer.outcome == ORACLE_MUST_FAULT)
        conclude(s, VERDICT_BAD_STATUS,
                 "the call succeeded, but its outputs depend on a fault; the first is %s, in line %d", s->answer.cause,
                 s->answer.line);
    if (who->status != SCAN_OK && s->answer.outcome == ORACLE_NO_FAULT && !refuses_far_bound(s, who) &&
        !meets_printed_limit(s, who))
        conclude(s, VERDICT_BAD_STATUS, "the oracle meets no fault, but the call gave status %d: %s", who->status,
                 who->message);
    if (s->interpreter.status == SCAN_ERROR_ARGUMENT && who->status != SCAN_ERROR_ARGUMENT && !who->program)
        conclude(s, VERDICT_BAD_STATUS, "the interpreter refuses to start: %s\nbut the call gave status %d: %s",
                 s->interpreter.message, who->status, who->message);
    /* A slice's check may go with the loop or branch around it, if the outputs need only its length. */
    bool is_unknown = who->status == SCAN_OK && s->answer.doubts_length && strstr(s->generated.text, "len(");
    if (who->status != SCAN_ERROR_RUN && !is_unknown)
        require_contents(s, who->status == SCAN_OK ? &s->expected : &s->initial);
}

void require_same_fault_on_other_threads(trial_state *s)
{
    subject before = s->tested;
    int threads = s->threads;
    s->threads = threads == 1 ? 3 : 1;
    judge(s, &s->tested);
    if (before.status != s->tested.status || strcmp(before.message, s->tested.message) != 0)
        conclude(s, VERDICT_BAD_STATUS, "with %d threads the call gave: %s\nbut with %d: %s", threads, before.message,
                 s->threads, s->tested.message);
}

void judge_checking_mode(trial_state *s)
{
    run_subject(s, &s->checked_interpreter, &s->got);
    run_subject(s, &s->checked, &s->got);
    /* As in a plain call, compiled code may drop a read out of range or meet another fault first. It never drops a test
     * for NaNs. */
    const char *first = s->checked_interpreter.message;
    bool drops_fault = s->checked.status == SCAN_OK ? s->answer.outcome == ORACLE_MAY_FAULT && !strstr(first, " gives ")
                                                    : strstr(first, " is outside ") != NULL;
    if (!drops_fault && strcmp(s->checked.message, s->checked_interpreter.message) != 0)
        conclude(s, VERDICT_BAD_STATUS, "the interpreter's check gave: %s\nbut this gave: %s",
                 s->checked_interpreter.message, s->checked.message);
    if (strstr(s->checked.message, " gives "))
        s->notes->features[FEATURE_NOT_FINITE]++;
    else
        judge(s, &s->checked);
}
