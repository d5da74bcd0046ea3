#include "model/atomic_surface.h"

#include "base/comm.h"
#include "base/random.h"
#include "data/units.h"
#include "model/potential.h"

#include <math.h>

bool kr_has_core(const kr_model *model) {
  return model->encoder.representation.core.onsets[0][0] > 0 && model->energy_unit &&
         !kr_lacks_forces(model);
}

kr_atomic_surface kr_atomic_surface_of(const kr_model *model) {
  const json_t *baseline = json_array_get(model->baselines, 0),
               *elements = json_object_get(baseline, "elements");
  kr_atomic_surface self = {
      .basis = model->encoder.basis,
      .kernel = model->kernel,
      .core = model->encoder.representation.core,
      .core_unit =
          kr_has_core(model) ? kr_energy_factor(kr_energy_unit("eV"), model->energy_unit) : 0,
      .constant = json_number_value(json_object_get(baseline, "constant")),
      .reach = model->reach};
  for (int kind = 0; kind < self.basis.settings.kinds; kind++)
    self.elements[kind] = json_number_value(
        json_object_get(elements, kr_element_symbol(self.basis.settings.numbers[kind])));
  return self;
}

bool kr_fold_model(kr_context *context, const kr_model *model, kr_gathering *sources) {
  const kr_spread *records = &model->geometry;
  const int64_t *starts = model->rows.starts;
  return kr_gather_sites(context, &model->encoder.basis, &records->local, nullptr,
                         starts != nullptr, sources) &&
         kr_fold_sites(context, &model->encoder.basis, &records->local,
                       starts ? starts + records->first : nullptr,
                       model->coefficients + kr_first_row(model->rows, records->first), sources);
}

/* Half of each pair's, for the visited atom. */
static double add_core(const kr_atomic_surface *self, const kr_describer *describer,
                       double *moves) {
  double energy = 0, share = self->core_unit / 2;
  for (const kr_neighbor *other = describer->neighbors;
       other < describer->neighbors + describer->count; other++) {
    double slope, gradient[3];
    energy += share * kr_core_energy(&self->core, &self->basis.settings, describer->kind,
                                     other->kind, other->distance, &slope);
    if (!moves || slope == 0)
      continue;
    for (int axis = 0; axis < 3; axis++)
      gradient[axis] = share * slope * other->offset[axis] / other->distance;
    kr_add_pair_gradient(describer, other, gradient, moves);
  }
  return energy;
}

kr_conclusion kr_conclude(const kr_atomic_surface *self, const kr_cloud *queries, kr_cursor cursor,
                          kr_describer *describer, double *moves, double *energies) {
  const kr_structure *structure = &describer->structure;
  int64_t atoms = structure->sample.atom_count;
  kr_conclusion result = {};
  double farthest;
  result.energy = kr_sum_sites(&self->basis, queries, cursor, structure, energies, &farthest);
  if (moves)
    kr_unfold_sites(queries, cursor, describer, moves);
  for (int64_t atom = 0; atom < atoms; atom++) {
    double core = 0;
    if (self->core_unit != 0) {
      kr_describer_visit(describer, atom);
      result.core += core = add_core(self, describer, moves);
    }
    double more =
        core + self->elements[(int)structure->kinds[atom]] + self->constant / (double)atoms;
    result.energy += more;
    if (energies)
      energies[atom] += more;
  }
  result.extrapolation = farthest / self->reach;
  return describer->failed ? (kr_conclusion){NAN, INFINITY, 0} : result;
}

bool kr_measure_atomic_reach(kr_context *context, kr_model *model) {
  /* Each costs as much as two rows of K. */
  enum { FEWEST = 64, SHARE = 100 };
  const kr_basis *basis = &model->encoder.basis;
  const kr_spread *records = &model->geometry;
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
  double floor = 1e-10 * basis->spread * basis->spread; /* not to itself */
  bool ok = kr_cloud_sweep(context, basis, model->kernel, sources.cloud, floor, queries.cloud);
  for (int64_t i = 0; ok && i < queries.count; i++) {
    kr_structure structure = kr_structure_view(kr_record(&records->local, queries.records[i]));
    /* An isolated atom is far from all; a centre only looks like one. */
    if (model->approximation == KR_NYSTROM ||
        !kr_is_isolated_atom(&basis->settings, &structure.sample))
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
