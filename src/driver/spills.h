/* The spill report: where each array inside a loop lives and why, and what the compiled code keeps on the stack. */
#ifndef SCAN_DRIVER_SPILLS_H
#define SCAN_DRIVER_SPILLS_H

#include "driver/pipeline.h"

/* Each writes indented lines, for a job whose pipeline has run. The second runs LLVM. */
void spills_write_places(text *out, const compilation *job);
void spills_write_frames(text *out, const compilation *job);

#endif
