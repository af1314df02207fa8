/* The derivatives of a random program. The interpreter's tangent is held to differences of the program itself, its
 * adjoint to the tangent, and every other way of running them to the interpreter's bits. */
#include "base/table.h"
#include "ir/ops.h"
#include "judge.h"

#include <inttypes.h>
#include <math.h>
#include <omp.h>
#include <string.h>

enum { CALLS = 3 };

/* Arrays by name, packed in C order. */
typedef table arrays;

typedef struct runner {
    const char *name, *strategy;
    scan_backend backend;
    const scan_program *program;
    scan_kernel *kernel;
} runner;

typedef struct study {
    trial_state *s;
    name_list active;
    runner plain, tangent, adjoint;
    bool is_double; /* it has no f32, whose rounding would swamp the differences */
} study;

static void free_program(void *program)
{
    scan_program_free(program);
}

static void free_kernel(void *kernel)
{
    scan_kernel_free(kernel);
}

static void free_guarded(void *array)
{
    guarded_free(array);
}

/* Printed text has a record's fields as plain arguments. */
static const char *key_for(const arrays *all, const char *name)
{
    char *key = arena_string(all->memory, name);
    for (char *dot = key; (dot = strchr(dot, '.'));)
        *dot = '_';
    return key;
}

static scan_array *find(const arrays *all, const char *name)
{
    return table_find(all, key_for(all, name), strlen(name));
}

static scan_array *companion(const study *y, const arrays *all, const char *name, const char *suffix)
{
    return find(all, arena_format(y->s->memory, "%s%s", name, suffix));
}

static void copy_elements(const scan_array *to, const scan_array *from)
{
    for (int64_t at = 0, count = array_count(from); at < count; at++)
        memcpy(array_element(to, at), array_element(from, at), scan_dtype_size(from->dtype));
}

static scan_array *put(arrays *all, const char *name, const scan_array *like)
{
    scan_array *made = NEW(all->memory, scan_array);
    int64_t *strides = NEW_ARRAY(all->memory, int64_t, like->rank), count = 1;
    for (int axis = like->rank - 1; axis >= 0; count *= like->shape[axis--])
        strides[axis] = count;
    *made = (scan_array){NEW_ARRAY(all->memory, double, count), like->dtype, like->rank,
                         COPY_ARRAY(all->memory, like->shape, like->rank), strides};
    copy_elements(made, like);
    return *table_place(all, key_for(all, name), strlen(name)) = made;
}

/* Gives all the arguments as the call has left them. What `given` lacks starts as zeros. */
static scan_status run(trial_state *s, runner *who, const arrays *given, arrays *got)
{
    size_t count = scan_argument_count(who->program);
    arena *memory = arena_new(s->memory);
    scan_array *views = NEW_ARRAY(memory, scan_array, count);
    guarded_array **guarded = NEW_ARRAY(memory, guarded_array *, count);
    for (size_t i = 0; i < count; i++) {
        int64_t shape[SCAN_MAX_RANK];
        fail_unless_ok(scan_argument_shape_for(who->program, size_names, s->sizes, SIZE_COUNT, i, shape));
        test_layout layout =
            who->backend == SCAN_BACKEND_INTERPRETER ? (test_layout){0} : s->layouts[i % s->initial.count];
        layout.broadcast = 0;
        guarded[i] =
            guarded_new(scan_argument_dtype(who->program, i), scan_argument_rank(who->program, i), shape, layout);
        arena_defer(memory, free_guarded, guarded[i]);
        views[i] = guarded[i]->view;
        const scan_array *value = find(given, scan_argument_name(who->program, i));
        if (value)
            copy_elements(&views[i], value);
        else
            array_fill(&views[i], 0, 0, 0);
    }
    describe_call(s, &(subject){.name = who->name});
    scan_status status = SCAN_OK;
    if (!who->kernel) {
        fail_unless_ok(scan_options_force_strategy(s->options, who->strategy));
        fail_unless_ok(scan_options_set_backend(s->options, who->backend));
        fail_unless_ok(scan_options_set_layout(s->options, views, count));
        status = scan_jit_compile(who->program, s->options, &who->kernel);
        arena_defer(s->memory, free_kernel, who->kernel);
    }
    omp_set_num_threads(s->threads);
    status = status ? status : scan_kernel_run(who->kernel, views, count);
    if (s->test->strategy && (status == SCAN_ERROR_STRATEGY || status == SCAN_ERROR_LIMIT))
        conclude(s, VERDICT_DECLINED, "%s", scan_last_error());
    if (status != SCAN_OK && status != SCAN_ERROR_ARGUMENT && status != SCAN_ERROR_RUN)
        conclude(s, VERDICT_BAD_STATUS, "it gave status %d: %s", status, scan_last_error());
    *got = (arrays){.memory = s->memory};
    for (size_t i = 0; i < count; i++) {
        if (!guarded_padding_intact(guarded[i]))
            conclude(s, VERDICT_BAD_ANSWER, "memory around '%s' was written", scan_argument_name(who->program, i));
        put(got, scan_argument_name(who->program, i), &views[i]);
    }
    arena_free(memory);
    return status;
}

/* Runs it, and each argument of `program` must come out as in `wanted`. */
static arrays run_like(trial_state *s, runner *who, const arrays *given, const scan_program *program,
                       const arrays *wanted)
{
    arrays got;
    if (run(s, who, given, &got) != SCAN_OK)
        conclude(s, VERDICT_BAD_STATUS, "the program itself succeeds, but this fails: %s", scan_last_error());
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        const char *name = scan_argument_name(program, i);
        int64_t at = array_difference(find(wanted, name), find(&got, name));
        if (at >= 0)
            conclude(s, VERDICT_BAD_ANSWER, "element %" PRId64 " of '%s' is %.17g and not %.17g", at, name,
                     array_get(find(&got, name), at), array_get(find(wanted, name), at));
    }
    return got;
}

static bool is_float_output(const scan_program *program, size_t argument)
{
    return scan_argument_role(program, argument) != SCAN_INPUT &&
           dtype_is_float(scan_argument_dtype(program, argument));
}

static arrays copy_of(const study *y, const arrays *given)
{
    arrays copy = {.memory = y->s->memory};
    for (size_t i = 0; i < scan_argument_count(y->plain.program); i++)
        put(&copy, scan_argument_name(y->plain.program, i), find(given, scan_argument_name(y->plain.program, i)));
    return copy;
}

/* False if the program faults there. */
static bool run_moved(study *y, const arrays *given, double step, arrays *got)
{
    arrays moved = copy_of(y, given);
    vec_each (name, y->active) {
        const scan_array *value = find(&moved, *name), *direction = companion(y, given, *name, "_tl");
        for (int64_t at = 0, count = array_count(value); at < count; at++)
            array_set(value, at, array_get(value, at) + step * array_get(direction, at));
    }
    return run(y->s, &y->plain, &moved, got) == SCAN_OK;
}

/* Adding it and taking it away again loses every step. */
static bool has_huge_input(const study *y, const arrays *given)
{
    for (size_t i = 0; i < scan_argument_count(y->plain.program); i++) {
        const char *name = scan_argument_name(y->plain.program, i);
        const scan_array *value = find(given, name);
        bool counts = dtype_is_float(value->dtype) && strncmp(name, "far", strlen("far")) != 0;
        for (int64_t at = 0; counts && at < array_count(value); at++)
            if (isfinite(array_get(value, at)) && fabs(array_get(value, at)) > 1e8)
                return true;
    }
    return false;
}

/* An element is away from kinks, and from rounding, if four one-sided differences agree. */
static void test_taylor(study *y, const arrays *given, const arrays *tangents)
{
    static const double steps[] = {1e-6, -1e-6, 7e-8, -7e-8};
    arrays moved[COUNT_OF(steps)];
    if (has_huge_input(y, given))
        return;
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (!run_moved(y, given, steps[i], &moved[i]))
            return;
    bool compared = false;
    for (size_t number = 0; number < scan_argument_count(y->plain.program); number++) {
        const char *name = scan_argument_name(y->plain.program, number);
        const scan_array *value = find(tangents, name), *tangent = companion(y, tangents, name, "_tl");
        for (int64_t at = 0; is_float_output(y->plain.program, number) && at < array_count(value); at++) {
            double least = INFINITY, most = -INFINITY, base = array_get(value, at), found = array_get(tangent, at);
            bool is_smooth = fabs(base) < 1e6;
            for (int i = 0; i < COUNT_OF(steps); i++) {
                double slope = (array_get(find(&moved[i], name), at) - base) / steps[i];
                is_smooth = is_smooth && isfinite(slope);
                least = fmin(least, slope);
                most = fmax(most, slope);
            }
            double tolerance = 1e-4 * fabs(most) + 1e-7 * (1 + fabs(base));
            /* A saturated function of an infinity has no slope to speak of. */
            if (!is_smooth || most - least > tolerance || !isfinite(found))
                continue;
            compared = compared || most != 0;
            if (fabs(found - most) > 10 * tolerance)
                conclude(y->s, VERDICT_BAD_ANSWER,
                         "element %" PRId64 " of '%s_tl' is %.9g, but differences give %.9g to %.9g", at, name, found,
                         least, most);
        }
    }
    y->s->notes->features[FEATURE_TAYLOR] += compared;
}

typedef struct product {
    double sum, size;
} product;

static void add_product(product *p, const scan_array *a, const scan_array *b)
{
    for (int64_t at = 0, count = array_count(a); at < count; at++) {
        double term = array_get(b, at) == 0 ? 0 : array_get(a, at) * array_get(b, at);
        p->sum += term;
        p->size += fabs(term);
    }
}

/* Random weights, and 0 for whatever is not finite. */
static arrays with_weights(study *y, const arrays *given, const arrays *tangents)
{
    arrays weighted = copy_of(y, given);
    for (size_t i = 0; i < scan_argument_count(y->plain.program); i++) {
        const char *name = scan_argument_name(y->plain.program, i);
        if (!is_float_output(y->plain.program, i))
            continue;
        const scan_array *weights = put(&weighted, arena_format(y->s->memory, "%s_ad", name), find(given, name));
        array_fill(weights, dice_next(&y->s->rolls), -1, 1);
        for (int64_t at = 0, count = array_count(weights); at < count; at++)
            if (!(fabs(array_get(find(tangents, name), at)) + fabs(array_get(companion(y, tangents, name, "_tl"), at)) <
                  1e6))
                array_set(weights, at, 0);
    }
    return weighted;
}

static void test_symmetry(study *y, const arrays *given, const arrays *tangents, const arrays *weighted,
                          const arrays *adjoints)
{
    product left = {0}, right = {0};
    for (size_t i = 0; i < scan_argument_count(y->plain.program); i++) {
        const char *name = scan_argument_name(y->plain.program, i);
        if (is_float_output(y->plain.program, i))
            add_product(&left, companion(y, tangents, name, "_tl"), companion(y, weighted, name, "_ad"));
    }
    vec_each (name, y->active)
        add_product(&right, companion(y, adjoints, *name, "_ad"), companion(y, given, *name, "_tl"));
    if (fabs(left.sum - right.sum) > (y->is_double ? 1e-11 : 1e-3) * (1 + left.size + right.size))
        conclude(y->s, VERDICT_BAD_ANSWER, "<M dx, w> is %.17g, but <dx, M' w> is %.17g", left.sum, right.sum);
    y->s->notes->features[FEATURE_SYMMETRY] += isfinite(right.sum) && right.size > 0;
}

static const scan_program *owned(trial_state *s, scan_status status, scan_program *const *made, const char *what)
{
    if (status != SCAN_OK)
        conclude(s, VERDICT_BAD_PROGRAM, "%s: %s", what, scan_last_error());
    arena_defer(s->memory, free_program, *made);
    return *made;
}

/* Its text, parsed again; with each `old` replaced by a word of the same length, unless that is NULL. */
static const scan_program *reprinted(trial_state *s, const scan_program *program, const char *old, const char *new)
{
    char *printed;
    scan_program *parsed;
    fail_unless_ok(scan_emit(program, NULL, "scan", &printed));
    for (char *at = printed; old && (at = strstr(at, old));)
        memcpy(at, new, strlen(old));
    scan_status status = scan_program_parse(printed, &parsed);
    scan_text_free(printed);
    return owned(s, status, &parsed, "what emit prints does not parse");
}

static runner interpreted(const char *name, const scan_program *program)
{
    return (runner){name, "id", SCAN_BACKEND_INTERPRETER, program, NULL};
}

/* The inputs whose names begin with `far` are bounds and indices, and sit on the kinks of their casts. */
static bool begin_study(study *y, const scan_program *program)
{
    trial_state *s = y->s;
    bool has_output = false;
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        const char *name = scan_argument_name(program, i);
        has_output = has_output || is_float_output(program, i);
        if (scan_argument_role(program, i) != SCAN_OUTPUT && dtype_is_float(scan_argument_dtype(program, i)) &&
            strncmp(name, "far", strlen("far")) != 0 && dice_mix(s->test->seed, i) % 5)
            vec_push(s->memory, y->active, name);
    }
    if (!has_output || !y->active.count)
        return false;
    scan_program *made;
    y->plain = interpreted("the program", program);
    scan_status status = scan_program_tangent(program, y->active.at, (size_t)y->active.count, &made);
    y->tangent = interpreted("the tangent", owned(s, status, &made, "it has no tangent"));
    status = scan_program_adjoint(program, y->active.at, (size_t)y->active.count, &made);
    y->adjoint = interpreted("the adjoint", owned(s, status, &made, "it has no adjoint"));
    return true;
}

/* The inputs of the study's program that a derivative has added get random values. */
static arrays choose_call(study *y)
{
    trial_state *s = y->s;
    choose_sizes(&s->rolls, 1, s->sizes);
    s->sizes[COLUMNS] %= s->test->backend == SCAN_BACKEND_INTERPRETER ? 6 : 36;
    s->threads = dice_between(&s->rolls, 1, 4);
    s->probe = (call_probe){.plans_as_large = dice_percent(&s->rolls, 50)};
    arguments_fill(&s->initial, &s->rolls, s->program, NULL, s->sizes);
    arrays given = {.memory = s->memory};
    for (size_t i = 0; i < s->initial.count; i++)
        put(&given, scan_argument_name(s->program, i), &s->initial.views[i]);
    for (size_t i = 0; i < scan_argument_count(y->tangent.program); i++) {
        char *name = arena_string(s->memory, scan_argument_name(y->tangent.program, i));
        size_t number;
        bool is_new = scan_argument_find(y->plain.program, name, &number) != SCAN_OK;
        if (find(&given, name) || (is_new && scan_argument_role(y->tangent.program, i) == SCAN_OUTPUT))
            continue;
        const char *stem = arena_substring(s->memory, name, strlen(name) - strlen("_tl"));
        array_fill(put(&given, name, find(&given, stem)), dice_next(&s->rolls), -1, 1);
    }
    return given;
}

/* `others` has pairs of runners, for the tangent and the adjoint. */
static bool try_call(study *y, runner *others, int count)
{
    trial_state *s = y->s;
    arrays given = choose_call(y), values, unused;
    s->notes->calls++;
    if (run(s, &y->plain, &given, &values) != SCAN_OK) {
        run(s, &y->adjoint, &given, &unused);
        for (int i = 0; i < count; i++)
            run(s, &others[i], &given, &unused);
        return false;
    }
    arrays tangents = run_like(s, &y->tangent, &given, y->plain.program, &values);
    if (y->is_double)
        test_taylor(y, &given, &tangents);
    arrays weighted = with_weights(y, &given, &tangents);
    arrays adjoints = run_like(s, &y->adjoint, &weighted, y->plain.program, &values);
    test_symmetry(y, &given, &tangents, &weighted, &adjoints);
    for (int i = 0; i < count; i++)
        run_like(s, &others[i], i % 2 ? &weighted : &given, (i % 2 ? y->adjoint : y->tangent).program,
                 i % 2 ? &adjoints : &tangents);
    s->notes->features[FEATURE_THREADS] += s->probe.took[PATH_THREADS];
    return true;
}

/* A quarter of the trials go on to the derivatives of the adjoint, and a quarter to those of the tangent. */
verdict try_derivatives(trial_state *s)
{
    study first = {s, .is_double = !strstr(s->generated.text, "f32")}, second = first;
    if (!begin_study(&first, s->program))
        return VERDICT_DECLINED;
    const char *strategy = s->fast_math_reference.strategy ? "auto" : s->tested.strategy;
    runner others[] = {
        {"the tangent's kernel", strategy, s->test->backend, first.tangent.program, NULL},
        {"the adjoint's kernel", strategy, s->test->backend, first.adjoint.program, NULL},
        interpreted("the tangent as emit prints it", reprinted(s, first.tangent.program, NULL, NULL)),
        interpreted("the adjoint as emit prints it", reprinted(s, first.adjoint.program, NULL, NULL)),
    };
    bool answered = false;
    for (int call = 0; call < CALLS; call++)
        answered = try_call(&first, others, s->test->strategy ? 2 : COUNT_OF(others)) || answered;
    int order = s->test->strategy || !first.is_double ? 0 : (int)(dice_mix(s->test->seed, 2) % 4);
    if (order > 1 && begin_study(&second, order == 2 ? reprinted(s, first.adjoint.program, "_ad", "_a1")
                                                     : reprinted(s, first.tangent.program, "_tl", "_t1")))
        s->notes->features[FEATURE_SECOND_DERIVATIVE] += try_call(&second, NULL, 0);
    return answered ? VERDICT_COMPARED : VERDICT_FAULTED;
}
