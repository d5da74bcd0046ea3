#include "base/call.h"

#include "base/comm.h"
#include "base/options.h"
#include "base/process.h"

#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

kr_status kr_context_create(kr_context **context) {
  *context = malloc(sizeof **context);
  if (!*context)
    return KR_ERROR_MEMORY;
  **context = (kr_context){.ranks = 1, .nodes = 1, .ranks_per_node = 1};
  (*context)->cores = kr_machine_cores(MPI_COMM_NULL);
  (*context)->threads = (*context)->cores.threads;
  (*context)->poll = &(*context)->own_poll;
  (*context)->process = getpid();
  return KR_OK;
}

kr_status kr_context_create_mpi(int communicator, kr_context **context) {
  int started = 0;
  *context = nullptr;
  MPI_Initialized(&started);
  if (!started)
    return KR_ERROR_ARGUMENT;
  MPI_Comm given = MPI_Comm_f2c(communicator);
  int failed = kr_context_create(context) != KR_OK;
  MPI_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, given);
  kr_context *self = *context;
  if (failed || !self) {
    kr_context_destroy(context);
    return KR_ERROR_MEMORY;
  }
  self->has_mpi = true;
  MPI_Comm_dup(given, &self->comm);
  MPI_Comm_rank(self->comm, &self->rank);
  MPI_Comm_size(self->comm, &self->ranks);

  MPI_Comm node;
  int node_rank, node_size;
  MPI_Comm_split_type(self->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  MPI_Comm_rank(node, &node_rank);
  MPI_Comm_size(node, &node_size);
  self->cores = kr_machine_cores(node);
  self->threads = self->cores.threads;
  MPI_Comm_free(&node);
  self->nodes = (int)kr_total(self, node_rank == 0);
  self->ranks_per_node = (int)kr_largest(self, node_size);
  return KR_OK;
}

void kr_context_destroy(kr_context **context) {
  if (!*context)
    return;
  if ((*context)->has_mpi && (*context)->process == getpid()) {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (!finalized)
      MPI_Comm_free(&(*context)->comm);
  }
  json_decref((*context)->report);
  free((*context)->report_text);
  free(*context);
  *context = nullptr;
}

bool kr_begin(kr_context *context, const kr_options **options) {
  static const kr_options defaults;
  kr_recover(context);
  if (context->has_mpi && context->process != getpid())
    return kr_fail(
        context, KR_ERROR_ARGUMENT,
        "MPI does not survive fork; in the child, load the model without a communicator");
  context->poll->is_cancelled = false;
  omp_set_num_threads(context->threads); /* an OpenMP BLAS follows this too */
  kr_reserve_memory(context);
  json_decref(context->report);
  context->report = json_object();
  if (options)
    kr_check_options(context, *options = *options ? *options : &defaults);
  return kr_agree(context);
}

int64_t kr_context_peak_memory(const kr_context *context) {
  return kr_total(context, (int64_t)kr_machine_peak_memory());
}

kr_status kr_context_set_threads(kr_context *context, int threads) {
  enum { MOST_THREADS = 10000 };
  kr_recover(context);
  if (threads < 0 || threads > MOST_THREADS)
    kr_fail(context, KR_ERROR_ARGUMENT,
            "a rank takes from 1 to %d threads, or 0 for the default; not %d", MOST_THREADS,
            threads);
  if (kr_share_failure(context))
    context->threads = threads ? threads : context->cores.threads;
  return context->status;
}
