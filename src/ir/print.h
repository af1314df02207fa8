/* Graphs as text, for people. */
#ifndef SCAN_IR_PRINT_H
#define SCAN_IR_PRINT_H

#include "base/text.h"
#include "ir/schedule.h"

void ir_print(text *out, const ir_graph *graph);

/* A value as an expression, such as "nz + 1", as far as it is made of constants, sizes and indices. */
void ir_print_value(text *out, const ir_node *value);

/* "f64[n, 1..nz]" */
void ir_print_type(text *out, const ir_node *value);

/* How a level runs, such as "parallel, tiles of 256". */
void ir_print_level(text *out, const ir_level *level);

const char *ir_loop_kind_name(loop_kind kind);

/* ", line 12", with the file if that is not the program's own; nothing if the node has no place. */
void ir_print_line(text *out, const ir_node *node);

#endif
