#include "solve/residual.h"

#include "kernel/product.h"
#include "linalg/dense.h"

#include <float.h>
#include <math.h>

bool kr_system_apply(kr_context *context, const kr_system *system, const kr_triangle *stored,
                     const double *x, double *y) {
  int64_t rows = system->rows.count;
  if (stored)
    return kr_stored_product(context, stored, x, system->label_count, y);
  if (!kr_symmetric_product(context, system->op, system->rows, x, system->label_count, y))
    return false;
  for (int64_t label = 0; label < system->label_count; label++)
    for (int64_t i = 0; i < rows; i++)
      y[i + label * rows] += system->ridge[i] * x[i + label * rows];
  return true;
}

bool kr_residuals(kr_context *context, const kr_system *system, const kr_triangle *stored,
                  const double *x, double *residuals) {
  if (!kr_system_apply(context, system, stored, x, residuals))
    return false;
  for (int64_t i = 0; i < system->rows.count * system->label_count; i++)
    residuals[i] = system->labels[i] - residuals[i];
  return true;
}

double kr_column_norm(const kr_system *system, const double *vectors, int64_t label) {
  const double *column = vectors + label * system->rows.count;
  return sqrt(kr_dot(system->rows.count, column, column));
}

double kr_relative_residual(const kr_system *system, const double *residuals) {
  double worst = 0;
  for (int64_t label = 0; label < system->label_count; label++) {
    double ratio = kr_column_norm(system, residuals, label) /
                   fmax(kr_column_norm(system, system->labels, label), DBL_MIN);
    worst = isnan(ratio) ? INFINITY : fmax(worst, ratio);
  }
  return worst;
}

double kr_rounding_bound(const kr_system *system, const double *diagonal, const double *x,
                         int64_t label) {
  /* Each entry of K is at most the root of two diagonal entries, and errs on its own. */
  double trace = 0, weighted = 0;
  for (int64_t i = 0; i < system->rows.count; i++) {
    double value = x[i + label * system->rows.count];
    trace += diagonal[i];
    weighted += diagonal[i] * value * value;
  }
  return DBL_EPSILON * sqrt(trace * weighted);
}
