#include "ir/clone.h"
#include "rewrite/rules/rules.h"

typedef struct projecting {
    rewriter *rw;
    const bool *live;
    bool any;
} projecting;

static void mark(ir_node *node, void *context)
{
    if (node->kind == IR_LOOP && node->loop->kind != LOOP_MAP && !node->loop->projected)
        rewriter_edit(((projecting *)context)->rw, node)->projected = true;
}

static void note_unread(ir_node *node, void *context)
{
    projecting *p = context;
    for (int i = 0; node->kind == IR_LOOP && i < node->result_count; i++)
        p->any = p->any || !p->live[node->results[i]->id];
}

static void unmark(ir_node *node, void *context)
{
    (void)context;
    if (node->kind == IR_LOOP)
        node->loop->projected = false;
}

bool project_within(rewriter *rw, ir_node *loop)
{
    projecting p = {.rw = rw};
    const ir_region *region = loop ? ir_body(loop) : rw->now->graph->body;
    checkpoint before = rewriter_checkpoint(rw);
    if (loop)
        mark(loop, &p);
    ir_visit(region, mark, &p);
    arena *memory = arena_new(rw->memory);
    p.live = ir_liveness(memory, rw->now->graph);
    ir_visit(rw->now->graph->body, note_unread, &p);
    arena_free(memory);
    if (p.any) {
        rewriter_replace(rw, rw->now->graph);
        ir_visit(rw->now->graph->body, unmark, NULL);
    }
    return rewriter_release(rw, before, p.any);
}

static bool project(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    return project_within(rw, site_at(rw, *where).loop) || decline(rw, "every yield and state in it is read");
}

const rule project_rule = {"project", "", "project", "Drop the yields and state that nothing reads", .apply = project};
