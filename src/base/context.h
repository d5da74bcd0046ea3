/* The context, and how failure travels.
 *
 * An internal function returns false after recording why in the context. The first failure sticks
 * until the next public call. A collective function returns the same answer on every rank: after
 * local steps that can fail, it calls kr_agree before it communicates or returns. */
#ifndef KR_BASE_CONTEXT_H
#define KR_BASE_CONTEXT_H

#include "kernridge.h"

#include <jansson.h>
#include <mpi.h>
#include <stdatomic.h>

enum { KR_MESSAGE_SIZE = 1024 };

struct kr_context {
  bool has_mpi;
  MPI_Comm comm; /* valid if has_mpi */
  int rank, ranks;
  int nodes, ranks_per_node; /* on the fullest node */
  int threads;               /* of this rank */
  double cores;              /* its share of those that it may run on */
  kr_status status;
  char message[KR_MESSAGE_SIZE];
  json_t *report;
  char *report_text;
  kr_listener listener;
  void *listener_data;
  int quiet; /* while above zero, the listener hears nothing */
  atomic_bool interrupted;
  /* For work that is simply dropped: NULL, or the context whose interruption ends it, as does the
   * deadline. */
  const kr_context *watched;
  double deadline;
};

#define KR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Starts a public call: forgets the last failure and report. Returns the options or the defaults.
 */
const kr_options *kr_begin(kr_context *context, const kr_options *options);

/* A silent context for this rank alone, for small problems that each rank solves by itself. It owns
 * nothing, and takes no report. */
kr_context kr_context_alone(const kr_context *context);

/* Records a failure on this rank, unless one is recorded. Returns false. */
bool kr_fail(kr_context *context, kr_status status, const char *format, ...) KR_PRINTF(3);

/* The same with the failure of another context, such as that of a team. */
bool kr_fail_as(kr_context *context, const kr_context *other);

/* Collective. True if no rank has failed; else every rank takes the lowest failing rank's message.
 */
bool kr_agree(kr_context *context);

/* Collective. Fails as KR_STOPPED if the context watches another and should end. */
bool kr_keep_going(kr_context *context);

/* Forgets an agreed failure that the caller has a remedy for. */
void kr_recover(kr_context *context);

/* Adds to the report, and takes the reference. */
void kr_report(kr_context *context, const char *key, json_t *value);
void kr_report_all(kr_context *context, json_t *object);

void kr_note(const kr_context *context, const char *format, ...) KR_PRINTF(2);
void kr_progress(const kr_context *context, const char *phase, double fraction);

/* Seconds on a steady clock. */
double kr_now(void);

#endif
