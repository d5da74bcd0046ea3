#include "train/tune.h"

#include "base/random.h"

#include <math.h>
#include <string.h>

/* Rounding noise, which grows with the coefficients, roughens a surface: it counts this many times.
 */
constexpr double NOISE_PENALTY = 1000;

/* Powers of sigma, for each doubling of the samples, and of lambda: see `carry`. */
constexpr double SIGMA_TILT = 0.012;
constexpr double LAMBDA_TILT = -0.04;

enum { FEWEST_SAMPLES = 5, FEWEST_JUDGED = 20, SAMPLES_FOR_DISTANCE = 64 };
/* Rows in the first round, which every candidate enters, and in the last. */
enum { FIRST_ROUND = 500, SURE_ROUND = 1500, LAST_ROUND = 13500, GROWTH = 3, LAST_ROUND_SHARE = 8 };
enum { DEAR_ROUND_SHARE = 14 };

typedef struct {
  const kr_data *data;
  const kr_options *options;
  const json_t *labels;
  kr_checkpoint *checkpoint;
  kr_job job;
  int64_t *order;  /* random, with copies of a sample together */
  int64_t *copies; /* at each place of the order: the first place of that sample's copies */
  int64_t *fold_of;
  int count;
  kr_family families[KR_MOST_FAMILIES];
  double most_rows; /* in the last round */
  bool is_dear;     /* filling the matrix costs more than factoring a subset's */

  bool is_periodic;
  const char *favored; /* a representation, or NULL */
  int64_t last_fitted; /* in the round before */
  double last_score;
  kr_pool pool;
} tuner;

/* The first sample stays first, since it sets the order of the atoms. */
static bool shuffle(kr_context *context, tuner *self, const kr_model *model) {
  int64_t samples = self->data->samples.total;
  double *keys = KR_TAKE(context, &self->pool, double, samples);
  self->order = KR_TAKE(context, &self->pool, int64_t, samples);
  self->copies = KR_TAKE(context, &self->pool, int64_t, samples);
  int64_t *first_copy = self->fold_of = KR_TAKE(context, &self->pool, int64_t, samples);
  if (!kr_agree(context) || !kr_find_copies(context, model, first_copy))
    return false;
  for (int64_t i = 0; i < samples; i++)
    keys[i] =
        first_copy[i] ? kr_uniform((uint64_t)self->options->seed, (uint64_t)first_copy[i]) : 0;
  kr_order_by_key(self->order, samples, keys);
  for (int64_t i = 1; i < samples; i++)
    self->copies[i] =
        first_copy[self->order[i]] == first_copy[self->order[i - 1]] ? self->copies[i - 1] : i;
  return true;
}

static bool find_distance(kr_context *context, const tuner *self, kr_settings settings,
                          double *distance) {
  kr_data *subset = nullptr;
  kr_model *model = nullptr;
  settings.kernel.sigma = 1;
  int64_t count = kr_min(self->data->samples.total, 4L * SAMPLES_FOR_DISTANCE);
  context->quiet++;
  bool ok =
      kr_data_select(context, self->data, self->order, count, &subset) &&
      kr_model_prepare(context, subset, self->options, self->labels, settings, &model, nullptr) &&
      kr_typical_distance(context, model, distance);
  context->quiet--;
  kr_model_destroy(&model);
  kr_data_destroy(&subset);
  return ok;
}

/* `unit` is the mean weight. Far beyond the typical distance, a kernel is a polynomial in ever
 * fewer digits. */
static bool add_family(kr_context *context, tuner *self, kr_settings settings, double unit) {
  kr_family *family = &self->families[self->count++];
  double sigma = settings.kernel.sigma, lambda = settings.lambda, typical = sigma;
  if (sigma == 0 && !find_distance(context, self, settings, &typical))
    return false;
  *family = (kr_family){
      settings,
      sigma == 0 ? kr_range_about(2 * typical, 4, 3, typical / 1024, typical * 1024)
                 : kr_range_about(sigma, 1, 1, sigma, sigma),
      lambda == 0 ? kr_range_about(1e-4 * unit, 100, 6, KR_LEAST_LAMBDA * unit, 100 * unit)
                  : kr_range_about(lambda, 1, 1, lambda, lambda),
      INFINITY};
  family->settings.kernel.sigma = typical;
  family->settings.lambda = family->lambdas.values[family->lambdas.count - 1];
  return true;
}

/* Our own sets of fchl19 gain with the samples, so a published one must win clearly on a subset. */
static double standing(const tuner *self, int index) {
  const kr_family *family = &self->families[index];
  return family->score *
         (self->favored && strcmp(family->settings.representation, self->favored) != 0 ? 1.3 : 1);
}

/* Best first, and of equals the earlier; then only those that may still win. */
static void keep_best(tuner *self, int most, double margin) {
  for (int i = 1; i < self->count; i++)
    for (int j = i; j && standing(self, j) < standing(self, j - 1); j--) {
      kr_family better = self->families[j];
      self->families[j] = self->families[j - 1];
      self->families[j - 1] = better;
    }
  self->count = (int)kr_min(self->count, most);
  while (self->count > 1 && !(standing(self, self->count - 1) < margin * standing(self, 0)))
    self->count--;
}

/* Spare samples judge a fit at the cost of one factorisation. Without them each sample leaves in
 * turn, which costs two but serves many lambdas. Returns the number of samples to take. */
static int64_t choose_folds(kr_context *context, const tuner *self, int64_t fitted, bool first,
                            kr_folds *folds) {
  int64_t samples = self->data->samples.total;
  bool spares = !first && samples >= fitted + fitted / 2;
  /* Judging may cost as much as fitting. */
  kr_job part = kr_job_scaled(&self->job, (double)fitted / (double)samples);
  double judged = (double)fitted *
                  fmin(fmax(((double)part.rows / 3 + part.cost.fill / 2) / part.cost.multiply, 1),
                       self->is_dear ? 3 : 8);
  int64_t count =
      spares ? kr_min(samples, fitted + kr_max((int64_t)judged, FEWEST_JUDGED)) : fitted;
  *folds = (kr_folds){0, self->fold_of};
  for (int64_t i = 0; i < count; i++)
    folds->fold_of[i] = !spares ? self->copies[i] : self->copies[i] < fitted ? KR_NEVER_LEAVES : 0;
  kr_renumber_folds(context, count, folds);
  return folds->count >= 2 - spares ? count : 0;
}

/* From the last subset to the whole, where the subset leaves it open. A wide Laplacian kernel is
 * additive, and more samples repay a narrower one. A small lambda does no harm until close samples
 * disagree, so take the largest that costs little; but its bias must fall as the error will. */
static bool carry(kr_context *context, tuner *self, kr_scanner *scanner, int64_t fitted) {
  kr_family *best = &self->families[0];
  double growth = (double)self->job.samples / (double)fitted;
  double pace =
      log(self->last_score / best->score) / log((double)fitted / (double)self->last_fitted);
  if (growth < 1.5 || !isfinite(pace))
    return true;
  if (best->settings.kernel.function->metric == KR_MANHATTAN) {
    scanner->sigma_tilt = SIGMA_TILT * log2(growth);
    if (!kr_search_downhill(context, scanner, best, 1, 1.5, 5))
      return false;
  }
  /* What lies past the cutoff is noise that more cells do not lessen. */
  if (best->lambdas.count < 2 || self->is_periodic)
    return true;
  pace = round(10 * fmin(fmax(pace, 0), 1)) / 10; /* so that rounding does not show */
  /* A subset of forces or of sums over atoms is so far from exhausting its kernel that even a far
   * too large lambda costs it little. */
  bool is_roomy = self->job.rows > self->job.samples || self->is_dear;
  scanner->lambda_tilt = is_roomy ? -LAMBDA_TILT / 10 : LAMBDA_TILT * pace;
  bool ok = kr_search_downhill(context, scanner, best, 1, 1, 5) &&
            kr_search_downhill(context, scanner, best, 1, 1, sqrt(5));

  best->settings.lambda =
      fmax(best->settings.lambda / pow(growth, is_roomy ? 4 * pace : pace), best->lambdas.least);
  return ok;
}

static bool run_round(kr_context *context, tuner *self, int64_t fitted, bool first, bool last) {
  kr_scanner scanner = {.options = self->options,
                        .labels = self->labels,
                        .noise_penalty = NOISE_PENALTY,
                        .checkpoint = self->checkpoint};
  int64_t count = choose_folds(context, self, fitted, first, &scanner.folds);
  if (!kr_agree(context) || !count)
    return context->status == KR_OK;
  context->quiet++;
  bool ok = kr_scanner_start(context, self->data, self->order, count, &self->job, 3L * self->count,
                             &scanner) &&
            (!first || kr_search_grids(context, &scanner, self->families, self->count, true));
  if (ok && last && !first) /* without a step, to see which leads at this size */
    ok = kr_search_downhill(context, &scanner, self->families, self->count, 1, 1);
  keep_best(self, last && !first ? 1 : 3, 1.5);
  ok = ok && kr_search_downhill(context, &scanner, self->families, self->count, first ? 2 : 1.5,
                                first ? 10 : 5);
  keep_best(self, last ? 1 : first ? 3 : 2, !first ? 1.03 : self->is_dear ? 1.15 : 1.5);
  ok = ok && (!last || first || carry(context, self, &scanner, fitted));
  self->last_fitted = fitted;
  self->last_score = self->families[0].score;
  context->quiet--;
  kr_scanner_release(&scanner);
  return ok;
}

static bool run_rounds(kr_context *context, tuner *self) {
  double all_rows = (double)self->job.rows,
         bytes = fmax(kr_job_room(&self->job), 0) * context->ranks;
  double last =
      fmin(fmax(all_rows / LAST_ROUND_SHARE, SURE_ROUND), fmax(sqrt(bytes / 10), FIRST_ROUND));
  last = fmin(last, self->most_rows);
  int rounds = 1 + (int)ceil(log(last / FIRST_ROUND) / log(GROWTH) - 0.3);
  for (int64_t round = 0; round < rounds; round++) {
    kr_progress(context, "choosing settings", pow(GROWTH, 2 * (double)(round - rounds)));
    double rows = round ? last / pow(GROWTH, (double)(rounds - 1 - round)) : FIRST_ROUND;
    int64_t fitted =
        kr_min(kr_max(kr_job_scaled(&self->job, rows / all_rows).samples, FEWEST_SAMPLES),
               self->job.samples);
    if (fitted > self->last_fitted &&
        !run_round(context, self, fitted, !round, round == rounds - 1))
      return false;
  }
  kr_progress(context, "choosing settings", 1);
  return true;
}

bool kr_tune(kr_context *context, const kr_data *data, const kr_options *options,
             const kr_candidates *candidates, kr_setup *setup) {
  const kr_model *model = setup->model;
  const kr_job *job = &setup->job;
  kr_settings *choice = &setup->settings;
  if ((candidates->count == 1 && choice->kernel.sigma != 0 && choice->lambda != 0) ||
      job->samples < FEWEST_SAMPLES)
    return true;
  tuner self = {.data = data,
                .options = options,
                .labels = model->labels,
                .checkpoint = setup->checkpoint,
                .job = *job};
  /* An approximation is worth no more than a fit of its own size. */
  self.most_rows = job->solver == KR_LOCAL ? GROWTH * SURE_ROUND
                   : job->solver == KR_NYSTROM
                       ? fmin(fmax((double)job->centers, SURE_ROUND), LAST_ROUND)
                       : LAST_ROUND;
  self.is_dear = kr_is_atomic(model);
  self.is_periodic = model->encoder.representation.composition.periodic;
  self.favored = self.is_dear ? candidates->all[0].representation : nullptr;
  if (self.is_dear) /* a trial's cost then falls only with the square of its size */
    self.most_rows = fmin(self.most_rows, fmax((double)job->rows / DEAR_ROUND_SHARE, SURE_ROUND));
  if ((double)(FEWEST_SAMPLES * job->cost.rows_per_sample) > LAST_ROUND) {
    kr_warn(context, "the structures are too large to try settings on, so those are a guess; scan "
                     "smaller ones, and give --sigma and --lambda");
    return true;
  }
  self.job.solver = KR_CHOLESKY;
  self.job.storage = KR_ANY_STORAGE;
  double unit = 0;
  for (int64_t i = 0; i < job->rows; i++)
    unit += setup->targets.weights[i] / (double)job->rows;
  bool ok = shuffle(context, &self, model);
  for (int i = 0; ok && i < candidates->count; i++) {
    ok = add_family(context, &self, candidates->all[i], unit);
    if (i && context->status == KR_ERROR_INPUT) { /* such as too many neighbours for its cutoff */
      kr_recover(context);
      self.count--;
      ok = true;
    }
  }
  ok = ok && run_rounds(context, &self);
  if (ok && isfinite(self.families[0].score))
    *choice = self.families[0].settings;
  kr_pool_release(&self.pool);
  return ok;
}
