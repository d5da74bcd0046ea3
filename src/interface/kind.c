#include "interface/kind.h"

#include "base/sort.h"
#include "interface/form.h"

#include <math.h>

/* The reach is this many times the distance to its nearest neighbour that this share of the
 * training samples stay within. */
constexpr double REACH_FACTOR = 1.4;
constexpr double REACH_QUANTILE = 0.99;

json_t *kr_representation_to_json(const kr_representation *self) {
  json_t *json = json_pack("{ss sI so sO*}", "name", self->name, "width", (json_int_t)self->width,
                           "composition", kr_composition_to_json(&self->composition), "columns",
                           self->columns);
  if (self->kind->to_json)
    self->kind->to_json(self, json);
  return json;
}

bool kr_fail_no_structures(kr_context *context, const kr_representation *self,
                           const kr_data *data) {
  return kr_fail(context, KR_ERROR_INPUT,
                 "%s holds no structures, which the representation %s needs", data->schema.source,
                 self->name);
}

bool kr_representation_check(kr_context *context, const kr_representation *self,
                             const kr_data *data, const kr_sample *sample, int32_t *order) {
  return data->schema.has_structures ? self->kind->check(context, self, data, sample, order)
                                     : kr_fail_no_structures(context, self, data);
}

bool kr_is_isolated_atom(const kr_representation *self, const kr_sample *sample) {
  return self->kind->is_isolated_atom && self->kind->is_isolated_atom(self, sample);
}

int64_t kr_model_label_count(const kr_model *model) {
  return (int64_t)json_array_size(model->labels);
}

const char *kr_lacks_forces(const kr_model *model) {
  if (model->form->lacks_forces)
    return model->form->lacks_forces;
  if (!model->encoder.representation.is_smooth)
    return "only the representations inverse-distance and fchl19 have continuous forces";
  if (model->encoder.representation.pooling == KR_MEAN_OVER_ATOMS)
    return "the label is a mean over the atoms (fchl19:mean=0 makes it their sum)";
  if (model->kernel.function->metric == KR_MANHATTAN)
    return "the laplacian kernel has no continuous forces";
  if (kr_model_label_count(model) > 1)
    return "forces go with one label, the energy";
  if (!model->learns_energy)
    return "the label is not known to be an energy (--energy-unit says that it is)";
  return model->has_key_baseline ? "a baseline from a key has no forces" : nullptr;
}

double kr_reach_from(const double *distances, int64_t count, int64_t *order) {
  kr_order_by_key(order, count, distances);
  return fmax(REACH_FACTOR * distances[order[(int64_t)(REACH_QUANTILE * (double)count)]], 1e-10);
}
