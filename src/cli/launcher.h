/* How this process was started: alone, or as one of a launcher's ranks. */
#pragma once

typedef struct {
  bool only_prints;  /* a text, such as the version */
  bool needs_mpi;    /* even alone */
  bool may_be_apart; /* it does no harm if the processes do not see each other */
} launch_needs;

typedef struct {
  bool has_mpi;    /* started, and to be finalised */
  bool has_failed; /* the cause has been printed */
  int rank;
} launch;

/* Starts MPI where there are other ranks; a lone process does without, as that takes longer than a
 * small job. Fails where the processes of one launch would each run the whole job. */
launch start_ranks(launch_needs needs);

/* Collective, if MPI has been started. */
bool holds_on_all_ranks(bool condition);
