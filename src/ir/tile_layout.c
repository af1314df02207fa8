#include "ir/tile_layout.h"

#include "ir/graph.h"

/* A row of unknown length is rounded up to whole periods of the swizzle, so the period is kept short. */
enum { PHASES_OF_AN_UNKNOWN_ROW = 8 };

const char *const tile_form_names[TILE_FORMS] = {"transposed", "plain", "padded", "swizzled"};

static int within(int64_t value, int most)
{
    return value < 1 || most < 1 ? 1 : value > most ? most : (int)value;
}

tile_layout tile_layout_derived(tile_layout given, memory_banks banks, size_t element_bytes, int rows,
                                const ir_node *columns)
{
    given.vec = given.vec ? given.vec : within(banks.bytes / (int)element_bytes, banks.bytes);
    given.pad = given.pad || given.form != TILE_PADDED ? given.pad : given.vec;
    if (given.form != TILE_SWIZZLED)
        return given;
    int groups =
        columns->kind == IR_CONST ? within(columns->value.i / given.vec, banks.count) : PHASES_OF_AN_UNKNOWN_ROW;
    if (!given.max_phase)
        given.max_phase = 1 << (31 - __builtin_clz((unsigned)within(groups, rows)));
    if (!given.per_phase) /* rows that are shorter than the banks already start on different ones */
        given.per_phase = within(banks.count / groups, rows / given.max_phase);
    return given;
}

static ir_node *pitch_of(ir_graph *graph, const tile_layout *layout, ir_node *columns)
{
    if (layout->form != TILE_SWIZZLED)
        return ir_offset(graph, columns, layout->pad);
    int64_t period = (int64_t)layout->vec * layout->max_phase;
    return ir_scaled(graph, ir_ceil_div(graph, columns, ir_int(graph, period)), period);
}

ir_node *tile_elements(ir_graph *graph, const tile_layout *layout, int rows, ir_node *columns)
{
    return ir_scaled(graph, pitch_of(graph, layout, columns), rows);
}

static ir_node *with_number(ir_graph *graph, ir_op op, ir_node *a, int64_t number)
{
    return ir_combine(graph, op, a, ir_int(graph, number));
}

ir_node *tile_offset(ir_graph *graph, const tile_layout *layout, int rows, ir_node *columns, ir_node *row,
                     ir_node *column)
{
    if (layout->form == TILE_TRANSPOSED)
        return ir_combine(graph, OP_ADD, with_number(graph, OP_MUL, column, rows), row);
    if (layout->form == TILE_SWIZZLED) {
        ir_node *phase =
            with_number(graph, OP_MOD, with_number(graph, OP_FLOOR_DIV, row, layout->per_phase), layout->max_phase);
        ir_node *group = ir_combine(graph, OP_XOR, with_number(graph, OP_FLOOR_DIV, column, layout->vec), phase);
        column = ir_combine(graph, OP_ADD, with_number(graph, OP_MUL, group, layout->vec),
                            with_number(graph, OP_MOD, column, layout->vec));
    }
    return ir_combine(graph, OP_ADD, ir_combine(graph, OP_MUL, row, pitch_of(graph, layout, columns)), column);
}
