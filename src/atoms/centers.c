/* The centres of nystrom for a sum over atoms: single atoms, each in its surroundings. */
#include "atoms/parts.h"
#include "base/random.h"

#include <string.h>

/* A whole record of atoms/structure.h with one atom, whose point is that of an atom among others.
 */
static void append_environment(kr_context *context, const kr_basis *basis, int type,
                               const double *point, kr_ragged *records) {
  double *record = kr_ragged_append(context, records, kr_bare_length(1) + basis->widths[type]);
  if (!record)
    return;
  kr_sample atom = {.atom_count = 1,
                    .numbers = &(double){basis->settings.numbers[type]},
                    .positions = (double[3]){0}};
  kr_structure_write(&basis->settings, &atom, true, false, false, record);
  memcpy(record + kr_bare_length(1), point, (size_t)basis->widths[type] * sizeof *point);
}

/* `self->samples` are at first ascending places among `atom_starts`, where a structure's atoms may
 * come several times. */
static bool take_environments(kr_context *context, const kr_model *model,
                              const int64_t *atom_starts, int64_t count,
                              kr_center_candidates *self) {
  const kr_basis *basis = kr_basis_of(model);
  const kr_sharded *structures = &model->structures;
  for (int64_t i = 0; i < count; i++) {
    int64_t sample = kr_interval_of(atom_starts, structures->total, self->samples[i]),
            atom = self->samples[i] - atom_starts[sample];
    self->samples[i] = sample;
    if (sample < structures->first || sample >= structures->first + structures->local.count)
      continue;
    kr_structure structure =
        kr_structure_view(kr_record(&structures->local, sample - structures->first));
    atom %= structure.sample.atom_count;
    for (int64_t before = 0; before < atom; before++)
      structure.points += basis->widths[(int)structure.types[before]];
    append_environment(context, basis, (int)structure.types[atom], structure.points,
                       &self->records.local);
  }
  return kr_sharded_join(context, &self->records);
}

static bool favor_rare_elements(kr_context *context, kr_pool *pool, const kr_sharded *structures,
                                int64_t *atom_starts) {
  double *all = KR_TAKE(context, pool, double, structures->total);
  const int64_t *weights = kr_draw_weights(context, pool, structures);
  if (!weights || !all)
    return false;
  for (int64_t i = 0, at = structures->first; i < structures->local.count; i++, at++)
    all[at] = (double)(weights[i] * (atom_starts[at + 1] - atom_starts[at]));
  kr_sum(context, all, structures->total);
  for (int64_t i = 0; i < structures->total; i++)
    atom_starts[i + 1] = atom_starts[i] + (int64_t)all[i];
  return true;
}

bool kr_draw_atoms(kr_context *context, kr_pool *pool, const kr_model *model, const kr_data *data,
                   int64_t most, uint64_t seed, kr_center_candidates *self) {
  int64_t *atom_starts = kr_data_atom_starts(context, pool, data);
  if (!atom_starts || (atom_starts[data->samples.total] > most &&
                       !favor_rare_elements(context, pool, &model->structures, atom_starts)))
    return false;
  int64_t total = atom_starts[data->samples.total], count = kr_min(most, total);
  self->samples = KR_TAKE(context, pool, int64_t, count);
  if (!kr_agree(context))
    return false;
  kr_stratified_sample(seed, total, count, self->samples);
  return take_environments(context, model, atom_starts, count, self);
}
