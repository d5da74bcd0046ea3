/* Finding values that cannot be measurements, from how they stand to all the others. */
#include "base/comm.h"
#include "base/sort.h"
#include "data/columns.h"
#include "data/findings.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/record.h"

enum { FEWEST_SAMPLES = 10 };
/* How many times farther out than all the rest outliers are: one alone, several, and by their size
 * where the samples have no common centre. Real data have tails, isomers and rare events, so a
 * doubtful value stays. */
enum { LONE_GAP = 100, GROUP_GAP = 1000, SIZE_GAP = 10000 };

/* A number for each sample, on every rank; NaN for those that do not count. */
typedef struct {
  int64_t total, count; /* of all samples, and of those in `order` */
  double *values, *deviations;
  int64_t *order; /* by ascending value */
} ranking;

static void rank_values(const kr_context *context, const kr_data *data, ranking *self) {
  for (int64_t i = 0; i < self->total; i++)
    if (i < data->samples.first || i >= data->samples.first + data->samples.local.count)
      self->values[i] = 0;
  kr_sum(context, self->values, self->total);
  self->count = 0;
  for (int64_t i = 0; i < self->total; i++)
    if (isfinite(self->values[i]))
      self->order[self->count++] = i;
  kr_sort_by_key(self->order, self->count, self->values);
}

static double ranked(const ranking *self, int64_t rank) {
  return self->values[self->order[rank]];
}

static void remember(json_t **findings, const char *name, json_t *value) {
  *findings = *findings ? *findings : json_object();
  json_object_set_new(*findings, name, value);
}

/* A few values beyond a wide gap are outliers, unless the rest have a long tail themselves. */
static void find_range(const ranking *self, bool has_centre, const char *name, kr_findings *found) {
  int64_t count = self->count;
  if (count < FEWEST_SAMPLES)
    return;
  double centre = has_centre ? ranked(self, count / 2) : 0, *deviations = self->deviations;
  for (int64_t low = 0, high = count - 1, i = 0; i < count; i++) /* in descending order */
    deviations[i] = fabs(
        ranked(self, centre - ranked(self, low) > ranked(self, high) - centre ? low++ : high--) -
        centre);
  for (int64_t outliers = kr_max(3, count / 20); outliers > 0; outliers--) {
    double rest = deviations[outliers], gap = !has_centre     ? SIZE_GAP
                                              : outliers == 1 ? LONE_GAP
                                                              : GROUP_GAP;
    if (deviations[outliers - 1] > gap * rest && rest < LONE_GAP * deviations[count / 2]) {
      remember(&found->ranges, name, json_pack("[ff]", centre - 2 * rest, centre + 2 * rest));
      return;
    }
  }
}

static bool is_all_nines(double value) {
  double power = log10(fabs(value) + 1);
  return power >= 2 && value == floor(value) && fabs(power - round(power)) < 1e-12;
}

/* Whether `value` stands apart at one end of the ranking, where the others are seldom whole. */
static bool stands_apart(const ranking *self, double value) {
  int64_t first = 0, end = self->count;
  while (first < end && ranked(self, first) == value)
    first++;
  while (first < end && ranked(self, end - 1) == value)
    end--;
  int64_t others = end - first, whole = 0;
  if (others == self->count || others < FEWEST_SAMPLES)
    return false;
  for (int64_t i = first; i < end; i++)
    whole += ranked(self, i) == floor(ranked(self, i));
  double gap = first ? ranked(self, first) - value : value - ranked(self, end - 1);
  return 2 * whole < others &&
         gap > 3 * (ranked(self, first + 3 * others / 4) - ranked(self, first + others / 4));
}

static void rank_label(const kr_context *context, const kr_data *data, int64_t column,
                       bool per_atom, ranking *self) {
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    bool counts =
        !kr_is_free_atom(&sample) && kr_label_weight(data, &sample, column, KR_TO_FIT) > 0;
    self->values[data->samples.first + i] = !counts
                                                ? NAN
                                                : kr_number_cell(kr_sample_cell(&sample, column)) /
                                                      (double)(per_atom ? sample.atom_count : 1);
  }
  rank_values(context, data, self);
}

/* One structure without forces may be the true zero of the scale. */
static bool has_false_zeros(const kr_context *context, const kr_data *data, int64_t column) {
  int64_t evidence = 0, length;
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (kr_sample_cell(&sample, column) != 0 || kr_is_free_atom(&sample))
      continue;
    const double *forces = kr_sample_values(&sample, kr_forces_find(data), &length);
    double largest = 0;
    for (int64_t k = 0; k < length; k++)
      largest = fmax(largest, fabs(forces[k]));
    evidence += 1 + (largest > 0.1);
  }
  return kr_total(context, evidence) > 1;
}

static void examine_label(const kr_context *context, kr_data *data, const char *name,
                          bool one_formula, ranking *self) {
  kr_findings *found = &data->schema.findings;
  int64_t column = kr_column_find(data, name);
  if (data->schema.has_structures && kr_is_energy_name(name) &&
      has_false_zeros(context, data, column)) {
    rank_label(context, data, column, true, self);
    if (stands_apart(self, 0))
      remember(&found->placeholders, name, json_real(0));
  }
  rank_label(context, data, column, false, self);
  for (int end = 0; end < 2 && self->count; end++) {
    double value = ranked(self, end * (self->count - 1));
    if (is_all_nines(value) && stands_apart(self, value)) {
      remember(&found->placeholders, name, json_real(value));
      rank_label(context, data, column, false, self);
    }
  }
  find_range(self, one_formula, name, found);
}

static void examine_array(const kr_context *context, kr_data *data, int64_t array, ranking *self) {
  for (int64_t i = 0, length; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    const double *values = kr_sample_values(&sample, array, &length);
    double largest = 0;
    for (int64_t k = 0; k < length; k++)
      largest = fmax(largest, fabs(values[k]));
    self->values[data->samples.first + i] = largest > 0 ? largest : NAN;
  }
  rank_values(context, data, self);
  find_range(self, false, kr_name_at(data->schema.arrays, array), &data->schema.findings);
}

/* True also for samples that are no structures. */
static bool have_one_formula(const kr_context *context, const kr_data *data) {
  double extremes[] = {-INFINITY, -INFINITY};
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (kr_is_free_atom(&sample))
      continue;
    extremes[0] = fmax(extremes[0], kr_formula_key(&sample));
    extremes[1] = fmax(extremes[1], -kr_formula_key(&sample));
  }
  kr_maximize(context, extremes, 2);
  return extremes[0] == -extremes[1];
}

/* Only one that is lower than all the others can be a minimum, with its forces truly zero. */
static void find_lowest(const kr_context *context, kr_data *data, const ranking *self) {
  int64_t local = self->count > 1 && ranked(self, 0) < ranked(self, 1)
                      ? self->order[0] - data->samples.first
                      : -1;
  data->schema.findings.lowest = kr_largest(context, local >= 0 && local < data->samples.local.count
                                                         ? kr_data_sample(data, local).place
                                                         : -1);
}

bool kr_find_outliers(kr_context *context, const json_t *labels, kr_data *data) {
  kr_pool pool = {};
  int64_t total = data->samples.total;
  ranking self = {.total = total,
                  .values = KR_TAKE(context, &pool, double, total),
                  .deviations = KR_TAKE(context, &pool, double, total),
                  .order = KR_TAKE(context, &pool, int64_t, total)};
  bool ok = kr_agree(context), one_formula = have_one_formula(context, data);
  for (int64_t j = 0; ok && j < kr_name_count(labels); j++) {
    examine_label(context, data, kr_name_at(labels, j), one_formula, &self);
    if (j == 0)
      find_lowest(context, data, &self);
  }
  int64_t arrays[] = {kr_forces_find(data), data->schema.findings.stress,
                      data->schema.findings.virial};
  for (int i = 0; ok && i < KR_COUNT(arrays); i++)
    if (arrays[i] >= 0)
      examine_array(context, data, arrays[i], &self);
  kr_pool_release(&pool);
  return kr_agree(context);
}
