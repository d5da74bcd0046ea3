#include "command.h"
#include "launcher.h"

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static invocation the_call;
static volatile sig_atomic_t interrupted, has_context;

static void interrupt(int) {
  interrupted = 1;
  if (has_context)
    kr_context_interrupt(the_call.context);
}

static bool has_word(int argc, const char **argv, const char *start) {
  for (int i = 1; i < argc; i++)
    if (strncmp(argv[i], start, strlen(start)) == 0)
      return true;
  return false;
}

static int run_in_context(int argc, const char **argv, bool has_mpi, invocation *call) {
  has_context = !(has_mpi ? kr_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), &call->context)
                          : kr_context_create(&call->context));
  if (!has_context) {
    fputs("kernridge: out of memory\n", stderr);
    return EXIT_FAILURE;
  }
  if (interrupted)
    kr_context_interrupt(call->context);
  int status = run_command(argc, argv, call);
  has_context = 0;
  kr_context_destroy(&call->context);
  return status;
}

int main(int argc, const char **argv) {
  invocation *call = &the_call;
  call->started = now();
  if (has_word(argc, argv, "--checkpoint")) /* from the start, since the signal would kill */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART},
              nullptr);
  signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is then an error like a full disk */
  /* With these, popt takes all that follows the first file for more files. */
  unsetenv("POSIXLY_CORRECT");
  unsetenv("POSIX_ME_HARDER");
  const char *word = argc > 1 ? argv[1] : "-";
  launch started = start_ranks((launch_needs){
      .only_prints = *word == '-' || has_word(argc, argv, "--help"),
      .needs_mpi = has_word(argc, argv, "--storage"), /* full storage is a promise of pdpotrf */
      /* The one reports a wrong launcher, and in the other each process works alone. */
      .may_be_apart = strcmp(word, "doctor") == 0 || strcmp(word, "serve") == 0});
  call->speaks = started.rank == 0;
  int status =
      started.has_failed ? EXIT_FAILURE : run_in_context(argc, argv, started.has_mpi, call);
  if (started.has_mpi)
    MPI_Finalize();
  return status;
}
