/* The messages of a call: halos, and the states of sweeps. */
#include "base/floats.h"
#include "distribute/member.h"

static void note_problem(member *m, const char *problem)
{
    if (problem) {
        m->verdict = link_status(problem);
        m->is_void = true;
    }
}

static void send_buffer(member *m, int to, const char *buffer, size_t bytes)
{
    if (!m->verdict)
        note_problem(m, m->link->transport->send(m->link->handle, to, buffer, bytes));
}

static void receive_buffer(member *m, int from, char *buffer, size_t bytes)
{
    if (!m->verdict)
        note_problem(m, m->link->transport->receive(m->link->handle, from, buffer, bytes));
    m->is_void = m->is_void || buffer[0];
}

void finish_sending(member *m)
{
    if (!m->verdict)
        note_problem(m, m->link->transport->flush(m->link->handle));
}

typedef enum motion { MEASURE, PACK, UNPACK } motion;

/* Returns the place in the message after the part. */
static char *move_part(const member *m, motion how, const block *part, char *at)
{
    block packed = block_packed(at, part->dtype, &part->box, message_order(m));
    if (how != MEASURE)
        block_copy(how == PACK ? &packed : part, how == PACK ? part : &packed);
    return at + block_bytes(&packed);
}

static block source_of(const member *m, const transfer *part)
{
    return block_part(&m->blocks[part->field->number], &part->source);
}

void send_halos(member *m, const bound_piece *bound)
{
    vec_each (each, bound->sends) {
        each->buffer[0] = (char)m->is_void;
        char *at = each->buffer + MESSAGE_HEADER_BYTES;
        vec_each (part, each->transfers) {
            block source = source_of(m, part);
            at = move_part(m, PACK, &source, at);
        }
        send_buffer(m, each->peer, each->buffer, each->bytes);
    }
    vec_each (part, bound->local.transfers) {
        block source = source_of(m, part);
        block_copy(&part->destination, &source);
    }
}

void receive_halos(member *m, const bound_piece *bound)
{
    vec_each (each, bound->receives) {
        receive_buffer(m, each->peer, each->buffer, each->bytes);
        char *at = each->buffer + MESSAGE_HEADER_BYTES;
        vec_each (part, each->transfers)
            at = move_part(m, UNPACK, &part->destination, at);
    }
}

/* `ends` is NULL for all batches. Returns the bytes of the message. */
static size_t move_states(const member *m, motion how, const phase *sweep, const int64_t *ends, char *buffer)
{
    char *at = buffer + MESSAGE_HEADER_BYTES;
    if (how == PACK)
        buffer[0] = (char)m->is_void;
    vec_each (state, sweep->states) {
        const block *held = &m->blocks[(*state)->number];
        box batch = held->box;
        if (ends && sweep->batch)
            box_clip(&batch, sweep->first_batch_axis + m->pieces[sweep->piece->number].batch_dim, ends[0], ends[1]);
        block part = block_part(held, &batch);
        at = move_part(m, how, &part, at);
    }
    return (size_t)(at - buffer);
}

static int rank_of_part(const member *m, int split, int part)
{
    return m->link->rank + (part - member_part(m, split)) * grid_stride(&m->plan->grid, split);
}

void receive_states(member *m, const phase *sweep, int from, const int64_t *ends)
{
    char *buffer = m->pieces[sweep->piece->number].incoming;
    receive_buffer(m, rank_of_part(m, sweep->split, from), buffer, move_states(m, MEASURE, sweep, ends, buffer));
    move_states(m, UNPACK, sweep, ends, buffer);
}

char *send_states(member *m, const phase *sweep, int to, const int64_t *ends, char *buffer)
{
    size_t bytes = move_states(m, PACK, sweep, ends, buffer);
    send_buffer(m, rank_of_part(m, sweep->split, to), buffer, bytes);
    return buffer + bytes;
}

/* Down a binomial tree. */
void share_states(member *m, const phase *sweep, bool from_last)
{
    int parts = m->plan->grid.parts[sweep->split], own = member_part(m, sweep->split), sign = from_last ? -1 : 1;
    int distance = from_last ? parts - 1 - own : own, step = 1;
    char *buffer = m->pieces[sweep->piece->number].incoming;
    while (step < parts && !(distance & step))
        step *= 2;
    if (distance)
        receive_states(m, sweep, own - sign * step, NULL);
    size_t bytes = move_states(m, distance ? MEASURE : PACK, sweep, NULL, buffer);
    while ((step /= 2) > 0)
        if (distance + step < parts)
            send_buffer(m, rank_of_part(m, sweep->split, own + sign * step), buffer, bytes);
    finish_sending(m);
}

/* Up a binomial tree, in which each part takes the run that follows its own. */
void combine_states(member *m, const phase *reduction)
{
    const bound_piece *bound = &m->pieces[reduction->piece->number];
    int parts = m->plan->grid.parts[reduction->split], own = member_part(m, reduction->split), step = 1;
    const block *states = &m->blocks[reduction->states.at[0]->number];
    scan_reduction how = {
        .dtype = states->dtype, .count = (size_t)box_count(&states->box), .op = (scan_op)reduction->op};
    size_t bytes = move_states(m, PACK, reduction, NULL, bound->outgoing);
    for (; step < parts && !(own & step); step *= 2) {
        if (own + step >= parts)
            continue;
        receive_buffer(m, rank_of_part(m, reduction->split, own + step), bound->incoming, bytes);
        float_environment callers = floats_enter();
        reduction_apply(&how, bound->outgoing + MESSAGE_HEADER_BYTES, bound->incoming + MESSAGE_HEADER_BYTES);
        floats_leave(callers);
    }
    bound->outgoing[0] = (char)m->is_void;
    if (own)
        send_buffer(m, rank_of_part(m, reduction->split, own - step), bound->outgoing, bytes);
    else
        move_states(m, UNPACK, reduction, NULL, bound->outgoing);
}
