/* What the parser needs for calls of functions, beyond the public builder. */
#ifndef SCAN_BUILDER_CALLS_H
#define SCAN_BUILDER_CALLS_H

#include "base/source.h"

#include <scanjit/builder.h>

int builder_arity(scan_op op);

/* What is built between these two belongs to one inlined call, at the place that the builder was last given. Both give
 * the innermost open call, or NULL; it lasts as long as the program. */
const source_call *builder_enter_call(scan_builder *builder, const char *function);
const source_call *builder_leave_call(scan_builder *builder);

#endif
