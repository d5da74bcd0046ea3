/* The errors of predictions against the labels of their data. */
#include "data/columns.h"
#include "model/predict.h"

#include <math.h>

typedef struct {
  double count, absolute, squared, largest;
} error_sums;

static void add_error(error_sums *sums, double error) {
  sums->count++;
  sums->absolute += fabs(error);
  sums->squared += error * error;
  sums->largest = fmax(sums->largest, fabs(error));
}

static json_t *errors_to_json(error_sums sums) {
  return json_pack("{sf sf sf}", "mae", sums.absolute / sums.count, "rmse",
                   sqrt(sums.squared / sums.count), "max_error", sums.largest);
}

kr_status kr_predictions_score(kr_context *context, const kr_predictions *predictions,
                               const kr_options *options) {
  kr_begin(context, options);
  const kr_model *model = predictions->model;
  const kr_data *data = predictions->data;
  int64_t samples = data->samples.total, labels = kr_model_label_count(model);
  double *truth = kr_allocate(context, samples, sizeof *truth);
  json_t *all = json_array();
  bool ok = kr_agree(context);
  for (int64_t label = 0; ok && label < labels; label++) {
    json_t *name = json_array_get(model->labels, (size_t)label);
    double factor =
        kr_label_factor(model, label, data->schema.energy_unit, predictions->energy_unit);
    error_sums sums = {0};
    ok = kr_column_gather(context, data, json_string_value(name), false, truth);
    for (int64_t i = 0; ok && i < samples; i++)
      add_error(&sums, predictions->values[i * labels + label] - factor * truth[i]);
    json_t *entry = json_pack("{sO}", "label", name);
    json_object_update_new(entry, errors_to_json(sums));
    json_array_append_new(all, entry);
    if (label == 0)
      kr_report_all(context, errors_to_json(sums));
  }
  kr_report(context, "errors", all);
  kr_free(truth);
  return context->status;
}
