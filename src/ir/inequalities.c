#include "ir/inequalities.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_COEFFICIENT = 1 << 24 };

bool row_add(system_row *row, int column, int64_t factor, int64_t coefficient)
{
    int64_t sum;
    if (__builtin_mul_overflow(factor, coefficient, &sum) ||
        __builtin_add_overflow(sum, column < 0 ? row->constant : row->at[column], &sum))
        return false;
    if (column < 0)
        row->constant = sum;
    else if (sum >= -LARGEST_COEFFICIENT && sum <= LARGEST_COEFFICIENT)
        row->at[column] = (int32_t)sum;
    else
        return false;
    return true;
}

static int32_t common_divisor(const system_row *row)
{
    int32_t divisor = 0;
    for (int column = 0; column < SYSTEM_MOST_COLUMNS && divisor != 1; column++) {
        for (int32_t other = abs(row->at[column]); other != 0;) {
            int32_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

void system_add(inequalities *system, const system_row *row)
{
    system_row reduced = *row;
    int32_t divisor = common_divisor(row);
    if (divisor == 0) {
        system->impossible = system->impossible || row->constant < 0;
        return;
    }
    if (divisor > 1) {
        for (int column = 0; column < SYSTEM_MOST_COLUMNS; column++)
            reduced.at[column] /= divisor;
        reduced.constant = row->constant / divisor - (row->constant % divisor < 0);
    }
    for (int i = 0; i < system->count; i++) {
        system_row *old = &system->rows[i];
        if (memcmp(old->at, reduced.at, sizeof reduced.at) == 0) {
            old->constant = reduced.constant < old->constant ? reduced.constant : old->constant;
            return;
        }
    }
    if (system->count < SYSTEM_MOST_ROWS)
        system->rows[system->count++] = reduced;
    else
        system->loose = true;
}

/* Over the integers the result is exact when one of the two coefficients is 1. */
static void add_combination(inequalities *system, const system_row *lower, const system_row *upper, int column)
{
    int64_t of_lower = -upper->at[column], of_upper = lower->at[column];
    system_row row = {0};
    bool fits = row_add(&row, -1, of_lower, lower->constant) && row_add(&row, -1, of_upper, upper->constant);
    for (int each = 0; fits && each < SYSTEM_MOST_COLUMNS; each++)
        if (lower->at[each] || upper->at[each])
            fits = row_add(&row, each, 1, of_lower * lower->at[each] + of_upper * upper->at[each]);
    if (fits)
        system_add(system, &row);
    system->loose = system->loose || !fits || (of_lower > 1 && of_upper > 1);
}

static void eliminate_column(inequalities *system, int column)
{
    system_row bounds[SYSTEM_MOST_ROWS];
    int count = 0, kept = 0;
    for (int i = 0; i < system->count; i++) {
        if (system->rows[i].at[column])
            bounds[count++] = system->rows[i];
        else
            system->rows[kept++] = system->rows[i];
    }
    system->count = kept;
    for (int i = 0; i < count; i++)
        for (int j = 0; bounds[i].at[column] > 0 && j < count; j++)
            if (bounds[j].at[column] < 0)
                add_combination(system, &bounds[i], &bounds[j], column);
}

/* The pairs of bounds to combine. An elimination that is not exact costs more than any that is. */
static int cost_of_eliminating(const inequalities *system, int column)
{
    int lower = 0, upper = 0;
    bool steep_lower = false, steep_upper = false;
    for (int i = 0; i < system->count; i++) {
        int32_t coefficient = system->rows[i].at[column];
        lower += coefficient > 0;
        upper += coefficient < 0;
        steep_lower = steep_lower || coefficient > 1;
        steep_upper = steep_upper || coefficient < -1;
    }
    return lower * upper + (steep_lower && steep_upper ? SYSTEM_MOST_ROWS * SYSTEM_MOST_ROWS : 0);
}

void system_eliminate(inequalities *system, uint32_t columns)
{
    while (columns && !system->impossible) {
        int cheapest = 0, least = INT_MAX;
        for (uint32_t rest = columns; rest && least > 1; rest &= rest - 1) {
            int column = __builtin_ctz(rest), cost = cost_of_eliminating(system, column);
            if (cost < least) {
                least = cost;
                cheapest = column;
            }
        }
        eliminate_column(system, cheapest);
        columns &= ~(1U << cheapest);
    }
}
