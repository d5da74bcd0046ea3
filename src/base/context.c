#include "base/context.h"

#include "base/comm.h"
#include "base/machine.h"
#include "base/options.h"
#include "base/process.h"

#include <omp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

constexpr double SECONDS_BETWEEN_POLLS = 0.05;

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

kr_context kr_context_alone(const kr_context *context) {
  return (kr_context){.ranks = 1,
                      .nodes = 1,
                      .ranks_per_node = 1,
                      .threads = context->threads,
                      .poll = context->poll};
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

bool kr_pass_on_trouble(kr_context *context, const kr_context *trial) {
  return trial->status <= KR_ERROR_INPUT || trial->status == KR_ERROR_NUMERIC ||
         kr_fail_as(context, trial);
}

bool kr_check_in(kr_context *context) {
  kr_poll *poll = context->poll;
  if (kr_is_short_of_memory())
    kr_fail(context, KR_ERROR_MEMORY, "out of memory on rank %d; use more nodes or fewer samples",
            context->rank);
  /* The caller's function may wait for a thread that waits for the lock. */
  if (poll && poll->cancels && !poll->is_cancelled && !kr_holds_lock() && kr_now() >= poll->due) {
    poll->is_cancelled = poll->cancels(poll->user);
    poll->due = kr_now() + SECONDS_BETWEEN_POLLS;
  }
  if (poll && poll->is_cancelled)
    kr_fail(context, KR_CANCELLED, "cancelled");
  return context->status == KR_OK;
}

bool kr_share_failure(kr_context *context) {
  int64_t first = -kr_largest(context, context->status ? -context->rank : -context->ranks);
  if (first == context->ranks)
    return true;
  kr_broadcast(context, &context->status, sizeof context->status, (int)first);
  kr_broadcast(context, context->message, sizeof context->message, (int)first);
  return false;
}

bool kr_agree(kr_context *context) {
  kr_check_in(context);
  return kr_share_failure(context);
}

void kr_context_poll(kr_context *context, kr_poller cancels, void *user) {
  *context->poll =
      (kr_poll){.cancels = cancels, .user = user, .due = kr_now() + SECONDS_BETWEEN_POLLS};
}

void kr_context_interrupt(kr_context *context) {
  context->interrupted = true;
}

bool kr_is_interrupted(const kr_context *context, bool looks_for_file) {
  return context->interrupted ||
         (looks_for_file && context->stop_file && access(context->stop_file, F_OK) == 0);
}

bool kr_keep_going(kr_context *context) {
  const kr_context *watched = context->watched;
  bool ends =
      watched && (kr_is_interrupted(watched, context->rank == 0) || kr_now() > context->deadline);
  return !watched || !kr_largest(context, ends) || kr_fail(context, KR_STOPPED, "stopped");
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

int64_t kr_context_peak_memory(const kr_context *context) {
  return kr_total(context, (int64_t)kr_machine_peak_memory());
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

static void tell(const kr_context *context, double level, const char *format, va_list arguments) {
  char text[KR_MESSAGE_SIZE];
  vsnprintf(text, sizeof text, format, arguments);
  kr_progress(context, text, level);
}

void kr_note(const kr_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  tell(context, KR_NOTE, format, arguments);
  va_end(arguments);
}

void kr_warn(const kr_context *context, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  tell(context, KR_WARNING, format, arguments);
  va_end(arguments);
}

double kr_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
