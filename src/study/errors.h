/* The errors that the residuals of a model's rows amount to. */
#pragma once

#include "model/model.h"

/* Of the first label, in the data's units; NaN where there are no such rows. */
typedef struct {
  double mae, rmse, force_rmse;
} kr_errors;

/* Rows of no weight, and NaN, count for nothing. Not collective. */
kr_errors kr_errors_of(const kr_model *model, const kr_targets *targets, const double *residuals);
