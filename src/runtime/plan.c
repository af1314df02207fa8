#include "runtime/plan.h"

#include "base/error.h"
#include "runtime/probe.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    WORK_FOR_A_THREAD = 150000, /* operations that are worth waking one for */
    TILE_GRAIN = 32,
    NEAREST_CACHE_SHARE = 96 << 10, /* scratch that stays close to the core */
    THREADS_ASSUMED_WITH_CHECKS = 8
};

/* A word for each argument, which is a scalar's value or whether an array has strides, and two for each axis. */
static size_t key_words(const call_signature *signature)
{
    size_t words = 0;
    for (int number = 0; number < signature->parameter_count; number++)
        words += 1 + 2 * (size_t)signature->parameters[number].rank;
    return words;
}

static int64_t key_head(const call_parameter *declared, const scan_array *array)
{
    return array->rank ? array->strides != NULL : declared->is_read ? scalar_load(array->data, 0, array->dtype).i : 0;
}

static void write_key(const call_signature *signature, const scan_array *args, int64_t *key)
{
    for (int number = 0; number < signature->parameter_count; number++) {
        const scan_array *array = &args[number];
        *key++ = key_head(&signature->parameters[number], array);
        for (int axis = 0; axis < array->rank; axis++) {
            *key++ = array->shape[axis];
            *key++ = array->strides ? array->strides[axis] : 0;
        }
    }
}

bool plan_reuse(call_plan *plan, const scan_array *args, int threads)
{
    const call_code *code = plan->code;
    if (!code || plan->most_threads != threads)
        return false;
    const call_signature *signature = code->signature;
    const int64_t *key = plan->key;
    bool has_new_scalars = false;
    for (int number = 0; number < signature->parameter_count; number++) {
        const scan_array *array = &args[number];
        if (*key++ != key_head(&signature->parameters[number], array)) {
            if (array->rank || code->decides[number])
                return false;
            has_new_scalars = true;
        }
        for (int axis = 0; axis < array->rank; axis++, key += 2)
            if (key[0] != array->shape[axis] || (array->strides && key[1] != array->strides[axis]))
                return false;
    }
    if (has_new_scalars) {
        const step_inputs inputs = {args, NULL, code, 0, false};
        steps_evaluate(&code->table, code->late, &inputs, plan->frame);
        write_key(signature, args, plan->key);
    }
    return true;
}

static uintptr_t first_byte(const call_plan *plan, const scan_array *args, int64_t number)
{
    return (uintptr_t)args[number].data + (uintptr_t)plan->spans[number].lo;
}

scan_status plan_check_memory(const call_plan *plan, const scan_array *args)
{
    const call_signature *signature = plan->code->signature;
    int64_t *order = plan->by_address;
    for (int sorted = 1, at; sorted < signature->parameter_count; sorted++) {
        int64_t number = order[sorted];
        for (at = sorted; at > 0 && first_byte(plan, args, order[at - 1]) > first_byte(plan, args, number); at--)
            order[at] = order[at - 1];
        order[at] = number;
    }
    uintptr_t end_of_all = 0, end_of_written = 0;
    for (int i = 0; i < signature->parameter_count; i++) {
        bool is_written = signature->parameters[order[i]].is_written;
        uintptr_t end = (uintptr_t)args[order[i]].data + (uintptr_t)plan->spans[order[i]].hi;
        if (first_byte(plan, args, order[i]) < (is_written ? end_of_all : end_of_written))
            return call_check_memory(signature, args, plan->spans);
        end_of_all = end > end_of_all ? end : end_of_all;
        end_of_written = is_written && end > end_of_written ? end : end_of_written;
    }
    return SCAN_OK;
}

static double bytes_touched(const scan_array *args, int count)
{
    double total = 0;
    for (int i = 0; i < count; i++) {
        double own = (double)dtype_bytes(args[i].dtype);
        for (int axis = 0; axis < args[i].rank; axis++)
            own *= (double)args[i].shape[axis];
        total += own;
    }
    return total;
}

/* Code that subtracted this itself would need more registers for its addresses. */
static int64_t origin_of(const call_plan *plan, const call_step *address, const scan_array *args)
{
    const call_code *code = plan->code;
    int64_t strides[SCAN_MAX_RANK];
    uint64_t elements = 0;
    if (address->term_count)
        layout_strides(code->layouts, args, code->signature->parameter_count, (int)address->value, strides);
    for (int axis = 0; axis < address->term_count; axis++)
        elements +=
            (uint64_t)plan->frame[code->table.terms[address->first_term + axis].slot].i * (uint64_t)strides[axis];
    return (int64_t)(elements * (uint64_t)dtype_bytes(address->dtype));
}

static int64_t round_up(int64_t value, int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* As wide as keeps a tile's scratch in its share of a core's cache, since long rows suit the memory, or narrower if the
 * data is cached anyway; then evened out, so that the threads get equal shares. Which fault is met first depends on the
 * tiles, so with checks they ignore the threads. */
static int64_t tile_width(const call_plan *plan, const call_tile *tile, bool streams)
{
    int64_t column_bytes = plan->frame[tile->bytes].i / WIDEST_TILE;
    int64_t room = probe_plans_as_large() ? 0 : streams ? plan->code->limits.tile_bytes : (int64_t)NEAREST_CACHE_SHARE;
    int64_t width = room / (column_bytes > 0 ? column_bytes : 1) / TILE_GRAIN * TILE_GRAIN;
    width = width < TILE_GRAIN ? (int64_t)TILE_GRAIN : width > WIDEST_TILE ? (int64_t)WIDEST_TILE : width;
    int64_t extent = tile->extent >= 0 ? plan->frame[tile->extent].i : 0;
    if (extent <= 0 || extent > INT64_MAX / 4)
        return width;
    int64_t shares = !tile->parallel          ? 1
                     : plan->code->has_checks ? (int64_t)THREADS_ASSUMED_WITH_CHECKS
                                              : plan->threads;
    int64_t tiles = round_up(round_up(extent, width) / width, shares);
    width = round_up(round_up(extent, tiles) / tiles, TILE_GRAIN);
    probe_record(PATH_TILES, width < extent);
    return width;
}

static void choose_threads_and_tiles(call_plan *plan, const step_inputs *inputs)
{
    const call_code *code = plan->code;
    double useful = code->work >= 0 ? plan->frame[code->work].f64 / (double)WORK_FOR_A_THREAD : 0;
    if (!(useful >= plan->threads) && !probe_plans_as_large())
        plan->threads = useful >= 1 ? (int)useful : 1;
    for (int i = 0; i < code->tile_count; i++)
        plan->frame[code->tiles[i].width].i = tile_width(plan, &code->tiles[i], inputs->streams);
    if (code->tile_count)
        steps_evaluate(&code->table, code->early, inputs, plan->frame);
}

/* Sizes of memory are sums, products, maxima and quotients of counts. Whatever else an integer comes from is the
 * program's own arithmetic, whose loops run over the wrapped values too. */
static bool has_overflowed(const step_table *table, const call_step *step, const scalar *frame,
                           const unsigned char *overflowed)
{
    bool is_sum = step->kind == STEP_SUM, is_operation = step->kind == STEP_OPERATION && step->dtype == SCAN_I64;
    if (!is_sum && !(is_operation && (step->op == OP_MUL || step->op == OP_MAX || step->op == OP_FLOOR_DIV)))
        return false;
    const step_term *terms = &table->terms[step->first_term];
    int128 exact = step->value;
    for (int i = 0; i < step->term_count; i++)
        if (overflowed[terms[i].slot] ||
            __builtin_add_overflow(exact, (int128)terms[i].factor * frame[terms[i].slot].i, &exact))
            return true;
    if (!is_sum && step->op == OP_MUL)
        return (int128)frame[terms[0].slot].i * frame[terms[1].slot].i != frame[step->slot].i;
    return is_sum && exact != frame[step->slot].i;
}

scan_status plan_check_scratch(const call_code *code, double bytes)
{
    if (bytes <= (double)code->limits.most_scratch_bytes && bytes < 1e18)
        return SCAN_OK;
    return error_set(SCAN_ERROR_LIMIT,
                     "the program is past the limit of %" PRId64 " bytes of scratch memory; set SCAN_MAX_SCRATCH to "
                     "raise it",
                     code->limits.most_scratch_bytes);
}

/* A size that has overflowed on the way is past any limit, whatever it has wrapped around to. */
static scan_status size_scratch(call_plan *plan, unsigned char *overflowed)
{
    const call_code *code = plan->code;
    const step_table *table = &code->table;
    memset(overflowed, 0, (size_t)table->slot_count);
    for (const call_step *step = table->steps + code->early.first; step < table->steps + code->early.end; step++)
        overflowed[step->slot] = has_overflowed(table, step, plan->frame, overflowed);
    plan->shared_bytes = (size_t)plan->frame[code->shared_bytes].i;
    plan->thread_bytes = (size_t)plan->frame[code->thread_bytes].i;
    double total = (double)plan->shared_bytes + plan->threads * (double)plan->thread_bytes;
    return plan_check_scratch(code,
                              overflowed[code->shared_bytes] || overflowed[code->thread_bytes] ? HUGE_VAL : total);
}

size_t plan_words(const call_code *code)
{
    size_t slots = (size_t)code->table.slot_count, addresses = (size_t)(code->addresses.end - code->addresses.first);
    return slots + 3 * (size_t)code->signature->parameter_count + addresses + key_words(code->signature) +
           slots / sizeof(scalar) + 1;
}

scan_status plan_make(call_plan *plan, scalar *words, const call_code *code, const scan_array *args,
                      const call_facts *facts, int threads)
{
    const int count = code->signature->parameter_count, addresses = code->addresses.end - code->addresses.first;
    plan->code = code;
    plan->most_threads = plan->threads = threads;
    plan->frame = words;
    plan->spans = (byte_span *)memcpy(words + code->table.slot_count, facts->spans, (size_t)count * sizeof(byte_span));
    plan->origins = (int64_t *)(plan->spans + count);
    plan->by_address = plan->origins + addresses;
    for (int i = 0; i < count; i++)
        plan->by_address[i] = i;
    plan->key = plan->by_address + count;
    write_key(code->signature, args, plan->key);

    bool streams = probe_plans_as_large() || bytes_touched(args, count) > (double)code->limits.last_cache_bytes;
    const step_inputs inputs = {args, facts->sizes, code, threads, streams};
    for (int i = code->inputs.first; i < code->inputs.end; i++)
        probe_record(PATH_STREAMING, streams && code->table.steps[i].kind == STEP_STREAMS);
    steps_evaluate(&code->table, code->inputs, &inputs, plan->frame);
    steps_evaluate(&code->table, code->early, &inputs, plan->frame);
    choose_threads_and_tiles(plan, &inputs);
    steps_evaluate(&code->table, code->late, &inputs, plan->frame);
    for (int i = 0; i < addresses; i++) {
        const call_step *address = &code->table.steps[code->addresses.first + i];
        plan->origins[i] = origin_of(plan, address, args);
        plan->frame[address->slot].i = 0;
    }
    scan_status status = size_scratch(plan, (unsigned char *)(plan->key + key_words(code->signature)));
    plan->code = status == SCAN_OK ? code : NULL;
    return status;
}
