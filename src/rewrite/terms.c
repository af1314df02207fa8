#include "rewrite/terms.h"

#include "ir/clone.h"

typedef struct replacing {
    ir_cloner cloner;
    term_replacer *replace;
    void *context;
    bool any;
} replacing;

static bool replace_node(ir_cloner *c, ir_node *node)
{
    replacing *r = (replacing *)c;
    if (node->kind != IR_OP)
        return false;
    ir_clone_plainly(c, node);
    ir_node *term = ir_image(c, node), *other = term->kind == IR_OP ? r->replace(c->to, node, term, r->context) : NULL;
    if (other && other != term) {
        ir_set_image(c, node, other);
        r->any = true;
    }
    return true;
}

bool replace_terms(rewriter *rw, term_replacer *replace, void *context)
{
    replacing r = {.replace = replace, .context = context};
    ir_clone_begin(&r.cloner, rw->memory, rw->now->graph, false);
    r.cloner.hook = replace_node;
    ir_graph *graph = ir_clone_finish(&r.cloner);
    if (r.any)
        rewriter_replace(rw, graph);
    else
        ir_graph_free(graph);
    return r.any;
}
