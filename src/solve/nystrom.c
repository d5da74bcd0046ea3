#include "solve/nystrom.h"

#include "base/comm.h"
#include "base/random.h"
#include "data/record.h"
#include "kernel/product.h"
#include "linalg/dense.h"
#include "solve/check.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* Iterations end when the loss can fall by no more than this share of itself. */
constexpr double LOSS_TOLERANCE = 1e-4;
enum { BLOCK = 32 };

typedef struct {
  const kr_system *system;
  int64_t size, block;
  kr_strip centers, strip;
  double *factor, *gram,
      *features; /* the last: centres x the rows of a step, or of each thread's block */
  double *scratch;
  int64_t step, scratch_step, *list;
  kr_pool pool;
} stream;

/* Takes the rows `list` of the step that has been loaded. */
typedef void (*step_visitor)(const stream *self, const int64_t *list, int64_t count, void *user);

/* Each rank takes its share of the rows, which is about its own samples'. */
static bool run(kr_context *context, stream *self, kr_rows rows, const char *phase,
                step_visitor visit, void *user) {
  int64_t first = kr_share_start(rows.count, context->rank, context->ranks);
  int64_t own = kr_share_start(rows.count, context->rank + 1, context->ranks) - first,
          most = kr_largest(context, own);
  for (int64_t done = 0; done < most; done += self->step) {
    if (phase)
      kr_progress(context, phase, (double)done / (double)most);
    int64_t count = kr_max(0, kr_min(self->step, own - done));
    for (int64_t i = 0; i < count; i++)
      self->list[i] = kr_row_at(rows, first + done + i);
    if (!kr_strip_load(context, self->system->op, kr_rows_select(rows, self->list, count),
                       self->block, &self->strip))
      return false;
    if (count)
      visit(self, self->list, count, user);
  }
  if (phase)
    kr_progress(context, phase, 1);
  return true;
}

static void fill_block(const stream *self, int64_t block, double *columns) {
  const kr_operator *op = self->system->op;
  op->fill(op, self->centers.blocks.values, kr_record(&self->strip.blocks, block), columns,
           self->size, self->scratch + self->scratch_step * omp_get_thread_num());
}

typedef struct {
  double share;  /* of the rows that are taken */
  double *sides; /* centres x labels, or NULL */
} accumulation;

static void accumulate(const stream *self, const int64_t *list, int64_t count, void *user) {
  const accumulation *sums = user;
  const kr_system *system = self->system;
  int64_t size = self->size;
#pragma omp parallel for schedule(dynamic)
  for (int64_t first = 0; first < count; first += self->block) {
    fill_block(self, first / self->block, self->features + first * size);
    for (int64_t i = first; i < kr_min(count, first + self->block); i++) {
      double root = 1 / sqrt(system->ridge[list[i]]);
      for (int64_t k = 0; k < size; k++)
        self->features[i * size + k] *= root;
    }
  }
  kr_solve_lower('N', size, count, self->factor, size, self->features, size);
  kr_add_outer_products(size, count, 1 / sums->share, self->features, self->gram);
  if (!sums->sides)
    return;
  double *labels = self->features + self->step * size;
  for (int64_t label = 0; label < system->label_count; label++)
    for (int64_t i = 0; i < count; i++)
      labels[i + label * count] =
          system->labels[list[i] + label * system->rows.count] / sqrt(system->ridge[list[i]]);
  kr_gemm("NN", size, system->label_count, count, 1, self->features, size, labels, count, 1,
          sums->sides, size);
}

/* Leaves the Cholesky factor of I + the features' weighted Gram matrix. */
static bool factor_gram(kr_context *context, stream *self, kr_rows rows, double *sides) {
  int64_t size = self->size;
  memset(self->gram, 0, (size_t)(size * size) * sizeof(double));
  accumulation sums = {(double)rows.count / (double)self->system->rows.count, sides};
  if (!run(context, self, rows, "fitting the centres", accumulate, &sums))
    return false;
  for (int64_t j = 0; j < size; j++) /* the lower triangle alone is ever touched */
    kr_sum(context, self->gram + j * (size + 1), size - j);
  kr_sum(context, sides, sides ? size * self->system->label_count : 0);
  for (int64_t j = 0; j < size; j++)
    self->gram[j * (size + 1)] += 1;
  if (!kr_cholesky(size, self->gram, size))
    kr_fail(context, KR_ERROR_NUMERIC,
            "the centres' equations are singular to working precision; raise --lambda or lower "
            "--sigma");
  return kr_agree(context);
}

static void divide_by_gram(const stream *self, int64_t count, double *vectors) {
  kr_solve_lower('N', self->size, count, self->gram, self->size, vectors, self->size);
  kr_solve_lower('T', self->size, count, self->gram, self->size, vectors, self->size);
}

/* One pass: for each row (its label - its prediction) / ridge, carried back to the centres. */
typedef struct {
  const double *coefficients, *labels; /* the labels may be NULL, for zeros */
  double *sums; /* for each thread: the centres', then the weighted squares */
} passage;

static void pass_through(const stream *self, const int64_t *list, int64_t count, void *user) {
  const passage *job = user;
  const kr_tiles *tiles = self->system->op->tiles;
  int64_t size = self->size;
#pragma omp parallel for schedule(static)
  for (int64_t first = 0; first < count; first += self->block) {
    int64_t thread = omp_get_thread_num(), rows = kr_min(self->block, count - first);
    double *columns = self->features + thread * self->block * size,
           *sums = job->sums + thread * (size + 1);
    fill_block(self, first / self->block, columns);
    for (int64_t i = 0; i < rows; i++) {
      double error = (job->labels ? job->labels[list[first + i]] : 0) -
                     kr_dot(size, columns + i * size, job->coefficients);
      double pull = error / self->system->ridge[list[first + i]];
      tiles->apply(columns + i * size, size, size, 1, (kr_flow){&pull, sums}, (kr_flow){});
      sums[size] += pull * error;
    }
  }
}

/* For weights of the features: half the downhill gradient of the loss, followed by the loss. */
static bool descend(kr_context *context, stream *self, const double *labels, const double *weights,
                    double *work) {
  int64_t size = self->size;
  double *coefficients =
      memcpy(work + context->threads * (size + 1), weights, (size_t)size * sizeof *work);
  kr_solve_lower('T', size, 1, self->factor, size, coefficients, size);
  memset(work, 0, (size_t)(context->threads * (size + 1)) * sizeof *work);
  if (!run(context, self, self->system->rows, nullptr, pass_through,
           &(passage){coefficients, labels, work}))
    return false;
  for (int64_t i = size + 1; i < context->threads * (size + 1); i++)
    work[i % (size + 1)] += work[i];
  kr_sum(context, work, size + 1);
  kr_solve_lower('N', size, 1, self->factor, size, work, size);
  for (int64_t k = 0; k < size; k++)
    work[k] -= weights[k];
  work[size] += kr_dot(size, weights, weights);
  kr_broadcast(context, work, (size_t)(size + 1) * sizeof *work, 0);
  return true;
}

/* From the weights given. False, with or without a failure, if it takes more than `most` passes. */
static bool iterate(kr_context *context, stream *self, const double *labels, int64_t most,
                    double *weights, kr_outcome *outcome) {
  int64_t size = self->size;
  double *residual =
      kr_allocate(context, 4 * size + context->threads * (size + 1), sizeof *residual);
  double *direction = residual + size, *step = direction + size, *image = step + size,
         before = INFINITY;
  bool ok = kr_agree(context) && descend(context, self, labels, weights, image);
  double loss = ok ? image[size] : 0;
  if (ok)
    memcpy(residual, image, (size_t)size * sizeof *image);
  while (ok) {
    divide_by_gram(self, 1, memcpy(step, residual, (size_t)size * sizeof *step));
    kr_broadcast(context, step, (size_t)size * sizeof *step, 0);
    double gain = kr_dot(size, residual, step);
    outcome->residual = sqrt(gain / fmax(loss, 1e-300));
    if (gain <= LOSS_TOLERANCE * loss)
      break;
    kr_progress(context, "iterating", fmax(0, log(gain / loss) / log(LOSS_TOLERANCE)));
    if (outcome->iterations < KR_TRACED_ITERATIONS)
      outcome->trace[outcome->iterations] = outcome->residual;
    for (int64_t k = 0; k < size; k++)
      direction[k] = step[k] + gain / before * direction[k];
    ok = ++outcome->iterations <= most && descend(context, self, nullptr, direction, image);
    double length = gain / image[size];
    for (int64_t k = 0; k < size; k++) {
      weights[k] += length * direction[k];
      residual[k] += length * image[k];
    }
    loss -= length * gain;
    before = gain;
  }
  kr_progress(context, "iterating", 1);
  kr_free(residual);
  return ok;
}

/* Starts from the fit to the sketch. False as `iterate` is. */
static bool solve_by_sketch(kr_context *context, stream *self, int64_t sketch, double *x,
                            kr_outcome *outcome) {
  const kr_system *system = self->system;
  int64_t size = self->size, labels = system->label_count,
          *list = kr_allocate(context, sketch, sizeof *list);
  if (list)
    kr_stratified_sample(~system->seed, system->rows.count, sketch, list);
  bool ok = kr_agree(context) &&
            factor_gram(context, self, kr_rows_select(system->rows, list, sketch), x);
  kr_free(list);
  for (int64_t i = 0; i < size * labels; i++)
    x[i] *= (double)system->rows.count / (double)sketch;
  if (ok)
    divide_by_gram(self, labels, x);
  kr_broadcast(context, x, (size_t)(size * labels) * sizeof *x, 0);
  int64_t affordable = 1 + (int64_t)(2 * (double)size / (system->op->cost.fill + KR_PASSING_FLOPS));
  for (int64_t label = 0; ok && label < labels; label++)
    ok = iterate(context, self, system->labels + label * system->rows.count, affordable,
                 x + label * size, outcome);
  return ok;
}

/* On rank 0: ranks that round differently would not share one basis. */
static bool factor_centers(kr_context *context, stream *self, kr_rows centers) {
  int64_t size = self->size;
  if (!kr_kernel_block(context, self->system->op, centers, centers, self->factor))
    return false;
  kr_jitter jitter = {1e-13, 30, 4, nullptr};
  if (kr_largest(context, context->rank == 0 && !kr_cholesky_with_jitter(size, self->factor, size,
                                                                         jitter, self->features)))
    return kr_fail(context, KR_ERROR_NUMERIC,
                   "the centres' kernel matrix is not positive definite; lower --sigma");
  kr_broadcast(context, self->factor, (size_t)(size * size) * sizeof(double), 0);
  return true;
}

bool kr_solve_nystrom(kr_context *context, const kr_system *system, kr_rows centers, int64_t sketch,
                      double *x, kr_outcome *outcome) {
  int64_t size = centers.count, labels = system->label_count;
  stream self = {.system = system,
                 .size = size,
                 .block = kr_round_up(BLOCK, system->op->cost.rows_per_sample)};
  self.step = kr_round_up(KR_ROWS_IN_A_STEP, self.block * kr_largest(context, context->threads));
  self.factor = KR_TAKE(context, &self.pool, double, size *size);
  self.gram = KR_TAKE(context, &self.pool, double, size *size);
  self.features = KR_TAKE(context, &self.pool, double, (size + labels) * self.step);
  self.list = KR_TAKE(context, &self.pool, int64_t, self.step);
  self.scratch = kr_operator_scratch(context, &self.pool, system->op, 0, &self.scratch_step);
  *outcome = (kr_outcome){};
  memset(x, 0, (size_t)(size * labels) * sizeof *x);
  bool ok = kr_agree(context) && factor_centers(context, &self, centers) &&
            kr_strip_load(context, system->op, centers, size, &self.centers);
  if (ok && !(sketch < system->rows.count && solve_by_sketch(context, &self, sketch, x, outcome))) {
    if (context->status == KR_ERROR_NUMERIC)
      kr_recover(context);
    outcome->residual = 0;
    ok = !context->status && factor_gram(context, &self, system->rows,
                                         memset(x, 0, (size_t)(size * labels) * sizeof *x));
    if (ok)
      divide_by_gram(&self, labels, x);
  }
  if (ok)
    kr_solve_lower('T', size, labels, self.factor, size, x, size);
  kr_broadcast(context, x, (size_t)(size * labels) * sizeof *x, 0);
  ok = ok && (kr_all_finite(x, size * labels) || kr_accept_residual(context, INFINITY));
  kr_strip_release(&self.centers);
  kr_strip_release(&self.strip);
  kr_pool_release(&self.pool);
  return ok;
}
