/* The errors of predictions against the labels of their data. */
#include "model/score.h"

#include "base/call.h"
#include "base/comm.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/units.h"

#include <math.h>

enum { ENERGY_WINDOWS = 5, MOST_GROUPS = 1000 };

/* Of one sample, or of several. */
typedef struct {
  kr_error_sums label, forces, stress, per_atom;
} errors;

static void merge(kr_error_sums *sums, kr_error_sums more) {
  *sums = (kr_error_sums){sums->count + more.count, sums->absolute + more.absolute,
                          sums->squared + more.squared, fmax(sums->largest, more.largest)};
}

void kr_add_error(kr_error_sums *sums, double error) {
  if (!isnan(error))
    merge(sums, (kr_error_sums){1, fabs(error), error * error, fabs(error)});
}

const char *kr_label_unit(const kr_predictions *predictions, int64_t label) {
  bool converts = kr_label_factor(predictions->model, label, "eV", "meV") != 1;
  return converts ? predictions->energy_unit : nullptr;
}

static double factor_from_data(const kr_predictions *self, int64_t label) {
  return kr_label_factor(self->model, label, self->data->schema.energy_unit, self->energy_unit);
}

bool kr_true_labels(kr_context *context, const kr_predictions *predictions, int64_t label,
                    bool allow_missing, double *truth) {
  const kr_data *data = predictions->data;
  const char *name = kr_name_at(predictions->model->labels, label);
  bool absent = allow_missing && kr_column_find(data, name) < 0;
  if (!absent && !kr_column_gather(context, data, name, allow_missing, truth))
    return false;
  double factor = factor_from_data(predictions, label);
  double *weights = kr_allocate(context, data->samples.total, sizeof *weights);
  bool ok = kr_agree(context);
  if (ok)
    kr_label_weights(context, data, name, KR_TO_SCORE, weights);
  for (int64_t i = 0; ok && i < data->samples.total; i++)
    truth[i] = absent || weights[i] == 0 ? NAN : factor * truth[i];
  kr_free(weights);
  return ok;
}

int64_t kr_compared_forces(const kr_predictions *predictions) {
  return predictions->forces && kr_forces_find(predictions->data) >= 0
             ? 3 * predictions->atom_starts[predictions->data->samples.total]
             : 0;
}

/* Those of this rank's sample `index`. */
static void read_forces(kr_context *context, const kr_predictions *predictions,
                        const kr_options *options, int64_t index, double *forces) {
  const kr_data *data = predictions->data;
  kr_sample sample = kr_data_sample(data, index);
  double factor =
      kr_read_forces(context, data, &sample, options->force_scale, KR_TO_SCORE, forces) > 0
          ? factor_from_data(predictions, 0) * data->schema.length_in_angstrom
          : NAN;
  for (int64_t k = 0; k < 3 * sample.atom_count; k++)
    forces[k] *= factor;
}

bool kr_true_forces(kr_context *context, const kr_predictions *predictions,
                    const kr_options *options, double *forces) {
  const kr_sharded *samples = &predictions->data->samples;
  for (int64_t i = 0; i < samples->local.count; i++)
    read_forces(context, predictions, options, i,
                forces + 3 * predictions->atom_starts[samples->first + i]);
  kr_sum(context, forces, kr_compared_forces(predictions));
  return kr_agree(context);
}

/* Adds to `entry`, and returns it: the errors of the samples in one group, or of all. */
static json_t *summarize(json_t *entry, const errors *each, int64_t samples, const int64_t *groups,
                         int64_t group) {
  errors total = {};
  int64_t count = 0;
  for (int64_t i = 0; i < samples; i++)
    if (!groups || groups[i] == group) {
      merge(&total.label, each[i].label);
      merge(&total.forces, each[i].forces);
      merge(&total.stress, each[i].stress);
      merge(&total.per_atom, each[i].per_atom);
      count++;
    }
  static const char *const keys[][3] = {{"mae", "rmse", "max_error"},
                                        {"force_mae", "force_rmse", "force_max_error"},
                                        {"stress_mae", "stress_rmse", "stress_max_error"},
                                        {"mae_per_atom", "rmse_per_atom", "max_error_per_atom"}};
  kr_error_sums kinds[] = {total.label, total.forces, total.stress, total.per_atom};
  if (groups)
    json_object_set_new(entry, "samples", json_integer(count));
  for (int kind = 0; kind < KR_COUNT(kinds); kind++) {
    kr_error_sums sums = kinds[kind];
    if (sums.count > 0)
      json_object_update_new(
          entry, json_pack("{sf sf sf}", keys[kind][0], sums.absolute / sums.count, keys[kind][1],
                           sqrt(sums.squared / sums.count), keys[kind][2], sums.largest));
  }
  return entry;
}

static void compare_stress(kr_context *context, const kr_predictions *self, int64_t index,
                           const double *stress, errors *own) {
  kr_sample sample = kr_data_sample(self->data, index);
  double virial[9];
  if (kr_read_virial(context, self->data, &sample, KR_TO_SCORE, virial) > 0)
    for (int k = 0; k < 9; k++)
      kr_add_error(&own->stress, stress[k] + factor_from_data(self, 0) * virial[k] /
                                                 kr_sample_volume(self->data, &sample));
}

static bool compare_gradients(kr_context *context, const kr_predictions *self,
                              const kr_options *options, errors *each) {
  const kr_data *data = self->data;
  const double *stresses = kr_predictions_extra(self, "stress", nullptr);
  bool has_forces = kr_compared_forces(self) > 0;
  double *given = nullptr;
  for (int64_t i = 0, index = data->samples.first; i < data->samples.local.count; i++, index++) {
    const int64_t *starts = self->atom_starts + index;
    int64_t length = 3 * (starts[1] - starts[0]);
    if (has_forces && (given = kr_grow(context, given, length, sizeof *given)))
      read_forces(context, self, options, i, given);
    for (int64_t k = 0; given && k < length; k++)
      kr_add_error(&each[index].forces, self->forces[3 * starts[0] + k] - given[k]);
    if (stresses)
      compare_stress(context, self, i, stresses + 9 * index, &each[index]);
  }
  kr_free(given);
  kr_sum(context, (double *)each, data->samples.total * (int64_t)(sizeof *each / sizeof(double)));
  return kr_agree(context);
}

/* Equal spans of the true energy, counted from the lowest. */
static void add_windows(json_t *report, const errors *each, const double *truth, int64_t samples,
                        int64_t *groups) {
  double low = INFINITY, high = -INFINITY;
  for (int64_t i = 0; i < samples; i++) {
    low = fmin(low, truth[i]);
    high = fmax(high, truth[i]);
  }
  if (!(low < high))
    return;
  double span = (high - low) / ENERGY_WINDOWS;
  for (int64_t i = 0; i < samples; i++)
    groups[i] =
        isnan(truth[i]) ? -1 : kr_min((int64_t)((truth[i] - low) / span), ENERGY_WINDOWS - 1);
  json_t *windows = json_array();
  for (int w = 0; w < ENERGY_WINDOWS; w++)
    json_array_append_new(windows,
                          summarize(json_pack("{sf sf}", "from", w * span, "to", (w + 1) * span),
                                    each, samples, groups, w));
  json_object_set_new(report, "lowest_energy", json_real(low));
  json_object_set_new(report, "by_energy", windows);
}

static bool add_groups(kr_context *context, json_t *report, const kr_data *data, const char *key,
                       const errors *each, int64_t *groups) {
  if (!key && kr_column_find(data, KR_USUAL_GROUP_KEY) < 0)
    return true;
  json_t *names = kr_column_groups(context, data, key ? key : KR_USUAL_GROUP_KEY, groups),
         *entries = json_array();
  if (key && kr_name_count(names) > MOST_GROUPS)
    kr_fail(context, KR_ERROR_ARGUMENT,
            "--by %s makes more than %d groups; choose a key with fewer values", key, MOST_GROUPS);
  for (int64_t g = 0; kr_name_count(names) <= MOST_GROUPS && g < kr_name_count(names); g++)
    json_array_append_new(entries, summarize(json_pack("{ss}", "group", kr_name_at(names, g)), each,
                                             data->samples.total, groups, g));
  json_object_set_new(report, "by_group", entries);
  json_decref(names);
  return context->status == KR_OK;
}

/* The share of the errors that are within the 90% interval. */
static void add_coverage(json_t *report, const kr_predictions *predictions, const errors *each) {
  int64_t width;
  const double *deviations = kr_predictions_extra(predictions, "std", &width);
  double covered = 0, count = 0;
  for (int64_t i = 0; deviations && i < predictions->data->samples.total; i++) {
    count += each[i].label.count;
    covered +=
        each[i].label.count * (each[i].label.largest <= KR_90_PERCENT * deviations[i * width]);
  }
  if (count > 0)
    json_object_set_new(report, "coverage", json_real(covered / count));
}

static bool add_details(kr_context *context, const kr_predictions *predictions,
                        const kr_options *options, const errors *each, const double *truth,
                        int64_t *groups, json_t *report) {
  add_coverage(report, predictions, each);
  if (predictions->model->learns_energy)
    add_windows(report, each, truth, predictions->data->samples.total, groups);
  return add_groups(context, report, predictions->data, options->by, each, groups);
}

json_t *kr_score(kr_context *context, const kr_predictions *predictions, const kr_options *options,
                 bool in_detail) {
  const kr_model *model = predictions->model;
  const kr_data *data = predictions->data;
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  bool has_forces = kr_compared_forces(predictions) > 0;
  kr_pool pool = {};
  double *truth = KR_TAKE(context, &pool, double, samples);
  errors *each = KR_TAKE(context, &pool, errors, samples);
  int64_t *groups = KR_TAKE(context, &pool, int64_t, samples);
  json_t *all = json_array(), *report = json_object();
  bool ok = kr_agree(context) &&
            (!predictions->forces || compare_gradients(context, predictions, options, each));
  for (int64_t label = 0; ok && label < labels; label++) {
    const char *name = kr_name_at(model->labels, label);
    ok = kr_true_labels(context, predictions, label, has_forces, truth);
    for (int64_t i = 0; ok && i < samples; i++) {
      const int64_t *starts = kr_pools_atoms(model) ? predictions->atom_starts : nullptr;
      double error = predictions->values[i * labels + label] - truth[i];
      each[i].label = (kr_error_sums){};
      kr_add_error(&each[i].label, error);
      kr_add_error(&each[i].per_atom, starts ? error / (double)(starts[i + 1] - starts[i]) : NAN);
    }
    json_array_append_new(all,
                          summarize(json_pack("{ss}", "label", name), each, samples, nullptr, 0));
    if (ok && label == 0) {
      summarize(report, each, samples, nullptr, 0);
      ok = !in_detail || add_details(context, predictions, options, each, truth, groups, report);
    }
  }
  json_object_set_new(report, "errors", all);
  if (in_detail)
    json_object_set_new(
        report, "units",
        kr_field_units(kr_label_unit(predictions, 0), data->schema.length_in_angstrom));
  kr_pool_release(&pool);
  if (ok)
    return report;
  json_decref(report);
  return nullptr;
}

kr_status kr_predictions_score(kr_context *context, const kr_predictions *predictions,
                               const kr_options *options) {
  if (!kr_begin(context, &options))
    return context->status;
  if (!predictions->values)
    kr_fail(context, KR_ERROR_ARGUMENT, "neighbours have no errors to score");
  else
    kr_report_all(context, kr_score(context, predictions, options, true));
  return context->status;
}
