/* Makes the builder's messages name the file and line of each call. Each builder function is also a macro, so taking
 * its address or putting its name in parentheses still gives the function. Define SCAN_NO_CALLERS before including
 * <scanjit/scanjit.h> to have no such macros; messages then count the calls. */
#ifndef SCANJIT_CALLERS_H
#define SCANJIT_CALLERS_H

#include <scanjit/builder.h>

SCAN_BEGIN_DECLARATIONS

typedef struct scan_caller {
    const char *file;
    int line;
} scan_caller;

/* Says where this thread's next builder calls come from, and gives what was said before. */
SCAN_API scan_caller scan_builder_caller(scan_caller caller);

#ifndef SCAN_NO_CALLERS

/* clang-format off */
#define SCAN_BARE(...) __VA_ARGS__
#define SCAN_AROUND(call) \
    scan_caller scan_outer = {scan_file, scan_line}; scan_outer = scan_builder_caller(scan_outer); \
    call; scan_builder_caller(scan_outer);
#define SCAN_LOCATED(type, name, parameters, arguments) \
    static inline type name##_at(const char *scan_file, int scan_line, SCAN_BARE parameters) \
    { type scan_given; SCAN_AROUND(scan_given = name arguments) return scan_given; }
#define SCAN_LOCATED_VOID(name, parameters, arguments) \
    static inline void name##_at(const char *scan_file, int scan_line, SCAN_BARE parameters) \
    { SCAN_AROUND(name arguments) }

SCAN_LOCATED(scan_value, scan_size, (scan_builder *a, const char *b), (a, b))
SCAN_LOCATED(scan_value, scan_input,
             (scan_builder *a, const char *b, scan_dtype c, int d, const scan_value *e), (a, b, c, d, e))
SCAN_LOCATED(scan_value, scan_parameter, (scan_builder *a, const char *b, scan_dtype c, scan_value d), (a, b, c, d))
SCAN_LOCATED(scan_value, scan_output,
             (scan_builder *a, const char *b, scan_dtype c, int d, const scan_value *e), (a, b, c, d, e))
SCAN_LOCATED(scan_value, scan_attribute, (scan_value a, const char *b, const char *c), (a, b, c))
SCAN_LOCATED_VOID(scan_bind, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_int, (scan_builder *a, int64_t b), (a, b))
SCAN_LOCATED(scan_value, scan_float, (scan_builder *a, double b), (a, b))
SCAN_LOCATED(scan_value, scan_bool, (scan_builder *a, bool b), (a, b))
SCAN_LOCATED(scan_value, scan_cast, (scan_value a, scan_dtype b), (a, b))
SCAN_LOCATED(scan_value, scan_apply, (scan_op a, int b, const scan_value *c), (a, b, c))
SCAN_LOCATED(scan_value, scan_add, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_sub, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_mul, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_div, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_power, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_call, (scan_builder *a, const char *b, int c, const scan_value *d), (a, b, c, d))
SCAN_LOCATED(scan_value, scan_stack, (int a, const scan_value *b), (a, b))
SCAN_LOCATED(scan_value, scan_index, (scan_value a, int b, const scan_value *c), (a, b, c))
SCAN_LOCATED(scan_value, scan_slice, (scan_value a, int b, scan_value c, scan_value d, scan_value e), (a, b, c, d, e))
SCAN_LOCATED(scan_value, scan_update, (scan_value a, int b, const scan_value *c, scan_value d), (a, b, c, d))
SCAN_LOCATED(scan_value, scan_len, (scan_value a), (a))
SCAN_LOCATED(scan_value, scan_transpose, (scan_value a, int b, const int *c), (a, b, c))
SCAN_LOCATED(scan_value, scan_reverse, (scan_value a), (a))
SCAN_LOCATED(scan_value, scan_concat, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_join, (scan_value a), (a))
SCAN_LOCATED(scan_value, scan_split, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_slide, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_range, scan_upto, (scan_value a), (a))
SCAN_LOCATED(scan_range, scan_axis, (scan_value a, int b), (a, b))
SCAN_LOCATED(scan_range, scan_zip, (scan_range a, scan_range b), (a, b))
SCAN_LOCATED(scan_value, scan_map, (scan_builder *a, const char *b, scan_range c), (a, b, c))
SCAN_LOCATED(scan_value, scan_also, (scan_builder *a, const char *b, scan_range c), (a, b, c))
SCAN_LOCATED(scan_value, scan_scan, (scan_builder *a, const char *b, scan_range c, scan_direction d), (a, b, c, d))
SCAN_LOCATED(scan_value, scan_fold, (scan_builder *a, const char *b, scan_range c, scan_direction d), (a, b, c, d))
SCAN_LOCATED_VOID(scan_prologue, (scan_builder *a), (a))
SCAN_LOCATED_VOID(scan_body, (scan_builder *a), (a))
SCAN_LOCATED_VOID(scan_epilogue, (scan_builder *a), (a))
SCAN_LOCATED(scan_value, scan_for, (scan_builder *a, const char *b, scan_range c, scan_direction d), (a, b, c, d))
SCAN_LOCATED_VOID(scan_break, (scan_builder *a, scan_value b), (a, b))
SCAN_LOCATED_VOID(scan_while, (scan_builder *a, const char *b), (a, b))
SCAN_LOCATED(scan_value, scan_state, (scan_builder *a, const char *b, scan_value c), (a, b, c))
SCAN_LOCATED_VOID(scan_next, (scan_value a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_final, (scan_value a), (a))
SCAN_LOCATED(scan_value, scan_reduce, (scan_builder *a, const char *b, scan_range c, scan_value d), (a, b, c, d))
SCAN_LOCATED(scan_value, scan_scatter, (scan_builder *a, const char *b, scan_range c, scan_value d), (a, b, c, d))
SCAN_LOCATED_VOID(scan_key, (scan_builder *a, scan_value b), (a, b))
SCAN_LOCATED_VOID(scan_where, (scan_builder *a, scan_value b), (a, b))
SCAN_LOCATED_VOID(scan_combine, (scan_builder *a, scan_op b, scan_value c), (a, b, c))
SCAN_LOCATED_VOID(scan_combine_by, (scan_builder *a, scan_value b, scan_value *c, scan_value *d), (a, b, c, d))
SCAN_LOCATED_VOID(scan_if, (scan_builder *a, scan_value b), (a, b))
SCAN_LOCATED_VOID(scan_else, (scan_builder *a), (a))
SCAN_LOCATED_VOID(scan_yield, (scan_builder *a, scan_value b), (a, b))
SCAN_LOCATED(scan_value, scan_end, (scan_builder *a), (a))
SCAN_LOCATED(scan_value, scan_result, (scan_value a, int b), (a, b))
SCAN_LOCATED_VOID(scan_assert, (scan_builder *a, scan_value b, const char *c), (a, b, c))
SCAN_LOCATED_VOID(scan_print, (scan_builder *a, const char *b, int c, const scan_value *d), (a, b, c, d))
SCAN_LOCATED(scan_value, scan_map_arrays,
             (const char *a, int b, const scan_value *c, scan_function *d, void *e), (a, b, c, d, e))
SCAN_LOCATED(scan_value, scan_reduce_array, (const char *a, scan_op b, scan_value c, scan_value d), (a, b, c, d))
SCAN_LOCATED(scan_value, scan_shift, (scan_value a, int b, int64_t c), (a, b, c))
SCAN_LOCATED(scan_value, scan_broadcast, (scan_value a, int b, scan_range c), (a, b, c))
SCAN_LOCATED(scan_value, scan_apply_operator, (const scan_operator *a, int b, const scan_value *c), (a, b, c))
/* clang-format on */
#undef SCAN_BARE
#undef SCAN_AROUND
#undef SCAN_LOCATED
#undef SCAN_LOCATED_VOID

#define scan_size(...) scan_size_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_input(...) scan_input_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_parameter(...) scan_parameter_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_output(...) scan_output_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_attribute(...) scan_attribute_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_bind(...) scan_bind_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_int(...) scan_int_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_float(...) scan_float_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_bool(...) scan_bool_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_cast(...) scan_cast_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_apply(...) scan_apply_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_add(...) scan_add_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_sub(...) scan_sub_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_mul(...) scan_mul_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_div(...) scan_div_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_power(...) scan_power_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_call(...) scan_call_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_stack(...) scan_stack_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_index(...) scan_index_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_slice(...) scan_slice_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_update(...) scan_update_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_len(...) scan_len_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_transpose(...) scan_transpose_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_reverse(...) scan_reverse_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_concat(...) scan_concat_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_join(...) scan_join_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_split(...) scan_split_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_slide(...) scan_slide_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_upto(...) scan_upto_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_axis(...) scan_axis_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_zip(...) scan_zip_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_map(...) scan_map_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_also(...) scan_also_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_scan(...) scan_scan_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_fold(...) scan_fold_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_prologue(...) scan_prologue_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_body(...) scan_body_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_epilogue(...) scan_epilogue_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_for(...) scan_for_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_break(...) scan_break_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_while(...) scan_while_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_state(...) scan_state_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_next(...) scan_next_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_final(...) scan_final_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_reduce(...) scan_reduce_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_scatter(...) scan_scatter_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_key(...) scan_key_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_where(...) scan_where_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_combine(...) scan_combine_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_combine_by(...) scan_combine_by_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_if(...) scan_if_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_else(...) scan_else_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_yield(...) scan_yield_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_end(...) scan_end_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_result(...) scan_result_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_assert(...) scan_assert_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_print(...) scan_print_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_map_arrays(...) scan_map_arrays_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_reduce_array(...) scan_reduce_array_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_shift(...) scan_shift_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_broadcast(...) scan_broadcast_at(__FILE__, __LINE__, __VA_ARGS__)
#define scan_apply_operator(...) scan_apply_operator_at(__FILE__, __LINE__, __VA_ARGS__)

#endif

SCAN_END_DECLARATIONS

#endif
