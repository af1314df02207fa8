/* Kernels that are being debugged: checking mode, and saving the inputs of a call that fails. Such a kernel has no code
 * of its own. It keeps the old contents of what a call updates in place, and hands the call to ordinary kernels. */
#ifndef SCAN_DRIVER_WATCH_H
#define SCAN_DRIVER_WATCH_H

#include "driver/kernel.h"

/* A checked call that fails in one stage starts again in the next. */
typedef enum check_stage {
    STAGE_SCREEN, /* fails if a sum of few results is not finite, which NaNs in the data also cause */
    STAGE_EXACT,  /* fails if an operation makes a NaN or an infinity. Both also fail at a print */
    STAGE_LOCATE, /* runs in the program's own order, prints, and names the operation */
    STAGE_COUNT
} check_stage;

/* ---- watch.c ---- */

/* `folder` is where to save inputs, or NULL. */
scan_kernel *watched_kernel_new(const scan_program *program, const settings *chosen, bool checks, const char *folder);

/* ---- instrument.c ---- */

/* The caller frees the result. */
scan_program *instrument(arena *memory, const scan_program *program, check_stage stage);

/* ---- replay.c ---- */

typedef struct failed_call {
    const scan_program *program;
    const settings *settings;
    bool checks;
    const scan_array *args; /* as they were before the call */
    const int64_t *sizes;
} failed_call;

/* Saves the call in a new folder within `folder`, and adds to this thread's message how to replay it, or why not. */
void replay_save(const failed_call *call, const char *folder);

#endif
