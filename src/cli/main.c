#include "command.h"

#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const command *const commands[] = {&train_command,
                                          &predict_command,
                                          &test_command,
                                          &plan_command,
                                          &cv_command,
                                          &scan_command,
                                          &curve_command,
                                          &ablate_command,
                                          &explain_command,
                                          &select_command,
                                          &neighbors_command,
                                          &represent_command,
                                          &matrix_command,
                                          &info_command,
                                          &serve_command,
                                          &doctor_command,
                                          NULL};

static invocation the_call;
static volatile sig_atomic_t interrupted, has_context;

static void interrupt(int signal_number) {
  (void)signal_number;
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

/* Starting MPI takes longer than a small job, so a lone process does without. */
static bool needs_mpi(int argc, const char **argv) {
  static const char *const launchers[] = {"PMIX_RANK",
                                          "PMI_RANK",
                                          "OMPI_COMM_WORLD_RANK",
                                          "PMI_FD",
                                          "SLURM_STEP_ID",
                                          "MV2_COMM_WORLD_RANK",
                                          "PALS_RANKID",
                                          "ALPS_APP_PE",
                                          "MPIRUN_RANK",
                                          "KERNRIDGE_MPI",
                                          NULL};
  for (const char *const *variable = launchers; *variable; variable++)
    if (getenv(*variable))
      return true;
  /* Full storage is a promise of pdpotrf. */
  return has_word(argc, argv, "--storage");
}

/* Never against the user's own settings. */
static void tune_open_mpi(void) {
  /* In 4.1 this unused component overruns a buffer on long paths. */
  setenv("OMPI_MCA_sharedfp", "^lockedfile", 0);
  /* On one node, looking for a network is a fifth of a second wasted. */
  const char *all = getenv("OMPI_COMM_WORLD_SIZE"), *here = getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (all && here && strcmp(all, here) == 0)
    setenv("OMPI_MCA_mtl", "^ofi,psm,psm2", 0);
}

static void list_commands(FILE *stream) {
  fputs(
      "Exact kernel ridge regression, with or without mpirun.\n\n"
      "Usage: kernridge COMMAND ... (COMMAND --help lists its options), or kernridge --version\n\n",
      stream);
  for (const command *const *entry = commands; *entry; entry++)
    fprintf(stream, "  %-10s %s\n", (*entry)->name, (*entry)->summary);
}

static int without_command(const char *word, bool speaks) {
  bool help = strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
  bool version = strcmp(word, "--version") == 0;
  if (speaks && version)
    puts("kernridge " KR_VERSION);
  else if (speaks && (help || !*word))
    list_commands(help ? stdout : stderr);
  else if (speaks)
    fprintf(stderr, "kernridge: unknown command '%s'; kernridge --help lists them\n", word);
  return help || version ? EXIT_SUCCESS : EXIT_WRONG_CALL;
}

static int run(int argc, const char **argv, invocation *call) {
  const char *word = argc > 1 ? argv[1] : "";
  const command *const *entry = commands;
  while (*entry && strcmp((*entry)->name, word) != 0)
    entry++;
  if (!*entry)
    return without_command(word, call->speaks);
  int exit_status = parse_arguments(*entry, argc - 1, argv + 1, call);
  if (exit_status >= 0)
    return exit_status;
  kr_context_listen(call->context, show_progress, NULL);
  call->name = word;
  kr_status status = check_outputs(call);
  if (!status)
    status = (*entry)->run(call);
  /* A plan that does not fit is still worth reading, and so is a diagnosis. */
  bool has_results = !status || (*entry == &plan_command && status == KR_ERROR_MEMORY) ||
                     *entry == &doctor_command;
  if (call->speaks && has_results && !(own_option(call, "sbatch") && !own_option(call, "output")))
    print_results(call);
  if (call->speaks && status)
    fprintf(stderr, "kernridge: %s\n",
            *call->problem ? call->problem : kr_context_message(call->context));
  return !status                       ? EXIT_SUCCESS
         : status == KR_STOPPED        ? EXIT_STOPPED
         : status == KR_ERROR_ARGUMENT ? EXIT_WRONG_CALL
                                       : EXIT_FAILURE;
}

int main(int argc, const char **argv) {
  invocation *call = &the_call;
  call->started = now();
  if (has_word(argc, argv, "--checkpoint")) /* from the start, since the signal would kill */
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = interrupt, .sa_flags = SA_RESTART}, NULL);
  signal(SIGXFSZ, SIG_IGN); /* a limit on the size of files is then an error like a full disk */
  bool parallel = needs_mpi(argc, argv);
  int rank = 0, threading;
  if (parallel) {
    tune_open_mpi();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  }
  call->speaks = rank == 0;
  call->results = json_object();
  call->texts = json_array();
  call->own = json_object();
  call->given = json_array();
  has_context = !(parallel ? kr_context_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), &call->context)
                           : kr_context_create(&call->context));
  if (has_context && interrupted)
    kr_context_interrupt(call->context);
  int status = has_context ? run(argc, argv, call) : EXIT_FAILURE;
  if (!has_context)
    fputs("kernridge: out of memory\n", stderr);
  if (fflush(stdout) != 0) {
    perror("kernridge: standard output");
    status = EXIT_FAILURE;
  }
  json_decref(call->results);
  json_decref(call->texts);
  json_decref(call->own);
  json_decref(call->given);
  free(call->operands);
  has_context = 0;
  kr_context_destroy(&call->context);
  if (parallel)
    MPI_Finalize();
  return status;
}
