#include "study/inverse.h"

#include "base/comm.h"
#include "kernel/product.h"
#include "linalg/dense.h"
#include "solve/assemble.h"
#include "solve/direct.h"

#include <math.h>
#include <string.h>

/* Small folds share a window of the inverse. */
enum { WINDOW_ROWS = 512 };

bool kr_inverse_factor(kr_context *context, const kr_system *system, const int64_t *list,
                       const kr_job *job, kr_inverse *self) {
  self->probes = kr_probes_make(context, &self->pool, system->seed, system->rows.count, 1);
  if (kr_agree(context))
    self->matrix =
        kr_factor_system(context, system, list, kr_job_triangle(job, context->rank), &self->probes);
  if (self->matrix)
    self->log_determinant = kr_triangle_log_determinant(context, self->matrix);
  return self->matrix != nullptr;
}

void kr_inverse_release(kr_inverse *self) {
  kr_triangle_destroy(self->matrix);
  kr_pool_release(&self->pool);
  *self = (kr_inverse){};
}

/* The costs are flops at the rate of a matrix product, over the square of the order. */
bool kr_band_pays(const kr_job *job, int64_t lambdas, bool inverts) {
  double order = (double)job->rows, assembly = job->cost.fill / 2;
  double each_shift = inverts ? 8 * (double)kr_band_width(job->rows) : 0;
  return job->ranks == 1 && job->rows > 2 &&
         8 * order * (1.1 * order + 4 * WINDOW_ROWS) < kr_job_room(job) &&
         assembly + 3.6 * order + (double)lambdas * each_shift <
             (double)lambdas * (assembly + (inverts ? 0.75 : 0.36) * order + 300);
}

bool kr_inverse_reduce(kr_context *context, const kr_system *system, const int64_t *list,
                       const double *weights, const kr_job *job, kr_inverse *self) {
  int64_t order = system->rows.count, stride;
  kr_system plain = *system;
  plain.ridge = KR_TAKE(context, &self->pool, double, order);
  self->roots = KR_TAKE(context, &self->pool, double, order);
  self->probes = kr_probes_make(context, &self->pool, system->seed, order, 1);
  self->kernel_images = KR_TAKE(context, &self->pool, double, order *KR_PROBES);
  self->band_factor = KR_TAKE(context, &self->pool, double, kr_band_factor_size(order));
  if (!kr_agree(context) ||
      !(self->matrix = kr_triangle_create(
            context, kr_triangle_plan(order, kr_job_grid(job, 0), true, false))) ||
      !kr_assemble(context, (kr_assembly){.system = &plain, .list = list}, self->matrix))
    return false;
  double *values = kr_triangle_at(self->matrix, 0, 0, &stride);
  double largest = 0;
  for (int64_t i = 0; i < order; i++)
    largest = fmax(largest, self->roots[i] = sqrt(fmax(weights[list[i]], 1 / KR_LARGEST_RIDGE)));
  /* The band form solves each equation only as well as its weight asks. */
  for (int64_t i = 0; i < order * KR_PROBES; i++)
    self->probes.vectors[i] *= self->roots[i % order] / largest;
  if (!(self->probes.taken = kr_stored_product(context, self->matrix, self->probes.vectors,
                                               KR_PROBES, self->kernel_images)))
    return false;
  for (int64_t j = 0; j < order; j++)
    for (int64_t i = j; i < order; i++)
      values[i + j * stride] *= self->roots[i] * self->roots[j];
  bool flushed = kr_flush_subnormals(true);
  bool ok = kr_band_reduce(context, &self->pool, order, values, stride, &self->band);
  kr_flush_subnormals(flushed);
  return ok;
}

bool kr_inverse_shift(kr_context *context, kr_inverse *self, double lambda) {
  self->log_determinant = kr_band_factor(&self->band, lambda, self->band_factor);
  for (int64_t i = 0; i < self->band.order; i++) {
    double weight = self->roots[i] * self->roots[i];
    self->log_determinant -=
        log(weight > 2 / KR_LARGEST_RIDGE ? weight : lambda / KR_LARGEST_RIDGE);
    for (int64_t at = i; at < self->band.order * KR_PROBES; at += self->band.order)
      self->probes.images[at] =
          self->kernel_images[at] + lambda / weight * self->probes.vectors[at];
  }
  return !isnan(self->log_determinant) ||
         kr_fail(context, KR_ERROR_NUMERIC,
                 "the kernel matrix is not positive definite; raise --lambda");
}

static void scale_rows(const kr_inverse *self, double *vectors, int64_t count) {
  for (int64_t v = 0; v < count; v++)
    for (int64_t i = 0; i < self->band.order; i++)
      vectors[i + v * self->band.order] *= self->roots[i];
}

bool kr_inverse_apply(kr_context *context, const kr_inverse *self, double *vectors, int64_t count) {
  const kr_band *band = &self->band;
  int64_t order = band->order;
  if (!order)
    return kr_triangle_solve(context, self->matrix, KR_BOTH_HALVES, vectors, count);
  double *turned = kr_allocate(context, order * count, sizeof *turned);
  if (turned) {
    scale_rows(self, vectors, count);
    kr_gemm("NN", order, count, order, 1, band->turned, band->stride, vectors, order, 0, turned,
            order);
    kr_band_solve(band, self->band_factor, 'N', count, turned, order);
    kr_band_solve(band, self->band_factor, 'T', count, turned, order);
    kr_gemm("TN", order, count, order, 1, band->turned, band->stride, turned, order, 0, vectors,
            order);
    scale_rows(self, vectors, count);
  }
  kr_free(turned);
  return kr_agree(context);
}

bool kr_inverse_solve(kr_context *context, const kr_inverse *self, kr_system listed,
                      double *vectors, int64_t count) {
  double residual,
      *sides = kr_allocate(context, listed.rows.count * listed.label_count, sizeof *sides);
  if (sides)
    listed.labels =
        memcpy(sides, vectors, (size_t)(listed.rows.count * listed.label_count) * sizeof *sides);
  bool ok = kr_agree(context) && kr_inverse_apply(context, self, vectors, count) &&
            kr_check_solution(context, &listed, &self->probes, vectors, &residual);
  kr_free(sides);
  return ok;
}

bool kr_inverse_check(kr_context *context, const kr_inverse *self, kr_system system) {
  double *vector = kr_allocate(context, system.rows.count, sizeof *vector);
  if (vector) /* the solution is a probe, however ill the matrix */
    memcpy(vector, self->probes.images, (size_t)system.rows.count * sizeof *vector);
  system.label_count = 1;
  bool ok = kr_agree(context) && vector && kr_inverse_solve(context, self, system, vector, 1);
  kr_free(vector);
  return ok;
}

static bool band_grams(kr_context *context, const kr_inverse *self, const int64_t *starts,
                       int64_t count, double *grams) {
  const kr_band *band = &self->band;
  int64_t order = band->order, width = starts[count] - starts[0];
  double *columns = kr_allocate(context, order * width, sizeof *columns);
  if (columns) {
    for (int64_t j = 0, column = starts[0]; j < width; j++, column++)
      for (int64_t i = 0; i < order; i++)
        columns[i + j * order] = self->roots[column] * band->turned[i + column * band->stride];
    kr_band_solve(band, self->band_factor, 'N', width, columns, order);
    kr_add_grams(order, columns, order, starts, count, grams);
  }
  kr_free(columns);
  return kr_agree(context);
}

static bool solve_fold(int64_t size, double *gram, double *vectors, int64_t stride, int64_t count,
                       double *variances) {
  if (!kr_cholesky(size, gram, size))
    return false;
  kr_solve_lower('N', size, count, gram, size, vectors, stride);
  kr_solve_lower('T', size, count, gram, size, vectors, stride);
  kr_invert_lower(size, gram, size);
  for (int64_t i = 0; i < size; i++)
    variances[i] = kr_dot(size - i, gram + i * (size + 1), gram + i * (size + 1));
  return true;
}

static void clear_rows(double *vectors, int64_t stride, int64_t count, int64_t first, int64_t end) {
  for (int64_t v = 0; v < count; v++)
    memset(vectors + first + v * stride, 0, (size_t)(end - first) * sizeof *vectors);
}

bool kr_inverse_leave_out(kr_context *context, kr_inverse *self, const kr_fold_order *by_fold,
                          double *vectors, int64_t count, double *variances) {
  const int64_t *starts = by_fold->row_starts;
  int64_t order = starts[by_fold->count];
  bool ok = self->band.order || kr_triangle_invert(context, self->matrix);
  clear_rows(vectors, order, count, 0, starts[by_fold->refitted]);
  clear_rows(variances, order, 1, 0, order);
  for (int64_t fold = by_fold->refitted, end = fold; ok && fold < by_fold->count;) {
    for (end++; end < by_fold->count && starts[end + 1] - starts[fold] <= WINDOW_ROWS;)
      end++;
    double *grams = kr_allocate(context, kr_grams_size(starts + fold, end - fold), sizeof *grams);
    ok = kr_agree(context) &&
         (self->band.order
              ? band_grams(context, self, starts + fold, end - fold, grams)
              : kr_triangle_grams(context, self->matrix, starts + fold, end - fold, grams));
    for (double *gram = grams; ok && fold < end; gram += kr_grams_size(starts + fold++, 1))
      if (fold % context->ranks != context->rank)
        clear_rows(vectors, order, count, starts[fold], starts[fold + 1]);
      else if (!solve_fold(starts[fold + 1] - starts[fold], gram, vectors + starts[fold], order,
                           count, variances + starts[fold]))
        kr_fail(context, KR_ERROR_NUMERIC,
                "the kernel matrix is too close to singular to leave samples out; raise --lambda "
                "or lower --sigma");
    kr_free(grams);
  }
  if (!kr_agree(context))
    return false;
  kr_sum(context, vectors, order * count);
  kr_sum(context, variances, order);
  return true;
}
