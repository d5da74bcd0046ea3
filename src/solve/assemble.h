/* Filling a stored matrix. */
#pragma once

#include "linalg/triangle.h"
#include "solve/check.h"
#include "solve/low_rank.h"

typedef struct {
  const kr_system *system;
  const kr_low_rank *low_rank; /* NULL for K + ridge itself, else its Schur complement */
  const int64_t *list;         /* the rows, or NULL for all */
  double shift;                /* the diagonal grows by this share of itself */
  const char *phase;           /* for progress, or NULL */
  /* As for a kr_sweep */
  bool (*advanced)(kr_context *context, void *user, int64_t column);
  int64_t first_column;
  void *user;
  kr_probes *probes; /* or NULL; for kr_stored_build */
} kr_assembly;

/* Collective. Computes in fp64, whatever the matrix's precision. The matrix is either spread over
 * all ranks, or each rank has one of its own. */
bool kr_assemble(kr_context *context, kr_assembly assembly, kr_triangle *matrix);
