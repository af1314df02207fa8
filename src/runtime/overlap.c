/* Whether strided arrays share memory: a search for whole numbers x with sum(stride * x) equal to a target.
 * Fields that are interleaved in one allocation do not overlap, although their byte ranges do. */
#include "runtime/layout.h"

enum { MOST_TERMS = 2 * SCAN_MAX_RANK + 1, MOST_TRIES = 1 << 20 };

/* Each x runs from 0 to its bound. The strides are positive and fall. */
typedef struct equation {
    int count, tries_left;
    int64_t strides[MOST_TERMS], bounds[MOST_TERMS], target;
} equation;

/* Adds stride * x for x in least..most, inclusive. */
static void add_term(equation *e, int64_t stride, int64_t least, int64_t most)
{
    e->target -= stride * (stride < 0 ? most : least);
    if (stride == 0 || least == most)
        return;
    stride = stride < 0 ? -stride : stride;
    for (int i = 0; i < e->count; i++) {
        if (e->strides[i] == stride) {
            e->bounds[i] += most - least;
            return;
        }
    }
    int at = e->count++;
    for (; at > 0 && e->strides[at - 1] < stride; at--) {
        e->strides[at] = e->strides[at - 1];
        e->bounds[at] = e->bounds[at - 1];
    }
    e->strides[at] = stride;
    e->bounds[at] = most - least;
}

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static bool solvable(equation *e, int term, int64_t target)
{
    if (term == e->count || target < 0)
        return target == 0;
    /* The later terms reach only so far, and only near the multiples of what divides all the large strides. */
    int64_t reach = 0, divisor = 0;
    for (int i = term; i < e->count; i++)
        reach += e->strides[i] * e->bounds[i];
    int64_t stride = e->strides[term], rest = reach - stride * e->bounds[term];
    for (int i = term; i < e->count; i++) {
        divisor = common_divisor(e->strides[i], divisor);
        reach -= e->strides[i] * e->bounds[i];
        if (divisor > 0 && target % divisor > reach)
            return false;
    }
    for (int64_t x = target / stride < e->bounds[term] ? target / stride : e->bounds[term];
         x >= 0 && target - stride * x <= rest; x--)
        if (--e->tries_left < 0 || solvable(e, term + 1, target - stride * x))
            return true;
    return false;
}

bool array_overlaps_itself(const scan_array *array)
{
    int64_t strides[SCAN_MAX_RANK];
    array_strides(array, strides);
    for (int first = 0; array->strides && first < array->rank; first++) {
        if (array->shape[first] < 2)
            continue;
        equation difference = {0, MOST_TRIES, {0}, {0}, 0};
        add_term(&difference, strides[first], 1, array->shape[first] - 1);
        for (int axis = first + 1; axis < array->rank; axis++)
            add_term(&difference, strides[axis], 1 - array->shape[axis], array->shape[axis] - 1);
        if (solvable(&difference, 0, difference.target))
            return true;
    }
    return false;
}

static void add_array(equation *e, const scan_array *array, int64_t sign)
{
    int64_t strides[SCAN_MAX_RANK], size = dtype_bytes(array->dtype);
    array_strides(array, strides);
    for (int axis = 0; axis < array->rank; axis++)
        if (array->shape[axis] > 1)
            add_term(e, sign * size * strides[axis], 0, array->shape[axis] - 1);
    add_term(e, sign, 0, size - 1);
}

bool arrays_overlap(const scan_array *a, const scan_array *b)
{
    equation e = {0, MOST_TRIES, {0}, {0}, (int64_t)((uintptr_t)b->data - (uintptr_t)a->data)};
    add_array(&e, a, 1);
    add_array(&e, b, -1);
    return solvable(&e, 0, e.target);
}
