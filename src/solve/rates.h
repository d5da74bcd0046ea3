/* How fast one rank is. */
#pragma once

#include "solve/system.h"

/* For each thread, a second. */
typedef struct {
  double flops;      /* of a large fp64 matrix product */
  double tile_flops; /* in the units of kr_operator_cost */
  double bytes;      /* read from memory */
  double network;    /* bytes into one node, whatever its threads */

} kr_rates;

/* Typical of processors with this one's vector width. */
kr_rates kr_nominal_rates(void);

/* Collective: all ranks work at once, as they will in the job, for about a fifth of a second.
 * Without a system, the tiles keep their nominal ratio to the BLAS. */
bool kr_measure_rates(kr_context *context, const kr_system *system, kr_rates *rates);
