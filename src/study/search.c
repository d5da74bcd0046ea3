#include "study/search.h"

#include "base/comm.h"

#include <math.h>
#include <nlopt.h>
#include <string.h>

/* A step must lower the score to this share of itself: less is noise. */
constexpr double WORTHWHILE = 0.997;

kr_range kr_range_about(double centre, double step, int count, double least, double most) {
  kr_range range = {.least = fmin(least, centre), .most = fmax(most, centre)};
  for (int i = -(count / 2); i < count - count / 2; i++) {
    double value = centre * pow(step, i);
    if (value >= range.least * (1 - 1e-9) && value <= range.most * (1 + 1e-9))
      range.values[range.count++] = value;
  }
  return range;
}

static kr_settings point_at(const kr_family *family, double sigma, double lambda) {
  kr_settings point = family->settings;
  point.kernel.sigma = sigma;
  point.lambda = lambda;
  return point;
}

static void take_best(const kr_scanner *scanner, kr_family *family) {
  const kr_trial *best = kr_scanner_best(scanner, &family->settings);
  family->score = kr_scanner_score(scanner, best);
  if (best)
    family->settings = best->settings;
}

static bool add_beyond(kr_range *range, bool above) {
  double *values = range->values, *edge = above ? values + range->count - 1 : values;
  double next = fmin(fmax(*edge * *edge / edge[above ? -1 : 1], range->least), range->most);
  if (above ? next < *edge * 1.001 : next > *edge / 1.001)
    return false;
  if (!above)
    memmove(values + 1, values, (size_t)range->count * sizeof *values);
  values[above ? range->count : 0] = next;
  range->count++;
  return true;
}

/* If the best is on an edge, and clearly better than its neighbour inside. */
static bool extend(const kr_scanner *scanner, kr_family *family, bool in_sigma) {
  kr_range *range = in_sigma ? &family->sigmas : &family->lambdas;
  if (range->count < 2)
    return false;
  if (isinf(family->score))
    return add_beyond(range, !in_sigma);
  kr_settings inside = family->settings;
  double *value = in_sigma ? &inside.kernel.sigma : &inside.lambda;
  bool above = *value > range->values[range->count - 2] * (1 + 1e-6);
  if (!above && *value > range->values[0] * (1 + 1e-6))
    return false;
  *value = range->values[above ? range->count - 2 : 1];
  return family->score <
             WORTHWHILE * kr_scanner_score(scanner, kr_scanner_find(scanner, &inside)) &&
         add_beyond(range, above);
}

static bool try_grids(kr_context *context, kr_scanner *scanner, const kr_family *families,
                      int count) {
  int64_t total = 0, listed = 0;
  for (int f = 0; f < count; f++)
    total += (int64_t)families[f].sigmas.count * families[f].lambdas.count;
  kr_settings *points = kr_allocate(context, total, sizeof *points);
  for (const kr_family *family = families; points && family < families + count; family++)
    for (int i = 0; i < family->sigmas.count; i++)
      for (int j = 0; j < family->lambdas.count; j++)
        points[listed++] = point_at(family, family->sigmas.values[i], family->lambdas.values[j]);
  bool ok = kr_scanner_try(context, scanner, points, listed);
  kr_free(points);
  return ok;
}

bool kr_search_grids(kr_context *context, kr_scanner *scanner, kr_family *families, int count,
                     bool extends) {
  for (int round = 0, grown = 1; grown; round++) {
    if (!try_grids(context, scanner, families, count))
      return false;
    grown = 0;
    for (int f = 0; f < count; f++) {
      take_best(scanner, &families[f]);
      for (int in_sigma = 0; extends && round < KR_MOST_EXTENSIONS && in_sigma < 2; in_sigma++)
        grown += extend(scanner, &families[f], in_sigma);
    }
  }
  return true;
}

static double moved(const kr_range *range, double value, double step, int steps) {
  return range->count > 1 ? fmin(fmax(value * pow(step, steps), range->least), range->most) : value;
}

bool kr_search_downhill(kr_context *context, kr_scanner *scanner, kr_family *families, int count,
                        double sigma_step, double lambda_step) {
  enum { MOST_MOVES = 10 };
  /* Wide kernels go with small lambdas, so two steps follow that valley. */
  static const int moves[][2] = {{0, 0}, {0, -1}, {0, 1}, {1, 0}, {1, -1}, {-1, 0}, {-1, 1}};
  kr_settings points[KR_MOST_FAMILIES][KR_COUNT(moves)] = {};
  for (int move = 0, moving = 1; moving && move < MOST_MOVES; move++) {
    for (int f = 0; f < count; f++)
      for (int i = 0; i < KR_COUNT(moves); i++) {
        const kr_family *family = &families[f];
        points[f][i] = point_at(
            family, moved(&family->sigmas, family->settings.kernel.sigma, sigma_step, moves[i][0]),
            moved(&family->lambdas, family->settings.lambda, lambda_step, moves[i][1]));
      }
    if (!kr_scanner_try(context, scanner, (kr_settings *)points, (int64_t)count * KR_COUNT(moves)))
      return false;
    moving = 0;
    for (int f = 0; f < count; f++) {
      kr_family *family = &families[f];
      double here = family->score = kr_scanner_score(scanner, kr_scanner_find(scanner, points[f]));
      int best = isinf(here) ? KR_COUNT(moves) - 1 : 0;
      for (int i = 1; i < KR_COUNT(moves); i++) {
        double score = kr_scanner_score(scanner, kr_scanner_find(scanner, &points[f][i]));
        if (score < fmin(family->score, WORTHWHILE * here)) {
          family->score = score;
          best = i;
        }
      }
      family->settings = points[f][best];
      moving += best > 0;
    }
  }
  return true;
}

typedef struct {
  kr_context *context;
  kr_scanner *scanner;
  const kr_family *family;
  nlopt_opt optimizer;
} objective;

/* In the logarithms. A failure counts as well above the best, so that the models stay finite. */
static double evaluate(unsigned size, const double *x, double *gradient, void *user) {
  (void)size, (void)gradient;
  const objective *self = user;
  double logarithms[] = {x[0], x[1]};
  kr_broadcast(self->context, logarithms, sizeof logarithms, 0);
  const kr_family *family = self->family;
  kr_settings point = point_at(
      family, family->sigmas.count > 1 ? exp(logarithms[0]) : family->settings.kernel.sigma,
      family->lambdas.count > 1 ? exp(logarithms[1]) : family->settings.lambda);
  if (!kr_scanner_try(self->context, self->scanner, &point, 1)) {
    nlopt_force_stop(self->optimizer);
    return 0;
  }
  const kr_trial *best = kr_scanner_best(self->scanner, &point);
  return fmin(log(kr_scanner_find(self->scanner, &point)->verdict.score),
              best ? log(best->verdict.score) + 2 : 700);
}

bool kr_search_optimum(kr_context *context, kr_scanner *scanner, kr_family *family) {
  enum { MOST_TRIALS = 30, MOST_STARTS = 4 };
  const kr_range *ranges[] = {&family->sigmas, &family->lambdas};
  double x[] = {log(family->settings.kernel.sigma), log(family->settings.lambda)};
  double steps[] = {log(2), log(10)}, tolerances[] = {0.02, 0.1}, lower[2], upper[2], least;
  for (int i = 0; i < 2; i++) {
    lower[i] = ranges[i]->count > 1 ? log(ranges[i]->least) : x[i] - 4 * steps[i];
    upper[i] = ranges[i]->count > 1 ? log(ranges[i]->most) : x[i] + 4 * steps[i];
    x[i] = fmin(fmax(x[i], lower[i]), upper[i]);
    steps[i] = fmin(steps[i], (upper[i] - lower[i]) / 3);
  }
  objective self = {context, scanner, family, nlopt_create(NLOPT_LN_BOBYQA, 2)};
  if (!self.optimizer)
    kr_fail(context, KR_ERROR_MEMORY, "out of memory for the optimiser");
  if (kr_agree(context)) {
    nlopt_set_min_objective(self.optimizer, evaluate, &self);
    nlopt_set_lower_bounds(self.optimizer, lower);
    nlopt_set_upper_bounds(self.optimizer, upper);
    nlopt_set_initial_step(self.optimizer, steps);
    nlopt_set_xtol_abs(self.optimizer, tolerances);
    nlopt_set_maxeval(self.optimizer, MOST_TRIALS);
    /* It often ends early in the valley, so it starts again for as long as that pays. */
    for (int start = 0; start < MOST_STARTS && !context->status; start++) {
      double before = family->score;
      nlopt_optimize(self.optimizer, x, &least); /* however it ends, the trials have the best */
      take_best(scanner, family);
      if (!(family->score < WORTHWHILE * before))
        break;
    }
  }
  nlopt_destroy(self.optimizer);
  return context->status == KR_OK;
}
