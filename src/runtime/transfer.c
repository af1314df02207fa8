#include "runtime/transfer.h"

#include "runtime/streaming.h"

enum { BOUNCE_BYTES = 16384, SHAPES = 3 };

/* Each block is loaded as vectors `from_row` elements apart, and the next one is `from_level` on for each level. */
typedef struct block_job {
    const void *from;
    void *to;
    int64_t from_row, from_level, to_row, to_level, count;
    const char *ahead;
    int lines_a_block;
} block_job;

#define UPPER_LANE(lane, side, size) ((lane) & (size) ? (side) + (lane) - (size) : (lane))
#define LOWER_LANE(lane, side, size) ((lane) & (size) ? (side) + (lane) : ((lane) + (size)) % (side))
#define LANES_2(F, at, ...) F(at, __VA_ARGS__), F((at) + 1, __VA_ARGS__)
#define LANES_4(F, at, ...) LANES_2(F, at, __VA_ARGS__), LANES_2(F, (at) + 2, __VA_ARGS__)
#define LANES_8(F, at, ...) LANES_4(F, at, __VA_ARGS__), LANES_4(F, (at) + 4, __VA_ARGS__)
#define LANES_16(F, at, ...) LANES_8(F, at, __VA_ARGS__), LANES_8(F, (at) + 8, __VA_ARGS__)
#define UNROLLED _Pragma("GCC unroll 16")

#if defined(__clang__) || __GNUC__ >= 12
#define SHUFFLE __builtin_shufflevector
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (__typeof__((a) < (b))){__VA_ARGS__})
#endif

/* Swapping the off-diagonal blocks of every power-of-two size transposes a square. */
#define SWAP_BLOCKS(side, size)                                                               \
    UNROLLED for (int row = 0; row < (side) - (size); row++) if (!(row & (size)))             \
    {                                                                                         \
        vector upper = block[row], lower = block[row + (size)];                               \
        block[row] = SHUFFLE(upper, lower, LANES_##side(UPPER_LANE, 0, side, size));          \
        block[row + (size)] = SHUFFLE(upper, lower, LANES_##side(LOWER_LANE, 0, side, size)); \
    }

/* Transposes `side` rows, which have at least that many elements, by square blocks in registers. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `element` is a type */
#define DEFINE_MOVER(name, element, side)                                                                              \
    static void name(const block_job *job)                                                                             \
    {                                                                                                                  \
        typedef element vector                                                                                         \
            __attribute__((vector_size((side) * sizeof(element)), aligned(sizeof(element)), may_alias));               \
        const block_job own = *job;                                                                                    \
        const char *ahead = own.ahead;                                                                                 \
        for (int64_t next = 0; next < own.count; next += (side)) {                                                     \
            int64_t level = next + (side) <= own.count ? next : own.count - (side);                                    \
            const element *from = (const element *)own.from + level * own.from_level;                                  \
            element *to = (element *)own.to + level * own.to_level;                                                    \
            vector block[side];                                                                                        \
            UNROLLED for (int row = 0; row < (side); row++) block[row] = *(const vector *)(from + row * own.from_row); \
            for (int line = 0; line < own.lines_a_block; line++, ahead += CACHE_LINE_BYTES)                            \
                __builtin_prefetch(ahead, 0, 2);                                                                       \
            SWAP_BLOCKS(side, 1);                                                                                      \
            SWAP_BLOCKS(side, 2);                                                                                      \
            SWAP_BLOCKS(side, 4);                                                                                      \
            SWAP_BLOCKS(side, 8);                                                                                      \
            UNROLLED for (int row = 0; row < (side); row++)((vector *)(to + row * own.to_row))[0] = block[row];        \
        }                                                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
DEFINE_MOVER(move_8x2, double, 2)
DEFINE_MOVER(move_4x4, float, 4)
#ifdef __x86_64__
__attribute__((target("avx2"))) DEFINE_MOVER(move_8x4, double, 4)
__attribute__((target("avx2"))) DEFINE_MOVER(move_4x8, float, 8)
__attribute__((target("avx512f"))) DEFINE_MOVER(move_8x8, double, 8)
__attribute__((target("avx512f"))) DEFINE_MOVER(move_4x16, float, 16)
#endif
    /* clang-format on */

    typedef void block_mover(const block_job *job);

/* By vector width: 16, 32 and 64 bytes. */
#ifdef __x86_64__
static block_mover *const movers_4[SHAPES] = {move_4x4, move_4x8, move_4x16};
static block_mover *const movers_8[SHAPES] = {move_8x2, move_8x4, move_8x8};
#else
static block_mover *const movers_4[SHAPES] = {move_4x4};
static block_mover *const movers_8[SHAPES] = {move_8x2};
#endif

static int widest_shape;

#ifdef __x86_64__
__attribute__((constructor)) static void find_widest_shape(void)
{
    __builtin_cpu_init();
    widest_shape = __builtin_cpu_supports("avx512f") ? 2 : __builtin_cpu_supports("avx2") ? 1 : 0;
}

__attribute__((target("avx512f"))) static size_t stream_lines_512(char *to, const char *from, size_t done, size_t bytes)
{
    for (; done + CACHE_LINE_BYTES <= bytes; done += CACHE_LINE_BYTES)
        stream_line(to + done, from + done);
    return done;
}

/* Goes on from `done` in steps of 16 bytes, up to the end or, if asked, the start of a cache line. */
static size_t stream_parts(char *to, const char *from, size_t done, size_t bytes, bool to_line)
{
    for (; done + 16 <= bytes && !(to_line && (uintptr_t)(to + done) % CACHE_LINE_BYTES == 0); done += 16) {
        quarter_line value;
        memcpy(&value, from + done, sizeof value);
        stream_quarter_line(to + done, value);
    }
    return done;
}
#endif

static void copy_past_caches(char *to, const char *from, size_t bytes)
{
    size_t done = 0;
#ifdef __x86_64__
    done = -(uintptr_t)to % 16 < bytes ? -(uintptr_t)to % 16 : bytes;
    if (done)
        memcpy(to, from, done);
    if (widest_shape == SHAPES - 1)
        done = stream_lines_512(to, from, stream_parts(to, from, done, bytes, true), bytes);
    done = stream_parts(to, from, done, bytes, false);
#endif
    if (done < bytes)
        memcpy(to + done, from + done, bytes - done);
}

/* A store that bypasses the caches must fill one line after another, which a transpose does not. */
static void move_streaming(block_mover *mover, block_job job, int64_t side, int64_t size)
{
    _Alignas(CACHE_LINE_BYTES) char bounce[BOUNCE_BYTES];
    char *rows = job.to;
    int64_t row_stride = job.to_row, row_bytes = job.count * size;
    job.to = bounce;
    job.to_row = job.count;
    mover(&job);
    if (row_stride == job.count)
        copy_past_caches(rows, bounce, (size_t)(side * row_bytes));
    for (int64_t row = 0; row_stride != job.count && row < side; row++)
        copy_past_caches(rows + row * row_stride * size, bounce + row * row_bytes, (size_t)row_bytes);
}

static inline __attribute__((always_inline)) void transfer(bool outward, int64_t size, char *tile, char *rows,
                                                           int64_t lane_stride, int64_t count, uint64_t active,
                                                           int64_t lanes, const char *ahead, bool stream)
{
    for (int64_t lane = 0, side; lane < lanes; lane += side) {
        int shape = widest_shape;
        for (; shape >= 0; shape--) {
            side = (16 << shape) / size;
            if (side <= count && (~(active >> lane) & ((UINT64_C(1) << side) - 1)) == 0)
                break;
        }
        char *row = rows + lane * lane_stride * size, *column = tile + lane * size;
        if (shape < 0) {
            side = 1;
            for (int64_t level = 0; (active >> lane & 1) && level < count; level++)
                memcpy(outward ? row + level * size : column + level * lanes * size,
                       outward ? column + level * lanes * size : row + level * size, (size_t)size);
            continue;
        }
        block_job job = outward ? (block_job){column, row, lanes, lanes, lane_stride, 1, count, NULL, 0}
                                : (block_job){row, column, lane_stride, 1, lanes, lanes, count, NULL, 0};
        if (ahead) {
            job.ahead = ahead + (uint32_t)(count * lane) / (uint32_t)lanes * (int64_t)CACHE_LINE_BYTES;
            job.lines_a_block = (int)((uint32_t)(side * side + lanes - 1) / (uint32_t)lanes);
        }
        block_mover *mover = size == 8 ? movers_8[shape] : movers_4[shape];
        if (stream && side * count * size <= BOUNCE_BYTES)
            move_streaming(mover, job, side, size);
        else
            mover(&job);
    }
}

#define DEFINE_TRANSFER(name, outward, size)                                                                \
    void name(void *tile, void *rows, int64_t lane_stride, int64_t count, uint64_t active, int64_t lanes,   \
              const char *ahead, int64_t stream)                                                            \
    {                                                                                                       \
        transfer(outward, size, tile, rows, lane_stride, count, active, lanes, ahead, (outward) && stream); \
    }

DEFINE_TRANSFER(scan_stage_4, false, 4)
DEFINE_TRANSFER(scan_stage_8, false, 8)
DEFINE_TRANSFER(scan_unstage_4, true, 4)
DEFINE_TRANSFER(scan_unstage_8, true, 8)
