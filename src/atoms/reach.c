/* How far an atom may be from all the training atoms before it counts as unlike them. */
#include "atoms/cloud.h"
#include "atoms/parts.h"
#include "base/random.h"
#include "interface/form.h"

#include <math.h>

bool kr_measure_atomic_reach(kr_context *context, kr_model *model) {
  /* Each costs as much as two rows of K. */
  enum { FEWEST = 64, SHARE = 100 };
  const kr_basis *basis = kr_basis_of(model);
  const kr_sharded *records = &model->structures;
  int64_t count = kr_min(records->total, kr_max(FEWEST, records->total / SHARE));
  kr_pool pool = {};
  kr_gathering sources = {}, queries = {};
  int64_t *samples = KR_TAKE(context, &pool, int64_t, count);
  double *distances = KR_TAKE(context, &pool, double, records->total + count);
  bool *chosen = KR_TAKE(context, &pool, bool, records->total);
  if (!context->status) {
    kr_stratified_sample(0, records->total, count, samples);
    for (int64_t i = 0; i < count; i++)
      chosen[samples[i]] = true;
    if (kr_gather_sites(context, basis, &records->local, nullptr, false, &sources))
      kr_gather_sites(context, basis, &records->local, chosen + records->first, false, &queries);
  }
  double floor = 1e-10 * basis->typical_distance * basis->typical_distance; /* not to itself */
  bool ok = kr_cloud_sweep(context, basis, model->kernel, sources.cloud, floor, queries.cloud);
  for (int64_t i = 0; ok && i < queries.count; i++) {
    kr_structure structure = kr_structure_view(kr_record(&records->local, queries.records[i]));
    /* An isolated atom is far from all; a centre only looks like one. */
    if (model->form->has_centers || !kr_is_lone_atom(&basis->settings, &structure.sample))
      kr_sum_sites(basis, queries.cloud, queries.cursors[i], &structure, nullptr,
                   distances + records->first + queries.records[i]);
  }
  if (ok) {
    kr_sum(context, distances, records->total);
    for (int64_t i = 0; i < count; i++)
      distances[records->total + i] = isfinite(distances[samples[i]]) ? distances[samples[i]] : 0;
    model->reach = kr_reach_from(distances + records->total, count, samples);
  }
  kr_pool_release(&sources.pool);
  kr_pool_release(&queries.pool);
  kr_pool_release(&pool);
  return ok;
}
