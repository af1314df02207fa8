/* A failed check's message with words in the place of its numbers, for code that fills those in itself. */
#ifndef SCAN_IR_FAULT_H
#define SCAN_IR_FAULT_H

#include "ir/program.h"

typedef struct fault_words {
    const char *value, *lo, *hi, *indices[CHECK_MOST_INDICES];
    const char *plural; /* the ending of a noun that `value` counts */
} fault_words;

/* As program_fault. */
scan_status program_fault_in_words(const scan_program *program, scan_status status, const ir_site *site,
                                   const fault_words *words, bool with_indices);

#endif
