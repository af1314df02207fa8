/* The start and end of the group examples: ranks if they are compiled with -DWITH_MPI, and otherwise threads. */
#ifndef GROUP_START_H
#define GROUP_START_H

#include <stdio.h>

enum { MOST_MEMBERS = 16 };

#ifdef WITH_MPI
#include <scanjit/mpi.h>

static inline scan_status start_group(void *data, size_t bytes, scan_group **group)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    scan_status status = scan_group_from_mpi(MPI_COMM_WORLD, data, bytes, group);
    return scan_group_size(*group) > MOST_MEMBERS ? scan_member_fail(SCAN_ERROR_USAGE, "too many ranks") : status;
}
#else
#include <scanjit/group.h>

static inline scan_status start_group(void *data, size_t bytes, scan_group **group)
{
    return scan_group_new(MOST_MEMBERS, data, bytes, group);
}
#endif

/* Gives the program's exit status. */
static inline int end_group(scan_group *group, scan_status status)
{
    if (scan_group_rank(group) <= 0)
        puts(status == SCAN_OK ? "The nested and the native collective agree." : scan_last_error());
    scan_group_free(group);
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return status != SCAN_OK;
}

#endif
