/* The points of one structure's atoms and their derivatives, an atom at a time, in the caller's
 * work space. */
#pragma once

#include "atoms/basis.h"

typedef struct {
  const kr_basis *basis;
  kr_structure structure;
  bool failed; /* by a flat cell, coincident atoms or too many neighbours: then atoms seem to have
                  none */
  kr_finder finder;
  /* Of the atom that is visited */
  int64_t atom, count, width;
  int type;
  kr_neighbor *neighbors;
  double *features, *jacobian; /* as in kr_environment */
  double *scratch;
} kr_describer;

/* In doubles, a multiple of 8. */
int64_t kr_describer_size(const kr_basis *basis, int64_t atoms);
/* The same with room for the degrees of freedom after it. */
static inline int64_t kr_structure_work_size(const kr_basis *basis, int64_t atoms) {
  return kr_describer_size(basis, atoms) + kr_round_up(kr_dof_count(atoms), 8);
}

kr_describer kr_describer_start(const kr_basis *basis, kr_structure structure, double *work);

/* Finds an atom's neighbours. */
void kr_describer_visit(kr_describer *self, int64_t atom);

/* Fills the features of the visited atom, and its point unless that is NULL. */
void kr_describe(kr_describer *self, double *point, bool with_gradients);

/* After a description with gradients: the change of the atom's point along this displacement of the
 * structure's degrees of freedom. */
void kr_describer_push(const kr_describer *self, const double *dofs, double *direction);
/* And the reverse: adds what a gradient at the point gives for the degrees of freedom. */
void kr_describer_pull(const kr_describer *self, const double *gradient, double *dofs);

/* Adds a gradient by one neighbour's offset to the degrees of freedom. */
void kr_add_pair_gradient(const kr_describer *self, const kr_neighbor *neighbor,
                          const double *gradient, double *dofs);

/* Makes whole records from bare ones, and a row with the mean
 * of each one's features, times `scale`. Either target may be NULL. Fails locally. */
bool kr_describe_structures(kr_context *context, const kr_basis *basis, const kr_ragged *bare,
                            kr_ragged *whole, const double *scale, kr_ragged *means);

int64_t kr_points_length(const kr_basis *basis, const kr_structure *structure);

/* By the bits that follow the points. */
static inline bool kr_sees(const double *sights, int64_t atoms, int64_t atom, int64_t other) {
  return (uint64_t)sights[atom * kr_divide_up(atoms, KR_BITS) + other / KR_BITS] >>
             other % KR_BITS &
         1;
}
