/* Defines NAME, which transposes SIDE rows by square blocks in registers. Included once for each vector shape, with
 * ELEMENT, SIDE, NAME and ATTRIBUTES defined. A row must have at least SIDE elements. */

/* Swapping the off-diagonal blocks of every power-of-two size transposes the square. */
#define SWAP_BLOCKS(size)                                                                               \
    _Pragma("GCC unroll 16") for (int row = 0; row < SIDE; row++) if (!(row & (size)))                  \
    {                                                                                                   \
        vector upper = block[row], lower = block[row + (size)];                                         \
        block[row] = __builtin_shufflevector(upper, lower, FOR_LANES(SIDE, UPPER_LANE, size));          \
        block[row + (size)] = __builtin_shufflevector(upper, lower, FOR_LANES(SIDE, LOWER_LANE, size)); \
    }

ATTRIBUTES static void NAME(const block_job *job)
{
    typedef ELEMENT vector __attribute__((vector_size(SIDE * sizeof(ELEMENT)), aligned(sizeof(ELEMENT)), may_alias));
    const block_job own = *job;
    const char *ahead = own.ahead;
    for (int64_t next = 0; next < own.count; next += SIDE) {
        int64_t level = next + SIDE <= own.count ? next : own.count - SIDE;
        const ELEMENT *from = (const ELEMENT *)own.from + level * own.from_level;
        ELEMENT *to = (ELEMENT *)own.to + level * own.to_level;
        vector block[SIDE];
#pragma GCC unroll 16
        for (int row = 0; row < SIDE; row++)
            block[row] = *(const vector *)(from + row * own.from_row);
        for (int line = 0; line < own.lines_a_block; line++, ahead += CACHE_LINE_BYTES)
            __builtin_prefetch(ahead, 0, 2);
        SWAP_BLOCKS(1)
#if SIDE > 2
        SWAP_BLOCKS(2)
#endif
#if SIDE > 4
        SWAP_BLOCKS(4)
#endif
#if SIDE > 8
        SWAP_BLOCKS(8)
#endif
#pragma GCC unroll 16
        for (int row = 0; row < SIDE; row++)
            *(vector *)(to + row * own.to_row) = block[row];
    }
}

#undef SWAP_BLOCKS
#undef ELEMENT
#undef SIDE
#undef NAME
#undef ATTRIBUTES
