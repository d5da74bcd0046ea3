#include "solve/plan.h"

#include "base/comm.h"
#include "base/machine.h"
#include "linalg/dense.h"
#include "neighbors/search.h"

#include <math.h>
#include <stdio.h>

const char *const kr_solver_names[] = {"auto", "cholesky", "mixed", "cg", "nystrom", "local"};
const char *const kr_storage_names[] = {"auto", "full", "half"};

/* An entry that costs fewer flops is computed again about as fast as memory delivers it. */
enum { COST_WORTH_STORING = 160 };
/* Below this many rows a factorisation is over before anything else could pay. */
enum { ROWS_WORTH_ITERATING = 3000, FEWEST_COLUMNS = 32 };
constexpr double SECONDS_WORTH_TIMING = 20.0;
/* A way that takes more memory, or may stall, must be this much faster to be chosen. */
constexpr double STORING_MARGIN = 1.3;
constexpr double ITERATING_MARGIN = 1.1;

const char *kr_solver_name(kr_solver solver) {
  return kr_solver_names[solver];
}

bool kr_job_start(kr_context *context, const kr_solver_settings *asked, int64_t samples,
                  int64_t rows, int64_t labels, kr_operator_cost cost, kr_job *job) {
  if (!kr_agree(context))
    return false;
  kr_blas_use_threads(context);
  double room = fmin(kr_machine_free_memory(), kr_machine_address_room() * context->ranks_per_node);
  double worst[] = {kr_machine_resident_memory(), -room, -context->threads};
  kr_maximize(context, worst, KR_COUNT(worst));
  double available = 0.98 * -worst[1] + worst[0] * context->ranks_per_node;
  *job = (kr_job){.samples = samples,
                  .rows = rows,
                  .labels = labels,
                  .cost = cost,
                  .nodes = context->nodes,
                  .ranks = context->ranks,
                  .ranks_per_node = context->ranks_per_node,
                  .threads = (int)-worst[2],
                  .memory = asked->memory ? fmin((double)asked->memory, available) : available,
                  .resident = worst[0],
                  .nominal = kr_nominal_rates(),
                  .asked = *asked};
  kr_broadcast(context, &job->nominal, sizeof job->nominal, 0);
  job->rates = job->nominal;
  return true;
}

kr_job kr_job_for(const kr_job *job, const kr_system *system) {
  kr_job other = *job;
  other.samples = system->rows.records->total;
  other.rows = system->rows.count;
  other.labels = system->label_count;
  other.cost = system->op->cost;
  return other;
}

kr_job kr_job_scaled(const kr_job *job, double share) {
  kr_job other = *job;
  other.samples = kr_max(1, llround(share * (double)job->samples));
  other.rows = kr_max(1, llround(share * (double)job->rows));
  return other;
}

kr_job kr_job_on(const kr_job *job, int ranks) {
  kr_job other = *job;
  other.ranks = ranks;
  other.ranks_per_node = (int)kr_min(ranks, job->ranks_per_node);
  other.nodes = (int)kr_divide_up(ranks, other.ranks_per_node);
  other.memory = job->memory / job->ranks_per_node * other.ranks_per_node;
  other.asked.grid_rows = ranks == job->ranks ? job->asked.grid_rows : 0;
  return other;
}

static bool may_iterate(const kr_job *job) {
  /* Every solver makes one pass over the kernel, and only `cholesky` needs no more. */
  bool factoring_counts = job->rows >= ROWS_WORTH_ITERATING &&
                          (double)job->rows > fmin(job->cost.fill, job->cost.multiply) / 2;
  return job->asked.solver != KR_CHOLESKY && !kr_is_approximate(job->asked.solver) &&
         (job->asked.solver != KR_AUTO || factoring_counts ||
          !kr_best_for(job, KR_CHOLESKY, 0).fits);
}

bool kr_job_study(kr_context *context, const kr_system *system, bool always, kr_job *job) {
  double room = kr_job_room(job);
  if (system && may_iterate(job) &&
      !kr_spectrum_probe(context, system, job->asked.pivoting, room, &job->spectrum))
    return false;
  kr_broadcast(context, &job->spectrum, sizeof job->spectrum, 0);
  bool worth_it =
      (job->nodes > 1 || kr_choose_strategy(job, 0).seconds > SECONDS_WORTH_TIMING) && room > 3e8;
  return !(always || worth_it) || kr_measure_rates(context, system, &job->rates);
}

static bool is_better(kr_strategy a, double handicap, kr_strategy b) {
  if (a.fits != b.fits)
    return a.fits;
  if (a.fits)
    return a.seconds * handicap < b.seconds;
  /* Of ways that do not fit, one that more memory would mend, and the least memory. */
  bool a_mends = !a.broken_limit && a.iterations < 200,
       b_mends = !b.broken_limit && b.iterations < 200;
  return a_mends != b_mends ? a_mends : a.bytes < b.bytes;
}

/* Sizes come from the nominal rates, so that they are the same in every run. */
static kr_strategy best_columns(const kr_job *job, kr_strategy strategy, int64_t least_columns) {
  static const int64_t block_sizes[] = {128, 256, 384, 512, 768, 1024, 1536, 2048};

  kr_strategy best = {.bytes = INFINITY, .broken_limit = ""};
  int64_t low_rank =
      kr_min(kr_max(least_columns, FEWEST_COLUMNS), least_columns ? job->rows : job->rows / 2);
  for (;; low_rank = kr_min(job->rows, kr_round_up(low_rank + low_rank / 12 + 1, 32))) {
    for (int i = 0; i < (strategy.solver == KR_CG ? KR_COUNT(block_sizes) : 1); i++) {
      strategy.low_rank = low_rank;
      strategy.block_rows = block_sizes[i];
      kr_strategy candidate = kr_estimate(job, job->nominal, strategy);
      if (is_better(candidate, 1, best))
        best = candidate;
    }
    if (low_rank == job->rows)
      return best;
  }
}

kr_strategy kr_best_for(const kr_job *job, kr_solver solver, int64_t least_columns) {
  kr_strategy best = {.solver = solver, .full = job->asked.storage == KR_FULL_STORAGE};
  if (solver == KR_MIXED || solver == KR_CG) {
    kr_strategy storing = {.solver = KR_CG, .stores_matrix = true};
    best = best_columns(job, best, least_columns);
    if (solver == KR_CG &&
        (job->cost.rough > 0 ? job->cost.rough : job->cost.multiply) >= COST_WORTH_STORING &&
        is_better(storing = best_columns(job, storing, least_columns), STORING_MARGIN, best))
      best = storing;
  }
  return kr_estimate(job, job->rates, best);
}

kr_strategy kr_choose_strategy(const kr_job *job, int64_t least_columns) {
  if (job->asked.solver != KR_AUTO)
    return kr_best_for(job, job->asked.solver, least_columns);
  kr_strategy direct = kr_best_for(job, KR_CHOLESKY, 0);
  if (!may_iterate(job))
    return direct;
  kr_strategy mixed = kr_best_for(job, KR_MIXED, least_columns),
              cg = kr_best_for(job, KR_CG, least_columns);
  kr_strategy iterative = is_better(mixed, 1, cg) ? mixed : cg;
  return is_better(iterative, ITERATING_MARGIN, direct) ? iterative : direct;
}

static int64_t samples_that_fit(const kr_job *job) {
  int64_t low = 0, high = job->samples;
  while (high - low > 1 + low / 100) {
    int64_t middle = (low + high) / 2;
    kr_job part = kr_job_scaled(job, (double)middle / (double)job->samples);
    *(kr_choose_strategy(&part, 0).fits ? &low : &high) = middle;
  }
  return low;
}

/* Zero if no number does. */
static int nodes_that_fit(kr_job job, int64_t least_columns) {
  job.asked.grid_rows = 0;
  while (job.nodes < (1 << 20) / job.ranks_per_node) {
    job.nodes += 1 + job.nodes / 8;
    job.ranks = job.nodes * job.ranks_per_node;
    if (kr_choose_strategy(&job, least_columns).fits)
      return job.nodes;
  }
  return 0;
}

static const char *list_approximations(const kr_job *job) {
  /* `local` has no forces. */
  bool local = job->rows == job->samples && kr_best_for(job, KR_LOCAL, 0).fits;
  if (kr_best_for(job, KR_NYSTROM, 0).fits)
    return local ? "; or, to train an approximation, --solver nystrom or --solver local"
                 : "; or, to train an approximation, --solver nystrom";
  return local ? "; or, to train an approximation, --solver local" : "";
}

bool kr_refuse(kr_context *context, const kr_job *job, int64_t least_columns) {
  kr_strategy best = kr_choose_strategy(job, least_columns);
  char cause[256], nodes[64] = "", limit[64] = "", other[128] = "";
  if (best.broken_limit)
    snprintf(cause, sizeof cause, "passes ScaLAPACK's 32-bit limit of %s on %d ranks",
             best.broken_limit, job->ranks);
  else
    snprintf(cause, sizeof cause, "needs %s of memory on each node, and may use %s",
             kr_format_bytes(best.bytes * job->ranks_per_node).text,
             kr_format_bytes(job->memory).text);
  int enough_nodes = nodes_that_fit(*job, least_columns);
  if (enough_nodes)
    snprintf(nodes, sizeof nodes, "; %d such nodes", enough_nodes);
  int64_t samples = least_columns ? 0 : samples_that_fit(job);
  if (samples)
    snprintf(limit, sizeof limit, "; --limit %ld", (long)samples);
  kr_job open = *job;
  open.asked.storage = KR_ANY_STORAGE;
  if (!kr_choose_strategy(&open, least_columns).fits)
    open.asked.solver = KR_AUTO;
  kr_strategy alternative = kr_choose_strategy(&open, least_columns);
  if (alternative.fits)
    snprintf(other, sizeof other, "; --solver %s%s, in %s", kr_solver_name(alternative.solver),
             job->asked.storage == KR_FULL_STORAGE ? " without --storage full" : "",
             kr_format_bytes(alternative.bytes * job->ranks_per_node).text);
  else if (!kr_is_approximate(job->asked.solver))
    snprintf(other, sizeof other, "%s", list_approximations(job));
  return kr_fail(context, KR_ERROR_MEMORY, "%s%s on %ld rows %s. What would fit: more %s%s%s%s",
                 least_columns ? "the solve did not converge, and a stronger " : "",
                 kr_solver_name(best.solver), (long)job->rows, cause,
                 best.broken_limit ? "ranks" : "memory", nodes, limit, other);
}

json_t *kr_strategy_to_json(const kr_job *job, kr_strategy strategy) {
  const char *storage = strategy.solver >= KR_CG && !strategy.stores_matrix ? "none"
                        : strategy.full                                     ? "full"
                                                                            : "half";
  return json_pack("{ss ss sI sI sI sf sb}", "solver", kr_solver_name(strategy.solver), "storage",
                   storage, "head", (json_int_t)strategy.low_rank, "iterations",
                   (json_int_t)fmin(ceil(strategy.iterations), 1e9), "memory_per_node",
                   (json_int_t)fmin(strategy.bytes * job->ranks_per_node, 9e18), "seconds",
                   strategy.seconds, "fits", strategy.fits);
}
