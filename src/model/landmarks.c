#include "model/landmarks.h"

#include "base/random.h"
#include "neighbors/nearest.h"

enum { MOST_LANDMARKS = 128, MOST_PROBES = 1000 };

/* At most every other sample, so that the rest can show how far from them a sample usually is. */
static kr_rows landmarks_of(const kr_model *model, int64_t list[MOST_LANDMARKS]) {
  int64_t count = kr_min(MOST_LANDMARKS, model->records.total / 2);
  for (int64_t i = 0; i < count; i++)
    list[i] = i * (model->records.total / 2) / count * 2;
  return kr_rows_select(kr_value_rows(&model->records), list, count);
}

static bool find_distances(kr_context *context, const kr_model *model, const kr_sharded *queries,
                           double *distances) {
  int64_t list[MOST_LANDMARKS];
  kr_operator *op = kr_model_distances(context, model);
  bool ok = kr_agree(context) &&
            kr_least_distances(context, op, queries, landmarks_of(model, list), distances);
  kr_free(op);
  return ok;
}

bool kr_measure_landmark_reach(kr_context *context, kr_model *model) {
  enum { FEWEST_SAMPLES = 10 };
  if (!kr_has_landmarks(model) || model->records.total < FEWEST_SAMPLES)
    return true;
  int64_t count = kr_min(MOST_PROBES, model->records.total / 2), chosen[MOST_PROBES];
  double distances[MOST_PROBES];
  kr_sharded probes = {};
  kr_stratified_sample(0, model->records.total / 2, count, chosen);
  for (int64_t i = 0; i < count; i++)
    chosen[i] = 2 * chosen[i] + 1;
  bool ok = kr_sharded_select(context, &model->records, chosen, count, &probes) &&
            find_distances(context, model, &probes, distances);
  if (ok)
    model->reach = kr_reach_from(distances, count, chosen);
  kr_sharded_release(&probes);
  return ok;
}

bool kr_landmark_extrapolation(kr_context *context, const kr_model *model,
                               const kr_sharded *queries, double *measures) {
  if (!find_distances(context, model, queries, measures))
    return false;
  for (int64_t i = 0; i < queries->total; i++)
    measures[i] /= model->reach;
  return true;
}
