#include "study/definite.h"

#include "base/comm.h"
#include "base/random.h"
#include "kernel/product.h"
#include "linalg/dense.h"
#include "study/inverse.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_STEPS = 120 };

static void fill_random(int64_t count, double *vector) {
  for (int64_t i = 0; i < count; i++)
    vector[i] = kr_uniform(0, (uint64_t)i) - 0.5;
}

/* By whether u . K v equals v . K u for two random vectors, to the rounding of fp32. */
bool kr_check_symmetry(kr_context *context, const kr_model *model, const char *source,
                       bool is_cut) {
  int64_t rows = model->rows.count, columns = model->encoder.representation.width;
  if (kr_has_distances(model))
    return true;
  if (rows != columns && !is_cut)
    return kr_fail(context, KR_ERROR_INPUT,
                   "the matrix in %s is %ld x %ld; a kernel matrix to train on is square", source,
                   (long)rows, (long)columns);
  double *probes = kr_allocate(context, 4 * rows, sizeof *probes);
  if (kr_agree(context)) {
    double *products = probes + 2 * rows;
    fill_random(2 * rows, probes);
    if (kr_product(context, model->op, model->rows, model->rows, probes, 2, products, nullptr) &&
        fabs(kr_dot(rows, probes, products + rows) - kr_dot(rows, probes + rows, products)) >
            1e-6 * sqrt(kr_dot(2 * rows, products, products)))
      kr_fail(context, KR_ERROR_INPUT,
              "the matrix in %s is not symmetric; a kernel matrix has its rows and its columns in "
              "the same order",
              source);
  }
  kr_free(probes);
  return context->status == KR_OK;
}

/* The largest eigenvalue, and the largest in size, of K or, unless it is NULL, of that inverse: by
 * Lanczos's method, whose extreme values need no reorthogonalisation. */
static bool find_extreme(kr_context *context, const kr_model *model, const kr_inverse *inverse,
                         double *largest, double *extreme) {
  int64_t rows = model->rows.count;
  kr_pool pool = {};
  double *vector = KR_TAKE(context, &pool, double, rows),
         *last = KR_TAKE(context, &pool, double, rows);
  double *next = KR_TAKE(context, &pool, double, rows),
         *matrix = KR_TAKE(context, &pool, double, (int64_t)MOST_STEPS *MOST_STEPS);
  double diagonal[MOST_STEPS], beside[MOST_STEPS], values[MOST_STEPS], work[3 * MOST_STEPS];
  bool ok = kr_agree(context);
  if (ok)
    fill_random(rows, next);
  *largest = *extreme = 0;
  for (int64_t step = 0, calm = 0; ok && step < kr_min(MOST_STEPS, rows) && calm < 3; step++) {
    beside[step] = sqrt(kr_dot(rows, next, next));
    if (!(beside[step] > 1e-14 * *extreme))
      break;
    for (int64_t i = 0; i < rows; i++) {
      last[i] = vector[i];
      next[i] = vector[i] = next[i] / beside[step];
    }
    ok = inverse ? kr_inverse_apply(context, inverse, next, 1)
                 : kr_symmetric_product(context, model->op, model->rows, vector, 1, next);
    diagonal[step] = kr_dot(rows, vector, next);
    for (int64_t i = 0; i < rows; i++)
      next[i] -= diagonal[step] * vector[i] + beside[step] * last[i];
    memset(matrix, 0, sizeof(double) * MOST_STEPS * MOST_STEPS);
    for (int64_t i = 0; i <= step; i++) {
      matrix[i * (MOST_STEPS + 1)] = diagonal[i];
      if (i)
        matrix[i + (i - 1) * MOST_STEPS] = beside[i];
    }
    kr_eigenvalues(step + 1, matrix, MOST_STEPS, values, work);
    kr_broadcast(context, values, sizeof values, 0);
    double estimate = fmax(values[step], -values[0]);
    calm = estimate - *extreme + fabs(values[step] - *largest) < 1e-7 * estimate ? calm + 1 : 0;
    *largest = values[step];
    *extreme = estimate;
  }
  kr_pool_release(&pool);
  return ok;
}

/* From the inverse, at the least shift in steps of 30 that lets the matrix factor. */
static bool find_lowest(kr_context *context, const kr_model *model, const kr_job *job, double shift,
                        double *lowest) {
  double *ridge = kr_allocate(context, model->rows.count, sizeof *ridge), extreme = 0;
  kr_system system = {.op = model->op, .rows = model->rows, .ridge = ridge};
  kr_inverse inverse = {};
  for (; kr_agree(context) && ridge; shift *= 30) {
    for (int64_t i = 0; i < model->rows.count; i++)
      ridge[i] = shift;
    if (kr_inverse_factor(context, &system, nullptr, job, &inverse) ||
        context->status != KR_ERROR_NUMERIC || shift > 1e300)
      break;
    kr_recover(context);
    kr_inverse_release(&inverse);
  }
  bool ok = inverse.matrix && find_extreme(context, model, &inverse, &(double){0}, &extreme);
  *lowest = 1 / extreme - shift;
  kr_inverse_release(&inverse);
  kr_free(ridge);
  return ok;
}

bool kr_report_spectrum(kr_context *context, const kr_model *model, const kr_spec *spec) {
  kr_job job;
  double largest, size, lowest;
  if (!kr_job_start(context, &spec->solving, model->records.total, model->rows.count, 1,
                    model->op->cost, &job))
    return false;
  job.asked.solver = KR_CHOLESKY;
  if (!kr_choose_strategy(&job, 0).fits)
    return kr_refuse(context, &job, 0);
  if (!find_extreme(context, model, nullptr, &largest, &size))
    return false;
  double rounding = fmax(16 * DBL_EPSILON * size, 1e-300);
  if (!find_lowest(context, model, &job, rounding, &lowest))
    return false;
  kr_report_all(context,
                json_pack("{sf sf sf so? sb ss}", "largest_eigenvalue", largest,
                          "smallest_eigenvalue", lowest, "rounding", rounding, "condition_number",
                          lowest > rounding ? json_real(largest / lowest) : nullptr,
                          "positive_definite", lowest > rounding, "verdict",
                          lowest > rounding     ? "positive definite"
                          : lowest >= -rounding ? "semidefinite to rounding"
                                                : "indefinite"));
  return true;
}
