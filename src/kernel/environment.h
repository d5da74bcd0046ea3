/* What the tiles need to describe one atom. */
#ifndef KR_KERNEL_ENVIRONMENT_H
#define KR_KERNEL_ENVIRONMENT_H

#include "base/memory.h"
#include "represent/fchl19.h"

/* What follows from the settings. Zero past the last term. */
typedef struct {
  double log_centres[KR_MOST_RADIAL], inverse_centres[KR_MOST_RADIAL]; /* two-body */
  double centres[KR_MOST_RADIAL], amplitudes[KR_MOST_HARMONICS];       /* three-body */
} kr_fchl19_terms;

typedef struct {
  const kr_fchl19 *settings;
  const kr_fchl19_terms *terms;
  const kr_neighbor *neighbors;
  int64_t count;
  const double *axes; /* features x width */
  int64_t width;
  double *features; /* with room for 8 more */
  double *slopes;   /* NULL, or neighbours x 3 x width: by each offset, along the axes */
  double *scratch;
} kr_environment;

/* In doubles. */
static inline int64_t kr_environment_scratch(const kr_fchl19 *settings) {
  return KR_MOST_NEIGHBORS *
         (4 + 2 * kr_round_up((int64_t)settings->nrs3, 8) + 8 * (int64_t)settings->nfourier);
}

#endif
