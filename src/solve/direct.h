/* The solver `cholesky`. */
#ifndef KR_SOLVE_DIRECT_H
#define KR_SOLVE_DIRECT_H

#include "linalg/triangle.h"
#include "solve/system.h"

/* Collective. The factor for the rows in `list`, or if that is NULL for all. NULL on failure.
 * `seconds`, unless NULL, gets the time of the factorisation. */
kr_triangle *kr_factor_system(kr_context *context, const kr_system *system, const int64_t *list,
                              kr_triangle_shape shape, double *seconds);

/* Collective. Assembles, factors and solves. */
bool kr_factor_and_solve(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                         double *x, kr_outcome *outcome);

/* The same, and checks the residual. */
bool kr_solve_direct(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                     double *x, kr_outcome *outcome);

#endif
