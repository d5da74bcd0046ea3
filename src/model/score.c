/* The errors of predictions against the labels of their data. */
#include "base/comm.h"
#include "data/columns.h"
#include "data/names.h"
#include "model/labels.h"
#include "model/predict.h"

#include <math.h>

enum { ENERGY_WINDOWS = 5, MOST_GROUPS = 1000 };

typedef struct {
  double count, absolute, squared, largest;
} error_sums;

/* Of one sample, or of several. */
typedef struct {
  error_sums label, forces;
} errors;

static error_sums single_error(double error) {
  return isnan(error) ? (error_sums){0} : (error_sums){1, fabs(error), error * error, fabs(error)};
}

static void merge(error_sums *sums, error_sums more) {
  *sums = (error_sums){sums->count + more.count, sums->absolute + more.absolute,
                       sums->squared + more.squared, fmax(sums->largest, more.largest)};
}

/* Adds to `entry`, and returns it: the errors of the samples in one group, or of all. */
static json_t *summarize(json_t *entry, const errors *each, int64_t samples, const int64_t *groups,
                         int64_t group) {
  errors total = {0};
  int64_t count = 0;
  for (int64_t i = 0; i < samples; i++)
    if (!groups || groups[i] == group) {
      merge(&total.label, each[i].label);
      merge(&total.forces, each[i].forces);
      count++;
    }
  static const char *const keys[2][3] = {{"mae", "rmse", "max_error"},
                                         {"force_mae", "force_rmse", "force_max_error"}};
  if (groups)
    json_object_set_new(entry, "samples", json_integer(count));
  for (int kind = 0; kind < 2; kind++) {
    error_sums sums = kind ? total.forces : total.label;
    if (sums.count > 0)
      json_object_update_new(
          entry, json_pack("{sf sf sf}", keys[kind][0], sums.absolute / sums.count, keys[kind][1],
                           sqrt(sums.squared / sums.count), keys[kind][2], sums.largest));
  }
  return entry;
}

static bool compare_forces(kr_context *context, const kr_predictions *self,
                           const kr_options *options, errors *each) {
  const kr_data *data = self->data;
  int64_t array = kr_forces_find(data),
          length = 3 * self->model->encoder.representation.molecule.atoms;
  double given[3 * KR_MOST_ATOMS];
  double factor = kr_label_factor(self->model, 0, data->schema.energy_unit, self->energy_unit) *
                  data->schema.length_in_angstrom;
  for (int64_t i = 0, index = data->samples.first; i < data->samples.local.count; i++, index++) {
    kr_sample sample = kr_data_sample(data, i);
    if (kr_read_forces(context, data, &sample, array, options, given))
      for (int64_t k = 0; k < length; k++)
        merge(&each[index].forces,
              single_error(self->forces[index * length + k] - factor * given[k]));
  }
  kr_sum(context, (double *)each, data->samples.total * (int64_t)(sizeof *each / sizeof(double)));
  return kr_agree(context);
}

/* Equal spans of the true energy. */
static void report_windows(kr_context *context, const errors *each, const double *truth,
                           int64_t samples, int64_t *groups) {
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
    json_array_append_new(
        windows, summarize(json_pack("{sf sf}", "from", low + w * span, "to", low + (w + 1) * span),
                           each, samples, groups, w));
  kr_report(context, "by_energy", windows);
}

static bool report_groups(kr_context *context, const kr_data *data, const char *key,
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
  kr_report(context, "by_group", entries);
  json_decref(names);
  return context->status == KR_OK;
}

kr_status kr_predictions_score(kr_context *context, const kr_predictions *predictions,
                               const kr_options *options) {
  options = kr_begin(context, options);
  const kr_model *model = predictions->model;
  const kr_data *data = predictions->data;
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  bool has_forces = predictions->forces && kr_forces_find(data) >= 0;
  kr_pool pool = {0};
  double *truth = KR_TAKE(context, &pool, double, samples);
  errors *each = KR_TAKE(context, &pool, errors, samples);
  int64_t *groups = KR_TAKE(context, &pool, int64_t, samples);
  json_t *all = json_array();
  bool ok =
      kr_agree(context) && (!has_forces || compare_forces(context, predictions, options, each));
  for (int64_t label = 0; ok && label < labels; label++) {
    const char *name = kr_name_at(model->labels, label);
    double factor =
        kr_label_factor(model, label, data->schema.energy_unit, predictions->energy_unit);
    ok = has_forces ? kr_gather_energies(context, model, data, truth)
                    : kr_column_gather(context, data, name, false, truth);
    for (int64_t i = 0; ok && i < samples; i++) {
      truth[i] *= factor;
      each[i].label = single_error(predictions->values[i * labels + label] - truth[i]);
    }
    json_array_append_new(all, summarize(json_pack("{ss}", "label", name), each, samples, NULL, 0));
    if (ok && label == 0) {
      kr_report_all(context, summarize(json_object(), each, samples, NULL, 0));
      if (model->learns_energy)
        report_windows(context, each, truth, samples, groups);
      ok = report_groups(context, data, options->by, each, groups);
    }
  }
  kr_report(context, "errors", all);
  kr_pool_release(&pool);
  return context->status;
}
