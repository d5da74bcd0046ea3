#include "launcher.h"

#include <fnmatch.h>
#include <link.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The variables that launchers give a process. mpirun within a step of SLURM sets both kinds, so
 * the innermost comes first. */
static const struct {
  const char *rank, *size;
} launchers[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                 {"PMI_RANK", "PMI_SIZE"},
                 {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"},
                 {"MPIRUN_RANK", "MPIRUN_NPROCS"},
                 {"PALS_RANKID", "PALS_LOCAL_SIZE"},
                 {"ALPS_APP_PE", "PMI_SIZE"},
                 {"PMI_ID", "PMI_SIZE"},
                 {"FLUX_TASK_RANK", "FLUX_JOB_SIZE"},
                 {"JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE"},
                 {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                 {"PMIX_RANK", "PMI_SIZE"}};

typedef struct {
  const char *variable; /* that gives the rank; NULL without a launcher */
  long rank;
  long least_size; /* not every launcher tells the whole */
} placement;

static long number_in(const char *variable) {
  const char *text = getenv(variable);
  return text ? strtol(text, nullptr, 10) : 0;
}

/* A batch script is no step, and a shell from `srun --pty` or `salloc` is one whose other tasks run
 * nothing of ours. */
static bool is_slurm_task(void) {
  enum : long { FIRST_SPECIAL_STEP = 0xfffffff0 };
  return getenv("SLURM_STEP_ID") && number_in("SLURM_STEP_ID") >= 0 &&
         number_in("SLURM_STEP_ID") < FIRST_SPECIAL_STEP &&
         number_in("SLURM_STEP_NUM_TASKS") != 1 && !getenv("SLURM_PTY_PORT");
}

static placement find_placement(void) {
  for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
    const char *variable = launchers[i].rank;
    long rank = number_in(variable), size = number_in(launchers[i].size);
    if (!getenv(variable) || (strcmp(variable, "SLURM_PROCID") == 0 && !getenv("SLURM_STEP_ID")))
      continue;
    /* srun passes its step on to a shell through these too. */
    bool is_of_srun =
        getenv("SLURM_STEP_ID") && (strcmp(variable, "SLURM_PROCID") == 0 ||
                                    (strcmp(variable, "PMI_RANK") == 0 && getenv("PMI_JOBID")));
    if (is_of_srun && !is_slurm_task())
      break;
    return (placement){variable, rank, size > rank ? size : rank + 1};
  }
  return (placement){.least_size = 1};
}

/* So that MPI starts with this process alone, and does not call on a launcher. */
static void hide_launcher(void) {
  static const char *const prefixes[] = {"SLURM_",           "PMI_",         "PMIX_",
                                         "OMPI_COMM_WORLD_", "OMPI_MCA_ess", "OMPI_MCA_orte_",
                                         "OMPI_MCA_pmix",    "PALS_",        "FLUX_"};
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    for (char **entry = environ; *entry;) {
      char name[256];
      snprintf(name, sizeof name, "%.*s", (int)strcspn(*entry, "="), *entry);
      if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0 && getenv(name) &&
          unsetenv(name) == 0)
        entry = environ;
      else
        entry++;
    }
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

static int collect_mpi_library(struct dl_phdr_info *library, size_t, void *user) {
  const char **found = user, *name = basename(library->dlpi_name);
  if (fnmatch("libmpi.so.*", name, 0) == 0 || fnmatch("libmpich.so.*", name, 0) == 0)
    found[found[0] != nullptr] = library->dlpi_name;
  return 0;
}

/* Open MPI's own words for this fill a page, on every task. */
static bool lacks_process_manager(placement place) {
#ifdef OPEN_MPI
  return place.variable && strcmp(place.variable, "SLURM_PROCID") == 0 && !getenv("PMIX_RANK") &&
         !getenv("PMI_FD");
#else
  return false;
#endif
}

static launch refuse_apart(placement place, launch started) {
  fprintf(
      stderr,
      "kernridge: the launcher started %ld or more processes (%s is %ld here), but they cannot "
      "reach each other through MPI, so each would run the whole job. Use the mpirun of the MPI "
      "that kernridge was built with, or srun --mpi=pmix; for separate jobs, set KERNRIDGE_MPI=0\n",
      place.least_size, place.variable, place.rank);
  started.has_failed = true;
  return started;
}

launch start_ranks(launch_needs needs) {
  const char *wish = getenv("KERNRIDGE_MPI"), *libraries[2] = {};
  bool is_declined = wish && strcmp(wish, "0") == 0, is_forced = wish && !is_declined;
  placement place = is_declined ? (placement){.least_size = 1} : find_placement();
  if (needs.only_prints)
    return (launch){.rank = (int)place.rank};
  if (!place.variable && !is_forced && !needs.needs_mpi)
    return (launch){};
  if (!is_forced && lacks_process_manager(place))
    return needs.may_be_apart ? (launch){} : refuse_apart(place, (launch){});
  dl_iterate_phdr(collect_mpi_library, (void *)libraries);
  if (libraries[1]) {
    if (place.rank == 0)
      fprintf(
          stderr,
          "kernridge: two MPIs are loaded, %s and %s, so a ScaLAPACK or HDF5 of the other one is "
          "on LD_LIBRARY_PATH; load the modules that kernridge was built with\n",
          libraries[0], libraries[1]);
    return (launch){.has_failed = true};
  }
  if (!place.variable && (!is_forced || getenv("SLURM_STEP_ID")))
    hide_launcher();
  tune_open_mpi();
  launch started = {.has_mpi = true};
  int threading, size;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
  MPI_Comm_rank(MPI_COMM_WORLD, &started.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size == 1 && place.least_size > 1 && !needs.may_be_apart ? refuse_apart(place, started)
                                                                  : started;
}

bool holds_on_all_ranks(bool condition) {
  int has_mpi, holds = condition;
  MPI_Initialized(&has_mpi);
  if (has_mpi)
    MPI_Allreduce(MPI_IN_PLACE, &holds, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return holds && condition;
}
