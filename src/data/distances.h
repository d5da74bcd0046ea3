/* Distances between atoms. */
#pragma once

#include <math.h>
#include <stdint.h>

static inline double kr_squared_distance(const double *positions, int64_t i, int64_t j) {
  const double *a = positions + 3 * i, *b = positions + 3 * j;
  return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) +
         (a[2] - b[2]) * (a[2] - b[2]);
}

static inline double kr_distance(const double *positions, int64_t i, int64_t j) {
  return sqrt(kr_squared_distance(positions, i, j));
}

static inline int64_t kr_pair_count(int64_t atoms) {
  return atoms * (atoms - 1) / 2;
}

/* The place of two different atoms' pair: row by row through the lower triangle. */
static inline int64_t kr_pair_index(int64_t i, int64_t j) {
  return i > j ? kr_pair_count(i) + j : kr_pair_count(j) + i;
}

static inline void kr_inverse_distances(int64_t atoms, const double *positions, double *inverses) {
  for (int64_t i = 1; i < atoms; i++)
    for (int64_t j = 0; j < i; j++)
      *inverses++ = 1 / kr_distance(positions, i, j);
}
