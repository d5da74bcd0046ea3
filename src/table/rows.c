#include "table/rows.h"

#include "kernel/features.h"
#include "table/precomputed.h"

#include <math.h>
#include <string.h>

typedef struct {
  const kr_encoder *encoder;
  const kr_data *data;
  kr_ragged *records;
  double *line;
} encoding;

/* Shifts and scales a sample's features into a record, less its trailing zeros. One more entry
 * follows them: the norm of the features that no training molecule has or, in a precomputed kernel,
 * the sample's number. */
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

static bool encode(kr_context *context, const kr_encoder *encoder, const kr_data *data,
                   kr_sharded *records) {
  encoding self = {encoder, data, &records->local,
                   kr_allocate(context, encoder->representation.width + 1, sizeof(double))};
  bool ok =
      kr_agree(context) &&
      encoder->representation.kind->compute_rows(context, &encoder->representation, data, 0,
                                                 data->samples.local.count, append_record, &self) &&
      kr_sharded_join(context, records);
  kr_free(self.line);
  return ok;
}

bool kr_encode_rows(kr_context *context, const kr_model *model, const kr_data *data,
                    kr_sharded *records, kr_sharded *queries) {
  const kr_encoder *encoder = &model->encoder;
  bool ok = encode(context, encoder, data, records ? records : queries);
  /* A query has no column of its own in a precomputed kernel. */
  for (int64_t i = 0;
       ok && queries && encoder->metric == KR_PRECOMPUTED && i < queries->local.count; i++)
    kr_record(&queries->local, i)[encoder->representation.width] = -1;
  return ok;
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
                           const kr_sharded *raw, bool standardize) {
  int64_t width = encoder->representation.width;
  int64_t muted = data->schema.is_table ? -1 : data->schema.findings.row_number;
  if (muted >= 0)
    kr_warn(context,
            "feature %ld numbers the rows, so it counts for nothing; --as-given makes it count",
            (long)muted + 1);
  double *moments = kr_allocate(context, 3 * width, sizeof *moments);
  if (kr_agree(context))
    kr_measure_features(context, raw, width, moments);
  for (int64_t j = 0; !context->status && j < width; j++) {
    double mean = moments[j], variance = moments[width + j], least = -moments[2 * width + j];
    /* Distances do not depend on the origin, so choose it for speed and accuracy. Padding stays
     * zero, so that it can be skipped; other features are centred, against cancellation; and for
     * the Manhattan tiles, which need that, none is negative. */
    bool varies = sqrt(variance) > 1e-11 * fabs(mean);
    /* In steps of about 1/64 of the deviation, so that the rounding of the mean cannot change which
     * entries are zero. */
    double step = varies ? ldexp(1, ilogb(variance) / 2 - 6) : 1;
    encoder->origin[j] = least + (encoder->metric == KR_MANHATTAN || least == 0 || !varies
                                      ? 0
                                      : step * round((mean - least) / step));
    if (encoder->representation.is_smooth) { /* the operator for forces knows only a scale */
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

bool kr_encode_training_rows(kr_context *context, const kr_data *data, bool standardize,
                             kr_model *model) {
  kr_encoder *encoder = &model->encoder;
  int64_t width = encoder->representation.width;
  kr_sharded raw = {};
  double *features = kr_allocate(context, 2 * width + 1, sizeof *features);
  bool ok = kr_agree(context) && encode(context, encoder, data, &raw) &&
            (encoder->metric == KR_PRECOMPUTED
                 ? is_kernel_matrix(context, data, standardize)
                 : choose_scaling(context, encoder, data, &raw, standardize));
  encoding self = {encoder, data, &model->records.local, features + width};
  for (int64_t i = 0; ok && !context->status && i < raw.local.count; i++) {
    size_t size = (size_t)kr_min(width, kr_record_length(&raw.local, i)) * sizeof *features;
    memcpy(features, kr_record(&raw.local, i), size);
    append_record(context, &self, i, features, (kr_overflow){});
    memset(features, 0, size);
  }
  kr_sharded_release(&raw);
  kr_free(features);
  return ok && kr_sharded_join(context, &model->records);
}

bool kr_mute_features(kr_context *, const kr_encoder *original, const bool *muted,
                      kr_encoder *copy) {
  kr_feature_maps maps = original->maps;
  for (int64_t j = 0; muted && j < original->representation.width; j++)
    for (int64_t g = 0; muted[j] && g < maps.count; g++)
      copy->scale[g ? maps.maps[g * maps.width + j] : j] = 0;
  return true;
}

kr_operator *kr_rows_operator(kr_context *context, const kr_model *model, const kr_sharded *on) {
  return kr_has_distances(model)
             ? kr_features_operator(context, model->kernel, model->encoder.maps, on)
             : kr_precomputed_operator(context, model->kernel, model->encoder.representation.width);
}

bool kr_stored_rows(kr_context *context, const kr_representation *, const kr_data *data,
                    int64_t first, int64_t count, kr_feature_sink sink, void *user) {
  for (int64_t i = first; i < first + count && !context->status; i++)
    sink(context, user, i, kr_data_sample(data, i).features, (kr_overflow){});
  return kr_agree(context);
}

typedef struct {
  int64_t first, width;
  double *features; /* or NULL */
} slab;

static bool copy_row(kr_context *, void *user, int64_t sample, const double *features,
                     kr_overflow) {
  const slab *to = user;
  if (to->features)
    memcpy(to->features + (sample - to->first) * to->width, features,
           (size_t)to->width * sizeof *features);
  return true;
}

bool kr_describe_rows(kr_context *context, const kr_representation *self, const kr_data *data,
                      int64_t first, int64_t count, double *features) {
  return self->kind->compute_rows(context, self, data, first, count, copy_row,
                                  &(slab){first, self->width, features});
}

bool kr_write_rows(kr_context *context, kr_store *store, const kr_model *model) {
  return kr_write_records(context, store, &model->records);
}

/* Each record of a precomputed kernel ends with its sample's number. */
static bool has_numbers(kr_model_reader self, const kr_ragged *records, int64_t width) {
  bool sound = true;
  for (int64_t i = 0; i < records->count; i++)
    sound &= kr_record_length(records, i) == width + 1 &&
             kr_is_whole(kr_record(records, i)[width], 1, (double)width);
  return kr_require(self, sound, "records");
}

bool kr_read_rows(kr_model_reader self, kr_model *model) {
  int64_t width = model->encoder.representation.width;
  return kr_read_records(self, width + !kr_has_distances(model), &model->records) &&
         (kr_has_distances(model) || has_numbers(self, &model->records.local, width));
}
