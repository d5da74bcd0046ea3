/* One way to turn a molecule into features: a file, and a row in molecule/features.c. */
#pragma once

#include "table/rows.h"

typedef struct {
  int64_t (*width)(const kr_composition *composition);
  /* `features` start as zeros. `scratch` has room for atoms x (atoms + 3) doubles. */
  void (*compute)(const kr_composition *composition, const kr_sample *molecule, double *scratch,
                  double *features, kr_overflow *overflow);
  bool needs_fixed_atoms; /* the same atoms in the same order in every structure */
} kr_descriptor;

extern const kr_descriptor kr_coulomb, kr_bag_of_bonds, kr_inverse_distance;

/* The Coulomb matrix in the order of the atoms. */
void kr_coulomb_matrix(const kr_sample *molecule, double *matrix);
