/* What the node and the job's cgroup allow. */
#ifndef KR_BASE_MACHINE_H
#define KR_BASE_MACHINE_H

#include <mpi.h>

/* Threads for this rank: OMP_NUM_THREADS, else its share of the cores that it may run on.
 * Collective over the ranks of one node; MPI_COMM_NULL stands for a lone process. */
int kr_machine_threads(MPI_Comm node);

/* Bytes that can still be taken on this node, within every cgroup above this process. */
double kr_machine_free_memory(void);

/* Bytes of this process in memory, now and at most so far. */
double kr_machine_resident_memory(void);
double kr_machine_peak_memory(void);

#endif
