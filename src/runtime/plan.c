#include "runtime/plan.h"

#include "base/limit.h"
#include "runtime/probe.h"

#include <string.h>

enum {
    WORK_FOR_A_THREAD = 150000, /* operations that are worth waking one for */
    TILE_GRAIN = 32,
    WIDEST_TILE = 4096,
    NEAREST_CACHE_SHARE = 96 << 10, /* scratch that stays close to the core */
    THREADS_ASSUMED_WITH_CHECKS = 8
};

call_probe *active_probe;

/* The start of a thread's remembered plan. Its arrays follow. */
typedef struct remembered {
    uint64_t kernel_serial; /* 0 while it is not valid */
    int most_threads;
    plan plan;
    int64_t signature[];
} remembered;

static size_t signature_length(const scan_program *program)
{
    size_t length = 0;
    vec_each (argument, program->graph->arguments)
        length += 1 + 2 * (size_t)(*argument)->rank;
    return length;
}

static bool note(int64_t **next, int64_t value, bool overwrite)
{
    if (overwrite)
        **next = value;
    return *(*next)++ == value;
}

/* Compares the call's shapes, strides and scalar inputs with a signature, or overwrites that with them. */
static bool match_signature(const scan_program *program, const scan_array *args, int64_t *next, bool overwrite)
{
    bool same = true;
    for (int i = 0; same && i < program->arguments.count; i++) {
        const scan_array *array = &args[i];
        bool is_value = array->rank == 0 && program->arguments.at[i].role != SCAN_OUTPUT;
        same = note(&next, is_value ? scalar_load(array->data, 0, array->dtype).i : array->strides != NULL, overwrite);
        for (int axis = 0; same && axis < array->rank; axis++)
            same = note(&next, array->shape[axis], overwrite) &&
                   note(&next, array->strides ? array->strides[axis] : 0, overwrite);
    }
    return same;
}

static double bytes_touched(const scan_program *program, const scan_array *args)
{
    double total = 0;
    for (int i = 0; i < program->arguments.count; i++) {
        double own = (double)scan_dtype_size(args[i].dtype);
        for (int axis = 0; axis < args[i].rank; axis++)
            own *= (double)args[i].shape[axis];
        total += own;
    }
    return total;
}

static void fill_settings(const scan_kernel *kernel, const scan_array *args, plan *p)
{
    int *next_address = p->address_slots;
    vec_each (each, p->code->loops->top->nodes) {
        const ir_node *node = *each;
        int64_t strides[SCAN_MAX_RANK], *slot = &p->frame[node->position].i;
        if (node->kind == IR_ARGUMENT && node->is_memory) {
            *next_address++ = node->position;
            *next_address++ = (int)node->value.i;
        } else if (node->kind == IR_SETTING && node->op == SETTING_STRIDE) {
            array_strides(&args[node->value.i / SCAN_MAX_RANK], strides);
            *slot = strides[node->value.i % SCAN_MAX_RANK];
        } else if (node->kind == IR_SETTING) {
            probe_record(PATH_STREAMING, node->op == SETTING_STREAM && p->streams);
            *slot = node->op == SETTING_STREAM    ? p->streams
                    : node->op == SETTING_TILE    ? WIDEST_TILE
                    : node->op == SETTING_THREADS ? p->threads
                                                  : kernel->settings.while_limit;
        }
    }
    p->address_count = (int)(next_address - p->address_slots) / 2;
}

/* Code that subtracted these itself would need more registers for its addresses. They follow the strides that the code
 * uses, which on an axis of one element need not be the array's. */
static void find_origins(const scan_array *args, plan *p)
{
    for (int i = 0; i < p->code->loops->arguments.count; i++) {
        const array_layout *layout = &p->code->layouts[i];
        int64_t strides[SCAN_MAX_RANK];
        array_strides(&args[i], strides);
        uint64_t elements = 0, packed_stride = 1;
        for (int place = args[i].rank - 1; place >= 0; place--) {
            int axis = layout->order[place];
            uint64_t stride = layout->packed >> axis & 1 ? packed_stride : (uint64_t)strides[axis];
            elements += (uint64_t)p->frame[ir_lo(p->code->loops->arguments.at[i], axis)->position].i * stride;
            packed_stride = stride * (uint64_t)args[i].shape[axis];
        }
        p->origins[i] = elements * scan_dtype_size(args[i].dtype);
    }
}

static int64_t round_up(int64_t value, int64_t multiple)
{
    return (value + multiple - 1) / multiple * multiple;
}

/* As wide as keeps a tile's scratch in its share of a core's cache, since long rows suit the memory, or narrower if the
 * data is cached anyway; then evened out, so that the threads get equal shares. Which fault is met first depends on the
 * tiles, so with checks they ignore the threads. */
static int64_t tile_width(const plan *p, const tile_plan *tile)
{
    int64_t column_bytes = p->frame[tile->bytes->position].i / WIDEST_TILE;
    int64_t room = probe_plans_as_large() ? 0 : p->streams ? host_tile_bytes() : NEAREST_CACHE_SHARE;
    int64_t width = room / (column_bytes > 0 ? column_bytes : 1) / TILE_GRAIN * TILE_GRAIN;
    width = width < TILE_GRAIN ? TILE_GRAIN : width > WIDEST_TILE ? WIDEST_TILE : width;
    int64_t extent = tile->extent ? p->frame[tile->extent->position].i : 0;
    if (extent <= 0 || extent > INT64_MAX / 4)
        return width;
    int64_t shares = !tile->parallel ? 1 : p->code->storage.has_checks ? THREADS_ASSUMED_WITH_CHECKS : p->threads;
    int64_t tiles = round_up(round_up(extent, width) / width, shares);
    width = round_up(round_up(extent, tiles) / tiles, TILE_GRAIN);
    probe_record(PATH_TILES, width < extent);
    return width;
}

/* Sizes wrap around like all integers, so they are worked out again in floats before they are trusted. */
static void estimate_unwrapped(const ir_graph *loops, const scalar *frame, double *estimates)
{
    vec_each (each, loops->top->nodes) {
        const ir_node *node = *each;
        double value = node->kind == IR_AFFINE ? (double)node->value.i : (double)frame[node->position].i;
        double a = node->count ? estimates[node->args[0]->position] : 0,
               b = node->count ? estimates[node->args[node->count - 1]->position] : 0;
        for (int i = 0; node->kind == IR_AFFINE && i < node->count; i++)
            value += (double)node->coefficients[i] * estimates[node->args[i]->position];
        if (node->kind == IR_OP && node->dtype == SCAN_I64)
            value = node->op == OP_MUL                                 ? a * b
                    : node->op == OP_MAX                               ? (a < b ? b : a)
                    : node->op == OP_FLOOR_DIV && a > 0x1p62 && b >= 1 ? a / b
                                                                       : value;
        estimates[node->position] = value;
    }
}

static void refuse_scratch(void *context)
{
    (void)context;
    limit_exceeded(LIMIT_SCRATCH);
}

static scan_status complete(const scan_kernel *kernel, const scan_array *args, const int64_t *sizes, plan *p,
                            double *estimates)
{
    const ir_graph *loops = p->code->loops;
    const storage_plan *storage = &p->code->storage;
    p->streams = probe_plans_as_large() || bytes_touched(kernel->program, args) > (double)host_last_cache_bytes();
    fill_settings(kernel, args, p);
    call_evaluate_top(loops, args, sizes, p->frame);
    find_origins(args, p);
    double useful = storage->has_parallel_loops ? p->frame[storage->work->position].f64 / WORK_FOR_A_THREAD : 0;
    if (!(useful >= p->threads) && !probe_plans_as_large())
        p->threads = useful >= 1 ? (int)useful : 1;
    vec_each (tile, storage->tiles)
        p->frame[tile->width->position].i = tile_width(p, tile);
    if (storage->tiles.count)
        call_evaluate_top(loops, args, sizes, p->frame);
    estimate_unwrapped(loops, p->frame, estimates);
    double total = estimates[storage->shared_bytes->position] + p->threads * estimates[storage->thread_bytes->position];
    if (!(total <= (double)kernel->most_scratch_bytes && total < 0x1p60))
        return error_guard(refuse_scratch, NULL);
    p->shared_bytes = (size_t)round_up(p->frame[storage->shared_bytes->position].i, PAGE_BYTES);
    p->thread_bytes = (size_t)round_up(p->frame[storage->thread_bytes->position].i, PAGE_BYTES);
    return SCAN_OK;
}

/* Points the plan and the facts into the memory after the signature. Returns the bytes of the whole. */
static size_t carve(const scan_program *program, const variant *code, remembered *r, call_facts *facts,
                    double **estimates)
{
    size_t arguments = (size_t)program->arguments.count, slots = code ? (size_t)code->loops->top->nodes.count : 0;
    size_t counts[] = {signature_length(program),
                       2 * arguments,
                       (size_t)program->sizes.count,
                       (size_t)program->graph->top->nodes.count,
                       2 * arguments,
                       slots,
                       slots,
                       arguments};
    void *parts[COUNT_OF(counts)];
    size_t words = 0;
    for (int i = 0; i < COUNT_OF(counts); words += counts[i++])
        parts[i] = r ? r->signature + words : NULL;
    if (r) {
        *facts = (call_facts){.spans = parts[1], .sizes = parts[2], .frame = parts[3]};
        *r = (remembered){.plan = {.code = code, .spans = parts[1], .address_slots = parts[4], .frame = parts[5]}};
        r->plan.origins = parts[7];
        *estimates = parts[6];
    }
    return sizeof *r + words * sizeof(int64_t);
}

static scan_status check_shapes(const scan_program *program, const variant *code, const scan_array *args, int part,
                                remembered **r, call_facts *facts, double **estimates)
{
    if (!(*r = workspace_get(part, carve(program, code, NULL, NULL, NULL))))
        return error_set(SCAN_ERROR_MEMORY, "out of memory for a call of '%s'", program->name);
    carve(program, code, *r, facts, estimates);
    return call_check_shapes(program, args, facts);
}

scan_status plan_for(scan_kernel *kernel, const scan_array *args, int threads, const plan **out)
{
    const scan_program *program = kernel->program;
    int part = WORKSPACE_PLANS + (int)(kernel->serial % WORKSPACE_PLAN_COUNT);
    remembered *r = workspace_get(part, sizeof *r);
    if (r && r->kernel_serial == kernel->serial && r->most_threads == threads &&
        match_signature(program, args, r->signature, false)) {
        *out = &r->plan;
        return SCAN_OK;
    }
    /* Arguments that will be refused must not cost a compilation, so they are checked before the variant is sought. */
    call_facts facts = {0};
    double *estimates = NULL;
    const variant *guess = kernel->newest, *code = NULL;
    scan_status status = check_shapes(program, guess, args, part, &r, &facts, &estimates);
    if (status == SCAN_OK)
        status = kernel_variant_for(kernel, args, &code);
    if (status == SCAN_OK && code != guess)
        status = check_shapes(program, code, args, part, &r, &facts, &estimates);
    if (status != SCAN_OK || !r)
        return status;
    r->plan.threads = r->most_threads = threads;
    if ((status = complete(kernel, args, facts.sizes, &r->plan, estimates)) != SCAN_OK)
        return status;
    match_signature(program, args, r->signature, true);
    r->kernel_serial = kernel->serial;
    *out = &r->plan;
    return SCAN_OK;
}
