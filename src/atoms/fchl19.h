/* The settings of FCHL19 (Christensen et al., arXiv:1909.01946), which describes each atom by its
 * neighbours. atoms/simd/fchl19.c has the formulas.
 *
 * An atom's features are a two-body block for each element, then a three-body block for each pair
 * of elements. Such a block has a run of radial terms for each of its cosines and sines. */
#pragma once

#include "atoms/descriptor.h"
#include "kernel/dispatch.h"

enum { KR_MOST_RADIAL = 64, KR_MOST_HARMONICS = 4 };

typedef struct {
  /* The settings of docs/atoms.md, by the names there */
  double nrs2, nrs3, nfourier, eta2, eta3, zeta, rcut, acut;
  double two_body_decay, three_body_decay, three_body_weight, smoothing;
  /* What follows from them; zero past the last term */
  double log_centres[KR_MOST_RADIAL], inverse_centres[KR_MOST_RADIAL]; /* two-body */
  double centres[KR_MOST_RADIAL], amplitudes[KR_MOST_HARMONICS];       /* three-body */
} kr_fchl19;
static_assert(sizeof(kr_fchl19) <= KR_DESCRIPTOR_DOUBLES * sizeof(double));

static inline const kr_fchl19 *kr_fchl19_of(const kr_atom_settings *settings) {
  return (const kr_fchl19 *)settings->own;
}

static inline int64_t kr_three_body_size(const kr_atom_settings *self) {
  return 2 * (int64_t)kr_fchl19_of(self)->nfourier * (int64_t)kr_fchl19_of(self)->nrs3;
}

/* Where the block of two types starts. */
static inline int64_t kr_three_body_at(const kr_atom_settings *self, int a, int b) {
  int64_t low = a < b ? a : b, high = a + b - low;
  return self->types * (int64_t)kr_fchl19_of(self)->nrs2 +
         (low * self->types - low * (low + 1) / 2 + high) * kr_three_body_size(self);
}

/* As in kr_atom_settings. */
typedef struct {
  void (*describe)(const kr_environment *job);
  void (*project)(const kr_environment *job, double *point);
} kr_fchl19_loops;

KR_DECLARE_SIMD(kr_fchl19_loops, kr_fchl19_loops_for)
