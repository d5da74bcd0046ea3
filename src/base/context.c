#include "base/context.h"

#include "base/comm.h"
#include "base/machine.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

kr_status kr_context_create(kr_context **context) {
  *context = malloc(sizeof **context);
  if (!*context)
    return KR_ERROR_MEMORY;
  **context = (kr_context){.ranks = 1, .nodes = 1, .ranks_per_node = 1};
  (*context)->cores = kr_machine_cores(MPI_COMM_NULL);
  (*context)->threads = kr_machine_threads((*context)->cores);
  return KR_OK;
}

kr_status kr_context_create_mpi(int communicator, kr_context **context) {
  int started = 0;
  *context = NULL;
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
  self->threads = kr_machine_threads(self->cores);
  MPI_Comm_free(&node);
  self->nodes = (int)kr_total(self, node_rank == 0);
  self->ranks_per_node = (int)kr_largest(self, node_size);
  return KR_OK;
}

void kr_context_destroy(kr_context **context) {
  if (!*context)
    return;
  if ((*context)->has_mpi) {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (!finalized)
      MPI_Comm_free(&(*context)->comm);
  }
  json_decref((*context)->report);
  free((*context)->report_text);
  free(*context);
  *context = NULL;
}

kr_context kr_context_alone(const kr_context *context) {
  return (kr_context){.ranks = 1, .nodes = 1, .ranks_per_node = 1, .threads = context->threads};
}

const kr_options *kr_begin(kr_context *context, const kr_options *options) {
  static const kr_options defaults;
  kr_recover(context);
  json_decref(context->report);
  context->report = json_object();
  omp_set_num_threads(context->threads); /* an OpenMP BLAS follows this too */
  return options ? options : &defaults;
}

bool kr_fail(kr_context *context, kr_status status, const char *format, ...) {
  if (context->status == KR_OK) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context->message, sizeof context->message, format, arguments);
    va_end(arguments);
    context->status = status;
  }
  return false;
}

bool kr_fail_as(kr_context *context, const kr_context *other) {
  return kr_fail(context, other->status, "%s", other->message);
}

bool kr_agree(kr_context *context) {
  int64_t first = -kr_largest(context, context->status ? -context->rank : -context->ranks);
  if (first == context->ranks)
    return true;
  kr_broadcast(context, &context->status, sizeof context->status, (int)first);
  kr_broadcast(context, context->message, sizeof context->message, (int)first);
  return false;
}

void kr_context_interrupt(kr_context *context) {
  context->interrupted = true;
}

bool kr_keep_going(kr_context *context) {
  return !context->watched ||
         !kr_largest(context, context->watched->interrupted || kr_now() > context->deadline) ||
         kr_fail(context, KR_STOPPED, "stopped");
}

void kr_recover(kr_context *context) {
  context->status = KR_OK;
  context->message[0] = '\0';
}

const char *kr_context_message(const kr_context *context) {
  return context->message;
}

void kr_report(kr_context *context, const char *key, json_t *value) {
  json_object_set_new(context->report, key, value);
}

void kr_report_all(kr_context *context, json_t *object) {
  json_object_update_new(context->report, object);
}

const char *kr_context_report(kr_context *context) {
  free(context->report_text);
  context->report_text = json_dumps(context->report, 0);
  return context->report_text ? context->report_text : "{}";
}

void kr_context_listen(kr_context *context, kr_listener listener, void *user) {
  context->listener = listener;
  context->listener_data = user;
}

void kr_progress(const kr_context *context, const char *phase, double fraction) {
  if (context->listener && !context->quiet && context->rank == 0)
    context->listener(context->listener_data, phase, fraction);
}

void kr_note(const kr_context *context, const char *format, ...) {
  char text[KR_MESSAGE_SIZE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  kr_progress(context, text, -1);
}

double kr_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
