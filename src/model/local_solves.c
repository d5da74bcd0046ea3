#include "model/local_solves.h"

#include "base/comm.h"
#include "base/random.h"
#include "linalg/dense.h"
#include "solve/check.h"

#include <float.h>
#include <math.h>
#include <omp.h>
#include <string.h>

/* A rank's neighbours that are searched for together, and doubles of them that are fetched
 * together. Only the blocks on and below a matrix's diagonal are filled. */
enum { SEARCHED = 1 << 21, FETCHED = 1 << 18, BLOCK = 64 };

typedef struct {
  const kr_model *model;
  kr_search search;
  kr_rows searched, queries; /* the same samples, as the search and the kernel know them */
  bool skips_self;
  int64_t size; /* neighbours */
  kr_local_results results;
  /* Work space */
  int64_t block, blocks, step, *list, *padded;
  kr_strip query_strip, neighbor_strip;
  double *scratch;
  int64_t scratch_step;
} problems;

/* One thread's problem. Each vector is a column of the matrix's stride. */
typedef struct {
  int64_t stride;
  double *matrix;
  double *column;        /* the kernel between the query and its neighbours */
  double *sides;         /* the labels, straight after it */
  double *probe, *image; /* random signs, and the matrix times them */
  double *solution;
} problem;

static bool factor(const problems *self, int64_t index, const int64_t *neighbors, int attempts,
                   problem own, double *scratch) {
  const kr_model *model = self->model;
  const kr_ragged *blocks = &self->neighbor_strip.blocks;
  int64_t first = index * self->blocks;
  for (int64_t j = 0; j < self->blocks; j++)
    for (int64_t i = j; i < self->blocks; i++)
      model->op->fill(model->op, kr_record(blocks, first + i), kr_record(blocks, first + j),
                      own.matrix + (i + j * own.stride) * self->block, own.stride, scratch);
  for (int64_t i = 0; i < self->size; i++) {
    own.matrix[i * (own.stride + 1)] += model->ridge[kr_first_row(model->rows, neighbors[i])];
    own.probe[i] = kr_uniform(0, (uint64_t)i) < 0.5 ? -1 : 1;
  }
  kr_symmetric_times(self->size, own.matrix, own.stride, own.probe, own.image);
  /* Symmetric images, at the least, repeat each other: hence the jitter. */
  return kr_cholesky_with_jitter(self->size, own.matrix, own.stride,
                                 (kr_jitter){1e-13, 1000, attempts, nullptr}, own.solution);
}

/* An estimate of the relative residual of one label's solution, without the jitter. */
static double find_residual(const problems *self, const int64_t *neighbors, int64_t label,
                            problem own) {
  const double *labels = self->model->coefficients + label * self->model->rows.count;
  double product = 0, squares = DBL_MIN;
  memcpy(own.solution, own.sides + label * own.stride, (size_t)self->size * sizeof(double));
  kr_solve_lower('T', self->size, 1, own.matrix, own.stride, own.solution, own.stride);
  for (int64_t i = 0; i < self->size; i++) {
    product += own.probe[i] * labels[neighbors[i]] - own.image[i] * own.solution[i];
    squares += labels[neighbors[i]] * labels[neighbors[i]];
  }
  return isnan(product) ? INFINITY : fabs(product) / sqrt(squares);
}

/* Returns the largest relative residual, which is infinite if the matrix does not factor. */
static double solve(const problems *self, int64_t index, int64_t query, const int64_t *neighbors,
                    double *scratch) {
  const kr_model *model = self->model;
  const kr_operator *op = model->op;
  kr_local_results out = self->results;
  int64_t size = self->size, stride = self->blocks * self->block, rows = model->rows.count;
  int64_t labels = out.values || out.coefficients ? kr_model_label_count(model) : 0;
  const double *packed = kr_record(&self->query_strip.blocks, index);
  double *matrix = scratch + op->scratch_size, *column = matrix + stride * stride,
         *sides = column + stride, *probe = sides + labels * stride, prior = 1, residual = 0;
  problem own = {stride, matrix, column, sides, probe, probe + stride, probe + 2 * stride};
  if (!op->has_unit_diagonal)
    op->fill(op, packed, packed, &prior, 1, scratch);
  /* One attempt nearly always does, and saves the copy that further ones need. */
  if (!factor(self, index, neighbors, 1, own, scratch) &&
      !factor(self, index, neighbors, 5, own, scratch))
    return INFINITY;
  for (int64_t i = 0; i < self->blocks; i++)
    op->fill(op, kr_record(&self->neighbor_strip.blocks, index * self->blocks + i), packed,
             column + i * self->block, stride, scratch);
  for (int64_t label = 0; label < labels; label++)
    for (int64_t i = 0; i < size; i++)
      sides[i + label * stride] = model->coefficients[neighbors[i] + label * rows];
  kr_solve_lower('N', size, 1 + labels, matrix, stride, column, stride);
  double explained = kr_dot(size, column, column);
  if (!isfinite(prior - explained))
    return INFINITY;
  for (int64_t label = 0; label < labels; label++)
    residual = fmax(residual, find_residual(self, neighbors, label, own));
  if (out.variances)
    out.variances[query] = fmax(prior - explained, 0);
  for (int64_t label = 0; out.values && label < labels; label++)
    out.values[query + label * self->queries.count] = kr_dot(size, column, sides + label * stride);
  if (!out.coefficients)
    return residual;
  kr_solve_lower('T', size, labels, matrix, stride, sides, stride);
  for (int64_t label = 0; label < labels; label++)
    for (int64_t i = 0; i < size; i++)
      out.coefficients[neighbors[i] + label * rows] = sides[i + label * stride];
  return residual;
}

/* Leaves a query's neighbours as samples, padded to whole blocks. */
static void list_neighbors(const problems *self, int64_t query, const int64_t *places,
                           int64_t *neighbors) {
  int64_t own = self->skips_self ? kr_row_at(self->queries, query) : -1, count = 0;
  for (; count < self->size; places++)
    count += (neighbors[count] = kr_row_at(self->search.candidates, *places)) != own;
  for (; count < self->blocks * self->block; count++)
    neighbors[count] = neighbors[0];
}

static int64_t queries_at_once(const kr_context *context, const problems *self) {
  kr_operator_cost cost = self->model->op->cost;
  return kr_largest(context, context->threads) *
         (1 +
          (int64_t)(FETCHED / ((cost.row_size + 8) * (double)(cost.rows_per_sample * self->size))));
}

/* This rank's queries from `first`, which have been searched for. */
static bool solve_all(kr_context *context, problems *self, int64_t first, int64_t count,
                      kr_ranking found) {
  const kr_operator *op = self->model->op;
  int64_t stride = self->blocks * self->block, most = kr_largest(context, count), step = self->step;
  double worst = 0;
  for (int64_t done = 0; done < most; done += step) {
    int64_t taken = kr_max(0, kr_min(step, count - done));
    for (int64_t i = 0; i < taken; i++) {
      self->list[i] = kr_row_at(self->queries, first + done + i);
      list_neighbors(self, first + done + i, found.places + (done + i) * found.count,
                     self->padded + i * stride);
    }
    if (!kr_strip_load(context, op, kr_rows_select(self->queries, self->list, taken), 1,
                       &self->query_strip) ||
        !kr_strip_load(
            context, op,
            kr_rows_select(kr_value_rows(self->model->rows.records), self->padded, taken * stride),
            self->block, &self->neighbor_strip))
      return false;
#pragma omp parallel for schedule(dynamic) reduction(max : worst)
    for (int64_t i = 0; i < taken; i++)
      worst = fmax(worst, solve(self, i, first + done + i, self->padded + i * stride,
                                self->scratch + self->scratch_step * omp_get_thread_num()));
  }
  kr_accept_residual(context, worst);
  return kr_agree(context);
}

static void join(const kr_context *context, double *values, int64_t count, bool is_start) {
  if (values && is_start)
    memset(values, 0, (size_t)count * sizeof *values);
  else if (values)
    kr_sum(context, values, count);
}

static void join_results(const kr_context *context, const problems *self, bool is_start) {
  int64_t labels = kr_model_label_count(self->model);
  join(context, self->results.values, self->queries.count * labels, is_start);
  join(context, self->results.variances, self->queries.count, is_start);
  join(context, self->results.coefficients, self->model->rows.count * labels, is_start);
}

static bool run(kr_context *context, problems *self) {
  int64_t total = self->queries.count,
          span = kr_min(SEARCHED / self->size, kr_divide_up(total, context->ranks));
  self->blocks = kr_divide_up(self->size, BLOCK);
  self->block = kr_divide_up(self->size, self->blocks);
  int64_t stride = self->blocks * self->block;
  kr_pool pool = {};
  kr_ranking found = kr_ranking_take(context, &pool, span, self->size + self->skips_self);
  self->list = KR_TAKE(context, &pool, int64_t, span);
  self->step = queries_at_once(context, self);
  self->padded = KR_TAKE(context, &pool, int64_t, self->step *stride);
  self->scratch = kr_operator_scratch(context, &pool, self->model->op,
                                      stride * (stride + 4 + kr_model_label_count(self->model)),
                                      &self->scratch_step);
  bool ok = kr_agree(context);
  join_results(context, self, true);
  for (int64_t done = 0; ok && done < total; done += span * context->ranks) {
    kr_progress(context, "fitting neighbours", (double)done / (double)total);
    int64_t first = kr_min(total, done + span * context->rank), count = kr_min(span, total - first);
    for (int64_t i = 0; i < count; i++)
      self->list[i] = kr_row_at(self->searched, first + i);
    ok = kr_search_run(context, self->search, kr_rows_select(self->searched, self->list, count),
                       found) &&
         solve_all(context, self, first, count, found);
  }
  kr_progress(context, "fitting neighbours", 1);
  if (ok)
    join_results(context, self, false);
  kr_strip_release(&self->query_strip);
  kr_strip_release(&self->neighbor_strip);
  kr_pool_release(&pool);
  return ok;
}

bool kr_local_variances(kr_context *context, const kr_model *model, kr_rows known, kr_rows queries,
                        double *variances) {
  return run(context, &(problems){.model = model,
                                  .search = {model->op, known, nullptr},
                                  .searched = queries,
                                  .queries = queries,
                                  .size = kr_min(KR_LOCAL_NEIGHBORS, known.count),
                                  .results = {.variances = variances}});
}

static bool run_model(kr_context *context, problems self) {
  const kr_model *model = self.model;
  self.search = (kr_search){model->distances, kr_value_rows(&model->records), model->graph};
  self.size = kr_min(model->neighbors, model->records.total - self.skips_self);
  return run(context, &self);
}

bool kr_predict_locally(kr_context *context, const kr_model *model, const kr_data *data,
                        kr_local_results results) {
  kr_sharded records = {}, structures = {},
             *queries = model->structures.total ? &structures : &records;
  bool ok = kr_kind_of(model)->encode(context, model, data, &records,
                                      queries == &records ? nullptr : queries) &&
            run_model(context, (problems){.model = model,
                                          .searched = kr_value_rows(&records),
                                          .queries = kr_value_rows(queries),
                                          .results = results});
  kr_sharded_release(&records);
  kr_sharded_release(&structures);
  return ok;
}

bool kr_validate_locally(kr_context *context, const kr_model *model, const int64_t *samples,
                         int64_t count, kr_local_results results) {
  return run_model(context, (problems){.model = model,
                                       .searched = kr_rows_select(kr_value_rows(&model->records),
                                                                  samples, count),
                                       .queries = kr_rows_select(model->rows, samples, count),
                                       .skips_self = true,
                                       .results = results});
}
