#include "trial.h"

#include "random/dice.h"
#include "random/oracle/oracle.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMES = 8, MOST_ARGUMENTS = 32, MOST_PARTS_HERE = 12, CALLS = 4 };

/* "a=1 b=2" or "a=1, b" */
typedef struct named_numbers {
    char text[256];
    const char *names[MOST_NAMES];
    int64_t values[MOST_NAMES];
    size_t count;
} named_numbers;

typedef struct trial_state {
    const split_trial *test;
    scan_program *program;
    scan_kernel *reference;
    scan_split_kernel *kernel;
    size_t count;
    int first, local;
    named_numbers sizes, grid;
    int64_t cuts[MOST_NAMES][MOST_PARTS_HERE + 1];
    guarded_array *wholes[MOST_ARGUMENTS], *blocks[MOST_PARTS_HERE][MOST_ARGUMENTS];
} trial_state;

static _Thread_local char message[4096];

const char *split_trial_message(void)
{
    return message;
}

__attribute__((format(printf, 2, 3))) static split_verdict conclude(split_verdict verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return verdict;
}

static void read_numbers(const char *text, int64_t fallback, named_numbers *out)
{
    snprintf(out->text, sizeof out->text, "%s", text ? text : "");
    char *rest = NULL;
    for (char *item = strtok_r(out->text, " ,", &rest); item; item = strtok_r(NULL, " ,", &rest)) {
        char *equals = strchr(item, '=');
        if (equals)
            *equals = '\0';
        out->names[out->count] = item;
        out->values[out->count++] = equals ? strtoll(equals + 1, NULL, 10) : fallback;
    }
}

/* The entry whose name an extent such as "nz + 1" starts with, or -1. */
static int find_name(const named_numbers *list, const char *extent)
{
    for (size_t i = 0; i < list->count; i++)
        if (strlen(list->names[i]) == strcspn(extent, " ") && !strncmp(list->names[i], extent, strcspn(extent, " ")))
            return (int)i;
    return -1;
}

static void choose_cuts(trial_state *s, int call)
{
    dice rolls = {.state = dice_mix(s->test->seed, (uint64_t)(call + 1) / 2)};
    for (size_t split = 0; split < s->grid.count; split++) {
        int64_t *cuts = s->cuts[split], parts = s->grid.values[split];
        int size = (int)s->sizes.values[find_name(&s->sizes, s->grid.names[split])];
        for (int part = 1; part < parts; part++) {
            int64_t cut = call ? dice_between(&rolls, 0, size) : (int64_t)size * part / parts;
            if (call && dice_percent(&rolls, 25))
                cut = dice_percent(&rolls, 30) ? size : cuts[part - 1];
            int at = part;
            for (; cuts[at - 1] > cut; at--)
                cuts[at] = cuts[at - 1];
            cuts[at] = cut;
        }
        cuts[parts] = INT64_MAX;
    }
}

/* A member's block as a view of the whole array. */
static scan_array part_of(const trial_state *s, size_t argument, int rank, int64_t *shape)
{
    const guarded_array *whole = s->wholes[argument];
    scan_array part = {whole->view.data, whole->view.dtype, whole->view.rank, shape, whole->strides};
    for (int axis = 0; axis < part.rank; axis++) {
        int split = find_name(&s->grid, scan_argument_extent(s->program, argument, axis));
        int64_t lo = 0, hi = whole->shape[axis], own = rank;
        for (int later = (int)s->grid.count - 1; split >= 0 && later > split; later--)
            own /= s->grid.values[later];
        if (split >= 0) {
            const int64_t *ends = s->cuts[split] + own % s->grid.values[split];
            hi = ends[1] < hi ? ends[1] : hi;
            lo = ends[0] < hi ? ends[0] : hi;
        }
        shape[axis] = hi - lo;
        if (whole->count && lo < hi)
            part.data = (char *)part.data + lo * whole->strides[axis] * (int64_t)scan_dtype_size(part.dtype);
    }
    return part;
}

static bool make_arguments(trial_state *s, int call)
{
    const split_trial *test = s->test;
    bool has_range = test->low != 0 || test->high != 0;
    for (size_t i = 0; i < s->count; i++) {
        int64_t shape[SCAN_MAX_RANK];
        const char *name = scan_argument_name(s->program, i);
        if (scan_argument_shape_for(s->program, s->sizes.names, s->sizes.values, s->sizes.count, i, shape) != SCAN_OK)
            return false;
        s->wholes[i] =
            guarded_new(scan_argument_dtype(s->program, i), scan_argument_rank(s->program, i), shape, (test_layout){0});
        const scan_array *whole = &s->wholes[i]->view;
        array_fill(whole, dice_mix(test->seed, i * CALLS + (size_t)call), has_range ? test->low : -4,
                   has_range ? test->high : 4);
        if (!whole->rank && find_name(&s->sizes, name) >= 0)
            array_set(whole, 0, (double)s->sizes.values[find_name(&s->sizes, name)]);
        if (test->adjust)
            test->adjust(name, whole);
        for (int local = 0; local < s->local; local++) {
            scan_array part = part_of(s, i, s->first + local, shape);
            size_t mixed = (test->seed + (uint64_t)(s->first + local)) % TEST_LAYOUT_COUNT;
            guarded_array *own = s->blocks[local][i] =
                guarded_new(part.dtype, part.rank, shape, test->mix_layouts ? test_layouts[mixed] : test->layout);
            for (int64_t at = 0; at < own->count; at++)
                memcpy(array_element(&own->view, at), array_element(&part, at), scan_dtype_size(part.dtype));
            if (scan_argument_role(s->program, i) == SCAN_INPUT)
                guarded_make_read_only(own);
        }
    }
    return true;
}

static void free_arguments(trial_state *s)
{
    for (size_t i = 0; i < s->count; i++) {
        guarded_free(s->wholes[i]);
        s->wholes[i] = NULL;
        for (int local = 0; local < s->local; local++) {
            guarded_free(s->blocks[local][i]);
            s->blocks[local][i] = NULL;
        }
    }
}

static bool blocks_agree(const trial_state *s, bool with_values, int call)
{
    for (size_t i = 0; i < s->count; i++) {
        for (int local = 0; scan_argument_role(s->program, i) != SCAN_INPUT && local < s->local; local++) {
            int64_t shape[SCAN_MAX_RANK];
            const guarded_array *own = s->blocks[local][i];
            scan_array part = part_of(s, i, s->first + local, shape);
            int64_t at = with_values ? array_difference(&part, &own->view) : -1;
            if (at < 0 && guarded_padding_intact(own))
                continue;
            conclude(SPLIT_WRONG, "in call %d, element %" PRId64 " of member %d's '%s' is %.17g, and not %.17g", call,
                     at, s->first + local, scan_argument_name(s->program, i), at < 0 ? 0 : array_get(&own->view, at),
                     at < 0 ? 0 : array_get(&part, at));
            return false;
        }
    }
    return true;
}

/* After a fault that only the interpreter has met, which leaves the arrays as they were. If no output depends on the
 * fault, the oracle writes the answer. */
static bool may_drop_fault(const trial_state *s, const scan_array *wholes)
{
    oracle_call call = {s->test->text, (int)s->sizes.count, s->sizes.names, s->sizes.values, wholes, USUAL_WHILE_LIMIT};
    return call.text && oracle_run(&call).outcome == ORACLE_MAY_FAULT;
}

static split_verdict run_call(trial_state *s, int call)
{
    choose_cuts(s, call);
    if (!make_arguments(s, call))
        return conclude(SPLIT_REFUSED, "%s", scan_last_error());
    scan_array wholes[MOST_ARGUMENTS], blocks[MOST_PARTS_HERE * MOST_ARGUMENTS];
    for (size_t i = 0; i < s->count; i++) {
        wholes[i] = s->wholes[i]->view;
        for (size_t local = 0; local < (size_t)s->local; local++)
            blocks[local * s->count + i] = s->blocks[local][i]->view;
    }
    scan_status expected = scan_kernel_run(s->reference, wholes, s->count);
    scan_status status = scan_split_kernel_run(s->kernel, blocks, s->count);
    if (status != expected && !(expected == SCAN_ERROR_RUN && status == SCAN_OK && may_drop_fault(s, wholes)))
        return conclude(SPLIT_WRONG, "call %d gave status %d, and not %d: %s", call, status, expected,
                        scan_last_error());
    if (!blocks_agree(s, status != SCAN_ERROR_RUN, call))
        return SPLIT_WRONG;
    return expected ? conclude(status ? SPLIT_FAULTED : SPLIT_OVERLOOKED, "%s", scan_last_error()) : SPLIT_SAME;
}

static scan_status compile(trial_state *s, scan_group *group, scan_options *options)
{
    const split_trial *test = s->test;
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", CASES_DIR, test->case_file ? test->case_file : "");
    scan_status status =
        test->text ? scan_program_parse(test->text, &s->program) : scan_program_parse_file(path, &s->program);
    scan_options_set_backend(options, SCAN_BACKEND_INTERPRETER);
    if (status != SCAN_OK || (status = scan_jit_compile(s->program, options, &s->reference)) != SCAN_OK)
        return status;
    s->count = scan_argument_count(s->program);
    scan_options_set_backend(options, test->backend);
    scan_options_set_strategy(options, test->strategy);
    scan_options_set_order(options, test->layout.order == ORDER_FORTRAN ? SCAN_ORDER_FORTRAN : SCAN_ORDER_C);
    return scan_group_compile(group, s->program, options, test->split, &s->kernel);
}

split_verdict split_trial_run(scan_group *group, const split_trial *test)
{
    bool is_process = scan_group_rank(group) >= 0;
    trial_state s = {.test = test,
                     .first = is_process ? (int)scan_group_rank(group) : 0,
                     .local = is_process ? 1 : (int)scan_group_size(group)};
    read_numbers(test->sizes, 0, &s.sizes);
    read_numbers(test->split, scan_group_size(group), &s.grid);
    scan_options *options = NULL;
    scan_status status = scan_options_new(&options);
    status = status ? status : compile(&s, group, options);
    split_verdict worst = conclude(status == SCAN_ERROR_STRATEGY ? SPLIT_REFUSED
                                   : status                      ? SPLIT_WRONG
                                                                 : SPLIT_SAME,
                                   "%s", status ? scan_last_error() : "");
    char kept[sizeof message];
    memcpy(kept, message, sizeof kept);
    for (int call = 0; status == SCAN_OK && call < CALLS; call++) {
        split_verdict verdict = run_call(&s, call);
        free_arguments(&s);
        if (verdict > worst) {
            worst = verdict;
            memcpy(kept, message, sizeof kept);
        }
    }
    scan_split_kernel_free(s.kernel);
    scan_kernel_free(s.reference);
    scan_program_free(s.program);
    scan_options_free(options);
    return conclude(worst, "%s", kept);
}
