/* Candidates are scanned on subsets that grow in rounds, and the worse ones drop out after each.
 * docs/models.md describes the steps. */
#include "tune/tune.h"

#include "study/copies.h"
#include "tune/rounding.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* Rounding noise, which grows with the coefficients, roughens a surface: it counts this many times.
 */
constexpr double NOISE_PENALTY = 1000;

/* Learning curves flatten towards the noise, so each is followed half of the way. */
constexpr double FLATTENING = 0.5;
/* Scores within this factor count as equal. */
constexpr double ALIKE = 1.02;
/* Our own settings of fchl19 have more features than the published ones, and gain faster with the
 * samples. Where no learning curve shows that, a rival must win on a subset by this factor. */
constexpr double HEAD_START = 1.3;

enum { FEWEST_SAMPLES = 5, FEWEST_JUDGED = 20, SAMPLES_FOR_DISTANCE = 64 };
/* Rows in the first round, which every candidate enters. The last has a share of all the rows, and
 * more while that is cheap: see last_round_rows. */
enum {
  FIRST_ROUND = 500,
  LEAST_LAST_ROUND = 1500,
  CHEAP_ROUND = 3000,
  LAST_ROUND = 13500,
  GROWTH = 3
};
enum { LAST_ROUND_SHARE = 8, COSTLY_ROUND_SHARE = 14, MOST_JUDGED_ROWS = 4000 };

typedef struct {
  const kr_data *data;
  const kr_spec *spec;
  const json_t *labels;
  kr_checkpoint *checkpoint;
  kr_job job;
  int64_t *order, *copies; /* the shuffled samples, and where each one's group of copies starts */
  int count;
  kr_family families[KR_MOST_FAMILIES];
  double most_rows;    /* in the last round */
  const char *favored; /* the representation with the HEAD_START, or null */
  bool is_costly;      /* filling the matrix costs more than factoring a subset's */
  double rounding; /* beside forces, the variance that too few printed digits give the energies; or
                      zero */
  double done, share; /* of all the work: before this round, and in it */
  bool is_surface;    /* its predictions must be smooth, so rounding counts for more */
  double least_lambda;
  int64_t fitted; /* in the last round so far */
  kr_pool pool;
} tuner;

static bool find_distance(kr_context *context, const tuner *self, kr_settings settings,
                          double *distance) {
  kr_data *subset = nullptr;
  kr_model *model = nullptr;
  settings.kernel.sigma = 1;
  int64_t count = kr_min(self->data->samples.total, 4L * SAMPLES_FOR_DISTANCE);
  context->quiet++;
  bool ok =
      kr_data_select(context, self->data, self->order, count, &subset) &&
      kr_model_prepare(context, subset, self->spec, self->labels, settings, &model, nullptr) &&
      kr_typical_distance(context, model, distance);
  context->quiet--;
  kr_model_destroy(&model);
  kr_data_destroy(&subset);
  return ok;
}

/* `unit` is the mean weight. Sigma is bounded, since a far wider kernel only loses precision. */
static bool add_family(kr_context *context, tuner *self, kr_settings settings, double unit) {
  kr_family *family = &self->families[self->count++];
  double sigma = settings.kernel.sigma, lambda = settings.lambda, typical = sigma;
  if (sigma == 0 && !find_distance(context, self, settings, &typical))
    return false;
  *family = (kr_family){
      settings,
      sigma == 0 ? kr_range_about(2 * typical, 4, 3, typical / 1024, typical * 1024)
                 : kr_range_about(sigma, 1, 1, sigma, sigma),
      lambda == 0 ? kr_range_about(1e-4 * unit, 100, 6, self->least_lambda * unit, 100 * unit)
                  : kr_range_about(lambda, 1, 1, lambda, lambda),
      INFINITY};
  family->settings.kernel.sigma = typical;
  family->settings.energy_row_weight =
      self->rounding > 0 ? 1e-12 : 0; /* until a fit to the forces has given the signal variance */
  family->settings.lambda = family->lambdas.values[family->lambdas.count - 1];
  return true;
}

static double handicap(const tuner *self, const kr_scanner *scanner, const kr_family *family) {
  return self->favored && !scanner->smaller &&
                 strcmp(family->settings.representation, self->favored) != 0
             ? HEAD_START
             : 1;
}

/* Sorts the candidates by score, and keeps at most `most`: those within `margin` times the best. */
static void keep_best(tuner *self, const kr_scanner *scanner, int most, double margin) {
  kr_family *families = self->families;
  for (int i = 0; i < self->count; i++)
    if (isfinite(families[i].score))
      families[i].score =
          kr_family_score(scanner, &families[i].settings) * handicap(self, scanner, &families[i]);
  for (int i = 1; i < self->count; i++)
    for (int j = i; j && families[j].score < families[j - 1].score; j--) {
      kr_family better = families[j];
      families[j] = families[j - 1];
      families[j - 1] = better;
    }
  self->count = (int)kr_min(self->count, most);
  while (self->count > 1 && !(families[self->count - 1].score < margin * families[0].score))
    self->count--;
}

/* Of two that differ only in the scale of the features and score alike, the first stays. Else such
 * twins would crowd out the other kernels. */
static void drop_twins(tuner *self) {
  for (kr_family *one = self->families; one < self->families + self->count; one++)
    for (kr_family *other = one + 1; other < self->families + self->count; other++)
      if (one->settings.standardize != other->settings.standardize &&
          one->settings.kernel.function == other->settings.kernel.function)
        (other->score < one->score / ALIKE ? one : other)->score = INFINITY;
}

/* The number of trials is not known beforehand, so this only nears the end of the round. */
static void show_progress(kr_context *context, void *user, int64_t trials) {
  const tuner *self = user;
  context->quiet--;
  kr_progress(context, "choosing settings",
              self->done + self->share * (1 - exp(-(double)trials / (15.0 * self->count))));
  context->quiet++;
}

/* Judging may cost as much as fitting. */
static int64_t count_judged(const tuner *self, int64_t fitted) {
  kr_job part = kr_job_scaled(&self->job, (double)fitted / (double)self->job.samples);
  double ratio = fmin(fmax(((double)part.rows / 3 + part.cost.fill / 2) / part.cost.multiply, 1),
                      self->is_costly ? 3 : 8);
  ratio = fmin(ratio, fmax(1, MOST_JUDGED_ROWS / (double)part.rows));
  return kr_min(self->job.samples - fitted,
                kr_max((int64_t)(ratio * (double)fitted), FEWEST_JUDGED));
}

/* On the first `fitted` samples of the order. Those from place `spares` judge them, at the cost of
 * one factorisation. If `spares` is zero, each sample leaves in turn, which costs two but serves
 * many lambdas. False also, without a failure, if nothing can be judged. */
static bool start_scanner(kr_context *context, tuner *self, int64_t fitted, int64_t spares,
                          kr_scanner *scanner) {
  int64_t count = fitted + (spares ? count_judged(self, spares) : 0);
  int64_t *order = KR_TAKE(context, &self->pool, int64_t, count);
  kr_folds *folds = &scanner->folds;
  folds->fold_of = KR_TAKE(context, &self->pool, int64_t, count);
  int64_t taken = 0;
  for (int64_t i = 0; !context->status && i < count; i++) {
    int64_t place = i < fitted ? i : i - fitted + spares;
    if (i >= fitted && self->copies[place] < spares)
      continue;
    order[taken] = self->order[place];
    folds->fold_of[taken++] = !spares ? self->copies[place] : i < fitted ? KR_NEVER_LEAVES : 0;
  }
  if (!context->status)
    kr_renumber_folds(context, taken, folds);
  scanner->spec = self->spec;
  scanner->labels = self->labels;
  scanner->noise_penalty = self->is_surface ? NOISE_PENALTY : 1;
  scanner->checkpoint = self->checkpoint;
  return kr_agree(context) && folds->count >= (spares ? 1 : 2) &&
         kr_scanner_start(context, self->data, order, taken, &self->job, 3L * self->count, scanner);
}

/* An energy's ridge gets the variance of its rounding, in units of the kernel's amplitude. */
static void weigh_energies(tuner *self, const kr_scanner *scanner) {
  for (kr_family *family = self->families;
       self->rounding > 0 && family < self->families + self->count; family++) {
    const kr_trial *trial = kr_scanner_find(scanner, &family->settings);
    double lambda = family->settings.lambda;
    if (trial && trial->verdict.amplitude >
                     0) /* to a power of 2, so that it is the same on any number of ranks */
      family->settings.energy_row_weight =
          exp2(round(log2(lambda / (lambda + self->rounding / trial->verdict.amplitude))));
  }
}

/* The last lambda, in steps of `step` and at most `most` away, that scores as the family's does. */
static double end_of_plateau(kr_context *context, kr_scanner *scanner, const kr_family *family,
                             double step, double most) {
  kr_settings point = family->settings;
  for (double end = point.lambda;; end = point.lambda) {
    point.lambda = fmin(fmax(end * step, family->lambdas.least), family->lambdas.most);
    if (point.lambda == end || fabs(log(point.lambda / family->settings.lambda)) > log(most) ||
        !kr_scanner_try(context, scanner, &point, 1) ||
        !(kr_scanner_score(scanner, kr_scanner_find(scanner, &point)) < ALIKE * family->score))
      return end;
  }
}

/* The lambda for all the samples. A range that scores alike narrows as they grow, from above by
 * bias and from below as close samples disagree: so take its middle, but stay near the top, where
 * solves are fast. A clear optimum goes on falling as it did from the smaller fit to this. */
static double carry_lambda(kr_context *context, kr_scanner *scanner, kr_family family) {
  enum { STEP = 10, WIDEST = 1000, STEEPEST_FALL = 100 };
  if (family.lambdas.count < 2)
    return family.settings.lambda;
  double high = end_of_plateau(context, scanner, &family, STEP, INFINITY);
  double low = end_of_plateau(context, scanner, &family, 1.0 / STEP,
                              1.01 * WIDEST * family.settings.lambda / high);
  if (low < high || !scanner->smaller)
    return sqrt(high * fmax(low, high / WIDEST));
  kr_search_downhill(context, scanner->smaller, &family, 1, 1, sqrt(STEP));
  double fall = fmin(fmax(high / family.settings.lambda, 1.0 / STEEPEST_FALL), 1);
  return fmax(high * pow(fall, scanner->curve_steps / FLATTENING), family.lambdas.least);
}

static bool search(kr_context *context, tuner *self, kr_scanner *scanner, bool first, bool last) {
  bool ok = first ? kr_search_grids(context, scanner, self->families, self->count, true)
                  : kr_search_downhill(context, scanner, self->families, self->count, 1, 1);
  if (!ok)
    return false;
  drop_twins(self);
  keep_best(self, scanner, last && !first ? 2 : 4,
            first && !self->is_costly ? 3
            : last                    ? 1.1
                                      : 1.5);
  if (!kr_search_downhill(context, scanner, self->families, self->count, first ? 2 : 1.5,
                          first ? 10 : 5))
    return false;
  keep_best(self, scanner, last ? 1 : 4, self->is_costly ? 1.15 : first ? 3 : 1.5);
  return true;
}

static bool run_round(kr_context *context, tuner *self, int64_t fitted, bool first, bool last) {
  int64_t samples = self->job.samples, fewer = kr_max(fitted / GROWTH, 1);
  bool has_spares = !first && samples >= fitted + fitted / 2;
  kr_scanner smaller = {}, scanner = {.on_trial = show_progress, .user = self};
  context->quiet++;
  if (has_spares && fewer >= FEWEST_SAMPLES &&
      start_scanner(context, self, fewer, fitted, &smaller)) {
    scanner.smaller = &smaller;
    scanner.curve_steps =
        FLATTENING * log((double)samples / (double)fitted) / log((double)fitted / (double)fewer);
  }
  if (!context->status && start_scanner(context, self, fitted, has_spares ? fitted : 0, &scanner) &&
      search(context, self, &scanner, first, last)) {
    kr_family best = self->families[0];
    best.score = kr_scanner_score(&scanner, kr_scanner_find(&scanner, &best.settings));
    weigh_energies(self, &scanner);
    if (last && fitted < samples && isfinite(best.score))
      self->families[0].settings.lambda = carry_lambda(context, &scanner, best);
    self->fitted = fitted;
  }
  context->quiet--;
  kr_scanner_release(&scanner);
  kr_scanner_release(&smaller);
  return context->status == KR_OK;
}

static double last_round_rows(const kr_context *context, const tuner *self) {
  double all = (double)self->job.rows, bytes = fmax(kr_job_room(&self->job), 0) * context->ranks;
  double wanted = fmax(fmax(all / LAST_ROUND_SHARE, fmin(all / 2, CHEAP_ROUND)), LEAST_LAST_ROUND);
  return fmin(fmin(wanted, self->most_rows), fmax(sqrt(bytes / 10), FIRST_ROUND));
}

static bool run_rounds(kr_context *context, tuner *self) {
  double all_rows = (double)self->job.rows, last = last_round_rows(context, self);
  int rounds = 1 + (int)ceil(log(last / FIRST_ROUND) / log(GROWTH) - 0.3);
  for (int64_t round = 0; round < rounds; round++) {
    self->done = round ? self->done + self->share : 0;
    self->share = pow(GROWTH, (double)(round + 1 - rounds)) - self->done;
    double rows = round ? last / pow(GROWTH, (double)(rounds - 1 - round)) : FIRST_ROUND;
    int64_t fitted =
        kr_min(kr_max(kr_job_scaled(&self->job, rows / all_rows).samples, FEWEST_SAMPLES),
               self->job.samples);
    /* Large structures leave the rounds only a few samples apart, which tells nothing new. */
    int64_t least =
        kr_max(kr_min(self->fitted + self->fitted / 2, self->job.samples), self->fitted + 1);
    if (fitted >= least && !run_round(context, self, fitted, !round, round == rounds - 1))
      return false;
  }
  kr_progress(context, "choosing settings", 1);
  return true;
}

bool kr_tune(kr_context *context, const kr_tuning *in, const kr_candidates *candidates,
             kr_settings *choice, int64_t *fitted) {
  const kr_data *data = in->data;
  const kr_spec *spec = in->spec;
  const kr_model *model = in->model;
  const kr_job *job = in->job;
  double rounding = kr_rounding_variance(context, data, model, in->targets);
  if (context->status)
    return false;
  if ((candidates->count == 1 && choice->kernel.sigma != 0 && choice->lambda != 0) ||
      job->samples < FEWEST_SAMPLES)
    return true;
  tuner self = {.data = data,
                .spec = spec,
                .labels = model->labels,
                .checkpoint = in->checkpoint,
                .job = *job,
                .rounding = model->fits_forces && choice->lambda == 0 ? rounding : 0};
  /* An approximation is worth no more than a fit of its own size. */
  self.most_rows = job->asked.solver == KR_LOCAL ? GROWTH * LEAST_LAST_ROUND
                   : job->asked.solver == KR_NYSTROM
                       ? fmin(fmax((double)job->asked.centers, LEAST_LAST_ROUND), LAST_ROUND)
                       : LAST_ROUND;
  self.is_costly = kr_pools_atoms(model);
  self.favored = self.is_costly ? candidates->all[0].representation : nullptr;
  self.is_surface = kr_kind_of(model)->needs_structures;
  self.least_lambda = self.is_surface
                          ? KR_LEAST_LAMBDA
                          : fmin(fmax(DBL_EPSILON * (double)job->rows / 4, 1e-13), KR_LEAST_LAMBDA);
  if (self.is_costly) /* a trial's cost then falls only with the square of its size */
    self.most_rows =
        fmin(self.most_rows, fmax((double)job->rows / COSTLY_ROUND_SHARE, LEAST_LAST_ROUND));
  if ((double)(FEWEST_SAMPLES * job->cost.rows_per_sample) > LAST_ROUND) {
    kr_warn(context, "the structures are too large to try settings on, so those are a guess; scan "
                     "smaller ones, and give --sigma and --lambda");
    return true;
  }
  self.job.asked.solver = KR_CHOLESKY;
  self.job.asked.storage = KR_ANY_STORAGE;
  double unit = 0;
  for (int64_t i = 0; i < job->rows; i++)
    unit += in->targets->weights[i] / (double)job->rows;
  self.order = KR_TAKE(context, &self.pool, int64_t, job->samples);
  self.copies = KR_TAKE(context, &self.pool, int64_t, job->samples);
  bool ok =
      kr_agree(context) && kr_shuffle_samples(context, model, data, (uint64_t)spec->options.seed,
                                              self.order, self.copies);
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
  *fitted = self.fitted;
  kr_pool_release(&self.pool);
  return ok;
}
