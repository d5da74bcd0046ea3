/* The equations (K + ridge) x = labels. Vectors are columns, and every rank holds them whole. */
#pragma once

#include "io/checkpoint.h"
#include "kernel/operator.h"

typedef struct {
  const kr_operator *op;
  kr_rows rows;         /* all those of the training samples, in order */
  const double *ridge;  /* what each row adds to the diagonal */
  const double *labels; /* rows x label_count */
  int64_t label_count;
  uint64_t seed;
  kr_checkpoint *checkpoint; /* or NULL */
} kr_system;

/* The equations of some samples alone. It stays where it was made. */
typedef struct {
  kr_system system;
  int64_t *places; /* of its rows among those of the whole */
  kr_sharded records;
  kr_pool pool;
} kr_subsystem;

/* Collective. Release it also after a failure. */
bool kr_subsystem_take(kr_context *context, const kr_system *whole, const int64_t *samples,
                       int64_t count, kr_subsystem *part);
void kr_subsystem_release(kr_subsystem *part);

/* Between some rows of `count` vectors of this length, and a compact matrix. */
void kr_take_rows(const double *vectors, int64_t length, int64_t count, const int64_t *list,
                  int64_t rows, double *compact);
void kr_put_rows(double *vectors, int64_t length, int64_t count, const int64_t *list, int64_t rows,
                 const double *compact);

enum { KR_TRACED_ITERATIONS = 500 };

/* What a solve reports. */
typedef struct {
  double residual; /* the true one, relative to the labels; the worst over the labels */
  int64_t iterations;
  double
      trace[KR_TRACED_ITERATIONS]; /* the running residual after the first of them, in this run */
  double factor_seconds;
  double recall;  /* of the search of `local`, else zero */
  bool was_saved; /* the checkpoint had the solution */
} kr_outcome;
