#include "arguments.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_SHOWN = 8, ANY_AXES = 1 << SCAN_MAX_RANK };

const char *const size_names[NAMED_COUNT] = {"n", "m", "nz", "first", "past"};

/* Most often every argument has the same order, since the tuned paths are for that. */
void choose_layouts(dice *rolls, const scan_program *program, test_layout *layouts)
{
    static const axis_order orders[] = {ORDER_C, ORDER_C, ORDER_FORTRAN, ORDER_FORTRAN, ORDER_ROTATED};
    axis_order usual = DICE_PICK(rolls, orders);
    int percent_odd = dice_percent(rolls, 60) ? 0 : 30, percent_broadcast = dice_percent(rolls, 80) ? 0 : 40;
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        test_layout *layout = &layouts[i];
        layout->order = dice_percent(rolls, percent_odd) ? DICE_PICK(rolls, orders) : usual;
        layout->padding = dice_percent(rolls, 30) ? dice_between(rolls, 1, 3) : 0;
        layout->gap = dice_percent(rolls, percent_odd / 2);
        layout->reversed = dice_percent(rolls, percent_odd) ? (unsigned)dice_below(rolls, ANY_AXES) : 0;
        layout->guard_before = dice_percent(rolls, 35);
        if (dice_percent(rolls, percent_broadcast) && scan_argument_role(program, i) == SCAN_INPUT)
            layout->broadcast = (unsigned)dice_below(rolls, ANY_AXES);
    }
}

void choose_sizes(dice *rolls, int64_t growth, int64_t *sizes)
{
    int levels = dice_percent(rolls, 85) ? dice_between(rolls, 4, 11) : dice_below(rolls, 4);
    if (dice_percent(rolls, 6))
        levels = dice_between(rolls, 16, 20);
    sizes[COLUMNS] = dice_below(rolls, dice_percent(rolls, 25) ? 10 : 71);
    sizes[ROWS] = dice_percent(rolls, 90) ? dice_between(rolls, 2, 5) : dice_below(rolls, 2);
    if (growth > 1 && dice_percent(rolls, 75))
        sizes[COLUMNS] += 35 * growth;
    else if (growth > 1)
        levels += 8 * (int)sqrt((double)growth);
    sizes[LEVELS] = levels;
    sizes[FIRST] = dice_below(rolls, levels / 2 + 1);
    sizes[PAST] = dice_percent(rolls, 85) ? levels - dice_below(rolls, levels / 2 + 1) : 0;
}

static int64_t extreme_integer(dice *rolls)
{
    static const int64_t landmarks[] = {INT64_MAX, INT64_MAX, INT64_MAX,        INT64_MIN,        INT64_MIN,
                                        INT32_MAX, INT32_MIN, INT64_C(1) << 62, INT64_C(1) << 32, INT64_C(1) << 39};
    int64_t landmark = DICE_PICK(rolls, landmarks), distance = dice_percent(rolls, 40) ? 0 : dice_below(rolls, 7);
    return landmark > 0 ? landmark - distance : landmark + distance;
}

static double extreme_float(dice *rolls)
{
    static const double extremes[] = {INFINITY, -INFINITY, NAN, 1e30, -1e30, 9.96921e36, 0x1p63, -0x1p63, 0x1p62, -3e9};
    return DICE_PICK(rolls, extremes);
}

typedef struct contents {
    int percent_rare;
    bool is_position; /* of a level, when it is not rare */
} contents;

static void set_element(dice *rolls, const scan_array *array, int64_t position, contents kind)
{
    static const double rare_floats[] = {0.0, -0.0, 1.0, 2.5, NAN, INFINITY, -INFINITY, 1e30, -3e9, 1e-42, 1e-310};
    static const double rare_integers[] = {INT32_MIN, INT32_MAX, -1, 1 << 20};
    bool is_rare = dice_percent(rolls, kind.percent_rare);
    if (array->dtype == SCAN_BOOL)
        array_set(array, position, dice_below(rolls, 2));
    else if (is_rare && array->dtype == SCAN_I64 && (kind.is_position || dice_percent(rolls, 50)))
        *(int64_t *)array_element(array, position) = extreme_integer(rolls);
    else if (kind.is_position)
        array_set(array, position, is_rare ? extreme_float(rolls) : dice_below(rolls, 3));
    else if (array->dtype == SCAN_I32 || array->dtype == SCAN_I64)
        array_set(array, position, is_rare ? DICE_PICK(rolls, rare_integers) : dice_between(rolls, -4, 9));
    else
        array_set(array, position,
                  is_rare ? DICE_PICK(rolls, rare_floats) : (double)(dice_next(rolls) >> 11) * 0x1p-50 - 4);
}

static void fill(dice rolls, const char *name, const scan_array *array, const int64_t *sizes)
{
    for (int named = FIRST; named <= PAST; named++) {
        if (strcmp(name, size_names[named]) == 0) {
            array_set(array, 0, (double)sizes[named]);
            return;
        }
    }
    contents kind = {dice_percent(&rolls, 25) ? 5 : 0, strncmp(name, "far", strlen("far")) == 0};
    if (kind.is_position)
        kind.percent_rare = dice_percent(&rolls, 30) ? 0 : dice_percent(&rolls, 50) ? 15 : 90;
    for (int64_t i = 0, count = array_count(array); i < count; i++)
        set_element(&rolls, array, i, kind);
}

static const scan_array *add_argument(argument_list *out, const scan_program *program, const test_layout *layouts,
                                      const int64_t *shape)
{
    size_t i = out->count++;
    out->arrays[i] = guarded_new(scan_argument_dtype(program, i), scan_argument_rank(program, i), shape,
                                 layouts ? layouts[i] : (test_layout){0});
    out->views[i] = out->arrays[i]->view;
    return &out->views[i];
}

void arguments_fill(argument_list *out, dice *rolls, const scan_program *program, const test_layout *layouts,
                    const int64_t *sizes)
{
    arguments_free(out);
    uint64_t seed = dice_next(rolls);
    for (size_t i = 0; i < scan_argument_count(program); i++) {
        int64_t shape[SCAN_MAX_RANK];
        fail_unless_ok(scan_argument_shape_for(program, size_names, sizes, SIZE_COUNT, i, shape));
        fill((dice){.state = dice_mix(seed, i)}, scan_argument_name(program, i),
             add_argument(out, program, layouts, shape), sizes);
    }
}

void arguments_copy(argument_list *out, const argument_list *from, const scan_program *program,
                    const test_layout *layouts)
{
    arguments_free(out);
    for (size_t i = 0; i < from->count; i++) {
        const scan_array *source = &from->views[i], *copy = add_argument(out, program, layouts, source->shape);
        for (int64_t at = 0; at < from->arrays[i]->count; at++)
            memcpy(array_element(copy, at), array_element(source, at), scan_dtype_size(source->dtype));
        if (scan_argument_role(program, i) == SCAN_INPUT)
            guarded_make_read_only(out->arrays[i]);
    }
}

void arguments_free(argument_list *list)
{
    while (list->count)
        guarded_free(list->arrays[--list->count]);
}

void describe_element(text *out, const scan_array *array, int64_t position)
{
    if (array->dtype == SCAN_I64)
        text_printf(out, "%" PRId64, *(const int64_t *)array_element(array, position));
    else
        text_printf(out, "%.17g", array_get(array, position));
}

void arguments_describe(text *out, const argument_list *list, const scan_program *program)
{
    for (size_t i = 0; i < list->count; i++) {
        const scan_array *view = &list->views[i];
        text_printf(out, "\n  %s:%s", scan_argument_name(program, i), view->rank ? " strides" : "");
        for (int axis = 0; axis < view->rank; axis++)
            text_printf(out, " %" PRId64, view->strides[axis]);
        int64_t shown = list->arrays[i]->count <= MOST_SHOWN ? list->arrays[i]->count : 0;
        for (int64_t at = 0; scan_argument_role(program, i) != SCAN_OUTPUT && at < shown; at++) {
            text_printf(out, "%s", at || !view->rank ? " " : ", values ");
            describe_element(out, view, at);
        }
    }
}
