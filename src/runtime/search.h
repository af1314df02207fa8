/* Checks that the sizes alone decide, but that are beyond the prover, such as those on `i * m + j` or `i % 7`. Each
 * call searches the loops' indices for a failure before it writes anything. The search has a budget, so these checks
 * also stay in the code. */
#ifndef SCAN_RUNTIME_SEARCH_H
#define SCAN_RUNTIME_SEARCH_H

#include "runtime/descriptor.h"

/* The steps are the arithmetic, loops and guards that lead to one check, which is the last. Their slots are their own,
 * and count from 0. Fills in all of `found` but the site. */
RUNTIME_API bool search_for_fault(const step_table *table, step_range steps, const scalar *frame, fault *found);

#endif
