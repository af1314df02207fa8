/* Where a staged tile keeps its elements. A tile has a row for each lane or work-item. Everything else addresses it by
 * row and column within the whole allocation, and the layout is applied last, so a slice is right at any origin. */
#ifndef SCAN_IR_TILE_LAYOUT_H
#define SCAN_IR_TILE_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

struct ir_graph;
struct ir_node;

typedef enum tile_form { TILE_TRANSPOSED, TILE_PLAIN, TILE_PADDED, TILE_SWIZZLED, TILE_FORMS } tile_form;
extern const char *const tile_form_names[TILE_FORMS];

/* Columns move in groups of `vec`. A padded row has `pad` more elements. In a swizzled one, group g goes to
 * g ^ (row / per_phase % max_phase), and max_phase is a power of two. A parameter that is 0 is not yet derived. */
typedef struct tile_layout {
    tile_form form;
    int pad, vec, per_phase, max_phase;
} tile_layout;

/* Memory in which addresses that are count * bytes apart compete: a cache's sets, or a device's banks. */
typedef struct memory_banks {
    int count, bytes;
} memory_banks;

/* Fills in the open parameters, so that one column of neighbouring rows falls on different banks. */
tile_layout tile_layout_derived(tile_layout given, memory_banks banks, size_t element_bytes, int rows,
                                const struct ir_node *columns);

/* These take a derived layout. The first gives the elements to allocate. `row` and `column` may be vectors. */
struct ir_node *tile_elements(struct ir_graph *graph, const tile_layout *layout, int rows, struct ir_node *columns);
struct ir_node *tile_offset(struct ir_graph *graph, const tile_layout *layout, int rows, struct ir_node *columns,
                            struct ir_node *row, struct ir_node *column);

#endif
