/* `scanjit verify`: the Taylor test of the tangent and the symmetry test of the adjoint, column by column. */
#include "base/text.h"
#include "cli/job.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EPSILONS = 10000, MOST_NAMED_COLUMNS = 10 };

typedef struct precision {
    int steps; /* 1e-1, 1e-2 and so on */
    double epsilon, tolerance;
} precision;

static const precision in_f64 = {10, DBL_EPSILON, 1e-5}, in_f32 = {6, FLT_EPSILON, 1e-2};

/* The nonlinear program or a derivative. */
typedef struct model {
    const scan_program *program;
    const char *suffix;
    scan_kernel *kernel;
} model;

/* Lists of fields are by argument of the nonlinear program. All the fields of one argument have one layout. */
typedef struct study {
    job *work;
    int count;
    const precision *precision;
    model nonlinear, tangent, adjoint;
    bool *is_active, *is_output;
    field *x, *y, *dx, *dy;
    double *scales; /* of the outputs, so that small fields count as much as large ones */

    /* The sizes along which no output depends on another index's inputs. The sums of what lacks one of them have one
     * more place, after the last column's. */
    VEC(const char *) axes;
    int64_t extents[SCAN_MAX_RANK], columns;
} study;

static field copy_of(arena *memory, const field *like, bool with_values)
{
    field copy = *like;
    size_t count = (size_t)field_count(like), size = scan_dtype_size(like->dtype);
    copy.data = arena_alloc(memory, count, size);
    if (with_values)
        memcpy(copy.data, like->data, count * size);
    return copy;
}

static void free_kernel(void *kernel)
{
    scan_kernel_free(kernel);
}

/* Gives what a derivative writes beside the nonlinear arguments, or without `linear`, those arguments themselves. */
static field *run(study *s, arena *memory, model *which, const field *x, const field *linear)
{
    field *values = NEW_ARRAY(memory, field, 2 * s->count);
    scan_array *views = NEW_ARRAY(memory, scan_array, 2 * s->count);
    for (int i = 0; i < (linear ? 2 : 1) * s->count; i++) {
        int own = i % s->count;
        const char *name = scan_argument_name(s->nonlinear.program, (size_t)own);
        size_t number;
        if (i != own && !s->is_active[own] && !s->is_output[own])
            continue;
        name = arena_format(memory, "%s%s", name, i == own ? "" : which->suffix);
        fail_unless_ok(scan_argument_find(which->program, name, &number));
        const field *given = i == own ? &x[own] : &linear[own];
        bool is_written = scan_argument_role(which->program, number) != SCAN_INPUT;
        values[i] = given->data && !is_written ? *given : copy_of(memory, given->data ? given : &x[own], given->data);
        views[number] = field_view(&values[i]);
    }
    size_t count = scan_argument_count(which->program);
    if (!which->kernel) {
        fail_unless_ok(scan_options_set_layout(s->work->options, views, count));
        fail_unless_ok(scan_jit_compile(which->program, s->work->options, &which->kernel));
        arena_defer(s->work->memory, free_kernel, which->kernel);
    }
    fail_unless_ok(scan_kernel_run(which->kernel, views, count));
    return linear ? values + s->count : values;
}

static double element(const field *array, int64_t at)
{
    return (double)field_get(array, at);
}

/* Each element moves in proportion to itself, so that dry air stays dry. A field of zeros moves up. */
static field perturbation_of(arena *memory, const field *x, unsigned short *seed)
{
    field dx = copy_of(memory, x, false);
    bool is_zero = true;
    for (int64_t at = 0, count = field_count(x); at < count; at++)
        is_zero = is_zero && element(x, at) == 0;
    for (int64_t at = 0, count = field_count(x); at < count; at++) {
        double share = 0.5 + erand48(seed) / 2, moved = (erand48(seed) < 0.5 ? -share : share) * element(x, at);
        field_set(&dx, at, is_zero ? share : isfinite(moved) ? moved : 0);
    }
    return dx;
}

static double largest_finite(const field *array)
{
    double largest = 0;
    for (int64_t at = 0, count = field_count(array); at < count; at++)
        largest = isfinite(element(array, at)) ? fmax(largest, fabs(element(array, at))) : largest;
    return largest;
}

/* ---- Columns ---- */

static int axis_of(const study *s, int which, const char *size)
{
    const char *extent;
    for (int axis = 0; (extent = scan_argument_extent(s->nonlinear.program, (size_t)which, axis)); axis++)
        if (strcmp(extent, size) == 0)
            return axis;
    return -1;
}

static int64_t index_at(const field *array, int axis, int64_t at)
{
    return at / array->strides[axis] % array->shape[axis];
}

/* Whether perturbing only the indices that have this value in this bit leaves the outputs of the others alone. */
static bool keeps_apart(study *s, const char *size, int bit, int value)
{
    arena *memory = arena_new(s->work->memory);
    field *dx = NEW_ARRAY(memory, field, s->count);
    for (int i = 0; i < s->count; i++) {
        int axis = axis_of(s, i, size);
        if (!s->is_active[i] || axis < 0)
            continue;
        dx[i] = copy_of(memory, &s->dx[i], true);
        for (int64_t at = 0, count = field_count(&dx[i]); at < count; at++)
            if ((index_at(&dx[i], axis, at) >> bit & 1) != value)
                field_set(&dx[i], at, 0);
    }
    const field *dy = run(s, memory, &s->tangent, s->x, dx);
    bool is_apart = true;
    for (int i = 0; i < s->count; i++) {
        int axis = s->is_output[i] ? axis_of(s, i, size) : -1;
        for (int64_t at = 0, count = axis < 0 ? 0 : field_count(&dy[i]); is_apart && at < count; at++)
            is_apart = (index_at(&dy[i], axis, at) >> bit & 1) == value || !(fabs(element(&dy[i], at)) > 0);
    }
    arena_free(memory);
    return is_apart;
}

static void find_columns(study *s)
{
    int first = 0;
    while (!s->is_output[first])
        first++;
    s->columns = 1;
    for (int axis = 0; axis < s->y[first].rank; axis++) {
        const char *size = scan_argument_extent(s->nonlinear.program, (size_t)first, axis);
        int64_t extent = s->y[first].shape[axis];
        bool is_column = axis_of(s, first, size) == axis, is_perturbed = axis == 0;
        for (int i = 0; i < s->count; i++) {
            is_column = is_column && (!s->is_output[i] || axis_of(s, i, size) >= 0);
            is_perturbed = is_perturbed || (s->is_active[i] && axis_of(s, i, size) >= 0);
        }
        for (int bit = 0; is_column && is_perturbed && extent > INT64_C(1) << bit; bit++)
            is_column = keeps_apart(s, size, bit, 0) && keeps_apart(s, size, bit, 1);
        if (!is_column || !is_perturbed)
            continue;
        s->columns *= s->extents[s->axes.count] = extent;
        vec_push(s->work->memory, s->axes, size);
    }
}

/* The column of each element. */
static const int64_t *columns_of(const study *s, arena *memory, int which)
{
    const field *array = &s->x[which];
    int64_t count = field_count(array), *columns = NEW_ARRAY(memory, int64_t, count);
    for (int i = 0; i < s->axes.count; i++) {
        int axis = axis_of(s, which, s->axes.at[i]);
        for (int64_t at = 0; at < count; at++)
            columns[at] = axis < 0 ? s->columns : columns[at] * s->extents[i] + index_at(array, axis, at);
        if (axis < 0)
            break;
    }
    return columns;
}

static void print_column(const study *s, int64_t column)
{
    int64_t stride = s->columns;
    for (int i = 0; i < s->axes.count; i++)
        printf("%s%s=%" PRId64, i ? " " : "", s->axes.at[i], column / (stride /= s->extents[i]) % s->extents[i]);
    if (!s->axes.count)
        printf("the whole");
}

/* Names the first columns whose error is past the tolerance, or is NaN. `culprits` may be NULL. */
static int64_t report(const study *s, const double *errors, double tolerance, const int *culprits)
{
    int64_t failures = 0;
    for (int64_t column = 0; column < s->columns; column++) {
        if (errors[column] <= tolerance || ++failures > MOST_NAMED_COLUMNS)
            continue;
        printf("  FAILS for ");
        print_column(s, column);
        printf(isfinite(errors[column]) ? ": %.3g" : ": not finite", errors[column]);
        if (culprits)
            printf(", mostly in '%s'", scan_argument_name(s->nonlinear.program, (size_t)culprits[column]));
        putchar('\n');
    }
    if (failures > MOST_NAMED_COLUMNS)
        printf("  and for %" PRId64 " more columns\n", failures - MOST_NAMED_COLUMNS);
    return failures;
}

/* ---- The Taylor test ---- */

/* Squared norms of (F(x + h dx) - F(x)) / h, of M dx and of their difference. */
typedef struct norms {
    double finite, linear, error, worst_part;
    int worst_output;
} norms;

static norms *compare_at(study *s, arena *memory, double step)
{
    field *x = COPY_ARRAY(memory, s->x, s->count);
    for (int i = 0; i < s->count; i++) {
        x[i] = s->is_active[i] ? copy_of(memory, &x[i], true) : x[i];
        for (int64_t at = 0, count = s->is_active[i] ? field_count(&x[i]) : 0; at < count; at++)
            field_set(&x[i], at, element(&x[i], at) + step * element(&s->dx[i], at));
    }
    const field *moved = run(s, memory, &s->nonlinear, x, NULL);
    norms *all = NEW_ARRAY(memory, norms, s->columns + 1);
    for (int i = 0; i < s->count; i++) {
        if (!s->is_output[i])
            continue;
        const int64_t *columns = columns_of(s, memory, i);
        double *parts = NEW_ARRAY(memory, double, s->columns + 1);
        for (int64_t at = 0, count = field_count(&moved[i]); at < count; at++) {
            if (!isfinite(element(&s->y[i], at)))
                continue;
            double finite = (element(&moved[i], at) - element(&s->y[i], at)) / step / s->scales[i];
            double linear = element(&s->dy[i], at) / s->scales[i];
            all[columns[at]].finite += finite * finite;
            all[columns[at]].linear += linear * linear;
            parts[columns[at]] += (finite - linear) * (finite - linear);
        }
        for (norms *n = all; n < all + s->columns; n++, parts++) {
            n->error += *parts;
            if (!(*parts <= n->worst_part) && !isnan(n->worst_part))
                *n = (norms){n->finite, n->linear, n->error, *parts, i};
        }
    }
    return all;
}

typedef struct taylor_test {
    study *s;
    double step, *least;
    int *culprits;
} taylor_test;

/* A column that hardly responds is measured against a thousandth of the usual response, and not its own rounding. */
static void take_step(arena *memory, void *context)
{
    const taylor_test *t = context;
    const study *s = t->s;
    norms *all = compare_at(t->s, memory, t->step), whole = {0};
    for (const norms *n = all; n < all + s->columns; n++)
        if (isfinite(n->error))
            whole = (norms){.finite = whole.finite + n->finite, whole.linear + n->linear, whole.error + n->error};
    int64_t passed = 0;
    for (int64_t column = 0; column < s->columns; column++) {
        const norms *n = &all[column];
        double size = fmax(fmax(n->finite, n->linear), 1e-6 * whole.linear / (double)s->columns);
        double error = n->error == 0 ? 0 : sqrt(n->error / size);
        if (error < t->least[column] || isnan(t->least[column])) {
            t->least[column] = error;
            t->culprits[column] = n->worst_output;
        }
        passed += t->least[column] <= s->precision->tolerance;
    }
    printf("  %5.0e  %16.12f  %9.2e  %14" PRId64 "\n", t->step, sqrt(whole.finite / whole.linear),
           sqrt(whole.error / whole.linear), passed);
}

static int64_t test_taylor(study *s)
{
    arena *memory = s->work->memory;
    taylor_test t = {s, 1, NEW_ARRAY(memory, double, s->columns), NEW_ARRAY(memory, int, s->columns)};
    for (int64_t column = 0; column < s->columns; column++)
        t.least[column] = NAN;
    printf("\nTaylor test: F(x + h dx) - F(x) against h M dx. A column passes once its error is %.0e or less.\n"
           "  %5s  %16s  %9s  %14s\n",
           s->precision->tolerance, "h", "ratio of norms", "error", "columns passed");
    for (int i = 1; i <= s->precision->steps; i++) {
        t.step = pow(10, -i);
        if (arena_guard(take_step, &t) != SCAN_OK) /* a large step may leave the program's domain */
            printf("  %5.0e  %.*s\n", t.step, (int)strcspn(scan_last_error(), "\n"), scan_last_error());
    }
    return report(s, t.least, s->precision->tolerance, t.culprits);
}

/* ---- The symmetry test ---- */

typedef struct products {
    long double left, right, size;
} products;

static double epsilons(const study *s, products p)
{
    return p.left - p.right == 0 ? 0
                                 : (double)(fabsl(p.left - p.right) / fmaxl(p.left, p.size)) / s->precision->epsilon;
}

/* By column, and gives their sum in `whole`. Outputs that are not finite are left out. */
static products *compare_products(study *s, const field *dx, products *whole)
{
    arena *memory = s->work->memory;
    products *all = NEW_ARRAY(memory, products, s->columns + 1);
    field *weights = run(s, memory, &s->tangent, s->x, dx);
    for (int i = 0; i < s->count; i++) {
        const int64_t *columns = s->is_output[i] ? columns_of(s, memory, i) : NULL;
        for (int64_t at = 0, count = columns ? field_count(&weights[i]) : 0; at < count; at++) {
            long double dy = isfinite(element(&s->y[i], at)) ? field_get(&weights[i], at) : 0;
            field_set(&weights[i], at, dy / s->scales[i] / s->scales[i]);
            all[columns[at]].left += dy * field_get(&weights[i], at);
        }
        weights[i].data = columns ? weights[i].data : NULL;
    }
    const field *gradient = run(s, memory, &s->adjoint, s->x, weights);
    for (int i = 0; i < s->count; i++) {
        const int64_t *columns = dx[i].data ? columns_of(s, memory, i) : NULL;
        for (int64_t at = 0, count = columns ? field_count(&dx[i]) : 0; at < count; at++) {
            long double term = field_get(&dx[i], at) * field_get(&gradient[i], at);
            term = isfinite(element(&s->x[i], at)) ? term : 0;
            all[columns[at]].right += term;
            all[columns[at]].size += fabsl(term);
        }
    }
    *whole = (products){0};
    for (const products *p = all; p <= all + s->columns; p++)
        *whole = (products){whole->left + p->left, whole->right + p->right, whole->size + p->size};
    return all;
}

/* The gradient of an input that the columns share is a sum over them, so it has no part in any one column's test. */
static int64_t test_symmetry(study *s)
{
    field *own = COPY_ARRAY(s->work->memory, s->dx, s->count);
    bool any_own = false;
    for (int i = 0; i < s->count; i++) {
        vec_each (size, s->axes)
            own[i].data = axis_of(s, i, *size) < 0 ? NULL : own[i].data;
        any_own = any_own || own[i].data;
    }
    products whole;
    compare_products(s, s->dx, &whole);
    bool passes = epsilons(s, whole) <= MOST_EPSILONS;
    printf("\nSymmetry test: the two products may differ by %d epsilons.\n  <M dx, M dx>    %.16Le\n"
           "  <dx, M' M dx>   %.16Le\n  Difference      %.1f epsilons%s\n",
           MOST_EPSILONS, whole.left, whole.right, epsilons(s, whole), passes ? "" : ", which FAILS");
    if (!any_own || s->columns < 2)
        return !passes;
    const products *all = compare_products(s, own, &whole);
    double *errors = NEW_ARRAY(s->work->memory, double, s->columns), worst = 0;
    for (int64_t column = 0; column < s->columns; column++)
        worst = fmax(worst, errors[column] = epsilons(s, all[column]));
    printf("  Worst column    %.1f epsilons\n", worst);
    return report(s, errors, MOST_EPSILONS, NULL) + !passes;
}

/* ---- Both ---- */

static void choose_perturbations(study *s)
{
    const scan_program *program = s->nonlinear.program;
    arena *memory = s->work->memory;
    unsigned short seed[3] = {1, 2, 3};
    text names = {.memory = memory};
    for (int i = 0; i < s->count; i++) {
        parameter declared = parameter_of(program, (size_t)i);
        size_t number;
        s->is_output[i] = declared.role != SCAN_INPUT && dtype_is_float(declared.dtype);
        s->is_active[i] =
            scan_argument_find(s->tangent.program, arena_format(memory, "%s_tl", declared.name), &number) == SCAN_OK &&
            scan_argument_role(s->tangent.program, number) != SCAN_OUTPUT &&
            scan_argument_find(program, scan_argument_name(s->tangent.program, number), &number) != SCAN_OK;
        if (declared.dtype == SCAN_F32 && (s->is_output[i] || s->is_active[i]))
            s->precision = &in_f32;
        if (!s->is_active[i])
            continue;
        s->dx[i] = perturbation_of(memory, &s->x[i], seed);
        text_printf(&names, "%s%s", names.length ? ", " : "", declared.name);
    }
    printf("The derivatives of '%s' with respect to %s", scan_program_name(program), text_string(&names));
}

void derivatives_verify(job *work, const scan_program *tangent, const scan_program *adjoint)
{
    arena *memory = work->memory;
    int count = work->arguments.count;
    study *s = &(study){.work = work, .count = count, .precision = &in_f64};
    s->nonlinear = (model){work->program, "", NULL};
    s->tangent = (model){tangent, "_tl", NULL};
    s->adjoint = (model){adjoint, "_ad", NULL};
    s->is_active = NEW_ARRAY(memory, bool, count);
    s->is_output = NEW_ARRAY(memory, bool, count);
    s->scales = NEW_ARRAY(memory, double, count);
    s->dx = NEW_ARRAY(memory, field, count);
    s->x = NEW_ARRAY(memory, field, count);
    vec_each (each, work->arguments)
        s->x[each->number] = each->slab;
    s->y = run(s, memory, &s->nonlinear, s->x, NULL);
    choose_perturbations(s);
    s->dy = run(s, memory, &s->tangent, s->x, s->dx);
    find_columns(s);
    printf(", in %" PRId64 " column%s\n", s->columns, s->columns == 1 ? "" : "s");
    bool any_finite = false, responds = false;
    for (int i = 0; i < count; i++) {
        if (!s->is_output[i])
            continue;
        int64_t left_out = 0, elements = field_count(&s->y[i]);
        for (int64_t at = 0; at < elements; at++)
            left_out += !isfinite(element(&s->y[i], at));
        if (left_out)
            printf("'%s' is not finite at %" PRId64 " of its %" PRId64 " elements, which are left out\n",
                   scan_argument_name(work->program, (size_t)i), left_out, elements);
        any_finite = any_finite || left_out < elements;
        responds = responds || largest_finite(&s->dy[i]) > 0;
        s->scales[i] = fmax(largest_finite(&s->y[i]), largest_finite(&s->dy[i]));
        s->scales[i] = s->scales[i] > 0 ? s->scales[i] : 1;
    }
    if (!any_finite)
        fail(SCAN_ERROR_ARGUMENT, "with these inputs no output has a finite element, so there is nothing to test");
    if (!responds)
        printf("The tangent is 0 everywhere, so these inputs test little\n");
    bool fails_taylor = test_taylor(s) > 0, fails_symmetry = test_symmetry(s) > 0;
    if (fflush(stdout) == 0 && (fails_taylor || fails_symmetry))
        fail(SCAN_ERROR_RUN, "%s",
             fails_symmetry ? "the symmetry test fails; look for an infinite slope, or a sum that loses its digits"
                            : "the Taylor test fails; look for a kink or a jump at those inputs, a loop that stops "
                              "before it has converged, or a derivative that is scaled or has a rule");
    printf("\nBoth tests pass.\n");
}
