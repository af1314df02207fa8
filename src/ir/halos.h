/* The maps that a stencil reads near its own indices. Each tile of the stencil can make the part of them that it needs.
 */
#ifndef SCAN_IR_HALOS_H
#define SCAN_IR_HALOS_H

#include "ir/program.h"
#include "ir/uses.h"

/* An axis is read from `least` to `most` elements past the stencil's index `dim`; or anywhere, if that is -1. */
typedef struct halo_axis {
    int dim;
    int64_t least, most;
} halo_axis;

typedef struct halo {
    const ir_node *map;
    halo_axis axes[SCAN_MAX_RANK];
} halo;

typedef VEC(halo) halos;

/* Those that nothing but the stencil needs, directly or through each other, and that can wait for it; the last first.
 */
halos ir_find_halos(arena *memory, const scan_program *program, const ir_use_list *uses, const ir_node *stencil);

#endif
