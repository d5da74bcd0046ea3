/* The extrapolation measure of a model without forces: a sample's distance to the nearest of a few
 * hundred training samples, the landmarks. That costs little beside the prediction. */
#ifndef KR_MODEL_LANDMARKS_H
#define KR_MODEL_LANDMARKS_H

#include "model/model.h"

/* Collective, as are both. Sets the model's reach, unless it has no distances. */
bool kr_measure_landmark_reach(kr_context *context, kr_model *model);

/* For a model with a reach: the distance over that, for each of these records, on every rank. */
bool kr_landmark_extrapolation(kr_context *context, const kr_model *model, const kr_spread *queries,
                               double *measures);

#endif
