#include "model/weights.h"

#include "base/lists.h"
#include "base/memory.h"
#include "data/columns.h"
#include "data/names.h"

#include <math.h>
#include <string.h>

static bool read_column(kr_context *context, const kr_data *data, const char *name,
                        double *weights) {
  if (!kr_column_gather(context, data, name, false, weights))
    return false;
  for (int64_t i = 0; i < data->samples.local.count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    if (weights[data->samples.first + i] < 0)
      kr_fail_at(context, data, &sample, "the weight '%s' is negative; weights are zero or more",
                 name);
  }
  return kr_agree(context);
}

/* Sets the weight of the group that `rule`, "NAME=WEIGHT", names. */
static void apply_rule(kr_context *context, const kr_data *data, const char *key,
                       const json_t *names, const int64_t *groups, const char *rule,
                       double *weights) {
  const char *equals = strrchr(rule, '=');
  char *end = nullptr;
  double weight = equals ? kr_strtod(equals + 1, &end) : -1;
  if (!(weight >= 0 && weight < 1e100) || end == equals + 1 || *end) {
    kr_fail(context, KR_ERROR_ARGUMENT, "--group-weight takes NAME=WEIGHT, not '%s'", rule);
    return;
  }
  size_t length = (size_t)(equals - rule);
  int64_t group = kr_name_count(names) - 1;
  while (group >= 0 &&
         (strncmp(kr_name_at(names, group), rule, length) != 0 || kr_name_at(names, group)[length]))
    group--;
  if (group < 0)
    kr_warn(context, "no sample has %s=%.*s; its values are: %s", key, (int)length, rule,
            kr_format_names(names).text);
  for (int64_t i = 0; i < data->samples.total; i++)
    weights[i] = groups[i] == group ? weight : weights[i];
}

static bool read_groups(kr_context *context, const kr_data *data, const kr_options *options,
                        double *weights) {
  const char *key = options->weight ? options->weight : KR_USUAL_GROUP_KEY;
  int64_t *groups = kr_allocate(context, data->samples.total, sizeof *groups);
  json_t *names = kr_agree(context) ? kr_column_groups(context, data, key, groups) : nullptr;
  for (int i = 0; names && i < options->group_weights.count; i++)
    apply_rule(context, data, key, names, groups, options->group_weights.names[i], weights);
  json_decref(names);
  kr_free(groups);
  return kr_agree(context);
}

bool kr_read_weights(kr_context *context, const kr_data *data, const kr_options *options,
                     const double *energies, double *weights) {
  int64_t samples = data->samples.total;
  double lowest = INFINITY, total = 0;
  for (int64_t i = 0; i < samples; i++)
    weights[i] = 1;
  if (options->group_weights.count
          ? !read_groups(context, data, options, weights)
          : options->weight && !read_column(context, data, options->weight, weights))
    return false;
  for (int64_t i = 0; i < samples; i++)
    lowest = weights[i] > 0 ? fmin(lowest, energies[i]) : lowest;
  for (int64_t i = 0; i < samples; i++) {
    if (options->energy_weight != 0 && weights[i] > 0 && !isnan(energies[i]))
      weights[i] *=
          pow(options->energy_weight / (options->energy_weight + energies[i] - lowest), 2);
    total += weights[i];
  }
  return total > 0 || kr_fail(context, KR_ERROR_INPUT,
                              "all the weights in %s are zero, among the %ld samples to fit",
                              data->schema.source, (long)samples);
}
