/* The extrapolation measure of a model without forces: a sample's distance to the nearest of a few
 * hundred training samples, the landmarks. That costs little beside the prediction. */
#pragma once

#include "model/records.h"

static inline bool kr_has_landmarks(const kr_model *model) {
  return kr_has_distances(model) && !kr_pools_atoms(model);
}

/* Collective, as are both. Sets the model's reach, if it has landmarks. */
bool kr_measure_landmark_reach(kr_context *context, kr_model *model);

/* For a model with a reach: the distance over that, for each of these records, on every rank. */
bool kr_landmark_extrapolation(kr_context *context, const kr_model *model,
                               const kr_sharded *queries, double *measures);
