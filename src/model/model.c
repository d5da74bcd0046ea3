#include "model/model.h"

#include "base/comm.h"
#include "kernel/atomic.h"
#include "kernel/features.h"
#include "kernel/forces.h"
#include "kernel/precomputed.h"
#include "kernel/product.h"
#include "model/atomic_surface.h"
#include "model/baseline.h"
#include "model/labels.h"
#include "model/landmarks.h"
#include "model/potential.h"
#include "solve/plan.h"

#include <math.h>

int64_t kr_model_label_count(const kr_model *model) {
  return (int64_t)json_array_size(model->labels);
}

kr_status kr_model_coefficients(kr_context *context, const kr_model *model, double *coefficients) {
  int64_t samples = model->records.total, labels = kr_model_label_count(model);
  if (!kr_begin(context, nullptr))
    return context->status;
  bool is_whole = !kr_fits_slopes(model) && !model->approximation;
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
  kr_encoder_release(&self->encoder);
  json_decref(self->labels);
  json_decref(self->baselines);
  json_decref(self->history);
  json_decref(self->states);
  json_decref(self->calibration);
  kr_spread_release(&self->records);
  kr_spread_release(&self->geometry);
  kr_graph_destroy(self->graph);
  kr_free(self->op);
  kr_free(self->distances);
  kr_pool_release(&self->pool);
  kr_free(self);
  *model = nullptr;
}

bool kr_model_set_kernel(kr_context *context, kr_model *model, kr_kernel kernel) {
  double rate = kr_kernel_rate(kernel);
  if (!(rate > 1e-150 && rate < 1e150))
    return kr_fail(context, KR_ERROR_ARGUMENT, "a sigma of %g is out of range", kernel.sigma);
  kr_free(model->op);
  model->kernel = kernel;
  const kr_encoder *encoder = &model->encoder;
  const kr_spread *records = model->geometry.total ? &model->geometry : &model->records;
  if (kr_is_distance(kernel.function->radial)) /* between whole structures */
    records = &model->records;
  if (kr_is_atomic(model) && records == &model->geometry)
    model->op =
        kr_atomic_operator(context, kernel, &encoder->basis, records, kr_fits_slopes(model));
  else if (records == &model->geometry)
    model->op = kr_forces_operator(context, kernel, encoder->representation.molecule.atoms,
                                   encoder->scale, encoder->maps);
  else if (encoder->metric == KR_PRECOMPUTED)
    model->op = kr_precomputed_operator(context, kernel, encoder->representation.width);
  else
    model->op = kr_features_operator(context, kernel, encoder->maps, records);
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
  int solver = targets ? kr_solver_of(context, options) : KR_AUTO;
  self->energy_row_weight = settings.energy_row_weight != 0 ? settings.energy_row_weight : 1;
  self->virial_order = settings.virial_order;
  self->approximation = solver > KR_CG ? (kr_solver)solver : KR_AUTO;
  if (self->approximation && self->encoder.metric == KR_PRECOMPUTED)
    kr_fail(context, KR_ERROR_ARGUMENT, "a precomputed kernel takes the exact solvers");
  if (context->status)
    return false;
  return kr_representation_fit(context, data, settings.representation, labels, options,
                               &self->encoder.representation) &&
         kr_encoder_fit(context, &self->encoder, data, settings.standardize, &self->records,
                        &self->geometry) &&
         kr_order_records(context, &self->encoder, &self->records, self->ids) &&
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
  self->energy_row_weight = parent->energy_row_weight;
  self->virial_order = parent->virial_order;
  self->states = json_incref(parent->states);
  self->fits_energy = parent->fits_energy;
  self->fits_forces = parent->fits_forces;
  self->fits_virial = parent->fits_virial;
  bool ok = kr_encoder_copy(context, &parent->encoder, muted, &self->encoder) &&
            (kr_is_atomic(self)
                 ? kr_encode_atoms(context, &self->encoder, data, &self->records, &self->geometry)
                 : kr_encode(context, &self->encoder, data, &self->records)) &&
            kr_order_records(context, &self->encoder, &self->records, self->ids) &&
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
      seed,      nullptr};
}

bool kr_fit_offset(kr_context *context, kr_model *model, const kr_data *data,
                   const kr_targets *targets, kr_rows columns, const double *coefficients) {
  if (model->fits_energy)
    return true;
  int64_t samples = model->records.total, first = data->samples.first, known = 0;
  double *errors = kr_allocate(context, 2 * samples, sizeof *errors), *weights = errors + samples;
  bool ok = kr_agree(context) && kr_product(context, model->op, kr_value_rows(&model->geometry),
                                            columns, coefficients, 1, errors, nullptr);
  for (int64_t i = 0; ok && i < samples; i++) {
    bool has_energy = !isnan(targets->energies[i]);
    errors[i] = has_energy ? targets->energies[i] - errors[i] : 0;
    weights[i] = has_energy ? targets->sample_weights[i] : 0;
    known += has_energy;
  }
  json_t *offset = known ? kr_baseline_fit(context, data, kr_is_atomic(model) ? "elements" : "mean",
                                           nullptr, errors + first, weights + first)
                         : nullptr;
  if (offset)
    kr_baseline_join(context, json_array_get(model->baselines, 0), offset);
  json_decref(offset);
  kr_free(errors);
  return kr_agree(context);
}

bool kr_model_fold(kr_context *context, kr_model *model) {
  const kr_spread *geometry = &model->geometry;
  int64_t samples = geometry->total, width = model->encoder.representation.width;
  double *folded = KR_TAKE(context, &model->pool, double, samples * (1 + width));
  double *work = kr_allocate(
      context, 2 * width + KR_FOLDING_SCRATCH * model->encoder.representation.molecule.atoms,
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

bool kr_model_finish(kr_context *context, kr_model *model, const kr_data *data,
                     const kr_targets *targets) {
  if (!kr_fit_offset(context, model, data, targets, model->rows, model->coefficients))
    return false;
  if (kr_lacks_forces(model))
    return kr_measure_landmark_reach(context, model);
  if (kr_is_atomic(model))
    return kr_measure_atomic_reach(context, model);
  return (!model->fits_forces || kr_model_fold(context, model)) && kr_measure_reach(context, model);
}

const char *kr_lacks_forces(const kr_model *model) {
  if (model->approximation == KR_LOCAL)
    return "the solver local jumps wherever its neighbours change; nystrom is smooth";
  if (!kr_is_surface(&model->encoder.representation) && !kr_is_atomic(model))
    return "only the representations inverse-distance and fchl19 have continuous forces";
  if (model->encoder.basis.settings.mean != 0)
    return "the label is a mean over the atoms (fchl19:mean=0 makes it their sum)";
  if (model->kernel.function->metric == KR_MANHATTAN)
    return "the laplacian kernel has no continuous forces";
  if (kr_model_label_count(model) > 1)
    return "forces go with one label, the energy";
  if (!model->learns_energy)
    return "the label is not known to be an energy (--energy-unit says that it is)";
  return model->has_key_baseline ? "a baseline from a key has no forces" : nullptr;
}
