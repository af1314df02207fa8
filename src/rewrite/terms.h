/* Rewriting single operations. */
#ifndef SCAN_REWRITE_TERMS_H
#define SCAN_REWRITE_TERMS_H

#include "rewrite/rewriter.h"

/* Gives a replacement for `term`, the copy in `graph` of `original`; or NULL. */
typedef ir_node *term_replacer(ir_graph *graph, const ir_node *original, ir_node *term, void *context);

/* Offers it each operation that is not known at the start of a call. Returns whether any was replaced. */
bool replace_terms(rewriter *rw, term_replacer *replace, void *context);

/* Rewrites the arithmetic of the loops that fastMath has marked. It comes last, when fusion has shown the products. */
void apply_fast_math(rewriter *rw);

#endif
