/* Checking a solution against its equations. Every path that solves ends here. */
#pragma once

#include "solve/system.h"

enum { KR_PROBES = 8 };

/* Past this relative residual a solution is noise: the matrix is singular to working precision. */
constexpr double KR_LARGEST_RESIDUAL = 0.1;

/* Vectors of random signs, and the matrix times them, which is taken before it is factored. They
 * give the size of any solution's residual without the matrix. */
typedef struct {
  int64_t count; /* sets of KR_PROBES, one after another */
  double *vectors, *images;
  bool taken; /* not if the factorisation had begun before a checkpoint */
} kr_probes;

/* Local. Fills the vectors, unless it fails for memory. */
kr_probes kr_probes_make(kr_context *context, kr_pool *pool, uint64_t seed, int64_t rows, int sets);

/* Collective, as are both. Sets the relative residual of `x`: from the first set of probes if they
 * are taken, else from a product with the matrix. Fails if that is too large, or more than rounding
 * explains. */
bool kr_check_solution(kr_context *context, const kr_system *system, const kr_probes *probes,
                       const double *x, double *residual);

/* Fails if a relative residual is too large. */
bool kr_accept_residual(kr_context *context, double residual);
