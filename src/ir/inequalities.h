/* Systems of linear inequalities over the integers. What does not fit is dropped, which only allows more solutions. */
#ifndef SCAN_IR_INEQUALITIES_H
#define SCAN_IR_INEQUALITIES_H

#include <stdbool.h>
#include <stdint.h>

enum { SYSTEM_MOST_COLUMNS = 24, SYSTEM_MOST_ROWS = 64 };

/* constant + the sum of at[n] * (variable n) >= 0 */
typedef struct system_row {
    int64_t constant;
    int32_t at[SYSTEM_MOST_COLUMNS];
} system_row;

typedef struct inequalities {
    int count;
    bool impossible; /* it has no solution */
    bool loose;      /* it may have solutions that the original problem has not */
    system_row rows[SYSTEM_MOST_ROWS];
} inequalities;

/* row += factor * (variable `column`), or the constant 1 if `column` is negative. False if that does not fit. */
bool row_add(system_row *row, int column, int64_t factor, int64_t coefficient);

void system_add(inequalities *system, const system_row *row);

/* Leaves what the rows say about the variables outside `columns`, a bit each. */
void system_eliminate(inequalities *system, uint32_t columns);

#endif
