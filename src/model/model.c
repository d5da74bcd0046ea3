#include "model/model.h"

#include "base/comm.h"
#include "data/columns.h"
#include "model/baseline.h"

int64_t kr_model_label_count(const kr_model *model) {
  return (int64_t)json_array_size(model->labels);
}

void kr_model_destroy(kr_model **model) {
  kr_model *self = *model;
  if (!self)
    return;
  kr_encoder_release(&self->encoder);
  json_decref(self->labels);
  json_decref(self->baselines);
  json_decref(self->history);
  kr_spread_release(&self->records);
  kr_free(self->op);
  kr_pool_release(&self->pool);
  kr_free(self);
  *model = NULL;
}

bool kr_model_set_kernel(kr_context *context, kr_model *model, kr_kernel kernel) {
  double rate = kr_kernel_rate(kernel);
  if (!(rate > 1e-150 && rate < 1e150))
    return kr_fail(context, KR_ERROR_ARGUMENT, "a sigma of %g is out of range", kernel.sigma);
  kr_free(model->op);
  model->kernel = kernel;
  model->op = kr_encoder_operator(context, &model->encoder, kernel, &model->records);
  return model->op && (model->rows.records ||
                       kr_rows_of(context, &model->pool, model->op, &model->records, &model->rows));
}

/* For all samples, in the order of the data. */
static bool read_weights(kr_context *context, const kr_data *data, const kr_options *options,
                         double *weights) {
  for (int64_t i = 0; i < data->samples.total; i++)
    weights[i] = 1;
  if (options->weight && !kr_column_gather(context, data, options->weight, false, weights))
    return false;
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (!(weights[data->samples.first + i] > 0))
      kr_fail_at(context, data, &sample,
                 "the weight '%s' must be above zero; remove a sample that is not to count",
                 options->weight);
  }
  return kr_agree(context);
}

static const char *baseline_kind(const kr_model *model, const kr_options *options, size_t label) {
  if (options->baselines.count)
    return options->baselines.names[options->baselines.count > 1 ? label : 0];
  const kr_composition *composition = &model->encoder.representation.composition;
  bool mixed = composition->element_count && !composition->uniform;
  return mixed && kr_is_energy_name(json_string_value(json_array_get(model->labels, label)))
             ? "elements"
             : "mean";
}

/* Fits the baselines, and leaves the rest of each label for all samples, in the order of the data.
 */
static bool read_labels(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_options *options, const double *weights, double *values) {
  size_t index;
  json_t *label;
  if (options->baselines.count > 1 && options->baselines.count != kr_model_label_count(model))
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "%d baselines for %ld labels; give --baseline once, or once for each label",
                   options->baselines.count, (long)kr_model_label_count(model));
  model->baselines = json_array();
  json_array_foreach(model->labels, index, label) {
    double *mine = values + (int64_t)index * data->samples.total + data->samples.first;
    json_t *name = json_pack("[O]", label), *baseline = NULL;
    if (kr_columns_read(context, data, name, false, mine, 1))
      baseline = kr_baseline_fit(context, data, baseline_kind(model, options, index), mine,
                                 weights + data->samples.first);
    json_decref(name);
    json_array_append_new(model->baselines, baseline);
    if (!baseline || !kr_baseline_add(context, baseline, data, -1, 1, mine))
      return false;
  }
  kr_sum(context, values, data->samples.total * kr_model_label_count(model));
  return true;
}

static bool collect_targets(kr_context *context, kr_model *model, const kr_data *data,
                            const kr_options *options, kr_targets *targets) {
  int64_t samples = data->samples.total, rows = model->rows.count;
  int64_t labels = kr_model_label_count(model);
  kr_pool pool = {0};
  double *weights = KR_TAKE(context, &pool, double, samples);
  double *values = KR_TAKE(context, &pool, double, samples *labels);
  targets->values = KR_TAKE(context, &targets->pool, double, rows *labels);
  targets->weights = KR_TAKE(context, &targets->pool, double, rows);
  bool ok = kr_agree(context) && read_weights(context, data, options, weights) &&
            read_labels(context, model, data, options, weights, values);
  for (int64_t i = 0; ok && i < samples; i++) {
    targets->weights[i] = weights[model->ids[i]];
    for (int64_t label = 0; label < labels; label++)
      targets->values[i + label * rows] = values[model->ids[i] + label * samples];
  }
  kr_pool_release(&pool);
  return ok;
}

bool kr_model_prepare(kr_context *context, const kr_data *data, const kr_options *options,
                      const json_t *labels, kr_settings settings, kr_model **model,
                      kr_targets *targets) {
  kr_model *self = *model = kr_allocate(context, 1, sizeof **model);
  if (self) {
    self->ids = KR_TAKE(context, &self->pool, int64_t, data->samples.total);
    self->labels = json_deep_copy(labels);
    self->energy_unit = data->schema.energy_unit;
    self->encoder.metric = settings.kernel.function->metric;
  }
  return kr_agree(context) &&
         kr_representation_fit(context, data, settings.representation, labels, options,
                               &self->encoder.representation) &&
         kr_encoder_fit(context, &self->encoder, data, settings.standardize, &self->records) &&
         kr_sort_records(context, &self->records, self->ids) &&
         kr_model_set_kernel(context, self, settings.kernel) &&
         (!targets || collect_targets(context, self, data, options, targets));
}

kr_system kr_targets_system(const kr_model *model, kr_rows rows, const kr_targets *targets,
                            double lambda, uint64_t seed, double *ridge) {
  for (int64_t i = 0; i < rows.count; i++)
    ridge[i] = lambda / targets->weights[i];
  return (kr_system){model->op, rows, ridge, targets->values, kr_model_label_count(model), seed};
}
