/* What happens at the start of every call, whichever back end runs it. Nothing here allocates or unwinds. */
#ifndef SCAN_RUNTIME_CALL_H
#define SCAN_RUNTIME_CALL_H

#include "ir/program.h"

/* The bytes that an array spans, from its data pointer. `lo == hi` if it has no elements. */
typedef struct byte_span {
    int64_t lo, hi;
} byte_span;

/* Room that the caller provides: a value for each size and each node of the top region, and a span for each argument.
 */
typedef struct call_facts {
    int64_t *sizes;
    scalar *frame;
    byte_span *spans;
} call_facts;

/* The count, element types and ranks, and that each array can be addressed. */
scan_status call_check_types(const scan_program *program, const scan_array *args, size_t count);

/* Everything that depends on shapes, strides and scalar inputs. Fills in `facts`. */
scan_status call_check_shapes(const scan_program *program, const scan_array *args, const call_facts *facts);

/* The part of that which concerns one array alone, whatever the sizes are. */
scan_status call_check_array(const scan_program *program, int number, const scan_array *array, byte_span *span);

/* Everything that depends on where the arrays are. */
scan_status call_check_memory(const scan_program *program, const scan_array *args, const byte_span *spans);

/* Gives each node of the top region its value in `frame`, apart from settings, which the caller has filled in, and
 * arrays. `args` may be NULL if the frame has the scalar arguments already. */
void call_evaluate_top(const ir_graph *graph, const scan_array *args, const int64_t *sizes, scalar *frame);

/* A pure node's value from those of its operands, which `values` lists by id or by position. */
scalar ir_evaluate(const ir_node *node, const scalar *values, bool by_position);

/* The size that an extent is, give or take `offset`; -1 if it is anything else. */
int extent_size(ir_node *extent, int64_t *offset);

/* The name of the argument that a size is read from. */
const char *size_origin(const scan_program *program, int size);

/* The strides of `array`, in elements. */
void array_strides(const scan_array *array, int64_t *strides);

/* Whether two elements of one array, or one of each of two arrays, share a byte. Both say yes if the strides are so
 * irregular that a search gives up. */
bool array_overlaps_itself(const scan_array *array);
bool arrays_overlap(const scan_array *a, const scan_array *b);

#endif
