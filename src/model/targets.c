/* The right-hand sides: labels less their baselines, forces, and each row's weight. */
#include "base/comm.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "interface/baseline.h"
#include "model/labels.h"
#include "model/weights.h"

#include <math.h>
#include <string.h>

/* For all samples, in the order of the data. */
typedef struct {
  double *values;        /* samples x labels, less the baselines */
  double *weights;       /* that the options give the whole sample */
  double *label_weights; /* by which the data multiply those for its labels */
} labelling;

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
                            const char *kind, labelling self, double *values) {
  int64_t first = data->samples.first, count = data->samples.local.count, known = 0;
  double *work = kr_allocate(context, 2 * count, sizeof *work);
  for (int64_t i = 0; work && i < count; i++)
    if (!isnan(values[first + i])) {
      work[i] = values[first + i];
      work[count + i] = self.weights[first + i] * self.label_weights[first + i];
      known++;
    }
  known = kr_total(context, known);
  json_t *baseline = kr_agree(context)
                         ? kr_baseline_fit(context, data, known ? kind : "none",
                                           &model->encoder.representation, work, work + count)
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

/* The labels share their rows, so one that is no measurement leaves out the others too. */
static bool weigh(kr_context *context, const kr_model *model, const kr_data *data,
                  const kr_spec *spec, labelling self) {
  int64_t samples = data->samples.total;
  double *work = kr_allocate(context, samples, sizeof *work), total = 0;
  if (!kr_agree(context)) {
    kr_free(work);
    return false;
  }
  for (int64_t label = 0; label < kr_model_label_count(model); label++) {
    kr_label_weights(context, data, kr_name_at(model->labels, label), KR_TO_FIT, work);
    for (int64_t i = 0; i < samples; i++)
      self.label_weights[i] = label ? fmin(self.label_weights[i], work[i]) : work[i];
  }
  for (int64_t i = 0; i < samples; i++)
    work[i] = self.label_weights[i] > 0 ? self.values[i] : NAN;
  bool ok = kr_read_weights(context, data, &spec->options, work, self.weights);
  for (int64_t i = 0; i < samples; i++)
    total += self.label_weights[i] * self.weights[i];
  kr_free(work);
  return ok && (total > 0 || kr_fits_gradients(model) ||
                kr_fail(context, KR_ERROR_INPUT, "%s gives no label a weight above zero",
                        data->schema.source));
}

static bool read_labels(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_spec *spec, labelling self) {
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  if (spec->options.baselines.count > 1 && spec->options.baselines.count != labels)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "%d baselines for %ld labels; give --baseline once, or once for each label",
                   spec->options.baselines.count, (long)labels);
  model->baselines = json_array();
  bool ok = true;
  for (int64_t label = 0; ok && label < labels; label++) {
    double *column = self.values + label * samples;
    ok = (kr_fits_gradients(model)
              ? gather_energies(context, model, data, column)
              : kr_column_gather(context, data, kr_name_at(model->labels, label), false, column)) &&
         (label || weigh(context, model, data, spec, self));
    for (int64_t i = 0; ok && kr_fits_gradients(model) && i < samples; i++)
      column[i] = self.label_weights[i] > 0 ? column[i] : NAN;
    ok = ok && remove_baseline(context, model, data, kr_baseline_kind(model, data, spec, label),
                               self, column);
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

/* What the data multiply the weights of a sample's rows by. */
typedef struct {
  double energy, forces, virial;
} row_factors;

static bool has_array(const kr_sample *sample, int64_t array) {
  return kr_sample_values(sample, array, &(int64_t){0}) != nullptr;
}

static void put_in_order(kr_tensor_order order, double *virial) {
  double given[6] = {};
  for (int k = 0; k < 9; k++)
    given[kr_voigt_index(k)] = virial[k];
  for (int k = 0; k < 9; k++) {
    int8_t source = order.sources[kr_voigt_index(k)];
    virial[k] = source == KR_LEFT_OUT ? NAN : source ? given[source - 1] : virial[k];
  }
}

/* Appends the record of this rank's sample `index`, and the values of its force and virial rows. */
static row_factors append_labelled(kr_context *context, const kr_model *model, const kr_data *data,
                                   const kr_spec *spec, int64_t index, labelling self,
                                   kr_ragged *records, kr_ragged *gradients) {
  kr_sample sample = kr_data_sample(data, index);
  double *forces = kr_allocate(context, 3 * sample.atom_count, sizeof *forces), virial[9] = {};
  int64_t at = data->samples.first + index;
  row_factors factors = {
      model->fits_energy && !isnan(self.values[at])
          ? self.label_weights[at] * model->energy_row_weight
          : 0,
      forces && model->fits_forces
          ? kr_read_forces(context, data, &sample, spec->options.force_scale, KR_TO_FIT, forces)
          : 0,
      model->fits_virial ? kr_read_virial(context, data, &sample, KR_TO_FIT, virial) : 0};
  if (factors.virial > 0)
    put_in_order(model->virial_order, virial);
  /* An isolated atom feels no force, whether or not the file says so. */
  if (forces && factors.energy + factors.forces == 0 &&
      kr_is_isolated_atom(&model->encoder.representation, &sample)) {
    memset(forces, 0, 3 * sizeof *forces);
    factors.forces = 1;
  }
  /* A sample whose labels are all void stays, as one row of no weight. */
  bool is_empty = factors.energy + factors.forces + factors.virial == 0;
  if (is_empty && self.label_weights[at] > 0 &&
      !(model->fits_forces && has_array(&sample, kr_forces_find(data))) &&
      !(model->fits_virial && has_array(&sample, kr_virial_find(data))))
    kr_fail_at(context, data, &sample, "the structure has no %s%s; remove it%s",
               model->fits_forces ? "forces" : "virial", model->fits_energy ? " and no energy" : "",
               model->fits_energy ? "" : ", or fit energies too");
  kr_labelled labels = {factors.energy > 0 || is_empty, factors.forces > 0 ? forces : nullptr,
                        factors.virial > 0 ? virial : nullptr};
  kr_kind_of(model)->append_structure(context, model, data, index, labels, records, gradients);
  kr_free(forces);
  return factors;
}

/* A cell's energy is one row among hundreds, and would be neglected. `kind` is as in
 * kr_targets.components. */
static double row_weight(const kr_spec *spec, bool is_cell, double kind) {
  enum { CELL_ENERGY_WEIGHT = 100 };
  double force =
      spec->options.force_lambda != 0 ? spec->options.lambda / spec->options.force_lambda : 1;
  if (kind == 0)
    return is_cell && spec->options.force_lambda == 0 ? CELL_ENERGY_WEIGHT : 1;
  return kind < 0 && spec->options.virial_lambda != 0
             ? spec->options.lambda / spec->options.virial_lambda
             : force;
}

void kr_count_components(const kr_context *context, const kr_model *model, double *components) {
  const kr_sharded *structures = &model->structures;
  for (int64_t i = 0; kr_fits_gradients(model) && i < structures->local.count; i++) {
    const double *record = kr_record(&structures->local, i);
    double atoms = (double)kr_kind_of(model)->atom_count(model, record);
    const int64_t *starts = model->rows.starts + structures->first + i;
    int64_t first = starts[0] + (int64_t)record[KR_ENERGY_ROWS];
    for (int64_t row = first; row < starts[1]; row++)
      components[row] =
          row < first + (int64_t)record[KR_FORCE_ROWS] ? 3 * atoms / record[KR_FORCE_ROWS] : -1;
  }
  kr_sum(context, components, model->rows.count);
}

/* Samples with forces keep the order of the data. */
static bool collect_force_rows(kr_context *context, kr_model *model, const kr_data *data,
                               const kr_spec *spec, labelling self, kr_targets *targets) {
  int64_t first = data->samples.first;
  kr_ragged gradients = {}, records = {};
  row_factors *factors = kr_allocate(context, data->samples.local.count, sizeof *factors);
  for (int64_t i = 0; !context->status && i < data->samples.local.count; i++)
    factors[i] = append_labelled(context, model, data, spec, i, self, &records, &gradients);
  model->rows = (kr_rows){};
  bool ok = kr_kind_of(model)->keep_structures(context, &records, model) &&
            kr_model_set_kernel(context, model, model->kernel) &&
            allocate_targets(context, model, targets);
  if (ok)
    kr_count_components(context, model, targets->components);
  for (int64_t i = 0, sample = first; ok && i < gradients.count; i++, sample++) {
    bool is_cell = kr_data_sample(data, i).periodic;
    const double *gradient = kr_record(&gradients, i);
    for (int64_t row = model->rows.starts[sample]; row < model->rows.starts[sample + 1]; row++) {
      double kind = targets->components[row], value = kind == 0 ? self.values[sample] : *gradient++;
      double factor = isnan(value) ? 0
                      : kind == 0  ? factors[i].energy
                      : kind > 0   ? factors[i].forces
                                   : factors[i].virial;
      targets->weights[row] = self.weights[sample] * factor * row_weight(spec, is_cell, kind);
      targets->values[row] = factor > 0 ? value : 0;
    }
  }
  kr_free(factors);
  if (ok) {
    kr_sum(context, targets->values, model->rows.count);
    kr_sum(context, targets->weights, model->rows.count);
  }
  kr_ragged_release(&records);
  kr_ragged_release(&gradients);
  return ok;
}

/* One row for each sample, in the model's order. */
static bool collect_label_rows(kr_context *context, kr_model *model, labelling self,
                               kr_targets *targets) {
  int64_t samples = model->records.total, size = samples * kr_model_label_count(model);
  targets->omitted = KR_TAKE(context, &targets->pool, double, size);
  if (!allocate_targets(context, model, targets))
    return false;
  for (int64_t i = 0; i < samples; i++) {
    int64_t id = model->ids[i];
    targets->weights[i] = self.weights[id] * self.label_weights[id];
    /* An outlier would set the scale by which a solve is judged. */
    double *values = self.label_weights[id] > 0 ? targets->values : targets->omitted;
    for (int64_t first = 0; first < size; first += samples)
      values[first + i] = self.values[first + id];
  }
  return true;
}

bool kr_collect_targets(kr_context *context, kr_model *model, const kr_data *data,
                        const kr_spec *spec, kr_targets *targets) {
  int64_t samples = data->samples.total;
  kr_pool pool = {};
  kr_pool *owner = kr_fits_gradients(model) ? &targets->pool : &pool;
  labelling self = {KR_TAKE(context, owner, double, samples *kr_model_label_count(model)),
                    KR_TAKE(context, &pool, double, samples),
                    KR_TAKE(context, owner, double, samples)};
  if ((spec->options.force_lambda != 0 || spec->options.virial_lambda != 0) &&
      spec->options.lambda == 0)
    kr_fail(context, KR_ERROR_ARGUMENT, "--%s-lambda needs --lambda, which is for the energies",
            spec->options.force_lambda != 0 ? "force" : "virial");
  bool ok =
      kr_agree(context) && read_labels(context, model, data, spec, self) &&
      (kr_fits_gradients(model) ? collect_force_rows(context, model, data, spec, self, targets)
                                : collect_label_rows(context, model, self, targets));
  if (ok && kr_fits_gradients(model)) {
    targets->energies = self.values;
    targets->sample_weights = self.label_weights;
    for (int64_t i = 0; i < samples; i++)
      self.values[i] = (self.label_weights[i] *= self.weights[i]) > 0 ? self.values[i] : NAN;
  }
  kr_pool_release(&pool);
  return ok;
}
