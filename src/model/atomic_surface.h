/* A model that is a sum over atoms, as a surface: what its response makes of one structure. */
#ifndef KR_MODEL_ATOMIC_SURFACE_H
#define KR_MODEL_ATOMIC_SURFACE_H

#include "kernel/cloud.h"
#include "model/model.h"

/* In the model's energy unit. Plain data but for the basis's axes. */
typedef struct {
  kr_basis basis;
  kr_kernel kernel;
  kr_core core;
  double core_unit; /* from eV; zero without a core */
  double constant, elements[KR_MOST_KINDS];
  double reach;
} kr_atomic_surface;

/* For a model that does not lack forces. It borrows the axes. */
kr_atomic_surface kr_atomic_surface_of(const kr_model *model);

bool kr_has_core(const kr_model *model);

/* Local. This rank's training samples as sources. */
bool kr_fold_model(kr_context *context, const kr_model *model, kr_gathering *sources);

typedef struct {
  double energy, extrapolation;
  double core; /* its part of the energy */
} kr_conclusion;

/* From queries that have their response. `moves` gets the gradient, and is NULL unless they have
 * vectors. `energies` may be NULL. */
kr_conclusion kr_conclude(const kr_atomic_surface *self, const kr_cloud *queries, kr_cursor cursor,
                          kr_describer *describer, double *moves, double *energies);

/* Collective. Sets the distance from the training atoms past which an atom is unlike them. */
bool kr_measure_atomic_reach(kr_context *context, kr_model *model);

#endif
