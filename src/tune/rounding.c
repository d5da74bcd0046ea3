#include "tune/rounding.h"

#include "data/columns.h"
#include "data/names.h"

#include <math.h>

enum { MOST_GAPS = 12, FEWEST_GAPS = 8, MOST_STEPS = 30 };
/* A step below this share of the spread is past what any fit resolves. */
constexpr double NEGLIGIBLE_STEP = 0.003;

/* The step that the smallest gaps between the values are multiples of, or zero. Unlike a test of
 * the bits, this survives printing and a change of unit. */
static double find_step(const double *values, int64_t count, int64_t *order, double *gaps) {
  int64_t found = 0;
  kr_order_by_key(order, count, values);
  for (int64_t i = 1; i < count; i++)
    found += (gaps[found] = values[order[i]] - values[order[i - 1]]) > 0;
  kr_order_by_key(order, found, gaps);
  if (found < (2 * found < count ? 2 : FEWEST_GAPS)) /* many ties are evidence too */
    return 0;
  for (int parts = 1; parts <= 3; parts++) {
    double step = gaps[order[0]] / parts;
    bool fits = true;
    for (int64_t i = 1; fits && i < kr_min(found, MOST_GAPS); i++) {
      double steps = gaps[order[i]] / step;
      fits = steps < MOST_STEPS && fabs(steps - round(steps)) < 0.2;
      step = fits ? gaps[order[i]] / round(steps) : step;
    }
    if (fits)
      return step;
  }
  return 0;
}

double kr_rounding_variance(kr_context *context, const kr_data *data, const kr_model *model,
                            const kr_targets *targets) {
  const char *label = kr_name_at(model->labels, 0);
  if (!data->schema.has_structures || !model->learns_energy || !model->fits_energy)
    return 0;
  int64_t total = data->samples.total, count = 0;
  kr_pool pool = {};
  double *values = KR_TAKE(context, &pool, double, 2 * total), squares = 0, rows = 0, step = 0;
  int64_t *order = KR_TAKE(context, &pool, int64_t, total);
  if (kr_agree(context) && kr_column_find(data, label) >= 0 &&
      kr_column_gather(context, data, label, true, values)) {
    for (int64_t i = 0; i < total; i++)
      count += !isnan(values[count] = values[i]);
    step = find_step(values, count, order, values + total);
  }
  kr_pool_release(&pool);
  for (int64_t i = 0; i < model->rows.count; i++)
    if (targets->components[i] == 0 && targets->weights[i] > 0) {
      squares += targets->values[i] * targets->values[i];
      rows++;
    }
  if (!(step > NEGLIGIBLE_STEP * sqrt(squares / rows)))
    return 0;
  kr_warn(context,
          "'%s' comes in steps of %.2g, as if rounded or stored as float32; no model of it can be "
          "tested more finely",
          label, step);
  return step * step / 12;
}
