/* A model's records: encoding and ordering them, and the operators on them. All are collective. */
#pragma once

#include "interface/form.h"
#include "interface/kind.h"

/* Makes the operator and the rows. The metric must be the encoder's. */
bool kr_model_set_kernel(kr_context *context, kr_model *model, kr_kernel kernel);

/* kr_kind.encode: the feature vectors of other samples, or their records for the model's operator.
 */
static inline bool kr_encode(kr_context *context, const kr_model *model, const kr_data *data,
                             kr_sharded *records) {
  return kr_kind_of(model)->encode(context, model, data, records, nullptr);
}

static inline bool kr_model_queries(kr_context *context, const kr_model *model, const kr_data *data,
                                    kr_sharded *queries) {
  return kr_kind_of(model)->encode(context, model, data, nullptr, queries);
}

/* Puts records for the model's operator in the order that is fastest for the tiles. ids[i], on
 * every rank, is where record i was before. */
bool kr_order_records(kr_context *context, const kr_model *model, kr_sharded *records,
                      int64_t *ids);

/* The model's records, with one for each sample even if several of its atoms are centres. None on
 * failure. */
kr_rows kr_distinct_samples(kr_context *context, kr_pool *pool, const kr_model *model);

/* The distance between features, at the nearest symmetric image. NULL on failure; release it with
 * kr_free. */
kr_operator *kr_model_distances(kr_context *context, const kr_model *model);

/* The median distance between some of the model's samples, or 1 if they are all equal; for a sum
 * over atoms, the typical one between those. */
bool kr_typical_distance(kr_context *context, const kr_model *model, double *distance);
