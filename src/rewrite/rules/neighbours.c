/* Redundancy between neighbouring iterations. In `map k { f(a[k + 1]) - f(a[k]) }` each value of f is computed twice,
 * so it goes into a map of its own: `t = map k { f(a[k]) }; map k { t[k + 1] - t[k] }`. The other dimensions of a nest
 * stay outside both, so t is only one row. */
#include "rewrite/construct.h"
#include "rewrite/rules/rules.h"

#include <string.h>

enum { FURTHEST_SHIFT = 4, CHEAPEST_STORED = 4, MOST_COST = 1 << 20 };

/* The values that are one function of the index, each at its own shift. */
typedef struct formula {
    ir_node *first;
    int cost;        /* of the whole expression */
    unsigned shifts; /* a bit for each at which every iteration evaluates it, whatever the data */
    ir_node *stored;
} formula;

typedef struct sharing {
    replacement base;
    int dim;
    table known;
    formula **formulas; /* by id; NULL for a value that is not such a function */
    int *shifts;
    bool *is_fixed; /* it does not change along the dimension, and needs no guard */
    VEC(formula *) repeated;
    int saved;
} sharing;

static bool is_fixed(const sharing *s, const ir_node *value)
{
    return s->is_fixed[value->id] || !ir_encloses(ir_body(s->base.loop), value->region);
}

static bool is_shifted_index(const sharing *s, const ir_node *node)
{
    const ir_node *index = ir_index(s->base.loop, s->dim);
    return node == index || (node->kind == IR_AFFINE && node->count == 1 && ir_coefficient(node, index) == 1 &&
                             node->value.i >= -FURTHEST_SHIFT && node->value.i <= FURTHEST_SHIFT);
}

/* The new map may read levels that the program does not, so every other index must be in range by itself. */
static bool is_safe_to_read(const sharing *s, const ir_node *load)
{
    const ir_node *array = load->args[0];
    bool is_safe = !ir_encloses(ir_body(s->base.loop), array->region);
    for (int axis = 0; is_safe && axis < array->rank; axis++) {
        const ir_node *index = load->args[1 + axis];
        is_safe = is_shifted_index(s, index) ? ir_has_modest_range(array, axis)
                                             : is_fixed(s, index) && is_within_axis(index, array, axis);
    }
    return is_safe;
}

static void note_formula(sharing *s, ir_node *node, bool is_certain)
{
    int64_t key[3 + 2 * (1 + SCAN_MAX_RANK)] = {node->kind, node->op, node->dtype}, cost = ir_node_cost(node);
    int length = 3, shift = INT32_MAX;
    if (is_shifted_index(s, node)) {
        key[0] = key[1] = 0;
        shift = node->kind == IR_AFFINE ? (int)node->value.i : 0;
    } else if (node->kind != IR_OP && node->kind != IR_CAST && !(node->kind == IR_LOAD && is_safe_to_read(s, node))) {
        return;
    }
    for (int i = 0; key[0] && i < node->count; i++) {
        const ir_node *operand = node->args[i];
        const formula *own = s->formulas[operand->id];
        if (!own && !is_fixed(s, operand))
            return;
        shift = own && shift == INT32_MAX ? s->shifts[operand->id] : shift;
        key[length++] = own ? -1 - own->first->id : operand->id;
        key[length++] = own ? s->shifts[operand->id] - shift : 0;
        cost += own ? own->cost : 0;
    }
    if (shift == INT32_MAX) {
        s->is_fixed[node->id] = true;
        return;
    }
    formula **found = (formula **)table_place(&s->known, key, (size_t)length * sizeof *key);
    if (!*found)
        *found = COPY_ARRAY(s->known.memory, (&(formula){node, cost < MOST_COST ? (int)cost : MOST_COST, 0, NULL}), 1);
    formula *own = s->formulas[node->id] = *found;
    s->shifts[node->id] = shift;
    unsigned before = own->shifts;
    own->shifts |= (unsigned)is_certain << (shift + FURTHEST_SHIFT);
    if (before && own->shifts != before && dtype_is_float(node->dtype)) {
        s->saved += node->kind == IR_LOAD ? 0 : ir_node_cost(node);
        if (own->cost >= CHEAPEST_STORED && !(before & (before - 1)))
            vec_push(s->known.memory, s->repeated, own);
    }
}

static void find_formulas(sharing *s, const ir_region *region, bool is_certain)
{
    vec_each (each, region->nodes) {
        note_formula(s, *each, is_certain);
        for (int side = 0; (*each)->kind == IR_IF && side < 2; side++)
            find_formulas(s, (*each)->regions[side], is_certain && !ir_depends_on_data((*each)->args[0]));
    }
}

/* A row of values, for all the formulas that can be evaluated over the same range. */
typedef struct row {
    ir_node *range[2];
    VEC(formula *) members;
} row;

/* Narrows the range of shifted indices to where the reads of an expression at `shift` are within their arrays. */
static void narrow_to_reads(sharing *s, const ir_node *node, int shift, ir_node **range, table *seen)
{
    ir_cloner *c = &s->base.cloner;
    if (!s->formulas[node->id] || !table_add(seen, &node, sizeof node))
        return;
    for (int i = 0; i < node->count; i++) {
        const ir_node *operand = node->args[i];
        for (int end = 0; node->kind == IR_LOAD && s->formulas[operand->id] && end < 2; end++) {
            ir_node *bound = ir_image(c, (end ? ir_hi : ir_lo)(node->args[0], i - 1));
            range[end] = ir_binary(c->to, end ? OP_MIN : OP_MAX, range[end],
                                   ir_offset(c->to, bound, shift - s->shifts[operand->id]));
        }
        narrow_to_reads(s, operand, shift, range, seen);
    }
}

static ir_node *evaluate_at(sharing *s, ir_node *node, ir_node *index, table *made)
{
    ir_cloner *c = &s->base.cloner;
    if (is_shifted_index(s, node))
        return ir_offset(c->to, index, s->shifts[node->id]);
    if (node->kind == IR_PARAM || !ir_encloses(ir_body(s->base.loop), node->region))
        return ir_image(c, node);
    const ir_node *key[] = {node, index};
    ir_node **copy = (ir_node **)table_place(made, key, sizeof key), *args[1 + SCAN_MAX_RANK] = {0};
    for (int i = 0; !*copy && i < node->count; i++)
        args[i] = evaluate_at(s, node->args[i], index, made);
    if (!*copy)
        (*copy = ir_remake(c, node, args))->name = node->name;
    return *copy;
}

/* Every value is read at an index where the program evaluates it, so that index is within its row. */
static void write_rows(sharing *s)
{
    replacement *r = &s->base;
    ir_cloner *c = &r->cloner;
    VEC(row) rows = {0};
    vec_each (each, s->repeated) {
        row own = {{ir_offset(c->to, ir_image(c, ir_lo(r->loop, s->dim)), -FURTHEST_SHIFT),
                    ir_offset(c->to, ir_image(c, ir_hi(r->loop, s->dim)), FURTHEST_SHIFT)},
                   {0}};
        narrow_to_reads(s, (*each)->first, s->shifts[(*each)->first->id], own.range, &(table){.memory = c->scratch});
        int at = 0;
        while (at < rows.count && memcmp(rows.at[at].range, own.range, sizeof own.range) != 0)
            at++;
        if (at == rows.count)
            vec_push(c->scratch, rows, own);
        vec_push(c->scratch, rows.at[at].members, *each);
    }
    vec_each (each, rows) {
        ir_loop head = {.names = {r->loop->loop->names[s->dim]}, .marks.stored = true};
        new_loop open = open_loop_like(r, head, each->range[0], each->range[1], (ir_nodes){0});
        table made = {.memory = c->scratch};
        ir_nodes values = {0};
        vec_each (member, each->members)
            vec_push(c->scratch, values,
                     evaluate_at(s, (*member)->first, ir_offset(c->to, open.index, -s->shifts[(*member)->first->id]),
                                 &made));
        ir_nodes arrays = close_loop(r, &open, values, MODE_UNDECIDED, 0);
        for (int i = 0; i < arrays.count; i++)
            each->members.at[i]->stored = arrays.at[i];
    }
}

static bool read_if_stored(ir_cloner *c, ir_node *node)
{
    sharing *s = (sharing *)c;
    const formula *own = s->formulas[node->id];
    if (own && own->stored) {
        ir_node *index = ir_offset(c->to, ir_image(c, ir_index(s->base.loop, s->dim)), s->shifts[node->id]);
        ir_set_image(c, node, ir_load(c->to, own->stored, &index));
    }
    return own && own->stored;
}

static void write_shared(replacement *r)
{
    sharing *s = (sharing *)r;
    ir_cloner *c = &r->cloner;
    const ir_node *loop = r->loop;
    ir_loop outer = *loop->loop;
    ir_node *bounds[2 * SCAN_MAX_RANK], **next = bounds;
    outer.dims = 0;
    bool (*hook)(ir_cloner *, ir_node *) = c->hook;
    c->hook = read_if_stored;
    if (loop->loop->dims == 1) {
        write_rows(s);
        ir_clone_plainly(c, (ir_node *)loop);
        c->hook = hook;
        return;
    }
    ir_open(c->to);
    for (int dim = 0; dim < loop->loop->dims; dim++) {
        if (dim == s->dim)
            continue;
        *next++ = ir_image(c, ir_lo(loop, dim));
        *next++ = ir_image(c, ir_hi(loop, dim));
        outer.names[outer.dims++] = loop->loop->names[dim];
        ir_set_image(c, ir_index(loop, dim), ir_add_index(c->to, next[-2], next[-1]));
    }
    write_rows(s);
    new_loop inner = open_loop_like(r, (ir_loop){.names = {loop->loop->names[s->dim]}},
                                    ir_image(c, ir_lo(loop, s->dim)), ir_image(c, ir_hi(loop, s->dim)), (ir_nodes){0});
    ir_set_image(c, ir_index(loop, s->dim), inner.index);
    ir_clone_nodes(c, ir_body(loop));
    ir_nodes rows =
        close_loop(r, &inner, images_of(r, ir_body(loop)->results.at, loop->result_count), MODE_UNDECIDED, 0);
    ir_node **arrays = ir_close_loop(c->to, outer, bounds, rows.at);
    int64_t axes[SCAN_MAX_RANK];
    for (int axis = 0; axis < SCAN_MAX_RANK; axis++)
        axes[axis] = axis == s->dim ? outer.dims : axis > s->dim && axis <= outer.dims ? axis - 1 : axis;
    for (int i = 0; i < loop->result_count; i++)
        ir_set_image(c, loop->results[i], ir_transpose(c->to, arrays[i], axes));
    c->hook = hook;
}

static bool share_neighbours(rewriter *rw, position *where, const strategy *call)
{
    site at = site_at(rw, *where);
    if (!require_whole_loop(rw, &at))
        return false;
    if (ir_is_loop(at.loop, LOOP_WHILE) || !ir_has_fixed_range(at.loop, at.level) ||
        !ir_has_modest_range(at.loop, at.level))
        return pass_over(rw, "its range is not known at the start of a call");
    arena *memory = arena_new(rw->memory);
    int count = rw->now->graph->node_count;
    sharing s = {{.rw = rw, .loop = at.loop, .write = write_shared},
                 at.level,
                 {.memory = memory},
                 NEW_ARRAY(memory, formula *, count),
                 NEW_ARRAY(memory, int, count),
                 NEW_ARRAY(memory, bool, count),
                 {0},
                 0};
    for (int dim = 0; dim < at.loop->loop->dims; dim++)
        s.is_fixed[ir_index(at.loop, dim)->id] = dim != s.dim;
    note_formula(&s, ir_index(at.loop, s.dim), true);
    find_formulas(&s, ir_body(at.loop), true);
    bool pays = s.repeated.count && s.saved >= (call->count ? call->numbers[0] : 0);
    if (pays)
        replace_loop(&s.base);
    arena_free(memory);
    where->tag = pays ? 0 : where->tag;
    return pays || decline(rw, "its iterations compute too little that their neighbours compute too");
}

const rule share_neighbours_rule = {
    "shareNeighbours",         "N",
    "shareNeighbours[(cost)]", "Compute once, into a row, what neighbouring iterations both compute",
    .apply = share_neighbours, .gives_way = true};
