/* The spill report: where each array inside a loop lives and why. */
#ifndef SCAN_DRIVER_SPILLS_H
#define SCAN_DRIVER_SPILLS_H

#include "driver/pipeline.h"

/* Writes indented lines, for a job whose pipeline has run. */
void spills_write_places(text *out, const compilation *job);

#endif
