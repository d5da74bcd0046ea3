#include "interface/baseline.h"

#include "base/comm.h"
#include "base/memory.h"
#include "data/columns.h"
#include "data/names.h"
#include "linalg/dense.h"

#include <string.h>
#include <strings.h>

static double weighted_mean(const kr_context *context, int64_t count, const double *values,
                            const double *weights) {
  double sums[2] = {};
  for (int64_t i = 0; i < count; i++) {
    sums[0] += weights[i] * values[i];
    sums[1] += weights[i];
  }
  kr_sum(context, sums, 2);
  return sums[0] / sums[1];
}

/* The normal equations for what `fitted` leaves: their matrix, then their right side. */
static void accumulate(const kr_context *context, const kr_data *data,
                       const kr_composition *composition, const double *values,
                       const double *weights, const double *fitted, const double *pinned,
                       double *equations) {
  int64_t size = composition->element_count, counts[KR_LAST_ELEMENT + 1];
  memset(equations, 0, (size_t)(size * (size + 1)) * sizeof *equations);
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_count_elements(&sample, counts);
    double line[KR_LAST_ELEMENT + 1];
    for (int64_t a = 0; a < size; a++)
      line[a] = (double)counts[composition->elements[a]];
    line[size] = values[i] - kr_dot(size, line, fitted);
    for (int64_t a = 0; a < size; a++)
      line[a] = pinned[a] > 0 ? 0 : line[a];
    for (int64_t b = 0; b <= size; b++)
      for (int64_t a = 0; a < size; a++)
        equations[a + b * size] += weights[i] * line[a] * line[b];
  }
  kr_sum(context, equations, size * (size + 1));
}

/* The mean value of each element's isolated atoms, and their weight. */
static void pin_isolated(const kr_context *context, const kr_data *data,
                         const kr_composition *composition, const kr_representation *atoms,
                         const double *values, const double *weights, double *fitted,
                         double *pinned) {
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    for (int a = 0; sample.atom_count == 1 && a < composition->element_count; a++)
      if (sample.numbers[0] == composition->elements[a] && kr_is_isolated_atom(atoms, &sample)) {
        fitted[a] += weights[i] * values[i];
        pinned[a] += weights[i];
      }
  }
  kr_sum(context, fitted, composition->element_count);
  kr_sum(context, pinned, composition->element_count);
  for (int a = 0; a < composition->element_count; a++)
    fitted[a] = pinned[a] > 0 ? fitted[a] / pinned[a] : 0;
}

static json_t *fit_elements(kr_context *context, const kr_data *data,
                            const kr_representation *atoms, const double *values,
                            const double *weights) {
  kr_composition composition = data->composition;
  int64_t size = composition.element_count;
  double fitted[KR_LAST_ELEMENT] = {}, pinned[KR_LAST_ELEMENT] = {};
  double *equations = kr_allocate(context, size * (size + 1), sizeof *equations);
  json_t *elements = kr_agree(context) ? json_object() : nullptr, *isolated = json_array();
  if (atoms)
    pin_isolated(context, data, &composition, atoms, values, weights, fitted, pinned);
  for (int pass = 0; elements && pass < KR_DAMPED_PASSES; pass++) {
    accumulate(context, data, &composition, values, weights, fitted, pinned, equations);
    double *step = equations + size * size;
    kr_solve_damped(size, equations, equations, step);
    for (int64_t a = 0; a < size; a++)
      fitted[a] += step[a];
    kr_broadcast(context, fitted, sizeof fitted, 0);
  }
  for (int64_t a = 0; elements && a < size; a++) {
    const char *symbol = kr_element_symbol(composition.elements[a]);
    json_object_set_new(elements, symbol, json_real(fitted[a]));
    if (pinned[a] > 0)
      json_array_append_new(isolated, json_string(symbol));
  }
  kr_free(equations);
  return json_pack("{ss so so}", "kind", "elements", "elements", elements, "isolated", isolated);
}

void kr_baseline_join(const kr_context *context, json_t *baseline, const json_t *other) {
  const char *symbol;
  json_t *value, *elements = json_object_get(other, "elements");
  if (!elements) {
    double constant = json_number_value(json_object_get(baseline, "constant")) +
                      json_number_value(json_object_get(other, "constant"));
    kr_broadcast(context, &constant, sizeof constant, 0);
    json_object_set_new(baseline, "constant", json_real(constant));
    return;
  }
  json_object_foreach(elements, symbol, value) {
    json_real_set(value, json_number_value(value) +
                             json_number_value(
                                 json_object_get(json_object_get(baseline, "elements"), symbol)));
  }
  json_object_set(baseline, "elements", elements);
}

bool kr_baseline_is_key(const char *kind) {
  return !kr_is_one_of(kind, (const char *const[]){"none", "mean", "elements", nullptr});
}

double kr_baseline_of(const json_t *baseline, int64_t atoms, const double *numbers) {
  const json_t *elements = json_object_get(baseline, "elements");
  double sum = json_number_value(json_object_get(baseline, "constant"));
  for (int64_t i = 0; i < atoms; i++)
    sum += json_number_value(json_object_get(elements, kr_element_symbol((int)numbers[i])));
  return sum;
}

json_t *kr_baseline_fit(kr_context *context, const kr_data *data, const char *kind,
                        const kr_representation *atoms, const double *values,
                        const double *weights) {
  json_t *baseline = nullptr;
  if (strcasecmp(kind, "none") == 0)
    baseline = json_pack("{ss}", "kind", "none");
  else if (strcasecmp(kind, "mean") == 0)
    baseline = json_pack("{ss sf}", "kind", "mean", "constant",
                         weighted_mean(context, data->samples.local.count, values, weights));
  else if (kr_baseline_is_key(kind) && kr_column_find(data, kind) >= 0)
    baseline = json_pack("{ss ss}", "kind", kind, "key", kind);
  else if (kr_baseline_is_key(kind))
    kr_fail(context, KR_ERROR_INPUT,
            "the baseline '%s' is not none, mean or elements, nor a key or column of %s", kind,
            data->schema.source);
  else if (data->schema.has_structures)
    baseline = fit_elements(context, data, atoms, values, weights);
  else
    kr_fail(context, KR_ERROR_INPUT, "%s holds no structures, which --baseline elements needs",
            data->schema.source);
  if (!baseline)
    kr_fail(context, KR_ERROR_INPUT, "the labels of %s are too large to add up; rescale them",
            data->schema.source);
  return baseline;
}

static void add_elements(kr_context *context, const json_t *elements, const kr_data *data,
                         double sign, double *values) {
  const json_t *by_number[KR_LAST_ELEMENT + 1] = {};
  for (int number = 1; number <= KR_LAST_ELEMENT; number++)
    by_number[number] = json_object_get(elements, kr_element_symbol(number));
  if (!data->schema.has_structures)
    kr_fail(context, KR_ERROR_INPUT, "%s holds no structures, which the model's baseline needs",
            data->schema.source);
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double sum = 0;
    for (int64_t atom = 0; atom < sample.atom_count; atom++) {
      int number = (int)sample.numbers[atom];
      if (!by_number[number])
        kr_fail_new_element(context, data, &sample, number);
      sum += json_number_value(by_number[number]);
    }
    values[i] += sign * sum;
  }
}

bool kr_baseline_add(kr_context *context, const json_t *baseline, const kr_data *data, double sign,
                     double unit, double *values) {
  int64_t count = data->samples.local.count;
  json_t *key = json_object_get(baseline, "key"), *elements = json_object_get(baseline, "elements");
  double constant = json_number_value(json_object_get(baseline, "constant"));
  double *column = kr_allocate(context, count, sizeof *column);
  json_t *names = json_is_string(key) ? json_pack("[O]", key) : nullptr;
  if (kr_agree(context) && (!names || kr_columns_read(context, data, names, false, column, 1))) {
    for (int64_t i = 0; i < count; i++)
      values[i] += sign * (constant + unit * column[i]);
    if (elements)
      add_elements(context, elements, data, sign, values);
  }
  json_decref(names);
  kr_free(column);
  return kr_agree(context);
}
