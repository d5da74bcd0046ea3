#include "data/rigid.h"

#include "linalg/dense.h"

#include <math.h>
#include <string.h>

/* A rotation that moves the atoms less than this share of the molecule's size is no motion. */
constexpr double LINEAR = 1e-6;
/* For vibrations, where an optimiser leaves a linear molecule slightly bent. */
constexpr double NEARLY_LINEAR = 1e-2;

static void reflect(int64_t length, const double *normal, double *vector) {
  double twice = 2 * kr_dot(length, normal, vector);
  for (int64_t i = 0; i < length; i++)
    vector[i] -= twice * normal[i];
}

/* Three translations, then three rotations about the centre, in units of the molecule's size. */
static void list_motions(int64_t atoms, const double *positions, double *motions) {
  int64_t length = 3 * atoms;
  double centre[3] = {}, size = 1e-300;
  for (int64_t i = 0; i < length; i++)
    centre[i % 3] += positions[i] / (double)atoms;
  for (int64_t i = 0; i < length; i++)
    size += (positions[i] - centre[i % 3]) * (positions[i] - centre[i % 3]);
  double unit = 1 / sqrt(size);
  memset(motions, 0, (size_t)(KR_RIGID_MOTIONS * length) * sizeof *motions);
  for (int64_t axis = 0; axis < 3; axis++)
    for (int64_t at = 0, u = (axis + 1) % 3, v = (axis + 2) % 3; at < length; at += 3) {
      motions[axis * length + at + axis] = 1;
      motions[(3 + axis) * length + at + u] = (centre[v] - positions[at + v]) * unit;
      motions[(3 + axis) * length + at + v] = (positions[at + u] - centre[u]) * unit;
    }
}

/* Householder QR, taking the largest motion that is left at each step. */
int kr_rigid_reflections(int64_t atoms, const double *positions, const double *weights,
                         double *reflections) {
  int64_t length = 3 * atoms;
  list_motions(atoms, positions, reflections);
  for (int64_t i = 0; weights && i < KR_RIGID_MOTIONS * length; i++)
    reflections[i] *= weights[i % length];
  for (int done = 0; done < KR_RIGID_MOTIONS; done++) {
    double *normal = reflections + done * length, *largest = normal, norm = 0;
    for (double *motion = normal; motion < reflections + KR_RIGID_MOTIONS * length;
         motion += length) {
      double rest = sqrt(kr_dot(length - done, motion + done, motion + done));
      largest = rest > norm ? motion : largest;
      norm = fmax(norm, rest);
    }
    if (norm < (weights ? NEARLY_LINEAR : LINEAR))
      return done;
    for (int64_t i = 0; i < length; i++) {
      double value = largest[i];
      largest[i] = normal[i];
      normal[i] = i < done ? 0 : value;
    }
    normal[done] += copysign(norm, normal[done]);
    double unit = 1 / sqrt(kr_dot(length, normal, normal));
    for (int64_t i = 0; i < length; i++)
      normal[i] *= unit;
    for (int later = done + 1; later < KR_RIGID_MOTIONS; later++)
      reflect(length, normal, reflections + later * length);
  }
  return KR_RIGID_MOTIONS;
}

void kr_to_internal(int64_t atoms, int rigid, const double *reflections, double *vector) {
  for (int64_t i = 0; i < rigid; i++)
    reflect(3 * atoms, reflections + 3 * atoms * i, vector);
}

void kr_to_cartesian(int64_t atoms, int rigid, const double *reflections, double *vector) {
  for (int64_t i = rigid - 1; i >= 0; i--)
    reflect(3 * atoms, reflections + 3 * atoms * i, vector);
}
