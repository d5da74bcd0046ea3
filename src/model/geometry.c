#include "model/geometry.h"

#include "base/comm.h"
#include "data/record.h"
#include "kernel/forces.h"
#include "represent/rigid.h"

#include <string.h>

typedef struct {
  int64_t atoms, length;
  int rigid;
  int32_t order[KR_MOST_ATOMS];
  double positions[3 * KR_MOST_ATOMS], reflections[KR_RIGID_MOTIONS * 3 * KR_MOST_ATOMS];
} frame;

static bool find_frame(kr_context *context, const kr_model *model, const kr_data *data,
                       int64_t index, frame *self) {
  kr_sample sample = kr_data_sample(data, index);
  if (!kr_representation_check(context, &model->encoder.representation, data, &sample, self->order))
    return false;
  self->atoms = sample.atom_count;
  self->length = 3 * sample.atom_count;
  kr_reorder(self->atoms, self->order, sample.positions, self->positions);
  self->rigid = kr_rigid_reflections(self->atoms, self->positions, nullptr, self->reflections);
  return true;
}

/* Internal coordinates would mix the unknown components into every row. */
static bool is_partly_known(const double *forces, int64_t atoms) {
  return kr_first_nonfinite(forces, 3 * atoms) >= 0;
}

static bool append_structure(kr_context *context, const kr_model *model, const kr_data *data,
                             int64_t index, bool has_energy, const double *forces,
                             const double *virial, kr_ragged *records, kr_ragged *gradients) {
  if (!kr_append_structure(context, &model->encoder.representation, data, index, has_energy, forces,
                           virial, records))
    return false;
  double *record = kr_record(records, records->count - 1);
  if (forces && is_partly_known(forces, (int64_t)record[KR_ATOM_COUNT]))
    record[KR_FORCE_ROWS] = 3 * record[KR_ATOM_COUNT];
  kr_structure structure = kr_structure_view(record);
  int64_t length = 3 * structure.sample.atom_count, rows = kr_slope_rows(&structure);
  double *moves = kr_allocate(context, length + KR_STRAINS, sizeof *moves);
  double *gradient = kr_ragged_append(context, gradients, rows);
  if (moves && gradient) {
    if (forces)
      memcpy(moves, forces, (size_t)length * sizeof *moves);
    if (virial)
      kr_tensor_to_strains(virial, moves + length);
    kr_moves_to_rows(&structure, moves, gradient);
    for (int64_t i = 0; i < rows; i++)
      gradient[i] = -gradient[i];
  }
  kr_free(moves);
  return context->status == KR_OK;
}

bool kr_append_geometry(kr_context *context, const kr_model *model, const kr_data *data,
                        int64_t index, bool has_energy, const double *forces, const double *virial,
                        kr_ragged *records, kr_ragged *gradients) {
  if (kr_is_atomic(model))
    return append_structure(context, model, data, index, has_energy, forces, virial, records,
                            gradients);
  frame self;
  double internal[3 * KR_MOST_ATOMS], *record;
  if (!find_frame(context, model, data, index, &self) ||
      !(record = kr_ragged_append(context, records, KR_POSITIONS_AT + self.length)))
    return false;
  if (forces && is_partly_known(forces, self.atoms))
    self.rigid = 0;
  int64_t rows = forces ? self.length - self.rigid : 0;
  record[KR_ENERGY_ROWS] = has_energy;
  record[KR_FORCE_ROWS] = (double)rows;
  memcpy(record + KR_POSITIONS_AT, self.positions, (size_t)self.length * sizeof *record);
  double *gradient = gradients ? kr_ragged_append(context, gradients, rows) : nullptr;
  if (gradient && forces) {
    kr_reorder(self.atoms, self.order, forces, internal);
    kr_to_internal(self.atoms, self.rigid, self.reflections, internal);
    for (int64_t i = 0; i < rows; i++)
      gradient[i] = -internal[self.rigid + i];
  }
  return context->status == KR_OK;
}

void kr_moves_to_forces(int64_t atoms, const double *moves, double factor, double *forces,
                        double *virial) {
  for (int64_t i = 0; forces && i < 3 * atoms; i++)
    forces[i] = -factor * moves[i];
  if (virial)
    kr_strains_to_tensor(moves + 3 * atoms, virial);
  for (int i = 0; virial && i < 9; i++)
    virial[i] *= -factor;
}

static bool unpack_structure(kr_context *context, kr_structure structure, const double *values,
                             double *forces, double *virial) {
  int64_t atoms = structure.sample.atom_count;
  double *moves = kr_allocate(context, kr_move_count(atoms), sizeof *moves);
  if (!moves)
    return false;
  kr_rows_to_moves(&structure, values, moves);
  /* The rows have been divided by the root of the atoms, and now once more. */
  for (int i = 0; i < KR_STRAINS; i++)
    moves[3 * atoms + i] *= (double)atoms;
  kr_moves_to_forces(atoms, moves, 1, structure.force_rows ? forces : nullptr,
                     structure.strain_rows ? virial : nullptr);
  kr_free(moves);
  return true;
}

bool kr_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *data,
                         int64_t index, const double *values, double *forces, double *virial) {
  if (kr_is_atomic(model))
    return unpack_structure(context, kr_structure_view(kr_record(&model->geometry.local, index)),
                            values, forces, virial);
  frame self;
  double gradient[3 * KR_MOST_ATOMS] = {};
  if (!find_frame(context, model, data, index, &self))
    return false;
  self.rigid =
      (int)(self.length - (int64_t)kr_record(&model->geometry.local, index)[KR_FORCE_ROWS]);
  memcpy(gradient + self.rigid, values, (size_t)(self.length - self.rigid) * sizeof *values);
  kr_to_cartesian(self.atoms, self.rigid, self.reflections, gradient);
  for (int64_t i = 0; i < self.length; i++)
    forces[3L * self.order[i / 3] + i % 3] = -gradient[i];
  return true;
}

bool kr_model_queries(kr_context *context, const kr_model *model, const kr_data *data,
                      kr_spread *records) {
  if (kr_is_atomic(model))
    return kr_encode_atoms(context, &model->encoder, data, nullptr, records);
  if (model->fits_forces) {
    for (int64_t i = 0; i < data->samples.local.count && !context->status; i++)
      kr_append_geometry(context, model, data, i, true, nullptr, nullptr, &records->local, nullptr);
    return kr_spread_join(context, records);
  }
  bool ok = kr_encode(context, &model->encoder, data, records);
  for (int64_t i = 0; ok && model->encoder.metric == KR_PRECOMPUTED && i < records->local.count;
       i++)
    kr_record(&records->local, i)[model->encoder.representation.width] = -1;
  return ok;
}

void kr_count_components(const kr_context *context, const kr_model *model, double *components) {
  const kr_spread *geometry = &model->geometry;
  for (int64_t i = 0; kr_fits_slopes(model) && i < geometry->local.count; i++) {
    const double *record = kr_record(&geometry->local, i);
    double atoms = kr_is_atomic(model) ? record[KR_ATOM_COUNT]
                                       : (double)model->encoder.representation.molecule.atoms;
    const int64_t *starts = model->rows.starts + geometry->first + i;
    int64_t first = starts[0] + (int64_t)record[KR_ENERGY_ROWS];
    for (int64_t row = first; row < starts[1]; row++)
      components[row] =
          row < first + (int64_t)record[KR_FORCE_ROWS] ? 3 * atoms / record[KR_FORCE_ROWS] : -1;
  }
  kr_sum(context, components, model->rows.count);
}
