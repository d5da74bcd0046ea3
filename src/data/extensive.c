#include "data/extensive.h"

#include "base/comm.h"
#include "base/random.h"
#include "data/columns.h"
#include "data/elements.h"
#include "data/findings.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/record.h"
#include "linalg/dense.h"

enum { MOST_SAMPLES = 2000, MOST_TERMS = KR_LAST_ELEMENT };
/* A value for each element is fitted to a label, as a sum and as a mean. One way must leave at most
 * this share of the other's squared error. */
constexpr double CLEARLY_BETTER = 0.25;

typedef struct {
  int terms;
  int term_of[KR_LAST_ELEMENT + 1]; /* from 1; zero for an absent element */
  const kr_data *data;              /* all on this rank */
  int64_t column;
} regression;

/* Fills the counts of the elements, or their shares, and returns the label; NaN to skip a sample.
 */
static double fill_row(const regression *self, int64_t index, bool is_mean, double *row) {
  kr_sample sample = kr_data_sample(self->data, index);
  memset(row, 0, (size_t)self->terms * sizeof *row);
  for (int64_t atom = 0; atom < sample.atom_count; atom++)
    row[self->term_of[(int)sample.numbers[atom]] - 1] +=
        is_mean ? 1 / (double)sample.atom_count : 1;
  return kr_is_free_atom(&sample) ||
                 kr_label_weight(self->data, &sample, self->column, KR_TO_FIT) == 0
             ? NAN
             : kr_sample_cell(&sample, self->column);
}

/* The squared error that the least squares leave, but no less than rounding does. NaN if the
 * samples are too few. */
static double misfit(const regression *self, bool is_mean, double *equations) {
  int64_t terms = self->terms;
  double fitted[MOST_TERMS] = {}, row[MOST_TERMS + 1], squares = NAN;
  for (int pass = 0; pass <= KR_DAMPED_PASSES; pass++) {
    int64_t count = 0;
    squares = 0;
    memset(equations, 0, (size_t)(terms * (terms + 1)) * sizeof *equations);
    for (int64_t i = 0; i < self->data->samples.total; i++) {
      double label = fill_row(self, i, is_mean, row);
      if (!isfinite(label))
        continue;
      row[terms] = label - kr_dot(terms, row, fitted);
      squares += row[terms] * row[terms] + 1e-20 * label * label;
      count++;
      for (int64_t b = 0; b <= terms; b++)
        for (int64_t a = 0; row[b] != 0 && a < terms; a++)
          equations[a + b * terms] += row[a] * row[b];
    }
    if (count < 2 * terms + 2)
      return NAN;
    kr_solve_damped(terms, equations, equations, equations + terms * terms);
    for (int64_t a = 0; a < terms; a++)
      fitted[a] += equations[terms * terms + a];
  }
  return squares;
}

static json_t *judge(kr_context *context, const kr_data *subset, const json_t *labels) {
  regression self = {.data = subset};
  for (int64_t i = 0; i < subset->samples.total; i++) {
    kr_sample sample = kr_data_sample(subset, i);
    for (int64_t atom = 0; atom < sample.atom_count; atom++)
      if (!self.term_of[(int)sample.numbers[atom]])
        self.term_of[(int)sample.numbers[atom]] = ++self.terms;
  }
  json_t *verdicts = json_object();
  double *equations =
      kr_allocate(context, (int64_t)self.terms * (self.terms + 1), sizeof *equations);
  for (int64_t j = 0; equations && j < kr_name_count(labels); j++) {
    self.column = kr_column_find(subset, kr_name_at(labels, j));
    double as_sum = misfit(&self, false, equations), as_mean = misfit(&self, true, equations);
    if (as_sum < CLEARLY_BETTER * as_mean || as_mean < CLEARLY_BETTER * as_sum)
      json_object_set_new(verdicts, kr_name_at(labels, j), json_boolean(as_sum < as_mean));
  }
  kr_free(equations);
  return verdicts;
}

bool kr_find_extensive(kr_context *context, const json_t *labels, kr_data *data) {
  kr_findings *found = &data->schema.findings;
  int64_t fewest = INT64_MAX, most = 0;
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    fewest = kr_is_free_atom(&sample) ? fewest : kr_min(fewest, sample.atom_count);
    most = kr_max(most, sample.atom_count);
  }
  fewest = -kr_largest(context, -fewest);
  found->sizes_vary = fewest < kr_largest(context, most);
  if (!found->sizes_vary || !labels)
    return true;
  int64_t count = kr_min(MOST_SAMPLES, data->samples.total), chosen[MOST_SAMPLES];
  kr_data *subset = nullptr;
  kr_stratified_sample(0, data->samples.total, count, chosen);
  if (kr_data_replicate(context, data, chosen, count, &subset) && context->rank == 0)
    found->extensive = judge(context, subset, labels);
  kr_data_destroy(&subset);
  return kr_broadcast_json(context, &found->extensive, 0);
}

static bool has_intensive_name(const char *label) {
  static const char *const words[] = {"gap", "homo", "lumo", "fermi", "peratom", "excitation"};
  kr_parsed_name parsed = kr_parse_name(label);
  if (parsed.quantity == KR_ENERGY && strcmp(parsed.method, "gap") == 0)
    return false; /* of the potential GAP */
  for (int i = 0; i < KR_COUNT(words); i++)
    if (strstr(parsed.method, words[i]))
      return true;
  return strcasestr(label, "/atom");
}

kr_scaling kr_label_scaling(const kr_data *data, const char *label, const kr_options *options) {
  const json_t *verdict = json_object_get(data->schema.findings.extensive, label);
  int64_t forces = kr_forces_find(data);
  bool is_energy = kr_is_energy_name(label) && !has_intensive_name(label);
  if ((options->fit && strcasestr(options->fit, "force")) ||
      (is_energy && forces >= 0 && !kr_belongs_elsewhere(data, label, forces)))
    return KR_SURELY_SUM;
  if (verdict)
    return json_is_true(verdict) ? KR_SURELY_SUM : KR_SURELY_MEAN;
  return has_intensive_name(label) ? KR_LIKELY_MEAN
         : is_energy               ? KR_LIKELY_SUM
                                   : KR_UNKNOWN_SCALING;
}

bool kr_is_sum(const kr_data *data, const json_t *labels, int64_t label,
               const kr_options *options) {
  kr_scaling scaling = kr_label_scaling(data, kr_name_at(labels, label), options);
  for (int64_t j = 0; scaling == KR_UNKNOWN_SCALING && j < kr_name_count(labels); j++)
    scaling = kr_label_scaling(data, kr_name_at(labels, j), options);
  return scaling == KR_UNKNOWN_SCALING ? options->energy_unit != nullptr
                                       : scaling > KR_UNKNOWN_SCALING;
}

bool kr_mixes_sums_and_means(const kr_data *data, const json_t *labels, const kr_options *options) {
  for (int64_t j = 1; j < kr_name_count(labels); j++)
    if (kr_is_sum(data, labels, j, options) != kr_is_sum(data, labels, 0, options))
      return true;
  return false;
}
