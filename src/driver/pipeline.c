#include "driver/pipeline.h"

#include "base/limit.h"
#include "base/log.h"
#include "driver/descriptor.h"
#include "ir/clone.h"
#include "ir/print.h"
#include "ir/schedule.h"
#include "ir/uses.h"
#include "ir/verify.h"
#include "passes/device/device.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

/* Which of the passes have anything to act on. */
typedef struct pass_requests {
    bool sink, prefetch_rows, prefetch, hoist, widen, unroll;
} pass_requests;

static void note_requests(ir_node *node, void *context)
{
    pass_requests *found = context;
    found->prefetch = found->prefetch || node->kind == IR_PREFETCH;
    found->prefetch_rows =
        found->prefetch_rows || (node->kind == IR_TRANSFER && !ir_is_const(node->args[TRANSFER_AHEAD], 0));
    if (node->kind == IR_LOOP) {
        found->sink = found->sink || node->loop->requests.tile;
        found->hoist = found->hoist || node->loop->requests.hoists;
        found->widen = found->widen || node->loop->requests.lanes;
        found->unroll = found->unroll || node->loop->requests.unroll;
    }
}

static pass_requests find_requests(const ir_graph *graph)
{
    pass_requests found = {0};
    ir_visit(graph->body, note_requests, &found);
    return found;
}

#define IF_REQUESTED(field) (int)offsetof(pass_requests, field)
#define ALWAYS (-1)
#define ON_A_GPU (-2)

/* Sinking comes first, since it makes the loops that get lanes; unrolling last, so that it copies finished code. */
static const struct {
    const char *name;
    ir_graph *(*run)(arena *parent, const ir_graph *graph, const target *machine);
    int when;
    const char *form;
} passes[] = {
    {"sink", pass_sink, IF_REQUESTED(sink), NULL},
    {"prefetch-next-block", pass_prefetch_next_block, IF_REQUESTED(prefetch), NULL},
    {"spread-prefetches", pass_spread_prefetches, IF_REQUESTED(prefetch_rows), "loops"},
    {"hoist", pass_hoist, IF_REQUESTED(hoist), NULL},
    {"widen", pass_widen, IF_REQUESTED(widen), NULL},
    {"hoist-vectors", pass_hoist, IF_REQUESTED(hoist), NULL},
    {"unroll", pass_unroll, IF_REQUESTED(unroll), NULL},
    {"stage-on-device", pass_stage_on_device, ON_A_GPU, NULL},
    {"sweep", pass_sweep, ALWAYS, "lanes"},
};

static bool is_asked_for(const compilation *job, const char *form)
{
    return job->wanted_form && strcmp(job->wanted_form, form) == 0;
}

static bool is_wanted(const compilation *job, const char *form)
{
    return is_asked_for(job, form) || dump_wanted(form);
}

static void show(compilation *job, const char *form, const char *contents)
{
    if (dump_wanted(form))
        dump_text(job->program->name, form, contents);
    if (is_asked_for(job, form))
        text_printf(&job->listing, "%s", contents);
}

static void show_graph(compilation *job, const char *form, const ir_graph *graph)
{
    if (!form || !is_wanted(job, form))
        return;
    text out = {.memory = job->memory};
    ir_print(&out, graph->lowered ? ir_simplified(job->memory, graph) : graph);
    show(job, form, text_string(&out));
}

static void verify(const compilation *job, const char *after)
{
    const char *fault = ir_verify(job->memory, job->loops);
    if (fault)
        fail(SCAN_ERROR_INTERNAL, "pass '%s' has made faulty code for '%s': %s", after, job->program->name, fault);
}

/* LLVM's time grows with deep nests of many loops far faster than with operations, so loops count towards the limit. */
static void charge_for_loop(ir_node *node, void *operations)
{
    enum { OPERATIONS_FOR_A_LOOP = 16, DEEPEST_COUNTED = 8 };
    int64_t depth = 0;
    for (; node && node->kind == IR_LOOP && depth < DEEPEST_COUNTED; node = enclosing_loop(node))
        depth++;
    *(int64_t *)operations += OPERATIONS_FOR_A_LOOP * depth * depth;
}

static void require_modest_size(const ir_graph *loops)
{
    int64_t operations = loops->node_count;
    ir_visit(loops->body, charge_for_loop, &operations);
    if (operations > loops->node_limit)
        limit_exceeded(LIMIT_CODE);
}

static void log_pass(const compilation *job, const char *name, const ir_graph *made, double *since)
{
    double now = seconds_now();
    log_line("%s: %s took %.2f ms, for %d operations", job->program->name, name, 1e3 * (now - *since),
             made->node_count);
    *since = now;
}

/* Flattened views, staged rows, and collapsed loops that are innermost or have lanes run on from one row into the next.
 */
static void note_reliance_on_packing(ir_node *node, void *context)
{
    bool *relies = context;
    const ir_schedule *schedule = node->kind == IR_LOOP ? node->loop->marks.schedule : NULL;
    *relies = *relies || ir_is_op(node, OP_FLOOR_DIV) || ir_is_op(node, OP_MOD);
    for (int i = 0; schedule && i < schedule->count; i++) {
        const ir_level *level = &schedule->levels[i];
        bool is_collapsed = level->axis >= SCAN_MAX_RANK;
        *relies = *relies || level->staging || (is_collapsed && (level->width || i == schedule->count - 1));
    }
}

/* Packed arrays whose rows have the same length get one pitch, which the code reads at each call. That costs a single
 * register, and the code then also serves a model's short blocks as they are. */
static const array_layout *with_open_pitches(const compilation *job)
{
    const ir_nodes *arguments = &job->program->graph->arguments;
    array_layout *layouts = COPY_ARRAY(job->memory, job->layouts, arguments->count);
    bool relies = job->settings->machine->group_size > 0;
    ir_visit(job->rewritten.graph->body, note_reliance_on_packing, &relies);
    int *pitches = NEW_ARRAY(job->memory, int, job->program->graph->top->nodes.count);
    for (int i = 0; !relies && i < arguments->count; i++) {
        const ir_node *array = arguments->at[i];
        if (array->rank < 2 || layouts[i].packed != (1U << array->rank) - 1)
            continue;
        int fastest = layouts[i].order[array->rank - 1], second = layouts[i].order[array->rank - 2];
        if (!ir_is_const(ir_lo(array, fastest), 0) || ir_hi(array, fastest)->kind == IR_CONST)
            continue;
        int *pitch = &pitches[ir_hi(array, fastest)->position];
        layouts[i].pitch = *pitch = *pitch ? *pitch : 1 + i * SCAN_MAX_RANK + second;
        layouts[i].packed &= (uint8_t)~(1U << second);
    }
    return layouts;
}

rewrite_result pipeline_rewrite(arena *memory, const scan_program *program, const settings *chosen,
                                const array_layout *layouts)
{
    const rewrite_request request = {program,         chosen->strategy, chosen->strategy_origin, layouts,
                                     chosen->machine, chosen->sizes,    chosen->threads};
    return rewrite(memory, COPY_ARRAY(memory, &request, 1));
}

void pipeline_run(compilation *job)
{
    const settings *chosen = job->settings;
    double since = seconds_now();
    job->listing.memory = job->memory;
    show_graph(job, "ir", job->program->graph);
    job->rewritten = pipeline_rewrite(job->memory, job->program, chosen, job->layouts);
    show_graph(job, "rewritten", job->rewritten.graph);
    for (int i = 0; variable_is_on("SCAN_LOG") && i < job->rewritten.steps.count; i++)
        log_line("%s: %s", job->program->name, job->rewritten.steps.at[i]);
    log_pass(job, "rewrite", job->rewritten.graph, &since);

    const array_layout *layouts = with_open_pitches(job);
    job->loops = lower(job->memory, job->program, job->rewritten.graph, layouts, chosen->machine, &job->in_outputs);
    verify(job, "lower");
    log_pass(job, "lower", job->loops, &since);
    bool on_gpu = chosen->machine->group_size > 0;
    pass_requests requests = find_requests(job->loops);
    for (int i = 0; i < COUNT_OF(passes); i++) {
        int when = passes[i].when;
        if (when == ON_A_GPU ? on_gpu : when == ALWAYS || *((bool *)&requests + when)) {
            ir_graph *before = job->loops;
            job->loops = passes[i].run(job->memory, before, chosen->machine);
            ir_graph_free(before);
            verify(job, passes[i].name);
            log_pass(job, passes[i].name, job->loops, &since);
        }
        show_graph(job, passes[i].form, job->loops);
    }
    require_modest_size(job->loops);
    job->storage = (on_gpu ? pass_assign_device_storage : pass_assign_storage)(job->loops, chosen->machine);
    job->code = describe_code(job->code_memory = arena_new(job->memory), job, layouts);
    log_pass(job, "assign-storage", job->loops, &since);
}

emit_request pipeline_emit_request(const compilation *job, const dialect *language)
{
    return (emit_request){.language = language,
                          .program = job->program,
                          .machine = job->settings->machine,
                          .loops = job->loops,
                          .code = job->code,
                          .strategy = rewrite_steps(job->memory, &job->rewritten),
                          .threads = job->settings->threads};
}

static text *listing_if_wanted(const compilation *job, const char *form)
{
    return is_wanted(job, form) ? COPY_ARRAY(job->memory, &(text){.memory = job->memory}, 1) : NULL;
}

static const char *working_folder(arena *memory)
{
    const char *folder = getcwd(arena_alloc(memory, PATH_MAX, 1), PATH_MAX);
    return folder ? folder : ".";
}

jit_request pipeline_jit_request(const compilation *job)
{
    return (jit_request){.memory = job->memory,
                         .name = job->program->name,
                         .loops = job->loops,
                         .machine = job->settings->machine,
                         .host = target_named("host"),
                         .cache_dir = job->settings->cache_dir,
                         .lines_folder = variable_is_on("SCAN_LINES") ? working_folder(job->memory) : NULL,
                         .cache_only = job->settings->cache_only,
                         .threads = launch_threads(job->settings->threads),
                         .llvm = listing_if_wanted(job, "llvm"),
                         .assembly = listing_if_wanted(job, "asm")};
}

static void show_listings(compilation *job, const jit_request *done)
{
    if (done->llvm && done->llvm->length)
        show(job, "llvm", text_string(done->llvm));
    if (done->assembly && done->assembly->length)
        show(job, "asm", text_string(done->assembly));
}

cached_code *pipeline_machine_code(compilation *job)
{
    jit_request request = pipeline_jit_request(job);
    cached_code *code = cache_acquire(&request);
    show_listings(job, &request);
    return code;
}

void pipeline_list_code(compilation *job, text *frames)
{
    jit_request request = pipeline_jit_request(job);
    request.listings_only = true;
    request.frames = frames;
    cache_key key = cache_key_of(&request);
    cache_run_llvm(&request, cache_symbol(&request, &key));
    show_listings(job, &request);
}
