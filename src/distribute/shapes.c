/* From the shapes of the members' blocks to those of the whole fields, and to who holds what. */
#include "distribute/member.h"

#include <inttypes.h>

static int first_word(const member *m, int argument)
{
    int word = 1;
    for (int number = 0; number < argument; number++)
        word += m->plan->fields.at[number]->rank;
    return word;
}

static int64_t shape_of(const member *m, int rank, int word)
{
    return m->all_shapes[(size_t)rank * (size_t)m->shape_words + (size_t)word];
}

/* Returns the size. */
static int64_t cut_split(member *m, int split)
{
    const split_plan *plan = m->plan;
    const field *reference = plan->fields.at[plan->references[split]];
    int axis = reference->axes.of[split], word = first_word(m, reference->argument) + axis;
    int parts = plan->grid.parts[split];
    int64_t *cuts = m->cuts[split], total = 0;
    for (int part = 0; part < parts; part++) {
        cuts[part] = total;
        total += shape_of(m, part * grid_stride(&plan->grid, split), word);
        if (total >= FAR_INDEX / 2)
            fail(SCAN_ERROR_ARGUMENT, "the blocks of '%s' have too many elements on axis %d", reference->name, axis);
    }
    if (total - cuts[parts - 1] < plan->extras[split])
        fail(SCAN_ERROR_ARGUMENT, "the last block of '%s' has %" PRId64 " elements on axis %d, too few for '%s'",
             reference->name, total - cuts[parts - 1], axis,
             plan->program->arguments.at[reference->argument].extents[axis]);
    cuts[0] = -FAR_INDEX;
    cuts[parts] = FAR_INDEX;
    return total - plan->extras[split];
}

static void check_extent(const member *m, const field *array, int axis, int word, int split)
{
    const split_plan *plan = m->plan;
    box wanted = {1, {0}, {m->whole_shapes[word]}};
    if (split >= 0)
        box_clip(&wanted, 0, m->cuts[split][member_part(m, split)], m->cuts[split][member_part(m, split) + 1]);
    int64_t own = m->own_shapes[word], count = wanted.hi[0] - wanted.lo[0];
    if (own == count)
        return;
    const char *extent = plan->program->arguments.at[array->argument].extents[axis];
    if (split < 0)
        fail(SCAN_ERROR_ARGUMENT,
             "axis %d of '%s' has %" PRId64 " elements, but %" PRId64 " in member 0; '%s' is not split", axis,
             array->name, own, count, extent);
    fail(SCAN_ERROR_ARGUMENT,
         "axis %d of '%s' has %" PRId64 " elements, but must have %" PRId64 ": this member's part of '%s' is %" PRId64
         "..%" PRId64 ", as the blocks of '%s' give it",
         axis, array->name, own, count, extent, wanted.lo[0], wanted.hi[0],
         plan->fields.at[plan->references[split]]->name);
}

void find_cuts(member *m)
{
    const split_plan *plan = m->plan;
    int64_t sizes[MOST_SPLITS] = {0};
    for (int split = 0; split < plan->grid.count; split++)
        sizes[split] = cut_split(m, split);
    for (int number = 0, word = 1; number < plan->program->arguments.count; number++) {
        const field *array = plan->fields.at[number];
        m->whole_args[number] =
            (scan_array){&m->scalars[number], array->dtype, array->rank, m->whole_shapes + word, NULL};
        for (int axis = 0; axis < array->rank; axis++, word++) {
            int split = split_at(array->axes, axis);
            const ir_node *extent = array->range[2 * axis + 1];
            m->whole_shapes[word] =
                split < 0 ? shape_of(m, 0, word) : sizes[split] + (extent->kind == IR_AFFINE ? extent->value.i : 0);
            check_extent(m, array, axis, word, split);
        }
    }
}

void check_whole_call(member *m)
{
    fail_unless_ok(call_check_shapes(&m->plan->program->signature, m->whole_args, &m->facts));
    ir_evaluate_top(m->plan->graph, m->whole_args, m->facts.sizes, m->frame);
}

box whole_box(const member *m, const field *of)
{
    box whole = {.rank = of->rank};
    for (ptrdiff_t axis = 0; axis < of->rank; axis++) {
        whole.lo[axis] = member_value(m, of->range[2 * axis]);
        whole.hi[axis] = MAX(whole.lo[axis], member_value(m, of->range[2 * axis + 1]));
    }
    return whole;
}

box held_box(const member *m, const field *of, int rank)
{
    box held = whole_box(m, of);
    for (int split = 0; split < m->plan->grid.count; split++) {
        const int64_t *ends = m->cuts[split] + grid_part(&m->plan->grid, rank, split);
        if (of->axes.of[split] >= 0)
            box_clip(&held, of->axes.of[split], ends[0], ends[1]);
    }
    return held;
}
