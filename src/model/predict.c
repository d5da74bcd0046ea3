#include "model/predict.h"

#include "base/call.h"
#include "base/comm.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/states.h"
#include "data/units.h"
#include "interface/baseline.h"
#include "io/write.h"
#include "model/landmarks.h"

#include <math.h>
#include <string.h>

double kr_label_factor(const kr_model *model, int64_t label, const char *from, const char *to) {
  if (label ? !kr_is_energy_name(kr_name_at(model->labels, label)) : !model->learns_energy)
    return 1;
  return kr_energy_factor(from ? from : model->energy_unit, to ? to : model->energy_unit);
}

bool kr_check_length_unit(kr_context *context, const kr_model *model, const kr_data *data) {
  return !kr_kind_of(model)->needs_structures || model->length_in_angstrom == 1 ||
         !data->schema.assumes_angstrom ||
         kr_fail(context, KR_ERROR_INPUT,
                 "the model was trained on lengths in %s, and %s states no unit; give it with "
                 "--length-unit",
                 kr_length_unit_name(model->length_in_angstrom), data->schema.source);
}

static bool wants_forces(const kr_options *options, const kr_data *data) {
  return options->hessian || !options->skip_forces || kr_forces_find(data) >= 0 ||
         kr_virial_find(data) >= 0;
}

static bool choose_unit(kr_context *context, const kr_options *options, kr_predictions *self) {
  const char *own = self->model->energy_unit, *asked;
  if (!kr_energy_unit_option(context, options->energy_unit, &asked))
    return false;
  if (asked && !own && asked != self->data->schema.energy_unit)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "the model's energy unit is unknown, so it cannot be converted; train it with "
                   "--energy-unit");
  const char *given = self->data->schema.energy_unit ? self->data->schema.energy_unit : own;
  bool converts = self->model->learns_energy;
  for (int64_t label = 1; label < kr_model_label_count(self->model); label++)
    converts |= kr_is_energy_name(kr_name_at(self->model->labels, label));
  if (!converts && asked && asked != given)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "the label '%s' is not known to be an energy, so it cannot be "
                   "converted; train it with --energy-unit",
                   kr_name_at(self->model->labels, 0));
  if (own && converts)
    self->energy_unit = asked ? asked : given;
  return true;
}

/* The baselines, for all samples in the order of the data, label after label. */
static bool evaluate_baselines(kr_context *context, const kr_model *model, const kr_data *data,
                               double *values) {
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  for (int64_t label = 0; label < labels; label++)
    if (!kr_baseline_add(context, json_array_get(model->baselines, (size_t)label), data, 1,
                         kr_label_factor(model, label, data->schema.energy_unit, nullptr),
                         values + label * samples + data->samples.first))
      return false;
  kr_sum(context, values, samples * labels);
  return true;
}

/* What the kernel gives, in the order `ids`. */
static bool sum_kernels(kr_context *context, kr_predictions *self, int64_t *ids, double *learnt) {
  const kr_model *model = self->model;
  int64_t samples = self->data->samples.total;
  if (model->reach > 0)
    self->extrapolation = KR_TAKE(context, &self->pool, double, samples);
  if (model->form->leave_out)
    self->variances = KR_TAKE(context, &self->pool, double, samples);
  for (int64_t i = 0; i < samples; i++)
    ids[i] = i;
  kr_sharded queries = {};
  bool ok =
      kr_agree(context) && kr_model_queries(context, model, self->data, &queries) &&
      (!self->extrapolation ||
       kr_landmark_extrapolation(context, model, &queries, self->extrapolation)) &&
      model->form->sum_kernels(
          context, model, &(kr_kernel_sums){self->data, &queries, ids, learnt, self->variances});
  kr_sharded_release(&queries);
  return ok;
}

static bool predict_values(kr_context *context, kr_predictions *self) {
  const kr_model *model = self->model;
  int64_t samples = self->data->samples.total, labels = kr_model_label_count(model);
  kr_pool pool = {};
  int64_t *ids = KR_TAKE(context, &pool, int64_t, samples);
  double *learnt = KR_TAKE(context, &pool, double, samples *labels);
  double *baselines = KR_TAKE(context, &pool, double, samples *labels);
  self->values = KR_TAKE(context, &self->pool, double, samples *labels);
  bool ok = kr_agree(context) && sum_kernels(context, self, ids, learnt) &&
            evaluate_baselines(context, model, self->data, baselines);
  for (int64_t label = 0; ok && label < labels; label++) {
    double factor = kr_label_factor(model, label, nullptr, self->energy_unit);
    for (int64_t i = 0; i < samples; i++)
      self->values[ids[i] * labels + label] =
          factor * (learnt[i + label * samples] + baselines[ids[i] + label * samples]);
  }
  kr_pool_release(&pool);
  return ok;
}

bool kr_add_stresses(kr_context *context, kr_predictions *self, const double *virials) {
  const kr_data *data = self->data;
  if (!data->composition.periodic)
    return true;
  double *stresses = kr_add_extra(context, self, "stress", 9),
         *all = kr_add_extra(context, self, "virial", 9);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0, at = 9 * data->samples.first; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double volume = kr_sample_volume(data, &sample);
    for (int k = 0; k < 9; k++, at++) {
      all[at] = virials[at];
      stresses[at] = volume > 0 ? -virials[at] / volume : NAN;
    }
  }
  kr_sum(context, stresses, 9 * data->samples.total);
  kr_sum(context, all, 9 * data->samples.total);
  return true;
}

/* Takes the arrays of the outputs from one, so that one sum joins the ranks' parts. Returns its
 * size. */
static int64_t lay_out(kr_context *context, bool has_core, bool forces, kr_predictions *self) {
  int64_t samples = self->data->samples.total,
          atoms = self->atom_starts ? self->atom_starts[samples] : 0, size = 0;
  const struct {
    double **array;
    int64_t size;
  } parts[] = {{&self->values, samples},
               {&self->extrapolation, samples},
               {&self->core_energies, has_core * samples},
               {&self->atom_energies, kr_pools_atoms(self->model) * atoms},
               {&self->forces, forces ? 3 * atoms : 0}};
  for (int i = 0; i < KR_COUNT(parts); i++)
    size += parts[i].size;
  double *rest = KR_TAKE(context, &self->pool, double, size);
  for (int i = 0; rest && i < KR_COUNT(parts); rest += parts[i++].size)
    *parts[i].array = parts[i].size ? rest : nullptr;
  return size;
}

bool kr_predict_surface(kr_context *context, bool forces, kr_predictions *self) {
  const kr_model *model = self->model;
  const kr_data *data = self->data;
  if ((forces || kr_pools_atoms(model)) &&
      !(self->atom_starts = kr_data_atom_starts(context, &self->pool, data)))
    return false;
  kr_evaluator *evaluator = kr_kind_of(model)->make_evaluator(context, model, true);
  if (!evaluator)
    return false;
  int64_t size = lay_out(context, evaluator->has_core, forces, self),
          count = data->samples.local.count;
  kr_batch_outputs outputs = {.model = model,
                              .data = data,
                              .factor = kr_label_factor(model, 0, nullptr, self->energy_unit),
                              .energies = self->values,
                              .extrapolation = self->extrapolation,
                              .atom_starts = self->atom_starts,
                              .forces = self->forces,
                              .atom_energies = self->atom_energies,
                              .core_energies = self->core_energies};
  if (forces && data->composition.periodic)
    outputs.virials = KR_TAKE(context, &evaluator->pool, double, 9 * data->samples.total);
  for (int64_t done = 0; kr_agree(context) && kr_largest(context, count - done);) {
    kr_progress(context, "predicting", (double)done / (double)kr_max(count, 1));
    done = evaluator->evaluate_batch(context, evaluator, &outputs, done);
  }
  kr_progress(context, "predicting", 1);
  bool ok = context->status == KR_OK;
  if (ok) {
    kr_sum(context, self->values, size);
    self->extras[self->extra_count++] = (kr_extra){"extrapolation", 1, self->extrapolation};
  }
  ok = ok && (!outputs.virials || kr_add_stresses(context, self, outputs.virials));
  kr_evaluator_destroy(evaluator);
  return ok;
}

static bool predict(kr_context *context, const kr_options *options, kr_predictions *self) {
  const char *lack = kr_lacks_forces(self->model);
  if (lack && options->hessian)
    return kr_fail(context, KR_ERROR_INPUT, "this model has no Hessian: %s", lack);
  return choose_unit(context, options, self) &&
         kr_check_length_unit(context, self->model, self->data) &&
         kr_check_states(context, self->data, self->model->states) &&
         (lack ? predict_values(context, self)
               : kr_predict_surface(context, wants_forces(options, self->data), self)) &&
         (!options->hessian || kr_predict_vibrations(context, self));
}

bool kr_make_predictions(kr_context *context, const kr_model *model, const kr_data *data,
                         const kr_options *options, kr_predictions **predictions) {
  kr_predictions *self = *predictions = kr_allocate(context, 1, sizeof **predictions);
  if (self)
    *self = (kr_predictions){.model = model, .data = data, .is_prediction = true};
  if (!kr_agree(context) || !self || !predict(context, options, self))
    kr_predictions_destroy(predictions);
  return *predictions != nullptr;
}

kr_status kr_predict(kr_context *context, const kr_model *model, const kr_data *data,
                     const kr_options *options, kr_predictions **predictions) {
  *predictions = nullptr;
  if (!kr_begin(context, &options))
    return context->status;
  double start = kr_now();
  if (!kr_make_predictions(context, model, data, options, predictions))
    return context->status;
  const double *extrapolation = (*predictions)->extrapolation;
  int64_t beyond = 0, first = -1;
  for (int64_t i = 0; extrapolation && i < data->samples.total; i++)
    if (extrapolation[i] > 1 && !beyond++)
      first = i;
  if (beyond)
    kr_report(context, "first_extrapolated", json_integer(first));
  kr_report_all(context,
                json_pack("{ss* so* sI ss* sf}", "approximation", model->form->approximation,
                          "extrapolated", extrapolation ? json_integer(beyond) : nullptr, "samples",
                          (json_int_t)data->samples.total, "energy_unit",
                          (*predictions)->energy_unit, "predict_seconds", kr_now() - start));
  return KR_OK;
}

static int find_extra(const kr_predictions *self, const char *name) {
  int index = 0;
  while (index < self->extra_count && strcmp(self->extras[index].name, name) != 0)
    index++;
  return index;
}

double *kr_add_extra(kr_context *context, kr_predictions *self, const char *name, int64_t width) {
  double *values = KR_TAKE(context, &self->pool, double, self->data->samples.total *width);
  int index = find_extra(self, name);
  self->extras[index] = (kr_extra){name, width, values};
  self->extra_count += index == self->extra_count;
  return values;
}

const double *kr_predictions_extra(const kr_predictions *predictions, const char *name,
                                   int64_t *width) {
  int index = find_extra(predictions, name);
  kr_extra extra = index < predictions->extra_count ? predictions->extras[index] : (kr_extra){};
  if (width)
    *width = extra.width;
  return extra.values;
}

int64_t kr_predictions_count(const kr_predictions *predictions) {
  return predictions->data->samples.total;
}

const double *kr_predictions_values(const kr_predictions *predictions) {
  return predictions->values;
}

const double *kr_predictions_forces(const kr_predictions *predictions) {
  return predictions->forces;
}

const double *kr_predictions_atom_energies(const kr_predictions *predictions) {
  return predictions->atom_energies;
}

const int64_t *kr_predictions_atom_starts(const kr_predictions *predictions) {
  return predictions->atom_starts;
}

const double *kr_predictions_extrapolation(const kr_predictions *predictions) {
  return predictions->extrapolation;
}

kr_status kr_predictions_write(kr_context *context, const kr_predictions *predictions,
                               const char *path) {
  if (!kr_begin(context, nullptr))
    return context->status;
  kr_results results = {.labels = predictions->values ? predictions->model->labels : nullptr,
                        .values = predictions->values,
                        .forces = predictions->forces,
                        .atom_energies = predictions->atom_energies,
                        .energy_unit = predictions->energy_unit,
                        .extra_count = predictions->extra_count,
                        .extras = predictions->extras};
  kr_write_results(context, predictions->data, &results, path);
  return context->status;
}

kr_status kr_predictions_check_path(kr_context *context, const kr_data *data, const char *path) {
  if (!kr_begin(context, nullptr))
    return context->status;
  kr_check_results_path(context, data, path);
  return context->status;
}

void kr_predictions_destroy(kr_predictions **predictions) {
  if (*predictions) {
    kr_pool_release(&(*predictions)->pool);
    kr_model_destroy(&(*predictions)->own_model);
    kr_data_destroy(&(*predictions)->own_data);
  }
  kr_free(*predictions);
  *predictions = nullptr;
}
