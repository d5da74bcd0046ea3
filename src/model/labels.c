#include "model/labels.h"

#include "base/comm.h"
#include "data/columns.h"
#include "data/extensive.h"
#include "data/measurements.h"
#include "data/names.h"
#include "interface/baseline.h"

#include <string.h>

json_t *kr_training_labels(kr_context *context, const kr_data *data, const kr_spec *spec) {
  json_t *evident = kr_evident_labels(data);
  bool has_energy = json_array_size(evident) > 0;
  json_decref(evident);
  for (int64_t j = 0; j < kr_name_count(data->schema.columns); j++)
    has_energy |= kr_is_energy_name(kr_name_at(data->schema.columns, j));
  if (!spec->options.labels.count && !has_energy && kr_forces_find(data) >= 0)
    return json_pack("[s]", "energy");
  return kr_label_names(context, data, &spec->options.labels);
}

const char *kr_baseline_kind(const kr_model *model, const kr_data *data, const kr_spec *spec,
                             int64_t label) {
  if (spec->options.baselines.count)
    return spec->options.baselines.names[spec->options.baselines.count > 1 ? label : 0];
  if (kr_pools_atoms(model)) /* a constant would not grow with the structure */
    return model->encoder.representation.pooling == KR_MEAN_OVER_ATOMS ? "mean" : "elements";
  const kr_composition *composition = &model->encoder.representation.composition;
  kr_scaling scaling = kr_label_scaling(data, kr_name_at(model->labels, label), &spec->options);
  bool is_sum =
      scaling == KR_UNKNOWN_SCALING ? !label && model->learns_energy : scaling > KR_UNKNOWN_SCALING;
  return composition->element_count && !composition->uniform && is_sum ? "elements" : "mean";
}

/* Whether any sample has measured forces, or else a measured virial. */
static bool has_any(kr_context *context, const kr_data *data, kr_quantity quantity) {
  bool found = false;
  double *values = nullptr;
  for (int64_t i = 0; !found && !context->status && i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if ((values = kr_grow(context, values, 3 * sample.atom_count + 9, sizeof *values)))
      found =
          (quantity == KR_FORCES ? kr_read_forces(context, data, &sample, 1, KR_TO_FIT, values)
                                 : kr_read_virial(context, data, &sample, KR_TO_FIT, values)) > 0;
  }
  kr_free(values);
  return kr_largest(context, found);
}

/* One kernel serves all the labels. */
static bool check_pooling(kr_context *context, const kr_data *data, const kr_spec *spec,
                          const kr_model *model) {
  return !kr_pools_atoms(model) || strstr(model->encoder.representation.name, "mean=") ||
         !kr_mixes_sums_and_means(data, model->labels, &spec->options) ||
         kr_fail(
             context, KR_ERROR_ARGUMENT,
             "of the labels %s, one is a sum over the atoms and one a mean; train a model for each",
             kr_format_names(model->labels).text);
}

bool kr_choose_fit(kr_context *context, const kr_data *data, const kr_spec *spec, kr_model *model) {
  const char *label = kr_name_at(model->labels, 0);
  bool has_forces = kr_forces_find(data) >= 0;
  model->fits_energy = spec->fit & KR_FIT_ENERGY;
  model->fits_forces = spec->fit & KR_FIT_FORCES;
  model->fits_virial = spec->fit & KR_FIT_VIRIAL;
  if (model->fits_virial && !(kr_kind_of(model)->has_virials && data->composition.periodic))
    return kr_fail(
        context, KR_ERROR_ARGUMENT,
        "a virial needs periodic structures and fchl19; --fit takes energy and forces here");
  if (!check_pooling(context, data, spec, model))
    return false;
  model->learns_energy = kr_is_energy_name(label) || kr_fits_gradients(model) ||
                         (spec->options.energy_unit && kr_model_label_count(model) == 1);
  model->has_key_baseline = kr_baseline_is_key(kr_baseline_kind(model, data, spec, 0));
  bool has_virial = kr_kind_of(model)->has_virials && (!spec->fit || model->fits_virial) &&
                    has_any(context, data, KR_VIRIAL);
  if (!spec->fit) {
    bool may_fit = kr_is_energy_name(label) && !kr_lacks_forces(model);
    model->fits_forces = has_forces && may_fit &&
                         (spec->options.forces || spec->options.gradients ||
                          !kr_belongs_elsewhere(data, label, kr_forces_find(data))) &&
                         has_any(context, data, KR_FORCES);
    model->fits_virial = has_virial && may_fit;
    model->fits_energy = !kr_fits_gradients(model) || kr_column_find(data, label) >= 0;
  }
  if (!kr_agree(context))
    return false;
  if (kr_fits_gradients(model) && kr_lacks_forces(model))
    return kr_fail(context, KR_ERROR_ARGUMENT, "cannot fit forces: %s", kr_lacks_forces(model));
  if (model->fits_virial && !has_virial)
    return kr_fail(context, KR_ERROR_INPUT,
                   "%s has no virial or stress, or several that may be; name one `virial` or "
                   "`stress`, or leave it out of --fit",
                   data->schema.source);
  return !model->fits_forces || has_forces ||
         kr_fail(context, KR_ERROR_INPUT,
                 "%s has no forces, or several arrays that may be; name one `forces`, or use --fit "
                 "energy",
                 data->schema.source);
}
