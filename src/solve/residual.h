/* Products with K + ridge, and what is left of the labels. */
#pragma once

#include "linalg/triangle.h"
#include "solve/system.h"

/* Collective. y = (K + ridge) x for each label, from `stored` unless that is NULL. */
bool kr_system_apply(kr_context *context, const kr_system *system, const kr_triangle *stored,
                     const double *x, double *y);

/* Collective. residuals = labels - (K + ridge) x. */
bool kr_residuals(kr_context *context, const kr_system *system, const kr_triangle *stored,
                  const double *x, double *residuals);

/* The Euclidean norm of one label's column. */
double kr_column_norm(const kr_system *system, const double *vectors, int64_t label);

/* The largest over the labels of the residual's norm over the label's. */
double kr_relative_residual(const kr_system *system, const double *residuals);

/* About the most that rounding in one product puts into the norm of a label's residual. */
double kr_rounding_bound(const kr_system *system, const double *diagonal, const double *x,
                         int64_t label);
