/* What SCAN_LOG and SCAN_DUMP ask for, on standard error. */
#ifndef SCAN_BASE_LOG_H
#define SCAN_BASE_LOG_H

#include "base/error.h"

/* Whether a variable is set to anything but "" or "0". */
bool variable_is_on(const char *name);

/* The same, but `otherwise` if it is unset or empty. */
bool variable_switch(const char *name, bool otherwise);
/* The variable's value, unless it is unset or empty. */
const char *variable_or(const char *name, const char *otherwise);

/* One line, if SCAN_LOG is on. */
void log_line(const char *format, ...) PRINTF_LIKE(1, 2);

/* Whether SCAN_DUMP, a list of forms or "all", names this one. */
bool dump_wanted(const char *form);
void dump_text(const char *program_name, const char *form, const char *contents);

/* From a steady clock. */
double seconds_now(void);

#endif
