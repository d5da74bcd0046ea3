/* Preconditioned conjugate gradients in fp64, on the true matrix. Labels share each product. */
#pragma once

#include "solve/preconditioner.h"

typedef struct {
  const kr_preconditioner *preconditioner;
  const kr_triangle *stored; /* K + ridge, or NULL */
  double expected;           /* iterations */
  double grace;              /* iterations before the pace is judged */
  double patience;           /* give up when more than this many seem still to go */
} kr_iteration;

/* Collective. Improves x. Sets `*shortfall` to zero once the true residual is small enough, else to
 * about how many iterations this preconditioner would have needed in all. */
bool kr_iterate(kr_context *context, kr_iteration job, double *x, kr_outcome *outcome,
                double *shortfall);
