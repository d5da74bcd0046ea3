/* The solver `cholesky`. */
#ifndef KR_SOLVE_DIRECT_H
#define KR_SOLVE_DIRECT_H

#include "linalg/triangle.h"
#include "solve/system.h"

/* Collective. Assembles, factors and solves. */
bool kr_factor_and_solve(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                         double *x, kr_outcome *outcome);

/* The same, and checks the residual. */
bool kr_solve_direct(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                     double *x, kr_outcome *outcome);

#endif
