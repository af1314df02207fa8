#include "base/table.h"

#include <string.h>
#include <xxhash.h>

typedef struct table_entry {
    void *value;
    uint32_t hash, length;
    char key[];
} table_entry;

static table_entry **probe(const table *map, uint32_t hash, const void *key, size_t length)
{
    for (size_t at = hash;; at++) {
        table_entry **slot = &map->slots[at & (map->capacity - 1)];
        if (!*slot || ((*slot)->hash == hash && (*slot)->length == length && memcmp((*slot)->key, key, length) == 0))
            return slot;
    }
}

static void grow(table *map)
{
    table larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 32;
    larger.slots = NEW_ARRAY(map->memory, table_entry *, larger.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        table_entry *entry = map->slots[i];
        if (entry)
            *probe(&larger, entry->hash, entry->key, entry->length) = entry;
    }
    *map = larger;
}

void **table_place(table *map, const void *key, size_t length)
{
    if (2 * map->count >= map->capacity)
        grow(map);
    uint32_t hash = (uint32_t)XXH3_64bits(key, length);
    table_entry **slot = probe(map, hash, key, length);
    if (!*slot) {
        table_entry *entry = arena_alloc(map->memory, 1, sizeof *entry + length);
        entry->hash = hash;
        entry->length = (uint32_t)length;
        memcpy(entry->key, key, length);
        *slot = entry;
        map->count++;
    }
    return &(*slot)->value;
}

bool table_add(table *map, const void *key, size_t length)
{
    size_t before = map->count;
    table_place(map, key, length);
    return map->count > before;
}

void *table_find(const table *map, const void *key, size_t length)
{
    table_entry *entry = map->count ? *probe(map, (uint32_t)XXH3_64bits(key, length), key, length) : NULL;
    return entry ? entry->value : NULL;
}
