/* `scan`: the best settings, judged on all the data. */
#include "base/choice.h"
#include "base/lists.h"
#include "commands/setup.h"
#include "data/units.h"
#include "study/copies.h"

#include <math.h>

static const char *const criteria[] = {"mae", "rmse", "likelihood"};
enum { DEFAULT_SIGMAS = 5, DEFAULT_LAMBDAS = 7 };

typedef struct {
  kr_range sigmas, lambdas; /* as given, or empty */
  int count;
  kr_family families[KR_MOST_FAMILIES];
  kr_setup setup; /* of the last family */
  kr_scanner scanner;
  kr_pool pool;
} scan;

static bool read_range(kr_context *context, const kr_spec *spec, const char *name, const char *text,
                       bool is_fixed, kr_range *range) {
  if (!text)
    return true;
  if (is_fixed)
    return kr_fail(context, KR_ERROR_ARGUMENT, "give --%s or one value for it, not both", name);
  range->count = kr_parse_series(context, name, text, KR_MOST_STEPS, range->values);
  double reach = spec->options.fixed_range ? 1 : 1e8;
  range->least = range->values[0] / reach;
  range->most = range->values[kr_max(range->count - 1, 0)] * reach;
  return range->count > 0;
}

static double middle_of(const kr_range *range) {
  return sqrt(range->values[range->count / 2] * range->values[(range->count - 1) / 2]);
}

/* What is still open for this kernel and representation is tuned on subsets, for the grid's centre.
 */
static bool add_family(kr_context *context, const kr_data *data, kr_spec spec, scan *self) {
  if (self->count == KR_MOST_FAMILIES)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "a scan takes at most %d pairs of a representation and a kernel",
                   KR_MOST_FAMILIES);
  bool fixed_sigma = spec.options.sigma != 0 || spec.options.gamma != 0,
       fixed_lambda = spec.options.lambda != 0;
  if (self->sigmas.count)
    spec.options.sigma = middle_of(&self->sigmas);
  if (self->lambdas.count)
    spec.options.lambda = middle_of(&self->lambdas);
  bool fitted_forces = self->count && self->setup.model->fits_forces;
  kr_setup_release(&self->setup);
  self->setup = (kr_setup){.checkpoint = self->scanner.checkpoint};
  if (!kr_set_up(context, data, &spec, true, &self->setup))
    return false;
  if (self->count && fitted_forces != self->setup.model->fits_forces)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "only some of these kernels and representations can fit forces, so their scores "
                   "would not compare; scan them apart, or add --fit energy");
  kr_settings centre = self->setup.settings;
  fixed_sigma |= centre.kernel.function->metric == KR_PRECOMPUTED;
  double sigma = centre.kernel.sigma, lambda = centre.lambda;
  self->families[self->count++] = (kr_family){
      centre,
      self->sigmas.count
          ? self->sigmas
          : kr_range_about(sigma, 2, fixed_sigma ? 1 : DEFAULT_SIGMAS, sigma / 1024, sigma * 1024),
      self->lambdas.count ? self->lambdas
                          : kr_range_about(lambda, 10, fixed_lambda ? 1 : DEFAULT_LAMBDAS,
                                           fmax(1e-10 * lambda, 1e-14), lambda * 1e10),
      INFINITY};
  return true;
}

/* Takes the next item of a list, where no list at all counts as one item that is NULL. */
static bool next_choice(const char **rest, bool *started, kr_word *word, const char **choice) {
  bool first = !*started;
  *started = true;
  *choice = *rest ? word->text : nullptr;
  return (*rest && kr_next_item(rest, word)) || first;
}

static bool list_families(kr_context *context, const kr_data *data, const kr_spec *spec,
                          scan *self) {
  kr_options one = spec->options;
  kr_spec parsed;
  kr_word representation, kernel;
  const char *representations = spec->options.representation;
  for (bool outer = false;
       next_choice(&representations, &outer, &representation, &one.representation);) {
    const char *kernels = spec->options.kernel;
    for (bool inner = false; next_choice(&kernels, &inner, &kernel, &one.kernel);)
      if (!kr_parse_spec(context, &one, &parsed) || !add_family(context, data, parsed, self))
        return false;
  }
  return true;
}

static bool start_scanner(kr_context *context, const kr_data *data, const kr_spec *spec,
                          scan *self) {
  int64_t samples = data->samples.total, tasks = 0;
  int64_t *order = KR_TAKE(context, &self->pool, int64_t, samples);
  kr_folds *folds = &self->scanner.folds;
  if (!kr_agree(context) || !kr_find_copies(context, self->setup.model, order) ||
      !kr_assign_folds(context, &self->pool, data, spec, order, folds))
    return false;
  for (int64_t i = 0; i < samples; i++) {
    order[i] = i;
    if (self->scanner.criterion == KR_BY_LIKELIHOOD)
      folds->fold_of[i] = KR_NEVER_LEAVES;
  }
  for (int f = 0; f < self->count; f++)
    tasks += self->families[f].sigmas.count;
  self->scanner.labels = self->setup.model->labels;
  self->scanner.spec = &self->setup.spec;
  kr_renumber_folds(context, samples, folds);
  return kr_agree(context) && kr_scanner_start(context, data, order, samples, &self->setup.job,
                                               spec->options.optimize ? 1 : tasks, &self->scanner);
}

static json_t *describe(const kr_trial *trial) {
  kr_verdict verdict = trial->verdict;
  json_t *entry = kr_settings_to_json(&trial->settings);
  json_object_update_new(entry,
                         json_pack("{so? so* so* so* so*}", "score", json_real(verdict.score),
                                   "mae", json_real(verdict.mae), "rmse", json_real(verdict.rmse),
                                   "force_rmse", json_real(verdict.force_rmse), "log_likelihood",
                                   json_real(verdict.log_likelihood)));
  return entry;
}

static bool report(kr_context *context, const scan *self) {
  const kr_scanner *scanner = &self->scanner;
  const kr_model *model = self->setup.model;
  const kr_trial *best = kr_scanner_best(scanner, nullptr);
  if (!best)
    return kr_fail(context, KR_ERROR_NUMERIC,
                   "the kernel matrix is not positive definite in any trial; raise --lambdas or "
                   "lower --sigmas");
  json_t *trials = json_array();
  for (int64_t i = 0; i < scanner->trial_count; i++)
    json_array_append_new(trials, describe(&scanner->trials[i]));
  kr_report_all(context,
                json_pack("{so sI ss sI sb si ss*}", "trials", trials, "samples",
                          (json_int_t)model->records.total, "criterion",
                          criteria[scanner->criterion], "folds", (json_int_t)scanner->folds.count,
                          "exact", best->verdict.inexact == 0, "teams", scanner->teams,
                          "energy_unit", model->learns_energy ? model->energy_unit : nullptr));
  kr_report(context, "units",
            kr_field_units(model->learns_energy ? model->energy_unit : nullptr,
                           model->length_in_angstrom));
  kr_report(context, "with_forces", json_boolean(model->fits_forces));
  kr_report_all(context, kr_checkpoint_summary(scanner->checkpoint));
  kr_report_all(context, describe(best));
  return true;
}

static bool run(kr_context *context, const kr_data *data, const kr_spec *spec, scan *self) {
  int criterion = spec->options.criterion
                      ? KR_CHOOSE(context, "criterion", spec->options.criterion, criteria)
                      : 0;
  self->scanner = (kr_scanner){.spec = spec, .criterion = (kr_criterion)criterion};
  if ((spec->options.force_lambda != 0 || spec->options.virial_lambda != 0) &&
      spec->options.lambda == 0)
    return kr_fail(context, KR_ERROR_ARGUMENT,
                   "--%s-lambda needs --lambda, so a scan with it can vary sigma alone",
                   spec->options.force_lambda != 0 ? "force" : "virial");
  if (criterion < 0 ||
      !read_range(context, spec, "sigmas", spec->options.sigmas,
                  spec->options.sigma != 0 || spec->options.gamma != 0, &self->sigmas) ||
      !read_range(context, spec, "lambdas", spec->options.lambdas, spec->options.lambda != 0,
                  &self->lambdas) ||
      !kr_checkpoint_open(context, "scan", data, &spec->options, &self->scanner.checkpoint) ||
      !list_families(context, data, spec, self) || !start_scanner(context, data, spec, self))
    return false;
  for (int f = 0; spec->options.optimize && f < self->count; f++)
    if (!kr_search_optimum(context, &self->scanner, &self->families[f]))
      return false;
  return (spec->options.optimize || kr_search_grids(context, &self->scanner, self->families,
                                                    self->count, !spec->options.fixed_range)) &&
         kr_checkpoint_save(context, self->scanner.checkpoint) && report(context, self);
}

kr_status kr_scan(kr_context *context, const kr_data *data, const kr_options *options) {
  kr_spec parsed, *spec = &parsed;
  scan self = {};
  /* The kernel may be a list here, whose items are parsed in turn. */
  kr_options rest = options ? *options : (kr_options){};
  rest.kernel = nullptr;
  if (kr_begin_job(context, &rest, spec)) {
    spec->options.kernel = options ? options->kernel : nullptr;
    run(context, data, spec, &self);
  }
  kr_scanner_release(&self.scanner);
  kr_checkpoint_close(self.scanner.checkpoint);
  kr_setup_release(&self.setup);
  kr_pool_release(&self.pool);
  return context->status;
}
