/* The transport on MPI, which is all of libscanjit-mpi. */
#include <limits.h>
#include <scanjit/mpi.h>
#include <scanjit/transport.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_MESSAGE = 1 << 30, FIRST_REQUESTS = 16 };

typedef struct mpi_link {
    MPI_Comm communicator;
    MPI_Op in_order;
    MPI_Request *sends;
    int send_count, capacity;
} mpi_link;

/* MPI passes no context to an operator, and calls it on the thread that is in the collective. */
static _Thread_local struct {
    scan_merger *merge;
    void *context;
    size_t bytes;
} combining;

static const char *problem_of(int code)
{
    static _Thread_local char message[MPI_MAX_ERROR_STRING];
    int length;
    if (code == MPI_SUCCESS)
        return NULL;
    return MPI_Error_string(code, message, &length) == MPI_SUCCESS ? message : "MPI has failed";
}

static void combine_in_order(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (size_t at = 0; at < (size_t)*count * combining.bytes; at += combining.bytes)
        combining.merge((char *)left + at, (char *)right + at, combining.context);
}

static bool has_ended(void)
{
    int ended = 0;
    MPI_Finalized(&ended);
    return ended;
}

static const char *const ended_message = "MPI has been finalised";

static void close_link(void *handle)
{
    mpi_link *link = handle;
    if (!has_ended()) {
        if (link->in_order != MPI_OP_NULL)
            MPI_Op_free(&link->in_order);
        MPI_Comm_free(&link->communicator);
    }
    free(link->sends);
    free(link);
}

/* Takes over the communicator, and fails on all of its ranks or on none. */
static const char *adopt(MPI_Comm communicator, void **out)
{
    mpi_link *link = malloc(sizeof *link);
    MPI_Request *sends = malloc(FIRST_REQUESTS * sizeof(MPI_Request));
    MPI_Op in_order = MPI_OP_NULL;
    MPI_Comm_set_errhandler(communicator, MPI_ERRORS_RETURN);
    int ready = link && sends && MPI_Op_create(combine_in_order, 0, &in_order) == MPI_SUCCESS;
    const char *problem = problem_of(MPI_Allreduce(MPI_IN_PLACE, &ready, 1, MPI_INT, MPI_MIN, communicator));
    if (!problem && ready && link) {
        *link = (mpi_link){communicator, in_order, sends, 0, FIRST_REQUESTS};
        *out = link;
        return NULL;
    }
    if (in_order != MPI_OP_NULL)
        MPI_Op_free(&in_order);
    MPI_Comm_free(&communicator);
    free(sends);
    free(link);
    return problem ? problem : "a rank is out of memory";
}

static const char *open_link(const void *argument, void **out, int *rank, int *size)
{
    MPI_Comm given = *(const MPI_Comm *)argument, own;
    int started = 0, joins_two = 0;
    MPI_Initialized(&started);
    if (!started)
        return "MPI has not been started; the application calls MPI_Init";
    if (has_ended())
        return ended_message;
    if (given == MPI_COMM_NULL)
        return "the communicator is MPI_COMM_NULL";
    MPI_Comm_test_inter(given, &joins_two);
    if (joins_two)
        return "the communicator is an intercommunicator";
    MPI_Comm_rank(given, rank);
    MPI_Comm_size(given, size);
    const char *problem = problem_of(MPI_Comm_dup(given, &own));
    return problem ? problem : adopt(own, out);
}

static const char *select_ranks(void *handle, bool chosen, void **selection)
{
    MPI_Comm own;
    *selection = NULL;
    const char *problem =
        problem_of(MPI_Comm_split(((mpi_link *)handle)->communicator, chosen ? 0 : MPI_UNDEFINED, 0, &own));
    return problem || !chosen ? problem : adopt(own, selection);
}

/* Every call on a group begins with a collective, so this is also where one after MPI's end is caught. */
static const char *check_collective(size_t bytes)
{
    return has_ended() ? ended_message : bytes > INT_MAX ? "MPI cannot take a value of 2 GiB or more" : NULL;
}

static const char *gather(void *handle, const void *own, void *all, size_t bytes)
{
    const char *problem = check_collective(bytes);
    return problem ? problem
                   : problem_of(MPI_Allgather(own, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE,
                                              ((mpi_link *)handle)->communicator));
}

static const char *all_to_all(void *handle, const void *from, void *to, size_t bytes)
{
    const char *problem = check_collective(bytes);
    return problem ? problem
                   : problem_of(MPI_Alltoall(from, (int)bytes, MPI_BYTE, to, (int)bytes, MPI_BYTE,
                                             ((mpi_link *)handle)->communicator));
}

static const char *combine(void *handle, scan_ranks ranks, const void *own, void *result, size_t bytes,
                           scan_merger *merge, void *context)
{
    const mpi_link *link = handle;
    MPI_Datatype value;
    const char *problem = check_collective(bytes);
    if (problem || (problem = problem_of(MPI_Type_contiguous((int)bytes, MPI_BYTE, &value))))
        return problem;
    combining.merge = merge;
    combining.context = context;
    combining.bytes = bytes;
    int code = MPI_Type_commit(&value);
    if (code == MPI_SUCCESS)
        code =
            (ranks == SCAN_RANKS_ALL         ? MPI_Allreduce
             : ranks == SCAN_RANKS_INCLUSIVE ? MPI_Scan
                                             : MPI_Exscan)(own, result, 1, value, link->in_order, link->communicator);
    MPI_Type_free(&value);
    return problem_of(code);
}

static const char *flush(void *handle)
{
    mpi_link *link = handle;
    int count = link->send_count;
    link->send_count = 0;
    return count ? problem_of(MPI_Waitall(count, link->sends, MPI_STATUSES_IGNORE)) : NULL;
}

static int piece_of(size_t bytes)
{
    return bytes < LONGEST_MESSAGE ? (int)bytes : LONGEST_MESSAGE;
}

static const char *start_send(void *handle, int to, const void *data, size_t bytes)
{
    mpi_link *link = handle;
    const char *problem = NULL;
    for (size_t at = 0; !problem && at < bytes; at += LONGEST_MESSAGE) {
        if (link->send_count == link->capacity) {
            MPI_Request *more = realloc(link->sends, 2 * (size_t)link->capacity * sizeof(MPI_Request));
            if (!more)
                return "out of memory for a message";
            link->sends = more;
            link->capacity *= 2;
        }
        problem = problem_of(MPI_Isend((const char *)data + at, piece_of(bytes - at), MPI_BYTE, to, 0,
                                       link->communicator, &link->sends[link->send_count]));
        link->send_count += !problem;
    }
    return problem;
}

static const char *receive(void *handle, int from, void *data, size_t bytes)
{
    const char *problem = NULL;
    for (size_t at = 0; !problem && at < bytes; at += LONGEST_MESSAGE)
        problem = problem_of(MPI_Recv((char *)data + at, piece_of(bytes - at), MPI_BYTE, from, 0,
                                      ((mpi_link *)handle)->communicator, MPI_STATUS_IGNORE));
    return problem;
}

scan_status scan_group_from_mpi(MPI_Comm communicator, void *data, size_t bytes, scan_group **out)
{
    static const scan_transport transport = {sizeof transport, open_link, select_ranks, close_link, gather,
                                             all_to_all,       combine,   start_send,   receive,    flush};
    return scan_group_connect(&transport, &communicator, data, bytes, out);
}

static scan_status connect_from_fortran(int communicator, scan_group **out)
{
    return scan_group_from_mpi(MPI_Comm_f2c(communicator), NULL, 0, out);
}

scan_fortran_ranks scan_fortran_communicator(int communicator)
{
    return (scan_fortran_ranks){connect_from_fortran, communicator};
}
