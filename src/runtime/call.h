/* The checks at the start of every call, whichever back end runs it. */
#ifndef SCAN_RUNTIME_CALL_H
#define SCAN_RUNTIME_CALL_H

#include "runtime/descriptor.h"

/* The bytes that an array spans, from its data pointer. `lo == hi` if it has no elements. */
typedef struct byte_span {
    int64_t lo, hi;
} byte_span;

/* What checking the shapes finds out: each size, the signature's values, and each argument's span. */
typedef struct call_facts {
    int64_t *sizes;
    scalar *frame;
    byte_span *spans;
} call_facts;

/* The room that those need, and their places in it. */
RUNTIME_API size_t call_fact_words(const call_signature *signature);
RUNTIME_API call_facts call_facts_in(const call_signature *signature, scalar *words);

/* The count, element types and ranks, and that each array can be addressed. */
RUNTIME_API scan_status call_check_types(const call_signature *signature, const scan_array *args, size_t count);

/* Everything that depends on shapes, strides and scalar inputs. Fills in `facts`. */
RUNTIME_API scan_status call_check_shapes(const call_signature *signature, const scan_array *args,
                                          const call_facts *facts);

/* The part of that which concerns one array alone, whatever the sizes are. */
RUNTIME_API scan_status call_check_array(const call_parameter *declared, const scan_array *array, byte_span *span);

/* Everything that depends on where the arrays are. */
RUNTIME_API scan_status call_check_memory(const call_signature *signature, const scan_array *args,
                                          const byte_span *spans);

/* Sets this thread's message for a failed check, and returns `status`. */
RUNTIME_API scan_status call_report(const char *wording, scan_status status, const fault *met);

#endif
