/* The words for what cannot be split. */
#include "distribute/planner.h"
#include "ir/print.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { MOST_TERMS = 24 };

void refuse_split(const planner *p, int split, const char *format, ...)
{
    char reason[ERROR_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fail(SCAN_ERROR_STRATEGY, "'%s' cannot be split along '%s': %s", p->plan->program->name, p->plan->grid.names[split],
         reason);
}

const char *describe_value(const planner *p, const ir_node *value)
{
    return value->name ? arena_format(p->memory, "'%s'", value->name) : value->rank ? "an array" : "a value";
}

typedef struct wording {
    text out;
    const planner *planner;
    int terms_left;
    bool reads_data;
    const ir_node *whole_loop; /* one in the index that runs over a split size */
} wording;

static void write_index(wording *w, const ir_node *value, bool is_operand);

static void write_sum(wording *w, const ir_node *sum)
{
    for (int i = 0; i < sum->count; i++) {
        int64_t factor = sum->coefficients[i];
        text_printf(&w->out, "%s", factor < 0 ? (i ? " - " : "-") : i ? " + " : "");
        if (factor != 1 && factor != -1)
            text_printf(&w->out, "%.0f * ", __builtin_fabs((double)factor));
        write_index(w, sum->args[i], true);
    }
    if (sum->value.i)
        text_printf(&w->out, " %c %.0f", sum->value.i < 0 ? '-' : '+', __builtin_fabs((double)sum->value.i));
}

static void write_operation(wording *w, const ir_node *value)
{
    const char *spelling = value->kind == IR_CAST ? scan_dtype_name(value->dtype) : op_table[value->op].spelling;
    bool is_call = isalpha((unsigned char)*spelling);
    if (is_call)
        text_printf(&w->out, "%s(", spelling);
    for (int i = 0; i < value->count; i++) {
        if (i)
            text_printf(&w->out, is_call ? ", " : " %s ", spelling);
        write_index(w, value->args[i], !is_call);
    }
    text_printf(&w->out, "%s", is_call ? ")" : "");
}

static void write_index(wording *w, const ir_node *value, bool is_operand)
{
    if (ir_is_index(value)) {
        const ir_node *loop = value->region->owner;
        text_printf(&w->out, "%s", loop->loop->names[value->value.i]);
        if (loop->loop->kind != LOOP_MAP && !is_sweep(w->planner, loop) && note_of(w->planner, ir_hi(loop, 0))->sizes)
            w->whole_loop = loop;
    } else if (!value->count && ir_is_invariant(value)) {
        ir_print_value(&w->out, value);
    } else if (!ir_is_pure(value) || --w->terms_left < 0) {
        w->reads_data = w->reads_data || value->kind == IR_LOAD || value->kind == IR_PARAM ||
                        (value->kind == IR_RESULT && value->args[0]->kind == IR_LOOP);
        text_printf(&w->out, "%s", value->name ? value->name : "...");
    } else {
        bool in_brackets = is_operand && value->kind != IR_CAST && !isalpha(*op_table[value->op].spelling);
        text_printf(&w->out, "%s", in_brackets ? "(" : "");
        (value->kind == IR_AFFINE ? write_sum : write_operation)(w, value);
        text_printf(&w->out, "%s", in_brackets ? ")" : "");
    }
}

void refuse_read(const planner *p, const ir_node *load, int split)
{
    int axis = note_of(p, load->args[0])->axes.of[split];
    const char *array = describe_value(p, load->args[0]);
    const ir_node *anchor = anchor_of(p, load->region, split);
    wording w = {{.memory = p->memory}, p, .terms_left = MOST_TERMS};
    write_index(&w, load->args[1 + axis], false);
    if (w.reads_data)
        refuse_split(p, split,
                     "%s is read on axis %d at an index that depends on data, so no halo is known to be wide enough; "
                     "one that is clamped, as in i + min(max(shift, -2), 2), can be split",
                     array, axis);
    if (!anchor)
        refuse_split(p, split, "%s is read on axis %d at '%s', which can be anywhere in the field", array, axis,
                     text_string(&w.out));
    refuse_split(p, split, "%s is read on axis %d at '%s', which is no bounded distance from '%s'%s", array, axis,
                 text_string(&w.out), anchor->name,
                 w.whole_loop ? arena_format(p->memory, "; loop '%s' can be split if it is moved out of that one",
                                             w.whole_loop->loop->names[0])
                              : "");
}
