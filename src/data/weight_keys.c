/* Finding the columns by which other fitting programs weigh samples. */
#include "base/comm.h"
#include "base/sort.h"
#include "data/columns.h"
#include "data/elements.h"
#include "data/findings.h"
#include "data/names.h"
#include "data/record.h"

/* The bits of kr_weight_key, or zero if this is no such name. */
static unsigned weighed_by(const kr_data *data, const char *name) {
  kr_parsed_name parsed = kr_parse_name(name);
  if (!data->schema.has_structures) /* a table's "weight" is a feature */
    return kr_is_one_of(name, (const char *[]){"sample_weight", "sample_weights", nullptr}) ? ~0U
                                                                                            : 0;
  if (*parsed.method)
    return 0;
  if (parsed.qualifier == KR_WEIGHT)
    return parsed.quantity ? 1U << parsed.quantity : ~0U;
  if (parsed.qualifier != KR_UNCERTAINTY || !parsed.quantity || !strcasestr(name, "sigma"))
    return 0;
  return parsed.quantity == KR_VIRIAL ? 1U << KR_VIRIAL | 1U << KR_STRESS : 1U << parsed.quantity;
}

static bool is_molecular_weight(const kr_sample *sample, double value) {
  double mass = 0;
  for (int64_t atom = 0; atom < sample->atom_count; atom++)
    mass += kr_element_mass((int)sample->numbers[atom]);
  return fabs(value - mass) < 0.02 * mass;
}

/* The median, where samples without the key count as 1 if it is a weight. False if the values are
 * not weights after all. `values` and `order` have room for all samples. */
static bool find_typical(const kr_context *context, const kr_data *data, double *values,
                         int64_t *order, kr_weight_key *key) {
  int64_t total = data->samples.total, count = 0, masses = 0, negative = 0;
  memset(values, 0, (size_t)total * sizeof *values);
  for (int64_t i = 0; i < data->samples.local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    double value = kr_sample_cell(&sample, key->column);
    masses += is_molecular_weight(&sample, value);
    negative += value < 0;
    values[data->samples.first + i] = isfinite(value) ? value : !key->is_uncertainty;
  }
  kr_sum(context, values, total);
  for (int64_t i = 0; i < total; i++)
    if (values[i] > 0 && !(key->is_uncertainty && values[i] >= KR_VOID_UNCERTAINTY))
      order[count++] = i;
  kr_sort_by_key(order, count, values);
  key->typical = count ? values[order[count / 2]] : 1;
  return !kr_total(context, negative) && 2 * kr_total(context, masses) <= total;
}

bool kr_find_weight_keys(kr_context *context, const kr_options *options, const json_t *labels,
                         kr_data *data) {
  kr_findings *found = &data->schema.findings;
  kr_pool pool = {};
  found->weight_key_count = 0;
  for (int64_t j = 0;
       j < kr_name_count(data->schema.columns) && found->weight_key_count < KR_MOST_WEIGHT_KEYS;
       j++) {
    const char *name = kr_name_at(data->schema.columns, j);
    kr_weight_key key = {j, weighed_by(data, name), strcasestr(name, "sigma") != nullptr, 1};
    if (!key.quantities || kr_has_other_role(data, labels, options, j))
      continue;
    double *values = KR_TAKE(context, &pool, double, data->samples.total);
    int64_t *order = KR_TAKE(context, &pool, int64_t, data->samples.total);
    if (kr_agree(context) && find_typical(context, data, values, order, &key))
      found->weight_keys[found->weight_key_count++] = key;
    kr_pool_release(&pool);
  }
  return context->status == KR_OK;
}
