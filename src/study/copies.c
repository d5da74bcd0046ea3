#include "study/copies.h"

#include "base/comm.h"
#include "base/random.h"
#include "data/measurements.h"
#include "kernel/features.h"
#include "neighbors/nearest.h"

#include <math.h>

/* Near copies are up to this many samples that are LEAST_GAP times closer than any other. */
enum {
  MOST_COPIES = 32,
  LEAST_GAP = 5,
  NEAR_GAP = 20,
  SURE_GAP = 2000,
  MOST_PROBES = 256,
  BATCH = 4096
};
/* Points on a line have NEAR_GAP once in 20 by chance, and SURE_GAP once in 2,000. Near
 * copies are looked for only where a larger share of the samples has them. */
constexpr double NEAR_SHARE = 0.15;
constexpr double SURE_SHARE = 0.02;

/* In the order of the model's records. */
static bool find_equals(kr_context *context, const kr_model *model, int64_t *first) {
  const kr_sharded *records = &model->records;
  kr_pool pool = {};
  double *keys = KR_TAKE(context, &pool, double, records->total);
  int64_t *order = KR_TAKE(context, &pool, int64_t, records->total);
  bool ok = kr_agree(context);
  for (int64_t i = 0; ok && i < records->local.count; i++) {
    int64_t length =
        kr_min(model->encoder.representation.width, kr_record_length(&records->local, i));
    keys[records->first + i] =
        kr_uniform(kr_hash_numbers(0, kr_record(&records->local, i), length), 0);
  }
  if (ok) {
    kr_sum(context, keys, records->total);
    kr_order_by_key(order, records->total, keys);
  }
  for (int64_t i = 0; ok && i < records->total; i++)
    first[order[i]] = i && keys[order[i]] == keys[order[i - 1]] ? first[order[i - 1]] : order[i];
  kr_pool_release(&pool);
  return ok;
}

typedef struct {
  const kr_operator *op;
  kr_rows distinct; /* one of each set of equal records */
  double *gaps;     /* for each query: the ratio of the distances past and before its widest gap */
  double *leaders;  /* and the first of the records before that gap, as a place in `distinct` */
} search;

static bool find_gaps(kr_context *context, search self, const int64_t *queries, int64_t count) {
  int64_t first = kr_share_start(count, context->rank, context->ranks),
          end = kr_share_start(count, context->rank + 1, context->ranks);
  int64_t nearest = kr_min(MOST_COPIES + 1, kr_max(self.distinct.count / 4, 3)),
          most = kr_divide_up(count, context->ranks);
  kr_pool pool = {};
  int64_t *places = KR_TAKE(context, &pool, int64_t, kr_min(most, BATCH) * nearest);
  double *distances = KR_TAKE(context, &pool, double, kr_min(most, BATCH) * nearest);
  bool ok = kr_agree(context);
  for (int64_t i = 0; i < count; i++)
    self.gaps[i] = self.leaders[i] = 0;
  for (int64_t done = 0; ok && done < most; done += BATCH) {
    int64_t from = kr_min(first + done, end), taken = kr_min(BATCH, end - from);
    ok = kr_nearest_samples(context, self.op, kr_rows_select(self.distinct, queries + from, taken),
                            self.distinct, nearest, places, distances);
    for (int64_t i = 0; ok && i < taken; i++) {
      const double *own = distances + i * nearest;
      for (int64_t j = 1, leader = places[i * nearest]; j + 1 < nearest; j++) {
        leader = kr_min(leader, places[i * nearest + j]);
        double gap = own[j + 1] / (own[j] + 1e-6 * own[nearest - 1]); /* what is less is rounding */
        if (gap > fmin(self.gaps[from + i], NEAR_GAP)) {
          self.gaps[from + i] = gap;
          self.leaders[from + i] = (double)leader;
        }
      }
    }
  }
  if (ok) {
    kr_sum(context, self.gaps, count);
    kr_sum(context, self.leaders, count);
  }
  kr_pool_release(&pool);
  return ok;
}

static bool has_near_copies(kr_context *context, search self) {
  int64_t count = kr_min(kr_min(MOST_PROBES, self.distinct.count),
                         kr_max(64, self.distinct.count / 100)),
          probes[MOST_PROBES] = {};
  double near = 0, sure = 0;
  kr_stratified_sample(0, self.distinct.count, count, probes);
  for (int64_t i = 0; i < count; i++)
    probes[i] = self.distinct.list[probes[i]];
  if (!find_gaps(context, self, probes, count))
    return false;
  for (int64_t i = 0; i < count; i++) {
    near += self.gaps[i] > NEAR_GAP;
    sure += self.gaps[i] > SURE_GAP;
  }
  return near > 3 + NEAR_SHARE * (double)count || sure > SURE_SHARE * (double)count;
}

/* A copy of the records with each feature at unit variance. */
static bool standardize(kr_context *context, int64_t width, const kr_sharded *records,
                        kr_sharded *scaled) {

  double *moments = kr_allocate(context, 3 * width, sizeof *moments);
  if (kr_agree(context))
    kr_measure_features(context, records, width, moments);
  for (int64_t i = 0; !context->status && i < records->local.count; i++) {
    int64_t length = kr_record_length(&records->local, i);
    double *record = kr_ragged_append(context, &scaled->local, length);
    for (int64_t j = 0; record && j < length; j++)
      record[j] =
          moments[width + j] > 0 ? kr_record(&records->local, i)[j] / sqrt(moments[width + j]) : 0;
  }
  kr_free(moments);
  return kr_sharded_join(context, scaled);
}

static bool join_near(kr_context *context, const kr_model *model, int64_t *first) {
  enum { FEWEST_SAMPLES = 8 };
  int64_t total = model->records.total, count = 0;
  kr_pool pool = {};
  kr_sharded scaled = {};
  int64_t *distinct = KR_TAKE(context, &pool, int64_t, total);
  search self = {.gaps = KR_TAKE(context, &pool, double, total),
                 .leaders = KR_TAKE(context, &pool, double, total)};
  for (int64_t i = 0; distinct && i < total; i++)
    if (first[i] == i)
      distinct[count++] = i;
  /* A table's copies are near in every column, whatever its unit. */
  bool is_table = !kr_kind_of(model)->needs_structures;
  const kr_sharded *records = is_table ? &scaled : &model->records;
  kr_operator *op = nullptr;
  if (kr_agree(context) && count >= FEWEST_SAMPLES &&
      (!is_table ||
       standardize(context, model->encoder.representation.width, &model->records, &scaled)))
    self.op = op = kr_features_operator(context, kr_distance_kernel(model->encoder.metric),
                                        model->encoder.maps, records);
  self.distinct = kr_rows_select(kr_value_rows(records), distinct, count);
  if (kr_agree(context) && op && has_near_copies(context, self) &&
      find_gaps(context, self, distinct, count)) {
    for (int64_t i = 0; i < count; i++) /* leaders come first, and are done */
      if (self.gaps[i] > LEAST_GAP)
        first[distinct[i]] = first[distinct[(int64_t)self.leaders[i]]];
    for (int64_t i = 0; i < total; i++)
      first[i] = first[first[i]];
  }
  kr_free(op);
  kr_sharded_release(&scaled);
  kr_pool_release(&pool);
  return context->status == KR_OK;
}

bool kr_find_copies(kr_context *context, const kr_model *model, int64_t *first_copy) {
  int64_t total = model->records.total;
  int64_t *first = kr_allocate(context, 2 * total, sizeof *first), *least_id = first + total;
  bool ok = kr_agree(context) && find_equals(context, model, first) &&
            (!kr_has_distances(model) || join_near(context, model, first));
  for (int64_t i = 0; ok && i < total; i++)
    least_id[first[i]] = first[i] == i ? model->ids[i] : kr_min(least_id[first[i]], model->ids[i]);
  for (int64_t i = 0; ok && i < total; i++)
    first_copy[model->ids[i]] = least_id[first[i]];
  kr_free(first);
  return ok;
}

bool kr_shuffle_samples(kr_context *context, const kr_model *model, const kr_data *data,
                        uint64_t seed, int64_t *order, int64_t *starts) {
  const kr_sharded *samples = &data->samples;
  kr_pool pool = {};
  double *keys = KR_TAKE(context, &pool, double, samples->total),
         *is_free = KR_TAKE(context, &pool, double, samples->total);
  int64_t *first_copy = KR_TAKE(context, &pool, int64_t, samples->total);
  bool ok = kr_agree(context) && kr_find_copies(context, model, first_copy);
  for (int64_t i = 0; ok && i < samples->local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    is_free[samples->first + i] = kr_is_free_atom(&sample);
  }
  if (ok)
    kr_sum(context, is_free, samples->total);
  for (int64_t i = 0; ok && i < samples->total; i++)
    keys[i] = !first_copy[i] ? -1 : is_free[i] != 0 ? 0 : kr_uniform(seed, (uint64_t)first_copy[i]);
  if (ok)
    kr_order_by_key(order, samples->total, keys);
  for (int64_t i = 0; ok && i < samples->total; i++)
    starts[i] = is_free[order[i]] != 0                                  ? -1
                : i && first_copy[order[i]] == first_copy[order[i - 1]] ? starts[i - 1]
                                                                        : i;
  kr_pool_release(&pool);
  return ok;
}
