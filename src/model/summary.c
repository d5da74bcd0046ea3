/* What `train` and `info` tell of a model. */
#include "data/elements.h"
#include "data/units.h"
#include "model/atomic_surface.h"
#include "model/file.h"

static json_t *list_widths(const kr_basis *basis) {
  json_t *widths = json_object();
  for (int kind = 0; kind < basis->settings.kinds; kind++)
    json_object_set_new(widths, kr_element_symbol(basis->settings.numbers[kind]),
                        json_integer(basis->widths[kind]));
  return widths;
}

json_t *kr_model_summary(const kr_model *model) {
  json_t *kinds = json_array(), *baseline;
  size_t index;
  json_array_foreach(model->baselines, index, baseline) {
    json_array_append(kinds, json_object_get(baseline, "kind"));
  }
  json_t *summary = json_pack(
      "{sI sI sO so ss* ss ss sf}", "samples", (json_int_t)model->records.total, "features",
      (json_int_t)model->encoder.representation.width, "labels", model->labels, "baselines", kinds,
      "energy_unit", model->energy_unit, "representation", model->encoder.representation.name,
      "kernel", model->kernel.function->name, "sigma", model->kernel.sigma);
  if (kr_describes_structures(&model->encoder.representation))
    json_object_set_new(summary, "length_unit",
                        json_string(kr_length_unit_name(model->length_in_angstrom)));
  if (kr_is_surface(&model->encoder.representation))
    json_object_update_new(summary,
                           json_pack("{sI sI}", "atoms",
                                     (json_int_t)model->encoder.representation.molecule.atoms,
                                     "permutations", (json_int_t)model->encoder.maps.count));
  if (kr_is_atomic(model))
    json_object_update_new(summary, json_pack("{so so sb}", "settings",
                                              kr_fchl19_full_name(&model->encoder.basis.settings),
                                              "axes", list_widths(&model->encoder.basis), "core",
                                              kr_has_core(model)));
  json_object_set_new(summary, "exact", json_boolean(!model->approximation));
  if (model->approximation == KR_NYSTROM) {
    json_object_set_new(summary, "centers", json_integer(model->records.total));
    json_object_del(summary, "samples"); /* its history has those */
  }
  if (model->neighbors)
    json_object_update_new(summary, json_pack("{sI ss}", "neighbors", (json_int_t)model->neighbors,
                                              "method", model->graph ? "graph" : "exact"));
  json_object_update_missing(summary, model->history);
  return summary;
}
