#include "solve/direct.h"

#include "base/comm.h"
#include "solve/assemble.h"
#include "solve/residual.h"

#include <string.h>

static bool solve_in(kr_context *context, const kr_system *system, kr_triangle *matrix, double *x,
                     kr_outcome *outcome) {
  if (!kr_assemble(context, (kr_assembly){.system = system, .phase = "assembling"}, matrix))
    return false;
  double start = kr_now();
  int64_t minor;
  if (!kr_triangle_factor(context, matrix, &minor))
    return false;
  outcome->factor_seconds = kr_now() - start;
  if (minor)
    return kr_fail(context, KR_ERROR_NUMERIC,
                   "the kernel matrix is not positive definite at row %ld of %ld: samples repeat, "
                   "or lie too close for this sigma; raise --lambda or lower --sigma",
                   (long)minor, (long)system->rows.count);
  memcpy(x, system->labels, (size_t)(system->rows.count * system->label_count) * sizeof *x);
  return kr_triangle_solve(context, matrix, x, system->label_count);
}

/* A right factorisation leaves a residual of the size of rounding, however ill the matrix. */
static bool check_residual(kr_context *context, const kr_system *system, const double *x,
                           kr_outcome *outcome) {
  enum { ROUNDINGS_ALLOWED = 10000 };
  kr_pool pool = {0};
  double *residuals = KR_TAKE(context, &pool, double, system->rows.count * system->label_count);
  double *diagonal = KR_TAKE(context, &pool, double, system->rows.count);
  if (kr_agree(context) && kr_residuals(context, system, NULL, x, residuals)) {
    outcome->residual = kr_relative_residual(system, residuals);
    kr_maximize(context, &outcome->residual, 1);
    if (outcome->residual > 1e-9 && kr_diagonal(context, system->op, system->rows, diagonal))
      for (int64_t label = 0; label < system->label_count; label++)
        if (!(kr_column_norm(system, residuals, label) <=
              1e-9 * kr_column_norm(system, system->labels, label) +
                  ROUNDINGS_ALLOWED * kr_rounding_bound(system, diagonal, x, label)))
          kr_fail(context, KR_ERROR_LIBRARY,
                  "the solve left a relative residual of %.2g, more than rounding explains; the "
                  "BLAS may be faulty on this processor: try another",
                  outcome->residual);
  }
  kr_pool_release(&pool);
  return kr_agree(context);
}

bool kr_factor_and_solve(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                         double *x, kr_outcome *outcome) {
  kr_triangle *matrix = kr_triangle_create(context, shape);
  bool ok = matrix && solve_in(context, system, matrix, x, outcome);
  kr_triangle_destroy(matrix);
  return ok;
}

bool kr_solve_direct(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                     double *x, kr_outcome *outcome) {
  return kr_factor_and_solve(context, system, shape, x, outcome) &&
         check_residual(context, system, x, outcome);
}
