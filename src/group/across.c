/* Reductions, scans, gathers and all-to-alls across processes, on the transport's own collectives. Each takes its
 * memory first and then agrees to go on, so no process is left waiting for one that has given up. */
#include "base/memory.h"
#include "group/group.h"
#include "ir/ops.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* A member that the mask leaves out still sends a packet, so an operator needs no identity. */
typedef struct packet {
    bool present;
    alignas(max_align_t) char value[];
} packet;

typedef struct crossing {
    const group_link *link;
    const collective *c;
    char *data;
    size_t packet_bytes;
    packet *own;
    char *running, *received;
} crossing;

static const packet *packet_of(const crossing *x, int rank)
{
    return (const packet *)(x->received + (size_t)rank * x->packet_bytes);
}

static void combine_packets(const void *from, void *into, void *context)
{
    const crossing *x = context;
    const packet *left = from;
    packet *right = into;
    if (!left->present)
        return;
    memcpy(x->running, left->value, x->c->bytes);
    if (right->present)
        reduction_apply(x->c->how, x->running, right->value);
    memcpy(right->value, x->running, x->c->bytes);
    right->present = true;
}

/* Floats round, so the transport may not regroup them. */
static bool needs_every_value(const collective *c)
{
    return !c->how || dtype_is_float(c->how->dtype);
}

static scan_status accumulate(crossing *x)
{
    const collective *c = x->c;
    const group_link *link = x->link;
    scan_ranks ranks = c->kind == COLLECTIVE_REDUCE      ? SCAN_RANKS_ALL
                       : c->kind == COLLECTIVE_INCLUSIVE ? SCAN_RANKS_INCLUSIVE
                                                         : SCAN_RANKS_EXCLUSIVE;
    int count = ranks == SCAN_RANKS_ALL ? link->size : link->rank + (ranks == SCAN_RANKS_INCLUSIVE);
    const char *problem;
    if (needs_every_value(c)) {
        problem = link->transport->gather(link->handle, x->own, x->received, x->packet_bytes);
    } else {
        problem =
            link->transport->combine(link->handle, ranks, x->own, x->received, x->packet_bytes, combine_packets, x);
        count = count > 0;
    }
    if (problem || (ranks != SCAN_RANKS_ALL && !x->own->present))
        return link_status(problem);
    memcpy(x->running, ranks == SCAN_RANKS_ALL ? c->result : c->initial, c->bytes);
    for (int rank = 0; rank < count; rank++)
        if (packet_of(x, rank)->present)
            reduction_apply(c->how, x->running, packet_of(x, rank)->value);
    memcpy(ranks == SCAN_RANKS_ALL ? c->result : x->data + c->to, x->running, c->bytes);
    return SCAN_OK;
}

static scan_status exchange(const crossing *x)
{
    const collective *c = x->c;
    const group_link *link = x->link;
    char *outgoing = x->received + (size_t)link->size * x->packet_bytes;
    bool is_gather = c->kind == COLLECTIVE_GATHER;
    for (size_t rank = 0; !is_gather && rank < (size_t)link->size; rank++) {
        packet *each = memcpy(outgoing + rank * x->packet_bytes, x->own, x->packet_bytes);
        memcpy(each->value, x->data + c->from + rank * c->bytes, c->bytes);
    }
    const char *problem = is_gather ? link->transport->gather(link->handle, x->own, x->received, x->packet_bytes)
                                    : link->transport->all_to_all(link->handle, outgoing, x->received, x->packet_bytes);
    char *slots = is_gather ? c->result : x->data + c->to;
    for (int rank = 0; !problem && (is_gather || x->own->present) && rank < link->size; rank++)
        if (packet_of(x, rank)->present)
            memcpy(slots + (size_t)rank * c->bytes, packet_of(x, rank)->value, c->bytes);
    return link_status(problem);
}

static uint64_t signature_of(const collective *c)
{
    uint64_t facts[] = {c->kind, c->bytes, c->how ? c->how->dtype : 0, c->how && !c->how->combine ? c->how->op + 1 : 0};
    return signature_add(0, facts, sizeof facts);
}

scan_status collective_run_across(const scan_group *group, const collective *c, scan_status status)
{
    crossing x = {.link = &group->link, .c = c, .data = group->own_data};
    x.packet_bytes = (2 * sizeof(packet) + c->bytes - 1) / sizeof(packet) * sizeof(packet);
    size_t received = !needs_every_value(c) ? 1 : (size_t)group->size * (c->kind == COLLECTIVE_ALL_TO_ALL ? 2 : 1);
    char *memory = status ? NULL : memory_try((2 + received) * x.packet_bytes);
    if (!memory && status == SCAN_OK)
        status = error_set(SCAN_ERROR_MEMORY, "out of memory in %s", c->call);
    status = link_agree(x.link, &(ballot){.status = status, .signature = signature_of(c)});
    if (status == SCAN_OK && memory && c->bytes) {
        x.own = memset(memory, 0, x.packet_bytes);
        x.running = memory + x.packet_bytes;
        x.received = x.running + x.packet_bytes;
        x.own->present = is_admitted(group, c->mask, group->own);
        memcpy(x.own->value, x.data + c->from, c->bytes);
        status = c->how ? accumulate(&x) : exchange(&x);
    }
    free(memory);
    return status;
}
