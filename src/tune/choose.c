#include "tune/choose.h"

#include "atoms/defaults.h"
#include "data/columns.h"
#include "molecule/symmetry.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static void add_kernels(const kr_data *data, const kr_spec *spec, const char *representation,
                        bool standardize, kr_candidates *list) {
  /* A surface must be smooth, and the sorted representations are not. */
  bool atoms = kr_atomic_descriptor_of(representation),
       surface = atoms || strcasecmp(representation, "inverse-distance") == 0;
  bool molecules = !surface && strcasecmp(representation, "features") != 0;
  for (int i = 0; i < KR_FUNCTION_COUNT; i++) {
    const kr_function *function = &kr_functions[molecules && i < 2 ? 1 - i : i];
    bool smooth = function->metric != KR_MANHATTAN && function->radial != KR_MATERN32;
    if (spec->function ? function != spec->function
                       : function->metric == KR_PRECOMPUTED || (surface && !smooth) ||
                             (molecules && function->radial == KR_MATERN52) ||
                             (atoms && function->radial != kr_kernel_for_atoms(data, spec)))
      continue;
    double sigma = spec->options.gamma != 0 ? kr_sigma_from_gamma(function, spec->options.gamma)
                                            : spec->options.sigma;
    kr_settings *settings = &list->all[list->count++];
    *settings = (kr_settings){.standardize = standardize,
                              .kernel = {function, function->metric == KR_PRECOMPUTED ? 1 : sigma},
                              .lambda = spec->options.lambda};
    snprintf(settings->representation, sizeof settings->representation, "%s", representation);
  }
}

/* One system has one formula, and atoms that can be told apart. Clusters and isomers have none that
 * can, and need a sum over atoms; where that is in doubt, both are tried. The names end with NULL.
 */
static void list_for_structures(kr_context *context, const kr_data *data, const kr_spec *spec,
                                bool may_sum, const char **names) {
  kr_composition composition = data->composition;
  kr_molecule molecule = {};
  kr_context quiet = *context;
  quiet.quiet++;
  bool one_system = composition.uniform && composition.most_atoms > 1 &&
                    composition.most_atoms <= KR_MOST_ATOMS &&
                    kr_molecule_find(&quiet, data, "auto", &molecule);
  int32_t order[KR_MOST_ATOMS];
  for (int64_t i = 0; one_system && !quiet.status && i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_molecule_match(&quiet, &molecule, data, &sample, order);
  }
  one_system = kr_agree(&quiet) && one_system;
  kr_pass_on_trouble(context, &quiet);
  bool has_forces = kr_forces_find(data) >= 0, needs_forces = spec->fit & KR_FIT_FORCES;
  bool is_in_doubt = !one_system || molecule.is_in_doubt;
  may_sum &= is_in_doubt && composition.most_atoms > 1;
  if (may_sum)
    *names++ = "fchl19";
  if (one_system || (needs_forces && !may_sum))
    *names++ = "inverse-distance";
  if (is_in_doubt && !may_sum && !needs_forces && !(one_system && has_forces)) {
    *names++ = "bob";
    *names = one_system ? nullptr : "coulomb";
  }
  kr_molecule_release(&molecule);
}

static bool list_candidates(kr_context *context, const kr_data *data, const kr_spec *spec,
                            bool prefers_atoms, kr_candidates *list) {
  const char *names[3] = {spec->options.representation};
  if (!names[0])
    names[0] = json_string_value(json_object_get(data->schema.representation, "name"));
  if (!names[0] && (!data->schema.has_structures || data->schema.feature_count))
    names[0] = "features";
  if (!names[0] && kr_suits_atoms(context, data, spec, prefers_atoms))
    names[0] = "fchl19";
  if (!names[0] && spec->symmetry_file)
    names[0] = "inverse-distance";
  if (!names[0])
    list_for_structures(context, data, spec, prefers_atoms && kr_allows_atoms(context, data, spec),
                        names);
  if (!kr_atomic_descriptor_of(names[0]) && spec->options.cutoff != 0)
    return kr_fail(context, KR_ERROR_ARGUMENT, "--cutoff is for the representation fchl19");
  for (const char **name = names; *name; name++) {
    char completed[KR_MOST_VARIANTS][KR_LONGEST_NAME];
    int count =
        kr_atomic_descriptor_of(*name) ? kr_name_atoms(context, data, spec, *name, completed) : 0;
    for (int i = 0; i < kr_max(count, 1); i++)
      add_kernels(data, spec, count ? completed[i] : *name, spec->options.standardize, list);
  }
  /* A table's columns often have different units. A given width fixes the scale, though. */
  if (names[0] && strcasecmp(names[0], "features") == 0 && !spec->options.standardize &&
      !spec->options.no_standardize && list->all[0].kernel.sigma == 0)
    add_kernels(data, spec, names[0], true, list);
  return context->status == KR_OK;
}

bool kr_list_candidates(kr_context *context, const kr_data *data, const kr_spec *spec,
                        kr_candidates *list) {
  return list_candidates(context, data, spec, true, list);
}

bool kr_first_choice(kr_context *context, const kr_data *data, const kr_spec *spec,
                     bool as_in_training, kr_settings *choice) {
  kr_candidates list = {};
  if (!list_candidates(context, data, spec, as_in_training, &list))
    return false;
  /* The last of fchl19's is the published one. */
  *choice = list.all[kr_atomic_descriptor_of(list.all[0].representation) && !as_in_training
                         ? list.count - 1
                         : 0];
  return true;
}

bool kr_describe_pool(kr_context *context, const kr_data *pool, const kr_spec *spec,
                      kr_model **model) {
  kr_settings choice;
  if (!kr_first_choice(context, pool, spec, false, &choice))
    return false;
  kr_metric metric = spec->function ? spec->function->metric : KR_SQUARED_EUCLIDEAN;
  if (metric == KR_PRECOMPUTED)
    return kr_fail(context, KR_ERROR_ARGUMENT, "a precomputed kernel gives no distances");
  choice.kernel = kr_distance_kernel(metric);
  json_t *labels = spec->options.labels.count ? kr_label_names(context, pool, &spec->options.labels)
                                              : kr_labels_by_name(pool);
  bool ok = labels && kr_model_prepare(context, pool, spec, labels, choice, model, nullptr);
  json_decref(labels);
  return ok;
}

bool kr_leaves_features_to_model(kr_context *context, const kr_options *options, bool asks_more) {
  return !(asks_more || options->standardize || options->representation || options->cutoff != 0 ||
           options->symmetry) ||
         kr_fail(context, KR_ERROR_ARGUMENT,
                 "a model brings its own samples, features and metric; to choose others, give data "
                 "without it");
}

json_t *kr_labels_to_leave_out(kr_context *context, const kr_data *data, const kr_spec *spec) {
  bool table = !data->schema.has_structures && !data->schema.feature_count;
  return table ? kr_label_names(context, data, &spec->options.labels) : json_array();
}
