/* Assembling and factoring a stored matrix, in steps that the system's checkpoint can save. */
#pragma once

#include "solve/assemble.h"

/* Starts as `{}`. */
typedef struct {
  kr_triangle *matrix;
  int64_t assembled, factored; /* columns */
  int64_t minor;               /* as for kr_triangle_factor_step */
  double factor_seconds;
  /* Private */
  kr_checkpoint *checkpoint;
  int64_t identity;
} kr_stored;

/* Collective, as are all. Goes on from the checkpoint if that has this matrix. It stays on offer
 * there until it is released, which it must be also after a failure. */
bool kr_stored_build(kr_context *context, kr_assembly assembly, kr_triangle_shape shape,
                     bool factors, kr_stored *self);
void kr_stored_release(kr_stored *self);

/* Whether the checkpoint has begun the Schur complement of this low-rank factor. */
bool kr_has_saved_complement(kr_context *context, const kr_low_rank *low_rank);
