#include "atoms/defaults.h"

#include "atoms/parts.h"
#include "data/columns.h"
#include "data/extensive.h"
#include "data/names.h"
#include "data/number.h"
#include "kernel/features.h"
#include "molecule/descriptor.h"
#include "solve/plan.h"

#include <stdio.h>
#include <string.h>

constexpr double LONG_SECONDS = 60.0;

bool kr_allows_atoms(kr_context *context, const kr_data *data, const kr_spec *spec) {
  json_t *labels = kr_likely_labels(context, data, &spec->options);
  bool allowed = data->composition.element_count <= KR_MOST_TYPES && !spec->options.standardize &&
                 !(spec->function && spec->function->metric == KR_MANHATTAN) &&
                 !spec->symmetry_file && !kr_mixes_sums_and_means(data, labels, &spec->options);
  json_decref(labels);
  return kr_agree(context) && allowed;
}

bool kr_suits_atoms(kr_context *context, const kr_data *data, const kr_spec *spec,
                    bool for_molecules) {
  kr_composition composition = data->composition;
  return composition.periodic || spec->options.cutoff != 0 ||
         (((for_molecules && !composition.uniform) || composition.most_atoms > KR_MOST_ATOMS) &&
          kr_allows_atoms(context, data, spec));
}

/* NULL, or the other way to pool the atoms, where validation can tell which is right. */
static const char *other_pooling(kr_context *context, const kr_data *data, const kr_spec *spec) {
  json_t *labels = kr_likely_labels(context, data, &spec->options);
  bool is_open = labels && data->schema.findings.sizes_vary;
  for (int64_t j = 0; j < kr_name_count(labels); j++) {
    kr_scaling scaling = kr_label_scaling(data, kr_name_at(labels, j), &spec->options);
    is_open &= scaling != KR_SURELY_MEAN && scaling != KR_SURELY_SUM;
  }
  const char *other = !is_open                                     ? nullptr
                      : kr_is_sum(data, labels, 0, &spec->options) ? ":mean=1"
                                                                   : ":mean=0";
  json_decref(labels);
  return other;
}

static bool wants_gradients(const kr_data *data, const kr_spec *spec) {
  return kr_forces_find(data) >= 0 && spec->fit != KR_FIT_ENERGY;
}

/* A given width belongs to the published features and kernel. */
static bool has_width(const kr_spec *spec) {
  return spec->options.sigma != 0 || spec->options.gamma != 0;
}

/* On values alone a subset favours a wide Gaussian, which runs out of digits on all the samples. */
kr_radial kr_kernel_for_atoms(const kr_data *data, const kr_spec *spec) {
  return wants_gradients(data, spec) || has_width(spec) ? kr_functions[0].radial : KR_MATERN52;
}

int kr_name_atoms(kr_context *context, const kr_data *data, const kr_spec *spec, const char *given,
                  char names[KR_MOST_VARIANTS][KR_LONGEST_NAME]) {
  char cutoff[96] = "";
  const char *const *settings = kr_atomic_descriptor_of(given)->cutoffs;
  for (int i = 0, used = 0; spec->options.cutoff != 0 && i < 2 && settings[i]; i++)
    used += snprintf(cutoff + used, sizeof cutoff - (size_t)used, ":%s=%s", settings[i],
                     kr_format_number(spec->options.cutoff).text);
  const char *other = strcasestr(given, "mean=") || kr_virial_find(data) >= 0
                          ? nullptr
                          : other_pooling(context, data, spec);
  const char *own = nullptr;
  if (!strchr(given, ':') && !has_width(spec) && data->schema.has_structures)
    own = data->composition.periodic    ? ":solids"
          : wants_gradients(data, spec) ? nullptr
                                        : ":molecules";
  int count = 0;
  const char *first = own ? own : "";
  snprintf(names[count++], KR_LONGEST_NAME, "%s%s%s", given, first, cutoff);
  if (other)
    snprintf(names[count++], KR_LONGEST_NAME, "%s%s%s%s", given, first, cutoff, other);
  if (own)
    snprintf(names[count++], KR_LONGEST_NAME, "%s%s", given, cutoff);
  return count;
}

void kr_note_long_job(const kr_context *context, const kr_model *model, const kr_job *job) {
  const kr_composition *composition = &model->encoder.representation.composition;
  const char *name = kr_basis_of(model)->settings.descriptor->name;
  double seconds = kr_choose_strategy(job, 0).seconds;
  if (seconds < LONG_SECONDS)
    return;
  if (composition->periodic || composition->most_atoms > KR_MOST_ATOMS ||
      kr_fits_gradients(model)) {
    kr_note(context, "%s may take %.0f s here; a smaller --cutoff, or --limit, is cheaper", name,
            seconds);
    return;
  }
  kr_job other = *job;
  double features = (double)kr_bag_of_bonds.width(composition);
  other.cost = kr_features_cost(features, features / 3);
  kr_note(context,
          "%s will take about %.0f s here; --representation bob takes about %.0f s, with "
          "larger errors",
          name, seconds, kr_choose_strategy(&other, 0).seconds);
}
