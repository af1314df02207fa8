#include "base/arena.h"

#include "base/memory.h"

#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 16, FIRST_BLOCK_BYTES = 4096, LARGEST_BLOCK_BYTES = 1 << 20 };

typedef struct block {
    struct block *older;
    alignas(ALIGNMENT) char bytes[];
} block;

typedef struct deferred {
    struct deferred *older;
    void (*release)(void *resource), *resource;
} deferred;

struct arena {
    block *newest;
    deferred *latest;
    char *free_at;
    size_t free_bytes, next_block_bytes;
    arena *first_child, *next_sibling;
    arena **link; /* the pointer to this arena in its parent's list */
};

arena *arena_new(arena *parent)
{
    arena *memory = memory_get(sizeof *memory);
    *memory = (arena){.next_block_bytes = FIRST_BLOCK_BYTES};
    if (parent) {
        memory->next_sibling = parent->first_child;
        if (memory->next_sibling)
            memory->next_sibling->link = &memory->next_sibling;
        memory->link = &parent->first_child;
        parent->first_child = memory;
    }
    return memory;
}

static void free_tree(arena *memory)
{
    for (arena *child = memory->first_child, *next; child; child = next) {
        next = child->next_sibling;
        free_tree(child);
    }
    for (deferred *each = memory->latest, *older; each; each = older) {
        older = each->older;
        each->release(each->resource);
        free(each);
    }
    for (block *each = memory->newest, *older; each; each = older) {
        older = each->older;
        free(each);
    }
    free(memory);
}

void arena_detach(arena *memory)
{
    if (!memory->link)
        return;
    *memory->link = memory->next_sibling;
    if (memory->next_sibling)
        memory->next_sibling->link = memory->link;
    memory->link = NULL;
}

void arena_free(arena *memory)
{
    if (memory) {
        arena_detach(memory);
        free_tree(memory);
    }
}

void arena_defer(arena *memory, void (*release)(void *resource), void *resource)
{
    deferred *added = memory_try(sizeof *added);
    if (!added) {
        release(resource);
        fail(SCAN_ERROR_MEMORY, "out of memory: %zu bytes could not be allocated", sizeof *added);
    }
    *added = (deferred){memory->latest, release, resource};
    memory->latest = added;
}

typedef struct guarded_work {
    void (*work)(arena *memory, void *context);
    void *context;
    arena *memory;
} guarded_work;

static void run_with_arena(void *context)
{
    guarded_work *guarded = context;
    guarded->memory = arena_new(NULL);
    guarded->work(guarded->memory, guarded->context);
}

scan_status arena_guard(void (*work)(arena *memory, void *context), void *context)
{
    guarded_work guarded = {work, context, NULL};
    scan_status status = error_guard(run_with_arena, &guarded);
    arena_free(guarded.memory);
    return status;
}

static char *add_block(arena *memory, size_t bytes)
{
    block *fresh = memory_get(sizeof *fresh + bytes);
    fresh->older = memory->newest;
    memory->newest = fresh;
    return fresh->bytes;
}

static void *take(arena *memory, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        fail(SCAN_ERROR_MEMORY, "out of memory: %zu items of %zu bytes could not be allocated", count, size);
    bytes = bytes ? (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : ALIGNMENT;
    if (bytes > memory->free_bytes) {
        if (bytes > memory->next_block_bytes / 2)
            return add_block(memory, bytes);
        memory->free_at = add_block(memory, memory->next_block_bytes);
        memory->free_bytes = memory->next_block_bytes;
        if (memory->next_block_bytes < LARGEST_BLOCK_BYTES)
            memory->next_block_bytes *= 2;
    }
    void *taken = memory->free_at;
    memory->free_at += bytes;
    memory->free_bytes -= bytes;
    return taken;
}

void *arena_alloc(arena *memory, size_t count, size_t size)
{
    return memset(take(memory, count, size), 0, count * size);
}

void *arena_copy(arena *memory, const void *items, size_t count, size_t size)
{
    void *copy = take(memory, count, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

char *arena_substring(arena *memory, const char *start, size_t length)
{
    char *copy = take(memory, length + 1, 1);
    memcpy(copy, start, length);
    copy[length] = '\0';
    return copy;
}

char *arena_string(arena *memory, const char *string)
{
    return string ? arena_substring(memory, string, strlen(string)) : NULL;
}

char *arena_vformat(arena *memory, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, again) + 1;
    va_end(again);
    char *string = take(memory, bytes, 1);
    vsnprintf(string, bytes, format, arguments);
    return string;
}

char *arena_format(arena *memory, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vformat(memory, format, arguments);
    va_end(arguments);
    return string;
}

void *vec_make_room(arena *memory, void *items, int count, int *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        fail(SCAN_ERROR_MEMORY, "out of memory: a list has grown past %d entries", count);
    int larger = count ? 2 * count : 4;
    void *grown = take(memory, (size_t)larger, size);
    if (count)
        memcpy(grown, items, (size_t)count * size);
    *capacity = larger;
    return grown;
}
