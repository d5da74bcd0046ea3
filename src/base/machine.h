/* What the node and the job's cgroup allow. */
#ifndef KR_BASE_MACHINE_H
#define KR_BASE_MACHINE_H

#include <mpi.h>

/* This rank's share of the cores that it may run on. Collective over the ranks of one node;
 * MPI_COMM_NULL stands for a lone process. */
double kr_machine_cores(MPI_Comm node);

/* Threads for a rank: OMP_NUM_THREADS, else that share. */
int kr_machine_threads(double cores);

/* Bytes that can still be taken on this node, within every cgroup above this process. */
double kr_machine_free_memory(void);

/* Bytes of this process in memory, now and at most so far. */
double kr_machine_resident_memory(void);
double kr_machine_peak_memory(void);

#endif
