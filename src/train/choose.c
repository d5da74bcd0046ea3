#include "train/choose.h"

#include "base/comm.h"
#include "base/random.h"
#include "base/sort.h"
#include "data/columns.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_CANDIDATES = 16, FEWEST_SAMPLES = 5 };
/* Rows in the first round, which every candidate enters, and at most in the last. */
enum { FIRST_ROUND = 500, SURE_ROUND = 1500, LAST_ROUND = 13500, GROWTH = 3 };

typedef struct {
  int count;
  kr_candidate all[MOST_CANDIDATES];
} candidates;

static void add_kernels(const kr_options *options, const kr_function *given,
                        const char *representation, bool standardize, candidates *list) {
  /* A surface must be smooth, and the sorted representations are not. */
  bool surface = strcmp(representation, "inverse-distance") == 0;
  bool molecules = !surface && strcmp(representation, "features") != 0;
  for (int i = 0; i < KR_FUNCTION_COUNT; i++) {
    const kr_function *function = &kr_functions[molecules && i < 2 ? 1 - i : i];
    bool smooth = function->metric != KR_MANHATTAN && function->radial != KR_MATERN32;
    if (given ? function != given
              : (surface && !smooth) || (molecules && function->radial == KR_MATERN52))
      continue;
    double sigma =
        options->gamma != 0 ? kr_sigma_from_gamma(function, options->gamma) : options->sigma;
    list->all[list->count++] =
        (kr_candidate){{representation, standardize, {function, sigma}, options->lambda},
                       sigma == 0,
                       options->lambda == 0,
                       INFINITY};
  }
}

/* One system has one formula, and atoms that can be told apart. Where bonds do not show that, and
 * no forces suggest a surface, the structures may as well be isomers. */
static void list_for_structures(kr_context *context, const kr_data *data, const char *names[2]) {
  kr_composition composition = kr_composition_survey(context, data);
  kr_molecule molecule = {0};
  kr_context quiet = *context;
  quiet.listener = NULL;
  bool one_system = composition.uniform && composition.most_atoms > 1 &&
                    composition.most_atoms <= KR_MOST_ATOMS &&
                    kr_molecule_find(&quiet, data, "auto", &molecule);
  int32_t order[KR_MOST_ATOMS];
  for (int64_t i = 0; one_system && !quiet.status && i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_molecule_match(&quiet, &molecule, data, &sample, order);
  }
  one_system = kr_agree(&quiet) && one_system;
  bool certain = (molecule.bonds && !molecule.rearranges) || molecule.exchanges_all ||
                 kr_forces_find(data) >= 0;
  names[0] = one_system ? "inverse-distance" : "bob";
  names[1] = !one_system ? "coulomb" : certain ? NULL : "bob";
  kr_molecule_release(&molecule);
}

static bool list_candidates(kr_context *context, const kr_data *data, const kr_options *options,
                            candidates *list) {
  const kr_function *given = options->kernel ? kr_function_find(context, options->kernel) : NULL;
  if (options->sigma != 0 && options->gamma != 0)
    kr_fail(context, KR_ERROR_ARGUMENT, "give --sigma or --gamma, not both");
  if (!(options->sigma >= 0 && options->gamma >= 0 && options->lambda >= 0))
    kr_fail(context, KR_ERROR_ARGUMENT, "sigma, gamma and lambda must be above zero");
  if (context->status)
    return false;
  const char *names[2] = {options->representation, NULL};
  if (!names[0])
    names[0] = json_string_value(json_object_get(data->schema.representation, "name"));
  if (!names[0] && (!data->schema.has_structures || data->schema.feature_count))
    names[0] = "features";
  if (!names[0] &&
      (kr_names_symmetry_file(options) || (options->fit && strcasestr(options->fit, "force"))))
    names[0] = "inverse-distance";
  if (!names[0])
    list_for_structures(context, data, names);
  for (int i = 0; i < 2 && names[i]; i++)
    add_kernels(options, given, names[i], options->standardize, list);
  /* A table's columns often have different units. A given width fixes the scale, though. */
  if (names[0] && strcmp(names[0], "features") == 0 && !options->standardize &&
      list->all[0].free_sigma)
    add_kernels(options, given, names[0], true, list);
  return true;
}

bool kr_first_choice(kr_context *context, const kr_data *data, const kr_options *options,
                     kr_candidate *choice) {
  candidates list = {0};
  if (!list_candidates(context, data, options, &list))
    return false;
  *choice = list.all[0];
  return true;
}

typedef struct {
  const kr_data *data;
  const kr_options *options;
  const json_t *labels;
  const int64_t *shuffled;
  int64_t fitted, judged;
} round_plan;

/* Small problems gain nothing from a grid: each rank takes candidates of its own. */
static bool search_apart(kr_context *context, round_plan plan, candidates *list) {
  kr_data *subset = NULL;
  if (!kr_data_replicate(context, plan.data, plan.shuffled, plan.fitted + plan.judged, &subset))
    return false;
  kr_context alone = kr_context_alone(context);
  double results[MOST_CANDIDATES][3] = {{0}};
  for (int i = context->rank; i < list->count && !context->status; i += context->ranks) {
    kr_candidate *candidate = &list->all[i];
    if (!kr_search(&alone, subset, plan.fitted, plan.options, plan.labels, candidate))
      kr_fail(context, alone.status, "%s", alone.message);
    results[i][0] = candidate->settings.kernel.sigma;
    results[i][1] = candidate->settings.lambda;
    results[i][2] = candidate->error;
  }
  kr_data_destroy(&subset);
  kr_sum(context, (double *)results, 3L * list->count);
  for (int i = 0; i < list->count; i++) {
    list->all[i].settings.kernel.sigma = results[i][0];
    list->all[i].settings.lambda = results[i][1];
    list->all[i].error = results[i][2];
  }
  return kr_agree(context);
}

static bool search_together(kr_context *context, round_plan plan, candidates *list) {
  kr_data *subset = NULL;
  bool ok = kr_data_select(context, plan.data, plan.shuffled, plan.fitted + plan.judged, &subset);
  for (int i = 0; ok && i < list->count; i++)
    ok = kr_search(context, subset, plan.fitted, plan.options, plan.labels, &list->all[i]);
  kr_data_destroy(&subset);
  return ok;
}

/* Best first, and of equals the earlier; then only those that may still win. */
static void keep_best(candidates *list, int most) {
  candidates sorted = {0};
  double errors[MOST_CANDIDATES];
  int64_t order[MOST_CANDIDATES];
  for (int i = 0; i < list->count; i++)
    errors[i] = list->all[i].error;
  kr_order_by_key(order, list->count, errors);
  for (int i = 0; i < kr_min(most, list->count); i++)
    if (!i || errors[order[i]] < 1.5 * errors[order[0]])
      sorted.all[sorted.count++] = list->all[order[i]];
  *list = sorted;
}

static bool run_rounds(kr_context *context, round_plan plan, double rows_per_sample, double bytes,
                       candidates *list) {
  int64_t samples = plan.data->samples.total;
  double all_rows = (double)samples * rows_per_sample;
  double last = fmin(fmin(fmax(all_rows / 6, SURE_ROUND), LAST_ROUND),
                     fmax(sqrt(bytes * context->ranks / 10), FIRST_ROUND));
  int rounds = 1 + (int)ceil(log(last / FIRST_ROUND) / log(GROWTH) - 0.3);
  for (int round = 0; round < rounds; round++) {
    kr_progress(context, "choosing settings", pow(GROWTH, 2 * (round - rounds)));
    double rows = round ? last / pow(GROWTH, rounds - 1 - round) : FIRST_ROUND;
    int64_t fitted =
        kr_min(kr_max((int64_t)(rows / rows_per_sample), FEWEST_SAMPLES), samples * 4 / 5);
    if (fitted <= plan.fitted)
      continue;
    plan.fitted = fitted;
    plan.judged = kr_min(samples - fitted, kr_max(fitted, 20));
    bool apart = rows <= 2 * SURE_ROUND && (list->count > 1 || rows <= FIRST_ROUND) &&
                 10 * rows * rows < bytes;
    if (!(apart ? search_apart : search_together)(context, plan, list))
      return false;
    keep_best(list, round ? 1 : 2);
  }
  kr_progress(context, "choosing settings", 1);
  return true;
}

/* A random order in which copies of a sample stand together, so that none is judged on its twin.
 * The first sample stays first, since it sets the order of the atoms. */
static void shuffle(const kr_context *context, const kr_model *model, uint64_t seed, double *keys,
                    int64_t *order) {
  const kr_spread *records = &model->records;
  for (int64_t i = 0; i < records->local.count; i++) {
    const uint64_t *bits = (const uint64_t *)kr_record(&records->local, i);
    uint64_t hash = 0;
    for (int64_t k = 0; k < kr_record_length(&records->local, i); k++)
      hash = kr_hash(hash, bits[k]);
    keys[model->ids[records->first + i]] = kr_uniform(hash, 0);
  }
  kr_sum(context, keys, records->total);
  kr_order_by_key(order, records->total, keys);
  double hash = -1, key = 0;
  for (int64_t i = 0; i < records->total; i++) {
    if (keys[order[i]] != hash)
      key = order[i] ? kr_uniform(seed, (uint64_t)order[i]) : 0;
    hash = keys[order[i]];
    keys[order[i]] = key;
  }
  kr_order_by_key(order, records->total, keys);
}

bool kr_choose_settings(kr_context *context, const kr_data *data, const kr_options *options,
                        const kr_model *model, double bytes, kr_candidate *choice) {
  candidates list = {0};
  int64_t samples = data->samples.total;
  if (!list_candidates(context, data, options, &list))
    return false;
  bool open = list.count > 1 || list.all[0].free_sigma || list.all[0].free_lambda, ok = true;
  if (open && samples >= FEWEST_SAMPLES) {
    kr_pool pool = {0};
    double *keys = KR_TAKE(context, &pool, double, samples);
    int64_t *shuffled = KR_TAKE(context, &pool, int64_t, samples);
    ok = kr_agree(context);
    if (ok)
      shuffle(context, model, (uint64_t)options->seed, keys, shuffled);
    ok = ok && run_rounds(context, (round_plan){data, options, model->labels, shuffled, 0, 0},
                          (double)model->rows.count / (double)samples, bytes, &list);
    kr_pool_release(&pool);
  }
  *choice = list.all[0];
  return ok;
}
