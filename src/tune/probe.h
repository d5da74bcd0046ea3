/* A quick model of a few structures, on one rank, to compare their labels with. */
#pragma once

#include "model/predict.h"
#include <math.h>

typedef struct {
  /* Set by the caller, who leaves the rest zero */
  unsigned fit;      /* as in kr_spec */
  bool needs_virial; /* of each structure, beside its label */
  int64_t fewest_samples, most_samples, most_atoms, most_rows;
  /* On rank 0; NULL if the structures are too few, or their model fails */
  const kr_predictions *predicted;
  /* Private */
  kr_data *subset;
  kr_model *model;
  kr_predictions own;
} kr_probe;

/* Collective. Predicts for the structures that it has fitted, with a model of the kind of `parent`.
 * Release it also after a failure. */
bool kr_probe_run(kr_context *context, const kr_data *data, const kr_spec *spec,
                  const kr_model *parent, kr_probe *self);
void kr_probe_release(kr_probe *self);

/* Sums of products of what the derivatives in the file give (d) and what its energies give (e). */
typedef struct {
  double de, dd, ee;
} kr_moments;

static inline void kr_add_pair(kr_moments *sums, double of_derivatives, double of_energies) {
  *sums = (kr_moments){sums->de + of_derivatives * of_energies,
                       sums->dd + of_derivatives * of_derivatives,
                       sums->ee + of_energies * of_energies};
}

/* So that each structure counts alike, lest one on a steep wall decide. False if it has no size. */
static inline bool kr_add_normalized(kr_moments *sums, kr_moments own) {
  double size = sqrt(own.dd * own.ee);
  if (size > 0)
    *sums =
        (kr_moments){sums->de + own.de / size, sums->dd + own.dd / size, sums->ee + own.ee / size};
  return size > 0;
}

static inline double kr_correlation(kr_moments sums) {
  return sums.de / sqrt(sums.dd * sums.ee);
}
