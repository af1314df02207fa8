/* Random programs on a grid. Arrays are called v0, v1 and so on, and scalars s0, s1 and so on. */
#include "base/text.h"
#include "random.h"

enum { MOST_DEPTH = 2 };

typedef struct grid_writer {
    text out;
    dice *rolls;
    VEC(int) arrays, scalars;
    int names;
} grid_writer;

#define PICK(w, list) ((w)->list.at[dice_below((w)->rolls, (w)->list.count)])

static void write_index(grid_writer *w, const char *i, const char *n)
{
    int by = dice_between(w->rolls, 1, 3);
    switch (dice_below(w->rolls, 20)) {
    case 0: text_printf(&w->out, "max(%s - %d, 0)", i, by); break;
    case 1: text_printf(&w->out, "min(%s + %d, %s - 1)", i, by, n); break;
    case 2: text_printf(&w->out, "(%s + %d) %% %s", i, by * (dice_percent(w->rolls, 50) ? 1 : -3), n); break;
    case 3: text_printf(&w->out, "if %s == 0 { %s - 1 } else { %s - 1 }", i, n, i); break;
    case 4: text_printf(&w->out, "if %s + %d < %s { %s + %d } else { %s + %d - %s }", i, by, n, i, by, i, by, n); break;
    case 5: text_printf(&w->out, "if %s > 0 { %s - 1 } else { 1 }", i, i); break;
    case 6: text_printf(&w->out, "(%s + shift) %% %s", i, n); break;
    case 7: text_printf(&w->out, "%d", by - 1); break;
    case 8: text_printf(&w->out, "%s - %d", n, by); break;
    case 9: text_printf(&w->out, "min(max(%s + min(max(i64(v0[i, j]), -2), %d), 0), %s - 1)", i, by, n); break;
    default: text_printf(&w->out, "%s", i);
    }
}

static void write_term(grid_writer *w)
{
    int array = PICK(w, arrays);
    switch (dice_below(w->rolls, 12)) {
    case 0: text_printf(&w->out, "s%d", PICK(w, scalars)); return;
    case 1: text_printf(&w->out, "f64(3 * i - j)"); return;
    case 2: text_printf(&w->out, "(edge[i + 1] - edge[i] * row[j])"); return;
    case 3: text_printf(&w->out, "(if j >= 2 { v%d[i, j - 2] } else { v%d[i, ny - 1] })", array, array); return;
    case 4: text_printf(&w->out, "(reduce(add, 0.0) p in max(i - 1, 0)..min(i + 3, nx) { v%d[p, j] })", array); return;
    case 5:
        text_printf(&w->out, "(if i + shift >= 0 and i + shift < nx { v%d[i + shift, j] } else { 1.0 })", array);
        return;
    default: break;
    }
    text_printf(&w->out, "v%d[", array);
    write_index(w, "i", "nx");
    text_printf(&w->out, ", ");
    write_index(w, "j", "ny");
    text_printf(&w->out, "]");
}

static void write_sum(grid_writer *w)
{
    text_printf(&w->out, "0.5 * ");
    write_term(w);
    for (int more = dice_below(w->rolls, 3); more > 0; more--) {
        text_printf(&w->out, dice_percent(w->rolls, 50) ? " - 0.3 * " : " + 0.7 * ");
        write_term(w);
    }
}

/* `before` and `after` go around a sum in terms of i and j. */
static void write_around(grid_writer *w, const char *before, const char *after)
{
    text_printf(&w->out, "%s", before);
    write_sum(w);
    text_printf(&w->out, "%s", after);
}

static void write_sweep(grid_writer *w)
{
    bool along_x = dice_percent(w->rolls, 50);
    text_printf(&w->out, along_x ? "transpose(map j in ny { scan i in nx" : "(map i in nx { scan j in ny");
    text_printf(&w->out, " %s with (c = s%d) {\n", dice_percent(w->rolls, 50) ? "forward" : "backward",
                PICK(w, scalars));
    for (int prologues = dice_below(w->rolls, 3); prologues > 0; prologues--)
        write_around(w, "    prologue { c = c - ", " }\n");
    write_around(w, "    body { c = 0.5 * c + ", " }\n");
    if (dice_percent(w->rolls, 40))
        write_around(w, "    epilogue { yield c * ", " }\n");
    text_printf(&w->out, "  } })");
}

static void write_reduction(grid_writer *w)
{
    static const char *const forms[][2] = {{"reduce(max, -9.0) i in nx, j in ny { ", " }"},
                                           {"reduce(min, 9.0) j in ny, i in 1..nx where v0[i, j] > 0.0 { ", " }"},
                                           {"0.01 * reduce(add, 0.0) i in nx, j in ny { ", " }"},
                                           {"0.01 * reduce(add, 1.0) i in nx { reduce(add, 0.0) j in ny { ", " } }"},
                                           {"0.01 * f64(reduce(add, 3) i in nx, j in ny { i64(", ") })"}};
    const char *const *form = DICE_PICK(w->rolls, forms);
    write_around(w, form[0], form[1]);
}

static void write_statements(grid_writer *w, int depth);

/* What is made inside a block is out of scope after it. Its value is its last array. */
static void write_block(grid_writer *w, int depth, int state, const char *before_value)
{
    int arrays = w->arrays.count, scalars = w->scalars.count;
    if (state >= 0)
        vec_push(w->out.memory, w->arrays, state);
    text_printf(&w->out, "{\n");
    write_statements(w, depth + 1);
    text_printf(&w->out, "  %s0.5 * v%d\n  }", before_value, vec_last(w->arrays));
    w->arrays.count = arrays;
    w->scalars.count = scalars;
}

static void write_control(grid_writer *w, int depth)
{
    int state = w->names++, initial = PICK(w, arrays), kind = dice_below(w->rolls, 4);
    const char *assignment = arena_format(w->out.memory, "v%d = ", state);
    if (kind == 0) {
        text_printf(&w->out, "if s%d > 0.0 ", PICK(w, scalars));
        write_block(w, depth, -1, "");
        text_printf(&w->out, " else { v%d }", initial);
    } else if (kind == 1) {
        text_printf(&w->out, "while t < 3 and v%d[1, 1] < 2.0 with (t = 0, v%d = v%d) ", state, state, initial);
        write_block(w, depth, state, arena_format(w->out.memory, "t = t + 1; %s", assignment));
        text_printf(&w->out, " final (v%d)", state);
    } else {
        text_printf(&w->out,
                    kind == 2 ? "fold t in steps with (v%d = v%d) " : "(scan t in 1..3 backward with (v%d = v%d) ",
                    state, initial);
        write_block(w, depth, state, assignment);
        text_printf(&w->out, "%s", kind == 2 ? "" : ")[1]");
    }
}

static void write_statements(grid_writer *w, int depth)
{
    for (int left = dice_between(w->rolls, 1, depth ? 2 : 4); left > 0; left--) {
        int name = w->names++, kind = dice_below(w->rolls, depth < MOST_DEPTH ? 10 : 8);
        text_printf(&w->out, "  %c%d = ", kind < 2 ? 's' : 'v', name);
        if (kind < 2)
            write_reduction(w);
        else if (kind < 4)
            write_sweep(w);
        else if (kind < 8)
            write_around(w, "map i in nx, j in ny { ", " }");
        else
            write_control(w, depth);
        text_printf(&w->out, "\n");
        if (kind < 2)
            vec_push(w->out.memory, w->scalars, name);
        else
            vec_push(w->out.memory, w->arrays, name);
    }
}

const char *random_grid_program(arena *memory, dice *rolls)
{
    grid_writer state = {.out = {.memory = memory}, .rolls = rolls, .names = 2}, *w = &state;
    vec_push(memory, w->arrays, 0);
    vec_push(memory, w->arrays, 1);
    vec_push(memory, w->scalars, 0);
    text_printf(&w->out,
                "program grid(v0, v1: f64[nx, ny], edge: f64[nx + 1], row: f64[ny], s0: f64, shift, steps: i64)\n"
                "    -> (v1, out: f64[nx, ny], row: f64[ny], s0: f64) {\n");
    write_statements(w, 0);
    text_printf(&w->out, "  out = v%d\n", vec_last(w->arrays));
    write_around(w, "  inner = map i in 1..nx - 1, j in ny { ", " }\n");
    write_around(w, "  sums = map j in 1..ny { fold i in nx with (c = row[j - 1]) { c = c + ", " } }\n");
    text_printf(&w->out, "  v1, row, s0 = inner, sums, s%d + 1.0\n}\n", vec_last(w->scalars));
    return text_string(&w->out);
}
