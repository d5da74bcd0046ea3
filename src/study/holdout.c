#include "study/holdout.h"

#include "kernel/product.h"
#include "linalg/dense.h"
#include "solve/residual.h"
#include "solve/solve.h"

#include <float.h>
#include <math.h>
#include <string.h>

static bool needs_inverse(const kr_fold_order *by_fold) {
  return !by_fold->count || by_fold->refitted < by_fold->count;
}

bool kr_holdout_start(kr_context *context, kr_model *model, const kr_targets *targets,
                      const kr_data *data, const kr_folds *folds, const kr_job *job, uint64_t seed,
                      kr_holdout *self) {
  kr_system system = kr_model_system(model, targets, 1, seed);
  *self = (kr_holdout){
      .model = model, .targets = targets, .job = kr_job_for(job, &system), .seed = seed};
  self->residuals = KR_TAKE(context, &self->pool, double, self->job.rows * self->job.labels);
  self->variances = KR_TAKE(context, &self->pool, double, self->job.rows);
  self->norms = KR_TAKE(context, &self->pool, double, self->job.labels);
  kr_job direct = self->job;
  direct.asked.solver = KR_CHOLESKY;
  if (!folds->count && !kr_choose_strategy(&direct, 0).fits)
    return kr_refuse(context, &direct, 0);
  return kr_order_by_fold(context, &self->pool, model, folds, &self->job, &self->by_fold) &&
         kr_downdate_baselines(context, &self->pool, model, targets, data, &self->by_fold,
                               &self->downdate);
}

void kr_holdout_release(kr_holdout *self) {
  kr_inverse_release(&self->inverse);
  kr_pool_release(&self->pool);
}

bool kr_holdout_set_kernel(kr_context *context, kr_holdout *self, kr_kernel kernel, int64_t runs) {
  kr_inverse_release(&self->inverse);
  if (!kr_model_set_kernel(context, self->model, kernel))
    return false;
  kr_system system = kr_model_system(self->model, self->targets, 1, self->seed);
  self->job.cost = system.op->cost;
  return self->by_fold.refitted || !kr_band_pays(&self->job, runs, self->by_fold.count > 0) ||
         kr_inverse_reduce(context, &system, self->by_fold.rows, self->targets->weights, &self->job,
                           &self->inverse);
}

bool kr_fit_and_judge(kr_context *context, const kr_system *system, const kr_job *job,
                      const int64_t *fitted, int64_t fitted_count, const int64_t *rows,
                      int64_t row_count, kr_refit_results results) {
  int64_t all_rows = system->rows.count, labels = system->label_count;
  kr_pool pool = {};
  kr_subsystem part = {};
  double *x = KR_TAKE(context, &pool, double, all_rows *labels);
  double *predicted = KR_TAKE(context, &pool, double, row_count *labels);
  bool ok = kr_agree(context) && kr_subsystem_take(context, system, fitted, fitted_count, &part) &&
            kr_plan_and_solve(context, &part.system, job, x) &&
            kr_product(context, system->op, kr_rows_select(system->rows, rows, row_count),
                       part.system.rows, x, labels, predicted, nullptr);
  for (int64_t label = 0; ok && label < labels; label++) {
    if (results.norms)
      results.norms[label] = kr_column_norm(&part.system, x, label);
    for (int64_t i = 0; i < row_count; i++)
      results.residuals[rows[i] + label * all_rows] =
          system->labels[rows[i] + label * all_rows] - predicted[i + label * row_count];
  }
  if (ok && results.amplitude)
    *results.amplitude =
        kr_dot(part.system.rows.count, x, part.system.labels) / (double)part.system.rows.count;
  kr_subsystem_release(&part);
  kr_pool_release(&pool);
  return ok;
}

bool kr_refit_without(kr_context *context, const kr_system *system, const kr_job *job,
                      const kr_fold_order *by_fold, int64_t fold, kr_refit_results results) {
  int64_t samples = system->rows.records->total, first = by_fold->sample_starts[fold],
          end = by_fold->sample_starts[fold + 1];
  int64_t *others = kr_allocate(context, samples, sizeof *others);
  if (others) {
    memcpy(others, by_fold->samples, (size_t)first * sizeof *others);
    memcpy(others + first, by_fold->samples + end, (size_t)(samples - end) * sizeof *others);
    kr_sort_indices(others, samples - end + first);
  }
  const int64_t *starts = by_fold->row_starts + fold;
  bool ok = kr_agree(context) &&
            kr_fit_and_judge(context, system, job, others, samples - end + first,
                             by_fold->rows + starts[0], starts[1] - starts[0], results);
  kr_free(others);
  return ok;
}

static const double *shifts_of(const kr_holdout *self, int64_t fold) {
  return self->downdate.shifts + fold * self->job.labels * self->downdate.terms;
}

static bool refit(kr_context *context, kr_holdout *self, kr_system system, int64_t fold,
                  double *labels) {
  int64_t rows = self->job.rows, terms = self->downdate.terms;
  system.labels =
      memcpy(labels, system.labels, (size_t)(rows * system.label_count) * sizeof *labels);
  for (int64_t label = 0; label < system.label_count; label++) /* not BLAS, so that ranks agree */
    for (int64_t term = 0; term < terms; term++)
      for (int64_t i = 0; i < rows; i++)
        labels[i + label * rows] -=
            self->downdate.design[i + term * rows] * shifts_of(self, fold)[term + label * terms];
  return kr_refit_without(context, &system, &self->job, &self->by_fold, fold,
                          (kr_refit_results){self->residuals, self->norms, &self->amplitude});
}

/* With the kernel's amplitude at its best for each label. Rows of no weight do not count. */
static void measure_likelihood(kr_holdout *self, const kr_system *system, const double *solutions) {
  int64_t rows = self->job.rows;
  double count = 0, log_determinant = self->inverse.log_determinant;
  for (int64_t i = 0; i < rows; i++) {
    count += self->targets->weights[i] > 0;
    log_determinant -= self->targets->weights[i] > 0 ? 0 : log(KR_LARGEST_RIDGE);
  }
  self->log_likelihood = 0;
  for (int64_t label = 0; label < system->label_count; label++) {
    double fit = 0;
    for (int64_t i = 0; i < rows; i++)
      fit += solutions[i + label * rows] * system->labels[self->by_fold.rows[i] + label * rows];
    self->amplitude = label ? self->amplitude : fit / count;
    self->log_likelihood -=
        (count * (1 + log(2 * M_PI * fmax(fit, DBL_MIN) / count)) + log_determinant) / 2;
    self->norms[label] = kr_column_norm(system, solutions, label);
  }
}

/* Residuals are linear in the labels, so those of the baseline's terms correct for its shift. */
static bool invert(kr_context *context, kr_holdout *self, const kr_system *system, double lambda,
                   double *sides) {
  const kr_fold_order *by_fold = &self->by_fold;
  int64_t rows = self->job.rows, labels = self->job.labels, terms = self->downdate.terms;
  double *of_terms = sides + rows * labels, *variances = of_terms + rows * terms;
  kr_system listed = *system;
  listed.rows = kr_rows_select(system->rows, by_fold->rows, rows);
  kr_take_rows(system->labels, rows, labels, by_fold->rows, rows, sides);
  kr_take_rows(self->downdate.design, rows, terms, by_fold->rows, rows, of_terms);
  if (!(self->inverse.band.order
            ? kr_inverse_shift(context, &self->inverse, lambda)
            : kr_inverse_factor(context, system, by_fold->rows, &self->job, &self->inverse)) ||
      !kr_inverse_solve(context, &self->inverse, listed, sides, labels + terms))
    return false;
  measure_likelihood(self, system, sides);
  if (by_fold->count &&
      !kr_inverse_leave_out(context, &self->inverse, by_fold, sides, labels + terms, variances))
    return false;
  for (int64_t fold = by_fold->refitted; fold < by_fold->count; fold++)
    for (int64_t i = by_fold->row_starts[fold]; i < by_fold->row_starts[fold + 1]; i++) {
      self->variances[by_fold->rows[i]] = variances[i];
      for (int64_t label = 0; label < labels; label++) {
        double residual = sides[i + label * rows];
        for (int64_t term = 0; term < terms; term++)
          residual -= of_terms[i + term * rows] * shifts_of(self, fold)[term + label * terms];
        self->residuals[by_fold->rows[i] + label * rows] = residual;
      }
    }
  return true;
}

bool kr_holdout_run(kr_context *context, kr_holdout *self, double lambda) {
  kr_system system = kr_model_system(self->model, self->targets, lambda, self->seed);
  int64_t rows = self->job.rows;
  double *work =
      kr_allocate(context, rows * (self->job.labels + self->downdate.terms + 1), sizeof *work);
  for (int64_t i = 0; i < rows * self->job.labels; i++)
    self->residuals[i] = self->variances[i % rows] = NAN;
  self->log_likelihood = NAN;
  bool ok = kr_agree(context) &&
            (!needs_inverse(&self->by_fold) || invert(context, self, &system, lambda, work));
  if (!self->inverse.band.order)
    kr_inverse_release(&self->inverse);
  for (int64_t fold = 0; ok && fold < self->by_fold.refitted; fold++) {
    kr_progress(context, "refitting", (double)fold / (double)self->by_fold.refitted);
    context->quiet += self->by_fold.refitted > 1;
    ok = refit(context, self, system, fold, work);
    context->quiet -= self->by_fold.refitted > 1;
  }
  kr_progress(context, "refitting", 1);
  kr_free(work);
  return ok;
}
