#include "molecule/jacobian.h"

#include "data/distances.h"

#include <string.h>

kr_jacobian kr_linearize(int64_t atoms, const double *positions, const double *scale,
                         double *features, double *factors) {
  kr_inverse_distances(atoms, positions, features);
  for (int64_t k = 0; k < kr_pair_count(atoms); k++) {
    factors[k] = scale[k] * features[k] * features[k] * features[k];
    features[k] *= scale[k];
  }
  return (kr_jacobian){atoms, positions, factors};
}

void kr_push(kr_jacobian jacobian, const double *displacement, double *change, int64_t stride) {
  const double *positions = jacobian.positions, *factor = jacobian.factors;
  for (int64_t i = 3; i < 3 * jacobian.atoms; i += 3)
    for (int64_t j = 0; j < i; j += 3, change += stride) {
      double stretch = 0;
      for (int axis = 0; axis < 3; axis++)
        stretch += (positions[i + axis] - positions[j + axis]) *
                   (displacement[i + axis] - displacement[j + axis]);
      *change = -*factor++ * stretch;
    }
}

void kr_pull(kr_jacobian jacobian, const double *by_feature, double *gradient) {
  const double *positions = jacobian.positions, *factor = jacobian.factors;
  memset(gradient, 0, (size_t)(3 * jacobian.atoms) * sizeof *gradient);
  for (int64_t i = 3; i < 3 * jacobian.atoms; i += 3)
    for (int64_t j = 0; j < i; j += 3) {
      double weight = *factor++ * *by_feature++;
      for (int axis = 0; axis < 3; axis++) {
        double part = weight * (positions[i + axis] - positions[j + axis]);
        gradient[i + axis] -= part;
        gradient[j + axis] += part;
      }
    }
}
