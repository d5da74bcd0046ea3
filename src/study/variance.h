/* How uncertain a model is. The variance of a Gaussian process tells that up to a scale, which
 * comes from the residuals of samples left out. */
#pragma once

#include "study/holdout.h"

/* Starts as `{}`. It stays where it was made. */
typedef struct {
  const kr_model *model;
  kr_system system; /* without labels */
  kr_job job;
  bool exact; /* from the whole factor; else from each query's nearest samples */
  kr_inverse inverse;
} kr_uncertainty;

/* Not collective. Fails, with the cause, unless it has. */
bool kr_has_variance(kr_context *context, const kr_model *model);

/* Collective, as are all. Release it also after a failure. */
bool kr_uncertainty_start(kr_context *context, const kr_model *model, const kr_spec *spec,
                          kr_uncertainty *self);
void kr_uncertainty_release(kr_uncertainty *self);

/* In the kernel's units, for all the queries and on every rank. */
bool kr_find_variances(kr_context *context, const kr_uncertainty *self, kr_rows queries,
                       double *variances);

/* Not collective. The noise of a new label, taken to be that of the typical training sample. */
double kr_typical_ridge(const kr_model *model);

/* The scales, to keep with the model. NULL on failure. */
json_t *kr_calibrate(kr_context *context, const kr_model *model, const kr_spec *spec);
