#include "tune/probe.h"

#include "base/comm.h"
#include "base/random.h"
#include "data/columns.h"
#include "data/measurements.h"
#include "data/names.h"
#include "data/record.h"
#include "solve/direct.h"

#include <stdio.h>

static bool is_usable(kr_context *context, const kr_data *data, const kr_sample *sample,
                      int64_t column, const kr_probe *self) {
  double virial[9];
  if (kr_is_free_atom(sample))
    return false;
  if (self->needs_virial)
    return kr_read_virial(context, data, sample, KR_TO_FIT, virial) > 0 &&
           ((column >= 0 && isfinite(kr_sample_cell(sample, column))) ||
            kr_sample_array(sample, kr_forces_find(data), 3 * sample->atom_count));
  return column >= 0 && isfinite(kr_sample_cell(sample, column)) &&
         kr_label_weight(data, sample, column, KR_TO_FIT) > 0 &&
         (self->fit == KR_FIT_ENERGY ||
          kr_sample_array(sample, kr_forces_find(data), 3 * sample->atom_count));
}

/* A number that is equal for structures of the same elements. */
static double elements_key(const kr_sample *sample) {
  uint64_t present[2] = {};
  for (int64_t atom = 0; atom < sample->atom_count; atom++)
    present[(int)sample->numbers[atom] / 64] |= UINT64_C(1) << (int)sample->numbers[atom] % 64;
  return kr_uniform(kr_hash(present[0], present[1]), 0);
}

/* A small model learns one set of elements far better than several. So keep the commonest, if it
 * has at least `fewest` samples. Returns how many are kept. */
static int64_t keep_commonest(int64_t *samples, int64_t count, const double *keys, int64_t fewest) {
  int64_t best = 0, most = 0;
  kr_sort_by_key(samples, count, keys);
  for (int64_t first = 0, end = 1; end <= count; end++)
    if (end == count || keys[samples[end]] != keys[samples[first]]) {
      best = end - first > most ? first : best;
      most = kr_max(most, end - first);
      first = end;
    }
  if (most >= fewest)
    memmove(samples, samples + best, (size_t)(count = most) * sizeof *samples);
  kr_sort_indices(samples, count);
  return count;
}

/* Leaves the subset NULL if there are too few. */
static bool take_subset(kr_context *context, const kr_data *data, const kr_model *parent,
                        kr_probe *self) {
  const kr_sharded *samples = &data->samples;
  kr_pool pool = {};
  double *sizes = KR_TAKE(context, &pool, double, 2 * samples->total),
         *keys = sizes + samples->total, atoms = 0;
  int64_t *usable = KR_TAKE(context, &pool, int64_t, samples->total), total = 0;
  int64_t *chosen = KR_TAKE(context, &pool, int64_t, self->most_samples);
  for (int64_t i = 0, column = kr_column_find(data, kr_name_at(parent->labels, 0));
       !context->status && i < samples->local.count; i++) {
    kr_sample sample = kr_data_sample(data, i);
    sizes[samples->first + i] =
        is_usable(context, data, &sample, column, self) ? (double)sample.atom_count : 0;
    keys[samples->first + i] = elements_key(&sample);
  }
  bool ok = kr_agree(context);
  if (ok)
    kr_sum(context, sizes, 2 * samples->total);
  for (int64_t i = 0; ok && i < samples->total; i++)
    if (sizes[i] > 0)
      usable[total++] = i;
  if (ok)
    total =
        keep_commonest(usable, total, keys, kr_min(self->most_samples, 5 * self->fewest_samples));
  for (int64_t i = 0; i < total; i++)
    atoms += sizes[usable[i]];
  int64_t count = kr_min(total, self->most_samples);
  if (kr_pools_atoms(parent) && total)
    count = kr_min(
        count, kr_max(self->fewest_samples, (int64_t)((double)(self->most_atoms * total) / atoms)));
  kr_stratified_sample(0, total, count, chosen);
  for (int64_t i = 0; i < count; i++)
    chosen[i] = usable[chosen[i]];
  ok = ok && (count < self->fewest_samples ||
              kr_data_replicate(context, data, chosen, count, &self->subset));
  kr_pool_release(&pool);
  return ok;
}

/* On the first rows of each structure alone, so that large cells cost no more than small ones. */
static bool solve_leading_rows(kr_context *alone, kr_model *model, const kr_system *system,
                               int64_t most_rows) {
  int64_t samples = model->records.total, count = 0;
  kr_pool pool = {};
  int64_t *list = KR_TAKE(alone, &pool, int64_t, most_rows + samples);
  double *x = KR_TAKE(alone, &pool, double, most_rows + samples);
  for (int64_t i = 0; list && i < samples; i++) {
    int64_t first = kr_first_row(model->rows, i),
            share = kr_max(1, (most_rows - count) / (samples - i));
    for (int64_t row = first; row < kr_min(kr_first_row(model->rows, i + 1), first + share); row++)
      list[count++] = row;
  }
  kr_triangle *factor =
      alone->status
          ? nullptr
          : kr_factor_system(alone, system, list,
                             kr_triangle_plan(count, kr_grid_make(1, 0, 1, 128), true, false),
                             nullptr);
  if (factor)
    kr_take_rows(system->labels, model->rows.count, 1, list, count, x);
  if (factor && kr_triangle_solve(alone, factor, KR_BOTH_HALVES, x, 1))
    kr_put_rows(model->coefficients, model->rows.count, 1, list, count, x);
  kr_triangle_destroy(factor);
  kr_pool_release(&pool);
  return alone->status == KR_OK;
}

static bool fit(kr_context *alone, const kr_spec *spec, const kr_model *parent, kr_probe *self) {
  bool has_forces = self->fit & KR_FIT_FORCES;
  /* With the unit named, any label passes for an energy. */
  kr_spec own = {.options = {.force_scale = spec->options.force_scale, .energy_unit = "eV"},
                 .fit = self->fit};
  kr_settings settings = {.kernel = {kr_function_find(alone, "matern52"), 1}};
  snprintf(settings.representation, sizeof settings.representation, "%s",
           kr_kind_of(parent)->quick_representations[has_forces]);
  kr_targets targets = {};
  bool ok = kr_model_prepare(alone, self->subset, &own, parent->labels, settings, &self->model,
                             &targets) &&
            kr_typical_distance(alone, self->model, &settings.kernel.sigma);
  settings.kernel.sigma *= 3;
  if (ok && kr_model_set_kernel(alone, self->model, settings.kernel)) {
    kr_system system = kr_model_system(self->model, &targets, has_forces ? 1e-5 : 1e-7, 0);
    if (solve_leading_rows(alone, self->model, &system, self->most_rows) &&
        kr_kind_of(parent)->take_coefficients)
      kr_kind_of(parent)->take_coefficients(alone, self->model);
  }
  kr_pool_release(&targets.pool);
  return alone->status == KR_OK;
}

bool kr_probe_run(kr_context *context, const kr_data *data, const kr_spec *spec,
                  const kr_model *parent, kr_probe *self) {
  if (take_subset(context, data, parent, self) && self->subset && context->rank == 0) {
    kr_context alone = kr_context_alone(context);
    bool ok = fit(&alone, spec, parent, self);
    self->own = (kr_predictions){.model = self->model, .data = self->subset};
    if (ok && kr_predict_surface(&alone, true, &self->own))
      self->predicted = &self->own;
    kr_pass_on_trouble(context, &alone);
  }
  return kr_agree(context);
}

void kr_probe_release(kr_probe *self) {
  kr_pool_release(&self->own.pool);
  kr_model_destroy(&self->model);
  kr_data_destroy(&self->subset);
}
