#include "group/rounds.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WANTS_COPIES = 1, WANTS_TO_WRITE = 2 };

static _Thread_local process_step *innermost;

static process_step *step_around(const scan_group *group)
{
    process_step *step = innermost;
    while (step && step->group->family != group->family)
        step = step->outer;
    return step;
}

bool is_nested(const scan_group *group)
{
    return step_around(group) != NULL;
}

/* Each process sends every other one that one's data as it found it and as it has left it. */
static scan_status take_writes(const scan_group *group, const round_request *request, char *room)
{
    size_t bytes = group->bytes, size = (size_t)group->size;
    char *outgoing = memset(room, 0, 2 * bytes * size), *incoming = room + 2 * bytes * size, *own = group->own_data;
    for (size_t rank = 0; request->before && rank < size; rank++) {
        memcpy(outgoing + 2 * rank * bytes, request->before + rank * bytes, bytes);
        memcpy(outgoing + (2 * rank + 1) * bytes, request->copies + rank * bytes, bytes);
    }
    const char *problem = group->link.transport->all_to_all(group->link.handle, outgoing, incoming, 2 * bytes);
    for (const char *old = incoming; !problem && old < incoming + 2 * bytes * size; old += 2 * bytes)
        for (size_t i = 0; i < bytes; i++)
            if (old[i] != old[bytes + i])
                own[i] = old[bytes + i];
    return link_status(problem);
}

static scan_status serve(const scan_group *group, const round_request *request, uint32_t wanted)
{
    const group_link *link = &group->link;
    char *room = memory_try((wanted & WANTS_TO_WRITE ? 4 : 1) * group->bytes * (size_t)group->size);
    scan_status status = link_agree(
        link,
        &(ballot){.status = room ? SCAN_OK : error_set(SCAN_ERROR_MEMORY, "out of memory for a nested collective")});
    if (status == SCAN_OK && room && (wanted & WANTS_TO_WRITE))
        status = take_writes(group, request, room);
    if (status == SCAN_OK && (wanted & WANTS_COPIES))
        status = link_status(link->transport->gather(
            link->handle, group->own_data, request->wants == WANTS_COPIES ? request->copies : room, group->bytes));
    free(room);
    return status;
}

bool round_join(process_step *step, const round_request *request)
{
    ballot own = {.signature = signature_add(0, __func__, sizeof __func__), .flags = request->wants};
    step->broken = link_agree(&step->group->link, &own);
    if (step->broken == SCAN_OK && own.flags)
        step->broken = serve(step->group, request, own.flags);
    if (step->broken)
        snprintf(step->message, sizeof step->message, "%s", error_message());
    return own.flags != 0;
}

scan_status process_step_call(process_step *step, const collective *c)
{
    const scan_group *group = step->group;
    if (!is_admitted(group, c->mask, group->own))
        return SCAN_OK;
    step->outer = innermost;
    innermost = step;
    scan_status status = member_call(c, group->own, group->own_data);
    innermost = step->outer;
    return status;
}

scan_status process_step_finish(process_step *step, scan_status status)
{
    while (!step->broken && round_join(step, &(round_request){0}))
        continue;
    if (step->broken)
        return error_set(step->broken, "%s", step->message);
    return link_agree(&step->group->link, &(ballot){.status = status});
}

static scan_status ask(process_step *step, round_request request)
{
    if (!step->broken && step->group->bytes) {
        if (step->delegate)
            step->delegate(step, &request);
        else
            round_join(step, &request);
    }
    return step->broken ? error_set(step->broken, "%s", step->message) : SCAN_OK;
}

/* Where each member of `group` is among those of the step. */
static scan_status locate(const scan_group *group, const scan_group *stepping, const char *call, int64_t *places)
{
    int64_t place = 0;
    for (int64_t rank = 0; rank < group->size; rank++) {
        while (place < stepping->size && root_rank(stepping, place) != root_rank(group, rank))
            place++;
        if (place == stepping->size)
            return error_set(SCAN_ERROR_USAGE,
                             "%s is nested in the step of a selection, which its member %" PRId64 " is not in", call,
                             rank);
        places[rank] = place;
    }
    return SCAN_OK;
}

scan_status collective_run_nested(const scan_group *group, const collective *c)
{
    process_step *step = step_around(group);
    size_t total = group->bytes * (size_t)step->group->size;
    char *copies = memory_try(2 * total + 1);
    int64_t *places = memory_try(((size_t)group->size + 1) * sizeof *places);
    scan_status status = copies && places ? locate(group, step->group, c->call, places)
                                          : error_set(SCAN_ERROR_MEMORY, "out of memory in %s", c->call);
    if (status == SCAN_OK)
        status = ask(step, (round_request){.wants = WANTS_COPIES, .copies = copies});
    if (status == SCAN_OK && copies) {
        const char *before = memcpy(copies + total, copies, total);
        scan_group copied = *group;
        copied.table = copies;
        copied.roots = places;
        status = collective_run_locally(&copied, c);
        if (memcmp(before, copies, total) != 0 && ask(step, (round_request){WANTS_TO_WRITE, copies, before}))
            status = step->broken;
    }
    free(copies);
    free(places);
    return status;
}
