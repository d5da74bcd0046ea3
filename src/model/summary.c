/* What `train` and `info` tell of a model. */
#include "data/units.h"
#include "model/file.h"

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
  if (kr_kind_of(model)->needs_structures)
    json_object_set_new(summary, "length_unit",
                        json_string(kr_length_unit_name(model->length_in_angstrom)));
  if (kr_kind_of(model)->summarize)
    kr_kind_of(model)->summarize(model, summary);
  json_object_set_new(summary, "exact", json_boolean(!model->form->approximation));
  if (model->form->summarize)
    model->form->summarize(model, summary);
  json_object_update_missing(summary, model->history);
  return summary;
}
