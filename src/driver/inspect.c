/* scan_explain and scan_emit: a compilation that ends in text. */
#include "base/memory.h"
#include "driver/spills.h"
#include "emit/load.h"
#include "ir/print.h"
#include "ir/uses.h"

#include <string.h>

typedef struct inspection {
    const scan_program *program;
    const scan_options *options;
    const char *form; /* NULL to explain */
    char **out;
} inspection;

static void print_layouts(text *out, const compilation *job)
{
    for (int i = 0; i < job->program->arguments.count; i++) {
        const ir_node *argument = job->program->graph->arguments.at[i];
        text_printf(out, "  %s: ", argument->name);
        ir_print_type(out, argument);
        int fastest = job->layouts[i].order[argument->rank ? argument->rank - 1 : 0];
        if (argument->rank > 1)
            text_printf(out, ", axis %d fastest", fastest);
        if (job->layouts[i].packed != (1U << argument->rank) - 1)
            text_printf(out, ", %s", job->layouts[i].packed >> fastest & 1 ? "padded" : "strided");
        text_printf(out, "\n");
    }
}

static void print_temporary(text *out, const ir_node *node)
{
    static const char *const homes[] = {"shared scratch", "each thread's scratch", "stack or registers",
                                        "each work-group's scratch", "local memory"};

    text_printf(out, "  %s: %s, ", node->name ? node->name : "(unnamed)", homes[node->buffer->home]);
    ir_print_value(out, node->args[0]);
    text_printf(out, " elements of %s%s", scan_dtype_name(node->dtype),
                !node->buffer->by_lane                         ? ""
                : node->buffer->layout.form == TILE_TRANSPOSED ? ", interleaved by lane"
                                                               : ", a row for each lane");
    ir_print_line(out, node);
    text_printf(out, "\n");
}

/* The two sides of a branch are often one body, with and without masks. */
static void print_temporaries(text *out, const ir_region *region)
{
    vec_each (each, region->nodes) {
        text sides[2] = {{.memory = out->memory}, {.memory = out->memory}};
        if ((*each)->kind == IR_BUFFER)
            print_temporary(out, *each);
        for (int side = 0; side < ir_region_count(*each); side++) {
            print_temporaries(&sides[side], (*each)->regions[side]);
            if (side == 0 || strcmp(text_string(&sides[0]), text_string(&sides[1])) != 0)
                text_printf(out, "%s", text_string(&sides[side]));
        }
    }
}

static const char *limit_of(const estimate *cost)
{
    return cost->memory > cost->instructions + cost->spills && cost->memory > cost->latency ? "memory"
           : cost->latency > cost->instructions + cost->spills                              ? "latency"
                                                                                            : "instructions";
}

static void print_candidates(text *out, const compilation *job)
{
    const char *loop = NULL;
    vec_each (each, job->rewritten.candidates) {
        if (each->loop != loop)
            text_printf(out, "\ncandidates for loop %s, in cycles an iteration on %s:\n  %-28s %9s %9s %12s %9s %9s\n",
                        loop = each->loop, job->settings->machine->row->name, "", "estimate", "memory", "instructions",
                        "latency", "spills");
        const estimate *cost = &each->cost;
        text_printf(out, "  %-28s %9.4g %9.4g %12.4g %9.4g %9.4g", considered_strategy(job->memory, each), cost->cycles,
                    cost->memory, cost->instructions, cost->latency, cost->spills);
        if (each->reason)
            text_printf(out, "  chosen: %s; bound by %s", each->reason, limit_of(cost));
        text_printf(out, "\n");
    }
}

static void explain(text *out, compilation *job)
{
    const settings *chosen = job->settings;
    text_printf(out, "program %s, for %s ", job->program->name, chosen->machine->name);
    if (chosen->machine->group_size)
        text_printf(out, "(a GPU, %d bytes of local memory)", chosen->machine->local_bytes);
    else
        text_printf(out, "(%s, %d-byte vectors)", chosen->machine->cpu, chosen->machine->vector_bytes);
    text_printf(out, "\n\narguments:\n");
    print_layouts(out, job);
    bool overridden = strncmp(chosen->strategy_origin, "SCAN_", 5) == 0;
    text_printf(out, "\nrules that fired%s%s:\n", overridden ? ", from " : "",
                overridden ? chosen->strategy_origin : "");
    vec_each (step, job->rewritten.steps)
        text_printf(out, "  %s\n", *step);
    text_printf(out, "%s", job->rewritten.steps.count ? "" : "  none\n");
    print_candidates(out, job);
    text_printf(out, "\nloops:\n");
    rewrite_print_loops(out, &job->rewritten);
    text_printf(out, "\ntemporaries:\n");
    size_t before = out->length;
    print_temporaries(out, job->loops->body);
    text_printf(out, "%s\nspill report:\n", out->length == before ? "  none\n" : "");
    spills_write_places(out, job);
    if (!chosen->machine->group_size) {
        pipeline_list_code(job, out);
    } else if (strcmp(chosen->machine->name, "cuda") == 0) {
        emit_request request = pipeline_emit_request(job, &cuda_dialect);
        ptxas_report(out, &request);
    }
    text_printf(out, "\nstrategy that reproduces this:\n  %s\n", rewrite_steps(job->memory, &job->rewritten));
}

/* What scan_emit can print: a form that the pipeline makes, one of LLVM's, or source. */
typedef struct language {
    const char *name;
    bool needs_llvm;
    const dialect *dialect;
    void (*print)(text *out, const emit_request *request);
    const char *target; /* NULL for a processor */
} language;

static const language *language_named(const char *name)
{
    static const language languages[] = {
        {.name = "scan"},
        {.name = "fortran"},
        {.name = "ir"},
        {.name = "rewritten"},
        {.name = "loops"},
        {.name = "lanes"},
        {"llvm", .needs_llvm = true},
        {"asm", .needs_llvm = true},
        {"c", false, &c_dialect, emit_source, .target = NULL},
        {"c-header", false, &c_dialect, emit_header, .target = NULL},
        {"opencl", false, &opencl_dialect, emit_source, .target = "opencl"},
        {"opencl-header", false, &opencl_dialect, emit_header, .target = "opencl"},
        {"cuda", false, &cuda_dialect, emit_source, .target = "cuda"},
        {"cuda-header", false, &cuda_dialect, emit_header, .target = "cuda"},
    };
    suggestion nearest = {.wanted = name};
    for (int i = 0; i < COUNT_OF(languages); i++) {
        if (strcmp(name, languages[i].name) == 0)
            return &languages[i];
        suggestion_offer(&nearest, languages[i].name);
    }
    fail(SCAN_ERROR_USAGE,
         "there is no language '%s' to emit, only scan, fortran, ir, rewritten, loops, lanes, llvm, asm, and c, opencl "
         "and cuda with their headers%s",
         name, suggestion_phrase(&nearest));
}

static void inspect(arena *memory, void *context)
{
    const inspection *call = context;
    const language *wanted = call->form ? language_named(call->form) : &(language){0};
    settings chosen = settings_for(memory, call->options, call->program);
    text whole = {.memory = memory};
    if (call->form && strcmp(call->form, "scan") == 0)
        emit_scan_text(&whole, call->program);
    else if (call->form && strcmp(call->form, "fortran") == 0)
        emit_fortran(&whole, call->program, chosen.strategy, chosen.machine->math & MATH_SLEEF);
    if (whole.length) {
        *call->out = memory_string(text_string(&whole));
        return;
    }
    if (wanted->target)
        chosen.machine = target_with_math(wanted->target, chosen.machine->math & MATH_SLEEF);
    else if (chosen.machine->group_size && (wanted->needs_llvm || wanted->dialect))
        fail(SCAN_ERROR_USAGE, "'%s' is for processors, and the target '%s' is a GPU", wanted->name,
             chosen.machine->name);
    compilation job = {.memory = memory,
                       .program = call->program,
                       .settings = &chosen,
                       .layouts = chosen.layouts,
                       .wanted_form = call->form};
    pipeline_run(&job);
    if (wanted->dialect) {
        emit_request request = pipeline_emit_request(&job, wanted->dialect);
        wanted->print(&job.listing, &request);
    } else if (wanted->needs_llvm) {
        pipeline_list_code(&job, NULL);
    } else if (!call->form) {
        explain(&job.listing, &job);
    }
    *call->out = memory_string(text_string(&job.listing));
}

static scan_status run_inspection(const char *function, inspection call)
{
    if (call.out)
        *call.out = NULL;
    if (!call.program || !call.out)
        return error_set(SCAN_ERROR_USAGE, "%s needs a program and a place for the text", function);
    return arena_guard(inspect, &call);
}

scan_status scan_explain(const scan_program *program, const scan_options *options, char **out)
{
    return run_inspection(__func__, (inspection){program, options, NULL, out});
}

scan_status scan_emit(const scan_program *program, const scan_options *options, const char *language, char **out)
{
    return run_inspection(__func__, (inspection){program, options, language ? language : "", out});
}
