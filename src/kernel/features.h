/* The operator for one label a sample. A record is a feature vector, less its trailing zeros. */
#pragma once

#include "kernel/operator.h"

/* Collective; NULL on failure; release it with kr_free. One side of every tile must come from
 * `training`. The maps are borrowed. */
kr_operator *kr_features_operator(kr_context *context, kr_kernel kernel, kr_feature_maps maps,
                                  const kr_sharded *training);

/* For vectors of `length` features, of which two have `shared` that are not zero. */
kr_operator_cost kr_features_cost(double length, double shared);

/* Sorting records by this brings together those with the same zeros, which tiles then skip. */
double kr_features_sort_key(const double *record, int64_t length);

/* Collective. Fills 3 x width zeros: each feature's mean, then its variance, then minus its least
 * value. */
void kr_measure_features(const kr_context *context, const kr_sharded *records, int64_t width,
                         double *moments);
