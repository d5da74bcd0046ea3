#include "model/geometry.h"

#include "base/comm.h"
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
  self->rigid = kr_rigid_reflections(self->atoms, self->positions, NULL, self->reflections);
  return true;
}

bool kr_append_geometry(kr_context *context, const kr_model *model, const kr_data *data,
                        int64_t index, bool has_energy, const double *forces, kr_ragged *records,
                        kr_ragged *gradients) {
  frame self;
  double internal[3 * KR_MOST_ATOMS], *record;
  if (!find_frame(context, model, data, index, &self) ||
      !(record = kr_ragged_append(context, records, KR_POSITIONS + self.length)))
    return false;
  int64_t rows = forces ? self.length - self.rigid : 0;
  record[KR_ENERGY_ROWS] = has_energy;
  record[KR_FORCE_ROWS] = (double)rows;
  memcpy(record + KR_POSITIONS, self.positions, (size_t)self.length * sizeof *record);
  double *gradient = gradients ? kr_ragged_append(context, gradients, rows) : NULL;
  if (gradient && forces) {
    kr_reorder(self.atoms, self.order, forces, internal);
    kr_to_internal(self.atoms, self.rigid, self.reflections, internal);
    for (int64_t i = 0; i < rows; i++)
      gradient[i] = -internal[self.rigid + i];
  }
  return context->status == KR_OK;
}

bool kr_forces_from_rows(kr_context *context, const kr_model *model, const kr_data *data,
                         int64_t index, const double *values, double *forces) {
  frame self;
  double gradient[3 * KR_MOST_ATOMS] = {0};
  if (!find_frame(context, model, data, index, &self))
    return false;
  memcpy(gradient + self.rigid, values, (size_t)(self.length - self.rigid) * sizeof *values);
  kr_to_cartesian(self.atoms, self.rigid, self.reflections, gradient);
  for (int64_t i = 0; i < self.length; i++)
    forces[3L * self.order[i / 3] + i % 3] = -gradient[i];
  return true;
}

bool kr_model_queries(kr_context *context, const kr_model *model, const kr_data *data,
                      kr_spread *records) {
  if (model->fits_forces) {
    for (int64_t i = 0; i < data->samples.local.count && !context->status; i++)
      kr_append_geometry(context, model, data, i, true, NULL, &records->local, NULL);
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
  for (int64_t i = 0; i < geometry->local.count; i++) {
    double rows = kr_record(&geometry->local, i)[KR_FORCE_ROWS];
    int64_t end = model->rows.starts[geometry->first + i + 1];
    for (int64_t row = end - (int64_t)rows; row < end; row++)
      components[row] = (double)(kr_record_length(&geometry->local, i) - KR_POSITIONS) / rows;
  }
  kr_sum(context, components, model->rows.count);
}
