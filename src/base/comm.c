#include "base/comm.h"

#include "base/memory.h"
#include "base/process.h"

#include <stdlib.h>
#include <string.h>

/* Elements in one MPI call: well inside an int, and small enough for MPI's own buffers. */
enum { PIECE = 1 << 22 };

static void reduce(const kr_context *context, double *values, int64_t count, MPI_Op operation) {
  for (int64_t done = 0; context->ranks > 1 && done < count; done += PIECE)
    MPI_Allreduce(MPI_IN_PLACE, values + done, (int)kr_min(PIECE, count - done), MPI_DOUBLE,
                  operation, context->comm);
}

void kr_sum(const kr_context *context, double *values, int64_t count) {
  reduce(context, values, count, MPI_SUM);
}

void kr_maximize(const kr_context *context, double *values, int64_t count) {
  reduce(context, values, count, MPI_MAX);
}

static int64_t reduce_integer(const kr_context *context, int64_t value, MPI_Op operation) {
  if (context->ranks > 1)
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT64_T, operation, context->comm);
  return value;
}

uint64_t kr_xor(const kr_context *context, uint64_t bits) {
  return (uint64_t)reduce_integer(context, (int64_t)bits, MPI_BXOR);
}

int64_t kr_total(const kr_context *context, int64_t value) {
  return reduce_integer(context, value, MPI_SUM);
}

int64_t kr_largest(const kr_context *context, int64_t value) {
  return reduce_integer(context, value, MPI_MAX);
}

void kr_broadcast(const kr_context *context, void *bytes, size_t size, int root) {
  for (size_t done = 0; context->ranks > 1 && done < size; done += PIECE)
    MPI_Bcast((char *)bytes + done, (int)kr_min(PIECE, (int64_t)(size - done)), MPI_BYTE, root,
              context->comm);
}

void kr_starts(const kr_context *context, int64_t count, int64_t *starts) {
  starts[0] = 0;
  starts[1] = count;
  if (context->ranks > 1)
    MPI_Allgather(&count, 1, MPI_INT64_T, starts + 1, 1, MPI_INT64_T, context->comm);
  for (int rank = 1; rank < context->ranks; rank++)
    starts[rank + 1] += starts[rank];
}

void kr_exchange_counts(const kr_context *context, const int64_t *sent, int64_t *received) {
  if (context->ranks > 1)
    MPI_Alltoall(sent, 1, MPI_INT64_T, received, 1, MPI_INT64_T, context->comm);
  else
    received[0] = sent[0];
}

bool kr_exchange(kr_context *context, const void *sent, const int64_t *sent_counts, void *received,
                 const int64_t *received_counts) {
  int64_t pieces = 0;
  for (int rank = 0; rank < context->ranks; rank++)
    pieces += kr_divide_up(sent_counts[rank], PIECE) + kr_divide_up(received_counts[rank], PIECE);
  MPI_Request *requests = kr_allocate(context, pieces, sizeof(MPI_Request));
  bool ok = kr_agree(context);
  const uint64_t *from = sent;
  uint64_t *to = received;
  int pending = 0;
  for (int rank = 0; ok && rank < context->ranks; rank++) {
    if (rank == context->rank) {
      memcpy(to, from, (size_t)sent_counts[rank] * sizeof *to);
    } else {
      for (int64_t done = 0; done < received_counts[rank]; done += PIECE)
        MPI_Irecv(to + done, (int)kr_min(PIECE, received_counts[rank] - done), MPI_UINT64_T, rank,
                  0, context->comm, &requests[pending++]);
      for (int64_t done = 0; done < sent_counts[rank]; done += PIECE)
        MPI_Isend(from + done, (int)kr_min(PIECE, sent_counts[rank] - done), MPI_UINT64_T, rank, 0,
                  context->comm, &requests[pending++]);
    }
    from += sent_counts[rank];
    to += received_counts[rank];
  }
  if (pending)
    MPI_Waitall(pending, requests, MPI_STATUSES_IGNORE);
  kr_free(requests);
  return ok;
}

bool kr_broadcast_json(kr_context *context, json_t **value, int root) {
  if (context->ranks == 1)
    return kr_agree(context);
  char *dump = context->rank == root ? json_dumps(*value, JSON_ENCODE_ANY) : nullptr;
  int64_t size = kr_largest(context, dump ? (int64_t)strlen(dump) + 1 : 0);
  char *text = kr_allocate(context, size, 1);
  if (kr_agree(context)) {
    if (dump)
      memcpy(text, dump, (size_t)size);
    kr_broadcast(context, text, (size_t)size, root);
    if (context->rank != root)
      *value = size ? json_loads(text, JSON_DECODE_ANY, nullptr) : nullptr;
    if (!*value)
      kr_fail(context, KR_ERROR_MEMORY, "out of memory while sharing a description between ranks");
  }
  free(dump);
  kr_free(text);
  return kr_agree(context);
}

constexpr double SECONDS_BETWEEN_POLLS = 0.05;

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

bool kr_keep_going(kr_context *context) {
  const kr_context *watched = context->watched;
  bool ends =
      watched && (kr_is_interrupted(watched, context->rank == 0) || kr_now() > context->deadline);
  return !watched || !kr_largest(context, ends) || kr_fail(context, KR_STOPPED, "stopped");
}

void kr_context_poll(kr_context *context, kr_poller cancels, void *user) {
  *context->poll =
      (kr_poll){.cancels = cancels, .user = user, .due = kr_now() + SECONDS_BETWEEN_POLLS};
}
