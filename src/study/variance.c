#include "study/variance.h"

#include "base/comm.h"
#include "base/random.h"
#include "kernel/product.h"
#include "linalg/dense.h"
#include "model/labels.h"
#include "model/local_solves.h"
#include "model/score.h"
#include "solve/residual.h"

#include <math.h>

/* Past this many rows the factor takes minutes, and is made only if the user asks for cholesky. */
enum { MOST_EXACT_ROWS = 25000, SLAB = 1 << 23, FEWEST_SAMPLES = 10 };

bool kr_has_variance(kr_context *context, const kr_model *model) {
  if (model->form->lacks_variance)
    return kr_fail(context, KR_ERROR_INPUT, "%s", model->form->lacks_variance);
  if (!kr_has_distances(model))
    return kr_fail(context, KR_ERROR_INPUT,
                   "a precomputed kernel has no variance, since it lacks each new sample's kernel "
                   "with itself");
  return model->records.total >= FEWEST_SAMPLES ||
         kr_fail(context, KR_ERROR_INPUT, "a variance takes a model of %d samples or more",
                 FEWEST_SAMPLES);
}

bool kr_uncertainty_start(kr_context *context, const kr_model *model, const kr_spec *spec,
                          kr_uncertainty *self) {
  *self = (kr_uncertainty){.model = model,
                           .system = {model->op, model->rows, model->ridge, nullptr,
                                      kr_model_label_count(model), (uint64_t)spec->options.seed,
                                      nullptr}};
  if (!kr_has_variance(context, model))
    return false;
  if (!kr_job_start(context, &spec->solving, model->records.total, model->rows.count,
                    self->system.label_count, model->op->cost, &self->job))
    return false;
  self->job.resident += 8 * fmin(SLAB, 1024 * (double)model->rows.count);
  bool asked = self->job.asked.solver == KR_CHOLESKY,
       fits = kr_best_for(&self->job, KR_CHOLESKY, 0).fits;
  bool was_local = json_is_false(json_object_get(model->calibration, "exact"));
  /* Forces alone leave the energy's constant open, which would be all of its variance. */
  self->exact = model->fits_energy && fits &&
                (asked || (self->job.asked.solver == KR_AUTO && !was_local &&
                           model->rows.count <= MOST_EXACT_ROWS));
  if (asked && !fits)
    return kr_refuse(context, &self->job, 0);
  return !self->exact ||
         (kr_inverse_factor(context, &self->system, nullptr, &self->job, &self->inverse) &&
          kr_inverse_check(context, &self->inverse, self->system));
}

void kr_uncertainty_release(kr_uncertainty *self) {
  kr_inverse_release(&self->inverse);
}

static bool exact_variances(kr_context *context, const kr_uncertainty *self, kr_rows queries,
                            double *variances) {
  const kr_system *system = &self->system;
  int64_t rows = system->rows.count,
          step = kr_min(kr_min(kr_max(SLAB / rows, 64), 1024), queries.count);
  kr_pool pool = {};
  int64_t *list = KR_TAKE(context, &pool, int64_t, step);
  double *columns = KR_TAKE(context, &pool, double, rows *step);
  bool ok = kr_agree(context) && kr_diagonal(context, system->op, queries, variances);
  for (int64_t first = 0; ok && first < queries.count; first += step) {
    kr_progress(context, "finding variances", (double)first / (double)queries.count);
    int64_t count = kr_min(step, queries.count - first);
    for (int64_t i = 0; i < count; i++)
      list[i] = kr_row_at(queries, first + i);
    ok = kr_kernel_block(context, system->op, system->rows, kr_rows_select(queries, list, count),
                         columns) &&
         kr_triangle_solve(context, self->inverse.matrix, KR_FORWARD, columns, count);
    for (int64_t i = 0; ok && i < count; i++) {
      double variance = variances[first + i] - kr_dot(rows, columns + i * rows, columns + i * rows);
      variances[first + i] = fmax(variance, 0);
      if (!isfinite(variance))
        kr_accept_residual(context, INFINITY);
    }
    ok = ok && kr_agree(context);
  }
  kr_progress(context, "finding variances", 1);
  kr_pool_release(&pool);
  return ok;
}

bool kr_find_variances(kr_context *context, const kr_uncertainty *self, kr_rows queries,
                       double *variances) {
  return self->exact
             ? exact_variances(context, self, queries, variances)
             : kr_local_variances(context, self->model, kr_value_rows(self->system.rows.records),
                                  queries, variances);
}

double kr_typical_ridge(const kr_model *model) {
  double sum = 0, count = 0;
  for (int64_t i = 0; i < model->records.total; i++) {
    double ridge = model->ridge[kr_first_row(model->rows, i)];
    sum += ridge < KR_LARGEST_RIDGE ? log(ridge) : 0;
    count += ridge < KR_LARGEST_RIDGE;
  }
  return exp(sum / count);
}

/* Of rows that left, in the order of the model's; the others' variance is NaN. */
typedef struct {
  kr_fold_order by_fold;
  double *residuals, *variances;
  double *work;
  int64_t *order;
} evidence;

/* The factor has the model's order, and so has an order by fold in which each sample leaves alone.
 */
static bool leave_each_out(kr_context *context, kr_uncertainty *self, kr_pool *pool,
                           evidence *found) {
  const kr_model *model = self->model;
  int64_t samples = model->records.total;
  int64_t *starts = KR_TAKE(context, pool, int64_t, samples + 1);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i <= samples; i++)
    starts[i] = kr_first_row(model->rows, i);
  for (int64_t i = 0; i < model->rows.count * self->system.label_count; i++)
    found->residuals[i] = model->coefficients[i];
  return kr_inverse_leave_out(context, &self->inverse,
                              &(kr_fold_order){.count = samples, .row_starts = starts},
                              found->residuals, self->system.label_count, found->variances);
}

static bool leave_some_out(kr_context *context, const kr_uncertainty *self, kr_pool *pool,
                           evidence *found) {
  const kr_model *model = self->model;
  kr_fold_order *by_fold = &found->by_fold;
  int64_t samples = model->records.total;
  kr_folds folds = {samples, KR_TAKE(context, pool, int64_t, samples)};
  kr_system system = self->system;
  double *labels = KR_TAKE(context, pool, double, model->rows.count *system.label_count);
  system.labels = labels;
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i < samples; i++)
    folds.fold_of[i] = i;
  kr_rows all = kr_value_rows(model->rows.records);
  if (!kr_order_by_fold(context, pool, model, &folds, nullptr, by_fold) ||
      !kr_system_apply(context, &system, nullptr, model->coefficients, labels) ||
      !kr_refit_without(context, &system, &self->job, by_fold, 0,
                        (kr_refit_results){.residuals = found->residuals}))
    return false;
  int64_t kept = by_fold->sample_starts[0];
  if (!kr_local_variances(context, model, kr_rows_select(all, by_fold->samples, kept),
                          kr_rows_select(all, by_fold->samples + kept, samples - kept),
                          found->work))
    return false;
  for (int64_t i = 0; i < samples; i++) {
    int64_t row = kr_first_row(model->rows, by_fold->samples[i]);
    found->variances[row] = i < kept ? NAN : found->work[i - kept] + model->ridge[row];
  }
  return true;
}

/* From residuals over their deviations. */
static double covering_scale(const double *ratios, int64_t count, int64_t *order) {
  kr_order_by_key(order, count, ratios);
  return count ? ratios[order[kr_min(count - 1, 9 * (count + 1) / 10)]] / KR_90_PERCENT : NAN;
}

static json_t *calibrate_local(kr_context *context, const kr_model *model) {
  enum { SAMPLES = 2000 };
  int64_t count = kr_min(SAMPLES, model->rows.count), labels = kr_model_label_count(model),
          samples[SAMPLES], order[SAMPLES];
  double variances[SAMPLES], *values = kr_allocate(context, count * labels, sizeof *values);
  kr_stratified_sample(0, model->rows.count, count, samples);
  json_t *scales =
      kr_agree(context) && model->form->leave_out(context, model, samples, count, values, variances)
          ? json_array()
          : nullptr;
  for (int64_t label = 0; scales && label < labels; label++) {
    double *ratios = values + label * count;
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
      double ridge = model->ridge[samples[i]];
      ratios[kept] = fabs(ratios[i] - model->coefficients[samples[i] + label * model->rows.count]) /
                     sqrt(variances[i] + ridge);
      kept += ridge < KR_LARGEST_RIDGE;
    }
    json_array_append_new(scales, json_real(covering_scale(ratios, kept, order)));
  }
  kr_free(values);
  return json_pack("{sb so}", "exact", false, "scales", scales);
}

/* What makes 90% of the residuals of one label, or of the forces, fall within their intervals. */
static double scale_of(const kr_uncertainty *self, const evidence *found, const double *components,
                       int64_t label, bool of_forces) {
  const kr_model *model = self->model;
  int64_t count = 0;
  for (int64_t i = 0; i < model->records.total; i++) {
    int64_t first = kr_first_row(model->rows, i);
    if (isnan(found->variances[first]) || model->ridge[first] >= KR_LARGEST_RIDGE ||
        (self->exact && components[first] != 0))
      continue;
    for (int64_t row = first; row < kr_first_row(model->rows, i + 1); row++)
      if (of_forces ? components[row] > 0 : components[row] == 0)
        found->work[count++] = fabs(found->residuals[row + label * model->rows.count]) /
                               sqrt(found->variances[first] * (of_forces ? components[row] : 1));
  }
  return covering_scale(found->work, count, found->order);
}

/* Spends the factor. */
static json_t *calibrate(kr_context *context, kr_uncertainty *self) {
  const kr_model *model = self->model;
  int64_t rows = model->rows.count, labels = self->system.label_count;
  kr_pool pool = {};
  evidence found = {.residuals = KR_TAKE(context, &pool, double, rows *labels),
                    .variances = KR_TAKE(context, &pool, double, rows),
                    .work = KR_TAKE(context, &pool, double, rows),
                    .order = KR_TAKE(context, &pool, int64_t, rows)};
  double *components = KR_TAKE(context, &pool, double, rows);
  json_t *scales = nullptr;
  if (kr_agree(context) && (self->exact ? leave_each_out(context, self, &pool, &found)
                                        : leave_some_out(context, self, &pool, &found))) {
    kr_count_components(context, model, components);
    scales = json_array();
    for (int64_t label = 0; label <= labels; label++) { /* the last is for the forces */
      double scale = scale_of(self, &found, components, label % labels, label == labels);
      kr_broadcast(context, &scale, sizeof scale, 0);
      json_array_append_new(scales, isfinite(scale) ? json_real(scale) : json_null());
    }
  }
  kr_pool_release(&pool);
  return json_pack("{sb so}", "exact", self->exact, "scales", scales);
}

json_t *kr_calibrate(kr_context *context, const kr_model *model, const kr_spec *spec) {
  if (model->form->leave_out)
    return calibrate_local(context, model);
  kr_uncertainty self;
  kr_spec automatic = *spec; /* as for a prediction that names no solver */
  automatic.solving.solver = KR_AUTO;
  automatic.solving.storage = KR_ANY_STORAGE;
  json_t *calibration =
      kr_uncertainty_start(context, model, &automatic, &self) ? calibrate(context, &self) : nullptr;
  kr_uncertainty_release(&self);
  return calibration;
}

static void add_deviations(kr_context *context, kr_predictions *predictions, const json_t *scales,
                           const double *variances) {
  const kr_model *model = predictions->model;
  int64_t labels = kr_model_label_count(model);
  double noise = kr_typical_ridge(model);
  for (int64_t label = 0; label <= labels; label++) {
    const json_t *scale = json_array_get(scales, (size_t)label);
    if (!json_is_number(scale))
      continue;
    bool of_forces = label == labels;
    int64_t width = of_forces ? 1 : labels, column = of_forces ? 0 : label;
    double factor = json_number_value(scale) *
                    kr_label_factor(model, column, nullptr, predictions->energy_unit) *
                    (of_forces ? predictions->data->schema.length_in_angstrom : 1);
    double *values =
        column ? (double *)kr_predictions_extra(predictions, "std", nullptr)
               : kr_add_extra(context, predictions, of_forces ? "force_std" : "std", width);
    for (int64_t i = 0; values && i < predictions->data->samples.total; i++)
      values[i * width + column] = factor * sqrt(variances[i] + noise);
  }
}

static kr_status add_local_variance(kr_context *context, kr_predictions *predictions) {
  const kr_model *model = predictions->model;
  json_t *calibration = !kr_has_variance(context, model) ? nullptr
                        : model->calibration             ? json_incref(model->calibration)
                                                         : calibrate_local(context, model);
  if (calibration) {
    add_deviations(context, predictions, json_object_get(calibration, "scales"),
                   predictions->variances);
    kr_report(context, "variance", json_string("local"));
  }
  json_decref(calibration);
  kr_agree(context);
  return context->status;
}

kr_status kr_predictions_add_variance(kr_context *context, kr_predictions *predictions,
                                      const kr_options *options) {
  kr_spec parsed, *spec = &parsed;
  if (!kr_begin_job(context, options, spec))
    return context->status;
  const kr_model *model = predictions->model;
  if (!predictions->is_prediction) {
    kr_fail(context, KR_ERROR_ARGUMENT,
            "only the results of kr_predict and kr_ablate take a variance");
    return context->status;
  }
  if (model->form->leave_out)
    return add_local_variance(context, predictions);
  kr_uncertainty self = {};
  kr_sharded queries = {};
  json_t *calibration = nullptr;
  double *variances = kr_allocate(context, predictions->data->samples.total, sizeof *variances);
  if (kr_agree(context) && kr_model_queries(context, model, predictions->data, &queries) &&
      kr_uncertainty_start(context, model, spec, &self) &&
      kr_find_variances(context, &self, kr_value_rows(&queries), variances))
    calibration = json_object_get(model->calibration, "exact") == json_boolean(self.exact)
                      ? json_incref(model->calibration)
                      : calibrate(context, &self);
  if (calibration) {
    add_deviations(context, predictions, json_object_get(calibration, "scales"), variances);
    kr_report(context, "variance", json_string(self.exact ? "exact" : "local"));
  }
  json_decref(calibration);
  kr_uncertainty_release(&self);
  kr_sharded_release(&queries);
  kr_free(variances);
  kr_agree(context);
  return context->status;
}
