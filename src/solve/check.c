#include "solve/check.h"

#include "base/comm.h"
#include "base/random.h"

#include "linalg/dense.h"
#include "solve/residual.h"

#include <math.h>

kr_probes kr_probes_make(kr_context *context, kr_pool *pool, uint64_t seed, int64_t rows,
                         int sets) {
  int64_t count = (int64_t)sets * KR_PROBES;
  kr_probes probes = {count, KR_TAKE(context, pool, double, count *rows),
                      KR_TAKE(context, pool, double, count *rows), false};
  for (int64_t i = 0; probes.vectors && i < count * rows; i++)
    probes.vectors[i] = kr_uniform(seed, (uint64_t)i) < 0.5 ? -1 : 1;
  return probes;
}

/* A residual's square is the mean square of its products with random signs. Those products come
 * first in a column of zeros, which then has about the residual's norm. */
static void estimate_residuals(const kr_system *system, const kr_probes *probes, const double *x,
                               double *residuals) {
  int64_t rows = system->rows.count;
  for (int64_t at = 0; at < rows * system->label_count; at += rows)
    for (int64_t i = 0; i < KR_PROBES; i++)
      residuals[at + i % rows] = hypot(
          residuals[at + i % rows], (kr_dot(rows, probes->vectors + i * rows, system->labels + at) -
                                     kr_dot(rows, probes->images + i * rows, x + at)) /
                                        sqrt(KR_PROBES));
}

/* The diagonal, but at least its mean: a row that symmetry makes zero still has rounding errors. */
static bool find_row_sizes(kr_context *context, const kr_system *system, double *sizes) {
  double mean = 0;
  bool ok = kr_diagonal(context, system->op, system->rows, sizes);
  for (int64_t i = 0; i < system->rows.count; i++)
    mean += sizes[i] / (double)system->rows.count;
  for (int64_t i = 0; i < system->rows.count; i++)
    sizes[i] = fmax(sizes[i], mean);
  return ok;
}

/* A right factorisation leaves a residual of the size of rounding, however ill the matrix. */
bool kr_check_solution(kr_context *context, const kr_system *system, const kr_probes *probes,
                       const double *x, double *residual) {
  enum { ROUNDINGS_ALLOWED = 10000 };
  kr_pool pool = {};
  double *residuals = KR_TAKE(context, &pool, double, system->rows.count * system->label_count);
  double *diagonal = KR_TAKE(context, &pool, double, system->rows.count);
  if (residuals && probes->taken)
    estimate_residuals(system, probes, x, residuals);
  if (kr_agree(context) &&
      (probes->taken || kr_residuals(context, system, nullptr, x, residuals))) {
    *residual = kr_relative_residual(system, residuals);
    kr_maximize(context, residual, 1);
    if (*residual > 1e-9 && find_row_sizes(context, system, diagonal))
      for (int64_t label = 0; label < system->label_count; label++)
        if (!(kr_column_norm(system, residuals, label) <=
              1e-9 * kr_column_norm(system, system->labels, label) +
                  ROUNDINGS_ALLOWED * kr_rounding_bound(system, diagonal, x, label)))
          kr_fail(context, KR_ERROR_LIBRARY,
                  "the solve left a relative residual of %.2g, more than rounding explains; the "
                  "BLAS may be faulty on this processor: try another",
                  *residual);
  }
  kr_pool_release(&pool);
  return kr_agree(context) && kr_accept_residual(context, *residual);
}

bool kr_accept_residual(kr_context *context, double residual) {
  return residual <= KR_LARGEST_RESIDUAL ||
         kr_fail(context, KR_ERROR_NUMERIC,
                 "the kernel matrix is not positive definite to working precision (the relative "
                 "residual is %.2g); raise --lambda or lower --sigma",
                 residual);
}
