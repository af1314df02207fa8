#include "ir/clone.h"
#include "rewrite/rules/rules.h"

static void mark(ir_node *node, void *context)
{
    if (node->kind == IR_LOOP && node->loop->kind != LOOP_MAP && !node->loop->marks.projected)
        rewriter_edit(context, node)->marks.projected = true;
}

static void unmark(ir_node *node, void *context)
{
    (void)context;
    if (node->kind == IR_LOOP)
        node->loop->marks.projected = false;
}

bool project_within(rewriter *rw, ir_node *loop)
{
    const ir_region *region = loop ? ir_body(loop) : rw->now->graph->body;
    checkpoint before = rewriter_checkpoint(rw);
    if (loop)
        mark(loop, rw);
    ir_visit(region, mark, rw);
    bool any = ir_has_unread_results(rw->now->graph);
    if (any) {
        rewriter_replace(rw, rw->now->graph);
        ir_visit(rw->now->graph->body, unmark, NULL);
    }
    return rewriter_release(rw, before, any);
}

static bool project(rewriter *rw, position *where, const strategy *call)
{
    (void)call;
    return project_within(rw, site_at(rw, *where).loop) || decline(rw, "every yield and state in it is read");
}

const rule project_rule = {"project", "", "project", "Drop the yields and state that nothing reads", .apply = project};
