/* What the parser needs for its files and its calls of functions, beyond the public builder. */
#ifndef SCAN_BUILDER_CALLS_H
#define SCAN_BUILDER_CALLS_H

#include "base/source.h"

#include <scanjit/scanjit.h>

int builder_arity(scan_op op);

/* The functions that scan_call knows; NULL past the last. */
const char *builder_function_name(int number);

/* The parts of a tangent rule: an argument as a constant, its perturbation, and a result with the `tangent` that the
 * rule has made of those. Only the last takes one. */
typedef enum rule_mark { MARK_HELD, MARK_PERTURBATION, MARK_RULE } rule_mark;
scan_value builder_mark(rule_mark mark, scan_value marked, scan_value tangent);

/* Gives a copy of `file` that lasts as long as the program, or NULL after an error. `importer` is such a copy of the
 * file that imports it. */
const source *builder_keep_file(scan_builder *builder, const source *file, const source *importer);

/* The places that the builder is given next are in this copy. */
void builder_use_file(scan_builder *builder, const source *kept);

/* Adds to what scan_program_source gives. */
void builder_list_source(scan_builder *builder, scan_source listed);

/* Adds a warning about a place in such a copy. The message must last as long as the builder. It may unwind. */
void builder_warn(scan_builder *builder, const source *kept, place at, const char *message);

/* What is built between these two belongs to one inlined call, at the place that the builder was last given. Both give
 * the innermost open call, or NULL; it lasts as long as the program. */
const source_call *builder_enter_call(scan_builder *builder, const char *function);
const source_call *builder_leave_call(scan_builder *builder);

#endif
