/* Between a molecule's Cartesian forces and the records and rows of molecule/operator.h; and those
 * records in a model's file. */
#include "data/rigid.h"
#include "molecule/operator.h"
#include "molecule/parts.h"

#include <string.h>

/* A structure with its atoms in the model's order, and its internal coordinates. */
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

bool kr_append_molecule(kr_context *context, const kr_model *model, const kr_data *data,
                        int64_t index, kr_labelled labels, kr_ragged *records,
                        kr_ragged *gradients) {
  const double *forces = labels.forces;
  frame self;
  double internal[3 * KR_MOST_ATOMS], *record;
  if (!find_frame(context, model, data, index, &self) ||
      !(record = kr_ragged_append(context, records, KR_POSITIONS_AT + self.length)))
    return false;
  /* Internal coordinates would mix the unknown components into every row. */
  if (forces && !kr_all_finite(forces, self.length))
    self.rigid = 0;
  int64_t rows = forces ? self.length - self.rigid : 0;
  record[KR_ENERGY_ROWS] = labels.has_energy;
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

bool kr_molecule_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *data,
                                  int64_t index, const double *values, double *forces, double *) {

  frame self;
  double gradient[3 * KR_MOST_ATOMS] = {};
  if (!find_frame(context, model, data, index, &self))
    return false;
  self.rigid =
      (int)(self.length - (int64_t)kr_record(&model->structures.local, index)[KR_FORCE_ROWS]);
  memcpy(gradient + self.rigid, values, (size_t)(self.length - self.rigid) * sizeof *values);
  kr_to_cartesian(self.atoms, self.rigid, self.reflections, gradient);
  for (int64_t i = 0; i < self.length; i++)
    forces[3L * self.order[i / 3] + i % 3] = -gradient[i];
  return true;
}

static int64_t geometry_width(const kr_model *model) {
  return KR_POSITIONS_AT + 3 * kr_molecule_state_of(model)->molecule.atoms;
}

static bool is_sound_geometry(const kr_model *model, const double *record) {
  int64_t length = geometry_width(model) - KR_POSITIONS_AT;
  double forces = record[KR_FORCE_ROWS];
  return kr_all_finite(record, KR_POSITIONS_AT + length) &&
         kr_is_whole(record[KR_ENERGY_ROWS], forces == 0, 1) &&
         (forces == 0 || forces == (double)length ||
          kr_is_whole(forces, (double)kr_max(1, length - KR_RIGID_MOTIONS), (double)length - 3));
}

static bool read_geometry(kr_model_reader self, kr_model *model) {
  kr_ragged *local = &model->structures.local;
  bool sound = true;
  if (!kr_store_has_shape(self.context, self.store, "geometry", model->records.total,
                          geometry_width(model)))
    return false;
  for (int64_t i = 0; i < model->records.local.count && !self.context->status; i++)
    kr_ragged_append(self.context, local, geometry_width(model));
  if (!kr_sharded_join(self.context, &model->structures) ||
      !kr_move_records(self.context, self.store, "geometry", &model->structures,
                       geometry_width(model), false))
    return false;
  for (int64_t i = 0; i < local->count; i++)
    sound &= is_sound_geometry(model, kr_record(local, i));
  return kr_require(self, sound, "geometry");
}

bool kr_read_molecules(kr_model_reader self, kr_model *model) {
  return kr_read_rows(self, model) && (!model->fits_forces || read_geometry(self, model));
}

bool kr_write_molecules(kr_context *context, kr_store *store, const kr_model *model) {
  int64_t width = geometry_width(model);
  return (!model->fits_forces ||
          (kr_store_define(context, store, "geometry", KR_FLOAT64, model->structures.total,
                           width) &&
           kr_move_records(context, store, "geometry", &model->structures, width, true))) &&
         kr_write_rows(context, store, model);
}
