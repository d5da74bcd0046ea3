#include "model/model.h"

#include "base/comm.h"
#include "kernel/features.h"
#include "kernel/forces.h"
#include "kernel/precomputed.h"
#include "kernel/product.h"
#include "model/labels.h"
#include "model/potential.h"

#include <math.h>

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
  json_decref(self->calibration);
  kr_spread_release(&self->records);
  kr_spread_release(&self->geometry);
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
  const kr_encoder *encoder = &model->encoder;
  const kr_spread *records = model->geometry.total ? &model->geometry : &model->records;
  model->op = model->geometry.total
                  ? kr_forces_operator(context, kernel, encoder->representation.molecule.atoms,
                                       encoder->scale, encoder->maps)
              : encoder->metric == KR_PRECOMPUTED
                  ? kr_precomputed_operator(context, kernel, encoder->representation.width)
                  : kr_features_operator(context, kernel, encoder->maps, records);
  return kr_agree(context) && (model->rows.records == records ||
                               kr_rows_of(context, &model->pool, model->op, records, &model->rows));
}

static bool start_model(kr_context *context, const kr_data *data, const json_t *labels,
                        kr_metric metric, kr_model **model) {
  kr_model *self = *model = kr_allocate(context, 1, sizeof **model);
  if (self) {
    self->ids = KR_TAKE(context, &self->pool, int64_t, data->samples.total);
    self->labels = json_deep_copy(labels);
    self->energy_unit = data->schema.energy_unit;
    self->length_in_angstrom = data->schema.length_in_angstrom;
    self->encoder.metric = metric;
  }
  return kr_agree(context) && self;
}

bool kr_model_prepare(kr_context *context, const kr_data *data, const kr_options *options,
                      const json_t *labels, kr_settings settings, kr_model **model,
                      kr_targets *targets) {
  if (!start_model(context, data, labels, settings.kernel.function->metric, model))
    return false;
  kr_model *self = *model;
  return kr_representation_fit(context, data, settings.representation, labels, options,
                               &self->encoder.representation) &&
         kr_encoder_fit(context, &self->encoder, data, settings.standardize, &self->records) &&
         kr_sort_records(context, &self->records, self->ids) &&
         kr_model_set_kernel(context, self, settings.kernel) &&
         (!targets || (kr_choose_fit(context, data, options, self) &&
                       kr_collect_targets(context, self, data, options, targets)));
}

bool kr_model_derive(kr_context *context, const kr_model *parent, const kr_data *data,
                     const kr_options *options, const bool *muted, kr_model **model,
                     kr_targets *targets) {
  if (!start_model(context, data, parent->labels, parent->encoder.metric, model))
    return false;
  kr_model *self = *model;
  self->learns_energy = parent->learns_energy;
  self->has_key_baseline = parent->has_key_baseline;
  self->fits_energy = parent->fits_energy;
  self->fits_forces = parent->fits_forces;
  bool ok = kr_encoder_copy(context, &parent->encoder, muted, &self->encoder) &&
            kr_encode(context, &self->encoder, data, &self->records) &&
            kr_sort_records(context, &self->records, self->ids) &&
            kr_model_set_kernel(context, self, parent->kernel) &&
            kr_collect_targets(context, self, data, options, targets);
  /* An element that these data lack keeps its value, so that all the parent's have a prediction. */
  for (size_t label = 0; ok && label < json_array_size(self->baselines); label++)
    json_object_update_missing(
        json_object_get(json_array_get(self->baselines, label), "elements"),
        json_object_get(json_array_get(parent->baselines, label), "elements"));
  return ok;
}

kr_system kr_model_system(kr_model *model, const kr_targets *targets, double lambda,
                          uint64_t seed) {
  for (int64_t i = 0; i < model->rows.count; i++)
    model->ridge[i] = fmin(lambda / targets->weights[i], KR_LARGEST_RIDGE);
  return (kr_system){
      model->op, model->rows, model->ridge, targets->values, kr_model_label_count(model),
      seed,      NULL};
}

/* Forces leave a constant open: it makes the mean error of the training energies zero. */
static bool fit_offset(kr_context *context, kr_model *model, const kr_targets *targets) {
  const double *energies = targets->energies;
  int64_t samples = model->records.total;
  double *predicted = kr_allocate(context, samples, sizeof *predicted), sum = 0, total = 0;
  bool ok = kr_agree(context) && kr_product(context, model->op, kr_value_rows(&model->geometry),
                                            model->rows, model->coefficients, 1, predicted, NULL);
  for (int64_t i = 0; ok && i < samples; i++)
    if (!isnan(energies[i])) {
      double weight = targets->weights[model->rows.starts[i]];
      sum += weight * (energies[i] - predicted[i]);
      total += weight;
    }
  json_t *baseline = json_array_get(model->baselines, 0);
  double constant =
      json_number_value(json_object_get(baseline, "constant")) + (total > 0 ? sum / total : 0);
  kr_broadcast(context, &constant, sizeof constant, 0);
  json_object_set_new(baseline, "constant", json_real(constant));
  kr_free(predicted);
  return ok;
}

bool kr_model_fold(kr_context *context, kr_model *model) {
  const kr_spread *geometry = &model->geometry;
  int64_t samples = geometry->total, width = model->encoder.representation.width;
  double *folded = KR_TAKE(context, &model->pool, double, samples *(1 + width));
  double *work = kr_allocate(context, 2 * width + 24 * model->encoder.representation.molecule.atoms,
                             sizeof *work);
  bool ok = kr_agree(context);
  for (int64_t i = 0, sample = geometry->first; ok && i < geometry->local.count; i++, sample++)
    folded[sample] = kr_forces_fold(model->op, kr_record(&geometry->local, i),
                                    model->coefficients + model->rows.starts[sample], work,
                                    folded + samples + sample * width, work + width);
  kr_free(work);
  if (!ok)
    return false;
  kr_sum(context, folded, samples * (1 + width));
  model->folded = folded;
  model->slopes = folded + samples;
  return true;
}

bool kr_model_finish(kr_context *context, kr_model *model, const kr_targets *targets) {
  return (model->fits_energy || fit_offset(context, model, targets)) &&
         (!model->fits_forces || kr_model_fold(context, model)) &&
         (kr_lacks_forces(model) || kr_measure_reach(context, model));
}
