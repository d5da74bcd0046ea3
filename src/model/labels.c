#include "model/labels.h"

#include "base/choice.h"
#include "base/comm.h"
#include "base/lists.h"
#include "data/columns.h"
#include "data/extensive.h"
#include "data/measurements.h"
#include "data/names.h"
#include "model/baseline.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

json_t *kr_training_labels(kr_context *context, const kr_data *data, const kr_options *options) {
  json_t *evident = kr_evident_labels(data);
  bool has_energy = json_array_size(evident) > 0;
  json_decref(evident);
  for (int64_t j = 0; j < kr_name_count(data->schema.columns); j++)
    has_energy |= kr_is_energy_name(kr_name_at(data->schema.columns, j));
  if (!options->labels.count && !has_energy && kr_forces_find(data) >= 0)
    return json_pack("[s]", "energy");
  return kr_label_names(context, data, &options->labels);
}

const char *kr_baseline_kind(const kr_model *model, const kr_data *data, const kr_options *options,
                             int64_t label) {
  if (options->baselines.count)
    return options->baselines.names[options->baselines.count > 1 ? label : 0];
  if (kr_is_atomic(model)) /* a constant would not grow with the structure */
    return model->encoder.basis.settings.mean != 0 ? "mean" : "elements";
  const kr_composition *composition = &model->encoder.representation.composition;
  kr_scaling scaling = kr_label_scaling(data, kr_name_at(model->labels, label), options);
  bool is_sum =
      scaling == KR_UNKNOWN_SCALING ? !label && model->learns_energy : scaling > KR_UNKNOWN_SCALING;
  return composition->element_count && !composition->uniform && is_sum ? "elements" : "mean";
}

static bool parse_fit(kr_context *context, const char *list, kr_model *model) {
  static const char *const words[] = {"energy", "forces", "virial", "stress"};
  kr_word word;
  model->fits_energy = model->fits_forces = model->fits_virial = false;
  for (bool first = true; kr_next_item(&list, &word) || first; first = false) {
    int choice = KR_CHOOSE(context, "word for --fit", word.text, words);
    if (choice >= 2 && !(kr_is_atomic(model) && model->encoder.representation.composition.periodic))
      kr_fail(context, KR_ERROR_ARGUMENT,
              "a virial needs periodic structures and fchl19; --fit takes energy and forces here");
    model->fits_energy |= choice == 0;
    model->fits_forces |= choice == 1;
    model->fits_virial |= choice >= 2;
  }
  return context->status == KR_OK;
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
static bool check_pooling(kr_context *context, const kr_data *data, const kr_options *options,
                          const kr_model *model) {
  return !kr_is_atomic(model) || strstr(model->encoder.representation.name, "mean=") ||
         !kr_mixes_sums_and_means(data, model->labels, options) ||
         kr_fail(
             context, KR_ERROR_ARGUMENT,
             "of the labels %s, one is a sum over the atoms and one a mean; train a model for each",
             kr_format_names(model->labels).text);
}

bool kr_choose_fit(kr_context *context, const kr_data *data, const kr_options *options,
                   kr_model *model) {
  const char *label = kr_name_at(model->labels, 0);
  bool has_forces = kr_forces_find(data) >= 0;
  if ((options->fit && !parse_fit(context, options->fit, model)) ||
      !check_pooling(context, data, options, model))
    return false;
  model->learns_energy = kr_is_energy_name(label) || kr_fits_slopes(model) ||
                         (options->energy_unit && kr_model_label_count(model) == 1);
  model->has_key_baseline = kr_baseline_is_key(kr_baseline_kind(model, data, options, 0));
  bool has_virial = kr_is_atomic(model) && (!options->fit || model->fits_virial) &&
                    has_any(context, data, KR_VIRIAL);
  if (!options->fit) {
    bool may_fit = kr_is_energy_name(label) && !kr_lacks_forces(model);
    model->fits_forces = has_forces && may_fit &&
                         (options->forces || options->gradients ||
                          !kr_belongs_elsewhere(data, label, kr_forces_find(data))) &&
                         has_any(context, data, KR_FORCES);
    model->fits_virial = has_virial && may_fit;
    model->fits_energy = !kr_fits_slopes(model) || kr_column_find(data, label) >= 0;
  }
  if (!kr_agree(context))
    return false;
  if (kr_fits_slopes(model) && kr_lacks_forces(model))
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
