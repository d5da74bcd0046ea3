/* One over the distance of each pair of atoms. */
#include "data/distances.h"
#include "molecule/descriptor.h"

static int64_t width(const kr_composition *composition) {
  return kr_pair_count(composition->most_atoms);
}

static void compute(const kr_composition *composition, const kr_sample *molecule, double *scratch,
                    double *features, kr_overflow *overflow) {
  (void)composition;
  (void)scratch;
  (void)overflow;
  kr_inverse_distances(molecule->atom_count, molecule->positions, features);
}

const kr_descriptor kr_inverse_distance = {width, compute, true};
