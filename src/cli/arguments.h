/* From a command line's values, files and sizes to the arguments of a call. */
#ifndef SCAN_CLI_ARGUMENTS_H
#define SCAN_CLI_ARGUMENTS_H

#include "cli/job.h"

typedef enum absent_inputs { ABSENT_INPUTS_FAIL, ABSENT_INPUTS_ARE_MADE_UP } absent_inputs;

/* Fills in the job's arguments, and gives their layout to its options. */
void arguments_bind(job *work, absent_inputs absent);

#endif
