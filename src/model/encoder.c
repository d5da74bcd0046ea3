#include "model/encoder.h"

#include "base/comm.h"
#include "base/sort.h"
#include "kernel/features.h"
#include "represent/geometry.h"

#include <math.h>
#include <string.h>

typedef struct {
  const kr_encoder *encoder;
  const kr_data *data;
  kr_ragged *records;
  double *line;
} encoding;

/* A molecule's overflow is one more feature, past the training width; so is the number of a sample
 * in a precomputed kernel. */
static bool append_record(kr_context *context, void *user, int64_t sample, const double *features,
                          kr_overflow overflow) {
  const encoding *self = user;
  const kr_encoder *encoder = self->encoder;
  int64_t length = encoder->representation.width;
  for (int64_t j = 0; j < length; j++)
    self->line[j] = (features[j] - encoder->origin[j]) * encoder->scale[j];
  self->line[length++] = encoder->metric == KR_PRECOMPUTED
                             ? (double)kr_data_sample(self->data, sample).place
                         : encoder->metric == KR_MANHATTAN ? overflow.sum
                                                           : sqrt(overflow.sum_of_squares);
  while (length && self->line[length - 1] == 0)
    length--;
  double *record = kr_ragged_append(context, self->records, length);
  if (record)
    memcpy(record, self->line, (size_t)length * sizeof *record);
  return record != NULL;
}

bool kr_encode(kr_context *context, const kr_encoder *encoder, const kr_data *data,
               kr_spread *records) {
  encoding self = {encoder, data, &records->local,
                   kr_allocate(context, encoder->representation.width + 1, sizeof(double))};
  bool ok = kr_agree(context) &&
            kr_representation_compute(context, &encoder->representation, data, 0,
                                      data->samples.local.count, append_record, &self) &&
            kr_spread_join(context, records);
  kr_free(self.line);
  return ok;
}

/* For each feature: its mean, its variance, and minus its least value. */
static void measure_features(const kr_context *context, const kr_spread *records, int64_t width,
                             double *moments) {
  double *means = moments, *variances = means + width, *lows = variances + width;
  double share = 1 / (double)records->total;
  int64_t shortest = width;
  for (int64_t j = 0; j < width; j++)
    lows[j] = -INFINITY;
  for (int64_t i = 0; i < records->local.count; i++) {
    const double *record = kr_record(&records->local, i);
    int64_t length = kr_record_length(&records->local, i);
    shortest = kr_min(shortest, length);
    for (int64_t j = 0; j < length; j++) {
      means[j] += share * record[j];
      lows[j] = -record[j] > lows[j] ? -record[j] : lows[j];
    }
  }
  for (int64_t j = shortest; j < width; j++)
    lows[j] = fmax(lows[j], 0);
  kr_sum(context, means, width);
  kr_maximize(context, lows, width);
  for (int64_t i = 0; i < records->local.count; i++) {
    const double *record = kr_record(&records->local, i);
    int64_t length = kr_record_length(&records->local, i);
    for (int64_t j = 0; j < width; j++) {
      double deviation = (j < length ? record[j] : 0) - means[j];
      variances[j] += share * deviation * deviation;
    }
  }
  kr_sum(context, variances, width);
}

/* Over a feature's images under the symmetry, which must all get one scale. */
static double pooled_variance(kr_feature_maps maps, const double *means, const double *variances,
                              int64_t feature) {
  double mean = 0, variance = 0, count = (double)maps.count;
  for (int64_t g = 0; g < maps.count; g++)
    mean += means[maps.maps[g * maps.width + feature]] / count;
  for (int64_t g = 0; g < maps.count; g++) {
    int64_t image = maps.maps[g * maps.width + feature];
    variance += (variances[image] + (means[image] - mean) * (means[image] - mean)) / count;
  }
  return variance;
}

static bool choose_scaling(kr_context *context, kr_encoder *encoder, const kr_data *data,
                           const kr_spread *raw, bool standardize) {
  int64_t width = encoder->representation.width;
  double *moments = kr_allocate(context, 3 * width, sizeof *moments);
  if (kr_agree(context))
    measure_features(context, raw, width, moments);
  for (int64_t j = 0; !context->status && j < width; j++) {
    double mean = moments[j], variance = moments[width + j], least = -moments[2 * width + j];
    /* Distances do not depend on the origin. This one keeps the zeros of padding, keeps the digits
     * of the rest, and leaves Manhattan nothing negative. */
    bool varies = sqrt(variance) > 1e-11 * fabs(mean);
    /* In coarse steps, so that the rounding of the mean cannot change which entries are zero. */
    double step = varies ? ldexp(1, ilogb(variance) / 2 - 6) : 1;
    encoder->origin[j] = least + (encoder->metric == KR_MANHATTAN || least == 0 || !varies
                                      ? 0
                                      : step * round((mean - least) / step));
    if (kr_is_surface(&encoder->representation)) {
      encoder->origin[j] = 0;
      variance = pooled_variance(encoder->maps, moments, moments + width, j);
    }
    if (standardize && sqrt(variance) > 1e-11 * fabs(mean))
      encoder->scale[j] = 1 / sqrt(variance);
    if (!(variance < 1e300))
      kr_fail(context, KR_ERROR_INPUT, "feature %ld of %s is too large to square; rescale it",
              (long)j + 1, data->schema.source);
  }
  kr_free(moments);
  return kr_agree(context);
}

static bool is_kernel_matrix(kr_context *context, const kr_data *data, bool standardize) {
  if (standardize)
    kr_fail(context, KR_ERROR_ARGUMENT, "a precomputed kernel cannot be standardized");
  for (int64_t i = 0; i < data->samples.local.count; i++)
    if (kr_data_sample(data, i).place > data->schema.feature_count)
      kr_fail(context, KR_ERROR_INPUT,
              "--kernel precomputed needs an HDF5 or npz file whose matrix has a column for each "
              "sample; %s has %ld samples and %ld such columns",
              data->schema.source, (long)data->samples.total, (long)data->schema.feature_count);
  return kr_agree(context);
}

bool kr_encoder_fit(kr_context *context, kr_encoder *encoder, const kr_data *data, bool standardize,
                    kr_spread *records) {
  int64_t width = encoder->representation.width;
  kr_spread raw = {0};
  encoder->origin = KR_TAKE(context, &encoder->pool, double, width);
  encoder->scale = KR_TAKE(context, &encoder->pool, double, width);
  double *features = kr_allocate(context, 2 * width + 1, sizeof *features);
  for (int64_t j = 0; encoder->scale && j < width; j++)
    encoder->scale[j] = 1;
  bool ok = kr_agree(context) && kr_encoder_find_maps(context, encoder) &&
            kr_encode(context, encoder, data, &raw) &&
            (encoder->metric == KR_PRECOMPUTED
                 ? is_kernel_matrix(context, data, standardize)
                 : choose_scaling(context, encoder, data, &raw, standardize));
  encoding self = {encoder, data, &records->local, features + width};
  for (int64_t i = 0; ok && !context->status && i < raw.local.count; i++) {
    size_t size = (size_t)kr_min(width, kr_record_length(&raw.local, i)) * sizeof *features;
    memcpy(features, kr_record(&raw.local, i), size);
    append_record(context, &self, i, features, (kr_overflow){0});
    memset(features, 0, size);
  }
  kr_spread_release(&raw);
  kr_free(features);
  return ok && kr_spread_join(context, records);
}

bool kr_encoder_copy(kr_context *context, const kr_encoder *encoder, const bool *muted,
                     kr_encoder *copy) {
  int64_t width = encoder->representation.width;
  kr_feature_maps maps = encoder->maps;
  json_t *description = kr_representation_to_json(&encoder->representation);
  if (!kr_representation_from_json(description, &copy->representation))
    kr_fail(context, KR_ERROR_MEMORY, "out of memory for a copy of the representation");
  json_decref(description);
  copy->representation.composition = encoder->representation.composition;
  copy->origin = KR_TAKE(context, &copy->pool, double, width);
  copy->scale = KR_TAKE(context, &copy->pool, double, width);
  if (!kr_agree(context))
    return false;
  memcpy(copy->origin, encoder->origin, (size_t)width * sizeof(double));
  memcpy(copy->scale, encoder->scale, (size_t)width * sizeof(double));
  for (int64_t j = 0; muted && j < width; j++)
    for (int64_t g = 0; muted[j] && g < maps.count; g++)
      copy->scale[g ? maps.maps[g * maps.width + j] : j] = 0;
  return kr_encoder_find_maps(context, copy);
}

void kr_encoder_release(kr_encoder *encoder) {
  kr_representation_release(&encoder->representation);
  kr_pool_release(&encoder->pool);
  *encoder = (kr_encoder){0};
}

bool kr_sort_records(kr_context *context, kr_spread *records, int64_t *ids) {
  kr_spread sorted = {0};
  double *keys = kr_allocate(context, records->total, sizeof *keys);
  bool ok = kr_agree(context);
  if (ok) {
    for (int64_t i = 0; i < records->local.count; i++)
      keys[records->first + i] =
          kr_features_sort_key(kr_record(&records->local, i), kr_record_length(&records->local, i));
    kr_sum(context, keys, records->total);
    kr_order_by_key(ids, records->total, keys);
  }
  ok = ok && kr_spread_select(context, records, ids, records->total, &sorted);
  kr_spread_release(records);
  *records = sorted;
  kr_free(keys);
  return ok;
}

bool kr_encoder_find_maps(kr_context *context, kr_encoder *encoder) {
  encoder->maps = (kr_feature_maps){.count = 1};
  if (!kr_is_surface(&encoder->representation))
    return true;
  const kr_permutations *group = &encoder->representation.molecule.group;
  int64_t width = kr_round_up(encoder->representation.width, KR_FEATURE_GROUP);
  int32_t *maps = KR_TAKE(context, &encoder->pool, int32_t, group->count * width);
  for (int64_t g = 0; maps && g < group->count; g++) {
    const int32_t *images = group->images + g * group->atoms;
    for (int32_t k = 0; k < width; k++)
      maps[g * width + k] = k;
    for (int64_t i = 0; i < group->atoms; i++)
      for (int64_t j = 0; j < i; j++)
        maps[g * width + kr_pair_index(i, j)] = (int32_t)kr_pair_index(images[i], images[j]);
  }
  encoder->maps = (kr_feature_maps){group->count, width, maps};
  return kr_agree(context);
}
