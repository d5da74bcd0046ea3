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
  const kr_composition *composition = &model->encoder.representation.composition;
  bool mixed = composition->element_count && !composition->uniform;
  return mixed && (label ? kr_is_energy_name(kr_name_at(model->labels, label))
                         : model->learns_energy)
             ? "elements"
             : "mean";
}

const char *kr_lacks_forces(const kr_model *model) {
  if (!kr_is_surface(&model->encoder.representation))
    return "only the representation inverse-distance has continuous forces";
  if (model->kernel.function->metric == KR_MANHATTAN)
    return "the laplacian kernel has no continuous forces";
  if (kr_model_label_count(model) > 1)
    return "forces go with one label, the energy";
  if (!model->learns_energy)
    return "the label is not known to be an energy (--energy-unit says that it is)";
  return model->has_key_baseline ? "a baseline from a key has no forces" : NULL;
}

static bool parse_fit(kr_context *context, const char *list, kr_model *model) {
  static const char *const words[] = {"energy", "forces", "virial"};
  kr_word word;
  model->fits_energy = model->fits_forces = false;
  for (bool first = true; kr_next_item(&list, &word) || first; first = false) {
    int choice = KR_CHOOSE(context, "word for --fit", word.text, words);
    if (choice == 2)
      kr_fail(context, KR_ERROR_ARGUMENT,
              "a virial needs a periodic model; --fit takes energy and forces here");
    model->fits_energy |= choice == 0;
    model->fits_forces |= choice == 1;
  }
  return context->status == KR_OK;
}

bool kr_choose_fit(kr_context *context, const kr_data *data, const kr_options *options,
                   kr_model *model) {
  const char *label = kr_name_at(model->labels, 0);
  bool has_forces = kr_forces_find(data) >= 0;
  if (options->fit && !parse_fit(context, options->fit, model))
    return false;
  model->learns_energy = kr_is_energy_name(label) || model->fits_forces ||
                         (options->energy_unit && kr_model_label_count(model) == 1);
  model->has_key_baseline = kr_baseline_is_key(baseline_kind(model, options, 0));
  if (!options->fit) {
    /* Of several energies, the forces are taken to belong to the one called just that. */
    int64_t plain = kr_column_find(data, "energy");
    model->fits_forces = has_forces && kr_is_energy_name(label) && !kr_lacks_forces(model) &&
                         (plain < 0 || plain == kr_column_find(data, label));
    model->fits_energy = !model->fits_forces || kr_column_find(data, label) >= 0;
  }
  if (model->fits_forces && kr_lacks_forces(model))
    return kr_fail(context, KR_ERROR_ARGUMENT, "cannot fit forces: %s", kr_lacks_forces(model));
  return !model->fits_forces || has_forces ||
         kr_fail(context, KR_ERROR_INPUT,
                 "%s has no forces, or several arrays that may be; name one "
                 "`forces`, or use --fit energy",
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
  json_t *baseline = kr_agree(context)
                         ? kr_baseline_fit(context, data, known ? kind : "none", work, work + count)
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
    ok = (model->fits_forces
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

/* Samples with forces keep the order of the data. */
static bool collect_force_rows(kr_context *context, kr_model *model, const kr_data *data,
                               const kr_options *options, const double *weights,
                               kr_targets *targets) {
  int64_t first = data->samples.first, count = data->samples.local.count;
  kr_ragged gradients = {0};
  for (int64_t i = 0; !context->status && i < count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double forces[3 * KR_MOST_ATOMS];
    bool has_energy = model->fits_energy && !isnan(targets->energies[first + i]);
    bool has_forces = kr_read_forces(context, data, &sample, kr_forces_find(data), options, forces);
    if (!has_energy && !has_forces)
      kr_fail_at(context, data, &sample, "the structure has no forces%s; remove it%s",
                 model->fits_energy ? " and no energy" : "",
                 model->fits_energy ? "" : ", or fit energies too");
    kr_append_geometry(context, model, data, i, has_energy, has_forces ? forces : NULL,
                       &model->geometry.local, &gradients);
  }
  bool ok = kr_spread_join(context, &model->geometry) &&
            kr_model_set_kernel(context, model, model->kernel) &&
            allocate_targets(context, model, targets);
  double force_weight = options->force_lambda != 0 ? options->lambda / options->force_lambda : 1;
  for (int64_t i = 0; ok && i < gradients.count; i++) {
    int64_t row = model->rows.starts[first + i], end = model->rows.starts[first + i + 1];
    if (kr_record(&model->geometry.local, i)[KR_ENERGY_ROWS] != 0) {
      targets->weights[row] = weights[first + i];
      targets->values[row++] = targets->energies[first + i];
    }
    for (const double *gradient = kr_record(&gradients, i); row < end; row++) {
      targets->weights[row] = weights[first + i] * force_weight;
      targets->values[row] = *gradient++;
    }
  }
  if (ok) {
    kr_sum(context, targets->values, model->rows.count);
    kr_sum(context, targets->weights, model->rows.count);
    kr_count_components(context, model, targets->components);
  }
  kr_ragged_release(&gradients);
  return ok;
}

bool kr_collect_targets(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_options *options, kr_targets *targets) {
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  kr_pool pool = {0};
  double *weights = KR_TAKE(context, &pool, double, samples);
  double *values =
      KR_TAKE(context, model->fits_forces ? &targets->pool : &pool, double, samples *labels);
  if (options->force_lambda != 0 && options->lambda == 0)
    kr_fail(context, KR_ERROR_ARGUMENT, "--force-lambda needs --lambda, which is for the energies");
  bool ok = kr_agree(context) && read_labels(context, model, data, options, values, weights);
  if (ok && model->fits_forces) {
    targets->energies = values;
    ok = collect_force_rows(context, model, data, options, weights, targets);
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
