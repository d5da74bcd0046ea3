/* kr_potential: a model's evaluator, bound to the atoms of one structure. */
#include "base/call.h"
#include "data/states.h"
#include "data/units.h"
#include "model/predict.h"

#include <math.h>
#include <string.h>

struct kr_potential {
  kr_evaluator *evaluator; /* its pool holds this structure too */
  kr_sample structure;     /* in the caller's order, without positions */
  int32_t order[KR_MOST_ATOMS];
  double unit; /* from the model's energy unit to the caller's */
};

static bool match_structure(kr_context *context, const kr_model *model, const kr_data *structure,
                            kr_potential *self) {
  kr_data *first = nullptr;
  if (kr_data_replicate(context, structure, &(int64_t){0}, 1, &first)) {
    kr_sample sample = kr_data_sample(first, 0);
    double *kept = KR_TAKE(context, &self->evaluator->pool, double, 9 + sample.atom_count);
    if (kept && kr_representation_check(context, &model->encoder.representation, first, &sample,
                                        self->order)) {

      self->structure = (kr_sample){
          .atom_count = sample.atom_count,
          .numbers = memcpy(kept + 9, sample.numbers, (size_t)sample.atom_count * sizeof *kept),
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
  *potential = nullptr;
  kr_evaluator *evaluator = kr_potential_check(context, model, energy_unit)
                                ? nullptr
                                : kr_kind_of(model)->make_evaluator(context, model, false);
  if (!evaluator)
    return context->status;
  kr_potential *self = KR_TAKE(context, &evaluator->pool, kr_potential, 1);
  if (self) {
    self->evaluator = evaluator;
    self->unit =
        energy_unit ? kr_energy_factor(model->energy_unit, kr_energy_unit(energy_unit)) : 1;
  }
  if (kr_agree(context) && self && kr_check_length_unit(context, model, structure) &&
      kr_check_states(context, structure, model->states) &&
      match_structure(context, model, structure, self))
    *potential = self;
  else
    kr_evaluator_destroy(evaluator);
  return context->status;
}

void kr_potential_destroy(kr_potential **potential) {
  kr_evaluator_destroy(*potential ? (*potential)->evaluator : nullptr);
  *potential = nullptr;
}

int64_t kr_potential_atom_count(const kr_potential *potential) {
  return potential->structure.atom_count;
}

int64_t kr_potential_work_size(const kr_potential *potential) {
  return potential->evaluator->work_size(potential->evaluator, &potential->structure);
}

static kr_sample frame_of(const kr_potential *self, const double *positions, const double *cell) {
  kr_sample frame = self->structure;
  frame.positions = positions;
  frame.cell = cell && frame.periodic ? cell : frame.cell;
  return frame;
}

double kr_potential_evaluate_in_cell(const kr_potential *potential, const double *positions,
                                     const double *cell, double *work, double *forces,
                                     double *virial, double *energies, double *extrapolation) {
  kr_sample frame = frame_of(potential, positions, cell);
  kr_evaluation result =
      potential->evaluator->evaluate(potential->evaluator, &frame, potential->order,
                                     potential->unit, work, (kr_outputs){forces, virial, energies});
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
