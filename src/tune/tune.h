/* Finding good settings for a large set, by scans of growing subsets. */
#pragma once

#include "solve/plan.h"
#include "tune/choose.h"

/* Rounding in a large factorisation breaks down what is much below this. */
constexpr double KR_LEAST_LAMBDA = 1e-10;

/* A job that is prepared with the first of its candidates. */
typedef struct {
  const kr_data *data;
  const kr_spec *spec;
  const kr_model *model;
  const kr_targets *targets;
  const kr_job *job;
  kr_checkpoint *checkpoint; /* or NULL */
} kr_tuning;

/* Collective. Replaces `*choice`, the first candidate, by the best settings. Sigma and lambda stay
 * zero if the samples are too few. `*fitted` is the most samples that a trial was fitted to. */
bool kr_tune(kr_context *context, const kr_tuning *in, const kr_candidates *candidates,
             kr_settings *choice, int64_t *fitted);
