/* The builder: programs made from C. Include <scanjit/scanjit.h> rather than this file.
 *
 * Errors: the builder keeps its first error, which names its call with the file and line. From then on every call does
 * nothing and gives NULL, so one check, at scan_builder_finish, is enough. Ownership: values belong to their builder
 * and end with it. Strings and lists are copied. Threads: one thread at a time may use a builder and its values. */
#ifndef SCANJIT_BUILDER_H
#define SCANJIT_BUILDER_H

#include <scanjit/types.h>

SCAN_BEGIN_DECLARATIONS

typedef struct scan_builder scan_builder;

/* A scalar or an array. One made inside a loop or branch cannot be used after it has ended. */
typedef struct scan_step *scan_value;

/* The indices from `lo` up to, and without, `hi`. */
typedef struct scan_range {
    scan_value lo, hi;
} scan_range;

typedef enum scan_direction { SCAN_FORWARD, SCAN_BACKWARD } scan_direction;

/* In C, spells the `count, values` pair that many calls take: scan_index(a, SCAN_LIST(i, k)). */
#define SCAN_LIST(...) (int)(sizeof((scan_value[]){__VA_ARGS__}) / sizeof(scan_value)), ((scan_value[]){__VA_ARGS__})
#define SCAN_AT(array, ...) scan_index(array, SCAN_LIST(__VA_ARGS__))

/* NULL when memory has run out, which the other calls accept and scan_builder_finish reports. */
SCAN_API scan_builder *scan_builder_new(const char *program_name);

/* Gives the checked program or the first error. It frees the builder in both cases. */
SCAN_API scan_status scan_builder_finish(scan_builder *builder, scan_program **out);

/* Abandons a builder that will not be finished. */
SCAN_API void scan_builder_free(scan_builder *builder);

/* The first error so far, with its message in scan_last_error(). */
SCAN_API scan_status scan_builder_status(const scan_builder *builder);

/* For front ends: messages about the calls that follow name this file, line and column (in characters, from 1), and
 * show that line of `text`, which may be NULL. */
SCAN_API void scan_builder_source(scan_builder *builder, const char *source_name, const char *text, size_t length);
SCAN_API void scan_builder_locate(scan_builder *builder, int line, int column);

/* ---- Arguments ---- */

/* An i64 that each call reads from its arguments' shapes. One name is one size. */
SCAN_API scan_value scan_size(scan_builder *builder, const char *name);

/* Extents are made of sizes, integer scalar inputs and constants. */
SCAN_API scan_value scan_input(scan_builder *builder, const char *name, scan_dtype dtype, int rank,
                               const scan_value *extents);

/* A scalar input that a call may leave out. Its default is made of constants alone. */
SCAN_API scan_value scan_parameter(scan_builder *builder, const char *name, scan_dtype dtype, scan_value default_value);

/* Declares an output, to be given to scan_bind. With an input's name and type, it updates that input in place. */
SCAN_API scan_value scan_output(scan_builder *builder, const char *name, scan_dtype dtype, int rank,
                                const scan_value *extents);

/* Gives an input or output one of the attributes that scan_argument_attribute lists. Returns the argument. */
SCAN_API scan_value scan_attribute(scan_value argument, const char *attribute, const char *value);

/* The call writes `value` to the part of `output` that its ranges cover. A shifted field is clipped to the output. */
SCAN_API void scan_bind(scan_value output, scan_value value);

/* ---- Scalars, and arrays element by element ---- */

/* Numbers stay untyped until they meet a type. */
SCAN_API scan_value scan_int(scan_builder *builder, int64_t value);
SCAN_API scan_value scan_float(scan_builder *builder, double value);
SCAN_API scan_value scan_bool(scan_builder *builder, bool value);
SCAN_API scan_value scan_cast(scan_value value, scan_dtype dtype);

SCAN_API scan_value scan_apply(scan_op op, int count, const scan_value *operands);
SCAN_API scan_value scan_add(scan_value a, scan_value b);
SCAN_API scan_value scan_sub(scan_value a, scan_value b);
SCAN_API scan_value scan_mul(scan_value a, scan_value b);
SCAN_API scan_value scan_div(scan_value a, scan_value b);

/* What `base ** exponent` is in the text form: multiplication if the exponent is a whole constant, and otherwise pow.
 */
SCAN_API scan_value scan_power(scan_value base, scan_value exponent);

/* One of the text form's functions that is no single operation: zeros, sum, any, all, min, max, fmin, fmax, argmin,
 * argmax, clamp, sign, anint or nint. */
SCAN_API scan_value scan_call(scan_builder *builder, const char *name, int count, const scan_value *operands);

/* An operation's spelling in the text form, such as "+" or "atan2"; NULL past the last one. */
SCAN_API const char *scan_op_name(scan_op op);

/* Gives `value` the name by which messages, explanations and strategies know it, unless it has one. Returns it. */
SCAN_API scan_value scan_named(scan_value value, const char *name);

/* 0 for a scalar; -1 after an error. */
SCAN_API int scan_rank(scan_value value);

/* ---- Arrays and views. No view copies. ---- */

/* An array of these scalars, or of these arrays as its rows. */
SCAN_API scan_value scan_stack(int count, const scan_value *elements);

/* An element, or the sub-array on the axes left. A NULL index keeps its axis. */
SCAN_API scan_value scan_index(scan_value array, int count, const scan_value *indices);

/* Part of one axis, numbered from 0. A NULL bound is that end of the axis; `step` is a positive constant or NULL. */
SCAN_API scan_value scan_slice(scan_value array, int axis, scan_value lo, scan_value hi, scan_value step);

/* A copy with one element or row replaced. */
SCAN_API scan_value scan_update(scan_value array, int count, const scan_value *indices, scan_value element);
SCAN_API scan_value scan_len(scan_value array);

/* Axis d of the result is axis axes[d] of `array`. With a count of 0 the first two are swapped. */
SCAN_API scan_value scan_transpose(scan_value array, int count, const int *axes);
SCAN_API scan_value scan_reverse(scan_value array);
SCAN_API scan_value scan_concat(scan_value first, scan_value second);
SCAN_API scan_value scan_join(scan_value array);
SCAN_API scan_value scan_split(scan_value array, scan_value width);
SCAN_API scan_value scan_slide(scan_value array, scan_value width);

/* ---- Level 1: loops over indices, and branches ----
 *
 * Each opening call has its scan_end, and a loop's opening call gives its index. Strategies find a loop by `name`;
 * with NULL it gets a stable one. */

SCAN_API scan_range scan_upto(scan_value hi);
SCAN_API scan_range scan_between(scan_value lo, scan_value hi);
SCAN_API scan_range scan_axis(scan_value array, int axis);

/* The range of two generators that run together. They must be equal. */
SCAN_API scan_range scan_zip(scan_range a, scan_range b);

/* A map: scan_yield for each result, then scan_end. */
SCAN_API scan_value scan_map(scan_builder *builder, const char *name, scan_range range);

/* One more generator for the map, reduce or scatter that was just opened. One scan_end closes them all. */
SCAN_API scan_value scan_also(scan_builder *builder, const char *name, scan_range range);

/* A scan or fold: scan_state for each state; then the passes in the order they run, each begun by scan_prologue,
 * scan_body or scan_epilogue; then scan_end. Until the first pass begins, values are made outside the loop.
 * A scan's pass with no scan_yield yields the whole new state. */
SCAN_API scan_value scan_scan(scan_builder *builder, const char *name, scan_range range, scan_direction direction);
SCAN_API scan_value scan_fold(scan_builder *builder, const char *name, scan_range range, scan_direction direction);
SCAN_API void scan_prologue(scan_builder *builder);
SCAN_API void scan_body(scan_builder *builder);
SCAN_API void scan_epilogue(scan_builder *builder);

/* A fold with only a body, for code that stores into arrays. A state that scan_update changes at the loop's own index
 * becomes the result of a scan or a map, and a state that nothing reads is dropped. */
SCAN_API scan_value scan_for(scan_builder *builder, const char *name, scan_range range, scan_direction direction);

/* Where `condition` holds, the current iteration is the last of the open scan_for. Its scan_next calls still count. */
SCAN_API void scan_break(scan_builder *builder, scan_value condition);

/* A while loop: scan_state for each state; scan_body; the condition, given to scan_where; the step; scan_end. */
SCAN_API void scan_while(scan_builder *builder, const char *name);

/* Adds a state to the open loop. In each pass the result is what the state held when that pass began. */
SCAN_API scan_value scan_state(scan_builder *builder, const char *name, scan_value initial);

/* What `state` holds at the end of the current pass. Without this call it keeps its value. */
SCAN_API void scan_next(scan_value state, scan_value value);

/* What `state` held when its loop ended. To merge sweeps, start the next one's state from it. */
SCAN_API scan_value scan_final(scan_value state);

/* A reduction: any scan_also; at most one scan_where; scan_combine or scan_combine_by; scan_end. */
SCAN_API scan_value scan_reduce(scan_builder *builder, const char *name, scan_range range, scan_value initial);

/* A scatter into a copy of `destination`: any scan_also; at most one scan_where; scan_key; then scan_yield to
 * overwrite, or scan_combine or scan_combine_by; scan_end. */
SCAN_API scan_value scan_scatter(scan_builder *builder, const char *name, scan_range range, scan_value destination);
SCAN_API void scan_key(scan_builder *builder, scan_value key);

/* The rest of the iteration runs only where `condition` holds. A while loop ends where it does not. */
SCAN_API void scan_where(scan_builder *builder, scan_value condition);

/* Combines `element` into the reduction or scatter with SCAN_OP_ADD, MUL, MIN or MAX. */
SCAN_API void scan_combine(scan_builder *builder, scan_op op, scan_value element);

/* The same with the caller's own associative operator: gives its operands, and scan_yield takes its result. */
SCAN_API void scan_combine_by(scan_builder *builder, scan_value element, scan_value *left, scan_value *right);

/* A branch: scan_yield for each result, scan_else, as many scan_yield again, scan_end. Only one side is evaluated. */
SCAN_API void scan_if(scan_builder *builder, scan_value condition);
SCAN_API void scan_else(scan_builder *builder);

SCAN_API void scan_yield(scan_builder *builder, scan_value value);

/* Closes the innermost loop or branch and gives its first result; scan_result gives any of them from that one.
 * The results of a map, scan or branch are its yields; those of the other loops are their last states. */
SCAN_API scan_value scan_end(scan_builder *builder);
SCAN_API scan_value scan_result(scan_value first, int which);

/* Fails the call with SCAN_ERROR_RUN and `text`, which is one line, wherever it is reached and `condition` is false,
 * even if no output depends on it. An array must be true in every element. */
SCAN_API void scan_assert(scan_builder *builder, scan_value condition, const char *text);

/* In checking mode, prints a line with the loops' indices, `text` and up to 32 values; for arrays, a line for each
 * element. Otherwise it does nothing. */
SCAN_API void scan_print(scan_builder *builder, const char *text, int count, const scan_value *values);

/* ---- Level 2: patterns over the first axis of arrays ---- */

/* Builds a result from `elements`, one for each array. It is called once, before the pattern returns. */
typedef scan_value scan_function(scan_builder *builder, const scan_value *elements, void *context);

/* `function` on each element or row of one array, or of several that are zipped. */
SCAN_API scan_value scan_map_arrays(const char *name, int count, const scan_value *arrays, scan_function *function,
                                    void *context);
SCAN_API scan_value scan_reduce_array(const char *name, scan_op op, scan_value initial, scan_value array);

/* ---- Level 3: the field view ----
 *
 * A field is an array. Whatever comes from scan_shift combines with other fields on the part that they all cover. */

/* The field whose element i along `axis` is element i + offset of `field`. */
SCAN_API scan_value scan_shift(scan_value field, int axis, int64_t offset);

/* The field with a new axis, on `range`, along which it does not vary. */
SCAN_API scan_value scan_broadcast(scan_value field, int axis, scan_range range);

/* One pass of a scan operator, on scalars: `in` has one level of each field, and the pass replaces entries of
 * `state`. It projects by calling scan_yield. */
typedef void scan_pass(scan_builder *builder, scan_value *state, const scan_value *in, void *context);

typedef struct scan_operator {
    const char *name; /* of the loop along `axis`; may be NULL */
    int axis;
    scan_direction direction;
    int state_count;
    /* Scalars, or fields without `axis`. The list, or an entry, may be NULL if the first prologue does not read it. */
    const scan_value *initial;
    int prologue_count, epilogue_count;
    scan_pass *const *prologues;
    scan_pass *body;
    scan_pass *const *epilogues;
    void *context;
} scan_operator;

/* Runs `op` down every column that all the fields cover; a scalar among them is passed as it is. Gives the first
 * yielded field. scan_result gives the other yields, and after them the last states, as fields without `axis`. */
SCAN_API scan_value scan_apply_operator(const scan_operator *op, int count, const scan_value *fields);

SCAN_END_DECLARATIONS

#endif
