/* Memory owned by a lifetime, and lists that grow in it. Allocation fails with SCAN_ERROR_MEMORY, never with NULL. */
#ifndef SCAN_BASE_ARENA_H
#define SCAN_BASE_ARENA_H

#include "base/error.h"

#include <stdarg.h>

typedef struct arena arena;

/* An arena with a parent is freed with it at the latest, so a failure leaks nothing. */
arena *arena_new(arena *parent);
void arena_free(arena *memory);

/* Lets an arena outlive its parent. */
void arena_detach(arena *memory);

/* Has the arena release a resource when it is freed, the latest first. If this fails, it releases it at once. */
void arena_defer(arena *memory, void (*release)(void *resource), void *resource);

/* Runs `work` under a guard, with an arena that lasts as long. */
scan_status arena_guard(void (*work)(arena *memory, void *context), void *context);

/* Zeroed, and aligned for any scalar type. */
void *arena_alloc(arena *memory, size_t count, size_t size);
void *arena_copy(arena *memory, const void *items, size_t count, size_t size);
char *arena_string(arena *memory, const char *string);
char *arena_substring(arena *memory, const char *start, size_t length);
char *arena_format(arena *memory, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vformat(arena *memory, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

#define NEW(memory, type) ((type *)arena_alloc(memory, 1, sizeof(type)))
#define NEW_ARRAY(memory, type, count) ((type *)arena_alloc(memory, (size_t)(count), sizeof(type)))
#define COPY_ARRAY(memory, items, count) arena_copy(memory, items, (size_t)(count), sizeof *(items))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* A list; all zeros is an empty one. The macros evaluate `list` more than once. */
#define VEC(type)             \
    struct {                  \
        __typeof__(type) *at; \
        int count, capacity;  \
    }

/* Returns `items`, or a larger copy of them, with room for one more than `count`. */
void *vec_make_room(arena *memory, void *items, int count, int *capacity, size_t size);

#define vec_push(memory, list, ...)                                                                      \
    do {                                                                                                 \
        __typeof__(*(list).at) pushed_ = (__VA_ARGS__);                                                  \
        (list).at = vec_make_room(memory, (list).at, (list).count, &(list).capacity, sizeof *(list).at); \
        (list).at[(list).count++] = pushed_;                                                             \
    } while (0)

#define vec_last(list) ((list).at[(list).count - 1])

/* `item` points at each entry in turn. The list must not grow meanwhile. */
#define vec_each(item, list) /* NOLINTNEXTLINE(bugprone-macro-parentheses): item is a declarator */ \
    for (__typeof__(*(list).at) *item = (list).at; (item) && (item) < (list).at + (list).count; (item)++)

#endif
