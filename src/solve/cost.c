#include "solve/cost.h"

#include "kernel/sweep.h"
#include "neighbors/search.h"
#include "solve/blocks.h"
#include "solve/nystrom.h"

#include <math.h>

/* Shares of the matrix-product rate that each kind of step reaches. */
constexpr double FACTOR_EFFICIENCY = 0.95;
constexpr double SINGLE_EFFICIENCY = 2.0;
constexpr double UPDATE_EFFICIENCY = 0.85;
constexpr double BLOCK_EFFICIENCY = 0.7;
/* Memory that is touched for the first time costs as much as this many reads. */
constexpr double FIRST_TOUCH = 32.0;
constexpr double BLAS_BUFFER_BYTES = 6e6;

enum { DEFAULT_BLOCK = 256 };

/* Over all ranks. */
typedef struct {
  double flops, tile_flops, bytes, sent;
} work;

static double seconds_for(const kr_job *job, kr_rates rates, work amount) {
  double workers = (double)job->ranks * job->threads;
  return (amount.flops / rates.flops + amount.tile_flops / rates.tile_flops +
          amount.bytes / rates.bytes) /
             workers +
         (job->nodes > 1 ? amount.sent / (rates.network * job->nodes) : 0);
}

kr_grid kr_job_grid(const kr_job *job, int rank) {
  kr_grid grid = kr_grid_make(job->ranks, rank, job->asked.grid_rows, job->asked.block);
  if (!job->asked.block) { /* smaller where ranks would have too few blocks to share evenly */
    int64_t block = DEFAULT_BLOCK;
    while (block > 64 && job->rows < 8 * block * kr_max(grid.rows.ranks, grid.columns.ranks))
      block /= 2;
    if (job->cost.rows_per_sample <= block)
      block = kr_round_up(block - job->cost.rows_per_sample / 2, job->cost.rows_per_sample);
    grid.rows.block = grid.columns.block = block;
  }
  return grid;
}

/* Adds assembling a stored matrix, and returns its bytes on a rank. */
static double add_matrix(const kr_job *job, kr_triangle_shape shape, kr_strategy *strategy,
                         work *setup) {
  double order = (double)shape.order;
  strategy->broken_limit = kr_triangle_broken_limit(shape);
  setup->tile_flops += 0.5 * order * order * job->cost.fill;
  setup->bytes += FIRST_TOUCH * kr_triangle_bytes(shape) * job->ranks;
  return kr_triangle_bytes(shape);
}

static void add_factorization(kr_triangle_shape shape, work *setup) {
  double order = (double)shape.order;
  double rows = shape.grid.rows.ranks, columns = shape.grid.columns.ranks;
  /* While one column of ranks solves for a block column, the others wait. */
  double waiting = 0.5 * order * order * (double)shape.grid.rows.block * (columns - 1);
  setup->flops += (order * order * order / 3 + waiting) /
                  (shape.single ? SINGLE_EFFICIENCY : FACTOR_EFFICIENCY);
  /* Each block column goes along the grid's rows, and down its columns. */
  setup->sent += (shape.single ? 2 : 4) * order * order * (columns + rows - 2);
}

/* What the ranks send for this many doubles that one of them needs from wherever they are. */
static double fetched(const kr_job *job, double doubles) {
  return 8 * doubles * (job->ranks - 1) / job->ranks;
}

/* And to sum the vectors over the ranks. */
static double summed(const kr_job *job) {
  return fetched(job, 2 * (double)job->rows * (double)job->labels * job->ranks);
}

static void add_product(const kr_job *job, bool exact, work *amount) {
  double rows = (double)job->rows, labels = (double)job->labels;
  amount->tile_flops +=
      0.5 * rows * rows * (exact || job->cost.rough == 0 ? job->cost.multiply : job->cost.rough);
  amount->flops += 2 * rows * rows * (labels - 1);
  amount->sent += fetched(job, 2 * rows * job->cost.row_size * sqrt(job->ranks)) + summed(job);
}

static double strips(const kr_job *job, int64_t low_rank, int64_t rows, kr_grid grid) {
  return kr_sweep_bytes(job->cost, (double)low_rank, rows, grid, job->threads);
}

static double estimate_cholesky(const kr_job *job, kr_strategy *strategy, work *setup) {
  kr_triangle_shape shape = kr_triangle_plan(job->rows, kr_job_grid(job, 0), strategy->full, false);
  double rows = (double)job->rows;
  add_factorization(shape, setup);
  if (!kr_probing_pays(job->cost, job->rows))
    add_product(job, true, setup);
  setup->flops += 2 * rows * rows * (double)job->labels;
  return add_matrix(job, shape, strategy, setup) +
         fmax(kr_triangle_work_bytes(shape), strips(job, 0, job->rows, shape.grid));
}

/* While the low-rank factor grows, a rank holds its own rows packed, and the candidates. */
static double pivoting_bytes(const kr_job *job, const kr_strategy *strategy) {
  double rows = (double)job->rows / job->ranks + KR_CANDIDATES;
  return strategy->low_rank > job->columns_at_hand ? 16 * rows * job->cost.row_size : 0;
}

/* Returns the low-rank factor's bytes on a rank. */
static double add_head(const kr_job *job, const kr_strategy *strategy, work *setup,
                       work *iteration) {
  double rows = (double)job->rows, size = (double)strategy->low_rank,
         had = (double)job->columns_at_hand;
  setup->flops +=
      rows * (size * size - had * had + 2 * KR_CHUNK_WIDTH * (size - had)) / UPDATE_EFFICIENCY;
  setup->flops += (size - had) * KR_CANDIDATES * (size + 8 * KR_CHUNK_WIDTH) * job->ranks;
  setup->tile_flops += rows * (size - had) * job->cost.fill;
  setup->bytes += FIRST_TOUCH * 8 * rows * (size - had);
  iteration->bytes += 16 * rows * size;
  iteration->sent += 2 * summed(job);
  iteration->flops += 4 * rows * size * (double)(job->labels - 1);
  return 8 * size * (rows / job->ranks + KR_CHUNK_WIDTH);
}

static double estimate_mixed(const kr_job *job, double condition, kr_strategy *strategy,
                             work *setup, work *iteration) {
  kr_grid grid = kr_job_grid(job, 0);
  kr_triangle_shape shape =
      kr_triangle_plan(job->rows - strategy->low_rank, grid, strategy->full, true);
  double order = (double)shape.order;
  strategy->iterations = 3 + 0.012 * sqrt(condition) + 2e-6 * condition;
  add_factorization(shape, setup);
  add_product(job, false, iteration);
  add_product(job, true, setup);
  setup->flops += order * order * (double)strategy->low_rank / UPDATE_EFFICIENCY;
  setup->sent += fetched(job, 2 * order * (double)strategy->low_rank * sqrt(job->ranks));
  iteration->bytes += 6 * order * order;
  iteration->flops += order * order * (double)(job->labels - 1);
  return add_head(job, strategy, setup, iteration) + add_matrix(job, shape, strategy, setup) +
         fmax(fmax(kr_triangle_work_bytes(shape),
                   strips(job, strategy->low_rank, shape.order, grid)),
              pivoting_bytes(job, strategy) - kr_triangle_bytes(shape));
}

static double estimate_cg(const kr_job *job, double condition, kr_strategy *strategy, work *setup,
                          work *iteration) {
  double rows = (double)job->rows, other_rows = rows - (double)strategy->low_rank;
  double span = 2 * (double)strategy->block_rows, cells = (double)kr_cell_count(job->samples);
  /* A fit to runs on molecules and tables; conjugate gradients' own bound takes over when ill. */
  double excess = kr_spectrum_excess(&job->spectrum, (double)strategy->low_rank);
  strategy->iterations = (165 - 85 * 5 / (5 + excess)) * pow((double)strategy->block_rows, -0.35) *
                         pow((double)job->cost.rows_per_sample, 0.27) * pow(condition, 0.3) *
                         pow(1 + condition / 1000, 0.2) *
                         pow(fmax((double)job->samples / 20000, 1), 0.3 * excess / (5 + excess));
  setup->flops +=
      2 * other_rows * span * ((double)strategy->low_rank + 1.3 * span) / BLOCK_EFFICIENCY;
  setup->tile_flops +=
      (other_rows * span *
           (1 + 0.5 * KR_CANDIDATES_PER_NEIGHBOR /
                    (double)(job->cost.rows_per_sample * job->cost.rows_per_sample)) +
       cells * (double)job->samples) *
      job->cost.fill;
  setup->bytes += 8 * other_rows * ((FIRST_TOUCH + 10) * span + 8 * (double)strategy->low_rank);
  setup->sent += fetched(job, other_rows * (2 * (double)strategy->low_rank +
                                            (3 + KR_CANDIDATES_PER_NEIGHBOR) * job->cost.row_size) +
                                  2 * cells * cells * job->ranks);
  iteration->bytes += 10 * other_rows * span;
  iteration->flops += 4 * other_rows * span * (double)(job->labels - 1);
  double kept = 8 * (other_rows * span / job->ranks + cells * cells);
  double forming = 8 * span * span + strips(job, strategy->low_rank, 2 * strategy->block_rows,
                                            kr_grid_make(1, 0, 1, DEFAULT_BLOCK));
  double iterating = strips(job, 0, job->rows, kr_job_grid(job, 0));
  if (strategy->stores_matrix) {
    iterating += add_matrix(job, kr_triangle_plan(job->rows, kr_job_grid(job, 0), false, false),
                            strategy, setup);
    iteration->bytes += 4 * rows * rows * (double)kr_min(job->labels, 4);
    iteration->flops += 2 * rows * rows * (double)(job->labels - 1);
    iteration->sent += summed(job);
  } else {
    add_product(job, false, iteration);
    add_product(job, true, setup);
  }
  return add_head(job, strategy, setup, iteration) + kept +
         fmax(fmax(forming, iterating), pivoting_bytes(job, strategy) - kept);
}

static double estimate_nystrom(const kr_job *job, kr_strategy *strategy, work *setup,
                               work *iteration) {
  enum { USUAL_ITERATIONS = 20, SKETCH_FOR_A_CENTER = 8 };
  double size = fmin((double)job->asked.centers, (double)job->samples * fmax(job->cost.atoms, 1)),
         rows = (double)job->rows, labels = (double)job->labels;
  double candidates = KR_CANDIDATES_FOR_A_CENTER * size,
         by_row = job->cost.fill + 2 * size / UPDATE_EFFICIENCY;
  double by_pass = job->cost.fill + KR_PASSING_FLOPS, sketch = SKETCH_FOR_A_CENTER * size;
  bool iterates = sketch * by_row + 2 * USUAL_ITERATIONS * labels * rows * by_pass < rows * by_row;
  strategy->sketch = iterates ? (int64_t)sketch : job->rows;
  strategy->iterations = iterates ? USUAL_ITERATIONS * labels : 0;
  setup->flops += size * size * (candidates + 2 * (double)strategy->sketch + size * job->ranks) /
                  UPDATE_EFFICIENCY;
  setup->tile_flops += size * (candidates + (double)strategy->sketch) * job->cost.fill;
  setup->sent += fetched(job, 4 * size * size * job->ranks);
  iteration->tile_flops += rows * size * by_pass;
  double step = fmax(KR_ROWS_IN_A_STEP, (double)(job->cost.rows_per_sample * job->threads));
  return 8 * size * fmax(candidates / job->ranks, 2 * size + step + 2 * job->cost.row_size);
}

/* Training only keeps the samples, and links them if exact search would slow prediction much. */
static double estimate_local(const kr_job *job, kr_strategy *strategy, work *setup) {
  double size = (double)job->asked.neighbors,
         solving = size * size * (size / 2 + job->cost.fill / 2);
  kr_search_cost search = kr_estimate_search((double)job->samples, job->cost.row_size - 1,
                                             !job->cost.is_manhattan, size, job->ranks);
  strategy->has_graph = job->asked.search_method == KR_ANY_METHOD
                            ? search.exact + solving > 2 * (search.graph + solving)
                            : job->asked.search_method == KR_GRAPH_METHOD;
  setup->tile_flops += strategy->has_graph ? search.building : 0;
  setup->bytes += FIRST_TOUCH * 8 * (double)job->samples * job->cost.row_size;
  /* The links are listed once more to be saved. */
  return strategy->has_graph ? (search.bytes + 20 * KR_LINKS * (double)job->samples) / job->ranks
                             : 0;
}

kr_strategy kr_estimate(const kr_job *job, kr_rates rates, kr_strategy strategy) {
  work setup = {}, iteration = {};
  double condition = kr_spectrum_condition(&job->spectrum, strategy.low_rank, job->rows);
  double vector = 8 * (double)job->rows * (double)job->labels, bytes;
  if (strategy.solver == KR_CHOLESKY)
    bytes = 3 * vector + estimate_cholesky(job, &strategy, &setup);
  else if (strategy.solver == KR_NYSTROM)
    bytes = 3 * vector + estimate_nystrom(job, &strategy, &setup, &iteration);
  else if (strategy.solver == KR_LOCAL)
    bytes = estimate_local(job, &strategy, &setup);
  else if (strategy.solver == KR_MIXED)
    bytes = 7 * vector + estimate_mixed(job, condition, &strategy, &setup, &iteration);
  else
    bytes = 7 * vector + estimate_cg(job, condition, &strategy, &setup, &iteration);
  strategy.iterations *= 1 + job->slowness;
  strategy.iteration_seconds = seconds_for(job, rates, iteration);
  strategy.seconds =
      seconds_for(job, rates, setup) + strategy.iterations * strategy.iteration_seconds;
  strategy.bytes = job->resident + bytes + BLAS_BUFFER_BYTES * job->threads;
  strategy.fits = !strategy.broken_limit && strategy.bytes * job->ranks_per_node <= job->memory &&
                  strategy.iterations <= KR_MOST_PLANNED_ITERATIONS;
  return strategy;
}
