/* What a kernel is compiled for, besides its program: a class of memory layouts, and a processor. */
#ifndef SCAN_IR_LAYOUT_H
#define SCAN_IR_LAYOUT_H

#include "ir/ops.h"
#include "runtime/layout.h"

#include <scanjit/scanjit.h>

array_layout layout_packed(int rank, scan_order order);

/* An axis with fewer than two elements fits any class; `usual` settles what that leaves open. */
array_layout layout_of(const scan_array *array, scan_order usual);

/* Whether an array of this layout, its own, is a packed one cut short on a single axis. */
bool layout_is_block(const array_layout *own, const scan_array *array);

/* The order that a call's arrays show, or else `otherwise`. */
scan_order layouts_prevailing_order(const scan_array *args, int count, scan_order otherwise);

/* Whether code for these layouts is right for the arguments, and also has their order of axes and their unit strides.
 * An array's own layout always suits it. */
bool layouts_suit(const array_layout *layouts, const scan_array *args, int count);

/* What `auto` assumes of one core of a kind of processor. */
typedef struct machine_row {
    const char *name;
    double issue;                      /* instructions in a cycle */
    double window;                     /* instructions over which it finds independent ones */
    double gather;                     /* instructions for each element */
    double masked;                     /* further instructions for a masked access */
    double transpose;                  /* cycles for 8 bytes, into or out of a staged tile */
    double bandwidth, cache_bandwidth; /* bytes in a cycle, from memory and from the second level */
    double jump, page_bytes;           /* cycles to start reading at least that far away; in proportion if nearer */
    double cache_bytes[2];
} machine_row;

typedef struct target {
    const char *name, *triple, *cpu, *features;
    const char *vector_math[3]; /* SLEEF's suffix for vectors of 16, 32 and 64 bytes; NULL if it has none */
    int vector_bytes, vector_registers;
    bool masked_loads; /* one instruction loads just the active lanes */
    bool cheap_masks;  /* a masked access costs little more than a plain one */
    math_family math;  /* MATH_FUSED if it has fused multiply-add */
    const machine_row *row;
    bool runs_here;
    bool slow_gathers;  /* a load for each lane is faster than the gather instruction */
    bool streams_parts; /* stores past the caches may fill a line in parts, with other accesses between them */

    /* Of a GPU; all 0 for a processor. */
    int group_size;     /* work-items in a group, unless the strategy says otherwise */
    int local_bytes;    /* of the memory that a group shares */
    int constant_bytes; /* of all tables together, if that is limited */
    int private_bytes;  /* of a work-item's arrays that are reached by index */
} target;

/* The boundary on which a vector of this many bytes must lie to be stored past the caches: a power of two. A vector
 * that is no multiple of it is stored plainly. */
static inline int stream_alignment(const target *machine, int bytes)
{
    return machine->streams_parts || bytes <= 16 ? 16 : bytes == 32 ? 32 : CACHE_LINE_BYTES;
}

#endif
