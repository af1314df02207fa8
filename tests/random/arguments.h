/* Random layouts, sizes and contents for a random program's arguments. */
#ifndef SCAN_TESTS_ARGUMENTS_H
#define SCAN_TESTS_ARGUMENTS_H

#include "base/text.h"
#include "dice.h"
#include "support/arrays.h"

enum { MOST_ARGUMENTS = 40 };

/* The sizes, and then the two inputs that must lie within the levels. */
enum { COLUMNS, ROWS, LEVELS, SIZE_COUNT, FIRST = SIZE_COUNT, PAST, NAMED_COUNT };
extern const char *const size_names[NAMED_COUNT];

/* All zeros is an empty list. */
typedef struct argument_list {
    size_t count;
    guarded_array *arrays[MOST_ARGUMENTS];
    scan_array views[MOST_ARGUMENTS];
} argument_list;

void choose_layouts(dice *rolls, const scan_program *program, test_layout *layouts);

/* Small ones. `growth` multiplies the columns or the levels. */
void choose_sizes(dice *rolls, int64_t growth, int64_t *sizes);

/* Each replaces what `out` held. NULL layouts are packed C order. A copy's inputs are read-only. */
void arguments_fill(argument_list *out, dice *rolls, const scan_program *program, const test_layout *layouts,
                    const int64_t *sizes);
void arguments_copy(argument_list *out, const argument_list *from, const scan_program *program,
                    const test_layout *layouts);
void arguments_free(argument_list *list);

void describe_element(text *out, const scan_array *array, int64_t position);

/* The strides, and the values of scalars and other short arguments. */
void arguments_describe(text *out, const argument_list *list, const scan_program *program);

#endif
