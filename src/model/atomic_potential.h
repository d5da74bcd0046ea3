/* A sum over atoms, ready for one structure at a time. It owns all that it uses. */
#ifndef KR_MODEL_ATOMIC_POTENTIAL_H
#define KR_MODEL_ATOMIC_POTENTIAL_H

#include "model/atomic_surface.h"

typedef struct {
  kr_atomic_surface surface;
  int count;
  kr_cloud **sources; /* those of each rank */
} kr_atomic_potential;

/* Collective. NULL on failure. */
kr_atomic_potential *kr_atomic_potential_of(kr_context *context, kr_pool *pool,
                                            const kr_model *model);

/* In doubles. */
int64_t kr_atomic_work_size(const kr_atomic_potential *self, const kr_sample *structure);

/* In the model's unit times `factor`. `virial` and `energies` may be NULL. */
kr_conclusion kr_atomic_evaluate(const kr_atomic_potential *self, const kr_sample *structure,
                                 double factor, double *work, double *forces, double *virial,
                                 double *energies);

#endif
