#include "model/labels.h"

#include "base/choice.h"
#include "base/comm.h"
#include "base/lists.h"
#include "data/columns.h"
#include "data/names.h"
#include "kernel/forces.h"
#include "model/baseline.h"
#include "model/geometry.h"
#include "model/weights.h"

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

static const char *baseline_kind(const kr_model *model, const kr_options *options, int64_t label) {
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
  return model->has_key_baseline ? "a baseline from a key has no forces" : NULL;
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
      kr_is_one_of(kr_name_at(data->schema.arrays, forces),
                   (const char *[]){"forces", "force", NULL}))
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
    if (mean ? kr_is_extensive_name(label, &(kr_options){0}) : kr_is_intensive_name(label))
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
  model->has_key_baseline = kr_baseline_is_key(baseline_kind(model, options, 0));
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

bool kr_gather_energies(kr_context *context, const kr_model *model, const kr_data *data,
                        double *energies) {
  const char *label = kr_name_at(model->labels, 0);
  for (int64_t i = 0; i < data->samples.total; i++)
    energies[i] = NAN;
  return kr_column_find(data, label) < 0 || kr_column_gather(context, data, label, true, energies);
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
  return given != NULL;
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

/* Fits one baseline to the samples that have the label, and takes it off. All samples, in data
 * order. */
static bool remove_baseline(kr_context *context, kr_model *model, const kr_data *data,
                            const char *kind, const double *weights, double *values) {
  int64_t first = data->samples.first, count = data->samples.local.count, known = 0;
  double *work = kr_allocate(context, 2 * count, sizeof *work);
  for (int64_t i = 0; work && i < count; i++)
    if (!isnan(values[first + i])) {
      work[i] = values[first + i];
      work[count + i] = weights[first + i];
      known++;
    }
  known = kr_total(context, known);
  json_t *baseline =
      kr_agree(context)
          ? kr_baseline_fit(context, data, known ? kind : "none",
                            kr_is_atomic(model) ? &model->encoder.basis.settings : NULL, work,
                            work + count)
          : NULL;
  kr_free(work);
  json_array_append_new(model->baselines, baseline);
  if (!baseline || !kr_baseline_add(context, baseline, data, -1, 1, values + first))
    return false;
  memset(values, 0, (size_t)first * sizeof *values);
  memset(values + first + count, 0, (size_t)(data->samples.total - first - count) * sizeof *values);
  kr_sum(context, values, data->samples.total);
  return true;
}

/* Labels less baselines, and weights, for all samples in the order of the data. */
static bool read_labels(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_options *options, double *values, double *weights) {
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  if (options->baselines.count > 1 && options->baselines.count != labels)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "%d baselines for %ld labels; give --baseline once, or once for each label",
                   options->baselines.count, (long)labels);
  model->baselines = json_array();
  bool ok = true;
  for (int64_t label = 0; ok && label < labels; label++) {
    double *column = values + label * samples;
    ok = (kr_fits_slopes(model)
              ? kr_gather_energies(context, model, data, column)
              : kr_column_gather(context, data, kr_name_at(model->labels, label), false, column)) &&
         (label || kr_read_weights(context, data, options, column, weights)) &&
         remove_baseline(context, model, data, baseline_kind(model, options, label), weights,
                         column);
  }
  return ok;
}

static bool allocate_targets(kr_context *context, kr_model *model, kr_targets *targets) {
  targets->values =
      KR_TAKE(context, &targets->pool, double, model->rows.count *kr_model_label_count(model));
  targets->weights = KR_TAKE(context, &targets->pool, double, model->rows.count);
  targets->components = KR_TAKE(context, &targets->pool, double, model->rows.count);
  model->coefficients =
      KR_TAKE(context, &model->pool, double, model->rows.count *kr_model_label_count(model));
  model->ridge = KR_TAKE(context, &model->pool, double, model->rows.count);
  return kr_agree(context);
}

static void append_labelled(kr_context *context, const kr_model *model, const kr_data *data,
                            const kr_options *options, int64_t index, double energy,
                            kr_ragged *records, kr_ragged *gradients) {
  kr_sample sample = kr_data_sample(data, index);
  double *forces = kr_allocate(context, 3 * sample.atom_count, sizeof *forces), virial[9];
  bool has_energy = model->fits_energy && !isnan(energy);
  bool has_forces = forces && model->fits_forces &&
                    kr_read_forces(context, data, &sample, kr_forces_find(data), options, forces);
  bool has_virial = model->fits_virial && kr_read_virial(context, data, &sample, virial);
  /* An isolated atom feels no force, whether or not the file says so. */
  has_forces |= !has_energy && kr_is_atomic(model) &&
                kr_is_isolated_atom(&model->encoder.basis.settings, &sample);
  if (!has_energy && !has_forces && !has_virial)
    kr_fail_at(context, data, &sample, "the structure has no %s%s; remove it%s",
               model->fits_forces ? "forces" : "virial", model->fits_energy ? " and no energy" : "",
               model->fits_energy ? "" : ", or fit energies too");
  kr_append_geometry(context, model, data, index, has_energy, has_forces ? forces : NULL,
                     has_virial ? virial : NULL, records, gradients);
  kr_free(forces);
}

/* A cell's energy is one row among hundreds, and would be neglected. `kind` is as in
 * kr_targets.components. */
static double row_weight(const kr_options *options, bool is_cell, double kind) {
  enum { CELL_ENERGY_WEIGHT = 100 };
  double force = options->force_lambda != 0 ? options->lambda / options->force_lambda : 1;
  if (kind == 0)
    return is_cell && options->force_lambda == 0 ? CELL_ENERGY_WEIGHT : 1;
  return kind < 0 && options->virial_lambda != 0 ? options->lambda / options->virial_lambda : force;
}

/* Samples with forces keep the order of the data. */
static bool collect_force_rows(kr_context *context, kr_model *model, const kr_data *data,
                               const kr_options *options, kr_targets *targets) {
  int64_t first = data->samples.first;
  kr_ragged gradients = {0}, bare = {0};
  for (int64_t i = 0; !context->status && i < data->samples.local.count; i++)
    append_labelled(context, model, data, options, i, targets->energies[first + i],
                    kr_is_atomic(model) ? &bare : &model->geometry.local, &gradients);
  model->rows = (kr_rows){0};
  bool ok =
      (kr_is_atomic(model) ? kr_encode_bare(context, &model->encoder, &bare, NULL, &model->geometry)
                           : kr_spread_join(context, &model->geometry)) &&
      kr_model_set_kernel(context, model, model->kernel) &&
      allocate_targets(context, model, targets);
  if (ok)
    kr_count_components(context, model, targets->components);
  for (int64_t i = 0, sample = first; ok && i < gradients.count; i++, sample++) {
    bool is_cell = kr_data_sample(data, i).periodic;
    const double *gradient = kr_record(&gradients, i);
    for (int64_t row = model->rows.starts[sample]; row < model->rows.starts[sample + 1]; row++) {
      double kind = targets->components[row];
      targets->weights[row] = targets->sample_weights[sample] * row_weight(options, is_cell, kind);
      targets->values[row] = kind == 0 ? targets->energies[sample] : *gradient++;
    }
  }
  if (ok) {
    kr_sum(context, targets->values, model->rows.count);
    kr_sum(context, targets->weights, model->rows.count);
  }
  kr_ragged_release(&bare);
  kr_ragged_release(&gradients);
  return ok;
}

bool kr_collect_targets(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_options *options, kr_targets *targets) {
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  kr_pool pool = {0};
  kr_pool *owner = kr_fits_slopes(model) ? &targets->pool : &pool;
  double *weights = KR_TAKE(context, owner, double, samples);
  double *values = KR_TAKE(context, owner, double, samples *labels);
  if ((options->force_lambda != 0 || options->virial_lambda != 0) && options->lambda == 0)
    kr_fail(context, KR_ERROR_ARGUMENT, "--%s-lambda needs --lambda, which is for the energies",
            options->force_lambda != 0 ? "force" : "virial");
  bool ok = kr_agree(context) && read_labels(context, model, data, options, values, weights);
  if (ok && kr_fits_slopes(model)) {
    targets->sample_weights = weights;
    targets->energies = values;
    ok = collect_force_rows(context, model, data, options, targets);
    for (int64_t i = 0; i < samples; i++)
      values[i] = weights[i] > 0 ? values[i] : NAN;
  } else if (ok && (ok = allocate_targets(context, model, targets))) {
    for (int64_t i = 0; i < samples; i++) {
      targets->weights[i] = weights[model->ids[i]];
      for (int64_t label = 0; label < labels; label++)
        targets->values[i + label * samples] = values[model->ids[i] + label * samples];
    }
  }
  kr_pool_release(&pool);
  return ok;
}
