/* Energies and forces of one molecule: the sum of the responses of all the training samples, each
 * folded into one source of molecule/response.h. */
#include "base/random.h"
#include "data/distances.h"
#include "interface/baseline.h"
#include "molecule/operator.h"
#include "molecule/parts.h"
#include "molecule/response.h"

#include <omp.h>
#include <string.h>

/* Doubles of sources that stay in the second cache while a run of structures passes by; and the
 * structures in a run, for each thread. */
enum { CACHED_SOURCES = 40 << 10, RUN = 256 };

typedef struct {
  kr_evaluator base;
  int64_t atoms, panels;
  kr_source_space space;
  const kr_response_loops *loops;
  double *sources, *scale;
  double baseline, reach;
} surface;

bool kr_fold_molecules(kr_context *context, kr_model *model) {
  if (!model->fits_forces)
    return true;
  const kr_sharded *structures = &model->structures;
  int64_t samples = structures->total, width = model->encoder.representation.width;
  double *folded = KR_TAKE(context, &model->pool, double, samples * (1 + width));
  double *work = kr_allocate(
      context, 2 * width + KR_FOLDING_SCRATCH * kr_molecule_state_of(model)->molecule.atoms,
      sizeof *work);
  bool ok = kr_agree(context);
  for (int64_t i = 0, sample = structures->first; ok && i < structures->local.count; i++, sample++)
    folded[sample] = kr_forces_fold(model->op, kr_record(&structures->local, i),
                                    model->coefficients + model->rows.starts[sample], work,
                                    folded + samples + sample * width, work + width);
  kr_free(work);
  if (!ok)
    return false;
  kr_sum(context, folded, samples * (1 + width));
  kr_molecule_state_of(model)->source_weights = folded;
  kr_molecule_state_of(model)->source_directions = folded + samples;
  return true;
}

static int64_t work_size(const kr_evaluator *base, const kr_sample *) {
  const surface *self = (const surface *)base;
  return KR_SOURCES + kr_response_size(&self->space) + 3 * self->space.maps.width + 6 * self->atoms;
}

/* Returns the distance to the nearest source. */
static double respond(const surface *self, const double *point, double floor, bool with_gradient,
                      kr_response *response) {
  double nearest = INFINITY;
  response->floor = floor;
  response->skips_gradient = !with_gradient;
  self->loops->respond(&self->space, point, self->sources, self->panels, response);
  for (int lane = 0; lane < KR_SOURCES; lane++)
    nearest = fmin(nearest, response->nearest[lane]);
  return sqrt(nearest);
}

static kr_evaluation evaluate(const kr_evaluator *base, const kr_sample *structure,
                              const int32_t *order, double factor, double *work, kr_outputs out) {
  const surface *self = (const surface *)base;
  int64_t atoms = self->atoms, width = self->space.maps.width;
  work += -((uintptr_t)work / sizeof *work) % KR_SOURCES; /* to a cache line */
  kr_response *response = (kr_response *)work;
  double *point = work + kr_response_size(&self->space), *factors = point + width,
         *by_feature = factors + width;
  double *ordered = by_feature + width, *gradient = ordered + 3 * atoms;
  kr_reorder(atoms, order, structure->positions, ordered);
  memset(point, 0, (size_t)width * sizeof *point);
  kr_jacobian jacobian = kr_linearize(atoms, ordered, self->scale, point, factors);
  double distance = respond(self, point, -1, out.forces != nullptr, response);
  double energy = self->baseline + kr_response_total(response, width, by_feature);
  if (out.forces)
    kr_pull(jacobian, by_feature, gradient);
  for (int64_t i = 0; out.forces && i < 3 * atoms; i++)
    out.forces[3L * order[i / 3] + i % 3] = -factor * gradient[i];
  if (out.virial)
    memset(out.virial, 0, 9 * sizeof *out.virial);
  for (int64_t i = 0; out.forces && out.virial && i < 9 * atoms; i++)
    out.virial[i % 9] += out.forces[i / 3] * structure->positions[i / 9 * 3 + i % 3];
  for (int64_t atom = 0; out.atom_energies && atom < atoms; atom++)
    out.atom_energies[atom] = NAN;
  return (kr_evaluation){factor * energy, distance / self->reach, 0};
}

/* Adds what some of the sources give for this rank's sample `local`. */
static void add_part(const surface *part, const int32_t *order, int64_t local, double *work,
                     const kr_batch_outputs *out) {
  int64_t index = out->data->samples.first + local, length = 3 * part->atoms;
  kr_sample sample = kr_data_sample(out->data, local);
  double *forces = out->forces ? work : nullptr;
  kr_evaluation found = evaluate(&part->base, &sample, order, out->factor, work + length,
                                 (kr_outputs){.forces = forces});
  out->energies[index] += found.energy;
  out->extrapolation[index] = fmin(out->extrapolation[index], found.extrapolation);
  for (int64_t i = 0; forces && i < length; i++)
    out->forces[index * length + i] += out->data->schema.length_in_angstrom * forces[i];
}

static int64_t evaluate_batch(kr_context *context, const kr_evaluator *base,
                              const kr_batch_outputs *out, int64_t first) {
  const surface *self = (const surface *)base;
  const kr_data *data = out->data;
  int64_t count = kr_min(data->samples.local.count - first, (int64_t)RUN * context->threads);
  int64_t size = kr_source_panel_size(&self->space), panels = kr_max(16, CACHED_SOURCES / size);
  int64_t step = 3 * self->atoms + work_size(base, nullptr);
  kr_pool pool = {};
  int32_t *orders = KR_TAKE(context, &pool, int32_t, count * self->atoms);
  double *work = KR_TAKE(context, &pool, double, step * context->threads);
  for (int64_t i = 0; i < count && !context->status; i++) {
    kr_sample sample = kr_data_sample(data, first + i);
    kr_representation_check(context, &out->model->encoder.representation, data, &sample,
                            orders + i * self->atoms);
    out->extrapolation[data->samples.first + first + i] = INFINITY;
  }
#pragma omp parallel if (count > 1)
  {
    surface part = *self;
    for (int64_t done = 0; !context->status && done < self->panels;
         done += panels, part.baseline = 0) {
      part.sources = self->sources + done * size;
      part.panels = kr_min(panels, self->panels - done);
#pragma omp for schedule(static) nowait
      for (int64_t i = 0; i < count; i++)
        add_part(&part, orders + i * part.atoms, first + i, work + step * omp_get_thread_num(),
                 out);
    }
  }
  kr_pool_release(&pool);
  return first + count;
}

static void copy_sources(const kr_model *model, surface *self) {
  const kr_molecule_state *own = kr_molecule_state_of(model);
  const kr_sharded *records = &model->records;
  int64_t width = kr_pair_count(self->atoms), padded = self->space.maps.width;
  /* Spare places repeat the first point with no weight, so that they are never the nearest. */
  int64_t spare =
      records->first || !records->local.count ? 0 : self->panels * KR_SOURCES - records->total;
  for (int64_t i = -spare; i < records->local.count; i++) {
    int64_t sample = records->first + i, held = kr_max(i, 0);
    double *source =
        self->sources + kr_source_at(&self->space, i < 0 ? self->panels * KR_SOURCES + i : sample);
    source[0] =
        i < 0 ? 0 : (own->source_weights ? own->source_weights : model->coefficients)[sample];
    for (int64_t k = 0; k < kr_min(width, kr_record_length(&records->local, held)); k++)
      source[KR_SOURCES * (1 + k)] = kr_record(&records->local, held)[k];
    for (int64_t k = 0; i >= 0 && own->source_directions && k < width; k++)
      source[KR_SOURCES * (1 + padded + k)] = own->source_directions[sample * width + k];
  }
}

kr_evaluator *kr_molecule_evaluator(kr_context *context, const kr_model *model, bool) {
  const kr_molecule_state *own = kr_molecule_state_of(model);
  kr_feature_maps maps = model->encoder.maps;
  kr_pool pool = {};
  kr_source_space space = {model->kernel, maps, own->source_directions != nullptr};
  int64_t panels = kr_divide_up(model->records.total, KR_SOURCES);
  surface *self = KR_TAKE(context, &pool, surface, 1);
  int32_t *own_maps = KR_TAKE(context, &pool, int32_t, maps.count *maps.width);
  double *scale = KR_TAKE(context, &pool, double, maps.width);
  double *sources = KR_TAKE(context, &pool, double, panels *kr_source_panel_size(&space));
  if (!kr_agree(context)) {
    kr_pool_release(&pool);
    return nullptr;
  }
  space.maps.maps =
      memcpy(own_maps, maps.maps, (size_t)(maps.count * maps.width) * sizeof *own_maps);
  memcpy(scale, model->encoder.scale, (size_t)model->encoder.representation.width * sizeof *scale);
  *self = (surface){.base = {work_size, evaluate, evaluate_batch, false, pool},
                    .atoms = own->molecule.atoms,
                    .panels = panels,
                    .space = space,
                    .loops = kr_response_loops_for(kr_simd_level()),
                    .sources = sources,
                    .scale = scale,
                    .baseline = kr_baseline_of(json_array_get(model->baselines, 0),
                                               own->molecule.atoms, own->molecule.numbers),
                    .reach = model->reach};
  copy_sources(model, self);
  kr_sum(context, sources, panels * kr_source_panel_size(&space));
  return &self->base;
}

bool kr_measure_molecule_reach(kr_context *context, kr_model *model) {
  enum { SAMPLES = 1000 };
  int64_t count = kr_min(SAMPLES, model->records.total), chosen[SAMPLES];
  double distances[SAMPLES] = {};
  surface *self = (surface *)kr_molecule_evaluator(context, model, false);
  if (!self)
    return false;
  int64_t step = kr_round_up(work_size(&self->base, nullptr), KR_SOURCES);
  double *work = KR_TAKE(context, &self->base.pool, double, step * context->threads);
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
  kr_evaluator_destroy(&self->base);
  return ok;
}
