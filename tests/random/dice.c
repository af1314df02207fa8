#include "dice.h"

/* SplitMix64's increment and finaliser. */
static const uint64_t golden_step = UINT64_C(0x9E3779B97F4A7C15);

static uint64_t scramble(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
    return bits ^ (bits >> 31);
}

uint64_t dice_mix(uint64_t a, uint64_t b)
{
    return scramble(scramble(a + golden_step) + b);
}

uint64_t dice_next(dice *rolls)
{
    return scramble(rolls->state += golden_step);
}

int dice_below(dice *rolls, int count)
{
    return (int)(dice_next(rolls) % (uint64_t)count);
}

int dice_between(dice *rolls, int lowest, int highest)
{
    return lowest + dice_below(rolls, highest - lowest + 1);
}

bool dice_percent(dice *rolls, int chance)
{
    return dice_below(rolls, 100) < chance;
}

part dice_enter(dice *rolls)
{
    uint64_t id = dice_next(rolls);
    part entered = {.outer_state = rolls->state};
    rolls->state = id;
    for (int i = 0; rolls->pruned && i < rolls->pruned->count; i++)
        entered.is_pruned |= rolls->pruned->ids[i] == id;
    if (rolls->entered && !entered.is_pruned && rolls->entered->count < MOST_PARTS)
        rolls->entered->ids[rolls->entered->count++] = id;
    return entered;
}

void dice_leave(dice *rolls, part entered)
{
    rolls->state = entered.outer_state;
}
