/* Making and freeing groups and selections. */
#include "group/group.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

static _Atomic uint64_t families;

/* Room for the ranks of a selection follows the group in one block. */
static scan_status allocate(const scan_group *model, int64_t ranks, scan_group **out)
{
    *out = (uint64_t)ranks < SIZE_MAX / 16 ? memory_try(sizeof **out + (size_t)ranks * sizeof(int64_t)) : NULL;
    if (!*out)
        return error_set(SCAN_ERROR_MEMORY, "out of memory for a group");
    **out = *model;
    return SCAN_OK;
}

scan_status scan_group_new(int64_t members, void *data, size_t bytes, scan_group **out)
{
    if (out)
        *out = NULL;
    if (!out || (!data && bytes && members))
        return error_set(SCAN_ERROR_USAGE, "scan_group_new needs the members' data and a place for the group");
    if (members < 0 || (bytes && (uint64_t)members > PTRDIFF_MAX / bytes))
        return error_set(SCAN_ERROR_USAGE, "a group cannot have %" PRId64 " members of %zu bytes", members, bytes);
    return allocate(&(scan_group){.size = members, .table = data, .bytes = bytes, .own = -1, .family = ++families}, 0,
                    out);
}

static bool is_complete(const scan_transport *t)
{
    return t && t->struct_bytes >= sizeof *t && t->open && t->select && t->close && t->gather && t->all_to_all &&
           t->combine && t->send && t->receive && t->flush;
}

scan_status scan_group_connect(const scan_transport *transport, const void *argument, void *data, size_t bytes,
                               scan_group **out)
{
    if (out)
        *out = NULL;
    if (!is_complete(transport))
        return error_set(SCAN_ERROR_USAGE, "scan_group_connect needs a transport with all of its functions");
    group_link link = {.transport = transport};
    const char *problem = transport->open(argument, &link.handle, &link.rank, &link.size);
    if (problem)
        return error_set(SCAN_ERROR_USAGE, "cannot make a group: %s", problem);
    scan_group *made = NULL, model = {.size = link.size,
                                      .bytes = bytes,
                                      .own = link.rank,
                                      .own_data = data,
                                      .link = link,
                                      .family = ++families};
    scan_status status = !out || (!data && bytes)
                             ? error_set(SCAN_ERROR_USAGE, "a group needs this member's data and a place for the group")
                             : allocate(&model, 0, &made);
    status = link_agree(
        &link, &(ballot){.status = status, .signature = bytes, .unlike = "the members' data must all have one size"});
    if (status == SCAN_OK && out) {
        *out = made;
        return SCAN_OK;
    }
    transport->close(link.handle);
    free(made);
    return status;
}

void scan_group_free(scan_group *group)
{
    if (group && group->link.handle)
        group->link.transport->close(group->link.handle);
    free(group);
}

int64_t scan_group_size(const scan_group *group)
{
    return group ? group->size : 0;
}

int64_t scan_group_rank(const scan_group *group)
{
    return group ? group->own : -1;
}

scan_status check_mask(const char *call, const scan_mask *mask)
{
    return mask && !mask->admits ? error_set(SCAN_ERROR_USAGE, "the mask given to %s has no function", call) : SCAN_OK;
}

/* `ranks` comes back with whether each member is admitted. */
static scan_status poll_processes(const scan_group *group, const scan_mask *mask, int64_t *ranks, void **handle)
{
    const group_link *link = &group->link;
    int64_t chosen = is_admitted(group, mask, group->own);
    scan_status status = link_status(link->transport->gather(link->handle, &chosen, ranks, sizeof chosen));
    return status ? status : link_status(link->transport->select(link->handle, chosen, handle));
}

static scan_status fill_selection(const scan_group *group, const scan_mask *mask, scan_group *selection)
{
    int64_t *ranks = (int64_t *)(selection + 1);
    selection->roots = ranks;
    selection->size = 0;
    selection->own = -1;
    selection->link.handle = NULL;
    scan_status status = group->link.handle ? poll_processes(group, mask, ranks, &selection->link.handle) : SCAN_OK;
    for (int64_t rank = 0; status == SCAN_OK && rank < group->size; rank++) {
        if (group->link.transport ? !group->link.handle || !ranks[rank] : !is_admitted(group, mask, rank))
            continue;
        if (rank == group->own)
            selection->own = selection->size;
        ranks[selection->size++] = root_rank(group, rank);
    }
    if (selection->link.handle) {
        selection->link.rank = (int)selection->own;
        selection->link.size = (int)selection->size;
    }
    return status;
}

scan_status scan_group_select(scan_group *group, const scan_mask *mask, scan_group **out)
{
    if (out)
        *out = NULL;
    if (!group)
        return error_set(SCAN_ERROR_USAGE, "scan_group_select needs a group");
    if (is_nested(group))
        return error_set(SCAN_ERROR_USAGE, "a selection of processes must be made outside a step; a mask works inside");
    scan_group *made = NULL;
    scan_status status =
        out ? check_mask(__func__, mask) : error_set(SCAN_ERROR_USAGE, "scan_group_select needs a place for the group");
    if (status == SCAN_OK)
        status = allocate(group, group->size, &made);
    if (group->link.handle)
        status = link_agree(&group->link,
                            &(ballot){.status = status, .signature = signature_add(0, __func__, sizeof __func__)});
    if (status == SCAN_OK && made && out && (status = fill_selection(group, mask, made)) == SCAN_OK) {
        *out = made;
        return SCAN_OK;
    }
    free(made);
    return status;
}
