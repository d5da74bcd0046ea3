/* A small set is cross-validated. A large one is fitted on two nested subsets, which are judged on
 * other samples, and the learning curve through the two is followed to the full size. */
#include "study/estimate.h"

#include "base/comm.h"
#include "data/units.h"
#include "study/copies.h"
#include "study/errors.h"
#include "study/holdout.h"

#include <math.h>

/* Of the solve's planned time; and seconds that nobody notices. */
constexpr double SHARE_OF_TIME = 0.04;
constexpr double FREE_SECONDS = 0.01;
enum {
  FEWEST_SAMPLES = 5,
  FEWEST_ENERGIES = 10,
  STEP = 3,
  MOST_FITTED_ROWS = 13500,
  MOST_JUDGED = 2000
};

typedef struct {
  kr_estimate_request in;
  int64_t *order, *starts; /* of kr_shuffle_samples */
  int64_t *places;         /* of the data's samples among the model's */
  double *residuals;
  kr_pool pool;
} estimator;

/* On one machine for all, so that the answer does not depend on the ranks. */
static double plain_seconds(const kr_job *job, int64_t samples, kr_solver solver) {
  kr_job plain = kr_job_scaled(job, (double)samples / (double)job->samples);
  plain.nodes = plain.ranks = plain.ranks_per_node = 1;
  plain.threads = 2;
  plain.memory = 1e18;
  plain.asked.grid_rows = 0;
  plain.rates = plain.nominal;
  plain.asked.solver = solver;
  return kr_choose_strategy(&plain, 0).seconds;
}

static int64_t judged_for(const kr_job *job, int64_t fitted) {
  return kr_min(kr_min(kr_max(fitted / 2, kr_min(fitted, 200)), MOST_JUDGED),
                job->samples - fitted);
}

/* `job` is for the subsets. Returns all the samples if cross-validation is affordable. */
static int64_t affordable_samples(const estimator *self, const kr_job *job) {
  int64_t all = job->samples,
          fitted = kr_min(all * 4 / 5, kr_max(2, all * MOST_FITTED_ROWS / job->rows));
  double budget =
      fmax(SHARE_OF_TIME * plain_seconds(job, all, self->in.job->asked.solver), FREE_SECONDS);
  if (kr_best_for(job, KR_CHOLESKY, 0).fits &&
      (all <= self->in.paid_samples || plain_seconds(job, all, KR_CHOLESKY) < FREE_SECONDS))
    return all;
  for (; fitted > 2; fitted = fitted * 9 / 10) {
    kr_job part = kr_job_scaled(job, (double)fitted / (double)all);
    /* Judging, and the smaller fit, cost about as much as these more samples. */
    double seconds = plain_seconds(job, fitted + judged_for(job, fitted) * 2 / 3, KR_CHOLESKY);
    if ((seconds < budget || fitted <= self->in.paid_samples) && kr_choose_strategy(&part, 0).fits)
      break;
  }
  return fitted;
}

static bool cross_validate(kr_context *context, estimator *self, const kr_job *job) {
  kr_estimate_request in = self->in;
  kr_holdout holdout = {};
  kr_folds folds = {0, self->places};
  for (int64_t i = 0; i < job->samples; i++)
    folds.fold_of[self->order[i]] = self->starts[i];
  kr_renumber_folds(context, job->samples, &folds);
  bool ok =
      kr_agree(context) && folds.count >= FEWEST_SAMPLES &&
      kr_holdout_start(context, in.model, in.targets, in.data, &folds, job, in.seed, &holdout) &&
      kr_holdout_run(context, &holdout, in.lambda);
  for (int64_t i = 0; ok && i < job->rows; i++)
    self->residuals[i] = holdout.residuals[i];
  kr_holdout_release(&holdout);
  return ok;
}

/* Fits to the first `fitted` samples of the order, and judges those from place `first` that are no
 * copies of earlier ones. */
static bool fit_subset(kr_context *context, estimator *self, const kr_job *job, int64_t fitted,
                       int64_t first) {
  kr_system system =
      kr_model_system(self->in.model, self->in.targets, self->in.lambda, self->in.seed);
  int64_t judged = 0, wanted = judged_for(job, first);
  int64_t *samples = KR_TAKE(context, &self->pool, int64_t, fitted + wanted),
          *others = samples + fitted;
  int64_t *rows = KR_TAKE(context, &self->pool, int64_t, job->rows);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0; i < fitted; i++)
    samples[i] = self->places[self->order[i]];
  for (int64_t i = first; i < job->samples && judged < wanted; i++)
    if (self->starts[i] >= first)
      others[judged++] = self->places[self->order[i]];
  kr_sort_indices(samples, fitted);
  kr_sort_indices(others, judged);
  system.label_count = 1;
  return judged && kr_fit_and_judge(context, &system, job, samples, fitted, rows,
                                    kr_list_rows(system.rows, others, judged, rows),
                                    (kr_refit_results){.residuals = self->residuals});
}

/* An error does not grow with the samples, nor fall below that on the training samples. A fall that
 * is steeper than their inverse seldom lasts. */
static double extrapolate(double earlier, double later, double steps, double least) {
  return isnan(later)
             ? NAN
             : fmin(later, fmax(later * pow(fmax(later / earlier, 1.0 / STEP), steps), least));
}

static kr_errors training_errors(const estimator *self, double *work) {
  const kr_model *model = self->in.model;
  for (int64_t i = 0; i < model->rows.count; i++)
    work[i] = model->form->approximation ? 0 : model->ridge[i] * model->coefficients[i];
  return kr_errors_of(model, self->in.targets, work);
}

/* Those of predicting the baseline, or the mean if that is better, on the rows that were judged. */
static kr_errors baseline_errors(const estimator *self, double *work) {
  const kr_targets *targets = self->in.targets;
  int64_t rows = self->in.model->rows.count;
  double sum = 0, total = 1e-300;
  for (int64_t i = 0; i < rows; i++)
    if (targets->components[i] == 0) {
      sum += targets->weights[i] * targets->values[i];
      total += targets->weights[i];
    }
  for (int64_t i = 0; i < rows; i++)
    work[i] = isnan(self->residuals[i])
                  ? NAN
                  : targets->values[i] - (targets->components[i] == 0 ? sum / total : 0);
  return kr_errors_of(self->in.model, targets, work);
}

static json_t *to_json(kr_errors errors) {
  return json_pack("{so* so* so*}", "mae", json_real(errors.mae), "rmse", json_real(errors.rmse),
                   "force_rmse", json_real(errors.force_rmse));
}

static void add_per_atom(kr_context *context, estimator *self, kr_errors measured, double *work,
                         json_t *report) {
  const kr_model *model = self->in.model;
  const int64_t *starts = kr_data_atom_starts(context, &self->pool, self->in.data);
  if (!starts)
    return;
  for (int64_t i = 0; i < model->records.total; i++)
    for (int64_t row = kr_first_row(model->rows, i); row < kr_first_row(model->rows, i + 1); row++)
      work[row] =
          self->residuals[row] / (double)(starts[model->ids[i] + 1] - starts[model->ids[i]]);
  kr_errors each = kr_errors_of(model, self->in.targets, work);
  json_object_set_new(
      report, "mae_per_atom",
      json_real(each.mae / measured.mae * json_real_value(json_object_get(report, "mae"))));
  json_object_set_new(
      report, "rmse_per_atom",
      json_real(each.rmse / measured.rmse * json_real_value(json_object_get(report, "rmse"))));
}

static json_t *estimate(kr_context *context, estimator *self, double *work) {
  const kr_model *model = self->in.model;
  kr_job job = *self->in.job;
  job.asked.solver = KR_AUTO;
  job.asked.storage = KR_ANY_STORAGE;
  int64_t all = job.samples, fitted = affordable_samples(self, &job),
          fewer = kr_max(fitted / STEP, 1);
  kr_broadcast(context, &fitted, sizeof fitted, 0);
  kr_errors earlier = {};
  for (int64_t i = 0; i < all; i++)
    self->places[model->ids[i]] = i;
  if (fitted < all && fit_subset(context, self, &job, fewer, fitted))
    earlier = kr_errors_of(model, self->in.targets, self->residuals);
  if (context->status || !(fitted < all ? fit_subset(context, self, &job, fitted, fitted)
                                        : cross_validate(context, self, &job)))
    return nullptr;
  kr_errors measured = kr_errors_of(model, self->in.targets, self->residuals),
            least = training_errors(self, work);
  if (fitted < all && judged_for(&job, fitted) < FEWEST_ENERGIES && model->fits_forces)
    measured.mae = measured.rmse = NAN; /* only the forces are enough to judge by */
  /* With few centres, more samples gain little. */
  int64_t counted = model->form->has_centers ? kr_min(all, kr_max(job.asked.centers, fitted)) : all;
  double steps = log((double)counted / (double)fitted) / log((double)fitted / (double)fewer);
  json_t *report = to_json(
      (kr_errors){extrapolate(earlier.mae, measured.mae, steps, least.mae),
                  extrapolate(earlier.rmse, measured.rmse, steps, least.rmse),
                  extrapolate(earlier.force_rmse, measured.force_rmse, steps, least.force_rmse)});
  json_object_update_new(report, json_pack("{sI so* so}", "fitted", (json_int_t)fitted, "measured",
                                           fitted < all ? to_json(measured) : nullptr, "baseline",
                                           to_json(baseline_errors(self, work))));
  if (model->learns_energy)
    json_object_set_new(report, "units",
                        kr_field_units(model->energy_unit, model->length_in_angstrom));
  if (model->encoder.representation.composition.periodic && !kr_lacks_forces(model))
    add_per_atom(context, self, measured, work, report);
  return report;
}

json_t *kr_estimate_errors(kr_context *context, kr_estimate_request request) {
  int64_t samples = request.job->samples, rows = request.job->rows;
  if (samples < FEWEST_SAMPLES)
    return nullptr;
  estimator self = {.in = request};
  self.order = KR_TAKE(context, &self.pool, int64_t, samples);
  self.starts = KR_TAKE(context, &self.pool, int64_t, samples);
  self.places = KR_TAKE(context, &self.pool, int64_t, samples);
  self.residuals = KR_TAKE(context, &self.pool, double, rows);
  double *work = KR_TAKE(context, &self.pool, double, rows);
  for (int64_t i = 0; self.residuals && i < rows; i++)
    self.residuals[i] = NAN;
  context->quiet++;
  json_t *report = kr_agree(context) && self.residuals &&
                           kr_shuffle_samples(context, request.model, request.data, request.seed,
                                              self.order, self.starts)
                       ? estimate(context, &self, work)
                       : nullptr;
  context->quiet--;
  if (context->status == KR_ERROR_NUMERIC) /* the model itself has passed its check */
    kr_recover(context);
  kr_model_system(request.model, request.targets, request.lambda, request.seed);
  kr_pool_release(&self.pool);
  return report;
}
