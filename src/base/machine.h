/* What the node and the job's cgroup allow. */
#pragma once

#include <mpi.h>

typedef struct {
  double share;     /* this rank's, of the processors that it may run on */
  int threads;      /* OMP_NUM_THREADS, else that share */
  bool are_stacked; /* OMP_PROC_BIND puts other ranks' threads on the same processors */
} kr_cores;

/* Collective over the ranks of one node; MPI_COMM_NULL stands for a lone process. Stacked threads
 * are set free to run on all of the rank's processors. */
kr_cores kr_machine_cores(MPI_Comm node);

/* Bytes that this process can still map under ulimit -v and -d. Infinite without such a limit. */
double kr_machine_address_room(void);

/* Bytes that can still be taken on this node, within every cgroup above this process. */
double kr_machine_free_memory(void);

/* Bytes of this process in memory, now and at most so far. */
double kr_machine_resident_memory(void);
double kr_machine_peak_memory(void);
