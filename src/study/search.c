#include "study/search.h"

#include "base/comm.h"
#include "base/random.h"
#include "base/sort.h"
#include "kernel/features.h"
#include "kernel/product.h"
#include "linalg/dense.h"
#include "solve/direct.h"
#include "solve/plan.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* A step must lower the error to this share of itself: less is noise. */
#define WORTHWHILE 0.997
/* Rounding noise, which grows with the coefficients, roughens a surface: it counts this many times.
 */
#define NOISE_PENALTY 1000
enum { MOST_TRIALS = 48 };

bool kr_typical_distance(kr_context *context, const kr_model *model, double *distance) {
  enum { SAMPLES = 64 };
  int64_t count = kr_min(SAMPLES, model->records.total), chosen[SAMPLES], order[SAMPLES * SAMPLES];
  double distances[SAMPLES * SAMPLES];
  kr_stratified_sample(0, model->records.total, count, chosen);
  kr_operator *op = kr_features_operator(context, kr_distance_kernel(model->encoder.metric),
                                         (kr_feature_maps){.count = 1}, &model->records);
  kr_pool pool = {0};
  kr_strip strip = {0};
  int64_t step;
  double *scratch = op ? kr_operator_scratch(context, &pool, op, 0, &step) : NULL;
  bool ok = op && kr_strip_load(context, op,
                                kr_rows_select(kr_value_rows(&model->records), chosen, count),
                                count, &strip);
  if (ok) {
    op->fill(op, strip.blocks.values, strip.blocks.values, distances, count, scratch);
    kr_order_by_key(order, count * count, distances);
    int64_t zeros = 0;
    while (zeros < count * count && distances[order[zeros]] == 0)
      zeros++;
    *distance = zeros < count * count ? distances[order[(zeros + count * count) / 2]] : 1;
    kr_broadcast(context, distance, sizeof *distance, 0);
  }
  kr_strip_release(&strip);
  kr_pool_release(&pool);
  kr_free(op);
  return ok;
}

/* Some of a model's samples, with their targets. */
typedef struct {
  kr_spread records;
  kr_rows rows;
  kr_targets targets;
} part;

static bool take_part(kr_context *context, const kr_model *model, const kr_targets *all,
                      int64_t first_id, int64_t end_id, part *self) {
  kr_pool *pool = &self->targets.pool;
  int64_t *chosen = KR_TAKE(context, pool, int64_t, end_id - first_id), count = 0;
  int64_t labels = kr_model_label_count(model);
  for (int64_t i = 0; chosen && i < model->records.total; i++)
    if (model->ids[i] >= first_id && model->ids[i] < end_id)
      chosen[count++] = i;
  if (!kr_agree(context) ||
      !kr_spread_select(context, model->rows.records, chosen, count, &self->records) ||
      !kr_rows_of(context, pool, model->op, &self->records, &self->rows))
    return false;
  self->targets.values = KR_TAKE(context, pool, double, self->rows.count *labels);
  self->targets.weights = KR_TAKE(context, pool, double, self->rows.count);
  if (!kr_agree(context))
    return false;
  for (int64_t i = 0, to = 0; i < count; i++)
    for (int64_t from = kr_first_row(model->rows, chosen[i]);
         from < kr_first_row(model->rows, chosen[i] + 1); from++, to++) {
      self->targets.weights[to] = all->weights[from];
      for (int64_t label = 0; label < labels; label++)
        self->targets.values[to + label * self->rows.count] =
            all->values[from + label * model->rows.count];
    }
  return true;
}

typedef struct {
  double sigma, lambda, error;
} trial;

typedef struct {
  kr_model *model;
  part fitted, judged;
  kr_triangle_shape shape;
  double *ridge, *coefficients, *predicted;
  double widest;      /* sigma: beyond it the kernel is a polynomial, in ever fewer digits */
  double lambda_unit; /* the mean weight */
  int trial_count;
  trial trials[MOST_TRIALS], best;
} searcher;

/* The weighted mean absolute error, over that of predicting the baseline; averaged over labels. */
static double validation_error(const searcher *self) {
  int64_t rows = self->judged.rows.count, labels = kr_model_label_count(self->model);
  const kr_targets *truth = &self->judged.targets;
  double total = 0;
  for (int64_t label = 0; label < labels; label++) {
    const double *coefficients = self->coefficients + label * self->fitted.rows.count;
    double noise = DBL_EPSILON * sqrt(kr_dot(self->fitted.rows.count, coefficients, coefficients));
    double error = 0, spread = 1e-300;
    for (int64_t i = 0, at = label * rows; i < rows; i++, at++) {
      error += sqrt(truth->weights[i]) *
               (fabs(self->predicted[at] - truth->values[at]) + NOISE_PENALTY * noise);
      spread += sqrt(truth->weights[i]) * fabs(truth->values[at]);
    }
    total += error / spread;
  }
  return total / (double)labels;
}

/* Tries a point, unless it is out of bounds or known. Sets `*improved` if it is the new best. */
static bool try_point(kr_context *context, searcher *self, double sigma, double lambda,
                      bool *improved) {
  for (int i = 0; i < self->trial_count; i++)
    if (fabs(log(self->trials[i].sigma / sigma)) + fabs(log(self->trials[i].lambda / lambda)) <
        1e-6)
      return true;
  if (self->trial_count == MOST_TRIALS)
    return true;
  kr_model *model = self->model;
  trial point = {sigma, lambda, INFINITY};
  kr_outcome outcome;
  if (!kr_model_set_kernel(context, model, (kr_kernel){model->kernel.function, sigma}))
    return false;
  kr_system system =
      kr_targets_system(model, self->fitted.rows, &self->fitted.targets, lambda, 0, self->ridge);
  if (kr_factor_and_solve(context, &system, self->shape, self->coefficients, &outcome) &&
      kr_product(context, model->op, self->judged.rows, self->fitted.rows, self->coefficients,
                 system.label_count, self->predicted, NULL))
    point.error = validation_error(self);
  else if (context->status == KR_ERROR_NUMERIC)
    kr_recover(context);
  kr_broadcast(context, &point, sizeof point, 0);
  self->trials[self->trial_count++] = point;
  if (point.error < WORTHWHILE * self->best.error) {
    self->best = point;
    *improved = true;
  }
  return context->status == KR_OK;
}

/* Repeats each step for as long as it pays. Wide kernels go with small lambdas, so two steps follow
 * that valley. */
static bool descend(kr_context *context, searcher *self, const kr_candidate *candidate,
                    double sigma_step, double lambda_step) {
  static const int moves[][2] = {{1, 0}, {-1, 0}, {0, -1}, {0, 1}, {1, -1}, {-1, 1}};
  for (bool moved = true; moved;) {
    moved = false;
    for (int move = 0; move < KR_COUNT(moves); move++)
      for (bool improved = true; improved; moved |= improved) {
        double sigma = self->best.sigma, lambda = self->best.lambda;
        if (candidate->free_sigma)
          sigma = fmin(sigma * pow(sigma_step, moves[move][0]), self->widest);
        if (candidate->free_lambda)
          lambda = fmin(
              fmax(lambda * pow(lambda_step, moves[move][1]), KR_LEAST_LAMBDA * self->lambda_unit),
              100 * self->lambda_unit);
        improved = false;
        if (!try_point(context, self, sigma, lambda, &improved))
          return false;
      }
  }
  return true;
}

static bool explore(kr_context *context, searcher *self, kr_candidate *candidate) {
  static const double first_lambdas[] = {1e-8, 1e-4, 1e-1};
  kr_settings *settings = &candidate->settings;
  double typical;
  if (!kr_typical_distance(context, self->model, &typical))
    return false;
  self->widest = 1024 * typical;
  bool fresh = settings->kernel.sigma == 0 || settings->lambda == 0, improved, ok = true;
  double sigma = settings->kernel.sigma != 0 ? settings->kernel.sigma : typical;
  double lambda = settings->lambda != 0 ? settings->lambda : first_lambdas[0] * self->lambda_unit;
  self->best = (trial){sigma, lambda, INFINITY};
  for (int i = 0; ok && i < KR_COUNT(first_lambdas); i++)
    ok =
        try_point(context, self, sigma,
                  settings->lambda != 0 ? lambda : first_lambdas[i] * self->lambda_unit, &improved);
  ok = ok && (fresh ? descend(context, self, candidate, 4, 100) : true) &&
       descend(context, self, candidate, fresh ? 2 : sqrt(2), fresh ? 10 : sqrt(10));
  settings->kernel.sigma = self->best.sigma;
  settings->lambda = self->best.lambda;
  candidate->error = self->best.error;
  return ok;
}

bool kr_search(kr_context *context, const kr_data *data, int64_t fitted, const kr_options *options,
               const json_t *labels, kr_candidate *candidate) {
  searcher self = {0};
  kr_targets all = {0};
  kr_settings settings = candidate->settings;
  settings.kernel.sigma = 1;
  kr_listener listener = context->listener;
  context->listener = NULL;
  bool ok = kr_model_prepare(context, data, options, labels, settings, &self.model, &all) &&
            take_part(context, self.model, &all, 0, fitted, &self.fitted) &&
            take_part(context, self.model, &all, fitted, data->samples.total, &self.judged);
  if (ok) {
    int64_t rows = self.fitted.rows.count, count = kr_model_label_count(self.model);
    kr_job job = {.rows = rows, .ranks = context->ranks, .cost = self.model->op->cost};
    self.shape = kr_triangle_plan(rows, kr_job_grid(&job, context->rank), rows < 4096, false);
    for (int64_t i = 0; i < self.model->rows.count; i++)
      self.lambda_unit += all.weights[i] / (double)self.model->rows.count;
    self.ridge = KR_TAKE(context, &all.pool, double, rows);
    self.coefficients = KR_TAKE(context, &all.pool, double, rows *count);
    self.predicted = KR_TAKE(context, &all.pool, double, self.judged.rows.count *count);
    ok = kr_agree(context) && explore(context, &self, candidate);
  }
  context->listener = listener;
  kr_spread_release(&self.fitted.records);
  kr_spread_release(&self.judged.records);
  kr_pool_release(&self.fitted.targets.pool);
  kr_pool_release(&self.judged.targets.pool);
  kr_pool_release(&all.pool);
  kr_model_destroy(&self.model);
  return ok;
}
