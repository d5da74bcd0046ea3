#include "train/choose_atoms.h"

#include "base/comm.h"
#include "data/columns.h"
#include "data/number.h"
#include "data/record.h"
#include "kernel/features.h"
#include "model/baseline.h"

#include <stdio.h>
#include <strings.h>

constexpr double LONG_SECONDS = 60.0;
/* A sum over the atoms must fit a label this much better than their mean to be chosen. */
constexpr double CLEARLY_BETTER = 0.8;

static bool names_any(const kr_options *options, bool intensive) {
  bool found = false;
  for (int i = 0; i < options->labels.count; i++)
    found |= intensive ? kr_is_intensive_name(options->labels.names[i])
                       : kr_is_extensive_name(options->labels.names[i], options);
  return found;
}

bool kr_suits_atoms(kr_context *context, const kr_data *data, const kr_options *options,
                    bool for_molecules) {
  kr_composition composition = kr_composition_survey(context, data);
  if (composition.periodic || options->cutoff != 0)
    return true;
  bool allowed = !options->standardize &&
                 !(options->kernel && strcasecmp(options->kernel, "laplacian") == 0) &&
                 !kr_names_symmetry_file(options) && composition.element_count <= KR_MOST_KINDS &&
                 !(names_any(options, true) && names_any(options, false));
  return allowed &&
         ((for_molecules && !composition.uniform) || composition.most_atoms > KR_MOST_ATOMS);
}

/* What a value for each element leaves of a column, summed or averaged over the atoms. */
static double misfit(kr_context *context, const kr_data *data, int64_t column, bool mean) {
  int64_t count = data->samples.local.count;
  double *values = kr_allocate(context, 2 * count, sizeof *values), *weights = values + count,
         sum = 0;
  for (int64_t i = 0; values && i < count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double value = kr_sample_cell(&sample, column),
           factor = mean ? (double)kr_max(sample.atom_count, 1) : 1;
    values[i] = isfinite(value) ? factor * value : 0;
    weights[i] = isfinite(value) / (factor * factor);
  }
  json_t *baseline = kr_agree(context)
                         ? kr_baseline_fit(context, data, "elements", nullptr, values, weights)
                         : nullptr;
  if (baseline && kr_baseline_add(context, baseline, data, -1, 1, values))
    for (int64_t i = 0; i < count; i++)
      sum += weights[i] * values[i] * values[i];
  kr_sum(context, &sum, 1);
  kr_broadcast(context, &sum, sizeof sum, 0);
  json_decref(baseline);
  kr_free(values);
  return sum;
}

/* For a label whose name does not tell. */
static bool proves_extensive(kr_context *context, const kr_data *data, const kr_options *options) {
  json_t *evident = kr_evident_labels(data);
  const char *label = options->labels.count ? options->labels.names[0]
                                            : json_string_value(json_array_get(evident, 0));
  int64_t column = label ? kr_column_find(data, label) : -1;
  bool open = column >= 0 && !kr_is_intensive_name(label) &&
              !kr_is_extensive_name(label, options) && !names_any(options, true);
  json_decref(evident);
  if (!open || !data->schema.has_structures)
    return false;
  double as_sum = misfit(context, data, column, false),
         as_mean = misfit(context, data, column, true);
  /* Where both fit alike, as in structures of one size, an energy's unit or a second label tells.
   */
  bool is_likely = options->energy_unit || names_any(options, false);
  return is_likely ? CLEARLY_BETTER * as_sum <= as_mean : as_sum < CLEARLY_BETTER * as_mean;
}

static bool wants_slopes(const kr_data *data, const kr_options *options) {
  return kr_forces_find(data) >= 0 && (!options->fit || strcasecmp(options->fit, "energy") != 0);
}

/* A given width belongs to the published features and kernel. */
static bool has_width(const kr_options *options) {
  return options->sigma != 0 || options->gamma != 0;
}

/* On values alone a subset favours a wide Gaussian, which runs out of digits on all the samples. */
kr_radial kr_kernel_for_atoms(const kr_data *data, const kr_options *options) {
  return wants_slopes(data, options) || has_width(options) ? kr_functions[0].radial : KR_MATERN52;
}

int kr_name_atoms(kr_context *context, const kr_data *data, const kr_options *options,
                  const char *given, char names[2][KR_LONGEST_NAME]) {
  char cutoff[96] = "";
  if (options->cutoff != 0) {
    kr_number_text radius = kr_format_number(options->cutoff);
    snprintf(cutoff, sizeof cutoff, ":rcut=%s:acut=%s", radius.text, radius.text);
  }
  const char *pooling =
      !strcasestr(given, "mean=") && proves_extensive(context, data, options) ? ":mean=0" : "";
  const char *own = nullptr;
  if (!strchr(given, ':') && !has_width(options) && data->schema.has_structures)
    own = kr_composition_survey(context, data).periodic ? ":solids"
          : wants_slopes(data, options)                 ? nullptr
                                                        : ":molecules";
  int count = own ? 2 : 1;
  for (int i = 0; i < count; i++)
    snprintf(names[i], KR_LONGEST_NAME, "%s%s%s%s", given, i < count - 1 ? own : "", cutoff,
             pooling);
  return count;
}

void kr_note_long_job(const kr_context *context, const kr_model *model, const kr_job *job) {
  const kr_composition *composition = &model->encoder.representation.composition;
  double seconds = kr_choose_strategy(job, 0).seconds;
  if (seconds < LONG_SECONDS)
    return;
  if (composition->periodic || composition->most_atoms > KR_MOST_ATOMS || kr_fits_slopes(model)) {
    kr_note(context, "fchl19 may take %.0f s here; a smaller --cutoff, or --limit, is cheaper",
            seconds);
    return;
  }
  kr_job other = *job;
  double features = (double)kr_bag_of_bonds.width(composition);
  other.cost = kr_features_cost(features, features / 3);
  kr_note(context,
          "fchl19 will take about %.0f s here; --representation bob takes about %.0f s, with "
          "larger errors",
          seconds, kr_choose_strategy(&other, 0).seconds);
}
