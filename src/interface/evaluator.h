/* A model with forces, prepared for predicting. Each kind makes its own: see
 * kr_kind.make_evaluator. Lengths are in angstrom, and energies in the model's unit times `factor`,
 * which converts the unit. */
#pragma once

#include "interface/model.h"

typedef struct {
  double energy;
  double
      extrapolation; /* the distance to the training data, scaled so that above 1 is unlike them */
  double core;       /* the part of the energy that a repulsive core gives */
} kr_evaluation;

/* Where one structure's other results go. Each may be NULL, but a virial needs the forces. */
typedef struct {
  double *forces, *virial, *atom_energies;
} kr_outputs;

/* A data set to predict for. The arrays are for the samples of all ranks, and start as zeros. */
typedef struct {
  const kr_model *model;
  const kr_data *data;
  double factor;
  double *energies, *extrapolation;
  const int64_t *atom_starts; /* the atoms before each sample; NULL if no array is for atoms */
  double *forces,
      *virials; /* NULL if they are not wanted; these forces are per length unit of the data */
  double *atom_energies, *core_energies; /* NULL unless the model has them */
} kr_batch_outputs;

/* A kind's evaluator is a struct that starts with this one. `pool` owns it and all that it uses. */
typedef struct kr_evaluator kr_evaluator;
struct kr_evaluator {
  /* The doubles of work space that `evaluate` needs for such a structure. */
  int64_t (*work_size)(const kr_evaluator *self, const kr_sample *structure);
  /* One structure that has passed kr_kind.check, which gave the order. It uses no MPI, allocates
   * nothing, and may run on many threads at once. */
  kr_evaluation (*evaluate)(const kr_evaluator *self, const kr_sample *structure,
                            const int32_t *order, double factor, double *work, kr_outputs outputs);
  /* Collective. Checks and evaluates some of this rank's samples from `first`, on all its threads.
   * Returns where to go on; a failure is in the context. */
  int64_t (*evaluate_batch)(kr_context *context, const kr_evaluator *self,
                            const kr_batch_outputs *outputs, int64_t first);
  bool has_core;
  kr_pool pool;
};

static inline void kr_evaluator_destroy(kr_evaluator *self) {
  kr_pool pool = self ? self->pool : (kr_pool){};
  kr_pool_release(&pool);
}
