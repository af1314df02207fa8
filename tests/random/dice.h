/* Seeded choices that can be shrunk. A generator makes its choices inside nested parts, each with an id and a stream
 * of its own, so pruning one part to its simplest form leaves the others nearly as they were. */
#ifndef SCAN_TESTS_DICE_H
#define SCAN_TESTS_DICE_H

#include <stdbool.h>
#include <stdint.h>

enum { MOST_PARTS = 4096 };

typedef struct part_list {
    int count;
    uint64_t ids[MOST_PARTS];
} part_list;

typedef struct dice {
    uint64_t state;
    const part_list *pruned; /* may be NULL */
    part_list *entered;      /* if not NULL, it records the parts, outer ones first */
} dice;

typedef struct part {
    uint64_t outer_state;
    bool is_pruned;
} part;

uint64_t dice_mix(uint64_t a, uint64_t b);
uint64_t dice_next(dice *rolls);
int dice_below(dice *rolls, int count);

/* Both ends are included. */
int dice_between(dice *rolls, int lowest, int highest);
bool dice_percent(dice *rolls, int chance);

/* One entry of a C array. */
#define DICE_PICK(rolls, array) ((array)[dice_below(rolls, (int)(sizeof(array) / sizeof *(array)))])

part dice_enter(dice *rolls);
void dice_leave(dice *rolls, part entered);

#endif
