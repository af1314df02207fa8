/* The transposing copies between rows of memory and tiles. They are the same for every program, so they are compiled
 * with the library and cost a kernel no compile time. */
#include "passes/passes.h"
#include "runtime/abi.h"

#include <stdalign.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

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
#define LOWER_LANE(lane, side, size) ((lane) & (size) ? (side) + (lane) : (lane) + (size))
#define LANES_2(F, at, ...) F(at, __VA_ARGS__), F((at) + 1, __VA_ARGS__)
#define LANES_4(F, at, ...) LANES_2(F, at, __VA_ARGS__), LANES_2(F, (at) + 2, __VA_ARGS__)
#define LANES_8(F, at, ...) LANES_4(F, at, __VA_ARGS__), LANES_4(F, (at) + 4, __VA_ARGS__)
#define LANES_16(F, at, ...) LANES_8(F, at, __VA_ARGS__), LANES_8(F, (at) + 8, __VA_ARGS__)
#define LANES_OF(side, F, size) LANES_##side(F, 0, side, size)
#define FOR_LANES(side, F, size) LANES_OF(side, F, size)

/* NOLINTBEGIN(readability-duplicate-include) */
#define ELEMENT double
#define SIDE 2
#define NAME blocks_8x2
#define ATTRIBUTES
#include "runtime/transfer_block.h"
#define ELEMENT float
#define SIDE 4
#define NAME blocks_4x4
#define ATTRIBUTES
#include "runtime/transfer_block.h"
#ifdef __x86_64__
#define ELEMENT double
#define SIDE 4
#define NAME blocks_8x4
#define ATTRIBUTES __attribute__((target("avx2")))
#include "runtime/transfer_block.h"
#define ELEMENT float
#define SIDE 8
#define NAME blocks_4x8
#define ATTRIBUTES __attribute__((target("avx2")))
#include "runtime/transfer_block.h"
#define ELEMENT double
#define SIDE 8
#define NAME blocks_8x8
#define ATTRIBUTES __attribute__((target("avx512f")))
#include "runtime/transfer_block.h"
#define ELEMENT float
#define SIDE 16
#define NAME blocks_4x16
#define ATTRIBUTES __attribute__((target("avx512f")))
#include "runtime/transfer_block.h"
#endif
/* NOLINTEND(readability-duplicate-include) */

/* By element size and by vector width: 16, 32 and 64 bytes. */
static void (*const movers[2][SHAPES])(const block_job *) = {
#ifdef __x86_64__
    {blocks_4x4, blocks_4x8, blocks_4x16},
    {blocks_8x2, blocks_8x4, blocks_8x8},
#else
    {blocks_4x4},
    {blocks_8x2},
#endif
};

static int widest_shape;

#ifdef __x86_64__
__attribute__((target("avx512f"))) static size_t stream_lines_512(char *to, const char *from, size_t done, size_t bytes)
{
    for (; done + CACHE_LINE_BYTES <= bytes; done += CACHE_LINE_BYTES)
        _mm512_stream_si512((void *)(to + done), _mm512_loadu_si512(from + done));
    return done;
}

/* Goes on from `done` in steps of 16 bytes, up to the end or, if asked, the start of a cache line. */
static size_t stream_parts(char *to, const char *from, size_t done, size_t bytes, bool to_line)
{
    for (; done + 16 <= bytes && !(to_line && (uintptr_t)(to + done) % CACHE_LINE_BYTES == 0); done += 16)
        _mm_stream_si128((__m128i *)(to + done), _mm_loadu_si128((const __m128i *)(from + done)));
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
static void move_streaming(void (*mover)(const block_job *), block_job job, int64_t side, int64_t size)
{
    alignas(CACHE_LINE_BYTES) char bounce[BOUNCE_BYTES];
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
        if (stream && side * count * size <= BOUNCE_BYTES)
            move_streaming(movers[size == 8][shape], job, side, size);
        else
            movers[size == 8][shape](&job);
    }
}

#define DEFINE_TRANSFER(name, outward, size)                                                                     \
    static void name(void *tile, void *rows, int64_t lane_stride, int64_t count, uint64_t active, int64_t lanes, \
                     const char *ahead, int64_t stream)                                                          \
    {                                                                                                            \
        transfer(outward, size, tile, rows, lane_stride, count, active, lanes, ahead, (outward) && stream);      \
    }

DEFINE_TRANSFER(stage_4, false, 4)
DEFINE_TRANSFER(stage_8, false, 8)
DEFINE_TRANSFER(unstage_4, true, 4)
DEFINE_TRANSFER(unstage_8, true, 8)

const char *transfer_name(bool outward, size_t element_bytes)
{
    static const char *const names[2][2] = {{"scanjit.stage4", "scanjit.stage8"},
                                            {"scanjit.unstage4", "scanjit.unstage8"}};
    return names[outward][element_bytes == 8];
}

transfer_function *transfer_for_host(bool outward, size_t element_bytes)
{
    static transfer_function *const functions[2][2] = {{stage_4, stage_8}, {unstage_4, unstage_8}};
#ifdef __x86_64__
    widest_shape = __builtin_cpu_supports("avx512f") ? 2 : __builtin_cpu_supports("avx2") ? 1 : 0;
#endif
    return functions[outward][element_bytes == 8];
}
