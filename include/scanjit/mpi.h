/* Groups of MPI ranks, from libscanjit-mpi (pkg-config scanjit-mpi). <scanjit/group.h> has everything else. */
#ifndef SCANJIT_MPI_H
#define SCANJIT_MPI_H

#include <mpi.h>
#include <scanjit/group.h>

SCAN_BEGIN_DECLARATIONS

/* A group with a member for each rank of an intracommunicator, all of which must call this. `data` is this member's,
 * stays the caller's, and has the same `bytes` on every rank.
 *
 * The application starts MPI before this, and ends it after scan_group_free. The group has a duplicate of the
 * communicator, so its messages never meet the application's. MPI is called only on the thread that calls the library,
 * so MPI_THREAD_FUNNELED is enough. A failure of MPI itself is SCAN_ERROR_IO, on the ranks that MPI tells of it. */
SCAN_API scan_status scan_group_from_mpi(MPI_Comm communicator, void *data, size_t bytes, scan_group **out);

/* For the Fortran module, which reaches MPI only through this, so that a model without MPI need not link it. */
typedef struct scan_fortran_ranks {
    scan_status (*connect)(int communicator, scan_group **out);
    int communicator; /* Fortran's handle */
} scan_fortran_ranks;

SCAN_API scan_fortran_ranks scan_fortran_communicator(int communicator);

SCAN_END_DECLARATIONS

#endif
