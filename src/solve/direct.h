/* The solver `cholesky`. */
#pragma once

#include "linalg/triangle.h"
#include "solve/check.h"

/* Collective. The factor for the rows in `list`, or if that is NULL for all. NULL on failure.
 * `probes`, unless NULL, are taken on the way. */
kr_triangle *kr_factor_system(kr_context *context, const kr_system *system, const int64_t *list,
                              kr_triangle_shape shape, kr_probes *probes);

/* Collective. Assembles, factors, solves and checks the solution. */
bool kr_solve_direct(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                     double *x, kr_outcome *outcome);
