/* Scaled inverse distances, and products with their Jacobian, which is never stored. */
#pragma once

#include <stdint.h>

typedef struct {
  int64_t atoms;
  const double *positions;
  const double *factors; /* each pair's scale over the cube of its distance */
} kr_jacobian;

/* Fills the features and the factors. */
kr_jacobian kr_linearize(int64_t atoms, const double *positions, const double *scale,
                         double *features, double *factors);

/* How the features change along a displacement of the atoms, written at steps of `stride`. */
void kr_push(kr_jacobian jacobian, const double *displacement, double *change, int64_t stride);

/* From a gradient in the features to that in the positions. */
void kr_pull(kr_jacobian jacobian, const double *by_feature, double *gradient);
