/* From an atom's features to its point: for each element, a few orthogonal axes that hold nearly
 * all of the overlapping features' variance. */
#pragma once

#include "atoms/coupling.h"
#include "atoms/structure.h"
#include "kernel/tiles.h"

/* Plain data but for the axes, which are in the caller's pool. */
typedef struct {
  kr_atom_settings settings;
  const kr_tiles *tiles;
  const kr_coupling_loops *loops;
  int64_t features, widest;
  int64_t widths[KR_MOST_TYPES]; /* multiples of 8 */
  double *axes[KR_MOST_TYPES];   /* features x width, then the point of an atom without features */
  double typical_distance;       /* between two points */
} kr_basis;

/* A basis of no width, which gives the features alone. */
kr_basis kr_basis_start(const kr_atom_settings *settings);

/* Gives one type axes that are zero. Local. */
bool kr_basis_widen(kr_context *context, kr_pool *pool, int type, int64_t width, kr_basis *self);

static inline int64_t kr_axes_size(const kr_basis *self, int type) {
  return (self->features + 1) * self->widths[type];
}

/* What each atom counts in a structure's value. */
static inline double kr_atom_weight(const kr_basis *self, const kr_structure *structure) {
  return self->settings.mean != 0 ? 1 / (double)structure->sample.atom_count : 1;
}

/* Local. */
bool kr_basis_copy(kr_context *context, kr_pool *pool, const kr_basis *basis, kr_basis *copy);

/* Collective. Finds the axes of a started basis, from a sample of these structures' atoms. */
bool kr_basis_fit(kr_context *context, kr_pool *pool, const kr_sharded *structures, kr_basis *self);
