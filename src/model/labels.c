#include "model/labels.h"

#include "base/choice.h"
#include "base/comm.h"
#include "base/lists.h"
#include "data/columns.h"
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

const char *kr_baseline_kind(const kr_model *model, const kr_options *options, int64_t label) {
  if (options->baselines.count)
    return options->baselines.names[options->baselines.count > 1 ? label : 0];
  if (kr_is_atomic(model)) /* a constant would not grow with the structure */
    return model->encoder.basis.settings.mean != 0 ? "mean" : "elements";
  const kr_composition *composition = &model->encoder.representation.composition;
  bool mixed = composition->element_count && !composition->uniform;
  return mixed && !kr_is_intensive_name(kr_name_at(model->labels, label)) &&
                 (label ? kr_is_energy_name(kr_name_at(model->labels, label))
                        : model->learns_energy)
             ? "elements"
             : "mean";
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

static bool has_any_virial(kr_context *context, const kr_data *data) {
  bool found = false;
  double virial[9];
  for (int64_t i = 0; !found && i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    found = kr_read_virial(context, data, &sample, virial);
  }
  return kr_largest(context, found);
}

/* Of several energies, the forces belong to the one that is named as they are. Forces called just
 * that belong to the one called just `energy`, if there is one. */
static bool has_own_forces(const kr_data *data, const char *label) {
  int64_t plain = kr_column_find(data, "energy"), forces = kr_forces_find(data), energies = 0;
  for (int64_t j = 0; j < kr_name_count(data->schema.columns); j++)
    energies += kr_is_energy_name(kr_name_at(data->schema.columns, j));
  if (energies < 2 || forces < 0 ||
      kr_is_plain_forces_name(kr_name_at(data->schema.arrays, forces)))
    return plain < 0 || plain == kr_column_find(data, label);
  return forces == kr_namesake_array(data, label, "forces") ||
         forces == kr_namesake_array(data, label, "force");
}

/* One kernel serves all the labels. */
static bool check_pooling(kr_context *context, const kr_model *model) {
  bool mean = model->encoder.basis.settings.mean != 0;
  for (int64_t j = 1; kr_is_atomic(model) && !strstr(model->encoder.representation.name, "mean=") &&
                      j < kr_model_label_count(model);
       j++) {
    const char *label = kr_name_at(model->labels, j);
    if (mean ? kr_is_extensive_name(label, &(kr_options){}) : kr_is_intensive_name(label))
      return kr_fail(
          context, KR_ERROR_ARGUMENT,
          "of '%s' and '%s', one is a sum over the atoms and one a mean; train a model for each",
          kr_name_at(model->labels, 0), label);
  }
  return true;
}

bool kr_choose_fit(kr_context *context, const kr_data *data, const kr_options *options,
                   kr_model *model) {
  const char *label = kr_name_at(model->labels, 0);
  bool has_forces = kr_forces_find(data) >= 0;
  if ((options->fit && !parse_fit(context, options->fit, model)) || !check_pooling(context, model))
    return false;
  model->learns_energy = kr_is_energy_name(label) || kr_fits_slopes(model) ||
                         (options->energy_unit && kr_model_label_count(model) == 1);
  model->has_key_baseline = kr_baseline_is_key(kr_baseline_kind(model, options, 0));
  bool has_virial =
      kr_is_atomic(model) && (!options->fit || model->fits_virial) && has_any_virial(context, data);
  if (!kr_agree(context))
    return false;
  if (!options->fit) {
    bool belong = kr_is_energy_name(label) && !kr_lacks_forces(model) &&
                  (options->forces || options->gradients || has_own_forces(data, label));
    model->fits_forces = has_forces && belong;
    model->fits_virial = has_virial && belong;
    model->fits_energy = !kr_fits_slopes(model) || kr_column_find(data, label) >= 0;
  }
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

bool kr_read_forces(kr_context *context, const kr_data *data, const kr_sample *sample,
                    int64_t array, const kr_options *options, double *forces) {
  const double *given = kr_sample_array(sample, array, 3 * sample->atom_count);
  double factor =
      (options->force_scale != 0 ? options->force_scale : 1) / data->schema.length_in_angstrom;
  for (int64_t i = 0; given && i < 3 * sample->atom_count; i++)
    if (!isfinite(forces[i] = factor * given[i]))
      return kr_fail_at(context, data, sample,
                        "the force on atom %ld is NaN or infinite; correct or "
                        "remove this structure",
                        (long)i / 3 + 1);
  return given != nullptr;
}

double kr_sample_volume(const kr_data *data, const kr_sample *sample) {
  return sample->periodic ? kr_cell_volume(sample->cell) / pow(data->schema.length_in_angstrom, 3)
                          : 0;
}

bool kr_read_virial(kr_context *context, const kr_data *data, const kr_sample *sample,
                    double *virial) {
  static const int voigt[] = {0, 5, 4, 5, 1, 3, 4, 3, 2};
  int64_t array = kr_virial_find(data);
  if (!kr_sample_array(sample, array, 9) && !kr_sample_array(sample, array, 6))
    array = kr_stress_find(data);
  bool is_stress = array == kr_stress_find(data);
  const double *full = kr_sample_array(sample, array, 9), *six = kr_sample_array(sample, array, 6);
  double volume = kr_sample_volume(data, sample);
  if ((!full && !six) || !sample->periodic || (is_stress && volume == 0))
    return false;
  for (int i = 0; i < 9; i++)
    if (!isfinite(virial[i] = (is_stress ? -volume : 1) * (full ? full[i] : six[voigt[i]])))
      return kr_fail_at(context, data, sample, "the %s is NaN or infinite; correct or remove it",
                        is_stress ? "stress" : "virial");
  return true;
}
