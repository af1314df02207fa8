/* How many iterations loops have: at most, and typically. */
#ifndef SCAN_REWRITE_TRIPS_H
#define SCAN_REWRITE_TRIPS_H

#include "ir/node.h"

enum {
    LONGEST_SHORT_LOOP = 7, /* one more would fill a vector */
    USUAL_COLUMNS = 4096,
    USUAL_LEVELS = 50, /* not a whole number of vectors, as few models' are */
    UNKNOWN_TRIPS = 8  /* of a loop whose length depends on the data */
};

/* The most iterations of a dimension, if that is a constant; otherwise -1. */
int64_t most_iterations(const ir_node *loop, int dim);

/* Whether no dimension can have more iterations than that. */
bool has_at_most(const ir_node *loop, int64_t iterations);

static inline bool is_short(const ir_node *loop)
{
    return has_at_most(loop, LONGEST_SHORT_LOOP);
}

/* The length of a loop's dimension or an array's axis if the program's sizes are `sizes`, or with NULL are all
 * USUAL_LEVELS. It is at least 1, or NaN if it depends on the data. */
double typical_count(const double *sizes, const ir_node *node, int axis);

/* The same, with a guess in place of NaN. */
double typical_trips(const double *sizes, const ir_node *node, int axis);

#endif
