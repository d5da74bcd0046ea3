/* One way to turn a molecule into features: a file, and a row in representation.c. */
#ifndef KR_REPRESENT_DESCRIPTOR_H
#define KR_REPRESENT_DESCRIPTOR_H

#include "represent/composition.h"

/* Features that a molecule has beyond those of the training molecules, which are all zero there. So
 * only their norm matters. */
typedef struct {
  double sum, sum_of_squares;
} kr_overflow;

static inline void kr_overflow_add(kr_overflow *overflow, double feature) {
  overflow->sum += feature;
  overflow->sum_of_squares += feature * feature;
}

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

#endif
