/* Vectors in space, and cells of three row vectors. */
#pragma once

#include <math.h>

static inline double kr_dot3(const double *a, const double *b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static inline void kr_cross(const double *a, const double *b, double *product) {
  for (int i = 0; i < 3; i++)
    product[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

/* Zero without a cell. */
static inline double kr_cell_volume(const double *cell) {
  double normal[3];
  if (!cell)
    return 0;
  kr_cross(cell + 3, cell + 6, normal);
  return fabs(kr_dot3(cell, normal));
}

/* Row i of `duals` times a position is its coordinate along vector i. False for a flat cell. */
static inline bool kr_reciprocal_cell(const double *cell, double *duals) {
  for (long i = 0; i < 3; i++)
    kr_cross(cell + (i + 1) % 3 * 3, cell + (i + 2) % 3 * 3, duals + 3 * i);
  double volume = kr_dot3(cell, duals);
  for (int i = 0; i < 9; i++)
    duals[i] /= volume;
  return isnormal(volume);
}
