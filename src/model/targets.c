/* The right-hand sides: labels less their baselines, forces, and each row's weight. */
#include "base/comm.h"
#include "data/columns.h"
#include "data/names.h"
#include "model/baseline.h"
#include "model/geometry.h"
#include "model/labels.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

/* The first label of all samples, on every rank; NaN where a sample lacks it. */
static bool gather_energies(kr_context *context, const kr_model *model, const kr_data *data,
                            double *energies) {
  const char *label = kr_name_at(model->labels, 0);
  for (int64_t i = 0; i < data->samples.total; i++)
    energies[i] = NAN;
  return kr_column_find(data, label) < 0 || kr_column_gather(context, data, label, true, energies);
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
                            kr_is_atomic(model) ? &model->encoder.basis.settings : nullptr, work,
                            work + count)
          : nullptr;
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
              ? gather_energies(context, model, data, column)
              : kr_column_gather(context, data, kr_name_at(model->labels, label), false, column)) &&
         (label || kr_read_weights(context, data, options, column, weights)) &&
         remove_baseline(context, model, data, kr_baseline_kind(model, options, label), weights,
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
  kr_append_geometry(context, model, data, index, has_energy, has_forces ? forces : nullptr,
                     has_virial ? virial : nullptr, records, gradients);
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
  kr_ragged gradients = {}, bare = {};
  for (int64_t i = 0; !context->status && i < data->samples.local.count; i++)
    append_labelled(context, model, data, options, i, targets->energies[first + i],
                    kr_is_atomic(model) ? &bare : &model->geometry.local, &gradients);
  model->rows = (kr_rows){};
  bool ok = (kr_is_atomic(model)
                 ? kr_encode_bare(context, &model->encoder, &bare, nullptr, &model->geometry)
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
  kr_pool pool = {};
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
