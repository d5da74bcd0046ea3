#include "model/encoder.h"

#include "base/comm.h"
#include "base/sort.h"
#include "kernel/describer.h"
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
  return record != nullptr;
}

bool kr_append_structure(kr_context *context, const kr_representation *representation,
                         const kr_data *data, int64_t index, bool value, bool forces, bool strain,
                         kr_ragged *bare) {
  kr_sample sample = kr_data_sample(data, index);
  double *record = kr_representation_check(context, representation, data, &sample, nullptr)
                       ? kr_ragged_append(context, bare, kr_bare_length(sample.atom_count))
                       : nullptr;
  if (record)
    kr_structure_write(&representation->fchl19, &sample, value, forces, strain, record);
  return record != nullptr;
}

static bool list_structures(kr_context *context, const kr_encoder *encoder, const kr_data *data,
                            kr_spread *bare) {
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++)
    kr_append_structure(context, &encoder->representation, data, i, true, false, false,
                        &bare->local);
  return kr_spread_join(context, bare);
}

bool kr_encode_bare(kr_context *context, const kr_encoder *encoder, const kr_ragged *bare,
                    kr_spread *records, kr_spread *structures) {
  if (!context->status)
    kr_describe_structures(context, &encoder->basis, bare,
                           structures ? &structures->local : nullptr, encoder->scale,
                           records ? &records->local : nullptr);
  return (!records || kr_spread_join(context, records)) &&
         (!structures || kr_spread_join(context, structures));
}

bool kr_encode_atoms(kr_context *context, const kr_encoder *encoder, const kr_data *data,
                     kr_spread *records, kr_spread *structures) {
  kr_spread bare = {};
  bool ok = list_structures(context, encoder, data, &bare) &&
            kr_encode_bare(context, encoder, &bare.local, records, structures);
  kr_spread_release(&bare);
  return ok;
}

bool kr_encode(kr_context *context, const kr_encoder *encoder, const kr_data *data,
               kr_spread *records) {
  if (encoder->representation.is_atomic)
    return kr_encode_atoms(context, encoder, data, records, nullptr);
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

bool kr_standardize_records(kr_context *context, const kr_encoder *encoder,
                            const kr_spread *records, kr_spread *scaled) {
  int64_t width = encoder->representation.width;
  double *moments = kr_allocate(context, 3 * width, sizeof *moments);
  if (kr_agree(context))
    measure_features(context, records, width, moments);
  for (int64_t i = 0; !context->status && i < records->local.count; i++) {
    int64_t length = kr_record_length(&records->local, i);
    double *record = kr_ragged_append(context, &scaled->local, length);
    for (int64_t j = 0; record && j < length; j++)
      record[j] =
          moments[width + j] > 0 ? kr_record(&records->local, i)[j] / sqrt(moments[width + j]) : 0;
  }
  kr_free(moments);
  return kr_spread_join(context, scaled);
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
  int64_t muted = data->schema.is_table ? -1 : data->schema.findings.row_number;
  if (muted >= 0)
    kr_warn(context,
            "feature %ld numbers the rows, so it counts for nothing; --as-given makes it count",
            (long)muted + 1);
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
    if (j == muted)
      encoder->scale[j] = 0;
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

static bool fit_atoms(kr_context *context, kr_encoder *encoder, const kr_data *data,
                      bool standardize, kr_spread *records, kr_spread *structures) {
  if (standardize || encoder->metric != KR_SQUARED_EUCLIDEAN)
    return kr_fail(
        context, KR_ERROR_ARGUMENT,
        "fchl19 takes the kernels gaussian, matern32 and matern52, and no --standardize");
  kr_spread bare = {};
  encoder->basis = kr_basis_start(&encoder->representation.fchl19);
  bool ok = list_structures(context, encoder, data, &bare) &&
            kr_basis_fit(context, &encoder->pool, &bare, &encoder->basis) &&
            kr_encode_bare(context, encoder, &bare.local, records, structures);
  kr_spread_release(&bare);
  return ok;
}

static bool fit_scaling(kr_context *context, kr_encoder *encoder, const kr_data *data,
                        bool standardize, kr_spread *records) {
  int64_t width = encoder->representation.width;
  kr_spread raw = {};
  double *features = kr_allocate(context, 2 * width + 1, sizeof *features);
  bool ok = kr_agree(context) && kr_encode(context, encoder, data, &raw) &&
            (encoder->metric == KR_PRECOMPUTED
                 ? is_kernel_matrix(context, data, standardize)
                 : choose_scaling(context, encoder, data, &raw, standardize));
  encoding self = {encoder, data, &records->local, features + width};
  for (int64_t i = 0; ok && !context->status && i < raw.local.count; i++) {
    size_t size = (size_t)kr_min(width, kr_record_length(&raw.local, i)) * sizeof *features;
    memcpy(features, kr_record(&raw.local, i), size);
    append_record(context, &self, i, features, (kr_overflow){});
    memset(features, 0, size);
  }
  kr_spread_release(&raw);
  kr_free(features);
  return ok && kr_spread_join(context, records);
}

bool kr_encoder_fit(kr_context *context, kr_encoder *encoder, const kr_data *data, bool standardize,
                    kr_spread *records, kr_spread *structures) {
  int64_t width = encoder->representation.width;
  encoder->origin = KR_TAKE(context, &encoder->pool, double, width);
  encoder->scale = KR_TAKE(context, &encoder->pool, double, width);
  for (int64_t j = 0; encoder->scale && j < width; j++)
    encoder->scale[j] = 1;
  return kr_agree(context) && kr_encoder_find_maps(context, encoder) &&
         (encoder->representation.is_atomic
              ? fit_atoms(context, encoder, data, standardize, records, structures)
              : fit_scaling(context, encoder, data, standardize, records));
}

/* Users count an atom's features in the published order. */
static void mute_axes(const bool *muted, kr_encoder *encoder) {
  kr_basis *basis = &encoder->basis;
  for (int64_t j = 0; j < basis->features; j++)
    if (muted[kr_fchl19_published_place(&basis->settings, j)]) {
      encoder->scale[j] = 0;
      for (int kind = 0; kind < basis->settings.kinds; kind++)
        memset(basis->axes[kind] + j * basis->widths[kind], 0,
               (size_t)basis->widths[kind] * sizeof(double));
    }
}

bool kr_encoder_copy(kr_context *context, const kr_encoder *encoder, const bool *muted,
                     kr_encoder *copy) {
  int64_t width = encoder->representation.width;
  kr_feature_maps maps = encoder->maps;
  json_t *description = kr_representation_to_json(&encoder->representation);
  if (!kr_representation_from_json(context, description, &copy->representation))
    kr_fail(context, KR_ERROR_MEMORY, "out of memory for a copy of the representation");
  json_decref(description);
  copy->representation.composition = encoder->representation.composition;
  copy->origin = KR_TAKE(context, &copy->pool, double, width);
  copy->scale = KR_TAKE(context, &copy->pool, double, width);
  kr_basis_copy(context, &copy->pool, &encoder->basis, &copy->basis);
  if (!kr_agree(context))
    return false;
  memcpy(copy->origin, encoder->origin, (size_t)width * sizeof(double));
  memcpy(copy->scale, encoder->scale, (size_t)width * sizeof(double));
  if (muted && encoder->representation.is_atomic)
    mute_axes(muted, copy);
  for (int64_t j = 0; muted && !encoder->representation.is_atomic && j < width; j++)
    for (int64_t g = 0; muted[j] && g < maps.count; g++)
      copy->scale[g ? maps.maps[g * maps.width + j] : j] = 0;
  return kr_encoder_find_maps(context, copy);
}

void kr_encoder_release(kr_encoder *encoder) {
  kr_representation_release(&encoder->representation);
  kr_pool_release(&encoder->pool);
  *encoder = (kr_encoder){};
}

bool kr_order_records(kr_context *context, const kr_encoder *encoder, kr_spread *records,
                      int64_t *ids) {
  if (encoder->representation.is_atomic) { /* each block is sorted by element inside */
    for (int64_t i = 0; i < records->total; i++)
      ids[i] = i;
    return true;
  }
  kr_spread sorted = {};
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
  int32_t *maps = KR_TAKE(context, &encoder->pool, int32_t, group->count *width);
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
