#include "model/file.h"

#include "base/call.h"
#include "base/choice.h"
#include "base/comm.h"
#include "data/units.h"
#include "io/store.h"
#include "model/forms.h"
#include "model/landmarks.h"
#include "model/representation.h"
#include "solve/plan.h"

enum { MODEL_FORMAT = 1 };

kr_status kr_model_save(kr_context *context, const kr_model *model, const char *path) {
  if (!kr_begin(context, nullptr))
    return context->status;
  const kr_encoder *encoder = &model->encoder;
  int64_t width = encoder->representation.width;
  kr_store *store = nullptr;
  json_t *description = json_pack(
      "{so ss sf sO sO sb sb sb sb sf ss? ss sO sO* sO*}", "representation",
      kr_representation_to_json(&encoder->representation), "kernel", model->kernel.function->name,
      "sigma", model->kernel.sigma, "labels", model->labels, "baselines", model->baselines,
      "learns_energy", model->learns_energy, "fits_energy", model->fits_energy, "fits_forces",
      model->fits_forces, "fits_virial", model->fits_virial, "reach", model->reach, "energy_unit",
      model->energy_unit, "length_unit", kr_length_unit_name(model->length_in_angstrom), "history",
      model->history, "calibration", model->calibration, "states",
      json_object_size(model->states) ? model->states : nullptr);
  if (model->form->approximation)
    json_object_set_new(description, "approximation",
                        json_pack("{ss sI sb}", "solver", model->form->approximation, "neighbors",
                                  (json_int_t)model->neighbors, "graph", model->graph != nullptr));
  if (kr_store_create(context, path, "model", MODEL_FORMAT, &store) &&
      kr_store_write_json(context, store, "description", description) &&
      kr_store_write_whole(context, store, "origin", KR_FLOAT64, width, 0, encoder->origin) &&
      kr_store_write_whole(context, store, "scale", KR_FLOAT64, width, 0, encoder->scale) &&
      kr_store_write_whole(context, store, "ids", KR_INT64, model->records.total, 0, model->ids) &&
      kr_store_write_whole(context, store, "coefficients", KR_FLOAT64, kr_model_label_count(model),
                           model->rows.count, model->coefficients) &&
      kr_store_write_whole(context, store, "ridge", KR_FLOAT64, model->rows.count, 0,
                           model->ridge) &&
      kr_kind_of(model)->write(context, store, model) &&
      (!model->graph || kr_graph_write(context, store, model->graph)))
    kr_store_commit(context, store);
  kr_store_close(store);
  json_decref(description);
  return context->status;
}

static bool is_consistent(const kr_model *model) {
  return (kr_kind_of(model)->has_virials || !model->fits_virial) &&
         (kr_lacks_forces(model) ? model->fits_energy && !kr_fits_gradients(model) &&
                                       (model->reach == 0 || kr_has_landmarks(model))
                                 : model->reach > 0);
}

static bool find_form(const json_t *approximation, kr_model *model) {
  const char *name = json_string_value(json_object_get(approximation, "solver"));
  int solver = name ? KR_CHOOSE(&(kr_context){}, "solver", name, kr_solver_names) : KR_AUTO;
  model->form = kr_form_for((kr_solver)kr_max(solver, KR_AUTO));
  return !approximation ||
         (model->form->approximation && !kr_fits_gradients(model) && kr_has_distances(model));
}

static bool unpack_description(kr_context *context, json_t *description, kr_model *model) {
  json_t *representation, *labels, *baselines, *unit, *history, *label;
  const char *kernel, *length_unit;
  int learns_energy, fits_energy, fits_forces;
  kr_context quiet = {};
  size_t index;
  if (json_unpack(description, "{so ss sF so so sb sb sb sF so ss so}", "representation",
                  &representation, "kernel", &kernel, "sigma", &model->kernel.sigma, "labels",
                  &labels, "baselines", &baselines, "learns_energy", &learns_energy, "fits_energy",
                  &fits_energy, "fits_forces", &fits_forces, "reach", &model->reach, "energy_unit",
                  &unit, "length_unit", &length_unit, "history", &history))
    return false;
  model->length_in_angstrom = kr_length_unit(length_unit);
  model->learns_energy = learns_energy;
  model->fits_energy = fits_energy;
  model->fits_forces = fits_forces;
  model->fits_virial = json_is_true(json_object_get(description, "fits_virial"));
  model->has_key_baseline = json_object_get(json_array_get(baselines, 0), "key") != nullptr;
  model->labels = json_incref(labels);
  model->baselines = json_incref(baselines);
  model->history = json_incref(history);
  model->calibration = json_incref(json_object_get(description, "calibration"));
  model->states = json_incref(json_object_get(description, "states"));
  model->energy_unit = json_is_string(unit) ? kr_energy_unit(json_string_value(unit)) : nullptr;
  model->kernel.function = kr_function_find(&quiet, kernel);
  json_array_foreach(labels, index, label) {
    if (!json_is_string(label))
      return false;
  }
  if (!model->kernel.function || model->length_in_angstrom == 0 || !json_array_size(labels) ||
      json_array_size(baselines) != json_array_size(labels))
    return false;
  model->encoder.metric = model->kernel.function->metric;
  model->encoder.maps.count = 1;
  return kr_representation_from_json(context, representation, &model->encoder.representation) &&
         find_form(json_object_get(description, "approximation"), model) && is_consistent(model);
}

static bool read_contents(kr_model_reader self, json_t *description, kr_model *model) {
  if (!kr_require(self, unpack_description(self.context, description, model), "description"))
    return false;
  const kr_kind *kind = kr_kind_of(model);
  kr_encoder *encoder = &model->encoder;
  int64_t width = encoder->representation.width;
  return (encoder->origin = kr_read_array(self, &encoder->pool, "origin", KR_FLOAT64, width, 0)) &&
         (encoder->scale = kr_read_array(self, &encoder->pool, "scale", KR_FLOAT64, width, 0)) &&
         kind->read(self, model) && kr_model_set_kernel(self.context, model, model->kernel) &&
         (model->ids =
              kr_read_array(self, &model->pool, "ids", KR_INT64, model->records.total, 0)) &&
         (model->coefficients = kr_read_array(self, &model->pool, "coefficients", KR_FLOAT64,
                                              kr_model_label_count(model), model->rows.count)) &&
         (model->ridge =
              kr_read_array(self, &model->pool, "ridge", KR_FLOAT64, model->rows.count, 0)) &&
         (!kind->take_coefficients || kind->take_coefficients(self.context, model)) &&
         (!model->form->read ||
          model->form->read(self, json_object_get(description, "approximation"), model));
}

bool kr_model_read(kr_context *context, const char *path, kr_model **model) {
  kr_model_reader self = {context, nullptr, path};
  json_t *description = nullptr;
  *model = kr_allocate(context, 1, sizeof **model);
  bool ok = kr_agree(context) && kr_store_open(context, path, &self.store) &&
            kr_store_require(context, self.store, "model", MODEL_FORMAT) &&
            (description = kr_store_read_json(context, self.store, "description")) &&
            read_contents(self, description, *model);
  json_decref(description);
  kr_store_close(self.store);
  if (!ok)
    kr_model_destroy(model);
  return ok;
}

kr_status kr_model_load(kr_context *context, const char *path, kr_model **model) {
  *model = nullptr;
  if (!kr_begin(context, nullptr))
    return context->status;
  if (kr_model_read(context, path, model))
    kr_report_all(context, kr_model_summary(*model));
  return context->status;
}
