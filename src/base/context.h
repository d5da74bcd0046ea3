/* The context, and how failure travels.
 *
 * An internal function returns false after recording why in the context. The first failure sticks
 * until the next public call. A collective function returns the same answer on every rank: after
 * local steps that can fail, it calls kr_agree before it communicates or returns. */
#pragma once

#include "base/machine.h"
#include "kernridge.h"

#include <jansson.h>
#include <mpi.h>
#include <stdatomic.h>
#include <sys/types.h>

enum { KR_MESSAGE_SIZE = 1024 };

/* The caller's way to cancel a call: see kr_context_poll. */
typedef struct {
  kr_poller cancels;
  void *user;
  double due; /* the time of the next question */
  bool is_cancelled;
} kr_poll;

struct kr_context {
  pid_t process; /* that made it */
  bool has_mpi;
  MPI_Comm comm; /* valid if has_mpi */
  int rank, ranks;
  int nodes, ranks_per_node; /* on the fullest node */
  int threads;               /* of this rank */
  kr_cores cores;
  kr_status status;
  char message[KR_MESSAGE_SIZE];
  json_t *report;
  char *report_text;
  kr_listener listener;
  void *listener_data;
  int quiet;               /* while above zero, the listener hears nothing */
  kr_poll *poll, own_poll; /* a context within a call points to the caller's */
  atomic_bool interrupted;
  const char *stop_file; /* or NULL; it interrupts the call by being there */
  /* For work that is simply dropped: NULL, or the context whose interruption ends it, as does the
   * deadline. */
  const kr_context *watched;
  double deadline;
};

#define KR_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* A silent context for this rank alone, for small problems that each rank solves by itself. It owns
 * nothing, and takes no report. */
kr_context kr_context_alone(const kr_context *context);

/* Records a failure on this rank, unless one is recorded. Returns false. */
bool kr_fail(kr_context *context, kr_status status, const char *format, ...) KR_PRINTF(3);

/* The same with the failure of another context, such as that of a team. */
bool kr_fail_as(kr_context *context, const kr_context *other);

/* For a trial whose failure is an answer: takes over only one that is no fault of the data or the
 * settings, such as a lack of memory. False if it has. */
bool kr_pass_on_trouble(kr_context *context, const kr_context *trial);

/* Whether the call is asked to save and stop. One rank of many should look for the stop file. */
bool kr_is_interrupted(const kr_context *context, bool looks_for_file);

/* Forgets an agreed failure that the caller has a remedy for. */
void kr_recover(kr_context *context);

/* Adds to the report, and takes the reference. */
void kr_report(kr_context *context, const char *key, json_t *value);
void kr_report_all(kr_context *context, json_t *object);

/* A note tells what is done. A warning tells of a doubt that the user should check. */
void kr_note(const kr_context *context, const char *format, ...) KR_PRINTF(2);
void kr_warn(const kr_context *context, const char *format, ...) KR_PRINTF(2);
void kr_progress(const kr_context *context, const char *phase, double fraction);

/* Seconds on a steady clock. */
double kr_now(void);
