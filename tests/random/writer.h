/* What the parts of the program generator share. Each write_* function is asked for a type and appends text that has
 * it. `depth` is how much further constructs may nest. */
#ifndef SCAN_TESTS_WRITER_H
#define SCAN_TESTS_WRITER_H

#include "base/text.h"
#include "program.h"

#include <scanjit/scanjit.h>

enum { MOST_AXES = 6, MOST_RESULTS = 3, LONGEST_STACK = 8, WIDE_INPUT = 48 };

/* What a range's upper end is counted from. SIZE_PART is first..past, which lies within the levels. */
typedef enum size_kind { SIZE_FIXED, SIZE_COLUMNS, SIZE_ROWS, SIZE_LEVELS, SIZE_PART } size_kind;

/* lo..size + hi */
typedef struct span {
    size_kind size;
    int lo, hi;
} span;

typedef struct value_type {
    scan_dtype dtype;
    int rank;
    span axes[MOST_AXES];
} value_type;

typedef struct known_value {
    const char *name;
    uint64_t id;
    value_type type;
    bool is_index; /* it stays within `bounds`, and is never rebound */
    span bounds;
    bool is_read;
} known_value;

typedef struct writer {
    arena *memory;
    dice *rolls;
    text out;
    int indent;
    VEC(known_value) known;
    int first_writable;
    name_list taken, loops, exact_loops, far_loops, arrays;
    scan_dtype usual_dtype;
    int iterations; /* about how often the current place runs */
    bool may_break, asserts;
    bool is_reckless; /* some guards are left out, and some indices can be one too far */
    bool is_extreme;  /* some bounds and indices are near the ends of i64 */
} writer;

/* What a block or a loop's generators change, to be put back. */
typedef struct writer_scope {
    int known, first_writable, iterations;
    bool may_break;
} writer_scope;

/* ---- writer.c ---- */

#define write_text(w, ...) text_printf(&(w)->out, __VA_ARGS__)
#define chance(w, percent) dice_percent((w)->rolls, percent)
void write_new_line(writer *w);
void write_open_brace(writer *w);
void write_close_brace(writer *w);

/* `pattern` with each of `letters` replaced by its entry of `names`. */
const char *substituted(writer *w, const char *pattern, const char *letters, const char *const *names);

writer_scope scope_open(writer *w);
void scope_close(writer *w, writer_scope outer);

/* A value with a name that no other has. It is not in scope until value_declare. */
known_value value_new(writer *w, const char *stem, value_type type);
known_value index_new(writer *w, span bounds);
void value_declare(writer *w, known_value value);

/* One of the values in scope, from position `first` on, that `fits`; most often one that is still unread. The result,
 * or NULL, lasts until the next declaration. */
typedef bool value_test(const writer *w, const known_value *value, const void *wanted);
known_value *value_pick(writer *w, int first, value_test *fits, const void *wanted);
bool value_has_type(const writer *w, const known_value *value, const void *type);

value_type scalar_type(scan_dtype dtype);
value_type row_type(value_type array);
value_type array_type(span axis, value_type row);
bool spans_equal(span a, span b);
bool is_float(scan_dtype dtype);
scan_dtype random_dtype(writer *w);
scan_dtype random_number_dtype(writer *w);

/* One that keeps a loop at the current place affordable. A wide one has tens to hundreds of components. */
span random_span(writer *w);
span random_wide_span(writer *w);
value_type random_type(writer *w, int percent_arrays);
void count_iterations(writer *w, span range);

const char *span_lo(writer *w, span range);
const char *span_hi(writer *w, span range);
const char *span_text(writer *w, span range);
const char *span_extent(writer *w, span range);

/* ---- write_access.c ---- */

typedef enum subscript_kind { BY_TEXT, BY_REMAINDER, BY_CLAMPING, BY_OVERSHOOTING } subscript_kind;

/* Subscripts that are in range wherever `guard`, if there is one, holds; unless the writer is reckless. */
typedef struct access {
    const char *array, *guard;
    int count;
    struct subscript {
        subscript_kind kind;
        const char *text;
        span axis;
    } subscripts[MOST_AXES];
} access;

/* For the first `count` axes. */
access access_plan(writer *w, known_value array, int count);
void write_access(writer *w, const access *plan, int depth);

/* Any element, as a `dtype`. */
void write_read(writer *w, known_value *array, scan_dtype dtype, int depth);

/* Each writes nothing and returns false if no array in scope will do. */
bool write_element(writer *w, scan_dtype dtype, int depth);
bool write_view(writer *w, value_type type);

/* ---- write_expression.c ---- */

void write_value(writer *w, value_type type, int depth);
void write_scalar(writer *w, scan_dtype dtype, int depth);
void write_literal(writer *w, scan_dtype dtype);

/* Expands $x to a value of `type`, $y to one of those or a scalar, $b to a scalar bool, $i to a scalar integer, $c to
 * a literal and $t to the element type. */
void write_pattern(writer *w, const char *pattern, value_type type, int depth);

/* The definitions that `body` uses. */
void write_preamble(text *out, const char *body);

/* ---- write_statement.c ---- */

void write_statements(writer *w, int depth);
void write_rebinding(writer *w, known_value target, int depth);

/* Braces around statements and one value of each type, in the current scope. */
void write_block(writer *w, int count, const value_type *types, int depth);
void write_branch(writer *w, int count, const value_type *types, int depth);
void write_targets(writer *w, int count, const known_value *targets);

/* ---- write_for.c ---- */

void write_loop_statement(writer *w, int depth);
void write_break(writer *w, int depth);

/* Loops that store into an array element by element. A new one is bound and declared first. */
void write_stored_array(writer *w, known_value array, bool is_new, int depth);
void write_record_statement(writer *w, int depth);

/* ---- write_loop.c ---- */

/* Writes "name in ..." over exactly `range`, and gives the one or two values that it names, not yet declared. */
int write_generator(writer *w, span range, known_value *named, int depth);

/* The same over a part of `range` that may depend on data. */
int write_loose_generator(writer *w, span range, known_value *named, int depth);

/* For up to MOST_RESULTS types, which agree on their first `axes`. */
void write_map(writer *w, int axes, int count, const value_type *types, int depth);
void write_reduce(writer *w, value_type type, int depth);
void write_scatter(writer *w, value_type type, int depth);

/* The name of an associative operator. */
const char *random_combiner(writer *w, scan_dtype dtype);

/* ---- write_long_loop.c ---- */

/* A scan or fold whose steps can be regrouped without changing a bit. */
void write_recurrence(writer *w, value_type type, int depth);

/* These are for arrays: a map of reductions over a prefix or a suffix; a fold that sets one row at a time; and, for
 * rank 1, a scan that carries a wide vector. */
void write_prefix(writer *w, value_type type, int depth);
void write_filling(writer *w, value_type type, int depth);
void write_wide_sweep(writer *w, value_type type, int depth);

/* ---- write_extreme.c ---- */

/* A number from a slice, loop or read whose bounds may be near the ends of i64. */
void write_extreme(writer *w, value_type type, int depth);

/* ---- write_sweep.c: the loops with state ---- */

void write_scan(writer *w, value_type type, int depth);
void write_fold(writer *w, value_type type, int depth);
void write_while(writer *w, value_type type, int depth);

/* A statement that binds the several values of merged stages. */
void write_merge_statement(writer *w, int depth);

#endif
