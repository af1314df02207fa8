#ifndef SCAN_DRIVER_OPTIONS_H
#define SCAN_DRIVER_OPTIONS_H

#include "ir/layout.h"
#include "ir/program.h"

struct example {
    int rank;
    int64_t shape[SCAN_MAX_RANK], strides[SCAN_MAX_RANK];
};

struct named_size {
    struct named_size *older;
    int64_t value;
    char name[];
};

struct scan_options {
    char *strategy, *cache_dir, *target;
    bool strategy_is_forced, cache_only, sleef_math, check;
    scan_backend backend;
    scan_order order;
    int threads;
    int64_t while_limit;
    struct example *examples; /* the arguments that scan_options_set_layout was given */
    size_t example_count;
    struct named_size *sizes; /* the newest that scan_options_set_size was given */
};

extern const scan_options default_options;

/* The options with the environment applied, for one program. */
typedef struct settings {
    const char *strategy, *strategy_origin;
    const char *cache_dir; /* NULL if the disk cache is off */
    const target *machine;
    bool cache_only;
    scan_backend backend;
    scan_order order;
    int threads;
    int64_t while_limit, most_scratch_bytes;
    array_layout *layouts; /* to compile first */
    const int64_t *sizes;  /* likewise, with 0 for one that is unknown; NULL if all are */
} settings;

/* The strings and layouts are in `memory`. With no program there is no strategy and no layout. */
settings settings_for(arena *memory, const scan_options *options, const scan_program *program);

/* The processor of that name. Fails, suggesting the nearest, if there is none. */
const target *target_named(const char *name);

/* The same, with every elementary function from SLEEF if that is asked for. */
const target *target_with_math(const char *name, bool sleef_math);

/* Bytes of a core's cache that a tile's scratch may take, and of the last level. */
int64_t host_tile_bytes(void);
int64_t host_last_cache_bytes(void);

#endif
