/* `explain`: what one prediction is made of, and what it is sensitive to. */
#include "base/call.h"
#include "base/comm.h"
#include "data/names.h"
#include "interface/baseline.h"
#include "kernel/product.h"
#include "model/exact.h"
#include "model/predict.h"
#include "neighbors/nearest.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_TOP = 10 };
/* In angstrom, for models that have no forces of their own. */
constexpr double DISPLACEMENT = 1e-4;

typedef struct {
  const kr_model *model;
  kr_model held; /* see hold_neighbors; it borrows all that it has */
  kr_form held_form;
  const kr_options *options;
  int64_t label, top;
  kr_data *sample;
  kr_sharded query;
  kr_predictions *predicted;
  double unit; /* from the model's to the prediction's */
  kr_pool pool;
} explanation;

static bool report_contributions(kr_context *context, explanation *self) {
  const kr_model *model = self->model;
  int64_t samples = model->records.total;
  double *kernels = KR_TAKE(context, &self->pool, double, model->rows.count);
  double *shares = KR_TAKE(context, &self->pool, double, samples);
  double *keys = KR_TAKE(context, &self->pool, double, samples), baseline = 0, others = 0;
  int64_t *order = KR_TAKE(context, &self->pool, int64_t, samples);
  double key_unit = kr_label_factor(model, self->label, self->sample->schema.energy_unit, nullptr);
  if (!kr_agree(context) ||
      !kr_kernel_block(context, model->op, model->rows, kr_value_rows(&self->query), kernels) ||
      !kr_baseline_add(context, json_array_get(model->baselines, (size_t)self->label), self->sample,
                       1, key_unit, &baseline))
    return false;
  kr_sum(context, &baseline, 1);
  for (int64_t i = 0; i < samples; i++) {
    for (int64_t row = kr_first_row(model->rows, i); row < kr_first_row(model->rows, i + 1); row++)
      shares[i] +=
          self->unit * kernels[row] * model->coefficients[row + self->label * model->rows.count];
    keys[i] = -fabs(shares[i]);
  }
  kr_order_by_key(order, samples, keys);
  json_t *list = json_array();
  for (int64_t i = 0; i < samples; i++)
    if (i < self->top && (shares[order[i]] != 0 || !model->form->coefficients_at))
      json_array_append_new(list, json_pack("{sI sf}", "index", (json_int_t)model->ids[order[i]],
                                            "contribution", shares[order[i]]));
    else
      others += shares[order[i]];
  kr_report_all(context, json_pack("{sf so sf}", "baseline", self->unit * baseline, "contributions",
                                   list, "others", others));
  if (self->predicted->core_energies)
    kr_report(context, "core", json_real(self->predicted->core_energies[0]));
  return true;
}

static bool report_nearest(kr_context *context, explanation *self) {
  const kr_model *model = self->model;
  kr_pool pool = {};
  kr_rows known = kr_distinct_samples(context, &pool, model);
  int64_t count = kr_min(kr_min(self->top, DEFAULT_TOP), known.count), places[DEFAULT_TOP];
  double distances[DEFAULT_TOP];
  kr_sharded point = {};
  kr_operator *op = kr_model_distances(context, model);
  bool ok = op && kr_encode(context, model, self->sample, &point) &&
            kr_nearest_samples(context, op, kr_value_rows(&point), known, count, places, distances);
  json_t *list = json_array();
  for (int64_t i = 0; ok && i < count; i++)
    json_array_append_new(list, json_pack("{sI sf}", "index",
                                          (json_int_t)model->ids[kr_row_at(known, places[i])],
                                          "distance", distances[i]));
  kr_report(context, "nearest", list);
  kr_pool_release(&pool);
  kr_sharded_release(&point);
  kr_free(op);
  return ok;
}

/* Adds what this rank's sample `index` gives to the gradient. `work` has room for the features. */
static void add_gradient(const explanation *self, int64_t index, const double *point, double *work,
                         double *gradient) {
  const kr_model *model = self->model;
  const kr_ragged *records = &model->records.local;
  int64_t width = model->encoder.representation.width;
  for (int64_t j = 0; j < width; j++)
    work[j] = point[j] - (j < kr_record_length(records, index) ? kr_record(records, index)[j] : 0);
  double derivatives[8] = {kr_norm(model->encoder.metric, work, width)};
  model->op->tiles->derivatives(model->kernel, 8, derivatives);
  double factor =
      self->unit * derivatives[0] *
      model->coefficients[model->records.first + index + self->label * model->rows.count];
  for (int64_t j = 0; j < width; j++)
    gradient[j] +=
        factor * model->encoder.scale[j] *
        (model->encoder.metric == KR_MANHATTAN ? (work[j] > 0) - (work[j] < 0) : 2 * work[j]);
}

static bool report_features(kr_context *context, explanation *self) {
  const kr_representation *representation = &self->model->encoder.representation;
  int64_t width = representation->width;
  double *point = KR_TAKE(context, &self->pool, double, 3 * width), *gradient = point + width;
  if (!kr_agree(context))
    return false;
  if (self->query.local.count)
    memcpy(point, self->query.local.values,
           (size_t)kr_record_length(&self->query.local, 0) * sizeof *point);
  kr_sum(context, point, width);
  for (int64_t i = 0; i < self->model->records.local.count; i++)
    add_gradient(self, i, point, gradient + width, gradient);
  kr_sum(context, gradient, width);
  json_t *list = json_array();
  for (int64_t j = 0; j < width; j++)
    json_array_append_new(
        list, json_pack("{so sf}", "feature",
                        representation->columns
                            ? json_incref(json_array_get(representation->columns, (size_t)j))
                            : json_integer(j),
                        "gradient", gradient[j]));
  kr_report(context, "features", list);
  return true;
}

/* By central differences: copy 2 k of the structure has coordinate k raised, and the next lowered.
 */
static bool differentiate(kr_context *context, const explanation *self, int64_t length,
                          double *gradient) {
  kr_data *copies = nullptr;
  kr_predictions *predicted = nullptr;
  int64_t *zeros = kr_allocate(context, 2 * length, sizeof *zeros),
          labels = kr_model_label_count(self->model);
  bool ok = kr_agree(context) && kr_data_select(context, self->sample, zeros, 2 * length, &copies);
  for (int64_t i = 0; ok && i < copies->samples.local.count; i++) {
    int64_t copy = copies->samples.first + i;
    ((double *)kr_data_sample(copies, i).positions)[copy / 2] +=
        copy % 2 ? -DISPLACEMENT : DISPLACEMENT;
  }
  if (ok) { /* stored features would not follow */
    json_decref(copies->schema.representation);
    copies->schema.representation = nullptr;
  }
  ok = ok && kr_make_predictions(context, self->model, copies, self->options, &predicted);
  for (int64_t k = 0; ok && k < length; k++) {
    const double *values = predicted->values + 2 * k * labels + self->label;
    gradient[k] =
        (values[0] - values[labels]) / (2 * DISPLACEMENT) * self->sample->schema.length_in_angstrom;
  }
  kr_predictions_destroy(&predicted);
  kr_data_destroy(&copies);
  kr_free(zeros);
  return ok;
}

static bool report_atoms(kr_context *context, explanation *self) {
  kr_data *own = nullptr;
  if (!kr_data_replicate(context, self->sample, &(int64_t){0}, 1, &own))
    return false;
  kr_sample sample = kr_data_sample(own, 0);
  double *gradient = KR_TAKE(context, &self->pool, double, 3 * sample.atom_count);
  const double *forces = self->predicted->forces, *energies = self->predicted->atom_energies;
  bool ok = kr_agree(context) &&
            (forces || differentiate(context, self, 3 * sample.atom_count, gradient));
  for (int64_t k = 0; ok && forces && k < 3 * sample.atom_count; k++)
    gradient[k] = -forces[k];
  json_t *list = json_array();
  for (int64_t atom = 0; ok && atom < sample.atom_count; atom++, gradient += 3)
    json_array_append_new(list,
                          json_pack("{sI ss so* sf sf sf sf}", "atom", (json_int_t)atom, "element",
                                    kr_element_symbol((int)sample.numbers[atom]), "energy",
                                    energies ? json_real(energies[atom]) : nullptr, "x",
                                    gradient[0], "y", gradient[1], "z", gradient[2], "norm",
                                    sqrt(kr_norm(KR_SQUARED_EUCLIDEAN, gradient, 3))));
  kr_report(context, "atoms", list);
  kr_data_destroy(&own);
  return ok;
}

/* About one sample, a local model is an ordinary one with coefficients on its neighbours alone. */
static bool hold_neighbors(kr_context *context, explanation *self) {
  const kr_model *model = self->model;
  if (!model->form->coefficients_at)
    return true;
  self->held = *model;
  self->held_form = *model->form;
  self->held_form.sum_kernels = kr_sum_all_kernels;
  self->held.form = &self->held_form;
  self->held.coefficients =
      KR_TAKE(context, &self->pool, double, model->rows.count *kr_model_label_count(model));
  self->model = &self->held;
  return kr_agree(context) &&
         model->form->coefficients_at(context, model, self->sample, self->held.coefficients);
}

static bool explain(kr_context *context, const kr_data *data, explanation *self) {
  const kr_model *model = self->model;
  const kr_options *options = self->options;
  int64_t labels = kr_model_label_count(model);
  while (options->labels.count && self->label < labels &&
         strcmp(kr_name_at(model->labels, self->label), options->labels.names[0]) != 0)
    self->label++;
  if (self->label == labels || options->labels.count > 1)
    return kr_fail(context, KR_ERROR_ARGUMENT, "--label takes one of the model's labels: %s",
                   kr_format_names(model->labels).text);
  if (options->index < 0 || options->index >= data->samples.total)
    return kr_fail(context, KR_ERROR_ARGUMENT, "--index counts from 0, and %s has %ld samples",
                   data->schema.source, (long)data->samples.total);
  if (!kr_data_select(context, data, &options->index, 1, &self->sample) ||
      !hold_neighbors(context, self) ||
      !kr_make_predictions(context, self->model, self->sample, options, &self->predicted) ||
      !kr_model_queries(context, model, self->sample, &self->query))
    return false;
  self->unit = kr_label_factor(model, self->label, nullptr, self->predicted->energy_unit);
  kr_report_all(context, json_pack("{sI ss ss* sf}", "index", (json_int_t)options->index, "label",
                                   kr_name_at(model->labels, self->label), "energy_unit",
                                   self->predicted->energy_unit, "prediction",
                                   self->predicted->values[self->label]));
  return report_contributions(context, self) &&
         (!kr_has_distances(model) ||
          (report_nearest(context, self) &&
           (kr_kind_of(model)->needs_structures ? report_atoms : report_features)(context, self)));
}

kr_status kr_explain(kr_context *context, const kr_model *model, const kr_data *data,
                     const kr_options *options) {
  if (!kr_begin(context, &options))
    return context->status;
  explanation self = {
      .model = model, .options = options, .top = options->top > 0 ? options->top : DEFAULT_TOP};
  explain(context, data, &self);
  kr_predictions_destroy(&self.predicted);
  kr_sharded_release(&self.query);
  kr_data_destroy(&self.sample);
  kr_pool_release(&self.pool);
  return context->status;
}
