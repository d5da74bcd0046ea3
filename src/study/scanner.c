#include "study/scanner.h"

#include "base/comm.h"

#include "base/team.h"
#include "study/errors.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include <string.h>

/* A rank with fewer rows than this mostly waits for messages. */
enum { ROWS_FOR_ONE_RANK = 1500 };

static bool same_family(const kr_settings *a, const kr_settings *b) {
  return strcmp(a->representation, b->representation) == 0 && a->standardize == b->standardize &&
         a->kernel.function == b->kernel.function && a->energy_row_weight == b->energy_row_weight;
}

static bool is_near(double a, double b) {
  return fabs(a - b) <= 1e-9 * a;
}

static bool same_kernel(const kr_settings *a, const kr_settings *b) {
  return same_family(a, b) && is_near(a->kernel.sigma, b->kernel.sigma);
}

const kr_trial *kr_scanner_find(const kr_scanner *self, const kr_settings *point) {
  for (int64_t i = 0; i < self->trial_count; i++)
    if (is_near(self->trials[i].settings.lambda, point->lambda) &&
        same_kernel(&self->trials[i].settings, point))
      return &self->trials[i];
  return nullptr;
}

static double follow_curve(const kr_scanner *self, const kr_trial *earlier, const kr_trial *later) {
  if (!later)
    return INFINITY;
  double score = later->verdict.score;
  return earlier && isfinite(earlier->verdict.score)
             ? score * pow(score / earlier->verdict.score, self->curve_steps)
             : score;
}

double kr_scanner_score(const kr_scanner *self, const kr_trial *trial) {
  return follow_curve(
      self, trial && self->smaller ? kr_scanner_find(self->smaller, &trial->settings) : nullptr,
      trial);
}

const kr_trial *kr_scanner_best(const kr_scanner *self, const kr_settings *family) {
  const kr_trial *best = nullptr;
  for (int64_t i = 0; i < self->trial_count; i++)
    if ((!family || same_family(&self->trials[i].settings, family)) &&
        kr_scanner_score(self, &self->trials[i]) < kr_scanner_score(self, best))
      best = &self->trials[i];
  return best;
}

double kr_family_score(const kr_scanner *self, const kr_settings *family) {
  kr_scanner alone = *self;
  alone.smaller = nullptr;
  return follow_curve(self, self->smaller ? kr_scanner_best(self->smaller, family) : nullptr,
                      kr_scanner_best(&alone, family));
}

/* Each team holds all the samples once more. */
static kr_job job_of_team(const kr_job *job, int teams) {
  kr_job own = kr_job_on(job, job->ranks / teams);
  own.resident += 3 * 8 * job->cost.row_size * (double)job->rows / own.ranks;
  return own;
}

static int count_teams(const kr_job *job, int64_t tasks) {
  double useful = fmax((double)tasks, job->ranks * pow(ROWS_FOR_ONE_RANK / (double)job->rows, 2));
  int teams = (int)fmin(job->ranks, useful);
  for (; teams > 1; teams--) {
    kr_job own = job_of_team(job, teams);
    if (job->ranks % teams == 0 && kr_best_for(&own, KR_CHOLESKY, 0).fits)
      break;
  }
  return teams;
}

bool kr_scanner_start(kr_context *context, const kr_data *data, const int64_t *order, int64_t count,
                      const kr_job *job, int64_t tasks, kr_scanner *self) {
  kr_job part = kr_job_scaled(job, (double)count / (double)job->samples);
  self->teams = count_teams(&part, tasks);
  self->job = job_of_team(&part, self->teams);
  self->team = kr_team_join(context, self->teams);
  if (self->checkpoint) {
    self->saved = self->smaller
                      ? json_incref(self->smaller->saved)
                      : kr_checkpoint_find(context, self->checkpoint, KR_SAVED_TRIALS, nullptr);
    self->saved = self->saved ? self->saved : json_object();
    self->team.watched = context;
    self->team.deadline = INFINITY; /* until a trial has been made */
  }
  return kr_data_deal(context, data, order, count, &self->team, &self->data);
}

static void drop_model(kr_scanner *self) {
  kr_holdout_release(&self->holdout);
  kr_model_destroy(&self->model);
  kr_pool_release(&self->targets.pool);
}

void kr_scanner_release(kr_scanner *self) {
  drop_model(self);
  kr_data_destroy(&self->data);
  kr_free(self->trials);
  json_decref(self->saved);
  kr_team_leave(&self->team);
}

static bool prepare(kr_scanner *self, const kr_settings *point) {
  kr_settings alike = self->prepared;
  if (self->model && alike.kernel.function->metric == point->kernel.function->metric)
    alike.kernel = point->kernel;
  if (self->model && same_family(&alike, point))
    return true;
  drop_model(self);
  self->prepared = *point;
  return kr_model_prepare(&self->team, self->data, self->spec, self->labels, *point, &self->model,
                          &self->targets) &&
         kr_holdout_start(&self->team, self->model, &self->targets, self->data, &self->folds,
                          &self->job, (uint64_t)self->spec->options.seed, &self->holdout);
}

/* A weighted mean over all rows that left: of the residuals, or with `values` of the labels. */
static double mean_size(const kr_scanner *self, const double *values, int64_t label) {
  const double *residuals = self->holdout.residuals + label * self->model->rows.count;
  double sum = 0, total = DBL_MIN;
  for (int64_t i = 0; i < self->model->rows.count; i++)
    if (!isnan(residuals[i]) && self->targets.weights[i] > 0) {
      double root = sqrt(self->targets.weights[i]),
             size = root * fabs(values ? values[i] : residuals[i]);
      sum += self->criterion == KR_BY_RMSE ? size * size : size;
      total += self->criterion == KR_BY_RMSE ? root * root : root;
    }
  return self->criterion == KR_BY_RMSE ? sqrt(sum / total) : sum / total;
}

/* Further labels count in proportion to their spread. */
static double score_of(const kr_scanner *self) {
  int64_t rows = self->model->rows.count, labels = kr_model_label_count(self->model);
  if (self->criterion == KR_BY_LIKELIHOOD)
    return exp(-self->holdout.log_likelihood / (double)(rows * labels));
  double score = 0, first_spread = fmax(mean_size(self, self->targets.values, 0), 1e-150);
  for (int64_t label = 0; label < labels; label++)
    score += (mean_size(self, nullptr, label) +
              self->noise_penalty * DBL_EPSILON * self->holdout.norms[label]) *
             first_spread /
             fmax(mean_size(self, self->targets.values + label * rows, label), 1e-150);
  return score / (double)labels;
}

static kr_verdict judge(const kr_scanner *self) {
  kr_errors errors = kr_errors_of(self->model, &self->targets, self->holdout.residuals);
  double score = score_of(self);
  return (kr_verdict){isnan(score) ? INFINITY : fmax(score, DBL_MIN),
                      errors.mae,
                      errors.rmse,
                      errors.force_rmse,
                      self->holdout.log_likelihood,
                      !self->holdout.by_fold.exact,
                      self->holdout.amplitude};
}

/* On this rank's team: trials with one kernel. */
static bool run_task(kr_scanner *self, kr_trial *trials, int64_t count) {
  kr_context *team = &self->team;
  if (!prepare(self, &trials->settings) ||
      !kr_holdout_set_kernel(team, &self->holdout, trials->settings.kernel, count))
    return false;
  for (int64_t i = 0; i < count; i++) {
    trials[i].verdict = (kr_verdict){INFINITY, NAN, NAN, NAN, NAN, 0, NAN};
    if (kr_keep_going(team) && kr_holdout_run(team, &self->holdout, trials[i].settings.lambda))
      trials[i].verdict = judge(self);
    else if (team->status == KR_ERROR_NUMERIC)
      kr_recover(team);
    else
      return false;
  }
  kr_inverse_release(&self->holdout.inverse);
  return true;
}

/* One task for each team, from trial `first`. Returns the end of them. */
static int64_t run_round(kr_context *context, kr_scanner *self, int64_t first) {
  bool shares_kernel = self->team.ranks == 1 && self->folds.count != 1;
  int64_t end = first;
  for (int team = 0; team < self->teams && end < self->trial_count; team++) {
    int64_t start = end++;
    while (shares_kernel && end < self->trial_count &&
           same_kernel(&self->trials[start].settings, &self->trials[end].settings))
      end++;
    if (team == context->rank / self->team.ranks && !context->status &&
        !run_task(self, self->trials + start, end - start))
      kr_fail_as(context, &self->team);
  }
  return end;
}

enum { VERDICT_SIZE = sizeof(kr_verdict) / sizeof(double) };

typedef struct {
  char text[KR_LONGEST_NAME + 128];
} trial_key;

/* With fewer digits than rounding could change. */
static trial_key key_of(const kr_scanner *self, const kr_settings *point) {
  trial_key key;
  snprintf(key.text, sizeof key.text, "%ld %ld %g %s %d %s %.9g %.9g", (long)self->job.samples,
           (long)self->folds.count, self->noise_penalty, point->representation, point->standardize,
           point->kernel.function->name, point->kernel.sigma, point->lambda);
  return key;
}

/* JSON has null for whatever is not finite. */
static void remember(kr_scanner *self, const kr_trial *trial) {
  json_t *numbers = json_array();
  for (int i = 0; i < VERDICT_SIZE; i++) {
    double number = ((const double *)&trial->verdict)[i];
    json_array_append_new(numbers, isfinite(number) ? json_real(number) : json_null());
  }
  json_object_set_new(self->saved, key_of(self, &trial->settings).text, numbers);
  kr_checkpoint_offer(self->checkpoint, KR_SAVED_TRIALS,
                      (kr_offer){.state = json_incref(self->saved)});
  self->team.deadline = kr_checkpoint_deadline(self->checkpoint);
}

static bool recall(const kr_scanner *self, const kr_settings *point, kr_trial *trial) {
  const json_t *numbers = json_object_get(self->saved, key_of(self, point).text);
  trial->settings = *point;
  for (int i = 0; numbers && i < VERDICT_SIZE; i++) {
    const json_t *number = json_array_get(numbers, (size_t)i);
    ((double *)&trial->verdict)[i] = json_is_number(number) ? json_number_value(number)
                                     : i                    ? NAN
                                                            : INFINITY;
  }
  return numbers != nullptr;
}

static void share_verdicts(const kr_context *context, kr_scanner *self, int64_t first,
                           int64_t end) {
  for (int64_t i = first; i < end; i++) {
    if (self->team.rank)
      self->trials[i].verdict = (kr_verdict){};
    kr_sum(context, (double *)&self->trials[i].verdict, VERDICT_SIZE);
    if (self->checkpoint)
      remember(self, &self->trials[i]);
  }
}

bool kr_scanner_try(kr_context *context, kr_scanner *self, const kr_settings *points,
                    int64_t count) {
  if (self->smaller && !kr_scanner_try(context, self->smaller, points, count))
    return false;
  self->trials = kr_grow(context, self->trials, self->trial_count + count, sizeof *self->trials);
  self->trial_count = self->trials ? self->trial_count : 0;
  if (!kr_agree(context) || !self->trials)
    return false;
  for (int64_t i = 0; self->checkpoint && i < count; i++)
    if (!kr_scanner_find(self, &points[i]) &&
        recall(self, &points[i], &self->trials[self->trial_count]))
      self->trial_count++;
  int64_t known = self->trial_count, shared = known;
  for (int64_t i = 0; i < count; i++)
    if (!kr_scanner_find(self, &points[i]))
      self->trials[self->trial_count++] = (kr_trial){.settings = points[i]};
  /* Teams wait for each other only where the trials are long, or are to be saved. */
  bool waits = self->checkpoint || self->job.rows >= 2L * ROWS_FOR_ONE_RANK;
  for (int64_t done = known; done < self->trial_count;) {
    kr_progress(context, "scanning", (double)(done - known) / (double)(self->trial_count - known));
    if (self->on_trial)
      self->on_trial(context, self->user, done);
    done = run_round(context, self, done);
    if (done < self->trial_count && !waits)
      continue;
    if (!kr_agree(context) && context->status == KR_STOPPED) {
      kr_recover(context);
      return kr_checkpoint_stop(context, self->checkpoint);
    }
    if (context->status)
      return false;
    share_verdicts(context, self, shared, done);
    shared = done;
    if (!kr_checkpoint_step(context, self->checkpoint, true))
      return false;
  }
  kr_progress(context, "scanning", 1);
  return true;
}
