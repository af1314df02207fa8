/* A hash table from byte strings to pointers. Start one as (table){.memory = ...}. */
#ifndef SCAN_BASE_TABLE_H
#define SCAN_BASE_TABLE_H

#include "base/arena.h"

typedef struct table {
    arena *memory;
    struct table_entry **slots;
    size_t count, capacity;
} table;

/* The place of the value for a key, NULL at first. The key is copied, and the place never moves. */
void **table_place(table *map, const void *key, size_t length);

/* For a table that is a set: adds the key, and says whether it is new. */
bool table_add(table *map, const void *key, size_t length);

/* The value for a key, or NULL. */
void *table_find(const table *map, const void *key, size_t length);

#endif
