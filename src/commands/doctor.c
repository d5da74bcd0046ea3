/* `doctor`: what this machine and launcher give a job, and what would slow it. */
#include "base/call.h"
#include "base/comm.h"
#include "base/random.h"
#include "data/names.h"
#include "kernel/features.h"
#include "linalg/dense.h"
#include "solve/direct.h"
#include "solve/plan.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Each kind of warning is given once, for the first rank that has it. */
KR_PRINTF(3) static void warn(json_t *warnings, const char *kind, const char *format, ...) {
  char text[KR_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  json_object_set_new(warnings, kind, kr_json_text(text, strlen(text)));
}

/* As taskset lists them. */
static json_t *list_cpus(void) {
  cpu_set_t set;
  char text[8 * CPU_SETSIZE] = "";
  CPU_ZERO(&set);
  sched_getaffinity(0, sizeof set, &set);
  for (int first = 0, end, used = 0; first < CPU_SETSIZE; first = end + 1) {
    for (end = first; end < CPU_SETSIZE && CPU_ISSET(end, &set);)
      end++;
    if (end > first)
      used += snprintf(text + used, sizeof text - (size_t)used,
                       end > first + 1 ? "%s%d-%d" : "%s%d", used ? "," : "", first, end - 1);
  }
  return json_string(text);
}

static void check_launcher(const kr_context *context, json_t *warnings) {
  static const char *const variables[] = {"SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE",
                                          "PMI_SIZE"};
  for (int i = 0; i < KR_COUNT(variables); i++) {
    const char *size = getenv(variables[i]);
    if (size && strtol(size, nullptr, 10) > context->ranks)
      warn(warnings, "launcher",
           "the ranks do not see each other: %s is %s, but MPI has %d, so each would run the whole "
           "job; use the mpirun of the MPI that kernridge was built with, or srun --mpi=pmix",
           variables[i], size, context->ranks);
  }
  long online = sysconf(_SC_NPROCESSORS_ONLN),
       used = (long)context->threads * context->ranks_per_node;
  if (context->threads > context->cores.share + 1e-6)
    warn(warnings, "threads",
         "rank %d has %d thread(s) on %.3g core(s); use fewer ranks or a lower OMP_NUM_THREADS, or "
         "give it "
         "cores with mpirun --map-by slot:PE=%d or srun --cpus-per-task %d",
         context->rank, context->threads, context->cores.share, context->threads, context->threads);
  else if (context->cores.are_stacked && context->threads > 1)
    warn(
        warnings, "threads",
        "OMP_PROC_BIND puts the threads of several ranks on the same cores; unset it, or give each "
        "rank its own with mpirun --map-by slot:PE=%d or srun --cpus-per-task %d",
        context->threads, context->threads);
  else if (2 * used < online && !getenv("SLURM_JOB_ID")) /* half may be hyperthreads */
    warn(warnings, "idle",
         "the job uses %ld of a node's %ld processors; start more ranks, or use mpirun --bind-to "
         "none",
         used, online);
}

static void check_blas(const kr_context *context, double flops, json_t *warnings) {
  const char *blas = kr_blas_name(), *simd = kr_simd_name(kr_simd_level());
  bool is_openblas = strncmp(blas, "OpenBLAS", strlen("OpenBLAS")) == 0;
  if (flops * fmax(1, context->threads / context->cores.share) < kr_nominal_rates().flops / 10)
    warn(warnings, "blas",
         "the BLAS does only %.2g GFLOP/s on a thread of rank %d, like the reference one; link "
         "OpenBLAS, MKL or BLIS",
         flops / 1e9, context->rank);
  else if (is_openblas && strcmp(simd, "avx512") == 0 && !strcasestr(blas, "skylakex") &&
           !strcasestr(blas, "cooperlake") && !strcasestr(blas, "sapphire"))
    warn(warnings, "kernels",
         "OpenBLAS does not use this processor's AVX-512; unset OPENBLAS_CORETYPE, or use a newer "
         "one");
  if (is_openblas && context->threads > 1 && !strstr(blas, "USE_OPENMP"))
    warn(warnings, "openmp",
         "this OpenBLAS is not the OpenMP build, so its threads compete with ours; use that build, "
         "or one rank for each core");
}

/* Alone, so that the rate is this rank's own; but all at the same time. */
static json_t *describe_rank(kr_context *context) {
  kr_context alone = kr_context_alone(context);
  kr_rates rates = {};
  char host[HOST_NAME_MAX + 1] = "";
  alone.ranks_per_node = context->ranks_per_node;
  gethostname(host, sizeof host - 1);
  if (!kr_measure_rates(&alone, nullptr, &rates))
    kr_fail_as(context, &alone);
  json_t *warnings = json_object();
  check_launcher(context, warnings);
  check_blas(context, rates.flops, warnings);
  return json_pack(
      "{si so so si ss sf ss so}", "rank", context->rank, "host", kr_json_text(host, strlen(host)),
      "cpus", list_cpus(), "threads", context->threads, "simd", kr_simd_name(kr_simd_level()),
      "gflops", rates.flops * context->threads / 1e9, "blas", kr_blas_name(), "warnings", warnings);
}

static bool report_ranks(kr_context *context, json_t *warnings) {
  json_t *own = describe_rank(context), *all = json_array();
  double least = INFINITY, most = 0;
  for (int rank = 0; rank < context->ranks; rank++) {
    json_t *entry = rank == context->rank ? json_incref(own) : nullptr;
    bool ok = kr_broadcast_json(context, &entry, rank);
    json_object_update_missing(warnings, json_object_get(entry, "warnings"));
    json_object_del(entry, "warnings");
    least = fmin(least, json_number_value(json_object_get(entry, "gflops")));
    most = fmax(most, json_number_value(json_object_get(entry, "gflops")));
    json_array_append_new(all, entry);
    if (!ok)
      break;
  }
  if (most > 2 * least)
    warn(warnings, "uneven",
         "the ranks run at %.3g to %.3g GFLOP/s, and all will wait for the slowest", least, most);
  kr_report(context, "by_rank", all);
  json_decref(own);
  return context->status == KR_OK;
}

/* Through the tiles and ScaLAPACK on the whole grid; the solver checks its own residual. */
static bool check_solve(kr_context *context) {
  enum { WIDTH = 8, BLOCK = 32 };
  kr_grid grid = kr_grid_make(context->ranks, context->rank, 0, BLOCK);
  int64_t rows = BLOCK * kr_max(16, grid.rows.ranks);
  kr_sharded records = {};
  kr_operator *op = nullptr;
  kr_outcome outcome;
  double *vectors = kr_allocate(context, 3 * rows, sizeof *vectors);
  for (int64_t i = 0; vectors && i < 2 * rows; i++)
    vectors[i] = kr_uniform(0, (uint64_t)i);
  for (int64_t i = kr_share_start(rows, context->rank, context->ranks);
       i < kr_share_start(rows, context->rank + 1, context->ranks); i++) {
    double *record = kr_ragged_append(context, &records.local, WIDTH);
    for (int j = 0; record && j < WIDTH; j++)
      record[j] = kr_uniform(1, (uint64_t)(i * WIDTH + j));
  }
  if (kr_sharded_join(context, &records))
    op = kr_features_operator(context, (kr_kernel){&kr_functions[0], 1},
                              (kr_feature_maps){.count = 1}, &records);
  kr_system system = {op, kr_value_rows(&records), vectors, vectors + rows, 1, 0, nullptr};
  context->quiet++;
  if (op && kr_solve_direct(context, &system, kr_triangle_plan(rows, grid, false, false),
                            vectors + 2 * rows, &outcome))
    kr_report(context, "solve_residual", json_real(outcome.residual));
  context->quiet--;
  kr_free(op);
  kr_free(vectors);
  kr_sharded_release(&records);
  return context->status == KR_OK;
}

static bool check_network(kr_context *context, json_t *warnings) {
  kr_rates rates = {};
  if (context->nodes == 1 || !kr_measure_rates(context, nullptr, &rates))
    return context->status == KR_OK;
  kr_report(context, "network_megabytes_a_second", json_real(rates.network / 1e6));
  if (rates.network < 1e9)
    warn(warnings, "network",
         "only %s a second go between nodes; is MPI using TCP in place of the fast network?",
         kr_format_bytes(rates.network).text);
  return true;
}

static bool check_writing(kr_context *context, const char *folder) {
  char path[PATH_MAX];
  double rate;
  snprintf(path, sizeof path, "%s/.kernridge-doctor-%lx.h5", folder,
           (long)kr_largest(context, (int64_t)(1e9 * kr_now())));
  if (!kr_measure_write_rate(context, path, &rate))
    return false;
  kr_report(context, "write_megabytes_a_second", json_real(rate / 1e6));
  return true;
}

kr_status kr_check_machine(kr_context *context, const char *folder) {
  if (!kr_begin(context, nullptr))
    return context->status;
  kr_blas_use_threads(context);
  char mpi[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(mpi, &length);
  kr_report_all(context,
                json_pack("{ss so so si si}", "version", KR_VERSION, "mpi",
                          kr_json_text(mpi, strcspn(mpi, ",\n")), "hdf5", kr_hdf5_version(),
                          "nodes", context->nodes, "ranks", context->ranks));
  json_t *warnings = json_object(), *list = json_array(), *warning;
  const char *kind;
  if (report_ranks(context, warnings) && check_solve(context) && check_network(context, warnings))
    check_writing(context, folder);
  json_object_foreach(warnings, kind, warning) {
    json_array_append_new(list, json_pack("{ss sO}", "kind", kind, "warning", warning));
  }
  kr_report(context, "warnings", list);
  json_decref(warnings);
  return context->status;
}
