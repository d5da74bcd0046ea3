#include "study/downdate.h"

#include "base/comm.h"
#include "data/names.h"
#include "linalg/dense.h"

#include <string.h>

static bool has_part(const kr_model *model, int64_t label, const char *part) {
  return json_object_get(json_array_get(model->baselines, (size_t)label), part) != nullptr;
}

/* An isolated atom fixes its element's value, whichever samples leave. */
static bool is_pinned(const kr_model *model, int number) {
  const json_t *isolated = json_object_get(json_array_get(model->baselines, 0), "isolated");
  bool found = false;
  for (int64_t i = 0; i < kr_name_count(isolated); i++)
    found |= strcmp(kr_name_at(isolated, i), kr_element_symbol(number)) == 0;
  return found;
}

static void fill_design(kr_context *context, const kr_model *model, const kr_targets *targets,
                        const kr_data *data, kr_downdate *self) {
  const int *elements = model->encoder.representation.composition.elements;
  int64_t rows = model->rows.count, counts[KR_LAST_ELEMENT + 1];
  for (int64_t i = 0; i < model->records.total; i++) {
    int64_t local = model->ids[i] - data->samples.first, row = kr_first_row(model->rows, i);
    if (local < 0 || local >= data->samples.local.count || targets->components[row] != 0)
      continue;
    kr_sample sample = kr_data_sample(data, local);
    if (self->terms > 1)
      kr_count_elements(&sample, counts);
    for (int64_t term = 0; term < self->terms; term++)
      self->design[row + term * rows] = !term ? 1
                                        : is_pinned(model, elements[term - 1])
                                            ? 0
                                            : (double)counts[elements[term - 1]];
  }
  kr_sum(context, self->design, rows * self->terms);
}

/* The least squares of one label on some of the terms. */
typedef struct {
  int64_t rows, size;
  const double *design, *values, *weights;
} regression;

/* Adds `sign` times some rows to the normal equations: their matrix, then their right side. */
static void add_rows(regression fit, const int64_t *list, int64_t count, double sign,
                     double *equations) {
  for (int64_t i = 0; i < count; i++)
    for (int64_t b = 0, row = list[i]; b <= fit.size; b++) {
      double weighted = sign * fit.weights[row] *
                        (b < fit.size ? fit.design[row + b * fit.rows] : fit.values[row]);
      for (int64_t a = 0; a < fit.size; a++)
        equations[a + b * fit.size] += weighted * fit.design[row + a * fit.rows];
    }
}

/* `work` has room for three sets of equations. */
static void shift_folds(const kr_context *context, regression fit, const kr_fold_order *by_fold,
                        double *work, double *shifts, int64_t stride) {
  int64_t size = fit.size, area = size * size;
  size_t bytes = (size_t)(area + size) * sizeof *work;
  double *whole = memset(work, 0, bytes), *rest = whole + area + size, *step = rest + area + size;
  add_rows(fit, by_fold->rows, fit.rows, 1, whole);
  for (int64_t f = context->rank; f < by_fold->count; f += context->ranks) {
    const int64_t *starts = by_fold->row_starts + f;
    double *shift = shifts + f * stride;
    add_rows(fit, by_fold->rows + starts[0], starts[1] - starts[0], -1, memcpy(rest, whole, bytes));
    for (int pass = 0; pass < KR_DAMPED_PASSES; pass++) {
      memcpy(step, rest, bytes);
      for (int64_t a = 0; a < size; a++)
        step[area + a] -= kr_dot(size, rest + a * size, shift);
      kr_solve_damped(size, step, whole, step + area);
      for (int64_t a = 0; a < size; a++)
        shift[a] += step[area + a];
    }
  }
}

bool kr_downdate_baselines(kr_context *context, kr_pool *pool, const kr_model *model,
                           const kr_targets *targets, const kr_data *data,
                           const kr_fold_order *by_fold, kr_downdate *downdate) {
  int64_t rows = model->rows.count, labels = kr_model_label_count(model), terms = 1;
  for (int64_t label = 0; label < labels; label++)
    if (has_part(model, label, "elements"))
      terms = 1 + model->encoder.representation.composition.element_count;
  *downdate = (kr_downdate){terms, KR_TAKE(context, pool, double, rows *terms),
                            KR_TAKE(context, pool, double, by_fold->count * labels * terms)};
  double *work = kr_allocate(context, 3 * terms * (terms + 1), sizeof *work);
  bool ok = kr_agree(context);
  if (ok)
    fill_design(context, model, targets, data, downdate);
  for (int64_t label = 0; ok && label < labels; label++) {
    bool elements = has_part(model, label, "elements");
    regression fit = {rows, elements ? terms - 1 : 1, downdate->design + elements * rows,
                      targets->values + label * rows, targets->weights};
    if (elements || has_part(model, label, "constant"))
      shift_folds(context, fit, by_fold, work, downdate->shifts + label * terms + elements,
                  labels * terms);
  }
  if (ok)
    kr_sum(context, downdate->shifts, by_fold->count * labels * terms);
  kr_free(work);
  return ok;
}
