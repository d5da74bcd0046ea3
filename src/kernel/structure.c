#include "kernel/structure.h"

#include "base/comm.h"
#include "data/record.h"
#include "represent/rigid.h"

typedef double reflections[KR_REFLECTIONS_SIZE];

kr_structure kr_structure_view(const double *record) {
  int64_t atoms = (int64_t)record[KR_ATOM_COUNT];
  const double *kinds = record + KR_STRUCTURE_HEAD;
  return (kr_structure){{.atom_count = atoms,
                         .positions = kinds + atoms,
                         .cell = record + KR_CELL,
                         .periodic = (int)record[KR_PERIODIC]},
                        kinds,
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

void kr_structure_write(const kr_fchl19 *settings, const kr_sample *sample, bool value, bool forces,
                        bool strain, double *record) {
  int64_t atoms = sample->atom_count;
  record[KR_ENERGY_ROWS] = value;
  record[KR_FORCE_ROWS] = forces ? (double)force_rows_of(sample) : 0;
  record[KR_STRAIN_ROWS] = strain ? KR_STRAINS : 0;
  record[KR_ATOM_COUNT] = (double)atoms;
  record[KR_PERIODIC] = sample->periodic;
  for (int i = 0; i < 9; i++)
    record[KR_CELL + i] = sample->cell ? sample->cell[i] : 0;
  for (int64_t atom = 0; atom < atoms; atom++)
    record[KR_STRUCTURE_HEAD + atom] = settings->kind_of[(int)sample->numbers[atom]];
  memcpy(record + KR_STRUCTURE_HEAD + atoms, sample->positions,
         (size_t)(3 * atoms) * sizeof *record);
}

bool kr_structure_is_sound(const kr_fchl19 *settings, const double *record, int64_t length) {
  bool sound = length > KR_STRUCTURE_HEAD;
  for (int64_t i = 0; sound && i < length; i++)
    sound = i < KR_CELL ? kr_is_whole(record[i], 0, 3.0 * KR_MAX_ATOMS) : isfinite(record[i]);
  if (!sound || kr_bare_length((int64_t)record[KR_ATOM_COUNT]) != length)
    return false;
  kr_structure self = kr_structure_view(record);
  for (int64_t atom = 0; atom < self.sample.atom_count; atom++)
    sound &= kr_is_whole(self.kinds[atom], 0, settings->kinds - 1);
  return sound && self.sample.periodic < 8 && self.value_rows <= 1 &&
         (!self.strain_rows || self.strain_rows == KR_STRAINS) &&
         (!self.force_rows || kr_has_cartesian_rows(&self) ||
          self.force_rows == force_rows_of(&self.sample)) &&
         self.value_rows + kr_slope_rows(&self) > 0;
}

int64_t kr_most_atoms(const kr_ragged *records) {
  int64_t most = 1;
  for (int64_t i = 0; i < records->count; i++)
    most = kr_max(most, (int64_t)kr_record(records, i)[KR_ATOM_COUNT]);
  return most;
}

/* Returns the moves that come before the force rows. */
static int64_t turn(const kr_structure *self, bool inwards, double *moves) {
  reflections normals;
  int64_t atoms = self->sample.atom_count, rigid = 3 * atoms - self->force_rows;
  if (rigid && self->force_rows) {
    kr_rigid_reflections(atoms, self->sample.positions, nullptr, normals);
    (inwards ? kr_to_internal : kr_to_cartesian)(atoms, (int)rigid, normals, moves);
  }
  return rigid;
}

void kr_rows_to_moves(const kr_structure *self, const double *rows, double *moves) {
  int64_t length = 3 * self->sample.atom_count;
  memset(moves, 0, (size_t)(length + KR_STRAINS) * sizeof *moves);
  memcpy(moves + length - self->force_rows, rows, (size_t)self->force_rows * sizeof *moves);
  turn(self, false, moves);
  for (int64_t i = 0; i < self->strain_rows; i++)
    moves[length + i] = rows[self->force_rows + i] / sqrt((double)self->sample.atom_count);
}

void kr_moves_to_rows(const kr_structure *self, double *moves, double *rows) {
  int64_t atoms = self->sample.atom_count;
  memcpy(rows, moves + turn(self, true, moves), (size_t)self->force_rows * sizeof *moves);
  for (int64_t i = 0; i < self->strain_rows; i++)
    rows[self->force_rows + i] = moves[3 * atoms + i] / sqrt((double)atoms);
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

int64_t *kr_draw_weights(kr_context *context, kr_pool *pool, const kr_spread *structures) {
  enum { LEAST_SHARE = 20 }; /* one structure in this many, for each element */
  const kr_ragged *own = &structures->local;
  int64_t *weights = KR_TAKE(context, pool, int64_t, own->count);
  double holders[KR_MOST_KINDS] = {};
  if (!kr_agree(context))
    return nullptr;
  for (int64_t i = 0; i < own->count; i++) {
    kr_structure structure = kr_structure_view(kr_record(own, i));
    bool has[KR_MOST_KINDS] = {};
    for (int64_t atom = 0; atom < structure.sample.atom_count; atom++)
      has[(int)structure.kinds[atom]] = true;
    for (int kind = 0; kind < KR_MOST_KINDS; kind++)
      holders[kind] += has[kind];
  }
  kr_sum(context, holders, KR_MOST_KINDS);
  for (int64_t i = 0; i < own->count; i++) {
    kr_structure structure = kr_structure_view(kr_record(own, i));
    double fewest = INFINITY;
    for (int64_t atom = 0; atom < structure.sample.atom_count; atom++)
      fewest = fmin(fewest, holders[(int)structure.kinds[atom]]);
    weights[i] = 1 + structures->total / (LEAST_SHARE * (int64_t)fewest + 1);
  }
  return weights;
}
