/* Records of doubles, of any length: on one rank (ragged), and divided among the ranks (sharded).
 */
#pragma once

#include "base/comm.h"

/* Starts as `{}`. Record i is values[offsets[i]] up to values[offsets[i + 1]]. */
typedef struct {
  int64_t count;
  int64_t *offsets;
  double *values;
} kr_ragged;

/* Adds a record, for the caller to fill. Moves the earlier ones. NULL after a local failure. */
double *kr_ragged_append(kr_context *context, kr_ragged *ragged, int64_t length);
/* Replaces the contents by `count` records of these lengths, to be filled. Local. */
bool kr_ragged_shape(kr_context *context, kr_ragged *ragged, int64_t count, const int64_t *lengths);
void kr_ragged_release(kr_ragged *ragged);

static inline double *kr_record(const kr_ragged *ragged, int64_t index) {
  return ragged->values + ragged->offsets[index];
}

static inline int64_t kr_record_length(const kr_ragged *ragged, int64_t index) {
  return ragged->offsets[index + 1] - ragged->offsets[index];
}

/* Starts as `{}`. Rank r holds the records starts[r] up to starts[r + 1]. */
typedef struct {
  int64_t total, first;
  int64_t *starts;
  kr_ragged local;
} kr_sharded;

/* Where a rank's share of `total` items begins, when all get about as many. */
static inline int64_t kr_share_start(int64_t total, int rank, int ranks) {
  return total / ranks * rank + total % ranks * rank / ranks;
}

/* Collective. Numbers the records that the ranks have put in `local`, in rank order. Fails if any
 * rank has failed. */
bool kr_sharded_join(kr_context *context, kr_sharded *sharded);
void kr_sharded_release(kr_sharded *sharded);

/* Collective. Each rank gets the records that it names, in that order, in place of `fetched`'s.
 * Ascending order saves a copy. */
bool kr_sharded_fetch(kr_context *context, const kr_sharded *sharded, const int64_t *wanted,
                      int64_t count, kr_ragged *fetched);

/* Collective. A new sharded of the records order[0], order[1], ..., in even shares. All ranks pass
 * the same list; NULL stands for 0, 1, 2, ... */
bool kr_sharded_select(kr_context *context, const kr_sharded *sharded, const int64_t *order,
                       int64_t count, kr_sharded *selection);
