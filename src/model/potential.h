/* A model, ready for one structure at a time. */
#ifndef KR_MODEL_POTENTIAL_H
#define KR_MODEL_POTENTIAL_H

#include "model/atomic_potential.h"

/* It owns all that it uses: every training sample, folded into one source. */
struct kr_potential {
  int64_t atoms, panels;
  kr_source_space space;
  const kr_tiles *tiles;
  double *sources, *scale;
  double offset, reach;
  const kr_atomic_potential *atomic; /* or NULL; it takes the place of those */
  /* For kr_potential_evaluate */
  kr_sample structure; /* in the caller's order, without positions */
  int32_t order[KR_MOST_ATOMS];
  double unit;
  kr_pool pool;
};

/* Collective. For a model that does not lack forces; a sum over atoms still needs its `structure`.
 * NULL on failure. */
kr_potential *kr_potential_of(kr_context *context, const kr_model *model);

/* The energy in the model's unit, for atoms that are in the model's order once taken in `order`.
 * The forces, unless NULL, are in the caller's order. `*distance` is that to the nearest training
 * sample. */
double kr_potential_energy(const kr_potential *self, const int32_t *order, const double *positions,
                           double *work, double *forces, double *distance);

/* From some samples' distances to their nearest neighbours. `order` is work space. */
double kr_reach_from(const double *distances, int64_t count, int64_t *order);

/* Collective. Sets the distance from the training samples past which a structure is unlike them. */
bool kr_measure_reach(kr_context *context, kr_model *model);

#endif
