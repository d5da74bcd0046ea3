#include "solve/solve.h"

#include "base/comm.h"
#include "solve/direct.h"
#include "solve/iterate.h"
#include "solve/saved_solve.h"

#include <math.h>
#include <string.h>

/* `auto` spends at most this share of a factorisation's time before it falls back on one. */
constexpr double SHARE_TO_RISK = 0.55;

typedef struct {
  const kr_system *system;
  kr_job job;
  kr_preconditioner preconditioner;
  kr_stored stored;
  double spent; /* seconds by the cost model, on which all ranks agree */
} solver;

static int64_t more_columns(const kr_strategy *strategy) {
  return strategy->low_rank + strategy->low_rank / 2 + 32;
}

/* Whether the low-rank factor has all the columns that there are, or that rounding leaves. */
static bool is_exhausted(const solver *self, const kr_strategy *strategy) {
  return strategy->low_rank >= self->job.rows ||
         self->preconditioner.low_rank.size < strategy->low_rank;
}

/* What to do if `current` stalls. */
static kr_strategy next_strategy(const solver *self, const kr_strategy *current) {
  kr_job job = self->job;
  job.columns_at_hand = current->low_rank;
  kr_strategy next = kr_choose_strategy(&job, more_columns(current));
  kr_strategy direct = kr_best_for(&job, KR_CHOLESKY, 0);
  if (job.asked.solver == KR_AUTO && direct.fits &&
      (is_exhausted(self, current) ||
       self->spent + 0.7 * next.seconds > SHARE_TO_RISK * direct.seconds))
    return direct;
  next.fits &= current->low_rank < job.rows;
  return next;
}

/* A pivot takes a column of doubles, and frees a row of floats. */
static int64_t room_for_pivots(const kr_context *context, const kr_job *job,
                               const kr_strategy *strategy) {
  double spare = fmax(job->memory / job->ranks_per_node - strategy->bytes, 0) * job->ranks;
  return -kr_largest(context, -(int64_t)fmin(spare / (6 * (double)job->rows), (double)job->rows));
}

static bool prepare(kr_context *context, solver *self, const kr_strategy *strategy) {
  kr_preconditioner *preconditioner = &self->preconditioner;
  kr_grid grid = kr_job_grid(&self->job, context->rank);
  kr_preconditioner_drop_tail(preconditioner);
  kr_stored_release(&self->stored);

  if (!kr_low_rank_grow(context, &preconditioner->low_rank, strategy->low_rank))
    return false;
  if (strategy->solver == KR_MIXED)
    return kr_precondition_whole(context, preconditioner, grid, strategy->full,
                                 room_for_pivots(context, &self->job, strategy));
  if (!kr_precondition_blocks(context, preconditioner, strategy->block_rows))
    return false;
  return !strategy->stores_matrix ||
         kr_stored_build(context, (kr_assembly){.system = self->system},
                         kr_triangle_plan(self->job.rows, grid, false, false), false,
                         &self->stored);
}

/* The iterations still to go at which `next` would finish sooner. If the cost model has misjudged
 * this preconditioner, it misjudges the next alike: one that is hardly stronger, as when memory is
 * short, never pays. */
static double patience(const kr_strategy *current, kr_strategy next) {
  double iterating = next.iterations * next.iteration_seconds;
  double share = iterating / (current->iterations * current->iteration_seconds);
  if (!next.fits || share > 0.9)
    return KR_MOST_PLANNED_ITERATIONS;
  return fmax(current->iterations, fmin(next.seconds / current->iteration_seconds / (1 - share),
                                        KR_MOST_PLANNED_ITERATIONS));
}

/* Sets `*shortfall` as kr_iterate does. */
static bool attempt(kr_context *context, solver *self, const kr_strategy *strategy, double *x,
                    kr_outcome *outcome, double *shortfall) {
  double start = kr_now();
  if (!prepare(context, self, strategy))
    return false;
  outcome->factor_seconds += kr_now() - start;
  self->spent += strategy->seconds - strategy->iterations * strategy->iteration_seconds;
  *shortfall = 4 * strategy->iterations;
  if (strategy->solver == KR_MIXED && !self->preconditioner.whole.matrix)
    return true;
  kr_strategy next = next_strategy(self, strategy);
  /* Residuals often stand still at first, so only a cheap way out is taken on an early verdict. */
  kr_iteration iteration = {&self->preconditioner, self->stored.matrix, strategy->iterations,
                            (next.solver == KR_CHOLESKY ? 0.5 : 1) * strategy->iterations,
                            patience(strategy, next)};
  int64_t before = outcome->iterations;
  bool ok = kr_iterate(context, iteration, x, outcome, shortfall);
  self->spent += (double)(outcome->iterations - before) * strategy->iteration_seconds;
  return ok;
}

/* Leaves `strategy` as the one that converged, or as `cholesky` if that is to take over. */
static bool iterate(kr_context *context, solver *self, kr_strategy *strategy, double *x,
                    kr_outcome *outcome) {
  if (!kr_low_rank_start(context, self->system, self->job.asked.pivoting,
                         &self->preconditioner.low_rank) ||
      !kr_low_rank_resume(context, &self->preconditioner.low_rank))
    return false;
  while (strategy->solver != KR_CHOLESKY) {
    double shortfall;
    if (!attempt(context, self, strategy, x, outcome, &shortfall))
      return false;
    if (shortfall == 0)
      return true;
    double slower = fmin(fmax(shortfall / strategy->iterations, 1), 8);
    self->job.slowness = fmin((1 + self->job.slowness) * slower - 1, 15);
    kr_strategy next = next_strategy(self, strategy);
    if (next.solver != KR_CHOLESKY && is_exhausted(self, strategy))
      return kr_fail(context, KR_ERROR_NUMERIC,
                     "the solve did not converge: the kernel matrix is not positive definite to "
                     "working precision; raise --lambda or lower --sigma");
    if (!next.fits)
      return kr_refuse(context, &self->job, more_columns(strategy));
    kr_note(context,
            "%s with a low-rank factor of %ld columns converges too slowly; going on with %s%s",
            kr_solver_name(strategy->solver), (long)strategy->low_rank, kr_solver_name(next.solver),
            next.low_rank ? " and a larger factor" : "");
    self->job.columns_at_hand = strategy->low_rank;
    *strategy = next;
    kr_offer_strategy(self->system, &self->job, strategy);
  }
  return true;
}

static bool solve(kr_context *context, solver *self, kr_strategy *strategy, double *x,
                  kr_outcome *outcome) {
  kr_offer_strategy(self->system, &self->job, strategy);
  bool ok = strategy->solver == KR_CHOLESKY || iterate(context, self, strategy, x, outcome);
  kr_stored_release(&self->stored);
  kr_preconditioner_release(&self->preconditioner);
  if (ok && strategy->solver == KR_CHOLESKY)
    ok = kr_solve_direct(context, self->system, kr_job_triangle(&self->job, context->rank), x,
                         outcome);
  return ok && kr_accept_residual(context, outcome->residual);
}

bool kr_solve(kr_context *context, const kr_system *system, kr_job job, kr_strategy *strategy,
              double *x, kr_outcome *outcome) {
  solver self = {.system = system, .job = job};
  *outcome = (kr_outcome){};
  if (kr_resume_solution(context, system, strategy, x, outcome))
    return true;

  return !context->status && solve(context, &self, strategy, x, outcome) &&
         kr_save_solution(context, system, strategy, x, outcome);
}

bool kr_plan_and_solve(kr_context *context, const kr_system *system, const kr_job *job, double *x) {
  kr_job own = kr_job_for(job, system);
  kr_outcome outcome;
  if (!kr_job_study(context, system, false, &own))
    return false;
  kr_strategy strategy = kr_choose_strategy(&own, 0);
  memset(x, 0, (size_t)(own.rows * own.labels) * sizeof *x);
  if (!strategy.fits)
    return kr_refuse(context, &own, 0);
  return kr_solve(context, system, own, &strategy, x, &outcome);
}
