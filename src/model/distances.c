/* Distances between a model's samples. */
#include "base/comm.h"
#include "base/random.h"
#include "kernel/features.h"
#include "model/records.h"

static kr_operator *distances_under(kr_context *context, const kr_model *model,
                                    kr_feature_maps maps) {
  if (kr_has_distances(model))
    return kr_features_operator(context, kr_distance_kernel(model->encoder.metric), maps,
                                &model->records);
  kr_fail(context, KR_ERROR_INPUT, "a precomputed kernel gives no distances between samples");
  return nullptr;
}

kr_operator *kr_model_distances(kr_context *context, const kr_model *model) {
  return distances_under(context, model, model->encoder.maps);
}

bool kr_typical_distance(kr_context *context, const kr_model *model, double *distance) {
  enum { SAMPLES = 64 };
  if (kr_kind_of(model)->typical_distance) {
    *distance = kr_kind_of(model)->typical_distance(model);
    return true;
  }
  int64_t count = kr_min(SAMPLES, model->records.total), chosen[SAMPLES], order[SAMPLES * SAMPLES];
  double distances[SAMPLES * SAMPLES];
  kr_stratified_sample(0, model->records.total, count, chosen);
  kr_operator *op = distances_under(context, model, (kr_feature_maps){.count = 1});
  kr_pool pool = {};
  kr_strip strip = {};
  int64_t step;
  double *scratch = op ? kr_operator_scratch(context, &pool, op, 0, &step) : nullptr;
  bool ok = op && kr_strip_load(context, op,
                                kr_rows_select(kr_value_rows(&model->records), chosen, count),
                                count, &strip);
  if (ok) {
    op->fill(op, strip.blocks.values, strip.blocks.values, distances, count, scratch);
    kr_order_by_key(order, count * count, distances);
    int64_t zeros = 0;
    while (zeros < count * count && distances[order[zeros]] == 0)
      zeros++;
    *distance = zeros < count * count ? distances[order[(zeros + count * count) / 2]] : 1;
    kr_broadcast(context, distance, sizeof *distance, 0);
  }
  kr_strip_release(&strip);
  kr_pool_release(&pool);
  kr_free(op);
  return ok;
}
