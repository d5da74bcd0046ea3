/* A folder from which a job goes on. Each part is a file of its own that appears whole or not at
 * all, and is valid by itself; so a part that no longer changes is written once.
 *
 * Every function accepts NULL for the checkpoint, and then does nothing. */
#pragma once

#include "data/data.h"
#include "io/store.h"

typedef struct kr_checkpoint kr_checkpoint;

/* In the order of saving. Those from the strategy on belong to one system of equations. */
typedef enum {
  KR_SAVED_JOB,
  KR_SAVED_TRIALS,
  KR_SAVED_SETTINGS,
  KR_SAVED_STRATEGY,
  KR_SAVED_LOW_RANK,
  KR_SAVED_MATRIX,
  KR_SAVED_ITERATION,
  KR_SAVED_SOLUTION,
  KR_SAVED_PARTS
} kr_saved_part;

typedef struct {
  json_t *state;
  /* Collective, or NULL: writes the arrays, of about this many bytes over all ranks. */
  bool (*write)(kr_context *context, kr_store *store, const void *user);
  const void *user;
  double bytes;
} kr_offer;

/* Collective. NULL unless the options name a folder. Fails if that holds another job's work, or a
 * job is running in it. Close it also after a failure. */
bool kr_checkpoint_open(kr_context *context, const char *command, const kr_data *data,
                        const kr_options *options, kr_checkpoint **checkpoint);
void kr_checkpoint_close(kr_checkpoint *checkpoint);

/* Names the system of equations. Parts that were saved for another count as absent. */
void kr_checkpoint_set_system(kr_checkpoint *checkpoint, uint64_t fingerprint);

/* Says what the next save is to write for a part, and takes the reference to its state. What it
 * points to must last until it is withdrawn. */
void kr_checkpoint_offer(kr_checkpoint *checkpoint, kr_saved_part part, kr_offer offer);
void kr_checkpoint_withdraw(kr_checkpoint *checkpoint, kr_saved_part part);

/* Collective, as is the rest. Between steps of the work: saves if that is due, and fails as
 * KR_STOPPED if the job is to end. A time limit waits for a step that has `advanced`, lest a job
 * that is always queued again never get further. */
bool kr_checkpoint_step(kr_context *context, kr_checkpoint *checkpoint, bool advanced);
bool kr_checkpoint_save(kr_context *context, kr_checkpoint *checkpoint);
bool kr_checkpoint_stop(kr_context *context, kr_checkpoint *checkpoint);

/* A part's state, or NULL if it is absent and after a failure. Unless `store` is NULL it gets the
 * open file, to be closed in any case. */
json_t *kr_checkpoint_find(kr_context *context, kr_checkpoint *checkpoint, kr_saved_part part,
                           kr_store **store);
void kr_checkpoint_remove(const kr_context *context, kr_checkpoint *checkpoint, kr_saved_part part);

/* Not collective. When the time limit ends, on kr_now's clock; infinite if there is none. */
double kr_checkpoint_deadline(const kr_checkpoint *checkpoint);
json_t *kr_checkpoint_summary(const kr_checkpoint *checkpoint);

/* Bytes a second of a durable parallel write to `path`, which is read back and removed. */
bool kr_measure_write_rate(kr_context *context, const char *path, double *rate);

static inline int64_t kr_state_integer(const json_t *state, const char *key) {
  return json_integer_value(json_object_get(state, key));
}
