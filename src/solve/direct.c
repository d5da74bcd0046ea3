#include "solve/direct.h"

#include "base/comm.h"
#include "base/random.h"
#include "linalg/dense.h"
#include "solve/build.h"
#include "solve/cost.h"
#include "solve/residual.h"

#include <math.h>
#include <string.h>

static kr_triangle *factor(kr_context *context, kr_assembly assembly, kr_triangle_shape shape,
                           double *seconds) {
  const kr_system *system = assembly.system;
  kr_stored stored;
  if (kr_stored_build(context, assembly, shape, true, &stored) && stored.minor)
    kr_fail(
        context, KR_ERROR_NUMERIC,
        "the kernel matrix is not positive definite at row %ld of %ld: %s", (long)stored.minor,
        (long)shape.order,
        system->op->kernel.function->metric == KR_PRECOMPUTED
            ? "raise --lambda, or see what matrix --check finds"
            : "samples repeat, or lie too close for this sigma; raise --lambda or lower --sigma");
  if (seconds)
    *seconds = stored.factor_seconds;
  kr_triangle *matrix = context->status ? NULL : stored.matrix;
  if (matrix)
    stored.matrix = NULL;
  kr_stored_release(&stored);
  return matrix;
}

kr_triangle *kr_factor_system(kr_context *context, const kr_system *system, const int64_t *list,
                              kr_triangle_shape shape, double *seconds) {
  return factor(context, (kr_assembly){.system = system, .list = list}, shape, seconds);
}

/* A residual's square is the mean square of its products with random signs. Those products come
 * first in a column of zeros, which then has about the residual's norm. */
static void estimate_residuals(const kr_system *system, const kr_probes *probes, const double *x,
                               double *residuals) {
  int64_t rows = system->rows.count;
  for (int64_t at = 0; at < rows * system->label_count; at += rows)
    for (int64_t i = 0; i < KR_PROBES; i++)
      residuals[at + i] = (kr_dot(rows, probes->vectors + i * rows, system->labels + at) -
                           kr_dot(rows, probes->images + i * rows, x + at)) /
                          sqrt(KR_PROBES);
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
static bool check_residual(kr_context *context, const kr_system *system, const kr_probes *probes,
                           const double *x, kr_outcome *outcome) {
  enum { ROUNDINGS_ALLOWED = 10000 };
  kr_pool pool = {0};
  double *residuals = KR_TAKE(context, &pool, double, system->rows.count * system->label_count);
  double *diagonal = KR_TAKE(context, &pool, double, system->rows.count);
  if (residuals && probes->taken)
    estimate_residuals(system, probes, x, residuals);
  if (kr_agree(context) && (probes->taken || kr_residuals(context, system, NULL, x, residuals))) {
    outcome->residual = kr_relative_residual(system, residuals);
    kr_maximize(context, &outcome->residual, 1);
    if (outcome->residual > 1e-9 && find_row_sizes(context, system, diagonal))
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

static bool solve(kr_context *context, kr_assembly assembly, kr_triangle_shape shape, double *x,
                  kr_outcome *outcome) {
  const kr_system *system = assembly.system;
  kr_triangle *matrix = factor(context, assembly, shape, &outcome->factor_seconds);
  memcpy(x, system->labels, (size_t)(system->rows.count * system->label_count) * sizeof *x);
  bool ok = matrix && kr_triangle_solve(context, matrix, KR_BOTH_HALVES, x, system->label_count);
  kr_triangle_destroy(matrix);
  return ok;
}

bool kr_factor_and_solve(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                         double *x, kr_outcome *outcome) {
  return solve(context, (kr_assembly){.system = system}, shape, x, outcome);
}

bool kr_solve_direct(kr_context *context, const kr_system *system, kr_triangle_shape shape,
                     double *x, kr_outcome *outcome) {
  int64_t size =
      kr_probing_pays(system->op->cost, system->rows.count) ? KR_PROBES * system->rows.count : 0;
  double *memory = kr_allocate(context, 2 * size, sizeof *memory);
  kr_probes probes = {memory, memory + size, false};
  for (int64_t i = 0; memory && i < size; i++)
    memory[i] = kr_uniform(system->seed, (uint64_t)i) < 0.5 ? -1 : 1;
  bool ok = kr_agree(context) &&
            solve(context, (kr_assembly){.system = system, .probes = size ? &probes : NULL}, shape,
                  x, outcome) &&
            check_residual(context, system, &probes, x, outcome);
  kr_free(memory);
  return ok;
}
