#include "study/local.h"

#include "base/comm.h"
#include "linalg/dense.h"
#include "neighbors/nearest.h"

#include <float.h>
#include <math.h>
#include <omp.h>
#include <string.h>

/* Queries of a rank that are searched for together, and doubles of neighbours fetched together. */
enum { SEARCHED = 4096, FETCHED = 1 << 20 };

typedef struct {
  const kr_model *model;
  int64_t size; /* neighbours */
  int64_t *queries, *neighbors;
  kr_strip query_strip, neighbor_strip;
  double *distances, *scratch;
  int64_t scratch_step;
} batch;

static double variance_of(const batch *self, int64_t index, const int64_t *neighbors,
                          double *scratch) {
  const kr_model *model = self->model;
  const kr_operator *op = model->op;
  int64_t size = self->size;
  const double *query = kr_record(&self->query_strip.blocks, index),
               *near = kr_record(&self->neighbor_strip.blocks, index);
  double *matrix = scratch + op->scratch_size, *column = matrix + size * size, own;
  op->fill(op, query, query, &own, 1, scratch);
  op->fill(op, near, query, column, size, scratch);
  op->fill(op, near, near, matrix, size, scratch);
  for (int64_t i = 0; i < size; i++) /* symmetric images, at the least, repeat each other */
    matrix[i * (size + 1)] +=
        model->ridge[kr_first_row(model->rows, neighbors[i])] + 1e-13 * matrix[i * (size + 1)];
  if (!kr_cholesky(size, matrix, size))
    return own;
  kr_solve_lower('N', size, 1, matrix, size, column, size);
  return fmax(own - kr_dot(size, column, column), 0);
}

static bool solve_batch(kr_context *context, batch *self, kr_rows queries, int64_t count,
                        double *variances) {
  const kr_operator *op = self->model->op;
  kr_rows training = kr_value_rows(self->model->rows.records);
  int64_t size = self->size, most = kr_largest(context, count);
  int64_t step =
      1 + (int64_t)(FETCHED / (op->cost.row_size * (double)(op->cost.rows_per_sample * size)));
  for (int64_t done = 0; done < most; done += step) {
    int64_t first = kr_min(done, count), taken = kr_min(step, count - first);
    const int64_t *neighbors = self->neighbors + first * size;
    if (!kr_strip_load(context, op, kr_rows_select(queries, self->queries + first, taken), 1,
                       &self->query_strip) ||
        !kr_strip_load(context, op, kr_rows_select(training, neighbors, taken * size), size,
                       &self->neighbor_strip))
      return false;
#pragma omp parallel for
    for (int64_t i = 0; i < taken; i++)
      variances[first + i] = variance_of(self, i, neighbors + i * size,
                                         self->scratch + self->scratch_step * omp_get_thread_num());
  }
  return true;
}

bool kr_local_variances(kr_context *context, const kr_model *model, kr_rows known, kr_rows queries,
                        double *variances) {
  int64_t size = kr_min(KR_LOCAL_NEIGHBORS, known.count);
  int64_t span = kr_min(SEARCHED, kr_divide_up(queries.count, context->ranks));
  kr_pool pool = {0};
  batch self = {.model = model,
                .size = size,
                .queries = KR_TAKE(context, &pool, int64_t, span),
                .neighbors = KR_TAKE(context, &pool, int64_t, span * size),
                .distances = KR_TAKE(context, &pool, double, span *size)};
  self.scratch =
      kr_operator_scratch(context, &pool, model->op, size * (size + 1), &self.scratch_step);
  bool ok = kr_agree(context);
  memset(variances, 0, (size_t)queries.count * sizeof *variances);
  for (int64_t done = 0; ok && done < queries.count; done += span * context->ranks) {
    kr_progress(context, "finding variances", (double)done / (double)queries.count);
    int64_t first = kr_min(queries.count, done + span * context->rank),
            count = kr_min(span, queries.count - first);
    for (int64_t i = 0; i < count; i++)
      self.queries[i] = kr_row_at(queries, first + i);
    ok = kr_nearest_samples(context, model->op, kr_rows_select(queries, self.queries, count), known,
                            size, self.neighbors, self.distances);
    for (int64_t i = 0; ok && i < count * size; i++)
      self.neighbors[i] = kr_row_at(known, self.neighbors[i]);
    ok = ok && solve_batch(context, &self, queries, count, variances + first);
  }
  kr_progress(context, "finding variances", 1);
  if (ok)
    kr_sum(context, variances, queries.count);
  kr_strip_release(&self.query_strip);
  kr_strip_release(&self.neighbor_strip);
  kr_pool_release(&pool);
  return ok;
}
