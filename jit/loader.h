/* Links object files into this process. The caller makes sure that no two calls run at once. */
#ifndef SCAN_JIT_LOADER_H
#define SCAN_JIT_LOADER_H

#include "jit/codegen.h"
#include "runtime/launch.h"

typedef struct loaded_object {
    void *tracker;
    entry_function *entry;
} loaded_object;

/* The object must be whole and meant for this processor: the linker checks neither. */
loaded_object loader_add(bytes object, const char *symbol, const target *host);
void loader_remove(loaded_object loaded);

#endif
