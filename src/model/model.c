#include "model/model.h"

#include "base/call.h"
#include "base/comm.h"
#include "interface/baseline.h"
#include "kernel/product.h"
#include "model/forms.h"
#include "model/labels.h"
#include "model/landmarks.h"
#include "model/representation.h"

#include <math.h>

kr_status kr_model_coefficients(kr_context *context, const kr_model *model, double *coefficients) {
  int64_t samples = model->records.total, labels = kr_model_label_count(model);
  if (!kr_begin(context, nullptr))
    return context->status;
  bool is_whole = !kr_fits_gradients(model) && !model->form->approximation;
  for (int64_t i = 0; i < samples; i++) /* `ablate` leaves gaps */
    is_whole &= model->ids[i] >= 0 && model->ids[i] < samples;
  if (!is_whole)
    kr_fail(context, KR_ERROR_ARGUMENT,
            "this model has not one coefficient for each training sample");
  for (int64_t i = 0; is_whole && i < samples * labels; i++)
    coefficients[model->ids[i % samples] * labels + i / samples] = model->coefficients[i];
  return context->status;
}

void kr_model_destroy(kr_model **model) {
  kr_model *self = *model;
  if (!self)
    return;
  kr_representation_release(&self->encoder.representation);
  kr_pool_release(&self->encoder.pool);
  json_decref(self->labels);
  json_decref(self->baselines);
  json_decref(self->history);
  json_decref(self->states);
  json_decref(self->calibration);
  kr_sharded_release(&self->records);
  kr_sharded_release(&self->structures);
  kr_graph_destroy(self->graph);
  kr_free(self->op);
  kr_free(self->distances);
  kr_pool_release(&self->pool);
  kr_free(self);
  *model = nullptr;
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
    self->encoder.maps.count = 1;
    self->form = kr_form_for(KR_AUTO);
  }
  return kr_agree(context) && self;
}

/* Gives an encoder that has its representation the origin and the scale of `original`; or, if that
 * is NULL, those that change nothing. */
static bool start_scaling(kr_context *context, const kr_encoder *original, kr_encoder *encoder) {
  int64_t width = encoder->representation.width;
  encoder->origin = KR_TAKE(context, &encoder->pool, double, width);
  encoder->scale = KR_TAKE(context, &encoder->pool, double, width);
  for (int64_t j = 0; encoder->origin && encoder->scale && j < width; j++) {
    encoder->origin[j] = original ? original->origin[j] : 0;
    encoder->scale[j] = original ? original->scale[j] : 1;
  }
  return kr_agree(context);
}

static bool copy_encoder(kr_context *context, const kr_encoder *original, const bool *muted,
                         kr_encoder *copy) {
  json_t *description = kr_representation_to_json(&original->representation);
  if (!kr_representation_from_json(context, description, &copy->representation))
    kr_fail(context, KR_ERROR_MEMORY, "out of memory for a copy of the representation");
  json_decref(description);
  copy->representation.composition = original->representation.composition;
  return kr_agree(context) && start_scaling(context, original, copy) &&
         original->representation.kind->copy_encoder(context, original, muted, copy);
}

bool kr_model_prepare(kr_context *context, const kr_data *data, const kr_spec *spec,
                      const json_t *labels, kr_settings settings, kr_model **model,
                      kr_targets *targets) {
  if (!start_model(context, data, labels, settings.kernel.function->metric, model))
    return false;
  kr_model *self = *model;
  self->energy_row_weight = settings.energy_row_weight != 0 ? settings.energy_row_weight : 1;
  self->virial_order = settings.virial_order;
  self->form = kr_form_for(targets ? spec->solving.solver : KR_AUTO);
  if (self->form->approximation && !kr_has_distances(self))
    kr_fail(context, KR_ERROR_ARGUMENT, "a precomputed kernel takes the exact solvers");
  if (context->status)
    return false;
  return kr_representation_fit(context, data, settings.representation, labels, spec,
                               &self->encoder.representation) &&
         start_scaling(context, nullptr, &self->encoder) &&
         kr_kind_of(self)->encode_training(context, data, settings.standardize, self) &&
         kr_order_records(context, self, &self->records, self->ids) &&
         kr_model_set_kernel(context, self, settings.kernel) &&
         (!targets || (kr_choose_fit(context, data, spec, self) &&
                       kr_collect_targets(context, self, data, spec, targets)));
}

bool kr_model_derive(kr_context *context, const kr_model *parent, const kr_data *data,
                     const kr_spec *spec, const bool *muted, kr_model **model,
                     kr_targets *targets) {
  if (!start_model(context, data, parent->labels, parent->encoder.metric, model))
    return false;
  kr_model *self = *model;
  self->learns_energy = parent->learns_energy;
  self->has_key_baseline = parent->has_key_baseline;
  self->energy_row_weight = parent->energy_row_weight;
  self->virial_order = parent->virial_order;
  self->states = json_incref(parent->states);
  self->fits_energy = parent->fits_energy;
  self->fits_forces = parent->fits_forces;
  self->fits_virial = parent->fits_virial;
  bool ok = copy_encoder(context, &parent->encoder, muted, &self->encoder) &&
            kr_kind_of(self)->encode(context, self, data, &self->records,
                                     kr_pools_atoms(self) ? &self->structures : nullptr) &&
            kr_order_records(context, self, &self->records, self->ids) &&
            kr_model_set_kernel(context, self, parent->kernel) &&
            kr_collect_targets(context, self, data, spec, targets);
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
      seed,      nullptr};
}

bool kr_fit_offset(kr_context *context, kr_model *model, const kr_data *data,
                   const kr_targets *targets, kr_rows columns, const double *coefficients) {
  if (model->fits_energy)
    return true;
  int64_t samples = model->records.total, first = data->samples.first, known = 0;
  double *errors = kr_allocate(context, 2 * samples, sizeof *errors), *weights = errors + samples;
  bool ok = kr_agree(context) && kr_product(context, model->op, kr_value_rows(&model->structures),
                                            columns, coefficients, 1, errors, nullptr);
  for (int64_t i = 0; ok && i < samples; i++) {
    bool has_energy = !isnan(targets->energies[i]);
    errors[i] = has_energy ? targets->energies[i] - errors[i] : 0;
    weights[i] = has_energy ? targets->sample_weights[i] : 0;
    known += has_energy;
  }
  json_t *offset = known
                       ? kr_baseline_fit(context, data, kr_pools_atoms(model) ? "elements" : "mean",
                                         nullptr, errors + first, weights + first)
                       : nullptr;
  if (offset)
    kr_baseline_join(context, json_array_get(model->baselines, 0), offset);
  json_decref(offset);
  kr_free(errors);
  return kr_agree(context);
}

bool kr_model_finish(kr_context *context, kr_model *model, const kr_data *data,
                     const kr_targets *targets) {
  if (!kr_fit_offset(context, model, data, targets, model->rows, model->coefficients))
    return false;
  if (kr_lacks_forces(model))
    return kr_measure_landmark_reach(context, model);
  const kr_kind *kind = kr_kind_of(model);
  return (!kind->take_coefficients || kind->take_coefficients(context, model)) &&
         kind->measure_reach(context, model);
}
