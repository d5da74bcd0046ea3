#include "atoms/structure.h"

#include "base/comm.h"
#include "data/record.h"
#include "data/rigid.h"

typedef double reflections[KR_REFLECTIONS_SIZE];

kr_structure kr_structure_view(const double *record) {
  int64_t atoms = (int64_t)record[KR_ATOM_COUNT];
  const double *types = record + KR_STRUCTURE_HEADER;
  return (kr_structure){{.atom_count = atoms,
                         .positions = types + atoms,
                         .cell = record + KR_CELL,
                         .periodic = (int)record[KR_PERIODIC]},
                        types,
                        (int64_t)record[KR_ENERGY_ROWS],
                        (int64_t)record[KR_FORCE_ROWS],
                        (int64_t)record[KR_STRAIN_ROWS],
                        record + kr_bare_length(atoms)};
}

static int64_t force_rows_of(const kr_sample *sample) {
  reflections normals;
  int64_t atoms = sample->atom_count;
  bool internal = !sample->periodic && atoms > 1 && atoms <= KR_MOST_INTERNAL_ATOMS;
  return 3 * atoms -
         (internal ? kr_rigid_reflections(atoms, sample->positions, nullptr, normals) : 0);
}

void kr_structure_write(const kr_atom_settings *settings, const kr_sample *sample, bool value,
                        bool forces, bool strain, double *record) {
  int64_t atoms = sample->atom_count;
  record[KR_ENERGY_ROWS] = value;
  record[KR_FORCE_ROWS] = forces ? (double)force_rows_of(sample) : 0;
  record[KR_STRAIN_ROWS] = strain ? KR_STRAINS : 0;
  record[KR_ATOM_COUNT] = (double)atoms;
  record[KR_PERIODIC] = sample->periodic;
  for (int i = 0; i < 9; i++)
    record[KR_CELL + i] = sample->cell ? sample->cell[i] : 0;
  for (int64_t atom = 0; atom < atoms; atom++)
    record[KR_STRUCTURE_HEADER + atom] = settings->type_of[(int)sample->numbers[atom]];
  memcpy(record + KR_STRUCTURE_HEADER + atoms, sample->positions,
         (size_t)(3 * atoms) * sizeof *record);
}

bool kr_structure_is_sound(const kr_atom_settings *settings, const double *record, int64_t length) {
  bool sound = length > KR_STRUCTURE_HEADER;
  for (int64_t i = 0; sound && i < length; i++)
    sound = i < KR_CELL ? kr_is_whole(record[i], 0, 3.0 * KR_MAX_ATOMS) : isfinite(record[i]);
  if (!sound || kr_bare_length((int64_t)record[KR_ATOM_COUNT]) != length)
    return false;
  kr_structure self = kr_structure_view(record);
  for (int64_t atom = 0; atom < self.sample.atom_count; atom++)
    sound &= kr_is_whole(self.types[atom], 0, settings->types - 1);
  return sound && self.sample.periodic < 8 && self.value_rows <= 1 &&
         (!self.strain_rows || self.strain_rows == KR_STRAINS) &&
         (!self.force_rows || kr_has_cartesian_rows(&self) ||
          self.force_rows == force_rows_of(&self.sample)) &&
         self.value_rows + kr_gradient_rows(&self) > 0;
}

int64_t kr_most_atoms(const kr_ragged *records) {
  int64_t most = 1;
  for (int64_t i = 0; i < records->count; i++)
    most = kr_max(most, (int64_t)kr_record(records, i)[KR_ATOM_COUNT]);
  return most;
}

/* Returns the degrees of freedom that come before the force rows. */
static int64_t turn(const kr_structure *self, bool inwards, double *dofs) {
  reflections normals;
  int64_t atoms = self->sample.atom_count, rigid = 3 * atoms - self->force_rows;
  if (rigid && self->force_rows) {
    kr_rigid_reflections(atoms, self->sample.positions, nullptr, normals);
    (inwards ? kr_to_internal : kr_to_cartesian)(atoms, (int)rigid, normals, dofs);
  }
  return rigid;
}

void kr_rows_to_dofs(const kr_structure *self, const double *rows, double *dofs) {
  int64_t length = 3 * self->sample.atom_count;
  memset(dofs, 0, (size_t)(length + KR_STRAINS) * sizeof *dofs);
  memcpy(dofs + length - self->force_rows, rows, (size_t)self->force_rows * sizeof *dofs);
  turn(self, false, dofs);
  for (int64_t i = 0; i < self->strain_rows; i++)
    dofs[length + i] = rows[self->force_rows + i] / sqrt((double)self->sample.atom_count);
}

void kr_dofs_to_rows(const kr_structure *self, double *dofs, double *rows) {
  int64_t atoms = self->sample.atom_count;
  memcpy(rows, dofs + turn(self, true, dofs), (size_t)self->force_rows * sizeof *dofs);
  for (int64_t i = 0; i < self->strain_rows; i++)
    rows[self->force_rows + i] = dofs[3 * atoms + i] / sqrt((double)atoms);
}

void kr_tensor_to_strains(const double *tensor, double *strains) {
  for (int64_t axis = 0; axis < 3; axis++) {
    int64_t u = (axis + 1) % 3, v = (axis + 2) % 3;
    strains[axis] = tensor[4 * axis];
    strains[3 + axis] = M_SQRT1_2 * (tensor[3 * u + v] + tensor[3 * v + u]);
  }
}

void kr_strains_to_tensor(const double *strains, double *tensor) {
  for (int64_t axis = 0; axis < 3; axis++) {
    int64_t u = (axis + 1) % 3, v = (axis + 2) % 3;
    tensor[4 * axis] = strains[axis];
    tensor[3 * u + v] = tensor[3 * v + u] = M_SQRT1_2 * strains[3 + axis];
  }
}

int64_t *kr_draw_weights(kr_context *context, kr_pool *pool, const kr_sharded *structures) {
  enum { LEAST_SHARE = 20 }; /* one structure in this many, for each element */
  const kr_ragged *own = &structures->local;
  int64_t *weights = KR_TAKE(context, pool, int64_t, own->count);
  double holders[KR_MOST_TYPES] = {};
  if (!kr_agree(context))
    return nullptr;
  for (int64_t i = 0; i < own->count; i++) {
    kr_structure structure = kr_structure_view(kr_record(own, i));
    bool has[KR_MOST_TYPES] = {};
    for (int64_t atom = 0; atom < structure.sample.atom_count; atom++)
      has[(int)structure.types[atom]] = true;
    for (int type = 0; type < KR_MOST_TYPES; type++)
      holders[type] += has[type];
  }
  kr_sum(context, holders, KR_MOST_TYPES);
  for (int64_t i = 0; i < own->count; i++) {
    kr_structure structure = kr_structure_view(kr_record(own, i));
    double fewest = INFINITY;
    for (int64_t atom = 0; atom < structure.sample.atom_count; atom++)
      fewest = fmin(fewest, holders[(int)structure.types[atom]]);
    weights[i] = 1 + structures->total / (LEAST_SHARE * (int64_t)fewest + 1);
  }
  return weights;
}
