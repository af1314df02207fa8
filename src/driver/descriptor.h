#ifndef SCAN_DRIVER_DESCRIPTOR_H
#define SCAN_DRIVER_DESCRIPTOR_H

#include "driver/pipeline.h"

/* The compiled code's half of the call descriptor, for a job whose loops have their storage and these layouts. It is
 * all in `memory`, and refers to nothing of the job but its program. */
const call_code *describe_code(arena *memory, const compilation *job, const array_layout *layouts);

#endif
