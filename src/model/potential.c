#include "model/potential.h"

#include "base/comm.h"
#include "base/random.h"
#include "base/sort.h"
#include "data/states.h"
#include "data/units.h"
#include "io/write.h"
#include "model/baseline.h"
#include "model/predict.h"
#include "represent/geometry.h"
#include "represent/jacobian.h"

#include <omp.h>
#include <string.h>

/* The reach is this many times the distance to its nearest neighbour that this share of the
 * training samples stay within. */
constexpr double REACH_FACTOR = 1.4;
constexpr double REACH_QUANTILE = 0.99;

static void copy_sources(const kr_model *model, kr_potential *self) {
  const kr_spread *records = &model->records;
  int64_t width = kr_pair_count(self->atoms), padded = self->space.maps.width;
  /* Spare places repeat the first point with no weight, so that they are never the nearest. */
  int64_t spare =
      records->first || !records->local.count ? 0 : self->panels * KR_SOURCES - records->total;
  for (int64_t i = -spare; i < records->local.count; i++) {
    int64_t sample = records->first + i, own = kr_max(i, 0);
    double *source =
        self->sources + kr_source_at(&self->space, i < 0 ? self->panels * KR_SOURCES + i : sample);
    source[0] = i < 0 ? 0 : (model->folded ? model->folded : model->coefficients)[sample];
    for (int64_t k = 0; k < kr_min(width, kr_record_length(&records->local, own)); k++)
      source[KR_SOURCES * (1 + k)] = kr_record(&records->local, own)[k];
    for (int64_t k = 0; i >= 0 && model->slopes && k < width; k++)
      source[KR_SOURCES * (1 + padded + k)] = model->slopes[sample * width + k];
  }
}

static kr_potential *potential_of_atoms(kr_context *context, const kr_model *model) {
  kr_pool pool = {};
  kr_potential *self = KR_TAKE(context, &pool, kr_potential, 1);
  const kr_atomic_potential *atomic = kr_atomic_potential_of(context, &pool, model);
  if (atomic && self)
    *self = (kr_potential){.atomic = atomic, .pool = pool};
  else
    kr_pool_release(&pool);
  return atomic ? self : nullptr;
}

kr_potential *kr_potential_of(kr_context *context, const kr_model *model) {
  if (kr_is_atomic(model))
    return potential_of_atoms(context, model);
  const kr_encoder *encoder = &model->encoder;
  kr_feature_maps maps = encoder->maps;
  kr_pool pool = {};
  kr_source_space space = {model->kernel, maps, model->slopes != nullptr};
  int64_t panels = kr_divide_up(model->records.total, KR_SOURCES);
  kr_potential *self = KR_TAKE(context, &pool, kr_potential, 1);
  int32_t *own_maps = KR_TAKE(context, &pool, int32_t, maps.count *maps.width);
  double *scale = KR_TAKE(context, &pool, double, maps.width);
  double *sources = KR_TAKE(context, &pool, double, panels *kr_source_panel_size(&space));
  if (!kr_agree(context)) {
    kr_pool_release(&pool);
    return nullptr;
  }
  space.maps.maps =
      memcpy(own_maps, maps.maps, (size_t)(maps.count * maps.width) * sizeof *own_maps);
  memcpy(scale, encoder->scale, (size_t)encoder->representation.width * sizeof *scale);
  const kr_molecule *molecule = &encoder->representation.molecule;
  *self = (kr_potential){.atoms = molecule->atoms,
                         .panels = panels,
                         .space = space,
                         .tiles = kr_tiles_best(),
                         .sources = sources,
                         .scale = scale,
                         .offset = kr_baseline_of(json_array_get(model->baselines, 0),
                                                  molecule->atoms, molecule->numbers),
                         .reach = model->reach,
                         .pool = pool};
  copy_sources(model, self);
  kr_sum(context, sources, panels * kr_source_panel_size(&space));
  return self;
}

void kr_potential_destroy(kr_potential **potential) {
  kr_pool pool = *potential ? (*potential)->pool : (kr_pool){};
  kr_pool_release(&pool);
  *potential = nullptr;
}

int64_t kr_potential_work_size(const kr_potential *potential) {
  if (potential->atomic)
    return kr_atomic_work_size(potential->atomic, &potential->structure);
  return KR_SOURCES + kr_response_size(&potential->space) + 3 * potential->space.maps.width +
         6 * potential->atoms;
}

/* Returns the distance to the nearest source. */
static double respond(const kr_potential *self, const double *point, double floor,
                      bool with_gradient, kr_response *response) {
  double nearest = INFINITY;
  response->floor = floor;
  response->skips_gradient = !with_gradient;
  self->tiles->respond(&self->space, point, self->sources, self->panels, response);
  for (int lane = 0; lane < KR_SOURCES; lane++)
    nearest = fmin(nearest, response->nearest[lane]);
  return sqrt(nearest);
}

double kr_potential_energy(const kr_potential *self, const int32_t *order, const double *positions,
                           double *work, double *forces, double *distance) {
  if (self->atomic) {
    kr_sample structure = self->structure;
    structure.positions = positions;
    return kr_atomic_evaluate(self->atomic, &structure, 1, work, forces, nullptr, nullptr).energy;
  }
  int64_t atoms = self->atoms, width = self->space.maps.width;
  work += -((uintptr_t)work / sizeof *work) % KR_SOURCES; /* to a cache line */
  kr_response *response = (kr_response *)work;
  double *point = work + kr_response_size(&self->space), *factors = point + width,
         *slopes = factors + width;
  double *ordered = slopes + width, *gradient = ordered + 3 * atoms;
  kr_reorder(atoms, order, positions, ordered);
  memset(point, 0, (size_t)width * sizeof *point);
  kr_jacobian jacobian = kr_linearize(atoms, ordered, self->scale, point, factors);
  *distance = respond(self, point, -1, forces != nullptr, response);
  double energy = self->offset + kr_response_total(response, width, slopes);
  if (!forces)
    return energy;
  kr_pull(jacobian, slopes, gradient);
  for (int64_t i = 0; i < 3 * atoms; i++)
    forces[3L * order[i / 3] + i % 3] = -gradient[i];
  return energy;
}

double kr_reach_from(const double *distances, int64_t count, int64_t *order) {
  kr_order_by_key(order, count, distances);
  return fmax(REACH_FACTOR * distances[order[(int64_t)(REACH_QUANTILE * (double)count)]], 1e-10);
}

bool kr_measure_reach(kr_context *context, kr_model *model) {
  enum { SAMPLES = 1000 };
  int64_t count = kr_min(SAMPLES, model->records.total), chosen[SAMPLES];
  double distances[SAMPLES] = {};
  kr_potential *self = kr_potential_of(context, model);
  if (!self)
    return false;
  int64_t step = kr_round_up(kr_potential_work_size(self), KR_SOURCES);
  double *work = KR_TAKE(context, &self->pool, double, step * context->threads);
  bool ok = kr_agree(context);
  kr_stratified_sample(0, model->records.total, count, chosen);
#pragma omp parallel for
  for (int64_t i = context->rank; i < (ok ? count : 0); i += context->ranks) {
    double *mine = work + step * omp_get_thread_num(),
           *point = mine + kr_response_size(&self->space);
    for (int64_t k = 0; k < self->space.maps.width; k++)
      point[k] = self->sources[kr_source_at(&self->space, chosen[i]) + KR_SOURCES * (1 + k)];
    double distance = respond(self, point, 1e-20, false, (kr_response *)mine); /* not to itself */
    distances[i] = isfinite(distance) ? distance : 0;
  }
  kr_sum(context, distances, count);
  model->reach = kr_reach_from(distances, count, chosen);
  kr_potential_destroy(&self);
  return ok;
}

static bool match_structure(kr_context *context, const kr_model *model, const kr_data *structure,
                            kr_potential *self) {
  kr_data *first = nullptr;
  if (kr_data_replicate(context, structure, &(int64_t){0}, 1, &first)) {
    kr_sample sample = kr_data_sample(first, 0);
    double *kept = KR_TAKE(context, &self->pool, double, 9 + sample.atom_count);
    if (kept && kr_representation_check(context, &model->encoder.representation, first, &sample,
                                        self->order)) {
      self->atoms = sample.atom_count;
      self->structure = (kr_sample){
          .atom_count = self->atoms,
          .numbers = memcpy(kept + 9, sample.numbers, (size_t)self->atoms * sizeof *kept),
          .cell = sample.periodic ? memcpy(kept, sample.cell, 9 * sizeof *kept) : nullptr,
          .periodic = sample.periodic};
    }
  }
  kr_data_destroy(&first);
  return kr_agree(context);
}

kr_status kr_potential_check(kr_context *context, const kr_model *model, const char *energy_unit) {
  if (!kr_begin(context, nullptr))
    return context->status;
  const char *unit;
  if (kr_lacks_forces(model))
    kr_fail(context, KR_ERROR_INPUT, "this model cannot drive dynamics: %s",
            kr_lacks_forces(model));
  else if (kr_energy_unit_option(context, energy_unit, &unit) && unit && !model->energy_unit)
    kr_fail(context, KR_ERROR_INPUT,
            "the model's energy unit is unknown; train it with --energy-unit");
  return context->status;
}

kr_status kr_potential_create(kr_context *context, const kr_model *model, const kr_data *structure,
                              const char *energy_unit, kr_potential **potential) {
  *potential =
      kr_potential_check(context, model, energy_unit) ? nullptr : kr_potential_of(context, model);
  if (*potential) {
    (*potential)->unit =
        energy_unit ? kr_energy_factor(model->energy_unit, kr_energy_unit(energy_unit)) : 1;
    if (!kr_check_length_unit(context, model, structure) ||
        !kr_check_states(context, structure, model->states) ||
        !match_structure(context, model, structure, *potential))
      kr_potential_destroy(potential);
  }
  return context->status;
}

int64_t kr_potential_atom_count(const kr_potential *potential) {
  return potential->atoms;
}

static kr_sample frame_of(const kr_potential *self, const double *positions, const double *cell) {
  kr_sample frame = self->structure;
  frame.positions = positions;
  frame.cell = cell && frame.periodic ? cell : frame.cell;
  return frame;
}

static kr_conclusion evaluate_molecule(const kr_potential *self, const double *positions,
                                       double *work, double *forces, double *virial,
                                       double *energies) {
  double distance,
      energy = kr_potential_energy(self, self->order, positions, work, forces, &distance);
  for (int64_t i = 0; i < 3 * self->atoms; i++)
    forces[i] *= self->unit;
  if (virial)
    memset(virial, 0, 9 * sizeof *virial);
  for (int64_t i = 0; virial && i < 9 * self->atoms; i++)
    virial[i % 9] += forces[i / 3] * positions[i / 9 * 3 + i % 3];
  for (int64_t atom = 0; energies && atom < self->atoms; atom++)
    energies[atom] = NAN;
  return (kr_conclusion){energy * self->unit, distance / self->reach, 0};
}

double kr_potential_evaluate_in_cell(const kr_potential *potential, const double *positions,
                                     const double *cell, double *work, double *forces,
                                     double *virial, double *energies, double *extrapolation) {
  kr_sample frame = frame_of(potential, positions, cell);
  kr_conclusion result =
      potential->atomic ? kr_atomic_evaluate(potential->atomic, &frame, potential->unit, work,
                                             forces, virial, energies)
                        : evaluate_molecule(potential, positions, work, forces, virial, energies);
  /* Coincident atoms and NaN positions are as far out as can be. */
  *extrapolation = isfinite(result.energy + forces[0]) ? result.extrapolation : INFINITY;
  return result.energy;
}

double kr_potential_evaluate(const kr_potential *potential, const double *positions, double *work,
                             double *forces, double *extrapolation) {
  return kr_potential_evaluate_in_cell(potential, positions, nullptr, work, forces, nullptr,
                                       nullptr, extrapolation);
}

kr_status kr_potential_save_frame(kr_context *context, const kr_potential *potential,
                                  const double *positions, const double *cell, double extrapolation,
                                  const char *path) {
  if (!kr_begin(context, nullptr))
    return context->status;
  kr_sample frame = frame_of(potential, positions, cell);
  if (context->rank == 0)
    kr_append_frame(context, path, &frame, extrapolation);
  kr_agree(context);
  return context->status;
}
