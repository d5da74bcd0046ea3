/* How good a model is, at a small share of the cost of its fit. */
#pragma once

#include "model/model.h"

typedef struct {
  kr_model *model; /* prepared, with its ridge */
  const kr_targets *targets;
  const kr_data *data;
  const kr_job *job;
  double lambda;
  uint64_t seed;
  int64_t paid_samples; /* a fit to this many is cheap beside what has been done */
} kr_estimate_request;

/* Collective. The held-out errors of the first label and those of its baseline, as the object
 * `held_out` of docs/commands.md. NULL if the samples are too few, and after a failure. */
json_t *kr_estimate_errors(kr_context *context, kr_estimate_request request);
