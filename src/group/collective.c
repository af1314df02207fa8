/* The public collectives: their checks, and the choice of how each runs. */
#include "group/rounds.h"
#include "ir/ops.h"

#define MISUSE(...) error_set(SCAN_ERROR_USAGE, __VA_ARGS__)

static scan_status check_reduction(collective *c)
{
    const scan_reduction *how = c->how;
    if (!how || !(c->kind == COLLECTIVE_REDUCE ? c->result : c->initial))
        return MISUSE("%s needs a reduction and an initial value", c->call);
    if (!scan_dtype_name(how->dtype) || !how->count ||
        __builtin_mul_overflow(how->count, scan_dtype_size(how->dtype), &c->bytes))
        return MISUSE("the reduction given to %s needs an element type and a count of elements", c->call);
    if (how->combine)
        return SCAN_OK;
    scan_op op = how->op;
    if (op != SCAN_OP_ADD && op != SCAN_OP_MUL && op != SCAN_OP_MIN && op != SCAN_OP_MAX && op != SCAN_OP_AND &&
        op != SCAN_OP_OR)
        return MISUSE("the operator of %s must be add, mul, min, max, and or or; a combiner can be any other", c->call);
    if (!op_accepts_dtype((ir_op)op, how->dtype))
        return MISUSE("%s cannot apply '%s' to %s", c->call, op_table[op].spelling, scan_dtype_name(how->dtype));
    return SCAN_OK;
}

static scan_status check_field(const scan_group *group, const collective *c, size_t offset, size_t bytes)
{
    if (offset > group->bytes || bytes > group->bytes - offset)
        return MISUSE("%s names %zu bytes at offset %zu, but a member's data has %zu", c->call, bytes, offset,
                      group->bytes);
    if (c->how && (offset | group->bytes | (uintptr_t)(group->table ? group->table : group->own_data)) %
                      scan_dtype_size(c->how->dtype))
        return MISUSE("the field at offset %zu that %s names is not aligned for %s", offset, c->call,
                      scan_dtype_name(c->how->dtype));
    return SCAN_OK;
}

scan_status collective_check(const scan_group *group, collective *c)
{
    if (check_mask(c->call, c->mask))
        return SCAN_ERROR_USAGE;
    if (c->kind == COLLECTIVE_STEP)
        return c->function ? SCAN_OK : MISUSE("%s needs a function", c->call);
    if (c->kind == COLLECTIVE_GATHER)
        return c->result ? check_field(group, c, c->from, c->bytes) : MISUSE("%s needs room for the result", c->call);
    if (c->kind != COLLECTIVE_ALL_TO_ALL && check_reduction(c))
        return SCAN_ERROR_USAGE;
    size_t bytes = c->bytes;
    if (c->kind == COLLECTIVE_ALL_TO_ALL && __builtin_mul_overflow(c->bytes, (size_t)group->size, &bytes))
        bytes = SIZE_MAX;
    if (check_field(group, c, c->from, bytes) || check_field(group, c, c->to, bytes))
        return SCAN_ERROR_USAGE;
    bool overlap = c->from < c->to + bytes && c->to < c->from + bytes;
    if (overlap && (c->kind == COLLECTIVE_ALL_TO_ALL || c->from != c->to))
        return MISUSE("the fields at offsets %zu and %zu that %s names overlap", c->from, c->to, c->call);
    return SCAN_OK;
}

scan_status collective_run(const scan_group *group, const collective *c, scan_status status)
{
    if (!group->link.transport)
        return status ? status : collective_run_locally(group, c);
    if (is_nested(group))
        return status ? status : collective_run_nested(group, c);
    if (group->own < 0)
        return status;
    if (c->kind != COLLECTIVE_STEP)
        return collective_run_across(group, c, status);
    process_step step = {.group = group};
    return process_step_finish(&step, status ? status : process_step_call(&step, c));
}

static scan_status start(const scan_group *group, collective c)
{
    return group ? collective_run(group, &c, collective_check(group, &c)) : MISUSE("%s needs a group", c.call);
}

scan_status scan_group_step(scan_group *group, const scan_mask *mask, scan_member_function *function, void *context)
{
    return start(group, (collective){__func__, COLLECTIVE_STEP, mask, .function = function, .context = context});
}

scan_status scan_group_reduce(scan_group *group, const scan_mask *mask, const scan_reduction *how, size_t from,
                              void *result)
{
    return start(
        group, (collective){__func__, COLLECTIVE_REDUCE, mask, .how = how, .from = from, .to = from, .result = result});
}

scan_status scan_group_inclusive_scan(scan_group *group, const scan_mask *mask, const scan_reduction *how,
                                      const void *initial, size_t from, size_t to)
{
    return start(group, (collective){__func__, COLLECTIVE_INCLUSIVE, mask, .how = how, .from = from, .to = to,
                                     .initial = initial});
}

scan_status scan_group_exclusive_scan(scan_group *group, const scan_mask *mask, const scan_reduction *how,
                                      const void *initial, size_t from, size_t to)
{
    return start(group, (collective){__func__, COLLECTIVE_EXCLUSIVE, mask, .how = how, .from = from, .to = to,
                                     .initial = initial});
}

scan_status scan_group_gather(scan_group *group, const scan_mask *mask, size_t bytes, size_t from, void *result)
{
    return start(group,
                 (collective){__func__, COLLECTIVE_GATHER, mask, .bytes = bytes, .from = from, .result = result});
}

scan_status scan_group_all_to_all(scan_group *group, const scan_mask *mask, size_t bytes, size_t from, size_t to)
{
    return start(group, (collective){__func__, COLLECTIVE_ALL_TO_ALL, mask, .bytes = bytes, .from = from, .to = to});
}

scan_status scan_member_run_kernel(int64_t rank, void *data, void *kernel)
{
    (void)rank;
    return scan_kernel_run(kernel, data, scan_argument_count(scan_kernel_program(kernel)));
}

scan_status scan_member_fail(scan_status status, const char *message)
{
    return error_set(status, "%s", message ? message : "");
}
