/* Predictions with forces: each rank takes its own structures through the potential. */
#include "base/comm.h"
#include "model/potential.h"
#include "model/predict.h"

#include <math.h>
#include <omp.h>

/* Doubles of sources that stay in the second cache while a run of structures passes by. */
enum { CACHED_SOURCES = 40 << 10, RUN = 256 };

/* Adds what some of the sources give. */
static void add_part(const kr_potential *part, const int32_t *order, int64_t local, double *work,
                     kr_predictions *self) {
  int64_t index = self->data->samples.first + local, length = 3 * part->atoms;
  double factor = kr_label_factor(self->model, 0, nullptr, self->energy_unit), distance;
  double *forces = self->forces ? work : nullptr;
  self->values[index] +=
      factor * kr_potential_energy(part, order, kr_data_sample(self->data, local).positions,
                                   work + length, forces, &distance);
  self->extrapolation[index] = fmin(self->extrapolation[index], distance / part->reach);
  for (int64_t i = 0; forces && i < length; i++)
    self->forces[index * length + i] += factor * self->data->schema.length_in_angstrom * forces[i];
}

/* This rank's structures from `first` up to `end`. Each thread has `step` doubles of work space. */
static void predict_run(const kr_potential *potential, const int32_t *orders, int64_t first,
                        int64_t end, double *work, int64_t step, kr_predictions *self) {
  int64_t size = kr_source_panel_size(&potential->space),
          panels = kr_max(16, CACHED_SOURCES / size);
  for (int64_t i = first; i < end; i++)
    self->extrapolation[self->data->samples.first + i] = INFINITY;
#pragma omp parallel if (end - first > 1)
  {
    double *mine = work + step * omp_get_thread_num();
    kr_potential part = *potential;
    for (int64_t done = 0; done < potential->panels; done += panels, part.offset = 0) {
      part.sources = potential->sources + done * size;
      part.panels = kr_min(panels, potential->panels - done);
#pragma omp for schedule(static) nowait
      for (int64_t i = first; i < end; i++)
        add_part(&part, orders + i * part.atoms, i, mine, self);
    }
  }
}

bool kr_predict_surface(kr_context *context, const kr_options *options, kr_predictions *self) {
  const kr_data *data = self->data;
  bool forces = kr_wants_forces(options, data);
  kr_potential *potential = kr_potential_of(context, self->model);
  if (!potential)
    return false;
  int64_t samples = data->samples.total, count = data->samples.local.count;
  int64_t atoms = potential->atoms, length = 3 * atoms;
  int64_t step = length + kr_potential_work_size(potential);
  int32_t *orders = KR_TAKE(context, &potential->pool, int32_t, count *atoms);
  double *work = KR_TAKE(context, &potential->pool, double, step * context->threads);
  /* One array, so that one sum joins the ranks' parts. */
  int64_t size = samples * (2 + (forces ? length : 0));
  self->values = KR_TAKE(context, &self->pool, double, size);
  for (int64_t i = 0; i < count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, i);
    kr_representation_check(context, &self->model->encoder.representation, data, &sample,
                            orders + i * atoms);
  }
  bool ok = kr_agree(context) &&
            (!forces || (self->atom_starts = kr_data_atom_starts(context, &self->pool, data)));
  if (ok) {
    self->extrapolation = self->values + samples;
    self->forces = forces ? self->extrapolation + samples : nullptr;
    for (int64_t done = 0, run = (int64_t)RUN * context->threads;
         done < count && kr_check_in(context); done += run) {
      kr_progress(context, "predicting", (double)done / (double)count);
      predict_run(potential, orders, done, kr_min(count, done + run), work, step, self);
    }
    kr_progress(context, "predicting", 1);
    kr_sum(context, self->values, size);
    self->extras[0] = (kr_extra){"extrapolation", 1, self->extrapolation};
    self->extra_count = 1;
    ok = kr_agree(context);
  }
  kr_potential_destroy(&potential);
  return ok;
}
