#include "solve/iterate.h"

#include "base/comm.h"
#include "base/random.h"
#include "linalg/dense.h"
#include "solve/residual.h"

#include <float.h>
#include <math.h>

#include <string.h>

/* A prediction is off by a few times the residual of the samples near it. So the residual must be a
 * small share of the model's own error, and in any case of the labels. */
constexpr double SHARE_OF_ERROR = 3e-5;
constexpr double SHARE_OF_LABELS = 1e-5;
/* A residual that no longer falls counts as rounding if within this many times the bound on that.
 */
constexpr double ROUNDINGS_ALLOWED = 30;

enum { MOST_ITERATIONS = 3000 };

typedef struct {
  double alignment; /* of the residual with its preconditioned self */
  double checked;   /* the norm of the true residual when last computed */
  double settled;   /* 1 once it has stopped falling, at the level of rounding */
} label_state;

typedef struct {
  kr_iteration job;
  const kr_system *system;
  kr_system stepping; /* the same, but perhaps with the rough operator */
  int64_t rows, size;
  double *x, *residual, *preconditioned, *direction, *product;
  label_state *labels;
  int64_t done;    /* iterations with this preconditioner */
  double *best;    /* the logarithm of the least distance up to each of them */
  double variance; /* of a row given all the others, by harmonic mean */
} state;

/* The mean diagonal of the inverse, from one random probe. */
static bool estimate_variance(kr_context *context, state *self) {
  for (int64_t i = 0; i < self->rows; i++)
    self->product[i] = self->direction[i] = kr_hash(self->system->seed, (uint64_t)i) & 1 ? 1 : -1;
  if (!kr_preconditioner_apply(context, self->job.preconditioner, self->product, 1))
    return false;
  self->variance = (double)self->rows / kr_dot(self->rows, self->direction, self->product);
  return true;
}

static double tolerance(const state *self, int64_t label) {
  /* A leave-one-out error is the coefficient times that variance. */
  double error = 0;
  for (int64_t i = 0; i < self->rows; i++)
    error += fabs(self->x[i + label * self->rows]) * self->variance;
  return fmin(SHARE_OF_ERROR * error / sqrt((double)self->rows),
              SHARE_OF_LABELS * kr_column_norm(self->system, self->system->labels, label));
}

static double rounding(const state *self, int64_t label) {
  return kr_rounding_bound(self->system, self->job.preconditioner->low_rank.diagonal, self->x,
                           label);
}

/* By what factor the worst residual must still fall before it is worth computing anew. */
static double distance_to_check(const kr_context *context, const state *self) {
  double worst = 0;
  for (int64_t label = 0; label < self->system->label_count; label++) {
    if (self->labels[label].settled != 0)
      continue;
    double goal =
        fmax(tolerance(self, label), fmin(rounding(self, label), self->labels[label].checked) / 8);
    double ratio = kr_column_norm(self->system, self->residual, label) / fmax(goal, DBL_MIN);
    worst = fmax(worst, isnan(ratio) ? INFINITY : ratio);
  }
  kr_maximize(context, &worst, 1);
  return worst;
}

/* Replaces the running residual by the true one, and judges that. */
static bool check(kr_context *context, state *self, bool *converged) {
  memcpy(self->product, self->residual, (size_t)self->size * sizeof(double));
  if (!kr_residuals(context, self->system, self->job.stored, self->x, self->residual))
    return false;
  bool is_rough = self->stepping.op != self->system->op;
  int64_t open = 0, lagging = 0;
  for (int64_t label = 0; label < self->system->label_count; label++) {
    label_state *status = &self->labels[label];
    double norm = kr_column_norm(self->system, self->residual, label);
    double promised = kr_column_norm(self->system, self->product, label);
    if (!is_rough && norm > status->checked / 2 && norm > 2 * promised &&
        norm <= ROUNDINGS_ALLOWED * rounding(self, label))
      status->settled = 1;
    lagging +=
        !(norm <
          fmin(status->checked, kr_column_norm(self->system, self->system->labels, label)) / 100);
    status->checked = norm;
    open += status->settled == 0 && !(norm <= 1.5 * tolerance(self, label));
  }
  *converged = kr_largest(context, open) == 0;
  if (kr_largest(context, lagging))
    self->stepping.op = self->system->op;
  return true;
}

static bool step(kr_context *context, state *self, bool restart) {
  int64_t rows = self->rows, count = self->system->label_count;
  memcpy(self->preconditioned, self->residual, (size_t)self->size * sizeof(double));
  if (!kr_preconditioner_apply(context, self->job.preconditioner, self->preconditioned, count))
    return false;
  for (int64_t label = 0, at = 0; label < count; label++, at += rows) {
    /* Conjugate to the last direction outright, since an fp32 factor is not quite linear. */
    double curvature = restart ? 0 : kr_dot(rows, self->direction + at, self->product + at);
    double keep = curvature > 0
                      ? -kr_dot(rows, self->preconditioned + at, self->product + at) / curvature
                      : 0;
    for (int64_t i = at; i < at + rows; i++)
      self->direction[i] = self->preconditioned[i] + keep * self->direction[i];
    self->labels[label].alignment = kr_dot(rows, self->direction + at, self->residual + at);
  }
  if (!kr_system_apply(context, &self->stepping, self->job.stored, self->direction, self->product))
    return false;
  for (int64_t label = 0, at = 0; label < count; label++, at += rows) {
    double curvature = kr_dot(rows, self->direction + at, self->product + at);
    double length = curvature > 0 ? self->labels[label].alignment / curvature : 0;
    for (int64_t i = at; i < at + rows; i++) {
      self->x[i] += length * self->direction[i];
      self->residual[i] -= length * self->product[i];
    }
  }
  return true;
}

static bool move_state(kr_context *context, kr_store *store, const state *self, bool writing) {
  int64_t labels = self->system->label_count;
  const struct {
    const char *name;
    void *values;
    int64_t count;
  } arrays[] = {{"x", self->x, self->size},
                {"residual", self->residual, self->size},
                {"best", self->best, MOST_ITERATIONS},
                {"direction", self->direction, self->size},
                {"product", self->product, self->size},
                {"labels", self->labels, labels * (int64_t)(sizeof(label_state) / sizeof(double))}};
  bool ok = true;
  for (int i = 0; ok && i < KR_COUNT(arrays); i++)
    ok = writing ? kr_store_write_whole(context, store, arrays[i].name, KR_FLOAT64, arrays[i].count,
                                        0, arrays[i].values)
                 : kr_store_read_whole(context, store, arrays[i].name, KR_FLOAT64, arrays[i].count,
                                       0, arrays[i].values);
  return ok;
}

static bool write_state(kr_context *context, kr_store *store, const void *user) {
  return move_state(context, store, user, true);
}

static bool offer_state(kr_context *context, const state *self, int64_t iterations, bool restart) {
  kr_checkpoint_offer(
      self->system->checkpoint, KR_SAVED_ITERATION,
      (kr_offer){json_pack("{sI sI sI sb sb}", "head",
                           (json_int_t)self->job.preconditioner->low_rank.size, "done",
                           (json_int_t)self->done + 1, "iterations", (json_int_t)iterations,
                           "restart", restart, "exact", self->stepping.op == self->system->op),
                 write_state, self, 32 * (double)self->size});
  return kr_checkpoint_step(context, self->system->checkpoint, true) && kr_keep_going(context);
}

/* With another low-rank factor than the saved iterations had, only their solution counts. */
static bool resume(kr_context *context, state *self, kr_outcome *outcome, bool *restart) {
  kr_store *store;
  json_t *saved = kr_checkpoint_find(context, self->system->checkpoint, KR_SAVED_ITERATION, &store);
  if (saved && move_state(context, store, self, false)) {
    outcome->iterations = kr_max(kr_state_integer(saved, "iterations"), 1);
    if (kr_state_integer(saved, "head") == self->job.preconditioner->low_rank.size)
      self->done = kr_max(0, kr_min(kr_state_integer(saved, "done"), MOST_ITERATIONS - 1));
    *restart = !self->done || json_is_true(json_object_get(saved, "restart"));
    if (json_is_true(json_object_get(saved, "exact")))
      self->stepping.op = self->system->op;
  }
  kr_store_close(store);
  json_decref(saved);
  return context->status == KR_OK;
}

/* The later half sets the pace. */
static double iterations_left(const double *best, int64_t done) {
  int64_t half = done / 2;
  double pace = (best[half] - best[done]) / (double)(done - half);
  return pace > 0 ? fmax(best[done], 0) / pace : INFINITY;
}

static bool find_first_residual(kr_context *context, state *self, bool has_guess) {
  if (has_guess && !kr_residuals(context, self->system, self->job.stored, self->x, self->residual))
    return false;
  if (!has_guess || !(kr_relative_residual(self->system, self->residual) < 1)) { /* a false start */
    memset(self->x, 0, (size_t)self->size * sizeof(double));
    memcpy(self->residual, self->system->labels, (size_t)self->size * sizeof(double));
  }
  for (int64_t label = 0; label < self->system->label_count; label++)
    self->labels[label] = (label_state){.checked = INFINITY};
  return true;
}

static bool run(kr_context *context, state *self, kr_outcome *outcome, double *shortfall) {
  bool converged = false, restart = true;
  double *best = self->best;
  if (!estimate_variance(context, self) ||
      (!outcome->iterations && !resume(context, self, outcome, &restart)) ||
      (!self->done && !find_first_residual(context, self, outcome->iterations > 0)))
    return false;
  for (; self->done < MOST_ITERATIONS; self->done++) {
    int64_t done = self->done;
    if (!step(context, self, restart))
      return false;
    if (outcome->iterations < KR_TRACED_ITERATIONS)
      outcome->trace[outcome->iterations] = kr_relative_residual(self->system, self->residual);
    outcome->iterations++;
    double distance = distance_to_check(context, self);
    best[done] = fmin(done ? best[done - 1] : INFINITY, log(fmax(distance, 1)));
    restart = distance <= 1;
    if (restart && !check(context, self, &converged))
      return false;
    if (converged) {
      outcome->residual = kr_relative_residual(self->system, self->residual);
      *shortfall = 0;
      return true;
    }
    bool judged = (double)done >= fmax(4, self->job.grace);
    double left = judged ? iterations_left(best, done) : self->job.expected - (double)done;
    *shortfall = fmin((double)done + 1 + left, 1e6);
    kr_progress(context, "iterating", (double)done / *shortfall);
    if (!isfinite(distance) || (judged && left > self->job.patience) ||
        (double)done > 2 * (self->job.expected + self->job.patience))
      break;
    if (!offer_state(context, self, outcome->iterations, restart))
      return false;
  }
  return true;
}

bool kr_iterate(kr_context *context, kr_iteration job, double *x, kr_outcome *outcome,
                double *shortfall) {
  const kr_system *system = job.preconditioner->low_rank.system;
  int64_t size = system->rows.count * system->label_count;
  kr_pool pool = {};
  state self = {.job = job,
                .system = system,
                .stepping = *system,
                .rows = system->rows.count,
                .size = size,
                .x = x,
                .residual = KR_TAKE(context, &pool, double, size),
                .preconditioned = KR_TAKE(context, &pool, double, size),
                .direction = KR_TAKE(context, &pool, double, size),
                .product = KR_TAKE(context, &pool, double, size),
                .labels = KR_TAKE(context, &pool, label_state, system->label_count)};
  self.best = KR_TAKE(context, &pool, double, MOST_ITERATIONS);
  bool is_rough = system->op->rough && !job.stored;
  if (is_rough)
    self.stepping.op = system->op->rough;
  bool ok = kr_agree(context) && run(context, &self, outcome, shortfall);
  if (ok && *shortfall > 0 &&
      is_rough) { /* the rounding may be to blame, and not the preconditioner */
    self.stepping.op = system->op;
    self.done = 0;
    ok = run(context, &self, outcome, shortfall);
  }
  kr_progress(context, "iterating", 1);
  kr_checkpoint_withdraw(system->checkpoint, KR_SAVED_ITERATION);
  kr_pool_release(&pool);
  return ok;
}
