/* The equations (K + ridge) x = labels. Vectors are columns, and every rank holds them whole. */
#ifndef KR_SOLVE_SYSTEM_H
#define KR_SOLVE_SYSTEM_H

#include "kernel/operator.h"

typedef struct {
  const kr_operator *op;
  kr_rows rows;         /* all those of the training samples, in order */
  const double *ridge;  /* what each row adds to the diagonal */
  const double *labels; /* rows x label_count */
  int64_t label_count;
  uint64_t seed;
} kr_system;

/* What a solve reports. */
typedef struct {
  double residual; /* the true one, relative to the labels; the worst over the labels */
  int64_t iterations;
  double factor_seconds;
} kr_outcome;

#endif
